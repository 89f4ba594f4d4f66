"""Conjugate gradients with hypre's BoomerAMG, through PETSc, as a script for an interpreter that has petsc4py.

`python hypre.py SYSTEM.npz SOLUTION.npy` prints the seconds from the CSR arrays to the solution, with the quickest of
the settings.
"""

import sys
import time

import numpy as np
from petsc4py import PETSc

LIGHT = {"coarsen_type": "HMIS", "interp_type": "ext+i", "P_max": 4}
SETTINGS = [LIGHT | {"agg_nl": 1}, LIGHT]


def solve(system, setting):
    n = len(system["sides"])
    options = PETSc.Options("pc_hypre_boomeramg_")
    for key, value in ({"agg_nl": 0} | setting).items():
        options[key] = value
    matrix = PETSc.Mat().createAIJ((n, n), csr=(system["indptr"], system["indices"], system["data"]))
    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setType("cg")
    solver.setNormType(PETSc.KSP.NormType.UNPRECONDITIONED)
    solver.setTolerances(rtol=float(system["rtol"]), max_it=200)
    solver.getPC().setType("hypre")
    solver.setFromOptions()
    x, b = matrix.createVecs()
    columns = []
    for side in system["sides"].T:
        b.array[:] = side
        solver.solve(b, x)
        columns.append(x.array.copy())
    return np.column_stack(columns), solver.is_converged


def timed(system, setting):
    start = time.perf_counter()
    x, converged = solve(system, setting)
    return not converged, time.perf_counter() - start, x


if __name__ == "__main__":
    system = dict(np.load(sys.argv[1]))
    runs = [timed(system, setting) for setting in SETTINGS for _ in range(int(system["rounds"]))]
    _, seconds, x = min(runs, key=lambda run: run[:2])
    np.save(sys.argv[2], x)
    print(seconds)
