"""Puts the rules of one game together from a rule set, a board file and the table options."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path

from powergrid_jax.boards.board import Board
from powergrid_jax.boards.load import FORMAT_VERSION, read_map, read_toml
from powergrid_jax.boards.regions import RegionSet, chances, contiguous_sets
from powergrid_jax.core.entries import Entry, fold, listing
from powergrid_jax.rules.figures import BOARD_KEYS, RULE_SET_KEYS, Figures, Layer, read_figures
from powergrid_jax.rules.ruleset import Rules
from powergrid_jax.rules.special import SPECIAL_RULES
from powergrid_jax.rules.special.base import Context, SpecialRule
from powergrid_jax.rules.stack import USUAL_STACK_KEYS, Stack, usual_stack

PRINTED = ("classic", "recharged")
RULE_SETS = ("paper", *PRINTED)
_MAP_KEYS = ("regions", "cities", "connections")
_SECTION_KEYS = (*BOARD_KEYS, "special")


def load_rules(
    name: str,
    file: Entry,
    *,
    num_players: Entry,
    regions: Entry,
    any_bids: bool,
    hidden_money: bool,
    max_rounds: int,
) -> Rules:
    file.check_version("board", FORMAT_VERSION)
    optional = ("version", "source", "rules", *_SECTION_KEYS, *PRINTED)
    top = file.table(optional, required=("name", *_MAP_KEYS))
    if "source" in top:
        top["source"].text(limit=1000)
    supported = _supported_rules(top)
    if name not in supported:
        raise ValueError(
            f"the rules {name!r} cannot be played on the board {top['name'].text()!r}; "
            f"valid choices of rules for it: {listing(supported)}"
        )
    fewest, most = _rule_set(name)[-1]["players"].value
    if num_players.value not in range(fewest, most + 1):
        num_players.fail(
            f"{num_players.value!r} cannot play the {name} rules; "
            f"valid choices: {listing(range(fewest, most + 1))}"
        )
    players = num_players.integer(fewest, most)

    # A mistake in the section for another rule set is still a mistake in the file.
    for other in PRINTED:
        if other != name and other in top:
            _read_board(other, file, top, players)
    board, figures, special, stack = _read_board(name, file, top, players)

    sets, drawn = _region_sets(name, board, figures, regions)
    _check_playable(file, board, figures, players, sets)
    return Rules(
        name=name,
        board=board,
        num_players=players,
        figures=figures,
        special=special,
        stack=stack,
        region_sets=sets,
        region_chances=drawn,
        any_bids=any_bids,
        hidden_money=hidden_money,
        max_rounds=max_rounds,
    )


def _supported_rules(top: Layer) -> list[str]:
    if "rules" not in top:
        return list(PRINTED)
    return [RULE_SETS[index] for index in top["rules"].indices("rule set", RULE_SETS)]


def read_regions(entry: Entry, board: Board, figures: Figures) -> RegionSet:
    """A list of region names that can be in play together."""
    regions = frozenset(entry.indices("region", board.regions))
    if len(regions) != figures.regions_used or board.cut_off(regions):
        valid = [board.region_names(s) for s in contiguous_sets(board, figures.regions_used)]
        more = ", ..." if len(valid) > 20 else ""
        entry.fail(
            f"{board.region_names(regions)} are not {figures.regions_used} contiguous regions; "
            f"valid choices: {listing(valid[:20])}{more}"
        )
    return regions


@functools.cache
def _rule_set(name: str) -> list[Layer]:
    path = Path(__file__).parent / "data" / ("printed.toml" if name in PRINTED else "paper.toml")
    keys = (*RULE_SET_KEYS, *BOARD_KEYS)
    top = read_toml(path).table((*keys, *PRINTED))
    return [top[name].table(keys), top] if name in PRINTED else [top]


def _read_board(
    name: str, file: Entry, top: Layer, players: int
) -> tuple[Board, Figures, tuple[SpecialRule, ...], Stack]:
    section = top[name].table((*_MAP_KEYS, *_SECTION_KEYS)) if name in top else {}
    if name not in PRINTED:
        for key in _SECTION_KEYS:
            if key in top:
                top[key].fail("the paper rules take only the map from a board file")
    board = read_map({**top, **section})
    figures = read_figures([section, top, *_rule_set(name)], board.regions, players)

    entries: dict[str, Entry] = {}
    for layer in (top, section):
        if "special" in layer:
            entries |= layer["special"].table(list(SPECIAL_RULES), kind="special rule")
    context = Context(board, figures, players)
    special = tuple(SPECIAL_RULES[key].read(entries[key], context) for key in sorted(entries))
    for rule in special:
        figures = rule.change_figures(figures)

    absent = {*figures.left_out, *(plant for rule in special for plant in rule.held_back())}
    at_start = dataclasses.replace(figures, left_out=tuple(sorted(absent)))
    try:
        own = next(filter(None, (rule.own_stack(at_start, players) for rule in special)), None)
        stack = own or usual_stack(at_start)
    except ValueError as error:
        file.fail(f"under the {name} rules with {players} players, {error}")
    for key, entry in {**top, **section}.items():
        if own and key in USUAL_STACK_KEYS:
            entry.fail("has no effect, since a special rule of this board stacks the pile")
    return board, figures, special, stack


def _region_sets(
    name: str, board: Board, figures: Figures, regions: Entry
) -> tuple[tuple[RegionSet, ...], tuple[float, ...]]:
    """The sets that can be in play, and their chances unless the players draft them."""
    if not isinstance(regions.value, str):
        return (read_regions(regions, board, figures),), (1.0,)
    if fold(regions.value) not in ("random", "draft"):
        regions.fail(
            f"unknown choice {regions.value!r}; valid choices: random, draft, or a list of "
            f"{figures.regions_used} of {listing(board.regions)}"
        )
    sets = tuple(contiguous_sets(board, figures.regions_used))
    if fold(regions.value) == "draft" or not sets:
        return sets, ()
    drawn = chances(
        board, figures.regions_used, walk=name == "paper", never_together=figures.never_together
    )
    if not drawn:
        raise ValueError(f"board {board.name}: never_together rules out every set of regions")
    # Sets that are never drawn stay in the list, for `from_setup`.
    return sets, tuple(drawn.get(regions, 0.0) for regions in sets)


def _check_playable(
    file: Entry, board: Board, figures: Figures, players: int, sets: Sequence[RegionSet]
) -> None:
    if not sets:
        file.fail(
            f"{players} players use {figures.regions_used} contiguous regions, and the map has no "
            "such set; add regions, or set regions_used"
        )
    smallest = min(sets, key=lambda regions: len(board.cities_in(regions)))
    if (cities := len(board.cities_in(smallest))) < figures.end_cities:
        file.fail(
            f"a game of {players} players ends at {figures.end_cities} cities, but the regions "
            f"{listing(board.region_names(smallest))} have only {cities}; add cities, or set "
            "end_cities or regions_used"
        )
