"""docs/reference.md, against the code."""

import importlib
import inspect
import re

import pytest

import agents
from agents.core.spec import GameSpec
from tests.games import Nim
from tests.paths import ROOT

PAGE = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
PUBLIC = dict(re.findall(r"^\| `((?:agents|powergrid_jax)[\w.]*)` \|(.*?)\|", PAGE, re.MULTILINE))
IN_CODE = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", PAGE))))


def test_the_main_modules_are_listed():
    assert set(PUBLIC) > {"powergrid_jax", "agents", "agents.planning", "powergrid_jax.render"}


@pytest.mark.parametrize("name", PUBLIC)
def test_the_names_are_those_of_all(name):
    module = importlib.import_module(name)
    assert set(re.findall(r"`(\w+)`", PUBLIC[name])) == set(module.__all__)
    assert all(hasattr(module, public) for public in module.__all__)


def test_every_argument_and_every_field_of_a_result_is_described():
    names = set()
    for function in (agents.train, agents.match, agents.round_robin, agents.wbc, agents.load):
        names |= set(inspect.signature(function).parameters)
    for result in (agents.Run, agents.MatchResult, agents.Ranking, agents.Championship):
        names |= {*result.__dataclass_fields__, *vars(result)}
    assert not {name for name in names - IN_CODE if not name.startswith("_")}


def test_the_defaults_for_a_users_game_are_as_stated():
    stated = re.search(r"chosen on connect four:(.*?)\n\n", PAGE, re.DOTALL)[1]
    values = {name: float(value) for name, value in re.findall(r"`(\w+)=(.*?)`", stated)}
    assert values == GameSpec(Nim()).training_defaults()
