"""The test of symmetry, for other kernels."""

from spinelearn._utils._common cimport mix, u64


cdef inline u64 signed_hash(u64 key, u64 row, u64 column, u64 weight_bits, bint weighted) noexcept nogil:
    """An entry's hash, negated below the diagonal. Those of a symmetric matrix add up to 0, modulo 2^64."""
    cdef u64 code = mix(key ^ (min(row, column) << 32 | max(row, column)))
    if weighted:
        code = mix(code ^ weight_bits)
    return code * (2 * <u64>(column > row) - 1)
