"""The table in plain words. narration.py has the words for moves."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from powergrid_jax._io.entries import joined
from powergrid_jax.power_grid.boards.load import built_in
from powergrid_jax.power_grid.render.scene import Player, Scene
from powergrid_jax.power_grid.rules.plants import Plant
from powergrid_jax.power_grid.rules.special.telling import cities

PERSON = "You"  # the name of a person at the play page


class Edition(NamedTuple):
    name: str
    about: str


EDITIONS = {
    "recharged": Edition("Power Grid Recharged", "The printed game in its current edition."),
    "classic": Edition("Power Grid, original edition", "The printed game as it first came out."),
    "paper": Edition(
        "The paper's research rules",
        "These rules copy the engine of a research paper, faults included, and are not the "
        "printed game.",
    ),
}
BOARDS = tuple(built_in())
_TITLES = {
    **{"usa": "USA", "uk-ireland": "UK and Ireland", "spain-portugal": "Spain and Portugal"},
    **{"baden-wurttemberg": "Baden-Württemberg", "quebec": "Québec"},
}
# What a changed figure means, with {} for its value.
_FIGURES = {
    "start_money": "each player starts with {}",
    "money_cap": "the most money that a player can hold is {}",
    "income": "the income for no city, one city and so on is {}",
    "house_costs": "a city's houses cost {}",
    "fuel_prices": "the units of fuel cost: {}",
    "max_plants": "the most plants that a player keeps is {}",
    "fuel_start": "on sale at the start: {}",
    "refill": "the refill in Steps 1, 2 and 3 is: {}",
    "regions_used": "the number of regions in play is {}",
    "never_together": "regions that are never all in play: {}",
    "step2_cities": "Step 2 begins at {} cities",
    "end_cities": "the game ends at {} cities",
    "market_size": "the plant market holds {} plants",
    "on_offer": "the number of plants on offer is {}",
    "scrapped_if_unsold": "the number of plants scrapped if nobody buys is {}",
    "removed": "the number of plants taken out unseen is {}",
    "removed_low": "the number of low plants taken out unseen is {}",
    "removed_high": "the number of high plants taken out unseen is {}",
    "low_on_top": "the number of low plants on top of the pile is {}",
    "regional_plants": "plants that go with a region: {}",
    "left_out": "plants that are not in the game: {}",
    "start_market": "plants of the first market: {}",
    "deck_top": "plants on top of the pile: {}",
    "shuffled_near_top": "plants near the top of the pile: {}",
    "never_removed": "plants that are never taken out: {}",
}
_FLAGS = {
    "discount": ("there is no discount token", "the lowest plant starts at a bid of 1"),
    "obsolete_plants": ("outgrown plants stay", "plants that a network outgrows are scrapped"),
}
_PHASES = {
    "draft": "Draft",
    "auction": "Auction",
    "fuel": "Fuel",
    "build": "Building",
    "bureaucracy": "Bureaucracy",
    "over": "Game over",
}
_TASKS = {
    "draft": "pick a region",
    "choose": "choose a plant",
    "bid": "bid",
    "discard": "scrap a plant",
    "return": "give up fuel",
    "buy": "buy fuel",
    "build": "build",
    "run": "run plants",
}


def game(scene: Scene) -> str:
    changed = ", with changed figures" if scene.changed_figures else ""
    return f"{scene.rules.name} rules on {scene.rules.board.name}{changed}"


def title(scene: Scene) -> str:
    """The game in a player's words."""
    return f"{EDITIONS[scene.rules.name].name}, on {board_title(scene.rules.board.name)}"


def board_title(name: str) -> str:
    """A built-in board's name as its box has it. A user's stays as it is."""
    usual = name.replace("-", " ").title() if name in BOARDS else name
    return _TITLES.get(name, usual)


def table_rules(scene: Scene) -> list[str]:
    """A sentence for the edition, and for each option of the table."""
    rules, figures = scene.rules, scene.rules.figures
    options = {
        EDITIONS[rules.name].about: not rules.printed,
        "Hybrids may burn any fuel held, and a missed Step 2 is never made up (revision 1).": (
            rules.printed and not figures.step2_before_step3
        ),
        f"Step 2 begins at {cities(figures.step2_cities)}, and the game ends at "
        f"{scene.end_cities}. Whoever then powers the most wins.": True,
        "A bid may be any amount." if rules.any_bids else "A bid rises by 1.": True,
        "Money is kept secret.": rules.hidden_money,
        "The players pick the regions.": rules.draft,
    }
    return [sentence for sentence, holds in options.items() if holds]


def board_rules(scene: Scene) -> list[str]:
    """A sentence for each way in which this game departs from its rule set."""
    rules = scene.rules
    sentences = [special.describe(rules) for special in scene.special]
    regional = [
        f"{joined(own)} with {name}"
        for region, name in enumerate(rules.board.regions)
        if (own := [plant.number for plant in rules.figures.plants if plant.region == region])
    ]
    if regional:
        sentences.append(f"Some plants differ with a region in play: {'; '.join(regional)}")
    if unusual := [plant for plant in rules.figures.plants if plant.stores]:
        stores = joined(f"plant {plant.number} stores {plant.stores}" for plant in unusual)
        sentences.append(f"Not every plant stores twice what it burns: {stores}")
    for name, value in scene.changed_figures.items():
        sentences.append(f"Changed: {_changed(name, value)}")
    return [f"{sentence}." for sentence in sentences]


def _changed(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return _FLAGS[name][value]
    if name == "plants":
        changed = (
            Plant(int(n), tuple(range(len(c["fuels"]))), c["needs"], c["powers"])
            for n, c in value.items()
        )
        cards = zip(changed, value.values(), strict=True)
        return "; ".join(describe_plant(plant, card["fuels"]).lower() for plant, card in cards)
    return _FIGURES[name].format(_figure(value))


def _figure(value: Any) -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{key} {_figure(item)}" for key, item in value.items()) or "none"
    if isinstance(value, list | tuple):
        return joined(map(_figure, value)) if value else "none"
    return "none" if value is None else str(value)


def in_english(scene: Scene, sentence: str) -> str:
    """The person is "You" only at the start of a sentence."""
    is_at_table = any(player.name == PERSON for player in scene.players)
    return re.sub(rf"(?<=\s){PERSON}\b", PERSON.lower(), sentence) if is_at_table else sentence


def moment(scene: Scene, between: str = " · ") -> str:
    return between.join([f"Round {scene.round}", f"Step {scene.step}", _PHASES[scene.phase]])


def headline(scene: Scene) -> str:
    if scene.mover is not None:
        name = scene.players[scene.mover].name
        return f"{'Your turn' if name == PERSON else name} to {_TASKS[scene.task]}"
    if scene.truncated:
        return "Stopped at the limit of rounds, with no winner"
    names, powered = [winner.name for winner in scene.winners], scene.winners[0].powered
    return in_english(scene, f"{joined(names)} won, powering {cities(powered)}{_tie_break(scene)}")


def _tie_break(scene: Scene) -> str:
    """What put the winners ahead of the next player, if that one powered as many."""
    first, *others = scene.standings
    second = next((player for player in others if player.place != first.place), None)
    if second is None or second.powered != first.powered:
        return ""
    measures = {
        "money": (first.money, second.money),
        "cities built": (first.cities, second.cities),
        "the highest plant": (first.highest_plant, second.highest_plant),
    }
    measure, (more, less) = next(item for item in measures.items() if item[1][0] != item[1][1])
    return f"; {measure} broke the tie with {second.name}, {more} to {less}"


def status(scene: Scene, player: Player) -> str:
    """The place in the turn order or at the end, and how far the player is with this phase."""
    if player.place:
        return "winner" if player.place == 1 else f"{_ordinal(player.place)} place"
    order = _ordinal(scene.turn_order.index(player.seat) + 1)
    if player.seat == scene.mover:
        return f"{order}, to move"
    return order if player.waiting or scene.truncated else f"{order}, done"


def describe_plant(plant: Plant, fuels: Sequence[str]) -> str:
    if purpose := plant.purpose:
        return f"Plant {plant.number}: a {purpose.name} that {purpose.verb} {purpose.amount}"
    burns = f"{plant.needs} {' or '.join(fuels[fuel] for fuel in plant.fuels)}"
    needs = burns if plant.fuels else "no fuel"
    stores = f"; it stores {plant.stores}" if plant.stores else ""
    return f"Plant {plant.number}: {needs} for {cities(plant.powers)}{stores}"


def _ordinal(number: int) -> str:
    return f"{number}{({1: 'st', 2: 'nd', 3: 'rd'}).get(number, 'th')}"
