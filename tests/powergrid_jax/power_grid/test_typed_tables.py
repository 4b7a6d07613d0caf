"""Positions as people type them, and games that are saved from a position."""

import json
import re
import tomllib

import jax
import numpy as np
import pytest

import powergrid_jax as pg
from powergrid_jax import __main__ as command
from tests.helpers import each, random_states
from tests.paths import FIXTURES, ROOT
from tests.variants import only

TYPED = (FIXTURES / "table.toml").read_text(encoding="utf-8")


def load(tmp_path, *changes):
    text = TYPED
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    (tmp_path / "table.toml").write_text(text, encoding="utf-8")
    return pg.load_game(tmp_path / "table.toml")


def test_a_table_opens_as_a_game_without_moves(tmp_path):
    game = load(tmp_path)
    env, position = game.env, game.env.position(game.last_state, full=True)
    assert (game.players, game.actions) == (("Ann", "Ben", "Cy"), ())
    assert env == pg.make("recharged", "germany", 3, bids="any")
    assert (position["mover"], position["auction"]) == (2, {"plant": 21, "bid": 24, "bidder": 1})
    assert (position["turn_order"], position["money"]) == ([0, 1, 2], [41, 52, 58])
    assert TYPED in (ROOT / "docs" / "advice.md").read_text(encoding="utf-8")

    sloppy = load(tmp_path, '"Münster"', '"munster "', "money =", "Money =", 'r = "Cy"', 'r = "cy"')
    (tmp_path / "table.json").write_text(json.dumps(tomllib.loads(TYPED)))
    assert sloppy.setup == pg.load_game(tmp_path / "table.json").setup == game.setup
    assert load(tmp_path, "[8, 10]", "[8, 20]", ', "Münster"', "").setup["position"][
        "turn_order"
    ] == [1, 0, 2]


@pytest.mark.slow
def test_a_table_is_viewed_and_money_that_is_left_out_is_secret(tmp_path):
    game = load(tmp_path, "money = 41\n", "")
    assert game.env.settings["hidden_money"]
    assert command.main(["view", str(tmp_path / "table.toml")]) == 0
    assert (tmp_path / "table.html").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            " am Main",
            "",
            "of Ben: unknown city 'Frankfurt' (did you mean 'Frankfurt (Oder)' or 'Frankfurt am",
        ),
        (
            '"Kiel"',
            '"Berlin", "München"',
            "southwest, west), and 3 players use only 3",
        ),
        ('rules = "recharged"', "", "say which edition"),
        ("market = [12, 15, 18, 21, 24, 26, 30, 33]", "", "under way needs market"),
        ('mover = "Cy"', 'mover = "Di"', "unknown player 'Di'; valid choices: Ann, Ben, Cy"),
        ("money = 52", "money = 20", "Ben cannot pay 24 with its 20"),
        ('name = "Cy"', 'name = "ann"', "duplicate name 'ann'"),
        ('"germany"', '"../board.toml"', "unknown board"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        load(tmp_path, old, new)


GAMES = {
    "paper": {"num_players": 3},
    "spain": {"rules": "recharged", "board": "spain-portugal", "num_players": 3},
    "trust": {"rules": "recharged", "board": "germany", "num_players": 2},
    **{
        board: {"rules": "classic", "board": board, "num_players": 3}
        for board in ("china", "uk-ireland", "australia", "india")
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("name", only(["paper", "spain"], GAMES))
def test_a_game_that_is_saved_from_any_position_goes_on_as_it_did(name, tmp_path):
    env, states = random_states(**GAMES[name])
    generator = np.random.default_rng(0)
    for first in each(jax.tree.map(lambda leaf: leaf[5::47], states)):
        state, actions = first, []
        while len(actions) < 120 and not state.terminated:
            actions.append(generator.choice(state._legal.members()))
            state = env.step(state, actions[-1])
        pg.save_game(tmp_path / "game.json", env, first, actions, overwrite=True)
        assert env.position(pg.load_game(tmp_path / "game.json").last_state) == env.position(state)
