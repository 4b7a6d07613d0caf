"""What the runner needs of an algorithm, and the gradient steps that most algorithms share."""

import operator
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import lax
from jax.flatten_util import ravel_pytree

from powergrid_jax.core.game import check_array, described

from ..core.network import Params
from .imitation import NO_CHOICE
from .minibatches import draw_rows, joined, take
from .networks import Network
from .trajectory import Batch, Trajectory

DEVICES = "devices"  # the axis along which a run shares out its games

Metrics = dict[str, jax.Array]
Loss = Callable[[Params, Batch], tuple[jax.Array, Metrics]]


class Algorithm:
    """A base class for a learning algorithm. Any class with `init` and `update` does as well.

    The runner makes a new instance each time that it traces, so keep nothing on `self`.

    Attributes:
        network: what `rl.network` gives.
        optimizer: the run's Optax transformation. With `splits_games`, it averages the gradients.
        settings: the run's, such as `gamma`, and `progress`, which goes from 0 to 1.
    """

    # Whether each device may update from its own games alone. They must then reach the same result,
    # by way of `optimizer` and `mean_over_devices`. Otherwise every device gets all games.
    splits_games: ClassVar[bool] = False
    # Whether a minibatch holds whole rollouts in their order, as a network with a memory needs.
    needs_sequences: ClassVar[bool] = False

    def __init__(
        self, network: Network, optimizer: optax.GradientTransformation, settings: Any
    ) -> None:
        self.network, self.optimizer, self.settings = network, optimizer, settings

    def init_params(self, key: jax.Array, params: Params) -> Params:
        """The weights to train: the network's dict, with any entries of your own added."""
        return params

    def init(self, params: Params) -> Any:
        """The algorithm's first state: any pytree of arrays."""
        return self.optimizer.init(params)

    def update(
        self, key: jax.Array, params: Params, state: Any, trajectories: list[Trajectory]
    ) -> tuple[Params, Any, Metrics]:
        """New weights, a new state, and numbers for the log."""
        raise ValueError(f"the algorithm {type(self).__name__} needs a method update")

    def sgd_epochs(
        self,
        key: jax.Array,
        loss: Loss,
        params: Params,
        optimizer_state: optax.OptState,
        trajectories: list[Trajectory],
        batches: list[Batch],
    ) -> tuple[Params, optax.OptState, Metrics]:
        """Takes a step of the optimizer for each minibatch, and averages the loss's metrics.

        There is a batch for each trajectory. Any number of devices takes the same steps.
        """
        keys = jax.random.split(key, (len(batches), self.settings.epochs))
        order = list(map(self._draw_epochs, keys, trajectories, batches))
        # Games whose arrays are alike share a pass of the network.
        by_shapes: dict[Any, list[int]] = {}
        for number, batch in enumerate(batches):
            leaves, structure = jax.tree.flatten(batch)
            by_shapes.setdefault((structure, *(x.shape[2:] for x in leaves)), []).append(number)
        sizes = [sum(batches[n].weight.shape[1] for n in group) for group in by_shapes.values()]
        shares = [size / sum(sizes) for size in sizes]

        def total_loss(params: Params, minibatches: list[Batch]) -> tuple[jax.Array, Metrics]:
            parts = [_checked(loss(params, minibatch)) for minibatch in minibatches]
            return jax.tree.map(lambda *terms: sum(map(operator.mul, shares, terms)), *parts)

        def step(carry: Any, drawn: list[tuple[jax.Array, jax.Array]]) -> tuple[Any, Metrics]:
            params, state = unpack(carry)
            parts = [_minibatch(batch, *own) for batch, own in zip(batches, drawn, strict=True)]
            minibatches = [joined([parts[n] for n in group]) for group in by_shapes.values()]
            gradients, metrics = jax.grad(total_loss, has_aux=True)(params, minibatches)
            changes, state = self.optimizer.update(gradients, state, params)
            old, change = pack((params, optax.tree.cast_like(changes, params)))
            return (optax.apply_updates(old, change), pack(state)), metrics

        pack, unpack = _packing(params)
        carry, metrics = lax.scan(step, pack((params, optimizer_state)), order)
        return *unpack(carry), jax.tree.map(jnp.mean, metrics)

    def _draw_epochs(
        self, keys: jax.Array, trajectory: Trajectory, batch: Batch
    ) -> tuple[jax.Array, jax.Array]:
        # A decision's gradient is about as long as its advantage times the chance of another move.
        priority = batch.weight * jnp.abs(batch.advantage) * (1 - jnp.exp(batch.log_prob))
        is_taught = batch.teacher_action is not None and batch.teacher_action != NO_CHOICE
        priority = jnp.where(is_taught, 1, priority)

        def one_epoch(key: jax.Array) -> tuple[jax.Array, jax.Array]:
            return draw_rows(key, self.settings.layout, priority[:-1], trajectory.game[0])

        return jax.tree.map(lambda drawn: lax.collapse(drawn, 0, 2), jax.vmap(one_epoch)(keys))


def mean_over_devices(tree: Any) -> Any:
    """Inside an update, the mean of `tree` over the run's devices. Elsewhere, `tree` itself."""
    try:
        devices = lax.axis_size(DEVICES)
    except NameError:
        return tree
    if devices == 1:
        return tree
    vector, as_tree = ravel_pytree(tree)  # so that the devices meet only once
    return as_tree(lax.pmean(vector, DEVICES))


def _minibatch(batch: Batch, rows: jax.Array, importance: jax.Array) -> Batch:
    taken = take(batch, rows)
    return taken._replace(
        weight=taken.weight * importance, value_weight=taken.value_weight * importance
    )


def _checked(result: Any) -> tuple[jax.Array, Metrics]:
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
        raise ValueError(f"loss must return (loss, a dict of metrics), not {described(result)}")
    check_array("the loss", result[0], (), "number")
    for name, value in result[1].items():
        check_array(f"the metric {name!r}", value, (), "number")
    return result


class _Vector(NamedTuple):
    numbers: jax.Array


def _packing(params: Params) -> tuple[Callable[[Any], Any], Callable[[Any], Any]]:
    """Functions that turn each tree like `params` into one vector, and back.

    A loop that carries vectors starts a few kernels, where arrays would need some each.
    """
    _, as_tree = ravel_pytree(params)

    def form(tree: Any) -> Any:
        return jax.tree.structure(tree), [(x.shape, x.dtype) for x in jax.tree.leaves(tree)]

    def is_like(node: Any) -> bool:
        return form(node) == form(params)

    def is_vector(node: Any) -> bool:
        return isinstance(node, _Vector)

    def pack(tree: Any) -> Any:
        tree = jax.tree.map(jnp.asarray, tree)
        return jax.tree.map(
            lambda x: _Vector(ravel_pytree(x)[0]) if is_like(x) else x, tree, is_leaf=is_like
        )

    def unpack(tree: Any) -> Any:
        return jax.tree.map(
            lambda x: as_tree(x.numbers) if is_vector(x) else x, tree, is_leaf=is_vector
        )

    return pack, unpack
