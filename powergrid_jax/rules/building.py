"""Building houses.

A byte of `Table.houses` holds a city's number of houses in its two lowest bits, then three bits
each for the owners of the first and second house. A third owner follows from `Table.cities`.
"""

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax.core.fences import fence
from powergrid_jax.core.packed import Bits, Bool, Int, Row, lookup, lookup_row, pick, when
from powergrid_jax.rules.ruleset import Rules
from powergrid_jax.rules.table import Table

NEUTRAL = 7  # the owner of a house that belongs to no seat
NEUTRAL_HOUSE = NEUTRAL << 2 | 1  # a city whose only house is such a one
ANY_MONEY = np.iinfo(np.int32).max  # for `open_cities`, whatever they cost


def num_houses(houses: Int) -> Int:
    return houses & 3


def owns_house(table: Table, seat: Int, city: int, slot: int) -> Bool:
    houses = table.houses[city].astype(jnp.int32)
    first, second = houses >> 2 & 7 == seat, houses >> 5 == seat
    third = table.cities[seat].has(city) & ~first & ~second
    return (num_houses(houses) > slot) & (first, second, third)[slot]


def owners(rules: Rules, table: Table) -> tuple[tuple[int, ...], ...]:
    """By city: whose houses stand there, in the order of building. For a table not traced."""
    networks = [set(cities.members()) for cities in table.cities]

    def of_city(city: int) -> tuple[int, ...]:
        houses = int(table.houses[city])
        first_two = (houses >> 2 & 7, houses >> 5)[: num_houses(houses)]
        third = (seat for seat in rules.seats if city in networks[seat] and seat not in first_two)
        return (*first_two, *third)

    return tuple(map(of_city, range(rules.num_cities)))


def house_prices(rules: Rules, table: Table) -> Int:
    """[padded cities]: the price of the next house in each city that is not full."""
    costs = [rules.routes.dtype.type(cost) for cost in rules.figures.house_costs]
    return pick(costs, num_houses(table.houses))


def prices(rules: Rules, table: Table, seat: Int) -> jax.Array:
    """[padded cities]: the price of the next house in each city, plus the route to it."""
    return pick(list(table.routes), seat) + house_prices(rules, table)


def has_room(table: Table) -> jax.Array:
    """[padded cities]: whether this Step allows another house."""
    room: jax.Array = num_houses(table.houses) < fence(jnp.uint8(table.step))
    return room


def allowed_cities(rules: Rules, table: Table, seat: Int) -> Bits:
    """Where `seat` may build, given room and money."""
    cities = rules.cities_in_play(table) - table.cities[seat]
    if rules.figures.max_cities:
        return cities.only_if(table.num_cities[seat] < rules.figures.max_cities)
    return cities


def open_cities(rules: Rules, table: Table, seat: Int, money: Int) -> Bits:
    """Where `seat` may build with this much money."""
    price_type = rules.routes.dtype
    budget = fence(jnp.minimum(money, np.iinfo(price_type).max).astype(price_type))
    possible = has_room(table) & (prices(rules, table, seat) <= budget)
    return Bits.pack(possible, rules.num_cities) & allowed_cities(rules, table, seat)


def build(rules: Rules, table: Table, builds: Bool, city: Int) -> Table:
    """Takes its condition itself, so that a move passes over the long rows only once."""
    mover = table.mover
    houses = lookup(table.houses, city).astype(jnp.int32)
    slot = num_houses(houses)
    route = lookup(table.routes, mover, city).astype(jnp.int32)
    built = table._replace(
        money=table.money.add(mover, -route - Row.of(rules.figures.house_costs)[slot]),
        cities=table.cities.set(mover, table.cities[mover].add(city)),
        num_cities=table.num_cities.add(mover, 1),
    )

    houses = houses + 1 + (mover << 2 + 3 * slot)  # a third owner falls off the byte
    here = np.arange(rules.padded_cities, dtype=np.uint8) == jnp.uint8(when(builds, city, 255))
    builder = np.arange(rules.num_players, dtype=np.int32)[:, None] == when(builds, mover, -1)
    from_city = lookup_row(rules.routes, rules.region_set(table), city)
    shortest = when(table.num_cities[mover] == 0, from_city, jnp.minimum(table.routes, from_city))
    return when(builds, built, table)._replace(
        houses=jnp.where(here, houses.astype(jnp.uint8), table.houses),
        routes=jnp.where(builder, shortest, table.routes),
    )
