"""Number distinct values in order of first appearance, by hashing.

Contract: equal items get equal codes, and code c first appears at `first[c]`, which rises with c.
Invariant: the table's size is a power of two, and it is at most half full, so every probe ends at a free slot.
Source: open addressing with linear probing. A dict does the same for objects, and is the reference for bytes.
"""

import numpy as np

from libc.string cimport memcmp, memcpy
from libcpp.vector cimport vector

from spinelearn._utils._common cimport i32, i64, mix, tick, u8, u64


cdef struct Slot:
    u64 key
    i32 code  # -1 while free


cdef inline u64 key_of(const u8* item, i64 width) noexcept nogil:
    """The item itself if it fits in 64 bits, else a hash of it."""
    cdef u64 key = 0, word
    cdef i64 at = 0
    if width == 8:
        memcpy(&key, item, 8)
        return key
    while at + 8 <= width:
        memcpy(&word, item + at, 8)
        key = mix(key ^ word)
        at += 8
    while at < width:
        key = (key << 8 | key >> 56) ^ item[at]
        at += 1
    return key


cdef int grow(vector[Slot]& table) except -1 nogil:
    """Double the table."""
    cdef vector[Slot] larger
    cdef Slot slot
    cdef u64 at
    slot.key = 0
    slot.code = -1
    larger.resize(max(<size_t>256, 2 * table.size()), slot)
    for slot in table:
        if slot.code >= 0:
            at = mix(slot.key) & (larger.size() - 1)
            while larger[at].code >= 0:
                at = (at + 1) & (larger.size() - 1)
            larger[at] = slot
    table.swap(larger)
    return 0


def of_bytes(const u8[::1] data, i64 n, i64 width):
    """Codes of `n` items of `width` bytes each, and where each code first appears."""
    codes = np.empty(n, np.int32)
    cdef i32[::1] code = codes
    cdef vector[Slot] table
    cdef vector[i64] first
    cdef const u8* items = &data[0] if data.shape[0] else NULL
    cdef u64 key, at, mask
    cdef i64 i
    with nogil:
        grow(table)
        mask = table.size() - 1
        for i in range(n):
            tick(i)
            key = key_of(items + i * width, width)
            at = mix(key) & mask
            while table[at].code >= 0 and (
                table[at].key != key
                or (width > 8 and memcmp(items + i * width, items + first[table[at].code] * width, width))
            ):
                at = (at + 1) & mask
            if table[at].code >= 0:
                code[i] = table[at].code
                continue
            code[i] = table[at].code = <i32>first.size()
            table[at].key = key
            first.push_back(i)
            if 2 * first.size() > mask:
                grow(table)
                mask = table.size() - 1
    return codes, np.array(<i64[:first.size()]>first.data()) if n else np.empty(0, np.int64)


def of_objects(list items):
    """Codes of hashable objects, and where each code first appears."""
    codes = np.empty(len(items), np.int32)
    cdef i32[::1] code = codes
    cdef dict seen = {}
    cdef list first = []
    cdef i64 i
    for i in range(code.shape[0]):
        tick(i)
        known = seen.get(items[i])
        if known is None:
            known = seen[items[i]] = len(first)
            first.append(i)
        code[i] = known
    return codes, np.array(first, np.int64)
