"""A file's bytes and format, and errors that say where."""

import bz2
import gzip
import lzma
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PathLike = str | os.PathLike[str]

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


class FileError(ValueError):
    """A file that cannot be read as asked. The message starts with its name and, where known, the line."""

    def __init__(self, message: str, path: PathLike | None = None, line: int | None = None) -> None:
        place = "" if path is None else f"{os.fspath(path)}{'' if line is None else f', line {line}'}: "
        super().__init__(place + message)


@contextmanager
def blamed_on(path: PathLike, *kinds: type[Exception]) -> Iterator[None]:
    """Turn a library's complaints about a file's content into a `FileError`."""
    complaints: tuple[type[Exception], ...] = (ValueError, *kinds)
    try:
        yield
    except (FileError, MemoryError, FileNotFoundError, PermissionError, IsADirectoryError):
        raise
    except complaints as error:
        raise FileError(str(error) or type(error).__name__, path) from error


def suffix_of(path: PathLike) -> str:
    """The lower-case suffix that remains once any for compression is gone."""
    name = Path(Path(path).name.lower())
    return name.with_suffix("").suffix if name.suffix in OPENERS else name.suffix


def read_bytes(path: PathLike) -> bytes:
    opener = OPENERS.get(Path(path).suffix.lower(), open)
    with blamed_on(path, OSError, EOFError, zlib.error, lzma.LZMAError), opener(path, "rb") as file:
        return file.read()


def read_text(path: PathLike, encoding: str) -> str:
    data = read_bytes(path)
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise FileError(f"this is not {encoding} text: save it as UTF-8, or give its encoding", path, line) from None
