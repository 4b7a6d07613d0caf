"""What the adapters' tests share, since each line-up and batch size is a compilation."""

import gymnasium
import numpy as np

from powergrid_jax.interop import pettingzoo

ID = "powergrid_jax.interop.gymnasium:PowerGrid-v0"
# About half of the random games end by their rules within this many rounds.
GAME = {"num_players": 3, "reward": "pytag", "hidden_money": True, "max_rounds": 21}
SEAT = 1


def make(**options):
    return gymnasium.make(ID, **GAME | {"seat": SEAT} | options)


def make_zoo(**options):
    return pettingzoo.env(**GAME | options)


def choose(generator, masks):
    return (generator.random(masks.shape) + masks).argmax(axis=-1)


def play(env, seed):
    """What each step of a whole random game returns."""
    generator, (_, info) = np.random.default_rng(0), env.reset(seed=seed)
    over = False
    while not over:
        _, _, terminated, truncated, info = step = env.step(choose(generator, info["action_mask"]))
        over = terminated or truncated
        yield step


def next_steps(env, count=25):
    """What an environment of any kind shows while random moves go on from where it stands."""
    generator, shown = np.random.default_rng(1), []
    for _ in range(count):
        if hasattr(env, "last"):
            env.step(choose(generator, env.last()[0]["action_mask"]))
            shown.append(env.last()[0]["observation"].tolist())
        else:
            shown.append(env.step(choose(generator, env.unwrapped.action_masks()))[0].tolist())
    return shown


def in_mid_game(env):
    env.reset(seed=0)
    next_steps(env)
    return env


def make_two(**options):
    return gymnasium.make_vec(ID, 2, **GAME | {"seat": SEAT} | options)
