"""Tree search on top of a trained policy: Mctx's Gumbel MuZero, with a value for each seat."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mctx
import numpy as np
from jax import lax

from powergrid_jax.core.agent import Traits
from powergrid_jax.core.game import AnyState
from powergrid_jax.core.wrapper import NOT_A_NUMBER, WAIT

from ..core.network import NOT_ALLOWED, are_numbers
from ..core.spec import GameSpec
from ..networks.agent import PolicyAgent
from .batched import Searcher
from .values import Values

MOST_SIMULATIONS = 1024
_GAMES_AT_ONCE = 64
_CONSIDERED = 4  # of the policy's best moves, at the root
_FORCED_MOVES = 2  # that follow a move without a node of their own
# Values count in their own units. Stretched to fill 0 to 1, their noise would drown the policy.
_Q = functools.partial(
    mctx.qtransform_completed_by_mix_value, rescale_values=False, value_scale=0.5
)


class Node(NamedTuple):
    """K: the network's choices. P: seats."""

    state: AnyState
    mover: jax.Array
    actions: jax.Array  # int32[K]
    paid: jax.Array  # float32[P]: the discounted rewards on the way from the root
    discount: jax.Array  # float32[P]
    values: jax.Array  # float32[P]: those rewards, and what is still to come
    searcher: jax.Array  # its seat


Evaluation = tuple[Node, jax.Array, jax.Array]  # also the logits, and the mover's value


class _Sums(NamedTuple):
    """N: the nodes of a tree."""

    above: jax.Array  # bool[N, N]: the nodes on the way from the root to each
    totals: jax.Array  # float32[N, P]: of the values of each node and those below it


def guided_search(spec: GameSpec, policy: PolicyAgent, simulations: int) -> Searcher:
    if not 1 <= simulations <= MOST_SIMULATIONS:
        raise ValueError(f"search takes 1 to {MOST_SIMULATIONS:,} simulations, not {simulations:,}")

    # A policy that learned against others rates the observer above or below them. So the same seat
    # observes throughout, or keeping the turn would seem better or worse than it is.
    wrapper, weigh = spec.wrapper, jax.vmap(policy.weigh, in_axes=(None, 0))
    worth, seats = Values(spec, policy), np.arange(wrapper.num_players)

    def evaluate(state: AnyState, searcher: jax.Array, paid: Any, discount: Any) -> Evaluation:
        mover = wrapper.status(state).mover
        observers = [mover] if policy.metadata.self_play else [mover, searcher]
        (actions, *_), (logits, *_), (*_, values), _ = weigh(state, jnp.stack(observers))
        values = paid + discount * worth.to_come(state, values)
        return Node(state, mover, actions, paid, discount, values, searcher), logits, values[mover]

    def at_root(state: AnyState) -> Evaluation:
        nothing = jnp.zeros(len(seats), jnp.float32)
        return evaluate(state, wrapper.status(state).mover, nothing, nothing + 1)

    def follow(choice: jax.Array, node: Node) -> Evaluation:
        def move(number: jax.Array, so_far: tuple[AnyState, jax.Array]) -> tuple[Any, jax.Array]:
            state, paid = so_far
            is_forced = wrapper.status(state).choices == 1
            forced = jnp.where(is_forced, wrapper.nth_legal_action(state, 0), WAIT)
            action = jnp.where(number == 0, node.actions[choice], forced)
            state, rewards, _ = wrapper.play(state, action)
            return state, paid + node.discount * rewards * worth.counts_rewards

        state, paid = lax.fori_loop(0, 1 + _FORCED_MOVES, move, (node.state, node.paid))
        discount = jnp.where(seats == node.mover, worth.gamma * node.discount, node.discount)
        return evaluate(state, node.searcher, paid, discount)

    def expand(_params: Any, _key: Any, choices: jax.Array, nodes: Node) -> tuple[Any, Node]:
        nodes, logits, values = jax.vmap(follow)(choices, nodes)
        none = jnp.zeros_like(values)
        output = mctx.RecurrentFnOutput(
            reward=none, discount=none + 1, prior_logits=logits, value=values
        )
        return output, nodes

    def search(keys: jax.Array, states: AnyState, _wanted: jax.Array) -> jax.Array:
        states = jax.vmap(wrapper.resample_hidden)(keys, states)
        nodes, logits, values = jax.vmap(at_root)(states)
        found = mctx.gumbel_muzero_policy(
            (),
            keys[0],
            mctx.RootFnOutput(prior_logits=logits, value=values, embedding=nodes),
            expand,
            simulations,
            invalid_actions=logits <= NOT_ALLOWED,
            loop_fn=functools.partial(by_seat, lambda nodes: nodes.mover),
            qtransform=_Q,
            max_num_considered_actions=_CONSIDERED,
            gumbel_scale=0.0,
        )
        best = jnp.take_along_axis(nodes.actions, found.action[:, None], axis=1)[:, 0]
        return jnp.where(are_numbers(logits) & jnp.isfinite(values), best, NOT_A_NUMBER)

    tree_bytes = 4 * (simulations + 1) * (1024 + 8 * wrapper.num_actions + simulations)
    return Searcher(wrapper, search, _GAMES_AT_ONCE, tree_bytes, Traits(away=policy.away))


def by_seat(
    movers: Callable[[Any], jax.Array], first: int, last: int, simulate: Any, start: Any
) -> Any:
    """Mctx's loop over simulations, for a game in which each player seeks their own value.

    Mctx backs up one number. So after each simulation, the value of every edge is written anew: the
    mean, over the nodes below it, of the `values` of the seat that chooses it.
    """

    def credit(new: jax.Array, tree: Any, sums: _Sums) -> tuple[jax.Array, _Sums]:
        path = sums.above[tree.parents[new]].at[new].set(True)
        totals = sums.totals + path[:, None] * tree.embeddings.values[new][None]
        means = totals / tree.node_visits.clip(min=1)[:, None]
        edges = means[tree.children_index, movers(tree.embeddings)[:, None]]
        return jnp.where(tree.children_index < 0, 0, edges), _Sums(
            sums.above.at[new].set(path), totals
        )

    def one(number: jax.Array, so_far: tuple[Any, _Sums]) -> tuple[Any, _Sums]:
        search, sums = so_far
        key, tree = simulate(number, search)
        edges, sums = jax.vmap(functools.partial(credit, number + 1))(tree, sums)
        return (key, tree.replace(children_values=edges)), sums

    _, tree = start
    games, nodes, _ = tree.embeddings.values.shape
    above = jnp.zeros((games, nodes, nodes), bool).at[:, 0, 0].set(True)
    search, _ = lax.fori_loop(first, last, one, (start, _Sums(above, tree.embeddings.values)))
    return search
