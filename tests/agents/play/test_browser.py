"""The pictures, the viewer and the play page in headless Chromium."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import make_server

import agents
import powergrid_jax as pg
from agents.play.server import HOST, Server
from powergrid_jax import render
from powergrid_jax.render import map as maps
from powergrid_jax.render import picture
from tests import watching
from tests.helpers import PRINTED_BOARDS
from tests.watching import CITY, PLAYER, POLICY, marked_up_game, paper_game

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_OFFLINE = ("background-networking", "component-update", "sync", "quic", "gpu")
_OVERLAPPING_TEXTS = """() => {
  const texts = [...document.querySelectorAll("text")].map((t) => [t, t.getBoundingClientRect()]);
  // A line's box is taller than its letters.
  const meet = (a, b) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0.5 &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > Math.min(a.height, b.height) / 4;
  return texts.flatMap(([first, a], n) =>
    texts.slice(0, n).filter(([, b]) => meet(a, b)).map(([t]) => [first.innerHTML, t.innerHTML]));
}"""


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, _NAMES)), None)
    if not program:
        give_up = pytest.fail if os.environ.get("POWERGRID_NEEDS_BROWSER") else pytest.skip
        give_up("Chromium is not on PATH; on Debian, `make browser` installs it")
    expect.set_options(timeout=30_000)  # a request may have to wait for a compilation
    with sync_playwright() as playwright:
        flags = [f"--disable-{feature}" for feature in _OFFLINE]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def page(browser):
    """It fails the test after any error or warning on the console."""
    page, errors = browser.new_page(viewport={"width": 1400, "height": 800}), []
    page.on("console", lambda line: line.type in ("error", "warning") and errors.append(line.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    yield page
    page.close()
    assert errors == []


def open_viewer(page, file):
    file.with_suffix(".html").write_text(render.viewer(pg.load_game(file)), encoding="utf-8")
    page.goto(file.with_suffix(".html").as_uri())
    expect(page.locator("#count")).to_contain_text("Move 0 of")


def check_names_are_text(page):
    assert page.locator("script").count() == 2  # the page's own, and its data
    assert page.locator("img, b").count() == 0
    assert CITY in page.locator("#table text").all_text_contents()


def wait_for_a_choice(page):
    """Returns whether there is one, or else the game is over."""
    page.wait_for_selector("body:not([aria-busy=true]) :is(#turn.yours, #choices a)")
    return page.locator("#turn.yours").count() == 1


def open_play_page(page, address):
    page.goto(address)
    page.select_option("#pace", label="Instant agents")
    wait_for_a_choice(page)


@contextlib.contextmanager
def serving(game, file):
    http = make_server(HOST, 0, Server(game, file, "adviser").app, threaded=True)
    threading.Thread(target=http.serve_forever, daemon=True).start()
    try:
        yield f"http://{HOST}:{http.port}/"
    finally:
        http.shutdown()


def check_no_texts_overlap(page, drawn):
    page.set_content(drawn)
    assert page.locator("text").count() > 100
    assert page.evaluate(_OVERLAPPING_TEXTS) == []


@pytest.mark.slow
def test_no_texts_overlap_as_the_browser_sets_them(page):
    env, states, _ = marked_up_game()
    for state in states[:: len(states) // 3]:
        check_no_texts_overlap(page, env.render(state, players=["W" * 80, PLAYER, "Cy"]))
    for state in list(paper_game().states())[5::150]:
        check_no_texts_overlap(page, paper_game().env.render(state))


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", PRINTED_BOARDS)
def test_no_texts_overlap_on_a_full_map(page, name):
    board = pg.make("classic", name)._rules.board
    regions, full = frozenset(range(len(board.regions))), ((0, 1, 2),) * len(board.cities)
    parts = [maps.background(board, regions, False), *maps.cities(board, regions, full, 3, {})]
    check_no_texts_overlap(page, picture.frame(parts, name))


@pytest.mark.slow
def test_the_viewer_steps_scrubs_and_jumps(page, tmp_path):
    game = paper_game()
    states, last = list(game.states()), len(game.actions)
    rounds = [int(state.round) for state in states]
    open_viewer(page, shutil.copy(watching.PAPER_GAME, tmp_path / "game.json"))

    def shows(move):
        expect(page.locator("#count")).to_have_text(f"Move {move} of {last}")
        expected = re.findall(r">([^<]*)</text>", game.env.render(states[move]))
        assert page.locator("#table text").all_text_contents() == expected
        if move:
            words = render.narrate(states[move - 1], game.actions[move - 1])
            expect(page.locator("#log .current")).to_contain_text(words)

    for act, move in (
        (lambda: page.click("#back"), 0),
        (lambda: page.click("#forward"), 1),
        (lambda: page.keyboard.press("ArrowRight"), 2),
        (lambda: page.click("#round-forward"), rounds.index(2)),
        (lambda: page.select_option("#round", label="Round 9"), rounds.index(9)),
        (lambda: page.click("#round-back"), rounds.index(8)),
        (lambda: page.fill("#scrub", "200"), 200),
        (lambda: page.locator("#log li:not(.heading)").nth(49).click(), 50),
        (lambda: page.keyboard.press("End"), last),
        (lambda: page.click("#back"), last - 1),
        (lambda: page.click("#play"), last),
    ):
        act()
        shows(move)
    assert page.locator("#charts polyline").count() == 2 * 3
    expect(page.locator("#thinking")).to_be_hidden()


@pytest.mark.slow
def test_the_viewer_shows_a_policys_choices_and_keeps_names_as_text(page, tmp_path):
    env, states, actions = marked_up_game()
    chances = np.zeros(env.num_actions)
    chances[np.flatnonzero(states[0].legal_action_mask)] = 0.6, 0.3, 0.1
    file, judgements = tmp_path / "game.json", {0: (chances, [0.5, -0.125, -0.25])}
    pg.save_game(file, env, states[0], actions, players=[PLAYER] * 3, judgements=judgements)
    open_viewer(page, file)
    expect(page.locator(".choice")).to_have_text([re.compile(f"{n}0%$") for n in (6, 3, 1)])
    expect(page.locator(".values")).to_contain_text("0.50")
    page.click("#last")
    check_names_are_text(page)
    expect(page.locator("#log")).to_contain_text(f"built in {CITY} for")
    expect(page.locator("#log")).to_contain_text(PLAYER)
    assert page.title().endswith(env.board_name)


@pytest.mark.slow
def test_hints_raising_undo_reload_and_save(page, tmp_path):
    env = paper_game().env
    policy, first = agents.load(POLICY, env), env.from_setup(paper_game().setup)

    def raiser(key, state):
        return (state.auction_bid >= 9) + env.nth_legal_action(state, 0)

    game, file = watching.game_against(env, first, raiser, policy, seat=2), tmp_path / "game.json"
    with serving(game, file) as address:
        open_play_page(page, address)
        expect(page.locator("#undo")).to_be_disabled()
        page.click("#hint")
        expect(page.locator("#hinted .choice")).to_have_count(5)
        expect(page.locator("#choices .hinted")).to_have_count(1)

        page.click("#table [data-plant='3']")
        expect(page.locator("#prompt")).to_have_text("Bid for plant 3")
        wait_for_a_choice(page)
        page.fill("#options input", "9")
        page.click("text=Keep raising up to")
        expect(page.locator("#log")).to_contain_text("You got plant 3 for 9")
        expect(page.locator("#prompt")).to_have_text("Buy fuel")
        wait_for_a_choice(page)

        before = page.inner_html("#table"), page.inner_text("#log")
        page.click("#options button")
        expect(page.locator("#log")).to_contain_text("You bought 1 coal for")
        wait_for_a_choice(page)
        page.reload()
        page.click("#undo")
        expect(page.locator("#log")).not_to_contain_text("You bought")
        assert (page.inner_html("#table"), page.inner_text("#log")) == before
        wait_for_a_choice(page)
        page.click("#save")
        expect(page.locator("#notice")).to_have_text(f"Saved as {file}")
    assert env.position(pg.load_game(file).last_state) == env.position(game.state)


@pytest.mark.slow
def test_a_whole_game_is_played_by_clicking(page, tmp_path):
    (tmp_path / "board.toml").write_text(watching.BOARD_FILE, encoding="utf-8")
    arguments = "random --hints random --seed 1 --no-browser --out game.json "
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
                # It builds and runs what it can, and otherwise acts once and then passes.
                eager = prompts[-1] in ("Build", "Run") or prompts[-1] not in prompts[-3:-1]
                targets = "#table g.offered", "#options button", "#choices .primary"
                in_order = map(page.locator, targets if eager else reversed(targets))
                next(target for target in in_order if target.count()).first.click()
            assert {"Choose", "Bid", "Buy", "Build", "Run"} <= set(prompts)
            check_names_are_text(page)
            outcome = page.inner_text("#advice")

            page.click("#choices a")
            page.click("#last")
            expect(page.locator("#log .current")).to_contain_text(outcome)
        finally:
            server.terminate()
        assert "Saved. To open it: python -m powergrid_jax view" in server.stdout.read()
    assert server.returncode == 0
    game = pg.load_game(tmp_path / "game.json")
    assert game.last_state.terminated
    assert game.players[game.env.winners(game.last_state)[0]] in outcome.split(". ")[-1]
