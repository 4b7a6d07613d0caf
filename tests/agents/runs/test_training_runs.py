"""The trainer's command, the files that it leaves, and loading them."""

import errno
import json
import os
import shutil
import tomllib
from pathlib import Path

import jax
import numpy as np
import pytest
import safetensors.numpy

import agents
import powergrid_jax as pg
from agents import snapshots
from agents.core import folders
from agents.core.names import NAMES_VERSION
from agents.core.policy import Policy
from agents.games.power_grid.spec import PowerGrid
from agents.games.ticket_to_ride.spec import TicketToRide
from agents.ppo.__main__ import main
from agents.rl.config import Config
from agents.runs import plot
from agents.runs.folder import RunFolder
from tests.helpers import Game
from tests.paths import FIXTURES

RUN_V1 = FIXTURES / "run-v1"


def rows(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


@pytest.fixture
def old_run(tmp_path):
    return Path(shutil.copytree(RUN_V1, tmp_path / "run"))


@pytest.mark.slow
def test_a_run_of_format_1_resumes_on_other_devices_and_leaves_all_its_files(old_run):
    before = rows(old_run)
    with (old_run / "metrics.jsonl").open("a") as file:
        file.write(json.dumps(before[-1] | {"update": 99}) + '\n{"update": 10')  # as after a crash
    more = ["--total-steps", str(before[-1]["steps"] + 1000), "--evaluations", "1"]
    assert main(["--out", str(old_run), "--resume", *more]) == 0
    after = rows(old_run)
    assert after[: len(before)] == before
    assert [row["update"] for row in after] == list(range(1, len(after) + 1))
    assert sum(row["illegal"] for row in after) == 0
    assert ["win_rates" in row for row in after[len(before) :]][-2:] == [False, True]
    assert (old_run / "learning_curve.png").read_bytes().startswith(b"\x89PNG")
    old, new = (
        Policy.read(run / "policy.safetensors").weights["params/logits/kernel"]
        for run in (RUN_V1, old_run)
    )
    assert 0 < np.abs(new - old).max() < 0.1, "it goes on from those weights"


def test_a_policy_of_format_1_plays_as_it_did_and_with_any_number_of_players():
    expected = json.loads((RUN_V1 / "expected.json").read_text())
    game = pg.load_game(RUN_V1.parent / "game-v1.json")
    act, key = agents.load(RUN_V1, game.env), jax.random.key(0)
    assert [
        game.env.action_names[act(key, state)] for state in list(game.states())[:100]
    ] == expected
    six = pg.make(num_players=6, reward="paper", observation="paper")
    chances, values = jax.eval_shape(agents.load(RUN_V1, six).judge, jax.eval_shape(six.init, key))
    assert (chances.shape, values.shape) == ((six.num_actions,), (6,))


@pytest.mark.parametrize("options", [{"rules": "classic"}, {"regions": "draft"}])
def test_a_flat_policy_is_refused_in_a_game_with_other_actions(options):
    with pytest.raises(
        ValueError, match=r"does not fit .* needs the same actions, and only one has"
    ):
        agents.load(RUN_V1, pg.make(**options))


def test_a_flat_policy_plays_any_game_with_its_features_and_actions_and_says_if_it_is_away():
    assert agents.load(RUN_V1, pg.make(num_players=3, reward="paper")).traits.away == ""
    away = agents.load(RUN_V1, pg.make(num_players=3, hidden_money=True)).traits.away
    assert away == "trained with hidden_money=False"


def test_a_board_of_the_same_name_with_other_figures_is_away_from_home():
    board = tomllib.loads((FIXTURES / "board-v1.toml").read_text(encoding="utf-8"))
    home, changed = pg.make("classic", board, 2), pg.make("classic", board | {"end_cities": 5}, 2)
    assert PowerGrid(home).differences(home.settings) == {}
    assert PowerGrid(changed).differences(home.settings) == {"board": "another Three Valleys"}


@pytest.mark.parametrize(
    ("evaluated", "title", "rate"),
    [({"win_rates": {"random": 0.5}}, "Win rate", 0.5), ({}, "Win rate in training games", 0.75)],
)
def test_the_curve_shows_evaluations_or_else_training_games(monkeypatch, evaluated, title, rate):
    drawn = []
    monkeypatch.setattr(plot.Figure, "savefig", lambda figure, *_, **__: drawn.append(figure))
    row = {"seed": 0, "steps": 9, "mean_rounds": None, "entropy": 1, "value_loss": 1}
    row["results"] = {"random": {"wins": 3, "games": 4}}
    plot.learning_curve([row | evaluated], "a run", par=0.25)
    wins = drawn[0].axes[0]
    assert (wins.get_title("left"), wins.lines[0].get_xydata().tolist()) == (title, [[9, rate]])


def test_a_run_named_like_a_built_in_agent_is_not_mistaken_for_it(old_run, monkeypatch):
    monkeypatch.chdir(old_run.rename(old_run.with_name("expert")).parent)
    with pytest.raises(ValueError, match="both a run here and a built-in agent"):
        agents.load("expert", pg.make())
    assert snapshots.policy_file(PowerGrid, "./expert").is_file()
    assert snapshots.policy_file(PowerGrid, "expert:") is None


def test_a_run_keeps_its_own_copy_of_its_opponents(old_run, tmp_path):
    weights = shutil.copy(RUN_V1.parent / "expert-v1.json", old_run)
    names = [f"{old_run}:sample=true", f"expert:weights={weights}", "osla"]
    names.append(f"search:simulations=2,policy={old_run}")
    (folder := tmp_path / "with, a comma").mkdir()
    snapshots.keep_agents(PowerGrid, folder, names)
    shutil.rmtree(old_run)
    kept = [snapshots.kept_agent(PowerGrid, folder, names, name) for name in names]
    assert (kept[0].endswith(":sample=true"), kept[2]) == (True, "osla")
    policy, *_ = (agents.load(name, pg.make()) for name in kept)
    assert policy == agents.load(RUN_V1, pg.make(), sample=True)
    assert (folder / "opponent-1").read_bytes() == (FIXTURES / "expert-v1.json").read_bytes()


@pytest.mark.parametrize(
    ("spec", "version", "name", "meant"),
    [
        (PowerGrid, 1, "champion:sample=true", "champion-v1:sample=true"),
        (PowerGrid, 1, "search", "search:policy=champion-v1,simulations=32"),
        (PowerGrid, 1, "search:simulations=4", "search:policy=champion-v1,simulations=4"),
        (PowerGrid, 1, "expert", "expert"),
        (PowerGrid, 2, "champion", "champion-v2"),
        (PowerGrid, 2, "search:budget=8", "search:policy=champion-v2,budget=8,temperature=0"),
        (PowerGrid, 2, "search:policy=champion-v1", "search:policy=champion-v1,temperature=0"),
        (PowerGrid, 5, "search", "search:policy=champion-v3,temperature=0"),
        (PowerGrid, 5, "champion", "champion-v3"),
        (TicketToRide, 2, "champion", "champion-v1"),
        (PowerGrid, 3, "champion", "champion-v3"),
        (PowerGrid, 3, "mcts", "mcts:peek=true"),
        (TicketToRide, 1, "mcts:budget=9", "mcts:budget=9,peek=true"),
        (PowerGrid, 3, "mcts:peek=false", "mcts:peek=false"),
    ],
)
def test_an_old_folder_keeps_the_players_that_its_names_meant(spec, version, name, meant, tmp_path):
    def kept(version):
        return snapshots._read(spec, snapshots.kept_agent(spec, tmp_path, [name], name, version))

    assert kept(version) == snapshots._read(spec, meant)
    assert kept(NAMES_VERSION) == snapshots._read(spec, name)


@pytest.mark.parametrize("spec", [PowerGrid, TicketToRide])
def test_every_earlier_version_of_the_names_has_its_champion(spec):
    assert list(spec.former_champions) == list(range(1, NAMES_VERSION))
    assert set(spec.former_champions.values()) <= set(spec.other_champions)


def test_a_kept_agent_is_found_in_a_folder_named_after_its_settings(tmp_path):
    folder, names = tmp_path / "lr=0.1,seed=1", [f"search:simulations=4,policy={RUN_V1}"]
    folder.mkdir()
    snapshots.keep_agents(PowerGrid, folder, names)
    assert (
        snapshots.policy_file(PowerGrid, snapshots.kept_agent(PowerGrid, folder, names, names[0]))
        == folder / "opponent-0"
    )


def test_a_run_does_not_move_into_the_folder_of_a_tournament(tmp_path, capsys):
    (tmp_path / "settings.json").write_text("{}")
    assert main(["--out", str(tmp_path), "--opponents", str(RUN_V1)]) == 2
    assert "holds other results" in capsys.readouterr().err
    assert len(list(tmp_path.iterdir())) == 1


def test_a_damaged_or_foreign_policy_is_refused(old_run):
    path, env = old_run / "policy.safetensors", Game("paper").env
    good = path.read_bytes()
    for content, message in [
        (good[:-100], "damaged"),
        (good[:-1] + bytes([good[-1] ^ 1]), "checksum"),
        (b"", "damaged"),
        (safetensors.numpy.save({"x": np.zeros(1)}), "not a policy"),
        ((old_run / "checkpoint.safetensors").read_bytes(), "not a policy"),
        (good.replace(b'"format_version":"1"', b'"format_version":"9"'), "needs a newer"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            agents.load(old_run, env)


def test_weights_that_are_not_in_c_order_are_saved_rightly(tmp_path):
    policy = Policy.read(RUN_V1 / "policy.safetensors")
    turned = policy._replace(weights=jax.tree.map(np.asfortranarray, policy.weights))
    turned.write(tmp_path / "policy", {})
    jax.tree.map(
        np.testing.assert_array_equal, Policy.read(tmp_path / "policy").weights, policy.weights
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--num-envs 0", "--num-envs must be from 1"),
        ("--learning-rate nan", "--learning-rate must be"),
        ("--num-envs 1e7 --rollout-length 1e5", "GB of memory"),
        ("--opponents random random", "one agent or 3"),
        ("--opponents grandmaster", "unknown agent 'grandmaster'; valid choices: random"),
        ("--preset paper --rules classic", "needs the paper rules"),
        ("--board germany", "cannot be played on the board 'germany'"),
        ("--resume", "no checkpoint"),
        ("--scheme ensemble", "needs --opponents"),
        ("--scheme generations --opponents expert", "takes no --opponents"),
        ("--init-from champion --network scoring", "has --network general, which cannot change"),
        ("--init-from champion --hidden 128 128", "has --hidden (256, 256), which cannot change"),
        ("--scheme knockout", "valid choices: self, fixed, ensemble, generations, league"),
        ("--also-players 7", "7"),
        ("--observation paper", "needs --network flat"),
        ("--network gnn", "valid choices: general, scoring, flat, or your own as module:Name"),
        ("--network json:loads", "needs s, and can be given only env, num_actions"),
        ("--alpha 0.5", "need --reward paper"),
        ("--init-from expert", "no trained policy"),
        (f"--init-from {RUN_V1} --hidden 64", "has --hidden (2,), which cannot change"),
        (f"--init-from {RUN_V1} --rules classic", "does not fit"),
        ("--process-id 1", "go together"),
        ("--coordinator 127.0.0.1:1 --num-processes 2 --process-id 2", "from 0 to 1"),
    ],
)
def test_settings_that_cannot_work_are_refused_and_leave_nothing(tmp_path, capsys, flags, message):
    assert main(["--out", str(tmp_path / "run"), *flags.split()]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_run_is_never_overwritten_changed_or_shared(old_run, capsys):
    def refusal(*flags):
        assert main(["--out", str(old_run), *flags]) == 2
        return capsys.readouterr().err

    assert "already holds a run" in refusal()
    assert "cannot change --gamma from 1.0 to 0.5" in refusal("--resume", "--gamma", "0.5")
    assert "cannot change --num-players" in refusal("--resume", "--num-players", "5")
    with folders.locked(old_run):
        assert "another process" in refusal("--resume")
    assert all((old_run / file.name).read_bytes() == file.read_bytes() for file in RUN_V1.iterdir())


def test_a_damaged_or_foreign_checkpoint_is_refused(old_run, capsys):
    path = old_run / "checkpoint.safetensors"
    for content, message in [
        (path.read_bytes()[:-9], "damaged"),
        ((old_run / "policy.safetensors").read_bytes(), "not a checkpoint"),
    ]:
        path.write_bytes(content)
        assert main(["--out", str(old_run), "--resume"]) == 2
        assert message in capsys.readouterr().err


def test_help_explains_every_flag(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    text = "".join(capsys.readouterr().out.split())
    assert all("".join(flag["help"].split()) in text for flag in Config.flags().values())


@pytest.mark.slow
def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_checkpoint(
    old_run, capsys, monkeypatch
):
    usual, nan = Config.hyperparameters, np.float32([np.nan])
    monkeypatch.setattr(
        Config, "hyperparameters", lambda *given: usual(*given)._replace(value_coef=nan)
    )
    assert main(["--out", str(old_run), "--resume", "--total-steps", "1e6"]) == 1
    assert "not finite" in capsys.readouterr().err
    assert all((old_run / file.name).read_bytes() == file.read_bytes() for file in RUN_V1.iterdir())


@pytest.mark.slow
def test_a_full_disk_stops_the_run_and_leaves_the_last_good_checkpoint(
    old_run, capsys, monkeypatch
):
    def fsync(descriptor):
        if os.fstat(descriptor).st_size > 20_000:
            raise OSError(errno.ENOSPC, "No space left on device")

    resume = ["--out", str(old_run), "--resume", "--total-steps", "1000"]
    with monkeypatch.context() as full:
        full.setattr(os, "fsync", fsync)
        assert main(resume) == 1
    assert "No space left on device" in capsys.readouterr().err
    assert RunFolder(old_run).read_checkpoint().progress.update == 1
    assert not list(old_run.glob(".*.partial"))
