"""Draws what lies beside the map: both markets, the auction, the figures and the players."""

import functools
import itertools

from powergrid_jax._drawing import svg
from powergrid_jax._drawing.colours import (
    FAINT,
    HIGHLIGHT,
    INK,
    MUTED,
    PAPER,
    RULE,
    SEAT_COLOURS,
    WHITE,
)
from powergrid_jax._drawing.picture import Panel
from powergrid_jax.power_grid.render import pieces, words
from powergrid_jax.power_grid.render.scene import Player, Scene
from powergrid_jax.power_grid.rules.figures import Figures
from powergrid_jax.power_grid.rules.special.showing import Ladder, Notice, Stall

WIDTH = 344
MARKET_HEIGHT, SALE_HEIGHT, FIGURES_HEIGHT = 202, 96, 136
_PLAYER_HEIGHT, _LADDER_HEIGHT, _NOTE_HEIGHT = 154, 50, 16
_PAD = 11
_LADDER_SPACES = 14  # as many prices as fit side by side


def beside_the_map(scene: Scene) -> list[Panel]:
    display = scene.display
    return [
        Panel("plants", WIDTH, MARKET_HEIGHT, [plant_market(scene)]),
        Panel("auction", WIDTH, SALE_HEIGHT, [sale(scene)]),
        *(market(stall, number == 0) for number, stall in enumerate(display.stalls)),
        *map(notice, display.notices),
        Panel(
            "income", WIDTH, FIGURES_HEIGHT, [figures_card(scene.rules.figures, scene.end_cities)]
        ),
    ]


def plant_market(scene: Scene) -> str:
    pile = "Step 3 card drawn" if scene.step3_drawn else f"{scene.pile_size} in the pile"
    drawn = [_panel(MARKET_HEIGHT, "Plant market", pile)]
    if not scene.market:
        drawn.append(svg.text(WIDTH / 2, 108, "No plants are left", anchor="middle", fill=MUTED))
    for place, plant in enumerate(scene.market):
        x, y = _PAD + place % 4 * (pieces.CARD_WIDTH + 6), 32 + place // 4 * 84
        offered = plant.number in scene.on_offer
        barred = offered and plant.number in scene.barred
        card = pieces.card(plant, scene.rules.figures.fuels)
        opacity = None if offered and not barred else 0.55
        drawn.append(svg.at(x, y, card, opacity=opacity, data_plant=plant.number))
        note = f"from {scene.minimum_bid(plant.number)}" if offered else "future"
        if barred:
            note = "barred"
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
    plant, bid, leader, bidders, barred = scene.sale
    standing = "No bid yet" if leader is None else f"{bid} by {scene.players[leader].name}"
    standing = words.in_english(scene, standing)
    drawn = [
        _panel(SALE_HEIGHT, "Auction", fill="#fff8e1"),
        svg.at(_PAD, 30, pieces.small_card(plant, scene.rules.figures.fuels)),
        svg.fitted(60, 44, standing, WIDTH - 72, 18, bold=True),
    ]
    x = 60.0
    for title, seats in (("Still in:", bidders), ("Barred:", barred)):
        if seats:
            drawn.append(svg.text(x, 73, title, fill=MUTED))
            x += svg.width(title, 13) + 15
            drawn += [pieces.house(x + 23 * i, 72, seat, 1.15) for i, seat in enumerate(seats)]
            x += 23 * len(seats)
    return "".join(drawn)


@functools.lru_cache(maxsize=1024)
def fuel_row(ladder: Ladder) -> str:
    """The ladder of prices: under each price, how many units are left at it."""
    name, prices, on_sale = ladder.token, ladder.prices, ladder.tokens
    sold, shut = len(prices) - on_sale, prices[len(prices) - ladder.shut :]
    if len(set(prices)) > _LADDER_SPACES and on_sale:
        prices, sold = prices[sold:], 0
    spaces = [(price, len(list(units))) for price, units in itertools.groupby(prices)]
    spaces = spaces[:_LADDER_SPACES]
    width = (WIDTH - 2 * _PAD) / len(spaces)
    drawn = [
        svg.rect(
            4,
            -2,
            WIDTH - 8,
            _LADDER_HEIGHT,
            rx=6,
            fill="none",
            pointer_events="all",
            data_outline="",
        ),
        pieces.token(_PAD + 6, 7, name),
        svg.text(_PAD + 17, 7, ladder.name.capitalize(), bold=True),
        svg.text(WIDTH - _PAD, 7, ladder.note, 11, anchor="end", fill=MUTED),
    ]
    for place, (price, room) in enumerate(spaces):
        x, left = _PAD + (place + 0.5) * width, room - min(max(sold, 0), room)
        sold -= room
        box = x - width / 2 + 1, 17, width - 2, 28
        drawn.append(svg.rect(*box, rx=4, fill=RULE if price in shut else PAPER))
        if price in shut:
            drawn.append(svg.element("path", d=f"M{x - 7:.1f} 29l14-8", stroke=MUTED))
        ink = INK if left else FAINT
        drawn.append(svg.text(x, 25, price, 11, anchor="middle", bold=bool(left), fill=ink))
        pitch = min(10, (width - 4) / room)
        if left and pitch < 5:  # too many to draw
            drawn.append(svg.text(x, 38, left, 11, anchor="middle", fill=MUTED))
            continue
        for unit in range(left):
            drawn.append(pieces.token(x + (unit - (left - 1) / 2) * pitch, 38, name, pitch / 12.5))
    return "".join(drawn)


def market(stall: Stall, is_usual: bool) -> Panel:
    height = 32 + _LADDER_HEIGHT * len(stall.ladders)
    frame = _panel(height, stall.title, ", ".join(stall.notes) or "units at each price")
    rows = (
        svg.at(0, 29 + _LADDER_HEIGHT * i, fuel_row(ladder), data_fuel=ladder.name)
        for i, ladder in enumerate(stall.ladders)
    )
    return Panel("fuel" if is_usual else "special", WIDTH, height, [frame, *rows])


def notice(shown: Notice) -> Panel:
    height = 50
    frame = _panel(height, shown.title, fill=HIGHLIGHT if shown.urgent else WHITE)
    text = svg.fitted(_PAD, 35, shown.text, WIDTH - 2 * _PAD, bold=shown.urgent)
    return Panel("special", WIDTH, height, [frame + text])


@functools.lru_cache(maxsize=32)
def figures_card(figures: Figures, end_cities: int) -> str:
    houses = ", ".join(map(str, figures.house_costs))
    goals = f"Houses cost {houses}. Step 2 at {figures.step2_cities} cities, the end at "
    drawn = [
        _panel(FIGURES_HEIGHT, "Income", "by cities powered"),
        svg.fitted(_PAD, 121, f"{goals}{end_cities}.", WIDTH - 2 * _PAD, 11.5, fill=MUTED),
    ]
    width = (WIDTH - 2 * _PAD) / 11
    for cities, income in enumerate(figures.income[:22]):
        x, y = _PAD + (cities % 11 + 0.5) * width, 31 + cities // 11 * 39
        drawn.append(svg.rect(x - width / 2 + 1, y, width - 2, 35, rx=4, fill=PAPER))
        drawn.append(svg.text(x, y + 10, cities, 11, anchor="middle", fill=MUTED))
        drawn.append(svg.text(x, y + 25, income, 11.5, anchor="middle", bold=True))
    return "".join(drawn)


def player(scene: Scene, player: Player, width: float) -> str:
    figures, marked = scene.rules.figures, player.seat == scene.mover or player.place == 1
    status = words.status(scene, player)
    notes = tuple(line[player.seat] for line in scene.display.seat_notes)
    return _holdings(player, status, notes, marked, figures.fuels, figures.max_plants, width)


def player_height(scene: Scene) -> int:
    return _PLAYER_HEIGHT + _NOTE_HEIGHT * len(scene.display.seat_notes)


def narrowest_player(figures: Figures) -> int:
    """There is room for one plant too many."""
    return max(4, figures.max_plants + 1) * (pieces.SMALL_CARD_WIDTH + 1) + 8


@functools.lru_cache(maxsize=256)
def _holdings(
    player: Player,
    status: str,
    notes: tuple[str, ...],
    marked: bool,
    fuels: tuple[str, ...],
    max_plants: int,
    width: float,
) -> str:
    edge, thickness = (SEAT_COLOURS[player.seat], 3) if marked else (RULE, 1)
    money = "?" if player.money is None else player.money
    numbers = {"money": money, "cities": player.cities, "capacity": player.capacity}
    if player.place:
        numbers = {"powered": player.powered, "money": money, "cities": player.cities}
    outline = 1.5, 1.5, width - 3, _PLAYER_HEIGHT + _NOTE_HEIGHT * len(notes) - 3
    drawn = [
        svg.rect(*outline, rx=10, fill=WHITE, stroke=edge, stroke_width=thickness),
        pieces.house(_PAD + 9, 20, player.seat, 1.25),
        svg.fitted(37, 14, player.name, width - 44, 14, bold=True),
        svg.text(37, 28, status, 11, bold=marked, fill=MUTED),
    ]
    inner = min(width - 12, 216)
    for place, (name, number) in enumerate(numbers.items()):
        x, size = 6 + (place + 0.5) * inner / 3, 17 if len(str(number)) < 5 else 11
        drawn.append(svg.text(x, 46, number, size, anchor="middle", bold=True))
        drawn.append(svg.text(x, 61, name, 11, anchor="middle", fill=MUTED))
    for place, (fuel, units) in enumerate(zip(fuels, player.fuel, strict=True)):
        x = (place + 0.5) * inner / len(fuels) - 1
        held = pieces.token(x, 78, fuel, 0.95) + svg.text(x + 9, 78, units, bold=bool(units))
        drawn.append(
            svg.group(svg.tooltip(f"{units} {fuel}"), held, opacity=None if units else 0.3)
        )

    slots = max(max_plants, len(player.plants))
    pitch = min(inner / 3, (width - 8) / slots)
    for slot in range(slots):
        x, y = 4 + (slot + 0.5) * pitch - pieces.SMALL_CARD_WIDTH / 2, 89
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
    for line, note in enumerate(notes):
        y = _PLAYER_HEIGHT + 3 + _NOTE_HEIGHT * line
        drawn.append(svg.fitted(_PAD, y, note, width - 2 * _PAD, 11.5))
    return svg.group(*drawn, data_seat=player.seat)


def _panel(height: float, title: str, note: str = "", fill: str = WHITE) -> str:
    return (
        svg.rect(0.5, 0.5, WIDTH - 1, height - 1, rx=10, fill=fill, stroke=RULE)
        + svg.text(_PAD, 17, title.upper(), 11.5, bold=True, fill=MUTED)
        + (svg.text(WIDTH - _PAD, 17, note, 11, anchor="end", fill=MUTED) if note else "")
    )
