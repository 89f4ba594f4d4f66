"""The one rule that weighs the evidence: a softmax of a weighted sum, with a prior on the weights.

The prior comes from the context, through the fitted constants. The hidden labels then move the weights as far as
they have the power to: all those of one source by a common positive factor, and each by a small step of its own.
They also weigh the hypotheses that a source is as usual, faint or surprising, and the result is the mean over those.
A share of the labels, the noise, is taken to follow no evidence at all.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, Floats

Constants = Mapping[str, Mapping[str, float]]  # linear forms in the context, by name
Context = Mapping[str, Any]  # numbers, or arrays of them with one entry for each of many problems

SOURCES = {
    "graph": ["harmonic", "contrast", "Poisson", "clusters", "clusters at hubs", "two hops", "component"],
    "degree": ["degree"],
    "labels": ["frequency"],
    "features": [
        "own features",
        "own features, self-trained",
        "smoothed features",
        "smoothed features, self-trained",
        "features side by side",
    ],
    "columns": ["telling columns"],
    "ridge": ["all columns"],
    "base": ["base scores", "smoothed base scores"],
}
SOURCE_OF = {kind: source for source, kinds in SOURCES.items() for kind in kinds}
VERTEX_DATA = "features", "columns", "ridge", "base"
DOUBTED = "graph", "features", "base"
UNUSUAL = "faint", "surprising"  # what those sources may be: nearly useless, or nothing like what was expected
USUAL_NOISE = 0.02
NOISE_OF_HUBS = 0.07  # more, where degrees are uneven: in real networks, many vertices are unlike all around them
NOISE_LABELS = 10  # that the usual noise counts for
DOUBT = 0.8  # in the logarithm of a source's factor. A fit would find less, as it knows its own graphs too well.
FAINT = 0.1  # what is left of a faint source's weights
SURPRISE_VARIANCE = 0.25
BIAS_PRECISION = 3.0  # of the prior on each class's bias
LEAST_VARIANCE = 0.03  # of a sure prediction's: flatter chances cannot show that labels are biased
LEAST_TERRITORY = 0.1  # of an equal share
NEWTON_STEPS = 30
CLOSE = 0.1  # a gain in log-likelihood after which one more step will do


class Examples(NamedTuple):
    """Vertices whose classes are known, with the evidence that did not see them."""

    evidence: Array  # of shape (kinds, classes, vertices)
    rivals: Array  # of shape (classes, vertices): which classes compete
    truth: Array


class Prior(NamedTuple):
    """A row of weights for each hypothesis, as a function of parameters that are standard normal.

    There is a parameter for each doubted source, and then one for each kind. Many problems may lie along a first axis.
    """

    mean: Floats
    deviation: Floats  # of each weight's own step
    doubt: Floats  # of shape (kinds, sources): the deviation of the logarithm of each source's factor
    log_odds: Floats  # of each hypothesis
    noise: Any

    def weights(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The weights, and their derivatives."""
        _, n_sources = self.doubt.shape
        scaled = self.mean * np.exp(parameters[..., :n_sources] @ self.doubt.T)
        own = self.deviation[..., None] * np.eye(self.mean.shape[-1])
        derivatives = np.concatenate([scaled[..., None] * self.doubt, own], axis=-1)
        return scaled + self.deviation * parameters[..., n_sources:], derivatives


class Loss(NamedTuple):
    """Minus the log-likelihood of some examples, around each row of some weights."""

    value: Floats
    gradient: Floats
    curvature: Floats  # never negative


class Step(NamedTuple):
    """A step of Gauss and Newton's method for each hypothesis."""

    change: Floats  # of the parameters
    gain: Floats  # in the logarithm of the posterior
    chances: Floats  # of the hypotheses, by Laplace's approximation


class Corrections(NamedTuple):
    """A number for each class, which the hidden labels cannot weigh. All but the bias are logarithms."""

    frequency: Array
    mass: Array
    bias: Array
    territory: Array


CORRECTIONS = Corrections._fields


class Fit(NamedTuple):
    weights: Floats  # this and the next are means over the hypotheses
    noise: float
    parameters: Floats
    loss: Loss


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
    doubted = [source for source in DOUBTED if source in sources]
    # After the usual hypothesis, each of those sources may be faint, the graph first, or surprising.
    members = np.equal.outer(doubted, sources)
    none = np.zeros((1 + len(doubted), len(kinds)), bool)
    heard = np.where(np.concatenate([none[:1], members, none[1:]]), FAINT, 1.0)
    variance = (deviation[..., None, :] * heard) ** 2 + SURPRISE_VARIANCE * np.concatenate([none, members])
    names = ["log odds of the usual", *(f"log odds of {way} {source}" for way in UNUSUAL for source in doubted)]
    doubt = DOUBT * np.equal.outer(sources, doubted)
    noise = USUAL_NOISE + NOISE_OF_HUBS * context.get("uneven", 0.0)
    mean = mean[..., None, :] * heard
    mean[..., 1, :] += forms([f"weight of {kind} on a faint graph" for kind in kinds], context, constants)
    return Prior(mean, np.sqrt(variance), doubt, forms(names, context, constants), noise)


def for_unlabelled(weights: Floats, kinds: list[str], context: Context, constants: Constants) -> tuple[Floats, Floats]:
    """From the weights that suit the hidden labels, those that suit all other vertices; and those of `CORRECTIONS`."""
    transfer = forms([f"log transfer of {SOURCE_OF[kind]}" for kind in kinds], context, constants)
    amounts = forms([f"correction by {name}" for name in CORRECTIONS], context, constants)
    sharpness = np.exp(forms(["log sharpness"], context, constants))  # which changes the confidence, and no label
    return sharpness * weights * np.exp(transfer), sharpness * amounts


def fit_weights(examples: Examples, prior: Prior) -> Fit:
    """The likeliest weights and noise under each hypothesis, by damped steps until they gain nothing."""
    count = len(examples.truth)
    parameters = np.zeros((len(prior.mean), sum(prior.doubt.shape)))
    noise = np.full(len(parameters), prior.noise)

    def falls_short(trial: Floats, bar: Floats) -> Array:
        _, _, likelihood = _likelihoods(examples, prior.weights(trial)[0], noise)
        return ~(_halved_squares(trial) - np.log(likelihood).sum(axis=-1) <= bar)

    for _ in range(NEWTON_STEPS):
        weights, derivatives = prior.weights(parameters)
        loss, unexplained = loss_of(examples, weights, noise)
        change, gain, chances = newton_step(prior, parameters, derivatives, loss)
        next_noise = (unexplained + NOISE_LABELS * prior.noise) / (count + NOISE_LABELS)
        if chances @ (gain + 50 * np.abs(next_noise - noise)) < CLOSE:
            break
        bar = loss.value + _halved_squares(parameters) + CLOSE
        while (gain > 1).any() and (too_long := (gain > 1) & falls_short(parameters + change, bar)).any():
            change[too_long] /= 2
            gain = np.where(too_long, gain / 2, 0)
        parameters = parameters + change
        noise = next_noise
    return Fit(chances @ (weights + _times(derivatives, change)), float(chances @ next_noise), parameters, loss)


def newton_step(prior: Prior, parameters: Floats, derivatives: Floats, loss: Loss) -> Step:
    transposed = derivatives.swapaxes(-1, -2)
    slope = _times(transposed, loss.gradient) + parameters
    matrix = transposed @ loss.curvature @ derivatives + np.eye(parameters.shape[-1])
    change: Array = -np.linalg.solve(matrix, slope[..., None])[..., 0]
    gain = -(change * slope).sum(axis=-1) / 2
    odds = prior.log_odds + gain - loss.value - _halved_squares(parameters) - np.linalg.slogdet(matrix)[1] / 2
    return Step(change, gain, chances_of(odds.T, None, 0.0).T)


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
    information = np.diag(expected + BIAS_PRECISION) - chances @ chances.T
    bias = np.linalg.solve(information, np.bincount(examples.truth, minlength=len(means)) - expected)
    # A tenth of a standard deviation does not count, however many labels show it.
    spreads = variances + LEAST_VARIANCE * means * (1 - means) + 1e-4
    return bias, alarm(np.mean((expected / count - means) ** 2 / spreads) / (1 / count + 0.01))


def log_territory(means: Array) -> Array:
    """From each class's mean chance: a step of expectation maximisation for its share (Saerens et al. 2002)."""
    return np.log(means + LEAST_TERRITORY / len(means))


def alarm(chi_squared: float) -> float:
    """From 0 for a statistic whose mean is 1 by chance, to 1 for one that chance cannot explain."""
    return float(1 - 1 / (1 + (chi_squared / 3) ** 3))


def logistic(log_odds: Any) -> Any:
    return (1 + np.tanh(log_odds / 2)) / 2


def chances_of(odds: Array, rivals: Array | None, noise: float, axis: int = 0) -> Array:
    """Probabilities from log-odds, whose classes lie along `axis`, as do those of `rivals`. Works in place."""
    if rivals is not None:
        np.copyto(odds, -1e30, where=~rivals)
    odds -= odds.max(axis, keepdims=True)
    chances = np.exp(odds, out=odds)
    chances *= (1 - noise) / chances.sum(axis, keepdims=True)
    if noise:
        chances += noise / len(odds) if rivals is None else noise * rivals / np.maximum(rivals.sum(axis=0), 1)
    return chances


def odds_of(evidence: Array, weights: Floats) -> Array:
    """For one row of weights, or for each of several."""
    odds = weights.astype(evidence.dtype) @ evidence.reshape(len(evidence), -1)
    return odds.reshape(weights.shape[:-1] + evidence.shape[1:])


def loss_of(examples: Examples, weights: Floats, noise: Floats) -> tuple[Loss, Floats]:
    """For each row of weights: the loss, and the expected number of examples that are noise."""
    evidence, _, truth = examples
    n_kinds, k, count = evidence.shape
    chances, explained, likelihood = _likelihoods(examples, weights, noise)
    share = (explained / likelihood).astype(evidence.dtype)
    means = np.einsum("ekm,hkm->hem", evidence, chances)
    gradient = _times(means - evidence[:, truth, np.arange(count)], share)
    roots = np.sqrt(chances * share[:, None])
    flat = ((evidence - means[:, :, None]) * roots[:, None]).reshape(len(weights), n_kinds, k * count)
    curvature = (flat @ flat.swapaxes(1, 2)).astype(np.float64)
    return Loss(-np.log(likelihood).sum(axis=1), gradient, curvature), count - share.sum(axis=1, dtype=np.float64)


def _likelihoods(examples: Examples, weights: Floats, noise: Floats) -> tuple[Array, Floats, Floats]:
    """The softmax; and each true class's chance by the evidence alone, and with the noise."""
    evidence, rivals, truth = examples
    chances = chances_of(odds_of(evidence, weights), rivals, 0.0, axis=1)
    explained = (1 - noise[:, None]) * chances[:, truth, np.arange(len(truth))]
    return chances, explained, explained + noise[:, None] / rivals.sum(axis=0)


def _times(matrices: Array, vectors: Array) -> Array:
    return (matrices @ vectors[..., None])[..., 0]


def _halved_squares(parameters: Floats) -> Floats:
    return np.square(parameters).sum(axis=-1) / 2
