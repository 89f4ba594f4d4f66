"""Labels dealt into folds, so that all evidence is computed at once with and without each fold."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Rows
from spinelearn.learners.auto.walk import Walk

FOLDS = 5
FEWEST_HELD = 4  # labels that are worth validating on
ENOUGH_HELD = 1000
BUDGET = 3 * 10**7  # entries of the graph × columns to solve for, which only the first fold may exceed
NARROW = 64  # columns of a field
MOST_HOPS = 24  # that labels look around them, to differ from each other


class Place(NamedTuple):
    """Where evidence is read: some vertices, each in one view. What is read has a row for each class."""

    rows: Any
    views: Array  # one for each vertex, or one for all
    components: Array  # likewise

    def of(self, field: Array) -> Array:
        """A new array with a column for each vertex, from one of shape (vertices, views, classes)."""
        views = self.views if len(self.views) != 1 else self.views[0]
        return field[self.rows, views].T.copy()

    def of_components(self, values: Array) -> Array:
        """Columns that broadcast over the vertices, from an array of shape (components, views, classes)."""
        return values[self.components, self.views].T


Evidence = Callable[[Place], Array]  # gives scores that broadcast to the shape (classes, vertices)


class Folds:
    """Vertex `rows[i]` has class `classes[i]`, and every class from 0 to k - 1 occurs.

    View f shows all labels but those of fold f, and the last view shows them all. Fields have the shape (vertices,
    views, classes). The only label of a class is in no fold. Where labels abound, most are in none, unless `hold_all`.
    """

    def __init__(self, walk: Walk, rows: Rows, classes: Array, hold_all: bool = False) -> None:
        self.walk = walk
        self.rows = rows
        self.classes = classes
        self.counts = np.bincount(classes)
        self.k = len(self.counts)

        spare = np.flatnonzero(self.counts[classes] > 1)
        n_folds = self._count_folds(len(spare), hold_all)
        self.n_views = n_folds + 1
        self.fold = np.full(len(rows), n_folds)
        if n_folds:
            in_order = spare[np.lexsort((self._fingerprints()[spare], classes[spare]))]
            self.fold[in_order] = np.minimum(np.arange(len(spare)) % FOLDS, n_folds)
        self.held = np.flatnonzero(self.fold < n_folds)

        self.shown = self.fold[:, None] != np.arange(self.n_views)
        self.shown[:, -1] = True
        self.one_hot = (self.shown[:, :, None] & (classes[:, None, None] == np.arange(self.k))).astype(walk.dtype)
        # A group is the labels of one class in one fold. What is linear in the labels is solved once for each group.
        _, self._first_in_group, self._group = np.unique(self.fold * self.k + classes, True, True)

    def _count_folds(self, spare: int, hold_all: bool) -> int:
        if hold_all:
            return min(FOLDS, spare)
        if spare < FEWEST_HELD:
            return 0
        needed = -(-ENOUGH_HELD * FOLDS // spare)
        size = len(self.walk.graph.indices) + 4 * self.walk.n
        affordable = max(1, BUDGET // (size * self.k) - 1)
        return min(FOLDS, spare, needed, affordable)

    def _fingerprints(self) -> Array:
        """A number for each label that depends on the graph around it, and not on how vertices are numbered."""
        field = np.log1p(self.walk.neighbours)
        field[self.rows] += np.sqrt(2 + self.classes)
        prints = field[self.rows]
        for _ in range(MOST_HOPS):
            field = (field + self.walk.step(field)) / 2
            prints = np.round(field[self.rows], 11)
            if len(np.unique(prints)) > 0.95 * len(prints):
                break
        return prints

    def place(self, rows: Any, views: Any = -1) -> Place:
        components = np.zeros(1, int) if self.walk.graph.n_components == 1 else self.walk.component[rows]
        return Place(rows, np.atleast_1d(views), components)

    def group_indicators(self) -> Array:
        """A row for each label, with 1 in the column of its group."""
        return (self._group[:, None] == np.arange(len(self._first_in_group))).astype(np.float64)

    def sum_groups(self, columns: Array) -> Array:
        """The field that adds up, for each view and class, the columns of the groups that the view shows."""
        shows = self.one_hot[self._first_in_group].reshape(len(self._first_in_group), -1)
        columns = columns.astype(shows.dtype, copy=False)
        sums = columns @ shows if self.k <= 100 else np.ascontiguousarray(columns @ sp.csc_array(shows))
        return sums.reshape(len(columns), self.n_views, self.k)

    def by_component(self, values: Array) -> Array:
        """A row for each component: the sum of the rows of `values` for its labels."""
        count = self.walk.graph.n_components
        if count == 1:
            return values.sum(axis=0, keepdims=True)
        m = len(self.rows)
        members = sp.csc_array((np.ones(m, values.dtype), self.walk.component[self.rows], np.arange(m + 1)), (count, m))
        return (members @ values.reshape(m, -1)).reshape(count, *values.shape[1:])

    def scatter(self, values: Array) -> Array:
        """A row for each vertex, from a row for each label."""
        full = np.zeros((self.walk.n, *values.shape[1:]), values.dtype)
        full[self.rows] = values
        return full

    def clamp(self, chances: Array) -> Array:
        """Make each view certain of the labels that it shows. Works in place."""
        chances[self.rows] = np.where(self.shown[:, :, None], self.one_hot, chances[self.rows])
        return chances


def class_sums(field: Array) -> Array:
    """Sums over the classes of an array of shape (rows, views, classes), in a shape that broadcasts to it.

    NumPy is slow along short rows, so with few classes a matrix product repeats each sum for every class.
    """
    _, n_views, k = field.shape
    if n_views * k > NARROW:
        return np.einsum("ivk->iv", field)[..., None]
    view = np.arange(n_views * k) // k
    same_view = (view[:, None] == view).astype(field.dtype)
    return (field.reshape(len(field), -1) @ same_view).reshape(field.shape)


def soft_labels(scores: Array, allowed: Array | None = None) -> Array:
    """The softmax of scores of moderate size along the last axis, among the `allowed` classes. Works in place."""
    np.exp(np.clip(scores, -30, 30, out=scores), out=scores)
    if allowed is not None:
        scores *= allowed
    scores /= class_sums(scores) if allowed is None else np.maximum(class_sums(scores), 1e-30)
    return scores
