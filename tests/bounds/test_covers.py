"""Covers against brute force."""

from itertools import product

import numpy as np
import pytest
from games import random_graph

import spinelearn as sl
from spinelearn import bounds
from spinelearn.bounds import cover_search


@pytest.mark.parametrize("limit", [0, 3000])
@pytest.mark.parametrize("p", [1.3, 2])
def test_every_cover_can_exist(monkeypatch, limit, p):
    monkeypatch.setattr(cover_search, "ALL_PAIRS", limit)
    graph = random_graph(1, 7, 4, weighted=True)
    distances, colourings = sl.resistance(graph, p=p), np.array(list(product(range(3), repeat=7)))
    widest = np.where(colourings[:, :, None] == colourings[:, None], distances, 0).max(axis=(1, 2))
    found = [(sets, rho) for sets, rho in bounds.covers(graph, p) if sets <= 3]
    assert found and all(widest[colourings.max(axis=1) < sets].min() <= rho for sets, rho in found)
