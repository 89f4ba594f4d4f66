"""Read the plain lines of a stream without Python work for each.

Contract: a line is plain if it is a known vertex, or a known vertex, one separator and a known label, with no quotes
and nothing to trim. `scan` queues such lines and stops at any other, which the caller parses and may `push`.
Invariant: a line that `scan` takes has the meaning that `lines.LineParser.parse`, the reference, gives it; and a name
that it queues needs no quoting in CSV.
Source: the grammar in docs/saving.md.
"""

import numpy as np

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ, PyUnicode_Substring
from libcpp.vector cimport vector

from spinelearn._utils._common cimport i32, i64

cdef enum:
    QUESTION = -1  # the code of a line without a label
    N_SEPARATORS = 5
    MOST_DIGITS = 18  # of an integer that surely fits in 64 bits


cdef inline int separator_rank(Py_UCS4 character) noexcept:
    """The place of `character` in `lines.SEPARATORS`, or N_SEPARATORS."""
    if character == "\t":
        return 0
    if character == ";":
        return 1
    if character == ",":
        return 2
    if character == "|":
        return 3
    return 4 if character == " " else N_SEPARATORS


cdef inline bint is_letter_or_digit(Py_UCS4 character) noexcept:
    return "0" <= character <= "9" or "a" <= character <= "z" or character.isalnum()  # the last is slow


@cython.final
cdef class Scanner:
    """A queue of lines as rows and codes, with the vertex's name for each question.

    Vertex `first + i` has row i, for i below `count`. `row_of` has any other ids, as integers if `numbered`.
    `code_of` has the labels' texts. The caller may add to both.
    """

    cdef i64 first, count
    cdef bint numbered
    cdef dict row_of, code_of
    cdef vector[i32] rows, codes
    cdef list names
    cdef readonly i64 n_scanned  # lines that `scan` has taken

    def __init__(self, i64 first, i64 count, bint numbered, dict row_of not None, dict code_of not None):
        self.first = first
        self.count = count
        self.numbered = numbered
        self.row_of = row_of
        self.code_of = code_of
        self.names = []

    @property
    def n_queued(self):
        return self.rows.size()

    def scan(self, str text not None, Py_ssize_t start):
        """Queue the plain lines from `start` on. Returns where the first other or unfinished line starts."""
        cdef const void* data = PyUnicode_DATA(text)
        cdef int kind = PyUnicode_KIND(text)
        cdef int rank, best_rank
        cdef Py_ssize_t end, split, n_splits
        cdef Py_ssize_t length = len(text)
        cdef Py_UCS4 character
        cdef bint has_comma
        while 0 <= start < length:
            best_rank = N_SEPARATORS
            split = n_splits = 0
            has_comma = False
            end = start
            while end < length:
                character = PyUnicode_READ(kind, <void*>data, end)
                if character == "\n":
                    break
                if character == '"':
                    return start
                rank = separator_rank(character)
                if rank < N_SEPARATORS:
                    has_comma |= character == ","
                    if rank < best_rank:
                        best_rank = rank
                        split = end
                        n_splits = 0
                    n_splits += rank == best_rank
                end += 1
            if end == length or not self.take_line(text, start, split if n_splits == 1 else -1, end, has_comma):
                return start
            self.n_scanned += 1
            start = end + 1
        return start

    cdef bint take_line(self, str text, Py_ssize_t start, Py_ssize_t split, Py_ssize_t end, bint has_comma) except -1:
        """Queue `text[start:end]` if it is plain. `split` is the place of its one separator, or -1."""
        cdef Py_UCS4 opening = text[start]
        if not is_letter_or_digit(opening):  # a blank line, a comment, JSON, or a name that a spreadsheet would run
            return False
        cdef Py_UCS4 closing = text[end - 1]
        if closing.isspace():
            return False
        cdef i32 row = self.find_row(text, start, end)
        if row >= 0:
            if has_comma:
                return False
            self.push(row, QUESTION, PyUnicode_Substring(text, start, end))
            return True
        if split < 0:
            return False
        closing = text[split - 1]
        row = -1 if closing.isspace() else self.find_row(text, start, split)
        if row < 0:
            return False
        split += 1
        while text[split] == " ":
            split += 1
        code = self.code_of.get(PyUnicode_Substring(text, split, end))
        if code is None:
            return False
        self.push(row, code, None)
        return True

    cdef i32 find_row(self, str text, Py_ssize_t start, Py_ssize_t end) except -2:
        """The row of the vertex that `text[start:end]` names exactly, or -1."""
        cdef i64 number = 0
        cdef i64 digit
        cdef Py_ssize_t at
        if not self.numbered:
            return self.row_of.get(PyUnicode_Substring(text, start, end), -1)
        if end - start > MOST_DIGITS or (text[start] == "0" and end - start > 1):
            return -1
        for at in range(start, end):
            digit = <i64>(<Py_UCS4>text[at]) - 48
            if not 0 <= digit <= 9:
                return -1
            number = 10 * number + digit
        if self.first <= number < self.first + self.count:
            return <i32>(number - self.first)
        return self.row_of.get(number, -1)

    cpdef int push(self, i32 row, i32 code, object name) except -1:
        """Queue one line. A negative code is a question, whose answer starts with `name`."""
        self.rows.push_back(row)
        self.codes.push_back(code)
        if code < 0:
            self.names.append(name)
        return 0

    def take(self):
        """Empty the queue, and return its rows, its codes and its questions' names."""
        names = self.names
        rows = to_array(self.rows)
        codes = to_array(self.codes)
        self.names = []
        self.rows.clear()
        self.codes.clear()
        return rows, codes, names


cdef to_array(vector[i32]& values):
    """A read-only copy."""
    return np.frombuffer(PyBytes_FromStringAndSize(<char*>values.data(), values.size() * sizeof(i32)), np.int32)
