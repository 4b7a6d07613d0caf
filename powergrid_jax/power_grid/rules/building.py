"""Building houses. Arrays run over the cities, padded to a multiple of 32."""

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.packed import Bits, Bool, Int, lookup, pick, union, when
from powergrid_jax.power_grid.rules import routes
from powergrid_jax.power_grid.rules.houses import SLOTS
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import Site, Table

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


def _by_city(rules: Rules, values: list[tuple[int, ...]], dtype: np.dtype) -> np.ndarray:
    """[3, padded cities], from up to three values for each city."""
    rows = np.zeros((SLOTS, rules.padded_cities), dtype)
    for city, own in enumerate(values):
        rows[: len(own), city] = own
    return rows


def _house_costs(rules: Rules) -> np.ndarray:
    return _by_city(rules, [own.house_costs for own in rules.spaces], rules.routes.dtype)


def house_prices(rules: Rules, table: Table) -> jax.Array:
    """The price of the next house in each city that is not full."""
    if rules.cities_are_alike:
        return routes.as_row(rules, rules.figures.house_costs, table.houses.counts)
    return jnp.asarray(pick(list(_house_costs(rules)), table.houses.counts))


def _house_price(rules: Rules, table: Table, city: Int) -> Int:
    if rules.cities_are_alike:
        return pick(rules.figures.house_costs, table.houses.count(city))
    return lookup(_house_costs(rules).astype(np.int32), table.houses.count(city), city)


def prices(rules: Rules, table: Table, seat: Int) -> jax.Array:
    """The price of the next house in each city, plus the route to it."""
    return routes.price(rules, routes.to_every_city(table, seat)) + house_prices(rules, table)


def has_room(rules: Rules, table: Table) -> jax.Array:
    """Whether this Step allows another house."""
    if rules.cities_are_alike:
        return table.houses.fewer_than(table.step)
    limits = _by_city(rules, [own.houses_by_step for own in rules.spaces], np.dtype(np.uint8))
    return table.houses.counts < pick(list(limits), table.step - 1)


def occupied(rules: Rules, table: Table) -> Bits:
    """The cities that have a house."""
    return union([Bits.of(rules.neutral_houses, rules.num_cities), *table.cities])


def new_cities(rules: Rules, table: Table, seat: Int) -> Bits:
    """The cities in play that `seat` could add to its network."""
    cities = rules.cities_in_play(table) - table.cities[seat]
    if rules.figures.max_cities:
        return cities.only_if(table.num_cities[seat] < rules.figures.max_cities)
    return cities


def allowed_cities(rules: Rules, table: Table, seat: Int) -> Bits:
    """Where `seat` may build by the usual action, given room and money."""
    cities = new_cities(rules, table, seat)
    for special in rules.special:
        cities = special.allowed_cities(rules, table, seat, cities)
    return cities


def price_list(rules: Rules, table: Table, seat: Int) -> jax.Array:
    """int32[cities]: `prices`, or 0 where `seat` may not build whatever its money."""
    possible = open_cities(rules, table, seat, ANY_MONEY).unpack()
    return jnp.where(possible, prices(rules, table, seat)[: rules.num_cities], 0).astype(jnp.int32)


def open_cities(rules: Rules, table: Table, seat: Int, money: Int) -> Bits:
    """Where `seat` may build with this much money."""
    possible = has_room(rules, table) & routes.affordable(prices(rules, table, seat), money)
    return Bits.pack(possible, rules.num_cities) & allowed_cities(rules, table, seat)


def site_of(rules: Rules, action: Int) -> Site:
    site = Site(rules.actions.build.holds(action), rules.actions.build.option(action))
    for special in rules.special:
        site = special.site(rules, action, site)
    return site


def build(rules: Rules, table: Table, site: Site) -> Table:
    """Takes its condition itself, so that a move passes over the long rows only once."""
    mover, builds, city = table.mover, site.builds, site.city
    house = _house_price(rules, table, city)
    route: Int = routes.price(rules, routes.to_city(table, mover, city))
    if site.pays_route is not True:
        route = when(site.pays_route, route, 0)
    built = table._replace(
        money=table.money.add(mover, -route - house),
        cities=table.cities.set(mover, table.cities[mover].add(city)),
        num_cities=table.num_cities.add(mover, 1),
    )
    return when(builds, built, table)._replace(
        houses=table.houses.add(city, mover, only_if=builds),
        routes=routes.extend(rules, table, city, only_if=builds),
    )
