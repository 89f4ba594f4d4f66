"""A spine with labels on it.

Contract: finds the nearest labelled position on each side of a row, within its component, in O(log n). The order is
checked, as it may come from a file; the methods for kernels are inline, in the .pxd.
Invariant: `labelled` holds exactly the positions that have been marked, and `label` gives the latest class of each.
Source: thesis 4.4.2.
"""

import numpy as np

cimport cython
from libcpp.vector cimport vector

from spinelearn._utils._common cimport i32, i64, tick

from spinelearn._utils.parallel import parallel_map

cdef enum:
    ROWS_A_TASK = 65536


@cython.final
cdef class LabelledSpine:
    """`order` lists every row once, component after component; `components` is the graph's.

    With `shares_codes`, a block whose labels agree stores one code. That pays where many spines fill the cache.
    """

    def __init__(self, const i32[::1] order, components, bint shares_codes=False):
        cdef i32 n = len(components.of)
        self.component = components.of
        self.connected = len(components.roots) <= 1
        self.position = np.full(n, -1, np.int32)
        self.block_code = np.full(n // BLOCK + 1, EMPTY if shares_codes else MIXED, np.int32)
        self.own_code = np.empty(BLOCK * (n // BLOCK + <i64>1), np.int32)
        self.start = np.full(len(components.roots) + 1, n, np.int32)
        self.labelled.reset(n)
        if order.shape[0] != n or not self.place(order):
            raise ValueError("a spine must list every vertex once, one component after another")

    cdef bint place(self, const i32[::1] order) except -1:
        """Fill in `position` and `start`. Returns whether `order` is a spine."""
        cdef i32 n = order.shape[0], at, row, component, previous = -1
        with nogil:
            for at in range(n):
                tick(at)
                row = order[at]
                if not 0 <= row < n or self.position[row] >= 0:
                    return False
                self.position[row] = at
                component = 0 if self.connected else self.component[row]
                if component < previous:
                    return False
                if component > previous:
                    self.start[component] = at
                    previous = component
        return True

    def order(self):
        """The rows, in the order of the spine."""
        order = np.empty(self.position.shape[0], np.int32)
        order[np.asarray(self.position)] = np.arange(len(order), dtype=np.int32)
        return order

    def black_height(self):
        """The black height of the search tree, or -1 if it breaks one of its invariants."""
        return self.labelled.black_height()


def interleave(list spines, int threads):
    """Put each row's positions on all `spines` side by side, so that one cache miss fetches sixteen of them."""
    cdef LabelledSpine spine = spines[0]
    cdef i64 n = spine.position.shape[0], width = len(spines), column
    memory = np.empty(n * width + 16, np.int32)
    cache_line = -memory.ctypes.data % 64 // 4
    table = memory[cache_line:cache_line + n * width].reshape(n, width)
    parallel_map(lambda first: copy_positions(spines, table, first), range(0, n, ROWS_A_TASK), threads)
    for column, spine in enumerate(spines):
        spine.position = table[:, column]


cdef copy_positions(list spines, i32[:, ::1] table, i64 first):
    cdef vector[const i32*] sources
    cdef LabelledSpine spine
    cdef i64 last = min(first + ROWS_A_TASK, table.shape[0]), row
    cdef size_t column
    for spine in spines:
        sources.push_back(&spine.position[0])
    with nogil:
        for row in range(first, last):
            for column in range(sources.size()):
                table[row, column] = sources[column][row]
