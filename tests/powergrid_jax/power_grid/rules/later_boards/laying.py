"""Games laid out from a typed position. Each board has one game, since each is a compilation."""

import dataclasses

import jax

from powergrid_jax import render
from powergrid_jax._io.entries import Entry
from powergrid_jax.power_grid import positions
from tests.helpers import Game


class Laid(Game):
    """It plays on from `position`, in round 2 unless that says otherwise."""

    def __init__(self, game, regions, position):
        rules, board, players, options = game
        super().__init__(rules, board, players, within=regions, **options)
        typed = Entry({"round": 2, "regions": regions} | position, "position")
        table = positions.read_position(self.rules, typed)[0]
        table = jax.tree.map(lambda new, old: new.astype(old.dtype), table, self.state._table)
        self.state = dataclasses.replace(self.state, _table=table)
        self.set()
        self._moves = []

    def play(self, *names):
        for name in names:
            self._moves.append((self.state, name))
            super().play(name)
        return self

    @property
    def told(self):
        return " ".join(render.narrate(state, name) for state, name in self._moves)

    @property
    def shown(self):
        return " ".join(self.env.render(self.state, "text").split())

    def names(self, cities):
        return {self.env.cities[city]["name"] for city in cities}

    def legal_cities(self, kind):
        meanings = (self.env.action_meanings[action] for action in self.state._legal.members())
        return self.names(meaning.city for meaning in meanings if meaning.kind == kind)
