"""The same variants of a costly test run on every commit. `make test-all` runs the others too."""

import pytest


def only(usual, among, marks=()):
    """Parameters for all `among`, of which those that are not `usual` are marked as exhaustive."""
    assert set(usual) <= set(among)
    return [pytest.param(v, marks=marks if v in usual else pytest.mark.exhaustive) for v in among]
