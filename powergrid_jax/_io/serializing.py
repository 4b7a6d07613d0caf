"""Lets `flax.serialization` store a pytree class."""

import contextlib
from collections.abc import Mapping
from typing import Any, TypeVar

import jax

Class = TypeVar("Class", bound=type)


def serializable(kind: Class) -> Class:
    with contextlib.suppress(ImportError):  # the game works without flax
        from flax import serialization

        serialization.register_serialization_state(kind, _by_path, _restore)
    return kind


def _by_path(tree: Any) -> dict[str, Any]:
    return {
        jax.tree_util.keystr(path, simple=True, separator="/"): leaf
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def _restore(target: Any, stored: Mapping[str, Any]) -> Any:
    paths = _by_path(target)
    if differing := sorted(paths.keys() ^ stored.keys()):
        raise ValueError(
            f"the stored state is of another game: only one of them has {differing[0]}"
        )
    return jax.tree.unflatten(jax.tree.structure(target), [stored[path] for path in paths])
