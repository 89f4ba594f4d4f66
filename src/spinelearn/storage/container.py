"""The file layout, which docs/files.md sets out: a JSON document and raw arrays, each with a checksum."""

import json
import math
import mmap
import struct
import zlib
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array
from spinelearn._utils.atomic import replacing
from spinelearn.io.source import FileError, PathLike

MAGIC = b"\x89spinelearn\r\n\x1a\n\x00"
VERSION = 1
ALIGNMENT = 64
DTYPES = ("<i4", "<i8", "<f8")
_HEAD = struct.Struct("<16sIIQ")


def write(path: PathLike, document: dict[str, Any], arrays: dict[str, Array]) -> None:
    arrays = {name: np.ascontiguousarray(array, array.dtype.newbyteorder("<")) for name, array in arrays.items()}
    listed = [[name, array.dtype.str, array.shape, zlib.crc32(_bytes_of(array))] for name, array in arrays.items()]
    text = json.dumps(document | {"arrays": listed}, separators=(",", ":"), allow_nan=False).encode()
    with replacing(path) as file:
        size = file.write(_HEAD.pack(MAGIC, VERSION, zlib.crc32(text), len(text)) + text)
        for array in arrays.values():
            size += file.write(bytes(-size % ALIGNMENT)) + file.write(_bytes_of(array))


def read(path: PathLike, mapped: bool) -> tuple[dict[str, Any], dict[str, Array]]:
    """The document, and read-only arrays that are views of the file's bytes."""
    with open(path, "rb") as file:
        head = file.read(_HEAD.size)
        if not head or not MAGIC.startswith(head[: len(MAGIC)]):
            raise FileError("this is not a file that spinelearn.save wrote", path)
        if len(head) < _HEAD.size:
            raise FileError("the file is truncated", path)
        _, version, checksum, length = _HEAD.unpack(head)
        if version > VERSION:
            raise FileError(
                f"it has the newer format {version}, and this spinelearn reads up to {VERSION}: upgrade", path
            )
        file.seek(0)
        data = (
            np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
            if mapped
            else np.fromfile(file, np.uint8)
        )
    data.flags.writeable = False

    def part(start: int, size: int, checksum: int, name: str) -> Array:
        if start + size > len(data):
            raise FileError("the file is truncated", path)
        if version < 1 or size < 0 or zlib.crc32(data[start : start + size].data) != checksum:
            raise FileError(f"the file is damaged: the checksum of its {name} is wrong", path)
        return data[start : start + size]

    document, arrays, end = json.loads(part(_HEAD.size, length, checksum, "header").tobytes()), {}, _HEAD.size + length
    for name, dtype, shape, checksum in document.pop("arrays"):
        if dtype not in DTYPES or len(shape) > 2 or not all(type(size) is int for size in shape):
            raise FileError(f"the file is damaged: its {name} has an unknown type or shape", path)
        start, size = end + -end % ALIGNMENT, math.prod(shape) * np.dtype(dtype).itemsize
        array = part(start, size, checksum, name).view(dtype).reshape(shape)
        arrays[name], end = array.astype(array.dtype.newbyteorder("="), copy=False), start + size
    return document, arrays


def _bytes_of(array: Array) -> Any:
    return array.reshape(-1).view(np.uint8).data
