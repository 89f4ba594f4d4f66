"""csrc/team.hpp, for kernels."""


cdef extern from "team.hpp" namespace "spinelearn" nogil:
    cdef cppclass Team:
        Team(int size, double* spared) except +
        int size()
        void run(void (*call)(void*, int) noexcept nogil, void* task)


cdef inline Team* new_team(int size) except NULL:
    """The caller deletes it, which ends its threads."""
    from spinelearn._utils import parallel
    cdef double[::1] spared = parallel.spared_seconds
    return new Team(size, <double*>NULL if spared is None else &spared[0])
