"""JAX's random bits in one kernel. On a CPU its own come from a loop of some fifty."""

import math

import jax
import jax.numpy as jnp
import numpy as np

_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)


def random_bits(key: jax.Array, shape: tuple[int, ...] = ()) -> jax.Array:
    """`jax.random.bits(key, shape, uint32)`.

    That is Threefry (Salmon et al., "Parallel Random Numbers: As Easy as 1, 2, 3") of a counter.
    """
    counts = jax.config.values.get("jax_threefry_partitionable", True)
    if not counts or jnp.ndim(key) or str(jax.random.key_impl(key)) != "threefry2x32":
        return jax.random.bits(key, shape, jnp.uint32)
    first, second = jax.random.key_data(key)
    words = first, second, first ^ second ^ np.uint32(0x1BD11BDA)
    x, y = first, second + np.arange(math.prod(shape), dtype=np.uint32).reshape(shape)
    for group in range(1, 6):
        for rotation in _ROTATIONS[(group - 1) % 2]:
            x += y
            y = x ^ (y << rotation | y >> 32 - rotation)
        x, y = x + words[group % 3], y + words[(group + 1) % 3] + group
    return x ^ y
