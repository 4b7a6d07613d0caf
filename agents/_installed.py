"""A wheel installs this file as `agents.py`, and the package itself inside `powergrid_jax`.

Another package called `agents` then shares no file with ours, and keeps its name.
"""

from typing import TYPE_CHECKING

from powergrid_jax.core.aliases import alias

if TYPE_CHECKING:  # editors do not follow the alias
    from powergrid_jax.agents import *  # noqa: F403

alias(__name__, "powergrid_jax.agents")
