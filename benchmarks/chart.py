"""`python -m benchmarks.chart`: draws the results of `benchmarks.steps_per_second --out`."""

import argparse
import io
import sys

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator
from powergrid_jax.agents.core import cli

from benchmarks.results import Rate, Report, read
from benchmarks.steps_per_second import CASES, PEERS
from powergrid_jax._io.files import as_path, write_atomically

_FORMATS = ("svg", "png", "pdf")
_LINES = {
    "plain": ("#56b4e9", "s"),
    "resets": ("#0072b2", "o"),
    "observe": ("#00805e", "^"),
    "training": ("#d55e00", "D"),
}
_ENGINE = {
    "bare": "paper's engine, bare",
    "mask_and_observation": "paper's engine, mask and observation",
    "pytag": "paper's engine, through PyTAG",
}
_GREY = "#8b949e"


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.chart", description="Draws the speed chart from a result file."
    )
    add = parser.add_argument
    add("file", type=as_path, help="as written by python -m benchmarks.steps_per_second --out")
    add("--out", type=as_path, metavar="FILE",
        help="a new .svg, .png or .pdf file (default: the results' name, with .svg)")  # fmt: skip
    add("--overwrite", action="store_true", help="replace that file if it exists")
    options = parser.parse_args(arguments)
    return cli.run(lambda: _chart(options))


def _chart(options: argparse.Namespace) -> int:
    report = read(options.file)
    out = options.out or options.file.with_suffix(".svg")
    kind = out.suffix.lower().removeprefix(".")
    if kind not in _FORMATS:
        raise ValueError(f"--out must end in .svg, .png or .pdf, and {out.name!r} does not")
    if out.exists() and not options.overwrite:
        raise ValueError(f"{out} exists already; add --overwrite, or name another with --out")

    picture = io.BytesIO()
    # The same results give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "", "text.parse_math": False, "font.size": 10}):
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
        _draw(report).savefig(picture, format=kind, dpi=150, metadata=undated)
    write_atomically(out, picture.getvalue(), overwrite=options.overwrite)
    print(f"wrote {out}")
    return 0


def _draw(report: Report) -> Figure:
    figure = Figure(figsize=(11, 3.9), layout="constrained")
    figure.supxlabel(report.title, x=0.005, ha="left", fontsize=9, color="#5b6672")
    curves = {case: report.rates[case] for case in _LINES if len(report.rates.get(case, ())) > 1}
    panels = figure.subplots(1, 2 if curves else 1, squeeze=False)[0]
    _bars(panels[0], report)
    if curves:
        _curves(panels[1], curves, report.engine)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(_GREY)
    return figure


def _bars(axes: Axes, report: Report) -> None:
    """On a linear scale, so that the lengths can be compared."""
    rows = []
    for case, rates in report.rates.items():
        best = max(rates, key=lambda rate: rate.moves_per_second)
        note = _short(best.moves_per_second)
        if report.engine and case in PEERS:
            times = best.moves_per_second / report.engine[PEERS[case]]
            note += f", {times:.{0 if times >= 10 else 1}f}\N{MULTIPLICATION SIGN}"
        colour = _LINES.get(case, ("#cc79a7",))[0]
        rows.append((f"{CASES[case]} ({best.hardware})", best.moves_per_second, note, colour))
    rows += [(_ENGINE[mode], rate, _short(rate), _GREY) for mode, rate in report.engine.items()]
    names, lengths, notes, colours = zip(*rows, strict=True)
    axes.bar_label(axes.barh(names, lengths, color=colours, height=0.68), notes, padding=4)
    axes.set(xlim=(0, 1.33 * max(lengths)), xticks=[])
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines["bottom"].set_visible(False)
    axes.set_title("Moves a second, at the best batch size", loc="left", weight="bold", size=11)
    if report.engine:
        about = (
            "\N{MULTIPLICATION SIGN}: against the paper's engine doing the same work on 1 core.\n"
        )
        axes.set_xlabel(about + "Its rates are estimated from a Pgx game.", loc="left", size=8.5)


def _curves(axes: Axes, curves: dict[str, list[Rate]], engine: dict[str, float]) -> None:
    for case, rates in curves.items():
        (colour, marker), (games, speeds, _) = _LINES[case], zip(*rates, strict=True)
        axes.plot(games, speeds, color=colour, marker=marker, markersize=5, label=CASES[case])
    for mode, dashes in (("bare", "--"), ("mask_and_observation", ":")) if engine else ():
        axes.axhline(engine[mode], color=_GREY, linestyle=dashes, label=_ENGINE[mode])
    sizes = sorted({rate.games for rates in curves.values() for rate in rates})
    axes.set(xscale="log", yscale="log", xlabel="Games at once")
    axes.set_ylim(bottom=axes.get_ylim()[0] / 8)  # room for the legend
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(FuncFormatter(lambda rate, _: _short(rate)))
    axes.yaxis.set_minor_locator(NullLocator())
    axes.grid(alpha=0.25)
    axes.legend(frameon=False, loc="lower right", fontsize=8.5, labelspacing=0.25)
    axes.set_title("By batch size", loc="left", weight="bold", size=11)


def _short(rate: float) -> str:
    rounded = float(f"{rate:.2g}")
    return f"{rounded / 1e6:g} M" if rounded >= 1e6 else f"{rounded / 1e3:g} k"


if __name__ == "__main__":
    sys.exit(main())
