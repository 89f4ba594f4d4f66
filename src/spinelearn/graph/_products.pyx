"""The product of a CSR matrix and a dense one, in single or double precision.

Contract: `out` is as wide as `columns`, and shares no memory with it. Nothing is checked here. Only the rows from
`first` to `last` are written, so threads can share one product.

Invariant: each row is summed in the order of its entries, so the result does not depend on the number of threads.

Source: the row-wise product of any textbook; csrc/product.hpp has the loop.
"""

from cython cimport floating

from spinelearn._utils._common cimport Offsets, i32, i64, offsets, poll


cdef extern from "product.hpp" namespace "spinelearn" nogil:
    cdef cppclass SparseProduct[T]:
        Offsets indptr
        const i32* indices
        const T* entries
        const T* source "in"
        T* out
        i64 width
        void rows(i32 first, i32 last)

cdef enum:
    STRETCH = 1024  # rows between two looks for Ctrl-C


def multiply(indptr, const i32[::1] indices, const floating[::1] entries,
             const floating[:, ::1] columns, floating[:, ::1] out, i32 first, i32 last):
    cdef SparseProduct[floating] product
    if first >= last or not columns.shape[1]:
        return
    product.indptr = offsets(indptr)
    product.indices = &indices[0] if indices.shape[0] else NULL
    product.entries = &entries[0] if indices.shape[0] else NULL
    product.source = &columns[0, 0]
    product.out = &out[0, 0]
    product.width = columns.shape[1]
    with nogil:
        while last - first > STRETCH:
            product.rows(first, first + STRETCH)
            first += STRETCH
            poll()
        product.rows(first, last)
