"""Any moves of the present task as a scoring network sees them: what each costs and brings.

Saved policies depend on every number here, so a change needs a new policy format.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np

import powergrid_jax as pg
from powergrid_jax.core.fences import fence

from .cards import Load
from .features import Columns, fuel_bill
from .intentions import usual_kind
from .survey import Survey
from .view import UNAVAILABLE


class Moves:
    """K legal actions, or -1. Arrays are [K], and mean something only for their kind of move."""

    def __init__(self, survey: Survey, actions: jax.Array) -> None:
        self.survey, self.actions = survey, actions.clip(0)
        code = fence(jnp.asarray(_codes(survey.env))[self.actions])
        self._subject, self.units, self.is_special = code >> 8, code >> 1 & 127, code & 1 == 1

    def features(self) -> Columns:
        """Those of the moves of other tasks are 0."""
        survey, left = self.survey, self.money_left
        houses, count = self.houses_affordable, len(self.actions)
        common: Columns = {
            "place": np.minimum(np.arange(count), 7) / 4,
            "price": self.price / 25,
            "money_left": left / 50,
            "houses_affordable": houses / 3,
            "money_after_houses": (left - survey.expansion.cost_of(houses)).clip(-30, 45) / 15,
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
        is_task = self.survey.task_is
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
        survey = self.survey
        return survey.money - self.price - fuel_bill(survey) * ~survey.task_is("buy")

    @functools.cached_property
    def houses_affordable(self) -> jax.Array:
        return fence(self.survey.expansion.houses_for(self.money_left))

    @functools.cached_property
    def plant(self) -> jax.Array:
        """The number of the one that is chosen, bid for, or makes the mover discard."""
        survey = self.survey
        chosen = jnp.where(survey.task_is("choose"), self._subject, 0)
        return self._by_task(chosen, survey.state.auction_plant, survey.numbers[survey.slots])

    @functools.cached_property
    def replaced_plant(self) -> jax.Array:
        """The one that is discarded, or else the weakest."""
        survey, owned = self.survey, self.survey.numbers[: self.survey.slots]
        weakest = owned[jnp.argmin(survey.each_plant.powers * 64 + owned)]
        discarded = sum((self._subject == slot) * owned[slot] for slot in range(survey.slots))
        return self._by_task(weakest, weakest, discarded)

    @functools.cached_property
    def plant_price(self) -> jax.Array:
        survey, number = self.survey, self._subject
        bid = number if "bid_1" in survey.actions.index else survey.least_bid
        return self._by_task(jnp.where(number == survey.state.discount, 1, number), bid, 0)

    def _by_task(self, choose: jax.Array, bid: jax.Array, discard: jax.Array | int) -> jax.Array:
        is_task = self.survey.task_is
        return fence(jnp.where(is_task("bid"), bid, jnp.where(is_task("discard"), discard, choose)))

    @property
    def fuel(self) -> jax.Array:
        return self._subject & 3

    @functools.cached_property
    def fuel_price(self) -> jax.Array:
        survey, at = self.survey, (self.fuel, self.units)
        if "north_market" not in survey.special_rules:
            return survey.fuel_prices[at].clip(max=100)
        south, north = survey.both_markets
        return jnp.where(self.is_special, north[at], south[at]).clip(max=100)

    @functools.cached_property
    def city(self) -> jax.Array:
        return fence(self._subject.clip(max=len(self.survey.env.cities) - 1))

    @functools.cached_property
    def city_price(self) -> jax.Array:
        survey, price = self.survey, self.survey.city_prices[self.city]
        if "start_cities" in survey.special_rules:
            jumps = survey.own(survey.special["jump_prices"])
            routes = survey.own(survey.everyones_route_prices)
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
    survey, number = moves.survey, moves.plant
    new, old = survey.cards[number], survey.cards[moves.replaced_plant]
    running_cost = survey.running_cost(new)
    if has_mines := "mines" in survey.special_rules:
        old = old.only_if(~survey.is_mine(number))
    portfolio: Load = fence(survey.portfolio - old + new)

    burns = survey.by_fuel(new, 0.5)
    kept = zip(survey.by_fuel(portfolio, 1), survey.fuel, survey.unit_prices, strict=True)
    supply = zip(portfolio.needs, survey.fuel, survey.on_sale, survey.rivals_demand, strict=True)
    upkeep = survey.running_cost(portfolio) - fence(survey.running_cost(survey.portfolio))
    if has_mines:  # which look like plants that cost less than nothing to run
        running_cost, upkeep = (cost - survey.exports(number) for cost in (running_cost, upkeep))
    return {
        "powers": new.powers / 3,
        "big": (new.powers - 4).clip(0),
        "gain": (new.powers - old.powers) / 2,
        "spare_capacity": (portfolio.powers - survey.num_cities) / 3,
        "capacity_for_end": (portfolio.powers - survey.end).clip(-6) / 3,
        "capacity_lead": (portfolio.powers - survey.rivals_most(survey.portfolios.powers)) / 3,
        "premium": (moves.plant_price - number) * ~survey.task_is("discard") / 6,
        "needs": new.units / 2,
        "hybrid": new.either > 0,
        "uranium": new.needs[-1] > 0,
        "running_cost": running_cost / 8,
        "extra_running_cost": upkeep / 8,
        "rivalry": sum(map(jnp.multiply, burns, survey.rivals_demand)) / 12,
        "fuel_kept": sum(jnp.minimum(2 * room, held) * unit for room, held, unit in kept) / 15,
        "fuel_lacking": sum(
            (needs - held - (on_sale - rivals / 2).clip(0)).clip(0)
            for needs, held, on_sale, rivals in supply
        ),
    }


def _purchases(moves: Moves) -> Columns:
    survey, fuel, units = moves.survey, moves.fuel, moves.units
    firings, of_fuel = survey.firings, functools.partial(survey.of_fuel, fuel)
    lacking = fence(of_fuel([needs[-1] for needs in firings.short.needs]))

    # [K, 2**S]: a purchase completes a choice of plants if it is all that the choice lacks.
    first, second = survey.figures["hybrid_fuels"]
    hybrid, short = (fuel == first) | (fuel == second), firings.short
    helps = survey.of_fuel(fuel[:, None], [needs[None] for needs in short.needs])
    helps += hybrid[:, None] * short.either[None]
    completes = (helps == short.units[None]) & (helps <= units[:, None])
    fuelled = fence(jnp.where(completes, firings.powers[None], 0).max(axis=1))

    room = of_fuel(survey.by_fuel(survey.portfolio, 1))
    held, on_sale = of_fuel(survey.fuel) + units, of_fuel(survey.on_sale) - units
    rivals_short = of_fuel(survey.rivals_shortage)
    return {
        "units": units / 2,
        "unit_price": moves.fuel_price / units / 3,
        "powers_gained": (fuelled - survey.own(survey.everyones_fuelled_capacity)) / 3,
        "needed": lacking > 0,
        "still_lacking": (lacking - units).clip(0) / 2,
        "for_hybrids": hybrid * (short.either[-1] > 0),
        "cheaper_for_hybrids": fuel == survey.hybrids_buy,
        "stock": (held - room).clip(0) / 2,
        "rivals_demand": of_fuel(survey.rivals_demand) / 5,
        "rivals_short": rivals_short / 4,
        "could_corner": (rivals_short > 0) & (on_sale - (2 * room - held) < rivals_short),
        "left_on_sale": on_sale / 10,
    }


def _cities(moves: Moves) -> Columns:
    survey, city = moves.survey, moves.city
    (near, far, apart), ids = survey.surroundings, np.arange(len(survey.env.cities))
    houses = jnp.where(survey.open_cities, survey.house_prices, UNAVAILABLE)
    onward = jax.vmap(survey.env.routes_from, in_axes=(None, 0))(survey.state, city) + houses[None]
    onward = jnp.where(ids[None] == city[:, None], UNAVAILABLE, onward).min(axis=1)
    rivals_prices = survey.everyones_build_prices - survey.cheapest_houses[:, None]
    rivals_detour = functools.reduce(
        jnp.minimum,
        (jnp.where(survey.seat == seat, 20, row) for seat, row in enumerate(rivals_prices)),
    )
    return {
        "extra_price": (moves.city_price - survey.city_prices.min()).clip(0, 20) / 4,
        "house_price": survey.house_prices[city] / 10,
        "room_near": near[city],
        "room_far": far[city] / 3,
        "rivals_route": apart[city] / 10,
        "rivals_detour": fence(rivals_detour)[city] / 8,
        "next_city": onward.clip(max=40) / 10 - 1,
    }


def _runs(moves: Moves) -> Columns:
    survey, table = moves.survey, moves.survey.actions
    run = (moves.actions - table.runs.start).clip(0, len(table.run_plants) - 1)
    number = fence(jnp.asarray(table.run_plants)[run])
    burns = [jnp.asarray(units)[run] for units in table.run_burns.T]
    plant, powered = survey.cards[number], survey.own(survey.state.powered)
    after = jnp.minimum(powered + plant.powers, survey.num_cities)
    best = fence(survey.slots_to_run(0.5))
    return {
        "cities": (after - powered) / 3,
        "fuel_worth": sum(map(jnp.multiply, burns, survey.unit_prices)) / 6,
        "hybrid": plant.either > 0,
        "in_best_choice": sum(
            best[slot] * (number == survey.numbers[slot]) for slot in range(survey.slots)
        ),
    }
