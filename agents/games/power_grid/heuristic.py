"""The paper's leader heuristic."""

import jax
import jax.numpy as jnp
import numpy as np

import powergrid_jax as pg

# For the leads in cities, money, last income and capacity, and for spare fuel: the weight, and
# how quickly a lead and a deficit level off.
_WEIGHTS = np.array([0.40, 0.10, 0.30, 0.15, 0.05], np.float32)[:, None]
_AHEAD = np.array([1, 1, 2, 1, 1], np.float32)[:, None]
_BEHIND = np.array([3, 1, 1, 1, 1], np.float32)[:, None]


def leader_heuristic(env: pg.Env, state: pg.State) -> jax.Array:
    """float32[P]: from 0 to 1 while the game goes on, then `result`. It reads everyone's money."""
    cards, others = env.plant_cards(state), ~np.eye(env.num_players, dtype=bool)
    standing = jnp.stack([state.num_cities, state.money, state.last_income, state.capacity])
    leads = standing - jnp.where(others[None], standing[:, None], 0).max(axis=-1)
    # The engine counts a hybrid's needs once for each of its fuels.
    needs = (cards.needs * cards.fuels.sum(axis=-1))[state.plants]
    spare_fuel = state.fuel.sum(axis=-1) - needs.sum(axis=-1)

    leads = jnp.concatenate([leads, spare_fuel[None]]).astype(jnp.float32)
    levelled = 1 - jnp.exp(-jnp.abs(leads) / jnp.where(leads >= 0, _AHEAD, _BEHIND))
    value = (2 + (_WEIGHTS * jnp.where(leads >= 0, 1.2, -2) * levelled).sum(axis=0)) / 3.2
    return jnp.where(state.terminated, result(state), value)


def result(state: pg.State) -> jax.Array:
    """float32[P]: 1 for a sole winner, and -1 for all others, also those who share first place."""
    winners = state.winners
    return jnp.where(winners & (winners.sum() == 1), 1, -1).astype(jnp.float32)
