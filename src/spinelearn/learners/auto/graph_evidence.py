"""The kinds of evidence that come from the edges and the labels alone.

Each says how much likelier a vertex is in one class than in another, whatever the sizes of the classes. The functions
at the end work on rows, and are at the top level so that they can be sent to a cluster.
"""

from functools import partial

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, sums_by
from spinelearn.learners.auto.diffusion import Diffusion
from spinelearn.learners.auto.folds import Evidence, Folds, class_sums, reciprocal
from spinelearn.learners.auto.rule import alarm, logistic
from spinelearn.learners.auto.walk import Field

ERROR_BY_SHARE = 0.015  # of a solve, for the share of labelled vertices: the fewer they are, the flatter the scores
ERROR_BY_PAIR = 3e-9  # the same for each pair of labels: among few, diffusion magnifies an error most
ERROR_RANGE = 1e-9, 3e-4
ERROR_ON_MESH = 1e-4
ERROR_OF_MASS = 1e-2
FLAT = 1e-3  # the share of labelled vertices below which the scores differ only in double precision
HOLD = 2.0  # of a label on its vertex, in edges, beside the edges of a vertex that has few
HOLD_BY_SHARE = 40.0
RARE = 5e-3  # of an equal share: a chance below which a harmonic score says no more
PRIOR_LABELS = 3  # of average degree, which each class is taken to have beside its own


class GraphEvidence:
    """`kinds` has the evidence by name, and `context` the numbers that say how much to expect of it.

    `log_mass` has a row for each component: the logarithm of each class's mean harmonic score, over its share of the
    labels. If `joined`, classes compete across components. `priors` are the known shares of the classes.
    """

    def __init__(self, folds: Folds, joined: bool, priors: Floats | None = None) -> None:
        self._joined = joined
        self.folds = folds
        self.walk = folds.walk
        self.kinds: dict[str, Evidence] = {}
        self.context: dict[str, float] = {}
        self._shares = folds.local_counts / np.maximum(class_sums(folds.local_counts), 1)
        volumes = sums_by(self.walk.component, self.walk.degrees) * self.folds.reached
        self._volume_shares = volumes / volumes.sum()

        potentials = self._add_harmonic()
        self.context["crowded"] = self._crowding()
        self._add_degree()
        if joined and self.walk.n_components > 1:
            self._add_component()
        if potentials is not None:
            self._add_clusters(potentials, priors)
            self._add_two_hops()

    def _add_harmonic(self) -> Field | None:
        """The chance that a walk meets each class first. Off meshes, this returns what `_add_contrasts` does."""
        walk = self.walk
        folds = self.folds
        chances = self._first_meetings()
        mass = walk.means(chances, by_degree=True)
        self.log_mass = _log_ratio(folds.evened(mass)[:, -1], self._shares[:, -1])
        shares = (folds.counts / len(folds.rows)).astype(walk.dtype)[None, None] if self._joined else self._shares
        self.kinds["harmonic"] = folds.evidence(_log_ratio, chances, shares=shares)
        deviations = walk.map(partial(_deviations, dtype=walk.dtype), chances, mean=mass)
        del chances
        squares = walk.map(_squares, deviations)
        variance = self._volume_shares @ walk.means(squares, by_degree=True).sum(axis=1)
        most = self._volume_shares @ (1 - np.square(mass[:, -1]).sum(axis=1))
        self.context["spread"] = float(np.sqrt(np.clip(variance / max(most, 1e-9), 0, 1)))
        if walk.is_mesh:
            return None
        root_mean_square = np.sqrt(walk.means(squares)).sum(axis=1)
        del squares
        sizes = walk.means(walk.map(np.abs, deviations))
        # Near 1 where scores differ between whole regions, and near 0 where they only peak at the labels.
        self.context["breadth"] = float(self._volume_shares @ (sizes[:, -1].sum(axis=1) * reciprocal(root_mean_square)))
        return self._add_contrasts(deviations, folds.evened(sizes), folds.evened(mass))

    def _add_contrasts(self, deviations: Field, sizes: Array, mass: Array) -> Field:
        """The `deviations` of harmonic scores from their `mass`: by each class's mean size, and on one scale for all.

        Over the mass they are close to the mean potential of a class's labels, and Poisson's scores are that times
        the count. This returns them with the root of the count, with which every class is about equally noisy.
        """
        folds = self.folds

        def on_one_scale(counts: Array) -> Array:
            weights: Array = (counts * reciprocal(mass)).astype(self.walk.dtype)
            return weights * folds.merging * folds.n_present * reciprocal(class_sums(sizes * weights))

        self.kinds["contrast"] = folds.evidence(_compressed, deviations, scale=folds.merging * reciprocal(sizes))
        self.kinds["Poisson"] = folds.evidence(_compressed, deviations, scale=on_one_scale(folds.local_counts))
        return self.walk.map(_potentials, deviations, scale=on_one_scale(np.sqrt(folds.local_counts)))

    def _first_meetings(self) -> Field:
        """Harmonic scores. A view counts only the walks whose first label is one that it shows."""
        walk = self.walk
        folds = self.folds
        members, shows = folds.groups()
        if walk.is_mesh:  # without validation, a long border lies exactly where `Harmonic` has it
            meetings = walk.extend(folds.rows, members.astype(walk.dtype), ERROR_ON_MESH if len(folds.held) else 0.0)
            if len(folds.held):
                meetings = walk.with_rows(meetings, folds.rows, walk.gather(walk.step(meetings), folds.rows))
        else:
            meetings = self._loosely_extended(members)
        shows *= folds.counts / folds.one_hot.sum(axis=0)  # makes up for the hidden labels
        chances = walk.map(partial(_sum_groups, shows=shows), meetings)
        # A loose label keeps its own score. Were it certain, a few at hubs would pull the means far from all others.
        return folds.clamp(chances) if walk.is_mesh else chances

    def _loosely_extended(self, values: Array) -> Field:
        """A harmonic extension in which a label holds on to its vertex by a few edges.

        It then counts no more at a hub than at a leaf, as in Poisson learning. The more labels, the firmer they hold.
        """
        walk = self.walk
        rows = self.folds.rows
        labelled = len(rows) / walk.n
        counts = np.bincount(walk.neighbours, minlength=2)[1:].cumsum()
        few_edges = 1 + counts.searchsorted(counts[-1] / 10)
        mean_weights = walk.degrees[rows] / np.maximum(walk.neighbours[rows], 1)
        holds = (HOLD + HOLD_BY_SHARE * labelled) * few_edges * mean_weights
        excess = walk.degrees * ~self.folds.reached[walk.component]
        excess[rows] = holds
        if self.folds.is_merged:
            values = values * self._evening_weights(excess)[:, None]
        sources = (values * holds[:, None]).astype(np.float64 if labelled < FLAT else walk.dtype)
        error = np.clip(min(ERROR_BY_SHARE * labelled, ERROR_BY_PAIR * len(rows) ** 2), *ERROR_RANGE)
        return walk.solve(excess, rows, sources, float(error))

    def _evening_weights(self, excess: Floats) -> Floats:
        """Weights for the labels that even out the unmerged classes' masses, as no division can once they are merged.

        With one label a class, its mass is mostly the luck of where that lies. With many, it tells the class's size.
        By symmetry, a label's mass is the current that it draws when each vertex is a source as large as its degree.
        """
        walk = self.walk
        folds = self.folds
        potentials = walk.solve(excess, np.arange(walk.n, dtype=np.int32), walk.degrees[:, None], ERROR_OF_MASS)
        currents = walk.gather(potentials, folds.rows)[:, 0] * excess[folds.rows]
        masses = np.maximum(currents, walk.degrees[folds.rows] / 10)  # a rough solve must leave none at 0
        mean_masses = np.bincount(folds.unmerged, masses) / folds.unmerged_counts
        luck = 3 / (2 + folds.unmerged_counts.mean())
        weights = mean_masses[folds.unmerged] ** -luck
        return weights / weights.mean()

    def _crowding(self) -> float:
        """How much likelier than by chance a step from a label meets another, from 0 to 1."""
        walk = self.walk
        rows = self.folds.rows
        meeting = walk.gather(walk.step(walk.scatter(rows, np.ones(len(rows), walk.dtype))), rows).mean()
        by_chance = walk.degrees[rows].sum() / walk.degrees.sum()
        return float(max(meeting - by_chance, 0) / max(1 - by_chance, 1e-3))

    def _add_clusters(self, potentials: Field, priors: Floats | None) -> None:
        walk = self.walk
        diffusion = Diffusion(self.folds)
        if priors is None:
            scores, scale = diffusion.settled(potentials, self.context["uneven"])
        else:
            scores, scale = diffusion.shared_out(potentials, priors)
        clusters = self.kinds["clusters"] = self.folds.evidence(_compressed, scores, scale=scale)
        del scores
        popularity = walk.popularity / 2
        self.kinds["clusters at hubs"] = Evidence(
            clusters.hidden * popularity[self.folds.rows[self.folds.held], None],
            walk.map(_rows_times, clusters.everywhere, walk.field(popularity)),
        )
        self.context["clear"] = self._clarity(walk.map(_winners, clusters.everywhere))

    def _clarity(self, members: Field) -> float:
        """How much more often a step stays in the same predicted class than it would by chance, on a log scale."""
        walk = self.walk
        stays = walk.map(_row_products, members, walk.step(members))
        leaving = 1 - self._volume_shares @ walk.means(stays, by_degree=True)
        by_chance = 1 - np.square(self._volume_shares @ walk.means(members, by_degree=True)).sum()
        return float(np.log((by_chance + 0.02) / (max(leaving, 0) + 0.02))) / 2

    def _add_two_hops(self) -> None:
        """The labels two hops away, which tell even where neighbours tend to differ."""
        walk = self.walk
        folds = self.folds
        expected = folds.shown[:, :, None] * self._shares[folds.component]
        far = walk.step(walk.scatter(folds.rows, folds.one_hot - expected), 2)
        scale = folds.merging * reciprocal(walk.means(walk.map(np.abs, far)))
        self.kinds["two hops"] = folds.evidence(_compressed, far, scale=scale)

    def _add_component(self) -> None:
        """How much commoner a class is among the labels of a vertex's component than among all."""
        folds = self.folds
        counts = folds.local_counts
        overall = counts.sum(axis=0) / counts.sum(axis=(0, 2))[:, None]
        ratios = np.log((counts / overall + 1) / (class_sums(counts) + 1))
        hidden = ratios[folds.component[folds.held], folds.fold[folds.held]]
        self.kinds["component"] = Evidence(hidden, ratios[self.walk.component, -1])

    def _add_degree(self) -> None:
        """The log-likelihood of a vertex's popularity, if that is normal around the mean of each class's labels."""
        walk = self.walk
        folds = self.folds
        deviation = float(walk.popularity.std())
        standard = walk.popularity / max(deviation, 0.1)
        given = standard[folds.rows]
        centre = given.sum() / (len(given) + PRIOR_LABELS)
        totals = np.einsum("i,ivk->vk", given - centre, folds.one_hot)
        counts = folds.one_hot.sum(axis=0) + PRIOR_LABELS
        # The odds that classes differ in popularity at all, from even odds before any label.
        log_odds = (totals**2 / counts - np.log(counts / PRIOR_LABELS)).sum(axis=1, keepdims=True) / 2
        usual = (totals / counts * logistic(log_odds))[None]
        likelihood = partial(_normal_likelihood, weight=min(deviation, 1))
        self.kinds["degree"] = folds.evidence(likelihood, walk.field(standard), means=usual)
        self.context["even"] = float(np.exp(-4 * deviation))
        self.context["uneven"] = max(1 - 2.4 * self.context["even"], 0.0)
        self.context["hubs"] = alarm(float(given.mean()) ** 2 / (1 / len(given) + 0.01) / 2)


def _sum_groups(meetings: Array, shows: Array) -> Array:
    """For each view, the chances of the classes, from those of the groups that it shows."""
    n_groups, n_views, k = shows.shape
    matrix = shows.reshape(n_groups, -1).astype(meetings.dtype)
    sums = meetings @ matrix if k <= 100 else np.ascontiguousarray(meetings @ sp.csc_array(matrix))
    chances = np.maximum(sums, 1e-12, out=sums).reshape(len(meetings), n_views, k)
    chances /= class_sums(chances)
    return chances


def _log_ratio(chances: Array, shares: Array) -> Array:
    rare = RARE / chances.shape[1]
    return (np.log(chances + rare) - np.log(shares + rare)).astype(shares.dtype, copy=False)


def _deviations(chances: Array, mean: Array, dtype: type) -> Array:
    return (chances - mean).astype(dtype, copy=False)


def _squares(deviations: Array) -> Array:
    return np.square(deviations[:, -1])


def _compressed(scores: Array, scale: Array) -> Array:
    scaled = scores * scale
    return np.arcsinh(scaled, out=scaled)


def _potentials(deviations: Array, scale: Array) -> Array:
    return 2 * _compressed(deviations, scale / 2)


def _winners(scores: Array) -> Array:
    """Each row shared among its highest columns."""
    highest = (scores == scores.max(axis=1, keepdims=True)).astype(scores.dtype)
    highest /= highest.sum(axis=1, keepdims=True)
    return np.ascontiguousarray(highest)


def _rows_times(scores: Array, factors: Array) -> Array:
    return scores * factors[:, None]


def _row_products(first: Array, second: Array) -> Array:
    return np.einsum("ij,ij->i", first, second)


def _normal_likelihood(value: Array, means: Array, weight: float) -> Array:
    return (weight * means.T * (value.T - means.T / 2)).T
