"""Checked features as matrices of float32, which are either sparse with entries up to 1, or dense and centred."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, factorize
from spinelearn.graph.neighbors.features import CODE_LENGTH, FeatureEncoder, feature_matrix
from spinelearn.graph.neighbors.prose import Prose
from spinelearn.learners.auto.embedding import COLUMNS
from spinelearn.learners.auto.inputs import Table

HASHED = 2**15  # columns, beyond which few are likely to be in use


class Encoded(NamedTuple):
    """Each has a row for each vertex."""

    table: Any  # as for a neighbour search
    words: Any  # of any prose that the table leaves out, or None
    design: Any  # both, and further columns that suit a linear model


def encode(features: Table) -> Encoded:
    """The design has a column for each of many categories, which the table can only tell apart roughly."""
    texts = [column for column in features.values() if column.dtype == object] if isinstance(features, dict) else []
    encoder = FeatureEncoder()
    table = _in_float32(encoder.fit_transform(features))
    design = table if sp.issparse(table) else _widened(table, features)
    blocks = [members for column in texts if (members := _categories(column)).shape[1] > CODE_LENGTH]
    words = None
    if not encoder.reads_prose and (prose := Prose(texts)).vocabularies:
        words = _in_float32(feature_matrix(prose.words(texts)))
        blocks.append(words)
    if blocks:
        design = sp.hstack([_of_unit_size(block) for block in (design, *blocks)], "csr")
    return Encoded(table, words, design)


def _widened(table: Array, features: Table) -> Array:
    """With a mark for each missing number; and among few columns, their sizes, by which a class in the middle shows."""
    extras = [np.abs(table)] if 2 * table.shape[1] <= COLUMNS else []
    for numbers in features.values() if isinstance(features, dict) else [features]:
        if numbers.dtype.kind == "f" and not sp.issparse(numbers):
            is_missing = np.isnan(numbers).reshape(len(table), -1)
            extras.append(is_missing[:, is_missing.any(axis=0)].astype(np.float32))
    extras = [extra - extra.mean(axis=0) for extra in extras if extra.size]
    return np.hstack([table, *extras]) if extras else table


def _categories(column: Array) -> sp.csr_array:
    """A column for each value that is in several cells."""
    rows = np.flatnonzero(np.not_equal(column, np.array(None)))
    codes, distinct = factorize(column[rows])
    members = sp.csr_array((np.ones(len(rows), np.float32), (rows, codes)), (len(column), len(distinct)))
    return members[:, np.flatnonzero(np.bincount(codes) > 1)]


def _of_unit_size(block: Any) -> sp.csr_array:
    """With rows whose mean square is 1."""
    block = sp.csr_array(block)
    return block * np.float32((np.square(block.data).sum() / block.shape[0] or 1) ** -0.5)


def _in_float32(matrix: Any) -> Any:
    return _scaled(matrix) if sp.issparse(matrix) else _evened(matrix)


def _scaled(matrix: Any) -> sp.csr_array:
    entries = (matrix.data / (np.abs(matrix.data).max(initial=0) or 1)).astype(np.float32)
    if matrix.shape[1] <= HASHED:
        return sp.csr_array((entries, matrix.indices, matrix.indptr), matrix.shape)
    used, indices = np.unique(matrix.indices, return_inverse=True)
    return sp.csr_array((entries, indices, matrix.indptr), (matrix.shape[0], max(len(used), 1)))


def _evened(matrix: Array) -> Array:
    """Centred columns of about equal variance. One that hardly varies stays small."""
    matrix = matrix / (max(matrix.max(), -matrix.min()) or 1)
    matrix -= matrix.mean(axis=0)
    variances = np.einsum("ij,ij->j", matrix, matrix) / len(matrix)
    matrix /= np.sqrt(variances + (variances.mean() or 1))
    return matrix.astype(np.float32, copy=False)
