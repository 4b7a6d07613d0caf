"""The observation by kind of thing, and the ranges of all observations."""

import dataclasses
import functools
import re

import jax
import numpy as np
import pytest

import powergrid_jax as pg
from tests.helpers import LATER_BOARDS, Game, each, random_states
from tests.paths import FIXTURES, ROOT

PAPER = {"num_players": 3}
SPAIN = {"rules": "recharged", "board": "spain-portugal", "num_players": 3}
WIDER = [
    SPAIN,
    {"num_players": 6},
    {"rules": "recharged", "board": "china", "num_players": 2, "bids": "any", "regions": "draft"},
    {"rules": "recharged", "board": "germany", "num_players": 5},
    *({"rules": "classic", "board": board, "num_players": 3} for board in LATER_BOARDS),
]
for_each_game = pytest.mark.parametrize(
    "options", [PAPER, *(pytest.param(options, marks=pytest.mark.exhaustive) for options in WIDER)]
)


@functools.cache
def observer(env):
    return jax.jit(
        jax.vmap(lambda state, seat: (env.observe(state, seat), env.observe_parts(state, seat)))
    )


@functools.cache
def seen_in_play(**options):
    """Random states, the last few of which give way to rich ones, and what a seat sees in each."""
    env, states = random_states(**options)
    rich = [env.from_position(position) for position in rich_positions(env)]
    states = jax.tree.map(lambda old, *new: np.concatenate([old[len(new) :], new]), states, *rich)
    seats = np.arange(len(states.illegal), dtype=np.int32) % env.num_players
    return env, states, seats, *jax.device_get(observer(env)(states, seats))


def rich_positions(env):
    figures, others = env._rules.figures, env.num_players - 1
    plants = [p for p in figures.plants if p.number not in figures.left_out and p.powers]
    strong = sorted(plants, key=lambda plant: -plant.powers)[: figures.max_plants + 1]
    hungry = sorted(plants, key=lambda plant: -plant.needs * (0 in plant.fuels))[: len(strong) - 1]
    regions = max(env._rules.region_sets, key=lambda s: len(env._rules.board.cities_in(s)))
    cities = env._rules.board.cities_in(regions)[: figures.max_cities]
    late = {"round": 200, "step": 3, "money": [figures.money_cap or 10**6] * env.num_players}
    late |= {"fuel_market": dict.fromkeys(env.fuels, 1)}
    late |= {"cities": [cities[: env._rules.end_cities_in(regions) - 1], *[[]] * others]}
    last = {"phase": "build", "cities": [cities, *[[]] * others]}
    coal = {"coal": min(sum(plant.room for plant in hungry if 0 in plant.fuels), 23)}
    return [
        late | {"plants": [[plant.number for plant in strong], *[[]] * others]},
        late
        | last
        | {"plants": [[p.number for p in hungry], *[[]] * others], "fuel": [coal, *[{}] * others]},
        late | {"market": [50], "auction": {"plant": 50, "bid": 200, "bidder": 0}},
    ]


def stated_ranges(fuels):
    page = (ROOT / "docs" / "interface.md").read_text(encoding="utf-8")
    ranges = {}
    for row in page.split("| Feature | Is divided by |")[1].split("\n\n")[0].splitlines()[2:]:
        names, _, lowest, highest = (cell.strip() for cell in row.split("|")[1:-1])
        limits = float(lowest), np.inf if highest.startswith("no limit") else float(highest)
        for name in re.findall("`(.+?)`", names):
            ranges |= {name.replace("<fuel>", fuel): limits for fuel in fuels}
    return ranges


@for_each_game
def test_features_lie_in_the_ranges_that_the_docs_state(options):
    env, _, _, full, parts = seen_in_play(**options)
    ranges = stated_ranges(env.fuels)
    special = [name for part, own in env.part_names.items() if "special" in part for name in own]
    for name, values in zip(env.observation_names, full.T, strict=True):
        if limits := ranges.get(name.split(".")[-1]):
            assert limits[0] - 1e-6 <= values.min() <= values.max() <= limits[1] + 1e-6, name
        elif name.split(".")[-1] in special:
            assert 0 <= values.min() <= values.max() <= 1 + 1e-6, name
        else:
            assert set(values) <= {0, 1}, name
    assert full.max() >= 5
    for part, values in parts.items():
        assert values.dtype == np.float32
        assert 0 <= values.min() < values.max() <= 1, part


@pytest.mark.exhaustive
def test_the_papers_observation_lies_from_0_to_1():
    _, states, seats, _, _ = seen_in_play(**PAPER)
    seen = jax.vmap(pg.make(**PAPER, observation="paper").observe)(states, seats)
    assert 0 <= seen.min() < seen.max() <= 1 + 1e-6


@for_each_game
def test_the_parts_say_what_the_position_says(options):
    env, states, seats, _, parts = seen_in_play(**options)
    numbers = np.array([env.action_meanings[a].plant for a in env.part_actions["plants"]])
    assert [env.action_meanings[a].city for a in env.part_actions["cities"]] == [
        *range(len(env.cities))
    ]
    for i, state in list(enumerate(each(states)))[::7]:
        position = env.position(state, full=True)
        table, players, cities, plants = (
            dict(zip(env.part_names[part], parts[part][i].T, strict=True))
            for part in ("table", "seats", "cities", "plants")
        )
        assert table[f"task_{position['task']}"] == table[f"step_{position['step']}"] == 1
        assert numbers[plants["in_market"] > 0].tolist() == position["market"]
        assert numbers[plants["has_run"] > 0].tolist() == sorted(position["plants_run"])
        assert not parts["seats"][i, env.num_players :].any()
        for place in range(env.num_players):
            seat = (seats[i] + place) % env.num_players
            money, coal = position["money"][seat], position["fuel"][seat]["coal"]
            assert players["money"][place] == pytest.approx(money / (money + 50))
            assert players["coal"][place] == pytest.approx(coal / (coal + 4))
            assert players["to_move"][place] == (seat == position["mover"])
            assert (
                np.flatnonzero(cities[f"house_of_seat_{place}"]).tolist()
                == position["cities"][seat]
            )
            owned = plants[f"owned_by_seat_{place}"]
            for slot, plant in enumerate(position["plants"][seat][: env.figures["max_plants"]]):
                assert numbers[owned * plants[f"slot_{slot}"] > 0].tolist() == [plant]
    closeness = parts["connections"][0]
    assert (closeness > 0).sum() == 2 * len(env.connections)
    for a, b, cost in env.connections:
        assert closeness[a, b] == closeness[b, a] == pytest.approx(10 / (10 + cost))


@for_each_game
def test_the_parts_hold_all_that_the_full_observation_holds(options):
    env, _, _, full, parts = seen_in_play(**options)
    cities = dict(zip(env.part_names["cities"], np.moveaxis(parts["cities"], -1, 0), strict=True))
    cheapness = [i for i, name in enumerate(env.observation_names) if name.endswith("cheapness")]
    squashed = np.where(cities["open"], cities["price_for_seat_0"], 1)
    np.testing.assert_allclose(full[:, cheapness], (1 - squashed) / squashed / 2, rtol=1e-4)
    seen = {}
    for i, vector in enumerate(full):
        key = b"".join(values[i].tobytes() for values in parts.values())
        assert seen.setdefault(key, vector.tobytes()) == vector.tobytes()


@pytest.mark.exhaustive
@pytest.mark.parametrize("board", ["korea", "japan", "australia", "india"])
def test_special_features_say_what_the_position_says(board):
    env, states, seats, full, parts = seen_in_play(rules="classic", board=board, num_players=3)
    names = env.part_names
    for i, state in list(enumerate(each(states)))[::3]:
        position, seat = env.position(state), (seats[i] + 1) % 3
        seen = dict(zip(env.observation_names, full[i], strict=True))
        match board:
            case "korea":
                assert seen["north_oil_on_sale"] == position["north_market"]["oil"] / 8
                assert seen["buying_north"] == (position["fuel_side"] == "north")
            case "japan":
                assert seen["seat_1.jumped"] == position["jumped"][seat]
            case "australia":
                assert seen["seat_1.mine_23"] == (23 in position["mines"][seat])
                assert seen["export_market"] == pytest.approx(position["export_market"] / 12)
            case "india":
                assert seen["outage"] == (position["new_houses"] > 6)
        for column, name in enumerate(names.get("special_table", ())):
            assert parts["special_table"][i, column] == pytest.approx(seen[name])
        for column, name in enumerate(names.get("special_seats", ())):
            assert parts["special_seats"][i, 1, column] == pytest.approx(seen[f"seat_1.{name}"])


def test_the_parts_do_not_show_the_pile():
    env, states, seats, _, parts = seen_in_play(**PAPER)
    market = states._table.market
    ring = jax.tree.map(lambda word: word[::-1], market.pile.ring)
    table = states._table._replace(market=market._replace(pile=market.pile._replace(ring=ring)))
    _, others = observer(env)(dataclasses.replace(states, _table=table), seats)
    assert jax.tree.all(jax.tree.map(np.array_equal, others, parts))


@pytest.mark.exhaustive
def test_the_parts_hide_the_money_of_other_seats():
    def parts(money):
        game = Game("paper", hidden_money=True).set(money=money)
        return np.concatenate([p.ravel() for p in game.env.observe_parts(game.state, 1).values()])

    assert (parts([1, 2, 3]) == parts([9, 2, 7])).all()
    assert (parts([1, 2, 3]) != parts([1, 4, 3])).any()


def test_every_game_has_the_same_features():
    usual = pg.make(**PAPER)
    other = pg.make("recharged", "germany", 2, hidden_money=True, figures={"max_plants": 1})
    assert other.part_names == usual.part_names
    assert pg.make("classic", "australia").part_names.items() > usual.part_names.items()
    env = pg.make("paper", FIXTURES / "board-v2.toml", 6)
    shapes = jax.eval_shape(lambda: env.observe_parts(env.init(jax.random.key(0)), 0))
    widths = {part: len(names) for part, names in usual.part_names.items()}
    assert {part: values.shape for part, values in shapes.items()} == {
        "table": (widths["table"],),
        "seats": (6, widths["seats"]),
        "cities": (4, widths["cities"]),
        "plants": (42, widths["plants"]),
        "connections": (4, 4),
    }
