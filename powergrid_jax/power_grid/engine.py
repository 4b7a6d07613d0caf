"""Starts and steps a game: what all rule sets do around their own `play`."""

import dataclasses

import jax
import jax.numpy as jnp

from powergrid_jax._xla.fences import fence, fenced
from powergrid_jax._xla.noise import random_bits
from powergrid_jax._xla.packed import Bits, Bool, tied_to, when
from powergrid_jax._xla.states import as_stored, inlined
from powergrid_jax.power_grid.rewards import Reward
from powergrid_jax.power_grid.rules import deal, moves, setup
from powergrid_jax.power_grid.rules.paper import auction as paper_auction
from powergrid_jax.power_grid.rules.paper import round as paper_round
from powergrid_jax.power_grid.rules.printed import auction as printed_auction
from powergrid_jax.power_grid.rules.printed import round as printed_round
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import NOBODY, Table, Task
from powergrid_jax.power_grid.state import State

NO_ACTION = -1


@inlined(static_argnums=(0, 1))
def init(rules: Rules, reward: Reward, key: jax.Array) -> State:
    return start(rules, reward, deal.deal(rules, key))


@inlined(static_argnums=(0, 1))
def start(rules: Rules, reward: Reward, dealt: deal.Deal) -> State:
    first_state = fenced(lambda dealt: _as_state(rules, reward, setup.set_up(rules, dealt)))
    return tied_to(dealt.turn_order[0], first_state(dealt))


@inlined(static_argnums=(0, 1))
def resume(rules: Rules, reward: Reward, key: jax.Array, table: Table, known: deal.Known) -> State:
    """The state of a position, with a draw of what that leaves open."""
    table = deal.complete(rules, key, table, known)
    state = fenced(lambda table: _as_state(rules, reward, table))(table)
    return tied_to(table.market.pile.ring.words[-1], state)


def _as_state(rules: Rules, reward: Reward, table: Table) -> State:
    table, no = jax.tree.map(as_stored, table), jnp.bool_(False)
    return State(table, _legal(rules, table), no, jnp.int32(NOBODY), no, rules, reward)


@inlined
def step(state: State, action: jax.Array) -> State:
    return _step(state, fence(action))


@fenced
def _step(state: State, action: jax.Array) -> State:
    rules, table = state._rules, state._table
    legal = state._legal.has(action)
    moved = legal & ~_finished(table)
    # No rule matches NO_ACTION, which is cheaper than choosing between two whole tables.
    action = jnp.where(moved, action, NO_ACTION)
    finishes_round = (table.task == Task.RUN) & rules.actions.pass_round.holds(action)
    after = (printed_round if rules.printed else paper_round).play(rules, table, action)
    after = jax.tree.map(as_stored, after)
    return dataclasses.replace(
        state,
        _table=after,
        _legal=_legal(rules, after),
        _moved=moved,
        _finished_round=when(finishes_round, table.mover, NOBODY),
        illegal=jnp.logical_not(legal),
    )


@jax.jit
def random_action(key: jax.Array, state: State) -> jax.Array:
    return _draw_legal(fence(random_bits(key)), state._legal)


@fenced
def _draw_legal(noise: jax.Array, legal: Bits) -> jax.Array:
    # 23 bits of noise times a count of up to 512 fit a word. No chance is off by more than 2**-23.
    n = (noise >> 9) * jnp.uint32(legal.count()) >> 23
    return as_stored(legal.nth(n.astype(jnp.int32)))


@jax.jit
def nth_legal_action(state: State, n: jax.Array) -> jax.Array:
    def nth(legal: Bits, n: jax.Array) -> jax.Array:
        return as_stored(legal.nth(n.clip(0, legal.count() - 1)))

    return fenced(nth)(state._legal, fence(n))


@jax.jit
def resample_hidden(key: jax.Array, state: State) -> State:
    table = jax.tree.map(as_stored, deal.redeal(state._rules, key, state._table))
    # A finished game shows its money, which decided it.
    table = table._replace(money=when(state.terminated, state._table.money, table.money))
    return dataclasses.replace(state, _table=table)


def _finished(table: Table) -> Bool:
    return (table.task == Task.NONE) | table.truncated


def _legal(rules: Rules, table: Table) -> Bits:
    auction = printed_auction if rules.printed else paper_auction
    legal = moves.legal(rules, table) | auction.legal(rules, table)
    for special in rules.special:
        legal = special.legal(rules, table, legal)
    legal = when(_finished(table), rules.actions.pass_round.allow(True), legal)
    stored: Bits = jax.tree.map(as_stored, legal)
    return stored
