"""Each vertex's best harmonic scores, by exact elimination along a nested dissection.

Contract: `order` and `separators` are as `dissect` gives them. `rank[v]` is the place of v in `order`; or, for a label,
the length of `order` plus its code. Every component has a label. Nothing is checked here.

Invariant: a separator's front is its own vertices, and then its exits: the later vertices and the classes that a walk
from there can reach through its descendants alone. Going up the tree finds the chance of each exit. Only sums,
products and quotients of positive numbers occur, so any weights are accurate. Going down, a vertex's scores are the
mean of its exits' scores. No score below a separator exceeds the largest at its exits, so faint classes can be dropped.

Source: the multifrontal method (Duff and Reid 1983), with the pivots of Grassmann, Taksar and Heyman (1985).
"""

import numpy as np
from scipy.linalg import cython_blas

cimport cython
from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer
from libc.math cimport INFINITY
from libcpp.algorithm cimport copy, fill, sort
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from spinelearn._utils._common cimport Offsets, i32, i64, offsets, poll
from spinelearn.learners.base.many_classes._shortlist cimport keep_best_of_row


ctypedef void (*Dgemm)(char*, char*, int*, int*, int*, double*, double*, int*, double*, int*, double*, double*,
                       int*) noexcept nogil

cdef object capsule = cython_blas.__pyx_capi__["dgemm"]  # as `cimport` would find it, but the build needs no SciPy
cdef Dgemm dgemm = <Dgemm>PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule))
cdef double NEGLIGIBLE = 1e-100  # beside weights of at least 1e-16. Rounding to 0 avoids slow subnormal numbers

cdef enum:
    STRIP = 384  # rows of a product, between which Ctrl-C is looked for

cdef struct Block:
    double* data
    int stride  # between rows

cdef struct Front:
    i32 first, own  # the ranks of the separator's vertices: the first, and how many
    i32 later, exits  # how many exits are vertices, and how many there are with the classes
    i32 parent, child, sibling  # or -1
    i64 first_exit, first_chance

cdef cppclass Scores:
    i32 front
    vector[i32] codes  # of the columns
    vector[i32] columns_above  # the same classes' columns in the parent
    vector[double] values  # with a row for each vertex of the front


cdef inline i64 stacked(const Front* front) noexcept nogil:
    """How many weights join two of its exits, of which one at least is a vertex."""
    return <i64>front.later * (2 * front.exits - front.later - 1) // 2


cdef void push(const Front* front, const double* weights, double* stack) noexcept nogil:
    """Copy those weights, row by row."""
    cdef i64 i, j, width = front.own + front.exits
    for i in range(front.own, front.own + front.later):
        for j in range(i * width + i + 1, (i + 1) * width):
            stack[0] = weights[j] if weights[j] > NEGLIGIBLE else 0
            stack += 1


cdef inline Block block(double* data, i64 width, i64 row, i64 column) noexcept nogil:
    return Block(data + row * width + column, width)


cdef inline int multiply(Block c, Block a, Block b, int rows, int inner, int columns,
                         bint transposed=False) except -1 nogil:
    """c += a b; or a' b, if `transposed`. BLAS sees the transposes of all three."""
    cdef double one = 1
    cdef int strip
    while rows and inner:
        strip = min(rows, <int>STRIP)
        dgemm("N", "T" if transposed else "N", &columns, &strip, &inner, &one, b.data, &b.stride, a.data, &a.stride,
              &one, c.data, &c.stride)
        c.data += <i64>strip * c.stride
        a.data += <i64>strip * (1 if transposed else a.stride)
        rows -= strip
        if strip == STRIP:
            poll()
    return 0


cdef int absorb(double* weights, i64 width, i64 first, i64 last) except -1 nogil:
    """Turn these rows of weights into the chances that a walk leaves them by each column from `last` on."""
    cdef i64 j, middle = (first + last) // 2
    cdef double total = 0
    if last - first == 1:
        weights += first * width
        for j in range(last, width):
            total += weights[j]
        total = 1 / total
        for j in range(last, width):
            weights[j] *= total if weights[j] > NEGLIGIBLE else 0
        return 0
    absorb(weights, width, first, middle)
    multiply(block(weights, width, middle, middle), block(weights, width, middle, first),
             block(weights, width, first, middle), last - middle, middle - first, width - middle)
    absorb(weights, width, middle, last)
    multiply(block(weights, width, first, last), block(weights, width, first, middle),
             block(weights, width, middle, last), middle - first, last - middle, width - last)
    return 0


@cython.final
cdef class Fronts:
    """Call `plan`, `eliminate` and `substitute`, in this order.

    The plan counts the `products` of two numbers that eliminating will take, and the `size` of what it will hold.
    """

    cdef object row_starts  # keeps `indptr` alive
    cdef Offsets indptr
    cdef const i32[::1] indices
    cdef const double[::1] weights
    cdef double unit
    cdef const i32[::1] order
    cdef const i32[::1] rank
    cdef vector[Front] fronts
    cdef vector[i32] exits  # their ranks, rising in each front
    cdef i32[::1] place  # of each rank in the front at hand
    cdef double[::1] chances  # for each front, a row for each own vertex and a column for each exit
    cdef i64 n_chances, most_weights, most_own_weights, most_stacked
    cdef vector[double] largest  # of each of the parent's columns, at the exits of the front at hand
    cdef vector[pair[double, i32]] ranked
    cdef readonly double products
    cdef readonly i64 size

    def __init__(self, graph, order, const i32[:, ::1] separators, rank):
        self.row_starts = graph.indptr
        self.indptr = offsets(self.row_starts)
        self.indices = graph.indices
        self.weights = graph.weights
        self.unit = graph.unit
        self.order = order
        self.rank = rank
        self.place = np.full(rank.max() + 1, -1, np.int32)
        cdef i32 t, parent
        self.fronts.resize(separators.shape[0], Front(0, 0, 0, 0, -1, -1, -1, 0, 0))
        for t in reversed(range(separators.shape[0])):  # so that children are listed as they lie on the stack
            self.fronts[t].first = separators[t, 0]
            self.fronts[t].own = separators[t, 1] - separators[t, 0]
            self.fronts[t].parent = parent = separators[t, 2]
            if parent >= 0:
                self.fronts[t].sibling = self.fronts[parent].child
                self.fronts[parent].child = t

    def plan(self, double most_products):
        """List each front's exits. Returns whether eliminating takes at most so many products."""
        cdef i64 t, width, top = 0
        cdef i32 child
        cdef Front* front
        with nogil:
            for t in reversed(range(<i64>self.fronts.size())):
                poll()
                front = &self.fronts[t]
                self.list_exits(front)
                child = front.child
                while child >= 0:
                    top -= stacked(&self.fronts[child])
                    child = self.fronts[child].sibling
                top += stacked(front)
                width = front.own + front.exits
                front.first_chance = self.n_chances
                self.n_chances += <i64>front.own * front.exits
                self.most_stacked = max(self.most_stacked, top)
                self.most_weights = max(self.most_weights, (front.own + front.later) * width)
                self.most_own_weights = max(self.most_own_weights, front.own * width)
                self.products += <double>front.own * (front.own + front.later / 2.0) * width
                if self.products > most_products:
                    break
        self.size = self.n_chances + self.most_stacked + self.most_weights + self.most_own_weights
        return self.products <= most_products

    cdef int list_exits(self, Front* front) except -1 nogil:
        cdef i64 i, e
        cdef i32 child = front.child
        front.first_exit = self.exits.size()
        for i in range(front.first, front.first + front.own):
            for e in range(self.indptr[self.order[i]], self.indptr[self.order[i] + 1]):
                self.add_exit(front, self.rank[self.indices[e]])
        while child >= 0:
            for i in range(self.fronts[child].exits):
                self.add_exit(front, self.exits[self.fronts[child].first_exit + i])
            child = self.fronts[child].sibling
        sort(self.exits.begin() + front.first_exit, self.exits.end())
        return 0

    cdef inline int add_exit(self, Front* front, i32 rank) except -1 nogil:
        """Here `place` marks the ranks that the front has listed."""
        if rank >= front.first + front.own and self.place[rank] != front.first:
            self.place[rank] = front.first
            self.exits.push_back(rank)
            front.exits += 1
            front.later += rank < self.order.shape[0]
        return 0

    cdef void number(self, const Front* front) noexcept nogil:
        """Fill `place` for this front."""
        cdef i32 i
        for i in range(front.own):
            self.place[front.first + i] = i
        for i in range(front.exits):
            self.place[self.exits[front.first_exit + i]] = front.own + i

    def eliminate(self):
        """Find the chances of all exits, from the leaves up.

        The front at hand has `weights` with a row for each vertex and a column for each place, of which those right
        of the diagonal count. What eliminating leaves among its exits waits for the parent on a stack.
        """
        self.chances = np.empty(self.n_chances + 1)
        cdef double[::1] weights = np.empty(self.most_weights + 1)
        cdef double[::1] own_rows = np.empty(self.most_own_weights + 1)
        cdef double[::1] stack = np.empty(self.most_stacked + 1)
        cdef i32[::1] places = np.empty_like(self.place)
        cdef i64 t, top = 0
        cdef i32 child
        cdef Front* front
        with nogil:
            for t in reversed(range(<i64>self.fronts.size())):
                poll()
                front = &self.fronts[t]
                self.number(front)
                fill(&weights[0], &weights[<i64>(front.own + front.later) * (front.own + front.exits)], 0)
                self.add_edges(front, &weights[0])
                child = front.child
                while child >= 0:
                    top -= stacked(&self.fronts[child])
                    self.add_child(front, &weights[0], &self.fronts[child], &stack[top], &places[0])
                    child = self.fronts[child].sibling
                self.eliminate_own(front, &weights[0], &own_rows[0])
                push(front, &weights[0], &stack[top])
                top += stacked(front)

    cdef void add_edges(self, const Front* front, double* weights) noexcept nogil:
        cdef i64 i, e, width = front.own + front.exits
        cdef i32 v, rank
        for i in range(front.own):
            v = self.order[front.first + i]
            for e in range(self.indptr[v], self.indptr[v + 1]):
                rank = self.rank[self.indices[e]]
                if rank > front.first + i:
                    weights[i * width + self.place[rank]] += 1 if self.weights is None else self.weights[e] / self.unit

    cdef void add_child(self, const Front* front, double* weights, const Front* child, const double* pushed,
                        i32* places) noexcept nogil:
        cdef i64 i, j
        cdef double* row
        for j in range(child.exits):
            places[j] = self.place[self.exits[child.first_exit + j]]
        for i in range(child.later):
            row = weights + <i64>places[i] * (front.own + front.exits)
            for j in range(i + 1, child.exits):
                row[places[j]] += pushed[0]
                pushed += 1

    cdef int eliminate_own(self, const Front* front, double* weights, double* rows) except -1 nogil:
        """Keep the own vertices' chances, and join the exits by the walks that pass through them."""
        cdef i64 i, j, own = front.own, width = own + front.exits
        copy(weights, weights + own * width, rows)
        for i in range(own):
            for j in range(i):
                rows[i * width + j] = rows[j * width + i]
        absorb(rows, width, 0, own)
        for i in range(own):
            copy(rows + i * width + own, rows + (i + 1) * width, &self.chances[front.first_chance + i * front.exits])
        i = own
        while i < own + front.later:  # strips spare most of the lower triangle
            multiply(block(weights, width, i, i), block(weights, width, 0, i), block(rows, width, 0, i),
                     min(<i64>STRIP, own + front.later - i), own, width - i, transposed=True)
            i += STRIP
        return 0

    def substitute(self, double faint, i64 fewest, const i32[::1] preference, double tolerance,
                   const i32[::1] rows, i32[:, ::1] classes, double[:, ::1] kept):
        """Fill the shortlist's row `rows[i]` for the vertex of rank i, from the roots down.

        Classes whose scores are all below `faint` are dropped, while more than `fewest` are left.
        """
        cdef vector[Scores] path  # from a root to the front at hand
        cdef Scores* scores
        cdef Front* front
        cdef i64 t, i, depth = 0
        cdef i32 row
        with nogil:
            for t in range(<i64>self.fronts.size()):
                poll()
                front = &self.fronts[t]
                while depth and path[depth - 1].front != front.parent:
                    depth -= 1
                path.resize(max(<i64>path.size(), depth + 1))
                scores = &path[depth]
                scores.front = t
                self.choose_classes(front, scores, &path[depth - 1] if depth else NULL, faint, fewest)
                self.average(front, scores, &path[depth - 1] if depth else NULL)
                depth += 1
                for i in range(front.own):
                    row = rows[front.first + i]
                    keep_best_of_row(scores.values.data() + i * scores.codes.size(), NULL, scores.codes.data(),
                                     scores.codes.size(), &preference[0], tolerance,
                                     &classes[row, 0], &kept[row, 0], NULL, classes.shape[1])

    cdef int choose_classes(self, const Front* front, Scores* scores, const Scores* above, double faint,
                            i64 fewest) except -1 nogil:
        """List the front's classes, the likely best first. Their places are then in `place`."""
        cdef i64 i, j, n = self.order.shape[0]
        cdef const i32* exits = self.exits.data() + front.first_exit
        cdef const double* row
        scores.codes.clear()
        scores.columns_above.clear()
        if above == NULL:
            for i in range(front.exits):
                self.place[exits[i]] = i
                scores.codes.push_back(exits[i] - n)
            return 0
        cdef i64 width = above.codes.size()
        self.number(&self.fronts[front.parent])
        self.largest.assign(width, 0)
        for i in range(front.later):
            row = above.values.data() + self.place[exits[i]] * width
            for j in range(width):
                self.largest[j] = max(self.largest[j], row[j])
        for j in range(width):
            self.place[n + above.codes[j]] = j
        for i in range(front.later, front.exits):
            self.largest[self.place[exits[i]]] = INFINITY
        self.ranked.clear()
        for j in range(width):
            self.ranked.push_back(pair[double, i32](-self.largest[j], j))
        sort(self.ranked.begin(), self.ranked.end())
        for j in range(width):
            if j >= fewest and -self.ranked[j].first < faint:
                break
            scores.columns_above.push_back(self.ranked[j].second)
            scores.codes.push_back(above.codes[self.ranked[j].second])
            self.place[n + scores.codes[j]] = j
        return 0

    cdef int average(self, const Front* front, Scores* scores, const Scores* above) except -1 nogil:
        """Copy the later vertices' scores from the parent's, and weigh all exits by their chances."""
        cdef i64 i, j, width = scores.codes.size()
        cdef const i32* exits = self.exits.data() + front.first_exit
        cdef double* chances = &self.chances[front.first_chance]
        cdef const double* row
        scores.values.assign((front.own + front.later) * width, 0)
        cdef double* values = scores.values.data()
        for i in range(front.later):
            row = above.values.data() + self.place[exits[i]] * above.codes.size()
            for j in range(width):
                values[(front.own + i) * width + j] = row[scores.columns_above[j]]
        for i in range(front.own):
            for j in range(front.later, front.exits):
                values[i * width + self.place[exits[j]]] = chances[i * front.exits + j]
        multiply(block(values, width, 0, 0), block(chances, front.exits, 0, 0), block(values, width, front.own, 0),
                 front.own, front.later, width)
        return 0
