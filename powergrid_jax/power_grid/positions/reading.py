"""From a position to a table. What is left out gets a default, and what cannot be is refused."""

import itertools
from collections.abc import Sequence

import jax
import numpy as np

from powergrid_jax._io.entries import Entry, listing
from powergrid_jax._xla.packed import Bits, Bool, PerSeat, Row, width_for
from powergrid_jax.power_grid.boards.regions import RegionSet
from powergrid_jax.power_grid.positions.fields import Fields, held_back, plants_in_game
from powergrid_jax.power_grid.positions.holdings import (
    Holding,
    read_holdings,
    read_networks,
)
from powergrid_jax.power_grid.positions.pile import read_pile
from powergrid_jax.power_grid.positions.setups import read_regions_in_play
from powergrid_jax.power_grid.positions.turn import (
    SALE_KEYS,
    Sale,
    Turn,
    read_buyers,
    read_sale,
    read_turn,
)
from powergrid_jax.power_grid.rules import auction
from powergrid_jax.power_grid.rules.deal import Known
from powergrid_jax.power_grid.rules.figures import (
    MAX_MARKET,
    read_fuel,
    read_plant_number,
    read_plant_numbers,
)
from powergrid_jax.power_grid.rules.houses import NEUTRAL, Houses
from powergrid_jax.power_grid.rules.plants import CARDS, NO_PLANT
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special.base import special_rules
from powergrid_jax.power_grid.rules.table import (
    NOBODY,
    PHASES,
    Auction,
    Market,
    Table,
    Task,
    row_of_plants,
    row_of_seats,
)

_KEYS = (
    *("round", "step", "phase", "turn_order", "money", "plants", "fuel", "cities", "market"),
    *("fuel_market", "auction", "discount", "regions", "mover", "task", "waiting", "bidders"),
    *("buyers", "plants_run", "powered", "last_income", "house_order", "memory", "pile", "deck"),
)
_PAPER_KEYS = (*_KEYS, "lower_row")
_PRINTED_KEYS = (*_KEYS, "step3_drawn", "discount_unsold", "reshuffle")
ALL_KEYS = (*_PRINTED_KEYS, "lower_row")  # but those of special rules
_LOST_TO_STEP3 = 2  # the market loses the Step 3 card's place, and its lowest plant


def read_position(rules: Rules, entry: Entry) -> tuple[Table, Known]:
    """The table is made of NumPy values, with stand-ins for all that is not `Known`."""
    own_keys = (key for rule in special_rules(rules) for key in rule.position_keys)
    fields = Fields(rules, entry, (*(_PRINTED_KEYS if rules.printed else _PAPER_KEYS), *own_keys))
    phase = fields.get("phase", "auction").choice("phase", PHASES)
    networks = read_networks(rules, fields)
    errors = []
    # The regions decide some plants' cards, and not every seat may choose every plant. So a
    # default that fails gives way to the next.
    choices = _possible_regions(rules, fields, phase, networks), _possible_choosers(rules, fields)
    for regions, supposed in itertools.product(*choices):
        try:
            # Special rules are asked about plain values, also while the caller is being traced.
            with jax.ensure_compile_time_eval(), np.errstate(over="ignore"):
                return jax.tree.map(_as_array, _read(rules, supposed, phase, regions, networks))
        except ValueError as error:
            errors.append(error)
    raise errors[0]


def _as_array(leaf: object) -> np.ndarray:
    return np.asarray(leaf, np.int32 if type(leaf) is int else None)


def _possible_choosers(rules: Rules, fields: Fields) -> list[Fields]:
    """A sale without a bid does not say who chose the plant."""
    sale = Fields(rules, fields.get("auction", {}), SALE_KEYS)
    if "plant" not in sale or "bidder" in sale or "mover" in fields:
        return [fields]
    order = fields.seats("turn_order", list(rules.seats), least=rules.num_players)
    return [fields, *(fields.supposing("mover", seat) for seat in order)]


def _possible_regions(
    rules: Rules, fields: Fields, phase: str, networks: Sequence[Sequence[int]]
) -> list[RegionSet]:
    """The likeliest first."""
    board, entry = rules.board, fields.get("regions", [])
    built = {board.cities[city].region for cities in networks for city in cities}
    if phase == "draft":
        if not rules.draft:
            fields.get("phase").fail("a draft needs the option regions='draft'")
        if built:
            fields.get("cities").fail("no house is built during the draft")
        picked = frozenset(entry.indices("region", board.regions))
        if not any(picked < regions for regions in rules.region_sets):
            entry.fail(f"no further pick makes a set of regions out of {entry.value}")
        return [picked]
    if "regions" in fields:
        regions = read_regions_in_play(rules, entry)
        if outside := board.region_names(built - regions):
            fields.get("cities").fail(f"houses stand in {listing(outside)}, outside the regions")
        return [regions]
    chances = dict(zip(rules.region_sets, rules.region_chances, strict=False))
    fitting = [regions for regions in rules.region_sets if built <= regions]
    if not fitting:
        names, most = listing(board.region_names(built)), rules.figures.regions_used
        if len(built) > most:
            fields.get("cities").fail(
                f"the houses stand in {len(built)} regions ({names}), and {rules.num_players} "
                f"players use only {most}"
            )
        fields.get("cities").fail(f"no regions that can be in play together include {names}")
    return sorted(fitting, key=lambda regions: -chances.get(regions, 0))


def _read(
    rules: Rules, fields: Fields, phase: str, regions: RegionSet, networks: list[tuple[int, ...]]
) -> tuple[Table, Known]:
    figures, players = rules.figures, rules.num_players
    # A truncated game stands at the start of the round after its last.
    last_round = rules.max_rounds + 1 if phase == "auction" else rules.max_rounds
    round_number = fields.get("round", 1).integer(1, last_round)
    step = fields.get("step", 1).integer(1, 3)
    order = fields.seats("turn_order", list(rules.seats), least=players)
    holdings = read_holdings(rules, fields, regions, networks)

    owned = [plant.number for holding in holdings for plant in holding.plants]
    owned += [plant for holding in holdings for plant in holding.aside]
    # Under the printed rules, a sold plant is replaced only when its buyer has made room.
    making_room = any(len(h.plants) > figures.max_plants or h.overflows for h in holdings)
    due = int(rules.printed and making_room)
    of_no_seat = [
        n for rule in special_rules(rules) for n in rule.read_own_plants(rules, fields.given)
    ]
    if twice := sorted(set(owned).intersection(of_no_seat)):
        fields.get("plants").fail(f"plants {listing(twice)} have two owners")
    plants = _read_market_plants(rules, fields, step, [*owned, *of_no_seat], due)
    sale = read_sale(rules, fields, plants)
    turn = read_turn(
        rules,
        fields,
        phase=phase,
        round_number=round_number,
        order=order,
        holdings=holdings,
        sale=sale,
        regions_picked=len(regions),
    )
    step3_drawn = _read_step3_drawn(rules, fields, step, round_number, turn, len(plants), due)
    pile = read_pile(
        rules, fields, [*owned, *of_no_seat, *plants], step, step < 3 and not step3_drawn
    )
    slots_run, powered = _read_powering(rules, fields, turn, holdings)
    incomes = [entry.integer(0, max(figures.income)) for entry in fields.by_seat("last_income", 0)]
    lower_row = figures.on_offer
    if step == 3 and not rules.printed:
        lower_row = min(figures.on_offer - 1, len(plants))

    table = Table(
        round=round_number,
        step=step,
        task=turn.task,
        mover=turn.mover,
        turn_order=row_of_seats(order),
        waiting=Bits.of(turn.waiting, players),
        regions=Bits.of(regions, len(rules.board.regions)),
        market=Market(
            plants=Bits.of(plants, CARDS),
            pile=pile.pile,
            discount=_read_discount(rules, fields, step, turn, plants),
            lower_row=fields.get("lower_row", lower_row).integer(0, figures.on_offer),
            step3_drawn=step3_drawn,
            discount_unsold=fields.get("discount_unsold", False).flag(),
        ),
        auction=Auction(*sale, Bits.of(turn.bidders, players)),
        buyers=Bits.of(read_buyers(rules, fields, turn), players),
        fuel_market=Row.of(_read_fuel_market(rules, fields, holdings)),
        houses=_read_houses(rules, fields, step, networks),
        routes=_routes(rules, regions, networks),
        money=PerSeat(tuple(holding.money or 0 for holding in holdings)),
        plants=PerSeat(
            tuple(
                row_of_plants([plant.number for plant in holding.plants], figures.max_plants + 1)
                for holding in holdings
            )
        ),
        fuel=PerSeat(tuple(Row.of(holding.fuel) for holding in holdings)),
        cities=PerSeat(tuple(Bits.of(cities, rules.num_cities) for cities in networks)),
        num_cities=Row.of([len(cities) for cities in networks]),
        slots_run=Bits.of(slots_run, figures.max_plants),
        powered=Row.of(powered),
        income=Row.of(incomes, width_for(max(figures.income))),
        memory=rules.first_memory(),
        truncated=round_number > rules.max_rounds,
    )
    table = table._replace(
        memory=table.memory | _read_flags(rules, fields, table, owned),
        money=PerSeat(tuple(_check_sale(rules, fields, table, sale, holdings))),
    )
    for rule in special_rules(rules):
        table = rule.read_position(rules, table, fields.given)
    _check_networks(rules, fields, phase, table, regions, max(map(len, networks)))
    knows_money = tuple(holding.money is not None for holding in holdings)
    return table, Known(knows_money, pile.knows_order, pile.knows_back, pile.knows_reshuffle)


def _check_networks(
    rules: Rules, fields: Fields, phase: str, table: Table, regions: RegionSet, most_cities: int
) -> None:
    """The Step and the phase must be those that the end of the last build phase brought."""
    needed = rules.end_cities_in(regions)
    if phase == "over" and most_cities < needed:
        fields.get("phase").fail(f"a game is over only once a seat has {needed} cities")
    if phase in ("build", "draft", "over"):
        return
    # The paper's engine still plays the last bureaucracy.
    if most_cities >= needed and (rules.printed or phase != "bureaucracy"):
        fields.get("cities").fail(
            f"a seat has {most_cities} cities, and {needed} end the game before the phase {phase!r}"
        )
    step2_was_due: Bool = most_cities >= rules.figures.step2_cities
    for special in rules.special:
        step2_was_due = special.step2_is_due(rules, table, step2_was_due)
    if table.step == 1 and step2_was_due:
        fields.get("step").fail(
            f"these houses began Step 2 when the build phase ended (a seat has {most_cities} "
            f"cities), so the phase {phase!r} cannot be in Step 1"
        )


def _read_market_plants(
    rules: Rules, fields: Fields, step: int, owned: Sequence[int], due: int
) -> tuple[int, ...]:
    """By default, the first free plants that a deal can show. `due` more are yet to be drawn."""
    elsewhere = {*owned, *held_back(rules), *fields.cards("deck")}
    size = rules.stack.market_size - due
    if step == 3 and rules.stack.step3_is_last:
        size -= _LOST_TO_STEP3
    free = [plant for plant in plants_in_game(rules) if plant not in elsewhere]
    opening = rules.stack.sections[0].cards
    free.sort(key=lambda plant: (plant not in opening, rules.stack.depth(plant)))
    entry = fields.get("market", free[:size])
    plants = read_plant_numbers(entry, plants_in_game(rules))
    if twice := sorted(set(plants).intersection(owned)):
        entry.fail(f"plants {listing(twice)} are also owned")
    most = (rules.stack.market_size if rules.stack.step3_is_last else MAX_MARKET) - due
    if len(plants) > most:
        before = " before the buyer has made room" if due else ""
        entry.fail(f"holds at most {most} plants{before}, not {len(plants)}")
    return plants


def _read_step3_drawn(
    rules: Rules,
    fields: Fields,
    step: int,
    round_number: int,
    turn: Turn,
    num_plants: int,
    due: int,
) -> bool:
    """Whether the card waits for the end of the phase, which shows as a gap in the market."""
    gaps = rules.stack.market_size - num_plants - due
    if step == 3 or not rules.stack.step3_is_last:
        gaps = 0
    may_wait = turn.task <= Task.RETURN or turn.task in (Task.BUILD, Task.NONE)
    likely = rules.printed and may_wait and round_number > 1 and gaps > 0
    entry = fields.get("step3_drawn", likely)
    if entry.flag() and (step == 3 or not may_wait):
        entry.fail("the card waits only before Step 3, in the auction and the build phase")
    if gaps > 0 and not entry.flag():
        fields.get("market").fail(
            f"expected {num_plants + gaps} plants before the Step 3 card is drawn, not {num_plants}"
        )
    return entry.flag()


def _read_discount(
    rules: Rules, fields: Fields, step: int, turn: Turn, plants: Sequence[int]
) -> int:
    in_use = rules.figures.discount and (rules.printed or step == 2)
    possible = in_use and (turn.task <= Task.RETURN or turn.task == Task.DRAFT)
    if "discount" not in fields:
        opening = turn.task in (Task.CHOOSE, Task.DRAFT) and len(turn.waiting) == rules.num_players
        placed = possible and opening and not fields.mentions("discount")
        return min(plants, default=NO_PLANT) if placed else NO_PLANT
    entry = fields.get("discount")
    if not possible:
        entry.fail("these rules have no discount in this phase and Step")
    if read_plant_number(entry, plants) != min(plants):
        entry.fail(f"only the lowest plant, {min(plants)}, can be discounted")
    return min(plants)


def _read_fuel_market(rules: Rules, fields: Fields, holdings: Sequence[Holding]) -> Sequence[int]:
    """By default as at the start, as far as the fuel that is not held goes."""
    figures, entry = rules.figures, fields.get("fuel_market", {})
    in_game = rules.fuel_totals
    held = [sum(units) for units in zip(*(holding.fuel for holding in holdings), strict=True)]
    usual = np.clip(np.subtract(in_game, held), 0, figures.fuel_start).tolist()
    on_sale = read_fuel(figures, entry, usual)
    for fuel, name in enumerate(figures.fuels):
        if on_sale[fuel] + held[fuel] > in_game[fuel]:
            entry.fail(
                f"{on_sale[fuel]} {name} are on sale and {held[fuel]} are held, but the game has "
                f"only {in_game[fuel]}"
            )
        if on_sale[fuel] > (spaces := len(figures.fuel_prices[fuel])):
            entry.fail(f"{on_sale[fuel]} {name} are on sale, but the market has room for {spaces}")
    return on_sale


def _read_powering(
    rules: Rules, fields: Fields, turn: Turn, holdings: Sequence[Holding]
) -> tuple[list[int], list[int]]:
    """The mover's slots that have run, and the cities that each seat has powered."""
    mine, entry = holdings[turn.mover].plants, fields.get("plants_run", [])
    run = read_plant_numbers(entry, [plant.number for plant in mine])
    if run and turn.task != Task.RUN:
        entry.fail("plants run only in the bureaucracy")
    slots = [slot for slot, plant in enumerate(mine) if plant.number in run]

    powered = []
    for seat, given in enumerate(fields.by_seat("powered", None)):
        holding = holdings[seat]
        if turn.task == Task.RUN and seat in turn.waiting:
            count = holding.could_power([plant for plant in holding.plants if plant.number in run])
            if given.value not in (None, count):
                given.fail(f"the plants that this seat has run so far power {count} cities")
        elif given.value is not None:
            count = given.integer(0, len(holding.cities))
        else:
            has_run = turn.task == Task.RUN or (turn.task == Task.NONE and not rules.printed)
            count = holding.could_power(holding.plants) if has_run else 0
        powered.append(count)
    return slots, powered


def _routes(rules: Rules, regions: RegionSet, networks: Sequence[Sequence[int]]) -> np.ndarray:
    routes = np.zeros((rules.num_players, rules.padded_cities), rules.routes.dtype)
    for seat, cities in enumerate(networks):
        if cities:
            routes[seat] = rules.routes[rules.region_sets.index(regions), list(cities)].min(axis=0)
    return routes


def _read_houses(
    rules: Rules, fields: Fields, step: int, networks: Sequence[Sequence[int]]
) -> Houses:
    """By default, seats built in their order."""
    cities = range(rules.num_cities)
    owners = [[seat for seat in rules.seats if city in networks[seat]] for city in cities]
    for item in fields.get("house_order", []).items(most=rules.num_cities):
        shared = Fields(rules, item, ["city", "seats"])
        city, seats = rules.board.read_city(shared.get("city")), shared.seats("seats", ())
        if sorted(seats) != sorted(owners[city]):
            item.fail(f"the seats with a house in city {city} are {listing(owners[city])}")
        owners[city] = list(seats)

    for city in cities:
        built, most = bool(owners[city]), rules.spaces[city].houses_by_step[step - 1]
        if city in rules.neutral_houses:
            owners[city].insert(0, NEUTRAL)
        if built and len(owners[city]) > most:
            fields.get("cities").fail(
                f"city {city}, {rules.board.cities[city].name}, has {len(owners[city])} houses, "
                f"and Step {step} allows {most}"
            )
    return Houses.of(owners, rules.padded_cities)


def _read_flags(
    rules: Rules, fields: Fields, table: Table, owned: Sequence[int]
) -> dict[str, Bool]:
    """By default, special rules remember the purchase of the plants that are still owned."""
    for special in rules.special:
        for plant in owned if special.remembers else ():
            table = special.plant_bought(rules, table, plant)
    told = Fields(rules, fields.get("memory", {}), rules.flags)
    return {name: told.get(name, bool(table.memory[name])).flag() for name in rules.flags}


def _check_sale(
    rules: Rules, fields: Fields, table: Table, sale: Sale, holdings: Sequence[Holding]
) -> list[int]:
    """Returns each seat's money; where that is hidden, the least that it can be."""
    money = [holding.money or 0 for holding in holdings]
    if sale.plant == NO_PLANT:
        return money
    entry, seat = fields.get("auction"), int(table.mover) if sale.leader == NOBODY else sale.leader
    if sale.plant not in auction.on_offer(rules, table).members():
        entry.fail(f"plant {sale.plant} is not on offer")
    for special in rules.special:
        if sale.plant in special.barred_plants(rules, table._replace(mover=seat)).members():
            entry.fail(f"a special rule bars seat {seat} from plant {sale.plant}")

    discounted = sale.plant == table.market.discount
    # The paper's engine takes the token off as the sale opens.
    if not rules.printed and rules.figures.discount and table.step == 2:
        discounted = sale.plant == min(table.market.plants.members())
    minimum = 1 if discounted else sale.plant
    if sale.leader != NOBODY and sale.bid < minimum:
        entry.fail(f"a bid of {sale.bid} is below the minimum, {minimum}")
    owed = max(sale.bid, minimum)
    if holdings[seat].money is not None and money[seat] < owed:
        entry.fail(f"seat {seat} cannot pay {owed} with its {money[seat]}")
    money[seat] = max(money[seat], owed)
    return money
