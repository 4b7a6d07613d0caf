"""Starts and steps a game: what lies around the rules' own `set_up` and `play`."""

import dataclasses

import jax
import jax.numpy as jnp
from jax import lax

from powergrid_jax._xla.fences import fence, fenced
from powergrid_jax._xla.noise import random_bits
from powergrid_jax._xla.packed import WORD, Bits, lookup, tied_to, when
from powergrid_jax._xla.states import as_stored
from powergrid_jax.ticket_to_ride import chance, hidden, lines, scoring, turns
from powergrid_jax.ticket_to_ride.rules import Rules
from powergrid_jax.ticket_to_ride.state import State
from powergrid_jax.ticket_to_ride.table import OVER, Chance


@jax.jit(static_argnums=(0, 1))
def init(rules: Rules, reward: str, key: jax.Array) -> State:
    first, second, third, fourth = fence(random_bits(key, (4,)))
    return start(rules, reward, Chance((first, second), 0, None), Chance((third, fourth), 0, None))


@jax.jit(static_argnums=(0, 1))
def start(rules: Rules, reward: str, for_cards: Chance, for_tickets: Chance) -> State:
    @fenced
    def first_state(for_cards: Chance, for_tickets: Chance) -> State:
        table = jax.tree.map(as_stored, turns.set_up(rules, for_cards, for_tickets))
        gains = jnp.zeros(rules.num_players, jnp.int32) if reward == "paper" else None
        no = jnp.bool_(False)
        return State(table, turns.legal(rules, table), no, gains, no, rules)

    return tied_to(for_cards.seed[0], first_state(for_cards, for_tickets))


@jax.jit
def step(state: State, action: jax.Array) -> State:
    after = _step(state, fence(action))
    table = after._table
    if table.lines is None:
        return after
    found = lines.longest_lines(state._rules, table.routes, after._moved & after.terminated)
    return dataclasses.replace(after, _table=table._replace(lines=table.lines + found))


@fenced
def _step(state: State, action: jax.Array) -> State:
    rules, table = state._rules, state._table
    has_bit = lookup(state._legal, action >> 5) >> (action & WORD - 1) & 1 == 1
    legal = has_bit & (action >= 0) & (action < len(rules.action_meanings))
    moved = legal & (table.phase != OVER)
    after = jax.tree.map(
        as_stored, turns.play(rules, table, jnp.where(moved, action, rules.no_action))
    )
    gains = None
    if state._gains is not None:
        gains = scoring.without_bonus(rules, after) - scoring.without_bonus(rules, table)
    return State(after, turns.legal(rules, after), moved, gains, ~legal, rules)


@jax.jit
def random_action(key: jax.Array, state: State) -> jax.Array:
    @fenced
    def draw(noise: jax.Array, state: State) -> jax.Array:
        legal = _legal_set(state)
        return as_stored(legal.nth(chance.scaled(noise, legal.count())))

    return draw(fence(random_bits(key)), state)


@jax.jit
def nth_legal_action(state: State, n: jax.Array) -> jax.Array:
    @fenced
    def nth(state: State, n: jax.Array) -> jax.Array:
        legal = _legal_set(state)
        return as_stored(legal.nth(n.clip(0, legal.count() - 1)))

    return nth(state, fence(n))


def _legal_set(state: State) -> Bits:
    size = len(state._rules.action_meanings)
    words = (lax.index_in_dim(state._legal, i, keepdims=False) for i in range(-(-size // WORD)))
    return Bits(tuple(words), size)


@jax.jit
def resample_hidden(key: jax.Array, state: State) -> State:
    table = jax.tree.map(as_stored, hidden.redeal(state._rules, key, state._table))
    # A finished game shows the tickets that decided it.
    return dataclasses.replace(state, _table=when(state.terminated, state._table, table))
