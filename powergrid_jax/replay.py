"""Plays the moves of a saved game, and checks all that the file says about them."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from powergrid_jax.core.entries import MAX_NAME_LENGTH, Entry, fold, listing, shown
from powergrid_jax.env import Env
from powergrid_jax.rules.actions import MAX_BID
from powergrid_jax.rules.table import Task

_BID_RANGE = re.compile(r"bid_(\d{1,9})\.\.(\d{1,9})")  # a file's shorthand, and no action
_MAX_VALUE = 1e30


class Judgement(NamedTuple):
    """What a policy thought before a move."""

    choices: dict[str, float]  # its likeliest actions, with their probabilities
    values: tuple[float, ...]  # by seat


class Replay:
    """Each method raises a ValueError at the first disagreement."""

    def __init__(self, env: Env, setup: Mapping[str, Any], omits_forced: bool = False) -> None:
        self.state = env.from_setup(setup)
        self.actions: list[str] = []
        self.judgements: dict[int, Judgement] = {}  # by index into `actions`
        self._env, self._omits_forced = env, omits_forced
        self._indices = {name: index for index, name in enumerate(env.action_names)}
        self._folded = {fold(name): name for name in env.action_names}
        # Under the printed rules, files list and count single purchases only.
        named = zip(env.action_names, env.action_meanings, strict=True)
        several = (name for name, meaning in named if meaning.units not in (None, 1))
        self._unlisted = set(several if env._rules.printed else ())
        self._position: dict[str, Any] = {}

    def play(self, move: Entry) -> None:
        """`move` is an action's name, or a table with `action` and what to check before it."""
        fields = {"action": move}
        if not isinstance(move.value, str):
            optional = ("player", "legal", "position", "observation", "heuristic", "judgement")
            fields = move.table(optional, required=["action"])
        legal = self._play_forced_moves()
        if self._finished:
            move.fail(f"{shown(fields['action'].value)} comes after the end of the game")
        if "player" in fields:
            claimed, mover = fields["player"].value, int(self.state.current_player)
            if claimed != mover:
                move.fail(f"seat {mover} is to move, not {shown(claimed)}")
        if "position" in fields:
            self._check_position(fields["position"])
        if "legal" in fields:
            self._check_legal(fields["legal"], legal)

        written = fields["action"].text(2 * MAX_NAME_LENGTH)  # it may hold a region's name
        name = written if written in self._indices else self._folded.get(fold(written))
        if name is None or name not in legal:
            problem = "is not legal" if name else "is not an action of this game"
            move.fail(
                f"{written!r} {problem} (seat {self.state.current_player} is to move in round "
                f"{self.state.round}); legal: {_brief(legal)}"
            )
        if "judgement" in fields:
            self.judgements[len(self.actions)] = self._read_judgement(fields["judgement"], legal)
        self._step(name)

    def finish(self, result: Entry | None) -> None:
        self._play_forced_moves()
        fields = result.table(["position", "winners"]) if result else {}
        if "position" in fields:
            self._check_position(fields["position"])
        if "winners" in fields:
            claimed, won = fields["winners"].value, self._env.winners(self.state)
            if claimed != won:
                fields["winners"].fail(f"the file has {shown(claimed)}, the game {won}")

    @property
    def _finished(self) -> bool:
        table = self.state._table
        return bool(table.truncated) or int(table.task) == Task.NONE

    def _step(self, name: str) -> None:
        self.state = self._env.step(self.state, self._indices[name])
        self.actions.append(name)

    def _play_forced_moves(self) -> list[str]:
        """Plays those that the file leaves out, and returns the actions that are then legal."""
        while True:
            legal = [self._env.action_names[index] for index in self.state._legal.members()]
            listed = [name for name in legal if name not in self._unlisted]
            if len(listed) > 1 or not self._omits_forced or self._finished:
                return legal
            self._step(listed[0])

    def _check_position(self, changes: Entry) -> None:
        """A position in a file holds only what changed since the one before it."""
        position = self._env.position(self.state)
        self._position |= {key: entry.value for key, entry in changes.table(list(position)).items()}
        for key, value in self._position.items():
            if value != position[key]:
                changes.fail(
                    f"{key} is {shown(value)} in the file, and {position[key]} in the game"
                )

    def _read_judgement(self, entry: Entry, legal: list[str]) -> Judgement:
        fields, seats = entry.table(required=["choices", "values"]), self._env.num_players
        choices = fields["choices"].table(legal, kind="legal action")
        return Judgement(
            {name: probability.number(0, 1) for name, probability in choices.items()},
            tuple(
                item.number(-_MAX_VALUE, _MAX_VALUE)
                for item in fields["values"].items(seats, seats)
            ),
        )

    def _check_legal(self, entry: Entry, legal: list[str]) -> None:
        recorded: set[str] = set()
        for item in entry.items():
            name = item.value if isinstance(item.value, str) else item.text()
            if bids := _BID_RANGE.fullmatch(name):
                lowest, highest = int(bids[1]), min(int(bids[2]), MAX_BID + 1)
                recorded.update(f"bid_{amount}" for amount in range(lowest, highest + 1))
            else:
                recorded.add(name)
        if differing := sorted(recorded.symmetric_difference(legal) - self._unlisted):
            entry.fail(f"the file and the game disagree on whether {_brief(differing)} is legal")


def _brief(names: list[str]) -> str:
    return listing(names if len(names) <= 12 else [*names[:10], "...", names[-1]])
