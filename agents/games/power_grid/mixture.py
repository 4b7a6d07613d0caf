"""The games on which the champion learns all rules, numbers of players and table options.

Games with other rules or shapes cost a compile each, so one game varies several things at once. The
boards brazil, france and italy are left out, to measure the network on maps that it never saw.
"""

import itertools
from typing import Any

import numpy as np

import powergrid_jax as pg

_GRID = 3, 2  # of regions
_CITIES_IN_A_REGION = 7
_CANDIDATES = 4  # places for a city, of which it takes the loneliest
_COST_OF_A_REGIONS_WIDTH = 10, 40  # the least and the most
_FUEL_START = {"coal": (12, 24), "oil": (12, 24), "garbage": (3, 18), "uranium": (1, 6)}
_REFILL_FACTOR = 0.65, 1.35


def mixture() -> list[pg.Env]:
    """Each game comes once for each share that it has."""
    make = pg.make
    rich = {"start_money": 80, "house_costs": [15, 20, 30], "plants": {13: {"powers": 3}}}
    short = {"start_money": 40, "end_cities": 12, "step2_cities": 5, "house_costs": [8, 12, 15]}
    poor = {"income": [8 + 8 * cities for cities in range(15)], "end_cities": 13, "max_plants": 4}
    shares = {
        make("paper"): 34,
        make("paper", num_players=5): 1,
        make("classic", "germany"): 3,
        make("classic", "germany", 5): 2,
        make("classic", "usa", 2): 1,
        make("classic", "usa", 5): 1,
        make("classic", "uk-ireland"): 1,
        make("classic", "russia"): 1,
        make("classic", "china", 5): 2,
        make("classic", "japan", 5): 1,
        make("classic", "india", 5): 1,
        make("classic", "korea", 5): 1,
        make("classic", "australia", 5): 1,
        make("classic", "spain-portugal", 5): 1,
        make("classic", "central-europe", 5): 1,
        make("classic", "baden-wurttemberg", 5, hidden_money=True): 1,
        make("classic", "northern-europe", 6): 1,
        make("recharged", "germany", 2): 1,  # with the Trust
        make("recharged", "usa", bids="any"): 1,
        make("recharged", "quebec", 3, bids="any"): 1,
        make("recharged", "benelux", 5, hidden_money=True, regions="draft"): 1,
        make("paper", generated_board(1), 3, figures=rich): 1,
        _with_other_fuel("classic", 2, 4, short): 1,
        _with_other_fuel("recharged", 3, 6, poor): 1,
        _with_other_fuel("classic", 4, 5, {}): 1,
        _with_other_fuel("classic", 5, 5, {}): 1,
        _with_other_fuel("classic", 6, 5, {}): 1,
    }
    return [env for env, share in shares.items() for _ in range(share)]


def _with_other_fuel(rules: str, seed: int, players: int, figures: dict[str, Any]) -> pg.Env:
    """A generated map. Its supply of each fuel is drawn at random, so that it copies no board."""
    board, random = generated_board(seed), np.random.default_rng([seed, players])
    usual = np.transpose(pg.make(rules, board, players).figures["refill"])
    refill = np.rint(usual * random.uniform(*_REFILL_FACTOR, (len(usual), 1))).astype(int)
    start = {fuel: int(random.integers(*ends, endpoint=True)) for fuel, ends in _FUEL_START.items()}
    supply = {"fuel_start": start, "refill": dict(zip(start, refill.tolist(), strict=True))}
    return pg.make(rules, board, players, figures=figures | supply)


def generated_board(seed: int) -> dict[str, Any]:
    """A map of six regions, some cheap and some dear, in the layout of a board file."""
    random = np.random.default_rng(seed)
    corners = list(itertools.product(*map(range, _GRID)))
    region_of = np.repeat(np.arange(len(corners)), _CITIES_IN_A_REGION)
    points = np.full((len(region_of), 2), np.inf)
    for city, region in enumerate(region_of):
        places = corners[region] + random.random((_CANDIDATES, 2))
        nearest = np.linalg.norm(places[:, None] - points[None], axis=-1).min(axis=1)
        points[city] = places[nearest.argmax()]

    # A region has its own roads too, so that it holds together when its neighbours are not in play.
    pairs = _neighbours(points, np.arange(len(points)))
    for own in np.split(np.arange(len(points)), len(corners)):
        pairs |= _neighbours(points, own)
    terrain = random.uniform(*_COST_OF_A_REGIONS_WIDTH, len(corners))[region_of]

    def cost(a: int, b: int) -> int:
        return round(float(np.linalg.norm(points[a] - points[b]) * (terrain[a] + terrain[b]) / 2))

    return {
        "version": 2,
        "name": f"Generated {seed}",
        "rules": ["paper", "classic", "recharged"],
        "regions": [f"Region {region}" for region in range(len(corners))],
        "cities": [
            {"name": f"City {city}", "region": f"Region {region}"}
            for city, region in enumerate(region_of)
        ],
        "connections": [[f"City {a}", f"City {b}", cost(a, b)] for a, b in sorted(pairs)],
    }


def _neighbours(points: np.ndarray, cities: np.ndarray) -> set[tuple[int, int]]:
    """The Gabriel graph, which is connected: pairs whose circle holds no other of the `cities`."""
    squares = ((points[cities, None] - points[None, cities]) ** 2).sum(axis=-1)
    return {
        (int(cities[a]), int(cities[b]))
        for a, b in itertools.combinations(range(len(cities)), 2)
        if (squares[a] + squares[b]).min() >= squares[a, b]
    }
