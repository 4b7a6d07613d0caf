"""What a player can work out from the table, for the scripts and the scoring network.

Saved policies depend on these sums. A script that wants another adds it in its own folder.
"""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import powergrid_jax as pg
from powergrid_jax._xla.fences import fence
from powergrid_jax._xla.loops import least

from . import expansion
from .action_encoding import ActionTable
from .cards import Cards, Load
from .view import UNAVAILABLE, View

NEVER = -1e9  # the score of what must not be chosen
_PLANT_NUMBERS = 64
_NEAR, _FAR = 10, 24  # connection costs
_EXPORTS_AHEAD = 2  # rounds, for which the export price is forecast


class Firings(NamedTuple):
    """Each choice of plants to run, in the order of `View.subsets`. Plants that ran count."""

    powers: jax.Array  # int32[2**S]
    to_burn: Load  # [2**S]
    short: Load  # [2**S]: the fuel that is still to be bought
    cost: jax.Array  # int32[2**S]: its price; UNAVAILABLE or more if too little is on sale


class DerivedFeatures(View):
    """One game. P: seats. S: slots. C: cities. M: places in the plant market."""

    def __init__(self, env: pg.Env, state: pg.State, seat: jax.Array | None = None) -> None:
        super().__init__(env, state, seat)
        self.money, self.num_cities, self.fuel, self.fuel_prices, self.build_prices = fence(
            (self.money, self.num_cities, self.fuel, self.fuel_prices, self.build_prices)
        )
        self.cards = Cards(env, state)
        self.fuels = {name: fuel for fuel, name in enumerate(env.fuels)}  # as features list them

    @functools.cached_property
    def actions(self) -> ActionTable:
        return ActionTable(self.env)

    @staticmethod
    def of_fuel(fuel: jax.Array | np.ndarray, by_fuel: Iterable[jax.Array]) -> jax.Array:
        """`by_fuel[fuel]`, without a gather."""
        parts = (jnp.where(fuel == kind, value, 0) for kind, value in enumerate(by_fuel))
        return functools.reduce(operator.add, parts)

    def rivals_total(self, by_seat: jax.Array) -> jax.Array:
        return fence(functools.reduce(operator.add, self._of_rivals(by_seat, 0)))

    def rivals_most(self, by_seat: jax.Array, floor: float = 0) -> jax.Array:
        return fence(functools.reduce(jnp.maximum, self._of_rivals(by_seat, floor)))

    def rivals_least(self, prices: jax.Array, most: int) -> jax.Array:
        """int32[C], from int32[P, C]: the lowest among the rivals, and at `most` that."""
        own = fence([(self.seat == seat) * UNAVAILABLE for seat in range(len(prices))])
        return fence(functools.reduce(jnp.minimum, map(jnp.maximum, prices, own)).clip(max=most))

    def _of_rivals(self, by_seat: jax.Array, mine: float) -> Iterable[jax.Array]:
        return (jnp.where(self.seat == seat, mine, row) for seat, row in enumerate(by_seat))

    @functools.cached_property
    def most_cities(self) -> jax.Array:
        return fence(functools.reduce(jnp.maximum, self.everyones_cities))

    @functools.cached_property
    def numbers(self) -> jax.Array:
        """int32[S + 1]: the mover's plants, then a new one that waits for a discard."""
        return fence(self.own(self.everyones_plants))

    @functools.cached_property
    def highest_plants(self) -> jax.Array:
        """int32[P]: for the turn order, in which mines count too."""
        highest = self.everyones_plants.max(axis=1)
        if "mines" not in self.special_rules:
            return highest
        numbers = np.array(self.special_rules["mines"]["plants"], np.int32)[None]
        return jnp.maximum(highest, (self.special["mines"] * numbers).max(axis=1))

    def is_mine(self, numbers: jax.Array) -> jax.Array:
        return jnp.isin(numbers, np.array(self.special_rules["mines"]["plants"]))

    def exports(self, numbers: jax.Array) -> jax.Array:
        """What each of these plants would soon earn in a round, if it is a mine."""
        rule, mines = self.special_rules["mines"], self.special["mines"]
        yields = np.zeros(_PLANT_NUMBERS, np.int32)
        yields[list(rule["plants"])] = rule["yields"]
        glut = mines.sum() + 1 - jnp.asarray(rule["export_demand"])[self.state.step - 1]
        tokens = self.special["export_market"] + _EXPORTS_AHEAD * glut
        # However many sell, the demand always clears a space.
        prices = jnp.asarray(rule["export_prices"][::-1])
        return jnp.asarray(yields)[numbers] * prices[tokens.clip(0, len(prices) - 1)]

    @functools.cached_property
    def on_sale(self) -> jax.Array:
        """int32[F]: the units that can be bought, in all markets together."""
        units = self.state.fuel_market
        if "max_fuel_price" in self.special_rules:
            limits, ladders = self.special_rules["max_fuel_price"], self.figures["fuel_prices"]
            too_dear = [
                [sum(p > most for p in own) for own in ladders] for most in limits["by_step"]
            ]
            units = jnp.maximum(units - jnp.asarray(too_dear)[self.state.step - 1], 0)
        return (
            units + self.special["north_market"] if "north_market" in self.special_rules else units
        )

    @functools.cached_property
    def refill(self) -> jax.Array:
        """int32[F]: the units due in this Step, in all markets together."""
        units = jnp.asarray(self.figures["refill"], jnp.int32)[self.state.step - 1]
        if "north_market" in self.special_rules:
            units += self.special["north_refill"]
        if rule := self.special_rules.get("uranium_ends"):
            # Once the plant is discarded, nothing on the table tells.
            ended = (self.everyones_plants == rule["plant"]).any()
            units = jnp.where(ended & (np.arange(len(units)) == len(units) - 1), 0, units)
        return fence(units)

    @functools.cached_property
    def each_plant(self) -> Load:
        """[S]."""
        return self.cards[self.numbers[: self.slots]]

    @functools.cached_property
    def portfolio(self) -> Load:
        return fence(self.each_plant.map(lambda column: functools.reduce(operator.add, column)))

    @functools.cached_property
    def portfolios(self) -> Load:
        """[P]."""
        slots = (self.cards[self.everyones_plants[:, slot]] for slot in range(self.slots))
        return fence(functools.reduce(operator.add, slots))

    @functools.cached_property
    def rivals_demand(self) -> list[jax.Array]:
        """For each fuel, what the rivals burn in a round. A hybrid counts half for each."""
        demand = [self.rivals_total(units) for units in self.by_fuel(self.portfolios, 0.5)]
        return self._with_trust(demand, True)

    @functools.cached_property
    def rivals_shortage(self) -> list[jax.Array]:
        """For each fuel, what the rivals who have yet to move need to run all their plants."""
        short = self.shortage(self.portfolios, self.state.fuel.T).only_if(self.waiting)
        shortage = [self.rivals_total(units) for units in self.by_fuel(short, 0.5)]
        return self._with_trust(shortage, self.waiting.all() | ~self.task_is("buy"))

    def _with_trust(self, by_fuel: list[jax.Array], takes: jax.Array | bool) -> list[jax.Array]:
        """The Trust `takes` its fuel after the first player, and burns it all in every round."""
        if "trust" not in self.special_rules:
            return by_fuel
        plants = self.cards[self.special["trust_plants"]].map(jnp.sum)
        return [a + takes * b for a, b in zip(by_fuel, self.by_fuel(plants, 0.5), strict=True)]

    def by_fuel(self, load: Load, share: float) -> list[jax.Array]:
        """The needs for each fuel, with this share of the hybrids' for each fuel of theirs."""
        return [
            units + share * load.either if fuel in self.figures["hybrid_fuels"] else units
            for fuel, units in enumerate(load.needs)
        ]

    def shortage(self, load: Load, held: jax.Array) -> Load:
        """What `load` burns beyond the [F, ...] units held."""
        lacking = [needs - units for needs, units in zip(load.needs, held, strict=True)]
        spare = sum(jnp.maximum(-lacking[fuel], 0) for fuel in self.figures["hybrid_fuels"])
        needs = tuple(jnp.maximum(units, 0) for units in lacking)
        return Load(load.powers, needs, jnp.maximum(load.either - spare, 0))

    def price(self, load: Load) -> jax.Array:
        """Today's price of the fuel for `load`. Hybrids take one fuel, or half of each."""

        def listed(fuel: int, units: jax.Array) -> jax.Array:
            prices = self.fuel_prices[fuel]
            return prices.at[jnp.minimum(units, len(prices) - 1)].get(mode="promise_in_bounds")

        return self._cheapest_mix(load, listed, (0, load.either // 2, load.either))

    def running_cost(self, load: Load) -> jax.Array:
        """A round's fuel in the long run: from today's first unit, but never sold out."""

        def rising(fuel: int, units: jax.Array) -> jax.Array:
            return units * (self.unit_prices[fuel] + (units - 1) / 6)

        return self._cheapest_mix(load, rising, (0, load.either))

    def _cheapest_mix(
        self,
        load: Load,
        cost: Callable[[int, jax.Array], jax.Array],
        splits: Iterable[jax.Array | int],
    ) -> jax.Array:
        a, b = self.figures["hybrid_fuels"]
        mixes = (
            cost(a, load.needs[a] + of_a) + cost(b, load.needs[b] + load.either - of_a)
            for of_a in splits
        )
        others = (cost(fuel, units) for fuel, units in enumerate(load.needs) if fuel not in (a, b))
        return sum(others, functools.reduce(jnp.minimum, mixes))

    @functools.cached_property
    def unit_prices(self) -> jax.Array:
        """int32[F]: the next unit. A fuel that is sold out counts as dear."""
        prices = self.fuel_prices[:, 1]
        return fence(jnp.where(prices < UNAVAILABLE, prices, 12))

    @functools.cached_property
    def hybrids_buy(self) -> jax.Array:
        """The cheaper of the two fuels that hybrids burn."""
        a, b = self.figures["hybrid_fuels"]
        return jnp.where(self.fuel_prices[a, 1] <= self.fuel_prices[b, 1], a, b)

    @functools.cached_property
    def firings(self) -> Firings:
        ran = fence(self.state.plants_run & self.task_is("run"))
        loads, powers = [], jnp.int32(0)
        for slot, chosen in enumerate(self.subsets.T):
            plant = self.each_plant.map(operator.itemgetter(slot))
            loads.append(plant.only_if(~ran[slot] & chosen))
            powers += jnp.where(ran[slot] | chosen, plant.powers, 0)
        to_burn = fence(functools.reduce(operator.add, loads))
        short = fence(self.shortage(to_burn, self.fuel))
        return Firings(fence(powers), to_burn, short, fence(self.price(short)))

    def purchase(self, firing: jax.Array) -> jax.Array:
        """int32[F]: what to buy next for a firing. Hybrids come last, a unit at a time."""
        short = self.firings.short
        needs = jnp.stack([units[firing] for units in short.needs])
        hybrid = (np.arange(len(needs)) == self.hybrids_buy) & (short.either[firing] > 0)
        return jnp.where(needs.any(), needs, hybrid)

    def slots_to_run(self, thrift: jax.Array | float) -> jax.Array:
        """bool[S]: the best income, less `thrift` times the worth of the fuel that is burnt."""
        firings = self.firings
        thrift = jnp.where(self.most_cities >= self.end, 0, thrift)  # the last round's count wins
        if "must_supply" in self.special_rules:
            thrift = 0
        powered = jnp.minimum(firings.powers, self.num_cities)
        profit = self.income(powered) + powered / 8 - thrift * self.running_cost(firings.to_burn)
        profit -= firings.to_burn.units / 128
        best = jnp.argmax(fence(jnp.where(firings.short.units == 0, profit, NEVER)))
        return jnp.asarray(self.subsets)[best]

    @functools.cached_property
    def minimum_bids(self) -> jax.Array:
        """int32[M]."""
        market = self.market
        return fence(jnp.where(market == self.state.discount, 1, market))

    @functools.cached_property
    def least_bid(self) -> jax.Array:
        """For the plant under the hammer."""
        opening = jnp.where(self.market == self.state.auction_plant, self.minimum_bids, 0).max()
        return jnp.maximum(self.state.auction_bid + 1, opening)

    @functools.cached_property
    def high_bidders_weakest(self) -> jax.Array:
        """The cities that the high bidder's weakest plant powers, or 0 if a slot is empty."""
        return self.cards[self.everyones_plants[self.state.high_bidder, : self.slots]].powers.min()

    @functools.cached_property
    def expansion(self) -> expansion.Expansion:
        return expansion.expand(self)

    @functools.cached_property
    def cheapest_houses(self) -> jax.Array:
        """int32[P]: the price of each seat's cheapest city."""
        return least(self.everyones_build_prices)

    @functools.cached_property
    def rivals_routes(self) -> jax.Array:
        """int32[C]: the shortest route from any rival's network, or UNAVAILABLE."""
        no_network = fence((self.everyones_cities == 0) * UNAVAILABLE)
        return self.rivals_least(jnp.maximum(self.state.routes, no_network[:, None]), UNAVAILABLE)

    @functools.cached_property
    def city_prices(self) -> jax.Array:
        """int32[C]: as `build_prices`, but the mover's own island stays available."""
        if "islands" in self.special_rules:
            return self.own(self.everyones_build_prices)
        return self.build_prices

    @functools.cached_property
    def surroundings(self) -> tuple[jax.Array, jax.Array, jax.Array]:
        """[C] each: the room nearby and further off, and the distance from the rivals."""
        near, far = fence([expansion.room(self.env, self.open_cities, r) for r in (_NEAR, _FAR)])
        return near, far, self.rivals_routes.clip(max=_FAR)


def how_many(money: jax.Array, price: jax.Array) -> jax.Array:
    """How often `price` can be paid. A GPU's division is not exact, and 24 / 8 may fall below 3."""
    return jnp.floor(money / price * (1 + 2**-20))
