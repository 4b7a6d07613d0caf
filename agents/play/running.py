"""Which plants a player does best to run."""

import itertools
from typing import NamedTuple

import numpy as np

import powergrid_jax as pg


class PlantRuns(NamedTuple):
    runs: list[int]  # actions
    powered: int  # cities, with those of the plants that have run already
    cost: int  # of the fuel


def best_plan(env: pg.Env, state: pg.State) -> PlantRuns:
    """The mover powers as many cities as they can, on the cheapest fuel."""
    seat, meanings = int(state.current_player), env.action_meanings
    held, powers = np.asarray(state.fuel)[seat], np.asarray(env.plant_cards(state).powers)
    cities, powered = np.asarray(state.num_cities)[seat], np.asarray(state.powered)[seat]
    # A unit is worth what it costs to replace, and more than any if none is on sale.
    next_unit = np.asarray(state.fuel_prices)[:, 0]
    worth = np.where(next_unit < 0, max(map(max, env.figures["fuel_prices"])) + 1, next_unit)

    ways: dict[int | None, list[int | None]] = {}  # by plant: not to run it, and each action
    for action in np.flatnonzero(state.legal_action_mask).tolist():
        if meanings[action].kind == "run":
            ways.setdefault(meanings[action].plant, [None]).append(action)

    plans = []
    for choice in itertools.product(*ways.values()):
        runs = [action for action in choice if action is not None]
        burnt = sum((np.array(meanings[run].burns) for run in runs), np.zeros_like(held))
        if (burnt <= held).all():
            total = min(cities, powered + sum(powers[meanings[run].plant] for run in runs))
            plans.append(PlantRuns(runs, int(total), int(burnt @ worth)))
    return min(plans, key=lambda plan: (-plan.powered, plan.cost, len(plan.runs)))
