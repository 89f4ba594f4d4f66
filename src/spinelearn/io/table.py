"""Read a delimited text file or a Parquet file into columns, with every cell as it was written."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from spinelearn.io import layout as layouts
from spinelearn.io.layout import Layout
from spinelearn.io.source import FileError, PathLike, blamed_on, read_text, suffix_of

COMMENTS = "#%"
PARQUET = (".parquet", ".pq")


@dataclass
class Table:
    path: PathLike
    names: list[str] | None
    columns: list[Any]  # Arrow chunked arrays
    line_of: Callable[[int], int | None]  # of a row; may read the file again
    doubtful_comment: int | None = None  # the line of a comment that could be data

    def error(self, message: str, row: int | None = None) -> FileError:
        line = None if row is None else self.line_of(row)
        return FileError(message if line or row is None else f"row {row + 1}: {message}", self.path, line)

    def describe(self) -> str:
        return ", ".join(map(repr, self.names)) if self.names else f"0 to {len(self.columns) - 1}"

    def position(self, column: str | int) -> int:
        """The position of a column that is given by name, in any case, or by number from 0."""
        for same in (str.__eq__, lambda a, b: a.casefold() == b.casefold()):
            for i, name in enumerate(self.names or []):
                if isinstance(column, str) and same(name, column):
                    return i
        if str(column).isdecimal() and int(column) < len(self.columns):
            return int(column)
        raise self.error(f"there is no column {column!r}; the columns are {self.describe()}")


def read_table(
    path: PathLike,
    names_needed: int,
    *,
    separator: str | None = None,
    header: bool | None = None,
    comments: str | None = None,
    encoding: str = "utf-8",
    prepare: Callable[[str], str] = str,
    text: str | None = None,
) -> Table:
    """`prepare` may rewrite the text, line for line. `text` spares reading a file that the caller has read."""
    if suffix_of(path) in PARQUET:
        return _read_parquet(path)
    if separator is not None and (len(separator) != 1 or not separator.isascii() or separator in '"\r\n'):
        raise ValueError(f"separator must be one ASCII character other than a quote, not {separator!r}")
    markers = COMMENTS if comments is None else comments
    text = prepare(read_text(path, encoding) if text is None else text)
    if "\0" in text:
        raise FileError("this is not a text table: it is binary, compressed under a plain name, or UTF-16", path)
    layout = layouts.detect(text, separator, header, markers, names_needed)
    columns = _parse_regular(text, layout, markers) or _parse_any(text, layout, markers, path)
    doubtful = _doubtful_comment(text, layout) if comments is None else None

    def line_of(row: int) -> int | None:
        found = _data_records(prepare(read_text(path, encoding)), layout, markers)
        return next((record.line for record in islice(found, row, None)), None)

    names = layout.names and layout.names + [""] * (len(columns) - len(layout.names))
    used = [i for i, column in enumerate(columns) if (names and names[i]) or _has_content(column)]
    used = used if len(used) >= 2 else list(range(len(columns)))
    names = names and [names[i] for i in used]
    return Table(path, names, [columns[i] for i in used], line_of, doubtful)


def _has_content(column: Any) -> bool:
    return len(column) == 0 or bool(column[0].as_py()) or bool(pc.max(pc.binary_length(column)).as_py())


def _read_parquet(path: PathLike) -> Table:
    from pyarrow import parquet

    with blamed_on(path, OSError, pa.ArrowException), open(path, "rb") as file:
        table = parquet.ParquetFile(file).read()
    columns = [c.cast(c.type.value_type) if pa.types.is_dictionary(c.type) else c for c in table.columns]
    names = ["" if name.startswith("__index_level") else name for name in table.column_names]
    return Table(path, names, columns, lambda row: None)


def _data_records(text: str, layout: Layout, comments: str) -> Any:
    """The rows of data. A header that comes again, as where files were joined, is none."""
    rows = layouts.records(layouts.lines(text), layout.separator, comments, strict=True)
    return (row for row in rows if row.line >= layout.first_line and row.cells != layout.names)


def _parse_any(text: str, layout: Layout, comments: str, path: PathLike) -> list[Any]:
    """The general way: short rows are padded, and a row that is too long is an error."""
    columns: list[list[str]] = [[] for _ in range(layout.width)]
    try:
        for count, (line, cells) in enumerate(_data_records(text, layout, comments)):
            if len(cells) > len(columns) and (layout.names or layout.separator == " "):
                raise FileError(f"expected {len(columns)} cells, found {len(cells)}: {cells[:8]}", path, line)
            columns += [[""] * count for _ in range(len(cells) - len(columns))]
            for i, column in enumerate(columns):
                column.append(cells[i] if i < len(cells) else "")
    except csv.Error as error:
        raise FileError(error.args[0], path, error.args[1]) from None
    return [pa.chunked_array([column], pa.string()) for column in columns]


def _parse_regular(text: str, layout: Layout, comments: str) -> list[Any] | None:
    """The quick way, where every row has the same cells and Arrow reads them as `_parse_any` would. Else None."""
    start = sum(map(len, islice(layouts.lines(text), layout.first_line - 1)))
    if any(text.find(marker, start) >= 0 for marker in comments):
        remark = rf'(?m)^[ \t]*[{re.escape(comments)}][^"\r\n]*(?=[\r\n]|\Z)'
        text, start = re.sub(remark, "", text[start:]), 0
        if any(marker in text for marker in comments):
            return None
    data = text.encode()
    data = data[len(text[:start].encode()) :] if start else data
    quoted, separator = b'"' in data, layout.separator
    if quoted:  # Arrow is lenient about a quote that does not enclose a whole cell
        inner = rf"[^{re.escape(separator)}\r\n]"
        if b'"' in re.sub(rf'(?<!{inner})"[^"\r\n]*+(?:""[^"\r\n]*+)*+"(?!{inner})'.encode(), b"", data):
            return None
    if separator == " " and b"\t" in data:
        data = data.replace(b"\t", b" ")
    columns = _arrow_columns(data, separator, layout.width)
    if separator == " " and not quoted and (columns is None or any(map(_has_gaps, columns))):
        while b"  " in data:
            data = data.replace(b"  ", b" ")
        data = data.replace(b" \n", b"\n").replace(b" \r", b"\r").replace(b"\n ", b"\n").strip()
        columns = _arrow_columns(data, separator, layout.width)
    if columns is None:
        return None
    if not data.isascii() or quoted or any(blank in data for blank in set(b" \t\v\f") - {ord(separator)}):
        columns = [pc.utf8_trim_whitespace(column) for column in columns]
    repeats_header = layout.names and pc.any(pc.equal(columns[0], layout.names[0])).as_py()
    return None if repeats_header or any(map(_has_gaps, columns if separator == " " else columns[:1])) else columns


def _has_gaps(column: Any) -> bool:
    return pc.min(pc.binary_length(column)).as_py() == 0


def _arrow_columns(data: bytes, separator: str, width: int) -> list[Any] | None:
    names = [str(i) for i in range(width)]
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=len(data) > 2**22),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        ).columns
    except pa.ArrowInvalid:
        return None


def _doubtful_comment(text: str, layout: Layout) -> int | None:
    """The first line that is a comment by its marker but has the shape of data, such as "#python,#java"."""
    if not any(marker in text for marker in COMMENTS):
        return None
    for match in re.finditer(rf"[{COMMENTS}]\w.*", text):
        if text[match.start() - 1 : match.start()] in ("", "\n"):
            cells = match.group().split(None if layout.separator == " " else layout.separator)
            is_header = layout.names and cells[0][1:].strip() == layout.names[0]
            if len(cells) == layout.width and not is_header:
                return text.count("\n", 0, match.start()) + 1
    return None
