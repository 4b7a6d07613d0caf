"""Draws what lies beside the map: both markets, the auction, the figures and the players."""

import functools
import itertools

from powergrid_jax.render import pieces, svg, words
from powergrid_jax.render.pieces import FAINT, HIGHLIGHT, INK, MUTED, RULE, WHITE
from powergrid_jax.render.scene import Player, Scene
from powergrid_jax.rules.figures import Figures

WIDTH = 344
MARKET_HEIGHT, SALE_HEIGHT, FUEL_HEIGHT, FIGURES_HEIGHT, PLAYER_HEIGHT = 202, 96, 232, 136, 142
_PAD = 11


def plant_market(scene: Scene) -> str:
    pile = "Step 3 card drawn" if scene.step3_drawn else f"{scene.pile_size} in the pile"
    drawn = [_panel(MARKET_HEIGHT, "Plant market", pile)]
    if not scene.market:
        drawn.append(svg.text(WIDTH / 2, 108, "No plants are left", anchor="middle", fill=MUTED))
    for place, plant in enumerate(scene.market):
        x, y = _PAD + place % 4 * (pieces.CARD_WIDTH + 6), 32 + place // 4 * 84
        offered = plant.number in scene.on_offer
        card = pieces.card(plant, scene.rules.figures.fuels)
        drawn.append(svg.at(x, y, card, opacity=None if offered else 0.55, data_plant=plant.number))
        note = f"from {scene.minimum_bid(plant.number)}" if offered else "future"
        if scene.sale and scene.sale.plant == plant:
            note = "at auction"
        marked = note == "at auction" or plant.number == scene.discount
        if marked:
            drawn.append(svg.rect(x + 4, y + 68, 68, 14, rx=7, fill=HIGHLIGHT))
        ink = INK if offered else MUTED
        drawn.append(svg.text(x + 38, y + 75, note, 11, anchor="middle", bold=marked, fill=ink))
    return "".join(drawn)


def sale(scene: Scene) -> str:
    if not scene.sale:
        idle = svg.text(WIDTH / 2, 56, "No plant is at auction", anchor="middle", fill=MUTED)
        return _panel(SALE_HEIGHT, "Auction") + idle
    plant, bid, leader, bidders = scene.sale
    standing = "No bid yet" if leader is None else f"{bid} by {scene.players[leader].name}"
    return "".join(
        [
            _panel(SALE_HEIGHT, "Auction", fill="#fff8e1"),
            svg.at(_PAD, 30, pieces.small_card(plant, scene.rules.figures.fuels)),
            svg.fitted(68, 44, standing, WIDTH - 80, 18, bold=True),
            svg.text(68, 73, "Still in:", fill=MUTED),
            *(pieces.house(134 + 24 * i, 72, seat, 1.15) for i, seat in enumerate(bidders)),
        ]
    )


@functools.lru_cache(maxsize=1024)
def fuel_row(name: str, prices: tuple[int, ...], on_sale: int, refill: int) -> str:
    """The ladder of prices: under each price, how many units are left at it."""
    spaces = [(price, len(list(units))) for price, units in itertools.groupby(prices)]
    width = (WIDTH - 2 * _PAD) / len(spaces)
    drawn = [
        pieces.token(_PAD + 6, 7, name),
        svg.text(_PAD + 17, 7, name.capitalize(), bold=True),
        svg.text(
            WIDTH - _PAD, 7, f"{on_sale} on sale, refill {refill}", 11, anchor="end", fill=MUTED
        ),
    ]
    sold = len(prices) - on_sale
    for place, (price, room) in enumerate(spaces):
        x, left = _PAD + (place + 0.5) * width, room - min(max(sold, 0), room)
        sold -= room
        drawn.append(svg.rect(x - width / 2 + 1, 17, width - 2, 28, rx=4, fill=pieces.PAPER))
        ink = INK if left else FAINT
        drawn.append(svg.text(x, 25, price, 11, anchor="middle", bold=bool(left), fill=ink))
        pitch = min(10, (width - 4) / room)
        for unit in range(left):
            drawn.append(pieces.token(x + (unit - (left - 1) / 2) * pitch, 38, name, pitch / 12.5))
    return "".join(drawn)


def fuel_market(scene: Scene) -> list[str]:
    figures = scene.rules.figures
    rows = zip(figures.fuels, figures.fuel_prices, scene.fuel_market, scene.refill, strict=True)
    return [
        _panel(FUEL_HEIGHT, "Fuel market", "units at each price"),
        *(svg.at(0, 29 + 50 * i, fuel_row(*row), data_fuel=row[0]) for i, row in enumerate(rows)),
    ]


@functools.lru_cache(maxsize=32)
def figures_card(figures: Figures) -> str:
    houses = ", ".join(map(str, figures.house_costs))
    goals = f"Houses cost {houses}. Step 2 at {figures.step2_cities} cities, the end at "
    drawn = [
        _panel(FIGURES_HEIGHT, "Income", "by cities powered"),
        svg.fitted(_PAD, 121, f"{goals}{figures.end_cities}.", WIDTH - 2 * _PAD, 11.5, fill=MUTED),
    ]
    width = (WIDTH - 2 * _PAD) / 11
    for cities, income in enumerate(figures.income[:22]):
        x, y = _PAD + (cities % 11 + 0.5) * width, 31 + cities // 11 * 39
        drawn.append(svg.rect(x - width / 2 + 1, y, width - 2, 35, rx=4, fill=pieces.PAPER))
        drawn.append(svg.text(x, y + 10, cities, 10.5, anchor="middle", fill=MUTED))
        drawn.append(svg.text(x, y + 25, income, 11.5, anchor="middle", bold=True))
    return "".join(drawn)


def player(scene: Scene, player: Player, width: float) -> str:
    figures, marked = scene.rules.figures, player.seat == scene.mover or player.place == 1
    status = words.status(scene, player)
    return _holdings(player, status, marked, figures.fuels, figures.max_plants, width)


@functools.lru_cache(maxsize=256)
def _holdings(
    player: Player, status: str, marked: bool, fuels: tuple[str, ...], max_plants: int, width: float
) -> str:
    status_width = svg.width(status, 11, marked)
    edge = pieces.SEAT_COLOURS[player.seat] if marked else RULE
    money = "?" if player.money is None else player.money
    numbers = {"money": money, "cities": player.cities, "capacity": player.capacity}
    if player.place:
        numbers = {"powered": player.powered, "money": money, "cities": player.cities}
    drawn = [
        svg.rect(
            0, 0, width, PLAYER_HEIGHT, rx=10, fill=WHITE, stroke=edge, stroke_width=1 + 2 * marked
        ),
        pieces.house(_PAD + 10, 17, player.seat, 1.25),
        svg.fitted(38, 18, player.name, width - 56 - status_width, 15, bold=True),
        svg.fitted(width - _PAD, 18, status, width, 11, anchor="end", bold=marked, fill=MUTED),
    ]
    # A wide panel has room for the fuel beside the figures; a narrow one squeezes the figures.
    column = min(64, (width - 2 * _PAD - 72) / 3)
    for place, (name, number) in enumerate(numbers.items()):
        x = _PAD + (place + 0.5) * column
        size = min(18, 1.2 * column / len(str(number)))
        drawn.append(svg.text(x, 45, number, size, anchor="middle", bold=True))
        drawn.append(
            svg.fitted(x, 62, name, width, min(11, column / 4), anchor="middle", fill=MUTED)
        )
    for place, (fuel, units) in enumerate(zip(fuels, player.fuel, strict=True)):
        x, y = min(width - 72, 3 * column + 44) + place % 2 * 35, 43 + place // 2 * 17
        held = pieces.token(x, y, fuel, 0.95) + svg.text(x + 9, y, units, bold=bool(units))
        drawn.append(
            svg.group(svg.tooltip(f"{units} {fuel}"), held, opacity=None if units else 0.3)
        )

    slots = max(max_plants, len(player.plants))
    pitch = min(pieces.SMALL_CARD_WIDTH + 6, (width - 2 * _PAD + 2) / slots)
    for slot in range(slots):
        x, y = _PAD + slot * pitch, 75
        if slot >= len(player.plants):
            plot = pieces.SMALL_CARD_WIDTH, pieces.SMALL_CARD_HEIGHT
            drawn.append(
                svg.rect(x, y, *plot, rx=5, fill="none", stroke=RULE, stroke_dasharray="4")
            )
            continue
        plant = player.plants[slot]
        opacity = 0.4 if plant.number in player.plants_run else None
        card = pieces.small_card(plant, fuels)
        drawn.append(svg.at(x, y, card, opacity=opacity, data_plant=plant.number))
    return svg.group(*drawn, data_seat=player.seat)


def _panel(height: float, title: str, note: str = "", fill: str = WHITE) -> str:
    return (
        svg.rect(0, 0, WIDTH, height, rx=10, fill=fill, stroke=RULE)
        + svg.text(_PAD, 17, title.upper(), 11.5, bold=True, fill=MUTED)
        + (svg.text(WIDTH - _PAD, 17, note, 11, anchor="end", fill=MUTED) if note else "")
    )
