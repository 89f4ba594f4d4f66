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
from spinelearn.io.marks import is_missing_mark, is_number, is_plain_integer, may_be_missing, normal_text, without_point
from spinelearn.storage.journal import Edges

SEPARATORS = "\t;,| "  # in order of preference; " " stands for any run of blanks
EDGE_MARK = "+"  # the first of three or four cells, where a label has two

_MISSING_IDS = ("", "NULL", "\\N", "#N/A")
_AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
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
    edges: Edges | None = None  # to be added first; `row` is -1 if they bring the vertex


class UndecodedError(ValueError):
    """A line holds bytes that are not text in the stream's encoding."""


class LineParser:
    """Parses lines about `graph`, for a learner that knows `classes`, a list that may grow.

    Vertex `first + i` has row i, for i below `count`. `row_of` has any other ids, which are integers if `numbered`.
    The caller adds to it as the graph grows. As in a file, ids are integers for as long as every one is written as one.
    """

    def __init__(self, graph: Graph, classes: list[Any]) -> None:
        self.classes = classes
        self._labels_are_quoted = False
        self.index(graph)

    def index(self, graph: Graph) -> None:
        """Take the ids of `graph`, in place of any before."""
        ids = graph.vertices
        kinds = {int} if ids.dtype.kind in "iu" else set(map(type, ids.tolist()))
        if kinds not in ({int}, {str}):
            raise ValueError("a stream needs vertex ids that are all integers or all text")
        self.numbered = kinds == {int}
        first = int(ids[0]) if len(ids) and ids.dtype.kind == "i" else -1
        is_consecutive = 0 <= first < 2**62 and np.array_equal(ids, np.arange(first, first + len(ids)))
        self.first = first if is_consecutive else 0
        self.count = len(ids) if is_consecutive else 0
        self.row_of: dict[Any, int] = {} if is_consecutive else dict(zip(ids.tolist(), range(len(ids))))

    def parse(self, line: str, may_be_header: bool = False) -> Line | Edges | None:
        """What `line` says; None for a blank line, a comment or a header. A bad line raises `ValueError`."""
        line = line.strip().removeprefix("\ufeff").strip()
        if not line.isascii() and _UNDECODED.search(line):
            raise UndecodedError
        if _JSON.match(line):
            return self._from_json(line)
        readings = []
        for cells in _readings(line):
            if len(cells) <= 2 and (row := self.find(cells[0])) >= 0:
                return Line(cells[0], row, self._label(cells, line))
            readings.append(cells)
        for cells in readings:
            if cells[0] == EDGE_MARK:
                return self._edge(cells[1:], line)
        cells = readings[:2][-1]  # none names a vertex; the likeliest is the first that splits the line
        if cells == [""] or line[0] in "#%":
            return None
        if may_be_header and cells[0] and _HEADER.fullmatch(cells[0]):
            return None
        if len(cells) > 2 or not cells[0]:
            raise ValueError(f"expected a vertex, or a vertex and its label, or + and an edge, not {_short.repr(line)}")
        if self._label(cells, line) is not None:
            raise _unknown(cells[0])
        return Line(cells[0], -1, None)

    def find(self, text: str) -> int:
        """The row of the vertex written as `text`, or -1."""
        if not self.numbered:
            row = self.row_of.get(text, -1)
            return row if row >= 0 else self.row_of.get(normal_text(text), -1)
        text = without_point(normal_text(text))
        if not is_plain_integer(text):
            return -1
        offset = int(text) - self.first
        return offset if 0 <= offset < self.count else self.row_of.get(int(text), -1)

    def _edge(self, cells: list[str], line: str) -> Edges:
        """The edge whose ends, and perhaps weight, are `cells`."""
        ends = cells[:2]
        is_blank_separated = line.startswith(EDGE_MARK + " ") and '"' not in line
        if len(cells) not in (2, 3) or (is_blank_separated and re.search("[;,|]", "".join(ends))):
            raise ValueError(
                f"expected +, two vertices and perhaps a weight, with one separator, not {_short.repr(line)}"
            )
        is_among_numbers = self.numbered and any(is_plain_integer(without_point(end)) for end in ends)
        for end in ends:
            if (end in _MISSING_IDS or (is_among_numbers and may_be_missing(end))) and self.find(end) < 0:
                raise ValueError(f"a vertex id is missing: if {end!r} is a new vertex, send its edge as JSON")
        return self._edges(ends, [_weight(cells[2])] if cells[2:] else None)

    def _edges(self, ids: list[str], weights: list[float] | None) -> Edges:
        """The edges from the first of `ids` to the others. Their ids are text if the graph's are or must be."""
        texts = [text if text in self.row_of else normal_text(text) for text in ids]
        if "" in texts:
            raise ValueError("a vertex id is missing")
        if self.numbered:
            numbers = list(map(without_point, texts))
            if all(map(is_plain_integer, numbers)):
                return Edges(int(numbers[0]), list(map(int, numbers[1:])), weights)
        return Edges(texts[0], texts[1:], weights)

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
        if "NA" in self.classes:
            return text
        if self._labels_are_quoted or self._labels_are_numbers():
            return None
        raise ValueError('NA could be a class or a missing label: write "NA" in quotes for a class, or leave it out')

    def _labels_are_numbers(self) -> bool:
        return bool(self.classes) and all(is_plain_integer(str(label).removesuffix(".0")) for label in self.classes)

    def _from_json(self, line: str) -> Line | Edges:
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"this is not valid JSON ({error})") from None
        if fields.keys() - {"weight"} == {"source", "target"}:
            weights = None if fields.get("weight") is None else [_json_weight(fields["weight"])]
            return self._edges([_json_id(fields["source"]), _json_id(fields["target"])], weights)
        if fields.keys() - {"label", "edges"} != {"vertex"}:
            expected = '"vertex" and perhaps "label" and "edges", or "source", "target" and perhaps "weight"'
            raise ValueError(f"expected the keys {expected}, not {_short.repr(list(fields))}")
        vertex = fields["vertex"]
        row = self.find(_json_id(vertex))
        label = _json_label(fields.get("label"))
        neighbours = fields.get("edges")
        if neighbours is None:
            if row < 0 and label is not None:
                raise _unknown(vertex)
            return Line(vertex, row, label, is_json=True)
        if not isinstance(neighbours, list | dict):
            raise ValueError(f'"edges" must list vertices, or map them to weights, not be {_short.repr(neighbours)}')
        weights = list(map(_json_weight, neighbours.values())) if isinstance(neighbours, dict) else None
        edges = self._edges(list(map(_json_id, [vertex, *neighbours])), weights)
        return Line(vertex, row, label, is_json=True, edges=edges)


def _json_id(vertex: Any) -> str:
    if type(vertex) not in (int, str):
        raise ValueError(f"a vertex must be an integer or text, not {_short.repr(vertex)}")
    return _whole_characters(str(vertex))


def _json_label(label: Any) -> Any:
    if isinstance(label, list | dict) or label in (math.inf, -math.inf):
        raise ValueError(f"a label must be text, a finite number, true or false, not {_short.repr(label)}")
    if isinstance(label, str):
        return normal_text(_whole_characters(label)) or None
    return None if isinstance(label, float) and math.isnan(label) else label


def _json_weight(weight: Any) -> float:
    if type(weight) not in (int, float):
        raise ValueError(f"a weight must be a number, not {_short.repr(weight)}")
    return float(str(weight))  # by way of text, a huge integer becomes infinite


def _whole_characters(text: str) -> str:
    if _UNDECODED.search(text):
        raise ValueError("it holds an escape that stands for half a character")
    return text


def _weight(text: str) -> float:
    """A number with a point or a comma as its decimal mark."""
    if _AMBIGUOUS_NUMBER.fullmatch(text):
        raise ValueError(f"the comma in the weight {text} could group digits or mark decimals: write it without")
    pointed = text.replace(",", ".")
    if not is_number(text) or pointed.count(".") > 1:
        raise ValueError(f"a weight must be a number, not {_short.repr(text)}")
    return float(pointed)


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
