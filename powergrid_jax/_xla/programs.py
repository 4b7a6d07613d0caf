"""Compiles programs, so that they follow a user's code and do not pile up.

`jax.jit` keeps every program for the life of its function, and finds it by the identity of its
static arguments. For a user's game or agent that is either stale, since the object may have
changed, or a leak, with a new object for each call. Each program holds memory maps, and a process
that runs out of those dies.
"""

import collections
import functools
import hashlib
import threading
from collections.abc import Callable
from typing import Any

import jax

from powergrid_jax._xla.states import inlined

MOST_BUILT_IN, MOST_OF_USERS = 32, 16  # programs that are kept for later calls

_by_text: collections.OrderedDict[bytes, jax.stages.Compiled] = collections.OrderedDict()
_by_text_lock = threading.Lock()


def program(function: Callable[..., Any], subject: Any, **options: Any) -> Callable[..., Any]:
    """`function`, compiled, with `subject` as its first argument. `options` go to the compiler.

    The subject is a game or an agent: a pytree of any weights, with the flag `is_built_in`. If it
    is the user's, the result runs their code as it is at its first call. So keep the result for one
    piece of work, such as a match, and then let it go.
    """
    if subject.is_built_in:
        return jitted(function, subject, **options)
    return _Retraced(function, subject, options)


def jitted(function: Callable[..., Any], subject: Any, **options: Any) -> Callable[..., Any]:
    """The same, but traced only once for all subjects that differ in their weights at most."""
    weights, structure = jax.tree.flatten(subject)
    return functools.partial(_kept(function, structure, tuple(options.items()), False), weights)


def is_traced(tree: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def _jit(function: Callable[..., Any], structure: Any, options: Any, keep_unused: bool) -> Any:
    @functools.wraps(function)
    def with_subject(weights: Any, *arguments: Any) -> Any:
        return function(jax.tree.unflatten(structure, weights), *arguments)

    return inlined(with_subject, compiler_options=dict(options), keep_unused=keep_unused)


_kept = functools.lru_cache(MOST_BUILT_IN)(_jit)


class _Retraced:
    """Traces the user's code anew, but compiles it only if the trace differs from recent ones."""

    def __init__(self, function: Callable[..., Any], subject: Any, options: dict[str, Any]) -> None:
        self._function, self._subject, self._options = function, subject, options
        self._weights = jax.tree.leaves(subject)
        self._by_shapes: dict[Any, tuple[jax.stages.Compiled, Any]] = {}

    def __call__(self, *arguments: Any) -> Any:
        if is_traced(arguments):
            return self._function(self._subject, *arguments)
        leaves, structure = jax.tree.flatten(arguments)
        shapes = structure, *map(jax.typeof, leaves)
        if shapes not in self._by_shapes:
            self._by_shapes[shapes] = self._compile(leaves, structure)
        compiled, result_structure = self._by_shapes[shapes]
        return jax.tree.unflatten(result_structure, compiled(self._weights, leaves))

    def _compile(self, leaves: list[Any], structure: Any) -> tuple[jax.stages.Compiled, Any]:
        result_structures = []

        # The program takes and gives plain lists, so that it holds none of the user's classes.
        def on_leaves(subject: Any, leaves: list[Any]) -> list[Any]:
            result = self._function(subject, *jax.tree.unflatten(structure, leaves))
            result_structures.append(jax.tree.structure(result))
            return jax.tree.leaves(result)

        # Without the unused arguments, the text would not show which of them the program reads.
        fresh = _jit(on_leaves, jax.tree.structure(self._subject), self._options, keep_unused=True)
        lowered = fresh.lower(self._weights, leaves)
        arrays = (leaf for leaf in (*self._weights, *leaves) if isinstance(leaf, jax.Array))
        places = sorted({repr(array.sharding) for array in arrays})
        digest = fingerprint(lowered, places, self._options)
        compiled = _compiled_once(digest, lowered) if digest else lowered.compile()
        return compiled, result_structures[0]


def fingerprint(lowered: jax.stages.Lowered, *more: Any) -> bytes | None:
    """Programs with the same one can stand in for each other. None if that cannot be told."""
    text = lowered.as_text()
    # The text shows neither the function behind a callback, nor a constant that JAX hoisted.
    if "callback" in text or "jax.const" in text:
        return None
    return hashlib.sha256(repr((text, lowered.args_info, lowered.out_info, more)).encode()).digest()


def _compiled_once(digest: bytes, lowered: jax.stages.Lowered) -> jax.stages.Compiled:
    with _by_text_lock:
        found = _by_text.pop(digest, None)
    compiled = found or lowered.compile()
    with _by_text_lock:
        _by_text[digest] = compiled
        while len(_by_text) > MOST_OF_USERS:
            _by_text.popitem(last=False)
    return compiled
