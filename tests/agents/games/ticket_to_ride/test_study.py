"""The study of Yang et al."""

import numpy as np
import pytest

from agents import reproduce
from agents.arena import charts
from agents.arena.schedule import Results
from agents.arena.series import write_batch
from agents.games.ticket_to_ride import heuristics
from agents.run_setup import RunSetup
from agents.study import runner
from agents.study.ticket_to_ride import boards
from agents.study.ticket_to_ride.findings import findings
from agents.study.ticket_to_ride.measures import Means, Measures, measure
from agents.study.ticket_to_ride.paper import HEURISTICS, LEARNERS, in_round_robin, printed
from agents.study.ticket_to_ride.plan import Study
from agents.study.ticket_to_ride.write_up import write_up
from powergrid_jax import ticket_to_ride
from tests.agents.arena.test_tournaments import table
from tests.watching import NO_CHART

SETTINGS = {"steps": 10**6, "games": 4, "num_seeds": 2, "seed": 5, "quick": True}
SETTINGS |= {"learners": list(LEARNERS)}
NOISY, OWN = LEARNERS.index("cf_random"), LEARNERS.index("self-play")


def test_the_learners_have_the_papers_opponents(tmp_path):
    def config(learner):
        return RunSetup(None, Study(tmp_path, SETTINGS).training(learner), None).config

    assert HEURISTICS == tuple(heuristics.HEURISTICS)
    alone, ensemble, own = map(config, ("vote", "ensemble", "self-play"))
    assert (alone.scheme, alone.opponents, list(alone.seeds)) == ("fixed", ("vote:",), [5, 6])
    assert ensemble.opponents == tuple(f"{name}:" for name in HEURISTICS if name != "vote")
    assert (ensemble.scheme, ensemble.turn_length) == ("ensemble", 10)
    assert (own.scheme, own.past_policies, own.turn_length) == ("generations", 1, 1)


def test_the_small_board_gives_the_papers_tables():
    env = ticket_to_ride.make(observation="paper")
    for row in boards.table_2(env):
        assert row["ours"] == pytest.approx(row["paper"], rel=0.04), row  # which rounds two
    for row in boards.table_3(env.board):
        values = list(row.values())[2:]
        assert values[::2] == values[1::2]


def test_the_papers_round_robin_reads_from_both_sides():
    assert in_round_robin("base", "self-play") == pytest.approx((0.3, 0.41))
    assert in_round_robin("action_eval", "cf_random").text(".0%") == "53%"
    assert in_round_robin("cf_random", "vote").text(".0%") == "at most 39%"
    assert in_round_robin("vote", "base").text(".0%") == "44% to 56%"
    assert printed("10", "vote").text(".0%") == ""


def as_in_the_paper():
    """Two equal seeds, with values from the ranges that it prints."""
    wins, scores, rivals = (np.full((8, 2, 11, 6), value) for value in (0.78, 14.0, 9.0))
    wins[NOISY], wins[OWN], scores[NOISY], scores[OWN] = 0.58, 0.76, 12.2, 12.8
    wins[..., HEURISTICS.index("cf_random")] -= 0.05
    wins[:, :, 0], scores[:, :, 0] = 0.15, 0
    pairs = np.full((8, 8, 2), 0.5)
    pairs[NOISY], pairs[:, NOISY], pairs[OWN], pairs[:, OWN] = 0.35, 0.65, 0.65, 0.35
    return Measures(list(LEARNERS), Means(wins, scores, rivals), pairs)


@pytest.mark.parametrize(
    ("number", "field", "where", "value"),
    [
        (1, "wins", (0, 1, 0, 3), 0.3),
        (2, "wins", (NOISY, 1, -1), 0.49),
        (3, "scores", (4, 1, 2), 8.9),
        (4, "wins", (0, 1, -1), 0.55),
        (5, "wins", (OWN, 1, -1), 0.7),
        (6, "scores", (OWN, 1, -1), 14.1),
        (7, "wins", (slice(None), 1, -1, 0), 0.6),
        (8, "pairs", (OWN, 3, 1), 0.49),
        (9, "pairs", (NOISY, 3, 1), 0.51),
        (10, "pairs", (0, 3, 1), 0.57),
    ],
)
def test_each_finding_holds_for_the_papers_figures_and_a_seed_can_fail_it(
    number, field, where, value
):
    measures = as_in_the_paper()
    assert [finding.verdict for finding in findings(measures)] == ["holds"] * 10
    (measures.curves._asdict() | {"pairs": measures.round_robin})[field][where] = value
    verdicts = [finding.verdict for finding in findings(measures)]
    assert verdicts.pop(number - 1) == "holds for 1 of 2 seeds"
    assert verdicts == ["holds"] * 9


def test_the_report_has_our_figures_beside_the_papers(tmp_path, monkeypatch):
    """In these games, each entrant always has the same score."""
    for kind in ("curves", "intervals", "heat_map"):
        monkeypatch.setattr(charts, kind, lambda *_, **__: NO_CHART)

    def score(entrant):
        if isinstance(entrant, str):
            return 0 if entrant == "random" else 5 + HEURISTICS.index(entrant)
        return LEARNERS.index(entrant.learner) + entrant.stage + 2 * (entrant.seed - 5)

    plan = Study(tmp_path, SETTINGS)
    for match in plan.matches:
        series = plan.series(match)
        seating, none = series.schedule.seating, np.zeros(len(series.schedule.seating), int)
        scores = np.array(list(map(score, match.entrants)))[seating]
        places = (scores < scores[:, ::-1]).astype(int)
        results = Results(seating, places, none, none > 0, {"scores": scores})
        write_batch(series.files()[0], results, None)
    page = write_up(plan, measure(plan)).write(tmp_path).read_text(encoding="utf-8")
    assert "The small board is a reconstruction" in page

    def row(figure, number):
        return list(table(tmp_path, f"figure-{figure}")[number].values())

    assert row(5, OWN) == ["self-play", "10", "9", "11", "12.8"]
    assert row(7, 0) == ["base", "1", "1", "1", "75% to 91%"]
    assert row(10, 6 * NOISY) == ["cf_random", "base", "0.25", "0", "0.5", "54% to 61%"]
    assert row(12, -1) == ["self-play", "ensemble", "1", "1", "1", "59% to 70%"]
    verdicts = [finding["verdict"] for finding in table(tmp_path, "findings")]
    assert (verdicts[7], verdicts[9]) == ("holds", "does not hold")


@pytest.mark.parametrize(
    "learners",
    [
        pytest.param(["base", "self-play"], marks=pytest.mark.slow, id="two"),
        pytest.param(LEARNERS, marks=pytest.mark.exhaustive, id="all"),
    ],
)
def test_a_quick_study_runs_and_a_resume_repeats_nothing(learners, tmp_path, monkeypatch):
    out, quick = ["--out", str(tmp_path)], "--game ticket-to-ride --quick --games 10 --jobs 1"
    assert reproduce.main([*out, *quick.split(), "--learners", *learners]) == 0
    assert [row["learner"] for row in table(tmp_path, "figure-8")] == list(learners)
    assert len(list((tmp_path / "figures").glob("*.svg"))) == 9
    assert np.mean([float(row["win rate"]) for row in table(tmp_path, "figure-7")]) > 0.7
    steps = runner.logged_steps(tmp_path / "runs" / "base")
    assert 10_000 <= steps < 11_200

    monkeypatch.setattr(runner, "start", lambda *_: pytest.fail("it trains again"))
    monkeypatch.setattr(charts.Figure, "savefig", lambda *_, **__: None)
    assert reproduce.main([*out, "--resume", "--steps", "20000"]) == 2
    assert reproduce.main([*out, "--resume"]) == 0
