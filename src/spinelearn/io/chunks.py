"""Read an edge list a chunk at a time. The first chunk settles how all are read."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import BinaryIO

from spinelearn._utils.arrays import Floats, Rows
from spinelearn.graph.ids import VertexIds
from spinelearn.io import containers, edges, formats, graphs
from spinelearn.io.edges import EdgeOptions
from spinelearn.io.source import ARCHIVE_ERRORS, FileError, PathLike, blamed_on, line_at, not_text, open_unpacked
from spinelearn.io.tables import reading
from spinelearn.io.tables.table import Table, TableOptions

CHUNK_CHARACTERS = 2**23
CHUNK_ROWS = 2**19  # of Parquet
LONGEST_LINE = 2**24
MOST_LINES_IN_QUOTES = 1000
NO_EDGE_LIST = "only an edge list in text or Parquet is read in chunks: use read_graph and save for this file"


class EdgeChunks:
    """Iterate over it for what `edges.read_edges` gives for each chunk. After that, `account` says how it was read."""

    account = ""

    def __init__(self, path: PathLike, columns: EdgeOptions, layout: TableOptions, form: str | None = None) -> None:
        self._path = path
        self._columns = columns
        self._layout = layout
        self._stated = form
        self._lines_before = 0  # the chunk in hand

    def __iter__(self) -> Iterator[tuple[VertexIds, Rows, Rows, Floats | None]]:
        with self._counting_lines():
            tables = self._tables()
            first = next(tables)
            if graphs.is_adjacency(first, self._columns, self._layout, self._stated):
                raise FileError(NO_EDGE_LIST, self._path)
            roles = edges.find_roles(first, self._columns)
            outline = replace(first, columns=[None] * len(first.columns))
            top = first.row(0, 3)
            n_rows = n_first = first.n_rows
            yield edges.read_edges(first, roles)
            for table in tables:
                n_rows += table.n_rows
                if table.n_rows:
                    yield edges.read_edges(table, roles)
        if n_rows > n_first and self._layout.header is None and not outline.names and edges.counts_edges(top, n_rows):
            raise FileError(f"the first row is {top}, and {edges.COUNTING_HEADER}", self._path)
        self.account = roles.account(outline, n_rows)

    def _tables(self) -> Iterator[Table]:
        path = self._path
        if self._stated not in (None, "edges"):
            raise FileError(NO_EDGE_LIST, path)
        if os.path.isdir(path):
            yield from self._parquet_tables()
            return
        with blamed_on(path, *ARCHIVE_ERRORS), open_unpacked(path) as unpacked:  # only once, as it may be a pipe
            file = io.BufferedReader(unpacked, formats.HEAD)
            found = "text" if self._stated and not formats.is_container(path) else formats.format_of(path, file.peek())
            if found not in ("text", "parquet"):
                raise FileError(NO_EDGE_LIST, path)
            yield from self._text_tables(file) if found == "text" else self._parquet_tables()

    def _parquet_tables(self) -> Iterator[Table]:
        is_empty = True
        for titles, columns in containers.parquet_batches(self._path, CHUNK_ROWS):
            is_empty = False
            yield Table(self._path, titles, columns, "Parquet", marks_missing=True, verbatim=self._layout.verbatim)
        if is_empty:
            raise FileError("there are no edges", self._path)

    def _text_tables(self, file: BinaryIO) -> Iterator[Table]:
        layout = replace(self._layout, encoding="utf-8")
        outline = None
        for text in _texts(file, self._layout.encoding, self._path):
            source = formats.Source(self._path, "text", text)
            if outline is None:
                self._columns = graphs.checked_text(source, self._columns, self._stated)
                table = reading.read_table(source, layout, edges.PURPOSE, self._columns[:3])
                outline = replace(table, columns=[], line_of=lambda row: None)
                yield table
            else:
                yield reading.continued(outline, source, layout, edges.PURPOSE)
            self._lines_before += line_at(text, len(text)) - 1

    @contextmanager
    def _counting_lines(self) -> Iterator[None]:
        """Make the line in an error count from the start of the file."""
        try:
            yield
        except FileError as error:
            if error.line is None:
                raise
            raise FileError(error.problem, self._path, self._lines_before + error.line) from None


def _texts(file: BinaryIO, encoding: str, path: PathLike) -> Iterator[bytes]:
    """The file as UTF-8, cut between rows. A short end joins the chunk before, as few cells may be misjudged."""
    stream = io.TextIOWrapper(file, encoding, newline="")
    try:
        text = _next_rows(stream)
        while len(following := _next_rows(stream)) >= CHUNK_CHARACTERS:
            yield text.encode()
            text = following
    except UnicodeDecodeError:
        raise not_text(encoding, path) from None
    yield (text + following).encode()


def _next_rows(stream: io.TextIOWrapper) -> str:
    parts = [stream.read(CHUNK_CHARACTERS)]
    quotes = parts[0].count('"')
    for line in islice(iter(lambda: stream.readline(LONGEST_LINE), ""), MOST_LINES_IN_QUOTES):
        if len(line) == LONGEST_LINE:
            raise ValueError(f"a line has over {LONGEST_LINE:,} characters, so this is no edge list")
        parts.append(line)
        quotes += line.count('"')
        if quotes % 2 == 0:
            break
    return "".join(parts)
