"""Lets `flax.serialization` store a pytree class, without importing flax for it."""

import functools
import importlib.machinery
import importlib.util
import sys
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, TypeVar

import jax

Class = TypeVar("Class", bound=type)

_MODULE = "flax.serialization"


def serializable(kind: Class) -> Class:
    """Registers `kind` with flax: now if that is imported, and otherwise as soon as it is."""

    def register(module: ModuleType) -> None:
        module.register_serialization_state(kind, _by_path, _restore)

    if _MODULE in sys.modules:
        register(sys.modules[_MODULE])
    else:
        sys.meta_path.insert(0, _AfterImport(register))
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


class _AfterImport:
    """A finder that finds nothing itself. It adds `then` to the loading of the module."""

    def __init__(self, then: Callable[[ModuleType], None]) -> None:
        self._then, self._searching = then, False

    def find_spec(self, name: str, *_: Any) -> importlib.machinery.ModuleSpec | None:
        if name != _MODULE or self._searching:
            return None
        self._searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._searching = False
        if spec and spec.loader:
            loader: Any = spec.loader
            loader.exec_module = functools.partial(self._load, loader.exec_module)
        return spec

    def _load(self, run: Callable[[ModuleType], None], module: ModuleType) -> None:
        run(module)
        if module.__name__ == _MODULE:
            self._then(module)
