"""The matrix product of the built-in networks while they learn on a CPU."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from powergrid_jax._xla.fences import fence


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def product(dtype: Any, inputs: jax.Array, weights: jax.Array) -> jax.Array:
    """`inputs @ weights`, with the factors rounded to `dtype` and the sums in float32."""
    return _forward(dtype, inputs, weights)[0]


def _forward(dtype: Any, inputs: jax.Array, weights: jax.Array) -> tuple[jax.Array, Any]:
    factors = _bits(inputs, dtype), _bits(weights, dtype)
    return _dot(dtype, *factors), factors


def _backward(dtype: Any, factors: Any, slope: jax.Array) -> tuple[jax.Array, jax.Array]:
    (inputs, weights), slope = factors, fence(_bits(slope, dtype))
    left, right = (array.reshape(-1, array.shape[-1]) for array in (inputs, slope))
    # XLA has its quick product only for a left factor that is stored by rows.
    if left.shape[1] < right.shape[1]:
        by_weights = _dot(dtype, fence(left.T), right)
    else:
        by_weights = fence(_dot(dtype, fence(right.T), left)).T
    return _dot(dtype, slope, weights.T), by_weights


def _bits(values: jax.Array, dtype: Any) -> jax.Array:
    """For bfloat16, the upper half of each float32, rounded. XLA's own cast is not vectorised."""
    if dtype == jnp.float32:
        return values
    return (lax.bitcast_convert_type(values, jnp.uint32) + 0x8000 >> 16).astype(jnp.uint16)


def _dot(dtype: Any, *bits: jax.Array) -> jax.Array:
    left, right = (lax.bitcast_convert_type(factor, dtype) for factor in bits)
    return jnp.dot(left, right, preferred_element_type=jnp.float32)


product.defvjp(_forward, _backward)
