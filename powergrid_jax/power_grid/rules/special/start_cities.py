"""Japan's start cities, and the jump to a second one."""

import dataclasses
from collections.abc import Iterator
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._io.entries import Entry, joined, listing
from powergrid_jax._xla.packed import Bits, Bool, Int, lookup, pick, when
from powergrid_jax.power_grid.rules import building
from powergrid_jax.power_grid.rules.actions import Kind, Meaning
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special.base import Context, Given, SpecialRule
from powergrid_jax.power_grid.rules.special.showing import Display, Offer, Share
from powergrid_jax.power_grid.rules.special.telling import Played
from powergrid_jax.power_grid.rules.table import Move, Site, Table, Task


@dataclasses.dataclass(frozen=True)
class StartCities(SpecialRule):
    """A network starts in one of these cities, and may once jump to another without a route."""

    cities: tuple[int, ...]
    position_keys = ("jumped",)

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        return cls(tuple(sorted(context.cities(entry.table(required=["cities"])["cities"]))))

    def why_unplayable(self, rules: Rules) -> str | None:
        for regions in rules.region_sets:
            if not set(self.cities).intersection(rules.board.cities_in(regions)):
                names = listing(rules.board.region_names(regions))
                return f"the regions {names} have none of the start_cities, so nobody could build"
        return None

    def _jumps(self, rules: Rules, table: Table, seat: Int) -> list[tuple[Bool, Int]]:
        """For each start city: whether the seat may jump there, given the money, and the price."""
        may_jump = (table.num_cities[seat] > 0) & ~table.memory["jumped"].has(seat)
        cities = building.new_cities(rules, table, seat).only_if(may_jump)
        jumps: list[tuple[Bool, Int]] = []
        for city in self.cities:
            houses, spaces = table.houses.count(city), rules.spaces[city]
            has_room = houses < pick(spaces.houses_by_step, table.step - 1)
            jumps.append((cities.has(city) & has_room, pick(spaces.house_costs, houses)))
        return jumps

    # The game

    def own_pieces(self, rules: Rules) -> dict[str, Any]:
        return {"jumped": Bits.of((), rules.num_players)}

    def own_actions(self, rules: Rules) -> list[Kind]:
        return [Kind("jump", "build", {f"jump_city_{c}": {"city": c} for c in self.cities})]

    def allowed_cities(self, rules: Rules, table: Table, seat: Int, cities: Bits) -> Bits:
        first = cities & Bits.of(self.cities, rules.num_cities)
        return when(table.num_cities[seat] == 0, first, cities.only_if(table.round > 1))

    def legal(self, rules: Rules, table: Table, actions: Bits) -> Bits:
        money, jumps = table.money[table.mover], self._jumps(rules, table, table.mover)
        possible = {i: is_open & (price <= money) for i, (is_open, price) in enumerate(jumps)}
        options = Bits.where(possible, len(jumps))
        return actions | rules.actions.special["jump"].allow(table.task == Task.BUILD, options)

    def site(self, rules: Rules, action: Int, site: Site) -> Site:
        group = rules.actions.special["jump"]
        jumps = group.holds(action)
        city = lookup(np.array(self.cities, np.int32), group.option(action))
        return Site(site.builds | jumps, when(jumps, city, site.city), ~jumps & site.pays_route)

    def after_move(self, rules: Rules, table: Table, move: Move) -> Table:
        jumps, jumped = rules.actions.special["jump"].holds(move.action), table.memory["jumped"]
        return table.remember(jumped=when(jumps, jumped.add(table.mover), jumped))

    # Positions and observations

    def write_position(self, rules: Rules, table: Table, full: bool) -> dict[str, Any]:
        return {"jumped": [bool(table.memory["jumped"].has(seat)) for seat in rules.seats]}

    def read_position(self, rules: Rules, table: Table, given: Given) -> Table:
        starts = [set(cities.members()).intersection(self.cities) for cities in table.cities]
        for seat in rules.seats:
            if table.num_cities[seat] and not starts[seat]:
                given["cities"].fail(
                    f"seat {seat} has no house in a start city ({self._names(rules)})"
                )
        # In round 1 a second house can only come from the jump.
        jumped = [seat for seat in rules.seats if table.round == 1 and len(starts[seat]) > 1]
        if "jumped" in given:
            flags = given["jumped"].items(rules.num_players, rules.num_players)
            jumped = [seat for seat, flag in enumerate(flags) if flag.flag()]
            for seat in jumped:
                if len(starts[seat]) < 2:
                    flags[seat].fail("a seat that has jumped has houses in two start cities")
        return table.remember(jumped=Bits.of(jumped, rules.num_players))

    def arrays(self, rules: Rules, table: Table) -> dict[str, jax.Array]:
        def by_city(seat: jax.Array) -> jax.Array:
            prices = [when(is_open, price, 0) for is_open, price in self._jumps(rules, table, seat)]
            # Other cities get the 0 at the end.
            places = np.full(rules.num_cities, len(prices))
            places[list(self.cities)] = range(len(prices))
            return jnp.stack([*prices, 0])[places]

        seats = jnp.arange(rules.num_players, dtype=jnp.int32)
        return {"jumped": table.memory["jumped"].unpack(), "jump_prices": jax.vmap(by_city)(seats)}

    def seat_features(self, rules: Rules, table: Table, seat: Int) -> dict[str, Share]:
        return {"jumped": Share(table.memory["jumped"].has(seat))}

    def city_features(self, rules: Rules) -> dict[str, Share]:
        return {"start_city": Share(np.isin(range(rules.num_cities), self.cities))}

    # Words and picture

    def _names(self, rules: Rules) -> str:
        return joined((rules.board.cities[city].name for city in self.cities), "or")

    def describe(self, rules: Rules) -> str:
        return (
            f"A first house stands in a start city: {self._names(rules)}. Once in the game a "
            "player may jump to another, and pay for no route. In round 1 a second house "
            "needs that jump"
        )

    def narrate(self, played: Played) -> Iterator[str]:
        if played.action.kind == "build" and not played.network:
            yield "It is a start city, where a first house has to stand"
        if played.action.kind == "jump":
            yield "The one jump to another start city needs no route, and is now spent"

    def offer(self, rules: Rules, table: Table, arrays: Any, action: Meaning) -> Offer | None:
        match action:
            case Meaning("jump", city=int(city)) if arrays["jump_prices"][table.mover][city]:
                name, price = (
                    rules.board.cities[city].name,
                    arrays["jump_prices"][table.mover][city],
                )
                return Offer("jump", f"to {name} for {price}", price, ("city", city))
        return None

    def show(self, rules: Rules, table: Table, arrays: Any, display: Display) -> Display:
        jumped = table.memory["jumped"].members()
        notes = ["jump spent" if seat in jumped else "jump unspent" for seat in rules.seats]
        marks = {**display.city_marks, **dict.fromkeys(self.cities, "a start city")}
        return display._replace(city_marks=marks).with_seat_notes(notes)
