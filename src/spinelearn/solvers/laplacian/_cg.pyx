"""Preconditioned conjugate gradients on a block of up to `WIDEST` right-hand sides.

Contract: `improve` reports success only if the accuracy is met by a residual that was computed afresh from x. The one
exception is a limit on the energy norm, for which the recurrence is good enough. Each column has its own step lengths.

Invariant: r follows b - A x up to rounding. Whenever r has shrunk by nearly the working precision it is computed afresh
in float64, so the iteration doubles as iterative refinement, and float32 reaches the accuracy of float64.

Source: Hestenes and Stiefel (1952), with residual replacement (van der Vorst and Ye 2000).
"""

import numpy as np

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cython cimport floating
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, ilogb, isfinite, ldexp, log, sqrt
from libcpp.vector cimport vector

from spinelearn._utils._common cimport Offsets, i32, i64, offsets, poll
from spinelearn._utils._team cimport Team, new_team


cdef extern from "sweeps.hpp" namespace "spinelearn" nogil:
    enum:
        MAX_WIDTH

    int padded_width(int columns)

    cdef struct Factor:
        int shares, rounds
        const i32* length
        const i32* row
        const i32* ghost_of
        const void* value
        const i64* first_column
        const i64* first_entry
        const i64* first_ghost

    cdef cppclass System:
        i32 n, width
        Offsets indptr
        const i32* indices
        const double* weights
        const double* excess
        const void* working_weights
        const void* working_excess
        const void* scale
        double coarse_scale
        Factor factor
        const i32* order
        double* b
        double* x
        void* r
        void* p
        void* z

    cdef struct Strided:
        double* data
        i64 row_stride, column_stride
        int columns

    cdef cppclass Sweeps:
        double dot[MAX_WIDTH]
        double rz[MAX_WIDTH]
        double largest[MAX_WIDTH]
        void measure(const Strided& source)
        void load(const Strided& source, const Strided* guess, const double* unit)
        void store(const Strided& target, const double* unit)
        void compute_residual()
        void multiply()
        void update_residual(const double* alpha)
        void apply_factor()
        void update_solution(const double* alpha, const double* beta)

    Sweeps* new_sweeps(const System& system, bint float64, Team& team) except +


WIDEST = MAX_WIDTH


cdef struct Column:
    double b_norm  # in the column's unit
    double asked  # of the norm of r
    double floor  # the norm that will do once rounding has caught up
    double limit  # what is asked, less room for the rounding in a caller's own check; or the floor
    double rr  # r . r
    double rz  # r . z, where z is the preconditioned residual: it estimates the error's energy
    double x_max  # max |x|
    double old_rz  # when p last changed, or 0 to start from steepest descent
    double first_rz
    double peak_rr  # since r was last computed afresh
    bint active  # whether it still misses its accuracy


cdef void* address(array) except? NULL:
    if array is None:
        return NULL
    cdef Py_buffer buffer
    PyObject_GetBuffer(array, &buffer, PyBUF_SIMPLE)
    cdef void* start = buffer.buf
    PyBuffer_Release(&buffer)
    return start


cdef Factor factor_view(factor) except *:
    return Factor(
        factor.shares,
        factor.rounds,
        <i32*>address(factor.length),
        <i32*>address(factor.row),
        <i32*>address(factor.ghost_of),
        address(factor.value),
        <i64*>address(factor.first_column),
        <i64*>address(factor.first_entry),
        <i64*>address(factor.first_ghost),
    )


@cython.boundscheck(False)  # the block may be empty
cdef Strided strided(const double[:, :] block) noexcept nogil:
    cdef i64 item = sizeof(double)
    return Strided(<double*>&block[0, 0], block.strides[0] // item, block.strides[1] // item, block.shape[1])


cdef aligned_block(i64 n, int width, dtype):
    """An empty array that starts on a cache line."""
    memory = np.empty(n * width + 16, dtype)
    start = -<size_t>address(memory) % 64 // memory.itemsize
    return memory[start:start + n * width]


cdef void remove_net_current(floating* r, const System* system, const i32[::1] groups,
                             double[:, ::1] net, double[:, ::1] size) noexcept nogil:
    """Take from r what b sums to on each singular component: rounding leaves a current that has nowhere to go.

    Rows give it up in proportion to |b| + |r|. As r shrinks, that settles on one consistent system, in which the
    current leaves where it entered, and crosses no bottleneck that would magnify it.
    """
    cdef const double* b = system.b
    cdef const double* x = system.x
    cdef i64 i, c, at, first = 0, last, width = system.width
    cdef i32 group
    cdef double run_net, run_size
    net[:, :] = 0
    size[:, :] = 0
    while first < system.n:  # in short runs of rows of one group, whose sums stay in registers
        group = groups[first]
        last = first + 1
        while last < min(first + 256, system.n) and groups[last] == group:
            last += 1
        for c in range(width):
            run_net = run_size = 0
            for i in range(first, last):
                at = i * width + c
                run_net += r[at]
                run_size += fabs(b[at]) + fabs(r[at])
            net[group, c] += run_net
            size[group, c] += run_size
        for i in range(first, last):
            if system.excess[i]:  # Σ b = Σ r + Σ A x, with little to cancel
                for c in range(width):
                    net[group, c] += system.excess[i] * x[i * width + c]
        first = last
    for group in range(net.shape[0]):
        for c in range(width):
            net[group, c] = net[group, c] / size[group, c] if group and size[group, c] else 0
    for i in range(system.n):
        group = groups[i]
        for c in range(width):
            at = i * width + c
            r[at] -= net[group, c] * (fabs(b[at]) + fabs(r[at]))


def improve(system, const double[:, :] b, double[:, :] x, bint warm, accuracy, budget, int threads, least_sizes=None):
    """Bring `x`, which is 0 unless `warm`, nearer the solution. Returns the steps taken, and whether it is accurate.

    With `least_sizes`, one for each column, errors count beside the entry's own size or that one, whichever is more.
    """
    cdef Iteration iteration = Iteration(system, b.shape[1], threads)
    try:
        iteration.least_sizes = least_sizes
        iteration.load(b, x, warm)
        done = iteration.run(warm, accuracy.residual, accuracy.error, accuracy.energy, budget.steps, budget.trial)
        iteration.store(x)
        return iteration.steps, done
    finally:
        iteration.close()  # its threads end now, even if a traceback keeps the rest alive


def apply_factor(system, const floating[:, :] b, floating[:, :] x, int threads):
    """x = M⁻¹ b, for the Cholesky factor M of `system`, whose working precision is that of `b`."""
    cdef Iteration iteration = Iteration(system, b.shape[1], threads)
    cdef floating* z = <floating*>iteration.system.z
    cdef const i32* order = iteration.system.order
    cdef i64 i, c, row, width = iteration.system.width
    try:
        if iteration.float64 != (sizeof(floating) == sizeof(double)):
            raise TypeError("the block is not in the factor's precision")
        with nogil:
            for i in range(b.shape[0]):
                row = order[i] if order else i
                z[i * width + width - 1] = 0  # the last column may be padding
                for c in range(b.shape[1]):
                    z[i * width + c] = b[row, c]
            iteration.sweeps.apply_factor()
            for i in range(b.shape[0]):
                row = order[i] if order else i
                for c in range(b.shape[1]):
                    x[row, c] = z[i * width + c]
    finally:
        iteration.close()


@cython.final
cdef class Iteration:
    """The vectors and scalars of one solve, with rows in the preconditioner's order."""

    cdef System system
    cdef Team* team
    cdef Sweeps* sweeps
    cdef object blocks  # keeps the vectors alive
    cdef const i32[::1] groups
    cdef double[:, ::1] group_net, group_size
    cdef const double[::1] least_sizes
    cdef bint float64
    cdef int columns, steps
    cdef Column column[MAX_WIDTH]
    cdef double unit[MAX_WIDTH]  # a power of two by which b is divided, so that no square overflows
    cdef double alpha[MAX_WIDTH]  # the steps along p that r has taken and x has not
    cdef double beta[MAX_WIDTH]

    def __init__(self, preconditioned, int columns, int threads):
        cdef System* system = &self.system
        factor = preconditioned.factor
        matrix, order, self.groups = preconditioned.ordered
        working = preconditioned.scale.dtype
        self.float64 = working == np.float64
        self.columns = columns

        system.n = matrix.n
        system.width = padded_width(self.columns)
        system.indptr = offsets(matrix.indptr)
        system.order = <i32*>address(order)
        system.indices = <i32*>address(matrix.indices)
        system.weights = <double*>address(matrix.weights)
        system.excess = <double*>address(matrix.excess)
        system.working_weights = address(preconditioned.weights)
        system.working_excess = address(preconditioned.excess)
        system.scale = address(preconditioned.scale)
        system.coarse_scale = preconditioned.coarse_scale

        if factor is not None:
            system.factor = factor_view(factor)

        cdef i64 ghosts = 0 if factor is None else len(factor.ghost_of)
        dtypes = np.float64, np.float64, working, working
        self.blocks = [aligned_block(system.n, system.width, dtype) for dtype in dtypes]
        self.blocks.append(aligned_block(system.n + ghosts, system.width, working))
        system.b = <double*>address(self.blocks[0])
        system.x = <double*>address(self.blocks[1])
        system.r = address(self.blocks[2])
        system.p = address(self.blocks[3])
        system.z = address(self.blocks[4])
        if self.groups is not None:
            self.group_net, self.group_size = np.empty((2, np.max(self.groups) + 1, system.width))
        self.team = new_team(threads)
        self.sweeps = new_sweeps(self.system, self.float64, self.team[0])

    def __dealloc__(self):
        self.close()

    cdef void close(self) noexcept:
        del self.sweeps
        del self.team
        self.sweeps = NULL
        self.team = NULL

    cdef void load(self, const double[:, :] b, const double[:, :] x, bint warm) noexcept:
        """Choose each column's unit, copy in b and any guess, and find the norm of b."""
        cdef Strided guess = strided(x)
        cdef double largest
        cdef int c
        with nogil:
            self.sweeps.measure(strided(b))
            for c in range(self.columns):
                largest = self.sweeps.largest[c]
                self.unit[c] = ldexp(1, max(ilogb(largest), -1000)) if largest else 1
            self.sweeps.load(strided(b), &guess if warm else <Strided*>NULL, self.unit)
            for c in range(self.columns):
                self.column[c].b_norm = sqrt(self.sweeps.dot[c])

    cdef void store(self, double[:, :] x) noexcept:
        with nogil:
            self.sweeps.store(strided(x), self.unit)

    cdef void update_solution(self, const double* beta) noexcept nogil:
        """x += alpha p; then, given a beta, p = z + beta p."""
        cdef int c
        self.sweeps.update_solution(self.alpha, beta)
        for c in range(self.columns):
            self.alpha[c] = 0
            self.column[c].x_max = self.sweeps.largest[c]

    cdef void update_residual(self) noexcept nogil:
        """r -= alpha A p."""
        cdef int c
        self.sweeps.update_residual(self.alpha)
        for c in range(self.columns):
            self.column[c].rr = self.sweeps.dot[c]
            self.column[c].peak_rr = max(self.column[c].peak_rr, self.sweeps.dot[c])

    cdef void replace_residual(self, bint x_is_zero) noexcept nogil:
        """r = b - A x. Where that is far larger than the recurrence's, rounding has caught up, and a residual
        at the floor of float64 will do."""
        cdef double old_rr[MAX_WIDTH]
        cdef double noise[MAX_WIDTH]  # what rounding x alone leaves in the norm of r
        cdef Column* column
        cdef int c
        if not x_is_zero:  # or else `load` has set r
            self.update_solution(NULL)
            self.sweeps.compute_residual()
        for c in range(self.columns):
            old_rr[c] = self.column[c].rr
            noise[c] = 0 if x_is_zero else DBL_EPSILON * sqrt(self.sweeps.dot[c])
        if self.groups is not None and self.float64:
            remove_net_current(<double*>self.system.r, &self.system, self.groups, self.group_net, self.group_size)
        elif self.groups is not None:
            remove_net_current(<float*>self.system.r, &self.system, self.groups, self.group_net, self.group_size)
        self.update_residual()  # alpha is 0, so this only measures r
        for c in range(self.columns):
            column = &self.column[c]
            column.active = True
            column.peak_rr = column.rr
            if self.steps and column.rr > 4 * old_rr[c]:
                column.floor = 2 * (noise[c] + DBL_EPSILON * column.b_norm)
            # A caller's own check adds up whole rows, so with hundreds of entries it rounds many times as much.
            column.limit = max(column.asked - 16 * noise[c], column.asked / 2, column.floor)

    cdef bint has_drifted(self) noexcept nogil:
        """Whether some r has shrunk so far that the rounding of earlier steps may be most of it."""
        cdef double trusted = 1e-26 if self.float64 else 1e-9  # of r . r
        cdef int c
        for c in range(self.columns):
            if self.column[c].active and self.column[c].rr < trusted * self.column[c].peak_rr:
                return True
        return False

    cdef bint residuals_are_small(self) noexcept nogil:
        cdef int c
        for c in range(self.columns):
            if not sqrt(self.column[c].rr) <= self.column[c].limit:
                return False
        return True

    cdef double entrywise_error(self, int c) noexcept nogil:
        """max |z| / max(|x|, the least size), in column `c`. Only uneven weights ask for it, so z is float64."""
        cdef const double* z = <double*>self.system.z
        cdef double least = max(self.least_sizes[c] / self.unit[c], 1e-300), worst = 0
        cdef i64 i, at
        for i in range(self.system.n):
            at = i * self.system.width + c
            worst = max(worst, fabs(z[at]) / max(fabs(self.system.x[at]), least))
        return worst

    cdef double precondition(self, double error, double energy) noexcept nogil:
        """z = M⁻¹ r. Returns the factor by which the worst column misses its limits: 0 if none does, -1 on overflow."""
        cdef Column* column
        cdef double miss, worst = 0
        cdef int c
        if self.system.factor.shares:
            self.sweeps.apply_factor()
        for c in range(self.columns):
            column = &self.column[c]
            column.rz = self.sweeps.rz[c]
            if not isfinite(column.rz + column.rr):
                return -1
            if self.steps == 0:
                column.first_rz = column.rz
            miss = sqrt(column.rr) / max(column.limit, 1e-300)
            if self.least_sizes is not None:
                miss = max(miss, self.entrywise_error(c) / error)
            elif error < INFINITY:
                miss = max(miss, self.sweeps.largest[c] / max(error * column.x_max, 1e-300))
            if energy < INFINITY and column.first_rz > 0:
                miss = max(miss, sqrt(column.rz / column.first_rz) / energy)
            column.active &= miss > 1
            if column.active:
                worst = max(worst, miss)
        return worst

    cdef void update_direction(self, bint replaced) noexcept nogil:
        """p = z + beta p, with beta = r . z / the last r . z. A column that is done stands still."""
        cdef Column* column
        cdef int c
        for c in range(self.columns):
            column = &self.column[c]
            # A true residual may show an error behind a bottleneck that the recurrence had lost. It is too smooth to
            # show in r . r, but p is not conjugate to it, and carrying p on would stall the iteration for good.
            if replaced and column.rz > column.old_rz:
                column.old_rz = 0
            self.beta[c] = column.rz / column.old_rz if column.active and column.old_rz > 0 else 0
            column.old_rz = column.rz if column.active else 0
        self.update_solution(self.beta)

    cdef void step(self) noexcept nogil:
        """alpha = r . z / p . A p, and r -= alpha A p. x follows in the next sweep that reads p."""
        cdef int c
        self.sweeps.multiply()
        for c in range(self.columns):
            self.alpha[c] = self.column[c].old_rz / self.sweeps.dot[c] if self.sweeps.dot[c] > 0 else 0
        self.update_residual()
        self.steps += 1

    cdef bint run(self, bint warm, double residual, double error, double energy, int budget, int trial) except -1:
        cdef vector[double] history  # for each step, the logarithm of the least miss so far
        cdef bint replaced = True  # whether r is the true residual
        cdef double miss
        cdef int c
        with nogil:
            for c in range(self.columns):
                self.column[c].asked = residual * self.column[c].b_norm if residual < INFINITY else INFINITY
            self.replace_residual(not warm)
            while True:
                if self.has_drifted():
                    self.replace_residual(False)
                    replaced = True
                if error == energy == INFINITY and self.residuals_are_small():
                    miss = 0  # with no need of z
                else:
                    miss = self.precondition(error, energy)
                if miss < 0:
                    return False
                if miss == 0 and replaced:
                    return True
                if miss == 0 and energy < INFINITY:
                    self.update_solution(NULL)
                    return True
                if miss == 0:
                    self.replace_residual(False)
                    replaced = True
                    continue
                self.update_direction(replaced)
                history.push_back(min(log(miss), history.back()) if self.steps else log(miss))
                if is_too_slow(history, budget, trial):
                    return False
                poll()
                self.step()
                replaced = False


cdef bint is_too_slow(vector[double]& history, int budget, int trial) noexcept nogil:
    """Whether, at the rate of the last two thirds of the steps, more than `budget` are still to come."""
    cdef int steps = history.size() - 1
    cdef int since = steps // 3
    cdef double progress = history[since] - history.back()
    return steps >= 3 * budget or (steps >= trial and history.back() * (steps - since) > budget * progress)
