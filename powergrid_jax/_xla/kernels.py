"""Lets XLA's CPU compiler make one kernel of a whole function.

A move is some hundred kernels, and with few games, starting them costs more than their work. XLA
joins those of its own small loops, which it marks for that. The same mark works on any call.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import jax
from jax import lax

from powergrid_jax._xla.fences import HINTS_ARE_ON, open_jaxpr, with_attributes

T = TypeVar("T")

FEW_GAMES = 32  # with more, XLA may hand a sum to a library, which no such kernel can call


def one_kernel(function: Callable[..., T]) -> Callable[..., T]:
    """`function` must hold no scatter, sort or matrix product, also after `vmap`."""
    if not HINTS_ARE_ON:
        return function

    @functools.wraps(function)
    def joined(*arguments: Any) -> T:
        program, shapes = jax.make_jaxpr(lambda: function(*arguments), return_shape=True)()
        traced = {i: c for i, c in enumerate(program.consts) if isinstance(c, jax.core.Tracer)}

        def run(inputs: dict[int, Any]) -> list[jax.Array]:
            known = [inputs.get(i, constant) for i, constant in enumerate(program.consts)]
            return jax.core.eval_jaxpr(open_jaxpr(program), known)

        def marked(inputs: dict[int, Any]) -> list[jax.Array]:
            # XLA aborts on such a kernel if it has an unused input, so all are handed back.
            both = jax.jit(lambda inputs: lax.optimization_barrier((run(inputs), inputs)))(inputs)
            both = with_attributes(both, xla_cpu_small_call="true", inlineable="false")
            return lax.optimization_barrier(both)[0]

        results = lax.platform_dependent(traced, cpu=marked, default=run)
        tree: T = jax.tree.unflatten(jax.tree.structure(shapes), results)
        return tree

    return joined
