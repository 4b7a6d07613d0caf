"""The page's examples run from a built wheel, outside the clone, and the learning ones learn."""

import ast
import re

import nbformat
import pytest

from tests.paths import ROOT
from tests.variants import only

PAGE = (ROOT / "docs" / "bring-your-own.md").read_text(encoding="utf-8")
EXAMPLES = dict(re.findall(r"^## (.*?)\n.*?```python\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))
# What must hold after each. A fair share of the wins is a third.
CHECKS = {
    "A graph network": "result.intervals[0][0] > 0.45",
    "A changed reward": "built[-1] > built[0] + 1",
    "A curriculum from positions": "won[-1] > 0.6 > 0.5 > won[0]",
    "A plain Python bot": "result.intervals[0][0] > 1 / 3",
    "An ablation with figures": "rounds[150] < rounds[30] - 1",
    "A best response to a frozen policy": "result.intervals[0][0] > 0.5",
    "A game of your own": "len(taken) == 16 and all(n % 4 == take for n, take in taken.items())",
}
NIM = "A game of your own"


def test_the_notebook_has_the_same_examples():
    notebook = nbformat.read(ROOT / "notebooks" / "4-bring-your-own.ipynb", as_version=4)
    cells = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    assert cells == [code.strip() for code in EXAMPLES.values()]
    assert list(EXAMPLES) == list(CHECKS)


@pytest.mark.parametrize("title", EXAMPLES)
def test_an_example_is_short_and_uses_public_names_alone(title):
    assert len(EXAMPLES[title].splitlines()) <= 30
    for node in ast.walk(ast.parse(EXAMPLES[title])):
        assert not getattr(node, "attr", "").startswith("_")
        if isinstance(node, ast.ImportFrom):
            assert not node.module.startswith(("powergrid_jax.", "agents."))


@pytest.mark.slow
@pytest.mark.parametrize(
    "title", only([NIM, "A graph network", "A curriculum from positions"], CHECKS)
)
def test_an_example_runs_from_the_wheel(title, installed):
    alone = "assert not [name for name in sys.modules if '.agents.powergrid' in name]"
    code = f"{EXAMPLES[title]}\nassert {CHECKS[title]}\nimport sys\n{alone if title == NIM else ''}"
    installed.run("-c", code)
