"""Colours, houses, fuel and plant cards. No meaning rests on colour alone.

A house bears its seat's number, each fuel has a shape of its own, and regions are named.
"""

import functools
from collections.abc import Sequence

from powergrid_jax._drawing import svg
from powergrid_jax._drawing.colours import FAINT, INK, MUTED, RULE, SEAT_COLOURS, SEAT_INKS, WHITE
from powergrid_jax.power_grid.render.words import describe_plant
from powergrid_jax.power_grid.rules.houses import NEUTRAL, TRUST
from powergrid_jax.power_grid.rules.plants import Plant

REGION_COLOURS = (
    *("#f3dfa2", "#bfe0c6", "#f4c7b8", "#c6d3f0", "#e3c9e6", "#b5e0e0"),
    *("#dbe5a8", "#f0cfa0", "#f2c6d8", "#cfc8ee", "#d9cdb8", "#b9d8ee"),
)
CARD_WIDTH, CARD_HEIGHT = 76, 66
SMALL_CARD_WIDTH, SMALL_CARD_HEIGHT = 38, 58

# Each shape is about 12 across, around the origin.
_HOUSE = "M0-8.5 8-2.5V8H-8V-2.5Z"
_FUELS = {
    "coal": ("#6b4a33", "M-5-5H5V5H-5Z"),
    "oil": ("#22262b", "M0-7C2-3 5-1 5 2A5 4.6 0 0 1-5 2C-5-1-2-3 0-7Z"),
    "gas": ("#2477b8", "M-5.5 0A5.5 5.5 0 0 1 5.5 0 5.5 5.5 0 0 1-5.5 0Z"),
    "garbage": ("#8f7400", "M0-6 6.3 5.5H-6.3Z"),
    "uranium": ("#c4352b", "M0-6.8 6 0 0 6.8-6 0Z"),
}
_NO_FUEL = ("#2f7d4b", "M-6 6C-7-3-1-6 6-6 6 1 3 7-6 6Z")
_OTHER_PURPOSE = "#5d4a8c"


def house(x: float, y: float, owner: int, scale: float = 1) -> str:
    if owner == NEUTRAL:
        shape = svg.element("path", d=_HOUSE, fill=FAINT)
        return svg.at(x, y, svg.tooltip("a neutral house"), shape, scale=scale)
    if owner == TRUST:
        letter = svg.text(0, 1.8, "T", 11, anchor="middle", bold=True, fill=WHITE)
        shape = svg.element("path", d=_HOUSE, fill=INK)
        return svg.at(x, y, svg.tooltip("a house of the Trust"), shape, letter, scale=scale)
    number = svg.text(0, 1.8, owner, 11, anchor="middle", bold=True, fill=SEAT_INKS[owner])
    return svg.at(
        x, y, svg.element("path", d=_HOUSE, fill=SEAT_COLOURS[owner]), number, scale=scale
    )


def empty_plot(x: float, y: float) -> str:
    return svg.at(x, y, svg.element("path", d=_HOUSE, fill="none", stroke=FAINT), scale=0.85)


def star(x: float, y: float, faded: bool) -> str:
    shape = "M0-9 2.6-3.4 8.6-2.8 4.1 1.4 5.3 7.3 0 4.3-5.3 7.3-4.1 1.4-8.6-2.8-2.6-3.4Z"
    fill, edge = (RULE, FAINT) if faded else ("#ffc93c", INK)
    return svg.at(x, y, svg.element("path", d=shape, fill=fill, stroke=edge), scale=0.8)


def token(x: float, y: float, fuel: str | None, scale: float = 1) -> str:
    """A unit of fuel, or for None the leaf of a plant that needs none."""
    colour, shape = _FUELS[fuel] if fuel else _NO_FUEL
    return svg.at(x, y, svg.element("path", d=shape, fill=colour), scale=scale)


@functools.lru_cache(maxsize=512)
def card(plant: Plant, fuels: Sequence[str]) -> str:
    """What it burns, an arrow, and how many cities it powers."""
    burns = [fuels[fuel] for fuel in plant.fuels]
    kind = "hybrid" if len(burns) > 1 else burns[0] if burns else "no fuel"
    if plant.stores:
        kind = f"stores {plant.stores}"
    blank = _blank_card(plant, fuels, CARD_WIDTH, CARD_HEIGHT, band=24)
    blank += svg.text(
        CARD_WIDTH / 2, 12.5, plant.number, 17, anchor="middle", bold=True, fill=WHITE
    )
    if purpose := plant.purpose:
        return svg.group(
            blank,
            svg.text(
                CARD_WIDTH / 2, 39, f"{purpose.verb} {purpose.amount}", anchor="middle", bold=True
            ),
            svg.text(CARD_WIDTH / 2, 56.5, purpose.name, 11, anchor="middle", fill=MUTED),
        )
    return svg.group(
        blank,
        _needs(22, 39, plant, burns),
        svg.element("path", d="M45 39h9m-3.5-3.5 3.5 3.5-3.5 3.5", fill="none", stroke=MUTED),
        svg.text(64, 39, plant.powers, 17, anchor="middle", bold=True),
        svg.text(CARD_WIDTH / 2, 56.5, kind, 11, anchor="middle", fill=MUTED),
    )


@functools.lru_cache(maxsize=512)
def small_card(plant: Plant, fuels: Sequence[str]) -> str:
    middle = SMALL_CARD_WIDTH / 2
    blank = _blank_card(plant, fuels, SMALL_CARD_WIDTH, SMALL_CARD_HEIGHT, band=19)
    blank += svg.text(middle, 10, plant.number, 14, anchor="middle", bold=True, fill=WHITE)
    if purpose := plant.purpose:
        return svg.group(
            blank,
            svg.text(middle, 30, purpose.name, 11, anchor="middle", fill=MUTED),
            svg.text(middle, 47, purpose.amount, 14, anchor="middle", bold=True),
        )
    return svg.group(
        blank,
        _needs(middle, 30, plant, [fuels[fuel] for fuel in plant.fuels]),
        svg.element("path", d="M6 47h9m-3.5-3.5 3.5 3.5-3.5 3.5", fill="none", stroke=MUTED),
        svg.text(26, 47, plant.powers, 14, anchor="middle", bold=True),
    )


def _blank_card(plant: Plant, fuels: Sequence[str], width: int, height: int, band: int) -> str:
    plain = _OTHER_PURPOSE if plant.purpose else _NO_FUEL[0]
    colours = [_FUELS[fuels[fuel]][0] for fuel in plant.fuels] or [plain]
    half = width / 2
    return (
        svg.tooltip(describe_plant(plant, fuels))
        + svg.rect(0, 0, width, height, rx=5, fill=WHITE, stroke=FAINT, data_outline="")
        + svg.element("path", d=f"M0 {band}V5Q0 0 5 0H{width - 5}q5 0 5 5V{band}Z", fill=colours[0])
        + svg.element("path", d=f"M{half} 0H{width - 5}q5 0 5 5V{band}H{half}Z", fill=colours[-1])
    )


def _needs(x: float, y: float, plant: Plant, burns: Sequence[str]) -> str:
    if not burns:
        return token(x, y, None, 1.1)
    left = x - 6 * len(burns)
    tokens = (token(left + 12.5 * i + 11, y, fuel, 0.9) for i, fuel in enumerate(burns))
    return svg.text(left - 1, y, plant.needs, 13, anchor="middle") + "".join(tokens)
