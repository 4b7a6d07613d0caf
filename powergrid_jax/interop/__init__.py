"""Adapters for Gymnasium, PettingZoo and Pgx, each an extra. See docs/interop.md and pgx.md."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def _needing(extra: str) -> Iterator[None]:
    """Says how to get a library that is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{error}. This adapter needs the extra {extra!r} of powergrid-jax; "
            f'in the clone, run: pip install ".[{extra}]"',
            name=error.name,
        ) from None
