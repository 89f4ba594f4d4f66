"""The batch default: several kinds of evidence, weighed by how well they predict labels that are held out."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.checks import random_seed
from spinelearn.learners.auto.evidence import Evidence
from spinelearn.learners.base.learner import Traits
from spinelearn.learners.base.scored import Effort, ScoredLearner, Task

FOLDS = 5
SPARE = 3  # labels that a class needs in a component before any is hidden
FEWEST_HELD, MOST_HELD = 40, 2000  # labels to validate on
FOLD_BUDGET = 10**7  # entries × classes that the folds after the first may add up to
FEW_CLASSES, PLENTY = 12, 12  # with no more classes, and as many held-out labels for each, each has weights of its own
STIFFNESS = 8.0  # of the pull towards the default weights, in units of log-likelihood


class Auto(ScoredLearner):
    """Good from one label for each class up to half the graph, with nothing to tune.

    It starts from harmonic scores on paths and planar meshes, and elsewhere from a blend of those with Poisson scores
    sharpened by diffusion. Given enough labels, it then hides some in turn and fits a small logistic model that weighs
    those scores, the class frequencies, the labels two hops away and the degree. It refits after every new label, so
    use `Committee` or `Harmonic` for a long stream.
    """

    method = "auto"
    traits = Traits(probabilities=True)

    def __init__(self, graph: Any, priors: Any = None, seed: int = 0, n_jobs: int | None = None) -> None:
        super().__init__(graph, priors, n_jobs, seed=seed)
        self._seed, self._evidence = random_seed(seed), Evidence(self.graph, self._threads)

    def _field(self, task: Task) -> Floats:
        folds = self._folds(task)
        rich = task.k <= FEW_CLASSES and sum(map(np.count_nonzero, folds)) >= PLENTY * task.k
        examples = [found for held in folds if (found := self._examples(task, held, rich))]
        if sum(len(truth) for *_, truth in examples) < FEWEST_HELD:
            odds = self._evidence.default(task)
        else:
            weights, odds = fit_weights(*[np.concatenate(part) for part in zip(*examples)]), np.zeros((task.n, task.k))
            for weight, table in zip(weights, self._tables(task, task, slice(None), rich)):
                odds += weight * table
        chances = task.softmax(odds)
        chances[task.rows] = task.one_hot
        return chances

    def _folds(self, task: Task) -> list[Array]:
        """Masks of observations to hide. Each takes an even share of every class that has labels to spare."""
        m = len(task.rows)
        spare = np.flatnonzero(task.counts[task.home, task.columns] >= SPARE)
        spare = np.random.default_rng(self._seed).permutation(spare)
        spare = spare[np.argsort(self._revealed.ranks[task.codes][task.columns[spare]], kind="stable")]
        stride = max(FOLDS, len(spare) // MOST_HELD)
        affordable = 1 + FOLD_BUDGET // ((len(self.graph.indices) + 4 * task.n) * task.k)
        count = min(FOLDS, affordable, -(-MOST_HELD * stride // max(len(spare), 1)))
        if len(spare) * count < FEWEST_HELD * stride:
            return []
        return [np.isin(np.arange(m), spare[fold::stride]) for fold in range(count)]

    def _examples(self, task: Task, held: Array, rich: bool) -> tuple[Floats, Array, Array] | None:
        """For the hidden labels that the rest could predict: evidence by class and kind, rival classes, the truth."""
        rest = Task(self.graph, task.rows[~held], task.columns[~held], task.times[~held])
        rivals = np.zeros((len(task.rows), task.k), bool)
        if rest.k:
            rivals[:, rest.codes] = rest.counts[task.home] > 0
        rivals &= task.counts[task.home] >= SPARE  # a class that is never hidden would seem never to be right
        usable = np.flatnonzero(held & rivals[np.arange(len(held)), task.columns])
        if not len(usable):
            return None
        features = np.stack(list(self._tables(task, rest, task.rows[usable], rich)), axis=2)
        return features, rivals[usable], task.columns[usable]

    def _tables(self, task: Task, seen: Task, rows: Any, rich: bool) -> Iterator[Floats]:
        """Each kind of evidence at `rows` from the labels in `seen`, with a column for each class of `task`."""
        for table in self._evidence.tables(seen, Effort.PLAIN if seen is task else Effort.ROUGH):
            if seen is task:
                yield table
            else:
                wide = np.zeros((len(rows), task.k))
                wide[:, seen.codes] = table[rows]
                yield wide
        yield np.log(np.maximum(task.counts, 1))[task.component[rows]]
        if rich:
            popularity = self._evidence.popularity(task)[rows]
            for column in np.eye(task.k):
                yield popularity * column
                yield np.ones_like(popularity) * column


def fit_weights(features: Floats, rivals: Array, truth: Array) -> Floats:
    """Weights for a softmax over `features @ weights`, pulled towards (1, 0, 0, ...), by damped Newton steps."""
    start = np.eye(features.shape[2])[0]
    margins = features - features[np.arange(len(truth)), truth][:, None]

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = np.where(rivals, np.einsum("ikf,f->ik", margins, weights), -np.inf)
        totals = np.logaddexp.reduce(odds, axis=1, keepdims=True)
        return totals.sum() + STIFFNESS * np.square(weights - start).sum() / 2, np.exp(odds - totals)

    weights, (value, chances) = start, loss(start)
    for _ in range(50):
        means = np.einsum("ik,ikf->if", chances, margins)
        curvature = np.einsum("ikf,ikg->fg", chances[:, :, None] * margins, margins) - np.einsum(
            "if,ig->fg", means, means
        )
        step = np.linalg.solve(
            curvature + STIFFNESS * np.eye(len(start)), means.sum(axis=0) + STIFFNESS * (weights - start)
        )
        while (trial := loss(weights - step))[0] > value + 1e-9:
            step /= 2
        weights, (value, chances) = weights - step, trial
        if np.abs(step).max() < 1e-8:
            break
    return weights
