"""The pictures and the viewer in headless Chromium."""

import dataclasses
import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

import powergrid_jax as pg
from powergrid_jax import render
from powergrid_jax.power_grid.render import layout, picture
from powergrid_jax.power_grid.render import map as maps
from powergrid_jax.power_grid.render.scene import look
from tests import watching
from tests.browser import LAPTOP, PHONE, check_it_fits, check_names_are_text
from tests.helpers import LATER_BOARDS, PRINTED_BOARDS, Game
from tests.paths import FIXTURES
from tests.watching import CITY, PLAYER, marked_up_game, paper_game

_OVERLAPPING_TEXTS = """() => {
  const texts = [...document.querySelectorAll("text")].map((t) => [t, t.getBoundingClientRect()]);
  // A line's box is taller than its letters.
  const meet = (a, b) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0.5 &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > Math.min(a.height, b.height) / 4;
  return texts.flatMap(([first, a], n) =>
    texts.slice(0, n).filter(([, b]) => meet(a, b)).map(([t]) => [first.innerHTML, t.innerHTML]));
}"""


def open_viewer(page, file):
    file.with_suffix(".html").write_text(render.viewer(pg.load_game(file)), encoding="utf-8")
    page.goto(file.with_suffix(".html").as_uri())
    expect(page.locator("#count")).to_contain_text("Move 0 of")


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
@pytest.mark.parametrize("name", PRINTED_BOARDS + LATER_BOARDS)
def test_no_texts_overlap_on_a_full_map(page, name):
    scene = look(Game("classic", name).state)
    board = scene.rules.board
    regions, full = frozenset(range(len(board.regions))), ((0, 1, 2),) * len(board.cities)
    parts = maps.parts(dataclasses.replace(scene, regions=regions, houses=full, step=3))
    check_no_texts_overlap(page, picture.frame(parts, layout.HEIGHT, name))


@pytest.mark.slow
def test_the_viewer_steps_scrubs_and_jumps(page, tmp_path):
    game = paper_game()
    states, last = list(game.states()), len(game.actions)
    rounds = [int(state.round) for state in states]
    open_viewer(page, shutil.copy(watching.PAPER_GAME, tmp_path / "game.json"))

    def shows(move):
        expect(page.locator("#count")).to_have_text(f"Move {move} of {last}")
        expected = re.findall(r">([^<]*)</text>", game.env.render(states[move]))
        moment, headline, *on_the_table, _ = expected
        assert sorted(page.locator("#table text").all_text_contents()) == sorted(on_the_table)
        around = page.locator("#moment, #headline").all_text_contents()
        assert around == [moment, headline]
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
    expect(page.locator(".standings tr")).to_have_count(1 + 3)

    page.click("#round-back")
    page.reload()
    shows(rounds.index(rounds[-1]))
    page.click("#first")
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_text("Pause")


@pytest.mark.slow
def test_the_viewer_shows_ticket_to_ride(page, tmp_path):
    file = shutil.copy(FIXTURES / "ticket-to-ride-game-v1.json", tmp_path / "game.json")
    open_viewer(page, file)
    expect(page.locator(".choice")).to_have_count(4)
    for size in PHONE, LAPTOP:
        page.set_viewport_size(size)
        for move in "33", "31":
            page.fill("#scrub", move)
            check_it_fits(page, "#log .current", "#play", "#count")
    page.set_viewport_size(PHONE)
    check_it_fits(page, "#zoom")
    page.set_viewport_size(LAPTOP)
    expect(page.locator("#log .current")).to_contain_text("south claimed")
    expect(page.locator("[data-route='8'].latest text")).to_have_text(["1", "1"])
    assert page.evaluate(_OVERLAPPING_TEXTS.replace('"text"', '"#table text"')) == []
    page.click("#last")
    expect(page.locator(".standings tr").nth(1)).to_have_text(re.compile(r"south\s*24\s*2 of 3"))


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
    expect(page.locator("#thinking")).to_contain_text("not a chance of winning")
    for size in PHONE, LAPTOP:
        page.set_viewport_size(size)
        for move in 1, len(actions) // 2, len(actions):
            page.fill("#scrub", str(move))
            check_it_fits(page, "#log .current", "#play", "#count")
    check_names_are_text(page)
    expect(page.locator("#log")).to_contain_text(f"built in {CITY} for")
    expect(page.locator("#log")).to_contain_text(PLAYER)
    assert page.title().endswith(env.board_name)
