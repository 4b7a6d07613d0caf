"""How the games are shared among kinds of game, devices and minibatches.

A minibatch takes the same part of every kind, and so the same samples however many devices
share the games.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp

from powergrid_jax._xla.fences import fence

from .config import Config

T = TypeVar("T")

_ROUND_TO = 64  # games, which leaves a choice of devices and minibatches
_LEAST_ODDS = 0.4  # beside a mean priority of 1, since the values must be learned everywhere


class Layout(NamedTuple):
    games: list[int]  # by kind of game
    kept: int  # ticks of each game that are learned from
    groups: int  # a minibatch takes every `groups`-th game,
    ticks: int  # and this many ticks of each
    unit: int  # the number of devices must divide this
    sequences: bool  # a minibatch holds whole rollouts, in their order


def lay_out(config: Config, shares: Sequence[int], sequences: bool = False) -> Layout:
    """`shares` go by kind of game."""
    each, spare = divmod(config.num_envs, sum(shares))
    if not each:
        raise ValueError(f"`num_envs` must be at least {sum(shares)}: one for each kind of game")
    if spare and each > _ROUND_TO:
        each -= each % _ROUND_TO
    ratio = each * sum(shares) / config.minibatch_size
    kept = max(1, round(config.keep * config.rollout_length))
    groups, ticks = _divisor_near(each, ratio), _divisor_near(kept, 1 / ratio)
    if sequences:
        kept = ticks = config.rollout_length
        groups = _divisor_near(each, ratio * ticks)
    games = [each * share for share in shares]
    return Layout(games, kept, groups, ticks, each // groups, sequences)


def _divisor_near(number: int, wanted: float) -> int:
    low = [n for n in range(1, math.isqrt(number) + 1) if number % n == 0]
    return min(low + [number // n for n in low], key=lambda n: abs(math.log(n / wanted)))


def draw_rows(
    key: jax.Array, layout: Layout, priority: jax.Array, numbers: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Rows of a [ticks, games] table, and their importance weights: both [minibatches, samples].

    Of each game, `layout.kept` ticks are drawn by systematic sampling, with odds that grow with
    their `priority`. With the weights, a mean over those is an unbiased estimate of the mean over
    all. If all ticks are kept, each comes once.
    """

    def ticks_of_game(priority: jax.Array, number: jax.Array) -> tuple[jax.Array, jax.Array]:
        choice_key, order_key = jax.random.split(jax.random.fold_in(key, number))
        order = jnp.arange(layout.kept, dtype=jnp.int32)
        order = order if layout.sequences else jax.random.permutation(order_key, order)
        if layout.kept == len(priority):
            return order, jnp.ones(layout.kept, jnp.float32)
        odds = priority / (priority.mean() + 1e-9) + _LEAST_ODDS
        sums = jnp.cumsum(odds)
        marks = (order + jax.random.uniform(choice_key, dtype=jnp.float32)) * sums[-1] / layout.kept
        ticks = jnp.searchsorted(sums, marks, method="scan_unrolled").clip(max=len(odds) - 1)
        return ticks, odds.mean() / odds[ticks]

    def by_minibatch(values: jax.Array) -> jax.Array:
        values = values.reshape(layout.kept // layout.ticks, layout.ticks, -1, layout.groups)
        return values.transpose(0, 3, 1, 2).reshape(layout.kept // layout.ticks * layout.groups, -1)

    ticks, weights = jax.vmap(ticks_of_game, in_axes=(1, 0), out_axes=1)(priority, numbers)
    rows = ticks * len(numbers) + jnp.arange(len(numbers), dtype=jnp.int32)[None]
    return by_minibatch(rows), by_minibatch(weights)


def take(tree: T, rows: jax.Array) -> T:
    """From arrays of [T, B, ...] to [N, ...]. The row of time t in game b is t * B + b."""

    def flat(array: Any) -> jax.Array:
        return array.reshape(array.shape[0] * array.shape[1], -1)

    # A CPU copies one long row much faster than several short ones.
    taken = fence(jax.tree.map(lambda array: flat(array)[rows], tree))
    return jax.tree.map(lambda new, old: new.reshape(len(rows), *old.shape[2:]), taken, tree)


def joined(parts: list[T]) -> T:
    if len(parts) == 1:
        return parts[0]
    return fence(jax.tree.map(lambda *arrays: jnp.concatenate(arrays), *parts))
