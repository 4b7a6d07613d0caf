"""The fixed list of actions: their names, their meanings, their indices and their tree."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp

from powergrid_jax._xla.packed import Bits, Bool, Int
from powergrid_jax.power_grid.rules.figures import Figures
from powergrid_jax.power_grid.rules.plants import Run

MAX_UNITS = 9
MAX_URANIUM_UNITS = 6
MAX_BID = 200


class Meaning(NamedTuple):
    """What an action does. A field is None where it does not apply."""

    kind: str  # a field of `Actions`, or a special rule's own kind
    plant: int | None = None  # auction, run: its number
    city: int | None = None  # build, jump: its id
    fuel: int | None = None  # buy, buy_north, return_fuel: an index into `env.fuels`
    units: int | None = None  # buy, buy_north, return_fuel
    burns: tuple[int, ...] | None = None  # run: the units of each fuel
    slot: int | None = None  # discard
    amount: int | None = None  # bid
    region: int | None = None  # pick_region: an index into `env.regions`


class Kind(NamedTuple):
    """Actions that a special rule brings."""

    name: str
    parent: str  # the node of the action tree that they belong to
    members: Mapping[str, Mapping[str, Any]]  # by name: the other fields of the meaning


class Group(NamedTuple):
    """Neighbouring actions of one kind. A rule set that lacks the kind has an empty group."""

    start: int
    names: tuple[str, ...]
    meanings: tuple[Meaning, ...]
    num_actions: int

    def holds(self, action: Int) -> Bool:
        if len(self.names) == 1:
            return action == self.start
        return (action >= self.start) & (action < self.start + len(self.names))

    def option(self, action: Int) -> Int:
        """Which of this group `action` is. Any other action gives a harmless one."""
        return jnp.clip(action - self.start, 0, len(self.names) - 1)

    def allow(self, condition: Bool, options: Bits | None = None) -> Bits:
        """If `condition` holds, these options (by default all) as a set of actions."""
        if options is None:
            options = Bits.of(range(len(self.names)), len(self.names))
        return options.only_if(condition).shifted(self.start, self.num_actions)


class Actions(NamedTuple):
    """The groups, in the order of their indices: that of the paper, then what it lacks."""

    pass_round: Group
    increase_bid: Group
    pass_bid: Group
    discard: Group
    return_fuel: Group
    buy: Group
    build: Group
    run: Group
    auction: Group
    bid: Group
    pick_region: Group
    special: Mapping[str, Group]  # by kind
    parents: Mapping[str, str]  # of those kinds

    @property
    def groups(self) -> tuple[Group, ...]:
        return (*(field for field in self if isinstance(field, Group)), *self.special.values())

    @property
    def names(self) -> tuple[str, ...]:
        return _names(*self.groups)

    @property
    def meanings(self) -> tuple[Meaning, ...]:
        return tuple(meaning for group in self.groups for meaning in group.meanings)

    @property
    def tree(self) -> dict[str, tuple[str, ...]]:
        """Each inner node with its children."""
        bidding = _names(self.increase_bid, self.pass_bid, self.discard, self.return_fuel)
        nodes = {
            "auction": ("start_auction", *bidding),
            "start_auction": self.auction.names,
            "resource_buy": self.buy.names,
            "build": self.build.names,
            "bureaucracy": self.run.names,
        }
        root: tuple[str, ...] = ("auction", "resource_buy", "build", "bureaucracy", "pass_round")
        if self.bid.names:
            nodes |= {"auction": (*nodes["auction"], "bid"), "bid": self.bid.names}
        if self.pick_region.names:
            root, nodes["draft"] = (*root, "draft"), self.pick_region.names
        for kind, parent in self.parents.items():
            nodes[parent] += self.special[kind].names
        return {"root": root, **nodes}


def _names(*groups: Group) -> tuple[str, ...]:
    return tuple(name for group in groups for name in group.names)


def purchases(fuels: Sequence[str]) -> list[tuple[int, int]]:
    """The fuel and the number of units of each `buy` action."""
    return [
        (fuel, units)
        for units in range(1, MAX_UNITS + 1)
        for fuel, name in enumerate(fuels)
        if name != "uranium" or units <= MAX_URANIUM_UNITS
    ]


def list_actions(
    figures: Figures,
    *,
    printed: bool,
    any_bids: bool,
    num_cities: int,
    draft: Sequence[str],
    special: Sequence[Kind],
) -> Actions:
    """`draft` names the regions if the players pick them, and is empty otherwise."""
    fuels = figures.fuels
    hybrid_fuels = figures.hybrid_fuels if printed else ()
    bids = range(1, MAX_BID + 1) if any_bids else ()
    # By kind and name: the other fields of the meaning.
    kinds: dict[str, Mapping[str, Mapping[str, Any]]] = {
        "pass_round": {"pass_round": {}},
        "increase_bid": {} if any_bids else {"increase_bid": {}},
        "pass_bid": {"pass_bid": {}},
        "discard": {f"discard_{slot}": {"slot": slot} for slot in range(figures.most_plants)},
        "return_fuel": {f"return_{fuels[f]}": {"fuel": f, "units": 1} for f in hybrid_fuels},
        "buy": {f"buy_{fuels[f]}_{n}": {"fuel": f, "units": n} for f, n in purchases(fuels)},
        "build": {f"build_city_{city}": {"city": city} for city in range(num_cities)},
        "run": {_run_name(run, fuels): run._asdict() for run in figures.runs},
        "auction": {f"auction_plant_{n}": {"plant": n} for n in figures.plant_numbers},
        "bid": {f"bid_{amount}": {"amount": amount} for amount in bids},
        "pick_region": {f"pick_region_{name}": {"region": i} for i, name in enumerate(draft)},
        **{kind.name: kind.members for kind in special},
    }
    groups, start = {}, 0
    for kind, members in kinds.items():
        meanings = tuple(Meaning(kind, **fields) for fields in members.values())
        groups[kind] = Group(start, tuple(members), meanings, sum(map(len, kinds.values())))
        start += len(members)
    own = {kind.name: groups.pop(kind.name) for kind in special}
    return Actions(**groups, special=own, parents={kind.name: kind.parent for kind in special})


def _run_name(run: Run, fuels: Sequence[str]) -> str:
    burnt = sorted(f"{name}{units}" for name, units in zip(fuels, run.burns, strict=True) if units)
    return f"run_{run.plant}_{''.join(burnt)}".rstrip("_")
