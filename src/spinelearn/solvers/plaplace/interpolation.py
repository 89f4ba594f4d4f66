"""Minimum p-seminorm interpolation on a graph (thesis 5.3 and 5.4)."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Rows, dot, real_array
from spinelearn._utils.checks import number
from spinelearn._utils.parallel import cached_property, thread_count
from spinelearn.graph.core import Graph, as_graph
from spinelearn.graph.ids import VertexIds
from spinelearn.solvers.flow._maxflow import mirror_entries
from spinelearn.solvers.flow.mincut import Cutter, least_variation
from spinelearn.solvers.plaplace._free_components import SEVERAL_LABELS, FreeComponents
from spinelearn.solvers.plaplace.graph_map import GraphMap
from spinelearn.solvers.plaplace.newton import Newton

LEAST_GAP = 1e-13  # that float64 can certify


class Interpolation:
    """The result of `interpolate` or `interpolate_seminorm`.

    Those functions make it. Each parameter below is also an attribute.

    Parameters
    ----------
    values : ndarray of shape (n,)
        A value for each vertex, and NaN where no given value reaches.
    energy : float
        The energy of `values`, ``Σ w |u_i - u_j|^p``.
    gap : float
        The relative duality gap: the least possible energy is certified to be at least ``energy * (1 - gap)``.
    solves : int
        The number of linear systems that were solved.
    currents : callable
        Computes `currents`, when they are first asked for.

    Examples
    --------
    Two unit edges in series, with a drop of 1/2 on each:

    >>> import spinelearn as sl
    >>> fit = sl.interpolate(sl.generators.path(3)[0], [0, 2], [1, 0])
    >>> fit.values.tolist(), fit.energy, float(fit.currents[0, 1])
    ([1.0, 0.5, 0.0], 0.5, 0.5)
    """

    def __init__(self, values: Floats, energy: float, gap: float, solves: int, currents: Callable[[], Any]) -> None:
        self.values = values
        self.energy = energy
        self.gap = gap
        self.solves = solves
        self._currents = currents

    @cached_property
    def currents(self) -> Any:
        """The currents: on a graph, the antisymmetric sparse matrix of those from i to j; else one for each row of Ψ.

        They obey Kirchhoff's law exactly, and Ohm's, ``w |u_i - u_j|^(p - 1)``, as closely as `gap` implies. At p = 1
        with more than two distinct values they are None, as each of several nested cuts has a flow of its own.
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


def checked_values(ids: VertexIds, vertices: Any, values: Any) -> tuple[Rows, Floats]:
    """Distinct rows, and their values."""
    rows = ids.rows(vertices)
    given = real_array(values, "values")
    if given.shape != rows.shape:
        raise ValueError(f"there are {len(rows)} vertices but values has shape {given.shape}")
    if not len(rows):
        raise ValueError("no values were given: at least one vertex needs one")
    distinct, first, slot = np.unique(rows, return_index=True, return_inverse=True)
    for at in np.flatnonzero(given != given[first][slot])[:1]:
        raise ValueError(f"vertex {ids.name(rows[at])} has two values: {given[first[slot[at]]]} and {given[at]}")
    return distinct, given[first]


def starting_values(start: Any, n: int) -> Floats | None:
    """`x0` as an array, with 0 for NaN."""
    if start is None:
        return None
    values = np.asarray(start.values if isinstance(start, Interpolation) else start, np.float64)
    if values.shape != (n,) or np.isinf(values).any():
        raise ValueError(f"x0 must be an earlier result, or {n} finite values")
    return np.nan_to_num(values)


def split_components(components: FreeComponents, label: Rows, seeds: Rows) -> tuple[Rows, Rows, Rows]:
    """Of the free vertices that `seeds` reach: those between different labels; the rest; and their one label, or -1."""
    rows, starts, _, around = components.explore(label, seeds)
    around = np.repeat(around, np.diff(starts))
    contested = around == SEVERAL_LABELS
    return rows[contested], rows[~contested], around[~contested]


def interpolate(
    graph: Any, vertices: Any, values: Any, p: float = 2, tol: float = 1e-6, x0: Any = None, n_jobs: int | None = None
) -> Interpolation:
    """Extend values from some vertices to the whole graph, with the least p-energy.

    The energy is ``Σ w |u_i - u_j|^p`` over the edges. p = 2 gives the harmonic function. p = 1 gives minimum cuts, and
    of several the one with the lowest values.

    Parameters
    ----------
    graph : Graph or array_like
        Anything that `Graph` takes.
    vertices : sequence
        The ids of the vertices whose values are given.
    values : array_like of float
        One value for each of `vertices`.
    p : float, default=2
        The exponent, at least 1.
    tol : float, default=1e-6
        The relative duality gap at which to stop. Where float64 cannot resolve so small a gap, the result has the
        least that it can, and its `gap` says which.
    x0 : Interpolation or array_like of shape (n,), default=None
        A warm start: an earlier result, or its values.
    n_jobs : int, default=None
        The number of threads. None means every usable core.

    Returns
    -------
    Interpolation
        The values in vertex order, their energy, the certified gap and the currents.

    Raises
    ------
    ValueError
        If p is below 1, no value is given, or a vertex has two.
    ConvergenceError
        If the gap stalls above what rounding explains.

    Notes
    -----
    This is the minimum p-seminorm interpolation of thesis sections 5.3 and 5.4. The energy is flat near its minimum,
    above all for large p, so single values are less exact than it is: lower `tol` if they matter.

    Examples
    --------
    With weights 1 and 2 in series, equal currents ``w * drop**0.5`` need drops in the ratio 4 to 1:

    >>> import spinelearn as sl
    >>> fit = sl.interpolate(sl.Graph.from_edges([0, 1], [1, 2], [1, 2]), [0, 2], [1, 0], p=1.5, tol=1e-12)
    >>> fit.values.round(4), round(fit.energy, 4)
    (array([1. , 0.2, 0. ]), 0.8944)
    """
    graph = as_graph(graph)
    p = checked_p(p)
    tol = checked_tolerance(tol)
    threads = thread_count(n_jobs)
    fixed, given = checked_values(graph.ids, vertices, values)
    start = starting_values(x0, graph.n_vertices)

    # A free component with one value all around takes that value. Only the others need solving.
    levels, level = np.unique(given, return_inverse=True)
    label = np.full(graph.n_vertices, -1, np.int32)
    label[fixed] = level
    components = FreeComponents(graph)
    contested, enclosed, enclosing = split_components(components, label, np.arange(graph.n_vertices, dtype=np.int32))
    label[enclosed] = enclosing
    if p == 1:
        label = least_variation(graph, label, contested)
    result = np.append(levels, np.nan)[label]

    gap = 0.0
    solves = 0
    solved = None
    if p > 1 and len(contested):  # on the scale on which the given values run from 0 to 1
        edges = GraphMap(graph, components, contested, threads)
        low = levels[0]
        span = levels[-1] - low
        guess = None if start is None else np.clip((start[contested] - low) / span, 0, 1)
        newton = Newton(edges.holding((result[edges.boundary] - low) / span), p, guess)
        newton.converge(tol)
        result[contested] = low + span * np.clip(newton.x, 0, 1)
        gap = newton.gap
        solves = newton.steps
        solved = edges.entry, newton.flow, newton.d
    kept = result.copy()  # the caller may change `values` before asking for the currents
    return Interpolation(
        result, _energy(graph, result, p), gap, solves, lambda: _currents(graph, kept, p, fixed, solved)
    )


def _energy(graph: Graph, values: Floats, p: float) -> float:
    a, b, weight = graph.edges()
    terms = np.abs(np.nan_to_num(values[a] - values[b])) ** p
    return float(graph.unit * terms.sum() if weight is None else dot(weight, terms))


def _currents(graph: Graph, values: Floats, p: float, fixed: Rows, solved: tuple[Array, ...] | None) -> Any:
    """Ohm's law on each edge; but on those that Newton's method has `solved`, its conserved flow."""
    matrix = graph.adjacency
    if p == 1:
        levels = np.unique(values[fixed])
        if len(levels) > 2:
            return None
        upper = values[fixed] > levels[0]
        matrix.data = Cutter(graph).separate(fixed[upper], fixed[~upper]).flows
        return matrix
    drops = np.nan_to_num(np.repeat(values, np.diff(graph.indptr)) - values[graph.indices])
    matrix.data *= np.sign(drops) * np.abs(drops) ** (p - 1)
    if solved is not None:
        entry, flow, d = solved
        flow = flow * (np.sum(matrix.data[entry] * d) / np.sum(flow * d))  # the scale at which it does the same work
        matrix.data[entry] = flow
        matrix.data[mirror_entries(graph.indptr, graph.indices)[entry]] = -flow
    return sp.csr_array(matrix)
