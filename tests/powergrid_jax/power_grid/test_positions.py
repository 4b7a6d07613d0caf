"""Positions: all that the players see, and the way back to a state."""

import dataclasses
import json

import chex
import jax
import numpy as np
import pytest

import powergrid_jax as pg
from powergrid_jax._io.entries import Entry
from powergrid_jax.power_grid import positions
from powergrid_jax.power_grid.rules import pile as piles
from powergrid_jax.power_grid.rules.plants import STEP3_CARD
from tests.helpers import LATER_BOARDS, PRINTED_BOARDS, Game, each, one, random_states
from tests.powergrid_jax.power_grid.rules.later_boards.combined import ON_ISLANDS, PLANNED

PAPER = {"num_players": 3}
SPAIN = {"rules": "recharged", "board": "spain-portugal", "num_players": 3}
TABLE_OPTIONS = {"bids": "any", "regions": "draft", "hidden_money": True}
WIDER = [
    {"num_players": 6, "hidden_money": True, "max_rounds": 12},
    {"rules": "classic", "board": "germany", "num_players": 2, **TABLE_OPTIONS},
    *(
        {"rules": ("recharged", "classic")[i % 3 == 2], "board": board, "num_players": 3 + i % 4}
        for i, board in enumerate(PRINTED_BOARDS + LATER_BOARDS)
    ),
    *({"rules": "recharged", "board": b, "num_players": 2, **TABLE_OPTIONS} for b in LATER_BOARDS),
    *({"rules": "recharged", "board": mix, "num_players": 3} for mix in (ON_ISLANDS, PLANNED)),
]
for_each_game = pytest.mark.parametrize(
    "options",
    [PAPER, SPAIN, *(pytest.param(options, marks=pytest.mark.exhaustive) for options in WIDER)],
    ids=lambda options: "-".join(str(value)[:20] for value in options.values()),
)


def some_of_each_kind(states, count=6):
    """Every task in every Step, with and without a waiting Step 3 card."""
    table = states._table
    kinds = np.stack([table.task, table.step, table.market.step3_drawn, table.round == 1], axis=1)
    kind = np.unique(kinds, axis=0, return_inverse=True)[1].reshape(-1)
    return [one(states, i) for k in np.unique(kind) for i in np.flatnonzero(kind == k)[:count]]


def without_the_piles_order(state):
    market = state._table.market
    known = market.pile.under - market.pile.unseen
    pile = market.pile._replace(ring=None, top=None, under=known, reshuffle=None)
    return state._table._replace(market=market._replace(pile=pile)), state._legal


def deck_of(state):
    return piles.ring_cards(jax.device_get(state._table.market.pile))


def read(env, position):
    """The full position that a typed one stands for, without compiling anything."""
    table = positions.read_position(env._rules, Entry(position, "position"))[0]
    table = jax.tree.map(lambda leaf: leaf if leaf.ndim else leaf.item(), table)
    return positions.full_position(env._rules, table, None)


@for_each_game
def test_a_full_position_gives_back_all_but_the_hidden_order_and_plays_on(options):
    env, states = random_states(**options)
    chosen = some_of_each_kind(states)
    assert len({int(state._table.task) for state in chosen}) >= 6
    for index, state in enumerate(chosen):
        position = json.loads(json.dumps(env.position(state, full=True)))
        again = env.from_position(position, jax.random.key(index))
        assert env.position(again, full=True) == position
        ours, theirs = (jax.tree.leaves(without_the_piles_order(s)) for s in (again, state))
        assert all(map(np.array_equal, ours, theirs)), position
        resampled = env.position(env.resample_hidden(jax.random.key(0), again), full=True)
        assert resampled | {"money": position["money"]} == position
        for _ in range(10):
            again = env.step(again, again._legal.members()[-1])
            assert not again.illegal
        read(env, env.position(again, full=True))


@for_each_game
def test_a_plain_position_and_its_mover_give_the_same_choices(options):
    env, states = random_states(**options)
    for state in some_of_each_kind(states):
        position, full = env.position(state), env.position(state, full=True)
        assert full.items() >= position.items()
        assert read(env, position).items() >= position.items()
        if not (full["plants_run"] or (env._rules.any_bids and full["auction"])):
            again = env.from_position(position | {key: full[key] for key in ("mover", "regions")})
            assert again._legal.members() == state._legal.members(), position
            assert env.position(again) == position


def test_a_position_is_a_start_under_jit_and_vmap():
    env, states = random_states(**SPAIN)
    selling = np.flatnonzero(states._table.auction.plant * states._table.market.pile.size > 200)
    position = env.position(one(states, selling[0]), full=True)
    keys = jax.random.split(jax.random.key(0), 16)
    start = jax.jit(jax.vmap(lambda key: env.from_position(position, key=key)))
    ours, first = (jax.make_jaxpr(f)(keys).out_avals for f in (start, jax.vmap(env.init)))
    assert ours == first
    decks = [deck_of(env.from_position(position, key)) for key in (keys[0], keys[1], keys[0])]
    assert decks[0] == decks[2] != decks[1]


@pytest.mark.exhaustive
def test_a_batch_of_starts_is_that_of_each_key():
    env, keys = pg.make(**SPAIN), jax.random.split(jax.random.key(0), 4)
    position = {"round": 3, "auction": {"plant": 4, "bid": 9, "bidder": 1}}
    states = jax.jit(jax.vmap(lambda key: env.from_position(position, key=key)))(keys)
    for key, state in zip(keys, each(states), strict=True):
        chex.assert_trees_all_equal(state, env.from_position(position, key))


@pytest.mark.parametrize("options", [PAPER, SPAIN], ids=["paper", "printed"])
def test_the_pile_is_dealt_from_the_unseen_cards_as_the_step_demands(options):
    env = pg.make(**options)
    first = env.init(jax.random.key(0))
    assert deck_of(env.from_position(env.position(first)))[-1] == STEP3_CARD
    assert len(deck_of(env.from_position(env.position(first)))) == len(deck_of(first))
    late = {"round": 9, "plants": [[20], [21, 8], [25]], "market": [26, 28, 29, 30, 31, 32]}
    for step, more in ((2, [33, 34]), (3, [])):
        position = late | {"step": step, "market": late["market"] + more}
        deck = deck_of(env.from_position(position))
        assert deck.count(STEP3_CARD) == (step == 2) == (deck[-1] == STEP3_CARD)
        assert len(set(deck)) == len(deck) > 5
        assert not {8, 20, 21, 25, *position["market"]} & set(deck)


@pytest.mark.parametrize("options", [PAPER, SPAIN], ids=["paper", "printed"])
@pytest.mark.parametrize(("step", "deck"), [(2, [40, 33, "step3", 50]), (3, [40, 33, 50])])
def test_a_deck_gives_the_cards_in_its_order(options, step, deck):
    env = pg.make(**options)
    state = env.from_position({"round": 5, "step": step, "deck": deck, "discount": None})
    game = Game(options.get("rules", "paper"), options.get("board"))
    game.state = state
    assert env.position(state, full=True)["pile"]["size"] == len(deck)
    assert game.buy_plant(3)["market"][-1] == 40
    assert game.buy_plant(4)["market"][-2:] == [33, 40]


@pytest.mark.parametrize("options", [PAPER, SPAIN], ids=["paper", "printed"])
def test_a_position_is_saved_as_a_set_up_if_one_gives_it(options, tmp_path):
    env = pg.make(**options)
    first = env.init(jax.random.key(0))
    setup = env.setup(first)
    known = {key: setup[key] for key in ("deck", "reshuffle", "regions") if key in setup}
    assert env.setup(env.from_position(env.position(first) | known)) == setup
    changes = [{"money": [50, 50, 51]}, {"fuel_market": {"coal": 1}}, {"step": 2}, {"mover": 1}]
    for change in (*changes, {"deck": [20, "step3", 21]}, {"pile": {"unseen": [20, "step3"]}}):
        state, path = env.from_position(change), tmp_path / "game.json"
        pg.save_game(path, env, state, [])
        assert list(json.loads(path.read_text(encoding="utf-8"))["setup"]) == ["position"]
        assert env.position(pg.load_game(path).last_state) == env.position(state)
        path.unlink()


def test_a_typed_position_may_name_cities_and_leave_out_the_rest():
    env = pg.make("classic", "germany", 3)
    typed = {"Phase": "BUILD", "cities": [["essen", "Münster"], [], []], "plants": [[3], [], []]}
    seen = read(env, typed | {"money": np.array([1, 2, 3]), "turn_order": (2, 0, 1)})
    names = [env.cities[city]["name"] for city in seen["cities"][0]]
    assert (sorted(names)[0], seen["money"], seen["mover"]) == ("Essen", [1, 2, 3], 1)
    assert env.cities[seen["cities"][0][0]]["region"] in seen["regions"]
    assert seen["market"] == [4, 5, 6, 7, 8, 9, 10, 11]
    assert read(env, {"phase": "fuel", "mover": 1})["waiting"] == [0, 1]
    assert read(env, {"plants": [[], [20, 21, 22, 23], []]})["mover"] == 1
    sale = {"round": 2, "auction": {"plant": 4, "bid": 7, "bidder": 2}}
    assert read(env, sale)["mover"] == 0
    assert read(env, sale | {"mover": 1})["bidders"] == [1, 2]
    too_much = {"plants": [[], [], [5, 13, 18]], "fuel": [{}, {}, {"coal": 3, "oil": 3}]}
    assert [read(env, too_much)[key] for key in ("task", "mover")] == ["return", 2]


@pytest.mark.parametrize("board", ["france", "brazil", "russia", "china"])
def test_an_empty_position_is_one_that_a_deal_can_give(board):
    env = pg.make("recharged", board, 3)
    seen = read(env, {})
    assert seen["pile"]["size"] + len(seen["market"]) == sum(
        section.size for section in env._rules.stack.sections
    )


@pytest.mark.parametrize(
    ("rules", "cities", "step", "possible", "message"),
    [
        ("paper", 10, 1, ["build"], "began Step 2"),
        ("classic", 7, 1, ["build"], "began Step 2"),
        ("classic", 6, 1, ["auction", "fuel", "build", "bureaucracy"], ""),
        ("paper", 19, 2, ["build", "bureaucracy"], "17 end the game"),
        ("classic", 17, 2, ["build"], "17 end the game"),
    ],
)
def test_step_2_and_the_end_come_with_the_build_phase(rules, cities, step, possible, message):
    game = Game(rules)
    position = {"round": 9, "step": step, "cities": [game.in_play[:cities], [], []]}
    for phase in ("auction", "fuel", "build", "bureaucracy"):
        if phase in possible:
            assert read(game.env, position | {"phase": phase})["step"] == step
        else:
            with pytest.raises(ValueError, match=message):
                read(game.env, position | {"phase": phase})


def test_a_sale_without_a_bid_was_opened_by_the_first_seat_that_can_pay():
    env = pg.make("classic", num_players=3, bids="any")
    assert read(env, {"round": 2, "money": [4, 5, 6], "auction": {"plant": 5}})["mover"] == 1


def test_special_rules_act_on_a_typed_position():
    germany = pg.make("recharged", "germany", 3)
    assert read(germany, {"plants": [[39], [], []]})["memory"] == {"uranium_ended": True}
    assert read(germany, {})["memory"] == {"uranium_ended": False}
    border = pg.make("classic", "baden-wurttemberg", 3)
    with pytest.raises(ValueError, match="Basel, has 2 houses, and Step 1 allows 1"):
        border.from_position({"cities": [["Basel"], [], []]})
    with pytest.raises(ValueError, match="plants 18 come in only with Step 2"):
        pg.make(**SPAIN).from_position({"plants": [[18], [], []]})
    sale = {"market": [*range(11, 18), 19], "auction": {"plant": 11, "bid": 11, "bidder": 0}}
    with pytest.raises(ValueError, match="bars seat 0 from plant 11"):
        pg.make(**SPAIN).from_position(sale)


def test_a_seat_sees_only_its_own_hidden_money_and_never_the_pile():
    env = pg.make(num_players=3, hidden_money=True)
    state = jax.device_get(dataclasses.replace(Game("paper").state, _rules=env._rules))
    with jax.transfer_guard("disallow"):
        seen = env.position(state, seat=1)
    assert seen == env.position(state, full=True) | {"money": [None, 50, None]}

    env, states = random_states(**SPAIN)
    for state in some_of_each_kind(states, count=1):
        assert env.position(state, seat=0) == env.position(state, full=True)
        other = env.from_position(env.position(state, full=True))
        assert env.position(other, seat=0) == env.position(state, seat=0)


@pytest.mark.exhaustive
def test_hidden_money_is_guessed_and_covers_the_bid():
    env = pg.make("classic", "germany", 2, **TABLE_OPTIONS)
    position = {"money": [None, 7], "market": [40, 42, 44, 46, 50], "step": 3}
    position["auction"] = {"plant": 50, "bid": None, "bidder": None}
    money = np.array([env.from_position(position, jax.random.key(i)).money for i in range(40)])
    assert money[:, 0].min() == 50 < money[:, 0].max()
    assert (money[:, 1] == 7).all()


SALE = {"plant": 4, "bid": 6, "bidder": 0}


@pytest.mark.parametrize(
    ("position", "message"),
    [
        ({"moneys": []}, "unknown key 'moneys'"),
        ({"money": [1, 2]}, "money: expected 3 entries"),
        ({"money": [1, -2, 3]}, r"money\[1\]: .*not -2"),
        ({"money": [1, 501, 3]}, "0 to 500, not 501"),
        ({"money": [1, None, 3]}, r"money\[1\]: .*not None"),
        ({"round": 202}, "round: .*1 to 201"),
        ({"step": 4}, "step: .*1 to 3"),
        ({"phase": "over"}, "over only once a seat has 17 cities"),
        ({"phase": "draft"}, "needs the option regions='draft'"),
        ({"turn_order": [0, 0, 1]}, "duplicate seat 0"),
        ({"mover": 3}, "mover: .*0 to 2"),
        ({"plants": [[20], [20], []]}, "duplicate plant 20"),
        ({"plants": [[41], [], []]}, "unknown plant 41"),
        ({"plants": [[3], [], []], "market": range(3, 11)}, "market: expected a list"),
        ({"plants": [[3], [], []], "market": [*range(3, 11)]}, "3 are also owned"),
        ({"plants": [[3, 4, 5, 6], [], []], "phase": "fuel"}, "has 4 plants, and may keep 3"),
        ({"plants": [[3, 4, 5, 6], [], []], "mover": 1}, "it is for seat 0 to discard"),
        ({"market": [*range(3, 12)]}, "holds at most 8 plants, not 9"),
        ({"market": [3, 4]}, "expected 8 plants before the Step 3 card"),
        ({"fuel": [{"coal": 1}, {}, {}]}, r"1 coal do not fit: the seat's plants \(none\)"),
        (
            {"plants": [[8], [], []], "fuel": [{"gas": 4, "oil": 3}, {}, {}]},
            "gas and oil of seat 0",
        ),
        ({"fuel_market": {"uranium": 13}}, "has only 12"),
        ({"cities": [[0], [0], []]}, "has 2 houses, and Step 1 allows 1"),
        ({"cities": [[0, 0], [], []]}, "duplicate city 0"),
        ({"cities": [["Atlantis"], [], []]}, "unknown city 'Atlantis'"),
        ({"cities": [[*range(0, 47, 5)], [], []]}, "stand in 7 regions .* 3 players use only 3"),
        (
            {"cities": [[46], [], []], "regions": ["mid-atlantic", "north-east", "south-us"]},
            "outside the regions",
        ),
        ({"house_order": [{"city": 0, "seats": [1]}]}, "a house in city 0 are none"),
        ({"discount": 3}, "no discount in this phase and Step"),
        ({"discount": 4, "step": 2}, "only the lowest plant, 3"),
        ({"auction": SALE, "phase": "build"}, "no plant is sold in the phase 'build'"),
        ({"auction": SALE | {"plant": 20}}, "plant 20 is not in the market"),
        ({"auction": SALE | {"plant": 7, "bid": 7}}, "plant 7 is not on offer"),
        ({"auction": SALE | {"bid": 3}}, "below the minimum, 4"),
        ({"auction": SALE | {"bid": 51}}, "seat 0 cannot pay 51"),
        ({"auction": {"plant": 4}}, "needs both a bid and a bidder"),
        ({"auction": SALE, "bidders": [1, 2]}, "bidders: lacks seats 0"),
        ({"auction": SALE, "waiting": [1, 2]}, "waiting: lacks seats 0"),
        ({"auction": SALE, "mover": 0, "bidders": [0, 1]}, "cannot bid against itself"),
        ({"bidders": [1]}, "no plant is under the hammer"),
        ({"task": "build"}, "calls for 'choose', not 'build'"),
        ({"mover": 0, "waiting": [1]}, "lacks the mover"),
        ({"buyers": [1]}, "seats 1 are still waiting"),
        ({"plants": [[11], [], []], "plants_run": [11]}, "only in the bureaucracy"),
        ({"phase": "bureaucracy", "powered": [1, 0, 0]}, "so far power 0 cities"),
        ({"deck": [20]}, "'step3' is missing"),
        ({"deck": [20, "step3"], "step": 3}, "'step3' has been drawn already"),
        ({"deck": [20, "step3"], "plants": [[20], [], []]}, "20 cannot be both here and in"),
        ({"pile": {"unseen": [20, "step3"], "size": 3}}, "pile.size: .*1 to 2"),
        ({"pile": {"top_is_low": True}}, "the back of a card does not show that"),
        ({"step3_drawn": True}, "unknown key 'step3_drawn'"),
    ],
)
def test_an_impossible_position_is_refused_with_the_reason(position, message):
    with pytest.raises(ValueError, match=f"^position: .*{message}"):
        pg.make(**PAPER).from_position(position)
