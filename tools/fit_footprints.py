"""Measure the memory of methods, and write learners/base/footprints.py: `python tools/fit_footprints.py [METHOD ...]`.

A footprint is the linear form that comes closest to the measured peaks from below, less a margin. With `--check`,
nothing is written, and the footprints are compared with the peaks on other graphs. It needs Linux with glibc.
"""

import ctypes
import gc
import multiprocessing
import re
import sys
from functools import cache
from pathlib import Path

import numpy as np
from scipy.optimize import linprog

import spinelearn as sl
from spinelearn._utils.memory import _status, peak_bytes
from spinelearn.learners.auto import folds, walk
from spinelearn.learners.base import footprints
from spinelearn.study.families import FAMILIES

MARGIN = 0.88
M_MMAP_THRESHOLD = -3  # of glibc's mallopt
SHAPES = FAMILIES | {"dense": lambda m, seed: sl.generators.block_model([m // 80] * 4, 2800 / m, 130 / m, seed)}
# Whether weighted, the classes, the share that is labelled, and the threads.
VARIANTS = [(False, 2, 0.002, 2), (True, 2, 0.029, 1), (True, 4, 0.002, 2), (False, 16, 0.029, 1), (False, 3, 0.2, 2)]
FITTED_SHAPES = ("path", "tree", "grid", "knn", "power-law", "dense")
FITTED = [(shape, *variant) for shape in FITTED_SHAPES for variant in VARIANTS]
OTHER_VARIANTS = [(False, 3, 0.01, 2), (True, 7, 0.05, 2)]
CHECKED = [
    (shape, *variant) for shape in ("octopus", "grid-3d", "cylinder", "block-model") for variant in OTHER_VARIANTS
]
QUICK = ("auto", "harmonic", "poisson", *footprints.ON_TREES)


@cache
def graph_of(shape, m, weighted):
    graph, _ = SHAPES[shape](m, 0)
    a, b, _ = graph.edges()
    weights = np.random.default_rng(0).uniform(1, 2, len(a)) if weighted else None
    graph = sl.Graph.from_edges(a, b, weights, range(graph.n_vertices))
    graph.components, graph.degrees  # noqa: B018 (an earlier job may have paid for these)
    return graph


def peak_of_data():
    """Without the code, which a new process maps in as it goes, and which does not grow with the job."""
    return peak_bytes() - _status("RssFile")


def peaks(method, graph, n_classes, labelled, threads, width=None):
    """The job of building the learner, with its terms and its bytes; and the same for predicting with it.

    With a `width`, `Auto` works as on a huge graph, where it solves for that many columns at a time.
    """
    sl.label(graph_of("grid", 2000, True), [0, 9], [0, 1], method)  # so that loading code does not count
    gc.collect()  # garbage that was freed during the job would hide part of its peak
    if width:
        walk.HUGE = folds.BUDGET = 0
        walk.AT_A_TIME = width * graph.n_vertices
    # A method that trains as it learns grows with its labels.
    n_known = 0 if method not in QUICK and sl.METHODS[method].traits.depends_on_order else labelled * graph.n_vertices
    known = np.sort(np.random.default_rng(0).choice(graph.n_vertices, max(int(n_known), n_classes), replace=False))
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_THRESHOLD, 2**15)  # so that arrays go back to the system at once, as those of a large job do
    libc.malloc_trim(0)
    np._core.multiarray._set_madvise_hugepage(False)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = peak_of_data()
    learner = sl.make_learner(graph, method, n_jobs=threads)
    preparing = peak_of_data() - before
    learner.learn_many(known, np.arange(len(known)) * n_classes // len(known))
    learner.predict_many()
    predicting = peak_of_data() - before
    jobs = footprints.Job.of(learner, graph), footprints.Job.of(learner, graph, learner._revealed.observations())
    return [(job, job.terms(method), peak) for job, peak in zip(jobs, (preparing, predicting))]


def measure(method, m, shape, weighted, *variant):
    """`peaks`, in a process of its own."""
    graph = graph_of(shape, m, weighted)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(peaks, (method, graph, *variant))


def footprint(samples):
    """Raise the least share of a peak that is foreseen, and then the mean share, with none above 1."""
    shares = np.array([np.array(terms) / max(peak, 4096) for _, terms, peak in samples])
    count = len(shares)
    bounds = [(0, None if used else 0) for used in shares.any(axis=0)] + [(0, 1)]
    limits = np.block([[shares, np.zeros((count, 1))], [-shares, np.ones((count, 1))]])
    found = linprog(-np.append(shares.mean(axis=0), 1), limits, np.repeat([1, 0], count), bounds=bounds).x
    return tuple(int(MARGIN * bytes_each) for bytes_each in found[:-1])


def report(method, runs):
    tables = footprints.PREDICTING[method]
    shares = [np.dot(tables[job.factored], terms) / peak for _, (job, terms, peak) in runs]
    print(f"{method:20}{min(shares):.0%} to {max(shares):.0%} of the peak, median {np.median(shares):.0%}", flush=True)


def fit(method, m):
    cases = list(FITTED)
    if method == "auto":  # which is leanest with few labels on a thin mesh, and economises on huge graphs
        cases += [(shape, False, 2, 0.0001, 2) for shape in (*FITTED_SHAPES, "cylinder")]
        cases += [(*case, width) for case in cases if case[2] <= 4 for width in (1, footprints.BLOCK)]
    runs = [measure(method, m, *case) for case in cases]
    tables = footprints.PREPARING, footprints.PREDICTING
    for table, samples in zip(tables, zip(*runs)):
        table[method] = tuple(
            footprint([x for x in samples if x[0].factored == factored]) for factored in (False, True)
        )
    lines = iter("".join(f'    "{name}": {numbers},\n' for name, numbers in table.items()) for table in tables)
    path = Path(footprints.__file__)
    path.write_text(re.sub(r"(?s)= \{.*?\}", lambda _: f"= {{\n{next(lines)}}}", path.read_text(), count=2))
    return runs


if __name__ == "__main__":
    for method in [name for name in sys.argv[1:] if name != "--check"] or list(footprints.PREDICTING):
        m = 400_000 if method in QUICK else 20_000 if method == "p-seminorm" else 100_000
        if "--check" in sys.argv:
            report(method, [measure(method, 2 * m, *case) for case in CHECKED])
        else:
            report(method, fit(method, m))
