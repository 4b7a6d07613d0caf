"""What the general network sees beyond the scoring one: the rules in force, and their effects.

No feature names a board. Saved policies depend on every number here, so a change needs a new
policy format.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax.core.fences import fence

from .features import Columns
from .moves import Moves
from .shortlist import SIZE
from .survey import Survey

# Those that a player plans for. The others show in prices, or in what is legal.
_SPECIAL_RULES = (
    *("coal_reserve", "cycle_on_decline", "ecological_offer", "ecological_stay", "extra_cycle"),
    *("islands", "max_fuel_price", "max_path_cost", "mines", "north_market", "nuclear_ban"),
    *("one_unit_per_turn", "order_after_auction", "outages", "planned_economy"),
    *("plants_under_step3", "start_cities", "step2_plants", "step3_fuel_tax"),
)


def table(survey: Survey) -> Columns:
    return _rules(survey) | _supply(survey) | _room(survey)


def _rules(survey: Survey) -> Columns:
    """Each is 0 in the paper's game of four."""
    figures, settings = survey.figures, survey.env.settings
    income, houses = figures["income"], figures["house_costs"]
    columns: Columns = {
        "ends_after_building": settings["rules"] != "paper",
        "discount_each_round": figures["discount"] and settings["rules"] != "paper",
        "obsolete_plants": figures["obsolete_plants"],
        "any_bids": settings["bids"] == "any",
        "hidden_money": settings["hidden_money"],
        "max_plants": survey.slots - 3,
        "market_size": (figures["market_size"] - 8) / 2,
        "end_cities": (survey.end - 17) / 4,
        "step2_cities": (figures["step2_cities"] - 7) / 3,
        "first_house": (houses[0] - 10) / 5,
        "last_house": (houses[-1] - 20) / 10,
        "income_for_4": (income[min(4, len(income) - 1)] - 54) / 15,
        "income_for_12": (income[min(12, len(income) - 1)] - 118) / 30,
    }
    return columns | {name: name in survey.special_rules for name in _SPECIAL_RULES}


def _supply(survey: Survey) -> Columns:
    state, market, columns = survey.state, fence(survey.market), Columns()
    for name, fuel in survey.fuels.items():
        demand = survey.rivals_demand[fuel] + survey.by_fuel(survey.portfolio, 0.5)[fuel]
        columns |= {
            f"{name}_surplus": (survey.refill[fuel] - demand).clip(-8, 8) / 4,
            f"{name}_price_of_4": survey.fuel_prices[fuel, 4].clip(max=48) / 16,
        }
    on_display = sum((market[place] > 0).astype(jnp.int32) for place in range(SIZE))
    return columns | {
        "plants_missing": (SIZE - on_display) / 3,
        "highest_plant": functools.reduce(jnp.maximum, market) / 25,
        "discount": state.discount > 0,
        "lowest_plant_outgrown": (survey.most_cities + 4 - market[0]).clip(0, 4) / 2,
    }


def _room(survey: Survey) -> Columns:
    columns: Columns = {
        "open_cities": survey.open_cities.sum().clip(max=24) / 12,
        "cost_of_6_houses": survey.expansion.costs[5].clip(max=300) / 120,
        "houses_to_outage": 0.0,
        "must_cross": survey.must_cross if "islands" in survey.special_rules else False,
        "barred_from_nuclear": _barred_from_nuclear(survey),
    }
    if rule := survey.special_rules.get("outages"):
        spare = rule["above"] - survey.special["new_houses"]
        columns["houses_to_outage"] = spare.clip(-1, 6) / 3
    return columns


def _barred_from_nuclear(survey: Survey) -> jax.Array | bool:
    if "nuclear_ban" not in survey.special_rules:
        return False
    return ~(survey.own(survey.state.cities) & _allows_nuclear(survey)).any()


def _allows_nuclear(survey: Survey) -> np.ndarray:
    """bool[C]."""
    env, allowed = survey.env, survey.special_rules["nuclear_ban"]["allowed_regions"]
    return np.array([env.regions.index(city["region"]) in allowed for city in env.cities])


def seats(survey: Survey) -> Columns:
    numbers, rules = fence(survey.everyones_plants), survey.special_rules
    powers = [survey.cards[numbers[:, slot]].powers for slot in range(survey.slots)]
    on_sale = survey.cards[survey.state.auction_plant].powers
    return {
        "highest_plant": survey.highest_plants / 25,
        "strongest_plant": functools.reduce(jnp.maximum, powers) / 4,
        "gain_from_sale": (on_sale - functools.reduce(jnp.minimum, powers)).clip(0) / 2,
        "capacity_for_end": (survey.portfolios.powers - survey.end).clip(-4, 2) / 2,
        "may_jump": ~survey.special["jumped"] if "start_cities" in rules else False,
        "exports": survey.special["export_income"] / 20 if "mines" in rules else 0.0,
    }


def moves(moves: Moves) -> Columns:
    survey, count = moves.survey, len(moves.actions)
    rivals_highest = survey.rivals_most(survey.highest_plants)
    plant: Columns = {
        "number": moves.plant / 25,
        "highest": moves.plant > rivals_highest,
        "mine": survey.is_mine(moves.plant) if "mines" in survey.special_rules else False,
    }
    fuel: Columns = {
        "uranium": moves.fuel == len(survey.fuels) - 1,
        "refill": survey.of_fuel(moves.fuel, survey.refill) / 4,
    }
    common: Columns = {
        "unlisted": np.arange(count) >= SIZE - 1,
        "north_or_jump": moves.is_special,
    }
    return common | moves.by_kind(plant=plant, fuel=fuel, city=_cities(moves))


def _cities(moves: Moves) -> Columns:
    """Whether a house there brings something new: an island, nuclear plants or cheap garbage."""
    survey, rules = moves.survey, moves.survey.special_rules
    columns: Columns = {"crossing": False, "privilege": False}
    if "islands" in rules:
        columns["crossing"] = survey.crossings[moves.city]
    if "nuclear_ban" in rules:
        allows = jnp.asarray(_allows_nuclear(survey))[moves.city]
        columns["privilege"] = allows & _barred_from_nuclear(survey)
    if "cheap_garbage" in rules:
        columns["privilege"] = columns["privilege"] | (moves.city == rules["cheap_garbage"]["city"])
    return columns
