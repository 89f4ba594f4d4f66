"""The solver's LinearOperators, in SciPy's own iterations."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import cg, eigsh, lobpcg

from spinelearn import Graph, LaplacianSolver


def grid(rows, columns, spread=1.0):
    pixel = np.arange(rows * columns).reshape(rows, columns)
    source = np.r_[pixel[:, :-1].ravel(), pixel[:-1].ravel()]
    target = np.r_[pixel[:, 1:].ravel(), pixel[1:].ravel()]
    return Graph.from_edges(source, target, 7e3 * spread ** np.random.default_rng(0).random(len(source)))


@pytest.mark.parametrize("spread", [1, 1e6])
@pytest.mark.parametrize("excess", [0, 50])
@pytest.mark.parametrize("side", [3, 12])
def test_both_are_symmetric_and_near_the_pseudoinverse(side, excess, spread):
    graph = Graph(sp.block_diag([grid(side, side, spread).adjacency, grid(2, 2).adjacency, [[0]]]))
    identity = np.eye(graph.n_vertices)
    matrix = graph.laplacian().toarray() + excess * identity
    solver = LaplacianSolver(graph, excess)
    inverse = np.linalg.pinv(matrix, 1e-13, hermitian=True)
    np.testing.assert_allclose(solver.as_operator() @ identity, inverse, atol=1e-6 * inverse.max())
    preconditioner = solver.as_preconditioner()
    dense = preconditioner @ identity
    np.testing.assert_allclose(dense, dense.T, atol=1e-11 * inverse.max())
    vector = np.arange(graph.n_vertices)
    np.testing.assert_allclose(preconditioner.T @ vector, dense @ vector, atol=1e-9 * inverse.max())
    values = np.sort(np.linalg.eigvals(dense @ matrix).real)[0 if excess else 3 :]
    assert 0.2 < values[0] <= values[-1] < 5


@pytest.mark.parametrize("spread", [1, 1e6])
def test_cg_takes_few_steps(spread):
    graph = grid(150, 140, spread)
    b = np.random.default_rng(0).normal(size=graph.n_vertices)
    b -= b.mean()
    solver = LaplacianSolver(graph)
    x, failed = cg(graph.laplacian(), b, M=solver.as_preconditioner(), rtol=1e-9, maxiter=50)
    assert not failed
    np.testing.assert_allclose(x, solver.solve(b), atol=1e-6 * abs(x).max())


def test_lobpcg_and_eigsh_find_the_least_eigenvalues():
    graph = grid(50, 40)
    solver = LaplacianSolver(graph)
    expected = 7e3 * 4 * np.sin(np.pi / np.array([100, 80])) ** 2
    start = np.random.default_rng(0).normal(size=(2000, 2))
    options = {"Y": np.ones((2000, 1)), "largest": False, "tol": 1e-4, "maxiter": 40}
    np.testing.assert_allclose(lobpcg(graph.laplacian(), start, M=solver.as_preconditioner(), **options)[0], expected)
    np.testing.assert_allclose(np.sort(eigsh(graph.laplacian(), 2, sigma=0, OPinv=solver.as_operator())[0]), expected)
    np.testing.assert_allclose(np.sort(1 / eigsh(solver.as_operator(), 2)[0]), expected)


def test_a_constant_gives_zero_and_bad_vectors_are_refused():
    solver = LaplacianSolver(grid(20, 20))
    for operator in (solver.as_operator(), solver.as_preconditioner()):
        assert abs(operator @ np.full(400, 0.1)).max() < 1e-18
        for vector in (np.ones(399), np.full(400, np.nan)):
            with pytest.raises(ValueError, match=r"dimension|finite"):
                operator @ vector
    assert (LaplacianSolver(np.zeros((0, 0))).as_preconditioner() @ np.zeros(0)).shape == (0,)
