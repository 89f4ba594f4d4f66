"""How likely each given label is to be wrong, judged by the others.

Walks start from every label. Those of each class that end at or near a labelled vertex, its own left out, are evidence
about its class, and so are its degree and what a learner predicts for it from its features. A softmax of the evidence,
mixed with a chance of a wrong label, is fitted to the labels, and Bayes's rule then gives the doubt.
"""

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.graph.core import Graph
from spinelearn.labelling.diffusion import MOST_CENTRES, Diffusion, canonical_order, hops_to_meet

LEAK = 0.2  # the odds that a step ends a walk
FAR = 5  # steps from a label, at which the densities are read too
GROUPS = 128  # of labels that share a column; up to this many labels, each is left out alone
FEWEST_GROUPS = 4  # of a class
LABELS_IN_REACH = 10
USUAL_HOPS = 8  # that suffice to meet so many, but on meshes and paths
SATURATION = 2.0  # the density beyond which one group counts ever less: its nearest label may be wrong too
BACKGROUND = 0.05  # a density that every class is taken to have everywhere
UNSEEN = 0.3  # the density of one more label of each class, which may lie anywhere
POPULARITY = 0.4  # the usual weight of the evidence from degrees
PRIOR_LABELS = 5  # of average degree, which each class is taken to have beside its own
USUAL_NOISE = 0.1  # the share of wrong labels that the fit starts from
NOISE_LABELS = 100  # that this guess is worth
ERROR = 1e-5


def doubts(graph: Graph, rows: Rows, classes: Array, threads: int, held_out: Floats | None = None) -> Floats:
    """The chance that the label `classes[i]` of `rows[i]` is wrong. Every class from 0 to k - 1 occurs, with k ≥ 2.

    `held_out` has a row of probabilities for each label that were found without it, or of NaN.
    """
    order = canonical_order(graph, rows, classes)
    rows = rows[order]
    classes = classes[order]
    one_hot = (classes[:, None] == np.arange(classes.max() + 1)).astype(np.float64)
    spread_out = rows[:: len(rows) // MOST_CENTRES + 1]
    hops = hops_to_meet(graph, spread_out, min(LABELS_IN_REACH * graph.n_vertices // len(rows), graph.n_vertices))
    leak = LEAK * (USUAL_HOPS / max(hops, USUAL_HOPS)) ** 2  # a walk takes about h² steps to go h hops
    diffusion = Diffusion(graph, threads)
    near, far = _log_densities(diffusion, leak, rows, classes)
    evidence = [near, far, *_by_degree(diffusion.neighbours[rows], near, one_hot)]
    evidence.append(np.log(one_hot.sum(axis=0) - one_hot + 1))  # how often the others have each class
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


def _log_densities(diffusion: Diffusion, leak: float, rows: Rows, classes: Array) -> list[Floats]:
    """The logarithm of the density of each class's walks, without the label's own group: at it, and some steps away."""
    groups = _dealt(classes)
    counts = np.bincount(classes)
    class_of_group = classes[np.unique(groups, return_index=True)[1]]
    near = np.zeros((len(rows), len(counts)))
    far = np.zeros_like(near)
    for block, densities in diffusion.densities(rows, groups, leak, ERROR):
        votes = SATURATION * np.log1p(densities / SATURATION)
        is_other = groups[:, None] != block
        for totals, steps in (near, 0), (far, FAR):
            for _ in range(steps):
                votes = diffusion.step(votes)
            np.add.at(totals.T, class_of_group[block], (votes[rows] * is_other).T)
    voters = np.tile(counts, (len(rows), 1))
    voters[np.arange(len(rows)), classes] -= np.bincount(groups)[groups]
    return [np.log((totals + UNSEEN + BACKGROUND * counts.mean()) / (voters + 1)) for totals in (near, far)]


def _by_degree(neighbours: Array, near: Floats, one_hot: Floats) -> list[Floats]:
    """`near` again, as far as a label has many neighbours; and the likelihood of that number in each class."""
    quantile = np.sort(neighbours).searchsorted(neighbours) / len(neighbours)
    logs = np.log1p(neighbours)[:, None]
    standard = (logs - logs.mean()) / max(logs.std(), 0.5)
    own = standard * one_hot
    means = (own.sum(axis=0) - own) / (one_hot.sum(axis=0) - one_hot + PRIOR_LABELS)
    return [POPULARITY * quantile[:, None] * near, POPULARITY * means * (standard - means / 2)]


def _posterior(evidence: Floats, classes: Array) -> Floats:
    """The chance that each label is wrong, from evidence of the shape (labels, classes, kinds).

    The weights of the kinds and the share of wrong labels are those of greatest posterior density. A wrong label is
    any other class with equal chances. Each weight has a Cauchy prior around 1, as dense graphs need large ones.
    """
    from scipy.optimize import minimize
    from scipy.special import softmax

    m, k, kinds = evidence.shape
    each = np.arange(m)

    def explained(noise: float, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """The chances of the true classes; and of seeing each label as the true class, and as a slip."""
        chances = softmax(evidence @ weights, axis=1)
        own = chances[each, classes]
        return chances, (1 - noise) * own, noise * (1 - own) / (k - 1)

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        noise = parameters[0]
        offsets = parameters[1:] - 1
        chances, right, wrong = explained(noise, parameters[1:])
        likelihood = right + wrong
        assumed_wrong = NOISE_LABELS * USUAL_NOISE
        log_prior = assumed_wrong * np.log(noise) + (NOISE_LABELS - assumed_wrong) * np.log1p(-noise)
        log_prior -= np.log1p(offsets**2).sum()

        n_wrong = (wrong / likelihood).sum() + assumed_wrong
        by_noise = n_wrong / noise - (m + NOISE_LABELS - n_wrong) / (1 - noise)
        by_log_chance = (1 - noise - noise / (k - 1)) * chances[each, classes] / likelihood
        deviations = evidence[each, classes] - np.einsum("ik,ikf->if", chances, evidence)
        by_weights = by_log_chance @ deviations - 2 * offsets / (1 + offsets**2)
        return -float(np.log(likelihood).sum() + log_prior) / m, -np.append(by_noise, by_weights) / m

    start = np.append(USUAL_NOISE, np.ones(kinds))
    bounds = [(1e-6, 0.49)] + [(0.0, 100.0)] * kinds  # most labels are right
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12).x
    _, right, wrong = explained(best[0], best[1:])
    return wrong / (right + wrong)
