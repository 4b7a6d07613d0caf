"""Counts of how an agent plays: its fuels, plants, cities and prices."""

from typing import NamedTuple

import numpy as np
from scipy import stats

import powergrid_jax as pg

from ...arena.schedule import Results
from .ledger import NONE, Ledger, numbered


class Seats(NamedTuple):
    """A row for each seat that an agent held in a game. The rest is as in `Ledger`."""

    wins: np.ndarray
    seat: np.ndarray
    rounds: np.ndarray
    ledger: Ledger

    @staticmethod
    def of(results: Results, ledger: Ledger, agent: int) -> "Seats":
        games, seats = np.nonzero(results.seating == agent)
        by_game = "in_play", "fuels"
        own = Ledger(
            *(
                field[games] if name in by_game else field[games, seats]
                for name, field in ledger._asdict().items()
            )
        )
        return Seats(results.wins[games, seats], seats, results.rounds[games], own)

    @property
    def steps(self) -> np.ndarray:
        """Its moves, forced ones included: the paper's length of an episode."""
        return self.ledger.counts.sum(axis=1)


class ChiSquare(NamedTuple):
    expected: np.ndarray
    residuals: np.ndarray  # standardised, as in the paper
    statistic: float
    p: float


def chi_square(observed: np.ndarray, deck: np.ndarray) -> ChiSquare:
    """Against the guess that every plant of the deck runs equally often."""
    expected = observed.sum() * deck / deck.sum()
    if not observed.any():
        return ChiSquare(expected, np.full(len(deck), np.nan), np.nan, np.nan)
    some = deck > 0
    test = stats.chisquare(observed[some], expected[some])
    residuals = (observed - expected) / np.sqrt(np.where(some, expected, np.nan))
    return ChiSquare(expected, residuals, float(test.statistic), float(test.pvalue))


class Strategy:
    """Totals over the seats. Arrays go by `plants`, `kinds`, `regions` or the cities."""

    def __init__(self, env: pg.Env, seats: Seats) -> None:
        self.seats, self.count, ledger = seats, len(seats.wins), seats.ledger
        absent = [NONE, *env.figures["left_out"]]
        self.plants = np.setdiff1d(numbered(env, "auction"), absent)
        self.kinds = [*env.fuels[:-1], "hybrid", env.fuels[-1], "renewable"]
        mines = env.special_rules.get("mines", {}).get("plants", ())
        self.kinds += ["mine"] if mines else []
        self.regions = env.regions
        self.city_regions = np.array([self.regions.index(city["region"]) for city in env.cities])

        def by(kind: str, numbers: np.ndarray) -> np.ndarray:
            return ledger.counts @ (numbered(env, kind)[:, None] == numbers).astype(np.float32)

        runs = by("run", self.plants).astype(int)
        self.runs = runs.sum(axis=0)
        self.opened = by("auction", self.plants).astype(int).sum(axis=0)
        self.builds = by("build", np.arange(len(env.cities))).astype(int).sum(axis=0)
        self.prices = ledger.prices[:, self.plants]
        self.city_games = ledger.in_play.sum(axis=0)

        fuels = ledger.fuels[:, self.plants]
        one_fuel = np.array([self.kinds.index(fuel) for fuel in env.fuels])[fuels.argmax(axis=-1)]
        others = self.kinds.index("renewable"), one_fuel, self.kinds.index("hybrid")
        is_mine = np.isin(self.plants, mines)
        kinds = np.where(is_mine, len(self.kinds) - 1, np.choose(fuels.sum(axis=-1), others))
        is_kind = kinds[..., None] == np.arange(len(self.kinds))
        self.plant_kinds = [self.kinds[kind] for kind in is_kind.sum(axis=0).argmax(axis=-1)]
        # The plants that can run. Regions can change a plant's fuel.
        self.deck = is_kind[:, ~is_mine].sum(axis=1).mean(axis=0)
        self.kind_runs = np.einsum("sp,spk->k", runs, is_kind)

    @property
    def region_builds(self) -> np.ndarray:
        return np.bincount(self.city_regions, self.builds).astype(int)

    @property
    def region_preference(self) -> np.ndarray:
        """Houses for each of a region's cities in play, over the same for all cities."""
        chances = np.bincount(self.city_regions, self.city_games)
        return ratio(ratio(self.region_builds, chances), self.builds.sum() / chances.sum())

    @property
    def first_regions(self) -> np.ndarray:
        """By seat: that of its first house, or NONE."""
        first = self.seats.ledger.first_city
        return np.where(first == NONE, NONE, self.city_regions[first])


def ratio(some: np.ndarray, of: np.ndarray | float) -> np.ndarray:
    """Not a number where there is nothing to divide by."""
    return some / np.where(of == 0, np.nan, of)
