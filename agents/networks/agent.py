"""A trained policy as an agent, in any game whose inputs fit its weights."""

import dataclasses
import functools
import os
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._io.files import as_path
from powergrid_jax._xla.programs import is_traced, jitted
from powergrid_jax.core.agent import BaseAgent, Traits, check_one_game
from powergrid_jax.core.game import AnyState
from powergrid_jax.core.seating import for_all
from powergrid_jax.core.wrapper import NOT_A_NUMBER, EnvWrapper

from ..core import tensorfiles
from ..core.imports import imported
from ..core.network import Architecture, Network, Params, are_numbers, is_users, read_observe
from ..core.policy import Policy, PolicyMetadata
from ..core.spec import GameSpec
from . import make_network
from .sampling import sample

_STATIC = {"static": True}
# A network traces its features to learn their shapes, which takes a second.
_kept_network = functools.lru_cache(32)(make_network)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class PolicyAgent(BaseAgent):
    """It can also say what it thinks. Its leaves are its weights, so policies share a program."""

    params: Params
    spec: GameSpec = dataclasses.field(metadata=_STATIC)
    network: Network = dataclasses.field(metadata=_STATIC)
    metadata: PolicyMetadata = dataclasses.field(metadata=_STATIC)
    sample: bool = dataclasses.field(default=False, metadata=_STATIC)
    away: str = dataclasses.field(default="", metadata=_STATIC)

    __name__ = "policy"

    def __repr__(self) -> str:
        return f"<policy with the network {self.network.architecture.kind}>"

    def __hash__(self) -> int:
        return hash((self.network, self.sample))

    def __eq__(self, other: object) -> bool:
        def equal(mine: jax.Array, theirs: jax.Array) -> bool:
            traced = isinstance(mine, jax.core.Tracer) or isinstance(theirs, jax.core.Tracer)
            return mine is theirs or (not traced and np.array_equal(mine, theirs))

        if not isinstance(other, PolicyAgent):
            return False
        alike = (self.network, self.sample) == (other.network, other.sample)
        return alike and all(map(equal, jax.tree.leaves(self), jax.tree.leaves(other)))

    @property
    def traits(self) -> Traits:
        return Traits(judges=True, remembers=self.network.has_memory, away=self.away)

    @property
    def is_built_in(self) -> bool:
        return self.network.is_built_in

    @property
    def policy(self) -> Policy:
        weights = tensorfiles.by_name(self.params)
        return Policy("the policy", self.metadata, self.network.architecture, weights)

    def for_game(self, wrapper: EnvWrapper) -> BaseAgent:
        self.network.wrapper.check_same_game("the policy", wrapper)
        return self

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Writes a policy file, which `agents.load` and the commands read."""
        self.policy.write(as_path(path), {}, overwrite)

    def initial_memory(self) -> Any:
        return self.network.initial_memory()

    def act(self, key: jax.Array, state: AnyState, to_move: Any) -> jax.Array:
        return self.step(key, state, None)[0]

    def step(self, key: jax.Array, state: AnyState, memory: Any) -> tuple[jax.Array, Any]:
        check_one_game(state)
        actions, logits, _, memory = self.weigh(state, None, memory)
        action = actions[sample(key, logits) if self.sample else jnp.argmax(logits)]
        return jnp.where(are_numbers(logits), action, NOT_A_NUMBER), memory

    def judge(self, state: AnyState, memory: Any = None) -> tuple[jax.Array, jax.Array]:
        check_one_game(state)
        actions, logits, values, _ = self.weigh(state, None, memory)
        chances = jnp.zeros(self.network.wrapper.num_actions, jnp.float32)
        return chances.at[actions].add(jax.nn.softmax(logits)), values

    def weigh(self, state: AnyState, seat: Any = None, memory: Any = None) -> tuple[Any, ...]:
        """The network's choices as actions, their logits, the values by seat, and the next memory.

        With a `seat` other than the mover's, only the values mean anything.
        """
        if self.network.has_memory and memory is None:
            raise ValueError(
                "this policy has a memory, so one position is not enough for it. Give it to "
                "agents.match, or call policy.step(key, state, memory) at each of a seat's "
                "decisions, starting from policy.initial_memory()"
            )
        if is_traced(state) and not self.is_built_in:  # a kept trace would miss a change of code
            return self._weigh(state, seat, memory)
        return jitted(PolicyAgent._weigh, self)(state, seat, memory)

    def full_values(self, state: AnyState, learned: jax.Array) -> jax.Array:
        """float32[seats]: the reward that is still to come in training, the margin included.

        A network has `learned` only how far that is from the shaping's potential.
        """
        objective = self.metadata.objective
        going_on = learned + objective.shaping * self.spec.potential(state)
        return jnp.where(state.terminated, objective.margin * self.spec.margin(state), going_on)

    def _weigh(self, state: AnyState, seat: Any, memory: Any) -> tuple[Any, ...]:
        network, wrapper = self.network, self.network.wrapper
        seat = wrapper.status(state).mover if seat is None else seat
        observation, actions = network.observe_all(state, seat)
        output = network.run(self.params, observation._replace(memory=memory))
        if network.values_rivals and self.metadata.objective.rival_values:
            learned = jnp.roll(output.values[: wrapper.num_players], seat)
        else:  # the others' memories are not known, so they get the mover's
            learned = network.own_values(self.params, state, for_all(memory, wrapper.num_players))
        return actions, output.logits, self.full_values(state, learned), output.memory


def seat_policy(
    policy: Policy, spec: GameSpec, *, sample: bool = False, network: Any = "", observe: Any = ""
) -> PolicyAgent:
    """`network` and `observe` supply the user's parts, of which a file holds only the names."""
    architecture, metadata = _with_users_parts(policy, spec, network, observe), policy.metadata
    try:
        is_ours = spec.is_built_in and not architecture.users_parts
        make = _kept_network if is_ours else make_network
        made = make(spec.observed_as(metadata.settings[0]), architecture)
    except ValueError as error:
        raise ValueError(f"{policy.source} does not fit {spec.describe()}: {error}") from None
    params = jax.tree.map(jnp.asarray, fitted_params(policy, spec, made))
    return PolicyAgent(params, spec, made, metadata, sample, _away(metadata, spec))


def fitted_params(policy: Policy, spec: GameSpec, network: Network) -> Params:
    """The policy's weights for this network, or an error that says why they do not fit."""
    try:
        reason = network.incompatibility(
            policy.metadata.feature_names, policy.metadata.action_names
        )
        reason = reason or tensorfiles.incompatibility(policy.weights, network.param_shapes)
        _ = reason or network.values_rivals  # which checks the outputs of a user's network
    except ValueError as error:
        reason = str(error)
    if reason:
        raise ValueError(f"{policy.source} does not fit {spec.describe()}: {reason}")
    for name, weights in policy.weights.items():
        if not (is_traced(weights) or np.isfinite(weights).all()):
            raise ValueError(f"{policy.source} cannot play: its weights {name} are not all finite")
    return tensorfiles.as_tree(policy.weights, network.param_shapes)


def _with_users_parts(policy: Policy, spec: GameSpec, network: Any, observe: Any) -> Architecture:
    architecture = policy.architecture
    if network != "":
        if not is_users(architecture.kind):
            raise ValueError(
                f"{policy.source} has the network {architecture.kind}, and takes no other"
            )
        module = imported(network) if isinstance(network, str) else network
        architecture = dataclasses.replace(architecture, module=module)
    if observe != "":
        architecture = dataclasses.replace(
            architecture, observe=read_observe(observe, [spec.wrapper])
        )

    if missing := architecture.missing:
        options = ",".join(f"{part}={name}" for part, name in missing.items())
        raise ValueError(
            f"{policy.source} was trained with your own {' and '.join(missing)}, and opening a "
            f"file imports no code; add :{options} to the agent's name, or pass "
            f"{' and '.join(f'{part}=' for part in missing)} to agents.load"
        )
    return architecture


def _away(metadata: PolicyMetadata, spec: GameSpec) -> str:
    """How the nearest of the games that the policy learned differs from this one."""
    if metadata.game_name.rpartition(":")[2] != spec.name.rpartition(":")[2]:
        return f"trained on {metadata.game_name}"
    nearest = min(map(spec.differences, metadata.settings), key=len)
    listed = ", ".join(f"{key}={value}" for key, value in nearest.items())
    return f"trained with {listed}" if nearest else ""
