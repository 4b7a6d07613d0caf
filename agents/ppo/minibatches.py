"""How the games are shared among tables, devices and minibatches.

A minibatch takes the same part of every table, and so the same samples however many devices
share the games.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from .config import Config

_ROUND_TO = 64  # games, which leaves a choice of devices and minibatches
_LEAST_PRIORITY = 0.05  # in nats; the values must be learned everywhere


class Plan(NamedTuple):
    games: list[int]  # by table
    kept: int  # ticks of each game that are learned from
    groups: int  # a minibatch takes every `groups`-th game,
    ticks: int  # and this many ticks of each
    unit: int  # the number of devices must divide this


def plan(config: Config, shares: Sequence[int]) -> Plan:
    """`shares` go by table."""
    each, spare = divmod(config.num_envs, sum(shares))
    if not each:
        raise ValueError(f"`num_envs` must be at least {sum(shares)}: one for each table")
    if spare and each > _ROUND_TO:
        each -= each % _ROUND_TO
    ratio = each * sum(shares) / config.minibatch_size
    kept = max(1, round(config.keep * config.rollout_length))
    groups, ticks = _divisor_near(each, ratio), _divisor_near(kept, 1 / ratio)
    games = [each * share for share in shares]
    return Plan(games, kept, groups, ticks, each // groups)


def _divisor_near(number: int, wanted: float) -> int:
    low = [n for n in range(1, math.isqrt(number) + 1) if number % n == 0]
    return min(low + [number // n for n in low], key=lambda n: abs(math.log(n / wanted)))


def draw_rows(key: jax.Array, plan: Plan, priority: jax.Array, numbers: jax.Array) -> jax.Array:
    """int32[minibatches, samples]: rows of a [ticks, games] table, none of them twice.

    A decision of low entropy gives next to no gradient. So of each game, `plan.kept` ticks are
    drawn, with odds of `priority` + 0.05. It needs no sort longer than one game.
    """

    def ticks_of_game(priority: jax.Array, number: jax.Array) -> jax.Array:
        choice_key, order_key = jax.random.split(jax.random.fold_in(key, number))
        ticks = jnp.arange(len(priority), dtype=jnp.int32)
        if plan.kept < len(priority):
            odds = jnp.log(priority + _LEAST_PRIORITY) + jax.random.gumbel(
                choice_key, priority.shape
            )
            ticks = jnp.sort(lax.top_k(odds, plan.kept)[1])
        return jax.random.permutation(order_key, ticks)

    ticks = jax.vmap(ticks_of_game, in_axes=(1, 0), out_axes=1)(priority, numbers)
    rows = ticks * len(numbers) + jnp.arange(len(numbers))[None]
    rows = rows.reshape(plan.kept // plan.ticks, plan.ticks, -1, plan.groups).transpose(0, 3, 1, 2)
    return rows.reshape(plan.kept // plan.ticks * plan.groups, -1)
