"""Adam and Muon as Optax transformations that work on one vector of all the weights.

Muon (Jordan et al., "Muon: An optimizer for hidden layers in neural networks") makes the step of
each matrix nearly orthogonal, and leaves the other weights to Adam. The steps are those of Optax's
own, which work array by array, and so start some hundred kernels for each.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax.flatten_util import ravel_pytree

from powergrid_jax._xla.loops import on_gpu

from ..core.network import Params

_MOMENTUM = 0.9
_MUON_RMS = 0.2  # about that of Adam's steps, so that one learning rate suits both
_NEWTON_SCHULZ = [(3.4445, -4.7750, 2.0315)] * 5
# Multiplications that may be spent on padding, to spare a matrix kernels of its own.
_WASTE_ON_A_CPU, _WASTE_ON_A_GPU = 200_000, 50_000_000


def muon(
    learning_rate: Any, max_grad_norm: float = 0.5, weight_decay: float = 0.0
) -> optax.GradientTransformation:
    """The trainer's default. `learning_rate` is a number or an Optax schedule."""
    return _on_one_vector(learning_rate, max_grad_norm, weight_decay, with_muon=True)


def adam(
    learning_rate: Any, max_grad_norm: float = 0.5, weight_decay: float = 0.0
) -> optax.GradientTransformation:
    """With a `weight_decay`, it is AdamW."""
    return _on_one_vector(learning_rate, max_grad_norm, weight_decay, with_muon=False)


def _on_one_vector(
    learning_rate: Any, max_grad_norm: float, weight_decay: float, with_muon: bool
) -> optax.GradientTransformation:
    clip = optax.clip_by_global_norm(max_grad_norm)
    scale = optax.scale_by_adam(_MOMENTUM, eps=1e-8 if with_muon else 1e-5, nesterov=with_muon)

    def init(params: Params) -> optax.ScaleByAdamState:
        return scale.init(optax.tree.cast(params, jnp.float32))

    def update(gradients: Params, state: Any, params: Params = None) -> tuple[Params, Any]:
        gradient, as_tree = ravel_pytree(optax.tree.cast(gradients, jnp.float32))
        gradient, _ = clip.update(gradient, optax.EmptyState())
        flat = state._replace(mu=ravel_pytree(state.mu)[0], nu=ravel_pytree(state.nu)[0])
        change, flat = scale.update(gradient, flat)
        if with_muon:
            change = _with_muon(as_tree(change), as_tree(_nesterov(gradient, flat)))
        if weight_decay:
            change += weight_decay * ravel_pytree(params)[0]
        rate = learning_rate(state.count) if callable(learning_rate) else learning_rate
        return as_tree(-rate * change), flat._replace(mu=as_tree(flat.mu), nu=as_tree(flat.nu))

    return optax.GradientTransformation(init, update)


def _with_muon(by_adam: Params, momentum: Params) -> jax.Array:
    """Adam's changes as one vector, with Muon's in the place of those of matrices."""
    changes, momenta = jax.tree.leaves(by_adam), jax.tree.leaves(momentum)
    wide = {i: m.T if len(m) > m.shape[1] else m for i, m in enumerate(momenta) if m.ndim == 2}
    for group in _groups({i: matrix.shape for i, matrix in wide.items()}):
        for i, matrix in zip(group, _orthogonalised([wide[i] for i in group]), strict=True):
            scaled = matrix * (_MUON_RMS * math.sqrt(matrix.shape[1]))
            changes[i] = scaled if scaled.shape == momenta[i].shape else scaled.T
    return ravel_pytree(changes)[0]


def _nesterov(gradient: jax.Array, moments: optax.ScaleByAdamState) -> jax.Array:
    ahead = optax.tree.bias_correction(moments.mu, _MOMENTUM, moments.count + 1)
    now = optax.tree.bias_correction(gradient, _MOMENTUM, moments.count)
    return _MOMENTUM * ahead + (1 - _MOMENTUM) * now


def _groups(shapes: dict[int, tuple[int, ...]]) -> list[list[int]]:
    """The matrices that share a stack, in which all are padded to the largest."""

    def cost(group: list[int]) -> int:
        rows, columns = _padded([shapes[i] for i in group])
        return len(group) * rows * rows * (2 * columns + rows)

    groups, waste = list[list[int]](), _WASTE_ON_A_GPU if on_gpu() else _WASTE_ON_A_CPU
    for i in sorted(shapes, key=shapes.__getitem__, reverse=True):
        if groups and cost([*groups[-1], i]) - cost(groups[-1]) - cost([i]) <= waste:
            groups[-1].append(i)
        else:
            groups.append([i])
    return groups


def _padded(shapes: Sequence[tuple[int, ...]]) -> tuple[int, int]:
    return max(shape[0] for shape in shapes), max(shape[1] for shape in shapes)


@jax.default_matmul_precision("float32")  # a GPU's TF32 would let the rounding errors blow up
def _orthogonalised(matrices: list[jax.Array]) -> list[jax.Array]:
    """By the Newton-Schulz iteration, under which the zeros of the padding stay zeros."""
    rows, columns = _padded([matrix.shape for matrix in matrices])
    x = jnp.stack([jnp.pad(m, ((0, rows - len(m)), (0, columns - m.shape[1]))) for m in matrices])
    x /= jnp.linalg.norm(x, axis=(1, 2), keepdims=True) + 1e-8
    # The steps are X = Z X, with Z = a + b G + c G G and G = X X'. Multiplied up, they need one
    # product with X, and one transposition, which a CPU is slow at.
    gram, one, steps = x @ x.mT, jnp.eye(rows, dtype=x.dtype)[None], []
    for a, b, c in _NEWTON_SCHULZ:
        steps.append(a * one + b * gram + c * (gram @ gram))
        gram = steps[-1] @ gram @ steps[-1]
    x = functools.reduce(jnp.matmul, steps) @ x
    return [x[i, : len(m), : m.shape[1]] for i, m in enumerate(matrices)]
