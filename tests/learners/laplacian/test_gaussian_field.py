"""The Gaussian field against dense algebra."""

import numpy as np
import scipy.sparse as sp
from games import random_graph

import spinelearn as sl

GRAPH = random_graph(0, 30, 40, weighted=True)
LAPLACIAN = sp.csgraph.laplacian(GRAPH.adjacency).toarray()


def test_the_gaussian_posterior():
    known, signs = [0, 1, 2, 2, 2], np.array([1, -1, 1, 1, -1])
    learner, at = sl.GaussianField(GRAPH.with_vertices([99]), noise=0.3), np.eye(30)[known]
    learner.learn_many(known, signs)
    covariance = np.linalg.inv(LAPLACIAN + at.T @ at / 0.3)
    assert np.allclose(learner.predict_many().scores[:30, 1], covariance @ at.T @ signs / 0.3)
    assert np.allclose(learner.variances(), [*covariance.diagonal(), np.inf])
