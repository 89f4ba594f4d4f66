"""A table of named columns, and the options for reading one."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pyarrow as pa

from spinelearn.graph.columns import listing, saved_indexes
from spinelearn.io.marks import normal_text
from spinelearn.io.source import FileError, PathLike

Column = str | int  # a name, or a position from 0


@dataclass(frozen=True)
class TableOptions:
    """What the user has said about a table. None leaves a matter to the reader."""

    header: bool | None = None
    separator: str | None = None
    comments: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    verbatim: bool = False  # whether NULL and the like are ordinary ids and labels


class Purpose(NamedTuple):
    """What a kind of table usually looks like."""

    sheets: Collection[str]  # usual names of its worksheet
    header_advice: str = ""  # for a first row that could be a header or data. With none, it is a header
    lists_edges: bool = False
    has_vertex: Callable[[list[str]], bool] | None = None  # whether some cell names a vertex, if the graph is known
    prepare: Callable[[bytes], bytes] = bytes  # may rewrite the text, line for line


@dataclass
class Table:
    """Columns of Arrow arrays. Cells from text stay text, so that ids keep their spelling."""

    path: PathLike
    names: list[str]  # empty without a header
    columns: list[Any]
    kind: str  # of file, in words
    line_of: Callable[[int], int | None] = field(default=lambda row: None)  # holds the file's text
    marks_missing: bool = False  # whether missing cells were told apart from the text NA
    decimal_comma: bool = False
    verbatim: bool = False
    layout: Any = None  # of the text that it came from
    left_out: frozenset[int] = frozenset()  # the empty columns of that text

    @property
    def n_rows(self) -> int:
        return len(self.columns[0])

    @property
    def positions(self) -> range:
        return range(len(self.columns))

    @property
    def titles(self) -> list[str]:
        """A name for each column, even without a header."""
        return self.names or [""] * len(self.columns)

    def name(self, position: int) -> str:
        return self.names[position] if self.names else ""

    def cell(self, row: int, position: int) -> str:
        value = self.columns[position][row].as_py()
        return "" if value is None else str(value)

    def row(self, row: int, most: int | None = None) -> list[str]:
        return [self.cell(row, position) for position in self.positions[:most]]

    def head(self, position: int, most: int) -> list[str]:
        """The first cells of a column."""
        return ["" if value is None else str(value) for value in self.columns[position][:most].to_pylist()]

    def saved_indexes(self) -> list[int]:
        """The leading columns that hold the row labels of a data frame."""
        return saved_indexes(self.names)

    def position(self, column: Column) -> int:
        """The position of a column that is given by name, in any case, or by number from 0."""
        if isinstance(column, str):
            for spelling in (normal_text, lambda name: normal_text(name).casefold()):
                spelt = list(map(spelling, self.names))
                if spelling(column) in spelt:
                    return spelt.index(spelling(column))
        if str(column).isdecimal() and int(column) < len(self.columns):
            return int(column)
        raise self.error(f"there is no column {column!r}; the columns are {self.listing()}")

    def clear(self) -> None:
        """Let go of the cells and the text, to spare memory."""
        self.columns.clear()
        self.line_of = lambda row: None
        pa.default_memory_pool().release_unused()

    def from_row(self, start: int) -> "Table":
        """This table without the rows above `start`."""
        rest = [column[start:] for column in self.columns]
        line_of = self.line_of  # and not `self`, which would keep the columns from being freed
        return replace(self, columns=rest, line_of=lambda row: line_of(row + start))

    def with_header(self) -> "Table":
        """This table, with its first row as the header."""
        return replace(self.from_row(1), names=list(map(normal_text, self.row(0))))

    def listing(self, positions: Iterable[int] | None = None) -> str:
        """Columns as a message shows them."""
        return listing(self.titles, positions or self.positions)

    def account(self, roles: dict[str, list[int]], n_rows: int | None = None) -> str:
        """How the table was read, in words, given the columns in each role."""
        used = {position for positions in roles.values() for position in positions}
        roles = roles | {"ignored": [position for position in self.positions if position not in used]}
        parts = [f"{role}: {self.listing(positions)}" for role, positions in roles.items() if positions]
        return "; ".join([f"{self.kind}, {'a' if self.names else 'no'} header, {n_rows or self.n_rows:,} rows", *parts])

    def error(self, message: str, row: int | None = None) -> FileError:
        line = None if row is None else self.line_of(row)
        return FileError(message if line or row is None else f"row {row + 1}: {message}", self.path, line)
