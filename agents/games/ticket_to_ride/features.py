"""What the scoring network reads: the table, and each move that it may choose.

The features are named, about as large as 1, and of no particular board. A saved policy depends on
them. The axes are those of `derived_features.py`.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from powergrid_jax import ticket_to_ride
from powergrid_jax._xla.fences import fence

from .derived_features import OFFERED, OPEN, DerivedFeatures, Tables

Columns = dict[str, Any]

MOST_CLAIMS = 16  # of the routes that can be paid for, the most promising


class Moves(NamedTuple):
    """N: moves of one kind."""

    actions: jax.Array  # int32[N]
    offered: Any  # bool[N]; they may still be illegal
    features: Columns


def table(derived: DerivedFeatures) -> Columns:
    state, seat, tables, options = derived.state, derived.seat, derived.tables, derived.env.options
    rivals = jnp.arange(derived.env.num_players) != seat

    def most(by_seat: jax.Array) -> jax.Array:
        return jnp.where(rivals, by_seat, -1000).max()

    points, reachable = derived.ticket_points[OPEN], derived.reachable[OPEN]
    missing = _missing(derived, derived.plan_length, derived.needs)
    held, done = state.open_tickets + state.done_tickets, state.done_tickets[seat]
    rival_cars, rival_points = -most(-state.cars), most(state.route_points)
    rival_cards = most(state.hands.sum(axis=1))
    own_line = _largest_network(derived, seat)
    phases = {name: state.phase == n for n, name in enumerate(ticket_to_ride.PHASES[:-1])}
    return phases | {
        "to_move": state.current_player == seat,
        "rivals": (derived.env.num_players - 2) / 3,
        "longest_bonus": options.longest_bonus / 10,
        "last_round": state.turns_left <= derived.env.num_players,
        "cars": derived.cars / 20,
        "rival_cars": rival_cars / 20,
        "near_end": _nearness(derived.cars - options.end_cars),
        "rival_near_end": _nearness(rival_cars - options.end_cars),
        "cards": (derived.hand.sum() + derived.wilds) / 10,
        "most_of_a_colour": derived.hand.max() / 4,
        "colours": (derived.hand > 0).sum() / 4,
        "wilds": derived.wilds / 2,
        "rival_cards": rival_cards / 10,
        "rival_cards_to_end": _nearness(rival_cars - options.end_cars - rival_cards),
        "cards_to_draw": jnp.minimum(state.pile.sum() + state.discards.sum(), 20) / 20,
        "face_up_wilds": (state.face_up == len(derived.hand)).sum() / 2,
        "route_points": state.route_points[seat] / 40,
        "lead_in_routes": (state.route_points[seat] - rival_points) / 15,
        "lead": (state.scores[seat] - rival_points) / 20,
        "done_points": (done * tables.tickets[:, 2]).sum() / 15,
        "open_tickets": state.open_tickets[seat].sum() / 2,
        "rival_tickets": most(held.sum(axis=1)) / 3,
        "tickets_to_draw": jnp.minimum(state.ticket_pile.sum(), 6) / 6,
        "open_points": (points * reachable).sum() / 15,
        "lost_points": (points * ~reachable).sum() / 10,
        "plan_length": derived.plan_length / 15,
        "plan_routes": derived.plan.sum() / 5,
        "plan_distance": (derived.distance[OPEN] * reachable).sum() / 30,
        "plan_near": _nearness(derived.plan_length),
        "spare_cars": jnp.tanh((derived.cars - derived.plan_length + 0.5) / 4),
        "missing_cards": missing / 8,
        "missing_near": _nearness(2 * missing),
        "network": own_line / 20,
        "lead_in_network": (own_line - _largest_network(derived, derived.rival)) / 10,
    }


def draws(derived: DerivedFeatures) -> Moves:
    """The pile, tickets, and each face-up card that no lower slot shows too."""
    names, tables, face_up = derived.env.action_names, derived.tables, fence(derived.state.face_up)
    slots = np.arange(len(face_up))
    actions = ["draw_pile", "draw_tickets", *(f"draw_face_up_{slot}" for slot in slots)]
    alike = face_up[:, None] == face_up[None]
    repeated = (alike & (slots[None] < slots[:, None])).any(axis=1)

    longest, planned = _longest(tables, derived.free), _longest(tables, derived.plan)
    by_colour = {
        "held": derived.hand / 3,
        "most_held": derived.hand == derived.hand.max(),
        "needed": derived.needs / 4,
        "lacking": (derived.needs - derived.hand).clip(0) / 3,
        "is_lacking": derived.needs > derived.hand,
        "last_for_plan": planned - derived.hand == 1,
        "last_with_wilds": planned - derived.hand - derived.wilds == 1,
        "longest_route": longest / 4,
        "short_of_longest": (longest - derived.hand).clip(-1, 4) / 3,
    }
    shown = fence(jnp.stack([jnp.float32(column) for column in by_colour.values()]))
    shown = jnp.pad(shown, ((0, 0), (0, 2)))[:, face_up]  # nothing for a wild or an empty slot
    cards = dict(zip(by_colour, shown, strict=True))
    cards |= {"wild": face_up == len(derived.hand), "alike": alike.sum(axis=1) / 2}
    features = {name: jnp.pad(jnp.float32(column), (2, 0)) for name, column in cards.items()}
    place = np.arange(len(actions))
    return Moves(
        jnp.int32(list(map(names.index, actions))),
        ~jnp.pad(repeated, (2, 0)),
        features | {"pile": place == 0, "tickets": place == 1, "face_up": place > 1},
    )


def keeps(derived: DerivedFeatures) -> Moves:
    tables, meanings = derived.tables, derived.env.action_meanings
    sets = {action: meaning.places for action, meaning in enumerate(meanings) if meaning.places}
    places = np.arange(derived.env.options.tickets_dealt)
    kept = np.array([np.isin(places, kept) for kept in sets.values()], np.float32)
    points, reachable = derived.ticket_points[OFFERED], derived.reachable[OFFERED]
    plans = fence(jnp.minimum(kept @ derived.ways[OFFERED] + derived.plan, 1))  # [keeps, R]
    lengths, needs = plans @ tables.lengths, plans @ (tables.colours * tables.lengths[:, None])
    features = {
        "tickets": kept.sum(axis=1) / 2,
        "points": kept @ (points * reachable) / 15,
        "lost_points": kept @ (points * ~reachable) / 10,
        "done_points": kept @ (points * (derived.distance[OFFERED] == 0)) / 8,
        "distance": kept @ (derived.distance[OFFERED] * reachable) / 30,
        "more_length": (lengths - derived.plan_length) / 10,
        "more_routes": (plans.sum(axis=1) - derived.plan.sum()) / 4,
        "route_points": plans @ tables.points / 25,
        "spare_cars": jnp.tanh((derived.cars - lengths + 0.5) / 4),
        "missing_cards": _missing(derived, lengths, needs) / 8,
    }
    return Moves(jnp.int32(list(sets)), np.ones(len(sets), bool), features)


def claims(derived: DerivedFeatures) -> Moves:
    """One way to pay for each route. A wild counts as much as two cards that the plan needs."""
    tables, hand, state = derived.tables, derived.hand, derived.state
    is_grey = tables.colours.sum(axis=1) == 0
    in_colour = tables.colours @ hand + is_grey * hand.max()
    affordable = derived.free & (in_colour + derived.wilds >= tables.lengths)
    points, detour = derived.ticket_points[OPEN, None], derived.detour[OPEN]
    last_link = (detour == 0) & (derived.distance[OPEN, None] == derived.costs)
    own_routes, their_routes = (
        jnp.float32(r) @ tables.touches for r in (derived.own, derived.theirs)
    )
    by_city = [own_routes > 0, own_routes % 2, their_routes > 0, their_routes == 1]
    own_ends, loose_ends, their_ends, their_tips = fence(jnp.float32(by_city) @ tables.touches.T)
    by_route = {
        "length": tables.lengths,
        "points": tables.points,
        "grey": is_grey,
        "planned": derived.plan,
        "on_way": (points * (detour == 0)).sum(axis=0),
        "near_way": (points * (1 - detour / 10).clip(0)).sum(axis=0),
        "completes": (points * last_link).sum(axis=0),
        "own_ends": own_ends,
        "loose_ends": loose_ends,
        "their_ends": their_ends,
        "their_tips": their_tips,
    }
    of = fence({name: jnp.float32(column) for name, column in by_route.items()})
    promise = of["length"] + 4 * of["planned"] + 0.2 * of["near_way"] + of["own_ends"]
    promise = jnp.where(affordable, promise + of["their_tips"], -1)
    if len(promise) > MOST_CLAIMS:
        promise, routes = lax.top_k(fence(promise), MOST_CLAIMS)
        of = fence({name: column[routes] for name, column in of.items()})
    else:
        routes = jnp.arange(len(promise))

    length, colours = of["length"][None], jnp.asarray(tables.colours.T)[:, routes]  # [K, N]
    paid = jnp.minimum(hand[:, None], length)
    spare = hand[:, None] - derived.needs[:, None] + of["planned"] * length * colours
    harm = (paid - spare.clip(0)).clip(0)
    price = 4 * (length - paid) + 2 * harm + 0.05 * hand[:, None]
    payable = (colours + of["grey"] > 0) & (length - paid <= derived.wilds)
    colour = fence(jnp.where(payable, price, 1000).argmin(axis=0))

    def chosen(values: jax.Array) -> jax.Array:
        return (values * (jnp.arange(len(hand))[:, None] == colour)).sum(axis=0)

    def joins(seat: jax.Array) -> jax.Array:
        one, other = state.networks[seat][jnp.asarray(tables.ends)[:, routes]]
        return one != other

    wilds, cars_left = fence(of["length"] - chosen(paid)), derived.cars - of["length"]
    features = {
        "length": of["length"] / 3,
        "points": of["points"] / 7,
        "grey": of["grey"],
        "wilds": wilds / 2,
        "harm": chosen(harm) / 2,
        "cards_left": chosen(hand[:, None] - paid) / 3,
        "planned": of["planned"],
        "on_way": of["on_way"] / 10,
        "near_way": of["near_way"] / 10,
        "completes": of["completes"] / 8,
        "own_ends": of["own_ends"] / 2,
        "loose_ends": of["loose_ends"] / 2,
        "closes_loop": ~joins(derived.seat),
        "their_ends": of["their_ends"] / 2,
        "their_tips": of["their_tips"] / 2,
        "blocks": (of["their_ends"] == 2) & joins(derived.rival),
        "ends_game": cars_left <= derived.env.options.end_cars,
        "spare_cars": jnp.tanh((cars_left - derived.plan_length + of["planned"] * length[0]) / 2),
    }
    actions = jnp.asarray(tables.claims)[routes, colour, jnp.int32(wilds)]
    return Moves(actions, promise >= 0, features)


def _missing(derived: DerivedFeatures, length: jax.Array, needs: jax.Array) -> jax.Array:
    """The fewest cards still to draw for routes of this `length`, and these `needs` by colour."""
    lacking = (needs - derived.hand).clip(0).sum(axis=-1)
    return (jnp.maximum(lacking, length - derived.hand.sum()) - derived.wilds).clip(0)


def _longest(tables: Tables, routes: jax.Array) -> jax.Array:
    """float32[K]: the length of the longest of these routes in each colour."""
    lengths = np.unique(tables.lengths)
    kinds = (tables.lengths[:, None] == lengths)[:, :, None] * tables.colours[:, None]
    counts = fence(jnp.float32(routes) @ kinds.reshape(len(kinds), -1)).reshape(len(lengths), -1)
    return functools.reduce(jnp.maximum, ((counts[i] > 0) * n for i, n in enumerate(lengths)))


def _largest_network(derived: DerivedFeatures, seat: jax.Array) -> jax.Array:
    """In cars. It stands in for the longest line, which takes a search."""
    tables, networks = derived.tables, fence(derived.state.networks[seat])
    at_city = ((derived.state.owners == seat) * tables.lengths) @ tables.touches / 2
    return ((networks[:, None] == networks[None]) * at_city[None]).sum(axis=1).max()


def _nearness(count: jax.Array) -> jax.Array:
    """1 at or below 0, and falling quickly, so that small counts can be told apart."""
    return 3 / (3 + jnp.maximum(count, 0))
