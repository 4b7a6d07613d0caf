"""Plays the moves of a saved game, and checks all that the file says about them."""

import abc
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from powergrid_jax._io.entries import MAX_NAME_LENGTH, Entry, fold, listing, shown
from powergrid_jax.core.game import AnyState

_MAX_VALUE = 1e30


class Judgement(NamedTuple):
    """What a policy thought before a move."""

    choices: dict[str, float]  # its likeliest actions, with their probabilities
    values: tuple[float, ...]  # by seat


@dataclasses.dataclass(frozen=True)
class SavedGame:
    """A game that has been checked, move by move.

    Attributes:
        env: the game that the file belongs to.
        setup: what `env.from_setup` turns into the first state.
        actions: their names, forced moves included.
        last_state: where the game stands.
        players: who played each seat, if the file says.
        judgements: by index into `actions`, a policy's five likeliest `choices` and its `values`.
        earlier_players: who played before `players`, by the number of moves after which they left.
    """

    env: Any
    setup: dict[str, Any]
    actions: tuple[str, ...]
    last_state: AnyState
    players: tuple[str, ...] | None
    judgements: dict[int, Judgement]
    earlier_players: dict[int, tuple[str, ...]] = dataclasses.field(default_factory=dict)

    def players_at(self, index: int) -> tuple[str, ...] | None:
        """Who sat at the table for this action."""
        return next((own for n, own in self.earlier_players.items() if index < n), self.players)

    def states(self) -> Iterator[AnyState]:
        """The first state, and the state after each action."""
        indices = {name: index for index, name in enumerate(self.env.action_names)}
        yield (state := self.env.from_setup(self.setup))
        for action in self.actions:
            yield (state := self.env.step(state, indices[action]))


def action_name(action: Any, names: Sequence[str], where: str) -> str:
    """For a name or an index, which may be an array. Only an index is checked."""
    entry = Entry(action.item() if hasattr(action, "item") else action, where)
    return entry.value if isinstance(entry.value, str) else names[entry.integer(0, len(names) - 1)]


class Replay(abc.ABC):
    """Each game has a subclass. Each method raises a ValueError at the first disagreement."""

    newest_format: ClassVar[int]
    arguments: ClassVar[Sequence[str]]  # of the game's `make`

    def __init__(self, env: Any, first_state: AnyState, omits_forced: bool = False) -> None:
        self.state = self._first_state = first_state
        self.actions: list[str] = []
        self.judgements: dict[int, Judgement] = {}  # by index into `actions`
        self._env, self._omits_forced = env, omits_forced
        self._indices = {name: index for index, name in enumerate(env.action_names)}
        self._folded = {fold(name): name for name in env.action_names}
        self._unlisted: set[str] = set()  # actions that files neither list nor count
        self._position: dict[str, Any] = {}

    @staticmethod
    @abc.abstractmethod
    def boards() -> Sequence[str]:
        """The names of the built-in ones."""

    @staticmethod
    @abc.abstractmethod
    def heading(game: Mapping[str, Any]) -> dict[str, Any]:
        """The first keys of a file that has these others."""

    @staticmethod
    @abc.abstractmethod
    def first_state(env: Any, state: AnyState) -> AnyState:
        """`state` as a file would give it back. Raises a ValueError if no file can start there."""

    @staticmethod
    @abc.abstractmethod
    def when(state: AnyState) -> str:
        """As in "in round 3"."""

    @abc.abstractmethod
    def setup(self) -> dict[str, Any]:
        """All that chance decided for the moves so far."""

    def check_setup(self, setup: Entry) -> None:  # noqa: B027
        """For a set-up whose faults show only in play: checks it for the moves so far."""

    def _legal(self) -> Sequence[int]:
        return np.flatnonzero(self.state.legal_action_mask).tolist()

    def _stands_for(self, written: str) -> list[str]:
        """The actions that an entry of a file's `legal` stands for."""
        return [written]

    @property
    def _finished(self) -> bool:
        return bool(self.state.terminated) or bool(self.state.truncated)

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
                f"{written!r} {problem} (seat {self.state.current_player} is to move "
                f"{self.when(self.state)}); legal: {_brief(legal)}"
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

    def _step(self, name: str) -> None:
        self.state = self._env.step(self.state, self._indices[name])
        self.actions.append(name)

    def _play_forced_moves(self) -> list[str]:
        """Plays those that the file leaves out, and returns the actions that are then legal."""
        while True:
            legal = [self._env.action_names[index] for index in self._legal()]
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
            recorded.update(self._stands_for(name))
        if differing := sorted(recorded.symmetric_difference(legal) - self._unlisted):
            entry.fail(f"the file and the game disagree on whether {_brief(differing)} is legal")


def _brief(names: list[str]) -> str:
    return listing(names if len(names) <= 12 else [*names[:10], "...", names[-1]])
