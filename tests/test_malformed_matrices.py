"""SciPy builds compressed matrices without reading their indices, so every way in must look at them."""

import numpy as np
import pytest
import scipy.sparse as sp

import spinelearn as sl
from spinelearn import semi_supervised
from spinelearn.cli import main

N = 40
PATH = sl.generators.path(N)[0]
Y = np.r_[0, 1, np.full(N - 2, -1)]


def malformed(kind, fault):
    indices = np.arange(N)
    indptr = np.arange(N + 1)
    if fault == "indptr":
        indptr[5] = 10**9
    elif fault == "no entries":
        indptr[-1] = 0
    else:
        indices[7] = fault
    return kind((np.ones(N), indices, indptr), shape=(N, N))


def predict(matrix):
    return semi_supervised.GraphClassifier().fit(sp.eye_array(N), Y).predict(matrix)


def grow(matrix):
    sl.Auto(PATH, features=sp.eye_array(N)).add_edges(0, range(N, 2 * N), features=matrix)


WAYS_IN = {
    "Graph": sl.Graph,
    "LaplacianSolver": sl.LaplacianSolver,
    "knn_graph": lambda matrix: sl.knn_graph(matrix, 3),
    "radius_graph": lambda matrix: sl.radius_graph(matrix, 1.0),
    "features": lambda matrix: sl.Auto(PATH, features=matrix),
    "base_scores": lambda matrix: sl.Auto(PATH, base_scores=matrix),
    "add_edges": grow,
    "Seminorm": sl.Seminorm,
    "WarpedKernel": lambda matrix: sl.kernels.WarpedKernel(lambda X, Y: (X @ Y.T).toarray(), matrix, PATH),
    "predict": predict,
    "kernel": lambda matrix: semi_supervised.LabelSpreading(lambda X, Y: matrix).fit(np.eye(N), Y),
    **{
        name: lambda matrix, name=name: getattr(semi_supervised, name)().fit(matrix, Y)
        for name in ("GraphClassifier", "LabelPropagation", "LabelSpreading", "LapSVM", "TransductiveSVM")
    },
}


@pytest.mark.parametrize("fault", [N, 10**9, -1, "indptr", "no entries"])
@pytest.mark.parametrize("kind", [sp.csr_array, sp.csc_matrix])
@pytest.mark.parametrize("way", WAYS_IN)
def test_a_malformed_matrix_is_refused(way, kind, fault):
    with pytest.raises(ValueError, match="malformed sparse matrix"):
        WAYS_IN[way](malformed(kind, fault))


def test_a_malformed_file_of_features_is_refused(tmp_path, capsys):
    sp.save_npz(tmp_path / "X.npz", malformed(sp.csr_array, 10**9))
    (tmp_path / "known.csv").write_text("vertex,label\n0,a\n1,b\n")
    assert main(["label", "--features", str(tmp_path / "X.npz"), str(tmp_path / "known.csv")])
    assert "malformed sparse matrix" in capsys.readouterr().err
