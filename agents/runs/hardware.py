"""Which CUDA suits this machine's NVIDIA GPUs.

The Makefile runs this file to print the extra, before anything is installed. So it imports only
Python's own modules.
"""

import os
import subprocess
import sys

# The least compute capability and driver, from JAX's guide to installing. The newest comes first.
_EXTRAS = {"cuda": (7.5, 580), "cuda12": (5.2, 525)}


def unused_gpu_note(platform: str) -> str:
    """What to tell somebody whose run is on `platform`. Empty, unless a GPU stands idle unasked."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if platform != "cpu" or hidden or os.environ.get("JAX_PLATFORMS") == "cpu":
        return ""
    if not (names := _ask("name")):
        return ""
    found = f"Found a GPU ({names[0]}) that JAX cannot use, so this run is on the CPU."
    if sys.platform == "win32":
        return f"{found} On Windows, JAX can use it only inside WSL2."
    if extra := cuda_extra():
        return f'{found} It needs the extra {extra!r}; in the clone, run: pip install ".[{extra}]"'
    capability, driver = _EXTRAS["cuda12"]
    return f"{found} JAX needs compute capability {capability} and driver {driver}, or later."


def cuda_extra() -> str:
    """The extra to install for this machine's GPUs. It is empty if JAX supports none of them."""
    if sys.platform == "win32":
        return ""
    try:
        capability = min(map(float, _ask("compute_cap")))
        driver = min(int(version.partition(".")[0]) for version in _ask("driver_version"))
    except ValueError:  # no GPU, or a driver too old to answer
        return ""
    fitting = (name for name, (c, d) in _EXTRAS.items() if capability >= c and driver >= d)
    return next(fitting, "")


def gpu_share(rank: int, count: int) -> list[int]:
    """Which of the visible GPUs one of `count` processes on this machine takes."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = len(_ask("name") if visible is None else list(filter(None, visible.split(","))))
    return list(range(gpus))[rank::count] or [rank % max(gpus, 1)]


def _ask(field: str) -> list[str]:
    """Asks nvidia-smi for a value of each GPU."""
    command = ["nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader"]
    try:
        answer = subprocess.run(command, capture_output=True, text=True, timeout=20, check=True)
    except (OSError, subprocess.SubprocessError):
        return []
    return answer.stdout.strip().splitlines()


if __name__ == "__main__":
    print(cuda_extra())
