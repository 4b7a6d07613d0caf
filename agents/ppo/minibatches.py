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


def draw_rows(
    key: jax.Array, plan: Plan, priority: jax.Array, numbers: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Rows of a [ticks, games] table, none of them twice, and how many each stands for.

    Both are [minibatches, samples]. A decision of low entropy gives next to no gradient. So of each
    game, `plan.kept` ticks are drawn, with odds of `priority` + 0.05. It needs no sort longer than
    one game. The second result is the share kept over a row's chance of being drawn, so a mean
    that is weighted by it estimates the mean over all ticks without bias (Kool et al., 2019,
    "Stochastic Beams and Where to Find Them").
    """

    def ticks_of_game(priority: jax.Array, number: jax.Array) -> tuple[jax.Array, jax.Array]:
        choice_key, order_key = jax.random.split(jax.random.fold_in(key, number))
        ticks = jnp.arange(len(priority), dtype=jnp.int32)
        if plan.kept == len(priority):
            return jax.random.permutation(order_key, ticks), jnp.ones(plan.kept, jnp.float32)
        odds = jnp.log(priority + _LEAST_PRIORITY)
        noise = jax.random.gumbel(choice_key, priority.shape, jnp.float32)
        highest, ticks = lax.top_k(odds + noise, plan.kept + 1)
        ticks = jax.random.permutation(order_key, jnp.sort(ticks[:-1]))
        chances = -jnp.expm1(-jnp.exp(odds[ticks] - highest[-1]))  # of beating the first left out
        return ticks, plan.kept / len(priority) / chances

    def by_minibatch(values: jax.Array) -> jax.Array:
        values = values.reshape(plan.kept // plan.ticks, plan.ticks, -1, plan.groups)
        return values.transpose(0, 3, 1, 2).reshape(plan.kept // plan.ticks * plan.groups, -1)

    ticks, stands_for = jax.vmap(ticks_of_game, in_axes=(1, 0), out_axes=1)(priority, numbers)
    rows = ticks * len(numbers) + jnp.arange(len(numbers), dtype=jnp.int32)[None]
    return by_minibatch(rows), by_minibatch(stands_for)
