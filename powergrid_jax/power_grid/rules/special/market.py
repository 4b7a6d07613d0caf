"""Special rules about the plant market."""

import dataclasses
from collections.abc import Iterator
from typing import ClassVar, Self

from powergrid_jax._io.entries import Entry, joined
from powergrid_jax._xla.packed import Bits
from powergrid_jax.power_grid.rules import pile as piles
from powergrid_jax.power_grid.rules import turns
from powergrid_jax.power_grid.rules.draws import CYCLE, Draw
from powergrid_jax.power_grid.rules.plants import CARDS, STEP3_CARD
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special.base import Context, SpecialRule
from powergrid_jax.power_grid.rules.special.telling import (
    AfterMarket,
    AfterStep,
    Played,
    phase,
    plants,
)
from powergrid_jax.power_grid.rules.stack import Stack
from powergrid_jax.power_grid.rules.table import Market, Table


@dataclasses.dataclass(frozen=True)
class _AboutPlants(SpecialRule):
    plants: tuple[int, ...]

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        return cls(context.plants(entry.table(required=["plants"])["plants"]))

    def _any_of(self) -> str:
        return f"ecological ({', '.join(map(str, self.plants))})"


class EcologicalOffer(_AboutPlants):
    """The lowest plant beyond the offer is on offer too, if it is one of these."""

    def on_offer(self, rules: Rules, table: Table, offer: Bits) -> Bits:
        rest = table.market.plants - offer
        return offer | (rest - rest.without_lowest()) & Bits.of(self.plants, CARDS)

    def describe(self, rules: Rules) -> str:
        return f"The next plant beyond the offer is on offer too, if it is {self._any_of()}"

    def narrate(self, played: Played) -> Iterator[str]:
        before, after = (self._extra(played.rules, t) for t in (played.before, played.after))
        if before and played.action.plant == before:
            yield "It was on offer as the next plant, being ecological"
        if after and after != before:
            yield AfterMarket(f"Plant {after} is next and ecological, so it is on offer too")

    def _extra(self, rules: Rules, table: Table) -> int | None:
        """The plant that this rule adds to the offer of an auction phase."""
        beyond = table.market.plants.members()[rules.figures.on_offer :]
        applies = table.step < 3 and phase(table) == "auction"
        return beyond[0] if applies and beyond and beyond[0] in self.plants else None


class EcologicalStay(_AboutPlants):
    """These plants never go under the pile."""

    def may_go_under_pile(self, plants: Bits) -> Bits:
        return plants - Bits.of(self.plants, CARDS)

    def describe(self, rules: Rules) -> str:
        return f"A plant never goes under the pile if it is {self._any_of()}"

    def narrate(self, played: Played) -> Iterator[str]:
        if played.ended("bureaucracy") and played.before.step < 3:
            instead = max(played.put_under, default=0)
            before, after = (set(t.market.plants.members()) for t in (played.before, played.after))
            if stayed := [p for p in before & after if p > instead and p in self.plants]:
                yield f"Being ecological, {plants(stayed)} stayed in the market"


class Step2Plants(_AboutPlants):
    """These plants stay out until Step 2 begins, then go on the pile, the first uppermost."""

    def held_back(self) -> tuple[int, ...]:
        return self.plants

    def step2_begins(self, market: Market) -> Market:
        pile = market.pile
        for plant in reversed(self.plants):
            pile = piles.put_on_top(pile, plant)
        return market._replace(pile=pile)

    def describe(self, rules: Rules) -> str:
        return f"As Step 2 begins, the pile gets its top cards: {self._in_order()}"

    def narrate(self, played: Played) -> Iterator[str]:
        if self.plants and played.changed_to_step2:
            yield AfterStep(f"For Step 2, the pile got its top cards: {self._in_order()}")

    def _in_order(self) -> str:
        return joined(self.plants) if self.plants else "none"


@dataclasses.dataclass(frozen=True)
class PlantsUnderStep3(SpecialRule):
    """The set-up leaves this many plants of the pile under the Step 3 card."""

    count: int

    excludes: ClassVar = {"planned_economy": "that rule places the Step 3 card itself"}

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        count = entry.table(required=["count"])["count"]
        return cls(context.for_players(count, lambda e: e.integer(1, 20)))

    def change_stack(self, stack: Stack) -> Stack:
        *upper, shuffled, _ = stack.sections
        if not upper or shuffled.cards or shuffled.size < self.count:
            raise ValueError("the pile has too few shuffled plants for plants_under_step3")
        return stack._replace(under_step3=self.count)

    def describe(self, rules: Rules) -> str:
        return f"The Step 3 card comes early: {self._lie()} under it from the start"

    def narrate(self, played: Played) -> Iterator[str]:
        before, after = (
            t.market.pile.unseen.has(STEP3_CARD) for t in (played.before, played.after)
        )
        if before and not after:
            yield "On this board the Step 3 card lies above the bottom of the pile"

    def _lie(self) -> str:
        return "1 plant lies" if self.count == 1 else f"{self.count} plants lie"


class ExtraCycle(SpecialRule):
    """Before Step 3 a round ends with one more cycle, unless the discounted plant was scrapped."""

    def end_of_early_round(self, rules: Rules, table: Table, draws: list[Draw]) -> list[Draw]:
        return [CYCLE.only_if(~table.market.discount_unsold), *draws]

    def describe(self, rules: Rules) -> str:
        unless = ", unless the discounted plant was" if rules.figures.discount else ""
        return f"At the end of a round before Step 3, the lowest plant is scrapped too{unless}"

    def narrate(self, played: Played) -> Iterator[str]:
        if not played.ended("bureaucracy") or played.before.step == 3:
            return
        if played.before.market.discount_unsold:
            yield "This board spares the lowest plant, since the discounted one was scrapped"
        else:
            yield "On this board the end of a round also scraps the lowest plant"


class CycleOnDecline(SpecialRule):
    """The first player to decline in an auction phase causes a cycle."""

    def on_declining(self, rules: Rules, table: Table) -> list[Draw]:
        declined = turns.everybody(rules) - table.waiting - table.buyers
        return [CYCLE.only_if(~declined.any())]

    def describe(self, rules: Rules) -> str:
        return "When the first player of a round declines to buy, the lowest plant is scrapped"

    def narrate(self, played: Played) -> Iterator[str]:
        seen = {*played.before.waiting.members(), *played.before.buyers.members()}
        if played.declined and len(seen) == played.rules.num_players:
            yield "On this board the first to decline has the lowest plant scrapped"
