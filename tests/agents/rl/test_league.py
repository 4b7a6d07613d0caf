"""Who the learner meets under each scheme."""

import jax.numpy as jnp
import numpy as np
import pytest

from agents.rl.config import Config
from agents.rl.league import Scheme


class Season:
    """A league in which a policy is the number of the update that made it."""

    def __init__(self, **settings):
        self.scheme, self.updates = Scheme(Config(**settings)), 0
        self.league = self.scheme.start(jnp.float32(0))

    def update(self, games=0, wins=0, seated=0):
        self.updates += 1
        counts = (np.zeros(self.scheme.size) + count for count in (games, wins, seated))
        self.league = self.scheme.after_update(self.league, jnp.float32(self.updates), *counts)

    @property
    def chances(self):
        return np.asarray(self.scheme.chances(self.league, 0.5, range(len(self.scheme.named))))

    @property
    def past(self):
        """The generations that get new games."""
        return sorted(self.league.past[self.chances[self.scheme.first_past :] > 0].tolist())


def test_the_scheme_follows_from_the_opponents_unless_it_is_named():
    assert Season().chances.tolist() == [1]
    assert Season(opponents=["expert", "osla", "random"]).chances.tolist() == [0, 1]


def test_the_ensemble_takes_its_opponents_in_turn():
    season, met = Season(scheme="ensemble", opponents=["a", "b", "c"], turn_length=2), []
    for _ in range(8):
        met.append(season.scheme.names[season.chances.argmax()])
        assert season.chances.max() == 1
        season.update()
    assert "".join(met) == "aabbccaa"


def test_the_learner_meets_its_latest_generations():
    season, met = Season(scheme="generations", past_policies=2, turn_length=2), []
    for _ in range(4):
        met.append(season.past)
        assert season.chances[0] == 0
        season.update()
        season.update()
    assert met == [[0], [0, 2], [2, 4], [4, 6]]


def test_a_generation_is_not_replaced_while_a_game_against_it_goes_on():
    season = Season(scheme="generations", past_policies=1, turn_length=1)
    season.update()
    for _ in range(3):
        season.update(seated=[0, 1, 0])
        assert season.league.past.tolist() == [0, 1]
        assert season.past == [1]
    season.update(seated=[0, 0, 9])
    assert season.past == [5]


def test_the_league_favours_those_that_beat_the_learner_and_forgets_nobody():
    season = Season(scheme="league", opponents=["weak", "strong"], past_policies=1)
    season.update(games=1000, wins=[250, 1000, 100, 500, 0])
    itself, weak, strong, past, empty = season.chances
    assert (itself, empty, season.chances.sum()) == pytest.approx((0.5, 0, 1))
    assert 0 < 10 * weak < past < strong / 2


def test_opponents_who_are_absent_from_a_table_leave_their_games_to_the_others():
    season = Season(scheme="league", opponents=["a", "b", "c"], past_policies=1)
    chances = season.scheme.chances(season.league, 0.5, present=[0])
    assert chances.tolist() == [0.5, 0.25, 0, 0, 0.25, 0]
