"""Preconditioned conjugate gradients on a block of right-hand sides."""

import numpy as np

cimport cython
from cython cimport floating
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, ilogb, isfinite, ldexp, log, sqrt
from libcpp.vector cimport vector

from spinelearn._utils._common cimport i32, i64, poll, prefetch
from spinelearn.solvers.laplacian._cholesky cimport Stage


cdef extern from "sweeps.hpp" namespace "spinelearn" nogil:
    enum:
        MAX_WIDTH

    int padded_width(int columns)

    cdef struct Columns:
        i32 first, last
        const i32* length
        const i32* row
        const void* value
        i64 size

    cdef cppclass System:
        i32 n, width
        const i32* indptr
        const i32* indices
        const double* weights
        const double* excess
        const void* working_weights
        const void* working_excess
        const void* scale
        double lift
        vector[Columns] stages
        const double* b
        double* x
        void* r
        void* p
        void* z

    cdef cppclass Sweeps:
        double sum[MAX_WIDTH]
        double other[MAX_WIDTH]
        double top[MAX_WIDTH]
        void refresh()
        void multiply()
        void descend(const double* alpha)
        void precondition()
        void turn(const double* alpha, const double* beta)

    Sweeps* new_sweeps(const System& system, bint wide, int threads) except +


WIDEST = MAX_WIDTH


cdef struct Column:
    double unit  # a power of two by which b is divided, so that no square overflows
    double norm  # of b, in that unit
    double asked  # of the norm of r
    double floor  # the norm that will do once rounding has caught up
    double limit  # what is asked, less room for the rounding in a caller's own check; or the floor
    double rr, rz, x_top
    double old_rz  # when p last turned, or 0 to start from steepest descent
    double first_rz
    double peak_rr  # since r was last computed afresh
    bint active


cdef void* address(array) except? NULL:
    return NULL if array is None else <void*><size_t>array.__array_interface__["data"][0]


cdef block(i64 n, int width, dtype):
    """Zeros that start on a cache line."""
    memory = np.zeros(n * width + 16, dtype)
    start = -<size_t>address(memory) % 64 // memory.itemsize
    return memory[start:start + n * width]


cdef void balance(floating* r, i64 width, const i32[::1] group, double[:, :, ::1] totals) noexcept nogil:
    """Make r sum to zero on each `group` but 0: rounding leaves a net current that nothing could carry away.

    Each entry gives up a part in proportion to its size, so weakly attached vertices are not disturbed.
    """
    cdef i64 i, c
    totals[:, :, :] = 0
    for i in range(group.shape[0]):
        for c in range(width):
            totals[group[i], 0, c] += r[i * width + c]
            totals[group[i], 1, c] += fabs(r[i * width + c])
    for i in range(totals.shape[0]):
        for c in range(width):
            totals[i, 0, c] = totals[i, 0, c] / totals[i, 1, c] if i and totals[i, 1, c] else 0
    for i in range(group.shape[0]):
        for c in range(width):
            r[i * width + c] -= totals[group[i], 0, c] * fabs(r[i * width + c])


def improve(prepared, group, const double[:, :] b, double[:, :] x, bint warm, accuracy, budget, int threads):
    """Bring `x`, which is 0 unless `warm`, nearer the solution. Returns the steps taken, and whether it is accurate.

    `group` is None, or numbers the components without excess from 1. `budget` is (steps, trial): after `trial` steps,
    the solve gives up as soon as its rate suggests that it needs `steps` more, or once it has taken thrice that.
    """
    cdef Iteration iteration = Iteration(prepared, group, b, threads)
    try:
        if warm:
            iteration.gather(x, iteration.system.x)
        done = iteration.run(warm, accuracy.residual, accuracy.error, accuracy.energy, budget[0], budget[1])
        iteration.scatter(x)
        return iteration.steps, done
    finally:
        del iteration.sweeps  # its threads end now, even if a traceback keeps the rest alive


@cython.final
cdef class Iteration:
    cdef System system
    cdef Sweeps* sweeps
    cdef object blocks
    cdef const i32[::1] order, group
    cdef double[:, :, ::1] totals
    cdef bint wide
    cdef int columns, steps
    cdef Column column[MAX_WIDTH]
    cdef double alpha[MAX_WIDTH]
    cdef double beta[MAX_WIDTH]

    def __init__(self, prepared, group, const double[:, :] b, int threads):
        cdef System* s = &self.system
        cdef Stage stage
        cdef Columns part
        network, dtype = prepared.network, prepared.scale.dtype
        self.wide, self.columns, self.order, self.group = dtype == np.float64, b.shape[1], prepared.order, None
        s.n, s.width = network.n, padded_width(self.columns)
        s.indptr, s.indices = <i32*>address(network.indptr), <i32*>address(network.indices)
        s.weights, s.excess = <double*>address(network.weights), <double*>address(network.excess)
        s.working_weights, s.working_excess = address(prepared.weights), address(prepared.excess)
        s.scale, s.lift, part.last = address(prepared.scale), prepared.lift, 0
        for stage in prepared.stages:
            part.first, part.last = part.last, part.last + len(stage.length)
            part.length = <i32*>address(stage.length)
            part.row, part.value, part.size = stage.row, stage.value, stage.size
            s.stages.push_back(part)
        self.blocks = [block(s.n, s.width, kind) for kind in (np.float64, np.float64, dtype, dtype, dtype)]
        s.b, s.x = <double*>address(self.blocks[0]), <double*>address(self.blocks[1])
        s.r, s.p, s.z = address(self.blocks[2]), address(self.blocks[3]), address(self.blocks[4])
        if group is not None:
            self.group = group if prepared.order is None else group.take(prepared.order)
            self.totals = np.empty((group.max() + 1, 2, s.width))
        self.take_sides(b)
        self.sweeps = new_sweeps(self.system, self.wide, threads)

    cdef void take_sides(self, const double[:, :] b) noexcept:
        cdef i64 i, c
        cdef double top[MAX_WIDTH]
        cdef double squares[MAX_WIDTH]
        with nogil:
            for c in range(self.columns):
                top[c] = squares[c] = 0
            for i in range(b.shape[0]):
                for c in range(b.shape[1]):
                    top[c] = max(top[c], fabs(b[i, c]))
            for c in range(self.columns):
                self.column[c].unit = ldexp(1, max(ilogb(top[c]), -1000)) if top[c] else 1
        self.gather(b, <double*>self.system.b)
        with nogil:
            for i in range(b.shape[0]):
                for c in range(b.shape[1]):
                    squares[c] += self.system.b[i * self.system.width + c] * self.system.b[i * self.system.width + c]
            for c in range(self.columns):
                self.column[c].norm = sqrt(squares[c])

    cdef void gather(self, const double[:, :] source, double* target) noexcept:
        cdef i64 i, c, row, n = source.shape[0], width = self.system.width
        cdef double inverse[MAX_WIDTH]
        with nogil:
            for c in range(source.shape[1]):
                inverse[c] = 1 / self.column[c].unit
            for i in range(n):
                row = i if self.order is None else self.order[i]
                if self.order is not None and i + 16 < n:
                    prefetch(&source[self.order[i + 16], 0])
                for c in range(source.shape[1]):
                    target[i * width + c] = source[row, c] * inverse[c]

    cdef void scatter(self, double[:, :] x) noexcept:
        """Write the solution back, with 0 for anything that a breakdown has left not finite."""
        cdef i64 i, c, row, n = x.shape[0], width = self.system.width
        cdef double value
        with nogil:
            for i in range(n):
                row = i if self.order is None else self.order[i]
                if self.order is not None and i + 16 < n:
                    prefetch(&x[self.order[i + 16], 0])
                for c in range(x.shape[1]):
                    value = self.system.x[i * width + c]
                    x[row, c] = value * self.column[c].unit if isfinite(value) else 0

    cdef void advance(self, const double* beta) noexcept nogil:
        cdef int c
        self.sweeps.turn(self.alpha, beta)
        for c in range(self.columns):
            self.alpha[c], self.column[c].x_top = 0, self.sweeps.top[c]

    cdef void descend(self) noexcept nogil:
        cdef int c
        self.sweeps.descend(self.alpha)
        for c in range(self.columns):
            self.column[c].rr = self.sweeps.sum[c]
            self.column[c].peak_rr = max(self.column[c].peak_rr, self.sweeps.sum[c])

    cdef void refresh(self, bint moved) noexcept nogil:
        """Replace the recurrence's residual by the true one. Where that is far larger, rounding has caught up: the
        search starts anew, and a residual at the floor of float64 will do."""
        cdef Column before[MAX_WIDTH]
        cdef double size[MAX_WIDTH]
        cdef double limit
        cdef i64 i
        cdef int c
        if moved:
            self.advance(NULL)
            self.sweeps.refresh()
        else:
            for i in range(<i64>self.system.n * self.system.width):
                if self.wide:
                    (<double*>self.system.r)[i] = self.system.b[i]
                else:
                    (<float*>self.system.r)[i] = <float>self.system.b[i]
        for c in range(self.columns):
            before[c], size[c] = self.column[c], sqrt(self.sweeps.other[c]) if moved else 0
        if self.group is not None and self.wide:
            balance(<double*>self.system.r, self.system.width, self.group, self.totals)
        elif self.group is not None:
            balance(<float*>self.system.r, self.system.width, self.group, self.totals)
        self.descend()
        for c in range(self.columns):
            self.column[c].active, self.column[c].peak_rr = True, self.column[c].rr
            limit = max(before[c].asked - DBL_EPSILON * size[c], before[c].asked / 2)
            if self.steps and self.column[c].rr > 4 * before[c].rr:
                self.column[c].old_rz = 0
                self.column[c].floor = 2 * DBL_EPSILON * (size[c] + before[c].norm)
            self.column[c].limit = max(limit, self.column[c].floor)

    cdef double miss(self, double error, double energy) noexcept nogil:
        """Apply the preconditioner. Returns the factor by which the worst column misses its limits, or 0."""
        cdef Column* column
        cdef double miss, worst = 0
        cdef int c
        if self.system.stages.size():
            self.sweeps.precondition()
        for c in range(self.columns):
            column = &self.column[c]
            column.rz = self.sweeps.other[c]
            if self.steps == 0:
                column.first_rz = column.rz
            miss = sqrt(column.rr) / max(column.limit, 1e-300)
            if error < INFINITY:
                miss = max(miss, self.sweeps.top[c] / max(error * column.x_top, 1e-300))
            if energy < INFINITY and column.first_rz > 0:
                miss = max(miss, sqrt(column.rz / column.first_rz) / energy)
            if not isfinite(column.rz + column.rr):
                return -1
            column.active &= miss > 1
            worst = max(worst, miss if column.active else 0)
        return worst

    cdef bint run(self, bint warm, double residual, double error, double energy, int budget, int trial) except -1:
        cdef double worst, drift = 1e-26 if self.wide else 1e-9  # of r . r, past which the recurrence is not trusted
        cdef bint fresh = True, small, drifted
        cdef vector[double] history  # the logarithm of the least `worst` so far
        cdef Column* column
        cdef int c
        with nogil:
            for c in range(self.columns):
                self.column[c].asked = residual * self.column[c].norm if residual < INFINITY else INFINITY
            self.refresh(warm)
            while True:
                small, drifted = error == energy == INFINITY, False
                for c in range(self.columns):
                    small &= sqrt(self.column[c].rr) <= self.column[c].limit
                    drifted |= self.column[c].active and self.column[c].rr < drift * self.column[c].peak_rr
                worst = 0 if small or drifted else self.miss(error, energy)
                if worst < 0 or (worst == 0 and fresh):
                    break
                if worst == 0 and energy < INFINITY and not drifted:
                    self.advance(NULL)
                    break
                if worst == 0:
                    self.refresh(True)
                    fresh = True
                    continue
                for c in range(self.columns):
                    column = &self.column[c]
                    self.beta[c] = column.rz / column.old_rz if column.active and column.old_rz > 0 else 0
                    column.old_rz = column.rz if column.active else 0
                self.advance(self.beta)
                history.push_back(min(log(worst), history.back()) if self.steps else log(worst))
                c = self.steps // 3
                if self.steps >= 3 * budget or (
                    self.steps >= trial and history.back() * (self.steps - c) > budget * (history[c] - history.back())
                ):
                    break
                poll()
                self.sweeps.multiply()
                for c in range(self.columns):
                    self.alpha[c] = self.column[c].old_rz / self.sweeps.sum[c] if self.sweeps.sum[c] > 0 else 0
                self.descend()
                self.steps, fresh = self.steps + 1, False
        return worst == 0
