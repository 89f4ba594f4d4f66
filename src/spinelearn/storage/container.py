"""The layout of a snapshot, which docs/saving.md sets out: a JSON document and raw arrays, each with a checksum."""

import json
import math
import mmap
import os
import struct
import zlib
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array
from spinelearn._utils.memory import require_memory
from spinelearn.io.formats import MAGIC
from spinelearn.io.source import FileError, PathLike
from spinelearn.storage.spool import Spool

VERSION = 2
ALIGNMENT = 64
ITEMS_AT_ONCE = 2**20
DTYPES = ("<i4", "<i8", "<f8")
_HEAD = struct.Struct("<16sIIQ")  # magic, version, the document's checksum and its length


class Contents(NamedTuple):
    """What a file holds."""

    version: int
    document: dict[str, Any]
    arrays: dict[str, Array]  # read-only views of the file's bytes
    journal: bytes  # whatever follows the snapshot


def write(file: BinaryIO, document: dict[str, Any], arrays: Mapping[str, Array | Spool]) -> None:
    """Write a snapshot in the current format."""
    listed = []
    for name, array in arrays.items():
        checksum = 0
        for piece in _bytes_of(array):
            checksum = zlib.crc32(piece, checksum)
        listed.append([name, array.dtype.newbyteorder("<").str, array.shape or (1,), checksum])
    text = json.dumps(document | {"arrays": listed}, separators=(",", ":"), allow_nan=False).encode()
    size = file.write(_HEAD.pack(MAGIC, VERSION, zlib.crc32(text), len(text)) + text)
    for array in arrays.values():
        size += file.write(bytes(-size % ALIGNMENT))
        size += sum(map(file.write, _bytes_of(array)))


def read(path: PathLike, mapped: bool) -> Contents:
    """Read a file of any format so far. Format 1 is format 2 without a journal."""
    with open(path, "rb") as file:
        version, checksum, length = _read_head(file, path)
        file.seek(0)
        if mapped:
            data = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
        else:
            require_memory(f"loading {os.fspath(path)}", os.path.getsize(path), "give mmap=True")
            data = np.fromfile(file, np.uint8)
    data.flags.writeable = False

    def checked_part(start: int, size: int, checksum: int, name: str) -> Array:
        if start + size > len(data):
            raise FileError("the file is truncated", path)
        if size < 0 or zlib.crc32(data[start : start + size].data) != checksum:
            raise FileError(f"the file is damaged: the checksum of its {name} is wrong", path)
        return data[start : start + size]

    document = json.loads(checked_part(_HEAD.size, length, checksum, "header").tobytes())
    arrays = {}
    end = _HEAD.size + length
    for name, dtype, shape, checksum in document.pop("arrays"):
        if dtype not in DTYPES or len(shape) > 2 or not all(type(size) is int for size in shape):
            raise FileError(f"the file is damaged: its {name} has an unknown type or shape", path)
        start = end + -end % ALIGNMENT
        size = math.prod(shape) * np.dtype(dtype).itemsize
        array = checked_part(start, size, checksum, name).view(dtype).reshape(shape)
        arrays[name] = array.astype(array.dtype.newbyteorder("="), copy=False)
        end = start + size
    return Contents(version, document, arrays, data[end:].tobytes() if version >= 2 else b"")


def _read_head(file: BinaryIO, path: PathLike) -> tuple[int, int, int]:
    """The version, and the document's checksum and length."""
    head = file.read(_HEAD.size)
    if not head or not MAGIC.startswith(head[: len(MAGIC)]):
        raise FileError("this is not a file that spinelearn.save wrote", path)
    if len(head) < _HEAD.size:
        raise FileError("the file is truncated", path)
    _, version, checksum, length = _HEAD.unpack(head)
    if version < 1:
        raise FileError("the file is damaged: there is no format 0", path)
    if version > VERSION:
        raise FileError(f"it has the newer format {version}, and this spinelearn reads up to {VERSION}: upgrade", path)
    return version, checksum, length


def _bytes_of(array: Array | Spool) -> Iterator[Any]:
    """The bytes in little-endian order, a few million at a time."""
    flat = array if isinstance(array, Spool) else array.reshape(-1)
    for start in range(0, flat.size, ITEMS_AT_ONCE):
        yield (
            np.ascontiguousarray(flat[start : start + ITEMS_AT_ONCE], flat.dtype.newbyteorder("<")).view(np.uint8).data
        )
