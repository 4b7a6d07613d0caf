"""Writing a file whole, and never over another."""

import errno
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from powergrid_jax._io.files import write_atomically


def refuse(*_):
    raise OSError(errno.EPERM, "no links here")


def test_without_links_a_second_writer_is_refused_while_the_first_renames(tmp_path, monkeypatch):
    path, replace, errors = tmp_path / "file", os.replace, []

    def after_a_rival(*paths):
        monkeypatch.setattr(os, "replace", replace)
        try:
            write_atomically(path, b"rival", overwrite=False)
        except FileExistsError as error:
            errors.append(error)
        replace(*paths)

    monkeypatch.setattr(os, "link", refuse)
    monkeypatch.setattr(os, "replace", after_a_rival)
    write_atomically(path, b"first", overwrite=False)
    assert (path.read_bytes(), len(errors)) == (b"first", 1)


def test_of_writers_that_race_for_a_name_only_one_gets_it(tmp_path, monkeypatch):
    together = threading.Barrier(2)

    def in_step(rename):
        return lambda *paths: (together.wait(10), rename(*paths))

    for name in ("link", "replace"):
        monkeypatch.setattr(os, name, in_step(getattr(os, name)))
    path = tmp_path / "file"
    with ThreadPoolExecutor(2) as pool:
        tries = {d: pool.submit(write_atomically, path, d, overwrite=False) for d in (b"a", b"b")}
    assert tries.pop(path.read_bytes()).exception() is None
    assert [type(other.exception()) for other in tries.values()] == [FileExistsError]
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_system_without_links_is_written_to_and_keeps_its_files(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", refuse)
    write_atomically(tmp_path / "file", b"first", overwrite=False)
    with pytest.raises(FileExistsError):
        write_atomically(tmp_path / "file", b"second", overwrite=False)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"first"]
