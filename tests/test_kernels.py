"""Graph kernels and the warped kernel."""

from functools import partial

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
import scipy.special
from games import random_graph
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from spinelearn import generators, kernels
from spinelearn._utils import dense
from spinelearn.semi_supervised import LapSVM, TransductiveSVM

GRAPH = random_graph(0, 30, 40, weighted=True)
LAPLACIAN = sp.csgraph.laplacian(GRAPH.adjacency).toarray()


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        (kernels.pseudoinverse, np.linalg.pinv(LAPLACIAN)),
        (partial(kernels.regularized, sigma2=3), np.linalg.inv(np.eye(30) + 3 * LAPLACIAN)),
        (partial(kernels.diffusion, time=0.7), scipy.linalg.expm(-0.7 * LAPLACIAN)),
    ],
)
def test_graph_kernels(kernel, expected):
    assert np.allclose(kernel(GRAPH), expected) and np.allclose(
        kernel(GRAPH, vertices=[4, 2]), expected[np.ix_([4, 2], [4, 2])]
    )
    graph, labels = generators.barbell(10)
    gram = kernel(graph)
    assert np.array_equal(
        SVC(kernel="precomputed", C=100).fit(gram[::3, ::3], labels[::3]).predict(gram[:, ::3]), labels
    )


@pytest.mark.parametrize("time", [1e-9, 0.3, 40, 3000, 1e9])
def test_diffusion_among_a_few_vertices(time):
    graph = random_graph(0, 400, 300, weighted=True, components=2).with_vertices([400])
    values, vectors = np.linalg.eigh(sp.csgraph.laplacian(graph.adjacency).toarray())
    some = vectors[[400, 7, 3, 399, 3]]
    expected = some * np.exp(-time * np.where(values > 1e-9, values, 0)) @ some.T
    assert np.allclose(kernels.diffusion(graph, time, [400, 7, 3, 399, 3]), expected, rtol=1e-4, atol=1e-12)


def test_diffusion_on_a_large_graph_and_on_one_without_edges():
    assert np.allclose(
        kernels.diffusion(generators.path(50_000)[0], 2, range(900, 903))[0], scipy.special.ive(range(3), 4)
    )
    assert np.allclose(kernels.diffusion(sp.csr_array((500, 500)), vertices=[0, 1]), np.eye(2))


@pytest.mark.parametrize("kind", [LapSVM, TransductiveSVM])
@pytest.mark.parametrize(
    ("kernel", "message"), [(lambda X, Y: X @ Y.T * np.nan, "finite"), (lambda X, Y: np.ones((2, 1)), "shape")]
)
def test_a_bad_kernel_is_named(kind, kernel, message):
    with pytest.raises(ValueError, match=f"the kernel must .*{message}"):
        kind(kernel).fit(np.eye(4), [0, 1, -1, -1])


@pytest.mark.parametrize("large", [False, True])
def test_the_warped_kernel_has_the_warped_norm(monkeypatch, large):
    if large:
        monkeypatch.setattr(dense, "WORK", 5000)
    X, base = np.random.default_rng(0).normal(size=(35, 5)), partial(rbf_kernel, gamma=0.5)
    expected = np.linalg.inv(2 * np.linalg.inv(base(X)) + 0.4 * np.pad(LAPLACIAN, (0, 5)))
    warped = kernels.WarpedKernel(base, X[:30], GRAPH, 2, 0.4)
    assert np.allclose(warped(X), expected) and np.allclose(warped(X[:4], X), expected[:4])


@pytest.mark.parametrize(
    "job",
    [
        lambda: kernels.diffusion(generators.path(10_001)[0], time=1e6),
        lambda: LapSVM().fit(np.zeros((10_001, 1)), np.arange(10_001) % 2),
    ],
)
def test_dense_methods_state_their_limit(job):
    with pytest.raises(ValueError, match="limited to 10,000"):
        job()


@pytest.mark.parametrize(("intrinsic", "factored"), [(0, False), (1e-5, False), (1e-4, False), (10, True)])
def test_on_a_dense_graph_the_warped_kernel_iterates_while_that_is_quicker(intrinsic, factored):
    X = np.random.default_rng(0).normal(size=(700, 3))
    base = partial(rbf_kernel, gamma=0.5)
    warped = kernels.WarpedKernel(base, X, base(X), 1, intrinsic)
    few = warped(X[:5] + 0.1, X)
    assert isinstance(warped._system, tuple) == factored
    assert np.allclose(few, warped(np.vstack([X[:5] + 0.1, X]))[:5, 5:], rtol=0, atol=1e-9)
    assert isinstance(warped._system, tuple)


def test_an_indefinite_kernel_is_warped_too():
    X = np.random.default_rng(0).normal(size=(600, 3))
    penalty = 600 * np.eye(600) - 1
    gram = -X @ X.T
    expected = gram[:2, :2] - gram[:2] @ np.linalg.solve(np.eye(600) + penalty @ gram, penalty @ gram[:, :2])
    assert np.allclose(kernels.WarpedKernel(lambda a, b: -a @ b.T, X, np.ones((600, 600)))(X[:2]), expected)
