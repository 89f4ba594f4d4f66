"""The preconditioner on a cluster: two-level additive Schwarz.

Each part applies the engine's factor of its own rows, or its diagonal where the engine would. The engine's factor of
the graph of the aggregates adds a coarse correction, which keeps the steps from growing with the parts.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Rows, dot, sums_by
from spinelearn._utils.parallel import cached_property
from spinelearn.dask import _steps
from spinelearn.dask.partition import distinct
from spinelearn.dask.parts import Part, with_halo
from spinelearn.dask.tasks import aligned
from spinelearn.graph.core import graph_of_rows
from spinelearn.solvers.laplacian.engine import Engine
from spinelearn.solvers.laplacian.sddm import SDDM
from spinelearn.solvers.laplacian.strategy import factors_cheaply

COARSE_WEIGHT = 0.6  # the two levels overlap, and their plain sum overshoots

Restricted = tuple[Floats, float]  # a part's residual r summed over its aggregates, and r'z for its own z
Correction = tuple[Floats, float]  # the coarse solution at a part's aggregates, and r'z over all parts


class System(NamedTuple):
    """What makes a part's weights into rows of a linear system."""

    excess: Floats
    aggregates: Rows  # of the free vertices among its own and its halo, ascending
    group: Rows  # for each column, a place in `aggregates`, or -1 if the vertex is fixed


class Diagonal(NamedTuple):
    inverse: Array

    @property
    def dtype(self) -> Any:
        return self.inverse.dtype

    def apply(self, r: Array) -> Array:
        return _steps.scale_rows(r, self.inverse)


class Factor:
    """The engine's approximate inverse of a matrix. It is built at its first use in each process."""

    def __init__(self, matrix: SDDM, dtype: type = np.float64) -> None:
        self._matrix = aligned(SDDM, *matrix)
        self.dtype = dtype

    def __reduce__(self) -> tuple[Any, ...]:
        return Factor, (self._matrix, self.dtype)

    def __sizeof__(self) -> int:
        return 40 * (len(self._matrix.indices) + self._matrix.n)

    @cached_property
    def apply(self) -> Callable[[Array], Array]:
        return Engine(self._matrix).preconditioner(self.dtype)


class Coarse(NamedTuple):
    factor: Factor
    n: int
    rows: list[Rows]  # of each part's aggregates


def free_aggregates(aggregate: Rows, free: Array) -> Rows:
    return np.where(free, aggregate, -1)


def system_of(excess: Floats | None, aggregate: Rows, halo: list[Rows]) -> System:
    """From the `free_aggregates` of a part and of its halo."""
    excess = np.zeros(len(aggregate)) if excess is None else excess
    aggregate = with_halo(aggregate, halo)
    aggregates = distinct(aggregate[aggregate >= 0])
    place = np.full(aggregate.max() + 2, -1, np.int32)  # the last entry serves the fixed vertices
    place[aggregates] = np.arange(len(aggregates))
    return System(excess, aggregates, place.take(aggregate))


def chosen_for(part: Part, system: System, dtype: type) -> Diagonal | Factor:
    """The preconditioner that the engine begins with on such a graph. To judge that, the halo counts as one vertex."""
    indptr = np.append(part.indptr, part.indptr[-1])
    choice = factor_of if factors_cheaply(indptr, np.minimum(part.indices, part.n)) else diagonal_of
    return choice(part, system, dtype)


def diagonal_of(part: Part, system: System, dtype: type) -> Diagonal:
    diagonal = part.degrees() + system.excess
    return Diagonal(np.divide(1, diagonal, out=np.zeros(part.n, dtype), where=system.group[: part.n] >= 0))


def factor_of(part: Part, system: System, dtype: type) -> Factor:
    """Of the part's own rows, with the halo and the fixed vertices grounded. A fixed row is left with excess alone."""
    free = system.group[: part.n] >= 0
    kept = np.repeat(free, part.neighbours) & np.pad(free, (0, len(part.halo))).take(part.indices)
    dropped = np.flatnonzero(~kept)
    tails = np.searchsorted(part.indptr, dropped, side="right") - 1
    excess = np.where(free, system.excess + sums_by(tails, part.weights_of(dropped), part.n), 1)
    indptr = part.indptr - np.append(0, np.bincount(tails, minlength=part.n).cumsum())
    weights = None if part.weights is None else part.weights[kept]
    return Factor(SDDM(indptr.astype(np.int32), part.indices[kept], weights, excess), dtype)


def coarse_share(part: Part, system: System) -> tuple[Array, ...]:
    """A part's edges between aggregates, as tails, heads and weights; then its aggregates, and their excess."""
    aggregates = system.aggregates
    count = len(aggregates)
    own = system.group[: part.n]
    tails = np.repeat(own, part.neighbours)
    heads = system.group.take(part.indices)
    grounded = np.flatnonzero((tails >= 0) & (heads < 0))
    excess = sums_by(tails[grounded], part.weights_of(grounded), count)
    excess += sums_by(own[own >= 0], system.excess[own >= 0], count)
    upward = np.flatnonzero((tails >= 0) & (tails < heads))
    edges = sp.csr_array((part.weights_of(upward), (tails[upward], heads[upward])), shape=(count, count)).tocoo()
    return aggregates[edges.row], aggregates[edges.col], edges.data.copy(), aggregates, excess


def coarse_of(shares: list[tuple[Array, ...]]) -> Coarse:
    tails, heads, weights, listed, excess = map(np.concatenate, zip(*shares))
    n = int(listed.max(initial=0)) + 1
    graph = graph_of_rows(n, tails, heads, weights)
    weights = np.full(len(graph.indices), graph.unit) if graph.weights is None else graph.weights
    excess = sums_by(listed, excess, n)
    excess[np.bincount(listed, minlength=n) == 0] = 1  # all its vertices are fixed
    return Coarse(Factor(SDDM(graph.indptr, graph.indices, weights, excess)), n, [share[3] for share in shares])


def corrections(coarse: Coarse, residuals: list[Restricted]) -> list[Correction]:
    r = np.zeros((coarse.n, residuals[0][0].shape[1]))
    for rows, (sums, _) in zip(coarse.rows, residuals):
        r[rows] += sums
    y = COARSE_WEIGHT * coarse.factor.apply(r)
    energy = dot(r.ravel(), y.ravel()) + sum(share for _, share in residuals)
    return [(y.take(rows, axis=0), energy) for rows in coarse.rows]
