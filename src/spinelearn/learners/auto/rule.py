"""The one rule that weighs the evidence: a softmax of a weighted sum, with a normal prior on the weights.

The prior comes from the context, through the fitted constants. The hidden labels then move the weights as far as
they have the power to. A share of the labels, the noise, is taken to follow no evidence at all.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from spinelearn._utils.arrays import Array, Floats

Constants = Mapping[str, Mapping[str, float]]  # linear forms in the context, by name
Context = Mapping[str, Any]  # numbers, or arrays of them with one entry for each of many problems

SOURCES = {
    "graph": ["harmonic", "contrast", "clusters", "clusters at hubs", "two hops"],
    "sizes": ["mass", "frequency", "priors"],
    "degree": ["degree"],
    "features": [
        "own features",
        "own features, self-trained",
        "smoothed features, self-trained",
        "features side by side",
    ],
    "base": ["base scores", "smoothed base scores"],
}
SOURCE_OF = {kind: source for source, kinds in SOURCES.items() for kind in kinds}
USUAL_NOISE = 0.02
NOISE_LABELS = 30  # that the usual noise counts for
SURPRISE_LOG_ODDS = -4.0
BIASED_LOG_ODDS = -10.0  # more, where the labels are no random sample, and so can surprise by their own fault
SURPRISE_VARIANCE = 0.25
NEWTON_STEPS = 30


class Examples(NamedTuple):
    """Vertices whose classes are known, with the evidence that did not see them."""

    evidence: Array  # of shape (kinds, classes, vertices)
    rivals: Array  # of shape (classes, vertices): which classes compete
    truth: Array


class Prior(NamedTuple):
    mean: Floats
    covariance: Floats
    transfer: Floats
    correction: Floats
    surprise_log_odds: Floats  # the same for every kind

    def for_unlabelled(self, weights: Floats) -> Floats:
        """From the weights that suit the hidden labels, those that suit all other vertices."""
        return weights * self.transfer + self.correction


class Fit(NamedTuple):
    weights: Floats
    noise: float
    surprise: Floats  # the variance that was added to each weight's prior


class Loss(NamedTuple):
    """Minus the log-likelihood of some examples, around some weights."""

    value: float
    gradient: Floats
    curvature: Floats  # never negative
    unexplained: float  # the expected number of examples that are noise


def prior_of(kinds: list[str], context: Context, constants: Constants) -> Prior:
    """What to expect of the weights of `kinds`, which lie along the last axis."""
    zero = 0.0 * context["one"]

    def form(name: str) -> Any:
        terms = constants.get(name, {})
        return sum((value * context.get(term, 0.0) for term, value in terms.items()), zero)

    def by_source(name: str) -> Floats:
        values = {source: form(f"{name} of {source}") for source in set(sources)}
        return np.stack([values[source] for source in sources], axis=-1)

    def by_kind(name: str) -> Floats:
        return np.stack([form(f"{name} of {kind}") for kind in kinds], axis=-1)

    sources = [SOURCE_OF[kind] for kind in kinds]
    mean = by_kind("weight") * np.exp(by_source("log strength"))
    # Each weight may be off by itself, and all those of one source may be off by a common factor.
    alone = np.exp(by_source("log deviation") + by_kind("log deviation"))
    together = mean * by_source("doubt")
    covariance = together[..., :, None] * together[..., None, :] * np.equal.outer(sources, sources)
    covariance += np.eye(len(kinds)) * alone[..., None] ** 2
    transfer = np.exp(by_source("log transfer") + by_kind("log transfer"))
    surprise = SURPRISE_LOG_ODDS + BIASED_LOG_ODDS * np.maximum(context["shift"], context["hubs"])
    return Prior(mean, covariance, transfer, by_kind("correction"), np.broadcast_to(surprise[..., None], mean.shape))


def fit_weights(examples: Examples, prior: Prior, kinds: list[str]) -> Fit:
    """The likeliest weights and noise, under a prior with heavy tails.

    With a small chance, the weights of a source are nothing like those expected. Their variance grows by the chance
    of that, given the examples, which Laplace's approximation finds.
    """
    surprise = np.zeros(len(kinds))
    if not len(examples.truth):
        return Fit(prior.mean, USUAL_NOISE, surprise)
    weights, noise, loss = _newton(examples, prior, prior.mean, USUAL_NOISE)
    pull = loss.curvature @ (weights - prior.mean) - loss.gradient

    def log_evidence(covariance: Floats) -> float:
        matrix = np.eye(len(kinds)) + covariance @ loss.curvature
        return float(pull @ np.linalg.solve(matrix, covariance @ pull) - np.linalg.slogdet(matrix)[1]) / 2

    usual = log_evidence(prior.covariance)
    for source in "graph", "features", "base":
        wide = SURPRISE_VARIANCE * np.array([SOURCE_OF[kind] == source for kind in kinds])
        if wide.any():
            surprise += wide * expit(
                log_evidence(prior.covariance + np.diag(wide)) - usual + prior.surprise_log_odds[0]
            )
    weights, noise, _ = _newton(
        examples, prior._replace(covariance=prior.covariance + np.diag(surprise)), weights, noise
    )
    return Fit(weights, noise, surprise)


def _newton(examples: Examples, prior: Prior, weights: Floats, noise: float) -> tuple[Floats, float, Loss]:
    """Damped Newton steps from `weights` and `noise`, until they gain nothing. The loss is that at the result."""
    precision = np.linalg.inv(prior.covariance)

    def penalty(trial: Floats) -> float:
        return float((trial - prior.mean) @ precision @ (trial - prior.mean)) / 2

    for _ in range(NEWTON_STEPS):
        loss = loss_of(examples, weights, noise)
        slope = loss.gradient + precision @ (weights - prior.mean)
        step = np.linalg.solve(loss.curvature + precision, slope)
        gain = float(step @ slope)
        next_noise = (loss.unexplained + NOISE_LABELS * USUAL_NOISE) / (len(examples.truth) + NOISE_LABELS)
        if gain < 3e-3 and abs(next_noise - noise) < 1e-3:
            break
        bar = loss.value + penalty(weights) + 1e-3
        while gain > 1 and _value(examples, weights - step, noise) + penalty(weights - step) > bar:
            step /= 2
            gain /= 2
        weights = weights - step
        noise = next_noise
    return weights, noise, loss


def chances_of(odds: Array, rivals: Array | None, noise: float) -> Array:
    """Probabilities from log-odds with a row for each class. Works in place."""
    if rivals is not None:
        odds[~rivals] = -1e30
    odds -= odds.max(axis=0)
    chances = np.exp(odds, out=odds)
    chances *= (1 - noise) / chances.sum(axis=0)
    if noise:
        chances += noise / len(odds) if rivals is None else noise * rivals / np.maximum(rivals.sum(axis=0), 1)
    return chances


def odds_of(evidence: Array, weights: Floats) -> Array:
    return (weights.astype(evidence.dtype) @ evidence.reshape(len(weights), -1)).reshape(evidence.shape[1:])


def loss_of(examples: Examples, weights: Floats, noise: float) -> Loss:
    evidence = examples.evidence
    chances, explained, likelihood = _likelihoods(examples, weights, noise)
    share = explained / likelihood
    deviations = evidence - np.einsum("ekm,km->em", evidence, chances)[:, None]
    gradient = -deviations[:, examples.truth, np.arange(len(share))] @ share
    deviations *= np.sqrt(chances * share.astype(chances.dtype))
    flat = deviations.reshape(len(weights), -1)
    curvature = (flat @ flat.T).astype(np.float64)
    return Loss(-float(np.log(likelihood).sum()), gradient, curvature, float((1 - share).sum()))


def _likelihoods(examples: Examples, weights: Floats, noise: float) -> tuple[Array, Floats, Floats]:
    """The softmax; and each true class's chance by the evidence alone, and with the noise."""
    chances = chances_of(odds_of(examples.evidence, weights), examples.rivals, 0.0)
    explained = (1 - noise) * chances[examples.truth, np.arange(len(examples.truth))].astype(np.float64)
    return chances, explained, explained + noise / examples.rivals.sum(axis=0)


def _value(examples: Examples, weights: Floats, noise: float) -> float:
    return -float(np.log(_likelihoods(examples, weights, noise)[2]).sum())
