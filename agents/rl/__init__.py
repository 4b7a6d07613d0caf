"""The parts of a learning algorithm: change PPO, write another, or write the whole loop.

docs/algorithms.md describes them.
"""

from .advantages import gae, returns
from .algorithm import Algorithm, mean_over_devices
from .collector import Collector, jit, network, policy
from .minibatches import take
from .optimizers import muon
from .ppo import PPO
from .recurrent import RecurrentPPO
from .trajectory import Batch, Trajectory

__all__ = [
    "PPO",
    "Algorithm",
    "Batch",
    "Collector",
    "RecurrentPPO",
    "Trajectory",
    "gae",
    "jit",
    "mean_over_devices",
    "muon",
    "network",
    "policy",
    "returns",
    "take",
]
