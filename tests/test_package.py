"""The wheel, the package's two names, and the console command."""

import importlib
import re
import subprocess
import sys
import tomllib

import pytest

import agents
import powergrid_jax as pg
from powergrid_jax import console
from tests.paths import ROOT

POWERGRID = "-c", "from powergrid_jax.console import main; main()"


def test_both_names_reach_the_same_modules():
    from powergrid_jax import agents as ours

    assert ours is agents
    for module in ("planning", "scripted.weights", "arena.match"):
        both = (importlib.import_module(f"{name}.{module}") for name in ("agents", ours.__name__))
        assert len(set(both)) == 1
    with pytest.raises(ModuleNotFoundError, match=r"agents\.nothing"):
        importlib.import_module("agents.nothing")


@pytest.mark.slow
def test_the_wheel_shares_no_file_with_another_package_called_agents(installed):
    assert not (installed.packages / "agents").exists()
    assert (installed.packages / f"powergrid_jax-{pg.__version__}.dist-info").is_dir()
    assert "expert" in installed.run("-m", "agents.evaluate", "--list")


@pytest.mark.slow
def test_ours_is_whole_where_import_agents_finds_another(installed):
    (installed.folder / "agents.py").write_text("THEIRS = True")
    (installed.folder / "mybots.py").write_text("def bot(env): return None")
    code = """if True:
        import agents as theirs, powergrid_jax as pg
        from powergrid_jax import agents
        from powergrid_jax.agents.planning import plan_turn
        assert theirs.THEIRS and "packages" in agents.__file__
        assert all(getattr(agents, name) for name in agents.__all__)
        agents.load("expert", pg.make())
    """
    installed.run("-c", code)
    lineup = "mybots:bot", "random", "random"
    printed = installed.run("-P", *POWERGRID, "evaluate", *lineup, status=2)
    assert "mybots:bot must be a host agent" in printed


def test_in_a_clone_too(tmp_path):
    (tmp_path / "agents.py").write_text("THEIRS = True")
    code = f"""if True:
        import sys; sys.path.append({str(ROOT)!r})
        from powergrid_jax import agents as ours
        import agents
        assert agents.THEIRS and callable(ours.load)
    """
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_the_console_command_runs_every_command():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert project["scripts"] == {"powergrid": f"{console.__name__}:main"}
    pages = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    documented = set(re.findall(r"python -m ((?:agents|benchmarks|powergrid_jax)[\w.]*\w)", pages))
    offered = {module.removeprefix("powergrid_jax.") for module, *_ in console.COMMANDS.values()}
    assert "agents.ppo" in documented <= offered
