"""How the Laplacian solver's time and memory grow, and how its work compares with aggregation multigrid's."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from bench_solver import RTOL, system
from report import duration, figure, table, times
from workloads import pick

import spinelearn as sl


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


def multigrid_table(results):
    rows = [
        [group.removeprefix("multigrid: "), figure(e["smoothed"]["ours"]), *(figure(e[kind]["swept"]) for kind in e)]
        for group, e in results.items()
        if group.startswith("multigrid: ")
    ]
    return table(["passes over the matrix", "spinelearn", "pairwise, AMLI cycle", "smoothed, V cycle"], rows)


def tables(results):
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
    header = ["family", "small", "large", "growth", "when repeated", "of one SciPy product", "bytes an edge"]
    return {"solver multigrid": multigrid_table(results), "solver growth": table(header, rows)}
