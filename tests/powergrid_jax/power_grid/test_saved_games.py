import gzip
import json
import shutil
from pathlib import Path

import chex
import jax
import pytest

import powergrid_jax as pg
from powergrid_jax.__main__ import main
from tests.paths import FIXTURES
from tests.recorded import games_in, needs_records

GAME = FIXTURES / "game-v1.json"


def replay(tmp_path, capsys, game):
    path = tmp_path / "game.json"
    path.write_text(game if isinstance(game, str) else json.dumps(game))
    status = main(["replay", str(path)])
    return status, "".join(capsys.readouterr())


def test_a_game_of_format_1_still_opens():
    game = pg.load_game(GAME)
    assert (
        game.env.winners(game.last_state) == json.loads(GAME.read_text())["result"]["winners"] != []
    )
    assert sum(1 for _ in game.states()) == len(game.actions) + 1


def test_a_game_on_a_users_board_opens_without_the_board_file(tmp_path):
    board = Path(shutil.copy(FIXTURES / "board-v1.toml", tmp_path))
    for region in pg.make("classic", board, 2).regions:  # the longest names, for longer actions
        board.write_text(board.read_text().replace(f'"{region}"', f'"{region:x<80}"'))
    env = pg.make("classic", board, 2, regions="draft", hidden_money=True, bids="any")
    first = state = env.init(jax.random.key(0))
    actions = []
    for key in jax.random.split(jax.random.key(1), 60):
        actions.append(env.random_action(key, state))
        state = env.step(state, actions[-1])
    pg.save_game(tmp_path / "game.json", env, first, actions)
    board.unlink()
    chex.assert_trees_all_equal(pg.load_game(tmp_path / "game.json").last_state, state)


def test_saving_overwrites_nothing_and_writes_no_bad_game(tmp_path):
    game, path = pg.load_game(GAME), tmp_path / "game.json"
    first = next(game.states())
    with pytest.raises(ValueError, match=r"move 2.*'run_11' is not legal"):
        pg.save_game(path, game.env, first, [game.actions[0], "run_11"])
    assert not list(tmp_path.iterdir())
    path.write_text("precious")
    with pytest.raises(FileExistsError):
        pg.save_game(path, game.env, first, [])
    assert ([file.name for file in tmp_path.iterdir()], path.read_text()) == (
        ["game.json"],
        "precious",
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda game: game["moves"].insert(30, "discard_9"),
            "move 31: 'discard_9' is not an action",
        ),
        (lambda game: game["moves"].insert(0, "pass_bid"), "move 1: 'pass_bid' is not legal"),
        (lambda game: game["moves"].append("pass_round"), "comes after the end of the game"),
        (lambda game: game["moves"].pop(), "result.position"),
        (lambda game: game["result"].update(winners=[7]), "result.winners: the file has [7]"),
        (lambda game: game.update(version=4, more=1), "format 4 needs a newer"),
        (lambda game: game.update(board="/etc/board.toml"), "unknown board"),
        (lambda game: game["options"].update(cheat=True), "unknown key 'cheat'"),
        (lambda game: game["setup"].update(deck=[]), "setup: deck"),
        (lambda game: game.pop("setup"), "'setup' is missing"),
    ],
)
def test_replay_names_the_first_thing_that_is_wrong(tmp_path, capsys, change, message):
    game = json.loads(GAME.read_text())
    change(game)
    status, output = replay(tmp_path, capsys, game)
    assert status == 1
    assert message in output


@pytest.mark.parametrize("text", ["", "{", "[1]", "null", "[" * 100_000])
def test_replay_refuses_what_is_not_a_game(tmp_path, capsys, text):
    status, output = replay(tmp_path, capsys, text)
    assert status != 0
    assert output.startswith(f"error: {tmp_path}")


@pytest.mark.parametrize(
    ("text", "times", "message"),
    [
        ("{}\n", 8_000_001, "8,000,000 lists and objects"),
        ("0,", 24_000_001, "24,000,000 values"),
        ("0\n", 100_001, "100,000 games"),
        ("1", 5000, "not valid JSON"),
    ],
)
def test_a_file_that_would_fill_the_memory_is_refused(tmp_path, text, times, message):
    path = tmp_path / "games.jsonl.gz"
    path.write_bytes(gzip.compress(text.encode() * times, compresslevel=1))
    with pytest.raises(ValueError, match=f"games.jsonl.gz: .*{message}"):
        pg.load_game(path)


def test_a_name_that_ends_in_gz_is_gzipped(tmp_path):
    game, path = pg.load_game(GAME), tmp_path / "game.json.gz"
    pg.save_game(path, game.env, next(game.states()), game.actions[:5])
    assert json.loads(gzip.decompress(path.read_bytes()))["moves"] == list(game.actions[:5])


def test_replay_reads_several_games_from_a_gzipped_file(tmp_path, capsys):
    path, line = tmp_path / "games.jsonl.gz", json.dumps(json.loads(GAME.read_text()))
    path.write_bytes(gzip.compress(f"\ufeff{line}\r\n\r\n{line}\r\n".encode()))
    assert main(["replay", str(path)]) == 0
    assert "2 of 2 games replay exactly" in capsys.readouterr().out


@needs_records
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({}, "ok: classic on usa, 3 players"),
        ({"player": 9}, "move 41: seat"),
        ({"legal": ["pass_round"]}, "move 41.legal: the file and the game disagree"),
        ({"position": {"step": 3}}, "move 41.position: step is 3 in the file, and 1 in the game"),
    ],
)
def test_replay_checks_all_that_a_recorded_game_holds(tmp_path, capsys, change, message):
    game = json.loads(json.dumps(games_in("people")[0]))
    game["moves"][40].update(change)
    status, output = replay(tmp_path, capsys, game)
    assert status == bool(change)
    assert message in output


def test_a_stored_game_opens_whatever_its_players_are_called(tmp_path):
    names = ["a\x1b[31m", "b", "c"]
    game = json.loads((FIXTURES / "game-v1.json").read_text(encoding="utf-8"))
    (tmp_path / "game.json").write_text(json.dumps(game | {"players": names}))
    assert list(pg.load_game(tmp_path / "game.json").players) == names
