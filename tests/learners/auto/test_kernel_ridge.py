import numpy as np
import pytest
from scipy.spatial.distance import cdist

from spinelearn import generators
from spinelearn.learners.auto import kernel_ridge
from spinelearn.learners.auto.folds import Folds
from spinelearn.learners.auto.walk import Walk


def by_the_formula(X, folds, view, width, ridge):
    shown = folds.shown[:, view]
    rows, classes = folds.rows[shown], folds.classes[shown]
    counts = np.bincount(classes)
    kernel = 1 + np.exp(-cdist(X, X[rows], "sqeuclidean") / (2 * width))
    penalties = np.diag(ridge * counts[classes] / counts.mean())
    return kernel @ np.linalg.solve(kernel[rows] + penalties, np.eye(3)[classes] - 1 / 3)


@pytest.mark.parametrize(("most_exact", "tolerance"), [(1000, 0.01), (100, 0.05)])
def test_every_view_is_the_regression_on_the_labels_that_it_shows(monkeypatch, most_exact, tolerance):
    monkeypatch.setattr(kernel_ridge, "MOST_EXACT", most_exact)
    monkeypatch.setattr(kernel_ridge, "CENTRES", 100)
    X = np.random.default_rng(0).uniform(-1.5, 1.5, (600, 2)).astype(np.float32)
    truth = np.digitize(X.prod(axis=1), [-0.5, 0.3])
    rows = np.arange(0, 600, 2, dtype=np.int32)
    folds = Folds(Walk(generators.power_law(600)[0], 1), rows, truth[rows])
    scores = kernel_ridge.kernel_ridge(X, folds, 1.0, 0.5)
    assert folds.n_views > 2
    for view in range(folds.n_views):
        assert np.abs(scores[:, view] - by_the_formula(X, folds, view, 1.0, 0.5)).max() < tolerance
