"""What somebody at the table sees, as plain values. All pictures and words are made from it.

It does not hold the order of the pile, so nothing made from it can give the pile away.
"""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._drawing.picture import check_one_game, seat_names
from powergrid_jax._io.entries import Entry
from powergrid_jax._xla.packed import Row
from powergrid_jax.power_grid import positions
from powergrid_jax.power_grid.rules import auction, building, bureaucracy, fuel, pile, turns
from powergrid_jax.power_grid.rules.actions import Meaning
from powergrid_jax.power_grid.rules.plants import NO_PLANT, STEP3_CARD, Plant
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special.base import SpecialRule, special_arrays, special_rules
from powergrid_jax.power_grid.rules.special.showing import Display, Offer, Stall, fuel_ladder
from powergrid_jax.power_grid.rules.table import NOBODY, PHASES, TASKS, Table, Task
from powergrid_jax.power_grid.state import State


class Player(NamedTuple):
    seat: int
    name: str
    money: int | None  # None where it is hidden
    plants: tuple[Plant, ...]
    plants_aside: tuple[Plant, ...]  # those that take no slot
    plants_run: tuple[int, ...]  # the numbers of those that have run in this turn
    fuel: tuple[int, ...]
    cities: int
    powered: int  # in the latest bureaucracy, or the score of a finished game
    waiting: bool
    barred: frozenset[int]  # the plants that a special rule keeps this player from buying
    place: int | None  # from 1, once the game has terminated

    @property
    def capacity(self) -> int:
        return sum(plant.powers for plant in self.plants)

    @property
    def all_plants(self) -> tuple[Plant, ...]:
        return self.plants + self.plants_aside

    @property
    def highest_plant(self) -> int:
        return max((plant.number for plant in self.all_plants), default=NO_PLANT)


class Sale(NamedTuple):
    plant: Plant
    bid: int
    leader: int | None
    bidders: tuple[int, ...]  # those who are still in, and may bid
    barred: tuple[int, ...]  # those who have yet to buy a plant, and may not buy this one


@dataclasses.dataclass(frozen=True)
class Scene:
    rules: Rules
    changed_figures: Mapping[str, Any]  # as the environment gives them
    table: Table  # in Python's numbers, for telling what a move did. It has everybody's money
    round: int
    step: int
    phase: str
    task: str
    mover: int | None  # None once the game is over
    truncated: bool
    turn_order: tuple[int, ...]
    players: tuple[Player, ...]
    regions: frozenset[int]
    houses: tuple[tuple[int, ...], ...]  # by city: the owners, in the order of building
    build_prices: dict[int, int]  # by city that is open to the mover, whatever their money
    market: tuple[Plant, ...]
    on_offer: tuple[int, ...]
    discount: int
    pile_size: int
    step3_drawn: bool
    sale: Sale | None
    fuel_market: tuple[int, ...]
    refill: tuple[int, ...]  # in this Step, while the reserve lasts
    fuel_prices: tuple[tuple[int, ...], ...]  # by fuel: what the mover pays for 1, 2, ... units
    incomes: tuple[int, ...]  # what the mover would be paid, by cities powered
    end_cities: int
    arrays: Mapping[str, Any]  # `State.special`, as lists

    @property
    def special(self) -> list[SpecialRule]:
        return special_rules(self.rules)

    @functools.cached_property
    def display(self) -> Display:
        """The markets, and all that special rules have put on the table."""
        names, ladders = self.rules.figures.fuels, self.rules.figures.fuel_prices
        usual = map(fuel_ladder, names, names, ladders, self.fuel_market, self.refill)
        in_use = tuple(ladder for kind, ladder in enumerate(usual) if _is_used(self.rules, kind))
        display = Display((Stall("Fuel market", in_use),))
        for rule in self.special:
            display = rule.show(self.rules, self.table, self.arrays, display)
        stalls = list(display.stalls)
        for rule in self.special:
            stalls = [rule.show_fuel_stall(self.table, s) if s.sells_fuel else s for s in stalls]
        return display._replace(stalls=tuple(stalls))

    def offer(self, action: Meaning) -> Offer | None:
        """For a special rule's own action that is open to the mover, whatever their money."""
        offers = (rule.offer(self.rules, self.table, self.arrays, action) for rule in self.special)
        return next(filter(None, offers), None)

    @property
    def city_offers(self) -> dict[int, Offer]:
        """By city: the other ways to build there."""
        own = (m for group in self.rules.actions.special.values() for m in group.meanings)
        return {m.city: offer for m in own if m.city is not None and (offer := self.offer(m))}

    @property
    def winners(self) -> list[Player]:
        return [player for player in self.players if player.place == 1]

    @property
    def standings(self) -> list[Player]:
        """Best first. Empty unless the game has terminated."""
        return sorted((p for p in self.players if p.place), key=lambda player: player.place or 0)

    @property
    def barred(self) -> frozenset[int]:
        """The plants that the mover may not buy in this auction."""
        in_auction = self.mover is not None and self.task in ("choose", "bid")
        return self.players[self.table.mover].barred if in_auction else frozenset()

    @property
    def face_down(self) -> set[int]:
        """The plants that nobody has seen, and those known to be under the pile."""
        cards = self.table.market.pile
        return {*cards.unseen.members(), *cards.under.members()} - {STEP3_CARD}

    def minimum_bid(self, plant: int) -> int:
        return 1 if plant == self.discount else plant

    def price(self, action: Meaning) -> int | None:
        """Of a legal action that buys fuel or builds."""
        match action:
            case Meaning("buy", fuel=int(fuel), units=int(units)):
                return self.fuel_prices[fuel][units - 1]
            case Meaning("build", city=int(city)):
                return self.build_prices[city]
        offer = self.offer(action)
        return offer.price if offer else None


def _is_used(rules: Rules, fuel: int) -> bool:
    figures = rules.figures
    on_sale = figures.fuel_start[fuel] or any(units[fuel] for units in figures.refill)
    burners = (plant.number for plant in figures.plants if fuel in plant.fuels)
    return bool(on_sale or set(burners).difference(figures.left_out))


def look(
    state: State,
    seat: Any = None,
    players: Sequence[str] | None = None,
    changed_figures: Mapping[str, Any] | None = None,
) -> Scene:
    """One game as `seat` sees it, or with everybody's money."""
    rules = state._rules
    check_one_game(state.illegal)
    if seat is not None:
        number = seat.item() if isinstance(seat, jax.Array | np.ndarray) and not seat.ndim else seat
        seat = Entry(number, "seat").integer(0, rules.num_players - 1)
    table, worked_out = jax.tree.map(
        lambda leaf: leaf.tolist(), (state._table, _work_out(rules, state._table))
    )
    over = table.task == Task.NONE or table.truncated
    regions = frozenset(table.regions.members())
    cards = {plant.number: plant for plant in rules.figures.plants if plant.region is None}
    cards |= {plant.number: plant for plant in rules.figures.plants if plant.region in regions}
    ranked = positions.standings(rules, state._table) if table.task == Task.NONE else []
    results = {row["seat"]: row for row in ranked}

    barred = [frozenset(n for bits in own for n in bits.members()) for own in worked_out["barred"]]
    known = table.market.pile.under - table.market.pile.unseen
    unordered = table.market.pile._replace(ring=Row.of([NO_PLANT]), under=known, reshuffle=())

    def player(own: int, name: str) -> Player:
        hidden = rules.hidden_money and not over and seat not in (None, own)
        numbers = [number for number in table.plants[own] if number != NO_PLANT]
        run = table.slots_run.members() if table.task == Task.RUN and own == table.mover else []
        aside = turns.plants_aside(rules, table, own)
        return Player(
            seat=own,
            name=name,
            money=None if hidden else table.money[own],
            plants=tuple(cards[number] for number in numbers),
            plants_aside=tuple(cards[number] for plants in aside for number in plants.members()),
            plants_run=tuple(numbers[slot] for slot in run),
            fuel=tuple(table.fuel[own]),
            cities=table.num_cities[own],
            powered=results[own]["powered"] if results else table.powered[own],
            waiting=table.waiting.has(own),
            barred=barred[own],
            place=results[own]["place"] if results else None,
        )

    houses = building.owners(rules, table)
    return Scene(
        rules=rules,
        changed_figures=changed_figures or {},
        table=table._replace(market=table.market._replace(pile=unordered)),
        round=table.round - table.truncated,
        step=table.step,
        phase="over" if over else PHASES[Task.PHASE[table.task]],
        task="none" if over else TASKS[table.task],
        mover=None if over else table.mover,
        truncated=table.truncated,
        turn_order=tuple(table.turn_order),
        players=tuple(map(player, rules.seats, seat_names(rules.num_players, players))),
        regions=regions,
        houses=houses,
        build_prices={
            city: worked_out["build_prices"][city] for city in worked_out["open_cities"].members()
        },
        market=tuple(cards[number] for number in table.market.plants.members()),
        on_offer=tuple(worked_out["on_offer"].members()),
        discount=table.market.discount,
        pile_size=worked_out["pile_size"],
        step3_drawn=table.market.step3_drawn,
        sale=_sale(table, cards, barred),
        fuel_market=tuple(table.fuel_market),
        refill=tuple(worked_out["refill"]),
        fuel_prices=tuple(tuple(p for p in row if p >= 0) for row in worked_out["fuel_prices"]),
        incomes=tuple(worked_out["incomes"]),
        end_cities=worked_out["end_cities"],
        arrays=worked_out["arrays"],
    )


@jax.jit(static_argnums=0)
def _work_out(rules: Rules, table: Table) -> dict[str, Any]:
    """What special rules can change is asked of the rules themselves."""
    powered = jnp.arange(rules.num_cities + 1)
    return {
        "refill": fuel.refill_due(rules, table),
        "on_offer": auction.on_offer(rules, table),
        "barred": [
            [special.barred_plants(rules, table._replace(mover=seat)) for special in rules.special]
            for seat in rules.seats
        ],
        "pile_size": pile.num_cards(table.market.pile),
        "open_cities": building.open_cities(rules, table, table.mover, building.ANY_MONEY),
        "build_prices": building.prices(rules, table, table.mover),
        "fuel_prices": fuel.price_list(rules, table),
        "incomes": jax.vmap(lambda n: bureaucracy.income_of(rules, table, table.mover, n))(powered),
        "end_cities": rules.end_cities(table),
        "arrays": special_arrays(rules, table),
    }


def _sale(table: Table, cards: dict[int, Plant], barred: list[frozenset[int]]) -> Sale | None:
    plant, bid, leader = map(int, table.auction[:3])
    bidders = table.auction.bidders
    if plant == NO_PLANT:
        return None
    return Sale(
        plant=cards[plant],
        bid=bid,
        leader=None if leader == NOBODY else leader,
        bidders=tuple(seat for seat in bidders.members() if plant not in barred[seat]),
        barred=tuple(seat for seat in table.waiting.members() if plant in barred[seat]),
    )
