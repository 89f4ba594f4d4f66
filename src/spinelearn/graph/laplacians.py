"""A graph's Laplacian as an explicit matrix, which only the dense methods need."""

from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Floats
from spinelearn.graph.core import Graph


def sparse_laplacian(graph: Graph) -> sp.csr_array:
    """D - W."""
    return sp.diags_array(graph.degrees, format="csr") - graph.adjacency


def dense_laplacian(graph: Graph) -> Floats:
    """D - W, filled row by row, as a graph that is itself dense would take seconds and gigabytes to copy."""
    matrix = np.zeros((graph.n_vertices,) * 2)
    for i, (start, stop) in enumerate(pairwise(graph.indptr.tolist())):
        matrix[i, graph.indices[start:stop]] = -graph.unit if graph.weights is None else -graph.weights[start:stop]
        matrix[i, i] = graph.degrees[i]
    return matrix
