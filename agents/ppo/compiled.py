"""An update as programs that compile side by side."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import jax
import jax.numpy as jnp

from ..core.compiling import compiler_options
from .config import Hyperparameters
from .trainer import Metrics, Trainer, TrainState


class CompiledUpdate:
    """It does what `Trainer.update` does."""

    def __init__(
        self,
        trainer: Trainer,
        pool: Executor,
        on_compiled: Callable[[], Any] = lambda: None,
    ) -> None:
        def compiled(lowered: jax.stages.Lowered) -> jax.stages.Compiled:
            program = lowered.compile(compiler_options())
            on_compiled()
            return program

        config, state = trainer.config, trainer.shapes()
        hyper = jax.eval_shape(lambda: config.hyperparameters([0] * config.num_seeds))
        of_state, of_played, of_metrics = trainer.shardings

        # The system takes long to hand out fresh memory, so a rollout overwrites the last one's.
        self._seen = _observations(trainer, of_played["seen"])
        self._plays, played, rest = [], [], state._replace(games=[])
        for play, games, seen in zip(trainer.plays, state.games, self._seen, strict=True):
            lowered = jax.jit(
                lambda games, rest, hyper, _, play=play: play(games, rest, hyper),
                donate_argnums=(0, 3),
                keep_unused=True,
                out_shardings=(of_state.games, of_played),
            ).lower(games, rest, hyper, seen)
            self._plays.append(pool.submit(compiled, lowered))
            played.append(
                {
                    part: jax.tree.map(lambda x, part=part: _placed(x, of_played[part]), shapes)
                    for part, shapes in lowered.out_info[1].items()
                }
            )

        jitted = jax.jit(trainer.learn, donate_argnums=0, out_shardings=(of_state, of_metrics))
        self._learn = pool.submit(compiled, jitted.lower(state, hyper, played))

    def wait(self) -> None:
        """Until it is ready to be called."""
        for program in (*self._plays, self._learn):
            program.result()
        self._seen = jax.tree.map(lambda x: jnp.zeros_like(x, device=x.sharding), self._seen)

    def __call__(self, state: TrainState, hyper: Hyperparameters) -> tuple[TrainState, Metrics]:
        rest = state._replace(games=[])
        by_table = zip(self._plays, state.games, self._seen, strict=True)
        rollouts = [play.result()(games, rest, hyper, seen) for play, games, seen in by_table]
        games, played = map(list, zip(*rollouts, strict=True))
        self._seen = [own["seen"] for own in played]
        return self._learn.result()(state._replace(games=games), hyper, played)


def _observations(trainer: Trainer, sharding: Any) -> list[list[jax.ShapeDtypeStruct]]:
    """The shapes of those of a rollout."""
    seeds, ticks = trainer.config.num_seeds, trainer.config.rollout_length + 1
    return [
        [
            _placed(leaf, sharding, seeds, ticks, games)
            for leaf in jax.tree.leaves(table.network.observation_shapes)
        ]
        for table, games in zip(trainer.tables, trainer.plan.games, strict=True)
    ]


def _placed(like: Any, sharding: Any, *first_axes: int) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct((*first_axes, *like.shape), like.dtype, sharding=sharding)
