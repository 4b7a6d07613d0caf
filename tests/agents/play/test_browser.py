"""The play page in headless Chromium."""

import contextlib
import os
import subprocess
import sys
import threading

import jax
import numpy as np
import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

import powergrid_jax as pg
from agents.play.server import HOST, Server
from agents.play.session import Session
from tests import watching
from tests.browser import LAPTOP, PHONE, check_it_fits, check_names_are_text
from tests.helpers import Game
from tests.watching import marked_up_game, paper_game


def wait_for_a_choice(page):
    """Returns whether there is one, or else the game is over."""
    page.wait_for_selector("body:not([aria-busy=true]) :is(#turn.yours, #rematch)")
    return page.locator("#turn.yours").count() == 1


def choose_in_menu(page, menu, label):
    page.click("#menu")
    page.select_option(menu, label=label)
    page.click("#settings .primary")


def open_play_page(page, address):
    page.goto(address)
    choose_in_menu(page, "#pace", "Instant")
    wait_for_a_choice(page)


@contextlib.contextmanager
def served(session):
    server = Server(session)
    http = make_server(HOST, 0, server.app, threaded=True)
    threading.Thread(target=http.serve_forever, daemon=True).start()
    try:
        yield f"http://{HOST}:{http.port}/{server.token}/"
    finally:
        http.shutdown()


@contextlib.contextmanager
def serving(page, game, file):
    with served(watching.session_with(game, file)) as address:
        open_play_page(page, address)
        yield
        page.goto("about:blank")  # or its next request would find no server, and log an error


@contextlib.contextmanager
def playing(page, tmp_path, state, env=None):
    """The person has the move in `state`, against agents that play at random."""
    env = env or paper_game().env
    agent, seat = env.random_action, int(state.current_player)
    game = watching.game_against(env, state, agent, seat)
    with serving(page, game, tmp_path / "game.json"):
        yield game


def played(game):
    return [move.action for move in game.moves if move.seat == game.seat]


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.mark.slow
def test_hints_raising_undo_reload_and_save(page, tmp_path):
    env = paper_game().env
    first = env.from_setup(paper_game().setup)

    def raiser(key, state):
        return (state.auction_bid >= 9) + env.nth_legal_action(state, 0)

    game, file = watching.game_against(env, first, raiser, seat=2), tmp_path / "game.json"
    with serving(page, game, file):
        expect(page.locator("#undo")).to_be_disabled()
        for size in PHONE, LAPTOP:
            page.set_viewport_size(size)
            page.reload()
            wait_for_a_choice(page)
            places = [page.locator(part).bounding_box() for part in ("#undo", "main")]
            page.click("#hint")
            expect(page.locator("#hinted .marked")).to_contain_text("%", timeout=120_000)
            assert [page.locator(part).bounding_box() for part in ("#undo", "main")] == places
            check_it_fits(page, "#hinted .marked", "#close", "#history", "#save")
            page.click("#close")
            check_it_fits(page, "#choices .primary")

        page.click("#table [data-plant='3']")
        expect(page.locator("#prompt")).to_have_text("Bid for plant 3")
        wait_for_a_choice(page)

        def keep_raising():
            page.fill("#choices .options input", "9")
            page.keyboard.press("Enter")
            expect(page.locator("#log")).to_contain_text("You got plant 3 for 9")
            expect(page.locator("#prompt")).to_have_text("Buy fuel")
            wait_for_a_choice(page)

        before = played(game)
        keep_raising()
        expect(page.locator("#choices .options button").first).to_be_focused()
        page.click("#undo")
        expect(page.locator("#prompt")).to_have_text("Bid for plant 3")
        assert played(game) == before
        page.click("#redo")
        expect(page.locator("#prompt")).to_have_text("Buy fuel")
        wait_for_a_choice(page)
        page.dblclick("#undo")
        expect(page.locator("#prompt")).to_have_text("Bid for plant 3")
        wait_for_a_choice(page)
        assert played(game) == before
        keep_raising()

        before = page.text_content("#table"), page.inner_text("#log")
        page.click("#choices .options button")
        expect(page.locator("#log")).to_contain_text("You bought 1 coal for")
        wait_for_a_choice(page)
        page.reload()
        page.click("#undo")
        expect(page.locator("#log")).not_to_contain_text("You bought")
        assert (page.text_content("#table"), page.inner_text("#log")) == before
        wait_for_a_choice(page)
        page.click("#save")
        expect(page.locator("#notice")).to_have_text(f"Saved as {file}")
        assert env.position(pg.load_game(file).last_state) == env.position(game.state)
        page.click("#choices .options button")
        expect(page.locator("#notice")).to_be_hidden()


@pytest.mark.slow
def test_save_and_undo_count_while_a_move_is_fetched_and_a_failed_request_is_repeated(
    page, tmp_path
):
    with playing(page, tmp_path, Game("paper").state) as game:
        held = []
        page.route("**/skip", lambda route: held.append(route), times=1)
        with page.expect_request("**/skip"):
            page.click("#choices .options button")
        page.click("#save")
        page.click("#undo")
        held[0].continue_()
        expect(page.locator("#log li")).to_have_count(0)
        assert pg.load_game(tmp_path / "game.json").actions[0] == "auction_plant_3"

        for path in "skip", "game":
            page.route(f"**/{path}", lambda route: route.abort(), times=1)
        page.click("#choices .options button")
        expect(page.locator("#log li:not(.heading)").nth(1)).to_be_attached()
        wait_for_a_choice(page)
        expect(page.locator("#notice")).to_be_hidden()
        assert game.persons_turn


@pytest.mark.slow
def test_a_level_is_chosen_on_the_page_and_outlasts_a_reload(page, tmp_path):
    with playing(page, tmp_path, Game("paper").state):
        expect(page.locator("#level")).to_have_value("named")
        with page.expect_request("**/level"):
            choose_in_menu(page, "#level", "Beginner")
        page.reload()  # while it compiles
        expect(page.locator("#table")).to_contain_text("Beginner 1")
        expect(page.locator("#notice")).to_be_hidden()
        expect(page.locator("#level")).to_have_value("beginner")
        page.click("#menu")
        for size in PHONE, LAPTOP:
            page.set_viewport_size(size)
            check_it_fits(page, "#level")


@pytest.mark.slow
def test_on_a_phone_fuel_is_bought_with_a_tap_and_a_long_list_says_that_it_goes_on(page, tmp_path):
    page.set_viewport_size(PHONE)
    state = Game("paper").at("buy", plants=[[], [], [8, 20, 13]], money=[0, 0, 99]).state
    with playing(page, tmp_path, state) as game:
        expect(page.locator("#choices .more")).to_be_visible()
        page.locator("[data-fuel=coal]").tap()
        expect(page.locator("#log")).to_contain_text("You bought 1 coal")
        assert played(game) == ["buy_coal_1"]


@pytest.mark.slow
def test_a_double_click_or_a_held_key_buys_once(page, tmp_path):
    with playing(page, tmp_path, Game("paper").at("buy", plants=[[], [], [20]]).state) as game:
        page.mouse.move(*middle(page.locator("[data-action=buy_coal_2]")))
        for count in 1, 2:
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
            wait_for_a_choice(page)
        assert played(game) == ["buy_coal_2"]

        page.keyboard.press("Tab")
        page.focus("[data-action=buy_coal_1]")
        for _ in range(2):
            page.keyboard.down("Enter")
            wait_for_a_choice(page)
        assert played(game) == ["buy_coal_2", "buy_coal_1"]


@pytest.mark.slow
def test_the_main_button_runs_the_best_plants_and_undo_takes_all_of_it_back(page, tmp_path):
    holdings = {"plants": [[10, 17, 19]], "fuel": [{"oil": 2, "gas": 1}], "cities": [5]}
    with playing(page, tmp_path, Game("paper").at("run", **holdings).state) as game:
        main = page.locator("#choices .primary")
        words = "Run plants 17 and 19 on 1 gas: 5 cities powered, for an income of 64"
        expect(main).to_have_text(words)
        main.click()
        expect(page.locator("#log")).to_contain_text("64 to you")
        wait_for_a_choice(page)
        assert played(game)[:3] == ["run_17", "run_19_gas1", "pass_round"]
        page.click("#undo")
        expect(main).to_have_text(words)
        assert game.moves == []


@pytest.mark.slow
def test_on_a_phone_the_map_pans_and_zooms_and_only_a_tap_on_a_legible_city_builds(page, tmp_path):
    page.set_viewport_size(PHONE)
    with playing(page, tmp_path, Game("paper").at("build").state) as game:
        city = page.locator(f"[data-city='{Game('paper').in_play[0]}']")
        city.scroll_into_view_if_needed()
        (x, y), width = middle(city), city.bounding_box()["width"]
        assert width > 60
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + 10 * np.sign(195 - x), y + 10 * np.sign(190 - y), steps=2)
        page.mouse.up()
        assert middle(city) != (x, y)

        page.click("[aria-label='Zoom in']")
        assert city.bounding_box()["width"] > width
        page.click("#zoom >> text=All")
        expect(page.locator("#map.far")).to_have_count(1)
        city.tap()
        expect(page.locator("#map.far")).to_have_count(0)
        # A tapped city may count as hovered, which widens its outline by 2.
        assert city.bounding_box()["width"] == pytest.approx(width, abs=3)
        wait_for_a_choice(page)
        assert game.moves == []
        page.wait_for_timeout(700)  # or it is a double tap
        city.tap()
        expect(page.locator("#log")).to_contain_text("You built in")


@pytest.mark.slow
def test_in_a_draft_a_click_on_a_city_picks_its_region(page, tmp_path):
    env, states, _ = marked_up_game()
    with playing(page, tmp_path, states[0], env) as game:
        page.locator("[data-city='0']").click()
        expect(page.locator("#log")).to_contain_text("You picked")
        assert played(game)[0] == f"pick_region_{env.cities[0]['region']}"


@pytest.mark.slow
def test_a_whole_game_is_played_by_clicking_on_a_small_screen(page, tmp_path):
    page.set_viewport_size(PHONE)
    (tmp_path / "board.toml").write_text(watching.BOARD_FILE, encoding="utf-8")
    arguments = "random --seed 1 --no-browser --out game.json --max-rounds 12 "
    arguments += "--rules recharged --board board.toml --bids any --regions draft --hidden-money"
    with subprocess.Popen(
        [sys.executable, "-m", "agents.play", *arguments.split()],
        cwd=tmp_path,
        env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)},
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            announcement = next(line for line in server.stdout if line.startswith("Play at"))
            open_play_page(page, announcement.split()[2])
            prompts = []
            while wait_for_a_choice(page):
                prompts.append(page.inner_text("#prompt").split()[0])
                if prompts.count(prompts[-1]) < 3:
                    check_it_fits(page, "#prompt", "#history", "#save")
                # It builds and runs what it can, and otherwise acts once and then passes.
                eager = prompts[-1] in ("Build", "Run") or prompts[-1] not in prompts[-3:-1]
                targets = "#table g.offered", "#choices .options button", "#choices .primary"
                in_order = map(page.locator, targets if eager else reversed(targets))
                next(target for target in in_order if target.count()).first.click()
            assert {"Choose", "Bid", "Buy", "Build", "Run"} <= set(prompts)
            check_names_are_text(page)
            outcome = page.inner_text("#advice")
            check_it_fits(page, ".standings", "#rematch", "#log li:last-child")
            standings = page.locator(".standings td:nth-child(n + 3)").all_inner_texts()

            expect(page.locator("#notes .note").first).to_be_visible(timeout=600_000)
            check_it_fits(page, "#save")
            worst = page.locator("#notes .note").first
            words = worst.inner_text()
            worst.click()
            expect(page.locator(".note.current")).to_have_text(words, use_inner_text=True)
            expect(page.locator("#moment")).to_contain_text(words.partition(":")[0])
            last = page.locator("#notes .note").last
            move = int(last.get_attribute("href").removeprefix("#move="))
            last.click()
            expect(page.locator("#count")).to_contain_text(f"Move {move} of")
            page.go_back()
            page.go_back()

            page.click("#replay")
            page.click("#last")
            expect(page.locator("#log .current")).to_contain_text(outcome)
            page.go_back()
            page.click("#rematch")
            expect(page.locator("#moment")).to_contain_text("Round 1")
        finally:
            server.terminate()
        assert "Saved. To open it: python -m powergrid_jax view" in server.stdout.read()
    assert server.returncode == 0
    game = pg.load_game(tmp_path / "game.json")
    assert game.last_state.terminated
    assert outcome.startswith(game.players[game.env.winners(game.last_state)[0]])
    assert game.players[list(game.states())[move].current_player] == "You"
    rows = game.env.standings(game.last_state)
    assert standings == [str(row[key]) for row in rows for key in ("powered", "money", "cities")]


@pytest.mark.slow
def test_the_page_asks_which_game_and_a_tab_of_the_last_one_starts_afresh(page, tmp_path):
    page.set_viewport_size(PHONE)
    session = Session(tmp_path / "game.json", jax.random.key(0))
    session.warm_up_coach = lambda: None
    with served(session) as address:
        page.goto(address)
        expect(page.locator("[name=rules]")).to_have_value("recharged")
        check_it_fits(page, "#start", "[name=rules]")
        page.select_option("[name=rules]", "paper")
        expect(page.locator("#about")).to_contain_text("not the printed game")
        page.select_option("[name=players]", "3")
        page.select_option("[name=level]", "beginner")
        page.click("#start")
        expect(page.locator("#table")).to_contain_text("Beginner 2", timeout=120_000)
        assert session.game.env == paper_game().env
        wait_for_a_choice(page)

        choose_in_menu(page, "#pace", "Slow")
        page.evaluate("document.querySelector('#map').dataset.old = ''")
        session.rematch()  # as from another tab
        page.evaluate("document.dispatchEvent(new Event('visibilitychange', {bubbles: true}))")
        expect(page.locator("#map[data-old]")).to_have_count(0)
        page.goto("about:blank")


def at_a_later_board(page, tmp_path, board, **position):
    env = pg.make("classic", board, 3)
    return playing(page, tmp_path, env.from_position({"round": 2} | position), env)


@pytest.mark.exhaustive
@pytest.mark.parametrize("window", [PHONE, LAPTOP], ids=["phone", "laptop"])
def test_both_of_koreas_markets_are_offered_until_one_is_chosen(page, tmp_path, window):
    page.set_viewport_size(window)
    with at_a_later_board(page, tmp_path, "korea", phase="fuel", plants=[[], [], [5]]) as game:
        expect(page.locator("#choices .options h2")).to_have_text(
            ["coal", "north coal", "oil", "north oil"]
        )
        check_it_fits(page, "#choices .primary")
        page.click("[data-action=buy_north_oil_2]")
        expect(page.locator("#choices .options h2")).to_have_text(["north coal", "north oil"])
        assert played(game) == ["buy_north_oil_2"]


@pytest.mark.exhaustive
def test_a_click_on_a_start_city_pays_the_price_that_it_shows(page, tmp_path):
    position = {"phase": "build", "regions": ["centre", "east", "north"]}
    with at_a_later_board(page, tmp_path, "japan", cities=[[], [], ["Tokyo"]], **position) as game:
        expect(page.locator("[data-action=jump_city_1]")).to_have_text("Jump to Sapporo for 10")
        assert page.locator("[data-city='1'].offered").count() == 0  # its route is too dear
        page.click("[data-city='13']")
        expect(page.locator("[data-action=jump_city_13]")).to_have_count(0)
        assert played(game) == ["build_city_13"]


@pytest.mark.exhaustive
def test_the_duty_to_supply_leaves_no_button_to_pass(page, tmp_path):
    held = {"plants": [[5, 10], [], []], "fuel": [{"coal": 2}, {}, {}], "cities": [[0, 1], [], []]}
    with at_a_later_board(page, tmp_path, "india", phase="bureaucracy", **held) as game:
        assert page.locator("[data-action=pass_round]").count() == 0
        page.click("#choices .primary")
        expect(page.locator("#log")).to_contain_text("finished with 2 cities powered")
        assert played(game)[:2] == ["run_10_coal2", "pass_round"]
