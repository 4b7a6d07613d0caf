"""Builds the position that a test needs, and plays random games."""

import contextlib
import dataclasses
import functools

import jax
import numpy as np

import powergrid_jax as pg
from powergrid_jax._xla.packed import Bits, PerSeat, Row
from powergrid_jax.power_grid.rules import building
from powergrid_jax.power_grid.rules.houses import Houses
from powergrid_jax.power_grid.rules.plants import CARDS, STEP3_CARD
from powergrid_jax.power_grid.rules.table import row_of_plants, row_of_seats

PRINTED_BOARDS = [
    *("usa", "germany", "benelux", "france", "italy", "quebec", "brazil", "spain-portugal"),
    *("central-europe", "baden-wurttemberg", "northern-europe", "russia", "china"),
]
LATER_BOARDS = ["korea", "japan", "uk-ireland", "australia", "india"]


class Game:
    """Three players in seat order, and unless told otherwise the plants in ascending order."""

    def __init__(
        self, rules, board=None, players=3, *, within=None, market=None, deck=None, **options
    ):
        self.env = pg.make(rules, board, players, **options)
        self.rules = rules = self.env._rules
        plants = [card for card in rules.stack.cards if card != STEP3_CARD]
        market = plants[: rules.stack.market_size] if market is None else market
        deck = [plant for plant in plants if plant not in market] if deck is None else deck
        above = len(deck) - rules.stack.under_step3
        self.setup = {
            "regions": []
            if rules.draft
            else within or rules.board.region_names(rules.region_sets[0]),
            "turn_order": list(range(players)),
            "market": market,
            "deck": deck if "step3" in deck else [*deck[:above], "step3", *deck[above:]],
        }
        if rules.printed:
            self.setup["reshuffle"] = list(rules.figures.plant_numbers)
        self.state = self.env.from_setup(self.setup)

    def __getitem__(self, key):
        return self.env.position(self.state)[key]

    @property
    def mover(self):
        return int(self.state.current_player)

    @property
    def in_play(self):
        return [
            i for i, city in enumerate(self.env.cities) if city["region"] in self.setup["regions"]
        ]

    def city(self, name):
        return [city["name"] for city in self.env.cities].index(name)

    def legal(self, prefix=""):
        names = [self.env.action_names[i] for i in self.state._legal.members()]
        return [name for name in names if name.startswith(prefix)]

    def play(self, *names):
        for name in names:
            assert name in self.legal(), f"{name} is not among {self.legal()}"
            self.state = self.env.step(self.state, self.env.action_names.index(name))
        return self

    def build(self, *cities):
        return self.play(*(f"build_city_{self.city(name)}" for name in cities))

    def finish_phase(self):
        phase = self["phase"]
        while self["phase"] == phase:
            self.play("pass_round")
        return self

    def finish_round(self):
        number = self["round"]
        while self["round"] == number and not self.state.terminated:
            self.play("pass_round")
        return self

    def buy_plant(self, plant):
        """The mover opens a sale at the minimum, and nobody raises."""
        self.play(f"auction_plant_{plant}")
        while self["auction"]:
            self.play("pass_bid" if "pass_bid" in self.legal() else self.legal()[0])
        return self

    def at(self, task, **values):
        """Jumps to the start of the phase with this task, in round 2, and sets these values."""
        order = values.get("turn_order", self["turn_order"])
        first = order[-1] if task in ("buy", "build") else order[0]
        return self.set(**{"task": pg.TASKS.index(task), "mover": first, "round": 2} | values)

    def set(self, **values):
        """Takes values as `position` gives them. Lists by seat may stop short."""
        table, fuels, seats = self.state._table, self.env.fuels, self.rules.seats

        def by_seat(key, default):
            given = values.pop(key)
            return [*given, *[default] * (len(seats) - len(given))]

        changes = {}
        if "money" in values:
            changes["money"] = PerSeat(tuple(by_seat("money", 50)))
        if "plants" in values:
            slots = table.plants[0].length
            rows = (row_of_plants(own, slots) for own in by_seat("plants", []))
            changes["plants"] = PerSeat(tuple(rows))
        if "fuel" in values:
            rows = (Row.of([own.get(fuel, 0) for fuel in fuels]) for own in by_seat("fuel", {}))
            changes["fuel"] = PerSeat(tuple(rows))
        if "fuel_market" in values:
            units = self["fuel_market"] | values.pop("fuel_market")
            changes["fuel_market"] = Row.of([units[fuel] for fuel in fuels])
        if "turn_order" in values:
            changes["turn_order"] = row_of_seats(values.pop("turn_order"))
        if "market" in values:
            changes["market"] = table.market._replace(plants=Bits.of(values.pop("market"), CARDS))
        if "pile_size" in values:
            market = changes.get("market", table.market)
            changes["market"] = market._replace(
                pile=market.pile._replace(size=values.pop("pile_size"))
            )
        if "cities" in values:
            changes |= self._networks(by_seat("cities", []))

        edited = table._replace(**changes, **values)
        edited = jax.tree.map(lambda new, old: np.asarray(new, old.dtype), edited, table)
        # A step that plays nothing works out the legal actions again.
        self.state = self.env.step(dataclasses.replace(self.state, _table=edited), -1)
        return self

    def _networks(self, networks):
        """A number stands for that many of the cities in play."""
        table = self.state._table
        networks = [self.in_play[:own] if isinstance(own, int) else own for own in networks]
        owners = [list(seats) for seats in building.owners(self.rules, table)]
        routes = np.array(table.routes)
        all_routes = self.rules.routes[int(self.rules.region_set(table))]
        for seat, cities in enumerate(networks):
            for city in cities:
                owners[city].append(seat)
            routes[seat] = all_routes[cities].min(axis=0) if cities else 0
        return {
            "houses": Houses.of(owners, self.rules.padded_cities),
            "routes": routes,
            "cities": PerSeat(tuple(Bits.of(own, self.rules.num_cities) for own in networks)),
            "num_cities": Row.of([len(own) for own in networks]),
        }


@contextlib.contextmanager
def compilations():
    """Gives a list of the programs that are compiled meanwhile, or read from JAX's cache."""
    programs = []

    def listen(event, _, **about):
        if event.endswith("backend_compile_duration"):
            programs.append(about.get("fun_name"))

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        yield programs
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)


def deal(env, games, seed=0):
    return jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(seed), games))


def random_move(env, key, states):
    keys = jax.random.split(key, len(states.illegal))
    return jax.vmap(env.step)(states, jax.vmap(env.random_action)(keys, states))


def random_states(games=16, moves=1200, every=25, **options):
    """An environment, and one batch of states from all stages of random games."""
    return _random_states(pg.make(**options), games, moves, every)


@functools.cache
def _random_states(env, games, moves, every):
    @jax.jit
    def play(states):
        def some(states, key):
            move = lambda states, key: (random_move(env, key, states), None)  # noqa: E731
            return jax.lax.scan(move, states, jax.random.split(key, every))[0], states

        return jax.lax.scan(some, states, jax.random.split(jax.random.key(1), moves // every))[1]

    return env, jax.tree.map(
        lambda x: x.reshape(-1, *x.shape[2:]), jax.device_get(play(deal(env, games)))
    )


def one(states, *index):
    return jax.tree.map(lambda leaf: leaf[index], states)


def each(states):
    states = jax.device_get(states)
    return [one(states, i) for i in range(len(states.illegal))]
