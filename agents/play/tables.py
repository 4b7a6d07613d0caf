"""The New game form: what it offers, and the game that an answer asks for."""

import functools
from collections.abc import Mapping
from typing import Any

import powergrid_jax as pg
from powergrid_jax._io.entries import Entry
from powergrid_jax.power_grid.render.words import BOARDS, EDITIONS, board_title

from .levels import DEFAULT_LEVEL, LEVELS

PRINTED_GAME: dict[str, Any] = {"rules": "recharged", "bids": "any"}  # what a person expects
PAPERS_BOARD = "north-america"
FIELDS = ("rules", "board", "players", "level", "bids", "money", "regions")


@functools.cache
def offers() -> dict[str, Any]:
    printed = sorted(set(BOARDS) - {PAPERS_BOARD}, key=lambda name: (name != "usa", name))
    return {
        "editions": [
            {
                "rules": rules,
                **edition._asdict(),
                "boards": [
                    (b, board_title(b)) for b in ([PAPERS_BOARD] if rules == "paper" else printed)
                ],
                "players": list(range(3 if rules == "paper" else 2, 7)),
            }
            for rules, edition in EDITIONS.items()
        ],
        "levels": [(name, level.label) for name, level in LEVELS.items()],
    }


def answer_for(env: pg.Env | None, level: str) -> dict[str, str]:
    """What the form shows at first: the game that was played last, or else the printed one."""
    settings = (env or pg.make(**PRINTED_GAME)).settings
    return {
        "rules": settings["rules"],
        "board": settings["board"] if isinstance(settings["board"], str) else "",
        "players": str(settings["num_players"]),
        "level": level if level in LEVELS else DEFAULT_LEVEL,
        "bids": settings["bids"],
        "money": "secret" if settings["hidden_money"] else "open",
        "regions": "draft" if settings["regions"] == "draft" else "random",
    }


def read_answer(answer: Mapping[str, str]) -> tuple[pg.Env, str]:
    """The game and the level. A request never names a file."""

    def chosen(field: str, *valid: str) -> str:
        return Entry(answer[field]).choice(field, valid)

    env = pg.make(
        answer["rules"],
        chosen("board", *BOARDS),
        int(chosen("players", *"23456")),
        bids=answer["bids"],
        hidden_money=chosen("money", "open", "secret") == "secret",
        regions=chosen("regions", "random", "draft"),
    )
    return env, chosen("level", *LEVELS)
