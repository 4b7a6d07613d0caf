"""`python -m benchmarks.compare`: two result files of the benchmark, side by side."""

import argparse
import sys

from powergrid_jax.agents.arena.report import Exact, Row, as_text
from powergrid_jax.agents.core import cli

from benchmarks.results import Report, read
from benchmarks.steps_per_second import CASES
from powergrid_jax._io.files import as_path


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.compare",
        description="Compares two files from python -m benchmarks.steps_per_second --out. The last "
        "column divides by the change in Pgx's rate, which takes out that of the machine.",
    )
    parser.add_argument("old", type=as_path)
    parser.add_argument("new", type=as_path)
    options = parser.parse_args(arguments)
    return cli.run(lambda: _compare(read(options.old), read(options.new)))


def _compare(old: Report, new: Report) -> int:
    before, after = (
        {(case, r.games): r.moves_per_second for case, rates in file.rates.items() for r in rates}
        for file in (old, new)
    )
    machine = new.engine["bare"] / old.engine["bare"] if old.engine and new.engine else None
    rows: list[Row] = []
    for case, games in before | after:
        was, now = before.get((case, games)), after.get((case, games))
        change = Exact(now / was) if was and now else None
        rows.append(
            {"case": CASES[case], "games": games}
            | {"old moves/s": was and round(was), "new moves/s": now and round(now)}
            | {"new / old": change, "beside Pgx": change and machine and Exact(change / machine)}
        )
    print(f"old: {old.title}\nnew: {new.title}\n\n{as_text(rows)}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
