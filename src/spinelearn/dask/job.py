"""From a Dask DataFrame of edges to one of predictions."""

import operator
import warnings
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from spinelearn._utils.arrays import Array, Rows, as_values, plain
from spinelearn._utils.checks import integer, option
from spinelearn._utils.memory import require_memory
from spinelearn.dask import known, methods, walk
from spinelearn.dask.edges import read_edges
from spinelearn.dask.many_classes import Sharing, merged_poisson
from spinelearn.dask.memory import CLIENT_VECTORS, Job
from spinelearn.dask.partition import Layout, lay_out
from spinelearn.dask.parts import Field, PartedGraph
from spinelearn.dask.solver import Solver
from spinelearn.dask.tasks import Tasks
from spinelearn.graph.ids import VertexIds
from spinelearn.graph.inputs import edge_columns
from spinelearn.learners.auto.auto import most_unowned
from spinelearn.learners.base.batch import paired
from spinelearn.learners.base.decision import MANY_CLASSES, are_many
from spinelearn.learners.base.many_classes.colouring import UNOWNED
from spinelearn.learners.base.results import Prediction
from spinelearn.solvers.laplacian.strategy import UNEVEN

# Each method's function, and the bytes that it keeps for each vertex and class.
METHODS = {"auto": (walk.auto, 48), "harmonic": (methods.harmonic, 16), "poisson": (methods.poisson, 24)}
# Where classes may share columns: the function for those, and how much their colouring may leave unowned.
MERGED = {"auto": (walk.merged_auto, most_unowned), "poisson": (merged_poisson, lambda _: UNOWNED)}


def label(
    edges: Any,
    vertices: Any = None,
    labels: Any = None,
    method: str = "auto",
    *,
    scores: bool = False,
    parts: int | None = None,
) -> dd.DataFrame:
    """Predict the label of every vertex of a graph whose edges are spread over a Dask cluster.

    The work is done on the current client's workers before this returns. No process holds all the edges or all the
    scores. Without a client, the parts are worked on in this process.

    Parameters
    ----------
    edges : dask.dataframe.DataFrame
        The columns source, target and perhaps weight, or others that `Graph` knows. Ids are integers or strings, and
        rows may be in any order. Repeats, directions and loops mean what they mean to `Graph.from_edges`.
    vertices : array_like of shape (m,), dict or Series, default=None
        The ids of the vertices whose labels are known. A dict or Series from vertex to label stands for `labels` too.
    labels : array_like of shape (m,), default=None
        Their classes. Like `vertices`, they may be a Dask Series, and must fit in one process.
    method : {"auto", "harmonic", "poisson"}, default="auto"
        As in `spinelearn.label`.
    scores : bool, default=False
        Whether to add each class's score, in the column score_CLASS.
    parts : int, default=None
        How many parts the graph is cut into. None means one for each thread of the workers, or more if memory is short.

    Returns
    -------
    dask.dataframe.DataFrame
        The columns vertex, label and confidence, as in `Prediction.to_frame`, with a partition for each part. Rows are
        in no particular order.

    Raises
    ------
    ValueError
        If `spinelearn.label` would refuse the edges or the labels, or if weights are more than 1e16 apart.
    MemoryError
        If the job cannot fit. The message gives the memory that it needs.

    Notes
    -----
    Systems are solved by conjugate gradients under two-level additive Schwarz, with the engine's factor on each part.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> from spinelearn.dask import label
    >>> edges = dd.from_dict({"source": [0, 1, 2], "target": [1, 2, 3]}, npartitions=2)
    >>> predicted = label(edges, [0, 3], ["a", "b"], "harmonic").compute()
    >>> predicted.sort_values("vertex").label.tolist()
    ['a', 'a', 'b', 'b']
    """
    return Run(edges, vertices, labels, method, parts).frame(scores)


class Run:
    """One job, solved. `graph` and `solvers` tell what it took. If `add_isolated`, labels may name new vertices."""

    def __init__(
        self, edges: Any, vertices: Any, labels: Any, method: str, parts: int | None = None, add_isolated: bool = False
    ) -> None:
        score, score_bytes = METHODS[option("method", method, METHODS)]
        if not isinstance(edges, dd.DataFrame):
            raise TypeError(f"edges must be a Dask DataFrame, not {type(edges).__name__}: or use spinelearn.label")
        edges = edges[edge_columns(edges._meta, list(edges.columns))]
        n_parts = None if parts is None else integer("parts", parts, 1)
        vertices, labels = _in_memory(vertices, labels)
        self._tasks = tasks = Tasks()
        job = Job(len(edges), weighted=len(edges.columns) > 2)
        job.require_fit(tasks)

        self._ids, blocks = read_edges(tasks, edges, vertices if add_isolated else None)
        checked = tasks.submit(0, known.checked_labels, self._ids, vertices, labels)
        n, self.labels = tasks.gather([tasks.submit(0, operator.attrgetter("n"), self._ids), checked])
        _warn_of_one_class(self.labels.classes)
        k = len(self.labels.classes)
        may_share = method in MERGED and are_many(k, n)
        self._job = job._replace(vertices=n)
        self._plan_for(MANY_CLASSES if may_share else k, score_bytes)
        if method == "auto":
            what = f"the client of the method 'auto' on {n:,} vertices"
            require_memory(what, CLIENT_VECTORS * n, "the methods 'harmonic' and 'poisson' keep nothing there")

        n_parts = min(n_parts or self._job.count_parts(tasks), n)
        self._layout = lay_out(tasks, blocks, n, n_parts)
        located = tasks.submit(0, known.located, checked, self._layout)
        self.graph = graph = PartedGraph(tasks, blocks, self._layout, n_parts)
        positions, label_groups, tally = tasks.gather(located)
        group = tasks.map(tally.groups, graph.component)
        given = graph.deal(positions, self.labels.codes)

        self.solvers: list[Solver] = []
        problem = methods.Problem(graph, self.labels, positions, label_groups, tally, group, given, self._solver)
        if not tally.contested.any():
            scores = [np.zeros((1, 1))] * n_parts
            scales = np.ones(len(tally.counts))
        else:
            if may_share and (method != "poisson" or graph.lightest >= 1 / UNEVEN):
                score_merged, unowned = MERGED[method]
                if sharing := Sharing.of(problem, unowned):
                    self._plan_for(sharing.merged.k, score_bytes)
                    self._answers = sharing.decided(*score_merged(sharing))
                    return
            self._plan_for(k, score_bytes)
            scores, scales = score(problem)
        self._answers = tasks.map(known.decided, scores, group, given, tally=tally, scales=scales)

    def _plan_for(self, columns: int, score_bytes: int) -> None:
        self._job._replace(scores=8 * columns).require_fit(self._tasks)  # Dask can spill all other fields to disk
        self._job = self._job._replace(scores=score_bytes * columns)

    def _solver(self, graph: PartedGraph, excess: Field | None, free: Field) -> Solver:
        self.solvers.append(Solver(graph, excess, free, *self._job.solver_options(self._tasks)))
        return self.solvers[-1]

    def frame(self, scores: bool) -> dd.DataFrame:
        tasks = self._tasks
        ids = [tasks.submit(0, _ids_of_part, self._ids, self._layout, p) for p in range(len(self._answers))]
        frames = tasks.map(_frame, ids, self._answers, classes=self.labels.classes, scores=scores)
        empty = tasks.gather(tasks.map(pd.DataFrame.head, frames, n=0))[0]
        with dask.config.set({"dataframe.convert-string": False}):  # which would turn any object into text
            return dd.from_delayed(frames if tasks.client else list(map(dask.delayed, frames)), empty)


def _in_memory(vertices: Any, labels: Any) -> tuple[Array, Array]:
    if dask.is_dask_collection(vertices) or dask.is_dask_collection(labels):
        vertices, labels = dask.compute(vertices, labels, traverse=False)
    vertices, labels = paired(vertices, labels)
    labels = as_values(labels, "labels")
    if not len(labels):
        raise ValueError("no labels were given: at least one vertex needs a label")
    return as_values(vertices, "vertices"), labels


def _warn_of_one_class(classes: Array) -> None:
    if len(classes) == 1:
        message = f"all labels are {plain(classes[0])!r}, so every vertex that they reach gets that class"
        warnings.warn(message, stacklevel=4)


def _ids_of_part(ids: VertexIds, layout: Layout, p: int) -> Array:
    return ids.take(layout.row[layout.bounds[p] : layout.bounds[p + 1]])


def _frame(ids: Array, answer: tuple[Rows, Any], classes: Array, with_scores: bool) -> pd.DataFrame:
    prediction = Prediction(ids, classes, *answer)
    labels = pd.array(classes).take(prediction.codes, allow_fill=True)  # of one type in all parts
    columns = {"vertex": ids, "label": labels, "confidence": prediction.confidence}
    if with_scores:
        for name, scores in zip(classes.tolist(), prediction.scores.T):
            columns[f"score_{name}"] = np.where(prediction.codes < 0, np.nan, scores)
    return pd.DataFrame(columns)
