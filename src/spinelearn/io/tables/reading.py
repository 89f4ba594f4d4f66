"""Read a table from text, Excel or Parquet."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice
from typing import Any

import pyarrow.compute as pc

from spinelearn.graph import names
from spinelearn.io import containers
from spinelearn.io.formats import Source
from spinelearn.io.marks import is_number, may_be_missing, normal_text
from spinelearn.io.source import FileError, PathLike, line_at
from spinelearn.io.tables import delimited, header
from spinelearn.io.tables.delimited import BLANKS, Layout, Row
from spinelearn.io.tables.table import Purpose, Table, TableOptions

MAX_COLUMNS = 2**16

_DECIMAL_COMMA = re.compile(r"-?(0,\d+|[\d.]*\d,(\d\d?|\d{4,}))")  # a comma that cannot group thousands


def read_table(source: Source, options: TableOptions, purpose: Purpose, asked: Iterable[Any] = ()) -> Table:
    """The table in `source`. The names among the columns `asked` for help to find the header."""
    path = source.path
    expected = [column for column in asked if isinstance(column, str) and not column.isdecimal()]
    if source.format == "text":
        table = _from_text(purpose.prepare(source.take_utf8(options.encoding)), path, options, purpose, expected)
    elif source.format == "excel":
        title, text = containers.read_sheet(source, options.sheet, purpose.sheets)
        as_tabs = replace(options, separator="\t", comments=options.comments or "")
        table = _from_text(text, path, as_tabs, purpose, expected)
        table.kind = f"Excel sheet {title!r}"
    elif source.format == "parquet":
        table = Table(path, *containers.read_parquet(source), kind="Parquet", marks_missing=True)
    else:
        raise FileError(f"expected a table, but the format is {source.format}", path)
    if not table.columns:
        raise FileError("there are no columns", path)
    if options.header is None and not table.names:
        table = header.settled(table, purpose)
    table.verbatim = options.verbatim
    _refuse_total(table)
    return table


def _from_text(text: bytes, path: PathLike, options: TableOptions, purpose: Purpose, expected: list[str]) -> Table:
    comments = "#%" if options.comments is None else options.comments
    separator, sample = delimited.first_rows(text, options.separator, comments, path)
    if any(len(row.cells) > MAX_COLUMNS for row in sample):
        raise FileError(f"a text table may have at most {MAX_COLUMNS:,} columns: save it as .npy or .npz", path)
    quoted = delimited.quotes_all_text(text, sample, separator)
    if quoted:
        text = delimited.without_bare_na(text, separator)

    layout = _find_layout(text, sample, Layout(separator, comments, None, 0, 2), options, purpose, expected)
    titles = list(map(normal_text, layout.header or []))
    head = [row.cells for row in sample if row.start >= layout.start]
    indented = separator == BLANKS and [text.startswith(b" ", row.start) for row in sample[:2]] == [True, False]
    if layout.header and head and header.has_row_names(layout.header, head, quoted or indented):
        titles = ["", *titles]
        layout = layout._replace(width=len(titles))
    columns, line_of = _parsed(text, layout, path, options)
    kind = f"text split at {delimited.SEPARATORS.get(separator, repr(separator))}"
    with_commas = (cell for cells in head for cell in cells[: header.COLUMNS] if "," in cell)
    decimal_comma = separator != "," and any(map(_DECIMAL_COMMA.fullmatch, with_commas))
    return _without_empty_columns(Table(path, titles, columns, kind, line_of, quoted, decimal_comma, layout=layout))


def continued(first: Table, source: Source, options: TableOptions, purpose: Purpose) -> Table:
    """Further rows of the text that `first` came from, read in the same way."""
    text = purpose.prepare(source.take_utf8(options.encoding))
    if first.marks_missing:
        text = delimited.without_bare_na(text, first.layout.separator)
    columns, line_of = _parsed(text, first.layout._replace(start=0), first.path, options)
    for position in first.left_out:
        if len(columns[position]) and _has_content(columns[position]):
            raise FileError(f"column {position} is empty at first, and later is not: give it a header", first.path)
    kept = [column for position, column in enumerate(columns) if position not in first.left_out]
    table = replace(first, columns=kept, line_of=line_of)
    _refuse_total(table)
    return table


def _parsed(
    text: bytes, layout: Layout, path: PathLike, options: TableOptions
) -> tuple[list[Any], Callable[[int], int | None]]:
    """The columns, and a function that gives a row's line."""
    columns = delimited.parse_regular(text, layout) or delimited.parse_any(text, layout, path)
    first_cells = columns[0][: delimited.SAMPLE_ROWS].to_pylist()
    if options.comments is None and not (first_cells and all(map(is_number, first_cells))):
        delimited.refuse_comments_like_data(text, layout, path)

    def line_of(row: int) -> int | None:
        found = next(islice(delimited.data_rows(text, layout, path), row, None), None)
        return None if found is None else line_at(text, found.start)

    return columns, line_of


def _find_layout(
    text: bytes, sample: list[Row], layout: Layout, options: TableOptions, purpose: Purpose, expected: list[str]
) -> Layout:
    """`layout`, with its header, start and width filled in."""
    if not sample:
        return layout
    rows = [row.cells for row in sample]
    width = header.usual_width(rows)
    above = delimited.comment_above(text, sample[0].start, layout.separator, layout.comments)
    at = None
    if options.header is not False:
        needed = 2 if layout.separator == BLANKS or purpose.lists_edges else 1
        is_named = len(above) == width and (names.count_known(above) >= needed or set(expected) & set(above))
        if is_named and not header.has_sure_names(rows[0], rows[1:]):
            return layout._replace(header=above, start=sample[0].start, width=width)
        at = header.find_header(rows, purpose, expected, certain=bool(options.header))
    if at is None:
        first = header.count_titles(rows)
        widest = width if layout.separator == BLANKS else max(map(len, rows[first:]))
        return layout._replace(start=sample[first].start, width=widest)
    start = sample[min(at + 1, len(sample) - 1)].start  # a header that comes again is skipped
    fits = len(rows[at]) in map(len, rows[at + 1 :]) or names.count_known(rows[at]) > 0
    bare_words = layout.separator == BLANKS and not text.startswith(b'"', sample[at].start)
    if bare_words and not (fits or options.header or expected) and width < 4:  # a title of several words
        return layout._replace(start=start, width=width)
    return layout._replace(header=rows[at], start=start, width=len(rows[at]))


def _without_empty_columns(table: Table) -> Table:
    """A spreadsheet leaves columns with neither a name nor a value beside its table."""
    kept = [i for i, column in enumerate(table.columns) if table.name(i) or _has_content(column)]
    if len(kept) < 2:
        return table
    left_out = frozenset(table.positions).difference(kept)
    titles = table.names and [table.names[i] for i in kept]
    return replace(table, names=titles, columns=[table.columns[i] for i in kept], left_out=left_out)


def _has_content(column: Any) -> bool:
    return len(column) == 0 or bool(column[0].as_py()) or bool(pc.max(pc.binary_length(column)).as_py())


def _refuse_total(table: Table) -> None:
    """A spreadsheet's row of totals would pass for data."""
    if not table.names or table.n_rows < 3 or table.verbatim:
        return
    label, *rest = table.row(-1, header.COLUMNS)
    sums = len(rest) > 1 and all(is_number(cell) or may_be_missing(cell) for cell in rest)
    if sums and label.lower().rstrip(":") in ("total", "totals", "grand total", "sum", "average", "mean"):
        raise table.error(f"the row {label!r} sums up the others: delete it", table.n_rows - 1)
