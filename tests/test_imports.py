"""What the import contracts in pyproject.toml cannot say."""

import graphlib
import subprocess
import sys

import grimp
import pytest

from tests.paths import ROOT


@pytest.mark.parametrize("package", ["powergrid_jax", "agents"])
def test_no_module_imports_itself_by_way_of_others(package, monkeypatch):
    monkeypatch.delitem(sys.modules, "agents")  # where it has its other name
    graph = grimp.build_graph(package, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) > 50


@pytest.mark.slow
def test_games_and_saved_policies_work_without_the_libraries_that_a_new_jax_breaks():
    code = """if True:
        import importlib, sys
        sys.modules.update(dict.fromkeys(["distrax", "tensorflow_probability", "flax.nnx"]))
        import agents, jax, powergrid_jax as pg
        from powergrid_jax.console import COMMANDS
        from tests.bots import Small
        from tests.games import Nim

        for name in COMMANDS.keys() - {"ppo", "reproduce"}:
            importlib.import_module(COMMANDS[name][0])
        importlib.import_module("agents.play.server")
        policy = agents.load("tests/fixtures/run-v2", Nim(), network=Small)
        assert sum(agents.match(Nim(), [policy, "random"], games=8).wins) == 8
        env, key = pg.make(num_players=3), jax.random.key(0)
        state = jax.eval_shape(env.init, key)
        for name in ("champion", "tests/fixtures/run-v1"):
            assert jax.eval_shape(agents.load(name, env).judge, state)[1].shape == (3,)
    """
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
