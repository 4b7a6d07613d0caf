"""`agents.record`: whole games as arrays, with a row for each decision."""

import contextlib
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._io.files import as_path, writing_atomically
from powergrid_jax.core.chance import stacked, without_key
from powergrid_jax.core.game import AnyState, Game, Start
from powergrid_jax.core.wrapper import WAIT

from .arena import match
from .arena.blocks import Programs
from .arena.schedule import Schedule
from .arena.series import showing
from .core import cli, tensorfiles
from .core.compiling import compiler_options
from .core.network import Architecture, Network, Observe, read_observe
from .core.progress import Interrupted, progress_bar
from .core.spec import GameSpec
from .loading import AgentLike
from .matches import MatchSetup

_GAMES, _MOVES = 32, 64  # that are replayed at once. The rows of so many games are held in memory


def record(
    env: Game,
    lineup: Sequence[AgentLike],
    games: int = 1000,
    seed: int = 0,
    *,
    observe: Observe | str = "",
    start: Start | None = None,
    out: str | os.PathLike[str] | None = None,
    max_moves: int | None = None,
    progress: bool = True,
) -> dict[str, Any]:
    """Plays the games of `match`, and returns a dict of arrays with a row for each decision.

    The keys are `observation`, `legal_action_mask`, `action`, `seat`, `game` and `returns`, which
    is all that the seat is paid from that move on. Forced moves have no row, and a game that was
    truncated has none at all. The arrays lie in temporary files, and are read as they are used.

    Args:
        observe: as in `train`. By default the game's own observation.
        out: a new .npz file to keep them in, which `numpy.load` reads.

    The other arguments are as in `match`. Ctrl-C saves the games so far, and raises `Interrupted`.
    """
    setup = MatchSetup(env, lineup, games, seed, start, max_moves)
    file = None if out is None else as_path(out)
    if file:
        cli.check_new_file(file, "`out`")
        if file.suffix.lower() != ".npz":
            raise ValueError(f"`out` must be a file that ends in .npz, not {file}")
    replayer = _Replayer(setup.spec, read_observe(observe, [setup.spec.wrapper]))
    with contextlib.ExitStack() as stack:
        columns = _Columns(replayer.like, stack, file.parent if file else None)
        try:
            for played in _whole_games(setup, progress):
                columns.append(replayer.rows(played))
        except KeyboardInterrupt:
            raise Interrupted(columns.finish(file)) from None
        if not columns.rows:
            raise ValueError(
                "no game came to its end with a decision in it, so nothing is recorded"
            )
        return columns.finish(file)


def _whole_games(setup: MatchSetup, progress: bool) -> Iterator[list[match.Played]]:
    programs, seats = Programs(), range(len(setup.agents.agents))
    with progress_bar(setup.games, "game", "Recording", disable=not progress) as bar:
        for batch in Schedule.rotating(seats, setup.games).batches():
            how = showing(bar, bar.n), range(setup.games), False, setup.max_moves, programs
            results, _, played = match.play(setup.spec, setup.agents, batch, setup.key, *how)
            whole = [game for game, cut in zip(played, results.truncated, strict=True) if not cut]
            yield from (whole[first : first + _GAMES] for first in range(0, len(whole), _GAMES))


class _Replayer:
    """Turns the moves of finished games into rows."""

    def __init__(self, spec: GameSpec, observe: Observe | str) -> None:
        wrapper = spec.wrapper
        observer = Network(wrapper, Architecture("", observe=observe))

        def move(state: AnyState, action: jax.Array) -> tuple[AnyState, Any]:
            seat, choices, *_ = wrapper.status(state)
            row = {
                "observation": observer.observe(state, seat)[0].inputs,
                "legal_action_mask": jnp.asarray(without_key(state).legal_action_mask),
                "action": action,
                "seat": seat,
            }
            after, rewards, _ = wrapper.play(state, action)
            return after, (row, rewards, (choices > 1) & (action != WAIT))

        moves = jax.vmap(lambda state, actions: jax.lax.scan(move, state, actions))
        self._moves = jax.jit(moves, compiler_options=compiler_options())
        row = jax.eval_shape(lambda: move(wrapper.init(jax.random.key(0)), jnp.int32(0))[1][0])
        self.like = row | {"game": np.int32(0), "returns": np.float32(0)}

    def rows(self, games: Sequence[match.Played]) -> dict[str, Any]:
        """By game, and within each in the order of play."""
        length = -(-max(len(game.actions) for game in games) // _MOVES) * _MOVES
        actions = np.full((_GAMES, length), WAIT, np.int32)
        for own, game in zip(actions, games, strict=False):
            own[: len(game.actions)] = game.actions
        firsts = [games[min(n, len(games) - 1)].first_state for n in range(_GAMES)]
        states, parts = stacked(firsts), []
        for some in np.split(actions, length // _MOVES, axis=1):
            states, seen = self._moves(states, some)
            parts.append(jax.device_get(seen))
        rows, rewards, decided = jax.tree.map(lambda *own: np.concatenate(own, axis=1), *parts)
        to_come = rewards[:, ::-1].cumsum(axis=1)[:, ::-1]
        rows["returns"] = np.take_along_axis(to_come, rows["seat"][..., None], axis=2)[..., 0]
        rows["game"] = np.resize([game.number for game in games], _GAMES)[:, None].repeat(length, 1)
        return dict(jax.tree.map(lambda column: column[decided], rows))


class _Columns:
    """Arrays that grow in temporary files. `like` has one row of each."""

    def __init__(self, like: Any, stack: contextlib.ExitStack, folder: Path | None) -> None:
        self._like, self.rows = like, 0
        self._files: dict[str, IO[bytes]] = {
            name: stack.enter_context(tempfile.TemporaryFile(dir=folder))  # noqa: SIM115
            for name in tensorfiles.by_name(like)
        }

    def append(self, rows: dict[str, Any]) -> None:
        like = tensorfiles.by_name(self._like)
        for name, column in tensorfiles.by_name(rows).items():
            self._files[name].write(column.astype(like[name].dtype).tobytes())
        self.rows += len(rows["action"])  # last, so that Ctrl-C leaves whole games

    def finish(self, out: Path | None) -> dict[str, Any]:
        arrays = {}
        for name, like in tensorfiles.by_name(self._like).items():
            file, shape = self._files[name], (self.rows, *like.shape)
            file.truncate(self.rows * like.size * like.dtype.itemsize)
            is_empty = not self.rows * like.size
            arrays[name] = (
                np.zeros(shape, like.dtype)
                if is_empty
                else np.memmap(file, like.dtype, "c", shape=shape)
            )
        if out and self.rows:
            self._save(out, arrays)
        return dict(jax.tree.unflatten(jax.tree.structure(self._like), list(arrays.values())))

    def _save(self, out: Path, arrays: dict[str, np.ndarray]) -> None:
        """As `numpy.savez_compressed` would, but without bringing the arrays into memory."""
        packing: dict[str, Any] = {"compression": zipfile.ZIP_DEFLATED, "compresslevel": 1}
        with (
            writing_atomically(out, overwrite=False) as file,
            zipfile.ZipFile(file, "w", **packing) as zipped,
        ):
            for name, array in arrays.items():
                with zipped.open(f"{name}.npy", "w", force_zip64=True) as member:
                    header = np.lib.format.header_data_from_array_1_0(array)
                    np.lib.format.write_array_header_1_0(member, header)
                    self._files[name].seek(0)
                    shutil.copyfileobj(self._files[name], member)
