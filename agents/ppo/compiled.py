"""An update as programs that compile side by side, and whose traces later runs can reuse."""

from collections.abc import Callable
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp

from ..core.compiling import compiler_options
from ..core.machine import has_bfloat16
from ..core.programs import exported
from .config import Hyperparameters
from .trainer import Metrics, Trainer, TrainState


class CompiledUpdate:
    """It does what `Trainer.update` does. `traces` is a folder for those that can be kept."""

    def __init__(
        self,
        trainer: Trainer,
        pool: Executor,
        traces: Path | None,
        on_compiled: Callable[[], Any] = lambda: None,
    ) -> None:
        def compiled(lowered: jax.stages.Lowered) -> jax.stages.Compiled:
            program = lowered.compile(compiler_options())
            on_compiled()
            return program

        self._trainer, self._traces = trainer, traces if _is_built_in(trainer) else None
        config, state = trainer.config, trainer.shapes()
        hyper = jax.eval_shape(lambda: config.hyperparameters([0] * config.num_seeds))
        of_state, of_played, of_metrics = trainer.shardings

        # The system takes long to hand out fresh memory, so a rollout overwrites the last one's.
        self._seen = _observations(trainer, of_played["seen"])
        self._plays, played, rest = [], [], state._replace(games=[])
        for i, (games, seen) in enumerate(zip(state.games, self._seen, strict=True)):
            play = self._kept(f"play {i}", trainer.plays[i], games, rest, hyper)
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

        learn = self._kept("learn", trainer.learn, state, hyper, played)
        jitted = jax.jit(learn, donate_argnums=0, out_shardings=(of_state, of_metrics))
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

    def _kept(self, name: str, function: Callable[..., Any], *shapes: Any) -> Callable[..., Any]:
        """`function`, whose first result is like its first argument, by way of its export."""
        if not self._traces:
            return function
        leaves, structure = jax.tree.flatten(shapes)

        def on_leaves(*leaves: jax.Array) -> Any:
            state, more = function(*jax.tree.unflatten(structure, leaves))
            return jax.tree.leaves(state), more

        def restored(*arguments: Any) -> Any:
            state, more = program.call(*jax.tree.leaves(arguments))
            return jax.tree.unflatten(jax.tree.structure(shapes[0]), state), more

        identity = repr((name, self._trainer.config.of_an_update, has_bfloat16()))
        program = exported(self._traces, identity, jax.jit(on_leaves), *leaves)
        return restored


def _is_built_in(trainer: Trainer) -> bool:
    """Whether the settings tell all that goes into an update: no user's code, and no weights."""
    agents = [a for table in trainer.tables for a in (*table.opponents.agents, table.teacher) if a]
    return (
        all(table.referee.packed for table in trainer.tables)
        and all(agent.traits.random for agent in agents)
        and not trainer.origin.custom
        and jax.process_count() == 1
    )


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
