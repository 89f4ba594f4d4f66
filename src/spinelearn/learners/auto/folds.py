"""Labels dealt into folds, so that all evidence is computed at once with and without each fold."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Rows
from spinelearn.learners.auto.walk import Field, Walk

FEWEST_FOLDS = 3
MOST_FOLDS = 5
FEWEST_HELD = 4  # labels that are worth validating on
ENOUGH_HELD = 600
CHEAP_COLUMNS = 12  # that the solver takes in one block
MOST_COLUMNS = 32  # that are worth solving for
TINY = 10**4  # entries of a graph on which columns cost nothing
BUDGET = 3 * 10**7  # entries of the graph × columns to solve for, which only the first fold may exceed
NARROW = 64  # columns of a field
EVENING = 2 / 3  # the power of its count that a merged class is divided by: between equal and sampled sizes
MOST_HOPS = 24  # that labels look around them, to differ from each other


class Evidence(NamedTuple):
    """A score for each class."""

    hidden: Array  # a row for each hidden label, in the view that hides it
    everywhere: Field  # a row for each vertex, in the view of all labels


class Folds:
    """Vertex `rows[i]` has class `classes[i]`, and every class from 0 to k - 1 occurs.

    View f shows all labels but those of fold f, and the last view shows them all. Fields have the shape (vertices,
    views, classes). The only label of a class is in no fold. Where labels abound, most are in none, unless `hold_all`.

    If each class stands for several that lie far apart, `unmerged` has those. They are then what is dealt into folds,
    and what `unmerged_counts` counts. `merging` is how many of them a class stands for in one component, on average.
    """

    def __init__(
        self, walk: Walk, rows: Rows, classes: Array, hold_all: bool = False, unmerged: Array | None = None
    ) -> None:
        self.walk = walk
        self.rows = rows
        self.classes = classes
        self.component = walk.component[rows]
        self.counts = np.bincount(classes)
        self.k = len(self.counts)
        unmerged = classes if unmerged is None else unmerged
        self.unmerged = unmerged
        self.unmerged_counts = np.bincount(unmerged)

        spare = np.flatnonzero(self.unmerged_counts[unmerged] > 1)
        n_parts, n_folds = count_folds(walk, self.unmerged_counts, self.k, hold_all)
        self.n_views = n_folds + 1
        self.fold = np.full(len(rows), n_folds)
        if n_folds:
            in_order = spare[np.lexsort((self._fingerprints()[spare], unmerged[spare]))]
            self.fold[in_order] = np.minimum(np.arange(len(spare)) % n_parts, n_folds)
        self.held = np.flatnonzero(self.fold < n_folds)

        self.shown = self.fold[:, None] != np.arange(self.n_views)
        self.shown[:, -1] = True
        self.one_hot = (self.shown[:, :, None] & (classes[:, None, None] == np.arange(self.k))).astype(walk.dtype)
        self.local_counts = self._by_component(self.one_hot)
        self.n_present = np.maximum(class_sums((self.local_counts > 0).astype(walk.dtype)), 1)
        self.reached = np.asarray(self.local_counts[:, -1].any(axis=1))  # for each component
        merging = 1.0
        if unmerged is not classes:
            pairs = self.component.astype(np.int64) * len(self.unmerged_counts) + unmerged
            merging = len(np.unique(pairs)) / int(np.count_nonzero(self.local_counts[:, -1]))
        self.is_merged = merging > 1
        self.local_counts = self.evened(self.local_counts)
        self.merging = merging if n_folds else 1.0  # without validation, a correction would only make it too sure
        self._label_weights = np.ones(len(rows))
        if self.is_merged:  # evidence can no longer be divided by each one's share of the labels afterwards
            self._label_weights = (self.unmerged_counts.mean() / self.unmerged_counts[unmerged]) ** EVENING

    def _fingerprints(self) -> Array:
        """A number for each label that depends on the graph around it, and not on how vertices are numbered."""
        walk = self.walk
        start = walk.popularity.copy()
        start[self.rows] += np.sqrt(2 + self.classes)
        field = walk.field(start)
        digits = np.finfo(walk.dtype).precision - 2
        for _ in range(MOST_HOPS):
            field = walk.map(_midway, field, walk.step(field))
            prints = np.round(walk.gather(field, self.rows), digits)
            if len(np.unique(prints)) > min(0.9 * len(prints), ENOUGH_HELD):
                break
        return prints

    def _by_component(self, values: Array) -> Array:
        """A row for each component: the sum of the rows of `values` for its labels."""
        count = self.walk.n_components
        if count == 1:
            return values.sum(axis=0, keepdims=True)
        m = len(self.rows)
        members = sp.csc_array((np.ones(m, values.dtype), self.component, np.arange(m + 1)), (count, m))
        return (members @ values.reshape(m, -1)).reshape(count, *values.shape[1:])

    def groups(self) -> tuple[Array, Array]:
        """The labels of one class in one fold are a group. What is linear in the labels is solved once for each.

        Returns the weight of each label in each group, and whether each view shows each group as each class.
        """
        _, first, group = np.unique(self.fold * self.k + self.classes, True, True)
        return (group[:, None] == np.arange(len(first))) * self._label_weights[:, None], self.one_hot[first]

    def balanced_weights(self) -> Array:
        """For each label and view: 0 if it is hidden, and else a weight with which all classes weigh the same."""
        counts = self.one_hot.sum(axis=0)
        return self.shown * (counts.mean(axis=1, keepdims=True) / counts)[:, self.classes].T

    def evened(self, sizes: Array) -> Array:
        """`sizes` of the classes in each component; or if they are merged, whose sizes say nothing, their mean."""
        if not self.is_merged:
            return sizes
        present = self.local_counts > 0
        return present * class_sums(sizes * present) / self.n_present

    def clamp(self, chances: Field) -> Field:
        """`chances`, which is used up, with each view certain of the labels that it shows."""
        return self.walk.with_rows(chances, self.rows, self.one_hot, self.shown[:, :, None])

    def evidence(self, function: Callable[..., Array], *fields: Field, **by_component: Array) -> Evidence:
        """What `function` makes of one view at a time. It gets rows of classes, and a column for a vector."""
        views = self.fold[self.held]
        at_labels = [self.walk.gather(field, self.rows[self.held]) for field in fields]
        at_labels = [rows[np.arange(len(views)), views] if rows.ndim > 1 else rows[:, None] for rows in at_labels]
        shape = self.local_counts.shape
        where = self.component[self.held], views
        local = {name: np.broadcast_to(values, shape)[where] for name, values in by_component.items()}
        last = {name: values[:, -1] for name, values in by_component.items()}
        return Evidence(function(*at_labels, **local), self.walk.map(partial(_in_last_view, function), *fields, **last))


def count_folds(walk: Walk, counts: Array, k: int, hold_all: bool = False) -> tuple[int, int]:
    """Into how many parts the spare labels are dealt, and how many of those are hidden in turn.

    The classes have `counts` labels, and are merged into `k`.
    """
    spare = int(counts[counts > 1].sum())
    if hold_all:
        return MOST_FOLDS, min(MOST_FOLDS, spare)
    if spare < max(FEWEST_HELD, len(counts)):
        return MOST_FOLDS, 0
    size = walk.n_entries + 4 * walk.n
    if size < TINY:
        return MOST_FOLDS, min(MOST_FOLDS, spare)
    affordable = min(BUDGET // size, MOST_COLUMNS) // k  # groups for each class
    n_parts = min(max(CHEAP_COLUMNS // k, spare // ENOUGH_HELD, FEWEST_FOLDS), MOST_FOLDS)
    needed = -(-ENOUGH_HELD * n_parts // spare)
    return n_parts, min(n_parts if affordable >= n_parts else max(affordable - 1, 1), needed, spare)


def _in_last_view(function: Callable[..., Array], *blocks: Array, **local: Array) -> Array:
    """In Fortran's order, since NumPy is slow along short rows."""
    return function(*(np.asfortranarray(rows[:, -1]) if rows.ndim > 1 else rows[:, None] for rows in blocks), **local)


def _midway(first: Array, second: Array) -> Array:
    return (first + second) / 2


def class_sums(field: Array) -> Array:
    """Sums over the classes of an array of shape (rows, views, classes), in a shape that broadcasts to it.

    NumPy is slow along short rows, so with few classes a matrix product repeats each sum for every class.
    """
    _, n_views, k = field.shape
    if n_views * k > NARROW:
        return np.einsum("ivk->iv", field)[..., None]
    return (field.reshape(len(field), n_views * k) @ _same_view(n_views, k, field.dtype)).reshape(field.shape)


@cache
def _same_view(n_views: int, k: int, dtype: np.dtype) -> Array:
    view = np.arange(n_views * k) // k
    return (view[:, None] == view).astype(dtype)


def reciprocal(sizes: Array) -> Array:
    """1 / `sizes`, and 0 where a size is no more than rounding."""
    return 1 / np.where(sizes > 1e-12, sizes, np.inf)


def soft_labels(scores: Array, scale: Array | float, allowed: Array | None = None) -> Array:
    """The softmax of `scores` × `scale`, which are of moderate size, among the `allowed` classes."""
    soft = scores * scale
    np.exp(np.clip(soft, -40, 40, out=soft), out=soft)
    if allowed is not None:
        soft *= allowed
    soft /= class_sums(soft) if allowed is None else np.maximum(class_sums(soft), 1e-30)
    return soft
