"""The notebooks are stored without outputs, and run from top to bottom."""

import re

import nbformat
import pytest
from nbclient import NotebookClient

from tests.paths import ROOT
from tests.variants import only

FOLDER = ROOT / "notebooks"
# What each must print: its text relies on these.
EXPECTED = {
    "1-tour": [r"got plant 4 for 5", r"^True True$", r"winners: \[\d"],
    "2-speed-and-agents": [r"Finished games: 0$", r"It won ([6-9]\d|100)\.\d%"],
    "4-bring-your-own": [r"^Perfect: True$"],
    "5-change-the-algorithm": [r"It expects [4-6]\.\d cities"],
    "3-training": [r"Illegal moves: 0$", r"notebook-\S+ +([6-9]\d|100)\.\d%"],
}


def read(name):
    return nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)


def test_all_are_listed_here_and_stored_without_outputs():
    assert sorted(file.stem for file in FOLDER.glob("*.ipynb")) == sorted(EXPECTED)
    for name in EXPECTED:
        assert not any(cell.get("outputs") for cell in read(name).cells)


@pytest.mark.slow
@pytest.mark.parametrize("name", only(sorted(EXPECTED)[:3], EXPECTED))  # the rest are examples
def test_a_notebook_runs(name, tmp_path, monkeypatch):
    for variable in ("XDG_CACHE_HOME", "IPYTHONDIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    notebook = NotebookClient(read(name), timeout=600).execute(cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    for pattern in EXPECTED[name]:
        assert re.search(pattern, printed, re.MULTILINE), printed
