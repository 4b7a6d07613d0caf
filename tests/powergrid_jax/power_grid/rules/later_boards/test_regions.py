"""The picking of regions on uk-ireland and australia."""

import itertools
from collections import Counter
from fractions import Fraction

import jax
import numpy as np
import pytest
from scipy import stats

import powergrid_jax as pg
from powergrid_jax.power_grid.rules.deal import deal
from tests.helpers import Game

IRELAND = {"ireland", "northern-ireland"}


def chances(env):
    rules = env._rules
    names = (frozenset(rules.board.region_names(regions)) for regions in rules.region_sets)
    return dict(zip(names, rules.region_chances, strict=True))


def by_the_rule(env):
    """Follows every order of picking, with exact fractions."""
    region = [city["region"] for city in env.cities]
    touch = {(region[i], region[j]) for a, b, _ in env.connections for i, j in ((a, b), (b, a))}
    sets = Counter()

    def pick(taken, chance):
        if len(taken) == env.figures["regions_used"]:
            sets[taken] += chance
            return
        options = {b for a, b in touch if a in taken} - taken
        for island in (IRELAND, set(env.regions) - IRELAND):
            if not island & taken:
                options |= island
        for option in options:
            pick(taken | {option}, chance / len(options))

    pick(frozenset(), Fraction(1))
    return {regions: float(chance) for regions, chance in sets.items()}


@pytest.mark.parametrize("players", [3, 4, 5])
def test_uk_ireland_picks_a_neighbour_or_any_region_of_an_untouched_island(players):
    env = pg.make("classic", "uk-ireland", players)
    assert chances(env) == pytest.approx(by_the_rule(env))
    assert any(not regions & IRELAND for regions in chances(env)) == (players < 5)


@pytest.mark.parametrize("players", [3, 4, 5])
def test_australia_makes_every_set_equally_likely(players):
    env = pg.make("classic", "australia", players)
    sets = list(map(frozenset, itertools.combinations(env.regions, players)))
    assert chances(env) == pytest.approx(dict.fromkeys(sets, 1 / len(sets)))


def test_fixed_regions_have_to_touch_on_each_island():
    pg.make("classic", "uk-ireland", 3, regions=["scotland", "north-england", "ireland"])
    with pytest.raises(ValueError, match="are not 3 contiguous regions"):
        pg.make("classic", "uk-ireland", 3, regions=["scotland", "wales", "ireland"])


@pytest.mark.exhaustive
def test_deals_follow_those_chances():
    env, keys = pg.make("classic", "uk-ireland", 3), jax.random.split(jax.random.key(0), 4000)
    masks = jax.jit(jax.vmap(lambda key: deal(env._rules, key).regions.words[0]))(keys)
    drawn = Counter(
        frozenset(name for i, name in enumerate(env.regions) if mask >> i & 1)
        for mask in masks.tolist()
    )
    expected = by_the_rule(env)
    assert set(drawn) == set(expected)
    counts = [drawn[regions] for regions in expected]
    assert stats.chisquare(counts, 4000 * np.array(list(expected.values()))).pvalue > 1e-4


@pytest.mark.exhaustive
def test_a_draft_keeps_each_island_contiguous():
    game = Game("classic", "uk-ireland", regions="draft")
    game.play("pick_region_scotland", "pick_region_ireland")
    assert game.legal() == ["pick_region_north-england", "pick_region_northern-ireland"]
