"""Adjacency matrices: Matrix Market and SciPy's .npz. Vertices are row numbers, counted from 0."""

import inspect
import io
import re
import zipfile
import zlib

import scipy.sparse as sp

from spinelearn.graph.core import Graph
from spinelearn.io.source import FileError, PathLike, blamed_on, read_bytes

BANNER = re.compile(r"\s*%+\s*MatrixMarket", re.IGNORECASE)
FREE_VERTICES = 10**6  # that a file may declare, besides 16 for each of its bytes


def read_matrix_market(path: PathLike, text: str) -> Graph:
    import scipy.io

    banner = BANNER.match(text)
    if banner is None:
        raise FileError("the %%MatrixMarket banner is missing; an edge list needs another suffix", path, 1)
    data = b"%%MatrixMarket" + text[banner.end() :].replace("\r", "\n" if "\n" not in text else "").encode() + b"\n"
    with blamed_on(path, OverflowError, RuntimeError):
        if b"\0" in data:
            raise ValueError("this is not text")
        rows, columns, entries = scipy.io.mminfo(io.BytesIO(data))[:3]
        _check_size(max(rows, columns), len(data))
        if entries > len(data):
            raise ValueError(f"the header declares {entries:,} entries, but the file has only {len(data):,} bytes")
        if rows != columns:
            raise ValueError(f"an adjacency matrix must be square, not {rows} by {columns}")
        as_array = {"spmatrix": False} if "spmatrix" in inspect.signature(scipy.io.mmread).parameters else {}
        matrix = scipy.io.mmread(io.BytesIO(data), **as_array)  # SciPy 1.18 warns without it; 1.14 does not take it
    with blamed_on(path, TypeError):
        return Graph(matrix.astype(bool) if b"pattern" in data[: data.index(b"\n")].lower() else matrix)


def read_npz(path: PathLike) -> Graph:
    data = read_bytes(path)
    with blamed_on(path, zipfile.BadZipFile, zlib.error, KeyError, EOFError, TypeError, NotImplementedError):
        if not zipfile.is_zipfile(io.BytesIO(data)):
            raise ValueError("this is not an .npz file")
        matrix = sp.load_npz(io.BytesIO(data))
        _check_size(max(matrix.shape), len(data))
        return Graph(matrix)


def _check_size(n: int, size: int) -> None:
    if n > FREE_VERTICES + 16 * size:
        raise ValueError(f"it declares {n:,} vertices, far more than a file of {size:,} bytes can describe")
