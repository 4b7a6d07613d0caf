"""`make`, and the environment that it returns."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import jax

from powergrid_jax._io.entries import Entry, plain
from powergrid_jax._xla.states import as_index
from powergrid_jax.core.env import BuiltInEnv
from powergrid_jax.ticket_to_ride import engine, observations, positions, setups
from powergrid_jax.ticket_to_ride.board import ROW, Board, BoardSource, open_board, read_board
from powergrid_jax.ticket_to_ride.options import RULE_SETS, Options, check_supply, read_options
from powergrid_jax.ticket_to_ride.render import picture, scene, text
from powergrid_jax.ticket_to_ride.rules import Rules, shared_rules
from powergrid_jax.ticket_to_ride.state import State

GAME = "ticket-to-ride"
REWARDS = ("win", "paper")


def make(
    rules: str = "paper",
    board: BoardSource = "small",
    num_players: int = 2,
    *,
    revision: int | None = None,
    observation: str = "full",
    reward: str = "win",
    **options: bool | int,
) -> "Env":
    """Makes a game of Ticket to Ride. A bad argument raises a ValueError.

    Args:
        rules: "engine", "paper" or "printed".
        board: "small", "usa", the path of a board file, or such a file's content as a dict.
        num_players: 2 on small, and 2 to 5 on usa.
        revision: of the rules, which have only 1.
        observation: "full" or "paper".
        reward: "win", or "paper" for each change of the mover's score.
        options: changes to the rule set, such as `last_round=True`, by the names in
            docs/ticket-to-ride.md.
    """
    rules = Entry(rules, "rules").choice("rule set", list(RULE_SETS))
    file, built_in = open_board(board)
    laid_out, from_file = read_board(file, rules, list(RULE_SETS))
    fewest, most = laid_out.min_players, laid_out.max_players
    seats = Entry(num_players, f"num_players on the board {laid_out.name!r}").integer(fewest, most)
    given = Entry(options).table(Options._fields, kind="option")
    chosen = read_options(rules, laid_out, from_file | given)
    check_supply(laid_out, chosen, seats)

    usual = RULE_SETS[rules]._asdict() | {name: entry.value for name, entry in from_file.items()}
    changed = {
        name: v for name, v in chosen._asdict().items() if name in given and v != usual[name]
    }
    settings = {
        "rules": rules,
        "board": built_in or plain(file.value),
        "num_players": seats,
        "revision": 1 if revision is None else Entry(revision, "revision").integer(1, 1),
        "observation": Entry(observation, "observation").choice(
            "choice", list(observations.OBSERVATIONS)
        ),
        "reward": Entry(reward, "reward").choice("choice", REWARDS),
    }
    return Env(shared_rules(laid_out, chosen, seats), settings["reward"], settings | changed)


class Env(BuiltInEnv[State]):
    """A game of Ticket to Ride, from `make`."""

    game = GAME
    _engine = engine
    _observations = observations
    _rules: Rules
    _reward: str

    def __repr__(self) -> str:
        return f"ticket_to_ride.Env({self._listed(self._settings)})"

    @property
    def _shortest_game(self) -> int:
        """Nobody is skipped until the row has been taken."""
        claims = math.ceil((self.board.cars - self.options.end_cars) / self._rules.longest_route)
        return self.num_players + min(claims, self.options.max_turns, ROW)

    @property
    def board(self) -> Board:
        """As it is under this rule set."""
        return self._rules.board

    @property
    def options(self) -> Options:
        """All of them, changed or not."""
        return self._rules.options

    @property
    def observation_choices(self) -> tuple[int, ...] | None:
        """For the observation "paper": how many values each number can take, from 0.

        Only with `endless_piles` can a hand hold more.
        """
        return (
            observations.paper_choices(self._rules)
            if self._settings["observation"] == "paper"
            else None
        )

    def step(self, state: State, action: jax.Array | int) -> State:
        """Plays an index into `action_names`. An illegal one only sets `state.illegal`."""
        return engine.step(self._with_this_reward(state), as_index("action", action))

    def from_setup(self, setup: Mapping[str, Any]) -> State:
        """The first state of the game that draws these `cards` and `tickets`, in this order.

        After the first deal, a draw is random if its list is used up or names what is not there.
        """
        return setups.start(self._rules, self._reward, Entry(setup, "setup"))

    def setup(self, state: State, actions: Iterable[int] | None = None) -> dict[str, Any]:
        """The cards and tickets that are drawn up to this first state, and then by `actions`.

        Without actions, a state of `from_setup` gives back all that it was given.
        """
        played = None
        if actions is not None:
            entries = Entry(list(actions), "actions").items(most=setups.MAX_DRAWS)
            played = [entry.integer(0, self.num_actions - 1) for entry in entries]
        return setups.read(self._with_this_reward(state), self._reward, played)

    def position(
        self, state: State, *, full: bool = False, seat: int | None = None
    ) -> dict[str, Any]:
        """What lies on the table and in the hands.

        With `full`, also whose turn it is and the sizes of hands and piles. With a `seat`, the
        same, but with None for all that this seat cannot see.
        """
        if seat is not None:
            seat = Entry(seat, "seat").integer(0, self.num_players - 1)
        return positions.position(self._one_game(state), Entry(full, "full").flag(), seat)

    def standings(self, state: State) -> list[dict[str, int]]:
        """A row for each seat of a terminated game, best first, with all the tie-breaks."""
        if not self._one_game(state).terminated:
            raise ValueError("standings need a game that has terminated")
        return positions.standings(state)

    def render(
        self,
        state: State,
        form: str = "svg",
        *,
        seat: int | None = None,
        players: Sequence[str] | None = None,
    ) -> str:
        """The whole table: as SVG, which a notebook shows inline, or as "text" for a terminal.

        With a `seat`, it shows only what that seat may see. `players` names the seats.
        """
        form = Entry(form, "form").choice("choice", ["svg", "text"])
        seen, rules = scene.look(self._one_game(state), seat, players), self._settings["rules"]
        return picture.draw(seen, rules) if form == "svg" else text.write(seen, rules)

    def _with_this_reward(self, state: State) -> State:
        if (self._one_game(state)._gains is not None) != (self._reward == "paper"):
            raise ValueError(f"this state comes from a game with another reward than {self!r}")
        return state
