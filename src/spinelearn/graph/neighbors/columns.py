"""The columns of a table, whichever library holds it, as numbers, text or vectors."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, is_missing


def is_table(X: Any) -> bool:
    """Whether `X` has named columns, as a mapping and a DataFrame have."""
    return not sp.issparse(X) and (isinstance(X, Mapping) or hasattr(X, "columns"))


def columns_of(X: Any) -> dict[Any, Array]:
    """The columns of a table, or of a matrix of objects, by name. All have the same length."""
    if isinstance(X, Mapping):
        columns = {name: _as_array(values) for name, values in X.items()}
    elif is_table(X):
        names = list(X.columns)
        if len(set(names)) < len(names):
            raise ValueError(f"two columns are named {max(names, key=names.count)!r}")
        columns = {name: X[name].to_numpy() for name in names}
    else:
        columns = dict(enumerate(X.T))
    lengths = {len(values): name for name, values in columns.items()}
    if len(lengths) > 1:
        found = " and ".join(f"{name!r} has {length}" for length, name in lengths.items())
        raise ValueError(f"the columns must have the same number of rows, but {found}")
    if not columns or 0 in lengths:
        raise ValueError("the table must have at least one row and one column")
    return columns


def typed(name: Any, values: Array) -> Array:
    """A column as floats with NaN for missing, as a matrix of such floats, or as objects that are text or None."""
    if values.dtype.kind == "c" or values.ndim > 2:
        raise TypeError(f"column {name!r} must hold real numbers, text or vectors")
    if values.dtype.kind in "biuf":
        return values.astype(np.float64, copy=False)
    if values.dtype.kind in "mM":
        unit = "timedelta64[us]" if values.dtype.kind == "m" else "datetime64[us]"
        return np.where(np.isnat(values), np.nan, values.astype(unit).astype(np.int64))
    cells = values.tolist()
    if any(isinstance(cell, list | tuple | np.ndarray) for cell in cells):
        return _vectors(name, cells)
    cells = [None if is_missing(cell) or cell == "" else cell for cell in cells]
    try:
        return np.array([_number(cell) for cell in cells])
    except (TypeError, ValueError):
        return as_text(values)


def is_serial_text(values: Array) -> bool:
    """Whether every cell is a different string of digits. Those are ids; other text that spells a number is one."""
    if values.dtype.kind != "O" or values.ndim != 1:
        return False
    return all(isinstance(cell, str) and cell.isdecimal() for cell in values) and len(set(values)) == len(values)


def as_text(values: Array) -> Array:
    """Objects that are text, or None for a missing or empty cell."""
    return np.array([None if is_missing(cell) or cell == "" else str(cell) for cell in values.tolist()], object)


def _as_array(values: Any) -> Array:
    return np.asarray(values) if hasattr(values, "__array__") else np.fromiter(values, object)


def _number(cell: Any) -> float:
    if isinstance(cell, date):
        return cell.timestamp() * 1e6 if hasattr(cell, "timestamp") else float(cell.toordinal())
    return np.nan if cell is None else float(cell)


def _vectors(name: Any, cells: list[Any]) -> Floats:
    """One row for each cell. A cell with no vector is all NaN."""
    present = [row for row, cell in enumerate(cells) if np.ndim(cell) and len(cell)]
    try:
        vectors = np.array([cells[row] for row in present], np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"column {name!r} must hold vectors of numbers that all have one length") from None
    matrix = np.full((len(cells), vectors[0].size if present else 1), np.nan)
    if present:
        matrix[present] = vectors.reshape(len(present), -1)
    return matrix
