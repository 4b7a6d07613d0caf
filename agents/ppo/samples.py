"""From the ticks of a rollout to the samples that the loss reads."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax

from powergrid_jax.core.fences import fence

from .advantages import advantages, filled_values
from .config import Hyperparameters
from .loss import Samples
from .rollout import Tick, rotate


def make_samples(ticks: Tick, hyper: Hyperparameters, all_seats: bool) -> Samples:
    """Rows for all ticks. Those of the last are never drawn.

    Without `all_seats`, the network values only its observer.
    """
    values, players = ticks.values, ticks.values.shape[-1]
    observes = ticks.seat[..., None] == jnp.broadcast_to(jnp.arange(players), values.shape)
    if not all_seats:
        known = (observes | ticks.finished[..., None])[:-1]
        values = jax.vmap(filled_values, in_axes=1, out_axes=1)(ticks.rewards[:-1], values, known)

    # The values of opponents are estimated on the learner's clock.
    decided = ticks.decided[..., None] & (ticks.alone[..., None] | observes)
    estimate = functools.partial(advantages, gamma=hyper.gamma, gae_lambda=hyper.gae_lambda)
    by_seat = jax.vmap(estimate, in_axes=1, out_axes=1)(
        ticks.rewards[:-1], values, decided[:-1], ticks.finished[:-1]
    )
    by_seat = jnp.pad(by_seat, ((0, 1), (0, 0), (0, 0)))
    valued = players if all_seats else 1
    targets = rotate(by_seat + values - ticks.potential, ticks.seat)[..., :valued]
    samples = Samples(
        observation=ticks.observation,
        choice=ticks.choice,
        teacher_choice=ticks.teacher_choice,
        log_prob=ticks.log_prob,
        advantage=rotate(by_seat, ticks.seat)[..., 0],
        weight=ticks.decided.astype(jnp.float32),
        targets=targets,
        target_weights=jnp.broadcast_to(~ticks.finished[..., None] / valued, targets.shape),
    )
    return jax.tree.map(lambda array: lax.collapse(array, 0, 2), samples)


def take_rows(samples: Samples, rows: jax.Array, stands_for: jax.Array) -> Samples:
    # A CPU copies one long row much faster than several short ones.
    taken = fence(jax.tree.map(lambda array: array.reshape(len(array), -1)[rows], samples))
    taken = jax.tree.map(lambda new, old: new.reshape(len(rows), *old.shape[1:]), taken, samples)
    return taken._replace(stands_for=stands_for)


def joined(parts: list[Samples]) -> Samples:
    if len(parts) == 1:
        return parts[0]
    return fence(jax.tree.map(lambda *arrays: jnp.concatenate(arrays), *parts))


def normalised(tables: list[Samples], drawn: int, axis: str) -> list[Samples]:
    """A = (A - mean) / deviation, over the decisions of all tables and of the devices on `axis`.

    The weights then have a mean of 1 over the `drawn` ticks.
    """

    def total(of: Callable[[Samples], jax.Array]) -> jax.Array:
        return lax.psum(sum(of(table).sum() for table in tables), axis)

    decisions = total(lambda table: table.weight).clip(min=1)
    mean = total(lambda table: table.weight * table.advantage) / decisions
    spread = jnp.sqrt(total(lambda table: table.weight * (table.advantage - mean) ** 2) / decisions)
    return [
        table._replace(
            advantage=(table.advantage - mean) / (spread + 1e-8),
            weight=table.weight * float(drawn) / decisions,
        )
        for table in tables
    ]
