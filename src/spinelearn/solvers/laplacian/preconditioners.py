"""A network, renumbered to suit a preconditioner, together with that preconditioner."""

import itertools
from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.parallel import parallel_map
from spinelearn.solvers.laplacian import _sddm
from spinelearn.solvers.laplacian._cholesky import Remainder, Stage
from spinelearn.solvers.laplacian.sddm import SDDM

LARGEST_BORDER = 0.3  # of the vertices; with more, parts that run side by side are not worth their serial rest
LITTLE_EXCESS = 0.03  # of the trace


class Prepared(NamedTuple):
    network: SDDM
    order: Rows | None  # the original row of each of its rows, if they differ
    stages: tuple[Stage, ...]  # of the factor; none for Jacobi
    scale: Array  # 1 / the diagonal, or 1 / the pivots; this and the rest are in the working precision
    weights: Array | None
    excess: Array
    lift: float = 0.0  # the weight of Jacobi's correction along the constant vector


def _prepared(network: SDDM, order: Rows | None, stages: tuple[Stage, ...], scale: Floats, wide: bool) -> Prepared:
    def working(array: Floats) -> Array:
        with np.errstate(over="ignore"):  # the solve then fails, and the next attempt is in float64
            return np.ascontiguousarray(array, np.float64 if wide else np.float32)

    weights = None if network.weights is None else working(network.weights)
    return Prepared(network, order, stages, working(scale), weights, working(network.excess))


def jacobi(network: SDDM, order: Rows | None, wide: bool, liftable: bool) -> Prepared:
    """With little excess, a constant is nearly in the null space and would slow Jacobi, so it is solved for exactly."""
    diagonal = network.diagonal()
    excess, trace = network.excess.sum(), diagonal.sum()
    lift = 1 / excess if liftable and 0 < excess < LITTLE_EXCESS * trace else 0.0
    scale = np.divide(1, diagonal, out=diagonal, where=diagonal > 1e-305)
    return _prepared(network, order, (), scale, wide)._replace(lift=lift)


def partition(network: SDDM, threads: int) -> list[Array]:
    """Sets of rows with no neighbour in common, then the rest. Parts are ranges, so rows should be breadth-first."""
    parts = network.threads(threads)
    while parts > 1:
        cuts = network.cuts(parts)
        border = _sddm.on_border(network.indptr, network.indices, cuts)
        if np.count_nonzero(border) <= LARGEST_BORDER * network.n:
            inner = [np.flatnonzero(~border[low:high]) + low for low, high in itertools.pairwise(cuts)]
            return [rows.astype(np.int32) for rows in (*inner, np.flatnonzero(border))]
        parts //= 2
    return [np.arange(network.n, dtype=np.int32)]


def cholesky(network: SDDM, order: Rows | None, samples: int, wide: bool, seed: int, threads: int) -> Prepared:
    """An approximate factor with each edge sampled up to `samples` times, in float64 if `wide`, else in float32."""
    stages = _eliminate(network, samples, wide, seed, threads)
    rows = np.concatenate([stage.order for stage in stages])
    rank = network.ranks(rows)
    parallel_map(lambda stage: stage.rename(rank), stages, network.threads(threads))
    scale = np.concatenate([stage.scale for stage in stages])
    return _prepared(
        network.restricted(rows, threads, rank), rows if order is None else order[rows], stages, scale, wide
    )


def _eliminate(network: SDDM, samples: int, wide: bool, seed: int, threads: int) -> tuple[Stage, ...]:
    groups = partition(network, threads)
    stages = tuple(Stage(wide, (seed + i) % 2**64) for i in range(len(groups)))
    remainder = Remainder(network, samples)
    parallel_map(lambda i: stages[i].eliminate(remainder, groups[i]), range(len(groups) - 1), threads)
    stages[-1].eliminate(remainder, groups[-1])
    return stages
