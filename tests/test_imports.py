"""What the import contracts in pyproject.toml cannot say."""

import graphlib
import sys

import grimp
import pytest


@pytest.mark.parametrize("package", ["powergrid_jax", "agents"])
def test_no_module_imports_itself_by_way_of_others(package, monkeypatch):
    monkeypatch.delitem(sys.modules, "agents")  # where it has its other name
    graph = grimp.build_graph(package, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) > 50
