"""What a rollout gives an algorithm, and what a loss gets of it."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from ..core.network import Observation


class Trajectory(NamedTuple):
    """A rollout. Every array starts with [T, B]: a row for each pass of the network, by game.

    In most rows one seat makes a decision. In the others `decided` is false: the game waited for
    opponents, or showed its last state. The last row is only there to give values to bootstrap
    from, so T is one more than the rollout's length, and the next rollout begins with that state.
    P: seats. S: P, or 1 for a network that values only its observer; of `values`, only the
    observer's entry is then an estimate.
    """

    observation: Observation
    seat: jax.Array  # int32: the observer
    decided: jax.Array  # bool
    action: jax.Array  # int32: an index into the network's logits
    log_prob: jax.Array  # float32: of that action, when it was chosen
    rewards: jax.Array  # float32[P]: paid to each seat between this row and the next
    values: jax.Array  # float32[P]: by seat, with the shaping; only the margin once terminated
    potential: jax.Array  # float32[S]: the shaping's part of the values, from the observer on
    finished: jax.Array  # bool: this is the last state of its game, and the next row is of another
    terminated: jax.Array  # bool: it ended by its rules, and was not truncated
    self_play: jax.Array  # bool: the learner has all seats of this game
    game: jax.Array  # int32: the column's number, counted over all devices
    teacher_action: jax.Array  # int32: what `imitate` would play, or -1
    recorded: Any  # what `record` returned for the observer
    recorded_by_seat: Any  # [P, ...]: and for every seat


class Batch(NamedTuple):
    """What a loss reads. The arrays start with [T, B] at first, and with [N] in a minibatch.

    A minibatch favours some rows, and its two weights make up for that. So weight every term.
    """

    observation: Observation
    action: jax.Array
    log_prob: jax.Array
    advantage: jax.Array  # float32: the observer's
    targets: jax.Array  # float32[S]: for the network's values
    weight: jax.Array  # float32: 0 in a row without a decision; PPO scales the mean to 1
    value_weight: jax.Array  # float32: 0 for the last state of a game, and otherwise 1
    teacher_action: Any = None
    recorded: Any = None
    sequence: Any = None  # what `RecurrentPPO` needs to run the memories again

    @classmethod
    def of(cls, trajectory: Trajectory, advantages: jax.Array, targets: jax.Array) -> "Batch":
        """A whole trajectory, with the advantages and targets that an algorithm has worked out."""
        return cls(
            observation=trajectory.observation,
            action=trajectory.action,
            log_prob=trajectory.log_prob,
            advantage=advantages,
            targets=targets,
            weight=trajectory.decided.astype(jnp.float32),
            value_weight=(~trajectory.finished).astype(jnp.float32),
            teacher_action=trajectory.teacher_action,
            recorded=trajectory.recorded,
        )


def rotate(values: jax.Array, first: jax.Array) -> jax.Array:
    """Reorders the last axis, of seats, to start from `first`."""
    players = values.shape[-1]
    seats = jnp.broadcast_to(jnp.arange(players), values.shape)
    return jnp.take_along_axis(values, (first[..., None] + seats) % players, axis=-1)
