"""`python -m agents.planning`: solves the report's solitaire game on a board."""

import argparse
import json
import sys
from typing import Any

import jax

import powergrid_jax as pg
from powergrid_jax.core.chance import key_from_seed

from .. import flags as game_flags
from ..core import cli
from ..core.compiling import start_quickly
from .model import FUEL_PRICES, MAX_NUMBER, Connection, Plant
from .solitaire import Round, solve
from .turn import BASIC_INCOME, CITY_INCOME, OBJECTIVES

_LOWEST_VALUES = {"money": 0, "max_plants": 1, "offer": 1, "city_income": 0, "basic_income": 0}


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    return cli.run(lambda: _print_solution(options))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=cli.command("planning"),
        description="Plans a simplified Power Grid for one player, round by round, until K cities "
        "are powered. A plant costs its number, fuel has fixed prices, and houses are free. "
        "Without --regions, the whole board is in play.",
    )
    add = parser.add_argument

    def add_number(*flags: str, about: str, default: int | None = None, name: str = "N") -> None:
        add(*flags, type=cli.whole_number, metavar=name, default=default, help=about)

    add_number("-k", "--cities", about="cities to power (default: 15)", default=15, name="K")
    add(
        "--objective",
        choices=OBJECTIVES,
        default="money",
        help="what a round seeks while K is out of reach: the most money at its end (the "
        "default), or the most powered cities",
    )
    add_number("--money", about="money at the start (default: as in the game)")
    add_number("--max-plants", about="plants that the player may own (default: as in the game)")
    add_number("--offer", about="offer only N random unsold plants each round (default: all)")
    add_number("--seed", about="for --offer and --regions random (default: 0)", default=0)
    add_number(
        "--city-income",
        about=f"income for each powered city (default: {CITY_INCOME})",
        default=CITY_INCOME,
    )
    add_number(
        "--basic-income",
        about=f"income for powering none (default: {BASIC_INCOME})",
        default=BASIC_INCOME,
    )
    usual = " ".join(f"{fuel}={price}" for fuel, price in FUEL_PRICES.items())
    add(
        "--prices",
        nargs="+",
        action="extend",
        default=[],
        metavar="FUEL=N",
        help=f"the price of a unit (default: {usual})",
    )
    add("--json", action="store_true", help="print the plan as JSON")
    game_flags.add_game_flags(parser, ("rules", "board", "num_players"))
    add("--regions", help="random, or names joined by commas, as many as --num-players would use")
    return parser


def _print_solution(options: argparse.Namespace) -> int:
    report = _report(options)
    print(json.dumps(report, indent=2) if options.json else _as_text(report))
    return 0


def _report(options: argparse.Namespace) -> dict[str, Any]:
    for name, lowest in _LOWEST_VALUES.items():
        if getattr(options, name) is not None:
            cli.check_range(name, getattr(options, name), lowest, MAX_NUMBER)
    cli.check_range("seed", options.seed, 0, cli.MAX_SEED)
    if options.regions and options.regions.lower() == "draft":
        raise ValueError("--regions takes random or names, not 'draft': one player drafts nothing")

    # A draft starts with no regions, and so with no regional plant in place of the usual one.
    game = game_flags.game_options(options)
    game.setdefault("regions", "draft")
    env = pg.make(**game)
    prices = _prices(env, options.prices)
    state = env.init(key_from_seed(options.seed))
    regions = env.setup(state)["regions"] if options.regions else list(env.regions)
    names = {i: city["name"] for i, city in enumerate(env.cities) if city["region"] in regions}
    cli.check_range("cities", options.cities, 1, len(names))
    money = env.figures["start_money"] if options.money is None else options.money

    solution = solve(
        [(a, b, cost) for a, b, cost in env.connections if a in names and b in names],
        _plants(env, state),
        options.cities,
        money=money,
        max_plants=options.max_plants or env.figures["max_plants"],
        offer=options.offer,
        seed=options.seed,
        objective=options.objective,
        prices=prices,
        city_income=options.city_income,
        basic_income=options.basic_income,
    )
    return {
        "board": env.board_name,
        "regions": regions,
        "goal": options.cities,
        "start_money": money,
        "tree": {
            "cost": solution.tree.cost,
            "cities": [names[city] for city in solution.tree.cities],
            "connections": _named(solution.tree.connections, names),
        },
        "start_city": names[solution.start],
        "rounds_needed": len(solution.rounds),
        "rounds": [_round(n, played, names) for n, played in enumerate(solution.rounds, 1)],
    }


def _prices(env: pg.Env, written: list[str]) -> dict[str, int]:
    prices = dict(FUEL_PRICES)
    for text in written:
        fuel, _, price = text.partition("=")
        if fuel not in env.fuels or not price.isdecimal():
            raise ValueError(
                f"--prices takes FUEL=N, not {text!r}; valid fuels: {', '.join(env.fuels)}"
            )
        prices[fuel] = int(price)
    return prices


def _plants(env: pg.Env, state: pg.State) -> list[Plant]:
    cards = jax.device_get(env.plant_cards(state))
    return [
        Plant(number, tuple(env.fuels[f] for f in burns.nonzero()[0]), int(needs), int(powers))
        for number, (needs, powers, burns) in enumerate(
            zip(cards.needs, cards.powers, cards.fuels, strict=True)
        )
        if powers
    ]


def _named(connections: tuple[Connection, ...], names: dict[int, str]) -> list[dict[str, Any]]:
    return [{"from": names[a], "to": names[b], "cost": cost} for a, b, cost in connections]


def _round(number: int, played: Round, names: dict[int, str]) -> dict[str, Any]:
    purchase, plan, num_cities = played
    return {
        "round": number,
        "buy": purchase.plant.number if purchase.plant else None,
        "discard": purchase.discard.number if purchase.discard else None,
        "fuel": plan.fuel,
        "fuel_cost": plan.run.cost,
        "build": _named(plan.connections, names),
        "run": [plant.number for plant in plan.run.plants],
        "cities": num_cities,
        "powered": plan.powered,
        "income": plan.income,
        "money": plan.money,
    }


def _as_text(report: dict[str, Any]) -> str:
    rows = [_cells(played) for played in report["rounds"]]
    rows.insert(0, {heading: heading for heading in rows[0]})
    widths = {heading: max(len(row[heading]) for row in rows) for heading in rows[0]}
    table = ["  ".join(row[h].ljust(widths[h]) for h in row).rstrip() for row in rows]
    tree = report["tree"]
    return "\n".join(
        [
            f"Cheapest tree on {report['board']}, cost {tree['cost']}: {', '.join(tree['cities'])}",
            f"Start in {report['start_city']} with {report['start_money']} money.",
            "",
            *table,
            "",
            f"Rounds needed for K = {report['goal']}: {report['rounds_needed']}",
        ]
    )


def _cells(played: dict[str, Any]) -> dict[str, str]:
    lists = {
        "fuel": ", ".join(f"{units} {fuel}" for fuel, units in played["fuel"].items()),
        "run": " ".join(map(str, played["run"])),
        "build": ", ".join(f"{step['to']} ({step['cost']})" for step in played["build"]),
    }
    order = ("round", "buy", "discard", "fuel", "run", "cities", "powered", "money", "build")
    cells = played | lists
    return {name: "-" if cells[name] in (None, "") else str(cells[name]) for name in order}


if __name__ == "__main__":
    start_quickly()
    sys.exit(main())
