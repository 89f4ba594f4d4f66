"""The draws of labels that `Auto`'s constants are fitted to, each with its evidence."""

import pickle
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

ROOT = Path(__file__).resolve().parents[1]
sys.path += [str(ROOT / "bench"), str(ROOT / "tests")]

import labelled_graphs as data  # noqa: E402

import spinelearn as sl  # noqa: E402
from spinelearn.learners.auto import rule  # noqa: E402
from spinelearn.learners.auto.feature_evidence import Features  # noqa: E402
from spinelearn.learners.auto.inference import Inference  # noqa: E402
from spinelearn.learners.auto.walk import Walk  # noqa: E402

PLAIN = "harmonic", "poisson"
CONTRIVED = 0.3  # the weight of a problem whose features were made to be mostly useless

# The ways of drawing labels for each part of the constants, with their weights.
WAYS = {
    "graph": {"1 a class": 2, "5 a class": 3, "20 a class": 1, "2%": 3, "20%": 2}
    | dict.fromkeys([*data.HABITS, "suggested"], 1),
    "priors": {"1 a class": 1, "5 a class": 1},
    "features": {"1 a class": 1, "3 a class": 3, "20 a class": 3, "30%": 3, "hubs first": 1, "mostly one class": 1},
    "base scores": {"3 a class": 1, "20 a class": 1, "20%": 1},
}


class Case(NamedTuple):
    """One draw of labels on one graph."""

    key: tuple[str, str, int]  # the graph, the way of drawing and the seed
    weight: float
    kinds: list[str]
    context: dict[str, float]
    hidden: rule.Examples  # that the rule validates on
    judged: rule.Examples
    frequency: np.ndarray  # this and the next are logarithms, for the largest component
    log_mass: np.ndarray
    plain_errors: list[float]  # of the methods that `Auto` should not fall behind


def count_draws(n, k, way):
    few = way in ("1 a class", "3 a class", "5 a class")
    if way == "30%":
        return 2 if n > 5000 else 4
    if few and k <= 3:  # one draw says little
        return 24
    if n < 1000:
        return 12
    return (9 if few else 3 if n > 5000 else 6) if k < 40 else 3


def count_judged(k, draws):
    """The unlabelled vertices of each draw."""
    return 200 if k >= 20 else 600 if draws > 2 else 2000


def base_scores_of(embedding, labels, known, given, seed):
    """Logistic regression, trained by turns on the given labels and on 20 others of each class."""
    if seed % 2:
        known = data.pick(labels, 20, 1000 + seed)
        given = labels[known]
    model = LogisticRegression(C=(1, 30, 5)[seed % 3]).fit(embedding[known], given)
    return model.predict_proba(embedding).astype(float)


def plain_errors(part, graph, known, given, rows, judged):
    """Those of the plain methods; or, beyond the graph alone, of each kind of evidence by itself."""
    if part == "graph":
        guesses = [sl.label(graph, known, given, method, n_jobs=1).codes[rows] for method in PLAIN]
    else:
        guesses = judged.evidence[:-1].argmax(axis=1)
    return np.mean(guesses != judged.truth, axis=1).tolist()


def cases_of(name, part):
    matrix, labels, X = data.problem(name)
    graph = sl.Graph(matrix)
    walk = Walk(graph, 1)
    features = None if X is None else Features(walk, X)
    largest = graph.components.sizes.argmax()
    for way, weight in WAYS[part].items():
        draws = count_draws(len(labels), labels.max() + 1, way)
        for seed in range(100, 100 + draws):  # the benchmarks use seeds from 0
            known, given = data.draw(matrix, labels, way, seed)
            order = known.argsort()
            extra = {"features": features}
            if part == "base scores":
                extra = {"base_scores": base_scores_of(features.own, labels, known, given, seed)}
            if part == "priors":
                extra = {"priors": np.bincount(labels[labels >= 0]) / np.count_nonzero(labels >= 0)}
            inference = Inference(walk, known[order].astype(np.int32), given[order], **extra)
            others = np.setdiff1d(np.flatnonzero(labels >= 0), known)
            if not len(others):
                continue
            rows = np.random.default_rng(seed).permutation(others)[: count_judged(labels.max() + 1, draws)]
            examples = inference.examples, inference.examples_at(rows, labels[rows])
            yield Case(
                (name, way, seed),
                weight / draws * (CONTRIVED if name in data.FEW_TELLING else 1),
                inference.kinds,
                inference.context,
                *(some._replace(evidence=some.evidence.astype(np.float32)) for some in examples),
                inference.frequency[largest],
                inference.log_mass[largest],
                plain_errors(part, graph, known, given, rows, examples[1]),
            )


def gather(part, cache=None):
    """The cases for one of `WAYS`, which are kept in the folder `cache` if there is one."""
    path = None if cache is None else Path(cache, f"{part}.pickle")
    if path and path.exists():
        return pickle.loads(path.read_bytes())
    names = data.FITTED if part in ("graph", "priors") else data.FITTED_WITH_FEATURES
    cases = [case for name in names for case in cases_of(name, part)]
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(cases))
    return cases
