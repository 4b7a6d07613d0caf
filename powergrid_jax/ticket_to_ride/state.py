"""The state of a game, as users see it."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from powergrid_jax._io.serializing import serializable
from powergrid_jax._xla.packed import Bits, Bool
from powergrid_jax._xla.states import derived
from powergrid_jax.ticket_to_ride import routes, scoring, tickets
from powergrid_jax.ticket_to_ride.rules import Rules
from powergrid_jax.ticket_to_ride.table import OVER, Table


@serializable
@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class State:
    """A pytree of fixed-shape arrays. Its packed fields may change; its properties are stable.

    They give the true values, also of what the players hide from each other. In a batch of states,
    every shape below follows the batch axes.
    P: seats. A: actions. K: kinds of card, the wild last. C: cities. R: routes. T: tickets.
    """

    _table: Table
    _legal: jax.Array  # int32: a bit for each action
    _moved: Bool  # the last step changed the game
    _gains: jax.Array | None  # only for the reward "paper". int32[P]: what that step scored
    illegal: jax.Array  # bool: the last action was not legal, and changed nothing
    _rules: Rules = dataclasses.field(metadata={"static": True})

    def __repr__(self) -> str:
        return f"State({self._rules!r}, turn={self._table.turn}, mover={self._table.mover})"

    @property
    def current_player(self) -> jax.Array:
        """int32: the seat to move."""
        return jnp.asarray(self._table.mover)

    @property
    @derived
    def legal_action_mask(self) -> jax.Array:
        """bool[A]. In a finished game only `draw_pile` is legal, and changes nothing."""
        bits = self._legal[:, None] >> np.arange(32, dtype=np.int32)[None, :] & 1
        return bits.astype(bool).ravel()[: len(self._rules.action_meanings)]

    @property
    @derived
    def num_legal_actions(self) -> jax.Array:
        """int32: 1 for a forced move. Much cheaper than summing the mask."""
        return lax.population_count(self._legal).sum(dtype=jnp.int32)

    @property
    @derived
    def rewards(self) -> jax.Array:
        """float32[P]: what the last step paid each seat."""
        if self._gains is not None:
            return self._gains.astype(jnp.float32)
        return jnp.where(self._moved, scoring.for_winning(self._rules, self._table), 0)

    @property
    def terminated(self) -> jax.Array:
        """bool: the game is over and scored, which it also is after `max_turns` turns."""
        return jnp.asarray(self._table.phase == OVER)

    @property
    def truncated(self) -> jax.Array:
        """bool: always false."""
        return jnp.zeros_like(self.illegal)

    @property
    @derived
    def winners(self) -> jax.Array:
        """bool[P]: all false unless terminated."""
        return scoring.winners(self._rules, self._table)

    @property
    @derived
    def places(self) -> jax.Array:
        """int32[P]: how many seats are ahead, after all tie-breaks."""
        return scoring.places(self._rules, self._table)

    @property
    @derived
    def scores(self) -> jax.Array:
        """int32[P]: routes and done tickets, less open tickets; at the end, with the bonus."""
        return scoring.scores(self._rules, self._table)

    @property
    @derived
    def route_points(self) -> jax.Array:
        """int32[P]: the part of the scores that everyone sees."""
        return jnp.stack(list(self._table.route_points))

    @property
    @derived
    def longest_lines(self) -> jax.Array:
        """int32[P], in cars: 0 until the end, and in a game without `longest_bonus`."""
        lines = self._table.lines
        return jnp.zeros(self._rules.num_players, jnp.int32) if lines is None else lines

    @property
    def phase(self) -> jax.Array:
        """int32: an index into `PHASES`."""
        return jnp.asarray(self._table.phase)

    @property
    def turn(self) -> jax.Array:
        """int32: the turns that all seats together have finished, skipped ones included."""
        return jnp.asarray(self._table.turn)

    @property
    def turns_left(self) -> jax.Array:
        """int32: until `max_turns`, or until the end of the last round."""
        return jnp.asarray(self._table.last_turn - self._table.turn)

    @property
    @derived
    def face_up(self) -> jax.Array:
        """int32[5]: kinds of card, or K for an empty slot."""
        return self._table.cards.face_up.unpack()

    @property
    @derived
    def pile(self) -> jax.Array:
        """int32[K]."""
        return self._table.cards.pile.unpack()

    @property
    @derived
    def discards(self) -> jax.Array:
        """int32[K]."""
        return self._table.cards.discards.unpack()

    @property
    @derived
    def hands(self) -> jax.Array:
        """int32[P, K]."""
        counts = jnp.stack([count for hand in self._table.hands for count in hand])
        return counts.reshape(self._rules.num_players, -1)

    @property
    @derived
    def cars(self) -> jax.Array:
        """int32[P]: those left."""
        return jnp.stack(list(self._table.cars))

    @property
    @derived
    def owners(self) -> jax.Array:
        """int32[R]: a seat, or -1."""
        return routes.owners(self._table, self._rules.seats) - 1

    @property
    @derived
    def free_routes(self) -> jax.Array:
        """bool[P, R]: neither owned, nor closed to the seat. It may still lack cards or cars."""
        free = [routes.free_routes(self._rules, self._table, seat) for seat in self._rules.seats]
        # The words are stacked, and not the rows: XLA is slow to join rows inside a kernel.
        return jax.vmap(Bits.unpack)(jax.tree.map(lambda *words: jnp.stack(words), *free))

    @property
    @derived
    def networks(self) -> jax.Array:
        """int32[P, C]: cities have the same number if the seat's routes join them."""
        return routes.city_networks(self._rules, self._table).astype(jnp.int32)

    @property
    @derived
    def joined_tickets(self) -> jax.Array:
        """bool[P, T]: the seat's routes join the ticket's cities, whoever holds it."""
        return routes.joined_tickets(self._rules, self._table)

    @property
    @derived
    def open_tickets(self) -> jax.Array:
        """int32[P, T]: copies held. Only with `endless_piles` can there be several."""
        return scoring.open_tickets(self._rules, self._table)

    @property
    @derived
    def done_tickets(self) -> jax.Array:
        """int32[P, T]."""
        return scoring.done_tickets(self._rules, self._table)

    @property
    @derived
    def ticket_pile(self) -> jax.Array:
        """int32[T]: copies in the pile, or under it."""
        return tickets.pile_counts(self._rules, self._table.tickets)

    @property
    @derived
    def offer(self) -> jax.Array:
        """int32[tickets_dealt]: the tickets from which the mover chooses, or -1."""
        return self._table.tickets.offer.unpack() - 1
