"""The largest entries in each row of a sparse matrix.

Contract: scores are not negative, and no row stores a column twice. The time is linear in the entries stored.
Invariant: the result does not depend on the order in which a row is stored: equal scores go by ascending column.
Source: a partial sort of each row.
"""

import numpy as np

from libcpp.algorithm cimport partial_sort
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from spinelearn._utils._common cimport Offsets, i32, i64, offsets, tick


def largest_stored(scores, codes, i64 count):
    """The columns and values of each row's `count` largest entries, and then -1 and 0. Its code comes first."""
    cdef const i32[::1] first = np.ascontiguousarray(codes, np.int32)
    cdef Offsets indptr = offsets(scores.indptr)
    cdef Offsets indices = offsets(scores.indices)
    cdef const double[::1] data = np.asarray(scores.data, np.float64)
    columns = np.full((first.shape[0], count), -1, np.int32)
    values = np.zeros((first.shape[0], count))
    cdef i32[:, ::1] column = columns
    cdef double[:, ::1] value = values
    cdef vector[pair[double, i32]] rest  # negated, so that the largest sort first
    cdef i64 row, entry, place, wanted
    with nogil:
        for row in range(first.shape[0] if count else 0):
            tick(row)
            rest.clear()
            column[row, 0] = first[row]
            for entry in range(indptr[row], indptr[row + 1]):
                if indices[entry] == first[row]:
                    value[row, 0] = data[entry]
                else:
                    rest.push_back(pair[double, i32](-data[entry], indices[entry]))
            wanted = min(count - 1, <i64>rest.size())
            partial_sort(rest.begin(), rest.begin() + wanted, rest.end())
            for place in range(wanted):
                column[row, place + 1] = rest[place].second
                value[row, place + 1] = -rest[place].first
    return columns, values
