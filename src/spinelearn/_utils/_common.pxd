"""What every kernel shares: integer types, offsets, the helpers of basics.hpp and the check for Ctrl-C."""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

ctypedef int32_t i32
ctypedef int64_t i64
ctypedef uint8_t u8
ctypedef uint32_t u32
ctypedef uint64_t u64


cdef extern from "basics.hpp" namespace "spinelearn" nogil:
    void prefetch(const void* address)
    i32 choose(bint condition, i32 yes, i32 no)
    int highest_bit(u64 x)
    u64 bits_of(double x)
    double from_bits(u64 bits)
    u64 mix(u64 x)
    void prefer_huge_pages(void* memory, size_t size)
    bint signal_check_due()

    cdef cppclass Random:
        Random()
        Random(u64 seed)
        u64 next()
        double uniform()
        i32 below(i32 n)

    cdef cppclass Offsets:
        i32* int32
        i64* int64
        i64 size
        i64 operator[](i64 i)
        const void* address(i64 i)
        void set(i64 i, i64 value)


cdef inline Offsets offsets(array) except *:
    """A view of a vector of int32 or int64. The caller keeps `array` alive."""
    cdef Offsets view
    cdef Py_buffer buffer
    PyObject_GetBuffer(array, &buffer, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
    cdef bint is_valid = buffer.ndim == 1 and buffer.format[0] in b"ilq"
    view.int32 = <i32*>buffer.buf if buffer.itemsize == 4 else NULL
    view.int64 = <i64*>buffer.buf if buffer.itemsize == 8 else NULL
    view.size = buffer.len // buffer.itemsize
    PyBuffer_Release(&buffer)
    if not is_valid:
        raise ValueError("offsets must be a vector of int32 or int64")
    return view


cdef inline int check_signals() except -1:
    PyErr_CheckSignals()
    from spinelearn._utils.parallel import raise_if_cancelled
    raise_if_cancelled()
    return 0


cdef inline int poll() except -1 nogil:
    """Raise if the user pressed Ctrl-C. Costs one reading of the clock."""
    if signal_check_due():
        with gil:
            check_signals()
    return 0


cdef inline int tick_row(i64 row, i64 length) except -1 nogil:
    """`tick`, for a loop over rows of any length."""
    return poll() if length > 256 else tick(row)


cdef inline int tick(i64 step) except -1 nogil:
    """`poll`, for the body of a tight loop."""
    if (step & 0x3FFF) == 0x3FFF:
        poll()
    return 0
