"""The systems of bench_solver.py, with ten right-hand sides."""

import pytest
from bench_solver import CASES, converged, entries, time_solve
from report import versus


@pytest.mark.parametrize(("name", "budget", "contender"), entries(CASES, 10))
def test_solve(measure, tmp_path, name, budget, contender):
    assert time_solve(measure, tmp_path, "10", name, budget, 10, contender) or contender != "spinelearn"


def tables(results):
    return {"solver 10": versus(converged(results), "10: ", "ten right-hand sides", mean=True)}
