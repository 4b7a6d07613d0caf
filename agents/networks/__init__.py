"""The networks that play any game, and the agent that plays by one."""

from ..core.kit import Kit
from ..core.network import Design, Network, is_users
from .custom import CustomNetwork
from .flat import Flat


def make_network(kit: Kit, design: Design) -> Network:
    if is_users(design.kind):
        return CustomNetwork(kit, design)
    return Flat(kit, design) if design.kind == "flat" else kit.network(design)
