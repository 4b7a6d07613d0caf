"""Safetensors files that hold a tree of arrays and a JSON description. They load no code."""

import json
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import safetensors
import safetensors.numpy

from powergrid_jax.core.files import write_atomically


class TensorFile(NamedTuple):
    path: Path
    arrays: dict[str, np.ndarray]
    about: dict[str, Any]

    def restore(self, like: Any) -> Any:
        """The arrays, as a tree with the structure, shapes and types of `like`."""
        wanted = _by_name(like)
        for name in sorted(wanted.keys() | self.arrays.keys()):
            found, needed = (_kind(arrays.get(name)) for arrays in (self.arrays, wanted))
            if found != needed:
                raise ValueError(
                    f"{self.path}: the array {name} is {found}, and should be {needed}"
                )
        return jax.tree.unflatten(jax.tree.structure(like), [self.arrays[name] for name in wanted])


def write(path: Path, kind: str, version: int, tree: Any, about: dict[str, Any]) -> None:
    # Safetensors silently scrambles an array that is not in C order.
    arrays = {name: np.array(leaf, order="C") for name, leaf in _by_name(tree).items()}
    metadata = {key: json.dumps(value) for key, value in about.items()}
    checksum = _checksum(arrays, metadata)
    metadata |= {"format": _format(kind), "format_version": str(version), "checksum": checksum}
    write_atomically(path, safetensors.numpy.save(arrays, metadata), overwrite=True)


def read(path: Path, kind: str, version: int) -> TensorFile:
    if not path.is_file():
        raise ValueError(f"{path}: there is no such {kind}")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = dict(file.metadata() or {})
            if metadata.pop("format", None) != _format(kind):
                raise ValueError(f"{path}: this is not a {kind} of powergrid-jax")
            if (found := metadata.pop("format_version", "")) != str(version):
                raise ValueError(
                    f"{path}: {kind} format {found!r} needs a newer powergrid-jax; "
                    f"this one reads format {version}"
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, OSError, TypeError) as error:
        raise ValueError(f"{path}: damaged, or not a safetensors file ({error})") from None
    if metadata.pop("checksum", None) != _checksum(arrays, metadata):
        raise ValueError(f"{path}: damaged; its checksum does not match its content")
    return TensorFile(path, arrays, {key: json.loads(value) for key, value in metadata.items()})


def _format(kind: str) -> str:
    return f"powergrid-jax {kind}"


def _by_name(tree: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="/"): leaf for path, leaf in leaves}


def _kind(array: Any) -> str:
    return "absent" if array is None else f"{array.dtype}{list(array.shape)}"


def _checksum(arrays: dict[str, np.ndarray], metadata: dict[str, str]) -> str:
    checksum = zlib.crc32(json.dumps(metadata, sort_keys=True).encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].tobytes(), checksum)
    return f"{checksum:08x}"
