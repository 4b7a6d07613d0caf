"""Keeps XLA's CPU compiler from computing the same value again and again.

XLA gives each result its own kernel and copies into it every cheap operation that the result
depends on. A move has dozens of results that share most of their work, so it would be played
dozens of times over. A fence makes XLA store a value instead. `fenced` works out where fences
pay on scalars; code that works on arrays places its own. On other devices they lower to nothing.
"""

import dataclasses
import functools
import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import jax
import numpy as np
from jax import lax
from jax.extend import core
from jax.interpreters import ad, batching, mlir

T = TypeVar("T")

# Fences and `one_kernel` rest on attributes of XLA that may go. Without them a game is only slower.
SWITCH = "POWERGRID_XLA_HINTS"
HINTS_ARE_ON = os.environ.get(SWITCH, "1").strip().lower() not in ("0", "false", "no", "off")

# What a kernel pays to read a value, to store one and to look one up, in arithmetic operations.
LOAD_COST = 3
STORE_COST = 30
LOOKUP_COST = 30


def with_attributes(tree: T, **attributes: str) -> T:
    """Gives XLA these attributes for the operation that made `tree`."""
    # Imported here, so that the switch also serves a JAX that has dropped it.
    from jax.experimental.xla_metadata import set_xla_metadata

    return set_xla_metadata(tree, **attributes)


def open_jaxpr(program: Any) -> Any:
    """Of what `jax.make_jaxpr` returns: older JAX wraps the jaxpr, and newer JAX does not."""
    return program if isinstance(program, core.Jaxpr) else program.jaxpr


def _stop_fusion(*values: jax.Array) -> list[jax.Array]:
    # A barrier is removed before fusion. A call that is not inlined stays, and copies nothing.
    called = jax.jit(lax.optimization_barrier)(list(values))
    kept: list[jax.Array] = lax.optimization_barrier(with_attributes(called, inlineable="false"))
    return kept


_fence_p = core.Primitive("fence")
_fence_p.multiple_results = True
_fence_p.def_impl(lambda *values: values)
_fence_p.def_abstract_eval(lambda *shapes: shapes)
batching.primitive_batchers[_fence_p] = lambda values, axes: (_fence_p.bind(*values), axes)
# A fence is the identity, and so is its derivative.
ad.primitive_jvps[_fence_p] = lambda values, tangents: (_fence_p.bind(*values), tangents)
ad.primitive_transposes[_fence_p] = lambda cotangents, *values: [
    cotangent if ad.is_undefined_primal(value) else None
    for cotangent, value in zip(fence(cotangents), values, strict=True)
]
mlir.register_lowering(_fence_p, lambda _, *values: values)
mlir.register_lowering(_fence_p, mlir.lower_fun(_stop_fusion), platform="cpu")


def fence(tree: T) -> T:
    """Returns `tree`, whose arrays of numbers the CPU computes once and stores."""
    leaves, structure = jax.tree.flatten(tree)
    numbers = [leaf for leaf in leaves if _holds_numbers(leaf)]
    if not HINTS_ARE_ON or not numbers:
        return tree
    stored = iter(_fence_p.bind(*numbers))
    leaves = [next(stored) if _holds_numbers(leaf) else leaf for leaf in leaves]
    return jax.tree.unflatten(structure, leaves)


def _holds_numbers(leaf: Any) -> bool:
    """A user's state may also hold PRNG keys and Python's own values, which stay as they are."""
    is_array = isinstance(leaf, jax.Array | np.ndarray | np.generic)
    return is_array and isinstance(leaf.dtype, np.dtype)


def fenced(function: Callable[..., T]) -> Callable[..., T]:
    """`function`, with fences on the scalars that are cheaper to store than to compute again."""
    if not HINTS_ARE_ON:
        return function

    @functools.wraps(function)
    def with_fences(*arguments: Any) -> T:
        program, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments)
        operations, results = _read(program, jax.tree.leaves(arguments))
        values = _run(operations, results, _choose_fences(operations, results))
        tree: T = jax.tree.unflatten(jax.tree.structure(shapes), values)
        return tree

    return with_fences


@dataclasses.dataclass(eq=False)
class _Value:
    scalar: bool
    varies: bool  # depends on an argument
    content: Any = None


@dataclasses.dataclass(eq=False)
class _Operation:
    equation: core.JaxprEqn
    inputs: list[_Value]
    outputs: list[_Value]

    @property
    def fusible(self) -> bool:
        return len(self.outputs) == 1 and self.outputs[0].scalar

    @property
    def cost(self) -> int:
        return LOOKUP_COST if self.equation.primitive is lax.dynamic_slice_p else 1


def _read(program: Any, arguments: Sequence[Any]) -> tuple[list[_Operation], list[_Value]]:
    """The operations that the results need, each once, and the results."""
    jaxpr = open_jaxpr(program)
    values: dict[Hashable, _Value] = {}
    for variable, constant in zip(jaxpr.constvars, program.consts, strict=True):
        values[variable] = _Value(scalar=False, varies=False, content=constant)
    for variable, argument in zip(jaxpr.invars, arguments, strict=True):
        values[variable] = _Value(variable.aval.size == 1, varies=True, content=argument)

    def value_of(atom: Any) -> _Value:
        if isinstance(atom, core.Literal):
            literal = _Value(scalar=True, varies=False, content=atom.val)
            return values.setdefault((atom.aval, repr(atom.val)), literal)
        return values[atom]

    distinct: dict[Hashable, _Operation] = {}
    for equation in jaxpr.eqns:
        inputs = [value_of(atom) for atom in equation.invars]
        varies = any(value.varies for value in inputs)
        outputs = [_Value(variable.aval.size == 1, varies) for variable in equation.outvars]
        signature = (equation.primitive, tuple(equation.params.items()), tuple(inputs))
        operation = _Operation(equation, inputs, outputs)
        operation = distinct.setdefault(operation if equation.effects else signature, operation)
        values.update(zip(equation.outvars, operation.outputs, strict=True))

    results = [value_of(atom) for atom in jaxpr.outvars]
    needed, operations = set(results), []
    for operation in reversed(distinct.values()):
        if needed.intersection(operation.outputs) or operation.equation.effects:
            needed.update(operation.inputs)
            operations.append(operation)
    return operations[::-1], results


@dataclasses.dataclass(eq=False)
class _Kernel:
    result: _Value
    required: bool  # its result is stored whatever we decide
    work: set[_Operation] = dataclasses.field(default_factory=set)
    reads: set[_Value] = dataclasses.field(default_factory=set)

    def cost_beside(self, other: "_Kernel | None" = None) -> int:
        """The cost of this kernel's work, less what `other` does already."""
        work = self.work - other.work if other else self.work
        reads = self.reads - other.reads if other else self.reads
        return sum(operation.cost for operation in work) + LOAD_COST * len(reads)


def _choose_fences(operations: list[_Operation], results: list[_Value]) -> set[_Value]:
    # Inside an array's kernel, a scalar would be computed again for each element.
    spread = {value for op in operations if not op.fusible for value in op.inputs}
    required = spread.union(results)

    # First the smallest kernels that compute nothing twice.
    kernels: list[_Kernel] = []
    readers: dict[_Value, set[_Kernel]] = defaultdict(set)
    for operation in reversed(operations):
        if not (operation.fusible and operation.outputs[0].varies):
            continue
        (result,) = operation.outputs
        if len(readers[result]) == 1 and result not in required:
            (kernel,) = readers[result]
        else:
            kernel = _Kernel(result, result in required)
            kernels.append(kernel)
        kernel.work.add(operation)
        kernel.reads.discard(result)
        for value in operation.inputs:
            if value.varies:
                kernel.reads.add(value)
                readers[value].add(kernel)

    # Then let each be copied into its readers, if that is cheaper than storing its result.
    fences = set()
    for kernel in reversed(kernels):
        users = readers[kernel.result]
        copying = sum(kernel.cost_beside(user) - LOAD_COST for user in users)
        storing = LOAD_COST if kernel.required else kernel.cost_beside() + STORE_COST
        if copying > storing or kernel.result in spread:
            fences.add(kernel.result)
            continue
        for user in users:
            user.work |= kernel.work
            user.reads = user.reads - {kernel.result} | kernel.reads
    return fences


def _run(operations: list[_Operation], results: list[_Value], fences: set[_Value]) -> list[Any]:
    """Replays the operations in stages, so that one fence serves all the values of a stage."""
    ready: dict[_Value, int] = defaultdict(int)
    stages: dict[int, list[_Operation]] = defaultdict(list)
    for operation in operations:
        stage = max((ready[value] for value in operation.inputs), default=0)
        stages[stage].append(operation)
        ready.update({value: stage + (value in fences) for value in operation.outputs})

    for stage in sorted(stages):
        stored = []
        for operation in stages[stage]:
            primitive = operation.equation.primitive
            parameters = primitive.get_bind_params(operation.equation.params)
            contents = primitive.bind(*(value.content for value in operation.inputs), **parameters)
            contents = contents if primitive.multiple_results else [contents]
            for value, content in zip(operation.outputs, contents, strict=True):
                value.content = content
            stored += [value for value in operation.outputs if value in fences]
        if stored:
            for value, content in zip(stored, fence([v.content for v in stored]), strict=True):
                value.content = content
    return [value.content for value in results]
