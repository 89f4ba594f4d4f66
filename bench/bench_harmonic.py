"""The learners on the Laplacian engine, beside GraphLearning."""

import numpy as np
import pytest
from report import versus
from workloads import load, pick, random_pass

import spinelearn as sl
from spinelearn import reference

ssl = pytest.importorskip("graphlearning").ssl


@pytest.mark.parametrize("contender", ["spinelearn", "GraphLearning"])
@pytest.mark.parametrize("method", ["harmonic", "poisson", "auto"])
def test_batch(measure, method, contender):
    matrix, labels = load("mnist_10nn")
    known, rival = pick(labels, 10), ssl.laplace if method == "harmonic" else ssl.poisson
    job = {
        "spinelearn": lambda: sl.label(matrix, known, labels[known], method).labels,
        "GraphLearning": lambda: rival(matrix).fit_predict(known, labels[known]),
    }[contender]
    assert np.mean(measure(f"job: `{method}`, mnist_10nn, 100 labels", contender, job) == labels) > 0.7


@pytest.mark.parametrize(
    ("name", "contender"),
    [(name, who) for name in ("pubmed", "mnist_10nn") for who in ("spinelearn", "GraphLearning refits")]
    + [("pubmed", "reference")],
)
def test_online(measure, name, contender):
    """A pass of refits is estimated from ten trials that are spread evenly over it."""
    matrix, labels = load(name)
    (order, truth), group = random_pass(labels), f"job: `Harmonic.run`, a whole pass over {name}"
    if contender == "spinelearn":
        assert measure(group, contender, lambda: sl.Harmonic(matrix).run(order, truth), rounds=1).wrong.mean() < 0.2
        return
    model = ssl.laplace(matrix)

    def refit(t):
        if contender != "reference":
            return model.fit_predict(order[:t], truth[:t])[order[t]]
        learner = reference.Harmonic(matrix)
        learner.learn_many(order[:t], truth[:t])
        return learner.predict_one(order[t])

    sample = ((np.arange(10) + 0.5) * len(order) / 10).astype(int)
    guesses = measure(group, contender, lambda: [refit(t) for t in sample], rounds=1, scale=len(order) / 10)
    assert np.mean(guesses == truth[sample]) >= 0.5


def tables(results):
    return {"harmonic": versus(results, "job: ")}
