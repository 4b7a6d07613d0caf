"""How often the ratings' intervals hold the truth, in round robins drawn by Luce's model."""

import numpy as np
import pytest

from agents.arena import round_robin
from agents.arena.ratings import rate
from agents.arena.schedule import Results

FIELDS = {
    "two equal": ([0, 0], 4),
    "two unequal": ([150, -150], 2),
    "three equal": ([0, 0, 0], 3),
    "five far apart": ([800, 700, 100, -600, -1000], 6),
}


def drawn(true, players, deals, alike, generator):
    """The share `alike` of a deal's games is decided by one and the same draw."""
    games = round_robin.schedule(len(true), players, deals)
    shared, own = generator.random(deals)[games.deals], generator.random(len(games.deals))
    luck = np.where(generator.random(len(own)) < alike, shared, own)
    seats = np.argsort(games.seating, axis=1)
    chances = 10 ** (np.array(true)[np.sort(games.seating, axis=1)] / 400)
    place = (chances.cumsum(axis=1) > (luck * chances.sum(axis=1))[:, None]).argmax(axis=1)
    winners, none = seats[np.arange(len(luck)), place], np.zeros(len(luck), int)
    places = (np.arange(players) != winners[:, None]).astype(int)
    return Results(games.seating, places, none, none > 0, {}), games.deals


def coverage(field, deals, alike, trials):
    """By agent."""
    (true, players), generator = FIELDS[field], np.random.default_rng(deals)
    found = [rate(*drawn(true, players, deals, alike, generator), seed) for seed in range(trials)]
    return np.mean([(r.low <= true) & (true <= r.high) for r in found], axis=0)


@pytest.mark.parametrize(("field", "alike"), [("two equal", 0), ("two unequal", 1)])
def test_the_intervals_hold_the_truth_with_two_deals(field, alike):
    assert coverage(field, 2, alike, trials=25).min() >= 0.95


@pytest.mark.exhaustive
@pytest.mark.parametrize("deals", [2, 8, 50])
@pytest.mark.parametrize("alike", [0, 0.5, 1])
@pytest.mark.parametrize("field", FIELDS)
def test_the_intervals_hold_the_truth_at_every_size(field, alike, deals):
    covered = coverage(field, deals, alike, trials=100)
    print(f"{field}, {alike} alike, {deals} deals: {covered.min():.0%} for the worst agent")
    assert covered.min() >= 0.9  # a true 95% falls below that once in a hundred times


def test_deals_that_are_won_or_lost_whole_give_clopper_and_pearsons_interval():
    games = round_robin.schedule(2, 2, deals=20)
    places = (games.seating != (games.deals >= 14)[:, None]).astype(int)
    none = np.zeros(len(places), int)
    ratings = rate(Results(games.seating, places, none, none > 0, {}), games.deals)
    shares = 1 / (1 + 10 ** (-2 * np.array([ratings.low[0], ratings.high[0]]) / 400))
    assert shares == pytest.approx([0.457, 0.881], abs=0.02)  # for 14 of 20
    assert 0.9 < ratings.ahead[0, 1] == pytest.approx(1 - ratings.ahead[1, 0])
