"""Reads text files as people save them, and writes files whole or not at all."""

import codecs
import contextlib
import gzip
import os
import re
import tomllib
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from powergrid_jax._io.entries import Entry

MAX_TOML_BYTES = 1 << 20
MAX_KEY_PARTS = 32  # of a dotted key, whose cost to tomllib grows with its square

_KEY_PART = r"""[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'"""
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*+(?:{_KEY_PART})[ \t]*+){{{MAX_KEY_PARTS}}}")


def as_path(path: str | os.PathLike[str]) -> Path:
    """Expands `~`, which a shell leaves alone in `--flag=~/file`."""
    return Path(os.path.expanduser(path))


def read_text(path: Path, max_bytes: int) -> str:
    """The text of a UTF-8 or UTF-16 file, gzipped or not, with plain line ends."""
    try:
        with path.open("rb") as file:
            zipped = file.peek(2).startswith(b"\x1f\x8b")
            data = (gzip.GzipFile(fileobj=file) if zipped else file).read(max_bytes + 1)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise ValueError(f"{path}: cannot be read: {reason}") from None
    if len(data) > max_bytes:
        raise ValueError(f"{path}: larger than the limit of {max_bytes >> 20} MB")

    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}: line {line} is not UTF-8; save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path, source: str | None = None) -> Entry:
    text = read_text(path, MAX_TOML_BYTES)
    if deep := _DEEP_KEY.search(text):
        line = text.count("\n", 0, deep.start()) + 1
        raise ValueError(f"{path}: line {line} has a key of more than {MAX_KEY_PARTS} parts")
    try:
        return Entry(tomllib.loads(text), source or str(path))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: not valid TOML: {error}") from None


def write_atomically(path: Path, data: bytes, *, overwrite: bool) -> None:
    with writing_atomically(path, overwrite=overwrite) as file:
        file.write(data)


@contextlib.contextmanager
def writing_atomically(path: Path, *, overwrite: bool) -> Iterator[BinaryIO]:
    """After a crash or a full disk, `path` holds either all that is written or what it held."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if overwrite:
            draft.replace(path)
        elif not _claim(draft, path):
            raise FileExistsError(f"{path} exists already, and is left as it is")
    except OSError as error:
        if error.errno is None:
            raise
        raise type(error)(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _claim(draft: Path, path: Path) -> bool:
    """Gives `draft` the name `path`, unless that is taken: of two writers, only one can link."""
    try:
        os.link(draft, path)
    except FileExistsError:
        return False
    except OSError:
        # Some file systems have no links. There, only one writer can create an empty file.
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            return False
        try:
            draft.replace(path)
        except OSError:
            path.unlink()
            raise
    return True
