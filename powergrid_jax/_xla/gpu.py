"""Leaves room on a GPU for other processes."""

import os


def share_the_gpu() -> None:
    """Has JAX take memory as it needs it, and not 75% of the card. Call it before JAX starts."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
