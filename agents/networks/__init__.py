"""The networks that play any game, and the agent that plays by one."""

from ..core.network import Architecture, Network, is_users
from ..core.spec import GameSpec
from .custom import CustomNetwork
from .flat import Flat


def make_network(spec: GameSpec, architecture: Architecture) -> Network:
    if is_users(architecture.kind):
        return CustomNetwork(spec, architecture)
    return Flat(spec, architecture) if architecture.kind == "flat" else spec.network(architecture)
