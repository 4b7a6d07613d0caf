"""All that the page is told: only what the person could see at a table."""

from typing import Any

import numpy as np

from powergrid_jax.power_grid.render import narration, table
from powergrid_jax.power_grid.render.scene import Scene, look

from .game import Game
from .running import best_plan


def view(game: Game) -> dict[str, Any]:
    scene = look(game.state, game.seat, game.names, game.env.changed_figures)
    return {
        "game": table.game(scene),
        "position": table.position(scene),
        "seat": game.seat,
        "over": game.over,
        "won": game.seat in game.env.winners(game.state),
        "can_undo": game.can_undo,
        "can_redo": game.can_redo,
        "raising": game.bid_limit > 0,
        "turn": _turn(game, scene) if game.persons_turn else None,
        "log": [
            {key: getattr(move, key) for key in ("seat", "action", "piece", "text", "round")}
            for move in game.moves
        ],
    }


def _turn(game: Game, scene: Scene) -> dict[str, Any]:
    state, person = game.state, scene.players[game.seat]
    legal = np.flatnonzero(state.legal_action_mask).tolist()
    return {
        "task": scene.task,
        "money": person.money,
        "cities": person.cities,
        "fuelled": int(np.asarray(state.fuelled_capacity)[game.seat]),
        "plant": int(state.auction_plant),
        "bid": int(state.auction_bid),
        "best": _best_run(game, scene) if scene.task == "run" else None,
        "choices": [_choice(game, scene, action) for action in legal],
    }


def _choice(game: Game, scene: Scene, action: int) -> dict[str, Any]:
    meaning = game.env.action_meanings[action]
    return {
        "action": game.env.action_names[action],
        "kind": meaning.kind,
        "number": meaning.amount or meaning.units,
        "fuel": meaning.fuel,
        "piece": table.piece(scene, meaning),
        "text": narration.propose(scene, meaning),
        "price": scene.price(meaning),
        # The map shows the price of the usual way to build in a city, if there is one.
        "second_way": meaning.kind != "build" and meaning.city in scene.build_prices,
    }


def _best_run(game: Game, scene: Scene) -> str | None:
    """None if it is best to run nothing more."""
    plan = best_plan(game.env, game.state)
    runs = [game.env.action_meanings[run] for run in plan.runs]
    return narration.propose_runs(scene, runs, plan.powered) if runs else None
