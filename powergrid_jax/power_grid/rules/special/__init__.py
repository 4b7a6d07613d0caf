"""The special rules that a board file can switch on, under `[special.<name>]`."""

from collections.abc import Mapping

from powergrid_jax._io.entries import Entry
from powergrid_jax.power_grid.rules.special import (
    buying,
    city_spaces,
    fuel,
    geography,
    market,
    mines,
    north_market,
    planned_economy,
    players,
    small_maps,
    start_cities,
    supply,
    trust,
)
from powergrid_jax.power_grid.rules.special.base import SpecialRule

_FORMAT_1: dict[str, type[SpecialRule]] = {
    "border_cities": players.BorderCities,
    "cheap_garbage": fuel.CheapGarbage,
    "coal_reserve": fuel.CoalReserve,
    "cycle_on_decline": market.CycleOnDecline,
    "ecological_offer": market.EcologicalOffer,
    "ecological_stay": market.EcologicalStay,
    "extra_cycle": market.ExtraCycle,
    "nuclear_ban": fuel.NuclearBan,
    "order_after_auction": players.OrderAfterAuction,
    "planned_economy": planned_economy.PlannedEconomy,
    "step2_plants": market.Step2Plants,
    "uranium_ends": fuel.UraniumEnds,
}
_FORMAT_2: dict[str, type[SpecialRule]] = {
    "any_regions": geography.AnyRegions,
    "city_spaces": city_spaces.CitySpaces,
    "end_when_everywhere": small_maps.EndWhenEverywhere,
    "islands": geography.Islands,
    "max_fuel_price": buying.MaxFuelPrice,
    "max_path_cost": geography.MaxPathCost,
    "mines": mines.Mines,
    "must_supply": supply.MustSupply,
    "north_market": north_market.NorthMarket,
    "one_unit_per_turn": buying.OneUnitPerTurn,
    "outages": supply.Outages,
    "plants_under_step3": market.PlantsUnderStep3,
    "start_cities": start_cities.StartCities,
    "step2_when_full": small_maps.Step2WhenFull,
    "step3_fuel_tax": buying.Step3FuelTax,
}
FORMAT_1_RULES = frozenset(_FORMAT_1)
SPECIAL_RULES = dict(sorted((_FORMAT_1 | _FORMAT_2).items()))


def name_of(rule: SpecialRule) -> str:
    kinds = SPECIAL_RULES | {"trust": trust.Trust}  # which the rule set brings, and no board
    return next(name for name, kind in kinds.items() if type(rule) is kind)


def check_together(entries: Mapping[str, Entry]) -> None:
    """Refuses special rules, by name, that cannot work as they are combined."""
    for name, entry in entries.items():
        for other, reason in SPECIAL_RULES[name].excludes.items():
            if other in entries:
                entry.fail(f"cannot be combined with {other}: {reason}")
        for other, reason in SPECIAL_RULES[name].requires.items():
            if other not in entries:
                entry.fail(f"needs the special rule {other}: {reason}")
