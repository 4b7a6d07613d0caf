"""CI has no time for all variants of a costly test, so they take turns from commit to commit."""

import functools
import subprocess

import pytest

from tests.paths import ROOT


@functools.cache
def _turn():
    found = subprocess.run("git rev-parse HEAD", shell=True, cwd=ROOT, capture_output=True)
    return int(found.stdout, 16) if found.returncode == 0 else 0


def is_due(number, among):
    """True for one of any `among` numbers in a row."""
    return (number - _turn()) % among == 0


def in_turn(variants, at_once=1, marks=()):
    """Parameters, of which all but those whose turn it is are marked as exhaustive."""
    variants = list(variants)
    due = {(_turn() + i * len(variants) // at_once) % len(variants) for i in range(at_once)}
    return [
        pytest.param(variant, marks=marks if number in due else pytest.mark.exhaustive)
        for number, variant in enumerate(variants)
    ]


def on_turn(number, among):
    """Marks a costly test as exhaustive, except on one in `among` commits."""
    due = (number - (_turn() >> 64)) % among == 0  # other bits than those that choose its variant
    return (lambda test: test) if due else pytest.mark.exhaustive
