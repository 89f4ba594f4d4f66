"""How each stage of the default path scales with cores: measured on two, and counted for eight."""

from functools import cache, partial

import numpy as np
import pytest
from cores import scaling
from report import duration, table, times
from workloads import load, pick

import spinelearn as sl
from spinelearn.solvers.laplacian import preconditioners
from spinelearn.solvers.laplacian.engine import Accuracy, Engine
from spinelearn.solvers.laplacian.sddm import SDDM

GRAPHS = ["grid 1000²", "3-d kNN, 300,000", "power law, 500,000", "power law, 100,000, weights over 10¹²"]


@cache
def problem(name):
    """A graph, its Laplacian with ten vertices of each class grounded, and a right-hand side."""
    adjacency, labels = load(name)
    graph = sl.Graph(adjacency)
    excess = np.zeros(len(labels))
    excess[pick(labels, 10)] = 1
    return graph, SDDM.of(graph, excess), (excess * np.cos(np.arange(len(labels))))[:, None]


def building(name):
    source, target, weight = problem(name)[0].edges()
    order = np.random.default_rng(0).permutation(len(source))
    edges = source[order].astype(int), target[order].astype(int), None if weight is None else weight[order]
    return lambda threads: sl.Graph.from_edges(*edges, n_jobs=threads)


def trees(name):
    return lambda threads: sl.Committee(problem(name)[0], n_jobs=threads)


def one_spine(name):
    return lambda threads: sl.Spine(problem(name)[0], n_jobs=threads)


def factor(name):
    """From rows in their final order: the search that may come before is counted in the whole solve."""
    strategy = Engine(problem(name)[1])._strategy
    return partial(
        preconditioners.cholesky, strategy._localised(strategy.ordered), 1, strategy.uneven, 0, sparing=strategy.is_mesh
    )


def sweeps(name):
    _, matrix, side = problem(name)
    engines = {threads: Engine(matrix, threads) for threads in (1, 2, 8)}
    for engine in engines.values():
        engine.solve(side, Accuracy(residual=0.5))  # which builds the preconditioner
    return lambda threads: engines[threads].solve(side, Accuracy(residual=1e-8))


def whole_solve(name):
    _, matrix, side = problem(name)
    return lambda threads: Engine(matrix, threads).solve(side, Accuracy(residual=1e-8))


def whole_auto(name):
    """From a SciPy matrix and 1% of the labels."""
    adjacency, labels = load(name)
    known = pick(labels, 0.01)
    return lambda threads: sl.label(adjacency, known, labels[known], n_jobs=threads)


def neighbours(name):
    n, dimension = {"300,000 × 3": (300_000, 3), "50,000 × 64": (50_000, 64)}[name]
    rng = np.random.default_rng(0)
    points = rng.random((n, min(dimension, 12))) @ rng.normal(size=(min(dimension, 12), dimension))
    return lambda threads: sl.knn_graph(points, 10, n_jobs=threads)


STAGES = {
    "building the graph": (building, GRAPHS[:3]),
    "trees": (trees, GRAPHS[:3]),
    "one spine": (one_spine, GRAPHS[:3]),
    "factor": (factor, GRAPHS),
    "sweeps": (sweeps, GRAPHS),
    "whole solve": (whole_solve, GRAPHS),
    "whole `Auto`": (whole_auto, GRAPHS[:3]),
    "neighbours": (neighbours, ["300,000 × 3", "50,000 × 64"]),
}


@pytest.mark.parametrize(("stage", "name"), [(stage, name) for stage, (_, names) in STAGES.items() for name in names])
def test_scaling(measure, stage, name):
    job = STAGES[stage][0](name)
    facts = measure(stage, name, lambda: scaling(job), rounds=1)
    measure.note(**facts)
    assert facts["chain"] <= facts["work"]


def tables(results):
    header = [
        "stage",
        "input",
        "one thread",
        "two threads, measured",
        "two separate jobs, measured",
        "work",
        "longest chain",
        "work ÷ chain, counted",
        "one thread ÷ chain",
    ]
    rows = [
        [
            stage,
            name,
            duration(e["one"]),
            times(e["one"] / e["two"]),
            times(2 * e["one"] / e["pair"]),
            duration(e["work"]),
            duration(e["chain"]),
            times(e["work"] / e["chain"]),
            times(e["one"] / e["chain"]),
        ]
        for stage, entries in results.items()
        for name, e in entries.items()
    ]
    return {"cores": table(header, rows)}
