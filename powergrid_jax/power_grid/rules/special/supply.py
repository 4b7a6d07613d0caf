"""India's rules about powering cities."""

import dataclasses
from collections.abc import Iterator
from typing import Any, Self

import jax
import jax.numpy as jnp

from powergrid_jax._io.entries import Entry, joined
from powergrid_jax._xla.packed import Bits, Bool, Int, Row, as_int, when
from powergrid_jax.power_grid.rules import building, bureaucracy, scoring
from powergrid_jax.power_grid.rules.layers import MAX_INCOME
from powergrid_jax.power_grid.rules.plants import NO_PLANT
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special.base import Context, Given, SpecialRule
from powergrid_jax.power_grid.rules.special.showing import Display, Notice, Share
from powergrid_jax.power_grid.rules.special.telling import Played, cities, phase
from powergrid_jax.power_grid.rules.table import Move, Table, Task, row_of_plants

MAX_HOUSES = 200  # more than all players have


@dataclasses.dataclass(frozen=True)
class Outages(SpecialRule):
    """A round with too many new houses cuts each player's income for each city that they have."""

    above: int
    penalty: int
    position_keys = ("new_houses",)

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        fields = entry.table(required=["above", "penalty"])
        above = context.for_players(fields["above"], lambda e: e.integer(0, MAX_HOUSES))
        return cls(above, fields["penalty"].integer(1, MAX_INCOME))

    def _strikes(self, table: Table) -> Bool:
        return table.memory["new_houses"] > self.above

    # The game

    def own_pieces(self, rules: Rules) -> dict[str, Any]:
        return {"new_houses": 0, "scores": Row.of([0] * rules.num_players)}

    def income(self, rules: Rules, table: Table, seat: Int, amount: Int) -> Int:
        cut = when(self._strikes(table), self.penalty * table.num_cities[seat], 0)
        return jnp.maximum(amount - cut, 0)

    def after_move(self, rules: Rules, table: Table, move: Move) -> Table:
        before = move.before
        # A score is final once its seat has built. Noting it then saves working out all of them
        # in every move, for the sake of the last.
        has_built = (before.task == Task.BUILD) & rules.actions.pass_round.holds(move.action)
        score = when(has_built, scoring.score(rules, before, before.mover), 0)
        scores = before.memory["scores"].add(before.mover, score)

        paid = table
        for seat, score in enumerate(scores):
            paid = bureaucracy.pay(
                rules, paid, seat, bureaucracy.income_of(rules, before, seat, score)
            )
        table = when(move.ends_game & self._strikes(before), paid, table)
        houses = table.memory["new_houses"] + as_int(building.site_of(rules, move.action).builds)
        return table.remember(
            new_houses=when(move.ended.bureaucracy, 0, houses),
            scores=when(move.ended.build, self.own_pieces(rules)["scores"], scores),
        )

    # Positions and observations

    def write_position(self, rules: Rules, table: Table, full: bool) -> dict[str, Any]:
        return {"new_houses": int(table.memory["new_houses"])}

    def read_position(self, rules: Rules, table: Table, given: Given) -> Table:
        if table.task == Task.BUILD:
            scores = [
                0 if table.waiting.has(s) else scoring.score(rules, table, s) for s in rules.seats
            ]
            table = table.remember(scores=Row.of(scores))
        if "new_houses" not in given:
            return table
        houses = given["new_houses"].integer(0, int(sum(table.num_cities)))
        if houses and table.task not in (Task.BUILD, Task.RUN, Task.NONE):
            given["new_houses"].fail("no house has been built yet in this round")
        return table.remember(new_houses=houses)

    def arrays(self, rules: Rules, table: Table) -> dict[str, jax.Array]:
        return {"new_houses": jnp.asarray(table.memory["new_houses"])}

    def table_features(self, rules: Rules, table: Table) -> dict[str, Share]:
        houses = jnp.minimum(table.memory["new_houses"], self.above + 1)
        return {"new_houses": Share(houses, self.above + 1), "outage": Share(self._strikes(table))}

    # Words and picture

    def describe(self, rules: Rules) -> str:
        return (
            f"More than {self.above} new houses in a round cause an outage, which cuts each "
            f"player's income by {self.penalty} for every city they have. The last round pays "
            "income only after an outage"
        )

    def narrate(self, played: Played) -> Iterator[str]:
        before, after = played.before, played.after
        if not self._strikes(before):
            if self._strikes(after):
                yield f"That makes {self.above + 1} new houses, and so an outage in this round"
        elif phase(after) == "over":
            paid = (
                f"{pay} to {name}" for name, pay in zip(played.names, after.income, strict=True)
            )
            yield f"After the outage, the last round paid {joined(paid)}"
        elif played.action.kind == "pass_round" and before.task == Task.RUN and played.network:
            gross = played.rules.figures.income[: before.powered[before.mover] + 1][-1]
            net, owned = after.income[before.mover], len(played.network)
            yield (
                f"That is the usual {gross}, less {self.penalty * owned} for the outage "
                f"({self.penalty} for each of {cities(owned)}){'' if net else ', but not below 0'}"
            )

    def show(self, rules: Rules, table: Table, arrays: Any, display: Display) -> Display:
        built = f"{table.memory['new_houses']} this round"
        if self._strikes(table):
            text = f"{built}: outage, {self.penalty} less for each city"
        else:
            text = f"{built}; an outage above {self.above}"
        return display.with_notice(Notice("New houses", text, urgent=bool(self._strikes(table))))


class MustSupply(SpecialRule):
    """A player has to power as many cities as their fuel allowed when their turn began."""

    position_keys = ("target",)

    def _target(self, rules: Rules, table: Table) -> Int:
        """The mover's, in the bureaucracy. It is remembered once a run has burnt fuel."""
        score = when(table.task == Task.RUN, scoring.score(rules, table, table.mover), 0)
        return when(table.slots_run.any(), table.memory["target"], score)

    # The game

    def own_pieces(self, rules: Rules) -> dict[str, Any]:
        return {"target": 0}

    def legal(self, rules: Rules, table: Table, actions: Bits) -> Bits:
        # Before the first run, the target is above 0 just if there is a city and a plant can run.
        owed = table.powered[table.mover] < table.memory["target"]
        owed = when(table.slots_run.any(), owed, table.num_cities[table.mover] > 0)
        can_run = (actions & rules.actions.run.allow(True)).any()
        return actions - rules.actions.pass_round.allow(owed & can_run)

    def after_move(self, rules: Rules, table: Table, move: Move) -> Table:
        return table.remember(
            target=when(table.slots_run.any(), self._target(rules, move.before), 0)
        )

    # Positions and observations

    def write_position(self, rules: Rules, table: Table, full: bool) -> dict[str, Any]:
        return {"target": int(table.memory["target"]) or None} if full else {}

    def read_position(self, rules: Rules, table: Table, given: Given) -> Table:
        mover, run = int(table.mover), table.slots_run.members()
        if not run:
            if "target" in given:
                given["target"].fail("follows from the fuel, until a plant has run")
            return table
        # At the least, it is what the plants that have run and the others can still reach.
        rest = [NO_PLANT if slot in run else n for slot, n in enumerate(table.plants[mover])]
        unused = table._replace(plants=table.plants.set(mover, row_of_plants(rest, len(rest))))
        most = int(table.num_cities[mover])
        least = min(most, int(table.powered[mover] + scoring.could_power(rules, unused, mover)))
        target = given["target"].integer(least, most) if "target" in given else least
        return table.remember(target=target)

    def arrays(self, rules: Rules, table: Table) -> dict[str, jax.Array]:
        return {"target": jnp.asarray(self._target(rules, table))}

    def table_features(self, rules: Rules, table: Table) -> dict[str, Share]:
        owed = jnp.maximum(self._target(rules, table) - table.powered[table.mover], 0)
        return {"cities_owed": Share(owed, rules.figures.max_cities or rules.num_cities)}

    # Words and picture

    def describe(self, rules: Rules) -> str:
        return "In the bureaucracy a player has to power as many cities as their fuel allows"

    def narrate(self, played: Played) -> Iterator[str]:
        before = played.before
        target = before.memory["target"]
        if played.action.kind == "run" and not before.slots_run.members():
            if duty := played.arrays["target"]:
                yield f"The duty is to power {cities(duty)}, as many as the fuel allows"
        elif played.action.kind == "pass_round" and before.powered[before.mover] < target:
            yield f"The duty was {cities(target)}, but no further plant could run"

    def show(self, rules: Rules, table: Table, arrays: Any, display: Display) -> Display:
        text = "as many cities as the fuel allows"
        if table.task == Task.RUN:
            text = f"{table.powered[table.mover]} of {cities(arrays['target'])} powered"
        return display.with_notice(Notice("Duty to supply", text))
