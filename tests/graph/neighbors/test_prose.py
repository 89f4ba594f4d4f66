import numpy as np
import pandas as pd
import pytest

import spinelearn as sl
from spinelearn.graph.neighbors.features import feature_matrix
from spinelearn.graph.neighbors.prose import Prose
from spinelearn.semi_supervised import GraphClassifier

TRUTH = np.arange(400) % 2
rng = np.random.default_rng(0)
TEXTS = [" ".join(f"w{w}" for w in rng.integers(100 * c, 100 * c + 120, 10)) for c in TRUTH]


def test_words_are_marked_once_whatever_their_case_and_only_if_they_come_again():
    column = np.array(["The cat, the hat.", None, "a CAT and the bat", "no one saw a hat there, or did they?"], object)
    prose = Prose([np.array(list("abcd"), object), column])
    assert prose.vocabularies == {1: ["a", "cat", "hat", "the"]}
    assert prose.words([None, column]).toarray().tolist() == [[0, 1, 1, 1], [0] * 4, [1, 1, 0, 1], [1, 0, 1, 0]]


@pytest.mark.parametrize(
    "cell",
    [
        pytest.param(lambda i: f"Given{i % 50} Family{i // 50}", id="names"),
        pytest.param(lambda i: f"a category with a long name, number {i % 5}", id="categories"),
        pytest.param(lambda i: f"a{i} b{i} c{i} d{i}", id="no word twice"),
        pytest.param(lambda i: None, id="empty"),
    ],
)
def test_other_text_is_no_prose(cell):
    assert not Prose([np.array([cell(i) for i in range(500)], object)]).vocabularies


def test_prose_does_not_swamp_other_columns():
    numbers = {"size": rng.normal(size=400)}
    assert np.array_equal(feature_matrix(numbers | {"notes": TEXTS}), feature_matrix(numbers))


def test_a_table_of_prose_is_classified_by_its_words_also_after_saving(tmp_path):
    table = pd.DataFrame({"name": [f"row {i}" for i in range(400)], "year": 2020, "text": TEXTS})
    model = GraphClassifier().fit(table[:300], np.where(np.arange(300) < 10, TRUTH[:300], -1))
    assert np.mean(model.transduction_ == TRUTH[:300]) > 0.95
    sl.save(tmp_path / "model.spl", model)
    for each in model, sl.load(tmp_path / "model.spl"):
        assert np.mean(each.predict(table[300:]) == TRUTH[300:]) > 0.95
