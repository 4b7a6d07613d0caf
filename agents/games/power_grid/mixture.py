"""The games on which one network learns all rules, numbers of players and table options.

Each costs a compile of its own, so one game varies several things at once. The boards brazil,
france and italy are left out, to measure the network on maps that it never saw.
"""

import itertools
from typing import Any

import numpy as np

import powergrid_jax as pg

_GRID = 3, 2  # of regions
_CITIES_IN_A_REGION = 7
_CANDIDATES = 4  # places for a city, of which it takes the loneliest
_COST_OF_A_REGIONS_WIDTH = 10, 40  # the least and the most


def mixture() -> tuple[list[pg.Env], list[list[str]]]:
    """The games, and the opponents in each. Both come once for each share that they have."""
    make = pg.make
    hidden: dict[str, Any] = {"hidden_money": True}
    any_bids: dict[str, Any] = {"bids": "any"}
    rich = {"start_money": 80, "house_costs": [15, 20, 30], "plants": {13: {"powers": 3}}}
    short = {"start_money": 40, "end_cities": 12, "step2_cities": 5, "house_costs": [8, 12, 15]}
    poor = {"income": [8 + 8 * cities for cities in range(15)], "end_cities": 13, "max_plants": 4}
    refill = {"coal": [4, 4, 4], "oil": [2, 3, 4], "garbage": [3, 4, 3], "uranium": [2, 2, 3]}
    other_fuel = {"fuel_start": {"coal": 21, "garbage": 9, "uranium": 4}, "refill": refill}
    scarce = {"fuel_start": {"coal": 16, "oil": 13, "garbage": 8}}
    slow = {"coal": [4, 5, 5], "oil": [3, 4, 5], "garbage": [4, 5, 6], "uranium": [1, 2, 2]}
    shares = {
        make("paper"): 17,  # the first two are home games of champion-v1
        make("classic", "usa"): 2,
        make("classic", "usa", 2): 1,
        make("classic", "germany"): 2,
        make("classic", "japan"): 1,
        make("classic", "uk-ireland"): 1,
        make("classic", "india", 5): 2,
        make("classic", "korea", 5): 1,
        make("classic", "baden-wurttemberg", 5, **hidden): 2,
        make("classic", "central-europe", 5): 2,
        make("classic", "russia", 5): 1,
        make("classic", "spain-portugal", 5): 1,
        make("classic", "northern-europe", 6): 1,
        make("recharged", "benelux", 5, **hidden): 1,
        make("recharged", "china", 5): 1,
        make("recharged", "australia", 5): 1,
        make("recharged", "central-europe", 3, regions="draft", **any_bids): 1,
        make("recharged", "quebec", **any_bids): 1,
        make("paper", generated_board(1), 5, figures=rich): 1,
        make("classic", generated_board(2), 4, figures=short): 1,
        make("recharged", generated_board(3), 6, figures=poor): 1,
        make("classic", generated_board(4), 4, figures=other_fuel): 1,
        make("classic", generated_board(5), 5, figures=scarce): 3,
        make("classic", generated_board(6), 5, figures={"refill": slow}): 2,
    }
    games = [env for env, share in shares.items() for _ in range(share)]
    # A network in the other seats costs far more than a script.
    at_home, homes = [*["expert"] * 6, "champion-v1"], list(shares)[:2]
    return games, [at_home if env in homes else ["expert"] for env in games]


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
