"""`agents.train`, and the folder of its run."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from powergrid_jax._io.entries import shown
from powergrid_jax._io.files import as_path
from powergrid_jax.core.game import Game, Start

from .core import folders
from .core.network import Observe
from .loading import AgentLike
from .rl.games import Record, Reward
from .run_setup import RunSetup
from .runs import cluster, tensorboard
from .runs.folder import RunFolder
from .runs.loop import Loop, Run
from .runs.table import Row
from .snapshots import keep_agents


def train(
    env: Game | Sequence[Game] | None = None,
    *,
    network: Any = None,
    observe: Observe | str | None = None,
    reward: Reward | str | None = None,
    start: Start | Sequence[Start] | None = None,
    opponents: AgentLike | Sequence[AgentLike] | None = None,
    algorithm: Any = None,
    optimizer: Any = None,
    record: Record | None = None,
    on_update: Callable[[Row], Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
    **settings: Any,
) -> Run:
    """Trains a policy, by default with masked PPO. A mistake raises a ValueError at once.

    Args:
        env: any game, or a list of games for one policy over all. By default, Power Grid. The
            games of a list share `num_envs` equally, and the run is evaluated on the first.
        network: a built-in one's name, or a flax module for one game, from what `observe` returns
            to a logit for each action, and the observer's value or one for each seat from it on.
        observe: `(state, seat)` to any tree of arrays. By default `env.observe`. A method of the
            game, such as `env.observe_parts`, serves all games of a list.
        reward: `(state, action, after)` to float32[seats]. By default `after.rewards`.
        start: from a key to a first state, or one such for each game. By default `env.init`.
            Evaluations still play whole games.
        opponents: an agent, a list, or a list for each game. By default the policy plays itself.
        algorithm: a class with `init` and `update`, such as a subclass of `rl.PPO`, or else "ppo",
            "recurrent-ppo", "mmd" or "pqn". By default it is the PPO that fits the network.
        optimizer: "muon" (the default), "adam", or any Optax transformation.
        record: `(state, seat)` to any arrays, which the loss gets as `batch.recorded`.
        on_update: gets each row of the metrics. If it raises an exception, the run is saved first.
        out: the run's folder. With None, nothing is written.
        progress: whether to show a bar.
        settings: any flag of `python -m agents.ppo`, such as `num_envs`, `resume` or `game`.
            `init_from`, `imitate` and `eval_opponents` take agents too.

    Ctrl-C saves the run, and raises `Interrupted` with the run so far as its `result`.
    """
    if on_update is not None and not callable(on_update):
        raise ValueError(f"`on_update` must be a function of one row, not {shown(on_update)}")
    own = {"network": network, "observe": observe, "reward": reward, "start": start}
    own |= {"algorithm": algorithm, "optimizer": optimizer, "record": record}
    with prepare(env, opponents=opponents, out=out, progress=progress, **own, **settings) as loop:
        loop.compile(progress=progress)
        return loop.run(threading.Event(), on_update or (lambda _: None), progress)


@contextlib.contextmanager
def prepare(
    env: Any,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    progress: bool = False,
    **keywords: Any,
) -> Iterator[Loop]:
    """Checks all, and holds the folder's lock. Bad settings leave no folder behind."""
    if resume and out is None:
        raise ValueError("`resume` needs `out`, the folder of the run")
    cluster.join(keywords, out)
    given = {k: v for k, v in keywords.items() if v is not None and k not in cluster.OPTIONS}
    folder = None if out is None else RunFolder(as_path(out))
    checkpoint = None
    with contextlib.ExitStack() as stack:

        def lock(folder: RunFolder) -> None:
            if cluster.is_first():
                stack.enter_context(folders.locked(folder.path))

        with cluster.together():
            if folder and resume:
                if not folder.checkpoint.is_file():
                    raise ValueError(f"{folder.path} holds no checkpoint to resume from")
                lock(folder)
                checkpoint = folder.read_checkpoint()
            elif folder:
                folder.check_unused()
            setup = RunSetup(env, given, checkpoint)
            trainer = setup.trainer(progress=progress and cluster.is_first())
            eval_opponents, params = setup.eval_opponents(), setup.first_params()
            tensorboard.check_possible(setup.config, folder is not None)
            if folder and not resume:
                lock(folder)
                folder.check_unused()
                if cluster.is_first():
                    keep_agents(setup.spec, folder.path, setup.config.agents)
        yield Loop(trainer, eval_opponents, folder, checkpoint, params)
