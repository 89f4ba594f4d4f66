"""Turn a table's columns into ids, labels and numbers."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spinelearn._utils.arrays import Array, Floats, as_values
from spinelearn.io import _digits
from spinelearn.io.source import FileError
from spinelearn.io.table import Table

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,999}")


def is_text(column: Any) -> bool:
    return column.type in (pa.string(), pa.large_string())


def is_plain_integer(text: str) -> bool:
    return _PLAIN_INTEGER.fullmatch(text) is not None


def typed(texts: list[str]) -> Array:
    """Integers if every one of `texts` is written as a plain integer; otherwise the texts."""
    return as_values([int(text) for text in texts] if all(map(is_plain_integer, texts)) else texts, "cells")


def plain_integers(column: Any) -> Array | None:
    """The column as int64, if it holds nothing but plain integers that fit."""
    if column.null_count or column.type == pa.uint64():
        return None
    if pa.types.is_integer(column.type):
        return column.to_numpy().astype(np.int64, copy=False)
    if column.type != pa.string():
        return None
    values, start = np.empty(len(column), np.int64), 0
    for chunk in filter(len, column.chunks):
        _, offsets, text = chunk.buffers()
        offsets = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
        if not _digits.parse_plain(offsets, np.frombuffer(text or b"", np.uint8), values[start : start + len(chunk)]):
            return None
        start += len(chunk)
    return values


def id_texts(table: Table, position: int) -> Any:
    """A column of ids as text. An empty cell is an error."""
    with_nulls = table.columns[position]
    try:
        column = pc.fill_null(with_nulls.cast(pa.string()), "")
    except pa.ArrowException:
        raise table.error(f"vertex ids must be integers or text, not {with_nulls.type}") from None
    empty = pc.index(column, "").as_py()
    if empty >= 0:
        raise table.error("a vertex id is missing", empty)
    return column


def refuse_doubtful_comment(table: Table) -> None:
    """Where ids are text, a line such as "#python,#java" may be data or a comment."""
    if table.doubtful_comment is not None:
        message = "this line could be a comment or data: give comments='#%' to skip such lines, or '' to read them"
        raise FileError(message, table.path, table.doubtful_comment)


def numbers(table: Table, position: int, what: str) -> Floats:
    """A column as float64. A comma is a decimal mark, unless it could as well group thousands."""
    column = table.columns[position]
    values = _as_floats(column)
    if values is None and is_text(column) and pc.any(pc.match_substring(column, ",")).as_py():
        column = _without_commas(table, column, what)
        values = _as_floats(column)
    if values is not None:
        return values
    low, high = 0, len(column)
    while high - low > 1:  # bisect for the first bad cell
        middle = (low + high) // 2
        low, high = (low, middle) if _as_floats(column[low:middle]) is None else (middle, high)
    cell = table.columns[position][low].as_py() if len(column) else None
    raise table.error(f"the {what} is missing" if cell in ("", None) else f"the {what} {cell!r} is not a number", low)


def _as_floats(column: Any) -> Floats | None:
    try:
        return None if column.null_count else column.cast(pa.float64(), safe=False).to_numpy()
    except pa.ArrowException:
        return None


def _without_commas(table: Table, column: Any, what: str) -> Any:
    def any_match(pattern: str) -> bool:
        return pc.any(pc.match_substring_regex(column, pattern)).as_py()

    has_comma = pc.match_substring(column, ",")
    grouped = pc.match_substring_regex(column, r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$")
    if pc.all(pc.equal(has_comma, grouped)).as_py():
        if any_match(r"\.|,.*,"):
            return pc.replace_substring(column, ",", "")
        row = pc.index(has_comma, True).as_py()
        cell = column[row].as_py()
        either = f"{cell.replace(',', '')} or {cell.replace(',', '.')}"
        raise table.error(f"the {what} {cell!r} could be {either}: write it without the comma", row)
    dots_group = pc.match_substring_regex(column, r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$")
    return pc.replace_substring(pc.if_else(dots_group, pc.replace_substring(column, ".", ""), column), ",", ".")
