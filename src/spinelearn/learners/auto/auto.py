"""The batch default: several kinds of evidence, weighed by how well they predict labels that are held out."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.checks import random_seed
from spinelearn.learners.auto.evidence import Evidence
from spinelearn.learners.base.problem import Problem
from spinelearn.learners.base.scored import ScoredLearner
from spinelearn.learners.base.traits import Traits
from spinelearn.learners.laplacian.precision import Effort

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

    def _scores(self, problem: Problem) -> Floats:
        folds = self._folds(problem)
        rich = problem.k <= FEW_CLASSES and sum(map(np.count_nonzero, folds)) >= PLENTY * problem.k
        examples = [found for held in folds if (found := self._examples(problem, held, rich))]
        if sum(len(truth) for *_, truth in examples) < FEWEST_HELD:
            odds = self._evidence.default(problem)
        else:
            weights, odds = (
                fit_weights(*[np.concatenate(part) for part in zip(*examples)]),
                np.zeros((problem.n, problem.k)),
            )
            for weight, table in zip(weights, self._tables(problem, problem, slice(None), rich)):
                odds += weight * table
        chances = problem.softmax(odds)
        chances[problem.rows] = problem.one_hot
        return chances

    def _folds(self, problem: Problem) -> list[Array]:
        """Masks of observations to hide. Each takes an even share of every class that has labels to spare."""
        m = len(problem.rows)
        spare = np.flatnonzero(problem.counts[problem.observed_in, problem.columns] >= SPARE)
        spare = np.random.default_rng(self._seed).permutation(spare)
        place = np.zeros(self._revealed.n_classes, np.int64)
        in_order = self._revealed.sorted_codes()
        place[in_order] = np.arange(len(in_order))
        spare = spare[np.argsort(place[problem.codes][problem.columns[spare]], kind="stable")]
        stride = max(FOLDS, len(spare) // MOST_HELD)
        affordable = 1 + FOLD_BUDGET // ((len(self.graph.indices) + 4 * problem.n) * problem.k)
        count = min(FOLDS, affordable, -(-MOST_HELD * stride // max(len(spare), 1)))
        if len(spare) * count < FEWEST_HELD * stride:
            return []
        return [np.isin(np.arange(m), spare[fold::stride]) for fold in range(count)]

    def _examples(self, problem: Problem, held: Array, rich: bool) -> tuple[Floats, Array, Array] | None:
        """For the hidden labels that the rest could predict: evidence by class and kind, rival classes, the truth."""
        rest = Problem(self.graph, problem.rows[~held], problem.columns[~held], problem.times[~held])
        rivals = np.zeros((len(problem.rows), problem.k), bool)
        if rest.k:
            rivals[:, rest.codes] = rest.counts[problem.observed_in] > 0
        rivals &= (
            problem.counts[problem.observed_in] >= SPARE
        )  # a class that is never hidden would seem never to be right
        usable = np.flatnonzero(held & rivals[np.arange(len(held)), problem.columns])
        if not len(usable):
            return None
        features = np.stack(list(self._tables(problem, rest, problem.rows[usable], rich)), axis=2)
        return features, rivals[usable], problem.columns[usable]

    def _tables(self, problem: Problem, seen: Problem, rows: Any, rich: bool) -> Iterator[Floats]:
        """Each kind of evidence at `rows` from the labels in `seen`, with a column for each class of `problem`."""
        for table in self._evidence.tables(seen, Effort.PLAIN if seen is problem else Effort.ROUGH):
            if seen is problem:
                yield table
            else:
                wide = np.zeros((len(rows), problem.k))
                wide[:, seen.codes] = table[rows]
                yield wide
        yield np.log(np.maximum(problem.counts, 1))[problem.component[rows]]
        if rich:
            popularity = self._evidence.popularity(problem)[rows]
            for column in np.eye(problem.k):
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
