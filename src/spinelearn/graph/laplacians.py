"""A graph's Laplacian as a dense matrix, which only the dense methods need."""

from itertools import pairwise

import numpy as np

from spinelearn._utils.arrays import Floats
from spinelearn.graph.core import Graph


def dense_laplacian(graph: Graph) -> Floats:
    """D - W, filled row by row, as a graph that is itself dense would take seconds and gigabytes to copy."""
    matrix = np.zeros((graph.n_vertices,) * 2)
    for i, (start, stop) in enumerate(pairwise(graph.indptr.tolist())):
        matrix[i, graph.indices[start:stop]] = -graph.unit if graph.weights is None else -graph.weights[start:stop]
        matrix[i, i] = graph.degrees[i]
    return matrix
