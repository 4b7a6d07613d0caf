"""Tables XI to XIII and the size of the state space, from the game's own data."""

import itertools
import math

import numpy as np
from scipy.sparse.csgraph import connected_components

import powergrid_jax as pg

from ...arena.report import Exact, Report, Row, Share
from ...games.power_grid.ledger import NONE, numbered
from .paper import PLAYERS, PRINTED


def _regions(env: pg.Env) -> np.ndarray:
    """For each city the number of its region, from 1 as in the paper."""
    return np.array([1 + env.regions.index(city["region"]) for city in env.cities])


def region_sets(env: pg.Env) -> list[tuple[int, ...]]:
    """All whose cities can reach each other."""
    regions = _regions(env)
    linked = np.zeros((len(regions),) * 2, bool)
    for one, other, _ in env.connections:
        linked[one, other] = True

    def contiguous(chosen: tuple[int, ...]) -> bool:
        inside = np.isin(regions, chosen)
        return bool(connected_components(linked[np.ix_(inside, inside)], directed=False)[0] == 1)

    choices = itertools.combinations(range(1, len(env.regions) + 1), env.figures["regions_used"])
    return list(filter(contiguous, choices))


def table_xi(envs: list[pg.Env]) -> list[Row]:
    rows: list[Row] = []
    for env in envs[:3]:  # six players use as many regions as five
        ours = {int("".join(map(str, regions))) for regions in region_sets(env)}
        printed = set(PRINTED["region_sets"][str(env.figures["regions_used"])])
        rows.append(
            {"players": env.num_players, "sets": len(ours), "paper": len(printed)}
            | {"the same sets": ours == printed, "regions": " ".join(map(str, sorted(ours)))}
        )
    return rows


def table_xii(envs: list[pg.Env]) -> list[Row]:
    names, regions = envs[0].regions, _regions(envs[0])
    sets, rows = [region_sets(env) for env in envs[:3]], []
    for number, (name, printed) in enumerate(zip(names, PRINTED["regions"], strict=True), start=1):
        costs = [cost for *ends, cost in envs[0].connections if number in regions[ends]]
        ours = {"cities": (regions == number).sum(), "total cost": sum(costs)}
        ours |= {"connections": len(costs), "mean cost": Exact(np.mean(costs))}
        for players, options in zip(("3", "4", "5 or 6"), sets, strict=True):
            ours[f"in play with {players}"] = Share(np.mean([number in s for s in options]))
        theirs = *printed[:3], Exact(printed[3]), *(Share(x / 100) for x in printed[4:])
        start = {"region": f"{number}: {name}"}
        rows += [start | {"source": "ours"} | ours]
        rows += [start | {"source": "paper"} | dict(zip(ours, theirs, strict=True))]
    return list(rows)


def table_xiii(envs: list[pg.Env]) -> list[Row]:
    return [
        {"players": env.num_players, "fuel": fuel}
        | {f"Step {step + 1}": env.figures["refill"][step][kind] for step in range(3)}
        | {f"paper, Step {step + 1}": printed[kind][step] for step in range(3)}
        for env, printed in zip(envs, PRINTED["refill"], strict=True)
        for kind, fuel in enumerate(env.fuels)
    ]


def state_space(env: pg.Env) -> list[Row]:
    """The factors of section III-B."""
    players, figures, plants = (
        env.num_players,
        env.figures,
        (numbered(env, "auction") != NONE).sum(),
    )
    cities = int(np.bincount(_regions(env))[1:].min()) * figures["regions_used"]
    holdings = sum(math.comb(plants, owned) for owned in range(figures["max_plants"] + 1))
    factors = {
        "cities": (2**players) ** cities * len(region_sets(env)),
        "fuel market": math.prod(len(prices) + 1 for prices in figures["fuel_prices"]),
        "plant market": math.comb(plants, figures["market_size"]),
        "plants owned": holdings**players,
        "turn order": math.factorial(players),
        "Step and phase": len(figures["refill"]) * (pg.PHASES.index("bureaucracy") + 1),
    }
    factors["product"] = math.prod(factors.values())
    return [
        {"factor": name, "ours": float(count), "paper": float(PRINTED["states"][name])}
        for name, count in factors.items()
    ]


def add_to(report: Report) -> None:
    envs = [pg.make(num_players=players) for players in PLAYERS]
    report.heading("The game's data (Tables XI to XIII)")
    report.table("table-xi", table_xi(envs))
    report.text(
        "As in the paper, the chances of being in play take all sets as equally likely. Its engine "
        "draws them by a walk, which favours some and never gives 2457 or 12457."
    )
    report.table("table-xii", table_xii(envs))
    report.table("table-xiii", table_xiii(envs))
    report.text(
        "The state space with three players. The paper counts 17 sets of regions here, not the 15 "
        "of its Table XI, and rounds each factor to a power of ten before it multiplies them."
    )
    report.table("state-space", state_space(envs[0]))
