"""Write a table as CSV, TSV, Excel, JSON Lines or Parquet."""

import argparse
import codecs
import csv
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, BinaryIO, NamedTuple

from spinelearn._utils.atomic import replacing
from spinelearn._utils.checks import option, optional_module
from spinelearn.io.marks import may_be_missing
from spinelearn.io.source import OPENERS, suffix_of

FORMATS = ("csv", "tsv", "xlsx", "jsonl", "parquet")
WORKSHEET_ROWS = 2**20
WORKSHEET_COLUMNS = 2**14
Columns = dict[str, list[Any]]  # None is an empty cell

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_SIGNED_NUMBER = re.compile(r"[-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_SHORT_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,10}")  # a spreadsheet saves a longer one as 1.23457E+11
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
# What a spreadsheet turns into a number, a date, a time or a truth value: digits, with no other letters than these.
_CONVERTED = re.compile(rf"true|false|(?=.*\d)(?![aept]m?[\W\d])[\W\d]*+({_MONTH}|[ap]m?|e|t)?[\W\d]*+", re.IGNORECASE)


class Sheet(NamedTuple):
    """Says that a table is to be filled in with a spreadsheet and read again."""

    classes: list[Any]  # that a workbook offers in the column label
    encoding: str


def configure(parser: argparse.ArgumentParser, default: str = "standard output") -> None:
    parser.add_argument("-o", "--output", metavar="OUT", help=f"replaced only once complete (default: {default})")
    parser.add_argument("--format", type=str.lower, choices=FORMATS, help="default: by the suffix of OUT, else csv")


def refuse_overwriting(output: str | None, *inputs: str | None) -> None:
    """Raise if `output` is one of the input files."""
    for path in inputs:
        if output and path and same_file(output, path):
            raise ValueError(f"{output} is also an input: choose another file to write to")


def same_file(first: str, second: str) -> bool:
    return os.path.isfile(first) and os.path.exists(second) and os.path.samefile(first, second)


def opened(output: str | None) -> AbstractContextManager[BinaryIO]:
    """Enter this before the work, so that a path that cannot be written fails at once."""
    return nullcontext(sys.stdout.buffer) if output in (None, "-") else replacing(str(output))


@contextmanager
def figure_file(path: str | None, flag: str = "--plot") -> Iterator[Callable[[Any], None]]:
    """Yields a function that saves a figure to `path`. Like `opened`, it fails before the work."""
    if path is None:
        yield lambda figure: None
        return
    optional_module("matplotlib", "plot", flag)
    form = option(f"the suffix of {flag}", os.path.splitext(path)[1].lower(), (".png", ".svg", ".pdf"))
    with replacing(path) as file:
        yield lambda figure: figure.savefig(file, format=form[1:], dpi=150)


def inert(cell: Any) -> Any:
    """`cell`, behind an apostrophe if a spreadsheet would run it as a formula."""
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell)
    return "'" + cell if risky else cell


def guarded(cell: Any) -> Any:
    """`cell`, behind an apostrophe if a spreadsheet or a reader would change it: 007, 1-2, MARCH1, TRUE, =x or #x."""
    if isinstance(cell, bool) or not isinstance(cell, str | int):
        return cell
    bare = str(cell).lstrip("'")  # guarding '007 as well lets `unguarded` undo this in every case
    if _SHORT_INTEGER.fullmatch(bare) or not bare:
        return cell
    is_at_risk = _FORMULA.match(bare) or _CONVERTED.fullmatch(bare) or bare[0] in "#%" or may_be_missing(bare)
    return f"'{cell}" if is_at_risk else cell


def unguarded(cell: Any) -> Any:
    """The inverse of `guarded` and of `inert`, for text."""
    return cell[1:] if isinstance(cell, str) and cell.startswith("'") and guarded(cell[1:]) == cell else cell


def write(file: BinaryIO, columns: Columns, output: str | None, form: str | None, sheet: Sheet | None = None) -> None:
    """Write `columns` in the format `form`, or in the one that the name `output` implies."""
    suffix = suffix_of(output or "out")[1:]
    if form is None and (suffix in ("xls", "ods") or str(output).lower().endswith(".zip")):
        raise ValueError(f"{output} cannot be written: name it .csv, .tsv, .xlsx, .jsonl or .parquet")
    form = form or {"ndjson": "jsonl", "pq": "parquet"}.get(suffix, suffix)
    if sheet is not None and form in ("xlsx", "parquet"):  # only what would pass for guarded needs a guard here
        columns = columns | {name: list(map(_guarded_again, columns[name])) for name in ("vertex", "label")}
    compress = OPENERS.get(os.path.splitext(output or "")[1].lower())
    with compress(file, "wb") if compress else nullcontext(file) as target:
        if form == "parquet":
            _write_parquet(target, columns)
        elif form == "xlsx":
            _write_workbook(target, columns, sheet)
        elif form == "jsonl":
            encode = json.JSONEncoder(ensure_ascii=False).encode
            target.writelines(f"{encode(dict(zip(columns, row)))}\n".encode() for row in zip(*columns.values()))
        elif sheet is not None:
            text = delimited((map(guarded, row) for row in [columns, *zip(*columns.values())]), form)
            needs_mark = output and not text.isascii() and codecs.lookup(sheet.encoding).name == "utf-8"
            target.write(text.encode("utf-8-sig" if needs_mark else sheet.encoding))  # or Excel would garble it
        else:
            cells = [[inert(cell) for cell in column] if _has_text(column) else column for column in columns.values()]
            target.write(delimited([map(inert, columns)], form).encode())
            target.write(delimited(zip(*cells), form).encode())


def _guarded_again(cell: Any) -> Any:
    return guarded(cell) if isinstance(cell, str) and cell.startswith("'") else cell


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


def _write_workbook(file: BinaryIO, columns: Columns, sheet: Sheet | None) -> None:
    """One worksheet, in which text stays text."""
    openpyxl = optional_module("openpyxl", "excel", "writing Excel workbooks")
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    n_rows = max(map(len, columns.values()), default=0)
    if n_rows >= WORKSHEET_ROWS or len(columns) > WORKSHEET_COLUMNS:
        raise ValueError(f"{n_rows:,} rows of {len(columns):,} cells do not fit in a worksheet: write .csv or .parquet")
    for column in [list(columns), *columns.values()]:
        for text in filter(ILLEGAL_CHARACTERS_RE.search, (value for value in column if isinstance(value, str))):
            raise ValueError(f"a workbook cannot hold the control character in {text!r}: write .csv or .parquet")
    book = openpyxl.Workbook(write_only=True)
    page = book.create_sheet("Labels")

    def cell(value: Any, is_answer: bool = False) -> Any:
        is_long_integer = type(value) is int and not _SHORT_INTEGER.fullmatch(str(value))
        if not (is_answer or is_long_integer or isinstance(value, str)):
            return value
        text = WriteOnlyCell(page, None if value is None else str(value))
        text.data_type = "s"  # openpyxl takes =x for a formula
        if is_answer:
            text.number_format = "@"  # what is typed here stays as typed
        return text

    page.freeze_panes = "A2"
    for place, (name, column) in enumerate(columns.items(), 1):
        longest = max(len(str(value)) for value in [name, *column[:1000]])
        page.column_dimensions[get_column_letter(place)].width = min(max(longest + 2, 20 * (name == "label")), 100)
    if sheet is not None and sheet.classes:  # a list to pick from, which does not forbid a new class
        choices = book.create_sheet("Choices")
        choices.sheet_state = "hidden"
        for label in sheet.classes:
            choices.append([cell(_guarded_again(str(label)))])
        menu = DataValidation("list", formula1=f"Choices!$A$1:$A${len(sheet.classes)}", allow_blank=True)
        menu.add(f"B2:B{n_rows + 1}")
        page.data_validations.append(menu)
    page.append(list(map(cell, columns)))
    for row in zip(*columns.values()):
        page.append([cell(value, sheet is not None and name == "label") for name, value in zip(columns, row)])
    book.save(file)


def _write_parquet(file: BinaryIO, columns: Columns) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    def array(column: list[Any]) -> Any:
        try:
            return pa.array(column)
        except (pa.ArrowException, OverflowError):  # mixed types, or integers past 64 bits
            return pa.array([None if cell is None else str(cell) for cell in column])

    pyarrow.parquet.write_table(pa.table({name: array(column) for name, column in columns.items()}), file)
