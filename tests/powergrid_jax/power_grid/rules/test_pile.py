import chex
import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.packed import Bits
from powergrid_jax.power_grid.rules import pile as piles
from powergrid_jax.power_grid.rules.plants import CARDS, NO_PLANT
from powergrid_jax.power_grid.rules.table import Pile


def some_pile(random):
    plants, size = random.permutation(range(3, 23)).tolist(), random.integers(9)
    ring, under = plants[:8], plants[8 : 8 + random.integers(6)]
    ranks = piles.pack_order(random.permutation(range(3, 23)).tolist())
    top, ring_row = random.integers(8), piles.pack_ring(jnp.array(ring))
    return Pile(ring_row, top, size, Bits.of(ring, CARDS), Bits.of(under, CARDS), ranks)


def test_scrapping_from_the_top_is_drawing_while_the_cards_are_low():
    def one_by_one(pile, highest):
        def is_low(pile):
            return (piles.top_card(pile) != NO_PLANT) & (piles.top_card(pile) <= highest)

        return jax.lax.while_loop(is_low, lambda pile: piles.draw(pile)[0], pile)

    random = np.random.default_rng(0)
    given = jax.tree.map(lambda *x: np.array(x, np.int32), *(some_pile(random) for _ in range(300)))
    highest = random.integers(24, size=300, dtype=np.int32)
    found = jax.jit(jax.vmap(piles.scrap_from_top))(given, highest)
    chex.assert_trees_all_equal(found, jax.jit(jax.vmap(one_by_one))(given, highest))
    partly_under = (found.under.count() < given.under.count()) & found.under.any()
    assert (partly_under & (given.size > 0)).sum() > 5
