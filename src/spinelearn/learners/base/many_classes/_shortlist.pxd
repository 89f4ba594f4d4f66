from spinelearn._utils._common cimport i32, i64


cdef inline void keep_best_of_row(const double* scores, const double* floors, const i32* owners, i64 width,
                                  const i32* preference, double tolerance,
                                  i32* classes, double* kept, double* kept_floors, i64 length) noexcept nogil:
    """Offer `width` scores to a row with `length` places. Both kinds of floors may be NULL."""
    cdef i64 j, place
    cdef i32 owner, rival
    cdef double lead
    for j in range(width):
        owner = owners[j]
        place = length
        while place and owner >= 0:
            rival = classes[place - 1]
            lead = scores[j] - kept[place - 1]
            if rival >= 0 and lead <= tolerance:
                if lead < -tolerance or preference[rival] < preference[owner]:
                    break
            if rival >= 0 and place < length:
                classes[place] = rival
                kept[place] = kept[place - 1]
                if floors:
                    kept_floors[place] = kept_floors[place - 1]
            place -= 1
        if place < length:
            classes[place] = owner
            kept[place] = scores[j]
            if floors:
                kept_floors[place] = floors[j]
