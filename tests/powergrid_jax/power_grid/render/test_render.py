"""Pictures, text, moves in words, the `view` command and the speed chart."""

import base64
import gzip
import io
import itertools
import json
import re
import shutil
import sys
from xml.etree import ElementTree

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import powergrid_jax as pg
from agents import evaluate
from benchmarks import chart, steps_per_second
from powergrid_jax import render
from powergrid_jax.__main__ import main
from powergrid_jax._drawing.colours import SEAT_COLOURS
from powergrid_jax.power_grid.boards.board import Board, City, Connection
from powergrid_jax.power_grid.render import layout
from tests.helpers import LATER_BOARDS, PRINTED_BOARDS, Game
from tests.watching import CITY, PAPER_GAME, PLAYER, POLICY, REGION, marked_up_game, paper_game

SVG = "{http://www.w3.org/2000/svg}"


def texts(element):
    return [text.text for text in element.iter(f"{SVG}text")]


def after(moves):
    return next(itertools.islice(paper_game().states(), moves, None))


def check_layout(board):
    laid_out = layout.lay_out(board)
    labels = [*laid_out.cities, *laid_out.costs, *laid_out.regions]
    assert len(labels) == len(board.cities) + len(board.connections) + len(board.regions)
    for a, b in itertools.combinations(labels, 2):
        apart = abs(a.x - b.x) - (a.width + b.width) / 2, abs(a.y - b.y) - (a.height + b.height) / 2
        assert max(apart) >= 0, (a, b)
    for x, y, width, height, _ in labels:
        assert width / 2 <= x <= layout.WIDTH / laid_out.scale - width / 2
        assert height / 2 <= y <= layout.HEIGHT / laid_out.scale - height / 2
    return laid_out


@pytest.mark.parametrize(
    ("rules", "board"),
    [
        ("paper", "north-america"),
        pytest.param("recharged", "germany", marks=pytest.mark.slow),  # a map of its own
        *(pytest.param("classic", board, marks=pytest.mark.slow) for board in PRINTED_BOARDS),
        *(pytest.param("classic", board, marks=pytest.mark.slow) for board in LATER_BOARDS),
    ],
)
def test_no_labels_overlap_and_all_are_large_enough_to_read(rules, board):
    laid_out = check_layout(pg.make(rules, board)._rules.board)
    assert laid_out.scale * layout.NAME_SIZE > 10
    assert not any("…" in line for label in laid_out.cities for line in label.lines)


@pytest.mark.parametrize(
    ("columns", "rows", "place"),
    [
        (2, 1, (None, None)),
        (5, 3, (None, None)),
        (4, 3, (50.0, 8.0)),  # all in one place
        pytest.param(16, 10, (None, None), marks=pytest.mark.exhaustive),
    ],
)
def test_a_board_without_useful_coordinates_is_laid_out(columns, rows, place):
    count = columns * rows
    cities = tuple(City(f"Town {n}", 2 * n // count, *place) for n in range(count))
    across = [(n, n + 1) for n in range(count) if (n + 1) % columns]
    down = [(n, n + columns) for n in range(count - columns)]
    connections = tuple(Connection(a, b, a) for a, b in across + down)
    check_layout(Board("Grid", ("North", "South"), cities, connections))


def test_so_is_one_in_several_parts():
    cities = tuple(City(f"Town {n}", n // 3, None, None) for n in range(7))
    connections = tuple(Connection(a, a + 1, 5) for a in (0, 1, 3, 4))
    islands = tuple(frozenset([region]) for region in range(3))
    check_layout(Board("Isles", ("North", "South", "Rock"), cities, connections, islands))


def test_the_picture_shows_the_position():
    env, state = paper_game().env, after(150)
    position, picture = env.position(state), env.render(state)
    assert picture._repr_svg_() == picture
    root = ElementTree.fromstring(picture)

    def plants(element):
        return [int(card.get("data-plant")) for card in element.findall(".//*[@data-plant]")]

    for seat in range(3):
        panel = root.find(f".//*[@data-seat='{seat}']")
        assert sorted(plants(panel)) == sorted(position["plants"][seat])
        assert texts(panel)[texts(panel).index("money") - 1] == str(position["money"][seat])
        # A house bears its seat's number, so that no colour has to be told from another.
        colour = SEAT_COLOURS[seat]
        houses = {
            int(city.get("data-city")): texts(house)
            for city in root.findall(".//*[@data-city]")
            for house in city.findall(f".//*[@fill='{colour}']/..")
        }
        assert houses == {city: [str(seat)] for city in position["cities"][seat]} != {}
    assert plants(root)[: len(position["market"])] == position["market"]
    for fuel, units in position["fuel_market"].items():
        tokens = root.findall(f".//*[@data-fuel='{fuel}']//{SVG}path")
        assert len(tokens) == 1 + units  # one is in the heading
    order = [int(panel.get("data-seat")) for panel in root.findall(".//*[@data-seat]")]
    assert order == position["turn_order"]


def test_both_forms_show_the_auction_under_way():
    env, state, names = paper_game().env, after(5), ["Ann", "Bo", "Cy"]
    assert env.position(state)["auction"] == {"plant": 7, "bid": 8, "bidder": 1}
    assert "8 by Bo" in texts(ElementTree.fromstring(env.render(state, players=names)))
    text = env.render(state, "text", players=names)
    assert re.search(r"^Auction +7 \(1 coal -> 1\), 8 by Bo\nStill in +Ann, Bo$", text, re.M)


def test_the_text_form_fits_a_terminal_and_names_all_holdings():
    env, state = paper_game().env, paper_game().last_state
    text = env.render(state, "text")
    assert max(map(len, text.splitlines())) <= 100
    assert "Seat 0 won" in text
    for row in env.standings(state):
        (part,) = (p for p in text.split("\n\n")[1:] if p.startswith(f"Seat {row['seat']}"))
        assert "money {money}, cities {cities}, powered {powered}".format(**row) in part
        cities = env.position(state)["cities"][row["seat"]]
        assert all(env.cities[city]["name"] in part for city in cities)


@pytest.mark.parametrize("encoding", ["ascii", "cp932", "utf-8"])
def test_the_text_form_is_ascii_but_for_names_and_prints_in_any_encoding(monkeypatch, encoding):
    env, state = paper_game().env, paper_game().last_state
    text = env.render(state, "text", players=["Zoë", "\x1b", "Cy"])
    assert {letter for letter in text if not letter.isascii()} == {"ë", "é"}  # as in Québec
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    print(text, flush=True)
    printed = sys.stdout.buffer.getvalue().decode(encoding)
    assert ("Zoë" if encoding == "utf-8" else "Zoe") in printed


def test_a_seat_may_be_an_array():
    env, state = paper_game().env, after(5)
    for seat in state.current_player, np.array(1), np.int8(2):
        assert env.render(state, seat=seat) == env.render(state, seat=int(seat))


def test_the_person_is_addressed_in_english():
    text = paper_game().env.render(Game("paper").state, "text", players=["You", "Bo", "Cy"])
    assert "Your turn to choose a plant" in text


@pytest.mark.slow
def test_changed_figures_are_named_in_both_forms():
    env = pg.make("paper", num_players=3, figures={"start_money": 80})
    state = env.from_setup(paper_game().setup)
    for form in "svg", "text":
        assert "north-america, with changed figures" in env.render(state, form)
        assert "Changed: each player starts with 80." in env.render(state, form)
        assert "hanged" not in paper_game().env.render(after(0), form)


@pytest.mark.slow
def test_names_stay_text():
    env, states, _ = marked_up_game()
    for state in states[0], states[-1]:
        root = ElementTree.fromstring(env.render(state, players=[PLAYER, "\x1b[2J", "\u202e?"]))
        tags = {element.tag.removeprefix(SVG) for element in root.iter()}
        assert tags <= {"svg", "g", "rect", "path", "circle", "text", "title"}
        assert {CITY, PLAYER} <= set(texts(root))
        assert REGION in [path.get("data-region") for path in root.iter()]
    assert "\x1b" not in env.render(states[0], "text", players=[PLAYER, "\x1b[2J", "Cy"])


@pytest.mark.slow
def test_a_seat_sees_only_its_own_money_until_the_end():
    env, states, _ = marked_up_game()
    assert texts(ElementTree.fromstring(env.render(states[20], seat=1))).count("?") == 2
    assert env.render(states[20], "text", seat=1).count("money hidden") == 2
    assert "hidden" not in env.render(states[20], "text") + env.render(states[-1], "text", seat=1)


@pytest.mark.slow
def test_the_prices_in_words_are_those_that_are_paid():
    game, kinds = paper_game(), set()
    for env, states, actions in (game.env, list(game.states()), game.actions), marked_up_game():
        told = env.position(states[0])["money"]
        for before, action, following in zip(states, actions, states[1:], strict=False):
            mover, words = int(before.current_player), render.narrate(before, action)
            assert words.startswith(f"Seat {mover} ")
            for kind, sign, pattern in (
                ("fuel", -1, r"Seat (\d) bought \d \w+ for (\d+)"),
                ("house", -1, r"Seat (\d) built in .+? for (\d+)"),
                ("plant", -1, r"Seat (\d) got plant \d+ for (\d+)"),
                ("income", 1, r"Seat (\d) finished with .+ an income of (\d+)"),
            ):
                for seat, amount in re.findall(pattern, words):
                    told[int(seat)] += sign * int(amount)
                    kinds.add((env, kind))
            for amount, seat in re.findall(r"(\d+) to Seat (\d)", words):
                told[int(seat)] += int(amount)
                kinds.add((env, "income"))
            assert env.position(following)["money"] == told, words
    assert len(kinds) == 8


@pytest.mark.slow
def test_each_legal_move_has_words_of_its_own():
    env, states, _ = marked_up_game()
    for state in states[:-1:3]:
        moves = render.legal_moves(state)
        assert list(moves) == [env.action_names[i] for i in np.flatnonzero(state.legal_action_mask)]
        assert len(set(moves.values())) == len(moves)
    assert render.legal_moves(states[-1]) == {}


def test_bad_arguments_are_refused():
    env, state = paper_game().env, after(0)
    batch = jax.tree.map(lambda leaf: np.stack([leaf, leaf]), state)
    for call, message in (
        (lambda: env.render(state, "png"), "valid choices: svg, text"),
        (lambda: env.render(state, seat=3), "from 0 to 2"),
        (lambda: env.render(state, seat=jnp.int32(3)), "from 0 to 2"),
        (lambda: env.render(state, seat=jnp.arange(2)), "from 0 to 2"),
        (lambda: env.render(state, players=["Ann"]), "players"),
        (lambda: env.render(batch), "not a batch"),
        (lambda: jax.jit(env.render)(state), "outside jit"),
        (lambda: render.narrate(state, "pass_bid"), "not legal here"),
        (lambda: render.narrate(state, 178), "from 0 to 177"),
    ):
        with pytest.raises(ValueError, match=message):
            call()


def test_view_writes_a_page_a_picture_or_text(tmp_path):
    file, game = shutil.copy(PAPER_GAME, tmp_path / "game.json"), paper_game()
    assert main(["view", str(file)]) == 0
    page = (tmp_path / "game.html").read_text(encoding="utf-8")
    assert not re.search(r"""(src|href)=["'](?!data:)""", page)
    data = json.loads(gzip.decompress(base64.b64decode(re.search('id="data">(.*)<', page)[1])))
    assert tuple(move["action"] for move in data["moves"]) == game.actions

    assert main(["view", str(file), "--move", "5", "--out", str(tmp_path / "a.svg")]) == 0
    assert (tmp_path / "a.svg").read_text("utf-8") == game.env.render(after(5)) + "\n"
    assert main(["view", str(file), "--out", str(tmp_path / "a.txt")]) == 0
    assert "Game over" in (tmp_path / "a.txt").read_text("utf-8")


def test_view_gives_each_game_of_a_file_a_name_of_its_own(tmp_path):
    game, file = paper_game(), tmp_path / "games.jsonl"
    pg.save_game(file, game.env, after(0), game.actions[:3])
    file.write_text(2 * file.read_text("utf-8"), "utf-8")
    assert main(["view", str(file)]) == main(["view", str(file), "--game", "1"]) == 0
    assert {page.name for page in tmp_path.glob("*.html")} == {"games.html", "games-game-1.html"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("game.json", "game.html exists already"),
        ("absent.json", "absent.json: cannot be read"),
        ("game.html", "not valid JSON"),
        ("game.json --out a.png", "valid choices: .html, .svg, .txt"),
        ("game.json --out absent/a.svg", "does not exist"),
        ("game.json --out a.svg --game 1", "--game: expected"),
        ("game.json --out a.svg --move -1", "--move: expected"),
    ],
)
def test_view_refuses_bad_input(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    shutil.copy(PAPER_GAME, "game.json")
    (tmp_path / "game.html").write_text("precious")
    assert main(["view", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert (tmp_path / "game.html").read_text() == "precious"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.exhaustive  # in CI, the training notebook saves games and reads them
def test_evaluate_saves_its_games_with_what_the_policy_thought(tmp_path, capsys):
    lineup = [str(POLICY), "random", "random", "--save", str(tmp_path)]
    assert evaluate.main([*lineup, "--games", "3", "--json"]) == 0
    wins = 0
    for seat, file in enumerate(sorted(tmp_path.iterdir())):
        game = pg.load_game(file)
        assert game.players.index("fixtures/run-v1") == seat
        choices = [
            index
            for index, state in enumerate(itertools.islice(game.states(), len(game.actions)))
            if state.current_player == seat and state.num_legal_actions > 1
        ]
        assert list(game.judgements) == choices != []
        for index, (chances, values) in game.judgements.items():
            assert chances[game.actions[index]] == max(chances.values())
            assert len(values) == 3
        wins += game.env.winners(game.last_state) == [seat]
    assert (seat, wins) == (2, json.loads(capsys.readouterr().out)["agents"][0]["wins"])
    assert evaluate.main(lineup) == 2
    assert "game-0.json exists already" in capsys.readouterr().err


def test_the_chart_shows_the_best_rate_of_each_case_beside_its_peer(tmp_path, capsys):
    rates = [("pgx:connect_four", 4096, 2e6), ("plain", 16, 9e5), ("plain", 4096, 3e6)]
    rows = [
        {"case": case, "games": games, "moves_per_second": rate, "each_run": [rate]}
        | {"device": "cpu", "cores": 1}
        for case, games, rate in rates
    ]
    file = tmp_path / "speed.json"
    file.write_text(json.dumps(steps_per_second._report(pg.make(), rows)))
    assert chart.main([str(file)]) == 0
    labels = re.findall("<!-- (.*) -->", (tmp_path / "speed.svg").read_text("utf-8"))
    assert {"3 M, 10\N{MULTIPLICATION SIGN}", "300 k", "4,096"} <= set(labels)

    assert chart.main([str(file)]) == chart.main([str(PAPER_GAME)]) == 2
    errors = capsys.readouterr().err
    assert "exists already" in errors
    assert "not a result file of the benchmark: 'results' is missing" in errors
