"""Harmonic extension for weights of any range, given by their logarithms.

A vertex's level is the weight of the weakest edge on its widest path to a fixed vertex. Edges far heavier than that
might as well be infinite, and vertices of far lower level have no say in its value. So the levels are solved from the
top down, in windows that float64 can span.
"""

import numpy as np

from spinelearn._utils.arrays import Floats, Rows
from spinelearn.graph.core import Graph, graph_of_rows
from spinelearn.solvers.flow.mincut import row_entries
from spinelearn.solvers.laplacian.dirichlet import Dirichlet, reach_of
from spinelearn.solvers.laplacian.engine import Accuracy
from spinelearn.solvers.laplacian.sddm import SDDM
from spinelearn.trees import _heaviest, _walks

WIDEST_PLAIN = 1e16  # the ratio of weights up to which one plain solve will do
MARGIN = 23.0  # the logarithm of a ratio that counts as infinite
WINDOW = 16.0


def is_multiscale(graph: Graph) -> bool:
    return graph.weights is not None and graph.unit / WIDEST_PLAIN > graph.weights.min()


def extend(graph: Graph, logs: Floats, fixed: Rows, values: Floats, threads: int) -> tuple[Floats, int]:
    """The extension, with 0 where no fixed vertex reaches, and the most steps of any solve.

    `logs` has the logarithm of the weight of each entry of `graph`, whose own weights are ignored.
    """
    n, level = graph.n_vertices, levels(graph, logs, fixed)
    field, place, steps = np.zeros((n, values.shape[1])), np.full(n, -1), 0
    field[fixed] = values
    waiting = np.flatnonzero(np.isfinite(level))
    waiting = waiting[np.argsort(-level[waiting], kind="stable")]
    depths, start = -level[waiting], 0
    while start < len(waiting):
        top = level[waiting[start]]
        done, stop = np.searchsorted(depths, [WINDOW - top, WINDOW + MARGIN - top], side="right")
        rows = waiting[start:stop]
        entries, counts = row_entries(graph, rows)
        own, others = np.repeat(np.arange(len(rows)), counts), graph.indices[entries]
        lowest = np.minimum(level[rows][own], level[others])
        keep = (level[others] >= level[rows[-1]]) & (logs[entries] > lowest - 1.5 * MARGIN)
        own, others, weights = own[keep], others[keep], np.exp(np.minimum(logs[entries], lowest + MARGIN)[keep] - top)
        rim = np.unique(others[level[others] > top])
        place[rows], place[rim] = np.arange(len(rows)), len(rows) + np.arange(len(rim))
        part = graph_of_rows(len(rows) + len(rim), own, place[others], weights)
        held = place[rim].astype(np.int32)
        problem = Dirichlet(SDDM.of(part), held, reach_of(part.components.of, held), threads)
        field[rows[problem.free]] = problem.extend(field[rim], Accuracy(error=1e-11))
        start, steps = done, max(steps, problem.engine.steps)
    return field, steps


def levels(graph: Graph, logs: Floats, fixed: Rows) -> Floats:
    """Infinite at a fixed vertex, and minus infinity where none reaches."""
    n, tails = graph.n_vertices, np.repeat(np.arange(graph.n_vertices, dtype=np.int32), np.diff(graph.indptr))
    name = np.arange(1, n + 1, dtype=np.int32)
    name[fixed] = 0  # all fixed vertices are one, the root
    once = (tails < graph.indices) & (name[tails] != name[graph.indices])
    a, b, weight = name[tails[once]], name[graph.indices[once]], logs[once]
    grade = np.empty(len(a), np.uint32)
    grade[np.argsort(weight)] = np.arange(len(a))
    tree = _heaviest.maximum_forest(n + 1, a, b, grade)
    a, b, weight = a[tree], b[tree], weight[tree]
    _, parent = _walks.preorder(n + 1, a, b, graph_of_rows(n + 1, a, b).components.roots)
    level = np.full(n + 1, -np.inf)
    level[np.where(parent[a] == b, a, b)], level[0] = weight, np.inf
    above = np.where(parent < 0, np.arange(n + 1), parent)
    for _ in range(n.bit_length() + 1):  # pointer doubling
        level, above = np.minimum(level, level[above]), above[above]
    return level[name]
