"""Tell plain integers from text that only looks like one, such as 007, +7 or -0.

Contract: `parse_plain` succeeds exactly if each string is how its value prints, so ids that differ as text differ as
integers too. Arrow's own cast would merge 007 with 7.
Invariant: at most 19 digits are accepted, so their value cannot overflow 64 unsigned bits.
Source: the offsets and the bytes are the two buffers of Arrow's variable-size binary layout.
"""

from spinelearn._utils._common cimport i32, i64, u8, u64


def parse_plain(const i32[::1] offsets, const u8[::1] text, i64[::1] out):
    """Fill `out` from Arrow strings. False unless each is exactly how its value prints, and fits in 64 bits."""
    cdef i64 i, at, stop
    cdef u64 value
    cdef bint negative, plain = True
    with nogil:
        for i in range(out.shape[0]):
            at = offsets[i]
            stop = offsets[i + 1]
            negative = at < stop and text[at] == c'-'
            at += negative
            plain = 0 < stop - at < 20 and (text[at] != c'0' or (stop - at == 1 and not negative))
            value = 0
            while at < stop:
                plain &= <u8>(text[at] - c'0') < 10
                value = 10 * value + <u8>(text[at] - c'0')
                at += 1
            plain &= value >> 63 == 0
            if not plain:
                break
            out[i] = -<i64>value if negative else <i64>value
    return plain
