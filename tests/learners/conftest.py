from typing import NamedTuple

import pytest

from spinelearn.solvers.laplacian.engine import Engine


class Solve(NamedTuple):
    columns: int
    error: float


@pytest.fixture
def solves(monkeypatch):
    """Every linear solve so far. Mechanisms that only save time are tested by these counts."""
    made, solve = [], Engine.solve

    def counted(engine, b, accuracy, guess=None):
        made.append(Solve(b.shape[1], accuracy.error))
        return solve(engine, b, accuracy, guess)

    monkeypatch.setattr(Engine, "solve", counted)
    return made
