"""Conjugate gradients with an approximate Cholesky factor (Gao, Kyng and Spielman 2023)."""

import heapq
import math
import random
from itertools import accumulate
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Floats
from spinelearn.graph.core import Graph
from spinelearn.reference.trees import neighbours

Vector = list[float]


def dot(a: Vector, b: Vector) -> float:
    return math.fsum(x * y for x, y in zip(a, b))


class LaplacianSolver:
    """Solve Laplacian systems by conjugate gradients, with an approximate Cholesky factor.

    Parameters
    ----------
    matrix : sparse matrix or array-like
        A Laplacian, or one plus a non-negative diagonal. It is taken on trust.
    seed : int, default=0
        Seeds the sampling of the factor.

    Notes
    -----
    The factor is that of Gao, Kyng and Spielman (2023).

    Examples
    --------
    A unit current through a unit resistor:

    >>> from spinelearn import reference
    >>> reference.LaplacianSolver([[1, -1], [-1, 1]]).solve([1, -1]).tolist()
    [0.5, -0.5]
    """

    def __init__(self, matrix: Any, seed: int = 0) -> None:
        matrix = sp.csr_array(matrix, dtype=float)
        self.graph = Graph(sp.diags_array(matrix.diagonal()) - matrix)
        self.around = neighbours(self.graph)
        sums = matrix.sum(axis=1)
        self.excess: Vector = np.where(sums > 1e-13 * matrix.diagonal(), sums, 0).tolist()
        self.columns = self._eliminate(random.Random(seed))

    def _eliminate(self, rng: random.Random) -> list[tuple[int, float, dict[int, float]]]:
        """(vertex, pivot, edges) for each elimination, least degree first."""
        around = {v: dict(edges) for v, edges in enumerate(self.around)}
        excess = list(self.excess)
        columns = []
        queue = sorted((len(edges), v) for v, edges in around.items())
        while queue:
            degree, v = heapq.heappop(queue)
            if v not in around or degree != len(around[v]):
                continue
            edges = around.pop(v)
            pivot = sum(edges.values()) + excess[v]
            columns.append((v, pivot, edges))
            rising = sorted(edges, key=edges.__getitem__)
            heaviest_totals = list(accumulate(edges[u] for u in reversed(rising)))
            for i, u in enumerate(rising):
                del around[u][v]
                excess[u] += edges[u] * excess[v] / pivot
                later = len(rising) - 1 - i
                if later:  # one edge to a heavier neighbour stands for the edges to all of them
                    other = rising[-1 - rng.choices(range(later), cum_weights=heaviest_totals[:later])[0]]
                    weight = around[u].get(other, 0.0) + edges[u] * heaviest_totals[later - 1] / pivot
                    around[u][other] = around[other][u] = weight
            for u in rising:
                heapq.heappush(queue, (len(around[u]), u))
        return columns

    def _precondition(self, r: Vector) -> Vector:
        z = list(r)
        for v, pivot, edges in self.columns:
            for u, weight in edges.items():
                z[u] += weight / pivot * z[v]
        for v, pivot, edges in reversed(self.columns):
            z[v] = (z[v] + sum(weight * z[u] for u, weight in edges.items())) / pivot if pivot else 0.0
        return z

    def _multiply(self, x: Vector) -> Vector:
        return [
            self.excess[v] * x[v] + sum(weight * (x[v] - x[u]) for u, weight in edges.items())
            for v, edges in enumerate(self.around)
        ]

    def _centred(self, x: Vector) -> Floats:
        """`x` with mean zero on each component where the matrix is singular."""
        component = self.graph.components.of
        means = np.bincount(component, x) / np.bincount(component)
        singular = np.bincount(component, self.excess) == 0
        return np.array(x) - np.where(singular, means, 0)[component]

    def _solve(self, b: Vector, rtol: float) -> Floats:
        x = [0.0] * len(b)
        r = b  # the residual
        p = [0.0] * len(b)  # the direction of search
        previous_rz = 1.0
        for _ in range(10 * len(b) + 100):
            if dot(r, r) <= rtol**2 * dot(b, b):
                return self._centred(x)
            z = self._precondition(r)
            rz = dot(r, z)
            p = [zi + rz / previous_rz * pi for zi, pi in zip(z, p)]
            q = self._multiply(p)
            step = rz / dot(p, q)
            x = [xi + step * pi for xi, pi in zip(x, p)]
            r = [ri - step * qi for ri, qi in zip(r, q)]
            previous_rz = rz
        raise ArithmeticError("conjugate gradients did not converge")

    def solve(self, b: Any, rtol: float = 1e-8) -> Floats:
        """Solve ``matrix @ x = b``.

        Parameters
        ----------
        b : array-like of shape (n,) or (n, k)
            Right-hand sides. Each must sum to zero on every component where the matrix is singular.
        rtol : float, default=1e-8
            The norm of the residual at which to stop, as a share of that of `b`.

        Returns
        -------
        ndarray
            The solution of least norm, shaped like `b`.

        Raises
        ------
        ArithmeticError
            If the iteration does not converge.
        """
        sides = np.asarray(b, float)
        columns = sides.reshape(len(sides), -1).T.tolist()
        return np.column_stack([self._solve(column, rtol) for column in columns]).reshape(sides.shape)
