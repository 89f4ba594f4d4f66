"""Dense rows of any stored precision: their summaries, their exact distances, and their integer sketch.

Contract: a matrix is C-contiguous and aligned, of uint8, float16, float32 or float64. Every index is in range, or -1
where that stands for no point. A sketch is (codes, steps, squared norms), as `DenseRows.quantise` fills them.

Invariant: one row at a time is widened to float64. The distance between two sketched points is the same to the last
bit however it is reached, so a shortlist knows a point that is offered twice.

Source: scalar quantisation, and |x - z|² = |x|² + |z|² - 2 x·z by blocked matrix products.
"""

import numpy as np

from cython cimport floating
from libc.stdint cimport int16_t
from libcpp.memory cimport unique_ptr
from libcpp.vector cimport vector

from spinelearn._utils._common cimport i32, i64, poll, tick, u8
from spinelearn.graph.neighbors._nearest cimport Lists, Shortlists


cdef extern from "sketch.hpp" namespace "spinelearn" nogil:
    const int GREATEST_STEP
    const int PANEL_POINTS

    cdef cppclass Rows "spinelearn::DenseRows":
        const u8* bytes
        i64 item_size
        i64 dimension
        const double* factors
        void prefetch_row(i64 row)
        void read(i64 row, double* buffer)
        void read_moved[Real](i64 row, const double* origin, double scale, Real* moved)
        double squared_distance(i64 row, const double* point)
        void summarise(i64 row, const double* direction, double* summary)

    cdef cppclass Sketch:
        const u8* codes
        const float* steps
        const float* norms
        i64 row_bytes
        bint narrow

    cdef cppclass Panels:
        Panels(Sketch points, const i32* rows, i64 count, int instructions) except +
        void offer(Sketch queries, const i32* rows, i64 count, Lists* lists, bint mutual)
        void tabulate(Sketch queries, const i32* rows, i64 count, float* table, i64 stride)

    void quantise[T](const double* point, i64 dimension, T* codes, float* step, float* norm)


ctypedef fused Code:
    u8
    int16_t

SHRUNK_STEP = 2.0**GREATEST_STEP  # the step of a point that is too long for the sketch


cdef class DenseRows:
    """The rows of `matrix`, each times its factor."""

    cdef Rows rows
    cdef const u8[:, ::1] bytes
    cdef const double[::1] factors

    def __init__(self, matrix, factors):
        self.bytes = matrix.view(np.uint8)
        self.factors = factors
        self.rows.bytes = &self.bytes[0, 0] if matrix.size else NULL
        self.rows.item_size = matrix.itemsize
        self.rows.dimension = matrix.shape[1]
        self.rows.factors = &self.factors[0] if matrix.size else NULL

    def summarise(self, i64 first, const double[::1] direction, double[:, ::1] summaries):
        """From `first` on, each stored row's squared norm, product with `direction` and count of non-zeros."""
        cdef i64 i
        with nogil:
            for i in range(summaries.shape[0]):
                self.rows.summarise(first + i, &direction[0], &summaries[i, 0])

    def move(self, i64 first, const double[::1] origin, double scale, floating[:, ::1] moved):
        """Fill `moved` with (row - origin) * scale, for the rows from `first` on."""
        cdef i64 i
        with nogil:
            for i in range(moved.shape[0]):
                self.rows.read_moved(first + i, &origin[0], scale, &moved[i, 0])

    def quantise(self, i64 first, const double[::1] origin, double scale, Code[:, ::1] codes, float[::1] steps,
                 float[::1] norms):
        """Sketch the rows that `move` gives. `codes` starts as those of the origin."""
        cdef vector[double] point = vector[double](self.rows.dimension)
        cdef i64 i
        with nogil:
            for i in range(codes.shape[0]):
                self.rows.read_moved(first + i, &origin[0], scale, point.data())
                quantise(point.data(), self.rows.dimension, &codes[i, 0], &steps[i], &norms[i])

    def measure(self, const i64[::1] rows, DenseRows points, const i64[:, ::1] chosen, double[:, ::1] squared):
        """For each i in `rows`, set `squared[i]` to the squared distances from row i to the points `chosen[i]`."""
        cdef vector[double] query = vector[double](self.rows.dimension)
        cdef i64 place, row, j
        with nogil:
            for place in range(rows.shape[0]):
                row = rows[place]
                for j in range(chosen.shape[1]):
                    if chosen[row, j] >= 0:
                        points.rows.prefetch_row(chosen[row, j])
                self.rows.read(row, query.data())
                for j in range(chosen.shape[1]):
                    tick(place * chosen.shape[1] + j)
                    if chosen[row, j] >= 0:
                        squared[row, j] = points.rows.squared_distance(chosen[row, j], query.data())


cdef Sketch view_of(sketch) except *:
    cdef const u8[:, ::1] codes = sketch.codes.view(np.uint8)
    cdef const float[::1] steps = sketch.steps
    cdef const float[::1] norms = sketch.norms
    cdef Sketch view
    view.codes = &codes[0, 0]
    view.steps = &steps[0]
    view.norms = &norms[0]
    view.row_bytes = codes.shape[1]
    view.narrow = sketch.narrow
    return view


cdef i64 points_in_cache(i64 row_bytes) noexcept:
    """How many points are compared with all queries before the next are read."""
    return PANEL_POINTS * max(1, min(32, 400_000 // (PANEL_POINTS * row_bytes)))


def compare(Shortlists shortlists, queries, const i32[::1] query_rows, points, const i32[::1] point_rows,
            bint mutual=False, int instructions=2):
    """Offer each of some points of a sketch to each of some queries, and if `mutual`, the other way round too.

    `instructions` is the most to use: 0 for portable code, 1 for AVX2, 2 for AVX-512.
    """
    cdef Sketch query_view = view_of(queries), point_view = view_of(points)
    cdef i64 at_once = points_in_cache(point_view.row_bytes), first_point = 0, first_query, count
    cdef unique_ptr[Panels] panels
    with nogil:
        while first_point < point_rows.shape[0] and query_rows.shape[0]:
            count = min(at_once, point_rows.shape[0] - first_point)
            panels.reset(new Panels(point_view, &point_rows[first_point], count, instructions))
            for first_query in range(0, query_rows.shape[0], 4096):
                poll()
                count = min(4096, query_rows.shape[0] - first_query)
                panels.get().offer(query_view, &query_rows[first_query], count, shortlists.lists, mutual)
            first_point += at_once


def tabulate(queries, const i32[::1] query_rows, points, const i32[::1] point_rows, int instructions=2):
    """The squared distance from each of some queries to each of some points of a sketch."""
    result = np.empty((query_rows.shape[0], point_rows.shape[0]), np.float32)
    cdef float[:, ::1] table = result
    cdef Sketch query_view = view_of(queries), point_view = view_of(points)
    cdef i64 at_once = points_in_cache(point_view.row_bytes), first = 0, count
    cdef unique_ptr[Panels] panels
    with nogil:
        while first < table.shape[1] and table.shape[0]:
            poll()
            count = min(at_once, table.shape[1] - first)
            panels.reset(new Panels(point_view, &point_rows[first], count, instructions))
            panels.get().tabulate(query_view, &query_rows[0], table.shape[0], &table[0, first], table.shape[1])
            first += at_once
    return result


def within_margins(const float[:, ::1] table, const i32[::1] rows, const i32[::1] columns, const float[::1] radii,
                   const float[::1] margins):
    """Each rows[i] and columns[j], for j > 0, at which table[i, j] - table[i, 0] is at most radii[i] * margins[j]."""
    pairs = np.empty((2, table.shape[0] * table.shape[1]), np.int32)
    cdef i32[:, ::1] found = pairs
    cdef i64 i, j, count = 0
    with nogil:
        for i in range(table.shape[0]):
            for j in range(1, table.shape[1]):
                found[0, count] = rows[i]  # written in any case, as a branch would often be mispredicted
                found[1, count] = columns[j]
                count += table[i, j] - table[i, 0] <= radii[i] * margins[j]
    return pairs[:, :count].copy()
