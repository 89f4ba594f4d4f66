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
    cdef i64 v, j, place, length = classes.shape[1]
    cdef bint has_floors = floors is not None
    cdef i32 owner, rival
    cdef double lead
    with nogil:
        for v in range(first, last):
            tick(v)
            for j in range(scores.shape[1] if cell[v] >= 0 else 0):
                owner = owners[cell[v], j]
                place = length
                while place and owner >= 0:
                    rival = classes[v, place - 1]
                    lead = scores[v, j] - kept[v, place - 1]
                    if rival >= 0 and lead <= tolerance[v]:
                        if lead < -tolerance[v] or preference[rival] < preference[owner]:
                            break
                    if rival >= 0 and place < length:
                        classes[v, place] = rival
                        kept[v, place] = kept[v, place - 1]
                        if has_floors:
                            kept_floors[v, place] = kept_floors[v, place - 1]
                    place -= 1
                if place < length:
                    classes[v, place] = owner
                    kept[v, place] = scores[v, j]
                    if has_floors:
                        kept_floors[v, place] = floors[v, j]
