"""Refuse a learner's job that cannot fit, by the least memory that its method is known to take."""

import inspect
from typing import TYPE_CHECKING

import numpy as np

from spinelearn._utils import memory
from spinelearn._utils.arrays import Array, Rows
from spinelearn.graph.core import Graph
from spinelearn.learners.base.problem import Problem
from spinelearn.trees.spanning import BATCH_ENTRIES

if TYPE_CHECKING:
    from spinelearn.learners.base.learner import Learner

# Bytes for each vertex, for each edge, for each edge's weight, and for each class at each vertex, with the default
# parameters. The second table includes the first. tools/fit_footprints.py writes both.
PREPARING: dict[str, tuple[float, ...]] = {
    "auto": (5, 0, 0, 0),
    "committee": (139, 25, 0, 0),
    "spine": (5, 27, 0, 0),
    "noisy-spine": (6, 27, 0, 0),
    "harmonic": (3, 0, 0, 0),
    "support-tree": (5, 28, 0, 0),
    "poisson": (3, 0, 0, 0),
    "poisson-mbo": (3, 0, 0, 0),
    "regularized": (3, 0, 0, 0),
    "shazoo": (37, 24, 0, 0),
    "mincut": (1, 0, 0, 0),
    "gaussian-field": (6, 0, 0, 0),
    "perceptron": (5, 0, 0, 0),
    "pounce": (12, 0, 0, 0),
    "consistency": (6, 0, 0, 0),
    "spectral-transducer": (1, 0, 0, 0),
    "p-seminorm": (36, 12, 12, 0),
}
PREDICTING: dict[str, tuple[float, ...]] = {
    "auto": (150, 23, 22, 35),
    "committee": (170, 17, 0, 8),
    "spine": (5, 27, 0, 0),
    "noisy-spine": (38, 24, 0, 1),
    "harmonic": (77, 5, 33, 39),
    "support-tree": (142, 53, 6, 107),
    "poisson": (39, 0, 20, 44),
    "poisson-mbo": (101, 12, 18, 61),
    "regularized": (48, 0, 20, 38),
    "shazoo": (42, 23, 0, 0),
    "mincut": (27, 23, 0, 1),
    "gaussian-field": (43, 0, 20, 41),
    "perceptron": (39, 72, 27, 38),
    "pounce": (55, 72, 14, 38),
    "consistency": (61, 0, 20, 43),
    "spectral-transducer": (56, 57, 44, 162),
    "p-seminorm": (190, 79, 0, 58),
}

MOST_COLUMNS = 8  # further classes may share columns, or take turns
NEVER_LIGHTER = ("seed", "n_jobs", "priors", "features", "base_scores")  # parameters that spare no memory
IN_BATCHES = ("spine", "noisy-spine", "committee", "shazoo")  # these hold only so many edges at a time
AUTO_ECONOMISES = 4 * 10**6  # vertices and edges, past which it solves for fewer columns at once than were measured
LEANER = ("harmonic", "poisson", "committee", "spine")
ON_DASK = ("auto", "harmonic", "poisson")


def terms(n: float, m: float, weighted: bool, n_classes: int) -> tuple[float, ...]:
    """What the numbers of a footprint multiply."""
    return n, m, m * weighted, n * min(n_classes, MOST_COLUMNS)


def open_terms(problem: Problem) -> tuple[float, ...]:
    """`terms` for what is left to solve: the unlabelled vertices of contested components, and edges between them."""
    graph = problem.graph
    degrees = np.diff(graph.indptr)
    labelled = np.unique(problem.rows)
    n = np.count_nonzero(problem.region) - len(labelled)
    m = degrees.sum(where=problem.region) // 2 - degrees[labelled].sum()
    return terms(float(n), max(float(m), 0), graph.weights is not None, problem.k)


def least_bytes(footprints: dict[str, tuple[float, ...]], method: str, size: tuple[float, ...]) -> float:
    footprint = footprints.get(method, ())
    if method == "auto" and size[0] + size[1] > AUTO_ECONOMISES:
        footprint = tuple(map(min, footprint, footprints["harmonic"]))
    if method in IN_BATCHES:
        size = (size[0], *(min(count, BATCH_ENTRIES // 2) for count in size[1:3]), size[3])
    return sum(bytes_each * count for bytes_each, count in zip(footprint, size))


def require_preparing_fits(learner: "Learner", graph: Graph) -> float:
    """Raise unless the learner can be built. Returns the bytes that are free before it is."""
    method = getattr(learner, "method", "")
    if least_bytes(PREDICTING, method, _whole(graph, MOST_COLUMNS)) <= memory.TRIFLE:
        return np.inf
    free = memory.free_bytes()
    size = _whole(graph, 0)
    _refuse_beyond(free, least_bytes(PREPARING, method, size), learner, size)
    return free


def require_predicting_fits(learner: "Learner", labels: tuple[Rows, Array, Array] | None = None) -> None:
    """Raise unless the learner can predict from these labels, or else from its own.

    What it holds already is part of what it needs, so the memory that was free before it was built counts.
    """
    graph = learner._built
    free = learner._free_bytes
    if free == np.inf or learner._additions is not None:
        return
    if least_bytes(PREDICTING, learner.method, _whole(graph, MOST_COLUMNS)) > free:
        size = open_terms(Problem(graph, *labels or learner._revealed.observations()))
        _refuse_beyond(max(free, memory.free_bytes()), least_bytes(PREDICTING, learner.method, size), learner, size)


def _whole(graph: Graph, n_classes: int) -> tuple[float, ...]:
    return terms(graph.n_vertices, graph.n_edges, graph.weights is not None, n_classes)


def _refuse_beyond(free: float, needed: float, learner: "Learner", size: tuple[float, ...]) -> None:
    """Footprints hold for the default parameters, so others get the benefit of the doubt."""
    if needed <= max(free, memory.TRIFLE):
        return
    for name, parameter in inspect.signature(type(learner).__init__).parameters.items():
        if name in learner.params and name not in NEVER_LIGHTER and learner.params[name] != parameter.default:
            return
    method = learner.method
    leaner = [repr(other) for other in LEANER if 2 * least_bytes(PREDICTING, other, size) <= free]
    ways = [f"use the method {' or '.join(leaner)}" if leaner else "use the leanest method, 'spine' with tree='dfs'"]
    if method in ON_DASK:
        ways.append("spread the job over a cluster, with spinelearn.dask.label (--dask)")
    ways.append("keep the graph on disk, with build_graph_file (spinelearn build)")
    what = f"the method {method!r} on {learner._built.n_edges:,} edges"
    raise memory.too_large(what, needed, free, "; or ".join(ways))
