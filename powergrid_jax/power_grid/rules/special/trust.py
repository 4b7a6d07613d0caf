"""The Trust: the neutral third player of Recharged's game for two. docs/rules.md has its rules."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from powergrid_jax._io.entries import Entry, joined
from powergrid_jax._xla.packed import Bits, Bool, Catalogue, Row, when
from powergrid_jax.power_grid.boards.board import Board
from powergrid_jax.power_grid.boards.regions import RegionSet
from powergrid_jax.power_grid.rules import auction, building, deal
from powergrid_jax.power_grid.rules.draws import REPLACE
from powergrid_jax.power_grid.rules.fuel import FUELS, at_most
from powergrid_jax.power_grid.rules.houses import TRUST
from powergrid_jax.power_grid.rules.plants import HYBRID, NO_PLANT, NUM_FUELS
from powergrid_jax.power_grid.rules.printed import market
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special import trust_positions
from powergrid_jax.power_grid.rules.special.base import Given, SpecialRule
from powergrid_jax.power_grid.rules.special.showing import Display, Notice
from powergrid_jax.power_grid.rules.special.telling import Played, mix, plants
from powergrid_jax.power_grid.rules.table import Move, Table, Task, TrustPieces, row_of_plants


@dataclasses.dataclass(frozen=True)
class Trust(SpecialRule):
    """It is no seat. It acts between the two players, as the second in the turn order."""

    houses: int = 16
    start_houses: int = 6
    max_plants: int = 3

    position_keys = setup_keys = ("trust",)

    def fits(self, board: Board, region_sets: Sequence[RegionSet]) -> bool:
        """Whether its first houses leave the players at least as many cities."""
        return all(len(board.cities_in(own)) >= 2 * self.start_houses for own in region_sets)

    # The set-up

    def own_pieces(self, rules: Rules) -> dict[str, Any]:
        no_cities, no_fuel = Bits.of((), rules.num_cities), Row.of([0] * NUM_FUELS)
        no_ranks = (no_cities,) * (rules.num_cities - 1).bit_length()
        no_plants = row_of_plants((), self.max_plants)
        return {"trust": TrustPieces(no_plants, no_fuel, no_cities, self.houses, no_ranks)}

    def draw(self, rules: Rules, key: jax.Array) -> dict[str, Any]:
        return {"trust": deal.random_ranks(key, rules.num_cities)}

    def set_up(self, rules: Rules, table: Table, drawn: Mapping[str, Any]) -> Table:
        trust, size = table.memory["trust"], rules.num_cities
        ranks = jnp.pad(drawn["trust"], (0, rules.padded_cities - size))
        bits = reversed(range(len(trust.ranks)))
        ranked = trust._replace(ranks=tuple(Bits.pack(ranks >> bit & 1, size) for bit in bits))
        unplaced = trust.houses_left == self.houses
        return self._place(rules, table.remember(trust=when(unplaced, ranked, trust)))

    def _place(self, rules: Rules, table: Table) -> Table:
        """Once the regions are known, each house goes to the best-ranked city open to it."""
        trust, houses, size = table.memory["trust"], table.houses, rules.num_cities
        is_due = (trust.houses_left == self.houses) & (jnp.asarray(table.task) != Task.DRAFT)
        neighbours = Catalogue([Bits.of(own, size) for own in rules.board.neighbours])
        in_play, nowhere = rules.cities_in_play(table), Bits.of((), size)
        cities, nearby = nowhere, nowhere
        for number in range(self.start_houses):
            city = ((nearby & in_play) - cities if number else in_play).first_by(trust.ranks)
            cities, nearby = cities.add(city), nearby | neighbours[city]
            houses = houses.add(city, TRUST, only_if=is_due)
        left, no_ranks = self.houses - self.start_houses, (nowhere,) * len(trust.ranks)
        placed = trust._replace(cities=cities, houses_left=left, ranks=no_ranks)
        return table._replace(houses=houses).remember(trust=when(is_due, placed, trust))

    # The game

    def after_move(self, rules: Rules, table: Table, move: Move) -> Table:
        before = move.before
        is_between = (before.waiting.count() == 2) & (table.waiting.count() == 1)
        table = self._take_plant(rules, table, is_between & (before.task <= Task.RETURN))
        table = when(is_between & (before.task == Task.BUY), self._take_fuel(rules, table), table)
        table = self._build(rules, table, move)
        return self._place(rules, table) if rules.draft else table

    def _take_plant(self, rules: Rules, table: Table, is_due: Bool) -> Table:
        trust, old = table.memory["trust"], table.market
        plant = auction.on_offer(rules, table).highest()
        # Its plants ascend, after any empty slots. So the first gives way, if it is lower.
        lowest, *owned = trust.plants
        takes, last = is_due & (plant > lowest), plant
        for slot in reversed(range(len(owned))):
            owned[slot], last = jnp.maximum(owned[slot], last), jnp.minimum(owned[slot], last)
        discount = when(plant == old.discount, NO_PLANT, old.discount)
        taken = table._replace(
            market=old._replace(plants=old.plants.remove(plant), discount=discount)
        )
        taken = taken.remember(trust=trust._replace(plants=row_of_plants([last, *owned], 0)))
        table = when(takes, taken, table)
        return market.carry_out(rules, table, [[REPLACE.only_if(takes)]], jnp.bool_(True))

    def _take_fuel(self, rules: Rules, table: Table) -> Table:
        trust, on_sale = table.memory["trust"], table.fuel_market
        first, second = rules.figures.hybrid_fuels
        for plant in trust.plants:
            needs = rules.card(table, plant).needs
            wanted = Row.of([needs[fuel] for fuel in FUELS])
            # By turns, the first fuel first. What one lacks, the other makes up.
            of_first = jnp.maximum((needs[HYBRID] + 1) // 2, needs[HYBRID] - on_sale[second])
            of_first = jnp.minimum(of_first, on_sale[first])
            wanted = wanted.add(first, of_first).add(second, needs[HYBRID] - of_first)
            on_sale -= at_most(wanted, on_sale)
        trust = trust._replace(fuel=trust.fuel + table.fuel_market - on_sale)
        return table._replace(fuel_market=on_sale).remember(trust=trust)

    def _build(self, rules: Rules, table: Table, move: Move) -> Table:
        trust, site = table.memory["trust"], building.site_of(rules, move.action)
        follows = site.builds & (move.before.houses.count(site.city) == 0) & (trust.houses_left > 0)
        built = trust._replace(
            cities=trust.cities.add(site.city), houses_left=trust.houses_left - 1
        )
        houses = table.houses.add(site.city, TRUST, only_if=follows)
        return table._replace(houses=houses).remember(trust=when(follows, built, trust))

    def reserve(self, table: Table, units: Row) -> Row:
        return units - table.memory["trust"].fuel

    def before_refill(self, rules: Rules, table: Table) -> Table:
        return table.remember(trust=table.memory["trust"]._replace(fuel=Row.of([0] * NUM_FUELS)))

    # Set-ups, positions and observations

    def write_setup(self, rules: Rules, table: Table) -> dict[str, Any]:
        return {"trust": trust_positions.write_setup(rules, table.memory["trust"])}

    def read_setup(self, rules: Rules, regions: RegionSet, given: Given) -> dict[str, Any]:
        entry = given.get("trust", Entry([]))
        return {"trust": trust_positions.read_ranks(rules, regions, entry, self.start_houses)}

    def as_dealt(self, rules: Rules, usual: Table, table: Table) -> Table:
        trust, dealt = usual.memory["trust"], table.memory["trust"]
        if rules.draft:
            return usual.remember(trust=trust._replace(ranks=dealt.ranks))
        if not trust_positions.is_start(rules, dealt.cities.members(), self.start_houses):
            return usual
        trust = trust._replace(cities=dealt.cities, houses_left=self.houses - self.start_houses)
        return usual._replace(houses=table.houses).remember(trust=trust)

    def write_position(self, rules: Rules, table: Table, full: bool) -> dict[str, Any]:
        return {"trust": trust_positions.write_position(rules, table, full)}

    def read_own_plants(self, rules: Rules, given: Given) -> tuple[int, ...]:
        return trust_positions.read_plants(rules, given, self.max_plants)

    def read_position(self, rules: Rules, table: Table, given: Given) -> Table:
        return trust_positions.read_position(rules, table, given, *dataclasses.astuple(self))

    def own_plants(self, table: Table) -> list[int]:
        return [plant for plant in table.memory["trust"].plants if plant != NO_PLANT]

    def arrays(self, rules: Rules, table: Table) -> dict[str, jax.Array]:
        trust = table.memory["trust"]
        return {
            "trust_plants": trust.plants.unpack(),
            "trust_fuel": trust.fuel.unpack(),
            "trust_cities": trust.cities.unpack(),
            "trust_houses_left": jnp.asarray(trust.houses_left),
        }

    # Words and picture

    def describe(self, rules: Rules) -> str:
        return (
            "The Trust, a neutral player, moves between the two of you and pays for nothing. Each "
            "round it takes the highest plant on offer, and the fuel that its plants burn. Its "
            f"houses start in {self.start_houses} cities, and {self.houses - self.start_houses} "
            "more take the second plot wherever a player builds first"
        )

    def narrate(self, played: Played) -> Iterator[str]:
        before, after = (table.memory["trust"] for table in (played.before, played.after))
        old, new = (set(self.own_plants(table)) for table in (played.before, played.after))
        is_between = [len(t.waiting.members()) for t in (played.before, played.after)] == [2, 1]
        for plant in new - old:
            scrapped = f", and scrapped its {plants(old - new)}" if old - new else ""
            yield f"The Trust took plant {plant}, the highest on offer{scrapped}"
        if is_between and played.before.task <= Task.RETURN and new == old:
            yield "The Trust took no plant, since none on offer was higher than its lowest"
        if is_between and played.before.task == Task.BUY and any(after.fuel):
            yield f"The Trust took {mix(played.rules.figures.fuels, after.fuel)} from the market"
        names = [played.rules.board.city_names[c] for c in (after.cities - before.cities).members()]
        if len(names) > 1:
            yield f"The Trust put its first houses in {joined(names)}"
        elif names:
            last = "" if after.houses_left else ", with its last house"
            yield f"The Trust took the second plot there{last}"

    def show(self, rules: Rules, table: Table, arrays: Any, display: Display) -> Display:
        trust, numbers = table.memory["trust"], self.own_plants(table)
        owned = plants(numbers) if numbers else "no plant"
        held = f", holds {mix(rules.figures.fuels, trust.fuel)}" if any(trust.fuel) else ""
        text = f"{owned.capitalize()}; {trust.houses_left} houses left{held}"
        return display.with_notice(Notice("The Trust", text))
