"""Headless Chromium, and the checks that hold for every page."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.watching import CITY

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_OFFLINE = ("background-networking", "component-update", "sync", "quic", "gpu")
_SMALLEST_TEXT = """() => {
  const walk = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  let least = Infinity;
  while (walk.nextNode()) {
    const element = walk.currentNode.parentElement;
    if (!walk.currentNode.data.trim() || !element.checkVisibility()) continue;
    const scale = element.getScreenCTM?.().a ?? 1;
    least = Math.min(least, scale * parseFloat(getComputedStyle(element).fontSize));
  }
  return least;
}"""
PHONE, LAPTOP = {"width": 390, "height": 720}, {"width": 1366, "height": 650}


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
    page, errors = browser.new_page(viewport=LAPTOP, has_touch=True), []
    page.on("console", lambda line: line.type in ("error", "warning") and errors.append(line.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    yield page
    page.close()
    errors = [error for error in errors if "net::ERR_FAILED" not in error]  # a test's doing
    assert not errors, errors  # pytest explains only the assertions of test files


def check_names_are_text(page):
    assert page.locator("script").count() == 2  # the page's own, and its data
    assert page.locator("img, b").count() == 0
    assert CITY in page.locator("#table text").all_text_contents()


def check_it_fits(page, *selectors):
    """All text can be read, the window does not scroll, and these are in full sight."""
    assert page.evaluate(_SMALLEST_TEXT) >= 11
    size = "(e) => ({width: e.scrollWidth, height: e.scrollHeight})"
    assert page.locator("html").evaluate(size) == page.viewport_size
    assert page.locator("main").evaluate("(main) => main.scrollWidth == main.clientWidth")
    for selector in selectors:
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.95)
