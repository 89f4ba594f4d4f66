import numpy as np
import pytest
import scipy.sparse as sp
from games import random_graph

from spinelearn import generators
from spinelearn.graph.products import neighbour_sums


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_width_matches_scipy(dtype):
    graph = random_graph(0, 30, 40, components=2).with_vertices([30])
    rng = np.random.default_rng(0)
    entries = rng.normal(size=len(graph.indices)).astype(dtype)
    matrix = sp.csr_array((entries, graph.indices, graph.indptr), shape=(31, 31))
    for width in range(1, 135):
        field = rng.normal(size=(31, width)).astype(dtype)
        sums = neighbour_sums(graph, entries, field, 1)
        assert sums.dtype == dtype and np.allclose(sums, matrix @ field, atol=1e-5)


@pytest.mark.parametrize("shape", [(7, 30), (30, 7)])
@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_a_matrix_of_any_shape_serves_as_the_pattern(shape, index_type):
    rng = np.random.default_rng(0)
    matrix = sp.csr_array(rng.random(shape) * (rng.random(shape) < 0.3))
    matrix.indices, matrix.indptr = matrix.indices.astype(index_type), matrix.indptr.astype(index_type)
    columns = rng.normal(size=(shape[1], 5))
    assert np.allclose(neighbour_sums(matrix, matrix.data, columns, 1), matrix @ columns)


def test_threads_change_nothing_and_the_shape_is_kept():
    graph = generators.power_law(20_000)[0]
    field = np.random.default_rng(0).random((20_000, 3, 4))
    one, three = (neighbour_sums(graph, np.ones(len(graph.indices)), field, threads) for threads in (1, 3))
    assert np.array_equal(one, three) and np.allclose(one[:, 1], graph.adjacency @ field[:, 1])
