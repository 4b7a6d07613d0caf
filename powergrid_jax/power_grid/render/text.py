"""The table as text, for terminals and logs. All but the names in it is ASCII."""

from powergrid_jax._drawing.text import Text, from_lines, row, wrapped
from powergrid_jax.power_grid.render import words
from powergrid_jax.power_grid.render.scene import Player, Scene
from powergrid_jax.power_grid.rules.houses import TRUST
from powergrid_jax.power_grid.rules.plants import Plant
from powergrid_jax.power_grid.rules.special.showing import Stall


def write(scene: Scene) -> Text:
    rules, fuels = scene.rules, scene.rules.figures.fuels
    offered = [plant for plant in scene.market if plant.number in scene.on_offer]
    future = [plant for plant in scene.market if plant not in offered]
    pile = [f"{scene.pile_size} cards"]
    if scene.step3_drawn:
        pile.append("Step 3 card drawn")
    usual, *other_stalls = scene.display.stalls
    kinds = (fuels.index(ladder.token) for ladder in usual.ladders)
    on_sale = (_on_sale(fuels[f], scene.fuel_market[f], scene.fuel_prices[f]) for f in kinds)
    lines = [
        f"{words.moment(scene, ', ')} - {words.game(scene)}",
        words.headline(scene),
        "",
        *row("Regions", rules.board.region_names(scene.regions)),
        *row("On offer", (_plant(scene, plant) for plant in offered)),
        *row("Future", (_plant(scene, plant) for plant in future)),
        *row("Pile", pile),
        *row("Fuel", [*on_sale, *usual.notes]),
    ]
    for stall in other_stalls:
        lines += wrapped("", f"{stall.title}: {_stall(stall)}")
    for notice in scene.display.notices:
        lines += wrapped("", f"{notice.title}: {notice.text}")
    if scene.sale:
        plant, bid, leader, bidders, barred = scene.sale
        standing = "no bid yet" if leader is None else f"{bid} by {scene.players[leader].name}"
        lines += row("Auction", [_plant(scene, plant), standing])
        lines += row("Still in", (scene.players[seat].name for seat in bidders))
        if barred:
            lines += row("Barred", (scene.players[seat].name for seat in barred))
    if scene.task == "build":
        by_price = sorted(scene.build_prices.items(), key=lambda item: item[1])
        lines += row("To build", (f"{rules.board.cities[c].name} {p}" for c, p in by_price))
        if offers := scene.city_offers.values():
            lines += row("Or", (f"{offer.verb} {offer.rest}" for offer in offers))
    for seat in scene.turn_order:
        lines += ["", *_player(scene, scene.players[seat])]
    if trust := [rules.board.city_names[c] for c, own in enumerate(scene.houses) if TRUST in own]:
        lines += ["", "The Trust", *row("  Cities", trust)]
    if sentences := words.board_rules(scene):
        lines += ["", *wrapped("Rules", " ".join(sentences))]
    return from_lines(lines)


def _player(scene: Scene, player: Player) -> list[str]:
    money = "hidden" if player.money is None else player.money
    power = f"powered {player.powered}" if player.place else f"capacity {player.capacity}"
    held = zip(player.fuel, scene.rules.figures.fuels, strict=True)
    cities = zip(scene.rules.board.cities, scene.houses, strict=True)
    notes = [line[player.seat] for line in scene.display.seat_notes if line[player.seat]]
    return [
        f"{player.name} ({words.status(scene, player)}): "
        f"money {money}, cities {player.cities}, {power}",
        *row("  Plants", (_plant(scene, plant) for plant in player.plants)),
        *(wrapped("", "; ".join(notes)) if notes else ()),
        *row("  Fuel", (f"{units} {fuel}" for units, fuel in held if units)),
        *row("  Cities", (city.name for city, owners in cities if player.seat in owners)),
    ]


def _plant(scene: Scene, plant: Plant) -> str:
    fuels = "/".join(scene.rules.figures.fuels[fuel] for fuel in plant.fuels)
    needs = f"{plant.needs} {fuels}" if fuels else "no fuel"
    discount = " from 1" if plant.number == scene.discount else ""
    barred = " barred" if plant.number in scene.barred and plant in scene.market else ""
    card = f"{needs} -> {plant.powers}"
    if purpose := plant.purpose:
        card = f"{purpose.name}, {purpose.verb} {purpose.amount}"
    return f"{plant.number} ({card}){discount}{barred}"


def _stall(stall: Stall) -> str:
    if not stall.sells_fuel:
        return "; ".join(f"{ladder.tokens} tokens, {ladder.note}" for ladder in stall.ladders)
    rows = (
        _on_sale(ladder.token, ladder.tokens, ladder.prices[len(ladder.prices) - ladder.tokens :])
        for ladder in stall.ladders
    )
    return ", ".join([*rows, *stall.notes])


def _on_sale(fuel: str, units: int, prices: tuple[int, ...]) -> str:
    return f"{units} {fuel}" + (f" from {prices[0]}" if prices else "")
