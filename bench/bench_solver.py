"""Laplacian systems: set-up plus solve to a relative residual of 1e-8, beside every rival.

hypre is timed if HYPRE_PYTHON names an interpreter that has conda-forge's petsc4py.
"""

import os
import subprocess
import timeit
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from report import duration, figure, table, versus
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
CASES = [(name, 10) for name in [*MESHES, *OTHERS, *REAL, "5-d kNN, 200,000", "twitch_engb", "deezer_europe"]]
CASES += [(name, 0.2) for name in ("grid 1000²", "mnist_10nn", "pubmed")]
LARGEST = ("grid 2200²", 10)
SMALL = ["grid 20³", "us_counties", "cora", "citeseer", "polblogs", "email_eu_core"]
UNTUNED = ["grid 250²", "grid 200 × 200 × 4", "2-d kNN, 150,000", "4-d kNN, 20,000", "power law, 8,000", "block model"]
TABLES = {
    "1": [*CASES, LARGEST],
    "small": [(name, 10) for name in SMALL],
    "untuned": [(name, 10) for name in UNTUNED],
}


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
        return name in MESHES or name.startswith(("grid", "2-d")) or (name in ("pubmed", "mnist_10nn") and columns == 1)
    if contender == "hypre":
        return not name.startswith(("power law", "block model"))
    if contender == "SciPy CG":
        return budget == 0.2 or not (name.startswith(("grid 1000", "grid 2200", "pavia")) or "10¹²" in name)
    return contender != "reference" or (name in ("grid 70²", "pubmed") and budget == 10 and columns == 1)


def entries(cases, columns):
    contenders = [*SOLVERS, "hypre", "reference"]
    return [(*case, contender) for case in cases for contender in contenders if entered(*case, columns, contender)]


def time_solve(measure, folder, prefix, name, budget, columns, contender):
    """Returns whether the contender converged."""
    matrix, sides = system(name, budget)
    sides = np.ascontiguousarray(sides[:, :columns])
    group = f"{prefix}: {title(name, budget)}"
    size = matrix.nnz * columns * (100 if contender == "reference" else 1)
    rounds = 60 if size < 5e4 else 5 if size < 2e6 else 2 if size < 1e7 else 1
    if contender == "hypre":
        x, seconds = measure(group, contender, lambda: hypre(matrix, sides, rounds, folder), rounds=1)
        measure.note(inside=seconds)
    else:
        x = measure(group, contender, lambda: SOLVERS.get(contender, twin)(matrix, sides), rounds=rounds)
    is_converged = bool((((matrix @ x - sides) ** 2).sum(axis=0) <= (2 * RTOL) ** 2 * (sides**2).sum(axis=0)).all())
    measure.note(converged=is_converged)
    return is_converged


@pytest.mark.parametrize(
    ("prefix", "name", "budget", "contender"),
    [(prefix, *entry) for prefix, cases in TABLES.items() for entry in entries(cases, 1)],
)
def test_solve(measure, tmp_path, prefix, name, budget, contender):
    assert time_solve(measure, tmp_path, prefix, name, budget, 1, contender) or contender != "spinelearn"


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


@pytest.mark.parametrize(("name", "budget"), TABLES["1"])
def test_limits(measure, name, budget):
    """A solve with the set-up done, beside one product and the machine's bandwidth."""
    matrix, sides = system(name, budget)
    side = sides[:, 0].copy()

    def prepared():
        solver = sl.LaplacianSolver(matrix)
        solver.solve(side, RTOL)
        return solver

    def again(solver):
        solver.solve(side, RTOL)
        return solver

    solver = measure(f"limits: {title(name, budget)}", "spinelearn", again, prepared, rounds=2)
    used = solver._engine._strategy._system
    measure.note(
        product=least_time(lambda: matrix @ side, 5),
        steps=solver.iterations,
        method="Cholesky" if used.factor else "Jacobi",
        moved=solver.iterations * bytes_per_step(used),
        bandwidth=bandwidth(),
    )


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


def converged(results):
    """Without the rivals that did not converge, and with hypre's own time."""
    return {
        group: {who: e | {"seconds": e.get("inside", e["seconds"])} for who, e in entries.items() if e.get("converged")}
        for group, entries in results.items()
    }


def tables(results):
    titles = {"1": "one right-hand side", "small": "small graphs", "untuned": "graphs that steered no choice"}
    ratios = {f"solver {prefix}": versus(converged(results), f"{prefix}: ", titles[prefix], True) for prefix in TABLES}
    return ratios | {"solver limits": limits_table(results)}
