"""The state of a game, as users see it."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._io.serializing import serializable
from powergrid_jax._xla.packed import Bits, Bool, Int, lookup
from powergrid_jax._xla.states import derived
from powergrid_jax.power_grid.rewards import Reward
from powergrid_jax.power_grid.rules import auction, building, routes, scoring
from powergrid_jax.power_grid.rules.fuel import price_list
from powergrid_jax.power_grid.rules.pile import num_cards
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special.base import special_arrays
from powergrid_jax.power_grid.rules.table import Table, Task


@serializable
@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class State:
    """A pytree of fixed-shape arrays. Its packed fields may change; its properties are stable.

    In a batch of states, every shape below follows the batch axes.
    P: seats. A: actions. C: cities. F: fuels.
    """

    _table: Table
    _legal: Bits
    _moved: Bool  # the last step changed the game
    _finished_round: Int  # the seat whose turn in the bureaucracy that step ended, or NOBODY
    illegal: jax.Array
    """bool: the last action was not legal, and changed nothing."""
    _rules: Rules = dataclasses.field(metadata={"static": True})
    _reward: Reward = dataclasses.field(metadata={"static": True})

    def __repr__(self) -> str:
        return f"State({self._rules!r}, round={self._table.round}, mover={self._table.mover})"

    @property
    def current_player(self) -> jax.Array:
        """int32: the seat to move."""
        return jnp.asarray(self._table.mover)

    @property
    @derived
    def legal_action_mask(self) -> jax.Array:
        """bool[A]. In a finished game only `pass_round` is legal, and changes nothing."""
        return self._legal.unpack()

    @property
    @derived
    def num_legal_actions(self) -> jax.Array:
        """int32: 1 for a forced move. Much cheaper than summing the mask."""
        return jnp.asarray(self._legal.count())

    @property
    @derived
    def rewards(self) -> jax.Array:
        """float32[P]: what the last step paid each seat."""
        return self._reward.pay(self._rules, self._table, self._moved, self._finished_round)

    @property
    def terminated(self) -> jax.Array:
        """bool: the game has ended by its rules."""
        return jnp.asarray(self._table.task == Task.NONE)

    @property
    def truncated(self) -> jax.Array:
        """bool: the game was stopped after `max_rounds` rounds, and has no winner."""
        return jnp.asarray(self._table.truncated)

    @property
    @derived
    def winners(self) -> jax.Array:
        """bool[P]: all false unless terminated."""
        return (jnp.stack(scoring.places(self._rules, self._table)) == 0) & self.terminated

    @property
    @derived
    def scores(self) -> jax.Array:
        """int32[P]: the cities that would count as powered if the game ended now."""
        return jnp.stack([scoring.score(self._rules, self._table, s) for s in self._rules.seats])

    @property
    @derived
    def places(self) -> jax.Array:
        """int32[P]: how many seats would be ahead if the game ended now, after all tie-breaks."""
        return jnp.stack(scoring.places(self._rules, self._table))

    @property
    def round(self) -> jax.Array:
        """int32, from 1. A truncated game stands at the start of round `max_rounds` + 1."""
        return jnp.asarray(self._table.round)

    @property
    def step(self) -> jax.Array:
        """int32: the Step of the game, from 1 to 3."""
        return jnp.asarray(self._table.step)

    @property
    @derived
    def phase(self) -> jax.Array:
        """int32: an index into `PHASES`."""
        return lookup(np.array(Task.PHASE, np.int32), self._table.task)

    @property
    def task(self) -> jax.Array:
        """int32: an index into `TASKS`, for what the player to move has to decide."""
        return jnp.asarray(self._table.task)

    @property
    @derived
    def turn_order(self) -> jax.Array:
        """int32[P]: seats, first player first."""
        return self._table.turn_order.unpack()

    @property
    @derived
    def waiting(self) -> jax.Array:
        """bool[P]: the seats that have not finished this phase."""
        return self._table.waiting.unpack()

    @property
    @derived
    def money(self) -> jax.Array:
        """int32[P]. These are the true amounts, also with `hidden_money`."""
        return jnp.stack(list(self._table.money))

    @property
    @derived
    def plants(self) -> jax.Array:
        """int32[P, slots]: plant numbers, or 0. The last slot is used only before a discard."""
        return jnp.stack([plants.unpack() for plants in self._table.plants])

    @property
    @derived
    def capacity(self) -> jax.Array:
        """int32[P]: how many cities the seat's plants can power, given fuel."""
        return jnp.stack([scoring.capacity(self._rules, self._table, s) for s in self._rules.seats])

    @property
    @derived
    def fuelled_capacity(self) -> jax.Array:
        """int32[P]: how many cities the seat's plants can power with the fuel that it holds.

        Before a discard, only `capacity` counts the new plant.
        """
        rules = self._rules
        return jnp.stack([scoring.could_power(rules, self._table, seat) for seat in rules.seats])

    @property
    @derived
    def plants_run(self) -> jax.Array:
        """bool[slots - 1]: the slots of the player to move whose plants have run in this turn."""
        return self._table.slots_run.unpack()

    @property
    @derived
    def fuel(self) -> jax.Array:
        """int32[P, F]: units held."""
        return jnp.stack([held.unpack() for held in self._table.fuel])

    @property
    @derived
    def cities(self) -> jax.Array:
        """bool[P, C]: where each seat has a house."""
        # The words are stacked, and not the rows: XLA is slow to join rows inside a kernel.
        return jax.vmap(Bits.unpack)(jax.tree.map(lambda *w: jnp.stack(w), *self._table.cities))

    @property
    @derived
    def num_cities(self) -> jax.Array:
        """int32[P]: how many cities each seat has a house in."""
        return self._table.num_cities.unpack()

    @property
    @derived
    def powered(self) -> jax.Array:
        """int32[P]: cities powered in the present or the latest bureaucracy.

        A printed game ends before a bureaucracy, so for its result read `scores`.
        """
        return self._table.powered.unpack()

    @property
    @derived
    def last_income(self) -> jax.Array:
        """int32[P]: the latest income that each seat was paid; 0 before the first."""
        return self._table.income.unpack()

    @property
    @derived
    def routes(self) -> jax.Array:
        """int32[P, C]: the cheapest route from each seat's cities; 0 before its first house."""
        known = jnp.asarray(self._table.routes[:, : self._rules.num_cities], jnp.int32)
        return routes.price(self._rules, known)

    @property
    @derived
    def house_prices(self) -> jax.Array:
        """int32[C]: the price of the next house, or 0 if the city is out of play or now closed."""
        rules, table = self._rules, self._table
        has_room = building.has_room(rules, table)
        prices = jnp.where(has_room, building.house_prices(rules, table), 0)[: rules.num_cities]
        return prices.astype(jnp.int32) * rules.cities_in_play(table).unpack(jnp.int32)

    @property
    @derived
    def build_prices(self) -> jax.Array:
        """int32[P, C]: house and route together, or 0 where the seat may not build now."""
        seats = jnp.arange(self._rules.num_players, dtype=jnp.int32)
        return jax.vmap(lambda seat: building.price_list(self._rules, self._table, seat))(seats)

    @property
    @derived
    def end_cities(self) -> jax.Array:
        """int32: the network that ends this game, which can depend on its regions."""
        return jnp.asarray(self._rules.end_cities(self._table), jnp.int32)

    @property
    @derived
    def market(self) -> jax.Array:
        """int32[8]: plant numbers, ascending, then zeros."""
        return jnp.stack(auction.on_display(self._table))

    @property
    @derived
    def pile_size(self) -> jax.Array:
        """int32: the cards in the draw pile."""
        return jnp.asarray(num_cards(self._table.market.pile))

    @property
    @derived
    def num_unseen_cards(self) -> jax.Array:
        """int32: the cards that nobody has seen, in the pile or out of the game, Step 3's too."""
        return jnp.asarray(self._table.market.pile.unseen.count())

    @property
    def discount(self) -> jax.Array:
        """int32: the discounted plant, or 0."""
        return jnp.asarray(self._table.market.discount)

    @property
    def auction_plant(self) -> jax.Array:
        """int32: the plant under the hammer, or 0."""
        return jnp.asarray(self._table.auction.plant)

    @property
    def auction_bid(self) -> jax.Array:
        """int32: the standing bid, or 0."""
        return jnp.asarray(self._table.auction.bid)

    @property
    def high_bidder(self) -> jax.Array:
        """int32: the seat with the standing bid, or -1."""
        return jnp.asarray(self._table.auction.leader)

    @property
    @derived
    def bidders(self) -> jax.Array:
        """bool[P]: the seats that are still in the sale."""
        return self._table.auction.bidders.unpack()

    @property
    @derived
    def fuel_market(self) -> jax.Array:
        """int32[F]: units on sale."""
        return self._table.fuel_market.unpack()

    @property
    @derived
    def fuel_prices(self) -> jax.Array:
        """int32[F, 9]: what the player to move would pay for 1 to 9 units, or -1 if too few."""
        return price_list(self._rules, self._table)

    @property
    @derived
    def special(self) -> dict[str, jax.Array]:
        """What the board's special rules keep and charge, by name. Empty on most boards."""
        return special_arrays(self._rules, self._table)
