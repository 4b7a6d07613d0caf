"""What a seat sees, as a vector of named features."""

import jax

from powergrid_jax._xla.fences import fenced
from powergrid_jax._xla.states import inlined
from powergrid_jax.power_grid.observations import full, paper
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import Table

OBSERVATIONS = {"full": full.features, "paper": paper.features}


@inlined(static_argnums=(0, 1))
def observe(name: str, rules: Rules, table: Table, seat: jax.Array) -> jax.Array:
    seat = seat.clip(0, rules.num_players - 1)
    return fenced(lambda *args: OBSERVATIONS[name](rules, *args).vector())(table, seat)


def feature_names(name: str, rules: Rules, table: Table) -> tuple[str, ...]:
    """`table` only has to give the shapes."""
    names: list[str] = []
    jax.eval_shape(
        lambda table: names.extend(OBSERVATIONS[name](rules, table, table.mover).names), table
    )
    return tuple(names)
