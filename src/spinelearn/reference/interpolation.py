"""Minimum p-seminorm interpolation by Newton's method on a smoothed energy, with the smoothing taken away in steps."""

import math
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Floats
from spinelearn.graph.core import as_graph
from spinelearn.reference.laplacian import LaplacianSolver
from spinelearn.reference.trees import neighbours


def interpolate(graph: Any, vertices: Any, values: Any, p: float = 2) -> tuple[Floats, float]:
    """The values and their energy, on a graph in which every component has a given value."""
    graph = as_graph(graph)
    fixed = dict(zip(graph.ids.rows(vertices).tolist(), map(float, values)))
    edges = [(i, j, w) for i, around in enumerate(neighbours(graph)) for j, w in around.items() if i < j]
    slot = {v: i for i, v in enumerate(v for v in range(graph.n_vertices) if v not in fixed)}
    u = [fixed.get(v, sum(fixed.values()) / len(fixed)) for v in range(graph.n_vertices)]

    def energy(u: list[float], epsilon: float) -> float:
        return math.fsum(w * ((u[i] - u[j]) ** 2 + epsilon**2) ** (p / 2) for i, j, w in edges)

    def newton_step(epsilon: float) -> list[float]:
        descent, entries = [0.0] * len(slot), []
        for i, j, w in edges:
            t = (u[i] - u[j]) ** 2 + epsilon**2
            curvature = w * t ** (p / 2 - 1) * (1 + (p - 2) * (u[i] - u[j]) ** 2 / t)
            for a, b in (i, j), (j, i):
                if a in slot:
                    descent[slot[a]] -= w * t ** (p / 2 - 1) * (u[a] - u[b])
                    entries += [(curvature, slot[a], slot[a])] + ([(-curvature, slot[a], slot[b])] if b in slot else [])
        data, rows, columns = zip(*entries)
        step = LaplacianSolver(sp.coo_array((data, (rows, columns)))).solve(descent, rtol=1e-6)
        return [step[slot[v]] if v in slot else 0.0 for v in range(len(u))]

    span = max(fixed.values()) - min(fixed.values())
    for epsilon in [span / 10**i for i in range(9 if p < 2 else 5)] if span and slot else []:
        while True:
            step, before, length = newton_step(epsilon), energy(u, epsilon), 1.0
            while (after := energy(moved := [x + length * s for x, s in zip(u, step)], epsilon)) > before:
                length /= 2
            u = moved
            if before - after <= 1e-12 * before:
                break
    return np.array(u), energy(u, 0)
