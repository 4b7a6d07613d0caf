"""What an H100 would start keeps to its budget. A count is no timing."""

import json
import os
import subprocess
import sys

import pytest

from benchmarks import h100, starts
from tests.paths import ROOT
from tests.variants import only

PLUGIN = ROOT / ".venv" / "cuda-plugin"
PROGRAM = """
%inner (p: s32[]) -> s32[] {
  ROOT %add = s32[] add(%p, %p)
}
%body (p: s32[]) -> s32[] {
  %a = s32[] fusion(%p), kind=kLoop, calls=%inner
  ROOT %b = s32[] copy(%a)
}
%branch (p: s32[]) -> s32[] {
  ROOT %c = s32[] while(%p), body=%body, backend_config={"known_trip_count":{"n":"3"}}
}
ENTRY %main (p: s32[]) -> s32[] {
  %d = s32[] custom-call(%p), custom_call_target="gemm"
  %e = s32[] while(%d), condition=%inner, body=%body
  ROOT %f = s32[] conditional(%e, %e), branch_computations={%branch, %inner}
}
"""


def test_loops_count_by_their_length_and_tests_on_data_as_waits(monkeypatch):
    monkeypatch.setattr(h100, "compiled_text", lambda _: PROGRAM)
    counted = h100.count(None)
    assert counted == (5, 4, 2)
    assert starts.Case("", None, 9, 2).keeps_budget(counted)
    assert not starts.Case("", None, 8, 2).keeps_budget(counted)
    assert not starts.Case("", None, 9).keeps_budget(counted)


@pytest.mark.slow
@pytest.mark.parametrize("case", only(["update", "classic", "arena"], starts.CASES))
def test_the_budget_holds(case):
    if not PLUGIN.exists() and not os.environ.get("POWERGRID_NEEDS_PLUGIN"):
        pytest.skip("counting needs JAX's CUDA plugin; `make plugin` installs it")
    command = [sys.executable, "-m", "benchmarks.starts", "--json", "--cases", case]
    environment = os.environ | {"PYTHONPATH": str(PLUGIN), "XLA_FLAGS": ""}
    environment["JAX_ENABLE_COMPILATION_CACHE"] = "false"
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(done.stdout)[case]["kernels"] > 1
