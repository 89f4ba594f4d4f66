"""A fitted GraphClassifier saves and loads."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_digits, load_wine
from sklearn.exceptions import NotFittedError

import spinelearn as sl
from spinelearn.semi_supervised import GraphClassifier, LabelSpreading

WINE, KIND = load_wine(return_X_y=True, as_frame=True)
MESSY = WINE.assign(shade=np.array(["pale", "dark", None])[KIND], ash=WINE.ash.where(WINE.index % 9 > 0))
PIXELS, DIGIT = (part[:178] for part in load_digits(return_X_y=True))
WORDS = sp.csr_matrix(np.random.default_rng(0).poisson(0.02 + 0.15 * (np.arange(90) % 3 == KIND.to_numpy()[:, None])))


@pytest.mark.parametrize(
    ("X", "y", "params"),
    [
        (MESSY, KIND, {}),
        (MESSY.to_numpy(), KIND, {}),
        (WINE.set_axis(range(5, 18), axis=1), KIND, {"method": "harmonic", "params": {"priors": "labels"}}),
        (WINE.to_numpy(), KIND, {"metric": "manhattan", "n_neighbors": 4}),
        (PIXELS, DIGIT, {}),
        (WORDS, KIND, {}),
    ],
    ids=["table", "objects", "numbered columns", "metric", "pixels", "words"],
)
def test_a_loaded_classifier_predicts_as_the_original(X, y, params, tmp_path):
    labels = np.where(np.arange(178) % 7 == 0, np.char.add("c", np.asarray(y).astype(str)).astype(object), -1)
    model = GraphClassifier(**params).fit(X[::2], labels[::2])
    sl.save(tmp_path / "model.spl", model)
    loaded = sl.load(tmp_path / "model.spl")
    assert loaded.get_params() == model.get_params() and loaded.n_features_in_ == model.n_features_in_
    assert loaded.transduction_.tolist() == model.transduction_.tolist()
    assert np.allclose(loaded.predict_proba(X[1::2]), model.predict_proba(X[1::2]))
    assert loaded.predict(X[1::2]).tolist() == model.predict(X[1::2]).tolist()


def test_what_cannot_be_saved_is_named(tmp_path):
    with pytest.raises(NotFittedError):
        sl.save(tmp_path / "model.spl", GraphClassifier())
    with pytest.raises(TypeError, match="not a LabelSpreading"):
        sl.save(tmp_path / "model.spl", LabelSpreading())
    assert not list(tmp_path.iterdir())
