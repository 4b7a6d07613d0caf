"""The docs' examples run from a built wheel, outside the clone, and the learning ones learn."""

import ast
import re

import nbformat
import pytest

from tests.paths import ROOT
from tests.variants import only


def examples(name):
    page = (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")
    return dict(re.findall(r"^## (.*?)\n.*?```python\n(.*?)```", page, re.DOTALL | re.MULTILINE))


BY_NOTEBOOK = {
    "4-bring-your-own": examples("bring-your-own"),
    "5-change-the-algorithm": examples("algorithms"),
}
EXAMPLES = {title: code for page in BY_NOTEBOOK.values() for title, code in page.items()}
WINS = "result.intervals[0][0] > 0.6"
# What must hold after each. A fair share of the wins is a third.
CHECKS = {
    "A graph network": "result.intervals[0][0] > 0.45",
    "A changed reward": "built[-1] > built[0] + 1",
    "A curriculum from positions": "won[-1] > 0.6 > 0.5 > won[0]",
    "A plain Python bot": "result.intervals[0][0] > 1 / 3",
    "An ablation with figures": "rounds[150] < rounds[30] - 1",
    "A best response to a frozen policy": "result.intervals[0][0] > 0.5",
    "A game of your own": "len(taken) == 16 and all(n % 4 == take for n, take in taken.items())",
    "A changed loss, with a state of its own": f"{WINS} and run.metrics[-1]['magnet_kl'] > 0",
    "An auxiliary head": f"{WINS} and 4 < run.metrics[-1]['cities'] < 7",
    "Another optimiser": WINS,
    "A GRU, with hidden money": "result.intervals[0][0] > 0.45",
    "A whole loop": WINS,
}
NIM = "A game of your own"


@pytest.mark.parametrize("name", BY_NOTEBOOK)
def test_the_notebook_has_the_same_examples(name):
    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", as_version=4)
    cells = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    assert cells == [code.strip() for code in BY_NOTEBOOK[name].values()]
    assert list(EXAMPLES) == list(CHECKS)


@pytest.mark.parametrize("title", EXAMPLES)
def test_an_example_is_short_and_uses_public_names_alone(title):
    assert len(EXAMPLES[title].splitlines()) <= 40
    for node in ast.walk(ast.parse(EXAMPLES[title])):
        name = getattr(node, "attr", "")
        assert name == "_replace" or not name.startswith("_")  # which every named tuple has
        if isinstance(node, ast.ImportFrom):
            module = node.module.removesuffix(".agents")
            assert not module.startswith(("powergrid_jax.", "agents."))


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["mmd", "pqn"])
def test_a_baseline_learns_from_the_wheel(algorithm, installed):
    code = EXAMPLES[NIM].replace("train(Nim(),", f"train(Nim(), algorithm={algorithm!r},")
    assert algorithm in code
    installed.run("-c", f"{code}\nassert {CHECKS[NIM]}")


@pytest.mark.slow
@pytest.mark.parametrize("title", only([NIM, "A graph network", "An auxiliary head"], CHECKS))
def test_an_example_runs_from_the_wheel(title, installed):
    alone = "assert not [name for name in sys.modules if '.games.power_grid' in name]"
    code = f"{EXAMPLES[title]}\nassert {CHECKS[title]}\nimport sys\n{alone if title == NIM else ''}"
    installed.run("-c", code)
