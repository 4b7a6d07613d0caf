"""The power plant cards. A plant is known by its number."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.packed import Bits, Catalogue, Int, Row, when

NO_PLANT = 0
STEP3_CARD = 63
CARDS = 64  # the size of a set of cards
NUM_FUELS = 4
HYBRID = NUM_FUELS  # in a row of needs, the entry for plants that burn either of two fuels


class Purpose(NamedTuple):
    """What a special rule makes of a plant that powers nothing, as its card says it."""

    name: str  # such as "mine"
    verb: str  # such as "exports"
    amount: int


class Plant(NamedTuple):
    number: int
    fuels: tuple[int, ...]
    needs: int
    powers: int
    region: int | None = None  # set for a card that replaces the usual one when in play
    stores: int | None = None  # set for a card that does not store twice its needs
    purpose: Purpose | None = None

    @property
    def room(self) -> int:
        return self.stores or 2 * self.needs

    @property
    def runs(self) -> list["Run"]:
        if self.purpose:
            return []
        if len(self.fuels) < 2:
            mixes = [dict.fromkeys(self.fuels, self.needs)]
        else:
            a, b = self.fuels
            mixes = [{a: units, b: self.needs - units} for units in range(self.needs + 1)]
        return [Run(self.number, tuple(mix.get(f, 0) for f in range(NUM_FUELS))) for mix in mixes]


class Run(NamedTuple):
    """One way to run a plant."""

    plant: int
    burns: tuple[int, ...]  # units of each fuel


class Card(NamedTuple):
    """What a plant's card says, in the forms that the rules ask for. All zero for `NO_PLANT`."""

    powers: Int
    fuels: Bits
    units: Int  # burnt in one run
    needs: Row  # those units, under its fuel or under HYBRID
    stores: Row  # likewise
    runs: Bits


class Faces(NamedTuple):
    """What the cards say, as arrays by plant number. All zero for a number that no plant has."""

    needs: jax.Array  # int32[CARDS]
    powers: jax.Array  # int32[CARDS]
    fuels: jax.Array  # bool[CARDS, F]


class Cards:
    """Looks up cards while a game is traced. `regions` are the regions in play."""

    def __init__(self, plants: Sequence[Plant], runs: Sequence[Run]) -> None:
        self._plants = plants
        self._regional = [(p.region, p.number) for p in plants if p.region is not None]
        cards = [_card(Plant(NO_PLANT, (), 0, 0), runs)] * 2 * CARDS
        for plant in plants:
            place = plant.number if plant.region is None else plant.number + CARDS
            cards[place] = _card(plant, runs)
        self._catalogue = Catalogue(cards)

    def card(self, regions: Bits, plant: Int) -> Card:
        if self._regional:
            plant = when(regions.moved(self._regional, CARDS).has(plant), plant + CARDS, plant)
        return self._catalogue[plant]

    def faces(self, regions: Bits) -> Faces:
        """Constants, unless the board has regional plants."""
        sides = np.zeros((2, CARDS, 2 + NUM_FUELS), np.int32)
        for plant in self._plants:
            burns = [fuel in plant.fuels for fuel in range(NUM_FUELS)]
            sides[int(plant.region is not None), plant.number] = plant.needs, plant.powers, *burns
        table = jnp.asarray(sides[0])
        if self._regional:
            replaced = regions.moved(self._regional, CARDS).unpack()
            table = jnp.where(replaced[:, None], sides[1], table)
        return Faces(table[:, 0], table[:, 1], table[:, 2:] > 0)

    def burning(self, regions: Bits, fuel: int) -> Bits:
        burners = [plant for plant in self._plants if fuel in plant.fuels]
        usual = Bits.of((plant.number for plant in burners if plant.region is None), CARDS)
        regional = Bits.of((plant.number for plant in burners if plant.region is not None), CARDS)
        replaced = regions.moved(self._regional, CARDS)
        return usual - replaced | regional & replaced


def _card(plant: Plant, runs: Sequence[Run]) -> Card:
    needs, stores = [0] * (NUM_FUELS + 1), [0] * (NUM_FUELS + 1)
    if plant.fuels:
        kind = plant.fuels[0] if len(plant.fuels) == 1 else HYBRID
        needs[kind], stores[kind] = plant.needs, plant.room
    return Card(
        powers=plant.powers,
        fuels=Bits.of(plant.fuels, NUM_FUELS),
        units=plant.needs,
        needs=Row.of(needs, width=6),
        stores=Row.of(stores, width=6),
        runs=Bits.of((i for i, run in enumerate(runs) if run in plant.runs), len(runs)),
    )
