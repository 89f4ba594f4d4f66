"""Turn a table's columns into ids and numbers."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spinelearn._utils.arrays import Array, Floats, as_values
from spinelearn.graph.columns import HEAD_ROWS, is_row_count
from spinelearn.io.marks import is_number, is_plain_integer, may_be_missing, normal_text, without_point
from spinelearn.io.tables import _digits
from spinelearn.io.tables.table import Table

_SURE_ID_MARKS = frozenset(["NULL", "\\N", "#N/A"])
_ID_MARKS = _SURE_ID_MARKS | {"null", "NaN", "nan", "None", "N/A", "NA"}  # these are names, except among numbers
_R_INTEGER = re.compile(r"[1-9](\.\d{1,3})?e\+0[5-9]")  # R writes 100000 as 1e+05
_COMMAS_GROUP = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
_POINTS_GROUP = r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$"
_DECORATION = r"^[$€£¥]|[\s\x{a0}\x{202f}]?[$€£¥%]$"
_SPACE_IN_NUMBER = r"[ '’\x{a0}\x{2009}\x{202f}](\d{3})"


def is_text(column: Any) -> bool:
    return column.type == pa.string()


def to_numpy(column: Any) -> Array:
    """A chunked column of numbers with no nulls. Arrow's own conversion imports pandas, which outlasts most files."""
    return np.concatenate([np.from_dlpack(chunk) for chunk in column.chunks if len(chunk)] or [np.empty(0, np.int32)])


def as_text(column: Any) -> Any:
    """A column of any simple type as text, with an empty cell for each null."""
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
        whole = pc.all(pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**53))).as_py()
        column = column.cast(pa.int64()) if whole else column
    column = column.cast(pa.string())
    return pc.fill_null(column, "") if column.null_count else column


def distinct_texts(column: Any) -> tuple[list[str], Array]:
    """The distinct cells of a column of text, in their normal spelling, and each cell's position among them."""
    if len(column) == 0:
        return [], np.empty(0, np.int32)
    encoded = pc.dictionary_encode(column)
    codes: Array = np.concatenate([np.from_dlpack(chunk.indices) for chunk in encoded.chunks])
    distinct = pc.utf8_trim_whitespace(encoded.chunks[-1].dictionary)
    if len(distinct) > 1000:  # ids get sorted later, and Arrow does that far sooner than Python
        order = pc.sort_indices(distinct)
        distinct = distinct.take(order)
        codes = np.argsort(np.from_dlpack(order)).astype(np.int32)[codes]
    is_ascii = pc.all(pc.string_is_ascii(distinct)).as_py()
    return distinct.to_pylist() if is_ascii else list(map(normal_text, distinct.to_pylist())), codes


def count_distinct(column: Any) -> int:
    return 0 if pa.types.is_nested(column.type) else len(column.unique())


def typed(texts: list[str]) -> Array:
    """Integers if every one of `texts` is written as a plain integer; otherwise the texts."""
    return as_values([int(text) for text in texts] if all(map(is_plain_integer, texts)) else texts, "cells")


def plain_integers(column: Any) -> Array | None:
    """The column as int64, if it holds nothing but plain integers that fit."""
    if column.null_count or column.type == pa.uint64():
        return None
    if pa.types.is_integer(column.type):
        return to_numpy(column).astype(np.int64, copy=False)
    if not is_text(column):
        return None
    values = np.empty(len(column), np.int64)
    start = 0
    for chunk in filter(len, column.chunks):
        _, offsets, text = chunk.buffers()
        offsets = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
        if not _digits.parse_plain(offsets, np.frombuffer(text or b"", np.uint8), values[start : start + len(chunk)]):
            return None
        start += len(chunk)
    return values


def counts_rows(column: Any) -> bool:
    """Whether a column numbers the rows in order, from 0 or 1."""
    return is_row_count(plain_integers(column[:HEAD_ROWS]))


def id_texts(table: Table, position: int) -> Any:
    """A column of ids as text. A column of 1.0, 2.0, ... loses its points."""
    try:
        column = as_text(table.columns[position])
    except pa.ArrowException:
        raise table.error(f"vertex ids must be integers or text, not {table.columns[position].type}") from None
    if len(column) and without_point(column[0].as_py()) != column[0].as_py():
        texts, codes = distinct_texts(column)
        integers = list(map(without_point, texts))
        if all(integer != text or may_be_missing(text) for integer, text in zip(integers, texts)):
            return pa.chunked_array([pa.array(integers).take(codes)])
    return column


def distinct_ids(table: Table, columns: list[Any]) -> tuple[list[str], Array]:
    """`distinct_texts` of columns of ids, end to end. An id that is missing or was rounded is an error."""
    chunks = [chunk for column in columns for chunk in column.chunks]
    texts, codes = distinct_texts(pa.chunked_array(chunks, pa.string()))

    def rows_of(text: str) -> Array:
        return np.flatnonzero(codes == texts.index(text)) % table.n_rows

    if "" in texts:
        raise table.error("a vertex id is missing", int(rows_of("").min()))
    if "e+0" in "".join(texts) and all(is_plain_integer(text) or _R_INTEGER.fullmatch(text) for text in texts):
        texts = [str(int(float(text))) if "e" in text else text for text in texts]
    if table.verbatim or table.marks_missing:
        return texts, codes
    suspects = sorted(_ID_MARKS.intersection(texts))
    others = (text for text in texts if text not in _ID_MARKS)
    among_numbers = 0 < len(suspects) < len(texts) and all(map(is_plain_integer, others))
    for mark in suspects:
        if mark in _SURE_ID_MARKS or (among_numbers and len(rows_of(mark)) > (mark == "NA")):
            advice = f"if {mark} is a vertex, give verbatim=True (--verbatim)"
            raise table.error(f"a vertex id is missing: {advice}", int(rows_of(mark).min()))
    rounded = next((text for text in texts if "E+" in text and is_number(text)), None)
    if rounded is not None:
        raise table.error(f"a spreadsheet has rounded the id {rounded}: save ids as text", int(rows_of(rounded).min()))
    return texts, codes


def ids(table: Table, position: int) -> Array:
    """A column of ids: integers if all are plain ones, else text."""
    integers = plain_integers(table.columns[position])
    if integers is not None:
        return integers
    texts, codes = distinct_ids(table, [id_texts(table, position)])
    return typed(texts)[codes]


def numbers(table: Table, position: int, what: str, blank: float | None = None, advice: str = "") -> Floats:
    """A column as float64. A missing cell becomes `blank`, or is an error if that is None."""
    column = table.columns[position]
    values = as_floats(column)
    if values is not None:
        return values
    if pa.types.is_nested(column.type):
        raise table.error(f"the {what} must be a number, not {column.type}")
    texts, codes = distinct_texts(as_text(column))
    missing = np.array(list(map(may_be_missing, texts)))
    values = parse_numbers(table, ["" if gone else text for text, gone in zip(texts, missing)], codes, what)
    faulty = np.isnan(values) & ~(missing & (blank is not None))
    if faulty.any():
        row = int(faulty[codes].argmax())
        problem = "is missing" if missing[codes[row]] else f"{texts[codes[row]]!r} is not a number"
        raise table.error(f"the {what} {problem}{advice}", row)
    return np.where(missing, blank or 0, values)[codes]


def as_floats(column: Any) -> Floats | None:
    """The column as float64, if every cell is a number in the plainest form."""
    try:
        return None if column.null_count else to_numpy(column.cast(pa.float64(), safe=False))
    except pa.ArrowException:
        return None


def parse_numbers(table: Table, texts: list[str], codes: Array, what: str) -> Floats:
    """The value of each of a column's distinct `texts`, as a spreadsheet shows numbers, or NaN if it is no number."""
    cells = pc.utf8_normalize(pa.array(texts, pa.string()), "NFKC")
    cells = pc.replace_substring(cells, "−", "-")
    percent = pc.ends_with(cells, "%").to_numpy(zero_copy_only=False)
    cells = pc.replace_substring_regex(cells, _DECORATION, "")
    cells = pc.replace_substring_regex(cells, _SPACE_IN_NUMBER, r"\1")
    cells = pc.if_else(pc.match_substring_regex(cells, r"(?i)^[-+]?([\d.,]*\d\.?(e[-+]?\d+)?|inf(inity)?)$"), cells, "")

    has_comma = pc.match_substring(cells, ",")
    commas_may_group = pc.all(pc.equal(has_comma, pc.match_substring_regex(cells, _COMMAS_GROUP))).as_py()
    commas_must_group = commas_may_group and pc.any(pc.match_substring_regex(cells, r"\.|,.*,")).as_py()
    if commas_must_group and not table.decimal_comma:
        cells = pc.replace_substring(cells, ",", "")
    elif table.decimal_comma or not commas_may_group:
        has_point = pc.match_substring(cells, ".")
        if pc.all(pc.equal(has_point, pc.match_substring_regex(cells, _POINTS_GROUP))).as_py():
            cells = pc.replace_substring(cells, ".", "")
        cells = pc.replace_substring(cells, ",", ".")
    elif pc.any(has_comma).as_py():
        at = pc.index(has_comma, True).as_py()
        either = f"{texts[at].replace(',', '')} or {texts[at].replace(',', '.')}"
        problem = f"the {what} {texts[at]!r} could be {either}: write it without the comma"
        raise table.error(problem, int(np.argmax(codes == at)))

    plain = pc.match_substring_regex(cells, r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)$")
    values = pc.if_else(plain, cells, "nan").cast(pa.float64()).to_numpy()
    return np.where(percent, values / 100, values)
