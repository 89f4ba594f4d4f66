"""The accuracy of `Auto` on real graphs, beside the best rival for each graph and budget, picked in hindsight.

Also with labels as people give them, and how well its confidence is calibrated.
"""

import numpy as np
import pytest
from labelled_graphs import HABITS, draw, problem
from report import table

import spinelearn as sl

ssl = pytest.importorskip("graphlearning").ssl
DiffusionClassifier = pytest.importorskip("sknetwork.classification").DiffusionClassifier

GROUPS = {
    "fitted on": [
        *["cora", "citeseer", "pubmed", "polblogs", "email_eu_core", "twitch_engb", "tolokers", "us_counties"],
        *["deezer_europe", "usps_10nn", "digits_10nn", "photo_grid"],
    ],
    "held out": ["facebook_pages", "mnist_10nn", "pavia_grid", "mnist_test_10nn", "photo_grid_2"],
    "fitted on, small": ["cancer_10nn", "brazil_airports", "iris_10nn", "polbooks", "karate"],
    "held out, small": ["quakers", "wine_10nn"],
}
NAMES = [name for names in GROUPS.values() for name in names]
# Those with 7,000 vertices or more.
LARGE = ["pubmed", "twitch_engb", "tolokers", "deezer_europe", "usps_10nn", "photo_grid", *GROUPS["held out"]]
BUDGETS = ["1 a class", "5 a class", "2%", "20%"]
HABIT_GROUPS = {
    "fitted on": [*GROUPS["fitted on"], "polbooks"],
    "held out": ["facebook_pages", "mnist_test_10nn", "mnist_unequal", "photo_grid_2"],
    "held out, small": ["mnist_500", "facebook_500", "wine_10nn"],
}


def count_draws(labels, budget):
    """With a few labels for each class, one draw says little; least with two classes, as Laplace picks one by luck."""
    n = len(labels)
    if budget.endswith("%"):
        return 100 if n < 1000 else 20 if n < 5000 else 4 if n < 50_000 else 2
    return 150 if n < 1000 or labels.max() == 1 else 40 if n < 5000 else 20 if n < 50_000 else 4


def trials(name, way, count):
    """For each draw: the matrix, the labelled vertices, their labels, the other vertices, and their true labels."""
    matrix, labels, _ = problem(name)
    for seed in range(count):
        known, given = draw(matrix, labels, way, seed)
        hidden = np.setdiff1d(np.flatnonzero(labels >= 0), known)
        yield matrix, known, given, hidden, labels[hidden]


def scores(guess, truth):
    """Accuracy and balanced accuracy, in percent."""
    return 100 * np.mean(guess == truth), 100 * np.mean([np.mean(guess[truth == c] == c) for c in np.unique(truth)])


def calibration_error(confidence, right):
    """The mean gap between confidence and accuracy, over ten bins of equal width."""
    bins = np.minimum(10 * confidence, 9).astype(int)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(right)


def of_auto(name, budget):
    found = []
    for matrix, known, given, hidden, truth in trials(name, budget, count_draws(problem(name)[1], budget)):
        prediction = sl.label(matrix, known, given)
        guess = prediction.labels.data[hidden]
        found.append([*scores(guess, truth), calibration_error(prediction.confidence[hidden], guess == truth)])
    return dict(zip(["accuracy", "balanced", "calibration"], np.mean(found, axis=0).tolist()))


def of_best_rival(name, budget):
    found = []
    for matrix, known, given, hidden, truth in trials(name, budget, count_draws(problem(name)[1], budget)):
        harmonic = ssl.laplace(matrix).fit(known, given)
        guesses = [
            harmonic.argmax(axis=1),
            (harmonic - harmonic.mean(axis=0)).argmax(axis=1),
            ssl.poisson(matrix).fit_predict(known, given),
            DiffusionClassifier().fit_predict(matrix, dict(zip(known, given))),
        ]
        found.append([scores(guess[hidden], truth) for guess in guesses])
    return max(np.mean(found, axis=0).tolist())


def of_habit(name, habit):
    found = []
    n = len(problem(name)[1])
    for matrix, known, given, hidden, truth in trials(name, habit, 24 if n < 1000 else 12 if n < 5000 else 6):
        graph = sl.Graph(matrix)
        methods = "auto", "harmonic", "poisson", "consistency"
        found.append([np.mean(sl.label(graph, known, given, m).labels.data[hidden] == truth) for m in methods])
    ours, *rivals = (100 * np.mean(found, axis=0)).tolist()
    return {"accuracy": ours, "lead": ours - max(rivals)}


@pytest.mark.parametrize("budget", BUDGETS)
@pytest.mark.parametrize("name", NAMES)
def test_random_labels(measure, name, budget):
    ours = measure(name, budget, lambda: of_auto(name, budget), rounds=1)
    accuracy, balanced = of_best_rival(name, budget)
    measure.note(ours, lead=ours["accuracy"] - accuracy, balanced_lead=ours["balanced"] - balanced)
    assert ours["accuracy"] > 100 / (problem(name)[1].max() + 1) - 10


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("name", [name for names in HABIT_GROUPS.values() for name in names])
def test_labels_as_people_give_them(measure, name, habit):
    measure.note(measure(name, habit, lambda: of_habit(name, habit), rounds=1))


def grid(results, groups, ways, value, lead):
    rows = []
    everything = [name for group in groups.values() for name in group]
    for title, names in (groups | {"all": everything}).items():
        for name in names if title != "all" else ():
            rows.append([name, *(f"{results[name][w][value]:.1f} ({results[name][w][lead]:+.1f})" for w in ways), ""])
        leads = np.array([[results[name][way][lead] for way in ways] for name in names])
        rows.append([f"**mean lead, {title}**", *(f"{x:+.1f}" for x in leads.mean(axis=0)), f"**{leads.mean():+.2f}**"])
    return table(["graph", *ways, "mean"], rows)


def tables(results):
    errors = np.array([[results[name][budget]["calibration"] for budget in BUDGETS] for name in LARGE])
    rows = [
        [name, *(f"{x:.3f}" for x in row)] for name, row in zip([*LARGE, "**mean**"], [*errors, errors.mean(axis=0)])
    ]
    return {
        "accuracy": grid(results, GROUPS, BUDGETS, "accuracy", "lead"),
        "balanced accuracy": grid(results, GROUPS, BUDGETS, "balanced", "balanced_lead"),
        "habits": grid(results, HABIT_GROUPS, HABITS, "accuracy", "lead"),
        "calibration": table(["graph", *BUDGETS], rows),
    }
