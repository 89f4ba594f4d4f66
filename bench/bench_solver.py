"""Laplacian systems: set-up plus solve to a relative residual of 1e-8, beside every rival."""

import subprocess
import sys
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
from report import duration, figure, table, times, versus
from scipy.sparse.linalg import LinearOperator, cg
from workloads import load, pick

import spinelearn as sl
from spinelearn import reference

RTOL = 1e-8
MESHES = ["grid 70²", "grid 1000²", "grid 80³", "3-d kNN, 300,000", "grid 500², weights over 10¹²", "pavia_grid"]
OTHERS = ["8-d kNN, 100,000", "power law, 500,000", "power law, 100,000, weights over 10¹²"]
REAL = ["pubmed", "facebook_pages", "tolokers", "mnist_10nn"]
UNTUNED = ["5-d kNN, 200,000", "twitch_engb", "deezer_europe"]
CASES = [(name, 10) for name in MESHES + OTHERS + REAL + UNTUNED] + [
    (name, 0.2) for name in ("grid 1000²", "mnist_10nn", "pubmed")
]
CASES.append(("grid 2200²", 10))


@cache
def system(name, budget):
    """The harmonic system for `pick`'s labels, with ten random sets of boundary values."""
    adjacency, labels = load(name)
    known = pick(labels, budget)
    free = np.setdiff1d(np.arange(len(labels)), known)
    matrix = sp.csr_matrix(sp.csgraph.laplacian(adjacency).tocsr()[free][:, free])
    matrix.sort_indices()
    return matrix, adjacency[free][:, known] @ np.random.default_rng(0).normal(size=(len(known), 10))


def by_cg(matrix, sides, preconditioner, limit=1000):
    return np.column_stack([cg(matrix, b, rtol=RTOL, M=preconditioner, maxiter=limit)[0] for b in sides.T])


def scipy_cg(matrix, sides):
    scale = 1 / matrix.diagonal()
    return by_cg(matrix, sides, LinearOperator(matrix.shape, lambda r: scale * r, dtype=float), 500)


def approx_chol(matrix, sides):
    factor = pytest.importorskip("approx_chol").factorize(matrix)
    return by_cg(matrix, sides, LinearOperator(matrix.shape, lambda r: factor.solve(r)[: len(r)], dtype=float))


def apxchol(matrix, sides):
    solver = pytest.importorskip("apxchol").factorize(matrix, keep_factor=False)
    return np.column_stack([solver.solve(np.ascontiguousarray(b), rtol=RTOL).x for b in sides.T])


def pyamg(matrix, sides):
    return by_cg(matrix, sides, pytest.importorskip("pyamg").ruge_stuben_solver(matrix).aspreconditioner(), 100)


def ours(matrix, sides):
    return sl.LaplacianSolver(matrix).solve(sides, RTOL)


def twin(matrix, sides):
    return reference.LaplacianSolver(matrix).solve(sides, RTOL)


SOLVERS = {"spinelearn": ours, "SciPy CG": scipy_cg, "approx-chol": approx_chol, "apxchol": apxchol, "PyAMG": pyamg}


def entered(name, budget, columns, contender):
    """Leave out a rival only where it has no chance: multigrid fills in off meshes, and Jacobi stalls on them."""
    if contender == "PyAMG":
        return name in MESHES or name.startswith("grid") or (name in ("pubmed", "mnist_10nn") and columns == 1)
    if contender == "SciPy CG":
        return budget == 0.2 or not (name.startswith(("grid 1000", "grid 2200", "pavia")) or "10¹²" in name)
    return contender != "reference" or (name in ("grid 70²", "pubmed") and budget == 10 and columns == 1)


@pytest.mark.parametrize(
    ("name", "budget", "columns", "contender"),
    [
        (name, budget, columns, contender)
        for name, budget in CASES
        for columns in ((1,) if name == "grid 2200²" else (1, 10))
        for contender in [*SOLVERS, "reference"]
        if entered(name, budget, columns, contender)
    ],
)
def test_solve(measure, name, budget, columns, contender):
    matrix, sides = system(name, budget)
    sides, solve = np.ascontiguousarray(sides[:, :columns]), SOLVERS.get(contender, twin)
    group = f"{columns}: {name}" + (", 20% labelled" if budget == 0.2 else "")
    size = matrix.nnz * columns * (100 if contender == "reference" else 1)
    x = measure(group, contender, lambda: solve(matrix, sides), rounds=5 if size < 5e5 else 2 if size < 1e7 else 1)
    converged = bool((((matrix @ x - sides) ** 2).sum(axis=0) <= (2 * RTOL) ** 2 * (sides**2).sum(axis=0)).all())
    measure.note(converged=converged)
    assert converged or contender != "spinelearn"


MEMORY = """
import pickle, re, sys, timeit, numpy as np, spinelearn as sl
def kilobytes(field): return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
graph, b = pickle.load(sys.stdin.buffer)
open("/proc/self/clear_refs", "w").write("5")
def solve(): sl.LaplacianSolver(graph, excess=b).solve(b * np.cos(np.arange(len(b))))
def least(job, rounds): return min(timeit.repeat(job, number=1, repeat=rounds))
before, first = kilobytes("VmRSS"), least(solve, 1)
peak, matrix = 1024 * (kilobytes("VmHWM") - before), graph.adjacency
print(peak, first, least(solve, 2), least(lambda: matrix @ b, 5))
"""
SCALING = {
    "grid": lambda scale: sl.generators.grid(*[int(700 * scale**0.5)] * 2),
    "3-d grid": lambda scale: sl.generators.grid(*[round(70 * scale ** (1 / 3))] * 3),
    "power law": lambda scale: sl.generators.power_law(170_000 * scale),
}


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
@pytest.mark.parametrize("scale", [1, 10])
@pytest.mark.parametrize("family", SCALING)
def test_memory_and_growth(measure, family, scale):
    import pickle

    graph, labels = SCALING[family](scale)
    excess = np.zeros(len(labels))
    excess[pick(labels, 10)] = 1
    data = pickle.dumps((graph, excess))
    run = lambda: subprocess.run([sys.executable, "-c", MEMORY], input=data, capture_output=True, check=True)  # noqa: E731
    runs = [run(), run(), measure(f"growth: {family}", scale, run, rounds=1)]
    peak, seconds, again, product = np.min([list(map(float, done.stdout.split())) for done in runs], axis=0)
    blocks = 6 * 8 * len(labels)  # b, x, and the four vectors of conjugate gradients
    measure.note(
        edges=graph.n_edges, inside=seconds, again=again, product=product, bytes=(peak - blocks) / graph.n_edges
    )
    assert peak > 0


def tables(results):
    finished = {g: {who: e for who, e in entries.items() if e.get("converged", True)} for g, entries in results.items()}
    rows = [
        [
            group.removeprefix("growth: "),
            *(f"{duration(e[scale]['inside'])} for {e[scale]['edges']:,} edges" for scale in (1, 10)),
            *(times(e[10][key] / e[1][key]) for key in ("inside", "again", "product")),
            figure(e[10]["bytes"]),
        ]
        for group, e in results.items()
        if group.startswith("growth")
    ]
    return {
        "solver 1": versus(finished, "1: ", "one right-hand side", mean=True),
        "solver 10": versus(finished, "10: ", "ten right-hand sides", mean=True),
        "solver growth": table(
            ["family", "small", "large", "growth", "when repeated", "of one SciPy product", "bytes an edge"], rows
        ),
    }
