"""How the games are shared among tables, devices and minibatches.

A minibatch takes the same part of every table, and so the same samples however many devices
share the games.
"""

import collections
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp

from agents.ppo.config import Config

_ROUND_TO = 64  # games, which leaves a choice of devices and minibatches


class Plan(NamedTuple):
    games: dict[int, int]  # by number of players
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
    groups, ticks = _divisor_near(each, ratio), _divisor_near(config.rollout_length, 1 / ratio)
    return Plan({p: each * share for p, share in shares.items()}, groups, ticks, each // groups)


def _divisor_near(number: int, wanted: float) -> int:
    low = [n for n in range(1, math.isqrt(number) + 1) if number % n == 0]
    return min(low + [number // n for n in low], key=lambda n: abs(math.log(n / wanted)))


def shuffled_rows(key: jax.Array, plan: Plan, length: int, numbers: jax.Array) -> jax.Array:
    """int32[minibatches, samples]: every row of a [length, games] table once.

    It shuffles the ticks and turns them by each game's own amount, which needs no long sort.
    """
    order_key, turn_key = jax.random.split(key)
    turns = jax.vmap(lambda n: jax.random.randint(jax.random.fold_in(turn_key, n), (), 0, length))
    ticks = (jax.random.permutation(order_key, length)[:, None] + turns(numbers)) % length
    rows = ticks * len(numbers) + jnp.arange(len(numbers))
    rows = rows.reshape(length // plan.ticks, plan.ticks, -1, plan.groups).transpose(0, 3, 1, 2)
    return rows.reshape(length // plan.ticks * plan.groups, -1)
