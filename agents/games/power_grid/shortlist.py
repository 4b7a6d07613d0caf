"""The moves that a scoring network looks at first: at most eight, beside the pass.

Saved policies depend on this choice, so a change needs a new policy format.
"""

import collections

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.fences import fence
from powergrid_jax._xla.loops import smallest

from .action_encoding import ActionTable, usual_kind
from .derived_features import DerivedFeatures
from .view import UNDECIDED

SIZE = 8  # the plant market, and one vector of a CPU
NO_MOVE = -1
_MOST_RUNS = 8  # ways to run one plant: a hybrid that needs seven units
_PLACES = np.arange(SIZE, dtype=np.int32)
_RAISES = np.array([0, 1, 2, 4, 6, 9, 14, 19], np.int32)  # beyond the least bid, with bids="any"


def the_pass(derived: DerivedFeatures) -> jax.Array:
    """The action that passes, whether or not it is legal."""
    index = derived.actions.index
    return jnp.where(derived.task_is("bid"), index["pass_bid"], index["pass_round"])


def draw_up(derived: DerivedFeatures) -> jax.Array:
    """int32[SIZE]: legal actions, or NO_MOVE. Unless the pass is legal, there is at least one."""
    table, may_pass = derived.actions, derived.legal[the_pass(derived)]
    first_legal = legal_actions(derived, may_pass + _PLACES)
    by_task: dict[str, jax.Array | np.ndarray] = {
        "choose": jnp.asarray(table.auction)[fence(derived.market)],
        "bid": _bids(derived, table),
        "discard": np.where(_PLACES < derived.slots, table.index["discard_0"] + _PLACES, NO_MOVE),
        "buy": _purchases(derived, table),
        "build": _cities(derived, table),
    }
    actions = first_legal
    for task, listed in by_task.items():
        actions = jnp.where(derived.task_is(task), listed, actions)
    actions = fence(actions)
    allowed = (actions != NO_MOVE) & derived.legal[actions.clip(0)]

    # Under a special rule, none of the above may be legal while a move is still due.
    stuck = ~may_pass & ~allowed.any()
    return fence(jnp.where(stuck, first_legal, jnp.where(allowed, actions, NO_MOVE)))


def with_unlisted(derived: DerivedFeatures, ranks: jax.Array) -> jax.Array:
    """The shortlist, with the legal actions of these `ranks` for its last place, none twice."""
    listed, others = draw_up(derived)[:-1], legal_actions(derived, ranks)
    repeated = (others[:, None] == listed[None]).any(axis=1) | (others == the_pass(derived))
    return fence(jnp.concatenate([listed, jnp.where(repeated, NO_MOVE, others)]))


def one_at_random(derived: DerivedFeatures) -> jax.Array:
    """int32[1]: a rank. It is a hash of what the observer sees, since observing takes no key."""
    state, mixed = derived.state, jnp.uint32(0)
    seen = derived.money, state.round, state.auction_bid, derived.market[0], derived.numbers[0]
    for part in seen:
        mixed = (mixed + part.astype(jnp.uint32)) * np.uint32(0x9E3779B1)
        mixed ^= mixed >> 15
    return ((mixed >> 1).astype(jnp.int32) % state.num_legal_actions)[None]


def every_rank(derived: DerivedFeatures) -> jax.Array:
    """As many as any state of this game has legal actions, the pass included."""
    kinds = collections.Counter(usual_kind(meaning.kind) for meaning in derived.env.action_meanings)
    kinds["auction"], kinds["run"] = SIZE, _MOST_RUNS * derived.slots
    return jnp.arange(1 + max(kinds.values()), dtype=jnp.int32)


def legal_actions(derived: DerivedFeatures, ranks: jax.Array) -> jax.Array:
    """The legal actions of these ranks, from 0, or NO_MOVE where there are too few."""
    actions = jax.vmap(derived.env.nth_legal_action, in_axes=(None, 0))(derived.state, ranks)
    return fence(jnp.where(ranks < derived.state.num_legal_actions, actions, NO_MOVE))


def _bids(derived: DerivedFeatures, table: ActionTable) -> jax.Array:
    if "bid_1" not in table.index:
        return jnp.where(_PLACES == 0, table.index["increase_bid"], NO_MOVE)
    bids = derived.least_bid + _RAISES
    return jnp.where(bids <= 200, table.index["bid_1"] + bids - 1, NO_MOVE)


def _purchases(derived: DerivedFeatures, table: ActionTable) -> jax.Array:
    """For each fuel: one unit, and all that the plants of that fuel alone still lack.

    While there are two markets to choose from, it is one unit from each, the better one's first.
    """
    fuel = np.tile(list(derived.fuels.values()), 2)
    lacking = fence(derived.of_fuel(fuel, [needs[-1] for needs in derived.firings.short.needs]))
    units = fence(jnp.where(_PLACES < 4, 1, lacking.clip(1, 9)))
    buy = jnp.asarray(table.buy)[fuel, units - 1]
    actions = table.best_way(derived, jnp.where((_PLACES < 4) | (units > 1), buy, NO_MOVE))
    if "north_market" not in derived.special_rules:
        return actions
    single = table.buy[fuel, 0]
    elsewhere = jnp.where(derived.buys_north, single, table.stand_in[single])
    undecided = derived.special["fuel_side"] == UNDECIDED
    return jnp.where((_PLACES >= 4) & undecided, elsewhere, actions)


def _cities(derived: DerivedFeatures, table: ActionTable) -> jax.Array:
    """The cheapest cities. For a first house, those with most room around them.

    The crossing with most room around it is always among them.
    """
    prices, (near, far, apart) = derived.city_prices, derived.surroundings
    roomy = (8 * near + 2 * far + apart).astype(jnp.int32)
    appeal, ids = (derived.num_cities == 0) * roomy, np.arange(len(prices), dtype=np.int32)
    if "islands" in derived.special_rules:
        best = ids == jnp.argmax(jnp.where(derived.crossings, roomy, -1))
        appeal = jnp.where(best & derived.crossings, prices - prices.min() + 1, appeal)

    bits = len(ids).bit_length()
    listed = smallest(fence((prices - appeal) << bits | ids), SIZE, filler=1 << 30)
    city = fence((listed & (1 << bits) - 1).clip(max=len(ids) - 1))
    repeated = listed == 1 << 30  # on a board with fewer than SIZE cities
    return table.best_way(derived, jnp.where(repeated, NO_MOVE, table.index["build_city_0"] + city))
