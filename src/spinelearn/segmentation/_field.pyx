"""Passes over the probabilities, which have a row for each pixel and few columns.

Contract: shapes agree, and `add_product` writes to an array that is neither of its factors.

Invariant: no thread is started. Those of BLAS would spin after a product, on the cores that the next solve needs.

Source: the definitions of the matrix product and of the arg max.
"""

import numpy as np

from spinelearn._utils._common cimport i64, tick


def add_product(double[:, ::1] total, const double[:, ::1] a, const double[:, ::1] b):
    """total += a @ b"""
    cdef i64 row, inner, column
    cdef double entry
    with nogil:
        for row in range(total.shape[0]):
            tick(row)
            for column in range(total.shape[1]):
                entry = total[row, column]
                for inner in range(b.shape[0]):
                    entry += a[row, inner] * b[inner, column]
                total[row, column] = entry


def likeliest(const double[:, ::1] field):
    """Each row's likeliest class. Class 0 has no column, and takes what the others leave. A tie goes to the first."""
    choices = np.empty(field.shape[0], np.intp)
    cdef Py_ssize_t[::1] choice = choices
    cdef i64 row, column, best
    cdef double rest, most
    with nogil:
        for row in range(field.shape[0]):
            rest = 1
            most = best = 0
            for column in range(field.shape[1]):
                rest -= field[row, column]
                if field[row, column] > most:
                    most = field[row, column]
                    best = column + 1
            choice[row] = best if most > rest else 0
    return choices
