"""Fit the constants of `Auto`, and write them to src/spinelearn/learners/auto/constants.py.

    python tools/fit_auto.py [CACHE]

Labels are drawn many times on the graphs of `FITTED` and `FITTED_WITH_FEATURES` in bench/labelled_graphs.py. The
constants minimise the loss that the whole rule, validation included, has on the vertices that were not labelled.
Those of the graph are fitted first, and then those that priors, features and base scores add. The evidence is kept
in the folder CACHE, if one is given. It takes a few minutes.
"""

import pickle
import subprocess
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
from spinelearn.learners.auto.embedding import embed  # noqa: E402
from spinelearn.learners.auto.feature_evidence import Features  # noqa: E402
from spinelearn.learners.auto.inference import Inference  # noqa: E402
from spinelearn.learners.auto.walk import Walk  # noqa: E402

OUTPUT = ROOT / "src/spinelearn/learners/auto/constants.py"
JUDGED = 500  # unlabelled vertices of each draw
PULL = 1e-3  # of each constant towards its start, beside the mean log-loss
STEPS = 7
ERROR_COST = 3.0  # of a wrong label, beside the log-loss

# The terms of each linear form, with the values from which the fit starts.
GRAPH = {
    "weight of harmonic": {"mesh": 0.5, "very even": 0.5, "even spread": 0.3},
    "weight of contrast": {"network": 0.1, "spread": 0.3, "scarce spread": 0.5},
    "weight of clusters": {"one": 0.4, "even spread": -0.5, "very even": 0.0},
    "weight of clusters at hubs": {"one": 0.2},
    "weight of two hops": {"network": 0.0, "even": 0.0},
    "weight of mass": {"mesh scarce": 0.0, "even": 0.0, "very even": 0.5, "spread": 0.0},
    "weight of frequency": {"mesh": 0.2, "network": 0.7, "spread": 0.0, "even spread": 0.0},
    "weight of degree": {"one": 1.5, "scarce": 1.0},
    "log strength of graph": {"clear": 0.0},
    "log deviation of graph": {"one": -2.0, "shift": 0.0, "hubs": 0.0, "mesh": 0.0},
    "log deviation of mass": {"one": -2.5},
    "log deviation of frequency": {"one": -2.0},
    "log deviation of degree": {"one": 0.0},
    "doubt of graph": {"one": 0.7, "even": 1.0},
    "log transfer of graph": {"one": 0.0, "scarce": 0.0, "spread": 0.0},
    "log transfer of frequency": {"shift": -1.0},
    "log transfer of degree": {"hubs": -2.0},
    "correction of frequency": {"shift": 0.0, "mesh shift": 0.0},
}
FEATURES = {
    "weight of own features": {"features alone": 0.3},
    "weight of own features, self-trained": {"features agree": 0.1},
    "weight of smoothed features, self-trained": {"features agree": 0.8},
    "weight of features side by side": {"features agree": 0.1, "features alone": 0.1},
    "log strength of features": {"scarce": 0.0, "features redundant": -1.0},
    "log strength of graph": {"features alone": -1.0, "features agree": -0.5, "features redundant": 1.0},
    "log deviation of features": {
        "one": -3.0,
        "features agree": 1.5,
        "features alone": 0.5,
        "features redundant": -1.0,
    },
    "log deviation of graph": {"features alone": -0.5},
    "doubt of features": {"one": 0.7},
    "log transfer of features": {"one": 0.0, "spread": 0.0},
}
BASE = {
    "weight of base scores": {"one": 0.1, "base agrees": 0.1, "base alone": 0.5},
    "weight of smoothed base scores": {"base agrees": 0.5},
    "log strength of graph": {"base agrees": -0.5, "base alone": -1.0},
    "log deviation of base": {"one": -2.0},
    "doubt of base": {"one": 0.7},
}
PRIORS = {
    "weight of priors": {"priors": 1.0},
    "weight of clusters": {"priors": 0.3},
    "log deviation of priors": {"priors": -2.5},
    "log transfer of mass": {"priors": -1.0},
    "log transfer of frequency": {"priors": -1.0},
}
PRIOR_WAYS = {"1 a class": 1, "5 a class": 1, "2%": 1}
GRAPH_WAYS = {"1 a class": 2, "5 a class": 3, "2%": 3, "20%": 2} | dict.fromkeys(data.HABITS, 1)  # with their weights
FEATURE_WAYS = {"1 a class": 1, "3 a class": 3, "20 a class": 3, "30%": 3, "hubs first": 1, "mostly one class": 1}
BASE_WAYS = {"3 a class": 1, "20 a class": 1, "20%": 1}


class Case(NamedTuple):
    """One draw of labels on one graph."""

    key: tuple[str, str, int]  # the graph, the way of drawing and the seed
    weight: float
    kinds: list[str]
    context: dict[str, float]
    hidden: rule.Examples  # that the rule validates on
    judged: rule.Examples


def count_draws(n, k, way):
    few = way in ("1 a class", "3 a class", "5 a class")
    if few and k <= 3:  # one draw says little
        return 24
    if n < 1000:
        return 12
    return (9 if few else 3 if n > 5000 else 6) if k < 40 else 3


def base_scores_of(embedding, labels, known, given, seed):
    """Logistic regression, trained by turns on the given labels and on 20 others of each class."""
    if seed % 2:
        known = data.pick(labels, 20, 1000 + seed)
        given = labels[known]
    return (
        LogisticRegression(C=(1, 30, 5)[seed % 3]).fit(embedding[known], given).predict_proba(embedding).astype(float)
    )


def cases_of(name, ways, given_too=None):
    matrix, labels, X = data.problem(name)
    walk = Walk(sl.Graph(matrix), 1)
    features = None if X is None else Features(walk, embed(X), 0)
    for way, weight in ways.items():
        draws = count_draws(len(labels), labels.max() + 1, way)
        for seed in range(100, 100 + draws):  # the benchmarks use seeds from 0
            known, given = data.draw(matrix, labels, way, seed)
            order = known.argsort()
            extra = {"features": features}
            if given_too == "base scores":
                extra = {"base_scores": base_scores_of(features.own, labels, known, given, seed)}
            if given_too == "priors":
                extra = {"priors": np.bincount(labels[labels >= 0]) / np.count_nonzero(labels >= 0)}
            inference = Inference(walk, known[order].astype(np.int32), given[order], **extra)
            others = np.setdiff1d(np.flatnonzero(labels >= 0), known)
            rows = np.random.default_rng(seed).permutation(others)[: JUDGED if labels.max() < 20 else JUDGED // 3]
            judged = inference.examples_at(rows, labels[rows])
            examples = [
                part._replace(evidence=part.evidence.astype(np.float32)) for part in (inference.examples, judged)
            ]
            yield Case((name, way, seed), weight / draws, list(inference.kinds), inference.context, *examples)


def gather(title, names, ways, cache, given_too=None):
    path = None if cache is None else Path(cache, f"{title}.pickle")
    if path and path.exists():
        return [Case(*case) for case in pickle.loads(path.read_bytes())]
    cases = [case for name in names for case in cases_of(name, ways, given_too)]
    if path:
        path.write_bytes(pickle.dumps([tuple(case) for case in cases]))
    return cases


def with_values(fixed, terms, values):
    constants = {name: dict(form) for name, form in fixed.items()}
    for (name, term), value in zip(terms, values):
        constants.setdefault(name, {})[term] = float(value)
    return constants


def judge(examples, weights, noise):
    """The log-loss, plus a smooth count of the errors.

    The log-loss alone hardly cares for the labels where all evidence is weak. The count is the log-loss of odds that
    are scaled to a fixed size, under so much noise that every wrong label costs the same.
    """
    plain = rule.loss_of(examples, weights, noise)
    k = len(examples.rivals)
    centred = (examples.evidence - examples.evidence.mean(axis=1, keepdims=True)).reshape(len(weights), -1)
    pull = centred @ (weights.astype(np.float32) @ centred) / centred.shape[1]
    square = weights @ pull + 0.01
    stretch = 4 / np.sqrt(square)
    jacobian = stretch * (np.eye(len(weights)) - np.outer(weights, pull) / square)
    count = rule.loss_of(examples, stretch * weights, 0.7)
    cost = ERROR_COST / np.log(1 + 0.3 * k / 0.7)
    return plain._replace(
        value=plain.value + cost * count.value,
        gradient=plain.gradient + cost * count.gradient @ jacobian,
        curvature=plain.curvature + cost * jacobian.T @ count.curvature @ jacobian / 2,
    )


class Objective:
    """The mean loss under some constants, and what is needed to say how it changes with them."""

    def __init__(self, cases, constants):
        self.kinds = [kind for kind in rule.SOURCE_OF if any(kind in case.kinds for case in cases)]
        terms = {term for case in cases for term in case.context}
        self.context = {term: np.array([case.context.get(term, 0.0) for case in cases]) for term in terms}
        priors = rule.prior_of(self.kinds, self.context, constants)
        shape = len(cases), len(self.kinds)
        self.weights = priors.mean.copy()
        self.surprise, self.hidden_gradient, self.gradient = np.zeros((3, *shape))
        self.hidden_curvature, self.curvature = np.zeros((2, *shape, len(self.kinds)))
        self.value = 0.0
        total = sum(case.weight for case in cases)
        for i, case in enumerate(cases):
            own = [self.kinds.index(kind) for kind in case.kinds]
            square = np.ix_(own, own)
            prior = rule.Prior(*(part[i][square] if part.ndim == 3 else part[i, own] for part in priors))
            weights, noise, self.surprise[i, own] = rule.fit_weights(case.hidden, prior, case.kinds)
            self.weights[i, own] = weights
            if len(case.hidden.truth):
                loss = rule.loss_of(case.hidden, weights, noise)
                self.hidden_gradient[i, own] = loss.gradient
                self.hidden_curvature[i][square] = loss.curvature
            loss = judge(case.judged, prior.for_unlabelled(weights), noise)
            share = case.weight / total / len(case.judged.truth)
            self.value += share * loss.value
            self.gradient[i, own] = share * loss.gradient
            self.curvature[i][square] = share * loss.curvature

    def final_weights(self, constants):
        """For nearby constants: one Newton step of each case's validation, from where it ended."""
        prior = rule.prior_of(self.kinds, self.context, constants)
        covariance = prior.covariance + np.eye(len(self.kinds)) * self.surprise[..., None]
        pull = (prior.mean - self.weights)[..., None] - covariance @ self.hidden_gradient[..., None]
        step = np.linalg.solve(np.eye(len(self.kinds)) + covariance @ self.hidden_curvature, pull)
        return prior.for_unlabelled(self.weights + step[..., 0])


def fit(cases, fixed, start, steps=STEPS, guess=None):
    """`fixed`, and the terms of `start` with their best values, by Levenberg and Marquardt's method."""
    terms = [(name, term) for name, form in start.items() for term in form]
    origin = np.array([start[name][term] for name, term in terms])
    values = np.array([(guess or {}).get(name, {}).get(term, start[name][term]) for name, term in terms])

    def penalised(objective, values):
        return objective.value + PULL * np.square(values - origin).sum() / 2

    objective = Objective(cases, with_values(fixed, terms, values))
    damping = 1e-3
    for _ in range(steps):
        here = objective.final_weights(with_values(fixed, terms, values))
        nudged = [with_values(fixed, terms, values + 1e-5 * unit) for unit in np.eye(len(terms))]
        jacobian = np.stack([objective.final_weights(constants) - here for constants in nudged], axis=2) / 1e-5
        slope = np.einsum("cet,ce->t", jacobian, objective.gradient) + PULL * (values - origin)
        curvature = np.tensordot(jacobian, objective.curvature @ jacobian, ([0, 1], [0, 1]))
        trial = values - np.linalg.solve(curvature + (PULL + damping) * np.eye(len(terms)), slope)
        outcome = Objective(cases, with_values(fixed, terms, trial))
        if penalised(outcome, trial) < penalised(objective, values):
            values, objective = trial, outcome
            damping /= 2
        else:
            damping *= 8
        print(f"loss {objective.value:.4f}", flush=True)
    return with_values(fixed, terms, values.round(2))


def write(constants):
    lines = ['"""The fitted constants of `Auto`, which rule.py reads. tools/fit_auto.py writes this file."""', ""]
    lines.append("CONSTANTS = {")
    for name, form in constants.items():
        terms = ", ".join(f'"{term}": {value + 0.0}' for term, value in form.items())
        lines.append(f'    "{name}": {{{terms}}},')
    OUTPUT.write_text("\n".join([*lines, "}", ""]), encoding="utf-8")
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", OUTPUT], check=True)


def main(cache=None):
    constants = fit(gather("graph", data.FITTED, GRAPH_WAYS, cache), {}, GRAPH)
    constants = fit(gather("priors", data.FITTED, PRIOR_WAYS, cache, "priors"), constants, PRIORS)
    constants = fit(gather("features", data.FITTED_WITH_FEATURES, FEATURE_WAYS, cache), constants, FEATURES)
    write(fit(gather("base", data.FITTED_WITH_FEATURES, BASE_WAYS, cache, "base scores"), constants, BASE))


if __name__ == "__main__":
    main(*sys.argv[1:])
