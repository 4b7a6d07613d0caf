"""Compiles the programs of a run side by side, and only once for games that are alike.

Two boards with the same shapes and rules give the same program but for some constants, such as
their routes. Those constants become arguments. Programs are shared only if their texts are then
equal, so no game can get another's.
"""

import collections
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from typing import Any

import jax
import numpy as np

from powergrid_jax._xla.fences import open_jaxpr
from powergrid_jax._xla.programs import fingerprint
from powergrid_jax.core.chance import is_key

from ..core.compiling import compiler_options


class Program:
    """`function`, traced for these shapes of arguments. After `compile_all` it can be called."""

    compiled: "Future[jax.stages.Compiled]"

    def __init__(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> None:
        """`options` are those of `jax.jit`, with `out_shardings` among them."""
        self.traced = jax.jit(function, **options).trace(*arguments)
        self.constants: Sequence[Any] = self.traced.jaxpr.consts
        self._arguments, self._options = arguments, options
        self._tables: dict[int, np.ndarray] = {}

    def lower(self, places: Sequence[int]) -> jax.stages.Lowered:
        """The constants in these `places` become an argument."""
        if not places:
            return self.traced.lower()
        self._tables = {place: np.asarray(self.constants[place]) for place in places}

        # It takes and gives plain lists, since the type of a state names its board.
        def on_leaves(*lists: Any) -> list[jax.Array]:
            *arguments, tables = lists
            constants = [tables.get(place, old) for place, old in enumerate(self.constants)]
            jaxpr = open_jaxpr(self.traced.jaxpr)
            return jax.core.eval_jaxpr(jaxpr, constants, *jax.tree.leaves(arguments))

        shardings = jax.tree.broadcast(self._options["out_shardings"], self.traced.out_info)
        options: dict[str, Any] = self._options | {"out_shardings": jax.tree.leaves(shardings)}
        lists = map(jax.tree.leaves, self._arguments)
        return jax.jit(on_leaves, **options).lower(*lists, self._tables)

    def __call__(self, *arguments: Any) -> Any:
        if not self._tables:
            return self.compiled.result()(*arguments)
        leaves = self.compiled.result()(*map(jax.tree.leaves, arguments), self._tables)
        return jax.tree.unflatten(self.traced.out_tree, leaves)


def compile_all(programs: Sequence[Program], pool: Executor, on_done: Callable[[], Any]) -> None:
    """Starts the work. Lowering needs Python and compiling does not, so they overlap."""
    by_shapes = collections.defaultdict[Any, list[Program]](list)
    for program in programs:
        by_shapes[tuple(map(jax.typeof, program.constants))].append(program)

    started: dict[Any, Future[jax.stages.Compiled]] = {}
    for group in by_shapes.values():
        by_place = zip(*(program.constants for program in group), strict=True)
        places = [place for place, constants in enumerate(by_place) if _differ(constants)]
        for program in group:
            lowered = program.lower(places)
            identity = (places and fingerprint(lowered)) or program
            if identity not in started:
                started[identity] = pool.submit(lowered.compile, compiler_options())
            program.compiled = started[identity]
            program.compiled.add_done_callback(lambda _: on_done())


def _differ(constants: Sequence[Any]) -> bool:
    return not is_key(constants[0]) and len({np.asarray(c).tobytes() for c in constants}) > 1
