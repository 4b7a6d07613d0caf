"""The play page's command."""

import argparse
import contextlib
import os
import queue
import signal
import socket
import sys
import threading

import jax
import pytest
from werkzeug.serving import BaseWSGIServer

import powergrid_jax as pg
from agents.play import __main__ as command
from agents.play import session
from agents.play.levels import level_of
from tests.agents.play.client import Page, client_of, moves_in
from tests.watching import PAPER_GAME, paper_game


@pytest.fixture
def page(tmp_path):
    return Page(tmp_path / "game.json")


def set_up(flags=(), **options):
    usual = {"agents": [], "resume": None, "seat": None, "level": None}
    return command._set_up(argparse.Namespace(**usual | options), dict(flags), jax.random.key(0))


@pytest.mark.parametrize(
    ("level", "flags", "rules"),
    [(None, {"rules": "paper"}, "paper"), ("beginner", {}, "recharged")],
)
def test_without_agents_the_command_seats_a_level(level, flags, rules):
    game = set_up(flags | {"num_players": 3}, level=level)
    assert game.names == ("You", *[(level or "amateur").capitalize()] * 2)
    assert (level_of(game.names[1:]), game.env.settings["rules"]) == (level or "amateur", rules)


@pytest.mark.parametrize("opponents", [[], ["random", "random"]])
def test_a_resumed_game_goes_on_in_the_same_seat(page, opponents):
    page.game.names = ("random", "random", "You")
    page.play(3)
    page.post("save")
    game = set_up(agents=opponents, resume=page.file)
    assert (game.seat, game.persons_turn, game.can_undo) == (2, True, True)
    assert game.env.position(game.state) == game.env.position(page.game.state)


def test_after_a_resume_running_the_plants_is_still_one_step(tmp_path):
    holdings = {"plants": [[10, 17, 19], [], []], "fuel": [{"gas": 1}, {}, {}]}
    position = {"round": 2, "phase": "bureaucracy", "cities": [[0, 1, 2, 3, 4], [], []], **holdings}
    page = Page(tmp_path / "game.json", first_state=paper_game().env.from_position(position))
    page.post("run")
    page.post("save")
    game = set_up(agents=["random", "random"], resume=page.file)
    assert len(game.moves) == 3
    game.undo()
    assert game.moves == []


def test_at_a_typed_table_the_person_takes_the_movers_seat(tmp_path):
    file = tmp_path / "table.toml"
    file.write_text('rules = "paper"\nplayers = ["Ann", "Ben", "Cy"]\nphase = "fuel"')
    game = set_up(resume=file)
    assert (game.names, game.env) == (("Amateur", "Amateur", "You"), paper_game().env)
    assert pg.TASKS[game.state.task] == "buy"


def test_the_browser_gets_the_token_from_a_private_file(tmp_path, monkeypatch):
    opened = queue.Queue()
    monkeypatch.setattr(command.webbrowser, "open", opened.put)
    with command._opened("http://127.0.0.1:1/secret/", tmp_path):
        (file,) = tmp_path.iterdir()
        assert opened.get(timeout=60) == file.as_uri()
        assert (file.stat().st_mode & 0o777, "1/secret/" in file.read_text()) == (0o600, True)
    assert not file.exists()


def play_until_ctrl_c(page, monkeypatch, meanwhile):
    """Runs the command on the page's game. `meanwhile` comes after one move."""

    def serve(http):
        page.client = client_of(http.app)
        page.play()
        meanwhile()
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(command, "_open_session", lambda *_: page.session)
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
    monkeypatch.setattr(session.loading, "load", lambda name, env: agent)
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
