"""The six heuristic players of Yang et al., with the figures of the engine that they built on.

Each gives every action a value, and plays the first legal one of the highest. They keep nothing
from move to move: docs/ticket-to-ride.md lists what follows from that.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from powergrid_jax._xla.fences import fence
from powergrid_jax._xla.masked_vmap import only_if
from powergrid_jax._xla.noise import random_bits
from powergrid_jax.core.agent import Agent
from powergrid_jax.ticket_to_ride import PHASES, Env, State

from .plans import Means, Ranking, RoutePlan, best_plan, cheapest, means_of, most_points
from .threats import blocking_bonus, threats

CARS_FOR_TICKETS = 15  # with more than these, a player without an open ticket takes new ones
_NEVER = -1e6  # the value of what an agent does only if nothing else is legal
_KEEPERS_AT_ONCE = 16


def base(env: Env) -> Agent:
    """Follows its cheapest plan, and takes the face-up cards that this needs."""
    return _agent(env, "base", cheapest, _base)


def cf_random(env: Env) -> Agent:
    """Follows its plan with the most points, in any order, and draws only from the pile."""
    return _agent(env, "cf_random", most_points, _cf_random)


def action_eval(env: Env) -> Agent:
    """Weighs cards against claims for its cheapest plan, and saves its wilds."""
    return _agent(env, "action_eval", cheapest, _action_eval)


def adversarial(env: Env) -> Agent:
    """Claims any threat that it can pay for, and otherwise plays as `action_eval`."""
    return _agent(env, "adversarial", cheapest, _adversarial)


def combined(env: Env) -> Agent:
    """`action_eval`, with a bonus for claiming a threat between long chains."""
    return _agent(env, "combined", cheapest, _combined)


def vote(env: Env) -> Agent:
    """Plays what most of the other five propose. Four of them always keep the same tickets."""
    return _agent(env, "vote", cheapest, _vote)


HEURISTICS: dict[str, Callable[[Env], Agent]] = {
    make.__name__: make for make in (base, cf_random, action_eval, adversarial, combined, vote)
}


class _Actions:
    """What each action means, as arrays. Where that does not apply they hold 0."""

    def __init__(self, env: Env) -> None:
        board, meanings = env.board, env.action_meanings
        kinds = np.array([meaning.kind for meaning in meanings])
        self.is_claim, self.is_tickets = kinds == "claim", kinds == "draw_tickets"
        self.is_pile, self.is_face_up = kinds == "draw_pile", kinds == "draw_face_up"
        self.slot, self.route, self.color, self.cards, self.wilds = (
            np.array([getattr(meaning, field) or 0 for meaning in meanings], np.int32)
            for field in ("slot", "route", "color", "cards", "wilds")
        )
        self.length = self.cards + self.wilds
        self.points = np.array([0, *board.route_points], np.int32)[self.length]
        self.is_grey = np.array([route.color == "grey" for route in board.routes])[self.route]


class _Turn(NamedTuple):
    env: Env
    actions: _Actions
    state: State
    means: Means
    has_open_ticket: jax.Array
    plan: RoutePlan
    luck: jax.Array  # float32, from 0 to 1: a number for each route, and some to spare

    def claims(self, routes: jax.Array) -> jax.Array:
        """bool[A]: the legal claims of the routes in bool[R]."""
        return self.actions.is_claim & routes[self.actions.route] & self.state.legal_action_mask

    def face_up_values(self, wild: int) -> jax.Array:
        """int32[A]: the plan's need of the colour that an action takes."""
        values = jnp.append(self.plan.need, np.array([wild, 0], np.int32))
        return fence(values[self.state.face_up])[self.actions.slot]

    def best(self, values: jax.Array) -> jax.Array:
        """Two plain reductions take a fraction of the time of an argmax."""
        values = fence(jnp.where(self.state.legal_action_mask, values, -jnp.inf))
        actions = np.arange(len(values), dtype=np.int32)
        return jnp.where(values == fence(values.max()), actions, len(values) - 1).min()


def _agent(env: Env, name: str, ranking: Ranking, values: Callable[[_Turn], jax.Array]) -> Agent:
    if not isinstance(env, Env):
        raise ValueError(f"the agent {name} plays only Ticket to Ride")

    def act(key: jax.Array, state: State) -> jax.Array:
        means, tickets = means_of(env.board, state), state.open_tickets[state.current_player] > 0
        noise = fence(random_bits(key, (max(len(env.board.routes), 8),)))
        luck = (noise >> 16).astype(jnp.float32) / (1 << 16)
        plan = best_plan(env.board, ranking, means, tickets)
        turn = _Turn(env, _Actions(env), state, means, tickets.any(), plan, luck)

        chooses = state.offer[0] >= 0
        offer = _Offer(means, state.offer, state.phase == PHASES.index("setup"))
        kept = only_if(chooses, functools.partial(_keep, env, ranking), offer, _KEEPERS_AT_ONCE)
        return jnp.where(chooses, kept, turn.best(values(turn))).astype(jnp.int32)

    act.__name__ = act.__qualname__ = name
    return jax.jit(act)


class _Offer(NamedTuple):
    means: Means
    tickets: jax.Array
    is_first: jax.Array


def _keep(env: Env, ranking: Ranking, offer: _Offer) -> jax.Array:
    """At the start the set whose plan is short and scores well; later, the shortest one ticket."""
    keeps = {a: m.places for a, m in enumerate(env.action_meanings) if m.places}
    places = np.array([[p in kept for p in range(len(offer.tickets))] for kept in keeps.values()])
    ids = np.arange(len(env.board.tickets), dtype=np.int32)

    def cost(kept: jax.Array) -> jax.Array:
        fewest, size = env.options.tickets_kept_at_start, kept.sum()
        allowed = jnp.where(offer.is_first, size >= fewest, size == 1)
        allowed &= ~(kept & (offer.tickets < 0)).any()
        tickets = (jnp.where(kept, offer.tickets, -1)[None, :] == ids[:, None]).any(axis=1)
        plan = best_plan(env.board, ranking, offer.means, tickets & allowed)
        length = plan.length - jnp.where(offer.is_first, 0.5 * plan.points, 0)
        return jnp.where(allowed, jnp.where(plan.exists, length, -_NEVER), jnp.inf)

    return min(keeps) + jnp.argmin(lax.map(cost, places))


def _base(turn: _Turn) -> jax.Array:
    actions, plan = turn.actions, turn.plan
    paid = jnp.where(actions.cards > 0, plan.need[actions.color], 0)
    worth = turn.face_up_values(wild=8)
    with_plan = _by_priority(
        (turn.claims(plan.routes), 0.1 * actions.points - paid),
        (actions.is_face_up & (worth > 0), worth),
        *_any_card(turn),
    )
    return jnp.where(plan.exists, with_plan, _without_plan(turn))


def _cf_random(turn: _Turn) -> jax.Array:
    with_plan = _by_priority(_at_random(turn, turn.plan.routes), *_any_card(turn))
    return jnp.where(turn.plan.exists, with_plan, _without_plan(turn))


def _without_plan(turn: _Turn) -> jax.Array:
    actions = turn.actions
    wants_tickets = ~turn.has_open_ticket & (turn.means.cars > CARS_FOR_TICKETS)
    return _by_priority(
        (actions.is_tickets & wants_tickets, 0),
        (actions.is_claim, actions.length),
        *_any_card(turn),
    )


_Wish = tuple[jax.Array | np.ndarray, jax.Array | np.ndarray | int]  # actions, and their values


def _any_card(turn: _Turn) -> list[_Wish]:
    """From the pile; if that is empty any card, or else any action."""
    actions = turn.actions
    luck = turn.luck[np.where(actions.is_tickets, -1, actions.slot + actions.route)]
    return [(actions.is_pile, 0), (actions.is_face_up, luck), (np.ones_like(actions.is_pile), luck)]


def _at_random(turn: _Turn, routes: jax.Array) -> _Wish:
    """Any of these routes, paid with the fewest wilds."""
    order = jnp.floor(4096 * turn.luck[turn.actions.route])
    return turn.claims(routes), (order - turn.actions.wilds / 16) / 16


def _by_priority(*wishes: _Wish) -> jax.Array:
    """Any action of one wish is worth more than all of the next. Values lie within 500 of 0."""
    conditions = [jnp.asarray(actions) for actions, _ in wishes]
    values = [1000.0 * (len(wishes) - n) + values for n, (_, values) in enumerate(wishes)]
    return jnp.select(conditions, values, _NEVER)


def _action_eval(turn: _Turn) -> jax.Array:
    actions, plan = turn.actions, turn.plan
    charge = 9 * actions.wilds + actions.is_grey * actions.cards * plan.need[actions.color]
    gain = jnp.where(plan.routes[actions.route], 2 + actions.points + plan.points_made, -1)
    for_tickets = jnp.where(turn.has_open_ticket, -1, turn.means.cars - CARS_FOR_TICKETS)
    values = jnp.select(
        [actions.is_pile, actions.is_tickets, actions.is_face_up, plan.exists],
        [1, for_tickets, turn.face_up_values(wild=2), gain - charge],
        actions.points,
    )
    # Of equals the pile comes first, and then tickets, which as an action follow the face-up cards.
    return values + 1e-3 * (actions.is_pile | actions.is_tickets)


def _adversarial(turn: _Turn) -> jax.Array:
    blocks, order = _at_random(turn, threats(turn.env.board, turn.state))
    return jnp.where(blocks, 1e4 + order, _action_eval(turn))


def _combined(turn: _Turn) -> jax.Array:
    bonus = blocking_bonus(turn.env.board, turn.state)[turn.actions.route]
    return _action_eval(turn) + turn.actions.is_claim * bonus


def _vote(turn: _Turn) -> jax.Array:
    tickets = turn.state.open_tickets[turn.state.current_player] > 0
    grand = turn._replace(plan=best_plan(turn.env.board, most_points, turn.means, tickets))
    values = [
        _base(turn),
        _cf_random(grand),
        _action_eval(turn),
        _adversarial(turn),
        _combined(turn),
    ]
    proposals = fence(jnp.stack([turn.best(value) for value in values]))
    votes = (proposals[:, None] == proposals[None, :]).sum(axis=1)
    # Actions that tie have as many voters each, so a random voter favours none.
    winner = proposals[jnp.argmax(votes + turn.luck[-len(values) :])]
    return (np.arange(turn.env.num_actions) == winner).astype(jnp.float32)
