"""Array types, and the step from users' ids and labels to dense integers."""

from collections.abc import Mapping
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spinelearn._utils import _factorize

Array = NDArray[Any]
Floats = NDArray[np.float64]
Rows = NDArray[np.int32]
Offsets = NDArray[Any]  # positions among a matrix's entries, of the type that `offset_type` gives

MOST_INT32_ENTRIES = 2**31 - 1


def offset_type(entries: int) -> type[np.signedinteger[Any]]:
    """The type of the offsets into so many entries: int32 where that suffices, as in SciPy."""
    return np.int32 if entries <= MOST_INT32_ENTRIES else np.int64


def well_formed(matrix: Any, name: str) -> Any:
    """`matrix` itself. SciPy builds a compressed one without reading its indices, and a wrong one can crash it."""
    if hasattr(type(matrix), "check_format"):
        try:
            copy(matrix).check_format()  # which replaces attributes, but writes to no array
        except ValueError as error:
            raise ValueError(f"{name} is a malformed sparse matrix: {error}") from None
        if matrix.indptr.any() and not matrix.indptr[-1]:  # SciPy skips a matrix without entries
            raise ValueError(f"{name} is a malformed sparse matrix: indptr must not fall")
    return matrix


def as_values(values: Any, name: str) -> Array:
    """A one-dimensional array of `values` in which none has changed its meaning: 1 and "1" stay apart."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries, first at position {np.argmax(values.mask)}: leave them out")
    if hasattr(values, "__array__"):
        array = np.asarray(values)
        if array.ndim != 1:
            raise ValueError(f"{name} must be one-dimensional, not of shape {array.shape}")
        return array.astype(object) if array.dtype.kind == "T" else array
    if isinstance(values, range):
        return np.arange(values.start, values.stop, values.step)
    if isinstance(values, str | bytes | Mapping) or not hasattr(values, "__iter__"):
        raise TypeError(f"{name} must be a sequence, not {type(values).__name__}")
    items = values if isinstance(values, list) else list(values)
    types = set(map(type, items))
    one_numpy_type = len(types) == 1 and isinstance(items[0], np.generic)
    if all(kind is int or issubclass(kind, np.signedinteger) for kind in types):
        try:
            return np.array(items, dtype=None if one_numpy_type else np.int64)
        except OverflowError:
            pass
    elif types <= {bool, np.bool_} or types <= {float, np.float64} or one_numpy_type:
        return np.array(items)
    return np.fromiter(items, dtype=object, count=len(items))


def factorize(values: Array) -> tuple[Rows, Array]:
    """Codes and the distinct values, in order of first appearance, so that `distinct[codes]` equals `values`."""
    values = np.ascontiguousarray(values)
    if values.dtype.hasobject:
        codes, first = _factorize.of_objects(values.tolist())
    else:
        codes, first = _factorize.of_bytes(values.view(np.uint8), len(values), values.itemsize)
    return codes, values[first]


def is_missing(value: Any) -> bool:
    """Whether `value` is None, NaN, or another stand-in that does not equal itself."""
    try:
        return value is None or value is np.ma.masked or bool(value != value)
    except TypeError:  # pandas.NA refuses to be a bool
        return True


def plain(value: Any) -> Any:
    """`value` without NumPy's wrapping, for messages and files."""
    return value.item() if isinstance(value, np.generic) else value


def frozen(array: Array) -> Array:
    """A read-only view that cannot be made writeable again. The caller must own `array`."""
    array.flags.writeable = False
    if isinstance(array.base, np.ndarray):
        array.base.flags.writeable = False
    return array.view()


def real_array(values: Any, name: str) -> Floats:
    """`values` as finite float64 numbers, not copied if they are that already."""
    array = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    array = array.astype(np.float64, copy=not array.flags.aligned)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, but holds {array[~np.isfinite(array)][0]}")
    return array


def sums_by(group: Array, values: Array, count: int = 0) -> Floats:
    """The sum of `values` in each group, for at least `count` groups."""
    return np.asarray(np.bincount(group, values, count), np.float64)


def dot(a: Floats, b: Floats) -> float:
    """The inner product, on one thread."""
    return float(np.einsum("i,i", a, b))  # BLAS would leave its threads spinning on our cores
