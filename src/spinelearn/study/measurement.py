"""Measure one case of a scaling study, in this process. It calls the library as a user would."""

import importlib
import json
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import numpy as np

import spinelearn
from spinelearn._utils.arrays import Array, factorize
from spinelearn._utils.checks import optional_module
from spinelearn._utils.memory import peak_bytes
from spinelearn.graph.core import Graph
from spinelearn.graph.ids import VertexIds
from spinelearn.io.formats import is_saved
from spinelearn.study.families import FAMILIES

Row = dict[str, Any]
REHEARSAL_EDGES = 300


def measure(case: Row, memory_limit: float) -> Row:
    """Time runs from the finished graph to the last prediction. Memory includes making or reading the graph.

    A tiny graph goes first, so that neither includes what is imported or set up on first use.
    """
    with _cluster(case, memory_limit) if case["workers"] else nullcontext() as client:

        def all_peaks() -> float:
            return peak_bytes() + (sum(client.run(peak_bytes).values()) if client else 0)

        if case["graph"]:
            importlib.import_module("spinelearn.io.graphs")
        with suppress(ValueError):  # the parameters may ask for more than so small a graph has
            _play(case, *FAMILIES.get(case["family"], FAMILIES["grid"])(REHEARSAL_EDGES, 0))
        base = all_peaks()
        graph, labels = _from_files(case) if case["graph"] else FAMILIES[case["family"]](case["size"], case["seed"])
        labels = labels.astype(np.min_scalar_type(-1 - int(labels.max())))
        seconds, wrong = _play(case, graph, labels)
        row = {"status": "ok", "vertices": graph.n_vertices, "edges": graph.n_edges, "seconds": seconds}
        if not math.isnan(base):
            row |= {"base_bytes": int(base), "peak_bytes": int(all_peaks())}
    if len(wrong) and (case["labels"] or not case["graph"]):
        row |= {"tested": len(wrong), "mistakes": int(wrong.sum()), "accuracy": 1 - float(wrong.mean())}
    return row


def _from_files(case: Row) -> tuple[Graph, Array]:
    """The user's graph, and each row's class or -1. Without labels, the classes are the two halves of a spine."""
    path = case["graph"]
    graph = spinelearn.load(path, mmap=True) if is_saved(path) else spinelearn.read_graph(path)
    if not case["labels"]:
        return graph, (np.argsort(spinelearn.linearize(graph)) >= graph.n_vertices // 2).astype(np.int8)
    vertices, labels = spinelearn.read_labels(case["labels"], graph=graph)
    graph = graph.with_vertices(vertices)
    classes = np.full(graph.n_vertices, -1, np.int32)
    classes[graph.ids.rows(vertices)] = factorize(labels)[0]
    return graph, classes


def _play(case: Row, graph: Graph, labels: Array) -> tuple[float, Array]:
    """The seconds, and whether each prediction that can be checked is wrong."""
    graph = Graph(graph._canonical._replace(ids=VertexIds(graph.n_vertices)))  # so that ids are rows
    params = json.loads(case["params"])
    local = {"seed": case["seed"], **params} | ({"n_jobs": case["threads"]} if case["threads"] else {})
    order = np.random.default_rng(case["seed"]).permutation(np.flatnonzero(labels >= 0).astype(np.int32))
    if case["revealed"] == "online":
        truth = labels[order]
        start = time.perf_counter()
        wrong = spinelearn.make_learner(graph, case["method"], **local).run(order, truth).wrong
        return time.perf_counter() - start, wrong
    first_of_each_class = order[np.unique(labels[order], return_index=True)[1]]
    known = np.union1d(order[: int(float(case["revealed"]) * len(order))], first_of_each_class)
    del order  # it would count towards the peak
    if case["workers"]:
        seconds, guesses = _label_on_cluster(graph, known, labels[known], case["method"], params)
    else:
        start = time.perf_counter()
        guesses = spinelearn.label(graph, known, labels[known], case["method"], **local).labels
        seconds = time.perf_counter() - start
    is_tested = labels >= 0
    is_tested[known] = False
    return seconds, np.ma.filled(guesses != labels, True)[is_tested]


@contextmanager
def _cluster(case: Row, memory_limit: float) -> Iterator[Any]:
    """A client of worker processes on this machine, which share the case's memory."""
    distributed = optional_module("distributed", "dask", "a study of workers")
    with distributed.Client(
        n_workers=case["workers"],
        threads_per_worker=case["threads"] or 1,
        memory_limit=int(memory_limit / case["workers"]),
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    ) as client:
        yield client


def _label_on_cluster(graph: Graph, known: Array, labels: Array, method: str, params: Row) -> tuple[float, Array]:
    """The seconds from when the workers have the edges, and each row's label or -1."""
    frames, distributed, on_dask = map(importlib.import_module, ("dask.dataframe", "distributed", "spinelearn.dask"))
    columns = {
        name: column for name, column in zip(("source", "target", "weight"), graph.edges()) if column is not None
    }
    edges = frames.from_dict(columns, npartitions=2 * len(distributed.get_client().nthreads())).persist()
    distributed.wait(edges)
    has_edges = graph.degrees[known] > 0  # an edge list has no other vertices
    start = time.perf_counter()
    predicted = on_dask.label(edges, known[has_edges], labels[has_edges], method, **params).compute()
    seconds = time.perf_counter() - start
    predicted = predicted.dropna(subset="label")
    guesses = np.full(graph.n_vertices, -1)
    guesses[predicted.vertex.to_numpy()] = predicted.label.to_numpy(int)
    return seconds, guesses
