"""What the library needs of a game, and the check that a user's game has it."""

import numbers
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias, cast

import jax
import jax.numpy as jnp

from powergrid_jax._io.entries import listing, shown
from powergrid_jax.core.chance import KeyedState, key_from_seed, step_needs_key

# Any pytree with the attributes in `_state_fields`. Each game has a type of its own for it.
AnyState: TypeAlias = Any
Start: TypeAlias = Callable[[jax.Array], AnyState]

_MEMBERS = ("num_players", "num_actions", "init", "step", "observe")
_KINDS: dict[str, list[type]] = {
    "whole number": [jnp.integer],
    "bool": [jnp.bool_],
    "number": [jnp.bool_, jnp.integer, jnp.floating],
}


class Game(Protocol):
    """Pure functions of one game, in which one seat moves at a time."""

    @property
    def num_players(self) -> int: ...

    @property
    def num_actions(self) -> int: ...

    def init(self, key: jax.Array, /) -> AnyState: ...

    def step(self, state: AnyState, action: jax.Array, /) -> AnyState:
        """It gets only legal actions, and its result for a finished game is dropped.

        For chance it may take a third parameter, `key`.
        """

    def observe(self, state: AnyState, seat: jax.Array, /) -> Any: ...


def check_members(game: Any) -> None:
    if isinstance(game, type):
        raise ValueError(f"expected a game, not the class {game.__name__}; call it")
    if missing := [name for name in _MEMBERS if not hasattr(game, name)]:
        raise ValueError(f"{shown(game)} is no game: it lacks {listing(missing)}")
    for name in ("num_players", "num_actions"):
        count = getattr(game, name)
        if not isinstance(count, numbers.Integral) or count < 1:
            raise ValueError(f"the game's {name} must be a whole number from 1, not {shown(count)}")
    names = getattr(game, "action_names", range(game.num_actions))
    if not len(names) == len(set(names)) == game.num_actions:
        raise ValueError(f"the game needs {game.num_actions} different action_names")


def state_shapes(game: Game, start: Start | None = None) -> AnyState:
    """Shapes and types that hold both a first state and a later one. Compiles nothing."""
    source = "start" if start else "init"

    def both() -> tuple[AnyState, AnyState]:
        key = key_from_seed(0)
        first = (start or game.init)(key)
        _check_state(game, first, source)
        first = jax.tree.map(jnp.asarray, first)
        keyed, step = step_needs_key(game, first), cast(Any, game.step)
        later = step(first, jnp.int32(0), key=key) if keyed else step(first, jnp.int32(0))
        _check_state(game, later, "step")
        return (KeyedState(first, key), KeyedState(later, key)) if keyed else (first, later)

    first, later = jax.eval_shape(both)
    if len(set(map(jax.tree.structure, (first, later)))) > 1:
        raise ValueError(f"{source} and step must return states with the same fields")

    def common(path: Any, before: Any, after: Any) -> jax.ShapeDtypeStruct:
        if before.shape != after.shape:
            raise ValueError(
                f"state{jax.tree_util.keystr(path)} has the shape {before.shape} after {source}, "
                f"and {after.shape} after step; it must not change"
            )
        dtype = before.dtype if before.dtype == after.dtype else jnp.result_type(before, after)
        return jax.ShapeDtypeStruct(before.shape, dtype)

    return jax.tree.map_with_path(common, first, later)


def check_array(what: str, value: Any, shape: tuple[int, ...], kind: str) -> None:
    """`kind` is "whole number", "bool" or "number"."""
    wanted = f"{kind}s of the shape {shape}" if shape else f"one {kind}"
    if not isinstance(value, numbers.Number) and not hasattr(value, "dtype"):
        raise ValueError(f"{what} must be {wanted}, not {described(value)}")
    dtype = jnp.result_type(value)
    if jnp.shape(value) != shape or not any(jnp.issubdtype(dtype, k) for k in _KINDS[kind]):
        raise ValueError(f"{what} must be {wanted}, not {dtype} of the shape {jnp.shape(value)}")


def described(value: Any) -> str:
    """For a message: a traced array prints as its type and shape."""
    if isinstance(value, tuple | list):
        return f"a {type(value).__name__} of {len(value)}"
    if hasattr(value, "dtype"):
        return f"{value.dtype} of the shape {value.shape}"
    return shown(value)


def _state_fields(game: Game) -> dict[str, tuple[tuple[int, ...], str]]:
    return {
        "current_player": ((), "whole number"),
        "legal_action_mask": ((game.num_actions,), "bool"),
        "rewards": ((game.num_players,), "number"),
        "terminated": ((), "bool"),
        "truncated": ((), "bool"),
    }


def _check_state(game: Game, state: AnyState, source: str) -> None:
    fields, name = _state_fields(game), type(state).__name__
    if missing := [field for field in fields if not hasattr(state, field)]:
        raise ValueError(f"{source} returns a {name} that lacks the attributes {listing(missing)}")
    if jax.tree_util.all_leaves([state]):
        raise ValueError(f"{source} returns a {name}, which is no pytree; make it a NamedTuple")
    if hasattr(state, "winners"):
        fields["winners"] = (game.num_players,), "bool"
    for field, (shape, kind) in fields.items():
        check_array(f"after {source}, state.{field}", getattr(state, field), shape, kind)
