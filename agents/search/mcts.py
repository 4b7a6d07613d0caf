"""Monte Carlo tree search, as the paper's engine runs it.

Iterations last from one move to a thousand, so a batch cannot take them in step. Instead each
tick plays one simulated move in every game, wherever its iteration stands. The result of an
iteration is backed up during the next one, from the root down, always one node ahead of it.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from powergrid_jax._xla.kernels import one_kernel
from powergrid_jax._xla.loops import on_gpu, repeat
from powergrid_jax.core.agent import Traits
from powergrid_jax.core.game import AnyState
from powergrid_jax.core.wrapper import WAIT

from ..core.spec import GameSpec
from .batched import Searcher
from .sparse import call_if, change_if
from .ties import noisy_best

MAX_BUDGET = 100_000
ROLLOUT_MOVES = 1000
MOVES_PER_TEST = 32  # on a GPU, where the host has to read whether the searches go on
GAMES_AT_ONCE = 64  # on a CPU; about the fewest that fill its vectors well
_MAX_DEPTH = 256  # of the tree; an iteration that gets there goes on as a rollout
_NODES_PER_MOVE = 2  # room in the tree, by the budget; likewise
_MOST_SEATS = 8  # as a path stores them
_MOST_CHILDREN = 256  # as `_select` stores them; the first so many legal actions are searched
_ROOT_CHILDREN = 1
_NO_CHILDREN = 1 << 24


class Tree(NamedTuple):
    """N: nodes, of which 0 is the root. A node's children lie side by side, in action order."""

    visits: jax.Array  # float32[N]
    total: jax.Array  # float32[N]: of the values for the seat that moved into the node
    children: jax.Array  # int32[N]: the first of them, once they are needed
    size: jax.Array
    lowest: jax.Array  # the values seen so far, for any seat
    highest: jax.Array


class Walk(NamedTuple):
    """The iteration under way."""

    state: AnyState
    node: jax.Array
    depth: jax.Array
    in_tree: jax.Array
    length: jax.Array  # moves played, in the tree and after it
    returns: jax.Array | None  # float32[P]: from the root on, in a game that is won by them


class Backup(NamedTuple):
    """The iteration before. The walk writes its own path over the part that has been backed up."""

    path: jax.Array  # int32[_MAX_DEPTH]: 8 times a node, plus the seat that moved into it
    values: jax.Array  # float32[P]
    depth: jax.Array
    done: jax.Array  # how much of the path


class Search(NamedTuple):
    tree: Tree
    walk: Walk
    backup: Backup
    restarts: jax.Array  # the next tick begins an iteration
    goes_on: jax.Array
    moves: jax.Array  # simulated so far
    iterations: jax.Array


class Mcts:
    def __init__(
        self, spec: GameSpec, budget: int = 4000, peek: bool = False, rollouts: bool = True
    ):
        if not 1 <= budget <= MAX_BUDGET:
            raise ValueError(
                f"the budget of mcts is from 1 to {MAX_BUDGET:,} moves, not {budget:,}"
            )
        if spec.wrapper.num_players > _MOST_SEATS:
            raise ValueError(f"mcts plays games of up to {_MOST_SEATS} players")
        self._spec, self._wrapper, self._budget, self._peek = spec, spec.wrapper, budget, peek
        self._rollout_moves = ROLLOUT_MOVES if rollouts else 0
        self._width = min(spec.most_choices, _MOST_CHILDREN)

    def actions(self, keys: jax.Array, states: AnyState, wanted: jax.Array) -> jax.Array:
        """For a batch: the action with the best mean. One that was never tried counts as 0."""
        tree = self.search(keys, states, wanted).tree
        root = slice(_ROOT_CHILDREN, _ROOT_CHILDREN + self._width)
        means = tree.total[:, root] / jnp.maximum(tree.visits[:, root], 1)
        best = jax.vmap(noisy_best)(keys, means, jax.vmap(self._wrapper.status)(states).choices)
        return jax.vmap(self._wrapper.nth_legal_action)(states, best)

    def search(self, keys: jax.Array, states: AnyState, wanted: jax.Array) -> Search:
        """For a batch. Each search stops after the iteration that takes it past the budget."""
        keys = jax.vmap(jax.random.split)(keys)
        if not self._peek:
            states = jax.vmap(self._wrapper.resample_hidden)(keys[:, 0], states)
        seeds = jax.vmap(functools.partial(jax.random.bits, dtype=jnp.uint32))(keys[:, 1])

        def tick(search: Search) -> Search:
            return jax.vmap(self._finish_iteration)(jax.vmap(self._move)(search, states, seeds))

        def busy(search: Search) -> jax.Array:
            return (search.goes_on | (search.backup.done < search.backup.depth)).any()

        def run(start: Search) -> Search:
            if on_gpu():  # a search that has ended is not changed by more ticks
                some = functools.partial(repeat, MOVES_PER_TEST, tick, games=len(wanted))
                return lax.while_loop(busy, some, start)
            return lax.while_loop(busy, tick, start)

        start = jax.vmap(self._start)(states, wanted)
        return (one_kernel(run) if self._wrapper.packed else run)(start)

    def _start(self, state: AnyState, wanted: jax.Array) -> Search:
        zero, nodes = (
            jnp.int32(0),
            jnp.zeros(_NODES_PER_MOVE * self._budget + 2 * self._width + 1, jnp.float32),
        )
        bounds = jnp.float32(np.inf), jnp.float32(-np.inf)
        children = jnp.full(len(nodes), _NO_CHILDREN, jnp.int32)
        tree = Tree(nodes, nodes, children, jnp.int32(_ROOT_CHILDREN), *bounds)
        values = jnp.zeros(self._wrapper.num_players, jnp.float32)
        backup = Backup(jnp.zeros(_MAX_DEPTH, jnp.int32), values, zero, zero)
        goes_on = wanted & ~self._wrapper.status(state).finished
        return Search(tree, self._at_root(state), backup, jnp.bool_(False), goes_on, zero, zero)

    def _at_root(self, state: AnyState) -> Walk:
        wrapper, zero = self._wrapper, jnp.int32(0)
        returns = jnp.zeros(wrapper.num_players, jnp.float32) if wrapper.wins_by_returns else None
        return Walk(state, zero, zero, jnp.bool_(True), zero, returns)

    def _move(self, search: Search, root: AnyState, seed: jax.Array) -> Search:
        walk = call_if(search.restarts, search.walk, self._at_root, root)
        tree, backup = _back_up_one(search.tree, search.backup)
        moves = search.goes_on & ~self._at_end(walk)
        mover, count, *_ = self._wrapper.status(walk.state)
        noise = _scramble(seed, search.moves)

        descends = moves & walk.in_tree
        tree, first = _children(tree, walk.node, descends, jnp.minimum(count, self._width))
        none = jnp.int32(0), jnp.bool_(False)
        child, untried = call_if(descends, none, self._select, tree, first, count, noise)
        entry = 8 * (first + child) + mover
        path = change_if(descends, "set", backup.path, walk.depth, entry)
        # The noise keeps as many bits as fit a word when multiplied by the count.
        spare = max(9, self._spec.most_choices.bit_length())
        at_random = ((noise >> spare) * count.astype(jnp.uint32) >> 32 - spare).astype(jnp.int32)
        action = self._wrapper.nth_legal_action(
            walk.state, jnp.where(walk.in_tree, child, at_random)
        )

        depth = walk.depth + descends
        has_room = (depth < _MAX_DEPTH) & (tree.size + self._width <= len(tree.visits))
        after, rewards, _ = self._wrapper.play(walk.state, jnp.where(moves, action, WAIT))
        walk = Walk(
            state=after,
            node=jnp.where(descends, first + child, walk.node),
            depth=depth,
            in_tree=descends & ~untried & has_room,
            length=walk.length + moves,
            returns=None if walk.returns is None else walk.returns + rewards,
        )
        return search._replace(
            tree=tree, walk=walk, backup=backup._replace(path=path), moves=search.moves + moves
        )

    def _select(
        self, tree: Tree, first: jax.Array, count: jax.Array, noise: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """Untried children first, then the highest upper confidence bound. Ties break at random."""
        places = np.arange(self._width, dtype=np.int32)
        visits, total = (lax.dynamic_slice_in_dim(a, first, self._width) for a in tree[:2])
        visits = jnp.where(places < count, visits, 0)
        spread = tree.highest - tree.lowest
        value = jnp.where(spread > 0, (total / visits - tree.lowest) / spread, 0)
        bound = value + jnp.sqrt(jnp.log(visits.sum()) / visits)
        chance = (_scramble(noise, places) >> 8).astype(jnp.float32) / 2**24
        scores = jnp.where(visits == 0, 10 + chance, bound + 1e-4 * chance)
        # A maximum that carries the place in its low byte is several times quicker than argmax.
        best = jnp.where(places < count, (scores * 2**19).astype(jnp.int32) << 8 | places, 0).max()
        return best & 255, best >> 27 >= 10

    def _at_end(self, walk: Walk) -> jax.Array:
        cut_off = ~walk.in_tree & (walk.length - walk.depth >= self._rollout_moves)
        return self._wrapper.status(walk.state).finished | cut_off

    def _finish_iteration(self, search: Search) -> Search:
        tree, walk, backup = search[:3]
        ends = search.goes_on & self._at_end(walk) & (backup.done == backup.depth)
        if walk.returns is not None:
            values = self._wrapper.lead(walk.returns)
        else:  # rollouts nearly always reach the end, which spares the heuristic
            cut_off = ends & ~self._wrapper.status(walk.state).terminated
            values = call_if(
                cut_off, self._spec.result(walk.state), self._spec.heuristic, walk.state
            )

        def choose(new: Any, old: jax.Array) -> jax.Array:
            return jnp.where(ends, new, old)

        return search._replace(
            tree=tree._replace(
                lowest=choose(functools.reduce(jnp.minimum, values, tree.lowest), tree.lowest),
                highest=choose(functools.reduce(jnp.maximum, values, tree.highest), tree.highest),
            ),
            backup=Backup(backup.path, *map(choose, (values, walk.depth, 0), backup[1:])),
            restarts=ends,
            goes_on=search.goes_on & ~(ends & (search.moves > self._budget)),
            iterations=search.iterations + ends,
        )


def mcts(spec: GameSpec, budget: int = 4000, peek: bool = False, rollouts: bool = True) -> Searcher:
    tree_bytes = 3 * 4 * _NODES_PER_MOVE * budget
    search = Mcts(spec, budget, peek, rollouts).actions
    return Searcher(spec.wrapper, search, GAMES_AT_ONCE, 2 * tree_bytes, Traits(peeks=peek))


def _back_up_one(tree: Tree, backup: Backup) -> tuple[Tree, Backup]:
    due, entry = backup.done < backup.depth, backup.path[backup.done]
    node, seat = entry >> 3, entry & 7
    visits = change_if(due, "add", tree.visits, node, jnp.float32(1))
    total = change_if(due, "add", tree.total, node, backup.values[seat])
    return tree._replace(visits=visits, total=total), backup._replace(done=backup.done + due)


def _children(
    tree: Tree, node: jax.Array, needed: jax.Array, count: jax.Array
) -> tuple[Tree, jax.Array]:
    """Makes room for a node's children if they are needed for the first time."""
    # Free nodes lie beyond all others, so the minimum keeps children that are there already.
    # Reading only after writing lets XLA change the array in place.
    children = change_if(needed, "min", tree.children, node, tree.size)
    first = children[node]
    is_new = needed & (first == tree.size)
    return tree._replace(children=children, size=tree.size + is_new * count), first


def _scramble(seed: jax.Array, counter: jax.Array | np.ndarray) -> jax.Array:
    """uint32 noise, by MurmurHash3's finaliser: far cheaper than a key for every simulated move."""
    bits = seed + (counter.astype(np.uint32) + 1) * np.uint32(0x9E3779B9)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        bits = (bits ^ bits >> shift) * np.uint32(factor)
    return bits ^ bits >> 16
