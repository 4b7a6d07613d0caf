"""`make`, and the environment that it returns."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._io.entries import Entry, fold, plain, shown
from powergrid_jax._xla.loops import on_gpu
from powergrid_jax._xla.packed import lookup, lookup_row
from powergrid_jax._xla.states import as_index, index_below
from powergrid_jax.core.chance import key_from_seed
from powergrid_jax.core.env import BuiltInEnv
from powergrid_jax.power_grid import engine, observations, positions
from powergrid_jax.power_grid.boards.load import BoardSource, open_board
from powergrid_jax.power_grid.observations import parts
from powergrid_jax.power_grid.render import picture, scene, text
from powergrid_jax.power_grid.rewards import REWARDS, Reward
from powergrid_jax.power_grid.rules.edition import RULE_SETS, Edition, read_revision
from powergrid_jax.power_grid.rules.load import changed_figures, load_rules
from powergrid_jax.power_grid.rules.plants import Faces
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special import name_of
from powergrid_jax.power_grid.rules.special.base import special_rules
from powergrid_jax.power_grid.rules.table import Table
from powergrid_jax.power_grid.state import State

MAX_ROUNDS = 1_000_000  # money then still fits 32 bits


def make(
    rules: str = "paper",
    board: BoardSource | None = None,
    num_players: int = 4,
    *,
    revision: int | None = None,
    observation: str = "full",
    reward: str = "win",
    bids: str = "increment",
    max_rounds: int = 200,
    hidden_money: bool = False,
    regions: str | Sequence[str] = "random",
    alpha: float = 0.4,
    beta: float = 0.6,
    figures: Mapping[str, Any] | None = None,
) -> "Env":
    """Makes a game of Power Grid. A bad argument raises a ValueError.

    Args:
        rules: "paper", "classic" or "recharged".
        board: a name, the path of a board file, or such a file's content as a dict. The default
            is north-america under the paper's rules, and usa under the printed ones.
        num_players: 3 to 6 under the paper's rules, and 2 to 6 under the printed ones.
        revision: of the rules; by default the newest. The printed ones have 1 and 2.
        observation: "full", or under the paper's rules "paper".
        reward: "win", "paper" or "pytag".
        bids: "increment", or under the printed rules "any".
        max_rounds: a game is truncated after this many rounds.
        hidden_money: whether players keep their money secret.
        regions: "random", "draft" to have the players pick them, or a list of names.
        alpha: the weight of powered cities in the reward "paper".
        beta: the weight of income in that reward.
        figures: changes to the numbers of the game, such as {"start_money": 80}, by the keys of
            docs/boards.md.
    """
    rules = Entry(rules, "rules").choice("rule set", RULE_SETS)
    paper = rules == "paper"
    observation = Entry(observation, "observation").choice(
        "choice", list(observations.OBSERVATIONS)
    )
    if observation == "paper" and not paper:
        raise ValueError(f"observation 'paper' needs the paper rules; valid for {rules!r}: full")
    bids = Entry(bids, "bids").choice("choice", ["increment", "any"])
    if bids == "any" and paper:
        raise ValueError("bids 'any' needs the printed rules; valid for 'paper': increment")
    paid = Reward(
        Entry(reward, "reward").choice("choice", REWARDS),
        Entry(alpha, "alpha").number(0, 1),
        Entry(beta, "beta").number(0, 1),
    )
    if board is None:
        board = "north-america" if paper else "usa"
    file, built_in = open_board(board)
    edition = Edition(rules, read_revision(Entry(revision, "revision"), rules), built_in)
    game = load_rules(
        edition,
        file,
        figures=Entry({} if figures is None else figures, "figures"),
        num_players=Entry(num_players, "num_players"),
        regions=Entry(regions, "regions"),
        any_bids=bids == "any",
        hidden_money=Entry(hidden_money, "hidden_money").flag(),
        max_rounds=Entry(max_rounds, "max_rounds").integer(1, MAX_ROUNDS),
    )
    fixed = game.board.region_names(game.region_sets[0])
    settings = {
        "rules": rules,
        "board": built_in or plain(file.value),
        "num_players": game.num_players,
        "revision": edition.revision,
        "observation": observation,
        "reward": paid.name,
        "bids": bids,
        "max_rounds": game.max_rounds,
        "hidden_money": game.hidden_money,
        "regions": fold(regions) if isinstance(regions, str) else fixed,
        "alpha": paid.alpha,
        "beta": paid.beta,
    }
    if figures:
        settings["figures"] = plain(figures)
    return Env(_shared(game), paid, settings)


@functools.lru_cache(maxsize=256)
def _shared(rules: Rules) -> Rules:
    """One object for equal rules, so that jit finds them equal at once."""
    return rules


class Env(BuiltInEnv[State]):
    """A game of Power Grid, from `make`. Two are equal if they are the same game.

    The methods that take a key, an action or a seat are pure functions of one game, which work
    under `jit`, `vmap`, `scan` and `shard_map`. The others work on plain Python values.
    """

    game = "power-grid"
    _engine = engine
    _observations = observations
    _rules: Rules
    _reward: Reward

    def __repr__(self) -> str:
        settings = {key: value for key, value in self._settings.items() if key != "figures"}
        changed = {"figures": self.changed_figures} if self.changed_figures else {}
        return f"Env({self._listed(settings | changed)})"

    @property
    def _shortest_game(self) -> int:
        return 3 * self.num_players  # each buys a plant, buys fuel and builds

    @property
    def regions(self) -> tuple[str, ...]:
        """All of the board's, whether in play or not."""
        return self._rules.board.regions

    @property
    def cities(self) -> list[dict[str, Any]]:
        """By city id: `name`, `region`, and `lat` and `lon` (None if the board has none)."""
        board = self._rules.board
        return [
            {"name": name, "region": board.regions[region], "lat": latitude, "lon": longitude}
            for name, region, latitude, longitude in board.cities
        ]

    @property
    def connections(self) -> list[tuple[int, int, int]]:
        """The lower city id, the higher one, and the cost."""
        return [(a, b, cost) for a, b, cost in self._rules.board.connections]

    @property
    def fuels(self) -> tuple[str, ...]:
        """The four fuels' names, in the order of all arrays."""
        return self._rules.figures.fuels

    @property
    def figures(self) -> dict[str, Any]:
        """The numbers that a player looks up, for this board and number of players.

        They are `start_money`, `income` (by cities powered), `house_costs`, `step2_cities`,
        `end_cities`, `max_plants`, `hybrid_fuels` (indices into `fuels`), `market_size` (at the
        start), `regions_used`, `fuel_prices` (by fuel, then unit), `refill` (by Step, then fuel),
        `left_out` (plants that are not in the game), `discount` and `obsolete_plants`.
        """
        names = ("start_money", "income", "house_costs", "step2_cities", "end_cities", "max_plants")
        more = ("hybrid_fuels", "regions_used", "fuel_prices", "refill", "left_out")
        flags = ("discount", "obsolete_plants")
        figures = {name: getattr(self._rules.figures, name) for name in (*names, *more, *flags)}
        return figures | {"market_size": self._rules.stack.market_size}

    @property
    def changed_figures(self) -> dict[str, Any]:
        """The figures that are not the board's own, as `make` takes them. Usually there is none.

        A user's board with the name of a built-in one is compared with that.
        """
        if isinstance(self._settings["board"], str) and "figures" not in self._settings:
            return {}
        (file, built_in), figures = (
            open_board(self._settings["board"]),
            self._settings.get("figures"),
        )
        edition = Edition(self._rules.name, self._settings["revision"], built_in)
        return changed_figures(self._rules, edition, file, Entry(figures or {}))

    @property
    def special_rules(self) -> dict[str, dict[str, Any]]:
        """The board's special rules by name, each with its figures for this number of players.

        Cities, regions and fuels go by index. `north_market` has its refill as `fuel_refill`, by
        Step, and `mines` adds the `yields`.
        """
        return {name_of(rule): dataclasses.asdict(rule) for rule in special_rules(self._rules)}

    @property
    def action_tree(self) -> dict[str, list[str]]:
        """The paper's action tree: the children of each inner node, starting from "root"."""
        return {node: list(children) for node, children in self._rules.actions.tree.items()}

    @property
    def part_names(self) -> dict[str, tuple[str, ...]]:
        """The features of each part of `observe_parts` but the connections."""
        return dict(self._part_names)

    @functools.cached_property
    def _part_names(self) -> dict[str, tuple[str, ...]]:
        return parts.part_names(self._rules, self._shapes)

    @property
    def part_actions(self) -> dict[str, np.ndarray]:
        """For each row of the parts "cities" and "plants", the action that builds or chooses it."""
        groups = {"cities": self._rules.actions.build, "plants": self._rules.actions.auction}
        return {
            part: np.arange(group.start, group.start + len(group.names), dtype=np.int32)
            for part, group in groups.items()
        }

    def step(self, state: State, action: jax.Array | int) -> State:
        """Plays an index into `action_names`. An illegal one only sets `state.illegal`."""
        if self._one_game(state)._reward != self._reward:
            raise ValueError(f"this state comes from a game with another reward than {self!r}")
        return engine.step(state, as_index("action", action))

    def observe_parts(self, state: State, seat: jax.Array | int) -> dict[str, jax.Array]:
        """All of the observation "full", as float32 arrays from 0 to 1, by kind of thing.

        They are `table` [F], `seats` [6, F], `cities` [C, F], `plants` [K, F] and `connections`
        [C, C]. Each part has its own F, which is the same in every game. What a board's special
        rules add is in further parts, such as `special_table`.
        """
        observer = index_below("seat", seat, self.num_players)
        return parts.observe_parts(self._rules, self._one_game(state)._table, observer)

    def plant_cards(self, state: State) -> Faces:
        """`needs`, `powers` and `fuels`, by plant number. They can depend on the regions.

        `fuels` has a flag for each fuel. All three are 0 for a mine.
        """
        return self._rules.cards.faces(self._one_game(state)._table.regions)

    def routes_from(self, state: State, city: jax.Array | int) -> jax.Array:
        """int32[cities]: the cheapest route from `city` to each other; 0 if out of play.

        Another island costs more than any route. The result means nothing during a draft,
        or for a traced city out of range.
        """
        rules, table = self._rules, self._one_game(state)._table
        start = index_below("city", city, rules.num_cities)
        routes = (lookup if on_gpu() else lookup_row)(rules.routes, rules.region_set(table), start)
        return routes[: rules.num_cities].astype(jnp.int32)

    def with_standing_bid(self, state: State, amount: jax.Array | int) -> State:
        """The same sale with its bid raised to `amount`, to ask what a higher one would be worth.

        A lower amount changes nothing. It must be below the mover's money, as what is legal stays.
        """
        table = self._one_game(state)._table
        sale = table.auction._replace(
            bid=jnp.maximum(table.auction.bid, as_index("amount", amount))
        )
        return dataclasses.replace(state, _table=table._replace(auction=sale))

    def from_setup(self, setup: Mapping[str, Any]) -> State:
        """The first state of the game with this set-up, or with what `start_of` gave."""
        if isinstance(setup, Mapping) and setup.keys() == {"position"}:
            return self.from_position(setup["position"])
        dealt = positions.read_setup(self._rules, Entry(setup, "setup"))
        return engine.start(self._rules, self._reward, dealt)

    def setup(self, state: State) -> dict[str, Any]:
        """All that chance decided, read from a game's first state."""
        table = self._on_host(state)
        if not positions.is_opening(self._rules, table):
            raise ValueError(
                "a set-up needs the first state of a game; moves have been played in this one, "
                "or it comes from a position that no set-up gives"
            )
        return positions.write_setup(self._rules, table)

    def start_of(self, state: State) -> dict[str, Any]:
        """What a saved game keeps of any first state: its set-up, or its position with the pile."""
        table = self._on_host(state)
        if positions.is_opening(self._rules, table):
            return positions.write_setup(self._rules, table)
        return {"position": positions.with_secrets(self._rules, table)}

    def from_position(self, position: Mapping[str, Any], key: jax.Array | None = None) -> State:
        """The state with this position, as `position` gives it or as typed by hand.

        `key` deals what the position leaves hidden, such as the pile. It may be traced, so
        `lambda key: env.from_position(position, key)` works wherever `init` does.
        """
        table, known = positions.read_position(self._rules, Entry(position, "position"))
        if key is None:
            key = key_from_seed(0)
        elif not isinstance(key, jax.Array | np.ndarray):
            raise ValueError(f"key: expected a key such as jax.random.key(0), not {shown(key)}")
        return engine.resume(self._rules, self._reward, key, table, known)

    def position(
        self, state: State, *, full: bool = False, seat: int | None = None
    ) -> dict[str, Any]:
        """What lies on the table, with everybody's true money.

        With `full`, also whose turn it is and all else that the players can see. With a `seat`,
        the same, but with None for the money that this seat cannot see.
        """
        table = self._on_host(state)
        if seat is not None:
            seat = Entry(seat, "seat").integer(0, self.num_players - 1)
        if Entry(full, "full").flag() or seat is not None:
            return positions.full_position(self._rules, table, seat)
        return positions.position(self._rules, table)

    def standings(self, state: State) -> list[dict[str, int]]:
        """A row for each seat of a terminated game, best first, with all the tie-breaks.

        Its keys are `place`, `seat`, `powered`, `money`, `cities` and `highest_plant`.
        """
        if not self._one_game(state).terminated:
            raise ValueError("standings need a game that has terminated")
        return positions.standings(self._rules, state._table)

    def render(
        self,
        state: State,
        form: str = "svg",
        *,
        seat: int | None = None,
        players: Sequence[str] | None = None,
    ) -> str:
        """The whole table: as SVG, which a notebook shows inline, or as "text" for a terminal.

        With a `seat`, it shows only the money that this seat may see. `players` names the seats.
        """
        form = Entry(form, "form").choice("choice", ["svg", "text"])
        seen = scene.look(self._one_game(state), seat, players, self.changed_figures)
        return picture.draw(seen) if form == "svg" else text.write(seen)

    def _on_host(self, state: State) -> Table:
        """The table in Python's numbers, with NumPy arrays for the long rows."""
        table = jax.tree.map(np.asarray, self._one_game(state)._table)
        return jax.tree.map(lambda leaf: leaf if leaf.ndim else leaf.item(), table)
