"""`--game ticket-to-ride`, and what happens when the two games are mixed up."""

import json
import shutil

import gymnasium
import pytest

import agents
import powergrid_jax as pg
import powergrid_jax.interop.gymnasium
from agents import analyze, evaluate, flags, reproduce, tournament
from agents.commands import ppo
from agents.games import TICKET_TO_RIDE, spec_for
from agents.games.ticket_to_ride.heuristics import HEURISTICS
from agents.run_setup import RunSetup
from powergrid_jax import ticket_to_ride
from tests.agents.arena.test_tournaments import table
from tests.paths import FIXTURES

SMALL = ticket_to_ride.make()
CHAMPION, POWER_GRID_RUN = spec_for(SMALL).champion(), FIXTURES / "run-v1"
GAME = "--game ticket-to-ride"
OURS = "belongs to the game ticket-to-ride, not to power-grid"
THEIRS = "belongs to the game power-grid, not to ticket-to-ride"


def test_every_option_of_the_game_is_a_flag():
    assert {*flags.table_flags(TICKET_TO_RIDE), "observation", "reward"} == {
        *SMALL.settings,
        *SMALL.options._fields,
    }


def test_the_list_has_the_games_own_agents(capsys):
    assert evaluate.main(["--list", *GAME.split()]) == 0
    names = {line.split()[0] for line in capsys.readouterr().out.splitlines()}
    assert names >= {*HEURISTICS, "random", "mcts", "champion", "search"}
    assert "expert" not in names


@pytest.mark.parametrize(
    ("command", "arguments", "message"),
    [
        (evaluate, "base random", f"the agent base {OURS}"),
        (evaluate, f"{GAME} expert random", f"the agent expert {THEIRS}"),
        (evaluate, f"{GAME} {POWER_GRID_RUN} random", THEIRS),
        (evaluate, f"{CHAMPION} {POWER_GRID_RUN}", THEIRS),
        (evaluate, f"{CHAMPION} search:policy={POWER_GRID_RUN}", THEIRS),
        (evaluate, f"--game power-grid {CHAMPION} random random", OURS),
        (evaluate, f"{GAME} random random --bids any", f"--bids {THEIRS}"),
        (evaluate, "random random random --no-last-round", f"--last-round {OURS}"),
        (evaluate, f"{GAME} random random random", "on the board 'small'"),
        (evaluate, f"{GAME} random random --rules classic", "engine, paper, printed"),
        (evaluate, "--game chess random random", "power-grid, ticket-to-ride"),
        (ppo, f"{GAME} --init-from {POWER_GRID_RUN} --out NEW", THEIRS),
        (ppo, f"{GAME} --opponents planner --out NEW", f"the agent planner {THEIRS}"),
        (ppo, f"{GAME} --alpha 0.5 --out NEW", f"--alpha {THEIRS}"),
        (ppo, f"{GAME} --resume --out run-v1", "this run learns power-grid"),
        (tournament, f"round-robin {GAME} --resume --out round-robin-v1", THEIRS),
        (tournament, "round-robin --game power-grid --resume --out round-robin-v4", OURS),
        (tournament, "round-robin --resume --end-cars 1 --out round-robin-v4", "cannot change"),
        (tournament, f"wbc {CHAMPION} --copies 20 --out NEW", OURS),
        (analyze, f"{GAME} base --max-rounds 5 --out NEW", f"--max-rounds {THEIRS}"),
        (reproduce, f"{GAME} --sweep --out NEW", f"--sweep {THEIRS}"),
        (reproduce, "--num-seeds 2 --out NEW", f"--num-seeds {OURS}"),
        (reproduce, f"{GAME} --learners base --out NEW", "two or more"),
    ],
)
def test_what_belongs_to_the_other_game_is_refused_by_name(
    command, arguments, message, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    if (kept := FIXTURES / arguments.split()[-1]).is_dir() and "--resume" in arguments:
        shutil.copytree(kept, kept.name)
    assert command.main(arguments.split()) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "NEW").exists()


@pytest.mark.parametrize("name", ["vote", "champion"])
def test_a_loaded_agent_does_not_move_to_the_other_game(name):
    with pytest.raises(ValueError, match=OURS):
        agents.load(agents.load(name, SMALL), pg.make())
    with pytest.raises(ValueError, match=OURS):
        gymnasium.make("PowerGrid-v0", opponents=agents.load(name, SMALL))


def test_a_policy_chooses_the_game_and_flags_change_it(monkeypatch):
    played = []

    def note(env, *_, **__):
        played.append(env)
        raise KeyboardInterrupt

    monkeypatch.setattr(evaluate, "match", note)
    evaluate.main(["base", str(CHAMPION), "--last-round", "--end-cars", "2"])
    assert played == [ticket_to_ride.make(last_round=True, end_cars=2)]
    away = agents.load(CHAMPION, played[0]).traits.away
    assert away == "trained with end_cars=3, last_round=False"


def test_the_preset_has_the_papers_settings_and_one_hot_inputs():
    trainer = RunSetup(None, {"game": TICKET_TO_RIDE, "preset": "paper"}, None).trainer()
    config, layers = trainer.config, trainer.network.param_shapes["params"]
    assert (config.learning_rate, config.gamma, config.clip_range) == (3e-4, 0.99, 0.2)
    assert (config.total_steps, config.game["reward"], config.shaping) == (10**6, "paper", 0)
    for trunk in ("trunk", "value_trunk"):
        assert [layers[f"{trunk}_{n}"]["kernel"].shape for n in (0, 1)] == [(169, 64), (64, 64)]


@pytest.mark.parametrize(("version", "names_version"), [(4, 2), (5, 3)])
def test_a_kept_folder_gives_the_win_rates_that_it_gave(version, names_version, tmp_path, capsys):
    saved = FIXTURES / f"round-robin-v{version}"
    kept = shutil.copytree(saved, tmp_path / "kept")
    assert tournament.main(["round-robin", "--out", str(kept), "--resume"]) == 0
    assert (
        "Ticket to Ride, paper on small, with 2 players and end_cars=2" in capsys.readouterr().out
    )
    assert table(kept, "line-ups") == table(saved, "line-ups")
    assert json.loads((kept / "settings.json").read_text())["names_version"] == names_version


def test_the_analysis_adds_up_to_the_scores(tmp_path):
    assert analyze.main([*GAME.split(), "random", "--games", "60", "--out", str(tmp_path)]) == 0
    (overview,), lengths = table(tmp_path, "agents"), table(tmp_path, "routes-by-length")
    routes = [float(row["routes"]) for row in lengths]
    score = sum(count * points for count, points in zip(routes, (1, 2, 4), strict=True))
    for row in table(tmp_path, "tickets"):
        score += float(row["kept"]) * int(row["points"]) * (2 * float(row["of which done"]) - 1)
    assert float(overview["score"]) == pytest.approx(score, abs=1e-4)
    moves = {row["kind"]: float(row["moves"]) for row in table(tmp_path, "moves-by-kind")}
    assert moves["claim"] == pytest.approx(sum(routes))
    assert moves["keep"] == pytest.approx(1 + moves["draw_tickets"])


def test_evaluate_saves_games_that_replay(tmp_path, capsys):
    arguments = [*GAME.split(), "random", "random", "--games", "60", "--json", "--save-games", "1"]
    assert evaluate.main([*arguments, "--save", str(tmp_path)]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["game_name"], report["game"]["board"]) == (TICKET_TO_RIDE, "small")
    assert sum(row["wins"] for row in report["agents"]) == 60
    assert pg.load_game(tmp_path / "game-0.json").env == SMALL


@pytest.mark.slow
@pytest.mark.parametrize("searcher", ["osla", "mcts:budget=500", "search"])
def test_the_searches_beat_a_random_player(searcher):
    assert agents.match(SMALL, [searcher, "random"], games=60).win_rates[0] > 0.65


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "scheme",
    [
        "--scheme self --network scoring --imitate base --imitation-steps 500",
        "--scheme ensemble --opponents base random --turn-length 1",
        "--scheme league --opponents cf_random --board usa --also-players 3 --network scoring",
    ],
)
def test_a_run_trains_by_any_scheme_and_resumes_without_being_told_its_game(scheme, tmp_path):
    out = ["--out", str(tmp_path), "--evaluations", "0"]
    assert ppo.main([*out, *f"{GAME} {scheme} --num-envs 32 --total-steps 1000".split()]) == 0
    assert ppo.main([*out, "--resume", "--total-steps", "3000"]) == 0
    last = json.loads((tmp_path / "metrics.jsonl").read_text().splitlines()[-1])
    assert (last["steps"] >= 3000, last["illegal"]) == (True, 0)


@pytest.mark.exhaustive
def test_self_play_with_the_defaults_beats_the_heuristics_as_the_papers_learner_did():
    policy = agents.train(SMALL, total_steps=10**7).policy
    rates = [agents.match(SMALL, [policy, name]).win_rates[0] for name in HEURISTICS]
    assert sum(rates) / len(rates) >= 0.75
