"""Scripted agents say what they want. This turns that into an action, and always a legal one."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

import powergrid_jax as pg
from powergrid_jax._xla.states import inlined
from powergrid_jax.core.agent import Agent, check_one_game

from .view import UNAVAILABLE, View

NO_CITY = -1
_PLANT_NUMBERS = 64
_MAX_UNITS = 9

_Seen = TypeVar("_Seen", bound=View)


def usual_kind(kind: str) -> str:
    """Of an action that a special rule brings."""
    return {"buy_north": "buy", "jump": "build"}.get(kind, kind)


class ChoicesByTask(NamedTuple):
    """An answer to every task. Only that for the present one is used. S: slots. F: fuels."""

    plant: jax.Array  # int32: the plant to auction, or 0 to decline
    bid_limit: jax.Array  # the most to pay for the plant under the hammer
    discard: jax.Array  # int32: a slot
    fuel: jax.Array  # int32[F]: units still to buy
    city: jax.Array  # int32: where to build next, or NO_CITY
    run: jax.Array  # bool[S]: the slots to run in this bureaucracy


class ActionTable:
    """The index of each action, by what it does; -1 where there is none."""

    def __init__(self, env: pg.Env) -> None:
        self._env, self.index = env, {name: i for i, name in enumerate(env.action_names)}
        meanings = env.action_meanings
        self.auction = np.full(_PLANT_NUMBERS, -1, np.int32)  # by plant number
        self.buy = np.full((len(env.fuels), _MAX_UNITS), -1)  # by fuel, then units less 1
        for action, meaning in enumerate(meanings):
            if meaning.kind == "auction":
                self.auction[meaning.plant] = action
            elif meaning.kind == "buy" and meaning.units:
                self.buy[meaning.fuel, meaning.units - 1] = action
        # A purchase in the north, or a jump, stands in for the usual action that does the same.
        usual = {meaning: action for action, meaning in enumerate(meanings)}
        self.usual = np.array([usual[m._replace(kind=usual_kind(m.kind))] for m in meanings])
        self.stand_in = np.full(len(meanings), -1, np.int32)
        (special,) = np.nonzero(self.usual != np.arange(len(meanings)))
        self.stand_in[self.usual[special]] = special
        runs = [action for action, meaning in enumerate(meanings) if meaning.kind == "run"]
        self.runs = slice(runs[0], runs[-1] + 1)
        self.run_plants = np.array([meaning.plant for meaning in meanings[self.runs]], np.int32)
        self.run_burns = np.array([meaning.burns for meaning in meanings[self.runs]], np.int32)

    def may_auction(self, view: View, plants: jax.Array) -> jax.Array:
        """Whether the mover may now choose each of these plant numbers."""
        return (plants > 0) & view.legal[jnp.asarray(self.auction)[plants]]

    def best_way(self, view: View, actions: jax.Array | np.ndarray) -> jax.Array:
        """These usual actions, or their stand-ins where those are better. -1 stays as it is."""
        actions = jnp.asarray(actions)
        first_city, better = self.index["build_city_0"], []
        if "north_market" in view.special_rules:
            buys = self.buy[self.buy >= 0]
            better.append(view.buys_north & (buys.min() <= actions) & (actions <= buys.max()))
        if "start_cities" in view.special_rules:
            jumps, city = view.own(view.everyones_jump_prices) < UNAVAILABLE, actions - first_city
            better.append((city >= 0) & (city < len(jumps)) & jumps[city.clip(0, len(jumps) - 1)])
        ways = actions
        for is_better in better:
            ways = jnp.where(is_better, jnp.asarray(self.stand_in)[actions], ways)
        return ways

    def action(self, key: jax.Array, view: View, wants: ChoicesByTask) -> jax.Array:
        """A wish that is not legal gives way to the first legal action: a pass, if there is one."""
        state, index = view.state, self.index
        legal = view.legal
        build = jnp.where(wants.city == NO_CITY, -1, index["build_city_0"] + wants.city)
        by_task = {
            "choose": jnp.asarray(self.auction)[wants.plant],
            "bid": self._bid(view, wants.bid_limit),
            "discard": index["discard_0"] + wants.discard,
            "return": self._return(view),
            "buy": self._purchase(view, wants.fuel),
            "build": self.best_way(view, build),
            "run": self.run(view, wants.run),
        }
        if self._env.settings["regions"] == "draft":
            by_task["draft"] = self._env.random_action(key, state)
        wish = jnp.select([view.task_is(task) for task in by_task], list(by_task.values()), -1)
        first = self._env.nth_legal_action(state, 0)
        return jnp.where((wish >= 0) & legal[wish], wish, first).astype(jnp.int32)

    def _bid(self, view: View, limit: jax.Array) -> jax.Array:
        """The least possible raise. An opening bid is the first legal action."""
        bid = view.state.auction_bid
        more = self.index["bid_1"] + bid if "bid_1" in self.index else self.index["increase_bid"]
        return jnp.where((bid < limit) & (bid < 200), more, self.index["pass_bid"])

    def _return(self, view: View) -> jax.Array:
        """Gives up the hybrid fuel that is cheaper to buy again."""
        a, b = view.figures["hybrid_fuels"]
        first = self.index.get(f"return_{self._env.fuels[a]}", -1)
        return first + (view.fuel_prices[b, 1] < view.fuel_prices[a, 1])

    def _purchase(self, view: View, wanted: jax.Array) -> jax.Array:
        """As many units as possible of the first fuel that is wanted."""
        buy, units = self.best_way(view, self.buy), np.arange(1, _MAX_UNITS + 1)[None]
        fits = view.legal[buy] & (buy >= 0) & (units <= wanted[:, None])
        best = jnp.where(fits, buy, -1).max(axis=1)
        return best[jnp.argmax(best >= 0)]

    def run(self, view: View, slots: jax.Array) -> jax.Array:
        """The next action that runs one of bool[S] slots, or -1.

        Plants of one fuel run first, so that hybrids take what is left, and the cheaper.
        """
        legal = view.legal
        wanted = ((self.run_plants[:, None] == view.owned.numbers[None]) & slots[None]).any(axis=1)
        hybrid = np.bincount(self.run_plants)[self.run_plants] > 1
        prices = view.fuel_prices[None, :, 1].clip(max=20)
        cost = (self.run_burns * prices).sum(axis=1) + 100 * hybrid
        possible = wanted & legal[self.runs]
        best = jnp.argmin(jnp.where(possible, cost, 1000))
        return jnp.where(possible.any(), self.runs.start + best, -1)


def as_agent(
    env: pg.Env,
    look: Callable[[pg.Env, pg.State], _Seen],
    script: Callable[[jax.Array, _Seen, ActionTable], jax.Array],
) -> Agent:
    """The agent that plays by `script`, which gets the game as `look` shows it."""
    table = ActionTable(env)

    @inlined
    def act(key: jax.Array, state: pg.State) -> jax.Array:
        check_one_game(state)
        return script(key, look(env, state), table)

    return act
