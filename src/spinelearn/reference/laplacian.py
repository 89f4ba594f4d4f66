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
    """Takes a Laplacian or SDDM matrix on trust."""

    def __init__(self, matrix: Any, seed: int = 0) -> None:
        matrix = sp.csr_array(matrix, dtype=float)
        self.graph = Graph(sp.diags_array(matrix.diagonal()) - matrix)
        self.around = neighbours(self.graph)
        sums = matrix.sum(axis=1)
        self.excess: Vector = np.where(sums > 1e-13 * matrix.diagonal(), sums, 0).tolist()
        self.columns = self._eliminate(random.Random(seed))

    def _eliminate(self, rng: random.Random) -> list[tuple[int, float, dict[int, float]]]:
        """(vertex, pivot, edges) for each elimination, least degree first."""
        around, excess, columns = dict(enumerate(map(dict, self.around))), list(self.excess), []
        queue = sorted((len(edges), v) for v, edges in around.items())
        while queue:
            degree, v = heapq.heappop(queue)
            if v not in around or degree != len(around[v]):
                continue
            edges = around.pop(v)
            pivot = sum(edges.values()) + excess[v]
            columns.append((v, pivot, edges))
            rising = sorted(edges, key=edges.__getitem__)
            falling = list(accumulate(edges[u] for u in reversed(rising)))
            for i, u in enumerate(rising):
                del around[u][v]
                excess[u] += edges[u] * excess[v] / pivot
                later = len(rising) - 1 - i
                if later:  # one edge to a heavier neighbour stands for the edges to all of them
                    other = rising[-1 - rng.choices(range(later), cum_weights=falling[:later])[0]]
                    weight = around[u].get(other, 0.0) + edges[u] * falling[later - 1] / pivot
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

    def _solve(self, b: Vector, rtol: float) -> Floats:
        x, r, p, old = [0.0] * len(b), b, [0.0] * len(b), 1.0
        for _ in range(10 * len(b) + 100):
            if dot(r, r) <= rtol**2 * dot(b, b):
                component = self.graph.components.of
                means = np.bincount(component, x) / np.bincount(component)
                return np.array(x) - np.where(np.bincount(component, self.excess) == 0, means, 0)[component]
            z = self._precondition(r)
            new = dot(r, z)
            p = [zi + new / old * pi for zi, pi in zip(z, p)]
            q = self._multiply(p)
            step, old = new / dot(p, q), new
            x, r = [xi + step * pi for xi, pi in zip(x, p)], [ri - step * qi for ri, qi in zip(r, q)]
        raise ArithmeticError("conjugate gradients did not converge")

    def solve(self, b: Any, rtol: float = 1e-8) -> Floats:
        sides = np.asarray(b, float)
        columns = sides.reshape(len(sides), -1).T.tolist()
        return np.column_stack([self._solve(column, rtol) for column in columns]).reshape(sides.shape)
