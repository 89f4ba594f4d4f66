"""Measure the memory of every method, and write learners/base/footprints.py: `python tools/fit_footprints.py`.

A footprint is the linear form that comes closest to the measured peaks from below, less a margin. It needs Linux, and
NUMPY_MADVISE_HUGEPAGE=0 makes the peaks finer.
"""

import ctypes
import multiprocessing
import re
import sys
from functools import cache
from pathlib import Path

import numpy as np
from scipy.optimize import linprog

import spinelearn as sl
from spinelearn._utils.memory import peak_bytes
from spinelearn.learners.base import footprints
from spinelearn.learners.base.problem import Problem
from spinelearn.study.families import FAMILIES

MARGIN = 0.8
LABELLED = 0.03
SHAPES = {name: FAMILIES[name] for name in ("tree", "grid", "power-law")} | {
    "dense": lambda m, seed: sl.generators.block_model([m // 80] * 4, 2800 / m, 130 / m, seed)
}
VARIANTS = [(False, 2), (True, 2), (False, footprints.MOST_COLUMNS)]  # whether weighted, and the classes
QUICK = ("auto", "harmonic", "support-tree", "poisson", "poisson-mbo", "regularized", *footprints.IN_BATCHES)


@cache
def graph_of(shape, m, weighted):
    graph, _ = (FAMILIES | SHAPES)[shape](m, 0)
    a, b, _ = graph.edges()
    weights = np.random.default_rng(0).uniform(1, 2, len(a)) if weighted else None
    return sl.Graph.from_edges(a, b, weights, range(graph.n_vertices))


def peaks(method, graph, n_classes):
    """The bytes that building the learner takes, and that predicting takes with it; and the `terms` of each."""
    sl.label(graph_of("grid", 2000, True), [0, 9], [0, 1], method)  # so that imports do not count
    # With many labels, systems need no factor. A method that trains as it learns grows with them instead.
    n_known = n_classes if sl.METHODS[method].traits.depends_on_order else int(LABELLED * graph.n_vertices)
    known = np.random.default_rng(0).choice(graph.n_vertices, n_known, replace=False)
    graph.components, graph.degrees  # noqa: B018 (an earlier job may have paid for these)
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = peak_bytes()
    learner = sl.make_learner(graph, method, n_jobs=1)
    preparing = peak_bytes() - before
    learner.learn_many(known, np.arange(len(known)) % n_classes)
    learner.predict_many()
    predicting = peak_bytes() - before
    whole = footprints.terms(graph.n_vertices, graph.n_edges, graph.weights is not None, 0)
    return (whole, preparing), (footprints.open_terms(Problem(graph, *learner._revealed.observations())), predicting)


def in_child(*arguments):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(peaks, arguments)


def footprint(method, samples):
    sizes = np.array([size for size, _ in samples], float)
    measured = np.array([max(peak, 1) for _, peak in samples])
    shares = sizes / measured[:, None]
    bounds = [(0, None if used else 0) for used in sizes.any(axis=0)]
    found = np.floor(MARGIN * linprog(-shares.sum(axis=0), shares, np.ones(len(shares)), bounds=bounds).x)
    print(f"{method:15}{found} is {min(shares @ found):.0%} to {max(shares @ found):.0%} of the peak", flush=True)
    return tuple(map(int, found))


if __name__ == "__main__":
    path = Path(footprints.__file__)
    tables = footprints.PREPARING, footprints.PREDICTING
    for method in sys.argv[1:] or list(footprints.PREDICTING):
        m = 400_000 if method in QUICK else 20_000 if method == "p-seminorm" else 100_000
        runs = [in_child(method, graph_of(shape, m, weighted), k) for shape in SHAPES for weighted, k in VARIANTS]
        for table, samples in zip(tables, zip(*runs)):
            table[method] = footprint(method, samples)
        lines = iter("".join(f'    "{name}": {numbers},\n' for name, numbers in table.items()) for table in tables)
        path.write_text(
            re.sub(r"(?s)= \{.*?\}", lambda _, lines=lines: f"= {{\n{next(lines)}}}", path.read_text(), count=2)
        )
