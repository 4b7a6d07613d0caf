"""Any moves of the present task as a scoring network sees them: what each costs and brings.

Saved policies depend on every number here, so a change needs a new policy format.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np

import powergrid_jax as pg
from powergrid_jax._xla.fences import fence
from powergrid_jax._xla.loops import least

from .action_encoding import usual_kind
from .cards import Load
from .derived_features import DerivedFeatures
from .features import Columns, fuel_bill
from .view import closed


class Moves:
    """K legal actions, or -1. Arrays are [K], and mean something only for their kind of move."""

    def __init__(self, derived: DerivedFeatures, actions: jax.Array) -> None:
        self.derived, self.actions = derived, actions.clip(0)
        code = fence(jnp.asarray(_codes(derived.env))[self.actions])
        self._subject, self.units, self.is_special = code >> 8, code >> 1 & 127, code & 1 == 1

    def features(self) -> Columns:
        """Those of the moves of other tasks are 0."""
        derived, left = self.derived, self.money_left
        houses, count = self.houses_affordable, len(self.actions)
        common: Columns = {
            "place": np.minimum(np.arange(count), 7) / 4,
            "price": self.price / 25,
            "money_left": left / 50,
            "houses_affordable": houses / 3,
            "money_after_houses": (left - derived.expansion.cost_of(houses)).clip(-30, 45) / 15,
        }
        return common | self.by_kind(
            plant=_plants(self), fuel=_purchases(self), city=_cities(self), run=_runs(self)
        )

    def by_kind(self, **kinds: Columns) -> Columns:
        return {
            f"{kind}_{name}": self._is_due[kind] * column
            for kind, columns in kinds.items()
            for name, column in columns.items()
        }

    @functools.cached_property
    def _is_due(self) -> dict[str, jax.Array]:
        is_task = self.derived.task_is
        plant = is_task("choose") | is_task("bid") | is_task("discard")
        return {
            "plant": plant,
            "fuel": is_task("buy"),
            "city": is_task("build"),
            "run": is_task("run"),
        }

    @functools.cached_property
    def price(self) -> jax.Array:
        prices = {"plant": self.plant_price, "fuel": self.fuel_price, "city": self.city_price}
        return fence(functools.reduce(jnp.add, (self._is_due[k] * p for k, p in prices.items())))

    @functools.cached_property
    def money_left(self) -> jax.Array:
        """After this move, and the fuel of this round."""
        derived = self.derived
        return derived.money - self.price - fuel_bill(derived) * ~derived.task_is("buy")

    @functools.cached_property
    def houses_affordable(self) -> jax.Array:
        return fence(self.derived.expansion.houses_for(self.money_left))

    @functools.cached_property
    def plant(self) -> jax.Array:
        """The number of the one that is chosen, bid for, or makes the mover discard."""
        derived = self.derived
        chosen = jnp.where(derived.task_is("choose"), self._subject, 0)
        return self._by_task(chosen, derived.state.auction_plant, derived.numbers[derived.slots])

    @functools.cached_property
    def replaced_plant(self) -> jax.Array:
        """The one that is discarded, or else the weakest."""
        derived, owned = self.derived, self.derived.numbers[: self.derived.slots]
        weakest = owned[jnp.argmin(derived.each_plant.powers * 64 + owned)]
        discarded = sum((self._subject == slot) * owned[slot] for slot in range(derived.slots))
        return self._by_task(weakest, weakest, discarded)

    @functools.cached_property
    def plant_price(self) -> jax.Array:
        derived, number = self.derived, self._subject
        bid = number if "bid_1" in derived.actions.index else derived.least_bid
        return self._by_task(jnp.where(number == derived.state.discount, 1, number), bid, 0)

    def _by_task(self, choose: jax.Array, bid: jax.Array, discard: jax.Array | int) -> jax.Array:
        is_task = self.derived.task_is
        return fence(jnp.where(is_task("bid"), bid, jnp.where(is_task("discard"), discard, choose)))

    @property
    def fuel(self) -> jax.Array:
        return self._subject & 3

    @functools.cached_property
    def fuel_price(self) -> jax.Array:
        derived, at = self.derived, (self.fuel, self.units)
        if "north_market" not in derived.special_rules:
            return derived.fuel_prices[at].clip(max=100)
        south, north = derived.both_markets
        return jnp.where(self.is_special, north[at], south[at]).clip(max=100)

    @functools.cached_property
    def city(self) -> jax.Array:
        return fence(self._subject.clip(max=len(self.derived.env.cities) - 1))

    @functools.cached_property
    def city_price(self) -> jax.Array:
        derived, price = self.derived, self.derived.city_prices[self.city]
        if "start_cities" in derived.special_rules:
            jumps = derived.own(derived.special["jump_prices"])
            routes = derived.own(derived.everyones_route_prices)
            price = jnp.where(self.is_special, jumps[self.city], routes[self.city])
        return fence(price.clip(max=100))


def _codes(env: pg.Env) -> np.ndarray:
    """By action: what it is about, its units, and whether a special rule brings it."""
    codes = []
    for meaning in env.action_meanings:
        subjects = meaning.plant, meaning.city, meaning.fuel, meaning.slot, meaning.amount, 0
        subject = next(subject for subject in subjects if subject is not None)
        is_special = usual_kind(meaning.kind) != meaning.kind
        codes.append(subject << 8 | (meaning.units or 1) << 1 | is_special)
    return np.array(codes, np.int32)


def _plants(moves: Moves) -> Columns:
    derived, number = moves.derived, moves.plant
    new, old = derived.cards[number], derived.cards[moves.replaced_plant]
    running_cost = derived.running_cost(new)
    if has_mines := "mines" in derived.special_rules:
        old = old.only_if(~derived.is_mine(number))
    portfolio: Load = fence(derived.portfolio - old + new)

    burns = derived.by_fuel(new, 0.5)
    kept = zip(derived.by_fuel(portfolio, 1), derived.fuel, derived.unit_prices, strict=True)
    supply = zip(portfolio.needs, derived.fuel, derived.on_sale, derived.rivals_demand, strict=True)
    upkeep = derived.running_cost(portfolio) - fence(derived.running_cost(derived.portfolio))
    if has_mines:  # which look like plants that cost less than nothing to run
        running_cost, upkeep = (cost - derived.exports(number) for cost in (running_cost, upkeep))
    return {
        "powers": new.powers / 3,
        "big": (new.powers - 4).clip(0),
        "gain": (new.powers - old.powers) / 2,
        "spare_capacity": (portfolio.powers - derived.num_cities) / 3,
        "capacity_for_end": (portfolio.powers - derived.end).clip(-6) / 3,
        "capacity_lead": (portfolio.powers - derived.rivals_most(derived.portfolios.powers)) / 3,
        "premium": (moves.plant_price - number) * ~derived.task_is("discard") / 6,
        "needs": new.units / 2,
        "hybrid": new.either > 0,
        "uranium": new.needs[-1] > 0,
        "running_cost": running_cost / 8,
        "extra_running_cost": upkeep / 8,
        "rivalry": sum(map(jnp.multiply, burns, derived.rivals_demand)) / 12,
        "fuel_kept": sum(jnp.minimum(2 * room, held) * unit for room, held, unit in kept) / 15,
        "fuel_lacking": sum(
            (needs - held - (on_sale - rivals / 2).clip(0)).clip(0)
            for needs, held, on_sale, rivals in supply
        ),
    }


def _purchases(moves: Moves) -> Columns:
    derived, fuel, units = moves.derived, moves.fuel, moves.units
    firings, of_fuel = derived.firings, functools.partial(derived.of_fuel, fuel)
    lacking = fence(of_fuel([needs[-1] for needs in firings.short.needs]))

    # [K, 2**S]: a purchase completes a choice of plants if it is all that the choice lacks.
    first, second = derived.figures["hybrid_fuels"]
    hybrid, short = (fuel == first) | (fuel == second), firings.short
    helps = derived.of_fuel(fuel[:, None], [needs[None] for needs in short.needs])
    helps += hybrid[:, None] * short.either[None]
    completes = (helps == short.units[None]) & (helps <= units[:, None])
    fuelled = fence(jnp.where(completes, firings.powers[None], 0).max(axis=1))

    room = of_fuel(derived.by_fuel(derived.portfolio, 1))
    held, on_sale = of_fuel(derived.fuel) + units, of_fuel(derived.on_sale) - units
    rivals_short = of_fuel(derived.rivals_shortage)
    return {
        "units": units / 2,
        "unit_price": moves.fuel_price / units / 3,
        "powers_gained": (fuelled - derived.own(derived.everyones_fuelled_capacity)) / 3,
        "needed": lacking > 0,
        "still_lacking": (lacking - units).clip(0) / 2,
        "for_hybrids": hybrid * (short.either[-1] > 0),
        "cheaper_for_hybrids": fuel == derived.hybrids_buy,
        "stock": (held - room).clip(0) / 2,
        "rivals_demand": of_fuel(derived.rivals_demand) / 5,
        "rivals_short": rivals_short / 4,
        "could_corner": (rivals_short > 0) & (on_sale - (2 * room - held) < rivals_short),
        "left_on_sale": on_sale / 10,
    }


def _cities(moves: Moves) -> Columns:
    derived, city = moves.derived, moves.city
    (near, far, apart), ids = derived.surroundings, np.arange(len(derived.env.cities))
    routes = jax.vmap(derived.env.routes_from, in_axes=(None, 0))(derived.state, city)
    onward = least(closed(routes + derived.open_house_prices[None], ids[None] == city[:, None]))
    rivals_prices = derived.everyones_build_prices - derived.cheapest_houses[:, None]
    rivals_detour = derived.rivals_least(rivals_prices, 20)
    return {
        "extra_price": (moves.city_price - least(derived.city_prices)).clip(0, 20) / 4,
        "house_price": derived.house_prices[city] / 10,
        "room_near": near[city],
        "room_far": far[city] / 3,
        "rivals_route": apart[city] / 10,
        "rivals_detour": rivals_detour[city] / 8,
        "next_city": onward.clip(max=40) / 10 - 1,
    }


def _runs(moves: Moves) -> Columns:
    derived, table = moves.derived, moves.derived.actions
    run = (moves.actions - table.runs.start).clip(0, len(table.run_plants) - 1)
    number = fence(jnp.asarray(table.run_plants)[run])
    burns = [jnp.asarray(units)[run] for units in table.run_burns.T]
    plant, powered = derived.cards[number], derived.own(derived.state.powered)
    after = jnp.minimum(powered + plant.powers, derived.num_cities)
    best = fence(derived.slots_to_run(0.5))
    return {
        "cities": (after - powered) / 3,
        "fuel_worth": sum(map(jnp.multiply, burns, derived.unit_prices)) / 6,
        "hybrid": plant.either > 0,
        "in_best_choice": sum(
            best[slot] * (number == derived.numbers[slot]) for slot in range(derived.slots)
        ),
    }
