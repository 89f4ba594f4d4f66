"""What one line of a stream says: the whole grammar, and the reference for the kernel that reads plain lines."""

import csv
import json
import math
import re
import reprlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from spinelearn.graph.core import Graph
from spinelearn.io.marks import is_missing_mark, is_plain_integer, normal_text

SEPARATORS = "\t;,| "  # in order of preference; " " stands for any run of blanks

_HEADER = re.compile(r"(node|vertex|user)?[ _.]?(id|name)?|key", re.IGNORECASE)
_JSON = re.compile(r'\{\s*["}]')  # unlike an id such as {3F2504E0}
_UNDECODED = re.compile("[\ud800-\udfff]")
_short = reprlib.Repr()
_short.maxstring = 80


class Line(NamedTuple):
    """A label, or a question if `label` is None."""

    vertex: str | int  # as it was written
    row: int  # -1 for a question about a vertex that is not in the graph
    label: Any
    is_json: bool = False


class UndecodedError(ValueError):
    """A line holds bytes that are not text in the stream's encoding."""


class LineParser:
    """Parses lines about `graph`, for a learner that knows `classes`, a list that may grow.

    Vertex `first + i` has row i, for i below `count`. `row_of` has any other ids, which are integers if `numbered`.
    """

    def __init__(self, graph: Graph, classes: list[Any]) -> None:
        ids = graph.vertices
        self.numbered = len(ids) == 0 or not isinstance(ids[0], str)
        first = int(ids[0]) if len(ids) and ids.dtype.kind == "i" else -1
        is_consecutive = 0 <= first < 2**62 and np.array_equal(ids, np.arange(first, first + len(ids)))
        self.first = first if is_consecutive else 0
        self.count = len(ids) if is_consecutive else 0
        self.row_of: dict[Any, int] = {} if is_consecutive else dict(zip(ids.tolist(), range(len(ids))))
        self._classes = classes
        self._labels_are_quoted = False

    def parse(self, line: str, may_be_header: bool = False) -> Line | None:
        """What `line` says; None for a blank line, a comment or a header. A bad line raises `ValueError`."""
        line = line.strip().removeprefix("\ufeff").strip()
        if not line.isascii() and _UNDECODED.search(line):
            raise UndecodedError
        if _JSON.match(line):
            return self._from_json(line)
        for cells in _readings(line):
            if len(cells) <= 2 and (row := self._find(cells[0])) >= 0:
                return Line(cells[0], row, self._label(cells, line))
        cells = list(_readings(line))[:2][-1]  # none names a vertex; the likeliest is the first that splits the line
        if cells == [""] or line[0] in "#%":
            return None
        if may_be_header and cells[0] and _HEADER.fullmatch(cells[0]):
            return None
        if len(cells) > 2 or not cells[0]:
            raise ValueError(f"expected a vertex, or a vertex and its label, not {_short.repr(line)}")
        if self._label(cells, line) is not None:
            raise _unknown(cells[0])
        return Line(cells[0], -1, None)

    def _find(self, text: str) -> int:
        """The row of the vertex written as `text`, or -1."""
        if not self.numbered:
            row = self.row_of.get(text, -1)
            return row if row >= 0 else self.row_of.get(normal_text(text), -1)
        text = normal_text(text)
        if not is_plain_integer(text):
            return -1
        offset = int(text) - self.first
        return offset if 0 <= offset < self.count else self.row_of.get(int(text), -1)

    def _label(self, cells: list[str], line: str) -> str | None:
        """The text of the label, or None if there is none."""
        text = normal_text(cells[1]) if len(cells) == 2 else ""
        if is_missing_mark(text):
            return None
        if line.rstrip(SEPARATORS).endswith('"'):
            self._labels_are_quoted = True
            return text
        if text != "NA":
            return text
        if line.startswith('"'):  # as R writes a missing value among quoted text
            return None
        if "NA" in self._classes:
            return text
        if self._labels_are_quoted or self._labels_are_numbers():
            return None
        raise ValueError('NA could be a class or a missing label: write "NA" in quotes for a class, or leave it out')

    def _labels_are_numbers(self) -> bool:
        return bool(self._classes) and all(is_plain_integer(str(label).removesuffix(".0")) for label in self._classes)

    def _from_json(self, line: str) -> Line:
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"this is not valid JSON ({error})") from None
        if "vertex" not in fields or not fields.keys() <= {"vertex", "label"}:
            raise ValueError(f'expected the key "vertex" and perhaps "label", not {_short.repr(list(fields))}')
        vertex = fields["vertex"]
        label = fields.get("label")
        if type(vertex) not in (int, str):
            raise ValueError(f"a vertex must be an integer or text, not {_short.repr(vertex)}")
        if isinstance(label, list | dict) or label in (math.inf, -math.inf):
            raise ValueError(f"a label must be text, a finite number, true or false, not {_short.repr(label)}")
        if _UNDECODED.search(f"{vertex}{label}"):
            raise ValueError("it holds an escape that stands for half a character")
        if isinstance(label, str):
            label = normal_text(label) or None
        elif isinstance(label, float) and math.isnan(label):
            label = None
        row = self._find(str(vertex))
        if row < 0 and label is not None:
            raise _unknown(vertex)
        return Line(vertex, row, label, is_json=True)


def is_bare_label(text: str) -> bool:
    """Whether `text`, written without quotes, is read as the known class that has this text."""
    return text == normal_text(text) and not is_missing_mark(text)


def _unknown(vertex: str | int) -> ValueError:
    return ValueError(f"vertex {_short.repr(vertex)} is not in the graph, so its label is not learnt")


def _readings(line: str) -> Iterator[list[str]]:
    """The whole line as one cell, then its cells by each separator that it might have."""
    yield [line]
    for separator in SEPARATORS:
        if separator in line or line.startswith('"'):
            yield _cells(line, separator)


def _cells(line: str, separator: str) -> list[str]:
    """Trimmed, and without empty ones at the end."""
    if separator == " ":
        line = line.replace("\t", " ")
    try:
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error as error:
        raise ValueError(f"this line cannot be split into cells ({error})") from None
    while len(cells) > 1 and not cells[-1]:
        cells.pop()
    return cells
