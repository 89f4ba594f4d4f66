"""The accuracy of `Auto` on real graphs, beside the best rival for each graph and budget, picked in hindsight."""

import numpy as np
import pytest
from report import table
from workloads import load, pick

import spinelearn as sl

ssl = pytest.importorskip("graphlearning").ssl
DiffusionClassifier = pytest.importorskip("sknetwork.classification").DiffusionClassifier

CHOSEN_ON = ["cora", "polblogs", "twitch_engb", "us_counties", "pubmed", "mnist_10nn", "email_eu_core"]
HELD_OUT = ["citeseer", "facebook_pages", "deezer_europe", "tolokers", "pavia_grid"]
BUDGETS = {"1 a class": 1, "5 a class": 5, "2%": 0.02, "20%": 0.2}


def draws(n, budget):
    """With a few labels for each class, one draw says little: the rivals' harmonic scores pick a class by luck."""
    few = isinstance(budget, int)
    return (
        (40 if few else 10)
        if n < 5000
        else (20 if few else 3)
        if n < 50_000
        else (4 if few else 2)
        if n < 100_000
        else 1
    )


def predictions(matrix, known, labels):
    harmonic = ssl.laplace(matrix).fit(known, labels)
    return {
        "Auto": sl.label(matrix, known, labels).labels.data,
        "Laplace": harmonic.argmax(axis=1),
        "mean-shifted Laplace": (harmonic - harmonic.mean(axis=0)).argmax(axis=1),
        "Poisson": ssl.poisson(matrix).fit_predict(known, labels),
        "diffusion": DiffusionClassifier().fit_predict(matrix, dict(zip(known, labels))),
    }


def scores(guess, truth):
    return np.mean(guess == truth), np.mean([np.mean(guess[truth == c] == c) for c in np.unique(truth)])


@pytest.mark.parametrize("budget", BUDGETS)
@pytest.mark.parametrize("name", CHOSEN_ON + HELD_OUT)
def test_accuracy(measure, name, budget):
    matrix, labels = load(name)
    labels = np.where(labels < 0, -1, np.searchsorted(np.unique(labels[labels >= 0]), labels))

    def study():
        found = []
        for seed in range(draws(len(labels), BUDGETS[budget])):
            known = pick(labels, BUDGETS[budget], seed)
            hidden = np.setdiff1d(np.flatnonzero(labels >= 0), known)
            guesses = predictions(matrix, known, labels[known])
            found.append([scores(guess[hidden], labels[hidden]) for guess in guesses.values()])
        return 100 * np.mean(found, axis=0)

    ours, *rivals = measure(name, budget, study, rounds=1).tolist()
    best = max(rivals)
    measure.note(accuracy=ours[0], balanced=ours[1], lead=ours[0] - best[0], balanced_lead=ours[1] - best[1])
    assert ours[0] > 100 / (labels.max() + 1) - 10


def tables(results):
    def grid(value, lead):
        rows = []
        for title, names in ("chosen on", CHOSEN_ON), ("held out", HELD_OUT), ("all", CHOSEN_ON + HELD_OUT):
            for name in names if title != "all" else ():
                rows.append(
                    [name, *(f"{results[name][b][value]:.1f} ({results[name][b][lead]:+.1f})" for b in BUDGETS), ""]
                )
            leads = np.array([[results[name][b][lead] for b in BUDGETS] for name in names])
            rows.append(
                [f"**mean lead, {title}**", *(f"{x:+.1f}" for x in leads.mean(axis=0)), f"**{leads.mean():+.2f}**"]
            )
        return table(["graph", *BUDGETS, "mean"], rows)

    return {"accuracy": grid("accuracy", "lead"), "balanced accuracy": grid("balanced", "balanced_lead")}
