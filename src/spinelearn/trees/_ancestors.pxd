from spinelearn._utils._common cimport i32


cdef extern from "ancestors.hpp" namespace "spinelearn" nogil:
    cdef struct Series:
        double largest
        double relative

    cdef cppclass Ancestors:
        void reset(i32 n, double power) except +
        void add(i32 v, i32 parent, double resistance)
        void look_ahead(i32 v)
        i32 depth(i32 v)
        Series between(i32 a, i32 b)
