"""The records that follow a snapshot, each with the labels and edges taken since the one before. See docs/saving.md."""

import json
import struct
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from spinelearn._utils.arrays import Rows
from spinelearn.learners.base.learner import Learner
from spinelearn.storage import values

MARK = b"\x89lbl"
_FIELDS = struct.Struct("<4sIII")  # the mark, the length of the text, the number of labels, the body's checksum
_HEAD_SIZE = _FIELDS.size + 4  # with a checksum of the fields


class Edges(NamedTuple):
    """The arguments of one call of `Learner.add_edges`."""

    source: int | str
    targets: list[Any]
    weights: list[float] | None


class Record(NamedTuple):
    """Classes that take the next codes, and then labels and edges in their order of arrival."""

    classes: list[Any]
    rows: Rows
    codes: Rows
    additions: Sequence[tuple[int, Edges]] = ()  # each with the number of this record's labels that came before it


def encode(record: Record) -> bytes:
    """The bytes to append."""
    text = b""
    if record.classes or record.additions:
        text = json.dumps([values.encode(record.classes), record.additions], separators=(",", ":")).encode()
    body = text + record.rows.astype("<i4", copy=False).tobytes() + record.codes.astype("<i4", copy=False).tobytes()
    fields = _FIELDS.pack(MARK, len(text), len(record.rows), zlib.crc32(body))
    return fields + _checksum(fields) + body


def decode(data: bytes) -> Iterator[Record]:
    """The whole records. A broken one is dropped if it is the last, as a kill can leave it, and is an error if not."""
    start = 0
    while _has_head(data, start):
        _, text_length, count, checksum = _FIELDS.unpack_from(data, start)
        body_start = start + _HEAD_SIZE
        end = body_start + text_length + 8 * count
        if end > len(data):
            return
        body = data[body_start:end]
        if zlib.crc32(body) != checksum:
            break
        classes, additions = json.loads(body[:text_length]) if text_length else (None, [])
        rows, codes = np.frombuffer(body[text_length:], "<i4").astype(np.int32).reshape(2, count)
        yield Record(values.decode(classes) or [], rows, codes, [(at, Edges(*edges)) for at, edges in additions])
        start = end
    while (start := data.find(MARK, start + 1)) >= 0:
        if _has_head(data, start):
            raise ValueError("a record in the middle of its journal has a wrong checksum")


def replay(data: bytes, learner: Learner) -> None:
    """Teach `learner` the records in `data`."""
    for classes, rows, codes, additions in decode(data):
        if classes:
            learner._encode_labels(classes)
        start = 0
        for end, edges in additions:
            _teach(learner, rows[start:end], codes[start:end])
            learner.add_edges(*edges)  # call by call, since each may end in a rebuild
            start = end
        _teach(learner, rows[start:], codes[start:])


def _teach(learner: Learner, rows: Rows, codes: Rows) -> None:
    if len(rows) == 0:
        return
    rows_fit = (rows >= 0) & (rows < learner._ids.n)
    codes_fit = (codes >= 0) & (codes < len(learner._revealed.classes))
    if not (rows_fit & codes_fit).all():
        raise ValueError("its journal names a vertex or a class that does not exist")
    learner._replay(rows, codes)


def _has_head(data: bytes, start: int) -> bool:
    fields = data[start : start + _FIELDS.size]
    return fields.startswith(MARK) and data[start + _FIELDS.size : start + _HEAD_SIZE] == _checksum(fields)


def _checksum(fields: bytes) -> bytes:
    return zlib.crc32(fields).to_bytes(4, "little")
