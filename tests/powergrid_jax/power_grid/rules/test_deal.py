"""Set-ups follow the rules, and `resample_hidden` draws again exactly what is hidden."""

from collections import Counter

import chex
import jax
import numpy as np
import pytest
from scipy import stats

import powergrid_jax as pg
from powergrid_jax.power_grid.rules import pile as piles
from powergrid_jax.power_grid.rules.deal import deal as deal_cards
from powergrid_jax.power_grid.rules.plants import STEP3_CARD
from tests.helpers import LATER_BOARDS, PRINTED_BOARDS, Game, deal, each, random_states
from tests.recorded import facts, needs_records

PLANTS = [*range(3, 41), 42, 44, 46, 50]


def setups(env, games):
    return [env.setup(state) for state in each(deal(env, games))]


def assert_uniform(values, options):
    counts = Counter(values)
    assert set(counts) == set(options)
    assert stats.chisquare(list(counts.values())).pvalue > 1e-4


def test_the_papers_set_up_puts_all_low_plants_above_all_high_ones():
    drawn = setups(pg.make(num_players=3), 2000)
    for setup in drawn:
        cards = setup["market"] + setup["deck"]
        assert [card <= 15 for card in cards[:-1]] == [True] * 11 + [False] * 23
        assert (len(set(cards)), cards[-1]) == (35, "step3")
    assert_uniform([setup["deck"][0] for setup in drawn], range(3, 16))
    assert_uniform([setup["deck"][-2] for setup in drawn], PLANTS[13:])
    assert len(Counter(tuple(setup["turn_order"]) for setup in drawn)) == 6
    assert_uniform([setup["turn_order"][0] for setup in drawn], range(3))


def printed_cases():
    for i, board in enumerate(PRINTED_BOARDS + LATER_BOARDS):
        for j, rules in enumerate(("classic", "recharged")):
            everyday = (board, rules) in {
                ("russia", "classic"),
                ("china", "classic"),
                ("quebec", "recharged"),
            }
            left_out = (i + j) % 2 or (board in LATER_BOARDS and board != "uk-ireland")
            seldom = pytest.mark.exhaustive if left_out else pytest.mark.slow
            yield pytest.param(board, rules, 2 + (i + 2 * j) % 3, marks=() if everyday else seldom)


@needs_records
@pytest.mark.parametrize(("board", "rules", "players"), list(printed_cases()))
def test_printed_set_ups_follow_the_source_figures(board, rules, players):
    """Reads the figures from outside the project, so that it checks the board files too."""
    printed, special = facts("printed"), facts(board)

    def figure(key, default=()):
        layers = (special.get(rules, {}), special, printed[rules], printed)
        value = next((layer[key] for layer in layers if key in layer), default)
        return value[str(players)] if isinstance(value, dict) else value

    game = pg.make(rules, board, players)._rules
    keys = jax.random.split(jax.random.key(0), 600)
    deals = jax.device_get(jax.jit(jax.vmap(lambda key: deal_cards(game, key)))(keys))
    in_box = set(PLANTS) - {*figure("left_out"), *figure("left_out_by_players")}
    fixed = {*figure("start_market"), *figure("deck_top"), *figure("shuffled_near_top")}
    removed, first_free = Counter(), set()
    for shown, ring, ranks in zip(deals.market, deals.ring, deals.reshuffle, strict=True):
        market, deck = np.flatnonzero(shown).tolist(), [card for card in ring.tolist() if card]
        assert len(set(market + deck)) == len(market + deck)
        assert sorted(ranks[PLANTS]) == list(range(42))
        assert set(market + deck) - {STEP3_CARD} <= in_box
        out = in_box - set(market + deck)
        removed.update(out)
        if board == "china":
            in_order = sorted(plant for plant in in_box if plant <= 30)
            middle = {STEP3_CARD, *(plant for plant in in_box if 30 < plant <= 35)}
            assert (len(market), out) == (players, set())
            assert (market + deck)[: len(in_order)] == in_order
            assert set((market + deck)[len(in_order) :][: len(middle)]) == middle
            first_free.add((market + deck)[len(in_order)])
            continue

        lows, top = figure("low_on_top", 0), list(figure("deck_top"))
        last = -1 - figure("plants_under_step3", 0)
        assert (len(market), deck[last]) == (figure("market_size"), STEP3_CARD)
        assert set(figure("start_market")) <= set(market)
        assert max(market + deck[:lows]) <= 15
        assert deck[lows : lows + len(top)] == top
        assert set(figure("shuffled_near_top")) <= set(deck[len(top) : len(top) + 5])
        if rules == "classic":
            assert len(out) == figure("removed")
        else:
            low_and_high = [sum(plant <= 15 for plant in out), sum(plant > 15 for plant in out)]
            assert low_and_high == [figure("removed_low"), figure("removed_high")]
        first_free.add(deck[lows + len(top)])

    assert len(first_free) > 3
    assert not set(removed) & (fixed | set(figure("never_removed")))
    if board != "china":
        removable = {p for p in in_box - fixed - set(figure("never_removed")) if p > 15}
        assert_uniform([plant for plant in removed.elements() if plant > 15], removable)
    for mask in set(deals.regions.words[0].tolist()):
        regions = {name for i, name in enumerate(special["regions"]) if mask >> i & 1}
        assert len(regions) == figure("regions_used")
        assert not regions >= set(figure("never_together", ["none"]))


@pytest.mark.parametrize(
    ("board", "players"), [("usa", 3), ("italy", 3), ("italy", 4), ("china", 5)]
)
def test_regions_have_the_chances_of_picking_neighbours_one_by_one(board, players):
    env, rng = pg.make("classic", board, players), np.random.default_rng(0)
    region = [city["region"] for city in env.cities]
    touch = {(region[i], region[j]) for a, b, _ in env.connections for i, j in ((a, b), (b, a))}
    banned, counts = {"centre", "northeast", "northwest"}, Counter()
    while counts.total() < 4000:
        taken = {str(rng.choice(sorted(set(region))))}
        while len(taken) < players:
            taken.add(str(rng.choice(sorted({b for a, b in touch if a in taken} - taken))))
        if board != "italy" or not taken >= banned:
            counts[tuple(sorted(taken))] += 1
    rules = env._rules
    names = [tuple(rules.board.region_names(regions)) for regions in rules.region_sets]
    ours = {
        name: chance for name, chance in zip(names, rules.region_chances, strict=True) if chance
    }
    assert set(ours) == set(counts)
    assert (
        stats.chisquare([counts[n] for n in ours], [4000 * p for p in ours.values()]).pvalue > 1e-4
    )


@pytest.mark.parametrize(
    "options",
    [
        {"num_players": 3},
        pytest.param(
            {"rules": "recharged", "board": "spain-portugal", "num_players": 3},
            marks=pytest.mark.slow,
        ),
        pytest.param(
            {"rules": "classic", "board": "russia", "num_players": 3}, marks=pytest.mark.exhaustive
        ),
        pytest.param(
            {"rules": "classic", "board": "china", "num_players": 3}, marks=pytest.mark.exhaustive
        ),
        *(
            pytest.param(
                {"rules": rules, "board": "uk-ireland", "num_players": 3},
                marks=pytest.mark.exhaustive,
            )
            for rules in ("classic", "recharged")
        ),
    ],
    ids=lambda options: options.get("board", "paper"),
)
def test_resampling_changes_only_what_is_hidden_and_does_not_depend_on_it(options):
    env, states = random_states(**options)
    keys = [jax.random.split(jax.random.key(seed), len(states.illegal)) for seed in (0, 1)]
    resample = jax.jit(jax.vmap(env.resample_hidden))
    fresh = resample(keys[0], states)
    chex.assert_trees_all_equal(resample(keys[1], fresh), resample(keys[1], states))
    observe = jax.jit(jax.vmap(env.observe))
    np.testing.assert_array_equal(*(observe(s, s.current_player) for s in (states, fresh)))

    changed = 0
    for old, new in zip(each(states)[::5], each(fresh)[::5], strict=True):
        assert env.position(old) == env.position(new)
        unseen = old._table.market.pile.unseen.members()
        before, after = (piles.ring_cards(state._table.market.pile) for state in (old, new))
        assert len(set(after)) == len(before)
        assert [0 if c in unseen else c for c in before] == [0 if c in unseen else c for c in after]
        if options.get("board") != "china" and STEP3_CARD in before:
            assert before.index(STEP3_CARD) == after.index(STEP3_CARD)
        changed += before != after
    assert changed > 10


@pytest.mark.parametrize("rules", ["paper", "recharged"])
def test_resampling_a_first_state_gives_a_set_up_that_could_have_been_dealt(rules):
    env = pg.make(rules, num_players=3)
    first = env.init(jax.random.key(3))
    keys = jax.random.split(jax.random.key(0), 1500)
    again = jax.jit(jax.vmap(env.resample_hidden, in_axes=(0, None)))(keys, first)
    decks = [piles.ring_cards(state._table.market.pile) for state in each(again)]
    low = set(range(3, 16)) - set(env.setup(first)["market"])
    assert {sum(card <= 15 for card in deck) for deck in decks} == {3}
    assert_uniform([deck[0] for deck in decks], low)
    assert_uniform([deck[-2] for deck in decks if deck[-2] > 15], PLANTS[13:])


@pytest.mark.exhaustive
@pytest.mark.parametrize("size", [4, 3, 2, 1])
def test_resampling_keeps_the_back_of_the_top_card_around_an_early_step_three_card(size):
    env, states = random_states(
        games=256, moves=400, every=4, rules="recharged", board="uk-ireland"
    )
    pile = states._table.market.pile
    hidden = pile.size + np.asarray((pile.under & pile.unseen).count())
    chosen = np.flatnonzero(hidden == size)[:400]
    assert len(chosen) > 20
    states = jax.tree.map(lambda leaf: leaf[chosen], states)
    keys = jax.random.split(jax.random.key(0), len(chosen))
    fresh = jax.vmap(env.resample_hidden)(keys, states)
    for old, new in zip(each(states), each(fresh), strict=True):
        assert env.position(old, full=True) == env.position(new, full=True)


@pytest.mark.exhaustive
def test_resampling_deals_the_plants_under_the_step_three_card_afresh():
    env = pg.make("classic", "uk-ireland", 3)
    first, keys = env.init(jax.random.key(3)), jax.random.split(jax.random.key(0), 1500)
    again = jax.jit(jax.vmap(env.resample_hidden, in_axes=(0, None)))(keys, first)
    decks = [env.setup(state)["deck"] for state in each(again)]
    assert {(len(set(deck)), deck[-3]) for deck in decks} == {(27, "step3")}
    assert_uniform([deck[-1] for deck in decks], set(PLANTS[8:]) - {13})


def test_resampling_keeps_the_length_of_a_hand_made_pile():
    game = Game("recharged", deck=[20, 21])
    deck = game.env.setup(game.env.resample_hidden(jax.random.key(0), game.state))["deck"]
    assert (len(set(deck)), deck[-1]) == (3, "step3")
