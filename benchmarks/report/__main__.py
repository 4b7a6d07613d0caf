"""The command: it runs the parts in turn, and saves the report after each."""

import argparse
import json
import os
import re
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from powergrid_jax.agents.core import cli
from powergrid_jax.agents.runs.hardware import unused_gpu_note

import powergrid_jax as pg
from benchmarks import device, steps_per_second
from benchmarks.report import parts
from benchmarks.report.privacy import without_paths
from powergrid_jax._io.files import as_path, write_atomically


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.report",
        description="Runs the rules' tests, compares seeded games with the CPU's, runs the "
        "benchmark and a short training, and writes one file. Ctrl-C keeps what it has.",
    )
    about = "the new file (default: runs/gpu-report-CARD-DATE-TIME.json)"
    parser.add_argument("--out", type=as_path, metavar="FILE", help=about)
    about = "run a small form of each part, whose speeds mean nothing"
    parser.add_argument("--quick", action="store_true", help=about)
    options = parser.parse_args(arguments)
    with cli.on_stop():
        return cli.run(lambda: _report(options.out, options.quick))


def _report(out: Path | None, quick: bool) -> int:
    if out:
        cli.check_new_file(out)
    found: dict[str, parts.Found] = {name: {"status": "not run"} for name in parts.PARTS}
    report: dict[str, Any] = _surroundings() | {"quick": quick, "parts": found}
    card, note = report["device"]["name"], report["device"]["note"]
    path = out or _new_path(card)
    _save(report, path, overwrite=False)
    cli.say(f"Reporting on {card}, into {path}" + (note and f"\n{note}"))
    try:
        for number, name in enumerate(found, 1):
            cli.say(f"\n[{number}/{len(found)}] {name.replace('_', ' ')}")
            _run_part(name, found[name], parts.QUICK if quick else parts.FULL)
            _save(report, path)
    finally:
        _save(report, path)
        statuses = (f"{name.replace('_', ' ')}: {found[name]['status']}" for name in found)
        cli.say("\n".join(["", *statuses, f"The report is {path}"]))
    return int(any(part["status"] != "passed" for part in found.values()))


def _surroundings() -> dict[str, Any]:
    try:
        about = device.describe() | {"note": unused_gpu_note(device.describe()["platform"])}
    except OSError as error:
        about = {"name": "unknown", "note": str(error)}
    return {
        "format": "powergrid-jax report",
        "format_version": 1,
        "device": about,
        "hardware": steps_per_second.hardware(),
        "versions": {"powergrid-jax": pg.__version__} | steps_per_second.versions(),
        "xla_flags": os.environ.get("XLA_FLAGS", ""),
    }


def _new_path(card: str) -> Path:
    Path("runs").mkdir(exist_ok=True)
    words = "gpu-report", *re.findall(r"\w+", card), time.strftime("%Y%m%d-%H%M%S")
    return Path("runs", "-".join(words) + ".json")


def _run_part(name: str, found: parts.Found, sizes: parts.Sizes) -> None:
    found["status"], started = "interrupted", time.monotonic()
    try:
        with tempfile.TemporaryDirectory() as folder:
            parts.PARTS[name](found, sizes, Path(folder))
        found["status"] = "passed"
    except parts.Failed as failure:
        found.update(status="failed", error=list(failure.args))
    except Exception as error:  # such as a file that a crash cut off; the other parts still run
        found.update(status="failed", error=[f"{type(error).__name__}: {error}"])
    finally:
        found["seconds"] = round(time.monotonic() - started)


def _save(report: dict[str, Any], path: Path, overwrite: bool = True) -> None:
    text = json.dumps(without_paths(report), indent=2) + "\n"
    write_atomically(path, text.encode(), overwrite=overwrite)


if __name__ == "__main__":
    sys.exit(main())
