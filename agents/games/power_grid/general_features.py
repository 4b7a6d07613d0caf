"""What the general network sees beyond the scoring one: the rules in force, and their effects.

No feature names a board. Saved policies depend on every number here, so a change needs a new
policy format.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np

import powergrid_jax as pg
from powergrid_jax._xla.fences import fence

from .derived_features import DerivedFeatures
from .features import Columns
from .moves import Moves
from .shortlist import SIZE

# Those that a player plans for. The others show in prices, or in what is legal.
_SPECIAL_RULES = (
    *("coal_reserve", "cycle_on_decline", "ecological_offer", "ecological_stay", "extra_cycle"),
    *("islands", "max_fuel_price", "max_path_cost", "mines", "north_market", "nuclear_ban"),
    *("one_unit_per_turn", "order_after_auction", "outages", "planned_economy"),
    *("plants_under_step3", "start_cities", "step2_plants", "step3_fuel_tax"),
)


def fuel_roles(env: pg.Env) -> dict[str, int]:
    """The rule sets give these roles to different fuels."""
    first, second = env.figures["hybrid_fuels"]
    plain, uranium = (fuel for fuel in range(len(env.fuels)) if fuel not in (first, second))
    return {"plain": plain, "hybrid_1": first, "hybrid_2": second, "uranium": uranium}


def table(derived: DerivedFeatures) -> Columns:
    return _rules(derived) | _supply(derived) | _room(derived)


def _rules(derived: DerivedFeatures) -> Columns:
    """Each is 0 in the paper's game of four."""
    figures, settings = derived.figures, derived.env.settings
    income, houses = figures["income"], figures["house_costs"]
    columns: Columns = {
        "ends_after_building": settings["rules"] != "paper",
        "discount_each_round": figures["discount"] and settings["rules"] != "paper",
        "obsolete_plants": figures["obsolete_plants"],
        "any_bids": settings["bids"] == "any",
        "hidden_money": settings["hidden_money"],
        "max_plants": derived.slots - 3,
        "market_size": (figures["market_size"] - 8) / 2,
        "end_cities": (derived.end - 17) / 4,
        "step2_cities": (figures["step2_cities"] - 7) / 3,
        "first_house": (houses[0] - 10) / 5,
        "last_house": (houses[-1] - 20) / 10,
        "income_for_4": (income[min(4, len(income) - 1)] - 54) / 15,
        "income_for_12": (income[min(12, len(income) - 1)] - 118) / 30,
    }
    return columns | {name: name in derived.special_rules for name in _SPECIAL_RULES}


def _supply(derived: DerivedFeatures) -> Columns:
    state, market, columns = derived.state, fence(derived.market), Columns()
    for name, fuel in derived.fuels.items():
        demand = derived.rivals_demand[fuel] + derived.by_fuel(derived.portfolio, 0.5)[fuel]
        columns |= {
            f"{name}_surplus": (derived.refill[fuel] - demand).clip(-8, 8) / 4,
            f"{name}_price_of_4": derived.fuel_prices[fuel, 4].clip(max=48) / 16,
        }
    on_display = sum((market[place] > 0).astype(jnp.int32) for place in range(SIZE))
    return columns | {
        "plants_missing": (SIZE - on_display) / 3,
        "highest_plant": functools.reduce(jnp.maximum, market) / 25,
        "discount": state.discount > 0,
        "lowest_plant_outgrown": (derived.most_cities + 4 - market[0]).clip(0, 4) / 2,
    }


def _room(derived: DerivedFeatures) -> Columns:
    columns: Columns = {
        "open_cities": derived.open_cities.sum().clip(max=24) / 12,
        "cost_of_6_houses": derived.expansion.costs[5].clip(max=300) / 120,
        "houses_to_outage": 0.0,
        "must_cross": derived.must_cross if "islands" in derived.special_rules else False,
        "barred_from_nuclear": _barred_from_nuclear(derived),
    }
    if rule := derived.special_rules.get("outages"):
        spare = rule["above"] - derived.special["new_houses"]
        columns["houses_to_outage"] = spare.clip(-1, 6) / 3
    return columns


def _barred_from_nuclear(derived: DerivedFeatures) -> jax.Array | bool:
    if "nuclear_ban" not in derived.special_rules:
        return False
    return ~(derived.own(derived.state.cities) & _allows_nuclear(derived)).any()


def _allows_nuclear(derived: DerivedFeatures) -> np.ndarray:
    """bool[C]."""
    env, allowed = derived.env, derived.special_rules["nuclear_ban"]["allowed_regions"]
    return np.array([env.regions.index(city["region"]) in allowed for city in env.cities])


def seats(derived: DerivedFeatures) -> Columns:
    numbers, rules = fence(derived.everyones_plants), derived.special_rules
    powers = [derived.cards[numbers[:, slot]].powers for slot in range(derived.slots)]
    on_sale = derived.cards[derived.state.auction_plant].powers
    return {
        "highest_plant": derived.highest_plants / 25,
        "strongest_plant": functools.reduce(jnp.maximum, powers) / 4,
        "gain_from_sale": (on_sale - functools.reduce(jnp.minimum, powers)).clip(0) / 2,
        "capacity_for_end": (derived.portfolios.powers - derived.end).clip(-4, 2) / 2,
        "may_jump": ~derived.special["jumped"] if "start_cities" in rules else False,
        "exports": derived.special["export_income"] / 20 if "mines" in rules else 0.0,
    }


def moves(moves: Moves) -> Columns:
    derived, count = moves.derived, len(moves.actions)
    rivals_highest = derived.rivals_most(derived.highest_plants)
    plant: Columns = {
        "number": moves.plant / 25,
        "highest": moves.plant > rivals_highest,
        "mine": derived.is_mine(moves.plant) if "mines" in derived.special_rules else False,
    }
    fuel: Columns = {
        "uranium": moves.fuel == len(derived.fuels) - 1,
        "refill": derived.of_fuel(moves.fuel, derived.refill) / 4,
    }
    common: Columns = {
        "unlisted": np.arange(count) >= SIZE - 1,
        "north_or_jump": moves.is_special,
    }
    return common | moves.by_kind(plant=plant, fuel=fuel, city=_cities(moves))


def _cities(moves: Moves) -> Columns:
    """Whether a house there brings something new: an island, nuclear plants or cheap garbage."""
    derived, rules = moves.derived, moves.derived.special_rules
    columns: Columns = {"crossing": False, "privilege": False}
    if "islands" in rules:
        columns["crossing"] = derived.crossings[moves.city]
    if "nuclear_ban" in rules:
        allows = jnp.asarray(_allows_nuclear(derived))[moves.city]
        columns["privilege"] = allows & _barred_from_nuclear(derived)
    if "cheap_garbage" in rules:
        columns["privilege"] = columns["privilege"] | (moves.city == rules["cheap_garbage"]["city"])
    return columns
