"""The three rewards."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from powergrid_jax._xla.packed import Bool, Int, as_int, total
from powergrid_jax.power_grid.rules import bureaucracy, scoring
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import Table, Task

REWARDS = ("win", "paper", "pytag")
_MOST_POWERED, _MOST_INCOME = 21, 150  # the paper's GeneratorMax and IncomeMax


class Reward(NamedTuple):
    name: str
    alpha: float
    beta: float

    def pay(self, rules: Rules, table: Table, moved: Bool, finished_round: Int) -> jax.Array:
        """float32[P], for the move that led to `table`.

        `finished_round` is the seat whose turn in the bureaucracy that move ended, or NOBODY.
        """
        if self.name == "win":
            amounts = _win(rules, table)
        elif self.name == "pytag":
            amounts = _pytag(rules, table)
        else:
            amounts = [
                jnp.where(seat == finished_round, self._for_powering(rules, powered), 0.0)
                for seat, powered in enumerate(table.powered)
            ]
        return jnp.where(moved, jnp.stack(amounts), 0.0).astype(jnp.float32)

    def _for_powering(self, rules: Rules, powered: Int) -> jax.Array:
        income = bureaucracy.income(rules, powered)
        return jnp.asarray(self.alpha * powered / _MOST_POWERED + self.beta * income / _MOST_INCOME)


def _win(rules: Rules, table: Table) -> list[jax.Array]:
    """1 for a sole winner. The sum is 0, also when first place is shared."""
    won = [as_int(place == 0) for place in scoring.places(rules, table)]
    winners, players = total(won), rules.num_players
    amounts = [(players * first - winners) / (winners * (players - 1)) for first in won]
    return [jnp.where(table.task == Task.NONE, amount, 0.0) for amount in amounts]


def _pytag(rules: Rules, table: Table) -> list[jax.Array]:
    """Paid each time that a seat is asked to move in the bureaucracy, and at the end."""
    amounts = []
    for seat, place in enumerate(scoring.places(rules, table)):
        owned = jnp.minimum(table.num_cities[seat] / rules.end_cities(table), 1.0)
        powered = jnp.minimum(table.powered[seat] / 20, 1.0)
        asked = (table.task == Task.RUN) & (table.mover == seat)
        shaped = jnp.where(asked, 0.8 * owned + 1.2 * powered, 0.0)
        amounts.append(jnp.where(table.task == Task.NONE, jnp.where(place == 0, 4.0, -2.0), shaped))
    return amounts
