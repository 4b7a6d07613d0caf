"""Saved games, pictures and narration. They share one file, and so one compiled game."""

import base64
import dataclasses
import functools
import gzip
import itertools
import json
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import jax
import numpy as np
import pytest

import powergrid_jax as pg
from powergrid_jax import render, ticket_to_ride
from powergrid_jax.__main__ import main
from powergrid_jax._drawing.colours import SEAT_COLOURS
from powergrid_jax.ticket_to_ride.actions import Meaning
from powergrid_jax.ticket_to_ride.board import MAX_COLORS, City, Route
from powergrid_jax.ticket_to_ride.render import layout, narration, picture, pieces, text
from powergrid_jax.ticket_to_ride.render.scene import look
from tests.paths import FIXTURES
from tests.recorded import SHARED, needs_records

FILE = FIXTURES / "ticket-to-ride-game-v1.json"  # printed rules on small
SVG = "{http://www.w3.org/2000/svg}"


@functools.cache
def game():
    return pg.load_game(FILE)


@functools.cache
def after(moves):
    return next(itertools.islice(game().states(), moves, None))


def with_players(scene, *changes):
    players = zip(scene.players, changes, strict=True)
    return dataclasses.replace(scene, players=tuple(p._replace(**own) for p, own in players))


def on_board(board, *routes):
    """A scene with a seat for each list of routes. Nothing is compiled for it."""
    scene = look(after(2))
    rules = dataclasses.replace(scene.rules, board=board, num_players=len(routes))
    holder = scene.players[0]._replace(hand=(1,) * len(board.cards))
    players = tuple(holder._replace(seat=seat, routes=own) for seat, own in enumerate(routes))
    return dataclasses.replace(scene, rules=rules, players=players)


def texts(element):
    return [found.text for found in element.iter(f"{SVG}text")]


def routes_in(drawn):
    return ElementTree.fromstring(drawn).findall(".//*[@data-route]")


def test_a_game_of_format_1_still_opens():
    assert game().env == ticket_to_ride.make("printed")
    assert game().env.position(game().last_state)["scores"] == [-5, 24]
    assert (game().players, game().judgements[0].values) == (("north", "south"), (0.25, -0.25))


def test_a_live_game_is_saved_with_the_cards_that_its_moves_drew(tmp_path):
    env, generator, actions = game().env, np.random.default_rng(0), []
    first = state = env.init(jax.random.key(1))
    while not state.terminated:
        actions.append(generator.choice(np.flatnonzero(state.legal_action_mask)))
        state = env.step(state, actions[-1])
    pg.save_game(tmp_path / "game.json", env, first, actions)
    saved = pg.load_game(tmp_path / "game.json", game="Ticket to Ride")
    assert env.position(saved.last_state) == env.position(state)
    assert json.loads((tmp_path / "game.json").read_text())["game"] == "ticket-to-ride"
    with pytest.raises(ValueError, match="needs the first state"):
        pg.save_game(tmp_path / "other.json", env, state, [])


def test_a_users_board_is_saved_in_full(tmp_path):
    board = ticket_to_ride.board.open_board("small")[0].value
    (tmp_path / "board.json").write_text(json.dumps(board))
    env = ticket_to_ride.make("printed", tmp_path / "board.json")
    pg.save_game(tmp_path / "game.json", env, after(0), game().actions[:5])
    (tmp_path / "board.json").unlink()
    saved = pg.load_game(tmp_path / "game.json")
    assert (saved.env.settings["board"], saved.actions) == (board, game().actions[:5])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda game: None, "ok: printed on small, 2 players, 33 moves, won by seat 1"),
        (lambda game: game["moves"].insert(1, "draw_pile"), "move 2: 'draw_pile' is not legal"),
        (lambda game: game["setup"]["cards"].pop(), "setup: the moves draw 46 cards, and it lists"),
        (lambda game: game["setup"]["tickets"].insert(6, 4), "tickets[6]: 4 is not in the pile"),
        (lambda game: game["result"].update(winners=[0]), "result.winners: the file has [0]"),
        (lambda game: game.update(version=2), "format 2 needs a newer"),
        (lambda game: game.update(game="chess"), "unknown game 'chess'"),
        (lambda game: game.update(board="board.toml"), "valid choices: small, usa"),
        (lambda game: game["options"].update(bids="any"), "unknown key 'bids'"),
    ],
)
def test_replay_names_the_first_thing_that_is_wrong(tmp_path, capsys, change, message):
    content = json.loads(FILE.read_text())
    change(content)
    (tmp_path / "game.json").write_text(json.dumps(content))
    assert main(["replay", str(tmp_path / "game.json")]) == (not message.startswith("ok"))
    assert message in "".join(capsys.readouterr())


@pytest.mark.parametrize(
    ("file", "own", "other"),
    [
        (FILE, "ticket-to-ride", "power-grid"),
        (FIXTURES / "game-v1.json", "power-grid", "ticket-to-ride"),
    ],
)
def test_a_file_given_to_the_other_game_is_refused_by_name(tmp_path, capsys, file, own, other):
    message = f"this is a game of {own}, not of {other}"
    with pytest.raises(ValueError, match=message):
        pg.load_game(file, game=other)
    for command in ["replay"], ["view", "--out", str(tmp_path / "game.svg")]:
        assert main([*command, str(file), "--game", other]) == 2
        assert message in capsys.readouterr().err


@needs_records
@pytest.mark.slow
def test_a_recorded_game_opens_by_its_number_and_its_games_name(capsys):
    file = str(SHARED / "games" / "ticket-to-ride-small.jsonl.gz")
    assert main(["replay", file, "--game", "3", "--game", "ticket-to-ride"]) == 0
    assert "game 3: ok: engine on small" in capsys.readouterr().out
    assert pg.load_game(file, 3).players == ("hoarder", "uniform")


def test_view_writes_a_page_with_every_move_or_a_picture(tmp_path):
    file = shutil.copy(FILE, tmp_path / "game.json")
    assert main(["view", str(file)]) == 0
    page = (tmp_path / "game.html").read_text(encoding="utf-8")
    data = json.loads(gzip.decompress(base64.b64decode(re.search('id="data">(.*)<', page)[1])))
    assert tuple(move["action"] for move in data["moves"]) == game().actions
    assert data["moves"][0]["choices"][0]["text"].startswith("Keep 1\N{EN DASH}8 (5) and")
    assert [row["score"] for row in data["positions"][-1]["standings"]] == [24, -5]
    assert [data["positions"][n]["round"] for n in (0, 3, 4, -1)] == [1, 1, 2, 11]

    assert main(["view", str(file), "--move", "5", "--out", str(tmp_path / "a.svg")]) == 0
    expected = game().env.render(after(5), players=game().players)
    assert (tmp_path / "a.svg").read_text("utf-8") == expected + "\n"


@pytest.mark.parametrize(
    ("move", "told"),
    [
        (0, "Seat 0 kept 2-7 (4) and 1-5 (4), but not 1-8 (5)."),
        (3, "Seat 1 claimed 2-4 (1 yellow) with 1 wild, for 1 point."),
        (6, "Seat 0 drew 3 tickets."),
        (8, "Seat 1 took a face-up green."),
        (15, "Seat 1 drew yellow from the pile."),
        (18, "Seat 1 took a face-up yellow. Three wilds cleared the row."),
        (29, "for 2 points. With 2 cars left, the last round begins."),
        (30, "That completes the tickets 2-5 (3) and 4-8 (4)."),
        (32, "The longest line, of 9, gives 10 to Seat 1. Seat 1 wins with 24 points."),
    ],
)
def test_a_move_is_told_with_what_followed(move, told):
    words = render.narrate(after(move), game().actions[move])
    assert words.replace("\N{EN DASH}", "-").endswith(told)


def test_skipped_turns_ties_and_other_endings_are_told():
    before, last = look(after(9)), look(after(33))

    def told(scene):
        return narration.report(before, Meaning("draw_face_up", slot=2), scene)

    skipped = dataclasses.replace(look(after(10)), turn=before.turn + 2, mover=1)
    assert told(skipped).endswith("Seat 0 cannot move, and is skipped.")
    tied = {"score": 24, "bonus": 0}
    assert told(with_players(last, tied, {})).endswith("24 points, by more done tickets.")
    level = with_players(last, tied | {"done_tickets": (0, 1)}, {})
    assert told(level).endswith("24 points, by the longest line.")
    assert "Seat 0 and Seat 1 share the win" in told(with_players(last, tied | {"place": 1}, {}))
    assert "Nobody can move" in told(with_players(last, {"cars": 5}, {"cars": 5}))
    assert "Nobody can move" not in told(last)


def test_each_legal_move_has_words_of_its_own():
    for state in game().states():
        moves, mask = render.legal_moves(state), np.asarray(state.legal_action_mask)
        legal = [name for name, ok in zip(game().env.action_names, mask, strict=True) if ok]
        assert list(moves) == ([] if state.terminated else legal)
        assert len(set(moves.values())) == len(moves)
    with pytest.raises(ValueError, match="'draw_pile' is not legal here"):
        render.narrate(after(0), "draw_pile")


@pytest.mark.parametrize("form", ["svg", "text"])
def test_a_seat_sees_nothing_of_anothers_hand_tickets_or_offer(form):
    env = game().env
    whole, seen, own = (env.render(after(7), form, seat=seat) for seat in (None, 1, 0))
    dash = "\N{EN DASH}" if form == "svg" else "-"
    for secret in f"1{dash}5 (4)", f"2{dash}8 (5)":  # held by seat 0, and offered to it
        assert (secret in whole, secret in own, secret in seen) == (True, True, False)
    assert "score hidden" in seen
    assert ("2 cards" in seen, "2 cards" in whole) == (True, False)
    assert env.render(after(33), form, seat=1) == env.render(after(33), form)


def test_the_picture_shows_hands_tickets_and_scores():
    drawn = ElementTree.fromstring(game().env.render(after(33), players=["Ann", "Bo"]))
    assert " | ".join(texts(drawn.find(".//*[@data-seat='1']"))) == (
        "1 | Bo | 24 points | 1 car, 9 points for routes, line of 9 (+10) | 1 | 1 | 1 | "
        "6\N{EN DASH}7 | \N{MINUS SIGN}2 | 2\N{EN DASH}5 | +3 | 4\N{EN DASH}8 | +4"
    )
    row = [texts(slot)[0] for slot in drawn.findall(".//*[@data-slot]")]
    assert row == ["red", "yellow", "green", "wild", "yellow"]


def test_a_route_shows_its_length_and_its_colour_or_owner_without_needing_colour():
    board = ticket_to_ride.make("printed", "usa").board
    paints, (first, twin) = pieces.paints(board.colors), board.twins[0]
    routes = routes_in(picture.draw(on_board(board, (1,), (first,)), "printed"))
    for number, (drawn, route) in enumerate(zip(routes, board.routes, strict=True)):
        fills = [space.get("fill") for space in drawn.iter(f"{SVG}rect")]
        if number in (1, first):
            seat = int(number == first)
            assert fills == [SEAT_COLOURS[seat]] * route.length
            assert texts(drawn) == [str(seat)] * route.length
        elif number != twin:
            paint, shapes = paints[route.color], [p.get("d") for p in drawn.iter(f"{SVG}path")]
            assert fills == [paint.fill] * route.length
            assert shapes.count(paint.symbol) == (0 if route.color == "grey" else route.length)
    assert routes[twin][0].text.endswith("closed")
    of_four = routes_in(picture.draw(on_board(board, (1,), (first,), (), ()), "printed"))
    assert "closed" not in of_four[twin][0].text


def test_every_colour_has_a_symbol_and_a_fill_of_its_own():
    colors = (*"abcdefghij", "red", "white")
    assert len(colors) == MAX_COLORS
    paints = pieces.paints(colors).values()
    assert len({p.symbol for p in paints}) == len({p.fill for p in paints}) == MAX_COLORS + 2


def boards():
    small = ticket_to_ride.make().board
    towns = tuple(City(f"Town {number}") for number in range(8))
    in_a_row = tuple(town._replace(x=number, y=0) for number, town in enumerate(towns))
    islands = (*[Route(0, 1, 3, "red")] * 3, Route(4, 5, 1, "grey"))
    return {
        "small": small,
        "usa": ticket_to_ride.make("printed", "usa").board,
        "no coordinates": small._replace(cities=towns),
        "one place": small._replace(cities=tuple(town._replace(lat=5, lon=5) for town in towns)),
        "one line": small._replace(cities=in_a_row),
        "islands": small._replace(cities=towns, routes=islands),
    }


@pytest.mark.parametrize("name", boards())
def test_cities_and_spaces_lie_on_the_map_and_clear_of_each_other(name):
    laid_out = layout.lay_out(boards()[name])
    cities = np.array(laid_out.cities)
    spaces = np.array([space[:2] for track in laid_out.tracks for space in track.spaces])
    points = np.vstack([cities, spaces, [label[:2] for label in laid_out.names]])
    assert ((points > 5) & (points < (laid_out.width - 5, laid_out.height - 5))).all()

    def distances(some, others):
        return np.linalg.norm(some[:, None] - others, axis=-1)

    assert distances(cities, cities)[np.triu_indices(len(cities), 1)].min() > 4 * laid_out.dot
    assert distances(cities, spaces).min() > laid_out.dot + layout.LANE / 2
    if name != "one line":  # where routes have to cross
        assert distances(spaces, spaces)[np.triu_indices(len(spaces), 1)].min() > 10


def test_names_stay_text():
    board, name = boards()["no coordinates"], "</text><b>&"
    board = board._replace(name=name, cities=(City(name), *board.cities[1:]))
    scene = with_players(on_board(board, (0,), ()), {"name": name}, {})
    drawn = ElementTree.fromstring(picture.draw(scene, "paper"))
    assert name in texts(drawn)
    assert not list(drawn.iter(f"{SVG}b"))
    assert text.write(scene, "paper").isascii()


def test_a_traced_state_or_a_batch_cannot_be_drawn():
    env, batch = game().env, jax.tree.map(lambda leaf: np.stack([leaf] * 2), after(0))
    with pytest.raises(ValueError, match="outside jit"):
        jax.eval_shape(env.render, after(0))
    with pytest.raises(ValueError, match="not a batch"):
        render.legal_moves(batch)


@pytest.mark.slow
def test_power_grids_files_and_adapters_do_without_this_game():
    code = """if True:
        import sys, powergrid_jax as pg, powergrid_jax.__main__
        from powergrid_jax import games
        from powergrid_jax.interop import gymnasium, pettingzoo
        assert games.game_of(pettingzoo.env().game) == "power-grid"
        assert not [name for name in sys.modules if "ticket_to_ride" in name]
    """
    subprocess.run([sys.executable, "-c", code], check=True)
