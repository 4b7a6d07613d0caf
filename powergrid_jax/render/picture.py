"""The whole table as one SVG picture."""

from powergrid_jax.render import layout, panels, pieces, svg, words
from powergrid_jax.render import map as maps
from powergrid_jax.render.scene import Scene

_GAP, _TOP = 8, 48
WIDTH = layout.WIDTH + panels.WIDTH + 3 * _GAP
HEIGHT = _TOP + layout.HEIGHT + panels.PLAYER_HEIGHT + 2 * _GAP


class Picture(str):
    """The text of an SVG file, which a notebook shows as a picture."""

    def _repr_svg_(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        return f"<a picture of the table: {len(self):,} characters of SVG>"


def draw(scene: Scene) -> Picture:
    return Picture(frame(parts(scene), f"{words.game(scene)}. {words.moment(scene)}"))


def frame(contents: list[str], about: str) -> str:
    """It has no ids and no style sheet, so that several can share a page."""
    return svg.element(
        "svg",
        *contents,
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {WIDTH} {HEIGHT}",
        width=WIDTH,
        style="max-width:100%;height:auto",
        font_family=svg.FONT,
        fill=pieces.INK,
        role="img",
        aria_label=about,
    )


def parts(scene: Scene) -> list[str]:
    """Equally many at every move of a game, and most stay the same from one move to the next."""
    board, drafting = scene.rules.board, scene.phase == "draft"
    shown = frozenset(range(len(board.regions))) if drafting else scene.regions
    prices = scene.build_prices if scene.task == "build" else {}
    on_map = [
        maps.background(board, scene.regions, drafting),
        *maps.cities(board, shown, scene.houses, scene.step, prices),
    ]
    drawn = [
        svg.rect(0, 0, WIDTH, HEIGHT, rx=12, fill=pieces.PAPER),
        _heading(scene),
        *(svg.at(_GAP, _TOP, part) for part in on_map),
    ]

    y = _TOP
    for height, contents in (
        (panels.MARKET_HEIGHT, [panels.plant_market(scene)]),
        (panels.SALE_HEIGHT, [panels.sale(scene)]),
        (panels.FUEL_HEIGHT, panels.fuel_market(scene)),
        (panels.FIGURES_HEIGHT, [panels.figures_card(scene.rules.figures)]),
    ):
        drawn += [svg.at(layout.WIDTH + 2 * _GAP, y, part) for part in contents]
        y += height + _GAP

    pitch = (WIDTH - _GAP) / len(scene.players)
    for place, seat in enumerate(scene.turn_order):
        panel = panels.player(scene, scene.players[seat], pitch - _GAP)
        drawn.append(svg.at(_GAP + place * pitch, y, panel))
    return drawn


def _heading(scene: Scene) -> str:
    left, right = 2 * _GAP, WIDTH - 2 * _GAP
    moment = words.moment(scene)
    after = left + svg.width(moment, 19, bold=True) + 20
    return (
        svg.fitted(left, 25, moment, WIDTH, 19, bold=True)
        + svg.fitted(after, 25.5, words.headline(scene), right - 330 - after, 17)
        + svg.fitted(right, 26, words.game(scene), 320, anchor="end", fill=pieces.MUTED)
    )
