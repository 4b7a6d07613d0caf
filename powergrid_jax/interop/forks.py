"""A fork copies none of JAX's threads, so a child that uses JAX would wait for them for ever."""

import dataclasses
import os

from jax._src import xla_bridge  # JAX has no public way to ask that does not start it


@dataclasses.dataclass
class _Process:
    jax_had_started: bool = False  # at the last fork
    lost_its_threads: bool = False

    def before_fork(self) -> None:
        self.jax_had_started = xla_bridge.backends_are_initialized()

    def in_child(self) -> None:
        self.lost_its_threads = self.jax_had_started


_process = _Process()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_process.before_fork, after_in_child=_process.in_child)


def check_not_forked() -> None:
    if _process.lost_its_threads:
        raise RuntimeError(
            "this process was forked after JAX had started, so JAX would hang here. Start workers "
            'with "spawn", as in AsyncVectorEnv(..., context="spawn"); or use '
            "gymnasium.make_vec(id, num_envs), which steps many games and needs no workers"
        )
