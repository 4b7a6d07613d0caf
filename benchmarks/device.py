"""Which device JAX would use. A child finds out, since JAX takes a GPU's memory as it starts."""

import functools
import json
import subprocess
import sys
from typing import Any

import jax


@functools.cache
def describe() -> dict[str, Any]:
    """Its platform, name, count and runtime. If JAX cannot start, an OSError says why."""
    child = subprocess.run([sys.executable, "-m", __name__], capture_output=True, text=True)
    if child.returncode:
        reason = child.stderr.strip().rpartition("\n")[2] or f"exit status {child.returncode}"
        raise OSError(f"JAX cannot start: {reason}")
    return dict(json.loads(child.stdout.splitlines()[-1]))


def is_cpu() -> bool:
    return bool(describe()["platform"] == "cpu")


def _of_this_process() -> dict[str, Any]:
    first = jax.devices()[0]
    return {
        "platform": first.platform,
        "name": first.device_kind,
        "count": jax.device_count(),
        "runtime": " ".join(first.client.platform_version.split()),
    }


if __name__ == "__main__":
    print(json.dumps(_of_this_process()))
