"""The paper's way of breaking ties."""

import jax
import jax.numpy as jnp
import numpy as np

_NOISE = 1e-6


def noisy_best(key: jax.Array, values: jax.Array, count: jax.Array) -> jax.Array:
    """The index of the best of the first `count` values, each disturbed by about a millionth."""
    values = jnp.where(np.arange(len(values)) < count, values, -2)
    noise = (values + _NOISE) * _NOISE * (jax.random.uniform(key, values.shape) - 0.5)
    # Taking off the best value first leaves float32 enough digits for the noise.
    return jnp.argmax(values - values.max() + noise)
