"""The play page's server. test_browser.py clicks through the page itself."""

import dataclasses
import json

import jax
import pytest

import powergrid_jax as pg
from agents.play import session
from agents.play.running import best_plan
from agents.play.server import Server
from powergrid_jax.core.seating import as_agent
from powergrid_jax.core.wrapper import EnvWrapper
from powergrid_jax.power_grid.render import table, words
from powergrid_jax.power_grid.render.scene import look
from powergrid_jax.power_grid.rules.layers import FIGURE_KEYS
from tests.agents.play.client import Page, client_of, moves_in
from tests.helpers import Game, compilations
from tests.watching import PLAYER, game_against, marked_up_game, paper_game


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
        ("level", '{"version": VERSION, "level": "mybots:greedy"}', 409),
        ("redo", '{"version": VERSION}', 409),
        ("new", '{"version": VERSION, "rules": "classic"}', 400),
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
    assert page.server.token != Server(page.session).token


def test_undo_goes_back_to_each_choice_and_the_agents_then_reply_as_before(page):
    views = []
    for _ in range(6):
        views.append(page.view | {"version": None, "can_redo": True, "earlier": []})
        page.play()
    last = page.view["log"]
    for view in reversed(views):
        assert page.post("undo").json | {"version": None} == view
    assert not page.view["can_undo"]
    for _ in views:
        page.post("redo")
    assert (page.view["log"], page.view["can_redo"]) == (last, False)
    for _ in views:
        page.post("undo")
    page.play()
    assert not page.view["can_redo"]
    page.play(5)
    assert page.view["log"] == last


def test_a_level_takes_over_the_other_seats_compiled_and_the_named_agents_can_return(
    page, monkeypatch
):
    traces = []

    def passer(key, state):
        traces.append(state)
        return page.game.env.nth_legal_action(state, state.num_legal_actions - 1)

    monkeypatch.setattr(
        session.loading, "load", lambda name, env: as_agent(passer, EnvWrapper(env))
    )
    before = page.view
    view = page.post("level", level="beginner").json
    assert (view["level"], view["game"]["players"]) == (
        "beginner",
        ["Beginner 0", "Beginner 1", "You"],
    )
    assert view["version"] != before["version"]
    assert len(traces) == 1
    page.play(2)
    assert len(traces) == 1
    assert {"pass_bid"} == {m.action for m in page.game.moves[1:3]}
    assert page.post("level", level="named").json["game"] == before["game"]

    page.play()
    saved = pg.load_game(page.post("save").json["saved"])
    assert (saved.players_at(0)[0], saved.players[0]) == ("Beginner", PLAYER)
    resumed = game_against(saved.env, next(saved.states()), passer, page.game.seat)
    resumed.replay(saved)
    assert [move.text for move in resumed.moves] == [move["text"] for move in page.view["log"]]


def test_a_reload_loses_nothing(page):
    page.play(3)
    another = client_of(page.server.app)
    assert another.get("/").headers["Cache-Control"] == "no-store"
    assert another.get("/game").json == page.view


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


def test_saving_replaces_only_its_own_file_and_otherwise_takes_another_name(page):
    assert page.session.keep() is None
    page.play(2)
    page.file.write_text("precious")
    second, third = page.file.with_name("game-2.json"), page.file.with_name("game-3.json")
    assert page.post("save").json == {"saved": str(second), "instead_of": str(page.file)}
    page.play()
    assert page.session.keep() == second
    assert moves_in(second) == [move["action"] for move in page.view["log"]]

    second.write_text("precious too")
    assert page.session.keep() == third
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
    assert moves_in(page.session.keep()) == [move["action"] for move in page.view["log"]] != saved
    assert moves_in(page.file) == saved


def test_a_game_whose_folder_has_gone_is_saved_in_the_current_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = Page(tmp_path / "gone" / "game.json")
    page.play()
    assert page.post("save").json["saved"] == "game.json"
    assert moves_in(tmp_path / "game.json") == [move["action"] for move in page.view["log"]]


@pytest.mark.slow
def test_hidden_money_stays_on_the_server(tmp_path):
    env, states, _ = marked_up_game()
    page = Page(tmp_path / "game.json", env, states[0])
    assert json.dumps(page.view["position"]).count(">?<") == 2
    assert page.client.get("/review").status_code == 409
    assert page.client.get("/mistakes").status_code == 409


def test_a_rematch_saves_the_game_and_deals_again_without_compiling(page):
    page.game.warm_up()
    page.play(3)
    page.post("save")
    page.post("rematch")
    page.play_on(2)
    old, moves = page.view, [move.action for move in page.session.game.moves]
    with compilations() as compiled:
        new = page.post("rematch").json
        page.play_on(2)
    assert (compiled, new["log"], new["game"]) == ([], [], old["game"])
    assert new["id"] != old["id"]
    assert moves_in(page.file) == [move.action for move in page.game.moves]
    assert list(map(moves_in, new["earlier"])) == [moves]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"board": "../board.toml"}, "unknown board"),
        ({"rules": "paper"}, "needs the printed rules"),
    ],
)
def test_the_form_starts_with_the_printed_game_and_a_bad_answer_changes_nothing(
    page, answer, message
):
    usual = session.Session(page.file, jax.random.key(0)).view()["form"]["answer"]
    assert (usual["rules"], usual["board"], usual["bids"]) == ("recharged", "usa", "any")
    before = page.view
    assert message in page.post("new", **usual | answer).json["error"]
    assert page.view == before


def test_the_rules_card_speaks_in_a_players_words():
    figures = {"end_cities": 7, "step2_cities": 3, "plants": {13: {"powers": 3}}}
    env = pg.make(num_players=3, figures=figures)
    scene = dataclasses.replace(look(paper_game().last_state), changed_figures=env.changed_figures)
    card = table.game(scene)
    assert card["title"] == "The paper's research rules, on North America"
    assert "not the printed game" in card["rules"][0]
    assert "Changed: the game ends at 7 cities." in card["rules"]
    assert "Changed: plant 13: 1 uranium for 3 cities." in card["rules"]
    assert "_" not in " ".join(card["rules"])
    assert {*words._FIGURES, *words._FLAGS, "plants"} == set(FIGURE_KEYS)
