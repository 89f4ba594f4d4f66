from libcpp.vector cimport vector

from spinelearn._utils._common cimport i32
from spinelearn.learners.base._revealed cimport RevealedLabels


cdef extern from "class_scores.hpp" namespace "spinelearn" nogil:
    cdef cppclass Codes:
        i32* begin()
        i32* end()
        size_t size()
        bint empty()

    cdef cppclass ClassScores:
        vector[double] of
        Codes positive
        void make_room(size_t n_classes) except +
        void clear()
        void add(i32 code, double amount)
        void add_share(const ClassScores& other, double amount)
        double top()
        void lower_to(double limit)


cdef struct Choice:
    i32 code  # the preferred of the top classes, or -1 if there is none
    bint tied  # whether there are several


cdef inline Choice top_class(ClassScores* scores, RevealedLabels revealed, double tolerance) noexcept nogil:
    """Scores within the share `tolerance` of the top are tied."""
    cdef double least = scores.top() * (1 - tolerance)
    cdef Choice choice = Choice(-1, False)
    cdef i32 code
    for code in scores.positive:
        if scores.of[code] >= least:
            choice.tied = choice.code >= 0
            if not choice.tied or revealed.prefers(code, choice.code):
                choice.code = code
    return choice
