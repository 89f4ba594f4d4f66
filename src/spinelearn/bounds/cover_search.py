"""Covers of a graph by sets of small p-resistance, and the mistake bounds that are optimised over them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Floats
from spinelearn._utils.checks import number
from spinelearn.bounds.mistakes import cover_mistakes
from spinelearn.bounds.result import Bound, NotApplicable
from spinelearn.graph.core import Graph, as_graph
from spinelearn.solvers.flow import paths
from spinelearn.solvers.flow._paths import shorten
from spinelearn.solvers.resistance.p_resistance import resistance

ALL_PAIRS = 3000  # vertices, up to which every pair's resistance is used; shortest paths alone bound those of more
SAFE = 1 + 1e-7

Covers = list[tuple[int, float]]


def covers(graph: Any, p: float = 2) -> Covers:
    """Pairs (N, rho) such that N sets, each of diameter at most rho in the p-resistance, cover a connected graph.

    Each pair is a true cover, though seldom the smallest, so a bound that uses it errs on the safe side.

    >>> from spinelearn import generators
    >>> [(sets, round(rho, 3)) for sets, rho in covers(generators.barbell(10)[0])[-2:]]
    [(2, 0.2), (1, 1.4)]
    """
    graph, p = as_graph(graph), number("p", p, 1, 2, "(]")
    if graph.n_components != 1:
        raise NotApplicable(f"covers are for a connected graph, and this one has {graph.n_components} components")
    exponent = paths.series_exponent(graph, p)
    if graph.n_vertices > ALL_PAIRS:
        return _by_centres(graph, exponent)
    distances = resistance(graph)  # r_p never exceeds r_2, nor the p-resistance of one path
    if p < 2:
        steps = paths.lengths(graph, 1 / exponent)
        for source, row in zip(np.arange(graph.n_vertices, dtype=np.int32)[:, None], distances):
            np.minimum(row, paths.distances_from(graph, source, steps) ** exponent / graph.unit, out=row)
    return covers_of(distances)


def covers_of(distances: Floats) -> Covers:
    """The covers that complete linkage finds for a matrix of distances."""
    from scipy.cluster.hierarchy import linkage

    n = len(distances)
    heights = linkage(distances[np.triu_indices(n, 1)], "complete")[:, 2] if n > 1 else []
    return [(n, 0.0), *((n - 1 - i, SAFE * float(height)) for i, height in enumerate(heights))]


def _by_centres(graph: Graph, exponent: float) -> Covers:
    """Balls around ever more centres: each round adds the vertex of each ball that is farthest from its centre."""
    n, steps, new = graph.n_vertices, paths.lengths(graph, 1 / exponent), np.zeros(1, np.int32)
    found = [(1, float(paths.diameter_bounds(graph, 1 / exponent)[1][0]))]
    distance, owner, centres = np.full(n, np.inf), np.zeros(n, np.int32), 0
    for _ in range(n.bit_length()):
        shorten(graph.indptr, graph.indices, steps, new, distance, owner)
        centres += len(new)
        found.append((centres, 2 * float(distance.max())))
        reach = np.zeros(n)
        np.maximum.at(reach, owner, distance)
        far = np.flatnonzero((distance == reach[owner]) & (distance >= distance.max() / 2) & (distance > 0))
        new = far[np.unique(owner[far], return_index=True)[1]].astype(np.int32)
    return [(graph.n_vertices, 0.0), *((sets, SAFE * length**exponent / graph.unit) for sets, length in found[::-1])]


def least_over(found: Covers, bound: Callable[[int, float], Bound]) -> Bound:
    """The best of `bound(N, rho)`."""
    best = min(bound(sets, rho) for sets, rho in found)
    return Bound(best, best.theorem, found[0][0])


def interpolation_mistakes(graph: Any, cut: float, p: float = 2) -> Bound:
    """(4.32) or Corollary 5.4.1 at the best rho: for `Harmonic`, `Pounce`, `PSeminorm` and `PProjection`."""
    return least_over(covers(graph, p), lambda sets, rho: cover_mistakes(sets, rho, cut, p))
