"""The kinds of evidence that come from the edges and the labels alone."""

import numpy as np
from scipy.special import expit

from spinelearn._utils.arrays import Array, Floats, sums_by
from spinelearn.learners.auto.folds import Evidence, Folds, Place, class_sums, soft_labels
from spinelearn.learners.auto.walk import SMALL
from spinelearn.learners.laplacian.precision import Effort
from spinelearn.learners.laplacian.random_walk import harmonic_scores
from spinelearn.solvers.laplacian.dirichlet import Dirichlet, reach_of
from spinelearn.solvers.laplacian.engine import Accuracy
from spinelearn.solvers.laplacian.multiscale import is_multiscale
from spinelearn.solvers.laplacian.sddm import SDDM

ERROR_BY_LABEL = 5e-6  # of a solve, beside its largest entry: the fewer the labels, the more they tower over the rest
ERROR_RANGE = 1e-4, 2e-3
ON_MESH = Accuracy(error=1e-4)
EXACT = Accuracy(error=1e-12)
RARE = 1e-3  # a chance below which a harmonic score says no more
SHARPNESS = (0.5, 0.9, 0.9)  # of the soft labels in each round of diffusion
MOST_HOPS = 4  # in a round
SHARED_ROUNDS = 6  # where the shares of the classes are known
SHARE_STEPS = 8
ANCHOR = 0.2  # the weight that Poisson scores keep in those rounds
PRIOR_LABELS = 3  # of average degree, which each class is taken to have beside its own


class GraphEvidence:
    """`kinds` has the evidence by name, and `context` the numbers that say how much to expect of it.

    If `joined`, classes are counted over the whole graph, and otherwise in each component. `priors` are the known
    shares of the classes.
    """

    def __init__(self, folds: Folds, joined: bool, priors: Floats | None = None) -> None:
        self._priors = priors
        self._rough = Accuracy(error=float(np.clip(ERROR_BY_LABEL * len(folds.rows), *ERROR_RANGE)))
        self.folds = folds
        self.walk = folds.walk
        self.counts = folds.by_component(folds.one_hot)
        self.kinds: dict[str, Evidence] = {}
        self.context: dict[str, float] = {}
        self._present: Array = self.counts > 0
        self._n_present = np.maximum(class_sums(self._present.astype(self.walk.dtype)), 1)
        self._shares = self.counts / np.maximum(class_sums(self.counts), 1)
        self._labelled = np.asarray(self._present[:, -1].any(axis=1))[
            self.walk.component
        ]  # the vertices that a label reaches

        self._add_degree()
        self._add_harmonic()
        if not self.walk.is_mesh:
            self._add_clusters(self._potentials())
            self._add_two_hops()
        self._add_frequency(joined)

    def _add_harmonic(self) -> None:
        """The chance that a walk meets each class first, beside that class's mean chance: its mass."""
        walk = self.walk
        chances = self._first_meetings()
        mass = walk.means(chances, by_degree=True)
        deviations = chances - walk.at_vertices(mass)
        scale = _reciprocal(walk.means(np.abs(deviations)))
        self.kinds["harmonic"] = lambda at: np.log(at.of(chances) + RARE)
        mass_by_label = np.log((mass + RARE) / (self._shares[:, -1:] + RARE))
        self.kinds["mass"] = lambda at: at.of_components(mass_by_label)
        self.kinds["contrast"] = lambda at: np.arcsinh(
            (at.of(chances) - at.of_components(mass)) * at.of_components(scale)
        )

        weights = walk.degrees * self._labelled
        variance = weights @ np.einsum("ij,ij->i", deviations[:, -1], deviations[:, -1])
        most = weights @ (1 - np.square(mass[:, -1]).sum(axis=1))[walk.component]
        self.context["spread"] = float(np.sqrt(np.clip(variance / max(most, 1e-9), 0, 1)))

    def _first_meetings(self) -> Array:
        """Harmonic scores. A view counts only the walks whose first label is one that it shows."""
        folds = self.folds
        meetings = np.maximum(self._extend(folds.group_indicators()), 0)
        if len(folds.held):
            meetings[folds.rows] = self.walk.step(meetings)[folds.rows]
        chances = folds.sum_groups(meetings)
        chances *= folds.counts.astype(chances.dtype) / folds.one_hot.sum(axis=0)  # makes up for the hidden labels
        chances += RARE / 100
        chances /= class_sums(chances)
        return folds.clamp(chances)

    def _extend(self, values: Array) -> Array:
        """The harmonic extension of a row for each label."""
        walk = self.walk
        rows = self.folds.rows
        decisive = walk.is_mesh and not len(self.folds.held)  # then a long border lies exactly where `Harmonic` has it
        if walk.n > SMALL and not decisive and not is_multiscale(walk.weighted):
            problem = Dirichlet(SDDM.of(walk.weighted), rows, reach_of(walk.component, rows), walk.threads)
            if not problem.engine.uneven:
                field = self.folds.scatter(values.astype(walk.dtype))
                field[problem.free] = problem.extend(values, ON_MESH if walk.is_mesh else self._rough)
                return field
        effort = Effort.DECISIVE if decisive else Effort.PLAIN
        return harmonic_scores(walk.weighted, rows, values, walk.threads, effort)[0]

    def _potentials(self) -> Array:
        """Poisson scores, each class's divided by the root of its count, so that all are about equally noisy."""
        walk = self.walk
        folds = self.folds
        accuracy = self._rough if walk.n > SMALL else EXACT
        # Each label is a source, and its component is the sink, in proportion to the degrees.
        indicators = folds.group_indicators()
        volumes = sums_by(walk.component, walk.degrees)
        sources = (-walk.degrees / volumes[walk.component])[:, None] * walk.at_vertices(folds.by_component(indicators))
        sources[folds.rows] += indicators
        potentials = folds.sum_groups(walk.engine.solve(sources, accuracy))
        potentials -= walk.at_vertices(walk.means(potentials, by_degree=True))
        potentials -= class_sums(potentials) * walk.at_vertices(self._shares)
        potentials /= walk.at_vertices(np.sqrt(np.maximum(self.counts, 1)))
        return np.arcsinh(self._scaled(potentials), out=potentials)

    def _add_clusters(self, potentials: Array) -> None:
        """Turn scores into soft labels and diffuse them, a few times: class borders then settle on sparse cuts."""
        walk = self.walk
        # Diffusion must not reach across a whole class.
        class_size = max(np.count_nonzero(self._labelled) / self.folds.k, 1)
        branching = max(walk.neighbours[self._labelled].mean(), 2)
        hops = int(np.clip(np.log(class_size) / np.log(branching), 1, MOST_HOPS))
        allowed = None if self._present.all() else walk.at_vertices(self._present)
        if self._priors is None:
            scores = self._settled(potentials, hops, allowed)
        else:
            scores = self._shared_out(potentials, self._priors, hops, allowed)
        popularity = walk.popularity.astype(walk.dtype) / 2
        self.kinds["clusters"] = lambda at: np.arcsinh(at.of(scores))
        self.kinds["clusters at hubs"] = lambda at: np.arcsinh(at.of(scores)) * popularity[at.rows]
        self.context["clear"] = self._clarity(scores[:, -1].argmax(axis=1))

    def _settled(self, scores: Array, hops: int, allowed: Array | None) -> Array:
        """Taking each class's mean away pulls the classes to equal sizes. Around hubs, nothing else keeps one class
        from taking all; where degrees are even, less of it will do."""
        walk = self.walk
        pull = max(1 - 1.5 * self.context["even"], 0.0)
        equal = self._present / self._n_present
        for sharpness in SHARPNESS:
            scores *= sharpness
            scores = walk.step(self.folds.clamp(soft_labels(scores, allowed)), hops)
            scores -= walk.at_vertices(pull * walk.means(scores) + (1 - pull) * equal)
            self._scaled(scores)
        return scores

    def _shared_out(self, potentials: Array, shares: Floats, hops: int, allowed: Array | None) -> Array:
        """With known shares no class can take all, so diffusion may go on for longer, as in Poisson MBO."""
        walk = self.walk
        scores = potentials.copy()
        potentials *= ANCHOR
        for _ in range(SHARED_ROUNDS):
            scores *= 1.5
            soft = _with_shares(soft_labels(scores, allowed), shares)
            scores = walk.step(self.folds.clamp(soft), 3 * hops - 2)
            scores -= walk.at_vertices(walk.means(scores))
            self._scaled(scores)
            scores += potentials
        return scores

    def _clarity(self, winners: Array) -> float:
        """How much more often a step stays in the same predicted class than it would by chance, on a log scale."""
        walk = self.walk
        members: Array = np.eye(self.folds.k, dtype=walk.dtype).take(winners, axis=0)
        weights = walk.degrees * self._labelled * (walk.neighbours > 0)
        weights /= max(weights.sum(), 1e-300)
        leaving = 1 - weights @ walk.step(members)[np.arange(walk.n), winners]
        by_chance = 1 - np.square(np.bincount(winners, weights)).sum()
        return float(np.log((by_chance + 0.02) / (leaving + 0.02))) / 2

    def _add_two_hops(self) -> None:
        """The labels two hops away, which tell even where neighbours tend to differ."""
        walk = self.walk
        folds = self.folds
        expected = folds.shown[:, :, None] * self._shares[walk.component[folds.rows]]
        far = walk.step(folds.scatter(folds.one_hot - expected), 2)
        far -= walk.at_vertices(walk.means(far, by_degree=True))
        scale = _reciprocal(walk.means(np.abs(far)))
        self.kinds["two hops"] = lambda at: np.arcsinh(at.of(far) * at.of_components(scale)) / 2

    def _add_frequency(self, joined: bool) -> None:
        """How often each class was given. Every view counts all labels, or a hidden one would count against itself."""
        if self._priors is not None:
            log_shares = np.log(self._priors + RARE)[:, None]
            self.kinds["priors"] = lambda at: log_shares
        if joined:
            self.kinds["frequency"] = lambda at: np.log(self.folds.counts)[:, None]
        else:
            self.kinds["frequency"] = lambda at: np.log(np.maximum(self.counts[at.components, -1].T, 1))

    def _add_degree(self) -> None:
        """The log-likelihood of a vertex's popularity, if that is normal around the mean of each class's labels."""
        folds = self.folds
        deviation = float(self.walk.popularity.std())
        standard = self.walk.popularity / max(deviation, 0.1)
        given = standard[folds.rows]
        totals = np.einsum("i,ivk->vk", given - given.sum() / (len(given) + PRIOR_LABELS), folds.one_hot)
        counts = folds.one_hot.sum(axis=0) + PRIOR_LABELS
        # The odds that classes differ in popularity at all, from even odds before any label.
        log_odds = (totals**2 / counts - np.log(counts / PRIOR_LABELS)).sum(axis=1, keepdims=True) / 2
        usual = totals / counts * expit(log_odds)

        def degree(at: Place) -> Array:
            means = usual[at.views].T
            return min(deviation, 1) * means * (standard[at.rows] - means / 2)

        self.kinds["degree"] = degree
        self.context["even"] = float(np.exp(-4 * deviation))
        self.context["hubs"] = alarm(standard[folds.rows].mean() ** 2 / (1 / len(folds.rows) + 0.01) / 2)

    def _scaled(self, field: Array) -> Array:
        """The mean magnitude in each component and view brought to 1. Works in place."""
        sizes = class_sums(self.walk.means(np.abs(field))) / self._n_present
        field *= self.walk.at_vertices(_reciprocal(sizes))
        return field


def alarm(chi_squared: float) -> float:
    """From 0 for a statistic whose mean is 1 by chance, to 1 for one that chance cannot explain."""
    return float(1 - 1 / (1 + (chi_squared / 3) ** 3))


def _with_shares(soft: Array, shares: Floats) -> Array:
    """Soft labels, with each class scaled until it has about its share of them (Sinkhorn's iteration)."""
    views = soft.transpose(1, 0, 2)
    factors = np.ones((len(views), soft.shape[2], 1), soft.dtype)
    wanted = (np.maximum(shares, 1e-6) * len(soft)).astype(soft.dtype)[:, None]
    for _ in range(SHARE_STEPS):
        row_factors = 1 / (views @ factors + 1e-20)
        factors = wanted / (views.transpose(0, 2, 1) @ row_factors + 1e-10)
        factors /= factors.max(axis=1, keepdims=True)
    soft *= factors[:, :, 0]
    soft /= class_sums(soft) + 1e-30
    return soft


def _reciprocal(sizes: Array) -> Array:
    """1 / `sizes`, and 0 where a size is no more than rounding."""
    return 1 / np.where(sizes > 10 * np.finfo(sizes.dtype).eps, sizes, np.inf)
