"""Rollout search (Tesauro and Galperin, 1996): try a policy's likeliest moves by playing them out.

All moves are played in the same worlds, so that their differences have little noise. A world is a
fresh draw of what the mover cannot see, and of how its rivals play. Most moves are soon seen to be
no better than the policy's own. Only the others go on to further rounds, each of which doubles the
number of worlds.
"""

import math
from typing import TYPE_CHECKING, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from powergrid_jax._xla.loops import on_gpu
from powergrid_jax.core.agent import Traits
from powergrid_jax.core.game import AnyState
from powergrid_jax.core.seating import act_in_blocks
from powergrid_jax.core.wrapper import NOT_A_NUMBER

from ..core.network import NOT_ALLOWED, are_numbers
from ..core.spec import GameSpec
from .batched import Searcher
from .playouts import Playouts

if TYPE_CHECKING:  # flax takes a second or two, and the scripts do without it
    from ..networks.agent import PolicyAgent

BUDGET, MAX_BUDGET = 32, 4096  # playouts for one decision
HORIZON, MAX_HORIZON = 96, 10_000  # decisions in a playout, by all seats together
TEMPERATURE, MAX_TEMPERATURE = 1.0, 100  # of the rivals' moves in a playout
PLAYOUTS_AT_ONCE, PLAYOUTS_ON_A_GPU = 256, 16_384
_MOST_RETURNS = 1 << 21  # that are kept at once, for all games
# For each nat by which the policy prefers its own move, another must gain this much, and this many
# standard errors beyond one. So where the playouts are mostly noise, the policy decides.
_GAIN_PER_NAT, _ERRORS_PER_NAT = 0.003, 0.25
_NATS_PER_MOVE = 3  # of the search's width: beyond the second, less likely moves are not tried
_FEWEST_WORLDS = 4  # in which a move must have been tried before it replaces the first


class Candidates(NamedTuple):
    """G: games. K: moves, of which the first is the one to beat."""

    actions: jax.Array  # int32[G, K]
    priors: jax.Array  # float32[G, K]: log-probabilities, less that of the first
    allowed: jax.Array  # bool[G, K]


class Race(NamedTuple):
    """W: the most worlds that the budget can pay for."""

    returns: jax.Array  # float32[G, K, W]
    worlds: jax.Array  # int32[G]: those played so far
    due: jax.Array  # int32[G]: how many more the next round plays
    running: jax.Array  # bool[G, K]: the moves that it plays
    spent: jax.Array  # int32[G]: playouts
    best: jax.Array  # int32[G]: among the K
    gain: jax.Array  # float32[G]: its mean return, less that of the first


class RolloutSearch:
    """Its methods take a batch. What they find for a game does not depend on the others."""

    def __init__(
        self,
        spec: GameSpec,
        policy: "PolicyAgent",
        budget: int = BUDGET,
        horizon: int = HORIZON,
        temperature: float = TEMPERATURE,
    ) -> None:
        if not 2 <= budget <= MAX_BUDGET:
            raise ValueError(
                f"the budget of search is from 2 to {MAX_BUDGET:,} playouts, not {budget:,}"
            )
        if not 1 <= horizon <= MAX_HORIZON:
            raise ValueError(
                f"the horizon of search is from 1 to {MAX_HORIZON:,} decisions, not {horizon:,}"
            )
        if not 0 <= temperature <= MAX_TEMPERATURE:
            raise ValueError(
                f"the temperature of search is from 0 to {MAX_TEMPERATURE}, not {temperature}"
            )
        self._wrapper, self._policy, self._budget = spec.wrapper, policy, budget
        self._playouts = Playouts(spec, policy, horizon, temperature)
        # The first round takes an eighth of the budget, with four times as many moves as worlds.
        self.width = min(max(2, math.isqrt(budget // 2)), spec.wrapper.num_actions)
        self._first_worlds = max(1, budget // 8 // self.width)

    def actions(self, keys: jax.Array, states: AnyState, wanted: jax.Array) -> jax.Array:
        candidates = self.candidates(states)
        race = self.race(keys, states, candidates, wanted)
        best = jnp.take_along_axis(candidates.actions, race.best[:, None], axis=1)[:, 0]
        return jnp.where(jnp.isfinite(race.returns).all(axis=(1, 2)), best, NOT_A_NUMBER)

    def candidates(self, states: AnyState) -> Candidates:
        network, movers = self._policy.network, jax.vmap(self._wrapper.status)(states).mover
        observation, actions = jax.vmap(network.observe_all)(states, movers)
        logits = network.run(self._policy.params, observation).logits
        width = min(self.width, logits.shape[1])
        actions = jnp.where(are_numbers(logits)[:, None], actions, NOT_A_NUMBER)
        logits, places = lax.top_k(logits, width)
        likeliest = jnp.take_along_axis(actions, places, axis=1)
        priors = logits - logits[:, :1]
        likely = (priors > -_NATS_PER_MOVE * self.width) | (jnp.arange(width) < 2)[None]
        return Candidates(likeliest, priors, likely & (logits > NOT_ALLOWED))

    def race(
        self, keys: jax.Array, states: AnyState, candidates: Candidates, wanted: jax.Array
    ) -> Race:
        def one_round(race: Race) -> Race:
            played = self._play_round(keys, states, candidates.actions, race)
            return jax.vmap(self._judge)(played, candidates.priors)

        has_choice = wanted & (candidates.allowed.sum(axis=1) > 1)
        none = jnp.zeros(len(wanted), jnp.int32)
        start = Race(
            returns=jnp.zeros((*candidates.actions.shape, self._budget // 2), jnp.float32),
            worlds=none,
            due=jnp.where(has_choice, self._first_worlds, none),
            running=candidates.allowed,
            spent=none,
            best=none,
            gain=none.astype(jnp.float32),
        )
        return lax.while_loop(lambda race: race.due.any(), one_round, start)

    def _play_round(
        self, keys: jax.Array, states: AnyState, actions: jax.Array, race: Race
    ) -> Race:
        """Gathers the playouts that are due in all games, and plays them in full blocks."""
        shape = race.returns.shape
        game, move, world = jnp.indices(shape, dtype=jnp.int32)
        ahead = world - race.worlds[:, None, None]
        due = race.running[..., None] & (ahead >= 0) & (ahead < race.due[:, None, None])

        def play(worlds: jax.Array, where: tuple[jax.Array, ...], wanted: jax.Array) -> jax.Array:
            own_keys = jax.vmap(jax.random.fold_in)(keys[where[0]], worlds)
            own_states = jax.tree.map(lambda leaf: leaf[where[0]], states)
            drawn = jax.vmap(self._wrapper.resample_hidden)(own_keys, own_states)
            noise_keys = jax.vmap(jax.random.fold_in, in_axes=(0, None))(own_keys, 1)
            return self._playouts.returns(noise_keys, drawn, actions[where], wanted)

        first_round = shape[0] * shape[1] * self._first_worlds
        block = min(first_round, PLAYOUTS_ON_A_GPU if on_gpu() else PLAYOUTS_AT_ONCE)
        flat = jax.tree.map(jnp.ravel, (world, (game, move), due, race.returns))
        return race._replace(
            returns=act_in_blocks(play, block, *flat).reshape(shape),
            worlds=race.worlds + race.due,
            spent=race.spent + race.due * race.running.sum(axis=1, dtype=jnp.int32),
        )

    def _judge(self, race: Race, priors: jax.Array) -> Race:
        """For one game: finds the best move so far, and plans the next round.

            score = gain - error + prior * (_GAIN_PER_NAT + _ERRORS_PER_NAT * error)

        Here `gain` is the mean, over the worlds, of a move's return less that of the first move,
        and `error` is its standard error.
        """
        worlds, moves = race.worlds.clip(min=1), jnp.arange(len(priors))
        played = (jnp.arange(race.returns.shape[1]) < worlds)[None]
        differences = jnp.where(played, race.returns - race.returns[:1], 0)
        gains = differences.sum(axis=1) / worlds
        squares = jnp.where(played, differences - gains[:, None], 0) ** 2
        errors = jnp.sqrt(squares.sum(axis=1) / (worlds * (worlds - 1)).clip(min=1))
        scores = gains - errors + priors * (_GAIN_PER_NAT + _ERRORS_PER_NAT * errors)
        best = jnp.where(race.running, scores, -jnp.inf).argmax().astype(jnp.int32)

        # A move goes on if one standard error more would make it the best. A single world tells
        # no error, so then all go on that beat the first.
        hopes = gains + errors + priors * _GAIN_PER_NAT
        rivals = race.running & (moves != best) & (hopes > jnp.where(worlds > 1, scores[best], 0))
        unproven = (best > 0) & ((worlds < _FEWEST_WORLDS) | (scores[best] < errors[best]))
        running = rivals | (moves == best) | (moves == 0)
        affordable = (self._budget - race.spent) // running.sum(dtype=jnp.int32)
        due = jnp.where(rivals.any() | unproven, jnp.minimum(worlds, affordable), 0)
        judged = race._replace(due=due, running=running, best=best, gain=gains[best])
        return jax.tree.map(lambda new, old: jnp.where(race.due > 0, new, old), judged, race)


def rollout_search(
    spec: GameSpec,
    policy: "PolicyAgent",
    budget: int,
    horizon: int,
    temperature: float = TEMPERATURE,
) -> Searcher:
    search = RolloutSearch(spec, policy, budget, horizon, temperature)
    returns = search.width * budget // 2
    games = min(1024, _MOST_RETURNS // returns)
    return Searcher(spec.wrapper, search.actions, games, 32 * returns, Traits(away=policy.away))
