"""Which columns of a table are features, and what their cells hold."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from spinelearn.io.features import read_features
from spinelearn.io.labels import LabelOptions

RNG = np.random.default_rng(0)
POINTS = pd.DataFrame(
    {"width": RNG.random(40), "income": RNG.permutation(10**5)[:40], "kind": ["a", "b", *[None] * 38]}
)
KEYS = RNG.permutation(40)


def save(frame, path, **options):
    {".parquet": frame.to_parquet, ".xlsx": frame.to_excel}.get(path.suffix, frame.to_csv)(path, **options)
    return path


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
@pytest.mark.parametrize(
    ("frame", "ids"),
    [
        (POINTS, range(40)),
        (POINTS.set_axis(7 * KEYS), 7 * KEYS),
        (POINTS.set_axis(KEYS // 2), range(40)),
        (POINTS.set_axis(pd.Index([f"s{key}" for key in KEYS], name="sample")), [f"s{key}" for key in KEYS]),
        (POINTS.assign(itemId=997 * KEYS)[["width", "itemId", "income", "kind"]], 997 * KEYS),
        (POINTS.assign(n=KEYS + 500)[["width", "n", "income", "kind"]], range(40)),
        (POINTS.assign(ticket_no=997 * KEYS)[["width", "ticket_no", "income", "kind"]], range(40)),
        (POINTS.assign(store_id=KEYS % 7)[["width", "store_id", "income", "kind"]], range(40)),
    ],
)
def test_ids_and_indexes_are_no_features(tmp_path, suffix, frame, ids):
    found = read_features(save(frame, tmp_path / f"points{suffix}"), labels=LabelOptions())
    assert list(found.values) == ["width", "income"] and found.ids.tolist() == list(ids)
    assert found.values["width"] == pytest.approx(POINTS.width) and found.labels.compressed().tolist() == ["a", "b"]


@pytest.mark.parametrize(
    "text",
    [
        "0.5,1,a\n1.5,2,\n2.5,3,\n",
        "p,q,r\n0.5,1,a\n1.5,2\n2.5,3\n",
        "0,1,kind\n0.5,1,a\n1.5,2,\n2.5,3,\n",
        "p q r\n0.5 1 a\n1.5 2\n2.5 3\n",
        '"p" "q" "r"\n"1" 0.5 1 "a"\n"2" 1.5 2 NA\n"3" 2.5 3 NA\n',
        "# p,q,label\n0.5,1,a\n1.5,2,nan\n2.5,3,nan\n",
        "Survey\n\np;q;r\n0,5;1;a\n1,5;2;\n2,5;3;\n",
    ],
)
def test_a_mostly_blank_last_column_holds_the_labels(write, text):
    found = read_features(write(text), labels=LabelOptions())
    assert np.array(list(found.values.values())).tolist() == [[0.5, 1.5, 2.5], [1, 2, 3]]
    assert found.labels.tolist() == ["a", None, None]


def test_text_and_missing_cells(write):
    values = read_features(write("mass,site,x\n#N/A,North,1\n2,north.,?\n3,NA,-999\n"), missing=["-999"]).values
    assert values["site"].tolist() == ["north", "north", None]
    np.testing.assert_array_equal([values["mass"], values["x"]], [[np.nan, 2, 3], [1, np.nan, np.nan]])


def test_a_table_of_nothing_but_text(write):
    found = read_features(write("cap,odour\n" + "flat,foul\nbell,sweet\n" * 3))
    assert found.values["cap"].tolist() == ["flat", "bell"] * 3


def test_word_vectors(write):
    found = read_features(write("2 4\nthe 0.1 0.2 0.3 0.4\nof 0.5 0.6 0.7 0.8\n"))
    assert found.ids.tolist() == ["the", "of"] and len(found.values) == 4


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("form", [list, np.array])
def test_a_column_of_vectors(tmp_path, suffix, form):
    frame = pd.DataFrame({"embedding": [form([0.5, 1]), None, form([2.0, -3])], "id": [9, 8, 7]})
    found = read_features(save(frame, tmp_path / f"points{suffix}", index=False))
    np.testing.assert_array_equal(found.values["embedding"], [[0.5, 1], [np.nan, np.nan], [2, -3]])
    assert found.ids.tolist() == [9, 8, 7]


def test_arrays(tmp_path):
    np.save(tmp_path / "images.npy", np.arange(12).reshape(3, 2, 2))
    assert read_features(tmp_path / "images.npy").values.tolist() == np.arange(12).reshape(3, 4).tolist()
    sp.save_npz(tmp_path / "counts.npz", sp.csr_array(np.eye(3)))
    assert read_features(tmp_path / "counts.npz").values.nnz == 3
    np.save(tmp_path / "objects.npy", np.array([[{}]]))
    with pytest.raises(ValueError, match=r"objects\.npy"):
        read_features(tmp_path / "objects.npy")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x\n1,1\n1,2\n", "line 3: the id 1 is used twice"),
        ("x,y\n1,1\n2,about 2\n3,3\n", "line 3: the column y value 'about 2' is not a number"),
        ("x,y\ncm,kg\n1,2\n3,4\n", "line 2: the column x value 'cm' is not a number"),
        ("x,y\n1,1\n2,inf\n", "line 3: the column y value is infinite"),
        ("id,x,y\na,1,2\nb,3,4\nTotal,4,6\n", "line 4: the row 'Total'"),
        ("id,v\n1,[1 2]\n2,[1 2 3]\n", "line 3: the column v value has 3 numbers"),
        ("id,v\n1,[1 ... 2]\n", "cut short"),
        ("id,name\n1,a\n", "no column is left"),
    ],
)
def test_faults_are_named(write, text, message):
    with pytest.raises(ValueError, match=message):
        read_features(write(text))
