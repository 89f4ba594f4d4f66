"""Harmonic extension for weights of any range, given by their logarithms.

A vertex's level is the weight of the weakest edge on its bottleneck path to a fixed vertex. Edges far heavier than that
might as well be infinite, and vertices of far lower level have no say in its value. So the levels are solved from the
top down, in windows that float64 can span.
"""

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.graph.core import Graph, graph_of_rows
from spinelearn.solvers.flow.mincut import row_entries
from spinelearn.solvers.laplacian.dirichlet import Dirichlet, reach_of
from spinelearn.solvers.laplacian.engine import Accuracy
from spinelearn.solvers.laplacian.sddm import SDDM
from spinelearn.trees import _heaviest, _walks

WIDEST_PLAIN = 1e16  # the ratio of weights up to which one plain solve will do
MARGIN = 23.0  # the logarithm of a ratio that counts as infinite
WINDOW = 16.0  # the range of levels that one solve settles


def is_multiscale(graph: Graph) -> bool:
    """Whether the weights are too far apart for one solve."""
    return graph.weights is not None and graph.unit / WIDEST_PLAIN > graph.weights.min()


def extend(graph: Graph, logs: Floats, fixed: Rows, values: Floats, threads: int) -> tuple[Floats, int]:
    """The extension, with 0 where no fixed vertex reaches, and the most steps of any solve.

    `logs` has the logarithm of the weight of each entry of `graph`, whose own weights are ignored.
    """
    level = levels(graph, logs, fixed)
    field = np.zeros((graph.n_vertices, values.shape[1]))
    field[fixed] = values
    place = np.full(graph.n_vertices, -1)  # of a vertex in the current window's graph
    waiting = np.flatnonzero(np.isfinite(level))
    waiting = waiting[np.argsort(-level[waiting], kind="stable")]
    depths = -level[waiting]
    start = steps = 0
    while start < len(waiting):
        # Vertices down to WINDOW below the top are settled now. Those a MARGIN lower take part, and come again.
        top = level[waiting[start]]
        settled, stop = np.searchsorted(depths, [WINDOW - top, WINDOW + MARGIN - top], side="right")
        rows = waiting[start:stop]
        tails, heads, weights = _edges_that_matter(graph, logs, level, rows)

        boundary = np.unique(heads[level[heads] > top])
        place[rows] = np.arange(len(rows))
        place[boundary] = len(rows) + np.arange(len(boundary))
        part = graph_of_rows(len(rows) + len(boundary), tails, place[heads], weights)
        held = place[boundary].astype(np.int32)
        problem = Dirichlet(SDDM.of(part), held, reach_of(part.components.of, held), threads)
        field[rows[problem.free]] = problem.extend(field[boundary], Accuracy(error=1e-11))
        steps = max(steps, problem.engine.steps)
        start = settled
    return field, steps


def _edges_that_matter(graph: Graph, logs: Floats, level: Floats, rows: Array) -> tuple[Array, Array, Floats]:
    """The edges at `rows`, which go by falling level: tails as positions in `rows`, heads, and capped weights."""
    entries, counts = row_entries(graph, rows)
    tails = np.repeat(np.arange(len(rows)), counts)
    heads = graph.indices[entries]
    lower_end = np.minimum(level[rows][tails], level[heads])
    keep = (level[heads] >= level[rows[-1]]) & (logs[entries] > lower_end - 1.5 * MARGIN)
    capped = np.minimum(logs[entries], lower_end + MARGIN)
    return tails[keep], heads[keep], np.exp(capped[keep] - level[rows[0]])


def levels(graph: Graph, logs: Floats, fixed: Rows) -> Floats:
    """The least of `logs` on each vertex's bottleneck path: infinite if it is fixed, and -inf if it has none."""
    n = graph.n_vertices
    name = np.arange(1, n + 1, dtype=np.int32)
    name[fixed] = 0  # all fixed vertices are one, the root
    tails = np.repeat(np.arange(n, dtype=np.int32), np.diff(graph.indptr))
    once = (tails < graph.indices) & (name[tails] != name[graph.indices])
    a, b, weight = name[tails[once]], name[graph.indices[once]], logs[once]

    # Bottleneck paths run along a maximum spanning forest.
    grade = np.empty(len(a), np.uint32)
    grade[np.argsort(weight)] = np.arange(len(a))
    tree = _heaviest.maximum_forest(n + 1, a, b, grade)
    a, b, weight = a[tree], b[tree], weight[tree]
    _, parent = _walks.preorder(n + 1, a, b, graph_of_rows(n + 1, a, b).components.roots)

    # Each vertex starts with the edge to its parent, and takes the least on the way up, by pointer doubling.
    level = np.full(n + 1, -np.inf)
    child = np.where(parent[a] == b, a, b)
    level[child] = weight
    level[0] = np.inf
    above = np.where(parent < 0, np.arange(n + 1), parent)
    for _ in range(n.bit_length() + 1):
        level = np.minimum(level, level[above])
        above = above[above]
    return level[name]
