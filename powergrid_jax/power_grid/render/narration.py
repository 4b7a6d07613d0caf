"""Moves in plain words: as they are offered, and as they were played with all that followed."""

from collections.abc import Iterator, Sequence

from powergrid_jax._io.entries import joined
from powergrid_jax.power_grid.render import words
from powergrid_jax.power_grid.render.scene import Player, Scene
from powergrid_jax.power_grid.rules.actions import Meaning
from powergrid_jax.power_grid.rules.special.telling import (
    AfterMarket,
    AfterStep,
    Played,
    cities,
    mix,
    plants,
)

_PAST = {
    **{"bid": "bid", "build": "built", "buy": "bought", "choose": "chose", "run": "ran"},
    **{"decline": "declined", "drop": "dropped", "finish": "finished", "give": "gave"},
    **{"open": "opened", "pick": "picked", "scrap": "scrapped", "take": "took"},
}


def propose(scene: Scene, action: Meaning) -> str:
    """A legal action as an order, with its price: "Build in Boston for 17"."""
    match action:
        case Meaning("auction", plant=int(plant)) if _last_to_choose(scene):
            return f"Buy plant {plant} for {scene.minimum_bid(plant)}"
        case Meaning("auction", plant=int(plant)) if scene.rules.any_bids:
            return f"Choose plant {plant}, and bid at least {scene.minimum_bid(plant)}"
        case Meaning("pass_round") if scene.task == "run":
            return f"Finish with {_outcome(scene, _mover(scene).powered)}"
    verb, rest = _move(scene, action)
    return f"{verb.capitalize()} {rest}"


def propose_runs(scene: Scene, runs: Sequence[Meaning], powered: int) -> str:
    """A whole turn in the bureaucracy as an order."""
    numbers = [run.plant for run in runs if run.plant]
    burnt = tuple(map(sum, zip(*(run.burns for run in runs if run.burns), strict=True)))
    fuel = f" on {mix(scene.rules.figures.fuels, burnt)}" if any(burnt) else ""
    return f"Run {plants(numbers)}{fuel}: {_outcome(scene, powered)}"


def _outcome(scene: Scene, powered: int) -> str:
    """Of a turn in the bureaucracy: "2 cities powered, for an income of 33"."""
    told = f"{cities(powered)} powered"
    if _last_round(scene):
        return told
    return f"{told}, for an income of {scene.incomes[powered]}"


def report(before: Scene, action: Meaning, after: Scene) -> str:
    """A move that was played, and what followed from it."""
    played = Played(
        rules=before.rules,
        names=tuple(player.name for player in before.players),
        action=action,
        before=before.table,
        after=after.table,
        barred=tuple(player.barred for player in before.players),
        offered=before.on_offer,
        put_under=_put_under(before, after),
        owners=before.houses,
        arrays=before.arrays,
    )
    special = [said for rule in before.special for said in rule.narrate(played)]
    sentences = [
        _deed(before, action),
        *_holdings(before, action, after),
        *_ends(before, played),
        *(said for said in special if type(said) is str),
        *_steps(before, played, after),
        *(said for said in special if isinstance(said, AfterStep)),
        *_market(before, played, after),
        *(said for said in special if isinstance(said, AfterMarket)),
    ]
    if after.mover is None:
        sentences += [*_why_over(after), words.headline(after)]
    return " ".join(f"{words.in_english(after, sentence)}." for sentence in sentences)


def _mover(scene: Scene) -> Player:
    if scene.mover is None:
        raise ValueError("the game is over, and has no more moves")
    return scene.players[scene.mover]


def _last_to_choose(scene: Scene) -> bool:
    return sum(player.waiting for player in scene.players) == 1


def _most_cities(scene: Scene) -> int:
    return max(player.cities for player in scene.players)


def _last_round(scene: Scene) -> bool:
    return _most_cities(scene) >= scene.end_cities


def _deed(scene: Scene, action: Meaning) -> str:
    mover = _mover(scene)
    if action.kind == "pass_bid" and scene.sale and mover.seat in scene.sale.barred:
        return f"{mover.name} could not bid for plant {scene.sale.plant.number}"
    verb, rest = _move(scene, action)
    return f"{mover.name} {_PAST.get(verb, f'{verb}ed')} {rest}"


def _move(scene: Scene, action: Meaning) -> tuple[str, str]:
    """A verb, and the rest of the sentence."""
    mover, rules, sale = _mover(scene), scene.rules, scene.sale
    fuels = rules.figures.fuels
    match action:
        case Meaning("pick_region", region=int(region)):
            return "pick", f"the region {rules.board.regions[region]}"
        case Meaning("auction", plant=int(plant)) if rules.any_bids:
            return "choose", f"plant {plant}"
        case Meaning("auction", plant=int(plant)):
            return "open", f"the bidding for plant {plant} at {scene.minimum_bid(plant)}"
        case Meaning("increase_bid" | "bid") if sale:
            return "bid", f"{action.amount or sale.bid + 1} for plant {sale.plant.number}"
        case Meaning("pass_bid") if sale and sale.leader == mover.seat:
            return "take", f"plant {sale.plant.number} unopposed"
        case Meaning("pass_bid") if sale:
            return "drop", f"out of the bidding for plant {sale.plant.number}"
        case Meaning("discard", slot=int(slot)):
            return "scrap", f"plant {mover.plants[slot].number}"
        case Meaning("return_fuel", fuel=int(fuel)):
            return "give", f"up 1 {fuels[fuel]}"
        case Meaning("buy", fuel=int(fuel), units=int(units)):
            return "buy", f"{units} {fuels[fuel]} for {scene.price(action)}"
        case Meaning("build", city=int(city)):
            return "build", f"in {rules.board.cities[city].name} for {scene.price(action)}"
        case Meaning("run", plant=int(plant), burns=tuple(burns)):
            return "run", f"plant {plant}" + (f" on {mix(fuels, burns)}" if any(burns) else "")
    if offer := scene.offer(action):
        return offer.verb, offer.rest
    if scene.task == "choose":
        return "decline", "to buy a plant this round"
    if scene.task == "run" and rules.printed:
        return "finish", f"with {_outcome(scene, mover.powered)}"
    if scene.task == "run":  # the paper's rules pay all together, as the round ends
        return "finish", f"with {cities(mover.powered)} powered"
    return "finish", "buying fuel" if scene.task == "buy" else "building"


def _holdings(before: Scene, action: Meaning, after: Scene) -> Iterator[str]:
    for old, new in zip(before.players, after.players, strict=True):
        for plant in set(new.all_plants) - set(old.all_plants):
            price = _price_paid(before, action, plant.number)
            yield f"{new.name} got plant {plant.number} for {price}"
        if action.kind == "discard" and old.fuel != new.fuel:
            lost = tuple(had - has for had, has in zip(old.fuel, new.fuel, strict=True))
            yield f"That left no room for {mix(before.rules.figures.fuels, lost)}"


def _price_paid(before: Scene, action: Meaning, plant: int) -> int:
    """From the bids, since the buyer's money may be hidden."""
    if not before.sale:
        return before.minimum_bid(plant)
    if action.kind == "increase_bid":
        return before.sale.bid + 1
    return action.amount or before.sale.bid


def _ends(before: Scene, played: Played) -> Iterator[str]:
    """What came with the end of a phase."""
    rules = before.rules
    if played.ended("auction") and not played.after.buyers.members():
        yield "Nobody bought a plant this round"
    if not played.ended("bureaucracy"):
        return
    if _last_round(before):
        yield "The last round pays no income"
        return
    if not rules.printed:
        gains = (
            new - old for old, new in zip(played.before.money, played.after.money, strict=True)
        )
        paid = (f"{gain} to {name}" for name, gain in zip(played.names, gains, strict=True))
        yield f"Income was paid: {joined(paid)}"
        if any(money == rules.figures.money_cap for money in played.after.money):
            yield f"Nobody may hold more than {rules.figures.money_cap}"
    yield f"Round {before.round} ended"


def _numbers(scene: Scene) -> set[int]:
    return {plant.number for plant in scene.market}


def _put_under(before: Scene, after: Scene) -> tuple[int, ...]:
    if before.rules.printed:
        old, new = (set(scene.table.market.pile.under.members()) for scene in (before, after))
        return tuple(new - old)
    # The paper's pile keeps no note of which plants went under it.
    buries = after.table.round > before.table.round and before.step < 3
    return tuple(sorted(_numbers(before) - _numbers(after))[-1:]) if buries else ()


def _steps(before: Scene, played: Played, after: Scene) -> Iterator[str]:
    most, needed = _most_cities(after), before.rules.figures.step2_cities
    is_enough = most >= needed and played.ended("build")
    reaches_step3 = before.step < after.step == 3
    if before.step == 1 < after.step and (after.step == 2 or (is_enough and before.rules.printed)):
        yield f"A player has {cities(most)}, so Step 2 began" if most >= needed else "Step 2 began"
    if (after.step3_drawn or reaches_step3) and not before.step3_drawn:
        yield "The Step 3 card came up"
    if reaches_step3 and played.changed_to_step2 and not is_enough:
        yield "Step 2 had not begun, so its change came first"
    if reaches_step3:
        yield "Step 3 began"


def _why_over(scene: Scene) -> Iterator[str]:
    if not scene.truncated and _most_cities(scene) >= scene.rules.figures.end_cities:
        yield f"A player has {cities(_most_cities(scene))}, which ends the game"


def _market(before: Scene, played: Played, after: Scene) -> Iterator[str]:
    """Each plant that left the market unsold, or came up."""
    owned = {plant.number for player in after.players for plant in player.all_plants}
    owned |= {plant for rule in after.special for plant in rule.own_plants(after.table)}
    drawn = before.face_down - after.face_down
    scrapped = (_numbers(before) | drawn) - _numbers(after) - owned - set(played.put_under)
    by_reason: dict[str, list[int]] = {}
    for plant in sorted(scrapped):
        by_reason.setdefault(_why_scrapped(before, played, after, plant), []).append(plant)
    for reason, numbers in by_reason.items():
        verb = "was" if len(numbers) == 1 else "were"
        yield f"{plants(numbers).capitalize()} {verb} scrapped{reason}"
    if played.put_under:
        yield f"{plants(played.put_under).capitalize()} went under the pile"
    if new := _numbers(after) - _numbers(before):
        yield f"{plants(new).capitalize()} came up"


def _why_scrapped(before: Scene, played: Played, after: Scene, plant: int) -> str:
    """Empty where an earlier sentence has given the cause."""
    rules, most = before.rules, _most_cities(after)
    if rules.figures.obsolete_plants and plant <= most:
        return f", since a player has {cities(most)}"
    if rules.printed and plant == before.discount and played.ended("auction"):
        return ", since nobody bought it at the discount"
    if rules.printed and plant < before.discount and before.discount in _numbers(after):
        return " with the discount token, since it came up below the discounted plant"
    return ""
