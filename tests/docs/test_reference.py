"""docs/reference.md and docs/api.md, against the code."""

import importlib
import inspect
import re

import pytest

import agents
import powergrid_jax as pg
from agents import suite
from agents.core.spec import GameSpec
from tests.games import Nim
from tests.paths import ROOT

PAGE = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
API = re.findall(r"^::: (.*)", (ROOT / "docs" / "api.md").read_text(encoding="utf-8"), re.MULTILINE)


def test_the_main_modules_are_listed():
    assert set(API) > {"powergrid_jax", "agents", "agents.planning", "powergrid_jax.render"}


@pytest.mark.parametrize("name", API)
def test_every_public_function_and_class_has_a_docstring(name):
    module = importlib.import_module(name)
    public = [getattr(module, own) for own in module.__all__]
    code = [own for own in public if inspect.isfunction(own) or inspect.isclass(own)]
    assert not [own for own in code if not own.__doc__ or own.__doc__.startswith(own.__name__)]


@pytest.mark.parametrize("kind", [pg.Env, pg.State, pg.BatchEnv, pg.Batch, pg.SavedGame])
def test_so_has_every_method_and_property_of_the_game(kind):
    members = (own for name, own in inspect.getmembers_static(kind) if not name.startswith("_"))
    assert not [own for own in members if not own.__doc__]


def test_every_argument_and_every_field_of_a_result_is_described():
    def missing(owner, names):
        return [name for name in names if name[0] != "_" and f" {name}: " not in owner.__doc__]

    for function in (pg.make, agents.train, agents.advise, agents.plot, suite.run):
        assert not missing(function, inspect.signature(function).parameters)
    results = [agents.Run, agents.MatchResult, agents.Ranking, agents.Championship, agents.Advice]
    results += [agents.Comparison, suite.Result, suite.Score, suite.Task, suite.Exploitability]
    for result in (*results, pg.SavedGame, pg.Transition):
        assert not missing(result, result.__annotations__)


def test_the_defaults_for_a_users_game_are_as_stated():
    stated = re.search(r"chosen on connect four:(.*?)\n\n", PAGE, re.DOTALL)[1]
    values = {name: float(value) for name, value in re.findall(r"`(\w+)=(.*?)`", stated)}
    assert values == GameSpec(Nim()).training_defaults()
