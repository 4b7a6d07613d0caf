"""How the set-up stacks the plant cards, as a description that deal.py carries out."""

from typing import NamedTuple

from powergrid_jax._io.entries import listing
from powergrid_jax.power_grid.rules.figures import Figures
from powergrid_jax.power_grid.rules.plants import STEP3_CARD

NEAR_TOP = 3  # how many other cards are shuffled with `shuffled_near_top`
USUAL_STACK_KEYS = (
    *("market_size", "start_market", "low_on_top", "deck_top", "shuffled_near_top"),
    *("removed", "removed_low", "removed_high", "never_removed"),
)


class Section(NamedTuple):
    """`size` cards in random order: all of `cards`, and the rest drawn from `pool`."""

    size: int
    cards: tuple[int, ...] = ()
    pool: tuple[int, ...] = ()

    @staticmethod
    def of(*cards: int) -> "Section":
        return Section(len(cards), cards)


class Stack(NamedTuple):
    removed: tuple[Section, ...]  # taken out first, unseen
    sections: tuple[Section, ...]  # the others, top first
    market_size: int  # how many are turned up from the top
    under_step3: int = 0  # the Step 3 card then moves up, above so many plants of the last shuffle

    @property
    def cards(self) -> list[int]:
        return sorted({card for part in self.sections for card in part.cards + part.pool})

    def depth(self, card: int) -> int:
        """The first section that can hold this card; 0 for one that is not dealt."""
        sections = enumerate(self.sections)
        return next((i for i, section in sections if card in section.cards + section.pool), 0)

    @property
    def step3_is_last(self) -> bool:
        """Whether any plants that follow the card count as under the pile, and get shuffled."""
        return self.sections[-1].cards == (STEP3_CARD,)


def usual_stack(figures: Figures) -> Stack:
    """Raises a ValueError if the figures contradict each other."""
    market, near_top = figures.start_market, figures.shuffled_near_top
    placed = [*figures.left_out, *market, *figures.deck_top, *near_top]
    if twice := sorted({plant for plant in placed if placed.count(plant) > 1}):
        raise ValueError(
            f"plants {listing(twice)} are in more than one of left_out, start_market, deck_top "
            "and shuffled_near_top"
        )
    if len(market) > figures.market_size:
        raise ValueError(f"start_market has more plants than market_size, {figures.market_size}")

    free = tuple(plant for plant in figures.plant_numbers if plant not in placed)
    low = tuple(plant for plant in free if plant <= figures.highest_low_plant)
    high = tuple(plant for plant in free if plant not in low)
    removed = [
        Section(size, pool=tuple(plant for plant in pool if plant not in figures.never_removed))
        for size, pool in (
            (figures.removed_low, low),
            (figures.removed_high, high),
            (figures.removed, free),
        )
        if size
    ]
    lows_shown = figures.market_size - len(market) + figures.low_on_top
    near_top_size = len(near_top) + NEAR_TOP if near_top else 0
    num_removed = sum(part.size for part in removed)
    rest = len(free) - num_removed - lows_shown - (near_top_size - len(near_top))
    if figures.removed and (lows_shown or len(removed) > 1):
        raise ValueError(
            "with 'removed', start_market must fill the market, and removed_low, removed_high "
            "and low_on_top must be 0"
        )
    if rest < 0 or lows_shown + figures.removed_low > len(low):
        raise ValueError(
            "too few plants are left for the market and the top of the pile; lower low_on_top, "
            "or the number of plants that are removed or in left_out"
        )
    if any(part.size > len(part.pool) for part in removed):
        raise ValueError("more plants are to be removed than never_removed allows")

    sections = [
        Section(figures.market_size, market, low),
        Section(figures.low_on_top, pool=low),
        *(Section.of(plant) for plant in figures.deck_top),
        Section(near_top_size, near_top, free),
        Section(rest, pool=free),
        Section.of(STEP3_CARD),
    ]
    return Stack(tuple(removed), tuple(s for s in sections if s.size), figures.market_size)
