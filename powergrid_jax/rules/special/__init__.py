"""The special rules that a board file can switch on, under `[special.<name>]`."""

from powergrid_jax.rules.special import fuel, market, planned_economy, players
from powergrid_jax.rules.special.base import SpecialRule

SPECIAL_RULES: dict[str, type[SpecialRule]] = {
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
