"""What the player to move can see, as the arrays that scripted agents reason about."""

import functools
import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import powergrid_jax as pg
from powergrid_jax._xla.fences import fence

UNAVAILABLE = 9999  # the price of what cannot be bought
UNDECIDED, _NORTH = 0, 2  # values of the `fuel_side`
_MAX_UNITS = 9

# Rules of thumb for the special rules.
_CITY_POWERED = 12  # the worth of a powered city, when fuel markets are compared
_CITIES_AHEAD = 3  # the houses that are then expected in this round
_SHORTEST_JUMP = 5  # the one jump is not spent on a cheaper route
_SPARE_CITIES = 1  # an island needs so many beyond the end of the game, or its players cross
_LAST_CROSSINGS = 1.5  # for each player: they cross once only so many empty cities are left


class Plants(NamedTuple):
    """Plants along the first axes. F: fuels."""

    numbers: jax.Array  # int32[...]: 0 for none
    needs: jax.Array  # int32[...]
    powers: jax.Array  # int32[...]
    fuels: jax.Array  # bool[..., F]


class View:
    """One game. Each property is traced only if it is read. P: seats. S: slots. C: cities."""

    def __init__(self, env: pg.Env, state: pg.State, seat: jax.Array | None = None) -> None:
        """With `seat`, that player takes the mover's place, except for what is legal."""
        self.env, self.state, self.figures = env, state, env.figures
        self.seat = state.current_player if seat is None else seat
        self.is_me = jnp.arange(env.num_players) == self.seat
        self.slots: int = self.figures["max_plants"]
        self.special_rules = env.special_rules
        self.restricts_building = bool({"start_cities", "islands"} & self.special_rules.keys())
        # A number wherever it is fixed, which the compiler can then fold.
        varies = "end_when_everywhere" in self.special_rules
        self.end: jax.Array | int = state.end_cities if varies else self.figures["end_cities"]

    def own(self, by_seat: jax.Array) -> jax.Array:
        """The mover's entry."""
        return by_seat[self.seat]

    def task_is(self, name: str) -> jax.Array:
        return self.state.task == pg.TASKS.index(name)

    def plants(self, numbers: jax.Array) -> Plants:
        cards = self.env.plant_cards(self.state)
        return Plants(numbers, cards.needs[numbers], cards.powers[numbers], cards.fuels[numbers])

    def income(self, cities: jax.Array) -> jax.Array:
        card = jnp.asarray(self.figures["income"], jnp.int32)
        return card[jnp.clip(cities, 0, len(card) - 1)]

    # Each read of a state's property is computed anew, so those that are read often are kept.

    @functools.cached_property
    def legal(self) -> jax.Array:
        """bool[actions]."""
        return self.state.legal_action_mask

    @functools.cached_property
    def special(self) -> dict[str, jax.Array]:
        return self.state.special

    @functools.cached_property
    def market(self) -> jax.Array:
        """int32[8]: plant numbers, ascending, then zeros."""
        return self.state.market

    @functools.cached_property
    def waiting(self) -> jax.Array:
        """bool[P]: the seats that have not finished this phase."""
        return self.state.waiting

    @functools.cached_property
    def house_prices(self) -> jax.Array:
        """int32[C]: the price of the next house, or 0 if there is no room."""
        return self.state.house_prices

    @functools.cached_property
    def everyones_cities(self) -> jax.Array:
        """int32[P]: how many."""
        return self.state.num_cities

    @functools.cached_property
    def everyones_plants(self) -> jax.Array:
        """int32[P, S + 1]: plant numbers, or 0."""
        return self.state.plants

    @functools.cached_property
    def everyones_fuelled_capacity(self) -> jax.Array:
        """int32[P]."""
        return self.state.fuelled_capacity

    @functools.cached_property
    def everyones_money(self) -> jax.Array:
        """int32[P]. Where money is hidden, a guess from each other seat's last income."""
        money = self.state.money
        if self.env.settings["hidden_money"]:
            guess = jnp.where(self.state.round == 1, self.figures["start_money"], 10)
            guess += self.state.last_income
            if "mines" in self.special_rules:
                guess += self.special["export_income"]
            return jnp.where(self.is_me, money, guess)
        return money

    @functools.cached_property
    def money(self) -> jax.Array:
        return self.own(self.state.money)

    @functools.cached_property
    def num_cities(self) -> jax.Array:
        return self.own(self.everyones_cities)

    @functools.cached_property
    def fuel(self) -> jax.Array:
        """int32[F]: units held."""
        return self.own(self.state.fuel)

    @functools.cached_property
    def owned(self) -> Plants:
        """[S]: the mover's plants, without a new one that waits for a discard."""
        return self.plants(self.own(self.everyones_plants)[: self.slots])

    @functools.cached_property
    def subsets(self) -> np.ndarray:
        """bool[2**S, S]: every choice among the slots, the empty one first."""
        return np.array(list(itertools.product([False, True], repeat=self.slots)))

    @functools.cached_property
    def fuel_prices(self) -> jax.Array:
        """int32[F, 10]: the price of 0 to 9 units, or UNAVAILABLE.

        Of two markets, it is the one to buy from. In other phases each fuel has its lower price.
        """
        if "north_market" not in self.special_rules:
            return _from_no_units(self.state.fuel_prices)
        south, north = self.both_markets
        chosen = jnp.where(self.buys_north, north, south)
        return jnp.where(self.task_is("buy"), chosen, jnp.minimum(south, north))

    @functools.cached_property
    def both_markets(self) -> tuple[jax.Array, jax.Array]:
        """As `fuel_prices`, for the south and the north. A purchase closes the other."""
        return _from_no_units(self.state.fuel_prices), _from_no_units(self.special["north_prices"])

    @functools.cached_property
    def buys_north(self) -> jax.Array:
        """Whether the north is the better market for this round's fuel, or else for a stock."""
        runs = jnp.asarray(self.subsets)
        powers = (runs * self.owned.powers[None]).sum(axis=1)
        powered = jnp.minimum(powers, self.num_cities + _CITIES_AHEAD)

        def profit(prices: jax.Array) -> jax.Array:
            _, costs = self.fuel_to_buy(runs, prices)
            best = jnp.where(costs <= self.money, _CITY_POWERED * powered - costs, 0).max()
            next_units = jnp.where(self.owned.fuels, prices[None, :, 1], UNAVAILABLE).min(axis=1)
            return 100 * best - next_units.clip(max=20).sum()

        south, north = map(profit, self.both_markets)
        side = self.special["fuel_side"]
        return fence(jnp.where(side == UNDECIDED, north > south, side == _NORTH))

    def fuel_to_buy(self, runs: jax.Array, prices: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The cheapest purchase for each of bool[R, S] choices of slots: [R, F] units, [R] costs.

        `prices` are like `fuel_prices`. Beyond nine, each unit costs as much as the ninth.
        """
        (a, b), plants = self.figures["hybrid_fuels"], self.owned
        hybrid, burnt = (plants.fuels.sum(axis=1) > 1)[None], plants.needs[None] * runs
        short = ((burnt * ~hybrid)[..., None] * plants.fuels[None]).sum(axis=1) - self.fuel[None]
        spare = jnp.maximum(-short[:, a], 0) + jnp.maximum(-short[:, b], 0)
        either = jnp.maximum((burnt * hybrid).sum(axis=1) - spare, 0)[:, None]
        short = jnp.maximum(short, 0)

        # Prices only rise, so the cheapest mix takes unit i of a while it is no dearer than the
        # unit of b that it would replace.
        unit_prices = jnp.where(prices[:, 1:] < UNAVAILABLE, jnp.diff(prices), UNAVAILABLE)
        i, fuels = np.arange(_MAX_UNITS)[None], np.arange(len(prices))[None]
        of_a = unit_prices[a][jnp.minimum(short[:, a, None] + i, _MAX_UNITS - 1)]
        of_b = unit_prices[b][(short[:, b, None] + either - 1 - i).clip(0, _MAX_UNITS - 1)]
        takes_a = ((i < either) & (of_a <= of_b)).sum(axis=1, keepdims=True)
        units = short + takes_a * (fuels == a) + (either - takes_a) * (fuels == b)
        beyond = jnp.maximum(units - _MAX_UNITS, 0) * (prices[:, -1] - prices[:, -2])[None]
        return units, (prices[fuels, units.clip(0, _MAX_UNITS)] + beyond).sum(axis=1)

    @functools.cached_property
    def open_cities(self) -> jax.Array:
        """bool[C]: those with room for the mover's house, whether or not it may build there yet."""
        if self.restricts_building:
            return (self.house_prices > 0) & ~self.own(self.state.cities)
        return self.build_prices < UNAVAILABLE

    @functools.cached_property
    def open_house_prices(self) -> jax.Array:
        """int32[C]: the price of the mover's next house, without a route, or UNAVAILABLE."""
        return fence(closed(self.house_prices, ~self.open_cities))

    @functools.cached_property
    def everyones_route_prices(self) -> jax.Array:
        """int32[P, C]: house and route together, without a jump, or UNAVAILABLE."""
        state, houses = self.state, self.house_prices[None]
        if self.restricts_building:
            return _or_unavailable(state.build_prices)
        return closed(state.routes + houses, (houses == 0) | state.cities)

    @functools.cached_property
    def everyones_jump_prices(self) -> jax.Array:
        """int32[P, C]: the price of a jump that is worth making, or UNAVAILABLE."""
        jumps = _or_unavailable(self.special["jump_prices"])
        return jnp.where(jumps + _SHORTEST_JUMP <= self.everyones_route_prices, jumps, UNAVAILABLE)

    @functools.cached_property
    def everyones_build_prices(self) -> jax.Array:
        """int32[P, C]: the price of a house, by route or by jump, or UNAVAILABLE."""
        if "start_cities" in self.special_rules:
            return jnp.minimum(self.everyones_route_prices, self.everyones_jump_prices)
        return self.everyones_route_prices

    @functools.cached_property
    def build_prices(self) -> jax.Array:
        """int32[C], for the mover's next house. While it must cross, only that is available."""
        prices = self.own(self.everyones_build_prices)
        if "islands" not in self.special_rules:
            return prices
        return jnp.where(self.must_cross & ~self.crossings, UNAVAILABLE, prices)

    @functools.cached_property
    def crossings(self) -> jax.Array:
        """bool[C]: the empty cities on other islands."""
        possible = self.own(self.everyones_build_prices) < UNAVAILABLE
        return self.own(self.special["overseas"]) & possible

    @functools.cached_property
    def must_cross(self) -> jax.Array:
        """Whether the mover needs another island, can pay for the crossing, and soon could not."""
        in_play = (self.house_prices > 0) | self.state.cities.any(axis=0)
        at_home = (in_play & ~self.own(self.special["overseas"])).sum()
        price = jnp.where(self.crossings, self.own(self.everyones_build_prices), UNAVAILABLE).min()
        is_late = self.crossings.sum() <= _LAST_CROSSINGS * self.env.num_players
        return fence((at_home < self.end + _SPARE_CITIES) & is_late & (price <= self.money))


def closed(prices: jax.Array, where: jax.Array) -> jax.Array:
    """`prices`, but UNAVAILABLE `where`. A CPU would make branches of a `jnp.where`."""
    return jnp.maximum(prices, where * UNAVAILABLE)


def _from_no_units(prices: jax.Array) -> jax.Array:
    return jnp.pad(jnp.where(prices < 0, UNAVAILABLE, prices), ((0, 0), (1, 0)))


def _or_unavailable(prices: jax.Array) -> jax.Array:
    return jnp.where(prices > 0, prices, UNAVAILABLE)
