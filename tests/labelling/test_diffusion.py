"""The series of `Diffusion` and its Chebyshev terms, against dense algebra."""

import numpy as np
import pytest

import spinelearn as sl
from spinelearn.labelling.diffusion import Diffusion


def transitions(graph):
    return graph.adjacency.toarray() / graph.degrees[:, None]


@pytest.mark.parametrize("leak", [0.1, 0.5, 5.0])
@pytest.mark.parametrize(
    "graph", [sl.generators.block_model([200, 200], 0.05, 0.005)[0], sl.generators.grid(20, 20)[0]]
)
def test_densities_are_near_the_exact_ones(graph, leak):
    rows = np.array([0, 210, 399])
    ends = leak * np.linalg.inv((1 + leak) * np.eye(400) - transitions(graph))
    exact = ends[rows].T * graph.degrees.sum() / graph.degrees[:, None]
    ((_, densities),) = Diffusion(graph, 1).densities(rows, np.arange(3), leak, 1e-9)
    assert graph.degrees @ densities == pytest.approx(graph.degrees.sum(), rel=0.01)
    assert (np.abs(densities - exact).sum(axis=0) < 0.1 * exact.sum(axis=0)).all()


def test_the_terms_are_chebyshev_polynomials():
    graph = sl.generators.grid(5, 6)[0]
    diffusion = Diffusion(graph, 1)
    values = np.random.default_rng(0).random(30, np.float32)
    cubic = 4 * np.linalg.matrix_power(1.1 * transitions(graph), 3) - 3.3 * transitions(graph)
    terms = diffusion.chebyshev(values.copy(), 1.1 * diffusion.step(values), np.empty_like(values), 1.1)
    next(terms)
    np.testing.assert_allclose(next(terms), cubic @ values, atol=1e-5)
