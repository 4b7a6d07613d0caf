import jax
import numpy as np
import pytest

from powergrid_jax._xla.noise import random_bits


@pytest.mark.parametrize("counts", [True, False])
@pytest.mark.parametrize("make", [jax.random.key, jax.random.PRNGKey])
@pytest.mark.parametrize(
    ("impl", "shape"), [("threefry2x32", ()), ("threefry2x32", (7,)), ("rbg", ())]
)
def test_the_bits_are_those_of_jax_for_any_key(impl, shape, make, counts):
    with jax.threefry_partitionable(counts), jax.default_prng_impl(impl):
        key = jax.random.fold_in(make(3), 9)
        found = jax.jit(lambda key: random_bits(key, shape))(key)
        np.testing.assert_array_equal(found, jax.random.bits(key, shape, np.uint32), strict=True)
