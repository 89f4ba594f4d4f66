"""A spine with labels on it."""

import numpy as np

cimport cython


@cython.final
cdef class LabelledSpine:
    """`order` lists every row once, component after component; `components` is the graph's."""

    def __init__(self, order, components):
        n, count = len(components.of), len(components.roots)
        position = np.full(n, -1, np.int32)
        if len(order) == n and (n == 0 or 0 <= order.min() <= order.max() < n):
            position[order] = np.arange(n, dtype=np.int32)
        if (position < 0).any() or (count > 1 and (np.diff(components.of[order]) < 0).any()):
            raise ValueError("a spine must list every vertex once, one component after another")
        self.position, self.label = position, np.zeros(n, np.int32)
        self.connected, self.component = count <= 1, components.of
        self.start = np.concatenate([[0], [n] if self.connected else np.cumsum(components.sizes)]).astype(np.int32)
        self.labelled.reset(n)

    def order(self):
        order = np.empty(self.position.shape[0], np.int32)
        order[np.asarray(self.position)] = np.arange(len(order), dtype=np.int32)
        return order

    def black_height(self):
        """The black height of the search tree, or -1 if it breaks one of its invariants."""
        return self.labelled.black_height()
