"""Building houses. Arrays run over the cities, padded to a multiple of 32."""

import jax
import numpy as np

from powergrid_jax.core.packed import Bits, Bool, Int, pick, when
from powergrid_jax.rules import routes
from powergrid_jax.rules.ruleset import Rules
from powergrid_jax.rules.table import Table

ANY_MONEY = np.iinfo(np.int32).max  # for `open_cities`, whatever they cost


def owns_house(table: Table, seat: Int, city: int, slot: int) -> Bool:
    first, second = (owner == seat for owner in table.houses.first_owners(city))
    third = table.cities[seat].has(city) & ~first & ~second
    return (table.houses.count(city) > slot) & (first, second, third)[slot]


def owners(rules: Rules, table: Table) -> tuple[tuple[int, ...], ...]:
    """By city: whose houses stand there, in the order of building. For a table not traced."""
    networks = [set(cities.members()) for cities in table.cities]
    houses = jax.tree.map(np.asarray, table.houses)

    def of_city(city: int) -> tuple[int, ...]:
        count = int(houses.count(city))
        if count == 0:
            return ()
        first_two = [int(owner) for owner in houses.first_owners(city)[:count]]
        third = (seat for seat in rules.seats if city in networks[seat] and seat not in first_two)
        return (*first_two, *third)

    return tuple(map(of_city, range(rules.num_cities)))


def house_prices(rules: Rules, table: Table) -> jax.Array:
    """The price of the next house in each city that is not full."""
    return routes.as_row(rules, rules.figures.house_costs, table.houses.counts)


def prices(rules: Rules, table: Table, seat: Int) -> jax.Array:
    """The price of the next house in each city, plus the route to it."""
    return routes.to_every_city(table, seat) + house_prices(rules, table)


def has_room(table: Table) -> jax.Array:
    """Whether this Step allows another house."""
    return table.houses.fewer_than(table.step)


def allowed_cities(rules: Rules, table: Table, seat: Int) -> Bits:
    """Where `seat` may build, given room and money."""
    cities = rules.cities_in_play(table) - table.cities[seat]
    if rules.figures.max_cities:
        return cities.only_if(table.num_cities[seat] < rules.figures.max_cities)
    return cities


def open_cities(rules: Rules, table: Table, seat: Int, money: Int) -> Bits:
    """Where `seat` may build with this much money."""
    possible = has_room(table) & routes.affordable(prices(rules, table, seat), money)
    return Bits.pack(possible, rules.num_cities) & allowed_cities(rules, table, seat)


def build(rules: Rules, table: Table, builds: Bool, city: Int) -> Table:
    """Takes its condition itself, so that a move passes over the long rows only once."""
    mover = table.mover
    house = pick(rules.figures.house_costs, table.houses.count(city))
    built = table._replace(
        money=table.money.add(mover, -routes.to_city(table, mover, city) - house),
        cities=table.cities.set(mover, table.cities[mover].add(city)),
        num_cities=table.num_cities.add(mover, 1),
    )
    return when(builds, built, table)._replace(
        houses=table.houses.add(city, mover, only_if=builds),
        routes=routes.extend(rules, table, city, only_if=builds),
    )
