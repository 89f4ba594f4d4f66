"""The kinds of evidence that `Auto` weighs. Each is a table of scores, with a row for each vertex."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Floats
from spinelearn.graph.core import Graph
from spinelearn.learners.auto.terrain import Terrain
from spinelearn.learners.base.scored import Effort, Task
from spinelearn.learners.laplacian.harmonic import harmonic_field
from spinelearn.learners.laplacian.poisson import poisson_field

ROUNDS, HOPS = 3, 4  # of sharpening, and the most of smoothing in each


class Fields(NamedTuple):
    harmonic: Floats
    poisson: Floats  # this and the rest are standardised, and compressed by arcsinh
    sharp: Floats  # Poisson scores, sharpened by diffusion
    centred: Floats  # harmonic scores, with each class on its own scale


class Evidence:
    def __init__(self, graph: Graph, threads: int) -> None:
        self._terrain = Terrain(graph, threads)

    def default(self, task: Task) -> Floats:
        """The best guess without validation, as log-odds."""
        flat = self._terrain.flat[task.home]
        harmonic = self._harmonic(task, Effort.DECISIVE if flat.any() else Effort.PLAIN)
        return self._default(task, harmonic, None if flat.all() else self._fields(task, harmonic, Effort.PLAIN))

    def tables(self, task: Task, effort: Effort) -> Iterator[Floats]:
        """The default first, then what validation may add to it. Each is scaled to about the same size."""
        fields = self._fields(task, self._harmonic(task, effort), effort)
        yield self._default(task, fields.harmonic, fields)
        yield 3 * fields.harmonic
        yield from fields[1:]
        # Labels two hops away also tell where neighbours tend to differ.
        yield np.arcsinh(_by_class(task, self._terrain.smoothed(task.sources, 2), self._terrain.degrees)) / 2

    def popularity(self, task: Task) -> Floats:
        """A column: how far each vertex's number of neighbours is from the usual."""
        return _standardised(task, self._terrain.popularity[:, None].copy()) / 2

    def _harmonic(self, task: Task, effort: Effort) -> Floats:
        return harmonic_field(self._terrain.weighted, task.rows, task.one_hot, self._terrain.threads, effort)[0]

    def _fields(self, task: Task, harmonic: Floats, effort: Effort) -> Fields:
        poisson = poisson_field(self._terrain.tame, self._terrain.engine, task, effort)
        poisson = np.arcsinh(_scaled(task, poisson))
        centred = np.arcsinh(_by_class(task, harmonic.copy(), self._terrain.degrees))
        return Fields(harmonic, poisson, np.arcsinh(self._sharpened(task, poisson)), centred)

    def _default(self, task: Task, harmonic: Floats, fields: Fields | None) -> Floats:
        mass = np.maximum(task.means(harmonic, self._terrain.degrees), 1e-6)
        if fields is None:
            return _on_mesh(task, harmonic, mass)
        odds = self._blend(task, fields, mass)
        if self._terrain.flat[task.home].any():
            flat = self._terrain.flat[task.component]
            odds[flat] = _on_mesh(task, harmonic, mass)[flat]
        return odds

    def _blend(self, task: Task, fields: Fields, mass: Floats) -> Floats:
        """Harmonic scores count for more as they vary more, and as there are more labels to a class and to an edge.
        With even degrees their means, `mass`, also tell class sizes.

        The coefficients here and in `_on_mesh` are rounded from fits of the log-loss, with few labels, on the graphs
        that the manual names.
        """
        harmonic, popularity = fields.harmonic, self._terrain.popularity[:, None]
        chance = np.square(mass).sum(axis=1, keepdims=True)
        variance = task.means(np.einsum("ij,ij->i", harmonic, harmonic)[:, None], self._terrain.degrees) - chance
        spread = np.sqrt(np.clip(variance / np.maximum(1 - chance, 1e-12), 0, 1))  # 0 if constant, 1 if all certain
        even = spread * np.exp(-4 * np.sqrt(task.means(self._terrain.oddness)))
        usual = task.by_component(task.one_hot * popularity[task.rows], task.home) / (task.counts + 3)
        prior = 0.8 * np.log(np.maximum(task.counts, 1)) - (0.3 + 4 * even) * np.log(mass)
        plenty = (1 - _scarcity(task)) * np.sqrt(task.counts.sum(axis=1, keepdims=True) / self._terrain.entries)
        odds = task.at_vertices(np.maximum(1.15 - 8 * even, 0)) * fields.sharp
        odds += task.at_vertices(3 * spread) * fields.centred
        odds += task.at_vertices(2 + 55 * even + 40 * plenty) * harmonic
        odds += task.at_vertices(0.7 * usual) * popularity  # a class keeps to vertices as popular as its labels
        odds += task.at_vertices(prior - 0.7 * usual * (usual + 1))
        return odds

    def _sharpened(self, task: Task, start: Floats) -> Floats:
        """Turn scores into soft labels and diffuse them, a few times: class borders then settle on sparse cuts."""
        # Diffusion must not reach across a whole class.
        size, degree = np.count_nonzero(task.region), np.diff(self._terrain.given.indptr)[task.region].mean()
        hops, scores = int(np.clip(np.log(max(size / task.k, 1)) / np.log(max(degree, 2)), 1, HOPS)), start
        for turn in range(ROUNDS):
            soft = task.softmax((0.9 if turn else 0.5) * scores)
            soft[task.rows] = task.one_hot
            scores = _standardised(task, self._terrain.smoothed(soft, hops))
        return scores


def _scarcity(task: Task) -> Floats:
    """A column: each component's classes for each label."""
    return (np.count_nonzero(task.counts, axis=1) / np.maximum(task.counts.sum(axis=1), 1))[:, None]


def _on_mesh(task: Task, harmonic: Floats, mass: Floats) -> Floats:
    """With few labels for each class, a class's mass is partly the luck of where they fell."""
    return np.log(np.maximum(harmonic, 0) + 1e-4) - task.at_vertices(0.25 * _scarcity(task) * np.log(mass))


def _standardised(task: Task, scores: Floats) -> Floats:
    """Each component's columns centred, then `_scaled`. Works in place."""
    return _scaled(task, task.centred(scores))


def _scaled(task: Task, scores: Floats) -> Floats:
    """The mean magnitude in each component brought to 1. Works in place."""
    sizes = task.means(np.einsum("ij->i", np.abs(scores))[:, None])
    sizes /= np.maximum(np.count_nonzero(task.counts, axis=1, keepdims=True), 1)
    scores /= task.at_vertices(np.where(sizes > 1e-13, sizes, np.inf))
    return scores


def _by_class(task: Task, scores: Floats, weights: Floats) -> Floats:
    """As `_standardised`, but centred with `weights`, and with a scale for each class. Works in place."""
    sizes = task.means(np.abs(task.centred(scores, weights)))
    scores /= task.at_vertices(np.where((sizes > 1e-10) & (task.counts > 0), sizes, np.inf))
    return scores
