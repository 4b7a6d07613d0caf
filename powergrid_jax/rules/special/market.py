"""Special rules about the plant market."""

import dataclasses
from typing import Self

from powergrid_jax.core.entries import Entry
from powergrid_jax.core.packed import Bits
from powergrid_jax.rules import pile as piles
from powergrid_jax.rules import turns
from powergrid_jax.rules.draws import CYCLE, Draw
from powergrid_jax.rules.plants import CARDS
from powergrid_jax.rules.ruleset import Rules
from powergrid_jax.rules.special.base import Context, SpecialRule
from powergrid_jax.rules.table import Table


@dataclasses.dataclass(frozen=True)
class _AboutPlants(SpecialRule):
    plants: tuple[int, ...]

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        return cls(context.plants(entry.table(required=["plants"])["plants"]))


class EcologicalOffer(_AboutPlants):
    """The lowest plant beyond the offer is on offer too, if it is one of these."""

    def on_offer(self, rules: Rules, table: Table, offer: Bits) -> Bits:
        rest = table.market.plants - offer
        return offer | (rest - rest.without_lowest()) & Bits.of(self.plants, CARDS)


class EcologicalStay(_AboutPlants):
    """These plants never go under the pile."""

    def may_go_under_pile(self, plants: Bits) -> Bits:
        return plants - Bits.of(self.plants, CARDS)


class Step2Plants(_AboutPlants):
    """These plants stay out until Step 2 begins, then go on the pile, the first uppermost."""

    def held_back(self) -> tuple[int, ...]:
        return self.plants

    def step2_begins(self, rules: Rules, table: Table) -> Table:
        pile = table.market.pile
        for plant in reversed(self.plants):
            pile = piles.put_on_top(pile, plant)
        return table._replace(market=table.market._replace(pile=pile))


class ExtraCycle(SpecialRule):
    """Before Step 3 a round ends with one more cycle, unless the discounted plant was scrapped."""

    def end_of_early_round(self, rules: Rules, table: Table, draws: list[Draw]) -> list[Draw]:
        return [CYCLE.only_if(~table.market.discount_unsold), *draws]


class CycleOnDecline(SpecialRule):
    """The first player to decline in an auction phase causes a cycle."""

    def on_declining(self, rules: Rules, table: Table) -> list[Draw]:
        declined = turns.everybody(rules) - table.waiting - table.buyers
        return [CYCLE.only_if(~declined.any())]
