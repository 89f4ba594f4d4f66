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
    """Extend given values to all vertices with the least p-energy, by Newton's method.

    Parameters
    ----------
    graph : Graph or array-like
        The graph. Every component must have a given value.
    vertices : array-like
        The ids of the vertices whose values are given.
    values : array-like of float
        Their values.
    p : float, default=2
        The exponent, above 1, in the energy ``sum of w abs(u[i] - u[j]) ** p``.

    Returns
    -------
    u : ndarray of shape (n_vertices,)
        A value for each row.
    energy : float
        Its energy.

    Notes
    -----
    Minimum p-seminorm interpolation, thesis chapter 5.

    Examples
    --------
    >>> from spinelearn import generators, reference
    >>> u, energy = reference.interpolate(generators.path(3)[0], [0, 2], [0, 2], p=3)
    >>> u.tolist(), energy
    ([0.0, 1.0, 2.0], 2.0)
    """
    graph = as_graph(graph)
    fixed = dict(zip(graph.ids.rows(vertices).tolist(), map(float, values)))
    edges = [(i, j, w) for i, around in enumerate(neighbours(graph)) for j, w in around.items() if i < j]
    free = [v for v in range(graph.n_vertices) if v not in fixed]
    slot = {v: i for i, v in enumerate(free)}
    mean = sum(fixed.values()) / len(fixed)
    u = [fixed.get(v, mean) for v in range(graph.n_vertices)]

    def energy(u: list[float], epsilon: float) -> float:
        return math.fsum(w * ((u[i] - u[j]) ** 2 + epsilon**2) ** (p / 2) for i, j, w in edges)

    def newton_step(epsilon: float) -> list[float]:
        descent = [0.0] * len(slot)
        entries = []  # of the Hessian
        for i, j, w in edges:
            t = (u[i] - u[j]) ** 2 + epsilon**2
            curvature = w * t ** (p / 2 - 1) * (1 + (p - 2) * (u[i] - u[j]) ** 2 / t)
            for a, b in (i, j), (j, i):
                if a in slot:
                    descent[slot[a]] -= w * t ** (p / 2 - 1) * (u[a] - u[b])
                    entries.append((curvature, slot[a], slot[a]))
                    if b in slot:
                        entries.append((-curvature, slot[a], slot[b]))
        data, rows, columns = zip(*entries)
        step = LaplacianSolver(sp.coo_array((data, (rows, columns)))).solve(descent, rtol=1e-6)
        return [step[slot[v]] if v in slot else 0.0 for v in range(len(u))]

    def line_search(step: list[float], epsilon: float, before: float) -> tuple[list[float], float]:
        """Halve the step until the energy does not rise."""
        while True:
            moved = [x + s for x, s in zip(u, step)]
            after = energy(moved, epsilon)
            if after <= before:
                return moved, after
            step = [s / 2 for s in step]

    span = max(fixed.values()) - min(fixed.values())
    if not span or not free:
        return np.array(u), energy(u, 0)
    for digits in range(9 if p < 2 else 5):
        epsilon = span / 10**digits
        while True:
            before = energy(u, epsilon)
            u, after = line_search(newton_step(epsilon), epsilon, before)
            if before - after <= 1e-12 * before:
                break
    return np.array(u), energy(u, 0)
