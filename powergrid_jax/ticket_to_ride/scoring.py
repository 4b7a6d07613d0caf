"""Scores, places and the reward for winning. Each is an array by seat."""

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax.ticket_to_ride import routes
from powergrid_jax.ticket_to_ride.rules import Rules
from powergrid_jax.ticket_to_ride.table import OVER, Table


def done_tickets(rules: Rules, table: Table) -> jax.Array:
    """int32[P, T]."""
    return jnp.where(routes.joined_tickets(rules, table), table.held.astype(jnp.int32), 0)


def open_tickets(rules: Rules, table: Table) -> jax.Array:
    """int32[P, T]."""
    return jnp.where(routes.joined_tickets(rules, table), 0, table.held.astype(jnp.int32))


def without_bonus(rules: Rules, table: Table) -> jax.Array:
    points = np.array([[ticket.points for ticket in rules.board.tickets]], np.int32)
    worth = jnp.where(routes.joined_tickets(rules, table), points, -points)
    from_tickets = (worth * table.held.astype(jnp.int32)).sum(axis=1, dtype=jnp.int32)
    return jnp.stack(list(table.route_points)) + from_tickets


def has_bonus(rules: Rules, table: Table) -> jax.Array:
    if table.lines is None:
        return jnp.zeros(rules.num_players, bool)
    return (table.lines == table.lines.max()) & (table.lines > 0)


def scores(rules: Rules, table: Table) -> jax.Array:
    bonus = has_bonus(rules, table).astype(jnp.int32) * rules.options.longest_bonus
    return without_bonus(rules, table) + bonus


def places(rules: Rules, table: Table) -> jax.Array:
    """How many seats are ahead."""
    merits = [scores(rules, table)]
    if rules.options.tie_breaks:
        merits += [done_tickets(rules, table).sum(axis=1), has_bonus(rules, table)]
    is_ahead = jnp.zeros((rules.num_players,) * 2, bool)
    for merit in reversed(merits):
        own, other = merit[:, None], merit[None, :]
        is_ahead = (other > own) | (other == own) & is_ahead
    return is_ahead.sum(axis=1, dtype=jnp.int32)


def winners(rules: Rules, table: Table) -> jax.Array:
    return (places(rules, table) == 0) & (table.phase == OVER)


def for_winning(rules: Rules, table: Table) -> jax.Array:
    """1 for a sole winner. The sum is 0, also when first place is shared, and before the end."""
    won, seats = winners(rules, table).astype(jnp.float32), rules.num_players
    return (seats * won - won.sum()) / (jnp.maximum(won.sum(), 1) * (seats - 1))
