"""The game and its moves in plain words."""

import re
from collections.abc import Sequence

from powergrid_jax.render.scene import Player, Scene
from powergrid_jax.rules.plants import Plant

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
_PAST = {
    **{"bid": "bid", "build": "built", "buy": "bought", "choose": "chose", "run": "ran"},
    **{"decline": "declined", "drop": "dropped", "finish": "finished", "give": "gave"},
    **{"open": "opened", "pick": "picked", "scrap": "scrapped", "take": "took"},
}


def game(scene: Scene) -> str:
    return f"{scene.rules.name} rules on {scene.rules.board.name}"


def moment(scene: Scene) -> str:
    return f"Round {scene.round} · Step {scene.step} · {_PHASES[scene.phase]}"


def headline(scene: Scene) -> str:
    if scene.mover is not None:
        return f"{scene.players[scene.mover].name} to {_TASKS[scene.task]}"
    if scene.truncated:
        return "Stopped at the limit of rounds, with no winner"
    names, powered = [winner.name for winner in scene.winners], scene.winners[0].powered
    return f"{_joined(names)} won, powering {_cities(powered)}"


def status(scene: Scene, player: Player) -> str:
    """The place in the turn order or at the end, and how far the player is with this phase."""
    if player.place:
        return "winner" if player.place == 1 else f"{_ordinal(player.place)} place"
    order = _ordinal(scene.turn_order.index(player.seat) + 1)
    if player.seat == scene.mover:
        return f"{order}, to move"
    return order if player.waiting or scene.truncated else f"{order}, done"


def describe_plant(plant: Plant, fuels: Sequence[str]) -> str:
    burns = f"{plant.needs} {' or '.join(fuels[fuel] for fuel in plant.fuels)}"
    needs = burns if plant.fuels else "no fuel"
    return f"Plant {plant.number}: {needs} for {_cities(plant.powers)}"


def propose(scene: Scene, action: str) -> str:
    """A legal action as an order, with its price: "Build in Boston for 17"."""
    verb, rest = _move(scene, action)
    return f"{verb.capitalize()} {rest}"


def report(before: Scene, action: str, after: Scene) -> str:
    """A move that was played, and what followed from it."""
    verb, rest = _move(before, action)
    sentences = [f"{_mover(before).name} {_PAST[verb]} {rest}"]
    for old, new in zip(before.players, after.players, strict=True):
        for plant in set(new.plants) - set(old.plants):
            price = _price_paid(before, action, plant.number)
            sentences.append(f"{new.name} got plant {plant.number} for {price}")
    if after.step != before.step:
        sentences.append(f"Step {after.step} began")
    elif after.step3_drawn and not before.step3_drawn:
        sentences.append("The Step 3 card came up")
    if after.mover is None:
        sentences.append(headline(after))
    return " ".join(f"{sentence}." for sentence in sentences)


def _mover(scene: Scene) -> Player:
    if scene.mover is None:
        raise ValueError("the game is over, and has no more moves")
    return scene.players[scene.mover]


def _move(scene: Scene, action: str) -> tuple[str, str]:
    """A verb, and the rest of the sentence."""
    mover, rules = _mover(scene), scene.rules
    match action.split("_", 2):
        case ["pick", "region", region]:
            return "pick", f"the region {region}"
        case ["auction", "plant", plant] if rules.any_bids:
            return "choose", f"plant {plant}"
        case ["auction", "plant", plant]:
            return "open", f"the bidding for plant {plant} at {scene.minimum_bid(int(plant))}"
        case ["increase", "bid"] if scene.sale:
            return "bid", f"{scene.sale.bid + 1} for plant {scene.sale.plant.number}"
        case ["bid", amount] if scene.sale:
            return "bid", f"{amount} for plant {scene.sale.plant.number}"
        case ["pass", "bid"] if scene.sale and scene.sale.leader == mover.seat:
            return "take", f"plant {scene.sale.plant.number} unopposed"
        case ["pass", "bid"] if scene.sale:
            return "drop", f"out of the bidding for plant {scene.sale.plant.number}"
        case ["discard", slot]:
            return "scrap", f"plant {mover.plants[int(slot)].number}"
        case ["return", fuel]:
            return "give", f"up 1 {fuel}"
        case ["buy", fuel, units]:
            price = scene.fuel_prices[rules.figures.fuels.index(fuel)][int(units) - 1]
            return "buy", f"{units} {fuel} for {price}"
        case ["build", "city", city]:
            name = rules.board.cities[int(city)].name
            return "build", f"in {name} for {scene.build_prices[int(city)]}"
        case ["run", plant, *burnt]:
            mix = [f"{n} {fuel}" for fuel, n in re.findall(r"([a-z]+)(\d)", "".join(burnt))]
            return "run", f"plant {plant}" + (f" on {_joined(mix)}" if mix else "")
    return _passing(scene, mover)


def _passing(scene: Scene, mover: Player) -> tuple[str, str]:
    if scene.task == "choose":
        return "decline", "to buy a plant this round"
    if scene.task == "run":
        figures, powered = scene.rules.figures, f"with {_cities(mover.powered)} powered"
        if any(player.cities >= figures.end_cities for player in scene.players):
            return "finish", powered  # the last round pays no income
        income = figures.income[min(mover.powered, len(figures.income) - 1)]
        return "finish", f"{powered}, for an income of {income}"
    return "finish", "buying fuel" if scene.task == "buy" else "building"


def _price_paid(before: Scene, action: str, plant: int) -> int:
    """From the bids, since the buyer's money may be hidden."""
    if action.startswith("bid_"):
        return int(action.removeprefix("bid_"))
    if before.sale:
        return before.sale.bid + (action == "increase_bid")
    return before.minimum_bid(plant)


def _cities(count: int) -> str:
    return "1 city" if count == 1 else f"{count} cities"


def _ordinal(number: int) -> str:
    return f"{number}{({1: 'st', 2: 'nd', 3: 'rd'}).get(number, 'th')}"


def _joined(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
