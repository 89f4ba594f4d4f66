"""Every method through every interface at three sizes, on a family that nothing was tuned to; and Ctrl-C's delay."""

import signal
import subprocess
import sys
import time
from functools import cache

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from networkx.algorithms import node_classification
from report import duration, table, versus
from sklearn import semi_supervised
from workloads import pick

import spinelearn as sl
import spinelearn.node_classification
import spinelearn.semi_supervised

SIZES = [10**2, 10**4, 10**6]
SLOW = {"perceptron": 10**4, "pounce": 10**4, "p-projection": 10**2}  # a solve or more for each mistake


@cache
def small_world(n):
    """A ring with edges to the next 1, 2 and 5, of which one in fifty is rewired. Three arcs are the classes."""
    rng, source = np.random.default_rng(0), np.tile(np.arange(n), 3)
    target = np.where(rng.random(3 * n) < 0.02, rng.integers(n, size=3 * n), (source + np.repeat([1, 2, 5], n)) % n)
    labels = np.arange(n) * 3 // n
    return (
        sp.csr_matrix(sl.Graph.from_edges(source, target, rng.uniform(0.5, 2, 3 * n)).adjacency),
        labels,
        pick(labels, 0.01),
    )


def longest_deafness(job):
    """Runs `job` under a timer, and returns the longest time for which no signal handler ran."""
    heard = [time.perf_counter()]
    before = signal.signal(signal.SIGALRM, lambda *_: heard.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    try:
        job()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    return np.diff([*heard, time.perf_counter()]).max()


JOBS = {
    f"`{method}`": lambda W, y, known, method=method: sl.label(W, known, y[known], method) for method in sl.METHODS
} | {
    "`interpolate`, p = 1.5": lambda W, y, known: sl.interpolate(W, known, y[known], 1.5),
    "`resistance`, 10 pairs": lambda W, y, known: sl.resistance(W, np.arange(10), np.arange(10) + len(y) // 2),
    "`Committee.run`": lambda W, y, known: sl.Committee(W).run(
        np.arange(len(y)) * 7919 % len(y), y[np.arange(len(y)) * 7919 % len(y)]
    ),
}


@pytest.mark.parametrize(("job", "n"), [(job, n) for n in SIZES for job in JOBS if n <= SLOW.get(job.strip("`"), n)])
def test_call(measure, job, n):
    problem = small_world(n)
    deafness = measure(
        f"call: {job}", n, lambda: longest_deafness(lambda: JOBS[job](*problem)), rounds=1 if n > 10**5 else 3
    )
    measure.note(deafness=float(deafness))
    assert deafness > 0


@pytest.mark.parametrize("n", SIZES)
def test_command(measure, tmp_path, n):
    matrix, labels, known = small_world(n)
    upper = sp.triu(matrix, format="coo")
    lines = map("{} {} {:.4f}\n".format, upper.row.tolist(), upper.col.tolist(), upper.data.tolist())
    (tmp_path / "edges.txt").write_text("".join(lines))
    np.savetxt(tmp_path / "labels.txt", np.column_stack([known, labels[known]]), fmt="%d")
    command = [sys.executable, "-m", "spinelearn", "label", "edges.txt", "labels.txt", "-o", "out.csv"]
    assert (
        measure("call: `spinelearn label`", n, lambda: subprocess.run(command, cwd=tmp_path), rounds=1).returncode == 0
    )


@pytest.mark.parametrize("ours", [True, False])
@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize(
    "name", ["harmonic_function", "local_and_global_consistency", "LabelPropagation", "LabelSpreading"]
)
def test_drop_in(measure, name, n, ours):
    if (name, n, ours) == ("harmonic_function", 10**6, False):
        pytest.skip("networkx raises MemoryError: it fills the labelled rows densely")
    matrix, labels, known = small_world(n)
    if name[0].islower():
        graph, module = nx.from_scipy_sparse_array(matrix), sl.node_classification if ours else node_classification
        nx.set_node_attributes(graph, dict(zip(known.tolist(), labels[known].tolist())), "label")
        contender, job = "networkx", lambda: getattr(module, name)(graph)
    else:
        X = np.random.default_rng(0).normal(size=(n, 4)) + 2 * labels[:, None]
        y, model = (
            np.where(np.isin(np.arange(n), known), labels, -1),
            getattr(sl.semi_supervised if ours else semi_supervised, name),
        )
        contender, job = "scikit-learn", lambda: model("knn").fit(X, y).transduction_
    group, rounds = f"drop-in: `{name}`, {n:,} vertices", 1 if n > 10**5 else 5
    assert len(measure(group, "spinelearn" if ours else contender, job, rounds=rounds)) == n


def tables(results):
    rows = [
        [
            group.removeprefix("call: "),
            *(duration(e[n]["seconds"]) if n in e else "" for n in SIZES),
            duration(max(x["deafness"] for x in e.values())) if "deafness" in e[SIZES[0]] else "",
        ]
        for group, e in results.items()
        if group.startswith("call")
    ]
    return {
        "wide": table(["1% labelled", *(f"{n:,} vertices" for n in SIZES), "longest delay of Ctrl-C"], rows),
        "wide drop-in": versus(results, "drop-in: "),
    }
