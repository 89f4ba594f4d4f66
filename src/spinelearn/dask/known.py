"""The given labels on a graph in parts, and the step from scores to predicted classes."""

from typing import Any, NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows, as_values
from spinelearn.dask.partition import Layout
from spinelearn.graph.ids import VertexIds
from spinelearn.learners.base.batch import Batch, unsortable_labels
from spinelearn.learners.base.decision import top_columns


class Labels(NamedTuple):
    """The vertex at `rows[i]` has the class `classes[codes[i]]`. Rows ascend, and classes are sorted."""

    rows: Rows
    codes: Rows
    classes: Array


class Tally(NamedTuple):
    """How often each class was given in each of the `components` that have labels. A last row stands for all others."""

    components: Rows
    counts: Array

    def groups(self, component: Rows) -> Rows:
        """The row of `counts` for each of these components."""
        place = np.searchsorted(self.components, component).astype(np.int32)
        place[self.components.take(place, mode="clip") != component] = len(self.components)
        return place

    @property
    def contested(self) -> Array:
        """Whether each group has more than one class."""
        return np.count_nonzero(self.counts, axis=1) > 1


def checked_labels(ids: VertexIds, vertices: Array, labels: Array) -> Labels:
    batch = Batch(ids, vertices, labels)
    batch.refuse_contradictions()
    try:
        classes = sorted(set(batch.distinct))
    except TypeError:
        raise unsortable_labels(batch.distinct) from None
    code_of = {label: code for code, label in enumerate(classes)}
    codes = np.array([code_of[label] for label in batch.distinct], np.int32)[batch.which]
    rows, first = np.unique(batch.rows, return_index=True)
    return Labels(rows, codes[first], as_values(classes, "labels"))


def located(labels: Labels, layout: Layout) -> tuple[Array, Array, Tally]:
    """The position and the group of each label, and their tally."""
    is_labelled = np.zeros(len(layout.row), bool)
    is_labelled[labels.rows] = True
    positions = np.flatnonzero(is_labelled.take(layout.row))
    positions = positions[np.argsort(layout.row[positions])]
    components, group = np.unique(layout.component[positions], return_inverse=True)
    counts = np.zeros((len(components) + 1, len(labels.classes)), np.int32)
    np.add.at(counts, (group, labels.codes), 1)
    return positions, group, Tally(components, counts)


def decided(scores: Floats, group: Rows, given: Any, tally: Tally, scales: Floats) -> tuple[Rows, Floats]:
    """One part's codes, or -1, and its scores, by the learners' rules. Ties are judged beside each group's scale."""
    competing = (tally.counts > 0).take(group, axis=0)
    scores = np.where(tally.contested[group, None], scores, competing)
    codes = top_columns(np.where(competing, scores / scales[group, None], -np.inf), tally.counts.sum(axis=0))
    codes[group == len(tally.components)] = -1
    rows, given_codes = given
    codes[rows] = given_codes
    return codes, scores
