"""Building the two preconditioners: Jacobi, and approximate Cholesky (Gao, Kyng and Spielman 2023)."""

from functools import partial
from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.memory import require_memory
from spinelearn._utils.ranges import copied
from spinelearn.solvers.laplacian import _sddm
from spinelearn.solvers.laplacian._cholesky import factorise
from spinelearn.solvers.laplacian.sddm import SDDM, over_rows

SPLITS = 7.5  # samples, beyond one for each edge, that a vertex shares out by weight
MESH_SPLITS = 4.5
MORE_SPLITS = 11  # for each step of exactness
FACTOR_BYTES = 26  # at the peak, for each entry and twice for each row
SMALLER_JOBS = "the methods 'spine' and 'committee' solve no system, and spinelearn.dask spreads one over machines"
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


class Factor(NamedTuple):
    """The entries below the diagonal of a unit lower triangular matrix, negated, by columns.

    The columns come in blocks: for each share, one from each round of elimination; and then a last one. The blocks of
    a round are independent, so threads can sweep them at once. Shares do not write to each other's rows, though. In
    place of such a row a share names a ghost, numbered from n on, which is added to the row before its column is due.
    """

    length: Rows  # of each column
    row: Rows
    value: Array  # in the working precision
    ghost_of: Rows  # the true rows, rising among the ghosts of each share
    first_column: Array  # of each block, and then the total; the next two likewise
    first_entry: Array
    first_ghost: Array  # of each share

    @property
    def shares(self) -> int:
        return len(self.first_ghost) - 1

    @property
    def rounds(self) -> int:
        return (len(self.first_column) - 2) // self.shares

    def blocks_in_order(self) -> Array:
        """The blocks' numbers, in the order of elimination."""
        last = self.shares * self.rounds
        return np.append(np.arange(last).reshape(self.shares, self.rounds).T, last)


class Preconditioned(NamedTuple):
    """A matrix, in the order that suits its preconditioner, together with that preconditioner."""

    ordered: Ordered
    scale: Array  # 1 / the diagonal, or 1 / the pivots; this and the next two are in the working precision
    weights: Array | None
    excess: Array
    factor: Factor | None = None  # None for Jacobi
    samples: int = 0  # as given to `cholesky`; 0 for Jacobi
    coarse_scale: float = 0.0  # the weight of Jacobi's correction along the constant vector


def jacobi(ordered: Ordered, float64: bool, coarse: bool, threads: int) -> Preconditioned:
    """M⁻¹ = diag(A)⁻¹, plus 11' / 1'A1 if `coarse` allows and the excess is small.

    A constant is then nearly in the null space and would slow Jacobi, so it is solved for exactly (Nicolaides 1987).
    """
    matrix = ordered.matrix
    scale = np.empty(matrix.n)
    invert = partial(_sddm.inverse_diagonal, matrix.indptr, matrix.weights, matrix.excess, scale)
    trace = sum(over_rows(invert, matrix.indptr, threads))
    excess = matrix.excess.sum()  # 1'A1
    coarse_scale = 1 / excess if coarse and 0 < excess < LITTLE_EXCESS * trace else 0.0
    return _in_working_precision(ordered, scale, float64, threads)._replace(coarse_scale=coarse_scale)


def cholesky(
    ordered: Ordered, samples: int, float64: bool, seed: int, threads: int, sparing: bool = False
) -> Preconditioned:
    """An approximate factor that is the more exact the more `samples` it takes. Rows take the order of elimination.

    `sparing` takes fewer. That suits a mesh, whose fill they would raise: a cubic grid's six edges then get none.
    """
    matrix = ordered.matrix
    needed = FACTOR_BYTES * (len(matrix.indices) + 2 * matrix.n)
    require_memory(f"factoring a Laplacian of {len(matrix.indices) // 2:,} edges", needed, SMALLER_JOBS)
    splits = (MESH_SPLITS if sparing else SPLITS) + MORE_SPLITS * (samples - 1)
    arrays, rows, rank, scale = factorise(matrix, splits, float64, seed % 2**64, matrix.threads(threads))
    system = _in_working_precision(ordered.renumbered(rows, threads, rank), scale, float64, threads)
    return system._replace(factor=Factor(*arrays), samples=samples)


def _in_working_precision(ordered: Ordered, scale: Floats, float64: bool, threads: int) -> Preconditioned:
    matrix = ordered.matrix
    if float64:
        return Preconditioned(ordered, scale, matrix.weights, np.ascontiguousarray(matrix.excess))
    weights = None if matrix.weights is None else copied(matrix.weights, np.float32, threads)
    with np.errstate(over="ignore"):  # the solve then fails, and the next attempt is in float64
        return Preconditioned(ordered, scale.astype(np.float32), weights, matrix.excess.astype(np.float32))
