"""Vertex ids, and the way from an id to its row."""

from functools import reduce
from numbers import Integral, Real
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Rows, as_values, factorize, frozen, is_missing, plain
from spinelearn._utils.parallel import cached_property, parallel_map
from spinelearn._utils.ranges import ranges
from spinelearn.graph import _csr

MAX_VERTICES = 2**31 - 128


class VertexIds:
    """The ids of `n` vertices in row order. `values` is None where each id is its row number."""

    def __init__(self, n: int, values: Array | None = None) -> None:
        self.n = n
        if n == 0 or (values is not None and values.dtype.kind in "iu" and np.array_equal(values, np.arange(n))):
            values = None
        self.values = None if values is None else frozen(values)

    def __reduce__(self) -> tuple[Any, ...]:
        return VertexIds, (self.n, self.values)

    def take(self, rows: Array | None = None) -> Array:
        """The ids of `rows`, or of all vertices."""
        if self.values is None:
            return np.arange(self.n) if rows is None else rows.astype(np.int64)
        return self.values if rows is None else self.values[rows]

    def name(self, row: int) -> str:
        """A row's id as a message shows it."""
        return repr(plain(row if self.values is None else self.values[row]))

    @cached_property
    def _row_of(self) -> dict[Any, int]:
        return dict(zip(self.take().tolist(), range(self.n)))

    @cached_property
    def _ascending(self) -> bool:
        """Whether the ids are sorted integers, which need no dictionary."""
        values = self.values
        return values is not None and values.dtype == np.int64 and bool((values[1:] > values[:-1]).all())

    def find(self, vertex: Any) -> int:
        """The row of `vertex`, or -1."""
        if self.values is None:
            if type(vertex) in (int, str):  # spares the slow checks of abstract types
                return vertex if type(vertex) is int and 0 <= vertex < self.n else -1
            whole = isinstance(vertex, Integral) or (isinstance(vertex, Real) and float(vertex).is_integer())
            return int(vertex) if whole and 0 <= int(vertex) < self.n else -1
        row = self._row_of.get(vertex, -1)
        if row < 0 and isinstance(vertex, Integral):  # a label file's 7 names the "7" among ids that are text
            return self._row_of.get(str(vertex), -1)
        return row

    def row(self, vertex: Any) -> int:
        """The row of `vertex`, which must have one."""
        row = self.find(vertex)
        if row < 0:
            raise self._unknown(vertex)
        return row

    def rows(self, vertices: Any) -> Rows:
        """The rows of `vertices`, in a new array."""
        wanted = as_values(vertices, "vertices")
        rows = self._find_all(wanted)
        if len(rows) and rows.min() < 0:
            raise self._unknown(wanted[rows.argmin()])
        return rows

    def absent(self, vertices: Any) -> list[Any]:
        """Those of `vertices` that have no row, each once."""
        wanted = as_values(vertices, "vertices")
        return list(dict.fromkeys(wanted[self._find_all(wanted) < 0].tolist()))

    def _find_all(self, wanted: Array) -> Rows:
        """The row of each, or -1."""
        if len(wanted) == 0:
            return np.empty(0, np.int32)
        if wanted.dtype.kind == "b":
            raise TypeError("vertices must be ids, not a boolean mask: use graph.vertices[mask]")
        if wanted.dtype.kind in "iu" and self.values is None:
            rows = wanted.astype(np.int32)
            if wanted.min() < 0 or wanted.max() >= self.n:
                rows[(wanted < 0) | (wanted >= self.n)] = -1
            return rows
        if wanted.dtype.kind == "i" and self._ascending:
            rows = np.minimum(np.searchsorted(self.take(), wanted), self.n - 1).astype(np.int32)
            rows[self.take(rows) != wanted] = -1
            return rows
        return np.fromiter(map(self.find, wanted.tolist()), np.int32, len(wanted))

    def _unknown(self, vertex: Any) -> ValueError:
        if self.n == 0:
            hint = "it has no vertices"
        elif self.values is None:
            hint = f"its vertices are 0 to {self.n - 1}"
        else:
            hint = f"its ids look like {self.name(0)}"
        return ValueError(f"vertex {plain(vertex)!r} is not in the graph: {hint}")


def number_ids(columns: list[Array], threads: int = 1) -> tuple[VertexIds, list[Rows]]:
    """The sorted ids that appear in `columns`, and each column as rows."""
    columns = [_id_column(column) for column in columns]
    filled = [column for column in columns if len(column)]
    if not filled:
        return VertexIds(0), [np.empty(0, np.int32) for _ in columns]
    integers = all(column.dtype.kind == "i" for column in filled)
    if integers:
        parts = [column[part] for column in filled for part in ranges(len(column), threads)]
        threads = threads if len(parts) > len(filled) else 1
        lows, highs = zip(*parallel_map(lambda part: _csr.id_range(part.astype(np.int64, copy=False)), parts, threads))
        low = min(lows)
        high = max(highs)
        if high - low < min(4 * sum(map(len, filled)), MAX_VERTICES):
            return _number_dense(columns, low, high, threads)
    codes, distinct = factorize(np.concatenate(columns, dtype=np.int64 if integers else object, casting="unsafe"))
    if integers:
        order = np.argsort(distinct)
    else:
        distinct = _checked_ids(distinct)
        order = np.array(sorted(range(len(distinct)), key=distinct.tolist().__getitem__))  # faster than argsort
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order), dtype=np.int32)
    column_ends = np.cumsum([len(column) for column in columns[:-1]])
    return VertexIds(len(order), distinct[order]), np.split(rank[codes], column_ends)


def _id_column(column: Array) -> Array:
    """Whole numbers as signed integers, if they fit."""
    if len(column) == 0:
        return np.empty(0, np.int64)
    if column.dtype.kind == "f":
        whole = (column == np.floor(column)) & (np.abs(column) <= 2.0 ** (np.finfo(column.dtype).nmant + 1))
        if not whole.all():
            raise ValueError(f"vertex ids must be integers or strings, not {column[~whole][0]}")
        return column.astype(np.int64)
    if column.dtype.kind == "u" and column.max() < 2**63:
        return column.astype(np.int64)
    return column


def _checked_ids(distinct: Array) -> Array:
    """Ids that are all text or all integers."""
    items = distinct.tolist()
    texts = [isinstance(item, str) for item in items]
    if all(texts):
        return distinct
    for item, text in zip(items, texts):
        if not text and not isinstance(item, Integral):
            cause = "a vertex id is missing" if is_missing(item) else "vertex ids must be integers or strings"
            raise ValueError(f"{cause}: found {item!r}")
    if any(texts):
        examples = f"{items[texts.index(False)]!r} and {items[texts.index(True)]!r}"
        raise ValueError(f"vertex ids must be all integers or all strings, but there are both {examples}")
    return as_values([int(item) for item in items], "vertices")


def _number_dense(columns: list[Array], low: int, high: int, threads: int) -> tuple[VertexIds, list[Rows]]:
    """`number_ids` by a table, for integers from `low` to `high` that leave few gaps."""
    numbered = [np.empty(len(column), np.int32) for column in columns]
    filled = [pair for pair in zip(columns, numbered) if len(pair[0])]
    tasks = [(column[part], rows[part]) for column, rows in filled for part in ranges(len(column), threads)]
    size = high - low + 1
    # Threads that share a table take its cache lines from each other, which matters less in a large one.
    n_tables = min(threads, 1 + 2 * sum(map(len, columns)) // size)
    tables = np.zeros((n_tables, size), bool)

    def mark(thread: int) -> None:
        for ids, rows in tasks[thread::threads]:
            _csr.mark_ids(ids.astype(np.int64, copy=False), low, tables[thread % n_tables].view(np.uint8), rows)

    parallel_map(mark, range(threads), threads)
    seen = reduce(np.logical_or, tables)
    if np.count_nonzero(seen) == len(seen):
        return VertexIds(len(seen), np.arange(len(seen)) + low if low else None), numbered
    values = np.flatnonzero(seen)
    rank = np.empty(len(seen), np.int32)
    rank[values] = np.arange(len(values), dtype=np.int32)
    parallel_map(lambda task: np.copyto(task[1], rank.take(task[1])), tasks, threads)
    return VertexIds(len(values), values + low), numbered
