"""How the games are shared among tables, devices and minibatches.

A minibatch takes the same part of every table, and so the same samples however many devices
share the games.
"""

import collections
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from .config import Config

_ROUND_TO = 64  # games, which leaves a choice of devices and minibatches
_LEAST_DOUBT = 0.05  # in nats; the values must be learned everywhere


class Plan(NamedTuple):
    games: dict[int, int]  # by number of players
    kept: int  # ticks of each game that are learned from
    groups: int  # a minibatch takes every `groups`-th game,
    ticks: int  # and this many ticks of each
    unit: int  # the number of devices must divide this


def plan(config: Config, num_players: int) -> Plan:
    shares = collections.Counter([num_players, *config.also_players])
    each, spare = divmod(config.num_envs, shares.total())
    if not each:
        raise ValueError(f"--num-envs must be at least {shares.total()}: one for each table")
    if spare and each > _ROUND_TO:
        each -= each % _ROUND_TO
    ratio = each * shares.total() / config.minibatch_size
    kept = max(1, round(config.keep * config.rollout_length))
    groups, ticks = _divisor_near(each, ratio), _divisor_near(kept, 1 / ratio)
    games = {players: each * share for players, share in shares.items()}
    return Plan(games, kept, groups, ticks, each // groups)


def _divisor_near(number: int, wanted: float) -> int:
    low = [n for n in range(1, math.isqrt(number) + 1) if number % n == 0]
    return min(low + [number // n for n in low], key=lambda n: abs(math.log(n / wanted)))


def draw_rows(key: jax.Array, plan: Plan, doubt: jax.Array, numbers: jax.Array) -> jax.Array:
    """int32[minibatches, samples]: rows of a [ticks, games] table, none of them twice.

    Most decisions are plain to see and give next to no gradient. So of each game, `plan.kept` ticks
    are drawn, with odds that grow with their `doubt`. It needs no sort longer than one game.
    """

    def ticks_of_game(doubt: jax.Array, number: jax.Array) -> jax.Array:
        choice_key, order_key = jax.random.split(jax.random.fold_in(key, number))
        ticks = jnp.arange(len(doubt), dtype=jnp.int32)
        if plan.kept < len(doubt):
            odds = jnp.log(doubt + _LEAST_DOUBT) + jax.random.gumbel(choice_key, doubt.shape)
            ticks = jnp.sort(lax.top_k(odds, plan.kept)[1])
        return jax.random.permutation(order_key, ticks)

    ticks = jax.vmap(ticks_of_game, in_axes=(1, 0), out_axes=1)(doubt, numbers)
    rows = ticks * len(numbers) + jnp.arange(len(numbers))
    rows = rows.reshape(plan.kept // plan.ticks, plan.ticks, -1, plan.groups).transpose(0, 3, 1, 2)
    return rows.reshape(plan.kept // plan.ticks * plan.groups, -1)
