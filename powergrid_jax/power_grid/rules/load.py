"""Puts the rules of one game together from a rule set, a board file and the options of `make`."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from powergrid_jax._io.entries import Entry, fold, listing, plain, shown
from powergrid_jax.power_grid.boards.board import Board
from powergrid_jax.power_grid.boards.load import (
    FORMAT_VERSION,
    built_in,
    check_connected,
    open_board,
    read_map,
)
from powergrid_jax.power_grid.boards.regions import RegionSet, chances, contiguous_sets
from powergrid_jax.power_grid.rules import layers
from powergrid_jax.power_grid.rules.edition import PRINTED, RULE_SETS, Edition, rule_set
from powergrid_jax.power_grid.rules.figures import Figures
from powergrid_jax.power_grid.rules.layers import FIGURE_KEYS, Layer
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special import FORMAT_1_RULES, SPECIAL_RULES, check_together
from powergrid_jax.power_grid.rules.special.base import Context, SpecialRule
from powergrid_jax.power_grid.rules.special.trust import Trust
from powergrid_jax.power_grid.rules.stack import USUAL_STACK_KEYS, Stack, usual_stack

_MAP_KEYS = ("regions", "cities", "connections")
_SECTION_KEYS = (*FIGURE_KEYS, "special")


def load_rules(
    edition: Edition,
    file: Entry,
    *,
    figures: Entry,
    num_players: Entry,
    regions: Entry,
    any_bids: bool,
    hidden_money: bool,
    max_rounds: int,
) -> Rules:
    name, top, changes = edition.name, _top(file), figures.table(FIGURE_KEYS, kind="figure")
    if "source" in top:
        top["source"].text(limit=1000)
    supported = _supported_rules(top)
    if name not in supported:
        raise ValueError(
            f"the rules {name!r} cannot be played on the board {top['name'].text()!r}; "
            f"valid choices of rules for it: {listing(supported)}"
        )
    fewest, most = rule_set(name)[-1]["players"].value
    if num_players.value not in range(fewest, most + 1):
        num_players.fail(
            f"{shown(num_players.value)} cannot play the {name} rules; "
            f"valid choices: {listing(range(fewest, most + 1))}"
        )
    players = num_players.integer(fewest, most)

    # A mistake in the section for another rule set is still a mistake in the file.
    for other in RULE_SETS:
        if other != name and other in top and players >= rule_set(other)[-1]["players"].value[0]:
            _read_board(edition._replace(name=other), file, {}, players)
    board, game_figures, special, stack = _read_board(edition, file, changes, players)

    sets, drawn = _region_sets(name, board, game_figures, regions)
    rules = Rules(
        name=name,
        board=board,
        num_players=players,
        figures=game_figures,
        special=special,
        stack=stack,
        region_sets=sets,
        region_chances=drawn,
        any_bids=any_bids,
        hidden_money=hidden_money,
        max_rounds=max_rounds,
    )
    _check_playable(file, rules)
    for rule in special:
        if problem := rule.why_unplayable(rules):
            file.fail(f"with {players} players, {problem}")
    return rules


def changed_figures(rules: Rules, edition: Edition, file: Entry, figures: Entry) -> dict[str, Any]:
    """How the figures differ from the board's, or from those of the built-in board of its name."""
    # Both are read afresh, as they are before any special rule changes them.
    edition = edition._replace(has_trust=Trust() in rules.special)
    _, given = _read_figures(edition, file, figures.table(FIGURE_KEYS), rules.num_players)
    if fold(rules.board.name) in built_in():
        original, name = open_board(rules.board.name)
        if rules.name in _supported_rules(_top(original)):
            file, edition = original, edition._replace(built_in=name)
    board, usual = _read_figures(edition, file, {}, rules.num_players)
    old = plain(layers.write_figures(usual, board.regions))
    new = plain(layers.write_figures(given, rules.board.regions))
    changed = {key: value for key, value in new.items() if value != old[key]}
    for key in changed.keys() & {"fuel_prices", "fuel_start", "refill", "plants"}:
        changed[key] = {name: row for name, row in new[key].items() if row != old[key][name]}
    return changed


def board_format(name: str, board: Mapping[str, Any]) -> int:
    """The oldest format in which this content of a board file plays under these rules."""
    top = _top(Entry(board))
    keys = {*top, *(key for rules in RULE_SETS for key in _section(rules, top))}
    new = {"paper", *(FIGURE_KEYS if name == "paper" else layers.FORMAT_2_KEYS)}
    new |= SPECIAL_RULES.keys() - FORMAT_1_RULES
    for layer in (top, *(_section(rules, top) for rules in RULE_SETS)):
        if "special" in layer:
            keys.update(layer["special"].table(list(SPECIAL_RULES)))
    stated = top["version"].value if "version" in top else 1
    return 2 if keys & new else stated


def _top(file: Entry) -> Layer:
    file.check_version("board", FORMAT_VERSION)
    if isinstance(file.value, Mapping) and "tickets" in file.value:
        file.fail("this is a board of Ticket to Ride, not of Power Grid")
    optional = ("version", "source", "rules", *_SECTION_KEYS, *RULE_SETS)
    return file.table(optional, required=("name", *_MAP_KEYS))


def _section(name: str, top: Layer) -> Layer:
    return top[name].table((*_MAP_KEYS, *_SECTION_KEYS)) if name in top else {}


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


def _read_figures(
    edition: Edition, file: Entry, changes: Layer, players: int
) -> tuple[Board, Figures]:
    top = _top(file)
    section = _section(edition.name, top)
    board = read_map({**top, **section})
    stacked = edition.around(changes, [section, top])
    return board, layers.read_figures(stacked, board.regions, players)


def _read_board(
    edition: Edition, file: Entry, changes: Layer, players: int
) -> tuple[Board, Figures, tuple[SpecialRule, ...], Stack]:
    board, figures = _read_figures(edition, file, changes, players)
    name, top = edition.name, _top(file)
    section = _section(name, top)
    entries: dict[str, Entry] = {}
    for layer in (top, section):
        if "special" in layer:
            if name not in PRINTED:
                layer["special"].fail("the paper rules take no special rules")
            entries |= layer["special"].table(list(SPECIAL_RULES), kind="special rule")
    check_together(entries)
    context = Context(board, figures, players)
    special = tuple(SPECIAL_RULES[key].read(entries[key], context) for key in sorted(entries))
    if edition.has_trust:
        special += (Trust(),)
    elif figures.with_trust and _suits_trust(board, figures, special):
        return _read_board(edition._replace(has_trust=True), file, changes, players)
    for rule in special:
        board, figures = rule.change_board(board), rule.change_figures(figures)
    check_connected(board, {**top, **section}["connections"])

    held_back = {plant for rule in special for plant in rule.held_back()}
    at_start = dataclasses.replace(figures, left_out=tuple(sorted({*figures.left_out, *held_back})))
    if "left_out" in changes and (both := sorted(held_back.intersection(figures.left_out))):
        changes["left_out"].fail(f"a special rule of this board brings in plants {listing(both)}")
    try:
        layers.check_figures(figures, printed=name in PRINTED)
        own = next(filter(None, (rule.own_stack(at_start, players) for rule in special)), None)
        stack = own or usual_stack(at_start)
        for rule in special:
            stack = rule.change_stack(stack)
    except ValueError as error:
        changed = f" and changed figures ({listing(changes)})" if changes else ""
        file.fail(f"under the {name} rules with {players} players{changed}, {error}")
    for key, entry in {**top, **section, **changes}.items():
        if own and key in USUAL_STACK_KEYS:
            entry.fail("has no effect, since a special rule of this board stacks the pile")
    return board, figures, special, stack


def _suits_trust(board: Board, figures: Figures, special: Sequence[SpecialRule]) -> bool:
    sets = contiguous_sets(board, figures.regions_used)
    return all(rule.suits_trust for rule in special) and Trust().fits(board, list(sets))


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


def _check_playable(file: Entry, rules: Rules) -> None:
    board, figures, players, sets = rules.board, rules.figures, rules.num_players, rules.region_sets
    if not sets:
        file.fail(
            f"{players} players use {figures.regions_used} contiguous regions, and the map has no "
            "such set; add regions, or set regions_used"
        )
    smallest = min(sets, key=lambda regions: len(board.cities_in(regions)))
    if (cities := len(board.cities_in(smallest))) < rules.end_cities_in(smallest):
        file.fail(
            f"a game of {players} players ends at {figures.end_cities} cities, but the regions "
            f"{listing(board.region_names(smallest))} have only {cities}; add cities, or set "
            "end_cities or regions_used"
        )
