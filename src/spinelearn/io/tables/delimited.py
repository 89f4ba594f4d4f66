"""Split delimited UTF-8 text into columns of cells, each as it was written.

Arrow parses a regular table. The csv module parses the first rows, which show the layout, and any irregular table.
"""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import takewhile, zip_longest
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from spinelearn.graph import names
from spinelearn.io.containers import may_use_threads
from spinelearn.io.marks import SPREADSHEET_ERRORS, is_number
from spinelearn.io.source import FileError, PathLike, line_at
from spinelearn.io.tables.header import TOP_ROWS, Cells

BLANKS = " "  # as a separator, any run of spaces and tabs
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", BLANKS: "blanks"}  # in order of preference
SAMPLE_ROWS = 100
SAMPLE_BYTES = 2**19
ARROW_COLUMNS = 2000  # Arrow sets memory aside for each column, so wider tables go to the csv module

_LINE = r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+"
_LINE_START = r"(?<![^\r\n])"
# Lines that hold no data: bare separators, the rules of a printed table, a code fence, and psql's count of rows.
_DECORATION = r"[-+=|:,; \t]*+(?![^\r\n])|```|\(\d+ rows?\)(?![^\r\n])"


class Row(NamedTuple):
    start: int  # its offset in the text
    cells: Cells  # trimmed


class Layout(NamedTuple):
    separator: str
    comments: str  # the characters that start a comment
    header: Cells | None  # as written
    start: int  # the offset of the data
    width: int


class _Patterns(NamedTuple):
    comment: re.Pattern[bytes]  # a whole line, with what follows the marker as a group
    content: re.Pattern[bytes]  # a whole line that is no comment and no decoration


@cache
def _patterns(comments: str) -> _Patterns:
    not_an_error = "".join(f"(?!{re.escape(error)})" for error in SPREADSHEET_ERRORS)
    marker = rf"[ \t]*+{not_an_error}(?:{'|'.join(map(re.escape, comments)) or '(?!)'})"
    comment = rf"{_LINE_START}{marker}([^\r\n]*)"
    content = rf"(?=[^\r\n]){_LINE_START}(?!{marker}|{_DECORATION})(?:{_LINE})"
    return _Patterns(re.compile(comment.encode()), re.compile(content.encode()))


def _split(line: str, separator: str) -> Cells:
    return [cell.strip(' "') for cell in line.split(None if separator == BLANKS else separator)]


def _has_marker(text: bytes, comments: str, start: int = 0) -> bool:
    return any(text.find(marker.encode(), start) >= 0 for marker in comments)


def rows(text: bytes, separator: str, comments: str, path: PathLike, start: int = 0) -> Iterator[Row]:
    """The rows from offset `start` on that hold something."""
    next_content = _patterns(comments).content.search
    next_line = re.compile(_LINE.encode()).match
    padding = re.compile(rf'" +(?![^{re.escape(separator)}\r\n])')  # after a closing quote
    markers = set(comments)
    starts: list[int] = []  # of the lines of the row in hand: a quoted cell may span several

    def lines() -> Iterator[str]:
        position = start
        while line := (next_line if starts else next_content)(text, position):
            starts.append(line.start())
            position = line.end()
            written = line[0].decode()
            if separator == BLANKS:
                yield written.replace("\t", " ").strip() + "\n"
            else:
                yield padding.sub('"', written) if '" ' in written else written

    try:
        for row in csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True):
            cells = list(map(str.strip, row))
            if separator == BLANKS and not markers.isdisjoint(cells):  # a marker that stands alone starts a remark
                cells = list(takewhile(lambda cell: cell not in markers, cells))
            if any(cells):
                yield Row(starts[0], cells)
            starts.clear()
    except csv.Error as error:
        problem = f"a quoted cell is not closed properly, or a cell is too long ({error})"
        raise FileError(problem, path, line_at(text, starts[0])) from None


def first_rows(text: bytes, separator: str | None, comments: str, path: PathLike) -> tuple[str, list[Row]]:
    """The separator, found unless it is given, and the first rows."""
    if separator is not None and (len(separator) != 1 or not separator.isascii() or separator in '"\r\n'):
        raise ValueError(f"separator must be one ASCII character other than a quote, not {separator!r}")
    candidates = [separator] if separator else [mark for mark in SEPARATORS if mark == BLANKS or ord(mark) in text]
    samples: dict[str, list[Row]] = {}
    for candidate in candidates:
        sample = samples[candidate] = []
        with suppress(FileError):  # if it is the right separator, the full parse reports this
            for row in rows(text, candidate, comments, path):
                sample.append(row)
                if len(sample) == SAMPLE_ROWS or (len(sample) > 2 and row.start > sample[0].start + SAMPLE_BYTES):
                    break
    best = max(samples, key=lambda candidate: _fitness([row.cells for row in samples[candidate]], candidate))
    return best, samples[best]


def _fitness(sample: list[Cells], separator: str) -> float:
    """How well `separator` splits the rows. Any other that splits most of them beats blanks, which names contain."""
    split = [cells for cells in sample if len(cells) > 1]
    if not split:
        return -1.0 + bool(sample) / 2
    share = len(split) / len(sample)
    gives_header = any(names.count_known(cells[:8]) >= 2 for cells in sample[:TOP_ROWS])
    if separator == BLANKS:
        return 0.45 * (share + gives_header)
    leading = [cell.split() for cells in split for cell in cells[:2]]
    if sum(len(parts) > 1 and all(map(is_number, parts)) for parts in leading) >= len(split) / 2 and not gives_header:
        return 0.0  # the comma of "1 2 0,5"
    return share + gives_header


def quotes_all_text(text: bytes, sample: list[Row], separator: str) -> bool:
    """Whether every word of the first rows is in quotes, needed or not, as R writes a table."""
    if not sample:
        return False
    last_line = re.compile(_LINE.encode()).match(text, sample[-1].start)
    parts = text[sample[0].start : last_line.end() if last_line else None].decode().split('"')
    if not any(re.fullmatch(rf"[^\r\n\t{re.escape(separator)}]+", cell) for cell in parts[1::2]):
        return False
    bare = re.sub(r"\b(NA|NaN|Inf|TRUE|FALSE)\b|\de[-+]", "", " ".join(parts[::2]))
    return not any(map(str.isalpha, bare))


def without_bare_na(text: bytes, separator: str) -> bytes:
    """`text` with an empty cell, which is as long, for each NA that is not in quotes."""
    inner = rf"[^{re.escape(separator)}\r\n]"
    pattern = rf'("[^"]*")|(?<!{inner})NA(?!{inner})'.encode()
    return re.sub(pattern, lambda match: match[1] or b'""', text) if b"NA" in text else text


def comment_above(text: bytes, start: int, separator: str, comments: str) -> Cells:
    """The cells of the comment on the line before offset `start`, where SNAP and NumPy put the header."""
    line = b"".join(text[max(0, start - SAMPLE_BYTES) : start].rstrip().splitlines()[-1:])
    comment = _patterns(comments).comment.match(line)
    return _split(comment[1].decode().lstrip(comments), separator) if comment else []


def refuse_comments_like_data(text: bytes, layout: Layout, path: PathLike) -> None:
    """Where the first column is text, a comment that has the shape of a row, such as "#python,#java", may be one."""
    start = 0 if layout.header is None else layout.start
    if not _has_marker(text, layout.comments, start):
        return
    for comment in _patterns(layout.comments).comment.finditer(text, start):
        remark = comment[1].decode()
        if remark[:1].isalnum() and len(_split(remark, layout.separator)) == layout.width:
            advice = "give comments='#%' to skip such lines, or '' to read them (--comments)"
            raise FileError(f"this line could be a comment or data: {advice}", path, line_at(text, comment.start()))


def data_rows(text: bytes, layout: Layout, path: PathLike) -> Iterator[Row]:
    """The rows of data. A header that comes again, as where files were joined, is none."""
    found = rows(text, layout.separator, layout.comments, path, layout.start)
    return (row for row in found if row.cells != layout.header)


def parse_any(text: bytes, layout: Layout, path: PathLike) -> list[Any]:
    """The columns of any table. Short rows are padded, and a row that is too long is an error."""
    table = []
    for start, cells in data_rows(text, layout, path):
        if any(cells[layout.width :]):
            problem = f"expected {layout.width} cells, found {len(cells)}: {cells[:8]}"
            raise FileError(problem, path, line_at(text, start))
        table.append(cells[: layout.width])
        if len(table) * layout.width > 10**6 + 16 * len(text):
            raise FileError(f"most rows are far short of the {layout.width:,} columns", path)
    columns = list(zip_longest(*table, fillvalue=""))
    columns += [("",) * len(table)] * (layout.width - len(columns))
    return [pa.chunked_array([pa.array(column, pa.string())]) for column in columns]


def parse_regular(text: bytes, layout: Layout) -> list[Any] | None:
    """The columns, quickly, if Arrow reads the table as `parse_any` would. Otherwise None."""
    separator = layout.separator
    data = _without_comments(text, layout) if layout.width <= ARROW_COLUMNS else None
    if data is None:
        return None
    quoted = b'"' in data
    if quoted:  # Arrow is lenient about a quote that does not enclose a whole cell
        inner = rf"[^{re.escape(separator)}\r\n]"
        if b'"' in re.sub(rf'(?<!{inner})"[^"\r\n]*+(?:""[^"\r\n]*+)*+"(?!{inner})'.encode(), b"", data):
            return None
    if separator == BLANKS and b"\t" in data:
        data = data.replace(b"\t", b" ")
    columns = _arrow_columns(data, separator, layout.width)
    is_filled = separator == BLANKS and columns is not None and not any(map(has_blanks, columns))
    if separator == BLANKS and not quoted and not is_filled:
        data = _single_spaced(data)
        columns = _arrow_columns(data, separator, layout.width)
    if columns is None:
        return None
    if not data.isascii() or quoted or any(blank in data for blank in set(b" \t\v\f") - {ord(separator)}):
        columns = [pc.utf8_trim_whitespace(column) for column in columns]
        is_filled = False
    repeats_header = layout.header and all(name.encode() in data for name in layout.header[:3])
    repeats_header = repeats_header and pc.any(pc.equal(columns[0], (layout.header or [])[0])).as_py()
    may_have_empty_rows = not is_filled and any(map(has_blanks, columns if separator == BLANKS else columns[:1]))
    return None if repeats_header or may_have_empty_rows else columns


def has_blanks(column: Any) -> bool:
    """Whether a column of text has an empty cell."""
    return pc.min(pc.binary_length(column)).as_py() == 0


def _without_comments(text: bytes, layout: Layout) -> bytes | None:
    """The data without its comment lines, or None if comments may remain."""
    data = text[layout.start :]
    if not _has_marker(data, layout.comments):
        return data
    comment = _patterns(layout.comments).comment
    if b'"' in data and any(b'"' in remark for remark in comment.findall(data)):
        return None  # that line may be the end of a quoted cell
    data = comment.sub(b"", data)
    return None if layout.separator == BLANKS and _has_marker(data, layout.comments) else data


def _single_spaced(data: bytes) -> bytes:
    while b"  " in data:
        data = data.replace(b"  ", b" ")
    return data.replace(b" \n", b"\n").replace(b" \r", b"\r").replace(b"\n ", b"\n").strip()


def _arrow_columns(data: bytes, separator: str, width: int) -> list[Any] | None:
    titles = [str(position) for position in range(width)]
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=titles, use_threads=len(data) > 2**22 and may_use_threads()),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(titles, pa.string()), check_utf8=False),
        ).columns
    except pa.ArrowInvalid:
        return None
