"""All that the page is told: only what the person could see at a table."""

from typing import Any

import numpy as np

import powergrid_jax as pg
from powergrid_jax import render

from .game import Game

_LOG_LENGTH = 300


def view(game: Game) -> dict[str, Any]:
    env, state = game.env, game.state
    return {
        "picture": env.render(state, seat=game.seat, players=game.names),
        "seat": game.seat,
        "over": game.over,
        "won": game.seat in env.winners(state),
        "can_undo": game.can_undo,
        "turn": _turn(game) if game.persons_turn else None,
        "log": [
            {"seat": move.seat, "action": move.action, "text": move.text, "round": move.round}
            for move in game.moves[-_LOG_LENGTH:]
        ],
    }


def _turn(game: Game) -> dict[str, Any]:
    state, seat = game.state, game.seat
    prices = _prices(game.env, state)
    return {
        "task": pg.TASKS[state.task],
        "round": int(state.round),
        "money": int(np.asarray(state.money)[seat]),
        "cities": int(np.asarray(state.num_cities)[seat]),
        "fuelled": int(np.asarray(state.fuelled_capacity)[seat]),
        "plant": int(state.auction_plant),
        "bid": int(state.auction_bid),
        "choices": [
            {"action": action, "text": text, "price": prices.get(action)}
            for action, text in render.legal_moves(state).items()
        ],
    }


def _prices(env: pg.Env, state: pg.State) -> dict[str, int]:
    """Of the actions that buy fuel or build."""
    building = np.asarray(state.routes)[int(state.current_player)] + np.asarray(state.house_prices)
    return {f"build_city_{city}": price for city, price in enumerate(building.tolist())} | {
        f"buy_{fuel}_{units}": price
        for fuel, prices in zip(env.fuels, state.fuel_prices.tolist(), strict=True)
        for units, price in enumerate(prices, start=1)
    }
