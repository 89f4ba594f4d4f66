"""p-seminorm interpolation and Shazoo."""

import numpy as np
import pytest
import scipy.sparse as sp
from bench_solver import approx_chol
from report import duration, table, times, versus
from workloads import load, pick, random_pass

import spinelearn as sl
from spinelearn import reference
from spinelearn.solvers.resistance.effective import incidence

POWERS = [1.5, 1.2, 1.05]


def two_classes(name):
    """The graph, its classes in two halves as ±1, and 2% of the vertices."""
    matrix, labels = load(name)
    return matrix, np.where(labels <= labels.max() // 2, 1.0, -1.0), pick(labels, 0.02)


def by_cvxpy(matrix, known, values, p):
    cvxpy = pytest.importorskip("cvxpy")
    u, graph = cvxpy.Variable(matrix.shape[0]), sl.Graph(matrix)
    psi = incidence(graph, 1 / p)
    cvxpy.Problem(cvxpy.Minimize(cvxpy.sum(cvxpy.power(cvxpy.abs(psi @ u), p))), [u[known] == values]).solve(
        cvxpy.CLARABEL
    )
    return graph.unit * np.sum(np.abs(psi @ u.value) ** p)


@pytest.mark.parametrize(
    ("name", "p", "contender"),
    [(name, p, who) for name in ("pubmed", "facebook_pages") for p in POWERS for who in ("spinelearn", "CVXPY")]
    + [("cora", 1.5, who) for who in ("spinelearn", "CVXPY", "reference")],
)
def test_against_cvxpy(measure, name, p, contender):
    matrix, signs, known = two_classes(name)
    solve = {
        "spinelearn": lambda: sl.interpolate(matrix, known, signs[known], p).energy,
        "CVXPY": lambda: by_cvxpy(matrix, known, signs[known], p),
        "reference": lambda: reference.interpolate(matrix, known, signs[known], p)[1],
    }[contender]
    rounds = 5 if contender == "spinelearn" or (name, contender) == ("cora", "CVXPY") else 1
    energy = measure(f"p: {name}, p = {p}", contender, solve, rounds=rounds)
    assert energy == pytest.approx(sl.interpolate(matrix, known, signs[known], p).energy, rel=1e-6)


@pytest.mark.parametrize("p", [2, *POWERS])
@pytest.mark.parametrize("name", ["mnist_10nn", "grid 1000²"])
def test_against_one_linear_solve(measure, name, p):
    matrix, signs, known = two_classes(name)
    if p == 2:
        free = np.setdiff1d(np.arange(len(signs)), known)
        system = sp.csr_matrix(sp.csgraph.laplacian(matrix).tocsr()[free][:, free]).sorted_indices()
        sides = matrix[free][:, known] @ signs[known, None]
        assert np.abs(measure(f"large: {name}", p, lambda: approx_chol(system, sides), rounds=2)).max() <= 1.001
    else:
        fit = measure(f"large: {name}", p, lambda: sl.interpolate(matrix, known, signs[known], p), rounds=2)
        measure.note(solves=fit.solves)
        assert fit.gap <= 1e-6


@pytest.mark.parametrize("contender", ["spinelearn", "CVXPY, one fit"])
def test_online(measure, contender):
    matrix, signs, known = two_classes("cora")
    order, group = random_pass(load("cora")[1])[0], "job: one trial of `PSeminorm(p=1.5)`, mean over cora"
    if contender == "spinelearn":
        trials = measure(
            group, contender, lambda: sl.PSeminorm(matrix, 1.5).run(order, signs[order]), rounds=3, scale=1 / len(order)
        )
        assert trials.wrong.mean() < 0.15
    else:
        assert measure(group, contender, lambda: by_cvxpy(matrix, known, signs[known], 1.5)) > 0


@pytest.mark.parametrize(
    ("name", "contender"),
    [(name, who) for name in ("cora", "mnist_10nn") for who in ("spinelearn", "GraphLearning, one fit")]
    + [("cora", "reference")],
)
def test_shazoo(measure, name, contender):
    matrix, labels = load(name)
    group, stream = f"job: `Shazoo`, set-up and a whole pass over {name}", random_pass(labels)
    if contender.startswith("GraphLearning"):
        ssl, known = pytest.importorskip("graphlearning").ssl, pick(labels, 10)
        assert len(measure(group, contender, lambda: ssl.laplace(matrix).fit_predict(known, labels[known]))) == len(
            labels
        )
    else:
        kind, rounds = (sl.Shazoo, 5) if contender == "spinelearn" else (reference.Shazoo, 1)
        assert measure(group, contender, lambda: kind(matrix).run(*stream), rounds=rounds).wrong.mean() < 0.3


CHOICES = [1, 1.2, 1.5, 2, 3, 6]


@pytest.mark.parametrize(
    ("name", "budget"),
    [(name, budget) for name in ("cora", "pubmed", "us_counties") for budget in (1, 5, 0.2)] + [("mnist_10nn", 1)],
)
def test_choice_of_p(measure, name, budget):
    matrix, labels = load(name)

    def accuracy(p, seed):
        known = pick(labels, budget, seed)
        hidden = np.setdiff1d(np.flatnonzero(labels >= 0), known)
        options = {"method": "mincut"} if p == 1 else {"method": "p-seminorm", "p": p}
        return np.mean(sl.label(matrix, known, labels[known], **options).labels[hidden] == labels[hidden])

    def study():
        draws = 2 if len(labels) > 50_000 else 5 if len(labels) > 5000 else 20
        return [100 * np.mean([accuracy(p, seed) for seed in range(draws)]) for p in CHOICES]

    found = measure("choice", f"{name}, {f'{budget} a class' if budget >= 1 else f'{budget:.0%}'}", study, rounds=1)
    measure.note(accuracy=found)
    assert min(found) > 0


def tables(results):
    large = [
        [
            group.removeprefix("large: "),
            duration(e[2]["seconds"]),
            *(
                f"{duration(e[p]['seconds'])}, {e[p]['solves']} solves, {times(e[p]['seconds'] / e[2]['seconds'])}"
                for p in POWERS
            ),
        ]
        for group, e in results.items()
        if group.startswith("large")
    ]
    choice = [[name, *(f"{x:.1f}" for x in entry["accuracy"])] for name, entry in results["choice"].items()]
    return {
        "interpolation": versus(results, "p: ", "gap 1e-6, 2% labelled"),
        "interpolation large": table(["graph", "approx-chol, p = 2", *(f"p = {p}" for p in POWERS)], large),
        "seminorm jobs": versus(results, "job: "),
        "choice of p": table(["accuracy, %", *(f"p = {p}" for p in CHOICES)], choice),
    }
