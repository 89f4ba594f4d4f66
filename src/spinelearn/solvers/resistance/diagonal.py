"""The diagonal of a connected graph's Laplacian pseudoinverse, in units of its largest weight."""

import numpy as np
from scipy.linalg import lapack

from spinelearn._utils.arrays import Floats
from spinelearn.graph.core import Graph
from spinelearn.graph.laplacians import dense_laplacian
from spinelearn.solvers.laplacian.engine import Accuracy, Engine
from spinelearn.solvers.laplacian.green import block_size, green_columns

DENSE_GAIN = 200  # what a solve spends on an entry, over what a dense inverse spends on each of its n³ steps
ROW_COST = 20  # of a solve, in entries
MOST_DENSE = 12_000  # vertices, whose matrix takes 1.1 GiB
LEAST_PIVOT = 1e-6  # as a share of its diagonal entry: a smaller one has lost too many digits


def pseudoinverse_diagonal(graph: Graph, engine: Engine) -> Floats:
    """By a dense factor, during which Ctrl-C waits, or by a solve for each vertex: whichever is quicker."""
    n = graph.n_vertices
    if n <= MOST_DENSE and n**2 < DENSE_GAIN * (len(graph.indices) + ROW_COST * n):
        diagonal = _by_dense_factor(graph)
        if diagonal is not None:
            return diagonal
    engine.factor()
    diagonal = np.empty(n)
    width = block_size(engine)
    for start in range(0, n, width):
        rows = np.arange(start, min(start + width, n))
        diagonal[rows] = green_columns(engine, rows, Accuracy(error=1e-8))[rows, rows - start]
    return diagonal


def _by_dense_factor(graph: Graph) -> Floats | None:
    """With a vertex grounded, the inverse is F'F for a triangular F. Centring F's rows gives the pseudoinverse."""
    matrix = dense_laplacian(graph).T  # LAPACK works in place on columns
    matrix /= graph.unit
    ground = graph.degrees.argmax()
    matrix[ground, ground] *= 2
    entries = matrix.diagonal().copy()
    factor, failed = lapack.dpotrf(matrix, lower=True, overwrite_a=True)
    if failed or (factor.diagonal() ** 2 < LEAST_PIVOT * entries).any():
        return None
    inverse, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
    inverse -= inverse.mean(axis=1, keepdims=True)
    return np.asarray(np.einsum("ij,ij->j", inverse, inverse))
