"""Adam and Muon, each as a few large operations on one vector of all the weights.

Muon (Jordan et al., "Muon: An optimizer for hidden layers in neural networks") makes the step of
each matrix nearly orthogonal, and leaves the other weights to Adam. The steps are those of Optax,
which works array by array, and so starts some hundred kernels for each.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.flatten_util import ravel_pytree

from powergrid_jax.core.loops import on_gpu

from ..core.network import Params
from .config import Config

_MOMENTUM = 0.9
_MUON_RMS = 0.2  # about that of Adam's steps, so that one learning rate suits both
_NEWTON_SCHULZ = [(3.4445, -4.7750, 2.0315)] * 5
# Multiplications that may be spent on padding, to spare a matrix kernels of its own.
_WASTE_ON_A_CPU, _WASTE_ON_A_GPU = 200_000, 50_000_000


class Weights(NamedTuple):
    """In float32 vectors, as the steps of an update pass them on."""

    vector: jax.Array
    moments: optax.ScaleByAdamState


def first_moments(params: Params) -> optax.ScaleByAdamState:
    return optax.scale_by_adam().init(optax.tree.cast(params, jnp.float32))


def as_vector(tree: Params) -> jax.Array:
    return ravel_pytree(optax.tree.cast(tree, jnp.float32))[0]


class Optimiser:
    """For weights like `params`."""

    def __init__(self, config: Config, params: Params) -> None:
        self._config, self._like = config, params
        self._shapes = [leaf.shape for leaf in jax.tree.leaves(params)]
        _, self._as_tree = ravel_pytree(optax.tree.cast(params, jnp.float32))

    def join(self, params: Params, moments: optax.ScaleByAdamState) -> Weights:
        vector, mu, nu = map(as_vector, (params, moments.mu, moments.nu))
        return Weights(vector, moments._replace(mu=mu, nu=nu))

    def params(self, weights: Weights) -> Params:
        return optax.tree.cast_like(self._as_tree(weights.vector), self._like)

    def moments(self, weights: Weights) -> optax.ScaleByAdamState:
        flat = weights.moments
        return flat._replace(mu=self._as_tree(flat.mu), nu=self._as_tree(flat.nu))

    def step(self, weights: Weights, gradient: jax.Array, learning_rate: jax.Array) -> Weights:
        muon = self._config.optimiser == "muon"
        clip = optax.clip_by_global_norm(self._config.max_grad_norm)
        gradient, _ = clip.update(gradient, optax.EmptyState())
        adam = optax.scale_by_adam(_MOMENTUM, eps=1e-8 if muon else 1e-5, nesterov=muon)
        change, moments = adam.update(gradient, weights.moments)
        if muon:
            change = self._with_muon(change, _nesterov(gradient, moments))
        return Weights(weights.vector - learning_rate * change, moments)

    def _with_muon(self, by_adam: jax.Array, momentum: jax.Array) -> jax.Array:
        changes, momenta = (jax.tree.leaves(self._as_tree(v)) for v in (by_adam, momentum))
        wide = {i: m.T if len(m) > m.shape[1] else m for i, m in enumerate(momenta) if m.ndim == 2}
        for group in _groups({i: matrix.shape for i, matrix in wide.items()}):
            for i, matrix in zip(group, _orthogonalised([wide[i] for i in group]), strict=True):
                scaled = matrix * (_MUON_RMS * math.sqrt(matrix.shape[1]))
                changes[i] = scaled if scaled.shape == self._shapes[i] else scaled.T
        return as_vector(changes)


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


def _orthogonalised(matrices: list[jax.Array]) -> list[jax.Array]:
    """By the Newton-Schulz iteration, under which the zeros of the padding stay zeros."""
    rows, columns = _padded([matrix.shape for matrix in matrices])
    x = jnp.stack([jnp.pad(m, ((0, rows - len(m)), (0, columns - m.shape[1]))) for m in matrices])
    x /= jnp.linalg.norm(x, axis=(1, 2), keepdims=True) + 1e-8
    for a, b, c in _NEWTON_SCHULZ:
        gram = x @ x.mT
        x = a * x + (b * gram + c * (gram @ gram)) @ x
    return [x[i, : len(m), : m.shape[1]] for i, m in enumerate(matrices)]
