"""Which game an adapter plays."""

import functools
from collections.abc import Mapping
from typing import Any

import jax

from powergrid_jax import games
from powergrid_jax._io.entries import listing
from powergrid_jax.core.chance import key_from_seed
from powergrid_jax.core.game import Game, check_members, described
from powergrid_jax.core.wrapper import EnvWrapper


def chosen_game(game: str | Game, options: Mapping[str, Any]) -> Any:
    """A built-in game's name with the arguments of its `make`, or an environment."""
    if isinstance(game, str):
        return games.make(game, **options)
    if options:
        raise ValueError(f"{listing(options)} cannot change a game that is given as an environment")
    check_members(game)
    return game


@functools.lru_cache(maxsize=8)
def observation_shape(wrapper: EnvWrapper) -> tuple[int, ...]:
    if hasattr(wrapper.game, "observation_size"):
        return (wrapper.game.observation_size,)
    seen = jax.eval_shape(lambda: wrapper.observe(wrapper.init(key_from_seed(0)), 0))
    if not hasattr(seen, "shape"):
        raise ValueError(f"an adapter needs `observe` to return one array, not {described(seen)}")
    return tuple(seen.shape)


def short_name(game: Any, for_power_grid: str) -> str:
    """Fit for an id, such as ticket_to_ride. A user's game is named after its class."""
    try:
        name = games.game_of(game)
    except ValueError:
        return type(game).__name__.lower()
    return for_power_grid if name == games.POWER_GRID else name.replace("-", "_")
