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
    "auto": ((11, 0, 0, 0, 0, 0, 0), (7, 0, 0, 0, 0, 0, 0)),
    "committee": ((30, 27, 1, 0, 0, 0), (91, 18, 0, 0, 0, 0)),
    "spine": ((51, 12, 0, 0, 0, 0), (19, 19, 0, 0, 0, 0)),
    "noisy-spine": ((50, 11, 0, 0, 0, 0), (19, 18, 0, 0, 0, 0)),
    "harmonic": ((11, 0, 0, 0, 0, 0), (11, 0, 0, 0, 0, 0)),
    "support-tree": ((3, 18, 1, 0, 0, 0), (21, 17, 0, 0, 0, 0)),
    "poisson": ((12, 0, 0, 0, 0, 0), (11, 0, 0, 0, 0, 0)),
    "poisson-mbo": ((12, 0, 0, 0, 0, 0), (10, 0, 0, 0, 0, 0)),
    "regularized": ((13, 0, 0, 0, 0, 0), (10, 0, 0, 0, 0, 0)),
    "shazoo": ((30, 13, 0, 0, 0, 0), (59, 10, 0, 1, 0, 0)),
    "mincut": ((3, 0, 0, 0, 0, 0), (3, 0, 0, 0, 0, 0)),
    "gaussian-field": ((12, 0, 0, 0, 0, 0), (10, 0, 0, 0, 0, 0)),
    "perceptron": ((19, 0, 0, 0, 0, 0), (17, 1, 0, 0, 0, 0)),
    "pounce": ((26, 0, 0, 0, 0, 0), (12, 3, 0, 0, 0, 0)),
    "consistency": ((12, 0, 0, 0, 0, 0), (10, 0, 0, 0, 0, 0)),
    "spectral-transducer": ((13, 0, 0, 0, 0, 0), (10, 1, 0, 0, 0, 0)),
    "p-seminorm": ((36, 3, 2, 0, 0, 0), (54, 0, 0, 0, 0, 0)),
}
PREDICTING: Footprints = {
    "auto": ((74, 7, 13, 16, 18, 7, 0), (18, 51, 18, 8, 20, 11, 4)),
    "committee": ((62, 25, 1, 0, 0, 0), (84, 23, 3, 0, 0, 0)),
    "spine": ((46, 11, 1, 0, 0, 0), (18, 16, 1, 0, 0, 0)),
    "noisy-spine": ((63, 8, 0, 2, 0, 0), (49, 11, 0, 0, 0, 0)),
    "harmonic": ((55, 4, 32, 1, 0, 48), (0, 45, 36, 8, 12, 18)),
    "support-tree": ((217, 61, 1, 0, 0, 69), (369, 98, 0, 0, 32, 0)),
    "poisson": ((49, 0, 20, 0, 0, 46), (8, 42, 22, 7, 0, 31)),
    "poisson-mbo": ((123, 7, 14, 0, 32, 43), (58, 55, 14, 0, 63, 0)),
    "regularized": ((64, 0, 21, 0, 0, 38), (0, 69, 9, 0, 2, 21)),
    "shazoo": ((27, 13, 1, 0, 0, 0), (74, 6, 0, 4, 0, 0)),
    "mincut": ((25, 11, 0, 0, 0, 0), (3, 29, 3, 0, 0, 1)),
    "gaussian-field": ((54, 0, 21, 0, 0, 37), (34, 24, 15, 0, 23, 0)),
    "perceptron": ((131, 45, 22, 0, 34, 0), (27, 54, 19, 0, 29, 6)),
    "pounce": ((192, 37, 21, 0, 36, 0), (49, 30, 23, 6, 43, 0)),
    "consistency": ((67, 0, 22, 0, 0, 46), (67, 0, 27, 16, 0, 42)),
    "spectral-transducer": ((215, 32, 46, 28, 89, 0), (49, 7, 95, 63, 0, 65)),
    "p-seminorm": ((0, 76, 6, 0, 43, 0), (0, 83, 13, 27, 15, 0)),
}

FEW_LABELS = 0.03  # of the vertices
BLOCK = 12  # columns that the solver works on together
MOST_COLUMNS = 47  # beyond which classes may share as few as a block
MOST_VIEWS = 6
NEVER_LIGHTER = ("seed", "n_jobs", "priors", "features", "base_scores")  # parameters that spare no memory
ON_TREES = ("spine", "noisy-spine", "committee", "shazoo")  # these span the whole graph, a batch of edges at a time
# These solve for the labelled vertices too. Each has its own share of labels that counts as few off meshes.
KEEP_LABELLED = {"auto": 0.0025, "poisson": 1}
LEANER = ("harmonic", "poisson", "committee", "spine")
ON_DASK = ("auto", "harmonic", "poisson")


class Layout(NamedTuple):
    """`Auto` holds each score in so many `views`, in `double` precision or single, and solves for `columns` at once."""

    views: int = 1
    columns: int = 1
    double: bool = False
    mesh: bool = False


class Job(NamedTuple):
    """What decides the memory. It is `factored` if labels are few, on a graph that the solver then factors."""

    vertices: int
    edges: int
    weighted: bool
    classes: int = 0
    threads: int = 1
    factored: bool = False
    layout: Layout = Layout()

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
            if not problem.k:
                return cls(0, 0, False)
            layout = learner._layout(problem)
            factored &= len(labelled) <= (FEW_LABELS if layout.mesh else KEEP_LABELLED[learner.method]) * job.vertices
            return job._replace(classes=problem.k, factored=factored, layout=layout)
        degrees = np.diff(graph.indptr)
        vertices = int(np.count_nonzero(problem.region))
        edges = int(degrees.sum(where=problem.region) // 2 - degrees[labelled].sum())
        factored &= len(labelled) <= FEW_LABELS * vertices
        return job._replace(
            vertices=vertices - len(labelled), edges=max(edges, 0), classes=problem.k, factored=factored
        )

    def terms(self, method: str) -> tuple[int, ...]:
        """Vertices, edges and weights; then edges for a second thread, scores, and the scores of a block.

        For `Auto` the last are its scores, those of a block, and those of all views, off meshes and on them.
        """
        n = self.vertices
        m = min(self.edges, BATCH_ENTRIES // 2) if method in ON_TREES else self.edges
        k = self.classes if self.classes <= MOST_COLUMNS else BLOCK
        if method != "auto":
            return n, m, m * self.weighted, m * (self.threads > 1), n * k, n * min(k, BLOCK)
        views, columns, double, mesh = self.layout
        scores = n * k * (1 + double)
        in_block = n * min(columns, BLOCK) * (k > 0)
        return n, m, m * self.weighted, scores, in_block, scores * views * (not mesh), scores * views * mesh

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
    job = Job(graph.n_vertices, graph.n_edges, True, MOST_COLUMNS, 2, layout=Layout(MOST_VIEWS, BLOCK, True))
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
