"""The speed of `Auto` beside one Poisson fit of GraphLearning, and its accuracy with very few labels."""

import time

import numpy as np
import pytest
from labelled_graphs import draw, problem
from report import duration, table, versus

import spinelearn as sl

ssl = pytest.importorskip("graphlearning").ssl

TIMED = ["cora", "citeseer", "pubmed", "polblogs", "email_eu_core", "facebook_pages", "twitch_engb", "deezer_europe"]
TIMED += ["tolokers", "us_counties", "mnist_10nn", "pavia_grid"]
FEW = [(name, way) for name in ("usps_unequal", "mnist_unequal") for way in ("1 a class", "5 a class")]
FEW += [("mnist_test_10nn", "1 a class")]
DRAWS = 4
CONTENDERS = {
    "GraphLearning's Poisson MBO": lambda matrix, known, given, shares: ssl.poisson_mbo(matrix, shares).fit_predict(
        known, given
    ),
    "`PoissonMBO`": lambda matrix, known, given, shares: (
        sl.label(matrix, known, given, "poisson-mbo", priors=shares).codes
    ),
    "`Auto` with `priors`": lambda matrix, known, given, shares: sl.label(matrix, known, given, priors=shares).codes,
    "`Auto`": lambda matrix, known, given, shares: sl.label(matrix, known, given).codes,
}


@pytest.mark.parametrize("contender", ["spinelearn", "GraphLearning's Poisson"])
@pytest.mark.parametrize("name", TIMED)
def test_speed(measure, name, contender):
    matrix, labels, _ = problem(name)
    known, given = draw(matrix, labels, "2%", 0)
    if contender == "spinelearn":
        measure(f"speed {name}", contender, lambda: sl.label(matrix, known, given), rounds=3)
    else:
        rounds = 3 if len(labels) < 50_000 else 1
        measure(f"speed {name}", contender, lambda: ssl.poisson(matrix).fit(known, given), rounds=rounds)


def with_few_labels(name, way, contender):
    matrix, labels, _ = problem(name)
    found = []
    for seed in range(DRAWS):
        known, given = draw(matrix, labels, way, seed)
        start = time.perf_counter()
        guess = CONTENDERS[contender](matrix, known, given, np.bincount(labels) / len(labels))
        found.append([100 * np.delete(guess == labels, known).mean(), time.perf_counter() - start])
    return dict(zip(["accuracy", "each"], np.mean(found, axis=0).tolist()))


@pytest.mark.parametrize("contender", CONTENDERS)
@pytest.mark.parametrize(("name", "way"), FEW)
def test_few_labels(measure, name, way, contender):
    measure.note(measure(f"{name}, {way}", contender, lambda: with_few_labels(name, way, contender), rounds=1))


def tables(results):
    def cell(entry):
        return f"{entry['accuracy']:.1f}, {duration(entry['each'])}"

    cases = [", ".join(case) for case in FEW]
    rows = [[case, *(cell(results[case][contender]) for contender in CONTENDERS)] for case in cases]
    return {
        "speed of auto": versus(results, "speed ", "graph", mean=True),
        "few labels": table(["accuracy in %, and time", *CONTENDERS], rows),
    }
