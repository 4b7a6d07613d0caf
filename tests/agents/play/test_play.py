"""The play page's server and command. test_browser.py clicks through the page itself."""

import argparse
import contextlib
import json
import os
import queue
import signal
import socket
import sys
import threading

import jax
import pytest
from werkzeug.serving import BaseWSGIServer

import agents
import powergrid_jax as pg
from agents.play import __main__ as command
from agents.play import server
from agents.play.levels import LEVELS, level_of
from agents.play.review import Reviewer
from agents.play.running import best_plan
from agents.play.server import Server
from powergrid_jax.core.seating import as_agent
from powergrid_jax.core.wrapper import EnvWrapper
from tests.helpers import Game
from tests.watching import PAPER_GAME, POLICY, game_against, marked_up_game, paper_game


def client_of(app):
    """One that knows the token, as a browser does once it has the page's address."""
    client, (home,) = app.test_client(), app.url_map.iter_rules("page")
    client.open = lambda path, send=client.open, **more: send(home.rule + path[1:], **more)
    return client


class Page:
    """Sends what the page would. The person is first to move."""

    def __init__(self, file, env=None, first_state=None, adviser=None):
        env = env or paper_game().env
        first_state = first_state or env.from_setup(paper_game().setup)
        seat, agent = int(first_state.current_player), env.random_action
        self.game = game_against(env, first_state, agent, adviser or agent, seat)
        self.file, self.server = file, Server(self.game, file, "adviser")
        self.client = client_of(self.server.app)

    @property
    def view(self):
        return self.client.get("/game").json

    def post(self, name, headers=None, **body):
        body = {"version": self.view["version"]} | body
        return self.client.post(f"/{name}", json=body, headers=headers)

    def play(self, choices=1):
        for _ in range(choices):
            view = self.post("move", action=self.view["turn"]["choices"][-1]["action"]).json
            while not view["turn"]:
                view = self.post("skip").json


@pytest.fixture
def page(tmp_path):
    return Page(tmp_path / "game.json")


def test_only_legal_moves_are_offered_and_at_their_prices(page):
    priced = set()
    for _ in range(14):
        env, state = page.game.env, page.game.state
        choices = page.view["turn"]["choices"]
        actions = [env.action_names.index(choice["action"]) for choice in choices]
        assert actions == state.legal_action_mask.nonzero()[0].tolist()
        for action, choice in zip(actions, choices, strict=True):
            if choice["price"] is not None:
                paid = state.money - env.step(state, action).money
                assert paid.tolist()[page.game.seat] == choice["price"]
                assert choice["text"].endswith(f" for {choice['price']}")
                priced.add(choice["action"].split("_")[0])
        page.play()
    assert priced == {"buy", "build"}


def test_a_stale_request_is_refused(page):
    old = page.view["version"]
    page.play()
    for name, body in (
        ("undo", {}),
        ("move", {"action": page.view["turn"]["choices"][0]["action"]}),
    ):
        before = page.view
        assert page.post(name, version=old, **body).status_code == 409
        assert page.view == before
    page.post("undo")  # the same table as at first
    assert page.post("move", version=old, action="auction_plant_3").status_code == 409


@pytest.mark.parametrize(
    ("name", "body", "status"),
    [
        ("move", '{"version": VERSION, "action": "pass_bid"}', 409),
        ("move", '{"version": VERSION, "action": "fly"}', 409),
        ("advance", '{"version": VERSION}', 409),
        ("skip", '{"version": VERSION}', 409),
        ("undo", '{"version": VERSION}', 409),
        ("run", '{"version": VERSION}', 409),
        ("raise", '{"version": VERSION, "most": "9"}', 409),
        ("raise", '{"version": VERSION, "most": "nine"}', 400),
        ("move", '{"version": VERSION, "action": 136}', 400),
        ("move", '{"version": VERSION}', 400),
        ("move", '{"action": "auction_plant_3"}', 400),
        ("save", '{"version": VERSION, "file": "other.json"}', 400),
        ("move", '{"version": VERSION, "action"', 400),
        ("move", "[]", 400),
        pytest.param("move", "[" * 4000, 400, id="deep"),
        pytest.param("move", " " * 5000, 413, id="long"),
        ("level", '{"version": VERSION, "level": "mybots:greedy"}', 400),
        ("cheat", '{"version": VERSION}', 404),
    ],
)
def test_a_malformed_or_untimely_request_leaves_the_game_whole(page, name, body, status):
    before = page.view
    body = body.replace("VERSION", json.dumps(before["version"]))
    answer = page.client.post(f"/{name}", data=body, content_type="application/json")
    assert (answer.status_code, list(answer.json)) == (status, ["error"])
    assert page.view == before


def test_the_person_cannot_move_for_an_agent(page):
    assert page.post("move", action="auction_plant_3").json["turn"] is None
    assert page.post("move", action="pass_bid").json == {"error": "It is not your turn."}
    assert page.post("hint").status_code == 409


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "elsewhere.example", "Origin": "http://elsewhere.example"},
    ],
)
def test_requests_from_other_origins_are_refused(page, headers):
    before = page.view
    assert page.post("move", headers, action="auction_plant_3").status_code == 403
    assert page.client.get("/game", headers=headers).status_code == 403
    assert page.view == before
    own = {"Origin": "http://localhost", "Sec-Fetch-Site": "same-origin"}
    assert page.post("move", own, action="auction_plant_3").status_code == 200


@pytest.mark.parametrize("start", ["", "/guess", "/gäss", "/"])
def test_without_the_token_nothing_is_shown_or_played(page, start):
    stranger, before = page.server.app.test_client(), page.view
    move = {"version": before["version"], "action": "auction_plant_3"}
    answers = [stranger.get(f"{start}/{path}") for path in ("", "game", "review", "mistakes")]
    for answer in [*answers, stranger.post(f"{start}/move", json=move)]:
        assert (answer.status_code, page.server.token in answer.text) == (403, False)
    assert page.view == before
    assert page.server.token != Server(page.game, page.file, "adviser").token


def test_the_browser_gets_the_token_from_a_private_file(tmp_path, monkeypatch):
    opened = queue.Queue()
    monkeypatch.setattr(command.webbrowser, "open", opened.put)
    with command._opened("http://127.0.0.1:1/secret/", tmp_path):
        (file,) = tmp_path.iterdir()
        assert opened.get(timeout=60) == file.as_uri()
        assert (file.stat().st_mode & 0o777, "1/secret/" in file.read_text()) == (0o600, True)
    assert not file.exists()


def test_undo_goes_back_to_each_choice_and_the_agents_then_reply_as_before(page):
    views = []
    for _ in range(6):
        views.append(page.view | {"version": None})
        page.play()
    last = page.view["log"]
    for view in reversed(views):
        assert page.post("undo").json | {"version": None} == view
    assert not page.view["can_undo"]
    page.play(6)
    assert page.view["log"] == last


def test_a_level_takes_over_the_other_seats_compiled_and_the_named_agents_can_return(
    page, monkeypatch
):
    traces = []

    def passer(key, state):
        traces.append(state)
        return page.game.env.nth_legal_action(state, state.num_legal_actions - 1)

    monkeypatch.setattr(server.loading, "load", lambda name, env: as_agent(passer, EnvWrapper(env)))
    before = page.view
    view = page.post("level", level="beginner").json
    assert (view["level"], view["game"]["players"]) == ("beginner", ["noisy 0", "noisy 1", "You"])
    assert view["version"] != before["version"]
    assert len(traces) == 1
    page.play(2)
    assert len(traces) == 1
    assert {"pass_bid"} == {m.action for m in page.game.moves[1:3]}
    assert page.post("level", level="named").json["game"] == before["game"]


@pytest.mark.parametrize(
    ("level", "flags", "names"),
    [(None, {}, ["evaluator"] * 3), ("beginner", {"num_players": 3}, ["noisy"] * 2)],
)
def test_without_agents_the_command_seats_a_level(level, flags, names):
    options = {"agents": [], "resume": None, "hints": "random", "seat": None, "seed": 0}
    game, _ = command._set_up(argparse.Namespace(level=level, **options, **flags))
    assert game.names == ("You", *names)
    assert LEVELS[level_of(names)].agent == names[0]


@pytest.mark.exhaustive
def test_the_review_finds_the_move_that_threw_the_game_away_whatever_the_pile_held():
    table = Game("paper").at("run", step=3, cities=[17, [], 9], plants=[[31], [], [24, 17]])
    table.play("run_31", "pass_round", "pass_round")
    env, agent = table.env, table.env.random_action
    reviewer = Reviewer(env)

    def review(state, *actions):
        game = game_against(env, state, agent, agent, seat=2)
        for action in actions:
            game.record(action)
        return reviewer.mistakes(game.moves, game.seat)

    assert review(table.state, "run_24", "run_17", "pass_round") == []
    (mistake,) = review(table.state, "run_24", "pass_round")
    assert (mistake.number, mistake.better.split()[:3]) == (1, ["Run", "plant", "17"])
    assert mistake.played.startswith("Finish")
    assert mistake.loss > 1.5  # the game, for one of three players

    early = Game("paper").at("buy", plants=[[4], [5], [20]], cities=[1, 1, 3]).state
    found = review(early, "pass_round")
    assert found == review(env.resample_hidden(jax.random.key(1), early), "pass_round") != []


def test_a_reload_loses_nothing(page):
    page.play(3)
    another = client_of(page.server.app)
    assert another.get("/").headers["Cache-Control"] == "no-store"
    assert another.get("/game").json == page.view


@pytest.mark.slow
def test_a_policy_hints_with_its_choices_and_values_and_changes_nothing(tmp_path):
    policy = agents.load(POLICY, paper_game().env)
    page = Page(tmp_path / "game.json", adviser=policy)
    before, hint = page.view, page.post("hint").json["hint"]
    chances, values = policy.judge(page.game.state)
    assert hint["action"] == page.game.env.action_names[chances.argmax()]
    assert hint["choices"][0]["text"] == hint["text"]
    assert sum(choice["probability"] for choice in hint["choices"]) == pytest.approx(1)
    assert hint["values"] == pytest.approx(values.tolist())
    assert page.view == before


@pytest.mark.parametrize(
    ("plants", "fuel", "cities", "runs", "powered"),
    [
        ([4, 7, 20], {"coal": 4}, 9, ["run_7_coal1", "run_20_coal3"], 5),  # not all have fuel
        ([10, 19], {"oil": 2, "gas": 1}, 3, ["run_19_gas1"], 3),  # no more than is needed
        ([10, 17], {"oil": 2}, 2, ["run_17"], 2),  # the cheapest
        ([10, 17], {"oil": 2}, 0, [], 0),
    ],
)
def test_the_best_plants_power_the_most_cities_on_the_cheapest_fuel(
    plants, fuel, cities, runs, powered
):
    game = Game("paper").at("run", plants=[plants], fuel=[fuel], cities=[cities])
    plan = best_plan(game.env, game.state)
    assert ([game.env.action_names[run] for run in plan.runs], plan.powered) == (runs, powered)


def moves_in(file):
    return list(pg.load_game(file).actions)


def test_saving_replaces_only_its_own_file_and_otherwise_takes_another_name(page):
    assert page.server.keep() is None
    page.play(2)
    page.file.write_text("precious")
    second, third = page.file.with_name("game-2.json"), page.file.with_name("game-3.json")
    assert page.post("save").json == {"saved": str(second), "instead_of": str(page.file)}
    page.play()
    assert page.server.keep() == second
    assert moves_in(second) == [move["action"] for move in page.view["log"]]

    second.write_text("precious too")
    assert page.server.keep() == third
    assert moves_in(third) == [move["action"] for move in page.view["log"]]
    assert (page.file.read_text(), second.read_text()) == ("precious", "precious too")


@pytest.mark.parametrize("replayed", [0, 3])
def test_moves_that_were_saved_outlast_an_undo(page, replayed):
    page.play(3)
    page.post("save")
    saved = moves_in(page.file)
    for _ in range(2):
        page.post("undo")
    if replayed:
        page.post("move", action=page.view["turn"]["choices"][0]["action"])
        while not page.view["turn"]:
            page.post("skip")
        page.play(replayed)
    assert moves_in(page.server.keep()) == [move["action"] for move in page.view["log"]] != saved
    assert moves_in(page.file) == saved


def test_a_game_whose_folder_has_gone_is_saved_in_the_current_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = Page(tmp_path / "gone" / "game.json")
    page.play()
    assert page.post("save").json["saved"] == "game.json"
    assert moves_in(tmp_path / "game.json") == [move["action"] for move in page.view["log"]]


def play_until_ctrl_c(page, monkeypatch, meanwhile):
    """Runs the command on the page's game. `meanwhile` comes after one move."""

    def serve(http):
        page.client = client_of(http.app)
        page.play()
        meanwhile()
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(command, "_set_up", lambda options: (page.game, "adviser"))
    monkeypatch.setattr(page.game, "warm_up", lambda: None)
    monkeypatch.setattr(BaseWSGIServer, "serve_forever", serve)
    return command.main(["random", "random", "--no-browser", "--out", str(page.file)])


def test_ctrl_c_right_after_save_says_how_to_resume(page, monkeypatch, capsys):
    assert play_until_ctrl_c(page, monkeypatch, lambda: page.post("save")) == 0
    assert capsys.readouterr().out.endswith(f"agents.play --resume {page.file}\n")


def test_ctrl_c_names_the_file_that_it_had_to_take(page, monkeypatch, capsys):
    assert play_until_ctrl_c(page, monkeypatch, lambda: page.file.write_text("precious")) == 0
    other = page.file.with_name("game-2.json")
    assert capsys.readouterr().out.endswith(f"agents.play --resume {other}\n")
    assert moves_in(other) == [move.action for move in page.game.moves]


def test_ctrl_c_saves_and_leaves_while_a_level_is_compiled(page, monkeypatch):
    started, stopped = threading.Event(), threading.Event()
    agent = page.game.opponents[0][0]
    monkeypatch.setattr(server.loading, "load", lambda name, env: agent)
    monkeypatch.setattr(page.game, "prepare", lambda _: (started.set(), stopped.wait()))
    monkeypatch.setattr(os, "_exit", lambda status: stopped.set())
    request = threading.Thread(target=lambda: page.post("level", level="search"), daemon=True)
    play_until_ctrl_c(page, monkeypatch, lambda: (request.start(), started.wait(60)))
    assert stopped.is_set()
    assert moves_in(page.file) == [move.action for move in page.game.moves] != []
    request.join()


def test_a_closed_pipe_stops_neither_the_game_nor_its_save(page, monkeypatch):
    reading, writing = os.pipe()
    os.close(reading)
    with contextlib.suppress(BrokenPipeError), open(writing, "w") as pipe:
        monkeypatch.setattr(sys, "stdout", pipe)
        status = play_until_ctrl_c(page, monkeypatch, lambda: None)
    assert status == 0
    assert moves_in(page.file) == [move.action for move in page.game.moves] != []


@pytest.mark.slow
def test_hidden_money_stays_on_the_server(tmp_path):
    env, states, _ = marked_up_game()
    page = Page(tmp_path / "game.json", env, states[0])
    assert json.dumps(page.view["position"]).count(">?<") == 2
    assert page.client.get("/review").status_code == 409
    assert page.client.get("/mistakes").status_code == 409


@pytest.mark.parametrize("opponents", [[], ["random", "random"]])
def test_a_resumed_game_goes_on_in_the_same_seat(page, opponents):
    page.game.names = ("random", "random", "You")
    page.play(3)
    page.post("save")
    options = {"agents": opponents, "resume": page.file, "hints": "random"}
    game, _ = command._set_up(argparse.Namespace(seat=None, seed=None, level=None, **options))
    assert (game.seat, game.persons_turn, game.can_undo) == (2, True, True)
    assert game.env.position(game.state) == game.env.position(page.game.state)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("random", "2 cannot play the paper rules"),
        ("random expret", "unknown agent 'expret'"),
        ("random random --hints nobody", "unknown agent 'nobody'"),
        ("random random --num-players 4", "4 players need 3 agents, not 2"),
        ("--level beginner --num-players 0", "must be from 2 to 6"),
        ("random random --seat 3", "--seat must be from 0 to 2"),
        ("random random --port 70000", "--port must be"),
        ("random random --out GAME", "exists already"),
        ("--resume GAME", "you did not play"),
        ("--resume GAME --rules classic", "--rules cannot change"),
        ("--resume absent.json", "cannot be read"),
    ],
)
def test_bad_input_gets_a_message(capsys, arguments, message):
    words = [str(PAPER_GAME) if word == "GAME" else word for word in arguments.split()]
    assert command.main(words) == 2
    assert message in capsys.readouterr().err


def test_a_port_in_use_gets_a_message(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert command.main(["random", "random", "--port", str(port)]) == 2
    assert f"--port {port}: " in capsys.readouterr().err
