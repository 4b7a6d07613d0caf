"""One person at the page: their present game, its opponents and its file, and the next game."""

import secrets
import tempfile
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jax

import powergrid_jax as pg
from powergrid_jax import render
from powergrid_jax.core.agent import BaseAgent
from powergrid_jax.power_grid.render.review import viewer
from powergrid_jax.power_grid.render.words import PERSON

from .. import loading
from ..advising import adviser_for
from ..games.power_grid.spec import PowerGrid
from . import tables
from .autosave import Autosave
from .coach import Coach, as_notes
from .game import Game, Refused
from .levels import LEVELS, NAMED, level_of
from .view import view


class Session:
    """Each change gives it a new `version`, and a move must name the present one.

    Whatever may have to compile runs outside `lock`, so that Ctrl-C can save at once.
    """

    def __init__(self, file: Path, key: jax.Array, hints: str | None = None) -> None:
        self.file, self._key, self._hints = file, key, hints
        self.lock = threading.RLock()
        self._preparing, self._judging = threading.Lock(), threading.Lock()
        self.version = self.game_id = secrets.token_hex(8)
        self.game: Game | None = None
        self.saved: list[tuple[Path, bool]] = []  # earlier games' files, and whether each is over
        self._coming: dict[str, str] = {}  # what is being prepared, for a page that is reloaded
        self._level = ""

    @property
    def is_compiling(self) -> bool:
        return self._preparing.locked() or self._judging.locked()

    def view(self) -> dict[str, Any]:
        with self.lock:
            answer = tables.answer_for(self.game.env if self.game else None, self._level)
            form: dict[str, Any] = tables.offers() | {"answer": answer}
            about = {
                "version": self.version,
                "id": self.game_id,
                "coming": self._coming,
                "form": form,
            }
            if not self.game:
                return about
            named = [(NAMED, "The agents that you named")] if NAMED in self._lineups else []
            return (
                about | view(self.game) | {"level": self._level, "levels": form["levels"] + named}
            )

    def change(self, change: Callable[[Game], Any]) -> None:
        """With the `lock`. The version moves on even if an agent fails some moves later."""
        game = self.present_game
        before = game.state
        try:
            change(game)
        finally:
            if game.state is not before:
                self.version = secrets.token_hex(8)

    @property
    def present_game(self) -> Game:
        if not self.game:
            raise Refused("No game has been started yet.")
        return self.game

    # Beginning a game

    def begin(self, game: Game, coach: Coach | None = None) -> None:
        """It takes the place of the present game, which is saved first."""
        policies = [a for a, _ in game.opponents if a.traits.judges and not a.traits.remembers]
        hints = loading.load(self._hints, game.env) if self._hints else None
        judges = hints is not None and hints.traits.judges and not hints.traits.remembers
        policy = hints if hints and judges else next(iter(policies), "champion:")
        coach = coach or Coach(game.env, adviser_for(PowerGrid(game.env), policy))
        with self.lock:
            if self.game and (file := self.keep()):
                self.saved.append((file, self.game.over))
            self.game, self._coach, self._autosave = game, coach, Autosave(game.save, self.file)
            self._second_opinion = None if judges else hints
            self._level = level_of([name for _, name in game.opponents])
            self._lineups = {self._level: game.opponents}
            self._notes: tuple[str, dict[str, Any]] = "", {}  # a version, and its review
            self.version = self.game_id = self._saved_version = secrets.token_hex(8)

    def start(self, answer: Mapping[str, str]) -> None:
        """From the New game form."""
        env, level = tables.read_answer(answer)
        with self._preparing:
            self._coming = {"game": level}
            try:
                rivals = self._lineup(env, level)
                agents, names = zip((None, PERSON), *rivals, strict=True)
                deal_key, move_key = self._next_keys()
                game = Game(env, env.init(deal_key), agents, names, move_key)
                game.warm_up()
                self.begin(game)
            finally:
                self._coming = {}
        self.warm_up_coach()

    def rematch(self) -> None:
        """A new deal with the same table and opponents, for which nothing has to compile."""
        with self.lock:
            game, lineups = self.present_game.rematch(*self._next_keys()), self._lineups
            self.begin(game, self._coach)
            self._lineups = lineups
            self._coach.forget()

    def warm_up_coach(self) -> None:
        """In the background, so that the first Hint need not wait as long."""

        def compile_it(coach: Coach, state: pg.State) -> None:
            with self._judging:
                coach.warm_up(state)

        if not (game := self.present_game).over:
            threading.Thread(target=compile_it, args=(self._coach, game.state), daemon=True).start()

    def change_level(self, level: str) -> None:
        """It holds from whichever move the game has reached when the opponents are ready."""
        game = self.present_game
        with self._preparing:
            if level not in self._lineups:
                self._coming = {"level": level}
                try:
                    lineup = self._lineup(game.env, level)
                    game.prepare(lineup[0][0])
                finally:
                    self._coming = {}
                self._lineups[level] = lineup
            with self.lock:
                if game.over or game is not self.game:
                    raise Refused("The game is over.")
                game.play_against(self._lineups[level])
                self._level, self.version = level, secrets.token_hex(8)

    def _lineup(self, env: pg.Env, level: str) -> list[tuple[BaseAgent, str]]:
        if level not in LEVELS:
            raise ValueError(f"Expected one of these levels: {', '.join(LEVELS)}.")
        label, agent = LEVELS[level]
        return [(loading.load(f"{agent}:", env), label)] * (env.num_players - 1)

    def _next_keys(self) -> tuple[jax.Array, jax.Array]:
        self._key, deal_key, move_key = jax.random.split(self._key, 3)
        return deal_key, move_key

    # Hint and the review

    def hint(self) -> dict[str, Any]:
        with self.lock:
            game, coach, other = self.present_game, self._coach, self._second_opinion
            game.need_persons_turn()
            state, action = game.state, other and game.opinion_of(other)
        with self._judging:
            hint = coach.hint(state)
        return hint | (
            {"other": f"{self._hints}: {render.legal_moves(state)[action]}"} if action else {}
        )

    def mistakes(self) -> dict[str, Any]:
        with self.lock:
            game, coach = self._finished_game(), self._coach
            version, moves = self.version, list(game.moves)
        with self._judging:
            if self._notes[0] != version:
                self._notes = version, as_notes(coach.mistakes(moves, game.seat))
            return self._notes[1]

    def review(self) -> str:
        notes = self.mistakes()
        with self.lock, tempfile.TemporaryDirectory() as folder:
            self._finished_game().save(Path(folder, "game.json"), overwrite=False)
            return viewer(pg.load_game(Path(folder, "game.json")), notes=notes)

    def _finished_game(self) -> Game:
        if not self.present_game.over:
            raise Refused("The review shows all money, and so waits for the end of the game.")
        return self.present_game

    # Saving

    def keep(self) -> Path | None:
        """The file that holds the game as it stands. None if there is nothing to lose."""
        with self.lock:
            if not self.game:
                return None
            file = self._autosave.own_file
            if file and self.version == self._saved_version:
                return file
            return self.save() if file or self.game.can_undo else None

    def save(self) -> Path:
        moves = self.present_game.moves
        file = self._autosave.save([move.action for move in moves])
        self._saved_version = self.version
        return file
