"""Thesis Tables 3.1 and 6.1 as measurements, a certificate on real data, and the cost of a Rademacher bound."""

from pathlib import Path

import numpy as np
import pytest
from report import duration, figure, table, versus
from shared_data import points
from workloads import load, pick, random_pass

import spinelearn as sl
from spinelearn import bounds, generators
from spinelearn.semi_supervised import GaussianGibbsClassifier
from spinelearn.study import plots

ROWS = {"A": "perceptron", "B": "pounce", "C": "spine", "D": "support-tree", "E": "p-seminorm", "F": "shazoo"}
GRAPHS = ["octopus(40)", "barbell(200)", "cylinder(10, 100)", "polblogs", "us_counties"]
TENTACLES = [5, 10, 20, 40, 80, 160]


def test_table_3_1(measure):
    X, digits = points("mnist_01")

    def draw(seed):
        rows = pick(digits, 500, seed)
        graph = sl.knn_graph(X[rows], 4, weighted=False)
        rho = bounds.spread(graph, bounds.resistance_kmeans(graph, 2))
        return (
            np.sqrt(rho),
            sl.cut(graph, digits[rows]),
            *(bounds.spectral_class_size(graph, phi)[0] for phi in (10, 25, 50)),
        )

    means = measure("3.1", "spinelearn", lambda: np.mean([draw(seed) for seed in range(5)], axis=0).tolist(), rounds=1)
    measure.note(means=means)
    assert means[0] == pytest.approx(0.57, abs=0.02) and means[2] == pytest.approx(902, abs=10)


def octopus_game(d):
    """The head, then the tips: the order of Proposition 4.2.1."""
    graph, labels = generators.octopus(d)
    return graph, labels, np.array([0, *range(1 + d, graph.n_vertices, d)])


def game(name):
    if name.startswith("octopus"):
        return octopus_game(40)
    graph, labels = {"barbell(200)": generators.barbell(200), "cylinder(10, 100)": generators.cylinder(10, 100)}.get(
        name
    ) or load(name)
    return sl.Graph(graph), np.where(labels < 0, 1, labels), random_pass(labels)[0]


@pytest.mark.parametrize("row", ROWS)
@pytest.mark.parametrize("name", GRAPHS)
def test_table_6_1(measure, name, row):
    graph, labels, order = game(name)
    trials = measure(f"6.1: {name}", row, lambda: sl.make_learner(graph, ROWS[row]).run(order, labels[order]), rounds=1)
    bound = None if row == "F" else sl.make_learner(graph, ROWS[row]).mistake_bound(labels)
    measure.note(mistakes=trials.mistakes, bound=bound and float(bound), vacuous=bool(bound and bound.vacuous))
    assert trials.mistakes <= (bound or len(order))


@pytest.mark.parametrize("method", [*ROWS.values(), "harmonic"])
def test_octopus(measure, method):
    def mistakes():
        games = map(octopus_game, TENTACLES)
        return [sl.make_learner(graph, method).run(order, labels[order]).mistakes for graph, labels, order in games]

    found = measure("octopus", method, mistakes, rounds=1)
    measure.note(mistakes=found)
    assert min(found) >= 2


@pytest.mark.parametrize("contender", ["spinelearn", "GraphLearning, one fit"])
def test_rademacher(measure, contender):
    matrix, labels = load("mnist_10nn")
    group, known = "job: `bounds.rademacher` on mnist_10nn", pick(labels, 10)
    if contender == "spinelearn":
        assert measure(group, contender, lambda: bounds.rademacher(matrix, labels, m=10_000, cut=100), rounds=2) < 1
    else:
        ssl = pytest.importorskip("graphlearning").ssl
        assert (
            len(measure(group, contender, lambda: ssl.laplace(matrix).fit_predict(known, labels[known]), rounds=2))
            == 70_000
        )


def test_certificate(measure):
    X, digits = points("mnist_01")
    model = GaussianGibbsClassifier(eta=0.02, gamma=5, kernel_gamma=0.01)
    certificate = measure(
        "certificate", "spinelearn", lambda: model.fit(X[:3000] / 255, digits[:3000]).certificate(), rounds=1
    )
    error = float(np.mean(model.sample(X[12_665:] / 255) != digits[12_665:]))
    measure.note(bound=float(certificate), error=error)
    assert error < certificate < 0.5


def tables(results):
    drawing, axes = plots.new_figure()
    for i, (method, entry) in enumerate(results["octopus"].items()):
        axes.loglog(
            np.square(TENTACLES) + 2,
            entry["mistakes"],
            marker="osD^v<>"[i],
            fillstyle="none",
            label=method,
            **plots.line_style(i),
        )
    axes.set(xlabel="vertices", ylabel="mistakes on the head and the tips")
    axes.legend(frameon=False)
    drawing.savefig(Path(__file__).parents[1] / "docs" / "octopus.png", dpi=100)

    def cell(e):
        bound = "" if e["bound"] is None else f" ≤ {figure(e['bound'])}{'†' * e['vacuous']}"
        return f"{e['mistakes']}{bound}, {duration(e['seconds'])}"

    games = [
        [f"{row} `{method}`", *(cell(results[f"6.1: {name}"][row]) for name in GRAPHS)] for row, method in ROWS.items()
    ]
    root, cut, *counts = results["3.1"]["spinelearn"]["means"]
    certified = results["certificate"]["spinelearn"]
    return {
        "table 3.1": table(
            ["", "√ρ", "cut", "eigenvalues ≤ 10", "≤ 25", "≤ 50"],
            [
                ["thesis", 0.57, 8, 902, 1000, 1000],
                ["measured", f"{root:.3f}", f"{cut:.1f}", *(f"{x:.0f}" for x in counts)],
            ],
        ),
        "table 6.1": table(["mistakes ≤ bound, time", *GRAPHS], games),
        "rademacher": versus(results, "job: "),
        "certificate": table(
            ["3,000 labelled zeros and ones of MNIST", "certificate", "error on the test images"],
            [
                [
                    "`GaussianGibbsClassifier(eta=0.02, gamma=5, kernel_gamma=0.01)`",
                    f"{certified['bound']:.3f}",
                    f"{certified['error']:.3f}",
                ]
            ],
        ),
    }
