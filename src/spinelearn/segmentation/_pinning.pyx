"""Ground some rows of an approximate Cholesky factor, in one pass and with no new entries.

Contract: afterwards the factor gives 0 on each row whose `extra` was infinite, whatever the residual is. On the other
rows it stays positive definite, and stands for the matrix with `extra` added to its diagonal.

Invariant: `extra` is what the rows still to come must add to their pivots. Raising a pivot from d to d' adds
(1/d - 1/d') w w' to the Schur complement, for the column's weights w. That term's row sums take its place. They
overstate it, as the edges that elimination made through the row stay, so only a part of them is passed on.

Source: row sums are kept in part, as in the relaxed incomplete factorisation of Axelsson and Lindskog (1986).
"""

from cython cimport floating

from spinelearn._utils._common cimport i32, i64

cdef double RELAXATION = 0.4  # the part passed on by a pinned row; from 0.25 to 0.5, the steps are about the same


def add_excess(factor, floating[::1] scale, double[::1] extra):
    """Changes `factor` and its inverse pivots `scale` in place, and uses `extra` as workspace."""
    cdef const i32[::1] length = factor.length, row = factor.row, ghost_of = factor.ghost_of
    cdef const i64[::1] first_column = factor.first_column, first_entry = factor.first_entry
    cdef floating[::1] share = factor.value  # w / d
    cdef i64 block, v, e, start, stop, n = length.shape[0]
    cdef double kept, lost, total
    for block in factor.blocks_in_order():
        stop = first_entry[block]
        with nogil:
            for v in range(first_column[block], first_column[block + 1]):
                start = stop
                stop += length[v]
                if extra[v] > 0 and scale[v] > 0:
                    kept = 1 / (1 + extra[v] * scale[v])  # d / d'
                    lost = 1 / (1 / extra[v] + scale[v])  # d (1 - d / d'), with no subtraction
                    total = 0
                    for e in range(start, stop):
                        total += share[e]
                    lost *= total * (RELAXATION + (1 - RELAXATION) * kept)
                    for e in range(start, stop):
                        extra[row[e] if row[e] < n else ghost_of[row[e] - n]] += lost * share[e]
                        share[e] *= kept
                    scale[v] *= kept
