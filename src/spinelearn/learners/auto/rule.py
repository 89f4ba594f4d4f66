"""The one rule that weighs the evidence: a softmax of a weighted sum, with a prior on the weights.

The prior comes from the context, through the fitted constants. The hidden labels then move the weights as far as
they have the power to: all those of one source by a common positive factor, and each by a small step of its own.
A share of the labels, the noise, is taken to follow no evidence at all.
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
    "degree": ["degree"],
    "labels": ["frequency"],
    "features": [
        "own features",
        "own features, self-trained",
        "smoothed features",
        "smoothed features, self-trained",
        "features side by side",
    ],
    "base": ["base scores", "smoothed base scores"],
}
SOURCE_OF = {kind: source for source, kinds in SOURCES.items() for kind in kinds}
SURPRISING = "graph", "features", "base"  # the sources that can be nothing like what was expected
CORRECTIONS = "frequency", "mass", "bias"  # which the hidden labels cannot weigh
USUAL_NOISE = 0.02
NOISE_LABELS = 30  # that the usual noise counts for
SURPRISE_LOG_ODDS = -4.0
BIASED_LOG_ODDS = -10.0  # more, where the labels are no random sample, and so can surprise by their own fault
SURPRISE_VARIANCE = 0.25
NO_SURPRISE = 1e-4
BIAS_PRECISION = 3.0  # of the prior on each class's bias
NEWTON_STEPS = 30


class Examples(NamedTuple):
    """Vertices whose classes are known, with the evidence that did not see them."""

    evidence: Array  # of shape (kinds, classes, vertices)
    rivals: Array  # of shape (classes, vertices): which classes compete
    truth: Array


class Prior(NamedTuple):
    """The weights as a function of parameters with a standard normal prior: one for each source, then for each kind.

    Kinds lie along the last axis, and many problems may lie along the first.
    """

    mean: Floats
    deviation: Floats  # of each weight's own step
    doubt: Floats  # of shape (kinds, sources): the deviation of the logarithm of each source's factor

    def weights(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The weights, and their derivatives."""
        n_sources = self.doubt.shape[-1]
        scaled = self.mean * np.exp(_times(self.doubt, parameters[..., :n_sources]))
        own = self.deviation[..., None] * np.eye(self.mean.shape[-1])
        derivatives = np.concatenate([scaled[..., None] * self.doubt, own], axis=-1)
        return scaled + self.deviation * parameters[..., n_sources:], derivatives

    def widened(self, variances: Floats) -> "Prior":
        return self._replace(deviation=np.sqrt(self.deviation**2 + variances))


class Fit(NamedTuple):
    weights: Floats
    noise: float
    parameters: Floats
    surprise: Floats  # the variance that was added to each weight's prior


class Loss(NamedTuple):
    """Minus the log-likelihood of some examples, around some weights."""

    value: float
    gradient: Floats
    curvature: Floats  # never negative
    unexplained: float  # the expected number of examples that are noise


def forms(names: list[str], context: Context, constants: Constants) -> Floats:
    """The values of some linear forms, along the last axis. A term may be a product, as in "even × spread"."""
    values = {name: 0.0 * context["one"] for name in names}
    for name in values:
        for term, product in constants.get(name, {}).items():
            for factor in term.split(" × "):
                product = product * context.get(factor, 0.0)
            values[name] = values[name] + product
    return np.array([values[name] for name in names]).T


def prior_of(kinds: list[str], context: Context, constants: Constants) -> Prior:
    """What to expect of the weights of `kinds`."""
    sources = [SOURCE_OF[kind] for kind in kinds]
    mean = forms([f"weight of {kind}" for kind in kinds], context, constants)
    mean *= np.exp(forms([f"log strength of {source}" for source in sources], context, constants))
    deviation = np.exp(forms([f"log deviation of {source}" for source in sources], context, constants))
    doubt = forms([f"doubt of {source}" for source in SOURCES], context, constants)
    return Prior(mean, deviation, doubt[..., None, :] * np.equal.outer(sources, list(SOURCES)))


def for_unlabelled(weights: Floats, kinds: list[str], context: Context, constants: Constants) -> tuple[Floats, Floats]:
    """From the weights that suit the hidden labels, those that suit all other vertices; and those of `CORRECTIONS`."""
    transfer = forms([f"log transfer of {SOURCE_OF[kind]}" for kind in kinds], context, constants)
    return weights * np.exp(transfer), forms([f"correction by {name}" for name in CORRECTIONS], context, constants)


def fit_weights(examples: Examples, prior: Prior, kinds: list[str], biased: float = 0.0) -> Fit:
    """The likeliest weights and noise, under a prior with heavy tails. The labels are `biased` from 0 to 1.

    With a small chance, the weights of a source are nothing like those expected. Their variance grows by the chance
    of that, given the examples, which Laplace's approximation finds.
    """
    surprise = np.zeros(len(kinds))
    parameters = np.zeros(sum(prior.doubt.shape))
    if not len(examples.truth):
        return Fit(prior.mean, USUAL_NOISE, parameters, surprise)
    parameters, noise, loss = _newton(examples, prior, parameters, USUAL_NOISE)
    weights, derivatives = prior.weights(parameters)
    covariance = derivatives @ derivatives.T
    pull = loss.curvature @ (derivatives @ parameters) - loss.gradient

    def log_evidence(covariance: Floats) -> float:
        matrix = np.eye(len(kinds)) + covariance @ loss.curvature
        return float(pull @ np.linalg.solve(matrix, covariance @ pull) - np.linalg.slogdet(matrix)[1]) / 2

    log_odds = SURPRISE_LOG_ODDS + BIASED_LOG_ODDS * biased - log_evidence(covariance)
    for source in SURPRISING:
        wide = SURPRISE_VARIANCE * np.array([SOURCE_OF[kind] == source for kind in kinds])
        if wide.any():
            surprise += wide * expit(log_odds + log_evidence(covariance + np.diag(wide)))
    if surprise.max() < NO_SURPRISE:
        return Fit(weights, noise, parameters, 0 * surprise)
    wider = prior.widened(surprise)
    parameters[-len(kinds) :] *= prior.deviation / wider.deviation
    parameters, noise, _ = _newton(examples, wider, parameters, noise)
    return Fit(wider.weights(parameters)[0], noise, parameters, surprise)


def newton_step(parameters: Floats, derivatives: Floats, gradient: Floats, curvature: Floats) -> tuple[Floats, Floats]:
    """What to subtract from the parameters, and the slope, from the gradient and curvature in the weights."""
    transposed = derivatives.swapaxes(-1, -2)
    slope = _times(transposed, gradient) + parameters
    matrix = transposed @ curvature @ derivatives + np.eye(parameters.shape[-1])
    return np.linalg.solve(matrix, slope[..., None])[..., 0], slope


def _newton(examples: Examples, prior: Prior, parameters: Floats, noise: float) -> tuple[Floats, float, Loss]:
    """Damped steps of Gauss and Newton's method, until they gain nothing. The loss is that at the result."""

    def posterior(trial: Floats) -> float:
        likelihood = _likelihoods(examples, prior.weights(trial)[0], noise)[2]
        return float(trial @ trial / 2 - np.log(likelihood).sum())

    for _ in range(NEWTON_STEPS):
        weights, derivatives = prior.weights(parameters)
        loss = loss_of(examples, weights, noise)
        step, slope = newton_step(parameters, derivatives, loss.gradient, loss.curvature)
        gain = float(step @ slope)
        next_noise = (loss.unexplained + NOISE_LABELS * USUAL_NOISE) / (len(examples.truth) + NOISE_LABELS)
        if gain < 3e-3 and abs(next_noise - noise) < 1e-3:
            break
        bar = loss.value + parameters @ parameters / 2 + 1e-3
        while gain > 0.5 and not posterior(parameters - step) <= bar:
            step /= 2
            gain /= 2
        parameters = parameters - step
        noise = next_noise
    return parameters, noise, loss


def bias_and_shift(examples: Examples, fit: Fit, means: Array, variances: Array) -> tuple[Floats, float]:
    """What the hidden labels say of the classes, whose chances at other vertices have these means and variances.

    The first result would bring each class's chances at the hidden labels to its count. The second runs from 0 where
    those labels look like a random sample of the vertices, to 1 where they clearly are none.
    """
    count = len(examples.truth)
    if not count:
        return np.zeros(len(means)), 0.0
    chances = chances_of(odds_of(examples.evidence, fit.weights), examples.rivals, 0.0)
    expected = chances.sum(axis=1, dtype=np.float64)
    information = (chances * (1 - chances)).sum(axis=1) + BIAS_PRECISION
    bias = (np.bincount(examples.truth, minlength=len(means)) - expected) / information
    # A tenth of a standard deviation does not count, however many labels show it.
    return bias, alarm(np.mean((expected / count - means) ** 2 / (variances + 1e-3)) / (1 / count + 0.01))


def alarm(chi_squared: float) -> float:
    """From 0 for a statistic whose mean is 1 by chance, to 1 for one that chance cannot explain."""
    return float(1 - 1 / (1 + (chi_squared / 3) ** 3))


def chances_of(odds: Array, rivals: Array | None, noise: float) -> Array:
    """Probabilities from log-odds with a row for each class. Works in place."""
    if rivals is not None:
        np.copyto(odds, -1e30, where=~rivals)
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


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[..., None])[..., 0]
