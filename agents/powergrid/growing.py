"""Puts a trained scoring network into a general one, or a general one into a wider one.

New inputs and units start with no say in the old ones, so it plays as before until it learns more
(Chen et al., "Net2Net: Accelerating Learning via Knowledge Transfer").
"""

import dataclasses
from collections.abc import Sequence

import jax
import numpy as np

import powergrid_jax as pg
from powergrid_jax.core.chance import key_from_seed
from powergrid_jax.core.referee import Referee

from ..core import tensorfiles
from ..core.policy import Policy
from .general import General, fuel_roles

_FIRST_LAYERS = {"seat": "seats", "move": "moves", "trunk_0": "table", "value_trunk_0": "table"}


def grown(policy: Policy, referee: Referee, hidden: tuple[int, ...] | None) -> Policy:
    """By default with the same hidden layers."""
    layers = policy.design.layers
    assert layers
    hidden = hidden or layers.hidden
    if len(hidden) != len(layers.hidden) or min(np.subtract(hidden, layers.hidden)) < 0:
        raise ValueError(f"`init_from` has `hidden` {layers.hidden}, which can only get wider")
    design = dataclasses.replace(
        policy.design, kind="general", layers=layers._replace(hidden=hidden)
    )
    network = General(referee, design)
    fresh = jax.device_get(jax.jit(network.init)(key_from_seed(0)))
    weights = {name: np.array(leaf) for name, leaf in tensorfiles.by_name(fresh).items()}

    old_names, names = _by_role(policy), network.feature_names
    rows = {layer: _places(part, old_names, names) for layer, part in _FIRST_LAYERS.items()}
    for name, old in policy.weights.items():
        new, layer = weights[name], name.split("/")[-2]
        if old.ndim == 1:
            new[: len(old)] = old
            continue
        places = rows.get(layer, range(len(old)))
        if layer.endswith("trunk_0"):  # the summaries of the seats follow the table
            places = [*places, *range(len(new) - len(old) + len(places), len(new))]
        new[:, : None if layer == "move_weights" else old.shape[1]] = 0
        new[places, : old.shape[1]] = old
    origin = policy.origin._replace(feature_names=names)
    return policy._replace(origin=origin, design=design, weights=weights)


def _places(part: str, old: Sequence[str], new: Sequence[str]) -> list[int]:
    """Where each of the old features of this part now stands."""
    own = [name for name in new if name.startswith(f"{part}.")]
    return [own.index(name) for name in old if name.startswith(f"{part}.")]


def _by_role(policy: Policy) -> list[str]:
    """Its features, with the general network's names for the fuels."""
    env = pg.make(policy.origin.settings[0]["rules"])
    roles = {env.fuels[fuel]: role for role, fuel in fuel_roles(env).items()}
    renamed = []
    for name in policy.origin.feature_names:
        part, _, feature = name.partition(".")
        fuel, _, rest = feature.partition("_")
        renamed.append(f"{part}.{roles[fuel]}_{rest}" if fuel in roles else name)
    return renamed
