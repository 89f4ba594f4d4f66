"""Ground some rows of an approximate Cholesky factor, in one pass and with no new entries.

Contract: afterwards the factor gives 0 on each row whose `extra` was infinite, whatever the residual is. On the other
rows it stays positive definite, and stands for the matrix with `extra` added to its diagonal.

Invariant: `extra` is what the rows still to come must add to their pivots. Raising a pivot from d to d' adds
(1/d - 1/d') w w' to the Schur complement, for the column's weights w. That term's row sums take its place.

Source: row sums are kept as in Gustafsson's modified incomplete factorisation (1978).
"""

from cython cimport floating

from spinelearn._utils._common cimport i32, i64
from spinelearn.solvers.laplacian._cholesky cimport Stage


def add_excess(stages, floating[::1] scale, double[::1] extra):
    """Changes `stages` and their inverse pivots `scale` in place, and uses `extra` as workspace."""
    cdef Stage stage
    cdef const i32[::1] length
    cdef floating* share  # w / d
    cdef i64 column, e, start, stop, v = 0
    cdef double kept, lost, total
    for stage in stages:
        length = stage.length
        share = <floating*>stage.value
        stop = 0
        with nogil:
            for column in range(length.shape[0]):
                start = stop
                stop += length[column]
                if extra[v] > 0 and scale[v] > 0:
                    kept = 1 / (1 + extra[v] * scale[v])  # d / d'
                    lost = 1 / (1 / extra[v] + scale[v])  # d (1 - d / d'), with no subtraction
                    total = 0
                    for e in range(start, stop):
                        total += share[e]
                    for e in range(start, stop):
                        extra[stage.row[e]] += lost * total * share[e]
                        share[e] *= kept
                    scale[v] *= kept
                v += 1
