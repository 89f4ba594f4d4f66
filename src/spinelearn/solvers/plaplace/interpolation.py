"""Minimum p-seminorm interpolation on a graph (thesis 5.3 and 5.4)."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Rows, dot, real_array
from spinelearn._utils.checks import number
from spinelearn._utils.parallel import thread_count
from spinelearn.graph.core import Graph, as_graph
from spinelearn.graph.ids import VertexIds
from spinelearn.solvers.flow._maxflow import mirror_entries
from spinelearn.solvers.flow.mincut import Cutter, least_variation
from spinelearn.solvers.plaplace._free_components import FreeComponents
from spinelearn.solvers.plaplace.graph_map import GraphMap
from spinelearn.solvers.plaplace.newton import Newton

LEAST_GAP = 1e-13  # that float64 can certify


class Interpolation:
    """`values` has one entry for each vertex, and NaN where no given value reaches. `energy` is Σ w |u_i - u_j|^p,
    and the least possible is certified to be at least `energy` × (1 - `gap`). `solves` counts the linear systems."""

    def __init__(self, values: Floats, energy: float, gap: float, solves: int, currents: Callable[[], Any]) -> None:
        self.values, self.energy, self.gap, self.solves, self._currents = values, energy, gap, solves, currents

    @cached_property
    def currents(self) -> Any:
        """On a graph, the antisymmetric sparse matrix of the currents from i to j; else a current for each row of Ψ.

        They obey Kirchhoff's law exactly, and Ohm's, w |u_i - u_j|^(p - 1), as closely as `gap` implies.
        """
        return self._currents()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"currents": self.currents, "_currents": None}

    def __repr__(self) -> str:
        return f"<Interpolation: energy {self.energy:.8g}, gap {self.gap:.1e}>"


def checked_p(p: Any, least: str = "[") -> float:
    """`least` is "(" where p = 1 itself will not do."""
    try:
        return number("p", p, 1, ends=least + ")")
    except ValueError as error:
        raise ValueError(f"{error}: below 1 the problem is not convex, and p = 1 is the minimum cut") from None


def checked_tolerance(tol: Any) -> float:
    return max(number("tol", tol, 0, 1), LEAST_GAP)


def boundary(ids: VertexIds, vertices: Any, values: Any) -> tuple[Rows, Floats]:
    """Distinct rows, and their values."""
    rows, given = ids.rows(vertices), real_array(values, "values")
    if given.shape != rows.shape:
        raise ValueError(f"there are {len(rows)} vertices but values has shape {given.shape}")
    if not len(rows):
        raise ValueError("no values were given: at least one vertex needs one")
    distinct, first, slot = np.unique(rows, return_index=True, return_inverse=True)
    for at in np.flatnonzero(given != given[first][slot])[:1]:
        raise ValueError(f"vertex {ids.name(rows[at])} has two values: {given[first[slot[at]]]} and {given[at]}")
    return distinct, given[first]


def starting_values(start: Any, n: int) -> Floats | None:
    if start is None:
        return None
    values = np.asarray(start.values if isinstance(start, Interpolation) else start, np.float64)
    if values.shape != (n,) or np.isinf(values).any():
        raise ValueError(f"x0 must be an earlier result, or {n} finite values")
    return np.nan_to_num(values)


def split_pieces(explorer: FreeComponents, label: Rows, seeds: Rows) -> tuple[Rows, Rows, Rows]:
    """Of the free vertices that `seeds` reach: those between different labels, and the rest with their one or -1."""
    rows, starts, _, sole = explorer.explore(label, seeds)
    sole = np.repeat(sole, np.diff(starts))
    return rows[sole == -2], rows[sole != -2], sole[sole != -2]


def interpolate(
    graph: Any, vertices: Any, values: Any, p: float = 2, tol: float = 1e-6, x0: Any = None, n_jobs: int | None = None
) -> Interpolation:
    """Extend `values` from `vertices` to the whole graph with the least energy Σ w |u_i - u_j|^p, for any p ≥ 1.

    Stops once the relative duality gap is at most `tol`. `x0`, an earlier result or its values, is a warm start.
    p = 2 gives the harmonic function. p = 1 gives minimum cuts, and of several the one with the lowest values.

    >>> from spinelearn import Graph
    >>> fit = interpolate(Graph.from_edges([0, 1], [1, 2], [1, 2]), [0, 2], [1, 0], p=1.5, tol=1e-12)
    >>> fit.values.round(4), round(fit.energy, 4)
    (array([1. , 0.2, 0. ]), 0.8944)
    """
    graph, p, tol, threads = as_graph(graph), checked_p(p), checked_tolerance(tol), thread_count(n_jobs)
    fixed, given = boundary(graph.ids, vertices, values)
    start, n = starting_values(x0, graph.n_vertices), graph.n_vertices
    levels, level = np.unique(given, return_inverse=True)
    label, explorer = np.full(n, -1, np.int32), FreeComponents(graph)
    label[fixed] = level
    open_rows, plain_rows, plain_labels = split_pieces(explorer, label, np.arange(n, dtype=np.int32))
    label[plain_rows] = plain_labels
    if p == 1:
        label = least_variation(graph, label, open_rows)
    result, gap, solves, solved = np.append(levels, np.nan)[label], 0.0, 0, None
    if p > 1 and len(open_rows):
        edges = GraphMap(graph, explorer, open_rows, threads)
        low, span = levels[0], levels[-1] - levels[0]
        guess = None if start is None else np.clip((start[open_rows] - low) / span, 0, 1)
        newton = Newton(edges.holding((result[edges.rim] - low) / span), p, guess)
        newton.converge(tol)
        result[open_rows] = low + span * np.clip(newton.x, 0, 1)
        gap, solves, solved = newton.gap, newton.steps, (edges.entry, newton.flow, newton.d)
    a, b, weight = graph.edges()
    drops = np.abs(np.nan_to_num(result[a] - result[b])) ** p
    energy = graph.unit * drops.sum() if weight is None else dot(weight, drops)
    kept = result.copy()
    return Interpolation(result, float(energy), gap, solves, lambda: _currents(graph, kept, p, fixed, solved))


def _currents(graph: Graph, values: Floats, p: float, fixed: Rows, solved: tuple[Array, ...] | None) -> Any:
    matrix = graph.adjacency
    if p == 1:
        levels = np.unique(values[fixed])
        if len(levels) > 2:
            return None  # several nested cuts, each with a flow of its own
        upper = values[fixed] > levels[0]
        matrix.data = Cutter(graph).separate(fixed[upper], fixed[~upper]).flows
        return matrix
    drops = np.nan_to_num(np.repeat(values, np.diff(graph.indptr)) - values[graph.indices])
    matrix.data *= np.sign(drops) * np.abs(drops) ** (p - 1)
    if solved is not None:
        entry, flow, d = solved
        flow = flow * (np.sum(matrix.data[entry] * d) / np.sum(flow * d))  # the scale at which it does the same work
        matrix.data[entry], matrix.data[mirror_entries(graph.indptr, graph.indices)[entry]] = flow, -flow
    return sp.csr_array(matrix)
