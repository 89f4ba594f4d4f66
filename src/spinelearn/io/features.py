"""Feature tables: a row for each point, with a column of ids and one of labels if wanted."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spinelearn._utils.arrays import Array, Floats, factorize
from spinelearn.graph import names
from spinelearn.graph.neighbors.prose import is_prose
from spinelearn.io import containers, marks
from spinelearn.io.formats import Source, open_source
from spinelearn.io.labels import LabelOptions, label_column, named_as_labels, only_label_column
from spinelearn.io.matrices import check_size
from spinelearn.io.source import FileError, LabelsNotFoundError, PathLike, blamed_on
from spinelearn.io.tables import cells
from spinelearn.io.tables.delimited import has_blanks
from spinelearn.io.tables.reading import read_table
from spinelearn.io.tables.table import Column, Purpose, Table, TableOptions

PURPOSE = Purpose(sheets=("features", "data", "points", "nodes"))
_USUAL_GAPS = ["", "NA", "NULL", "?", None]  # which spare a column the slower way
TELLING_ROWS = 30  # from so many rows on, it is no accident that a column has no repeats


class Features(NamedTuple):
    """A feature table, with its rows in the file's order."""

    ids: Array
    numbered: bool  # whether the ids are the row numbers, from 0, as no column holds any
    values: Any  # a matrix, or a dict from each column's name to its floats, its text or its matrix of vectors
    labels: np.ma.MaskedArray | None  # masked where a row is unlabelled
    account: str  # of how the file was read


def read_features(
    path: PathLike,
    *,
    id_column: Column | None = None,
    labels: LabelOptions | None = None,
    ignore: Collection[Column] = (),
    missing: Collection[Any] = (),
    layout: TableOptions | None = None,
) -> Features:
    """Read a table or an array of features, in the form that `feature_matrix` takes.

    `labels` says that a column holds labels, and may say which. Ids, saved indexes, a column named "label" and those
    in `ignore` are no features. A missing cell is NaN or None; `missing` holds further marks for one.
    """
    source = open_source(path)
    if source.format in ("npy", "npz"):
        return _from_array(source, labels)
    layout = layout or TableOptions()
    table = read_table(source, layout, PURPOSE, [id_column, labels and labels.column, *ignore])
    if table.n_rows == 0:
        raise table.error("there are no rows")
    ignored = set(map(table.position, ignore))
    label = None if labels is None else _label_position(table, labels.column)
    free = [i for i in table.positions if i != label and i not in ignored]
    identifiers = [i for i in free if _is_identifier(table, i, alone=len(free) == 1)]
    vertex = _id_position(table, identifiers) if id_column is None else table.position(id_column)
    skipped = {i for i in (vertex, *identifiers) if i is not None and not _holds_prose(table, i)}
    used = [i for i in free if i not in skipped and table.name(i).lower() not in ("label", "labels")]
    if not used:
        raise table.error(f"no column is left to hold features; the columns are {table.listing()}")
    values: dict[str, Array] = {}
    for position in used:
        name = table.name(position) or str(position)
        values[f"{name} ({position})" if name in values else name] = _feature(table, position, set(map(str, missing)))
    roles: dict[str, list[Any]] = {"ids": [vertex], "labels": [label], "features": used}
    account = table.account({role: [i for i in found if i is not None] for role, found in roles.items()})
    known = None if label is None or labels is None else label_column(table, label, labels)
    return Features(_ids(table, vertex), vertex is None, values, known, f"a feature table, {account}")


def _from_array(source: Source, labels: LabelOptions | None) -> Features:
    matrix = containers.read_array(source)
    if matrix.ndim < 2 or matrix.dtype.kind not in "biuf":
        raise FileError(f"expected a row of numbers for each point, not {matrix.dtype} of {matrix.shape}", source.path)
    if labels is not None:
        raise LabelsNotFoundError("an array holds no labels: name a label file too", source.path)
    with blamed_on(source.path):
        check_size(matrix.shape[0], len(source.data))
        matrix = matrix.reshape(matrix.shape[0], -1)  # images become rows of pixels
    n, width = matrix.shape
    return Features(np.arange(n), True, matrix, None, f"an array of {n:,} by {width:,}; ids: the row numbers, from 0")


def _label_position(table: Table, column: Column | None) -> int:
    """The column that is given, the one named as labels are, or a last one that is mostly blank."""
    if column is not None:
        return table.position(column)
    last = len(table.columns) - 1
    head = [table.cell(row, last) for row in _sample(table)]
    sparse = [last] if sum(map(marks.may_be_missing, head)) > len(head) / 2 and any(head) else []
    named = [i for i in named_as_labels(table, list(table.positions)) if table.name(i).lower() != "y" or i == last]
    candidates = sparse if not named or last in named else named + sparse
    candidates = candidates or named
    return only_label_column(table, candidates)


def _is_identifier(table: Table, position: int, alone: bool) -> bool:
    """Whether a column tells rows apart and says nothing about them. `alone`, it must be named as ids are."""
    name = table.name(position)
    if pa.types.is_nested(table.columns[position].type):
        return False
    if position in table.saved_indexes() or names.is_id(name) or name.lower() in ("node", "vertex", "name"):
        return True
    may_end_in_id = name.endswith("id") and table.n_rows >= TELLING_ROWS  # as passengerid, but also lipid
    if may_end_in_id or names.stem(name) in names.VERTEX or names.last_word(name) in names.IDENTIFIER:
        return _is_key(table.columns[position])
    return not alone and _looks_like_key(table, position)


def _holds_prose(table: Table, position: int) -> bool:
    """By a sample. Such a column is a feature, even if it also serves for the ids."""
    return is_prose([table.cell(row, position) for row in _sample(table)])


def _sample(table: Table) -> range:
    return range(0, table.n_rows, table.n_rows // 1000 + 1)


def _is_key(column: Any) -> bool:
    """Whether a column holds integers or words, with no repeats."""
    fractions = cells.plain_integers(column) is None and cells.as_floats(column) is not None
    return not fractions and cells.count_distinct(column) == len(column)


def _looks_like_key(table: Table, position: int) -> bool:
    """Whether the values alone show ids: they count the rows in some order, or they lead the table as a key."""
    column = table.columns[position]
    first = table.cell(0, position)
    leading = position == 0 or position == len(table.saved_indexes())
    if leading and not marks.is_number(first) and not first.startswith("[") and cells.is_text(column):
        texts, _ = cells.distinct_texts(cells.as_text(column))
        return len(texts) == table.n_rows and not any(marks.is_number(text.strip("$€£¥% ")) for text in texts)
    integers = cells.plain_integers(column) if table.n_rows >= TELLING_ROWS and first.isdigit() else None
    if integers is None:
        return False
    counts = int(integers.max()) - int(integers.min()) < 1.25 * len(integers)
    ascends = bool((np.diff(integers) > 0).all())
    one_length = len(str(integers.min())) == len(str(integers.max())) > 5
    stands_out = not table.names and not _is_key(table.columns[position + 1])
    return (counts or (leading and (ascends or one_length or stands_out))) and _is_key(column)


def _id_position(table: Table, identifiers: list[int]) -> int | None:
    """The identifier that names the points: one called id, else a saved index of names, else the first key."""

    def is_complete_key(position: int) -> bool:
        column = cells.as_text(table.columns[position])
        return cells.count_distinct(column) == table.n_rows and not has_blanks(column)

    named = [i for i in identifiers if names.stem(table.name(i)) in ("id", "node", "vertex")]
    mere_numbers = [i for i in table.saved_indexes() if cells.counts_rows(table.columns[i])]
    keys = [i for i in identifiers if is_complete_key(i) and (i == 0 or _says_id(table, i))]
    return next(iter(named + sorted(keys, key=mere_numbers.__contains__)), None)


def _says_id(table: Table, position: int) -> bool:
    name = table.name(position)
    return names.is_id(name) or names.stem(name) in names.VERTEX or position <= len(table.saved_indexes())


def _ids(table: Table, position: int | None) -> Array:
    if position is None:
        return np.arange(table.n_rows)
    ids = cells.ids(table, position)
    codes, distinct = factorize(ids)
    if len(distinct) < len(ids):
        row = int(np.argmax(codes != np.arange(len(ids))))
        raise table.error(f"the id {ids.tolist()[row]!r} is used twice", row)
    return ids


def _feature(table: Table, position: int, missing: set[str]) -> Array:
    """A column as floats, as vectors or as text."""
    column = table.columns[position]
    what = f"column {table.name(position) or position} value"
    if pa.types.is_nested(column.type):
        return _vectors(table, column, what)
    if pa.types.is_temporal(column.type):
        return column.to_numpy()
    values = None if missing else cells.as_floats(column)
    if values is None and not missing and cells.is_text(column):
        values = cells.as_floats(pc.if_else(pc.is_in(column, pa.array(_USUAL_GAPS)), "nan", column))
    if values is None:
        values = _parsed(table, cells.as_text(column), missing, what)
    if values.dtype != object and np.isinf(values).any():
        raise table.error(f"the {what} is infinite", int(np.nonzero(np.isinf(values))[0][0]))
    return values


def _parsed(table: Table, column: Any, missing: set[str], what: str) -> Array:
    texts, codes = cells.distinct_texts(column)
    texts = ["" if marks.may_be_missing(text) or text in missing else text for text in texts]
    filled = np.array(list(map(bool, texts)))
    if filled.any() and all(text.startswith("[") and text.endswith("]") for text in texts if text):
        vectors = [text[1:-1].replace(",", " ").split() if text else None for text in texts]
        if any("..." in vector for vector in vectors if vector):
            raise table.error(f"each {what} is a vector that was cut short by '...': save the table as Parquet")
        if all(map(marks.is_number, next(vector for vector in vectors if vector is not None))):
            return _vectors(table, pa.chunked_array([pa.array(vectors).take(codes)]), what)
    values = cells.parse_numbers(table, texts, codes, what)
    is_word = filled & np.isnan(values)
    if not is_word.any():
        return values[codes]
    n_words = np.count_nonzero(is_word[codes])
    n_numbers = np.count_nonzero(filled[codes]) - n_words
    few_words = n_words <= max(1, n_numbers / 50) or (is_word.sum() <= 3 and filled.sum() > 20)
    if n_numbers > n_words and few_words:
        row = int(is_word[codes].argmax())
        advice = "correct it, name it as --missing, or --ignore the column"
        raise table.error(f"the {what} {texts[codes[row]]!r} is not a number: {advice}", row)
    categories = [(marks.loose_text(text) if len(text) > 2 else text) or None for text in texts]
    return np.array(categories, object)[codes]


def _vectors(table: Table, column: Any, what: str) -> Floats:
    """A column of lists as a matrix, with a row of NaN for each missing list."""
    try:
        lengths = pc.list_value_length(column).to_numpy()
        flat = pc.list_flatten(column).cast(pa.float64()).to_numpy()
    except pa.ArrowException:
        raise table.error(f"each {what} must be a number, text or a list of numbers: --ignore the column") from None
    present = lengths > 0
    width = int(lengths[present][0]) if present.any() else 1
    if (lengths[present] != width).any():
        row = int(np.argmax(present & (lengths != width)))
        raise table.error(f"the {what} has {int(lengths[row])} numbers, but the first has {width}", row)
    matrix = np.full((len(column), width), np.nan)
    matrix[present] = flat.reshape(-1, width)
    return matrix
