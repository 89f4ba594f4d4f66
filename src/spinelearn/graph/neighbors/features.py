"""From a table as people keep it to a matrix in which near rows are alike.

Columns that share a unit (pixels, an embedding, word counts) form a block, whose geometry is kept. Every other
column is scaled by itself, so its unit does not matter.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, factorize
from spinelearn._utils.native import native_call
from spinelearn.graph.neighbors.columns import as_text, columns_of, is_serial_text, is_table, typed
from spinelearn.graph.neighbors.points import (
    MANY_COLUMNS,
    as_matrix,
    dense,
    mostly_zero,
    squared_norms,
    stored_points,
    unit_rows,
)
from spinelearn.graph.neighbors.prose import Prose

BLOCK_VARIANCE = 1.0  # of a block beside other columns, each of which has about 0.05
CODE_LENGTH = 32  # the most columns that one column of text becomes
FEW_VALUES = 12  # a column whose values lie further apart than its span over this is coarse
LONGEST_STEP = 0.5  # as a share of the distance to a neighbour
MOST_COMPARED = 2000  # columns whose correlations are computed
MOST_REGRESSED = 100  # columns up to which a missing cell is estimated by regression, and not by the mean
SAMPLE_ROWS = 50_000  # among which the distance to a neighbour is measured
SAMPLE_QUERIES = 64


def feature_matrix(X: Any) -> Any:
    """The matrix on which to find the neighbours of a table's rows.

    Parameters
    ----------
    X : mapping, DataFrame, array-like or sparse matrix
        A row for each point. A column holds numbers, dates, text or vectors; NaN and None are missing cells.
        Text stands for categories. Prose counts by its words if no other column varies.

    Returns
    -------
    ndarray or sparse matrix
        Finite numbers, with the rows in their order. It is sparse where `X` is mostly zeros.

    Raises
    ------
    ValueError
        If a value is infinite, or the table is empty.

    Examples
    --------
    >>> feature_matrix({"grams": [1000, 3000, None, 2000], "name": ["a", "b", "c", "d"]}).ravel()
    array([0. , 1. , 0.5, 0.5])
    """
    return FeatureEncoder().fit_transform(X)


class _Table(NamedTuple):
    """A table's columns by kind."""

    numbers: Any  # a matrix, dense or CSR
    vectors: list[Floats]
    texts: list[Array]


class FeatureEncoder:
    """Learns the encoding of `feature_matrix` from one table, and applies it to others with the same columns."""

    @native_call()
    def fit_transform(self, X: Any) -> Any:
        """Learn the encoding of `X`, and return its matrix."""
        self._kinds: dict[Any, str] = {}
        self._prose: Prose | None = None
        table = self._read(X)
        self._kinds = self._kinds or dict.fromkeys(range(table.numbers.shape[1]), "numbers")
        matrix = self._fit(table)
        if table.texts and not self._blocks and not len(self._weights):
            prose = Prose(table.texts)
            if prose.vocabularies:
                self._prose = prose
                return self._fit(self._with_words(table))
        return matrix

    @property
    def reads_prose(self) -> bool:
        """Whether the matrix holds the words of prose."""
        return self._prose is not None

    def _fit(self, table: _Table) -> Any:
        self._shared, counts = _shared_unit(table.numbers)
        blocks, singles = self._split(table)
        self._numbers = _Numbers(singles)
        self._texts = [_Text(column) for column in table.texts]
        widths = [1] * len(self._numbers.steps) + [text.codes.shape[1] for text in self._texts]
        sources = np.repeat(np.arange(len(widths)), widths)
        steps = np.ones(len(sources))
        steps[: len(self._numbers.steps)] = self._numbers.steps
        alone = len(blocks) == 1 and not len(steps)
        self._blocks = [_Block(block, False, alone) for block in table.vectors]
        if self._shared.any():
            self._blocks.append(_Block(blocks[-1], counts, alone))
        encoded_blocks, columns = self._encode(table)
        self._weights = _column_weights(encoded_blocks, columns, steps, sources)
        return _side_by_side([*encoded_blocks, columns * self._weights])

    @native_call()
    def transform(self, X: Any) -> Any:
        """The matrix of new rows. Text that the fit never saw counts as missing."""
        blocks, columns = self._encode(self._with_words(self._read(X)))
        return _side_by_side([*blocks, columns * self._weights])

    def _read(self, X: Any) -> _Table:
        """Sort the columns by kind. The first table that is read settles each column's kind."""
        if not is_table(X):
            X = as_matrix(X)
            if X.dtype.kind in "biuf" and set(self._kinds.values()) <= {"numbers"}:
                return _Table(_without_infinity(stored_points(X), range(X.shape[1])), [], [])
        columns = columns_of(X)
        if self._kinds and columns.keys() != self._kinds.keys():
            by_position = list(range(len(columns))) in (list(columns), list(self._kinds))
            if len(columns) != len(self._kinds) or not by_position:
                raise ValueError(f"the columns differ from those of the fit: {columns.keys() ^ self._kinds.keys()}")
            columns = dict(zip(self._kinds, columns.values()))
        found: dict[str, dict[Any, Array]] = {"numbers": {}, "vectors": {}, "text": {}}
        for name in list(self._kinds or columns):
            is_text = self._kinds[name] == "text" if name in self._kinds else is_serial_text(columns[name])
            values = as_text(columns[name]) if is_text else typed(name, columns[name])
            kind = "text" if values.dtype == object else "vectors" if values.ndim == 2 else "numbers"
            if self._kinds.setdefault(name, kind) != kind:
                raise ValueError(f"column {name!r} held {self._kinds[name]} in the fit, and now holds {kind}")
            found[kind][name] = values
        numbers = np.column_stack([np.empty((len(values), 0)), *found["numbers"].values()])
        vectors = [_without_infinity(block, [name] * block.shape[1]) for name, block in found["vectors"].items()]
        return _Table(_without_infinity(numbers, list(found["numbers"])), vectors, list(found["text"].values()))

    def _with_words(self, table: _Table) -> _Table:
        """Prose stands in for a table whose other columns say nothing. Beside any, idle notes would swamp them."""
        return table if self._prose is None else _Table(self._prose.words(table.texts), [], [])

    def _split(self, table: _Table) -> tuple[list[Any], Floats]:
        """The blocks, and the numbers that belong to none."""
        singles = dense(table.numbers[:, ~self._shared]).astype(np.float64, copy=False)
        if not self._shared.any():
            return table.vectors, singles
        return [*table.vectors, table.numbers if self._shared.all() else table.numbers[:, self._shared]], singles

    def _encode(self, table: _Table) -> tuple[list[Any], Floats]:
        """The blocks, and all other columns before they are weighted."""
        blocks, singles = self._split(table)
        blocks = [block.encode(values) for block, values in zip(self._blocks, blocks)]
        texts = [text.encode(values) for text, values in zip(self._texts, table.texts)]
        return blocks, np.hstack([self._numbers.encode(singles), *texts])


class _Block:
    """Columns that share a unit. Among counts, very common words are damped, and rows get unit length.

    A block that is `alone` needs no scale, so an embedding stays in its own precision and is not copied.
    """

    def __init__(self, values: Any, counts: bool, alone: bool) -> None:
        self._rarity = None
        self._scale = None if alone else BLOCK_VARIANCE**0.5
        if counts:
            shares = (1 + _nonzero_counts(values)) / (2 + values.shape[0])
            self._rarity = np.minimum(1, -np.log10(shares))  # 1 for a word in up to a tenth of the rows
        else:
            values = dense(values)
            self._means = _means(values)
            if self._scale is not None:
                self._scale /= (_filled(values, self._means).var(axis=0, dtype=np.float64).sum() or 1) ** 0.5

    def encode(self, values: Any) -> Any:
        if self._rarity is None:
            values = _filled(dense(values), self._means)
        else:
            values = sp.csr_matrix(values.astype(np.float32) if values.dtype == np.float16 else values, copy=True)
            values.data = np.nan_to_num(values.data) * self._rarity[values.indices]
            values.eliminate_zeros()
            values = unit_rows(values)
        return values if self._scale is None else values.astype(np.float64, copy=False) * self._scale


class _Numbers:
    """Columns that each have their own unit. The central 98% of each spans 0 to 1, and outliers are drawn in."""

    def __init__(self, values: Floats) -> None:
        self._varying = _ranges(values) > 0
        self._low, self._span, self.steps = np.empty((3, np.count_nonzero(self._varying)))
        for j, column in enumerate(values.T[self._varying]):
            column = np.sort(column[~np.isnan(column)])
            tail = len(column) // 100
            if column[tail] < column[-1 - tail]:
                column = column[tail : len(column) - tail]
            self._low[j] = column[0]
            self._span[j] = column[-1] - column[0]
            gaps = np.diff(column)
            self.steps[j] = np.median(gaps[gaps > 0]) / self._span[j]
        scaled = self._scaled(values)
        self._means = _means(scaled)
        self._slopes = _regression_slopes(scaled - self._means) if len(self.steps) <= MOST_REGRESSED else None

    def _scaled(self, values: Floats) -> Floats:
        scaled = (values[:, self._varying] - self._low) / self._span
        inside = np.clip(scaled, 0, 1)
        return inside + np.arcsinh(4 * (scaled - inside)) / 4

    def encode(self, values: Floats) -> Floats:
        """A missing cell is estimated from the rest of its row."""
        scaled = self._scaled(values)
        if self._slopes is None or not np.isnan(scaled).any():
            return _filled(scaled, self._means)
        return self._means + _completed(scaled - self._means, self._slopes)


def _regression_slopes(centred: Floats) -> Floats:
    """Column j holds the slopes of a ridge regression of column j on all the others, in which NaN is missing."""
    slopes = np.zeros((centred.shape[1],) * 2)
    for _ in range(3 if np.isnan(centred).any() else 1):
        complete = _completed(centred, slopes)
        scatter = complete.T @ complete
        precision = np.linalg.inv(scatter + np.diag(0.1 * scatter.diagonal()))
        slopes = np.eye(len(scatter)) - precision / precision.diagonal()
    return slopes


def _completed(centred: Floats, slopes: Floats) -> Floats:
    """Each missing cell becomes its expectation given the cells that are present, by Gauss-Seidel sweeps."""
    missing = np.isnan(centred)
    complete = np.where(missing, 0, centred)
    gaps = [(np.flatnonzero(missing[:, j]), j) for j in np.flatnonzero(missing.any(axis=0))]
    for rows, j in gaps * 5:
        complete[rows, j] = complete[rows] @ slopes[:, j]
    return complete


class _Text:
    """A column of categories, any two of which lie 1 apart. Names and ids, which hardly repeat, become no column."""

    def __init__(self, values: Array) -> None:
        codes, distinct = factorize(values[np.not_equal(values, np.array(None))])
        repeated = sorted(distinct[np.bincount(codes, minlength=len(distinct)) > 1])
        if len(distinct) < 2 or len(distinct) > 0.8 * len(codes):
            repeated = []
        self._rows = {text: row for row, text in enumerate(repeated)}
        if len(repeated) <= CODE_LENGTH:
            corners = np.eye(len(repeated))
        else:  # random directions are nearly orthogonal
            corners = unit_rows(np.random.default_rng(0).normal(size=(len(repeated), CODE_LENGTH)))
        corners -= corners.sum(axis=0) / max(len(corners), 1)  # centred, so that they are not taken for counts
        self.codes = np.vstack([corners / 2**0.5, np.zeros(corners.shape[1])])  # the last row is for any other cell

    def encode(self, values: Array) -> Floats:
        return self.codes[[self._rows.get(text, -1) for text in values.tolist()]]


def _shared_unit(numbers: Any) -> tuple[Array, bool]:
    """The mask of the columns that evidently share a unit, and whether they are mostly zeros, as counts are."""
    n, width = numbers.shape
    if mostly_zero(numbers):
        rare = _nonzero_counts(numbers) <= 0.9 * n
        largest = np.nan_to_num(dense(abs(numbers).max(axis=0)).ravel().astype(np.float64))
        return rare | (largest <= 4 * largest.max(where=rare, initial=0)), True  # all but a price or a year
    if width < MANY_COLUMNS:
        return np.zeros(width, bool), False
    numbers = dense(numbers)
    ranges = _ranges(numbers)
    if not ranges.any():
        return np.zeros(width, bool), False
    ratios = ranges / np.median(ranges[ranges > 0])
    if np.count_nonzero((ratios >= 1 / 4) & (ratios <= 4)) < 0.75 * np.count_nonzero(ranges):
        return np.zeros(width, bool), False
    shared = ratios <= 4
    for j in np.flatnonzero(shared & (ratios > 1.5)):  # a year or a flag beside an embedding
        shared[j] = len(np.unique(numbers[:, j])) > min(MANY_COLUMNS, n // 2)
    return shared, False


def _column_weights(blocks: list[Any], columns: Floats, steps: Floats, sources: Array) -> Floats:
    """Weights up to 1 that keep each column's step, from one value to the next, short of the distance to a neighbour.

    A longer step would keep all neighbours at one value of that column, and so split the graph. Columns that describe
    the same groups keep their weight. `sources` numbers the table's column that each of `columns` came from.
    """
    if (steps < 2 / len(columns)).all():  # values that hardly repeat lie closer than ten neighbours can
        return np.ones(len(steps))
    coarse = steps > 1 / FEW_VALUES
    agreeing = np.zeros(len(steps), bool)
    agreeing[coarse] = _agreeing(columns[:, coarse], sources[coarse])
    fine = [*blocks, columns[:, ~coarse | agreeing]]
    radius = _neighbor_distance(fine)
    if radius == 0:
        return np.ones(len(steps))
    return np.where(agreeing, 1, np.minimum(1, LONGEST_STEP * radius / steps))


def _agreeing(columns: Floats, sources: Array) -> Array:
    """Which columns come from a source that correlates with two others. A mere pair may be one fact, stated twice."""
    n, width = columns.shape
    if not 3 <= width <= MOST_COMPARED:
        return np.full(width, width > MOST_COMPARED)
    directions = unit_rows((columns - columns.mean(axis=0)).T)
    a, b = np.nonzero(np.abs(directions @ directions.T) > max(0.3, 4 / n**0.5))
    pairs = np.unique(np.column_stack([sources[a], sources[b]]), axis=0)
    partners = np.bincount(pairs[:, 0], minlength=sources.max() + 1) - 1
    return partners[sources] >= 2


def _neighbor_distance(parts: list[Any]) -> float:
    """The typical distance from a row to its tenth nearest, in matrices that stand side by side."""
    rows = _distinct_sample(parts)
    queries = np.arange(0, len(rows), -(-len(rows) // SAMPLE_QUERIES))
    squared = sum(_squared_distances(part[rows], queries) for part in parts)
    rank = min(10, len(rows) - 1)
    return float(np.median(np.partition(squared, rank, axis=1)[:, rank])) ** 0.5 if rank else 0.0


def _distinct_sample(parts: list[Any]) -> Array:
    """Up to SAMPLE_ROWS distinct rows, chosen by their values and not their order."""
    rng = np.random.default_rng(0)
    projection = sum(part @ rng.normal(size=part.shape[1]) for part in parts)
    rows = np.unique(np.round(projection, 9), return_index=True)[1]
    return rows[:: -(-len(rows) // SAMPLE_ROWS)]


def _squared_distances(points: Any, queries: Array) -> Floats:
    norms = squared_norms(points)
    return np.maximum(norms[queries, None] + norms - 2 * dense(points[queries] @ points.T), 0)


def _without_infinity(matrix: Any, names: Any) -> Any:
    infinite = np.isinf(matrix.data if sp.issparse(matrix) else matrix)
    if infinite.any():
        column = matrix.indices[infinite.argmax()] if sp.issparse(matrix) else infinite.any(axis=0).argmax()
        raise ValueError(f"column {names[column]!r} holds an infinite value: make it finite, or leave the cell empty")
    return matrix


def _side_by_side(parts: list[Any]) -> Any:
    filled = [part for part in parts if part.shape[1]]
    if not filled:
        return np.zeros((parts[0].shape[0], 1))
    if len(filled) == 1:
        return filled[0]
    return sp.hstack(list(map(sp.csr_matrix, filled)), "csr") if any(map(sp.issparse, filled)) else np.hstack(filled)


def _nonzero_counts(matrix: Any) -> Array:
    if sp.issparse(matrix):  # which stores no zeros
        return np.bincount(matrix.indices, minlength=matrix.shape[1])
    return np.count_nonzero(matrix, axis=0)


def _ranges(values: Floats) -> Floats:
    """Of each column's present cells, or 0 if it has none."""
    return np.nan_to_num(np.fmax.reduce(values, axis=0).astype(np.float64) - np.fmin.reduce(values, axis=0))


def _means(values: Array) -> Floats:
    """Of each column's present cells, or 0 if it has none."""
    means = values.mean(axis=0, dtype=np.float64)
    if not np.isnan(means).any():
        return means
    present = ~np.isnan(values)
    return values.sum(axis=0, dtype=np.float64, where=present) / np.maximum(present.sum(axis=0), 1)


def _filled(values: Array, means: Floats) -> Array:
    missing = np.isnan(values)
    return np.where(missing, means.astype(values.dtype), values) if missing.any() else values
