"""The suite's statistics, and its frozen tasks."""

import dataclasses
import hashlib

import numpy as np
import pytest
from scipy import special, stats

from agents.suite import scores
from powergrid_jax.agents import suite
from tests.variants import only

# Of how the strongest script's games against each script end, in two deals. A change that fails
# here changes a task, and needs a new id.
PINNED = {
    "paper-4p-v1": "06787a2a4f37",
    "wbc-5p-v1": "904920e1a75c",
    "transfer-4p-v1": "e0a22c47a541",
    "trains-2p-v1": "966384212a80",
}


def test_the_interquartile_mean_is_scipys_trimmed_mean():
    for seeds in range(1, 12):
        values = np.random.default_rng(seeds).random((3, seeds))
        expected = stats.trim_mean(values, 0.25, axis=1)
        np.testing.assert_allclose(scores.interquartile_mean(values), expected)


def coverage(luck_of_training, trials, seeds=5):
    """Of the true interquartile mean. Seeds differ, some deals suit all, and games are luck."""
    generator, rivals = np.random.default_rng(0), np.array([4.0, 2.0, -0.5, -1.3])[:, None]

    def chances(count, deals):
        by_seed = luck_of_training(generator, (count, 1, 1))
        return special.expit(rivals + by_seed + generator.normal(0, 0.4, (len(rivals), deals)))

    truth = scores.interquartile_mean(chances(4000, 500).mean(axis=(1, 2)))
    found = (
        scores.interval_over_seeds(generator.binomial(4, chances(seeds, 60)) / 4)
        for _ in range(trials)
    )
    return np.mean([low <= truth <= high for low, high in found])


LUCK = {
    "small": lambda generator, shape: generator.normal(0, 0.1, shape),
    "large": lambda generator, shape: generator.normal(0, 0.8, shape),
    "failures": lambda generator, shape: (
        generator.normal(0, 0.1, shape) - 2 * (generator.random(shape) < 0.15)
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("luck", LUCK)
def test_with_five_seeds_the_interval_covers(luck):
    assert coverage(LUCK[luck], trials=200) >= 0.92


def test_one_policys_interval_covers_the_luck_of_the_deals():
    generator, chances = np.random.default_rng(0), np.array([1, 0.9, 0.4, 0.2])[:, None, None]
    found = [
        suite.Score(("a", "b", "c", "d"), 1.0 * (generator.random((4, 60, 4)) < chances))
        for _ in range(1000)
    ]
    assert 0.93 < np.mean([s.interval[0] < chances.mean() < s.interval[1] for s in found]) < 0.97


def test_the_tasks_are_frozen():
    found = {
        name: (suite.task(name).budget, suite.task(name).env.settings["revision"])
        for name in suite.TASKS
    }
    assert found == {
        "paper-4p-v1": (50_000_000, 1),
        "paper-4p-raw-v1": (50_000_000, 1),
        "wbc-5p-v1": (30_000_000, 2),
        "transfer-4p-v1": (40_000_000, 2),
        "trains-2p-v1": (8_000_000, 1),
    }
    raw, usual = suite.task("paper-4p-raw-v1"), suite.task("paper-4p-v1")
    assert (raw.env, raw.rivals, raw.large_budget) == (usual.env, usual.rivals, 1_250_000_000)


def moves_of_rivals(task):
    """Hashes the scripts' games. test_champions.py pins the moves of the networks."""
    scripts = tuple(name for name in task.rivals if not name.startswith("champion"))
    task = dataclasses.replace(task, rivals=scripts)
    played = task.play(scripts[-1], 2 * len(task.scored_games) * task.env.num_players, False)
    ends = [[own.places, own.rounds, *own.details.values()] for own in played]
    return hashlib.sha256(
        repr([[part.tolist() for part in end] for end in ends]).encode()
    ).hexdigest()[:12]


@pytest.mark.slow
@pytest.mark.parametrize("name", only(["paper-4p-v1", "wbc-5p-v1", "trains-2p-v1"], PINNED))
def test_the_deals_and_the_scripts_moves_are_pinned(name):
    assert moves_of_rivals(suite.task(name)) == PINNED[name]
