"""Players of Power Grid, a trainer for them, and what measures them."""

from .loading import Agent, load

__all__ = ["Agent", "load"]
