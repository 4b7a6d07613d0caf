"""`train`, with a user's network, observation, reward, start, agents and game."""

import functools
import json
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pgx
import pytest

import agents
import powergrid_jax as pg
from agents.core.formats import CHECKPOINT
from agents.core.tensorfiles import TensorFile
from agents.run_setup import RunSetup
from agents.runs.loop import Loop
from agents.training import prepare
from tests import bots
from tests.games import Nim
from tests.paths import FIXTURES

QUICK = {"num_envs": 32, "total_steps": 2000, "evaluations": 0, "stagger": False, "progress": False}


def returning(outputs):
    class Net(nn.Module):
        @nn.compact
        def __call__(self, observation):
            return outputs(nn.Dense(8)(observation))

    return Net()


class Normed(nn.Module):
    @nn.compact
    def __call__(self, observation):
        return nn.BatchNorm(use_running_average=True)(observation[:3]), observation[0]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"network": returning(lambda x: x[:3])}, r"must return \(logits, value\), not float32"),
        ({"network": returning(lambda x: (x, x[0]))}, r"logits of .* shape \(3,\), not .* \(8,\)"),
        ({"network": returning(lambda x: (x[:3], x))}, "one for each of the 2 seats"),
        ({"network": Normed()}, "keeps batch_stats"),
        ({"network": 7}, "a name or a flax module"),
        ({"network": "scoring"}, "unknown `network` 'scoring' for Nim"),
        ({"network": bots.Small, "hidden": 9}, "for the built-in networks"),
        ({"reward": lambda state, action, after: 1.0}, r"`reward` returns.* shape \(2,\)"),
        ({"reward": "paper"}, "must be a function"),
        ({"observe": lambda state, seat: None}, "observe must return arrays"),
        ({"observe": "observe_parts"}, "offers no observation 'observe_parts'"),
        ({"start": lambda key: 5}, "start returns a int that lacks"),
        ({"start": [Nim().init] * 2}, "one for each game"),
        ({"opponents": [lambda key, state: state.rewards]}, "must be one whole number"),
        ({"shaping": 1}, "has no `shaping`"),
        ({"also_players": 3}, "pass a list of games"),
        ({"num_env": 8}, "unknown setting 'num_env'; did you mean 'num_envs'"),
        ({"epochs": "2"}, "`epochs` must be a whole number"),
        ({"resume": True}, "no checkpoint"),
    ],
)
def test_a_mistake_is_named_before_anything_compiles(keywords, message, tmp_path, monkeypatch):
    monkeypatch.delattr(Loop, "compile")
    with pytest.raises(ValueError, match=message):
        agents.train(Nim(), out=tmp_path / "run", **keywords)
    assert not list(tmp_path.iterdir())


def test_games_that_one_set_of_weights_cannot_play_are_refused():
    boards = [pg.make("classic", board, 3) for board in ("usa", "russia")]
    with pytest.raises(
        ValueError, match=r"cannot play both classic on usa.* and classic on russia"
    ):
        agents.train(boards, network="flat")


@pytest.mark.parametrize(("kinds", "progress"), [(5, True), (5, False), (1, True)])
def test_checking_many_kinds_of_game_shows_progress(kinds, progress, capsys):
    nim = Nim()
    starts = [functools.partial(nim.at, stones, 0) for stones in range(5, 5 + kinds)]
    with prepare([nim] * kinds, start=starts, progress=progress):
        assert ("Checking" in capsys.readouterr().err) == (progress and kinds > 1)


def test_a_first_policy_brings_its_network_and_its_kind_of_observation(tmp_path):
    flat = {"network": "flat", "hidden": 2, "num_players": 3}
    trainer = RunSetup(None, flat | {"observation": "paper"}, None).trainer()
    ones = jax.tree.map(
        lambda leaf: np.ones((1, *leaf.shape), leaf.dtype), trainer.network.param_shapes
    )
    trainer.agent(ones, 0).policy.write(tmp_path / "policy", {})
    setup = RunSetup(None, {"init_from": tmp_path / "policy"}, None)
    assert (setup.config.game["observation"], setup.config.hidden) == ("paper", (2,))
    assert setup.first_params()["params"]["trunk_0"]["kernel"].shape == (671, 2)
    with pytest.raises(ValueError, match="needs the same features"):
        RunSetup(
            None, {"init_from": tmp_path / "policy", "observation": "full"}, None
        ).first_params()


@pytest.mark.slow
def test_a_users_parts_are_used_and_recorded_and_never_imported_from_a_file(tmp_path, monkeypatch):
    def takes_one(state, action, after):
        return (jnp.arange(2) == state.current_player) * (action == 0)

    def observe(state, seat):
        return jnp.array([state.stones / 9, 1.0])

    def start(key):
        return Nim().at(9)

    own = {"network": bots.Small(3), "observe": observe, "reward": takes_one, "start": start}
    settings, rows = QUICK | {"total_steps": 6000, "entropy_coef": 0.0, "out": tmp_path}, []
    before = dict(jax.config.values), signal.getsignal(signal.SIGINT)
    with ThreadPoolExecutor() as pool:
        run = pool.submit(agents.train, Nim(), on_update=rows.append, **own, **settings).result()
    assert (dict(jax.config.values), signal.getsignal(signal.SIGINT)) == before
    assert rows == run.metrics
    assert rows[0]["mean_return"] < 2 < 4 < rows[-1]["mean_return"] <= 5

    monkeypatch.setitem(sys.modules, "tests.bots", None)  # so that any import fails
    with pytest.raises(ValueError, match=r"own network and observe.*:network=tests.bots:Small,obs"):
        agents.load(tmp_path, Nim())
    with pytest.raises(ValueError, match=r"give tests\.bots:Small as `network`"):
        agents.train(Nim(), out=tmp_path, resume=True)
    with pytest.raises(ValueError, match="has your own reward"):
        agents.train(Nim(), out=tmp_path, resume=True, **own | {"reward": None})
    monkeypatch.undo()

    loaded = agents.load(f"{tmp_path}:network=tests.bots:Small", Nim(), observe=observe)
    assert loaded.metadata.custom == ("network", "observe", "reward", "start")
    np.testing.assert_array_equal(*(jnp.hstack(p.judge(start(0))) for p in (loaded, run.policy)))
    more = agents.train(Nim(), out=tmp_path, resume=True, total_steps=7000, **own)
    assert more.metrics[: len(rows)] == rows != more.metrics


def modern():
    from flax import nnx  # where a new JAX breaks it, only this test fails

    class Modern(nnx.Module):
        def __init__(self):
            self.layer = nnx.Linear(12, 4, rngs=nnx.Rngs(0))

        def __call__(self, observation):
            outputs = self.layer(observation)
            return outputs[:3], outputs[3]

    return Modern()


@pytest.mark.slow
def test_one_policy_learns_a_list_of_games_against_a_host_agent_and_can_search():
    asked = []

    @agents.host_agent
    def greedy(position, seat, legal):
        asked.append(len(legal))
        return legal[-1]

    settings = QUICK | {"total_steps": 4000, "learning_rate": 0.03}
    run = agents.train([Nim(2), Nim(3)], network=modern(), opponents=greedy, **settings)
    first, *_, last = (row["results"]["<greedy>"] for row in run.metrics)
    assert last["wins"] / last["games"] > first["wins"] / first["games"] + 0.15
    replies = run.metrics[-1]["moves"] - run.metrics[-1]["steps"]
    assert (min(asked), 0.7 * replies < len(asked) <= replies) == (2, True)
    search = agents.load("search", Nim(), policy=run.policy)
    assert agents.match(Nim(), [search, greedy], games=8).win_rates[0] > 0.7


@pytest.mark.slow
def test_an_opponents_exception_or_illegal_move_stops_the_training():
    @agents.host_agent
    def broken(position, seat, legal):
        raise KeyError("mine")

    def cheat(key, state):
        return 2

    with pytest.raises(KeyError, match="mine"):
        agents.train(Nim(), opponents=broken, **QUICK)
    with pytest.raises(ValueError, match=r"<cheat> in seat . played an illegal move, 'three'"):
        agents.train(Nim(), opponents=cheat, max_wait=0, **QUICK)


@pytest.mark.exhaustive
def test_a_game_of_pgx_has_the_protocol():
    game = pgx.make("tic_tac_toe")
    run = agents.train(game, num_envs=256, total_steps=100_000, evaluations=0)
    assert agents.match(game, [run.policy, "random"], games=256).intervals[0][0] > 0.7


@pytest.mark.exhaustive
def test_a_users_network_learns_two_boards_beside_a_host_agent_and_plays_a_third():
    class Pooled(nn.Module):
        env: pg.Env

        @nn.compact
        def __call__(self, parts):
            builds = self.env.part_actions["cities"]
            others = nn.Dense(self.env.num_actions - len(builds))(parts["table"])
            logits = jnp.insert(others, builds[0], nn.Dense(1)(parts["cities"])[:, 0])
            return logits, nn.Dense(1)(parts["table"])

    *homes, away = (pg.make("classic", b, 2, max_rounds=3) for b in ("usa", "quebec", "germany"))
    own = {"network": Pooled, "observe": homes[0].observe_parts, "opponents": bots.last}
    run = agents.train(homes, **own, **QUICK)
    assert sum(row["games"] for row in run.metrics) > 0
    result = agents.match(away, [run.policy, "random"], games=4)
    assert result.notes == ["policy plays away from home: it was trained with board=usa."]


@pytest.mark.slow
def test_ctrl_c_saves_the_run_and_hands_it_over(tmp_path, monkeypatch):
    compute, calls = Loop._compute, []

    def interrupted(loop):
        calls.append(loop)
        if len(calls) == 2:
            signal.raise_signal(signal.SIGINT)
        return compute(loop)

    monkeypatch.setattr(Loop, "_compute", interrupted)
    with pytest.raises(agents.Interrupted) as caught:
        agents.train(Nim(), out=tmp_path / "broken", **QUICK)
    assert [row["update"] for row in caught.value.result.metrics] == [1, 2]
    resumed = agents.train(Nim(), out=tmp_path / "broken", resume=True)
    whole = agents.train(Nim(), **QUICK)
    jax.tree.map(np.testing.assert_array_equal, resumed.policy.params, whole.policy.params)


@pytest.mark.parametrize("version", [2, 3, 4, 5])
def test_a_policy_of_format_2_and_a_checkpoint_of_format_2_to_5_open(version, tmp_path):
    run = shutil.copytree(FIXTURES / "run-v2", tmp_path / "run")
    shutil.copy(FIXTURES / f"run-v{version}" / "checkpoint.safetensors", run)
    expected = json.loads((run / "expected.json").read_text())
    policy = agents.load(run, Nim(), network=bots.Small)
    np.testing.assert_allclose(policy.judge(Nim().at(6))[0], expected, atol=1e-5)
    with prepare(Nim(), out=run, resume=True, network=bots.Small) as loop:
        (games,) = loop._checkpoint.restore(loop.trainer.shapes()).games
        assert (games.returns.shape, games.totals.shape) == ((1, 4), (1, 4, 2))
        assert loop.trainer.config.names_version == version - 1


def test_a_policy_of_format_3_and_a_checkpoint_of_format_6_keep_their_revision(tmp_path):
    run, env = (
        shutil.copytree(FIXTURES / "run-v6", tmp_path / "run"),
        pg.make("recharged", "usa", 2),
    )
    assert not agents.load(run, env).away
    assert "revision" in agents.load(run, pg.make("recharged", "usa", 2, revision=1)).away
    with prepare(None, out=run, resume=True) as loop:
        (games,) = loop._checkpoint.restore(loop.trainer.shapes()).games
        assert games.batch.states.special["trust_houses_left"].shape == (1, 4)


def test_a_league_of_format_4_keeps_its_later_opponents_to_its_first_games():
    arrays = {f"games/{n}/number": np.zeros(1) for n in range(3)} | {"key": np.zeros((1, 2))}
    config = {"opponents": ["expert", "random"], "league_games": 2}
    migrated = CHECKPOINT.migrations[3](TensorFile(FIXTURES, arrays, {"config": config}))
    assert migrated.about["config"]["opponents_by_game"] == [[0, 1], [0, 1], [0]]
