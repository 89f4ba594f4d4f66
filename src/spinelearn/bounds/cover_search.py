"""Covers of a graph by sets of small p-resistance, and the mistake bounds that are optimised over them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Floats, Rows
from spinelearn._utils.checks import number
from spinelearn.bounds.mistakes import cover_mistakes
from spinelearn.bounds.result import Bound, NotApplicable
from spinelearn.graph.core import Graph, as_graph
from spinelearn.solvers.flow import paths
from spinelearn.solvers.flow._paths import shorten
from spinelearn.solvers.resistance.p_resistance import resistance

ALL_PAIRS = 3000  # vertices, up to which every pair's resistance is used; shortest paths alone bound those of more
ROUNDING_MARGIN = 1 + 1e-7  # keeps a computed diameter above the true one

Covers = list[tuple[int, float]]  # numbers of sets with their diameters; the first has a set for each vertex


def covers(graph: Any, p: float = 2) -> Covers:
    """Covers of a connected graph by sets of small diameter in the p-resistance.

    Each is a true cover, though seldom the smallest, so a bound that uses it errs on the safe side. Up to 3,000
    vertices they come from every pair's resistance, and above that from shortest paths, which is much looser.

    Parameters
    ----------
    graph : Graph or graph-like
        Anything that `spinelearn.Graph` accepts.
    p : float, default=2
        The exponent of the resistance, in (1, 2].

    Returns
    -------
    list of (int, float)
        Pairs (N, ρ) such that N sets of diameter at most ρ cover the graph, from many sets to one.

    Raises
    ------
    NotApplicable
        If the graph is not connected.

    References
    ----------
    Thesis, equation (4.32) and Corollary 5.4.1.

    Examples
    --------
    The resistance is 2 / 10 within a clique of 10, and 0.2 + 1 + 0.2 across the edge that joins two:

    >>> from spinelearn import bounds, generators
    >>> [(sets, round(rho, 3)) for sets, rho in bounds.covers(generators.barbell(10)[0])[-2:]]
    [(2, 0.2), (1, 1.4)]
    """
    graph = as_graph(graph)
    p = number("p", p, 1, 2, "(]")
    if graph.n_components != 1:
        raise NotApplicable(f"covers are for a connected graph, and this one has {graph.n_components} components")
    exponent = paths.series_exponent(graph, p)
    if graph.n_vertices > ALL_PAIRS:
        return _covers_by_balls(graph, exponent)
    distances = resistance(graph)  # r_p never exceeds r_2, nor the p-resistance of one path
    if p < 2:
        lengths = paths.lengths(graph, 1 / exponent)
        for source, row in enumerate(distances):
            shortest = paths.distances_from(graph, np.array([source], np.int32), lengths)
            np.minimum(row, shortest**exponent / graph.unit, out=row)
    return covers_of(distances)


def covers_of(distances: Floats) -> Covers:
    """The covers that complete linkage finds for a matrix of distances."""
    from scipy.cluster.hierarchy import linkage

    n = len(distances)
    diameters = linkage(distances[np.triu_indices(n, 1)], "complete")[:, 2] if n > 1 else []
    return [(n, 0.0), *((n - merges, ROUNDING_MARGIN * float(rho)) for merges, rho in enumerate(diameters, 1))]


def _covers_by_balls(graph: Graph, exponent: float) -> Covers:
    """Balls around ever more centres, in the metric of shortest paths."""
    n = graph.n_vertices
    lengths = paths.lengths(graph, 1 / exponent)
    _, diameter_above = paths.diameter_bounds(graph, 1 / exponent)
    found = [(1, float(diameter_above[0]))]
    distance = np.full(n, np.inf)  # to the nearest centre
    centre = np.zeros(n, np.int32)
    new_centres = np.zeros(1, np.int32)
    n_centres = 0
    for _ in range(n.bit_length()):
        shorten(graph.indptr, graph.indices, lengths, new_centres, distance, centre)
        n_centres += len(new_centres)
        found.append((n_centres, 2 * float(distance.max())))
        new_centres = _farthest_in_large_balls(distance, centre)
    return [(n, 0.0), *((sets, ROUNDING_MARGIN * length**exponent / graph.unit) for sets, length in reversed(found))]


def _farthest_in_large_balls(distance: Floats, centre: Rows) -> Rows:
    """One farthest vertex from each ball that has at least half the largest radius."""
    radius = np.zeros(len(distance))
    np.maximum.at(radius, centre, distance)
    is_farthest = (distance == radius[centre]) & (distance > 0)
    candidates = np.flatnonzero(is_farthest & (distance >= distance.max() / 2))
    _, first_in_ball = np.unique(centre[candidates], return_index=True)
    return candidates[first_in_ball].astype(np.int32)


def least_over(found: Covers, bound: Callable[[int, float], Bound]) -> Bound:
    """The best of `bound(N, rho)`."""
    best = min(bound(sets, rho) for sets, rho in found)
    n_vertices, _ = found[0]
    return Bound(best, best.theorem, n_vertices)


def interpolation_mistakes(graph: Any, cut: float, p: float = 2) -> Bound:
    """The most mistakes of `Harmonic`, `Pounce`, `PSeminorm` and `PProjection` on a connected graph.

    Parameters
    ----------
    graph : Graph or graph-like
        Anything that `spinelearn.Graph` accepts.
    cut : float
        The total weight of the edges that join different classes.
    p : float, default=2
        The learner's exponent, in (1, 2].

    Returns
    -------
    Bound
        The least `cover_mistakes` over the graph's `covers`.

    Raises
    ------
    NotApplicable
        If the graph is not connected.

    References
    ----------
    Thesis, equation (4.32) and Corollary 5.4.1.

    Examples
    --------
    Two cliques of diameter 0.2 give 2 + 4 × 0.2:

    >>> from spinelearn import bounds, generators
    >>> bounds.interpolation_mistakes(generators.barbell(10)[0], cut=1)
    2.8 by (4.32)
    """
    return least_over(covers(graph, p), lambda sets, rho: cover_mistakes(sets, rho, cut, p))
