"""`python -m benchmarks.steps_per_second`: moves per second, beside the paper's engine and Pgx."""

import argparse
import importlib.metadata
import importlib.util
import json
import os
import platform
import subprocess
import sys
from collections import defaultdict
from statistics import median
from typing import Any

import jax
from powergrid_jax.agents.core import cli
from powergrid_jax.agents.core.machine import cpu_name, num_cores, total_memory
from powergrid_jax.agents.flags import add_game_flags, game_options, table_flags
from powergrid_jax.agents.search.mcts import GAMES_AT_ONCE
from tqdm import tqdm

import powergrid_jax as pg
from benchmarks import device
from benchmarks.cases import ALL_CORES
from powergrid_jax._io.files import as_path, write_atomically

CASES = {
    "plain": "random play, plain vmap",
    "classic": "plain vmap, classic on usa",
    "sharded": "plain vmap, on all devices",
    "resets": "random play with resets",
    "observe": "with mask and observation",
    "rollout": "resets, in one rollout",
    "training": "training",
    "expert": "experts in all seats",
    "mcts": "mcts, simulated moves",
    "ticket-small": "Ticket to Ride, small",
    "ticket-usa": "Ticket to Ride, usa",
}
BATCH_SIZES = (1, 16, 256, 4096, 65536)
# These are timed at one size, unless sizes are asked for.
ONE_SIZE = dict.fromkeys(
    ("classic", "sharded", "rollout", "expert", "ticket-small", "ticket-usa"), (4096,)
)
ONE_SIZE["mcts"] = (GAMES_AT_ONCE,)
STAND_IN, PGX_SIZE = "pgx:connect_four", 4096
PGX_CASES = (STAND_IN, "pgx:tic_tac_toe", "pgx:othello")
# The paper's Java engine cannot be installed from a registry. With four random players on one
# core, it was timed beside the stand-in (pgx 2.6.0, jax 0.10): these are its shares of that rate.
ENGINE_OVER_STAND_IN = {"bare": 0.15, "mask_and_observation": 0.036, "pytag": 0.019}
PEERS = {"plain": "bare", "resets": "bare", "observe": "mask_and_observation", "mcts": "bare"}


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.steps_per_second",
        description="Times random play and search on one core, and the rest on all; or on a GPU. "
        "All cases and sizes take about half an hour; leave the machine idle meanwhile.",
    )
    add = parser.add_argument
    cases = "; ".join(f"{name}: {about}" for name, about in CASES.items())
    add("--cases", nargs="+", choices=CASES, default=list(CASES), metavar="CASE", help=cases)
    add("--batch-sizes", nargs="+", type=cli.whole_number, metavar="N",
        help=f"games at once (default: {' '.join(map(str, BATCH_SIZES))})")  # fmt: skip
    add("--repeats", type=cli.whole_number, default=1, metavar="N",
        help="go through all cases N times, and report medians (default: 1)")  # fmt: skip
    add("--pgx", action=argparse.BooleanOptionalAction, default=True,
        help="also time Pgx, from which the paper's engine is estimated")  # fmt: skip
    add("--json", action="store_true", help="print JSON, not a table")
    add("--out", type=as_path, metavar="FILE", help="also write the JSON to this new file")
    add_game_flags(parser, (*table_flags(), "observation"))
    options = parser.parse_args(arguments)
    return cli.run(lambda: _benchmark(options))


def _benchmark(options: argparse.Namespace) -> int:
    env = pg.make(**game_options(options))
    for size in options.batch_sizes or ():
        cli.check_range("batch_sizes", size, 1, 1 << 20)
    cli.check_range("repeats", options.repeats, 1, 100)
    if options.out:
        cli.check_new_file(options.out)
    sizes = {case: options.batch_sizes or ONE_SIZE.get(case, BATCH_SIZES) for case in options.cases}
    wanted = [(case, size) for case in sizes for size in sizes[case]]
    if options.pgx and importlib.util.find_spec("pgx"):
        wanted = [(case, PGX_SIZE) for case in PGX_CASES] + wanted

    runs: dict[tuple[str, int], list[dict[str, Any]]] = defaultdict(list)
    status = 0
    try:
        with cli.on_stop(), tqdm(wanted * options.repeats, unit="case", leave=False) as bar:
            for case, size in bar:
                bar.set_description(f"{case}, {size:,} games")
                result = _measure(case, env, size)
                runs[case, size].append(result)
    except KeyboardInterrupt:
        if not runs:
            raise
        status = 130  # what has been measured is still reported
    rows = [{"case": case, "games": size} | _medians(runs[case, size]) for case, size in runs]
    report = _report(env, rows)
    print(json.dumps(report, indent=2) if options.json else table(report))
    if options.out:
        write_atomically(options.out, json.dumps(report, indent=2).encode(), overwrite=False)
    return status or int(any("failed" in row for row in rows))


def _measure(case: str, env: pg.Env, size: int) -> dict[str, Any]:
    environment = os.environ | ({"JAX_PLATFORMS": "cpu"} if case == STAND_IN else {})
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    # A GPU is driven by several threads, which one core would hold back.
    if allowed and case not in ALL_CORES and (case == STAND_IN or device.is_cpu()):
        os.sched_setaffinity(0, {min(allowed)})  # the child inherits it
    try:
        child = subprocess.run(
            [sys.executable, "-m", "benchmarks.measure"],
            input=json.dumps({"case": case, "game": env.settings, "size": size}),
            env=environment,
            capture_output=True,
            text=True,
        )
    finally:
        if allowed:
            os.sched_setaffinity(0, allowed)
    if child.returncode == 0:
        return dict(json.loads(child.stdout))
    reason = child.stderr.strip().rpartition("\n")[2] or f"exit status {child.returncode}"
    return {"skipped" if child.returncode == 2 else "failed": reason.removeprefix("error: ")}


def _medians(runs: list[dict[str, Any]]) -> dict[str, Any]:
    """One row for several runs of a case. If any has no result, the row says why."""
    for run in runs:
        if "moves_per_second" not in run:
            return run
    digits = {"moves_per_second": None, "compile_seconds": 1, "peak_memory_mb": None}
    medians = {name: round(median(run[name] for run in runs), digits[name]) for name in digits}
    return runs[0] | medians | {"each_run": [run["moves_per_second"] for run in runs]}


def _fastest_stand_in(rows: list[dict[str, Any]]) -> float | None:
    """Not its median: a busy machine slows it by up to half, which would flatter every ratio."""
    for row in rows:
        if row["case"] == STAND_IN and "each_run" in row:
            return float(max(row["each_run"]))
    return None


def _report(env: pg.Env, rows: list[dict[str, Any]]) -> dict[str, Any]:
    stand_in, engine = _fastest_stand_in(rows), None
    if stand_in:
        engine = {mode: round(stand_in * share) for mode, share in ENGINE_OVER_STAND_IN.items()}
        for row in rows:
            if row["case"] in PEERS and "moves_per_second" in row:
                ratio = row["moves_per_second"] / engine[PEERS[row["case"]]]
                row["times_paper_engine"] = round(ratio, 2)
    return {
        "game": env.settings | {"board": env.board_name},
        "hardware": hardware(),
        "versions": versions(),
        "bytes_per_game": _bytes_per_game(env),
        "paper_engine": engine,
        "results": rows,
    }


def hardware() -> dict[str, Any]:
    return {
        "cpu": cpu_name(),
        "cores": num_cores(),
        "memory_gb": round(total_memory() / 1e9),
        "system": f"{platform.system()} {platform.machine()}",
    }


def versions() -> dict[str, str]:
    packages = [name for name in ("jax", "jaxlib", "flax", "pgx") if importlib.util.find_spec(name)]
    found = {name: importlib.metadata.version(name) for name in packages}
    return {"python": platform.python_version()} | found


def _bytes_per_game(env: pg.Env) -> dict[str, int]:
    def size(init: Any) -> int:
        shapes = jax.eval_shape(lambda: init(jax.random.key(0)))
        return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(shapes))

    return {"state": size(env.init), "with_resets": size(pg.BatchEnv(env, 1).init)}


def table(report: dict[str, Any]) -> str:
    game, machine, engine = report["game"], report["hardware"], report["paper_engine"]
    lines = [
        f"{game['rules']} on {game['board']}, {game['num_players']} players, "
        f"observation {game['observation']}",
        "{cpu}, {cores} cores, {memory_gb} GB, {system}; ".format(**machine)
        + ", ".join(f"{name} {version}" for name, version in report["versions"].items()),
        "A game takes {state:,} bytes, or {with_resets:,} with resets.".format(
            **report["bytes_per_game"]
        ),
        "",
    ]
    columns = "{:26} {:>7} {:>9} {:>12} {:>9} {:>10} {:>8}".format
    lines.append(columns("case", "games", "on", "moves/s", "x engine", "compile s", "peak MB"))
    for row in report["results"]:
        start = CASES.get(row["case"], row["case"]), f"{row['games']:,}"
        if "moves_per_second" not in row:
            outcome = "skipped" if "skipped" in row else "failed"
            lines.append(f"{start[0]:26} {start[1]:>7} {outcome}: {row[outcome]}")
            continue
        cores = f"{row['cores']} core{'s' * (row['cores'] > 1)}"
        ratio = row.get("times_paper_engine")
        figures = f"{row['moves_per_second']:,}", "" if ratio is None else f"{ratio:.2f}"
        place = cores if row["device"] == "cpu" else row["device"]
        lines.append(
            columns(*start, place, *figures, row["compile_seconds"], row["peak_memory_mb"])
        )
    if not engine:
        lines.append("\nNo baseline, as Pgx was not timed. The `benchmark` extra installs it.")
    else:
        lines.append(
            "\nThe paper's engine, with its rules and four players, on one core, estimated from "
            "the fastest run of connect four, in moves/s:\n"
            "{bare:,} bare, {mask_and_observation:,} with mask and observation, "
            "{pytag:,} through PyTAG".format(**engine)
        )
    return "\n".join(lines)


if __name__ == "__main__":
    sys.exit(main())
