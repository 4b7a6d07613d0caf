"""The study's report: each of our figures beside the paper's."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...arena import charts
from ...arena.report import Report, Share
from . import boards
from .findings import findings
from .measures import Measures, measure
from .paper import HEURISTICS, LEARNERS, PRINTED, Range, in_round_robin, printed
from .plan import Study

_LEARNER = "Learner, by what it trained against"


def publish(plan: Study) -> str:
    """Writes the report, and returns what to print."""
    measures = measure(plan)
    page = write_up(plan, measures).write(plan.folder)
    lines = [] if plan.settings["quick"] else verdicts(measures)
    return "\n".join([*lines, f"The small board is a reconstruction. Report: {page}"])


def write_up(plan: Study, measures: Measures) -> Report:
    report = Report("The paper's study of Ticket to Ride, reproduced")
    _method(report, plan)
    report.heading("Which findings hold")
    report.text(verdicts(measures)[0])
    if measures.learners == list(LEARNERS):
        for number, finding in enumerate(findings(measures), start=1):
            report.text(f"{number}. {finding.claim}: {finding.verdict}. {finding.evidence}.")
        rows = [
            {"finding": finding.claim, "verdict": finding.verdict, "here": finding.evidence}
            for finding in findings(measures)
        ]
        report.table("findings", rows, on_page=False)
    _training(report, plan, measures)
    _against_heuristics(report, measures)
    _round_robin(report, measures)
    boards.add_to(report)
    return report


def verdicts(measures: Measures) -> list[str]:
    """How they were reached, and then a line for each finding."""
    if measures.learners != list(LEARNERS):
        return ["The paper's findings are about all eight learners, so none is judged here."]
    lines = [f"{n}. {f.claim}: {f.verdict}" for n, f in enumerate(findings(measures), start=1)]
    return ["A finding holds if every seed bears it out, and does not if none does.", *lines]


def _method(report: Report, plan: Study) -> None:
    settings, training = plan.settings, plan.series(plan.matches[0]).spec.presets["paper"]
    if settings["quick"]:
        report.text(
            "This is a smoke run. Its policies have barely trained and its games are few: it shows "
            "that the pipeline works, and nothing about the paper.",
            warning=True,
        )
    report.text(
        "The small board is a reconstruction, not the authors' own: their picture of it was not at "
        "hand. It was found by a search for maps that fit the paper's tables, and its colours, its "
        "ending and its first tickets are guesses. The heuristics are rebuilt too. So a difference "
        "from the paper may come from the game, and not from the learning.",
        warning=True,
    )
    report.text(
        "After Yang et al., \u201cReinforcement Learning Agents Playing Ticket to Ride\u201d, who "
        "train each learner once, for 1,000,000 steps. Here each has "
        f"{settings['steps']:,} steps with the paper's observation, reward, network, learning "
        f"rate, discount and clipping, from {len(plan.seeds)} seed{'s' * (len(plan.seeds) > 1)}. "
        "The paper gives no other settings, and these are ours, not the defaults of its library: "
        f"an update has about 1,000 steps from {training['num_envs']} games, and "
        f"{training['epochs']} epochs in minibatches of {training['minibatch_size']}; the "
        f"activation is {training['activation']}, the entropy bonus {training['entropy_coef']}, "
        f"and GAE's lambda {training['gae_lambda']}."
    )
    report.text(
        f"A match has {settings['games']:,} games for each seed, with the seats alternating. "
        "Policies play their most likely action, and a tie counts as half a win. A figure of ours "
        "is the mean over the seeds, and low and high are the worst and the best seed. The paper's "
        "results are pictures, so its values here are those that its text gives, often as a range "
        "for a group. With 10 cars, combined plays as action_eval, so their learners are alike."
    )
    rows = [{"learner": name, "in the paper": PRINTED["learners"][name]} for name in plan.learners]
    report.table("learners", rows)


def _training(report: Report, plan: Study, measures: Measures) -> None:
    report.heading("During training (Figs. 4 and 6)")
    report.text(
        "Each point is the mean over the six heuristics, and the shade spans the seeds. A random "
        "player stands for the untrained learner. Only the first and the last have whole matches."
    )
    wins, scores, rivals = (curve.mean(axis=3) for curve in measures.curves)
    steps, names = [plan.steps_until(stage) for stage in (0, *plan.stages)], measures.learners
    lines = {
        ("4", "Mean score", "5", 1): {"the learner": scores, "the heuristics": rivals},
        ("6", "Win rate in percent", "8", 100): {"the learner": 100 * wins},
    }
    for (figure, title, ends_in, scale), curves in lines.items():
        panels = {name: {k: v[i] for k, v in curves.items()} for i, name in enumerate(names)}
        ends = {name: [scale * end for end in printed(ends_in, name)] for name in names}
        labels = "Thousands of steps", title, "the paper's learner, at the end"
        picture = charts.curves(
            f"Fig. {figure}: {title}", np.array(steps) / 1e3, panels, ends, labels
        )
        report.figure(f"figure-{figure}", picture)
    rows = [
        {"learner": names[i], "seed": plan.seeds[j], "steps": steps[k], "win rate": Share(rate)}
        | {"score": scores[i, j, k], "heuristics' score": rivals[i, j, k]}
        for (i, j, k), rate in np.ndenumerate(wins)
    ]
    report.table("figures-4-6", rows, on_page=False)


def _against_heuristics(report: Report, measures: Measures) -> None:
    learners, (wins, scores, rivals) = measures.learners, measures.last

    def compare(figure: str, title: str, column: str, by_seed: Mapping[str, np.ndarray]) -> None:
        is_rate = figure[0] != "5"
        paper = {name: printed(figure, name) for name in by_seed}
        ours = {
            name: (values.mean(), values.min(), values.max()) for name, values in by_seed.items()
        }
        if all(math.isfinite(high) for _, high in paper.values()):
            marks = {name: (a if a == b else math.nan, a, b) for name, (a, b) in paper.items()}
            panels = {"Ours": ours, "The paper's": marks}
            picture = charts.intervals(
                f"Fig. {figure}: {title}",
                panels,
                (column.capitalize(), "Win rate" if is_rate else "Points"),
                0.5 if is_rate else None,
            )
            report.figure(f"figure-{figure}", picture)
        what = "win rate" if is_rate else title.lower()
        rows = [{column: name} | _beside(what, by_seed[name], paper[name]) for name in by_seed]
        report.table(f"figure-{figure}", rows)

    def by_name(names: Sequence[str], values: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(names, values, strict=True))

    report.heading("The heuristics against a random player (Fig. 7)")
    compare("7", "Win rate", "heuristic", by_name(HEURISTICS, measures.against_random.T))
    report.heading("The learners against all six heuristics (Figs. 5 and 8)")
    compare("5", "Mean score", "learner", by_name(learners, scores.mean(axis=2)))
    compare("5-lead", "Lead", "learner", by_name(learners, (scores - rivals).mean(axis=2)))
    compare("8", "Win rate", "learner", by_name(learners, wins.mean(axis=2)))

    report.heading("Each learner against each heuristic (Figs. 9 to 11)")
    for figure, what, values in (("9", "mean score", scores), ("10", "win rate", wins)):
        title, labels = f"Fig. {figure}: {what.capitalize()}", (_LEARNER, "Heuristic")
        picture = charts.heat_map(
            title, values.mean(axis=1), learners, HEURISTICS, labels, percent=values is wins
        )
        report.figure(f"figure-{figure}", picture)
        rows = [
            {"learner": name, "against": rival}
            | _beside(what, values[i, :, j], printed(figure, name))
            for (i, name), (j, rival) in itertools.product(
                enumerate(learners), enumerate(HEURISTICS)
            )
        ]
        report.table(f"figure-{figure}", rows)
    compare("11", "Win rate of all learners", "against", by_name(HEURISTICS, wins.mean(axis=0).T))


def _round_robin(report: Report, measures: Measures) -> None:
    learners, wins = measures.learners, measures.round_robin
    report.heading("The round robin (Fig. 12)")
    report.text("A learner meets those of its own seed.")
    title, labels = "Fig. 12: Win rate", (_LEARNER, "Against")
    report.figure(
        "figure-12", charts.heat_map(title, wins.mean(axis=2), learners, learners, labels)
    )
    rows = [
        {"learner": name, "against": rival}
        | _beside("win rate", wins[i, j], in_round_robin(name, rival))
        for (i, name), (j, rival) in itertools.permutations(enumerate(learners), 2)
    ]
    report.table("figure-12", rows)


def _beside(what: str, by_seed: np.ndarray, paper: Range) -> dict[str, Any]:
    kind, form = (Share, ".0%") if what == "win rate" else (float, ".1f")
    ours = {what: by_seed.mean(), "low": by_seed.min(), "high": by_seed.max()}
    return {name: kind(value) for name, value in ours.items()} | {"paper": paper.text(form)}
