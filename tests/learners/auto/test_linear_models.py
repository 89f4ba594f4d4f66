import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.linear_model import Ridge

from spinelearn import generators
from spinelearn.learners.auto.folds import Folds
from spinelearn.learners.auto.linear_models import LinearModels
from spinelearn.learners.auto.walk import Walk

WALK = Walk(generators.power_law(600)[0], 1)
ROWS = np.arange(0, 600, 2, dtype=np.int32)
TRUTH = np.random.default_rng(1).choice(3, 600, p=[0.6, 0.3, 0.1])
FOLDS = Folds(WALK, ROWS, TRUTH[ROWS])
FORMS = pytest.mark.parametrize("form", [lambda X: X - X.mean(axis=0), sp.csr_array], ids=["dense", "sparse"])


def flags(width, telling):
    """The first three columns are set more often in one class each, by `telling`."""
    chances = 0.1 + telling * np.eye(3, width)[TRUTH]
    return (np.random.default_rng(0).random((600, width)) < chances).astype(np.float32)


@FORMS
def test_every_view_of_ridge_is_the_regression_on_the_labels_that_it_shows(form):
    X = flags(40, 0.5)
    scores = LinearModels(form(X)).ridge(FOLDS)
    assert FOLDS.n_views > 2
    for view, shown in enumerate(FOLDS.shown.T):
        classes = FOLDS.classes[shown]
        weights = len(classes) / 3 / np.bincount(classes)[classes]
        model = Ridge(X.var(axis=0).sum()).fit(X[ROWS[shown]], np.eye(3)[classes], weights)
        assert np.abs(scores[:, view] - (model.predict(X) - 1 / 3)).max() < 0.01


@FORMS
def test_naive_bayes_heeds_the_columns_that_tell_and_no_others(form):
    odds, tells = LinearModels(form(flags(500, 0.9))).naive_bayes(FOLDS)
    assert tells[:3].min() > 0.99 and tells[3:].sum() < 2
    assert np.mean(odds[:, -1].argmax(axis=1) == TRUTH) > 0.8


@FORMS
def test_naive_bayes_is_quiet_where_no_column_tells(form):
    odds, _ = LinearModels(form(flags(500, 0))).naive_bayes(FOLDS)
    assert odds.std() < 0.1


def test_a_view_of_naive_bayes_is_the_fit_to_the_labels_that_it_shows():
    models = LinearModels(sp.csr_array(flags(50, 0.3)))
    odds, _ = models.naive_bayes(FOLDS)
    for view, shown in enumerate(FOLDS.shown.T):
        alone, _ = models.naive_bayes(Folds(WALK, ROWS[shown], FOLDS.classes[shown]))
        assert np.allclose(odds[:, view], alone[:, -1], atol=1e-3)


@pytest.mark.parametrize("value", [0, 0.3])
def test_constant_columns_say_nothing(value):
    models = LinearModels(sp.csr_array(np.full((600, 5), value, np.float32)))
    assert np.abs(models.naive_bayes(FOLDS)[0]).max() < 1e-2
    assert np.abs(models.ridge(FOLDS)).max() < 1e-2
