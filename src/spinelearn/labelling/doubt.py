"""How likely each given label is to be wrong, judged by the others.

Walks start from every label. Those of each class that end at a labelled vertex, its own left out, are the evidence
about its class. A softmax of that evidence, mixed with a chance of a wrong label, is fitted to the labels, and Bayes's
rule then gives the doubt.
"""

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.graph.core import Graph
from spinelearn.labelling.diffusion import MOST_CENTRES, Diffusion, canonical_order, leak_factor

LEAK = 0.15  # the chance that a step ends a walk
GROUPS = 64  # of labels that share a column of a solve; up to this many labels, each is left out alone
FEWEST_GROUPS = 4  # of a class
LABELS_IN_REACH = 10
SATURATION = 10.0  # the density beyond which one group counts ever less: its nearest label may be wrong too
BACKGROUND = 0.03  # a density that every class is taken to have everywhere
USUAL_NOISE = 0.1  # the share of wrong labels that the fit starts from
NOISE_LABELS = 100  # that this guess is worth
ERROR = 1e-5


def doubts(graph: Graph, rows: Rows, classes: Array, threads: int, held_out: Floats | None = None) -> Floats:
    """The chance that the label `classes[i]` of `rows[i]` is wrong. Every class from 0 to k - 1 occurs, with k ≥ 2.

    `held_out` is further evidence: a row of probabilities for each label that were found without it, or of NaN.
    """
    order = canonical_order(graph, rows, classes)
    rows = rows[order]
    classes = classes[order]
    groups = _dealt(classes)
    spread_out = rows[:: len(rows) // MOST_CENTRES + 1]
    factor = leak_factor(graph, spread_out, min(LABELS_IN_REACH * graph.n_vertices // len(rows), graph.n_vertices))
    evidence = [_log_densities(Diffusion(graph, LEAK * factor, threads), rows, classes, groups)]
    if held_out is not None:
        evidence.append(np.nan_to_num(np.log(held_out[order] + 1e-4)))
    doubt = np.empty(len(rows))
    doubt[order] = _posterior(np.stack(evidence, axis=2), classes)
    return doubt


def _dealt(classes: Array) -> Array:
    """A group for each label, from sorted classes. The labels of a class take turns among its groups."""
    counts = np.bincount(classes)
    n_groups = np.minimum(counts, np.maximum(counts * GROUPS // len(classes), FEWEST_GROUPS))
    first_group = np.cumsum(n_groups) - n_groups
    place_in_class = np.arange(len(classes)) - classes.searchsorted(classes)
    return first_group[classes] + place_in_class % n_groups[classes]


def _log_densities(diffusion: Diffusion, rows: Rows, classes: Array, groups: Array) -> Floats:
    """At each label, the logarithm of the density of each class's walks, without the label's own group."""
    each = np.arange(len(rows))
    counts = np.bincount(classes)
    class_of_group = classes[np.unique(groups, return_index=True)[1]]
    totals = np.zeros((len(rows), len(counts)))
    for block, densities in diffusion.densities(rows, groups, ERROR):
        votes = SATURATION * np.log1p(densities[rows] / SATURATION)
        votes[groups[:, None] == block] = 0
        np.add.at(totals.T, class_of_group[block], votes.T)
    voters = np.tile(counts, (len(rows), 1))
    voters[each, classes] -= np.bincount(groups)[groups]
    return np.log((totals + BACKGROUND * counts.mean()) / (voters + 1))


def _posterior(evidence: Floats, classes: Array) -> Floats:
    """The chance that each label is wrong, from evidence of the shape (labels, classes, kinds).

    The weights of the kinds and the share of wrong labels are those of greatest posterior density. A wrong label is
    any other class with equal chances.
    """
    from scipy.optimize import minimize
    from scipy.special import expit, logit, softmax

    m, k, kinds = evidence.shape
    each = np.arange(m)
    others = np.tile(np.bincount(classes), (m, 1))
    others[each, classes] -= 1
    log_frequency = np.log(others + 1)
    usual_weights = np.full(kinds, 2 / kinds)

    def right_and_wrong(parameters: Floats) -> tuple[Floats, Floats]:
        """The chance of seeing each label as the true class, and as a slip."""
        noise = expit(parameters[0]) / 2  # most labels are right
        own = softmax(np.einsum("ikf,f->ik", evidence, parameters[1:]) + log_frequency, axis=1)[each, classes]
        return (1 - noise) * own, noise * (1 - own) / (k - 1)

    def loss(parameters: Floats) -> float:
        noise = expit(parameters[0]) / 2
        log_prior = NOISE_LABELS * (USUAL_NOISE * np.log(noise) + (1 - USUAL_NOISE) * np.log1p(-noise))
        log_prior -= np.log1p(np.square(parameters[1:] - usual_weights)).sum()  # dense graphs need large weights
        return -float(np.log(np.add(*right_and_wrong(parameters))).sum() + log_prior) / m

    start = np.append(logit(2 * USUAL_NOISE), usual_weights)
    bounds = [(-20.0, 20.0)] + [(-100.0, 100.0)] * kinds
    right, wrong = right_and_wrong(minimize(loss, start, method="L-BFGS-B", bounds=bounds, tol=1e-12).x)
    return wrong / (right + wrong)
