"""Write a table as CSV, TSV, JSON Lines or Parquet."""

import argparse
import csv
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, BinaryIO

from spinelearn._utils.atomic import replacing
from spinelearn._utils.checks import option, optional_module
from spinelearn.io.source import OPENERS, suffix_of

FORMATS = ("csv", "tsv", "jsonl", "parquet")
Columns = dict[str, list[Any]]  # None is an empty cell

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_SIGNED_NUMBER = re.compile(r"[-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def configure(parser: argparse.ArgumentParser, default: str = "standard output") -> None:
    parser.add_argument("-o", "--output", metavar="OUT", help=f"replaced only once complete (default: {default})")
    parser.add_argument("--format", type=str.lower, choices=FORMATS, help="default: by the suffix of OUT, else csv")


def refuse_overwriting(output: str | None, *inputs: str | None) -> None:
    """Raise if `output` is one of the input files."""
    for path in inputs:
        if output and path and os.path.isfile(output) and os.path.exists(path) and os.path.samefile(output, path):
            raise ValueError(f"{output} is also an input: choose another file to write to")


def opened(output: str | None) -> AbstractContextManager[BinaryIO]:
    """Enter this before the work, so that a path that cannot be written fails at once."""
    return nullcontext(sys.stdout.buffer) if output in (None, "-") else replacing(str(output))


@contextmanager
def figure_file(path: str | None) -> Iterator[Callable[[Any], None]]:
    """Yields a function that saves a figure to `path`. Like `opened`, it fails before the work."""
    if path is None:
        yield lambda figure: None
        return
    optional_module("matplotlib", "plot", "--plot")
    form = option("the suffix of --plot", os.path.splitext(path)[1].lower(), (".png", ".svg", ".pdf"))
    with replacing(path) as file:
        yield lambda figure: figure.savefig(file, format=form[1:], dpi=150)


def inert(cell: Any) -> Any:
    """`cell`, behind an apostrophe if a spreadsheet would run it as a formula."""
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell)
    return "'" + cell if risky else cell


def write(file: BinaryIO, columns: Columns, output: str | None, form: str | None) -> None:
    """Write `columns` in the format `form`, or in the one that the name `output` implies."""
    suffix = suffix_of(output or "out")[1:]
    if form is None and (suffix in ("xlsx", "xls") or str(output).lower().endswith(".zip")):
        raise ValueError(f"{output} cannot be written: name it .csv, .tsv, .jsonl or .parquet")
    form = form or {"ndjson": "jsonl", "pq": "parquet"}.get(suffix, suffix)
    compress = OPENERS.get(os.path.splitext(output or "")[1].lower())
    with compress(file, "wb") if compress else nullcontext(file) as target:
        if form == "parquet":
            _write_parquet(target, columns)
        elif form == "jsonl":
            encode = json.JSONEncoder(ensure_ascii=False).encode
            target.writelines(f"{encode(dict(zip(columns, row)))}\n".encode() for row in zip(*columns.values()))
        else:
            cells = [[inert(cell) for cell in column] if _has_text(column) else column for column in columns.values()]
            target.write(delimited([list(columns)], form).encode())
            target.write(delimited(zip(*cells), form).encode())


def write_report(file: BinaryIO, rows: list[dict[str, Any]], output: str | None, form: str | None) -> None:
    """As `write`; but with neither an output nor a format, aligned for reading."""
    columns = {name: [row.get(name) for row in rows] for name in dict.fromkeys(name for row in rows for name in row)}
    if output or form:
        write(file, columns, output, form)
        return
    padded = []
    for name, column in columns.items():
        texts = [name, *("" if cell is None else str(cell) for cell in column)]
        align = str.ljust if _has_text(column) else str.rjust
        width = max(map(len, texts))
        padded.append([align(text, width) for text in texts])
    file.writelines(f"{'  '.join(line).rstrip()}\n".encode() for line in zip(*padded))


def delimited(rows: Iterable[Iterable[Any]], form: str) -> str:
    """`rows` as CSV, or as TSV if that is `form`."""
    text = io.StringIO()
    csv.writer(text, delimiter="\t" if form == "tsv" else ",", lineterminator="\n").writerows(rows)
    return text.getvalue()


def _has_text(column: list[Any]) -> bool:
    return str in set(map(type, column))


def _write_parquet(file: BinaryIO, columns: Columns) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    def array(column: list[Any]) -> Any:
        try:
            return pa.array(column)
        except (pa.ArrowException, OverflowError):  # mixed types, or integers past 64 bits
            return pa.array([None if cell is None else str(cell) for cell in column])

    pyarrow.parquet.write_table(pa.table({name: array(column) for name, column in columns.items()}), file)
