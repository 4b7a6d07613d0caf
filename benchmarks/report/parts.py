"""The parts of the report. Each fills in its `found` as it goes, so a failure keeps the rest."""

import json
import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from powergrid_jax.agents.core import cli

from benchmarks.report import child, seeded

Found = dict[str, Any]


class Sizes(NamedTuple):
    tests: str  # within tests/powergrid_jax
    games: dict[str, dict[str, Any]]
    num_games: int
    benchmark: str
    training: str


FULL = Sizes(
    tests="power_grid/rules core/test_batch.py power_grid/test_random_play.py "
    "power_grid/test_recorded_games.py",
    games={
        "paper": {"rules": "paper"},
        "classic": {"rules": "classic", "board": "usa", "num_players": 3},
        "recharged": {"rules": "recharged", "board": "germany", "num_players": 5},
    },
    num_games=256,
    benchmark="--cases plain classic resets observe rollout training --batch-sizes 4096 65536",
    training="--num-envs 4096 --total-steps 5e6 --evaluations 2",
)
QUICK = Sizes(
    tests="power_grid/rules/test_paper_rules.py",
    games={"paper": {"rules": "paper", "num_players": 3}},
    num_games=8,
    benchmark="--cases plain --batch-sizes 2",
    training="--num-players 3 --network flat --hidden 32 --num-envs 128 --minibatch-size 512 "
    "--no-stagger --total-steps 2e4 --evaluations 0",
)
_MOVES = 4096  # several random games


class Failed(Exception):
    """Its arguments are lines for the report."""


def rules_tests(found: Found, sizes: Sizes, folder: Path) -> None:
    results, tests = folder / "tests.xml", Path("tests", "powergrid_jax")
    ended = child.run(
        *("-m", "pytest", "--tb=short", f"--junit-xml={results}"),
        *(tests / name for name in sizes.tests.split()),
        # Unless these are set, the tests compile with flags of their own, and for the CPU.
        environment={name: os.environ.get(name, "") for name in ("XLA_FLAGS", "JAX_PLATFORMS")},
    )
    if device := re.search(r"^device: (.*)", ended.printed, re.MULTILINE):
        found["device"] = device[1]
    if results.exists():
        cases = [case for case in ElementTree.parse(results).iter("testcase") if case.get("name")]
        found["failed"] = {
            case.get("name"): problem.get("message", "")[:500]
            for case in cases
            for problem in case
            if problem.tag in ("failure", "error")
        }
        found["skipped"] = sum(case.find("skipped") is not None for case in cases)
        found["passed"] = len(cases) - len(found["failed"]) - found["skipped"]
    _check(ended)


def seeded_games(found: Found, sizes: Sizes, folder: Path) -> None:
    for name, game in sizes.games.items():
        request = json.dumps({"game": game, "games": sizes.num_games, "moves": _MOVES})
        played = []
        for place, environment in {"default device": {}, "CPU": {"JAX_PLATFORMS": "cpu"}}.items():
            cli.say(f"{name}, on the {place}")
            file = folder / f"{name} on the {place}.npz"
            _check(child.run("-m", seeded.__name__, file, request, environment=environment))
            with np.load(file) as arrays:
                played.append(dict(arrays))
        found[name] = seeded.compare(*played)
    if different := [name for name in sizes.games if found[name]["different"]]:
        raise Failed(f"these games differ from the CPU's: {', '.join(different)}")
    if not all(found[name]["restarts"] for name in sizes.games):
        raise Failed("no game ended, so restarts were not compared")


def benchmark(found: Found, sizes: Sizes, folder: Path) -> None:
    results, flags = folder / "speed.json", shlex.split(sizes.benchmark)
    ended = child.run("-m", "benchmarks.steps_per_second", *flags, "--no-pgx", "--out", results)
    if results.exists():
        found |= json.loads(results.read_text(encoding="utf-8"))
    _check(ended)


def training(found: Found, sizes: Sizes, folder: Path) -> None:
    metrics, found["flags"] = folder / "run" / "metrics.jsonl", sizes.training
    ended = child.run("-m", "agents.ppo", *shlex.split(sizes.training), "--out", metrics.parent)
    if devices := re.search(r", on (\d+ x .*), into ", ended.printed):
        found["devices"] = devices[1]
    lines = metrics.read_text(encoding="utf-8").split("\n")[:-1] if metrics.exists() else []
    if rows := list(map(json.loads, lines)):
        found["moves_per_second"] = round(median(row["moves_per_second"] for row in rows))
        found["first_update"], found["last_update"] = rows[0], rows[-1]
    _check(ended)


def _check(ended: child.Ended) -> None:
    if ended.interrupted:
        raise KeyboardInterrupt
    if ended.status:
        raise Failed(f"exit status {ended.status}", *ended.last_lines)


PARTS: dict[str, Callable[[Found, Sizes, Path], None]] = {
    part.__name__: part for part in (rules_tests, seeded_games, benchmark, training)
}
