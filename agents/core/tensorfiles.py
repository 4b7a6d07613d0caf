"""Safetensors files that hold a tree of arrays and a JSON description. They load no code."""

import json
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import safetensors
import safetensors.numpy

from powergrid_jax._io.files import write_atomically
from powergrid_jax.core.chance import is_key


class TensorFile(NamedTuple):
    path: Path
    arrays: dict[str, np.ndarray]
    about: dict[str, Any]

    def restore(self, like: Any) -> Any:
        """The arrays, as a tree with the structure, shapes and types of `like`."""
        if reason := incompatibility(self.arrays, like):
            raise ValueError(f"{self.path}: {reason}")
        return as_tree(self.arrays, like)


class Format(NamedTuple):
    kind: str
    migrations: Sequence[Callable[[TensorFile], TensorFile]] = ()  # to version 2, to 3, ...

    @property
    def version(self) -> int:
        return 1 + len(self.migrations)


def by_name(tree: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="/"): leaf for path, leaf in leaves}


def incompatibility(arrays: Mapping[str, Any], like: Any) -> str:
    """Why `arrays` cannot make a tree like this, if so."""
    wanted = by_name(jax.eval_shape(_without_keys, like))
    for name in sorted(wanted.keys() | arrays.keys()):
        found, needed = _kind(arrays.get(name)), _kind(wanted.get(name))
        if found != needed:
            return f"the array {name} is {found}, and should be {needed}"
    return ""


def as_tree(arrays: Mapping[str, Any], like: Any) -> Any:
    leaves = [
        jax.random.wrap_key_data(arrays[name], dtype=leaf.dtype) if is_key(leaf) else arrays[name]
        for name, leaf in by_name(like).items()
    ]
    return jax.tree.unflatten(jax.tree.structure(like), leaves)


def write(
    path: Path, form: Format, tree: Any, about: dict[str, Any], overwrite: bool = True
) -> None:
    kind, version, named = form.kind, form.version, by_name(_without_keys(tree))
    # Safetensors silently scrambles an array that is not in C order.
    arrays = {name: np.array(leaf, order="C") for name, leaf in named.items()}
    metadata = {key: json.dumps(value) for key, value in about.items()}
    checksum = _checksum(arrays, metadata)
    metadata |= {"format": _format(kind), "format_version": str(version), "checksum": checksum}
    write_atomically(path, safetensors.numpy.save(arrays, metadata), overwrite=overwrite)


def read(path: Path, form: Format) -> TensorFile:
    """A file of any version, brought up to the newest."""
    kind, versions = form.kind, [str(n) for n in range(1, form.version + 1)]
    if not path.is_file():
        raise ValueError(f"{path}: there is no such {kind}")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = dict(file.metadata() or {})
            if metadata.pop("format", None) != _format(kind):
                raise ValueError(f"{path}: this is not a {kind} of powergrid-jax")
            if (found := metadata.pop("format_version", "")) not in versions:
                raise ValueError(
                    f"{path}: {kind} format {found!r} needs a newer powergrid-jax; "
                    f"this one reads up to format {form.version}"
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, OSError, TypeError) as error:
        raise ValueError(f"{path}: damaged, or not a safetensors file ({error})") from None
    if metadata.pop("checksum", None) != _checksum(arrays, metadata):
        raise ValueError(f"{path}: damaged; its checksum does not match its content")
    content = TensorFile(path, arrays, {key: json.loads(value) for key, value in metadata.items()})
    for migrate in form.migrations[versions.index(found) :]:
        content = migrate(content)
    return content


def _format(kind: str) -> str:
    return f"powergrid-jax {kind}"


def _without_keys(tree: Any) -> Any:
    """A user's state may hold random keys, which are stored as their numbers."""
    return jax.tree.map(lambda leaf: jax.random.key_data(leaf) if is_key(leaf) else leaf, tree)


def _kind(array: Any) -> str:
    return "absent" if array is None else f"{array.dtype}{list(array.shape)}"


def _checksum(arrays: dict[str, np.ndarray], metadata: dict[str, str]) -> str:
    checksum = zlib.crc32(json.dumps(metadata, sort_keys=True).encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].tobytes(), checksum)
    return f"{checksum:08x}"
