"""Vertex features of any kind, as a few dense columns."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array
from spinelearn.graph.products import neighbour_sums

COLUMNS = 128
POWER_STEPS = 2

Guide = Callable[[Array], Array]


def embed(matrix: Any, guide: Guide, seed: int, threads: int = 1) -> tuple[Array, Array]:
    """At most `COLUMNS` centred columns, with rows of length about 1, from a matrix that `encode` gives.

    Where there are more, the directions are kept that `guide`, a linear map of the rows, keeps best. The second result
    has what unit rows lose of a text: a column of the centred logarithms of the counts of words, or no column.
    Neither depends on the order of the rows.
    """
    columns = _principal_part(matrix, guide, seed, threads)
    if sp.issparse(matrix):
        lengths = np.log(np.maximum(np.diff(matrix.indptr), 1), dtype=np.float32)[:, None]
        return unit_rows(columns), lengths - lengths.mean()
    columns /= np.sqrt(np.einsum("ij,ij->", columns, columns) / len(columns)) or 1
    # An outlier keeps its direction, but not its length.
    columns *= np.sqrt(2 / (1 + np.einsum("ij,ij->i", columns, columns)))[:, None]
    return columns - columns.mean(axis=0), columns[:, :0].copy()


def unit_rows(columns: Array) -> Array:
    """Each row scaled to length 1, unless it is no more than rounding. Works in place."""
    columns /= np.maximum(np.sqrt(np.einsum("ij,ij->i", columns, columns)), 1e-4)[:, None]
    return columns


def _principal_part(matrix: Any, guide: Guide, seed: int, threads: int) -> Array:
    """The centred rows, projected on about their `COLUMNS` leading directions (Halko, Martinsson and Tropp 2011)."""
    if matrix.shape[1] <= COLUMNS:
        columns = matrix.toarray() if sp.issparse(matrix) else matrix
        return columns - columns.mean(axis=0)
    directions = np.random.default_rng(seed).standard_normal((matrix.shape[1], COLUMNS), np.float32)
    transposed = matrix.T.tocsr() if sp.issparse(matrix) else matrix.T
    for step in range(POWER_STEPS + 1):
        columns = _product(matrix, directions, threads)
        columns -= columns.mean(axis=0)
        if step < POWER_STEPS:
            directions = _orthonormal(_product(transposed, guide(columns), threads))
    return columns


def _product(matrix: Any, columns: Array, threads: int) -> Array:
    return neighbour_sums(matrix, matrix.data, columns, threads) if sp.issparse(matrix) else matrix @ columns


def _orthonormal(columns: Array) -> Array:
    """A basis of the span of `columns`, the nearest to them. It has zeros for what they do not span."""
    precise = columns.astype(np.float64)
    values, vectors = np.linalg.eigh(precise.T @ precise)
    scales = np.where(values > 1e-11 * values[-1], values, np.inf) ** -0.5
    return columns @ ((vectors * scales) @ vectors.T).astype(np.float32)
