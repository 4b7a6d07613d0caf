import gc
import os
import shutil
import subprocess
import sys

import jax
import pytest
from hatchling.builders.wheel import WheelBuilder
from xdist.scheduler import LoadFileScheduling

from agents.core.compiling import CACHE_BYTES, OLDER_EMITTERS
from powergrid_jax._xla.gpu import share_the_gpu
from tests.browser import browser, page  # noqa: F401
from tests.paths import ROOT

# The tests compile some hundred programs and run each briefly, so they trade speed of the code
# for speed of compiling. They share what is compiled, also with the commands that they start.
FLAGS = {"xla_backend_optimization_level": 0, "xla_cpu_parallel_codegen_split_count": 1}
os.environ.setdefault(
    "XLA_FLAGS", " ".join(f"--{k}={v}".lower() for k, v in (FLAGS | OLDER_EMITTERS).items())
)
share_the_gpu()
for name, value in {
    "jax_platforms": os.environ.get("JAX_PLATFORMS", "cpu"),  # for which the tolerances are
    "jax_compilation_cache_dir": str(ROOT / ".pytest_cache" / "compiled"),
    "jax_compilation_cache_max_size": CACHE_BYTES,
}.items():
    os.environ[name.upper()] = str(value)
    jax.config.update(name, value)
jax.config.update("jax_num_cpu_devices", 2)
gc.set_threshold(200_000)  # tracing makes many objects and little garbage


def pytest_report_header():
    return f"device: {jax.devices()[0].device_kind}"


# These files play one compiled program, which two processes would each compile.
_TOGETHER = ("test_gymnasium.py", "test_pettingzoo.py", "test_both_adapters.py")


class _ByFile(LoadFileScheduling):
    def _split_scope(self, nodeid):
        file = super()._split_scope(nodeid)
        return _TOGETHER[0] if file.endswith(_TOGETHER) else file


def pytest_xdist_make_scheduler(config, log):
    return _ByFile(config, log) if config.getoption("dist") == "loadfile" else None


class Installed:
    """The built wheel, unpacked as pip would, and an empty folder to work in."""

    def __init__(self, packages, folder):
        self.packages, self.folder = packages, folder

    def run(self, *arguments, status=0):
        """Python, with the flags for XLA that users get. Returns all that it printed."""
        environment = os.environ | {"PYTHONPATH": str(self.packages), "XLA_FLAGS": ""}
        done = subprocess.run(
            [sys.executable, *arguments], cwd=self.folder, env=environment, capture_output=True
        )
        printed = (done.stdout + done.stderr).decode()
        assert done.returncode == status, printed
        return printed


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    shutil.unpack_archive(wheel, folder, "zip")
    return folder


@pytest.fixture
def installed(packages, tmp_path):
    return Installed(packages, tmp_path)
