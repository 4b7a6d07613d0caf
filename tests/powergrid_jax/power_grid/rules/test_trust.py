"""The Trust of Recharged's game for two. No recorded game has it."""

import functools
import re
from collections import Counter

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import powergrid_jax as pg
from powergrid_jax import agents, render
from tests.helpers import LATER_BOARDS, PRINTED_BOARDS, deal, each, one
from tests.powergrid_jax.power_grid.rules.trust_model import Model

GAMES, MOVES = 12, 1100
START = ["Flensburg", "Kiel", "Hamburg", "Cuxhaven", "Bremen", "Wilhelmshaven"]


def germany(**options):
    return pg.make("recharged", "germany", 2, **options)


class Table:
    def __init__(self, trust=None, **position):
        self.env = germany()
        trust = {"cities": START} | (trust or {})
        self.state = self.env.from_position({"round": 2, "trust": trust} | position)
        self.told = ""

    def play(self, *names):
        for name in names:
            self.told += render.narrate(self.state, name) + " "
            self.state = self.env.step(self.state, self.env.action_names.index(name))
            assert not self.state.illegal, name
        return self

    def __getitem__(self, key):
        return self.env.position(self.state)[key]

    def city(self, name):
        return [city["name"] for city in self.env.cities].index(name)


def test_it_plays_on_the_boards_whose_special_rules_suit_it():
    games = {board: pg.make("recharged", board, 2) for board in PRINTED_BOARDS + LATER_BOARDS}
    with_trust = [board for board, env in games.items() if "trust" in env.special_rules]
    assert with_trust == ["usa", "germany", "france", "italy", "brazil"]
    figures = ("max_plants", "step2_cities", "end_cities")
    assert [games["usa"].figures[name] for name in figures] == [3, 7, 18]
    assert germany(figures={"end_cities": 9}).changed_figures == {"end_cities": 9}
    one_region = germany(figures={"regions_used": 1, "end_cities": 5, "step2_cities": 3})
    assert "trust" not in one_region.special_rules
    for env in (games["benelux"], germany(revision=1), pg.make("classic", "usa", 2)):
        assert "trust" not in env.special_rules
        assert [env.figures[name] for name in figures] == [4, 10, 21]


def test_it_takes_the_highest_plant_on_offer_after_the_first_sale_or_refusal():
    market, deck = [3, 4, 5, 6, 20, 21, 22, 23], [7, 30, 31, "step3"]
    sold = Table(market=market, deck=deck).play("auction_plant_4", "pass_bid")
    assert sold["trust"]["plants"] == [7]  # which came up in the place of the sold one
    assert sold["market"] == [3, 5, 6, 20, 21, 22, 23, 30]
    assert sold.told.endswith("The Trust took plant 7, the highest on offer. Plant 30 came up. ")
    assert sold.play("auction_plant_3")["trust"]["plants"] == [7]
    assert Table(market=market, deck=deck).play("pass_round")["trust"]["plants"] == [6]


def test_with_three_plants_it_takes_only_a_higher_one():
    market = [3, 4, 5, 12, 20, 21, 22, 23]
    higher = Table({"plants": [10, 11, 13]}, market=market).play("pass_round")
    assert higher["trust"]["plants"] == [11, 12, 13]
    assert "and scrapped its plant 10" in higher.told
    lower = Table({"plants": [13, 14, 15]}, market=market).play("pass_round")
    assert (lower["trust"]["plants"], lower["market"]) == ([13, 14, 15], market)


def test_its_plant_39_does_not_end_the_uranium():
    table = Table(market=[3, 4, 5, 39, 40, 42, 44, 46]).play("pass_round")
    assert table["trust"]["plants"] == [39]
    table.play(*["pass_round"] * 7)
    assert (table["round"], table["fuel_market"]["uranium"]) == (3, 2 - 1 + 1)


@pytest.mark.parametrize(
    ("coal", "oil", "taken"), [(9, 9, (2, 1)), (1, 9, (1, 2)), (9, 0, (3, 0)), (1, 1, (1, 1))]
)
def test_it_takes_a_hybrids_fuel_by_turns_between_the_players(coal, oil, taken):
    on_sale = {"coal": coal, "oil": oil, "garbage": 1, "uranium": 2}
    table = Table({"plants": [14, 46]}, phase="fuel", fuel_market=on_sale).play("pass_round")
    assert tuple(table["trust"]["fuel"].values()) == (*taken, 1, 0)
    assert table["fuel_market"]["coal"] == coal - taken[0]
    assert table.play(*["pass_round"] * 5)["trust"]["fuel"] == dict.fromkeys(on_sale, 0)


def test_its_houses_follow_a_first_house_while_any_is_left():
    table = Table({"houses_left": 1}, phase="build", step=2, money=[0, 200])
    cities = hannover, kiel, luebeck = list(map(table.city, ["Hannover", "Kiel", "Lübeck"]))
    table.play(*(f"build_city_{city}" for city in cities))
    assert set(table["trust"]["cities"]) == {*map(table.city, START), hannover}
    assert table.state.house_prices[np.array([hannover, kiel, luebeck])].tolist() == [0, 0, 15]
    assert table.told.count("The Trust took the second plot there, with its last house") == 1
    assert table.state.num_cities.tolist() == [0, 3]


def test_it_is_seen_in_the_first_empty_seat_and_in_the_pictures():
    table = Table({"plants": [10, 25], "fuel": {"coal": 4}}, phase="build")
    env, state = table.env, table.state
    assert env.observation_names == pg.make("recharged", "germany", 4).observation_names
    seen = dict(zip(env.observation_names, env.observe(state, 1).tolist(), strict=True))
    names = ("present", "plant_0.number", "coal", "cities", f"city_{table.city('Kiel')}")
    assert [seen[f"seat_2.{name}"] for name in names] == pytest.approx([0, 0.5, 4 / 6, 0.6, 1])
    parts, names = env.observe_parts(state, 1), env.part_names
    assert parts["cities"][:, names["cities"].index("house_of_seat_2")].sum() == 6
    assert parts["plants"][:, names["plants"].index("owned_by_seat_2")].sum() == 2
    assert state.special["trust_plants"].tolist() == [0, 10, 25]
    assert env.render(state).count("a house of the Trust") == 6
    text = " ".join(env.render(state, "text").split())
    assert "The Trust: Plants 10 and 25; 10 houses left, holds 4 coal" in text


def test_a_set_up_names_its_first_cities():
    env = germany()
    state = env.init(jax.random.key(3))
    setup = env.setup(state)
    chex.assert_trees_all_equal(env.from_setup(setup), state)
    named = setup | {"regions": env.position(Table().state, full=True)["regions"], "trust": START}
    assert env.setup(env.from_setup(named))["trust"] == sorted(map(Table().city, START))
    with pytest.raises(ValueError, match="expected 6 cities, each connected"):
        env.from_setup(named | {"trust": START[:5]})
    with pytest.raises(ValueError, match="München is outside the regions in play"):
        env.from_setup(named | {"trust": [*START[:5], "München"]})
    assert len(env.setup(env.from_position({}))["trust"]) == 6


@pytest.mark.parametrize(
    ("trust", "position", "message"),
    [
        ({"plants": [10]}, {"plants": [[10], []]}, "plants 10 have two owners"),
        ({"plants": [10, 11, 12, 13]}, {}, "expected 0 to 3 entries"),
        ({"fuel": {"coal": 1}}, {}, "holds fuel only from the fuel phase"),
        ({"fuel": {"coal": 1}}, {"phase": "build", "fuel_market": {"coal": 24}}, "only 0 coal"),
        ({}, {"cities": [["Kiel"], ["Kiel"]], "step": 2}, "Kiel has room for 1 in Step 2"),
        ({"houses_left": 11}, {}, "from 0 to 10"),
    ],
)
def test_an_impossible_position_is_refused(trust, position, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        Table(trust, **position)


@functools.cache
def played(env):
    """[move, game] of states and actions. Some players seldom build, and so stay in Step 1."""

    def act(key, state, number):
        passes = (state.task == pg.TASKS.index("build")) & (state.num_cities.max() > 3)
        passes &= (number % 3 == 0) & (state.step == 1)
        return jnp.where(
            passes, env.action_names.index("pass_round"), env.random_action(key, state)
        )

    def move(states, key):
        actions = jax.vmap(act)(jax.random.split(key, GAMES), states, jnp.arange(GAMES))
        return jax.vmap(env.step)(states, actions), (states, states.legal_action_mask, actions)

    keys = jax.random.split(jax.random.key(1), MOVES)
    return jax.device_get(jax.jit(lambda s: jax.lax.scan(move, s, keys))(deal(env, GAMES))[1])


def variant(board, marks, **options):
    return pytest.param(board, options, marks=marks, id=board)


@pytest.mark.parametrize(
    ("board", "options"),
    [
        variant("germany", ()),
        variant("usa", pytest.mark.slow, regions="draft"),
        *(variant(board, pytest.mark.exhaustive) for board in ("france", "italy", "brazil")),
    ],
)
def test_random_games_go_as_in_a_plain_python_model(board, options):
    env, seen = pg.make("recharged", board, 2, **options), Counter()
    (states, masks, actions), names = played(env), np.array(env.action_names)
    listed = np.array([not re.fullmatch(r"buy_.*_[2-9]", name) for name in names])
    for game in range(GAMES):
        model = Model(env, env.setup(one(states, 0, game)))
        for move in range(MOVES):
            state = one(states, move, game)
            assert env.position(state).items() >= model.position().items(), (game, move)
            if model.phase == "over":
                break
            assert state._table.mover == model.mover
            if model.phase != "draft":
                assert set(names[masks[move, game] & listed]) == model.legal(), (game, move)
            model.play(names[actions[move, game]])
        seen += model.seen
    events = {"it takes no plant", "fuel runs out", "it has no house left", "the end"}
    assert seen.keys() >= events | {"Step 2 is made up after the auction"}, seen


@pytest.mark.slow
def test_a_position_gives_the_same_table_back_and_a_draft_hides_its_cities():
    env = pg.make("recharged", "usa", 2, regions="draft")
    states = played(env)[0]
    for state in each(
        jax.tree.map(lambda leaf: leaf[:400:7, :3].reshape(-1, *leaf.shape[2:]), states)
    ):
        position = env.position(state, full=True)
        again = env.from_position(position)
        assert env.position(again, full=True) == position
        chex.assert_trees_all_equal(again.legal_action_mask, state.legal_action_mask)

    first, key = one(states, 0, 0), jax.random.key(5)
    other = env.from_setup(env.setup(first) | {"trust": env.setup(first)["trust"][::-1]})
    chex.assert_trees_all_equal(*(env.resample_hidden(key, state) for state in (first, other)))


@pytest.mark.slow
def test_the_agents_play_beside_it():
    result = agents.match(germany(), ["champion", "expert"], games=64, progress=False)
    assert result.truncated == 0
    assert agents.match(germany(), ["expert", "random"], games=64, progress=False).wins[0] > 60
