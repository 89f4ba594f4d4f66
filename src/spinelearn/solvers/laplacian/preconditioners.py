"""Building the two preconditioners: Jacobi, and approximate Cholesky (Gao, Kyng and Spielman 2023)."""

import itertools
from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.parallel import parallel_map
from spinelearn.solvers.laplacian import _sddm
from spinelearn.solvers.laplacian._cholesky import SchurComplement, Stage
from spinelearn.solvers.laplacian.sddm import SDDM

LARGEST_SEPARATOR = 0.3  # of the vertices; with more, parts that run side by side are not worth their serial rest
LITTLE_EXCESS = 0.03  # of the trace


class Ordered(NamedTuple):
    """A matrix whose rows may have been renumbered."""

    matrix: SDDM
    order: Rows | None  # the original row of each of its rows, if they differ
    groups: Rows | None  # of its rows, as in `SingularComponents`, if any component is singular

    def renumbered(self, rows: Rows, threads: int, rank: Rows | None = None) -> "Ordered":
        """With `rows[i]` as row i. `rank` is the inverse of `rows`, if that is at hand."""
        order = rows if self.order is None else self.order[rows]
        groups = None if self.groups is None else self.groups.take(rows)
        return Ordered(self.matrix.restricted(rows, threads, rank), order, groups)

    def in_original_order(self, values: Floats) -> Floats:
        """`values`, one for each row, moved back to the rows' original places."""
        if self.order is None:
            return values
        moved = np.empty_like(values)
        moved[self.order] = values
        return moved


class Preconditioned(NamedTuple):
    """A matrix, in the order that suits its preconditioner, together with that preconditioner."""

    ordered: Ordered
    scale: Array  # 1 / the diagonal, or 1 / the pivots; this and the next two are in the working precision
    weights: Array | None
    excess: Array
    stages: tuple[Stage, ...] = ()  # of the factor; none for Jacobi
    samples: int = 0  # that the factor took of each edge; 0 for Jacobi
    coarse_scale: float = 0.0  # the weight of Jacobi's correction along the constant vector


def jacobi(ordered: Ordered, float64: bool, coarse: bool) -> Preconditioned:
    """M⁻¹ = diag(A)⁻¹, plus 11' / 1'A1 if `coarse` allows and the excess is small.

    A constant is then nearly in the null space and would slow Jacobi, so it is solved for exactly (Nicolaides 1987).
    """
    diagonal = ordered.matrix.diagonal()
    excess = ordered.matrix.excess.sum()  # 1'A1
    coarse_scale = 1 / excess if coarse and 0 < excess < LITTLE_EXCESS * diagonal.sum() else 0.0
    scale = np.divide(1, diagonal, out=diagonal, where=diagonal > 1e-305)
    return _in_working_precision(ordered, scale, float64)._replace(coarse_scale=coarse_scale)


def cholesky(ordered: Ordered, samples: int, float64: bool, seed: int, threads: int) -> Preconditioned:
    """An approximate factor with each edge sampled up to `samples` times. Rows take the order of elimination."""
    stages = _eliminate(ordered.matrix, samples, float64, seed, threads)
    rows = np.concatenate([stage.order for stage in stages])
    rank = ordered.matrix.ranks(rows)
    parallel_map(lambda stage: stage.renumber(rank), stages, ordered.matrix.threads(threads))
    scale = np.concatenate([stage.scale for stage in stages])
    system = _in_working_precision(ordered.renumbered(rows, threads, rank), scale, float64)
    return system._replace(stages=stages, samples=samples)


def partition(matrix: SDDM, threads: int) -> list[Rows]:
    """Sets of rows with no neighbour in common, then their separator. Parts are ranges, so rows should be local."""
    parts = matrix.threads(threads)
    while parts > 1:
        cuts = matrix.cuts(parts)
        separator = _sddm.on_border(matrix.indptr, matrix.indices, cuts)
        if np.count_nonzero(separator) <= LARGEST_SEPARATOR * matrix.n:
            inner = [np.flatnonzero(~separator[low:high]) + low for low, high in itertools.pairwise(cuts)]
            return [rows.astype(np.int32) for rows in (*inner, np.flatnonzero(separator))]
        parts //= 2
    return [np.arange(matrix.n, dtype=np.int32)]


def _eliminate(matrix: SDDM, samples: int, float64: bool, seed: int, threads: int) -> tuple[Stage, ...]:
    """Eliminate the parts side by side, and then their separator."""
    parts = partition(matrix, threads)
    stages = tuple(Stage(float64, (seed + i) % 2**64) for i in range(len(parts)))
    remaining = SchurComplement(matrix, samples)
    parallel_map(lambda i: stages[i].eliminate(remaining, parts[i]), range(len(parts) - 1), threads)
    stages[-1].eliminate(remaining, parts[-1])
    return stages


def _in_working_precision(ordered: Ordered, scale: Floats, float64: bool) -> Preconditioned:
    def working(array: Floats) -> Array:
        with np.errstate(over="ignore"):  # the solve then fails, and the next attempt is in float64
            return np.ascontiguousarray(array, np.float64 if float64 else np.float32)

    matrix = ordered.matrix
    weights = None if matrix.weights is None else working(matrix.weights)
    return Preconditioned(ordered, working(scale), weights, working(matrix.excess))
