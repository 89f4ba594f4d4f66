"""Laplacian systems: set-up plus solve to a relative residual of 1e-8, beside every rival.

hypre is timed if HYPRE_PYTHON names an interpreter that has conda-forge's petsc4py.
"""

import os
import subprocess
import sys
import timeit
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from report import duration, figure, table, times, versus
from scipy.sparse.linalg import LinearOperator, cg
from workloads import load, pick

import spinelearn as sl
from spinelearn import reference
from spinelearn._utils.parallel import thread_count
from spinelearn._utils.ranges import over_ranges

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


def hypre(matrix, sides, rounds, folder):
    """The solution, and the seconds that it took inside hypre's process."""
    python = os.environ.get("HYPRE_PYTHON") or pytest.skip("HYPRE_PYTHON is not set")
    given, solution = folder / "system.npz", folder / "solution.npy"
    np.savez(
        given, indptr=matrix.indptr, indices=matrix.indices, data=matrix.data, sides=sides, rtol=RTOL, rounds=rounds
    )
    alone = os.environ | {"OMPI_MCA_btl": "self", "PYTHONPATH": ""}
    printed = subprocess.check_output([python, Path(__file__).with_name("hypre.py"), given, solution], env=alone)
    return np.load(solution), float(printed)


def twin(matrix, sides):
    return reference.LaplacianSolver(matrix).solve(sides, RTOL)


SOLVERS = {"spinelearn": ours, "SciPy CG": scipy_cg, "approx-chol": approx_chol, "apxchol": apxchol, "PyAMG": pyamg}


def title(name, budget):
    return name + (", 20% labelled" if budget == 0.2 else "")


def entered(name, budget, columns, contender):
    """Leave out a rival only where it has no chance: multigrid fills in off meshes, and Jacobi stalls on them."""
    if contender == "PyAMG":
        return name in MESHES or name.startswith("grid") or (name in ("pubmed", "mnist_10nn") and columns == 1)
    if contender == "hypre":
        return not name.startswith("power law")
    if contender == "SciPy CG":
        return budget == 0.2 or not (name.startswith(("grid 1000", "grid 2200", "pavia")) or "10¹²" in name)
    return contender != "reference" or (name in ("grid 70²", "pubmed") and budget == 10 and columns == 1)


@pytest.mark.parametrize(
    ("name", "budget", "columns", "contender"),
    [
        (name, budget, columns, contender)
        for name, budget in CASES
        for columns in ((1,) if name == "grid 2200²" else (1, 10))
        for contender in [*SOLVERS, "hypre", "reference"]
        if entered(name, budget, columns, contender)
    ],
)
def test_solve(measure, tmp_path, name, budget, columns, contender):
    matrix, sides = system(name, budget)
    sides = np.ascontiguousarray(sides[:, :columns])
    group = f"{columns}: {title(name, budget)}"
    size = matrix.nnz * columns * (100 if contender == "reference" else 1)
    rounds = 5 if size < 2e6 else 2 if size < 1e7 else 1
    if contender == "hypre":
        x, seconds = measure(group, contender, lambda: hypre(matrix, sides, rounds, tmp_path), rounds=1)
        measure.note(inside=seconds)
    else:
        x = measure(group, contender, lambda: SOLVERS.get(contender, twin)(matrix, sides), rounds=rounds)
    converged = bool((((matrix @ x - sides) ** 2).sum(axis=0) <= (2 * RTOL) ** 2 * (sides**2).sum(axis=0)).all())
    measure.note(converged=converged)
    assert converged or contender != "spinelearn"


def least_time(job, rounds):
    return min(timeit.repeat(job, number=1, repeat=rounds))


@cache
def bandwidth():
    """Bytes a second that all cores read and write in a += b, on arrays that no cache holds."""
    a, b = np.ones((2, 30_000_000))
    add = lambda: over_ranges(lambda part: np.add(a[part], b[part], out=a[part]), len(a), thread_count(None))  # noqa: E731
    return 3 * a.nbytes / least_time(add, 5)


def bytes_per_step(preconditioned):
    """What one step on one column must read and write, if each sweep meets each of its arrays once."""
    matrix = preconditioned.ordered.matrix
    real = preconditioned.scale.itemsize
    product = len(matrix.indices) * (4 if matrix.weights is None else 4 + real) + matrix.n * (4 + 3 * real)
    updates = matrix.n * (16 + 8 * real)
    if preconditioned.factor is None:
        return product + updates
    return product + updates + 2 * (len(preconditioned.factor.row) * (4 + real) + matrix.n * (4 + 2 * real))


@pytest.mark.parametrize(("name", "budget"), CASES)
def test_limits(measure, name, budget):
    """A solve with the set-up done, beside one product and the machine's bandwidth."""
    matrix, sides = system(name, budget)
    side = sides[:, 0].copy()
    solver = sl.LaplacianSolver(matrix)
    solver.solve(side, RTOL)
    measure(f"limits: {title(name, budget)}", "spinelearn", lambda: solver.solve(side, RTOL), rounds=2)
    used = solver._engine._strategy._system
    measure.note(
        product=least_time(lambda: matrix @ side, 5),
        steps=solver.iterations,
        method="Cholesky" if used.factor else "Jacobi",
        moved=solver.iterations * bytes_per_step(used),
        bandwidth=bandwidth(),
    )


@pytest.mark.parametrize("kind", ["pairwise", "smoothed"])
@pytest.mark.parametrize("name", ["grid 300²", "pavia_grid", "grid 80³", "3-d kNN, 300,000"])
def test_aggregation_multigrid(measure, name, kind):
    """Entries swept in a solve, as a multiple of the matrix's: a count that does not depend on PyAMG's speed."""
    library = pytest.importorskip("pyamg")
    matrix, sides = system(name, 10)
    build, cycle, outer, visits = {
        "pairwise": (library.aggregation.pairwise_solver, "AMLI", "fgmres", 2),
        "smoothed": (library.smoothed_aggregation_solver, "V", "cg", 1),
    }[kind]
    forward, backward = (("gauss_seidel", {"sweep": way}) for way in ("forward", "backward"))
    residuals = []

    def solve():
        hierarchy = build(matrix, max_coarse=500, presmoother=forward, postsmoother=backward)
        hierarchy.solve(sides[:, 0].copy(), tol=RTOL, maxiter=100, cycle=cycle, accel=outer, residuals=residuals)
        return hierarchy.levels[:-1]

    levels = measure(f"multigrid: {name}", kind, solve, rounds=1)
    # At best a level takes two passes for both smoothings, its residual and its product, and two for the transfers.
    per_step = sum(visits**depth * 2 * (level.A.nnz + level.P.nnz) for depth, level in enumerate(levels))
    solver = sl.LaplacianSolver(matrix)
    solver.solve(sides[:, 0], RTOL)
    fill = len(solver._engine._strategy.factor().factor.row)
    measure.note(
        swept=(len(residuals) - 1) * per_step / matrix.nnz, ours=solver.iterations * (1 + 2 * fill / matrix.nnz)
    )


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


def limits_table(results):
    rows = []
    for group, entries in results.items():
        if group.startswith("limits: "):
            name = group.removeprefix("limits: ")
            facts = entries["spinelearn"]
            whole = results[f"1: {name}"]["spinelearn"]["seconds"]
            rate = facts["moved"] / facts["seconds"]
            products = [figure(seconds / facts["product"]) for seconds in (whole, facts["seconds"])]
            share = f"{rate / facts['bandwidth']:.0%} of {figure(facts['bandwidth'] / 1e9)} GB/s"
            rows.append([name, facts["method"], facts["steps"], duration(facts["product"]), *products, share])
    return table(["graph", "method", "steps", "one product", "products, with set-up", "without", "bandwidth"], rows)


def multigrid_table(results):
    rows = [
        [group.removeprefix("multigrid: "), figure(e["smoothed"]["ours"]), *(figure(e[kind]["swept"]) for kind in e)]
        for group, e in results.items()
        if group.startswith("multigrid: ")
    ]
    return table(["passes over the matrix", "spinelearn", "pairwise, AMLI cycle", "smoothed, V cycle"], rows)


def tables(results):
    finished = {
        group: {who: e | {"seconds": e.get("inside", e["seconds"])} for who, e in entries.items() if e.get("converged")}
        for group, entries in results.items()
    }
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
        "solver limits": limits_table(results),
        "solver multigrid": multigrid_table(results),
        "solver growth": table(
            ["family", "small", "large", "growth", "when repeated", "of one SciPy product", "bytes an edge"], rows
        ),
    }
