"""The format of the World Boardgaming Championships."""

import itertools
import shutil

import numpy as np
import pytest

import agents
import powergrid_jax as pg
from agents import tournament
from agents.arena import charts
from agents.championship import report, rules, stages
from agents.championship.rules import Finish
from agents.championship.table_runner import Sheet
from powergrid_jax.core.agent import FunctionAgent, Traits
from tests.agents.arena.test_tournaments import table
from tests.paths import FIXTURES
from tests.watching import NO_CHART


def win(margin=1.1, cash=1.0, players=5):
    return Finish(1, margin, cash, players)


def loss(place=3, margin=0.8):
    return Finish(place, margin, 1.0, 5)


def test_the_worked_examples_of_the_rules():
    assert round(rules.finishes([14, 12, 9], [5, 80, 0])[0].margin, 3) == 1.167
    assert rules.finishes([14, 14, 9], [27, 11, 90])[0].margin == 0.016
    assert round(rules.average_finish([loss(2), loss(3), loss(3)]), 2) == 2.67
    assert rules.average_finish([loss(2), loss(2), loss(5)]) == 3


def test_a_defeat_is_measured_against_the_winner():
    _, second, third = rules.finishes([16, 16, 12], [40, 10, 0])
    assert (second, third) == (Finish(2, 1, 0.25, 3), Finish(3, 0.75, 0, 3))
    assert rules.finishes([3, 0], [1, 0])[0].margin == float("inf")


# In each, the second has the better of the tie-breaks that follow, and of the dice.
@pytest.mark.parametrize(
    ("ahead", "behind"),
    [
        pytest.param([win(), loss(), loss()], [loss(), win(2), win(2)], id="first heat"),
        pytest.param([win(), loss(), win()], [win(2), loss(), loss()], id="most wins"),
        pytest.param([win(), win(), loss(5)], [win(2), loss(2), win(2)], id="second heat"),
        pytest.param([loss(5), loss(5), win(0.001)], [loss(2, 1)] * 3, id="third heat"),
        pytest.param([win(1.2), win(1.1)], [win(1.15), win(3)], id="margin of the first win"),
        pytest.param([win(15 / 14)], [win(0.2)], id="outright, not on money"),
        pytest.param([win(), win(1.3)], [win(cash=9), win(1.2)], id="second win"),
        pytest.param([win(), loss(5, 0.9)], [win(cash=9), loss(2, 0.8)], id="second-best game"),
        pytest.param([win(), loss(5, 0.1)], [win(cash=9)], id="more than one heat"),
        pytest.param([win(cash=2, players=4)], [win(players=6)], id="cash"),
        pytest.param([win(players=5), loss(5)], [win(players=4), loss(2)], id="players"),
        pytest.param([loss(2), loss(3), loss(3)], [loss(2), loss(2), loss(5)], id="average finish"),
        pytest.param([loss(5, 0.5), loss(3, 0.95)], [loss(2, 0.9)] * 2, id="closest defeat"),
    ],
)
def test_each_tie_break_of_the_seeding(ahead, behind):
    assert rules.seeding(ahead, dice=1) > rules.seeding(behind, dice=6)


def test_the_dice_decide_last():
    assert rules.seeding([win()], dice=6) > rules.seeding([win()], dice=1)


def test_tables_have_five_players_where_the_numbers_allow():
    assert [sorted(rules.table_sizes(n)) for n in range(20, 25)] == [
        [5, 5, 5, 5],
        [5, 5, 5, 6],
        [4, 4, 4, 5, 5],
        [4, 4, 5, 5, 5],
        [4, 5, 5, 5, 5],
    ]


def pretend(size):
    """The lower an entrant's number, the more it powers."""

    def play(stage, tables):
        return [
            Sheet(board, sorted(t), list(range(len(t))), [500 - e for e in sorted(t)], t, 10, False)
            for board, t in tables
        ]

    chance = np.random.default_rng(0)
    return stages.hold(stages.seat_heats([[None] * size] * 3, chance), play, chance)


@pytest.mark.parametrize(("size", "semifinal"), [(20, 4), (24, 4), (25, 5), (41, 5), (200, 5)])
def test_who_goes_through(size, semifinal):
    sheets, heats, seeded, laurels, _ = pretend(size)
    for heat in ("heat 1", "heat 2", "heat 3"):
        assert sorted(e for sheet in sheets[heat] for e in sheet.entrants) == list(range(size))
    tables = [sheet.entrants for sheet in sheets["semifinal"]]
    assert list(map(len, tables)) == [semifinal] * 5
    assert {e for table in tables for e in table} == set(seeded[: 5 * semifinal])
    assert all(len(set(table) & set(seeded[:5])) == 1 for table in tables)
    winners = [any(heat.won for heat in heats[entrant]) for entrant in seeded]
    assert winners == sorted(winners, reverse=True)
    assert laurels[:5] == sorted(table[0] for table in tables)
    assert laurels[5] == max(tables, key=lambda t: (500 - t[1]) / (500 - t[0]))[1]


def test_the_page_shows_the_tie_break_that_put_each_entrant_ahead_of_the_next():
    rows = report.seeding_rows(list(map(str, range(400))), pretend(400))
    pairs = [(row["ahead of next by"], row, below) for row, below in itertools.pairwise(rows)]
    assert {"margin", "next best game"} <= {reason for reason, *_ in pairs}
    figures = ["margin", "next best game", "money ratio", "table size"]
    for reason, row, below in pairs:
        if reason in figures:
            assert next(name for name in figures if row[name] != below[name]) == reason
            assert row[reason] > below[reason]


@pytest.mark.exhaustive
def test_a_policy_plays_all_of_the_tournaments_boards(tmp_path, capsys):
    flags = ["wbc", "champion", "random", "random", "random", "random", "--copies", "5"]
    assert tournament.main([*flags, "--out", str(tmp_path)]) == 0
    assert "champion plays away from home" in capsys.readouterr().out
    assert table(tmp_path, "laurels")[0]["entrant"].startswith("champion")


@pytest.mark.parametrize("version", [1, 3])
def test_a_folder_of_each_format_gives_the_results_that_it_gave(version, tmp_path, monkeypatch):
    monkeypatch.setattr(charts, "intervals", lambda *_, **__: NO_CHART)
    kept = FIXTURES / f"wbc-v{version}"
    folder = shutil.copytree(kept, tmp_path / "copy")
    assert tournament.main(["wbc", "--out", str(folder), "--resume"]) == 0
    for name in ("laurels", "heat-2"):
        for now, then in zip(table(folder, name), table(kept, name), strict=True):
            assert {column: now[column] for column in then} == then


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["expert"], "must be agents by name, or a list"),
        ([["random"] * 19], "20 to 10,000 entrants"),
        ([["random"] * 20, {"random": "atlantis"}], "unknown map 'atlantis'"),
    ],
)
def test_python_refuses_what_the_command_does(arguments, message):
    with pytest.raises(ValueError, match=message):
        agents.wbc(*arguments)


@pytest.mark.exhaustive
def test_python_holds_a_tournament_among_functions_on_the_maps_that_they_choose():
    def first(key, state):
        return state.legal_action_mask.argmax()

    entrants = {f"first {n}": first for n in range(5)} | {f"r{n}": "random" for n in range(15)}
    choices = {f"first {n}": ["france", None, "USA"] for n in range(5)}
    result = agents.wbc(entrants, choices, max_rounds=3, progress=False)
    (french,) = (game for game in result.tables if game["map"] == "france")
    assert (french["stage"], sorted(french["entrants"])) == ("heat 1", list(choices))
    assert result.laurels[:5] == result.tables[-1]["entrants"]
    assert sorted(result.seeding) == sorted(entrants)
    assert "heats on france and usa" in repr(result)


def spy(env):
    return FunctionAgent(env.random_action, Traits(random=True, peeks=True))


@pytest.mark.slow
def test_a_whole_tournament_is_played_on_its_boards_and_adjudicates_at_the_round_limit(
    tmp_path, capsys
):
    flags = ["wbc", f"{__name__}:spy", "--copies", "25", "--board", "germany", "--max-rounds", "3"]
    rows = [f"{__name__}:spy #{number},,Benelux" for number in range(1, 8)]
    (file := tmp_path / "maps.csv").write_text("\n".join(["entrant,heat 1,heat 2", *rows]))
    tmp_path /= "out"
    assert tournament.main([*flags, "--choices", str(file), "--out", str(tmp_path)]) == 0
    assert "spy saw the hidden money" in capsys.readouterr().out
    final, laurels = table(tmp_path, "final"), table(tmp_path, "laurels")
    assert [row["entrant"] for row in laurels[:5]] == [row["entrant"] for row in final]
    assert {row["truncated"] for row in final} == {"True"}
    ranks = [(int(row["powered"]), int(row["money"])) for row in final]
    assert ranks == sorted(ranks, reverse=True)
    assert "21 hit the round limit" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert {row["map"] for row in table(tmp_path, "heat-1")} == {"germany"}
    maps = [(row["map"], row["chose"]) for row in table(tmp_path, "heat-2")]
    assert maps[:5] == [("benelux", "benelux")] * 5
    assert sorted(maps[5:]) == [("germany", "")] * 18 + [("germany", "benelux")] * 2

    games = [pg.load_game(file) for file in sorted((tmp_path / "games").iterdir())]
    assert [game.env.board_name for game in games] == ["germany"] + ["benelux"] * 5
    assert {(g.env.settings["hidden_money"], g.env.settings["regions"]) for g in games} == {
        (True, "draft")
    }
    assert [games[0].players[int(row["seat"])] for row in final] == [
        row["entrant"] for row in final
    ]
