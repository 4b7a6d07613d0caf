"""The expert on the boards whose special rules bring new choices."""

import functools

import jax
import numpy as np
import pytest

import agents
import powergrid_jax as pg
from tests.helpers import LATER_BOARDS, deal
from tests.variants import only

GAMES = 64
pytestmark = pytest.mark.slow


class Expert:
    """One program for each board serves all the tests, as compiling is what takes the time."""

    def __init__(self, board):
        self.env = env = pg.make("classic", board, max_rounds=30)
        act = agents.load("expert", env)

        def move(key, state, at_random):
            action = jax.numpy.where(at_random, env.random_action(key, state), act(key, state))
            return env.step(state, action), action

        self._move = jax.jit(jax.vmap(move))

    def move(self, states, number=0, at_random=None):
        keys = jax.random.split(jax.random.key(number), GAMES)
        return self._move(keys, states, np.zeros(GAMES, bool) if at_random is None else at_random)

    def choice(self, **position):
        """In round 4, with seat 3 to move."""
        state = self.env.from_position({"round": 4, "mover": 3} | position)
        _, actions = self.move(jax.tree.map(lambda leaf: np.stack([leaf] * GAMES), state))
        meaning = self.env.action_meanings[actions[0]]
        if meaning.city is None:
            return self.env.action_names[actions[0]]
        return meaning.kind, self.env.cities[meaning.city]["name"]


expert_on = functools.cache(Expert)


def last(value, others):
    """By seat."""
    return [others] * 3 + [value]


def buys_in_the_better_market(expert):
    def choice(south, north, plants=(20,), uranium=0):
        return expert.choice(
            phase="fuel",
            plants=last(list(plants), []),
            cities=last([0, 1, 2, 3, 4], []),
            fuel_market={"coal": south, "uranium": uranium},
            north_market={"coal": north},
        )

    assert choice(south=12, north=4) == "buy_coal_3"
    assert choice(south=6, north=12) == "buy_north_coal_3"
    assert choice(south=12, north=2) == "buy_coal_3"
    # Coal is cheaper in the north, but only the south has uranium.
    assert choice(south=9, north=12, plants=(4, 23), uranium=10).startswith(("buy_coal", "buy_ura"))


def jumps_where_it_saves_a_route(expert):
    def choice(rivals=([], [], []), **position):
        position |= {"regions": ["east", "centre", "west", "south"], "cities": [*rivals, ["Tokyo"]]}
        return expert.choice(phase="build", plants=last([13, 18], []), **position)

    kind, city = choice(round=1)
    assert kind == "jump"
    assert city in ("Osaka", "Kobe", "Fukuoka")
    # The path to the last start city is free, so it keeps the jump.
    rivals = [["Osaka", "Kobe"], ["Osaka", "Fukuoka"], ["Kobe", "Fukuoka"]]
    assert choice(rivals, money=last(10, 50)) == ("build", "Yokohama")


def crosses_before_the_last_empty_city_is_gone(expert):
    regions = ["ireland", "northern-ireland", "scotland", "north-england"]
    cities = {c["name"]: c["region"] for c in expert.env.cities if c["region"] in regions}
    irish = [name for name, region in cities.items() if "ireland" in region]
    british = [name for name in cities if name not in irish]

    def site(empty):
        taken = british[empty:]
        networks = [taken[0::3], taken[1::3], taken[2::3], irish[:2]]
        position = {"phase": "build", "plants": last([13, 18, 22], []), "regions": regions}
        return expert.choice(cities=networks, **position)[1]

    assert site(empty=len(british) - 3) in irish
    assert site(empty=2) in british[:2]


def buys_a_mine_while_it_can_repay_its_price(expert):
    def choice(size, tokens):
        return expert.choice(
            phase="auction",
            step=2,
            market=[19, 20, 21, 23, 40, 42, 44, 46],
            plants=last([25, 26, 31], []),
            cities=last(list(range(size)), []),
            money=last(90, 50),
            export_market=tokens,
        )

    assert choice(size=7, tokens=2) == "auction_plant_23"
    assert choice(size=15, tokens=12) != "auction_plant_23"


def starts_with_the_fuel_that_may_run_out_and_meets_its_duty(expert):
    def choice(coal, oil):
        return expert.choice(
            phase="fuel",
            step=3,
            plants=[[25], [26], [], [10, 16]],
            cities=last(list(range(5)), []),
            fuel_market={"coal": coal, "oil": oil},
        )

    assert choice(coal=20, oil=4) == "buy_oil_1"
    assert choice(coal=4, oil=20) == "buy_coal_1"
    # Plant 5 comes first among the legal runs, and would burn the coal for one city.
    duty = {"plants": last([5, 10], []), "cities": last([0, 1, 2], [])}
    duty |= {"fuel": last({"coal": 2}, {}), "fuel_market": {"coal": 1}}
    assert expert.choice(phase="bureaucracy", **duty) == "run_10_coal2"


HABITS = {
    "korea": buys_in_the_better_market,
    "japan": jumps_where_it_saves_a_route,
    "uk-ireland": crosses_before_the_last_empty_city_is_gone,
    "australia": buys_a_mine_while_it_can_repay_its_price,
    "india": starts_with_the_fuel_that_may_run_out_and_meets_its_duty,
}


@pytest.mark.parametrize("board", only(["korea", "japan"], LATER_BOARDS))
def test_the_expert_uses_the_boards_own_moves(board):
    HABITS[board](expert_on(board))


@pytest.mark.parametrize("board", only(["korea", "japan"], LATER_BOARDS))
def test_experts_finish_in_good_time_and_beat_random_players(board):
    """In the first half of the games every seat is an expert, and in the rest only one."""
    expert, games = expert_on(board), np.arange(GAMES)
    states, alone = deal(expert.env, GAMES), games >= GAMES // 2
    for number in range(4000):
        at_random = alone & (np.asarray(states.current_player) != games % 4)
        states, _ = expert.move(states, number, at_random)
        assert not np.asarray(states.illegal).any()
        if np.asarray(states.terminated).all():
            break
    assert np.asarray(states.terminated).all()
    assert np.asarray(states.round)[~alone].mean() <= 12
    assert np.asarray(states.winners)[games, games % 4][alone].mean() >= 0.95
