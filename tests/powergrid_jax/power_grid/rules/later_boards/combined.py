"""Users' boards that mix the special rules of several built-in ones."""

import tomllib

from tests.paths import ROOT


def file_of(name):
    path = ROOT / "powergrid_jax" / "power_grid" / "boards" / "data" / f"{name}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))


def borrowed(**lenders):
    """Special rules, each from the board that is named for it."""
    return {rule: file_of(board)["special"][rule] for rule, board in lenders.items()}


def mixed(base, special, **figures):
    board = file_of(base)
    return board | figures | {"name": "mixed", "special": board.get("special", {}) | special}


_INDIAN = {"outages": "india", "must_supply": "india", "max_fuel_price": "india"}
_STARTS = ["London 1", "Leeds", "Cardiff", "Glasgow", "Belfast", "Dublin"]
_SPACES = {"cities": _STARTS, "house_costs": [5, 300], "houses_by_step": [2, 2, 2]}
ON_ISLANDS = mixed(
    "uk-ireland",
    borrowed(north_market="korea", mines="australia", step3_fuel_tax="australia", **_INDIAN)
    | borrowed(step2_plants="spain-portugal")
    | {"start_cities": {"cities": _STARTS}, "city_spaces": {"groups": [_SPACES]}}
    | {"cheap_garbage": {"city": "Leeds"}, "uranium_ends": {"plant": 11}, "extra_cycle": {}},
)
PLANNED = mixed(
    "china",
    borrowed(mines="australia", any_regions="australia", max_path_cost="australia", **_INDIAN)
    | {"one_unit_per_turn": {}, "order_after_auction": {}, "step2_when_full": {}},
    money_cap=150,
)
