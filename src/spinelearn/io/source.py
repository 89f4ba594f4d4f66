"""A file's bytes and text, and errors that say where."""

import bz2
import gzip
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PathLike = str | os.PathLike[str]

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
ARCHIVE_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)

# A packed file may unpack to some free bytes, plus so many for each of its own. Edge lists pack about fourfold.
MAX_EXPANSION = 200
FREE_BYTES = 2**22
FREE_SOUND_BYTES = 2**28  # for arrays, and for text whose lines differ: long ids and sparse rows pack very well


class FileError(ValueError):
    """A file that cannot be read as asked. The message starts with its name and, where known, the line."""

    def __init__(self, message: str, path: PathLike | None = None, line: int | None = None) -> None:
        place = "" if path is None else f"{os.fspath(path)}{'' if line is None else f', line {line}'}: "
        super().__init__(place + message)
        self.problem = message
        self.line = line


class LabelsNotFoundError(FileError):
    """A sound file in which no one column or attribute looks like labels."""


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
    return name.with_suffix("").suffix if name.suffix in (*OPENERS, ".zip") else name.suffix


def check_expansion(path: PathLike, packed: int, unpacked: int, free: int = FREE_BYTES) -> None:
    """Refuse a small file that would fill the memory."""
    if unpacked > free + MAX_EXPANSION * packed:
        problem = f"its {packed:,} bytes unpack to over {MAX_EXPANSION} times as many, which is the limit"
        raise FileError(f"{problem}: if it is sound, save it uncompressed", path)


def check_zip(path: PathLike, archive: zipfile.ZipFile, free: int = FREE_BYTES) -> None:
    """`check_expansion` for a workbook or an .npz file."""
    packed = sum(member.compress_size for member in archive.infolist())
    check_expansion(path, packed, sum(member.file_size for member in archive.infolist()), free)


def open_unpacked(path: PathLike) -> Any:
    """A context with the binary file, which is unpacked as it is read if the suffix is that of a compression."""
    opener = {**OPENERS, ".zip": _open_only_member}.get(Path(path).suffix.lower())
    return open(path, "rb") if opener is None else opener(path)


def read_bytes(path: PathLike) -> bytes:
    """The content, unpacked if the suffix is that of a compression."""
    if Path(path).suffix.lower() not in (*OPENERS, ".zip"):
        return Path(path).read_bytes()
    packed = os.path.getsize(path)
    blocks = []
    with blamed_on(path, *ARCHIVE_ERRORS), open_unpacked(path) as file:
        while block := file.read(2**20):
            blocks.append(block)
            if len(block) == 2**20 and file.tell() > MAX_EXPANSION * packed:
                lines = block.splitlines()
                varied = len(set(lines)) > max(2, len(lines) / 10) or blocks[0].startswith(b"\x93NUMPY")
                check_expansion(path, packed, file.tell(), FREE_SOUND_BYTES if varied else FREE_BYTES)
    return b"".join(blocks)


@contextmanager
def _open_only_member(path: PathLike) -> Iterator[Any]:
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(members) != 1:
            raise FileError(f"this zip archive holds {len(members)} files: unpack it, and name one", path)
        with archive.open(members[0]) as file:
            yield file


def decode(data: bytes, encoding: str, path: PathLike) -> str:
    """The text, without a byte order mark."""
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise not_text(encoding, path, data.count(b"\n", 0, error.start) + 1) from None


def not_text(encoding: str, path: PathLike, line: int | None = None) -> FileError:
    advice = "save it as UTF-8, or give its encoding (--encoding), such as cp1252 or utf-16"
    return FileError(f"this is not {encoding} text: {advice}", path, line)


def line_at(data: bytes, offset: int) -> int:
    """The number, from 1, of the line that holds `data[offset]`."""
    return 1 + data.count(b"\n", 0, offset) + data.count(b"\r", 0, offset) - data.count(b"\r\n", 0, offset)
