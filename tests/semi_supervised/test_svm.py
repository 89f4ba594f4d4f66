"""The SVMs and Gibbs classifiers."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from spinelearn import reference
from spinelearn.semi_supervised import LapSVM, TransductiveSVM, svm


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
