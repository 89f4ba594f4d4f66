"""A table of named columns, from text, Excel or Parquet."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple

import pyarrow.compute as pc

from spinelearn.io import containers, delimited, header, names
from spinelearn.io.delimited import BLANKS, Layout, Row
from spinelearn.io.formats import Source, open_source
from spinelearn.io.marks import is_number, may_be_missing, normal_text
from spinelearn.io.source import FileError, PathLike, line_at

Column = str | int  # a name, or a position from 0

MAX_COLUMNS = 2**16

_DECIMAL_COMMA = re.compile(r"-?(0,\d+|[\d.]*\d,(\d\d?|\d{4,}))")  # a comma that cannot group thousands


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

    names_needed: int  # so many well-known names mark a header
    sheets: Collection[str]  # usual names of its worksheet
    prepare: Callable[[bytes], bytes] = bytes  # may rewrite the text, line for line


@dataclass
class Table:
    """Columns of Arrow arrays. Cells from text stay text, so that ids keep their spelling."""

    path: PathLike
    names: list[str]  # empty without a header
    columns: list[Any]
    kind: str  # of file, in words
    line_of: Callable[[int], int | None] = field(default=lambda row: None)  # may read the file again
    marks_missing: bool = False  # whether missing cells were told apart from the text NA
    decimal_comma: bool = False
    verbatim: bool = False

    @property
    def n_rows(self) -> int:
        return len(self.columns[0])

    @property
    def positions(self) -> range:
        return range(len(self.columns))

    def name(self, position: int) -> str:
        return self.names[position] if self.names else ""

    def cell(self, row: int, position: int) -> str:
        value = self.columns[position][row].as_py()
        return "" if value is None else str(value)

    def saved_indexes(self) -> list[int]:
        """The leading columns that hold the row labels of a data frame."""
        return list(range(next((i for i, name in enumerate(self.names) if not names.is_saved_index(name)), 0)))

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

    def with_header(self) -> "Table":
        """This table, with its first row as the header."""
        first = [self.cell(0, position) for position in self.positions]
        rest = [column[1:] for column in self.columns]
        return replace(self, names=first, columns=rest, line_of=lambda row: self.line_of(row + 1))

    def listing(self, positions: Iterable[int] | None = None) -> str:
        """Columns as a message shows them."""
        shown = [repr(self.name(i)) if self.name(i) else str(i) for i in positions or self.positions]
        return ", ".join(shown[:12]) + (f" and {len(shown) - 12:,} more" if len(shown) > 12 else "")

    def account(self, roles: dict[str, list[int]]) -> str:
        """How the table was read, in words, given the columns in each role."""
        used = {position for positions in roles.values() for position in positions}
        roles = roles | {"ignored": [position for position in self.positions if position not in used]}
        parts = [f"{role}: {self.listing(positions)}" for role, positions in roles.items() if positions]
        return "; ".join([f"{self.kind}, {'a' if self.names else 'no'} header, {self.n_rows:,} rows", *parts])

    def error(self, message: str, row: int | None = None) -> FileError:
        line = None if row is None else self.line_of(row)
        return FileError(message if line or row is None else f"row {row + 1}: {message}", self.path, line)


def read_table(source: Source, options: TableOptions, purpose: Purpose, asked: Iterable[Any] = ()) -> Table:
    """The table in `source`. The names among the columns `asked` for help to find the header."""
    table = replace(_read(source, options, purpose, asked), verbatim=options.verbatim)
    _refuse_total(table)
    return table


def _read(source: Source, options: TableOptions, purpose: Purpose, asked: Iterable[Any]) -> Table:
    if source.format == "parquet":
        found, columns = containers.read_parquet(source)
        if not columns:
            raise FileError("there are no columns", source.path)
        return Table(source.path, found, columns, "Parquet", marks_missing=True)
    expected = [column for column in asked if isinstance(column, str) and not column.isdecimal()]
    if source.format == "excel":
        title, text = containers.read_sheet(source, options.sheet, purpose.sheets)
        options = replace(options, separator="\t", comments=options.comments or "")
        table = _from_text(text, lambda: text, source.path, options, purpose, expected)
        return replace(table, kind=f"Excel sheet {title!r}")
    if source.format != "text":
        raise FileError(f"expected a table, but the format is {source.format}", source.path)

    def text_of(opened: Source) -> bytes:
        return purpose.prepare(opened.take_utf8(options.encoding))

    def again() -> bytes:
        return text_of(open_source(source.path, "text"))

    return _from_text(text_of(source), again, source.path, options, purpose, expected)


def _from_text(
    text: bytes,
    again: Callable[[], bytes],
    path: PathLike,
    options: TableOptions,
    purpose: Purpose,
    expected: list[str],
) -> Table:
    """`again` gives the text once more, so that it need not be kept for the line numbers of errors."""
    separator = options.separator
    if separator is not None and (len(separator) != 1 or not separator.isascii() or separator in '"\r\n'):
        raise ValueError(f"separator must be one ASCII character other than a quote, not {separator!r}")
    comments = "#%" if options.comments is None else options.comments
    separator, sample = delimited.first_rows(text, separator, comments, path)
    if any(len(row.cells) > MAX_COLUMNS for row in sample):
        raise FileError(f"a text table may have at most {MAX_COLUMNS:,} columns: save it as .npy or .npz", path)
    top = text[sample[0].start : sample[-1].start + 1000].rpartition(b"\n")[0].decode() if sample else ""
    quoted = delimited.quotes_all_text(top, separator)
    if quoted:
        text = delimited.without_bare_na(text, separator)
    layout = _find_layout(text, sample, Layout(separator, comments, None, 0, 2), options, purpose, expected)
    found = list(map(normal_text, layout.header or []))
    below = [row.cells for row in sample if row.start >= layout.start]
    if layout.header and below and header.has_row_names(layout.header, below, quoted):
        found = ["", *found]
        layout = layout._replace(width=len(found))
    columns = delimited.parse_regular(text, layout) or delimited.parse_any(text, layout, path)

    if options.comments is None and not (below and is_number(below[0][0])):
        doubtful = delimited.comment_like_data(text, layout)
        if doubtful is not None:
            advice = "give comments='#%' to skip such lines, or '' to read them (--comments)"
            raise FileError(f"this line could be a comment or data: {advice}", path, doubtful)

    def line_of(row: int) -> int | None:
        whole = again()
        return next(
            (line_at(whole, at.start) for at in islice(delimited.data_rows(whole, layout, path), row, None)), None
        )

    found += [""] * (len(columns) - len(found) if found else 0)
    kept = [i for i, column in enumerate(columns) if (found and found[i]) or _has_content(column)]
    kept = kept if len(kept) >= 2 else list(range(len(columns)))
    kind = f"text split at {delimited.SEPARATORS.get(separator, repr(separator))}"
    table = Table(path, found and [found[i] for i in kept], [columns[i] for i in kept], kind, line_of, quoted)
    with_commas = (cell for cells in below for cell in cells[: header.COLUMNS] if "," in cell)
    table.decimal_comma = separator != "," and any(map(_DECIMAL_COMMA.fullmatch, with_commas))
    return table


def _find_layout(
    text: bytes, sample: list[Row], layout: Layout, options: TableOptions, purpose: Purpose, expected: list[str]
) -> Layout:
    """`layout`, with its header, start and width filled in."""
    if not sample:
        return layout
    rows = [row.cells for row in sample]
    width = header.usual_width(rows)
    above = delimited.comment_above(text, sample[0].start, layout.separator, layout.comments)
    if options.header is not False and len(above) == width and header.known_names(rows[0], rows[1:]) < 2:
        needed = 2 if layout.separator == BLANKS else purpose.names_needed
        if header.known_names(above, rows) >= needed or set(expected) & set(above):
            return layout._replace(header=above, start=sample[0].start, width=width)
    at = None
    if options.header is not False:
        at = header.find_header(rows, purpose.names_needed, expected, certain=bool(options.header))
    if at is None:
        first = header.count_titles(rows)
        widest = width if layout.separator == BLANKS else max(map(len, rows[first:]))
        return layout._replace(start=sample[first].start, width=widest)
    start = sample[min(at + 1, len(sample) - 1)].start  # a header that comes again is skipped
    fits = any(len(cells) == len(rows[at]) for cells in rows[at + 1 :]) or header.known_names(rows[at], [])
    bare_words = layout.separator == BLANKS and not text.startswith(b'"', sample[at].start)
    if bare_words and not (fits or options.header or expected) and width < 4:  # a title of several words
        return layout._replace(start=start, width=width)
    return layout._replace(header=rows[at], start=start, width=len(rows[at]))


def _has_content(column: Any) -> bool:
    return len(column) == 0 or bool(column[0].as_py()) or bool(pc.max(pc.binary_length(column)).as_py())


def _refuse_total(table: Table) -> None:
    """A spreadsheet's row of totals would pass for data."""
    if not table.names or table.n_rows < 3 or table.verbatim:
        return
    label, *rest = (table.cell(-1, position) for position in table.positions[: header.COLUMNS])
    sums = len(rest) > 1 and all(is_number(cell) or may_be_missing(cell) for cell in rest)
    if sums and label.lower().rstrip(":") in ("total", "totals", "grand total", "sum", "average", "mean"):
        raise table.error(f"the row {label!r} sums up the others: delete it", table.n_rows - 1)
