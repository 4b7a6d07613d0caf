"""An update as programs that compile side by side: a rollout of each game, and the learning."""

import functools
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import jax
import jax.numpy as jnp

from ..core.machine import release_memory
from ..rl.config import Hyperparameters
from .programs import Program, compile_all
from .trainer import Metrics, Trainer, TrainState


class Update:
    """Runs, benchmarks and the counts for a GPU all use these programs."""

    def __init__(self, trainer: Trainer, on_traced: Callable[[], Any] = lambda: None) -> None:
        """Traces the programs, which shows any mistake in the user's code."""
        # The system takes long to hand out fresh memory, so a rollout overwrites the last one's.
        self._observations = _observation_shapes(trainer)
        self.programs: list[Program] = []

        config = trainer.config
        hyper = jax.eval_shape(lambda: config.hyperparameters([0] * config.num_seeds))
        state, (of_state, of_played, of_metrics) = trainer.shapes(), trainer.shardings
        played, rest = [], state._replace(games=[])
        for play, games, old in zip(trainer.plays, state.games, self._observations, strict=True):
            program = Program(
                lambda games, rest, hyper, _, play=play: play(games, rest, hyper),
                *(games, rest, hyper, old),
                donate_argnums=(0, 3),
                keep_unused=True,
                out_shardings=(of_state.games, of_played),
            )
            self.programs.append(program)
            on_traced()
            shapes = program.traced.out_info[1]
            parts = zip(shapes, of_played, strict=True)
            played.append(
                shapes._make(jax.tree.map(functools.partial(_placed, s), p) for p, s in parts)
            )
        options = {"donate_argnums": 0, "out_shardings": (of_state, of_metrics)}
        self.programs.append(Program(trainer.learn, state, hyper, played, **options))

    def traces(self) -> list[jax.stages.Traced]:
        return [program.traced for program in self.programs]

    def compile(self, pool: Executor, on_compiled: Callable[[], Any] = lambda: None) -> None:
        """Starts the work."""
        compile_all(self.programs, pool, on_compiled)

    def wait(self) -> None:
        """Waits until the programs are compiled."""
        for program in self.programs:
            program.compiled.result()
        release_memory()  # the compiler's, before the rollout's is taken
        zeros = functools.partial(jax.tree.map, lambda x: jnp.zeros_like(x, device=x.sharding))
        self._observations = zeros(self._observations)

    def __call__(self, state: TrainState, hyper: Hyperparameters) -> tuple[TrainState, Metrics]:
        *plays, learn = self.programs
        rest, by_game = (
            state._replace(games=[]),
            zip(plays, state.games, self._observations, strict=True),
        )
        rollouts = [play(games, rest, hyper, old) for play, games, old in by_game]
        games, played = map(list, zip(*rollouts, strict=True))
        self._observations = [jax.tree.leaves(own.trajectory.observation) for own in played]
        return learn(state._replace(games=games), hyper, played)


def _observation_shapes(trainer: Trainer) -> list[list[jax.ShapeDtypeStruct]]:
    """The shapes of the observations in a rollout of each kind of game."""
    seeds, rows = trainer.config.num_seeds, trainer.config.rollout_length + 1
    sharding = trainer.shardings[1].trajectory
    return [
        [
            _placed(sharding, leaf, seeds, rows, size)
            for leaf in jax.tree.leaves(game.network.observation_shapes)
        ]
        for game, size in zip(trainer.games, trainer.layout.games, strict=True)
    ]


def _placed(sharding: Any, like: Any, *first_axes: int) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct((*first_axes, *like.shape), like.dtype, sharding=sharding)
