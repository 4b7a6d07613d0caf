"""`python -m benchmarks.breakdown`: where the time of one move goes, from XLA's profiler."""

import argparse
import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import jax
from powergrid_jax.agents.arena.report import Row, as_text
from powergrid_jax.agents.core import cli
from powergrid_jax.agents.flags import add_game_flags, game_options, table_flags

from benchmarks import cases
from benchmarks.measure import use_one_core

_INSTRUCTION = re.compile(r"^\s*(?:ROOT )?%?(\S+) = (\(.*?\)|\S+) ([\w-]+)\((.*)", re.MULTILINE)
_HOLD_OTHERS = ("while", "conditional", "call")  # their time is that of the kernels in them
_DEFAULTS = {"games": 4096, "kernels": 10}
_UNNAMED = "copies and loops"


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.breakdown",
        description="Profiles random play with resets, mask and observation, and adds up the "
        "kernels of each part. Leave the machine idle meanwhile.",
    )
    cli.add_count(parser, "games", "at once", _DEFAULTS)
    cli.add_count(parser, "kernels", "of the slowest to list", _DEFAULTS)
    add_game_flags(parser, (*table_flags(), "observation"))
    parser.set_defaults(**_DEFAULTS)
    options = parser.parse_args(arguments)
    return cli.run(lambda: _profile(options))


def _profile(options: argparse.Namespace) -> int:
    cli.check_range("games", options.games, 1, 1 << 20)
    cli.check_range("kernels", options.kernels, 1, 10_000)
    carry, play, count, _ = cases.with_resets(game_options(options), options.games, True)
    print("Compiling, then playing...", file=sys.stderr)
    compiled = play.lower(carry).compile()
    carry, _ = jax.block_until_ready(compiled(carry))
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder):
            jax.block_until_ready(compiled(carry))
        times = _nanoseconds(next(Path(folder).rglob("*.xplane.pb")))
    parts, kernels = tables(compiled.as_text(), times, count(None))
    print(f"{as_text(parts)}\n\n{as_text(kernels[: options.kernels])}")
    return 0


def _nanoseconds(trace: Path) -> Counter[str]:
    times: Counter[str] = Counter()
    for plane in jax.profiler.ProfileData.from_file(str(trace)).planes:
        for line in plane.lines:
            for event in line.events:
                times[event.name] += round(event.duration_ns)
    return times


def tables(program: str, times: Counter[str], moves: int) -> tuple[list[Row], list[Row]]:
    """The time by part and by kernel, slowest first. `program` is compiled HLO."""
    parts: dict[str, list[float]] = defaultdict(list)
    kernels: list[Row] = []
    for name, shape, operation, rest in _INSTRUCTION.findall(program):
        if times[name] and operation not in _HOLD_OTHERS:
            part = next((part for part in cases.PARTS if f"/{part}/" in rest), _UNNAMED)
            parts[part].append(times[name] / moves)
            result = re.sub(r"\{.*?\}", "", shape)[:40]
            kernels.append({"kernel": name, "part": part, "result": result, "ns": parts[part][-1]})
    by_part = ({"part": part, "kernels": len(ns), "ns": sum(ns)} for part, ns in parts.items())
    return _slowest_first(by_part), _slowest_first(kernels)


def _slowest_first(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: -row["ns"])


if __name__ == "__main__":
    use_one_core()
    sys.exit(main())
