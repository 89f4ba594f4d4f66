"""Classes that share columns, on a graph in parts and in one process."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from clusters import agreement, squares

import spinelearn as sl
from spinelearn.dask import many_classes
from spinelearn.dask.job import Run
from spinelearn.learners.base import decision


@pytest.fixture(autouse=True)
def small_graphs_share(monkeypatch):
    monkeypatch.setattr(decision, "MANY_SCORES", 0)


def compare(table, vertices, labels, method, widths):
    run = Run(dd.from_pandas(table, 2), vertices, labels, method, 5)
    assert run._job.scores // {"auto": 48, "poisson": 24}[method] in widths
    predicted = run.frame(scores=True).compute().sort_values("vertex")
    expected = sl.label(table, vertices, labels, method)
    assert agreement(predicted, expected) >= 0.999
    tolerance = 0.02 if method == "auto" else 1e-4 * expected.scores.max()
    reached = expected.codes >= 0
    assert np.allclose(predicted["confidence"], expected.confidence, atol=tolerance, equal_nan=True)
    assert np.mean(np.abs(predicted.iloc[reached, 3:] - expected.scores[reached]).max(axis=1) < tolerance) > 0.98
    return run


@pytest.mark.parametrize("method", ["auto", "poisson"])
def test_far_classes_share_columns_beside_other_components(method):
    table, vertices, labels = squares(60, 12, 400)
    others = pd.DataFrame({"source": [-1, -2, -4, -6, -7], "target": [-2, -3, -5, -7, -8]})
    compare(pd.concat([table, others]), [*vertices, -1, -6, -8], [*labels, 7, 7, 500], method, range(24, 60))


def test_potentials_that_fade_do_not_leak():
    table, vertices, labels = squares(36, 12, 400)
    tail = pd.DataFrame({"source": np.arange(-300, 0), "target": np.arange(-299, 1)})
    assert len(compare(pd.concat([table, tail]), vertices, labels, "poisson", range(24, 60)).solvers) == 2


@pytest.mark.parametrize("method", ["auto", "poisson"])
def test_components_share_columns(method):
    parts = [squares(12, 2, 20, seed) for seed in range(15)]
    table = pd.concat([table + 1000 * i for i, (table, _, _) in enumerate(parts)])
    vertices = np.concatenate([vertices + 1000 * i for i, (_, vertices, _) in enumerate(parts)])
    labels = np.concatenate([labels + 4 * i for i, (_, _, labels) in enumerate(parts)])
    compare(table, vertices, labels, method, [4])


@pytest.mark.parametrize("fetched", [True, False])
def test_classes_that_mingle_keep_their_columns(fetched, monkeypatch):
    if not fetched:
        monkeypatch.setattr(many_classes, "FEW_ENTRIES", 0)
        monkeypatch.setattr(many_classes, "CELL_NEIGHBOURS", 10)
        monkeypatch.setattr(many_classes, "CellGraph", None)
    ends = np.random.default_rng(0).integers(1000, size=(5000, 2))
    compare(pd.DataFrame(ends, columns=["source", "target"]), range(100), np.arange(100) % 50, "poisson", [50])
