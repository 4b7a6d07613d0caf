"""The sections of a report that compare strategies. Each takes them by the agents' names."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import powergrid_jax as pg

from ...arena import charts
from ...arena.report import Exact, Report, Row, Share, win_rate
from .strategy import Strategy, chi_square, ratio

Strategies = Mapping[str, Strategy]


def _first(strategies: Strategies) -> Strategy:
    return next(iter(strategies.values()))


def _plants(strategy: Strategy) -> tuple[list[int], list[str], list[str]]:
    """For a chart: their numbers, the kind of each, and all kinds."""
    return strategy.plants.tolist(), strategy.plant_kinds, strategy.kinds


def _rows(agent: str, columns: Mapping[str, Any]) -> list[Row]:
    lines = zip(*columns.values(), strict=True)
    return [{"agent": agent} | dict(zip(columns, line, strict=True)) for line in lines]


def add_win_rates(report: Report, strategies: Strategies, players: int) -> None:
    def add(what: str, names: Sequence[Any], groups: Mapping[str, np.ndarray]) -> None:
        rows, panels = [], {}
        for agent, strategy in strategies.items():
            wins = {name: strategy.seats.wins[groups[agent] == i] for i, name in enumerate(names)}
            panels[agent] = {name: list(win_rate(won).values()) for name, won in wins.items()}
            rows += [
                {"agent": agent, what: name, "games": len(won)} | win_rate(won)
                for name, won in wins.items()
            ]
        name = f"wins-by-{what.replace(' ', '-')}"
        report.figure(
            name,
            charts.intervals(
                f"Win rate by {what}", panels, (what.capitalize(), "Win rate"), par=1 / players
            ),
        )
        report.table(name, rows)

    report.heading("Where it starts")
    report.text(
        "Intervals are Wilson's, at 95%, and the dashed line is an equal share. The starting "
        "region is that of a player's first house. An agent with several seats counts once for "
        "each, also under \u201cgames\u201d, and its intervals by region take those as independent."
    )
    add("seat", range(players), {name: s.seats.seat for name, s in strategies.items()})
    orders = {name: s.seats.ledger.first_order for name, s in strategies.items()}
    add("first turn order", range(1, players + 1), orders)
    regions = {name: s.first_regions for name, s in strategies.items()}
    add("starting region", _first(strategies).regions, regions)


def fuel_rows(agent: str, kinds: Sequence[str], runs: np.ndarray, deck: np.ndarray) -> list[Row]:
    test = chi_square(runs, deck)
    columns = {"fuel": kinds, "deck": deck, "runs": runs, "expected": test.expected}
    shares = {"share": ratio(runs, runs.sum()), "expected share": deck / deck.sum()}
    columns |= {name: list(map(Share, values)) for name, values in shares.items()}
    return _rows(agent, columns | {"residual": test.residuals})


def chi_square_row(agent: str, runs: np.ndarray, deck: np.ndarray) -> Row:
    test = chi_square(runs, deck)
    return {"agent": agent, "runs": runs.sum(), "chi-square": test.statistic, "p": Exact(test.p)}


def add_fuels(
    report: Report, strategies: Strategies, printed: Mapping[str, np.ndarray] | None = None
) -> None:
    """`printed` are other runs by kind of plant, to show beside them."""
    first = _first(strategies)
    runs = {name: s.kind_runs for name, s in strategies.items()} | dict(printed or {})
    runs = dict(sorted(runs.items())) if printed else runs
    report.text(
        "Plant runs by fuel, against the guess that every plant of the deck runs equally often "
        "(the black marks). A plant that is bought runs many times, so the runs are not "
        "independent, and the test overstates its certainty."
    )
    shares = {name: 100 * ratio(counts, counts.sum()) for name, counts in runs.items()}
    marks = dict.fromkeys(runs, 100 * first.deck / first.deck.sum())
    title = "Runs by fuel, in percent"
    report.figure(
        "runs-by-fuel", charts.bars(title, ("Fuel", "% of runs"), shares, first.kinds, marks=marks)
    )
    rows = [row for name in runs for row in fuel_rows(name, first.kinds, runs[name], first.deck)]
    report.table("runs-by-fuel", rows)
    report.table("chi-square", [chi_square_row(name, runs[name], first.deck) for name in runs])


def add_plants(report: Report, strategies: Strategies) -> None:
    first, rows = _first(strategies), []
    plants = _plants(first)
    runs = {name: s.runs / s.count for name, s in strategies.items()}
    title = "Runs of each plant, for one seat in one game"
    report.figure("runs-by-plant", charts.bars(title, ("Plant", "Runs in a game"), runs, *plants))
    means = {}
    for agent, s in strategies.items():
        paid = [prices[prices > 0] for prices in s.prices.T]
        bought = np.array(list(map(len, paid)))
        means[agent] = ratio(s.prices.sum(axis=0), bought)
        columns = {"plant": s.plants, "fuel": s.plant_kinds, "auctions opened": s.opened}
        columns |= {"bought": bought, "runs": s.runs, "mean price": means[agent]}
        columns["lowest"] = [min(prices, default=None) for prices in paid]
        columns["highest"] = [max(prices, default=None) for prices in paid]
        columns["runs per seat and game"] = list(map(Exact, runs[agent]))
        rows += _rows(agent, columns)
    premiums = {agent: prices - first.plants for agent, prices in means.items()}
    report.figure(
        "prices",
        charts.bars(
            "Mean price paid, less the plant's number",
            ("Plant", "Money above its number"),
            premiums,
            *plants,
        ),
    )
    report.text("The counts are totals over all of an agent's seats, in all games.")
    report.table("plants", rows)


def add_auctions(report: Report, strategies: Strategies, name: str = "auctions-and-runs") -> None:
    panels = {
        agent: (100 * s.opened / max(s.opened.sum(), 1), 100 * s.runs / max(s.runs.sum(), 1))
        for agent, s in strategies.items()
    }
    title, axes = "Auctions opened and runs, by plant", ("% of auctions opened", "% of runs")
    report.figure(name, charts.scatter(title, panels, *_plants(_first(strategies)), axes))


def add_builds(report: Report, env: pg.Env, strategies: Strategies) -> None:
    first, cities = _first(strategies), [city["name"] for city in env.cities]
    report.text(
        "Regions are not in play equally often. So a region's preference is the houses for each "
        "of its cities in play, over the same for all cities: 1 means no preference."
    )
    panels = {name: s.region_preference for name, s in strategies.items()}
    marks = dict.fromkeys(panels, np.ones(len(first.regions)))
    title = "Preference for each region"
    report.figure(
        "builds-by-region",
        charts.bars(title, ("Region", "Preference"), panels, first.regions, marks=marks),
    )
    by_region, by_city = [], []
    built = {name: ratio(s.builds, s.city_games) for name, s in strategies.items()}
    regions = [first.regions[region] for region in first.city_regions]
    for agent, s in strategies.items():
        columns: dict[str, Any] = {"region": s.regions, "houses": s.region_builds}
        columns["share"] = list(map(Share, ratio(s.region_builds, s.builds.sum())))
        by_region += _rows(agent, columns | {"preference": list(map(Exact, panels[agent]))})
        columns = {"city": cities, "region": regions, "houses": s.builds, "in play": s.city_games}
        by_city += _rows(agent, columns | {"share of seats": list(map(Share, built[agent]))})
    report.table("builds-by-region", by_region)
    panels = {name: 100 * shares for name, shares in built.items()}
    title = "Seats with a house in each city, in percent of the seats whose game has the city"
    report.figure(
        "builds-by-city",
        charts.bars(title, ("City", "% of seats"), panels, cities, regions, first.regions),
    )
    report.text("\u201cIn play\u201d counts an agent's seats in the games that have the city.")
    report.table("builds-by-city", by_city)
