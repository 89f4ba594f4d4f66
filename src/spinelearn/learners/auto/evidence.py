"""The kinds of evidence that `Auto` weighs. Each is a table of scores, with a row for each vertex."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Floats
from spinelearn.graph.core import Graph
from spinelearn.learners.auto.terrain import Terrain
from spinelearn.learners.base.problem import Problem
from spinelearn.learners.laplacian.poisson import poisson_scores
from spinelearn.learners.laplacian.precision import Effort
from spinelearn.learners.laplacian.random_walk import harmonic_scores

ROUNDS, HOPS = 3, 4  # of sharpening, and the most of smoothing in each


class Fields(NamedTuple):
    harmonic: Floats
    poisson: Floats  # this and the rest are standardised, and compressed by arcsinh
    sharp: Floats  # Poisson scores, sharpened by diffusion
    centred: Floats  # harmonic scores, with each class on its own scale


class Evidence:
    def __init__(self, graph: Graph, threads: int) -> None:
        self._terrain = Terrain(graph, threads)

    def default(self, problem: Problem) -> Floats:
        """The best guess without validation, as log-odds."""
        flat = self._terrain.flat[problem.observed_in]
        harmonic = self._harmonic(problem, Effort.DECISIVE if flat.any() else Effort.PLAIN)
        return self._default(problem, harmonic, None if flat.all() else self._fields(problem, harmonic, Effort.PLAIN))

    def tables(self, problem: Problem, effort: Effort) -> Iterator[Floats]:
        """The default first, then what validation may add to it. Each is scaled to about the same size."""
        fields = self._fields(problem, self._harmonic(problem, effort), effort)
        yield self._default(problem, fields.harmonic, fields)
        yield 3 * fields.harmonic
        yield from fields[1:]
        # Labels two hops away also tell where neighbours tend to differ.
        yield np.arcsinh(_by_class(problem, self._terrain.smoothed(problem.sources, 2), self._terrain.degrees)) / 2

    def popularity(self, problem: Problem) -> Floats:
        """A column: how far each vertex's number of neighbours is from the usual."""
        return _standardised(problem, self._terrain.popularity[:, None].copy()) / 2

    def _harmonic(self, problem: Problem, effort: Effort) -> Floats:
        return harmonic_scores(self._terrain.weighted, problem.rows, problem.one_hot, self._terrain.threads, effort)[0]

    def _fields(self, problem: Problem, harmonic: Floats, effort: Effort) -> Fields:
        poisson = poisson_scores(self._terrain.tame, self._terrain.engine, problem, effort)
        poisson = np.arcsinh(_scaled(problem, poisson))
        centred = np.arcsinh(_by_class(problem, harmonic.copy(), self._terrain.degrees))
        return Fields(harmonic, poisson, np.arcsinh(self._sharpened(problem, poisson)), centred)

    def _default(self, problem: Problem, harmonic: Floats, fields: Fields | None) -> Floats:
        mass = np.maximum(problem.means(harmonic, self._terrain.degrees), 1e-6)
        if fields is None:
            return _on_mesh(problem, harmonic, mass)
        odds = self._blend(problem, fields, mass)
        if self._terrain.flat[problem.observed_in].any():
            flat = self._terrain.flat[problem.component]
            odds[flat] = _on_mesh(problem, harmonic, mass)[flat]
        return odds

    def _blend(self, problem: Problem, fields: Fields, mass: Floats) -> Floats:
        """Harmonic scores count for more as they vary more, and as there are more labels to a class and to an edge.
        With even degrees their means, `mass`, also tell class sizes.

        The coefficients here and in `_on_mesh` are rounded from fits of the log-loss, with few labels, on the graphs
        that the manual names.
        """
        harmonic, popularity = fields.harmonic, self._terrain.popularity[:, None]
        chance = np.square(mass).sum(axis=1, keepdims=True)
        variance = problem.means(np.einsum("ij,ij->i", harmonic, harmonic)[:, None], self._terrain.degrees) - chance
        spread = np.sqrt(np.clip(variance / np.maximum(1 - chance, 1e-12), 0, 1))  # 0 if constant, 1 if all certain
        even = spread * np.exp(-4 * np.sqrt(problem.means(self._terrain.oddness)))
        usual = problem.by_component(problem.one_hot * popularity[problem.rows], problem.observed_in) / (
            problem.counts + 3
        )
        prior = 0.8 * np.log(np.maximum(problem.counts, 1)) - (0.3 + 4 * even) * np.log(mass)
        plenty = (1 - _scarcity(problem)) * np.sqrt(problem.counts.sum(axis=1, keepdims=True) / self._terrain.entries)
        odds = problem.at_vertices(np.maximum(1.15 - 8 * even, 0)) * fields.sharp
        odds += problem.at_vertices(3 * spread) * fields.centred
        odds += problem.at_vertices(2 + 55 * even + 40 * plenty) * harmonic
        odds += problem.at_vertices(0.7 * usual) * popularity  # a class keeps to vertices as popular as its labels
        odds += problem.at_vertices(prior - 0.7 * usual * (usual + 1))
        return odds

    def _sharpened(self, problem: Problem, start: Floats) -> Floats:
        """Turn scores into soft labels and diffuse them, a few times: class borders then settle on sparse cuts."""
        # Diffusion must not reach across a whole class.
        size, degree = np.count_nonzero(problem.region), np.diff(self._terrain.given.indptr)[problem.region].mean()
        hops, scores = int(np.clip(np.log(max(size / problem.k, 1)) / np.log(max(degree, 2)), 1, HOPS)), start
        for turn in range(ROUNDS):
            soft = problem.softmax((0.9 if turn else 0.5) * scores)
            soft[problem.rows] = problem.one_hot
            scores = _standardised(problem, self._terrain.smoothed(soft, hops))
        return scores


def _scarcity(problem: Problem) -> Floats:
    """A column: each component's classes for each label."""
    return (np.count_nonzero(problem.counts, axis=1) / np.maximum(problem.counts.sum(axis=1), 1))[:, None]


def _on_mesh(problem: Problem, harmonic: Floats, mass: Floats) -> Floats:
    """With few labels for each class, a class's mass is partly the luck of where they fell."""
    return np.log(np.maximum(harmonic, 0) + 1e-4) - problem.at_vertices(0.25 * _scarcity(problem) * np.log(mass))


def _standardised(problem: Problem, scores: Floats) -> Floats:
    """Each component's columns centred, then `_scaled`. Works in place."""
    return _scaled(problem, problem.centred(scores))


def _scaled(problem: Problem, scores: Floats) -> Floats:
    """The mean magnitude in each component brought to 1. Works in place."""
    sizes = problem.means(np.einsum("ij->i", np.abs(scores))[:, None])
    sizes /= np.maximum(np.count_nonzero(problem.counts, axis=1, keepdims=True), 1)
    scores /= problem.at_vertices(np.where(sizes > 1e-13, sizes, np.inf))
    return scores


def _by_class(problem: Problem, scores: Floats, weights: Floats) -> Floats:
    """As `_standardised`, but centred with `weights`, and with a scale for each class. Works in place."""
    sizes = problem.means(np.abs(problem.centred(scores, weights)))
    scores /= problem.at_vertices(np.where((sizes > 1e-10) & (problem.counts > 0), sizes, np.inf))
    return scores
