"""The table in plain words. narration.py has the words for moves."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from powergrid_jax._io.entries import joined
from powergrid_jax.power_grid.render.scene import Player, Scene
from powergrid_jax.power_grid.rules.plants import Plant
from powergrid_jax.power_grid.rules.special.telling import cities

PERSON = "You"  # the name of a person at the play page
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
        sentences.append(f"Changed: {name} is {_figure(value)}")
    return [f"{sentence}." for sentence in sentences]


def _figure(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"({', '.join(f'{key}: {_figure(item)}' for key, item in value.items())})"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_figure, value))}]"
    return value if isinstance(value, str) else str(value).lower()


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
