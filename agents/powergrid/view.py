"""What the player to move can see, as the arrays that scripted agents reason about."""

import functools
import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import powergrid_jax as pg

UNAVAILABLE = 9999  # the price of what cannot be bought
_MAX_UNITS = 9


class Plants(NamedTuple):
    """Plants along the first axes. F: fuels."""

    numbers: jax.Array  # int32[...]: 0 for none
    needs: jax.Array  # int32[...]
    powers: jax.Array  # int32[...]
    fuels: jax.Array  # bool[..., F]


class View:
    """One game. Each property is traced only if it is read. P: seats. S: slots. C: cities."""

    def __init__(self, env: pg.Env, state: pg.State, seat: jax.Array | None = None) -> None:
        """With `seat`, that player takes the mover's place, except for what is legal."""
        self.env, self.state, self.figures = env, state, env.figures
        self.seat = state.current_player if seat is None else seat
        self.is_me = jnp.arange(env.num_players) == self.seat
        self.slots: int = self.figures["max_plants"]

    def own(self, by_seat: jax.Array) -> jax.Array:
        """The mover's entry."""
        return by_seat[self.seat]

    def task_is(self, name: str) -> jax.Array:
        return self.state.task == pg.TASKS.index(name)

    def plants(self, numbers: jax.Array) -> Plants:
        cards = self.env.plant_cards(self.state)
        return Plants(numbers, cards.needs[numbers], cards.powers[numbers], cards.fuels[numbers])

    def income(self, cities: jax.Array) -> jax.Array:
        card = jnp.asarray(self.figures["income"], jnp.int32)
        return card[jnp.clip(cities, 0, len(card) - 1)]

    # Each read of a state's property is computed anew, so those that are read often are kept.

    @functools.cached_property
    def legal(self) -> jax.Array:
        """bool[actions]."""
        return self.state.legal_action_mask

    @functools.cached_property
    def market(self) -> jax.Array:
        """int32[8]: plant numbers, ascending, then zeros."""
        return self.state.market

    @functools.cached_property
    def waiting(self) -> jax.Array:
        """bool[P]: the seats that have not finished this phase."""
        return self.state.waiting

    @functools.cached_property
    def house_prices(self) -> jax.Array:
        """int32[C]: the price of the next house, or 0 if there is no room."""
        return self.state.house_prices

    @functools.cached_property
    def everyones_cities(self) -> jax.Array:
        """int32[P]: how many."""
        return self.state.num_cities

    @functools.cached_property
    def everyones_plants(self) -> jax.Array:
        """int32[P, S + 1]: plant numbers, or 0."""
        return self.state.plants

    @functools.cached_property
    def everyones_fuelled_capacity(self) -> jax.Array:
        """int32[P]."""
        return self.state.fuelled_capacity

    @functools.cached_property
    def everyones_money(self) -> jax.Array:
        """int32[P]. Where money is hidden, a guess from each other seat's last income."""
        money = self.state.money
        if self.env.settings["hidden_money"]:
            guess = jnp.where(self.state.round == 1, self.figures["start_money"], 10)
            return jnp.where(self.is_me, money, guess + self.state.last_income)
        return money

    @functools.cached_property
    def money(self) -> jax.Array:
        return self.own(self.state.money)

    @functools.cached_property
    def num_cities(self) -> jax.Array:
        return self.own(self.everyones_cities)

    @functools.cached_property
    def fuel(self) -> jax.Array:
        """int32[F]: units held."""
        return self.own(self.state.fuel)

    @functools.cached_property
    def owned(self) -> Plants:
        """[S]: the mover's plants, without a new one that waits for a discard."""
        return self.plants(self.own(self.everyones_plants)[: self.slots])

    @functools.cached_property
    def subsets(self) -> np.ndarray:
        """bool[2**S, S]: every choice among the slots, the empty one first."""
        return np.array(list(itertools.product([False, True], repeat=self.slots)))

    @functools.cached_property
    def fuel_prices(self) -> jax.Array:
        """int32[F, 10]: the price of 0 to 9 units, or UNAVAILABLE."""
        prices = self.state.fuel_prices
        return jnp.pad(jnp.where(prices < 0, UNAVAILABLE, prices), ((0, 0), (1, 0)))

    def fuel_cost(self, units: jax.Array) -> jax.Array:
        """The price of int32[..., F] units. Beyond nine, each costs as much as the ninth."""
        fuels, prices = np.arange(len(self.env.fuels)), self.fuel_prices
        beyond = jnp.maximum(units - _MAX_UNITS, 0) * (prices[:, -1] - prices[:, -2])
        return (prices[fuels, units.clip(0, _MAX_UNITS)] + beyond).sum(axis=-1)

    def fuel_to_buy(self, plants: Plants, runs: jax.Array, held: jax.Array) -> jax.Array:
        """int32[..., F]: the cheapest purchase that runs each of [..., S] plants `runs` times."""
        a, b = self.figures["hybrid_fuels"]
        hybrid, burnt = plants.fuels.sum(axis=-1) > 1, plants.needs * runs
        short = ((burnt * ~hybrid)[..., None] * plants.fuels).sum(axis=-2) - held
        spare = jnp.maximum(-short[..., a], 0) + jnp.maximum(-short[..., b], 0)
        either = jnp.maximum((burnt * hybrid).sum(axis=-1) - spare, 0)
        short = jnp.maximum(short, 0)

        # Prices only rise, so the cheapest mix takes unit i of a while it is no dearer than the
        # unit of b that it would replace.
        unit_prices = jnp.where(
            self.fuel_prices[:, 1:] < UNAVAILABLE, jnp.diff(self.fuel_prices), UNAVAILABLE
        )
        i = np.arange(_MAX_UNITS)
        of_a = unit_prices[a][jnp.minimum(short[..., a, None] + i, _MAX_UNITS - 1)]
        of_b = unit_prices[b][
            (short[..., b, None] + either[..., None] - 1 - i).clip(0, _MAX_UNITS - 1)
        ]
        takes_a = ((i < either[..., None]) & (of_a <= of_b)).sum(axis=-1)
        fuels = np.arange(short.shape[-1])
        return (
            short + takes_a[..., None] * (fuels == a) + (either - takes_a)[..., None] * (fuels == b)
        )

    @functools.cached_property
    def everyones_build_prices(self) -> jax.Array:
        """int32[P, C]: house and route together, or UNAVAILABLE."""
        state = self.state
        possible = (self.house_prices > 0) & ~state.cities
        return jnp.where(possible, state.routes + self.house_prices, UNAVAILABLE)

    @functools.cached_property
    def build_prices(self) -> jax.Array:
        """int32[C], for the mover."""
        return self.own(self.everyones_build_prices)
