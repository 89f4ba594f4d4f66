"""Keep each row's few best classes, while columns of scores pass by.

Contract: in row v, `scores[v, j]` is the score of class `owners[cell[v], j]`. A cell or an owner of -1 has none. No
class is offered twice in one row. Nothing is checked here. Only the rows from `first` to `last` are written.

Invariant: each row of `classes` and `kept` is in falling order, with -1 in the free places at its end. Scores within
the row's tolerance are equal, and then the class of lower `preference` goes first. `floors`, if given, move with them.

Source: insertion sort, cut off at the length of a row.
"""

from spinelearn._utils._common cimport i32, i64, tick


def keep_best(const double[:, ::1] scores, const double[:, ::1] floors, const i32[::1] cell, const i32[:, ::1] owners,
              const i32[::1] preference, const double[::1] tolerance,
              i32[:, ::1] classes, double[:, ::1] kept, double[:, ::1] kept_floors, i64 first, i64 last):
    cdef i64 v
    cdef bint has_floors = floors is not None
    with nogil:
        for v in range(first, last):
            tick(v)
            if cell[v] >= 0 and scores.shape[1]:
                keep_best_of_row(&scores[v, 0], &floors[v, 0] if has_floors else NULL, &owners[cell[v], 0],
                                 scores.shape[1], &preference[0], tolerance[v], &classes[v, 0], &kept[v, 0],
                                 &kept_floors[v, 0] if has_floors else NULL, classes.shape[1])
