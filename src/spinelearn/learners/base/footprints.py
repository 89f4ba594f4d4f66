"""Refuse a learner's job that cannot fit, by the least memory that its method is known to take."""

import inspect
import operator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from spinelearn._utils import memory
from spinelearn._utils.arrays import Array, Rows
from spinelearn._utils.parallel import thread_count
from spinelearn.graph.core import Graph
from spinelearn.learners.base.problem import Problem
from spinelearn.solvers.laplacian.strategy import factors_cheaply
from spinelearn.trees.spanning import BATCH_ENTRIES

if TYPE_CHECKING:
    from spinelearn.learners.base.learner import Learner

Footprints = dict[str, tuple[tuple[int, ...], ...]]

# Bytes for each of the `terms` of a job, with the default parameters: where it is not `factored`, and where it is.
# The second table includes the first. tools/fit_footprints.py writes both.
PREPARING: Footprints = {
    "auto": ((0, 0, 0, 0, 0, 0, 0), (0, 0, 0, 0, 0, 0, 0)),
    "committee": ((61, 33, 2, 9, 0, 0, 0), (107, 33, 0, 3, 0, 0, 0)),
    "spine": ((71, 17, 0, 5, 0, 0, 0), (9, 30, 0, 3, 0, 0, 0)),
    "noisy-spine": ((52, 19, 0, 8, 0, 0, 0), (16, 27, 0, 0, 0, 0, 0)),
    "harmonic": ((14, 3, 0, 0, 0, 0, 0), (12, 2, 0, 0, 0, 0, 0)),
    "support-tree": ((5, 36, 0, 13, 0, 0, 0), (8, 40, 0, 1, 0, 0, 0)),
    "poisson": ((13, 3, 0, 0, 0, 0, 0), (7, 4, 0, 0, 0, 0, 0)),
    "poisson-mbo": ((24, 6, 0, 0, 0, 0, 0), (12, 8, 0, 0, 0, 0, 0)),
    "regularized": ((24, 6, 0, 0, 0, 0, 0), (12, 8, 0, 0, 0, 0, 0)),
    "shazoo": ((33, 20, 0, 8, 0, 0, 0), (53, 21, 0, 7, 0, 0, 0)),
    "mincut": ((5, 4, 0, 0, 0, 0, 0), (3, 4, 0, 0, 0, 0, 0)),
    "gaussian-field": ((24, 6, 0, 0, 0, 0, 0), (11, 8, 0, 0, 0, 0, 0)),
    "perceptron": ((32, 6, 0, 0, 0, 0, 0), (19, 8, 0, 0, 0, 0, 0)),
    "pounce": ((40, 6, 0, 0, 0, 0, 0), (21, 9, 0, 0, 0, 0, 0)),
    "consistency": ((25, 6, 0, 0, 0, 0, 0), (11, 8, 0, 0, 0, 0, 0)),
    "spectral-transducer": ((25, 6, 0, 0, 0, 0, 0), (12, 8, 0, 0, 0, 0, 0)),
    "p-seminorm": ((42, 108, 0, 0, 0, 0, 0), (77, 86, 0, 6, 0, 0, 0)),
}
PREDICTING: Footprints = {
    "auto": ((0, 0, 0, 0, 0, 0, 0), (0, 0, 0, 0, 0, 0, 0)),
    "committee": ((120, 32, 0, 0, 0, 0, 0), (103, 35, 0, 1, 0, 0, 0)),
    "spine": ((66, 18, 0, 4, 0, 0, 0), (9, 30, 0, 3, 0, 0, 0)),
    "noisy-spine": ((80, 14, 0, 11, 0, 0, 0), (51, 21, 0, 0, 0, 0, 0)),
    "harmonic": ((75, 15, 33, 0, 0, 48, 0), (8, 55, 40, 11, 28, 0, 0)),
    "support-tree": ((258, 105, 0, 0, 0, 75, 0), (389, 146, 0, 0, 36, 0, 0)),
    "poisson": ((174, 3, 22, 0, 0, 43, 0), (44, 51, 35, 13, 18, 8, 0)),
    "poisson-mbo": ((158, 41, 11, 0, 0, 96, 0), (102, 84, 25, 0, 60, 0, 0)),
    "regularized": ((161, 31, 23, 0, 27, 0, 0), (31, 93, 15, 0, 23, 0, 0)),
    "shazoo": ((27, 21, 0, 7, 0, 0, 0), (72, 18, 0, 6, 0, 0, 0)),
    "mincut": ((31, 34, 3, 0, 0, 7, 0), (11, 46, 0, 3, 0, 1, 0)),
    "gaussian-field": ((164, 29, 22, 0, 0, 33, 0), (8, 87, 15, 8, 25, 0, 0)),
    "perceptron": ((110, 94, 27, 0, 24, 0, 0), (53, 87, 22, 0, 37, 0, 0)),
    "pounce": ((177, 83, 19, 0, 26, 0, 0), (53, 75, 22, 4, 38, 9, 0)),
    "consistency": ((188, 30, 21, 0, 0, 46, 0), (89, 17, 39, 32, 0, 45, 0)),
    "spectral-transducer": ((295, 92, 51, 22, 99, 0, 0), (66, 62, 97, 66, 0, 68, 0)),
    "p-seminorm": ((0, 250, 63, 43, 76, 0, 0), (0, 300, 2, 0, 19, 0, 0)),
}

FEW_LABELS = 0.03  # of the vertices
BLOCK = 12  # columns that the solver works on together
MOST_COLUMNS = 47  # beyond which classes may share as few as a block
AT_A_TIME = 2**25 // 5  # vertices × classes that `Auto` solves for at once, with up to five columns for a class
NEVER_LIGHTER = ("seed", "n_jobs", "priors", "features", "base_scores")  # parameters that spare no memory
ON_TREES = ("spine", "noisy-spine", "committee", "shazoo")  # these span the whole graph, a batch of edges at a time
KEEP_LABELLED = ("auto", "poisson")  # these solve for every vertex
LEANER = ("harmonic", "poisson", "committee", "spine")
ON_DASK = ("auto", "harmonic", "poisson")


class Job(NamedTuple):
    """What decides the memory. It is `factored` if labels are few, on a graph that the solver then factors."""

    vertices: int
    edges: int
    weighted: bool
    classes: int = 0
    threads: int = 1
    factored: bool = False

    @classmethod
    def of(cls, learner: "Learner", graph: Graph, labels: tuple[Rows, Array, Array] | None = None) -> "Job":
        """With `labels`, what is left to solve: the unlabelled vertices of contested components, and their edges."""
        threads = thread_count(learner.params.get("n_jobs", 1))
        factored = factors_cheaply(graph.indptr, graph.indices)
        job = cls(graph.n_vertices, graph.n_edges, graph.weights is not None, 0, threads, factored)
        if labels is None or learner.method in ON_TREES:
            return job
        problem = Problem(graph, *labels)
        labelled = np.unique(problem.rows)
        if learner.method in KEEP_LABELLED:
            factored &= learner.method == "poisson" or len(labelled) <= FEW_LABELS * job.vertices
            return job._replace(classes=problem.k, factored=factored) if problem.k else cls(0, 0, False)
        degrees = np.diff(graph.indptr)
        vertices = int(np.count_nonzero(problem.region))
        edges = int(degrees.sum(where=problem.region) // 2 - degrees[labelled].sum())
        factored &= len(labelled) <= FEW_LABELS * vertices
        return job._replace(
            vertices=vertices - len(labelled), edges=max(edges, 0), classes=problem.k, factored=factored
        )

    def terms(self, method: str) -> tuple[int, ...]:
        """Vertices, edges, weights, edges for a second thread, scores, those of a block, and those solved at once."""
        n = self.vertices
        m = min(self.edges, BATCH_ENTRIES // 2) if method in ON_TREES else self.edges
        k = self.classes if self.classes <= MOST_COLUMNS else BLOCK
        in_block = n * min(k, BLOCK)
        if method != "auto":
            return n, m, m * self.weighted, m * (self.threads > 1), n * k, in_block, 0
        return n, m, m * self.weighted, m * (self.threads > 1), n * k, min(in_block, AT_A_TIME), min(n * k, AT_A_TIME)

    def least_bytes(self, footprints: Footprints, method: str) -> int:
        if method not in footprints:
            return 0
        return sum(map(operator.mul, footprints[method][self.factored], self.terms(method)))


def require_preparing_fits(learner: "Learner", graph: Graph) -> float:
    """Raise unless the learner can be built. Returns the bytes that are free before it is."""
    method = getattr(learner, "method", "")
    if _most_bytes(method, graph) <= memory.TRIFLE:
        return np.inf
    free = memory.free_bytes()
    _refuse_beyond(free, PREPARING, learner, Job.of(learner, graph))
    return free


def require_predicting_fits(learner: "Learner", labels: tuple[Rows, Array, Array] | None = None) -> None:
    """Raise unless the learner can predict from these labels, or else from its own.

    What it holds already is part of what it needs, so the memory that was free before it was built counts.
    """
    graph = learner._built
    free = learner._free_bytes
    if free != np.inf and learner._additions is None and _most_bytes(learner.method, graph) > free:
        job = Job.of(learner, graph, labels or learner._revealed.observations())
        _refuse_beyond(max(free, memory.free_bytes()), PREDICTING, learner, job)


def _most_bytes(method: str, graph: Graph) -> int:
    """A quick bound on the footprint of any job on `graph`."""
    if graph.n_vertices + graph.n_edges < memory.TRIFLE // 10_000:
        return 0
    job = Job(graph.n_vertices, graph.n_edges, True, MOST_COLUMNS, 2)
    return max(job._replace(factored=factored).least_bytes(PREDICTING, method) for factored in (False, True))


def _refuse_beyond(free: float, footprints: Footprints, learner: "Learner", job: Job) -> None:
    """Footprints hold for the default parameters, so others get the benefit of the doubt."""
    method = getattr(learner, "method", "")
    needed = job.least_bytes(footprints, method)
    if needed <= max(free, memory.TRIFLE):
        return
    for name, parameter in inspect.signature(type(learner).__init__).parameters.items():
        if name in learner.params and name not in NEVER_LIGHTER and learner.params[name] != parameter.default:
            return
    leaner = [repr(other) for other in LEANER if 1.5 * job.least_bytes(PREDICTING, other) <= free]
    ways = [f"use the method {' or '.join(leaner)}" if leaner else "use the leanest method, 'spine' with tree='dfs'"]
    if method in ON_DASK:
        ways.append("spread the job over a cluster, with spinelearn.dask.label (--dask)")
    ways.append("keep the graph on disk, with build_graph_file (spinelearn build)")
    what = f"the method {method!r} on {learner._built.n_edges:,} edges"
    raise memory.too_large(what, needed, free, "; or ".join(ways))
