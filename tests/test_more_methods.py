"""The Gaussian field, the spectral transducer, kernels, the SVMs and normalised cuts."""

from functools import partial

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
import scipy.special
from games import random_graph
from scipy.optimize import brentq
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import spinelearn as sl
from spinelearn import dense, generators, kernels, reference
from spinelearn.cli import main
from spinelearn.semi_supervised import LapSVM, TransductiveSVM, svm

GRAPH = random_graph(0, 30, 40, weighted=True)
LAPLACIAN = sp.csgraph.laplacian(GRAPH.adjacency).toarray()


def test_the_gaussian_posterior():
    known, signs = [0, 1, 2, 2, 2], np.array([1, -1, 1, 1, -1])
    learner, at = sl.GaussianField(GRAPH.with_vertices([99]), noise=0.3), np.eye(30)[known]
    learner.learn_many(known, signs)
    covariance = np.linalg.inv(LAPLACIAN + at.T @ at / 0.3)
    assert np.allclose(learner.predict_many().scores[:30, 1], covariance @ at.T @ signs / 0.3)
    assert np.allclose(learner.variances(), [*covariance.diagonal(), np.inf])


@pytest.mark.parametrize("c", [0.5, 30])
@pytest.mark.parametrize("count", [3, 29])
def test_the_spectral_transducer_solves_1_23(c, count):
    labels = np.arange(count) % 3 == 0
    ratio, basis = np.sqrt((~labels).sum() / labels.sum()), scipy.linalg.null_space(np.ones((1, 30)))
    values, vectors = np.linalg.eigh(basis.T @ (LAPLACIAN + c * np.diag(np.arange(30) < count)) @ basis)
    b = vectors.T @ basis[:count].T @ (c * np.where(labels, ratio, -1 / ratio))
    shift = brentq(lambda shift: np.sum((b / (values - shift)) ** 2) - 30, -1e6, values[0] - 1e-12)
    found = sl.label(GRAPH, range(count), labels, "spectral-transducer", c=c).scores[count:, 1]
    assert np.allclose(found, (basis @ vectors @ (b / (values - shift)))[count:], atol=1e-6)


@pytest.mark.parametrize("decades", [20, 40, 300])
@pytest.mark.parametrize("seed", range(4))
def test_the_spectral_transducer_stays_on_its_sphere_however_faint_the_edges(seed, decades):
    points = np.random.default_rng(seed).normal(size=(300, 3))
    a, b, _ = sl.knn_graph(points, 6).edges()
    lengths = np.square(points[a] - points[b]).sum(axis=1)
    graph = sl.Graph.from_edges(a, b, 10 ** (-decades * lengths / lengths.max()))
    learner = sl.SpectralTransducer(graph)
    learner.learn_many(range(12), np.arange(12) % 2)
    h = learner.predict_many().scores[:, 1]
    assert abs(h.mean()) < 1e-8 and np.square(h).mean() == pytest.approx(1)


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


@pytest.mark.parametrize("seed", range(8))
def test_the_svm_kernel_agrees_with_libsvm_also_after_swaps(seed):
    rng = np.random.default_rng(seed)
    X, costs = rng.normal(size=(60, 3)), np.r_[np.full(20, 3.0), np.full(40, 10.0 ** -(seed % 4))]
    gram, signs = rbf_kernel(X) if seed < 4 else X @ X.T, np.where(X[:, 0] + rng.normal(size=60) > 0, 1, -1)
    dual = svm._Dual(gram, signs)
    for _ in range(3):
        coefficients, intercept = dual.solve(costs)
        expected = SVC(kernel="precomputed", tol=1e-7).fit(gram, signs, costs).decision_function(gram)
        assert np.allclose(gram @ coefficients + intercept, expected, atol=2e-3)
        twin = reference.svm_dual(gram.tolist(), signs.tolist(), costs.tolist(), 1e-5)
        assert np.allclose(gram @ coefficients, gram @ twin, atol=2e-3)
        dual.swap(*(20 + rng.permutation(np.flatnonzero(signs[20:] == sign))[:3] for sign in (1, -1)))
        costs[20:] *= 2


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
        monkeypatch.setattr(kernels, "LU_ROWS", 0)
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


@parametrize_with_checks(
    [LapSVM(), TransductiveSVM()],
    expected_failed_checks=lambda _: {"check_classifiers_classes": "-1 marks an unlabelled point"},
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_lapsvm_follows_the_moons_from_two_labels():
    (X, truth), (new, answers) = (
        make_moons(300, noise=0.05, random_state=0),
        make_moons(200, noise=0.05, random_state=1),
    )
    y = np.where(np.isin(np.arange(300), np.unique(truth, return_index=True)[1]), truth, -1)
    assert (
        LapSVM(gamma=4, gamma_i=100).fit(X, y).score(new, answers)
        > 0.98
        > 0.9
        > LapSVM(gamma=4, gamma_i=0).fit(X, y).score(new, answers)
    )


def test_the_transductive_svm_moves_the_border_into_the_gap():
    X, truth = make_blobs(200, centers=[[0, -1], [0, 1]], cluster_std=0.2, random_state=0)
    X[:, 0] *= 5
    X, truth, y = np.r_[[[-1.5, -1], [1.5, 1]], X], np.r_[0, 1, truth], np.r_[0, 1, [-1] * 200]
    assert (
        TransductiveSVM("linear").fit(X, y).score(X, truth)
        == 1
        > 0.9
        > SVC(kernel="linear").fit(X[:2], y[:2]).score(X, truth)
    )


def test_normalised_cuts():
    graph, labels = generators.lollipop(3, 1)
    assert (sl.sparsity(graph, labels), sl.ratio_cut(graph, labels), sl.conductance(graph, labels)) == (4, 4 / 3, 4 / 7)
    with pytest.raises(ValueError, match="two classes"):
        sl.sparsity(graph, [0, 1, 2, 2])


@pytest.mark.parametrize(
    ("protocol", "notes"), [("--online", ["(4.32)", "no mistake bound"]), ("--budgets=40%", ["(3.12)"] * 2)]
)
def test_evaluate_shows_bounds(tmp_path, capsys, protocol, notes):
    graph, labels = generators.barbell(60)
    np.savetxt(tmp_path / "edges.txt", np.column_stack(graph.edges()[:2]), fmt="%d")
    np.savetxt(tmp_path / "labels.txt", list(enumerate(labels)), fmt="%d")
    assert (
        main(
            [
                "evaluate",
                str(tmp_path / "edges.txt"),
                str(tmp_path / "labels.txt"),
                protocol,
                "--bounds",
                "-m",
                "harmonic,poisson",
            ]
        )
        == 0
    )
    header, *lines = capsys.readouterr().out.splitlines()
    assert "bound" in header and all(
        note in line and "vacuous" not in line for note, line in zip(notes, lines, strict=True)
    )
