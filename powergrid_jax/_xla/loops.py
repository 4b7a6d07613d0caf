"""Loops, in the form that suits the device.

On a GPU every kernel and every copy has to be started, and a test on data makes the host wait. So
there a loop has a fixed length, and carries its many small arrays as one. The results are the same.
"""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from powergrid_jax._xla.fences import fence
from powergrid_jax._xla.packed import Bool, when

T = TypeVar("T")

# `with gpu_forms(True)`, any device gets a GPU's forms, so that they can be tested and counted.
gpu_forms = jax.make_user_context(False)

_MOST_ROWS = 12  # of one array in a stack; a wider one is worth a kernel of its own
# Passes that are unrolled, of a short body and of a whole move. More take long to compile.
_MOST_UNROLLED, _MOST_REPEATED = 4, 3


def on_gpu() -> bool:
    """While tracing: whether the program is meant for any device but a CPU."""
    return gpu_forms.value or jax.default_backend() != "cpu"


def by_device(*arguments: Any, cpu: Callable[..., T], gpu: Callable[..., T]) -> T:
    """Traces both, and leaves the choice until the device is known."""
    if gpu_forms.value:
        return gpu(*arguments)
    return lax.platform_dependent(*arguments, cpu=cpu, default=gpu)


def while_at_most(passes: int, test: Callable[[T], Bool], body: Callable[[T], T], value: T) -> T:
    """A `while_loop` that needs no more than `passes`, without a test for the host to read."""

    def one_pass(_: jax.Array, value: T) -> T:
        return when(test(value), body(value), value)

    return lax.fori_loop(0, passes, one_pass, value, unroll=passes <= _MOST_UNROLLED)


def seldom(passes: int, test: Callable[[T], Bool], body: Callable[[T], T], value: T) -> T:
    """A `while_loop` that needs no more than `passes`, and mostly none. Only a CPU stops early."""
    cpu = functools.partial(lax.while_loop, test, body)
    return by_device(value, cpu=cpu, gpu=functools.partial(while_at_most, passes, test, body))


def least(values: jax.Array) -> jax.Array:
    """The minimum along the last axis. A CPU gets two halves, as XLA is slow on more than 32."""
    size = values.shape[-1]
    half = min(size, -(-size // 16) * 8)
    if size <= 32 or on_gpu():
        return values.min(axis=-1)
    return least(jnp.minimum(values[..., :half], values[..., -half:]))


def smallest(values: jax.Array, count: int, filler: int) -> jax.Array:
    """The `count` smallest of different whole numbers below `filler`, in order, without a sort."""
    if on_gpu():  # more work, in two kernels
        places = (values[None, :] < values[:, None]).sum(axis=1)
        return jnp.where(places[None] == np.arange(count)[:, None], values[None], filler).min(1)
    found = [fence(least(values))]
    while len(found) < count:
        found.append(fence(least(jnp.where(values > found[-1], values, filler))))
    return jnp.stack(found)


def repeat(passes: int, body: Callable[[T], T], value: T, games: int) -> T:
    """`body`, so many times, on arrays that have the `games` as their first axis."""
    if not on_gpu():
        # XLA does not vectorise a kernel that writes over its input, so the old value is kept.
        return lax.fori_loop(0, passes, lambda _, old: fence((body(old), old))[0], value)
    if passes <= _MOST_REPEATED:
        return lax.fori_loop(0, passes, lambda _, old: body(old), value, unroll=True)

    def one_pass(_: jax.Array, stacks: _Stacks) -> _Stacks:
        return _Stacks.of(body(stacks.tree()), games)

    last: T = lax.fori_loop(0, passes, one_pass, _Stacks.of(value, games)).tree()
    return last


def scan_in_blocks(
    prepare: Callable[[T], Any],
    body: Callable[[Any, T, jax.Array], tuple[T, Any]],
    carry: T,
    inputs: jax.Array,
    block: int,
    games: int,
) -> tuple[T, Any]:
    """`lax.scan`, in which the passes of a `block` share what `prepare` makes of the carry.

    XLA would copy each small array of the carry on every pass, and store each result with a kernel
    of its own. So those are stacked that have the `games` as their first axis.
    """

    @jax.jit
    def begin(stacks: _Stacks) -> Any:
        return prepare(stacks.tree())

    @jax.jit
    def one_pass(shared: Any, stacks: _Stacks, given: jax.Array) -> tuple[_Stacks, _Stacks]:
        following, results = body(shared, stacks.tree(), given)
        return _Stacks.of(following, games), _Stacks.of(results, games)

    def one_block(start: Any, length: int, both: tuple[_Stacks, _Stacks]) -> Any:
        def store(number: jax.Array, both: tuple[_Stacks, _Stacks]) -> tuple[_Stacks, _Stacks]:
            stacks, results = one_pass(shared, both[0], inputs[start + number])
            write = functools.partial(lax.dynamic_update_index_in_dim, index=start + number, axis=0)
            return stacks, jax.tree.map(write, both[1], results)

        shared = begin(both[0])
        return lax.fori_loop(0, length, store, both)

    first = _Stacks.of(carry, games)
    _, shapes = one_pass.eval_shape(begin.eval_shape(first), first, inputs[0])
    both = first, jax.tree.map(lambda x: jnp.zeros_like(x, shape=(len(inputs), *x.shape)), shapes)
    blocks, rest = divmod(len(inputs), block)
    both = lax.fori_loop(0, blocks, lambda n, both: one_block(n * block, block, both), both)
    last, results = one_block(blocks * block, rest, both) if rest else both
    return last.tree(), jax.vmap(_Stacks.tree, axis_size=len(inputs))(results)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class _Stacks:
    """A tree, whose small arrays are rows of one [rows, games] array for each kind of number."""

    rows: dict[str, jax.Array]
    others: list[Any]
    structure: Any = dataclasses.field(metadata={"static": True})
    layout: tuple[Any, ...] = dataclasses.field(metadata={"static": True})  # by leaf

    @staticmethod
    def of(tree: Any, games: int) -> "_Stacks":
        leaves, structure = jax.tree.flatten(tree)
        parts: dict[str, list[jax.Array]] = {}
        others, layout = [], list[Any]()
        for leaf in map(jnp.asarray, leaves):
            if kind := _stack_for(leaf, games):
                parts.setdefault(kind, []).append(leaf.reshape(games, -1).T.astype(kind))
                layout.append((kind, leaf.shape, leaf.dtype))
            else:
                others.append(leaf)
                layout.append(None)
        rows = {kind: jnp.concatenate(part) for kind, part in parts.items()}
        return _Stacks(rows, others, structure, tuple(layout))

    def tree(self) -> Any:
        used, others, leaves = dict.fromkeys(self.rows, 0), iter(self.others), []
        for place in self.layout:
            if place is None:
                leaves.append(next(others))
                continue
            kind, shape, dtype = place
            start, used[kind] = used[kind], used[kind] + math.prod(shape[1:])
            leaves.append(self.rows[kind][start : used[kind]].T.reshape(shape).astype(dtype))
        return jax.tree.unflatten(self.structure, leaves)


def _stack_for(leaf: jax.Array, games: int) -> str | None:
    """The type of the stack that holds `leaf` without loss, if it belongs in one."""
    is_small = leaf.shape[:1] == (games,) and 0 < leaf.size <= _MOST_ROWS * games
    if not (is_small and isinstance(leaf.dtype, np.dtype) and leaf.dtype.itemsize <= 4):
        return None
    if leaf.dtype == np.float32:
        return "float32"
    return "int32" if leaf.dtype.kind in "biu" else None
