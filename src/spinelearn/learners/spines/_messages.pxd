"""Messages along a chain of two states, "this class" and "another", and the 2 x 2 matrices that carry them."""

from libc.math cimport pow

from spinelearn._utils._common cimport bits_of, from_bits, i64, u64
from spinelearn.learners.spines._labelled_spine cimport Neighbours


cdef struct Pair:  # a weight for each state
    double yes
    double no


cdef struct Matrix:  # rows, by the state at the start
    Pair yes
    Pair no


cdef inline Pair times(Pair p, Pair q) noexcept nogil:
    return Pair(p.yes * q.yes, p.no * q.no)


cdef inline Pair stepped(Pair p, double flip) noexcept nogil:
    return Pair(p.yes * (1 - flip) + p.no * flip, p.no * (1 - flip) + p.yes * flip)


cdef inline Pair likelihoods(double odds, i64 net) noexcept nogil:
    """Of `net` more observations of the class than of others, if each is wrong at these `odds`."""
    return Pair(1, pow(odds, <double>net)) if net > 0 else Pair(pow(odds, <double>-net), 1)


cdef inline Pair scale_for(double total) noexcept nogil:
    """The power of two that brings `total` into [1, 2), twice. Multiplying by it rounds nothing."""
    cdef double scale = from_bits((<u64>2046 << 52) - (bits_of(total) & <u64>2047 << 52))
    return Pair(scale, scale)


cdef inline Matrix normalised(Matrix m) noexcept nogil:
    cdef Pair scale = scale_for((m.yes.yes + m.no.yes) + (m.yes.no + m.no.no))
    return Matrix(times(m.yes, scale), times(m.no, scale))


cdef inline double chance_of(Pair p) noexcept nogil:
    return p.yes / (p.yes + p.no)


cdef inline double mean(Pair p) noexcept nogil:
    """The expected label, if "this class" is +1 and "another" is -1."""
    return (p.yes - p.no) / (p.yes + p.no)


# Far from all labels, rounding hides the lead of one class, which shrinks by 1 - 2 alpha a hop. So a close call is
# made afresh from the beliefs at the nearest label on each side, without the shrinking that both have in common.

cdef inline bint is_close_call(double first, double second) noexcept nogil:
    return first - second <= 1e-7 * first


cdef inline double tie_tolerance() noexcept nogil:
    return 1e-12


cdef struct Shrinking:
    double left  # relative to the nearer side, and 0 on a side without labels
    double right
    double both  # on the way from one label to the other


cdef inline Shrinking shrinking(double alpha, i64 at, Neighbours near) noexcept nogil:
    """From the labels `near` to position `at`."""
    if near.left < 0 or near.right < 0:
        return Shrinking(near.left >= 0, near.right >= 0, 0)
    cdef double decay = 1 - 2 * alpha
    cdef double to_left = at - near.left, to_right = near.right - at
    cdef double nearest = min(to_left, to_right)
    return Shrinking(pow(decay, to_left - nearest), pow(decay, to_right - nearest), pow(decay, to_left + to_right))


cdef inline double magnified_mean(Pair left, Pair right, Shrinking by) noexcept nogil:
    """The posterior mean times a factor that all classes share, given the beliefs at the two nearest labels."""
    return (mean(left) * by.left + mean(right) * by.right) / (1 + mean(left) * mean(right) * by.both)
