"""Fit the constants of `Auto`, and write them to src/spinelearn/learners/auto/constants.py.

    python tools/fit_auto.py [CACHE]

Labels are drawn many times on the graphs of `FITTED` and `FITTED_WITH_FEATURES` in bench/labelled_graphs.py. The
constants minimise the loss that the whole rule, validation included, has on the vertices that were not labelled.
Those of the graph are fitted first, and then those that priors, features and base scores add. The evidence is kept
in the folder CACHE, if one is given. It takes about five minutes.
"""

import subprocess
import sys
from collections import defaultdict

import numpy as np
from auto_cases import ROOT, gather
from scipy.optimize import Bounds, minimize
from scipy.special import expit, softmax

from spinelearn.learners.auto import rule

OUTPUT = ROOT / "src/spinelearn/learners/auto/constants.py"
STEPS = 4
PULL = 1e-3  # of each constant towards its start, beside the share of errors
ODDS_PULL = 1e-4  # the same for log-odds, which are larger
TRUST = 3.0  # the pull of each constant towards its value in the step before, beside those
LOG_LOSS = 0.3  # its cost, beside that of a wrong label
SHARPNESS = 6.0  # of the smooth count of errors, for odds whose root mean square is 1
REGRET = 3.0  # the further weight of a graph and way of drawing on which a plain method is ahead

# The terms of each linear form, with the values from which the fit starts.
STARTS = {
    "graph": {
        "weight of harmonic": {"mesh": 0.3, "mesh × many classes": 1.0},
        "weight of contrast": {"scarce × spread": 0.4, "even": 0.3},
        "weight of Poisson": {"uneven": 0.25},
        "weight of clusters": {"flat": 0.1, "uneven × many classes": 0.2, "even × flat × no triangles": 1.0},
        "weight of clusters at hubs": {"one": 0.1},
        "weight of two hops": {"uneven": 0.02, "hubs × uneven": 0.05},
        "weight of degree": {"network": 0.3, "scarce × network": 0.6},
        "weight of degree on a faint graph": {"one": 1.2},
        "weight of frequency": {"mesh": 1.3, "network": 0.5, "scarce": 0.5},
        "log strength of graph": {"few classes × uneven": -0.3, "triangles": 0.9, "breadth × few classes": 1.0},
        "log deviation of graph": {"one": -2.0, "biased": -0.5, "plenty": 1.2},
        "log deviation of labels": {"one": -1.5, "clear": -0.5},
        "log odds of faint graph": {
            "one": 0.0,
            "clear": -4.5,
            "few classes × uneven": 1.0,
            "biased": -1.5,
            "mesh": -4.0,
        },
        "log odds of surprising graph": {"one": -3.5, "biased": -6.0, "even": -4.0},
        "log transfer of graph": {"one": 0.1, "crowded": -0.1, "unvalidated": 0.4, "even × flat × scarce": 0.5},
        "log transfer of degree": {"hubs": -1.0},
        "log transfer of labels": {"mesh × small": -0.8},
        "correction by frequency": {"shift": -1.1, "shift × spread": 0.4, "shift × biased": 0.7, "hubs × clear": -0.5},
        "correction by mass": {
            "spread × network": 0.5,
            "breadth × no triangles": 1.0,
            "breadth × equal": 0.5,
            "breadth × equal × plenty": 1.0,
            "scarce × small": -0.4,
        },
        "correction by bias": {
            "plenty": 0.9,
            "plenty × wanting": 1.5,
            "equal × network × scarce": 3.0,
            "equal × plenty": -0.7,
            "breadth × no triangles": 1.2,
            "hubs": -0.5,
            "equal × uneven": 0.7,
        },
        "correction by territory": {"equal × network": 1.0},
        "log sharpness": {
            "unvalidated × flat × triangles": 1.5,
            "unvalidated × many classes": -1.0,
            "unvalidated × uneven": -0.3,
        },
    },
    "priors": {"weight of clusters": {"priors": 0.2}},
    "features": {
        "weight of component": {"one": 0.3, "features idle": 0.4},
        "weight of own features": {"features alone × uneven texts": 0.2},
        "weight of own features, self-trained": {"features alone": 0.2},
        "weight of smoothed features": {"features agree × plenty": 0.15, "features smooth × few columns": 1.0},
        "weight of smoothed features, self-trained": {"features agree × many columns × wanting": 1.0},
        "weight of features side by side": {"few columns × features agree": 0.5, "few columns × features alone": 1.0},
        "correction by bias": {"equal × features agree": -0.5},
        "correction by frequency": {"features agree × wanting": -0.6, "features alone × wanting": -0.6},
        "correction by mass": {"features agree": -0.8},
        "correction by territory": {"equal × network × features agree": -0.8, "equal × features alone": -0.8},
        "log strength of features": {"features redundant": -2.0, "few classes × uneven": 0.7},
        "log strength of graph": {"features alone": -2.3, "features agree": -1.5, "features redundant": 2.8},
        "log deviation of features": {"one": -3.5, "features agree": 1.0, "features alone": 0.5, "plenty": 1.5},
        "log deviation of graph": {"features alone": -1.0},
        "log odds of faint features": {"one": -2.0, "features agree": -3.0},
        "log odds of surprising features": {"one": -5.0, "biased": -5.0},
        "log transfer of features": {"one": 0.2, "plenty": -0.2},
        "weight of telling columns": {
            "columns stand out × features alone": 0.6,
            "columns stand out × few classes": 0.6,
            "columns stand out × plenty": 0.3,
        },
        "log deviation of columns": {"one": -3.0, "columns stand out": 2.5},
        "weight of own features, self-trained on a faint graph": {
            "features idle × few classes": 0.6,
            "features idle × plenty": 0.4,
        },
        "weight of features side by side on a faint graph": {"features idle × few columns": 0.5},
        "weight of telling columns on a faint graph": {"columns stand out": 1.0},
        "weight of all columns": {"features alone": 0.2},
        "log deviation of ridge": {"one": -2.0, "features alone": 1.0},
    },
    "base scores": {
        "weight of base scores": {"base alone": 0.6},
        "weight of base scores on a faint graph": {"one": 0.5},
        "weight of smoothed base scores": {"base agrees": 1.0},
        "log strength of graph": {"base agrees": -0.6, "base alone": -1.5},
        "log deviation of base": {"one": -2.0},
        "log odds of faint base": {"one": -1.0, "base agrees": -2.0},
        "log odds of surprising base": {"one": -3.0},
    },
}


def with_values(fixed, terms, values):
    constants = {name: dict(form) for name, form in fixed.items()}
    for (name, term), value in zip(terms, values):
        constants.setdefault(name, {})[term] = float(value)
    return constants


class Validation:
    """The rule, run on every case under some constants, and how its final weights change with them."""

    def __init__(self, cases, constants):
        self.kinds = [kind for kind in rule.SOURCE_OF if any(kind in case.kinds for case in cases)]
        terms = {term for case in cases for term in case.context}
        self.context = {term: np.array([case.context.get(term, 0.0) for case in cases]) for term in terms}
        self.context["shift"] = np.zeros(len(cases))
        priors = rule.prior_of(self.kinds, self.context, constants)
        _, n_sources = priors.doubt.shape
        shape = priors.mean.shape
        self.parameters = np.zeros((*shape[:2], n_sources + len(self.kinds)))
        self.loss = rule.Loss(np.zeros(shape[:2]), np.zeros(shape), np.zeros((*shape, len(self.kinds))))
        self.noise = np.zeros(len(cases), np.float32)
        self.corrections = []
        for i, case in enumerate(cases):
            own = np.array([self.kinds.index(kind) for kind in case.kinds])
            mean, deviation, doubt, log_odds, noise = priors
            prior = rule.Prior(mean[i][:, own], deviation[i][:, own], doubt[own], log_odds[i], noise[i])
            fit = rule.fit_weights(case.hidden, prior)
            self.parameters[i][:, np.r_[:n_sources, n_sources + own]] = fit.parameters
            self.loss.value[i] = fit.loss.value
            self.loss.gradient[i][:, own] = fit.loss.gradient
            self.loss.curvature[i][:, own[:, None], own] = fit.loss.curvature
            self.noise[i] = fit.noise
            chances = rule.chances_of(rule.odds_of(case.judged.evidence, fit.weights), case.judged.rivals, 0.0)
            bias, self.context["shift"][i] = rule.bias_and_shift(case.hidden, fit, chances.mean(1), chances.var(1))
            territory = rule.log_territory(chances.mean(1))
            self.corrections.append(rule.Corrections(case.frequency, case.log_mass, bias, territory))
        self.weights, _ = priors.weights(self.parameters)

    def final_weights(self, constants):
        """A row for each case, with the corrections last: one more step of its validation, from where that ended."""
        prior = rule.prior_of(self.kinds, self.context, constants)
        weights, derivatives = prior.weights(self.parameters)
        move = weights - self.weights
        value, gradient, curvature = self.loss
        turn = np.einsum("chef,chf->che", curvature, move)
        loss = rule.Loss(value + ((gradient + turn / 2) * move).sum(axis=-1), gradient + turn, curvature)
        change, _, chances = rule.newton_step(prior, self.parameters, derivatives, loss)
        weights += np.einsum("chep,chp->che", derivatives, change)
        weights = np.einsum("ch,che->ce", chances, weights)
        return np.hstack(rule.for_unlabelled(weights, self.kinds, self.context, constants))


class Judge:
    """The loss on the unlabelled vertices: a smooth count of the errors, and the log-loss, for the confidence."""

    def __init__(self, cases, validation):
        self.noise = validation.noise[:, None]
        alike = defaultdict(list)
        for i, case in enumerate(cases):
            alike[case.judged.evidence.shape, tuple(case.kinds)].append(i)
        self.batches = []
        for (_, kinds), members in alike.items():
            columns = [validation.kinds.index(kind) for kind in kinds]
            columns += range(len(validation.kinds), len(validation.kinds) + len(rule.CORRECTIONS))
            evidence = np.stack([cases[i].judged.evidence for i in members])
            by_class = np.array([validation.corrections[i] for i in members], np.float32)
            truth = np.stack([cases[i].judged.truth for i in members])[:, None] == np.arange(evidence.shape[2])[:, None]
            absent = np.stack([np.where(cases[i].judged.rivals, 0, np.float32(-100)) for i in members])
            self.batches.append((members, np.ix_(members, columns), evidence, by_class, truth, absent))

    def __call__(self, weights):
        """For each case: the loss, its gradient, the share of errors and the log-loss."""
        losses, errors, log_losses = np.zeros((3, len(weights)))
        gradients = np.zeros(weights.shape)
        for members, place, evidence, by_class, truth, absent in self.batches:
            count, n_kinds, k, _ = evidence.shape
            own = weights[place].astype(np.float32)[:, None]
            flat = evidence.reshape(count, n_kinds, -1)
            odds = (own[..., :n_kinds] @ flat).reshape(truth.shape) + (own[..., n_kinds:] @ by_class).swapaxes(1, 2)
            odds -= odds.mean(axis=1, keepdims=True)
            errors[members] = np.mean((odds + absent).argmax(axis=1) != truth.argmax(axis=1), axis=1)

            noise = self.noise[members]
            chances = softmax(odds + absent, axis=1)
            explained = (1 - noise) * (chances * truth).sum(axis=1)
            log_losses[members] = -np.log(explained + noise / k).mean(axis=1)
            slope = (chances - truth) * (LOG_LOSS * explained / (explained + noise / k))[:, None]

            size = np.sqrt(np.square(odds).mean(axis=(1, 2), keepdims=True) + 1e-4)
            odds /= size
            chances = softmax(SHARPNESS * odds + absent, axis=1)
            right = (chances * truth).sum(axis=1, keepdims=True)
            smooth = (chances - truth) * (SHARPNESS * right / size)
            slope += smooth - odds * (smooth * odds).mean(axis=(1, 2), keepdims=True)

            losses[members] = 1 - right.mean(axis=(1, 2)) + LOG_LOSS * log_losses[members]
            by_odds = flat @ slope.reshape(count, -1, 1), by_class @ slope.sum(axis=2, keepdims=True)
            gradients[place] = np.hstack(by_odds)[..., 0] / truth.shape[2]
        return losses, gradients, errors, log_losses


def cells(cases):
    """The places of the cases, by graph and way of drawing."""
    members = defaultdict(list)
    for i, case in enumerate(cases):
        members[case.key[:2]].append(i)
    return members


def outcomes(cases, constants):
    """Each case's share of errors, and its log-loss."""
    validation = Validation(cases, constants)
    return Judge(cases, validation)(validation.final_weights(constants))[2:]


def improve(cases, fixed, terms, values, origin, emphases):
    """Better values, where the final weights are taken to be linear in them. Appends to `emphases`."""
    validation = Validation(cases, with_values(fixed, terms, values))
    judge = Judge(cases, validation)
    here = validation.final_weights(with_values(fixed, terms, values))
    nudged = [with_values(fixed, terms, values + 1e-5 * unit) for unit in np.eye(len(terms))]
    jacobian = np.stack([validation.final_weights(constants) - here for constants in nudged], axis=2) / 1e-5

    _, _, errors, log_losses = judge(here)
    regrets = np.zeros(len(cases))
    for members in cells(cases).values():
        regrets[members] = errors[members].mean() - np.mean([cases[i].plain_errors for i in members], axis=0).min()
    emphases.append(1 + REGRET * expit((regrets - 0.015) / 0.007))
    shares = np.array([case.weight for case in cases])
    print(f"errors {np.average(errors, weights=shares):.4f}, log-loss {np.average(log_losses, weights=shares):.4f}")
    shares *= np.mean(emphases, axis=0) / shares.sum()
    pulls = np.array([ODDS_PULL if name.startswith("log odds") else PULL for name, _ in terms])
    scales = (np.einsum("c,cet,cet->t", shares, jacobian, jacobian) / 20 + pulls * (1 + TRUST)) ** -0.5

    def objective(scaled):
        move = scales * scaled
        away = values + move - origin
        losses, gradients, _, _ = judge(here + jacobian @ move)
        slope = np.tensordot(shares[:, None] * gradients, jacobian) + pulls * (away + TRUST * move)
        return shares @ losses + pulls @ (away**2 + TRUST * move**2) / 2, scales * slope

    # A negative weight would cancel another on the graphs that happen to be here, and mislead on others.
    positive = [name.startswith("weight of") and name != "weight of frequency" for name, _ in terms]
    bounds = Bounds(np.where(positive, -values / scales, -np.inf))
    return values + scales * minimize(objective, 0 * values, jac=True, bounds=bounds, options={"maxfun": 12}).x


def fit(cases, fixed, start, steps=STEPS, guess=None):
    """`fixed`, and the terms of `start` with their best values."""
    terms = [(name, term) for name, form in start.items() for term in form]
    origin = np.array([start[name][term] for name, term in terms])
    values = np.array([(guess or {}).get(name, {}).get(term, start[name][term]) for name, term in terms])
    emphases = []
    for _ in range(steps):
        values = improve(cases, fixed, terms, values, origin, emphases)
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
    constants = {}
    for part, start in STARTS.items():
        constants = fit(gather(part, cache), constants, start)
    write(constants)


if __name__ == "__main__":
    main(*sys.argv[1:])
