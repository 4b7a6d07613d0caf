"""`compare`, `record`, `start=` and the rows of a match."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import powergrid_jax as pg
from agents.arena.comparison import paired_interval
from agents.arena.schedule import Results
from powergrid_jax import agents
from powergrid_jax.agents import rl
from tests.games import Nim

QUIET = {"progress": False}


def perfect(key, state):
    return jnp.maximum(state.stones % 4, 1) - 1


def anywhere(key):
    return Nim().at(jax.random.randint(key, (), 2, 12), key=key)


def test_a_match_starts_where_it_is_told_and_gives_a_row_for_each_game():
    env = Nim()
    result = agents.match(
        env, [perfect, "random"], 8, start=lambda key: env.at(3, key=key), **QUIET
    )
    rows = result.by_game
    assert (rows["deal"].tolist(), rows["seats"][:2].tolist()) == (list(range(8)), [[0, 1], [1, 0]])
    assert rows["places"][::2].tolist() == [[0, 1]] * 4  # it moves first, and takes all three
    assert rows["wins"].sum(axis=0).tolist() == result.wins
    with pytest.raises(ValueError, match="`start` must be a function of a key"):
        agents.match(env, ["random"] * 2, start=env.at(3))

    entrants = {"perfect": perfect, "random": "random"}
    ranking = agents.round_robin(env, entrants, 8, start=lambda key: env.at(1, key=key), **QUIET)
    assert ranking.wins_per_seat == {"perfect": 0.5, "random": 0.5}
    assert [row["games"] for row in ranking.table] == list(ranking.games.values()) == [16, 16]


@pytest.mark.slow
def test_a_match_from_a_position_saves_its_games(tmp_path):
    env, position = pg.make(num_players=3), {"round": 9, "phase": "bureaucracy", "step": 2}
    position["cities"] = [[], list(range(17)), []]

    def start(key):
        return env.from_position(position, key)

    agents.match(env, ["random"] * 3, 3, start=start, save=tmp_path, **QUIET)
    assert pg.load_game(tmp_path / "game-2.json").actions == ("pass_round",) * 3


def test_a_comparison_is_of_the_same_deals_and_seats():
    gap = agents.compare(Nim(), perfect, "random", games=256, **QUIET)
    alone = [
        agents.match(Nim(), [own, "random"], 256, **QUIET).win_rates[0]
        for own in (perfect, "random")
    ]
    assert (list(gap.win_rates), gap.difference) == (alone, alone[0] - alone[1])
    assert 0.3 < gap.interval[0] < gap.difference < gap.interval[1] < 0.6
    same = agents.compare(Nim(), "random", "random", against=[perfect], games=256, **QUIET)
    assert same.interval[0] < same.difference == 0 < same.interval[1] < 0.01


@pytest.mark.parametrize("shared_luck", [0, 0.9])
def test_the_interval_of_two_equal_agents_covers_zero(shared_luck):
    generator, seating = np.random.default_rng(0), np.tile([0, 1], (200, 1))

    def results(won):
        return Results(seating, np.stack([~won, won], 1).astype(int), won, won & False, {})

    def covers():
        first, second = generator.random((2, 200)) < 0.25
        second = np.where(generator.random(200) < shared_luck, first, second)
        low, high = paired_interval(results(first), results(second))
        return low <= 0 <= high

    assert 0.94 <= np.mean([covers() for _ in range(2000)]) < 0.99


def test_a_record_has_a_row_for_each_decision_of_the_whole_games(tmp_path):
    env, file = Nim(), tmp_path / "games.npz"
    data = agents.record(env, [perfect, "random"], 40, out=file, **QUIET)
    played = agents.match(env, [perfect, "random"], 40, **QUIET).by_game
    stones = data["observation"].argmax(axis=1)
    assert (np.diff(data["game"]) >= 0).all()
    assert stones.min() == 2  # a last stone is forced
    assert data["legal_action_mask"].sum(axis=1).tolist() == np.minimum(stones, 3).tolist()
    is_perfects = data["seat"] == played["seats"][data["game"], 0]
    assert (data["action"] == perfect(None, env.at(stones[:, None]))[:, 0])[is_perfects].all()
    assert data["returns"].tolist() == played["returns"][data["game"], 1 - is_perfects].tolist()
    with np.load(file) as saved:
        assert {name: saved[name].tolist() for name in saved} == {
            n: a.tolist() for n, a in data.items()
        }
    with pytest.raises(ValueError, match="exists already"):
        agents.record(env, [perfect, "random"], out=file)

    short = agents.record(env, [perfect, "random"], 40, max_moves=3, **QUIET)
    assert set(short["game"]) == set(np.flatnonzero(played["rounds"] <= 3)) != set(range(40))


@pytest.mark.slow
def test_a_network_that_is_cloned_from_a_record_plays_and_is_trained_on(tmp_path):
    env = Nim()
    data, network = (
        agents.record(env, [perfect] * 2, 64, start=anywhere, **QUIET),
        rl.network(env, hidden=[16]),
    )
    params, optimizer = network.init(jax.random.key(0)), optax.adam(0.03)

    def loss(params):
        output = network.apply(params, data["observation"], data["legal_action_mask"])
        return -output.policy.log_prob(data["action"]).mean()

    def step(both, _):
        changes, state = optimizer.update(jax.grad(loss)(both[0]), both[1])
        return (optax.apply_updates(both[0], changes), state), None

    params = jax.lax.scan(step, (params, optimizer.init(params)), length=100)[0][0]
    small = {"num_envs": 64, "total_steps": 4096, "evaluations": 2, "eval_games": 64}
    run = agents.train(env, init_from=rl.policy(network, params), out=tmp_path, **small, **QUIET)
    assert run.table[-1]["win_rates/random"] > 0.85

    heading = (tmp_path / "metrics.csv").read_text().splitlines()[0].split(",")
    assert set(heading) == {name for row in run.table for name in row} > {"win_rate_interval/low"}
    figure = agents.plot(
        {"a": run, "b": [tmp_path, run]}, tmp_path / "a.pdf", metrics=["win_rate", "entropy"]
    )
    assert [(axes.get_ylabel(), len(axes.lines)) for axes in figure.axes] == [
        ("Win rate", 2),
        ("entropy", 2),
    ]
    with pytest.raises(FileExistsError):
        agents.plot(run, tmp_path / "a.pdf")
    with pytest.raises(ValueError, match="did you mean 'entropy'"):
        agents.plot(run, metrics="entropi")
