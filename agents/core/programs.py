"""Keeps traced programs on disk, since JAX's own cache spares the compiling but not the tracing."""

import contextlib
import functools
import hashlib
import importlib.metadata
from pathlib import Path
from typing import Any

import jax
import numpy as np

import powergrid_jax.core
from powergrid_jax.core.fences import HINTS_ARE_ON

from . import tensorfiles

MOST_KEPT = 32  # of about 2 MB each
_PROGRAM = tensorfiles.Format("traced program")
_LIBRARIES = ("jax", "jaxlib", "numpy", "chex", "flax", "optax", "distrax")


def exported(folder: Path, identity: str, function: Any, *arguments: Any) -> jax.export.Exported:
    """The export of a jitted `function` of lists of arrays, from `folder` if it is there.

    `identity` must tell all that the trace depends on, beyond this package, JAX's settings and the
    arguments' shapes. A damaged file is replaced.
    """
    settings = sorted(jax.config.values.items()), HINTS_ARE_ON, jax.default_backend()
    everything = repr((identity, arguments, settings, _code()))
    path = folder / f"{hashlib.sha256(everything.encode()).hexdigest()}.safetensors"
    with contextlib.suppress(ValueError, OSError):
        data = tensorfiles.read(path, _PROGRAM).arrays["program"]
        path.touch()
        return jax.export.deserialize(bytearray(data))

    program = jax.export.export(function)(*arguments)
    with contextlib.suppress(OSError):  # such as a full disk
        folder.mkdir(parents=True, exist_ok=True)
        data = np.frombuffer(program.serialize(), np.uint8)
        tensorfiles.write(path, _PROGRAM, {"program": data}, {})
        by_last_use = sorted(folder.glob("*.safetensors"), key=lambda kept: kept.stat().st_mtime)
        for old in by_last_use[:-MOST_KEPT]:
            old.unlink()
    return program


@functools.cache
def _code() -> str:
    """A digest of both packages' files, and of the versions of the libraries."""
    digest = hashlib.sha256(repr(list(map(importlib.metadata.version, _LIBRARIES))).encode())
    for package in (powergrid_jax.core.__file__, __file__):
        for file in sorted(Path(package).parents[1].rglob("*")):
            if file.suffix in (".py", ".toml", ".json"):
                digest.update(file.read_bytes())
    return digest.hexdigest()
