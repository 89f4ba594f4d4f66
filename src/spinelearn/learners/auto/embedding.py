"""Vertex features of any kind, as a few dense columns."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array
from spinelearn.graph.neighbors.features import feature_matrix
from spinelearn.graph.products import neighbour_sums

COLUMNS = 128
POWER_STEPS = 2
HASHED = 2**15  # columns

Guide = Callable[[Array], Array]


def embed(features: Any, guide: Guide, seed: int, threads: int = 1) -> tuple[Array, Array]:
    """At most `COLUMNS` centred columns of float32, with rows of length about 1, from what `feature_matrix` takes.

    Where there are more, the directions are kept that `guide`, a linear map of the rows, keeps best. The second result
    has what unit rows lose of a text: a column of the centred logarithms of the counts of words, or no column.
    Neither depends on the order of the rows.
    """
    matrix = feature_matrix(features)
    if sp.issparse(matrix):
        scaled = matrix.data / (np.abs(matrix.data).max(initial=0) or 1)
        matrix = sp.csr_array((scaled.astype(np.float32), matrix.indices, matrix.indptr), matrix.shape)
        lengths = np.log(np.maximum(np.diff(matrix.indptr), 1), dtype=np.float32)[:, None]
        return unit_rows(_principal_part(matrix, guide, seed, threads)), lengths - lengths.mean()
    columns = _principal_part(_evened(matrix), guide, seed, threads)
    columns /= np.sqrt(np.einsum("ij,ij->", columns, columns) / len(columns)) or 1
    # An outlier keeps its direction, but not its length.
    columns *= np.sqrt(2 / (1 + np.einsum("ij,ij->i", columns, columns)))[:, None]
    return columns - columns.mean(axis=0), columns[:, :0].copy()


def unit_rows(columns: Array) -> Array:
    """Each row scaled to length 1, unless it is no more than rounding. Works in place."""
    columns /= np.maximum(np.sqrt(np.einsum("ij,ij->i", columns, columns)), 1e-4)[:, None]
    return columns


def _evened(matrix: Array) -> Array:
    """Centred columns of about equal variance. One that hardly varies stays small."""
    matrix = matrix / (max(matrix.max(), -matrix.min()) or 1)
    matrix -= matrix.mean(axis=0)
    variances = np.einsum("ij,ij->j", matrix, matrix) / len(matrix)
    matrix /= np.sqrt(variances + (variances.mean() or 1))
    return matrix.astype(np.float32)


def _principal_part(matrix: Any, guide: Guide, seed: int, threads: int) -> Array:
    """The centred rows, projected on about their `COLUMNS` leading directions (Halko, Martinsson and Tropp 2011)."""
    if sp.issparse(matrix) and matrix.shape[1] > HASHED:  # few of the columns are likely to be in use
        used, indices = np.unique(matrix.indices, return_inverse=True)
        matrix = sp.csr_array((matrix.data, indices, matrix.indptr), shape=(matrix.shape[0], max(len(used), 1)))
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
