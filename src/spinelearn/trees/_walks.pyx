"""Walks over a graph or a forest.

Contract: arrays are trusted, and a graph is symmetric CSR with sorted rows. A forest is an array of parents, with -1
at each root; a preorder lists its trees one after another.
Invariant: nothing recurses, so depth is no limit. Given a seed, the distribution of a result is the same for every
numbering of the vertices.
Source: thesis 4.3 for the depth-first spine; Wilson (1996) for random spanning trees.
"""

import numpy as np

from libc.math cimport INFINITY, pow
from libcpp.algorithm cimport lower_bound, upper_bound

from spinelearn._utils._common cimport Offsets, Random, choose, i32, i64, offsets, prefetch, tick, u64, u8
from spinelearn.trees._ancestors cimport Ancestors, Series


ctypedef fused offset:  # the search's stack holds offsets too, so it is compiled for each width
    i32
    i64


cdef inline bint all_seen(const u8* seen, const i32* v) noexcept nogil:
    """Seven vertices behind one branch."""
    return seen[v[0]] & seen[v[1]] & seen[v[2]] & seen[v[3]] & seen[v[4]] & seen[v[5]] & seen[v[6]]


cdef int search(i32 n, offset* indptr, const i32* indices, i32* order, u8* seen, offset* stack) except -1 nogil:
    """`stack` holds pairs: the start and the stop of a row's entries that are yet to be tried."""
    cdef i64 v, root = 0, depth = 0, count = 0
    cdef i64 e = 0, stop = 0  # the current vertex's pair
    while count < n:
        tick(count)
        while True:  # find an unseen neighbour, backing up as far as needed
            while e + 8 <= stop and seen[indices[e]] and all_seen(seen, indices + e + 1):
                e += 8
            while e < stop and seen[indices[e]]:
                e += 1
            if e < stop or depth == 0:
                break
            depth -= 2
            e, stop = stack[depth], stack[depth + 1]
            prefetch(indices + stack[max(depth - 32, 0)])
        if e < stop:
            v = indices[e]
            if e + 1 < stop:
                stack[depth], stack[depth + 1] = <offset>(e + 1), <offset>stop
                depth += 2
        else:  # the next component
            while seen[root]:
                root += 1
            v = root
        seen[v] = True
        order[count] = <i32>v
        count += 1
        e, stop = indptr[v], indptr[v + 1]
        # Along a chain in row order, the next vertex is known before its entry has been loaded.
        while stop - e == 2 and indices[e] == v - 1 and indices[e + 1] == v + 1 and seen[v - 1] > seen[v + 1]:
            v += 1
            seen[v] = True
            order[count] = <i32>v
            count += 1
            e, stop = stop, indptr[v + 1]
        while stop - e <= 8:  # likewise wherever the first unseen neighbour is the next row
            while e < stop and seen[indices[e]]:
                e += 1
            if e == stop or indices[e] != v + 1 or stop - e == 1:
                break
            stack[depth], stack[depth + 1] = <offset>(e + 1), <offset>stop
            depth += 2
            v += 1
            seen[v] = True
            order[count] = <i32>v
            count += 1
            e, stop = stop, indptr[v + 1]
    return 0


def depth_first(row_starts, const i32[::1] indices):
    """The preorder of a depth-first search that always tries the lowest row first."""
    cdef Offsets indptr = offsets(row_starts)
    cdef i32 n = indptr.size - 1
    result = np.arange(n, dtype=np.int32) if indices.shape[0] == 0 else np.empty(n, np.int32)
    cdef i32[::1] order = result
    pairs = np.empty(2 * <i64>n, row_starts.dtype)
    cdef Offsets stack = offsets(pairs)
    cdef u8[::1] seen = np.zeros(n, np.uint8)
    if indices.shape[0]:
        with nogil:
            if indptr.int64:
                search(n, indptr.int64, &indices[0], &order[0], &seen[0], stack.int64)
            else:
                search(n, indptr.int32, &indices[0], &order[0], &seen[0], stack.int32)
    return result


def depth_first_parents(row_starts, const i32[::1] indices, const i32[::1] order):
    """The forest of a depth-first preorder: a vertex's parent is the last of its neighbours to come before it."""
    cdef Offsets indptr = offsets(row_starts)
    cdef i32 n = order.shape[0], v, latest
    cdef i64 e
    parents = np.empty(n, np.int32)
    positions = np.empty(n, np.int32)
    positions[np.asarray(order)] = np.arange(n, dtype=np.int32)
    cdef i32[::1] parent = parents, position = positions
    with nogil:
        for v in range(n):
            tick(v)
            latest = -1
            for e in range(indptr[v], indptr[v + 1]):
                latest = max(latest, choose(position[indices[e]] < position[v], position[indices[e]], -1))
            parent[v] = order[latest] if latest >= 0 else -1
    return parents


cdef struct Node:
    i32 degree
    i32 others  # the exclusive-or of the neighbours not yet peeled: the parent, once it is the only one
    i32 size  # the descendants peeled so far
    i32 offset  # from the parent's position, and in the end from the start


cdef enum:
    FAR = 128  # places ahead in the queue at which a vertex is fetched
    NEAR = 48  # and its parent


def preorder(i32 n, const i32[::1] a, const i32[::1] b, const i32[::1] roots, const i32[::1] component=None,
             u64 seed=0):
    """A preorder of the spanning forest with edges (a, b), and its parents. `roots` has a vertex of each tree.

    Leaves are peeled off in waves, and children are placed in the order peeled. Shallow subtrees thus come first,
    which keeps most children near their parent. If each vertex's tree is given in `component`, then row numbers play
    no part: the first wave is shuffled by `seed`, and each tree is rooted at a random leaf, so a path stays a path.
    """
    orders = np.empty(n, np.int32)
    parents = np.empty(n, np.int32)
    cdef i32[::1] order = orders, parent = parents
    cdef i32[::1] root = np.array(roots)
    cdef u8[::1] is_root = np.zeros(n, np.uint8)
    cdef i32[::1] queue = np.empty(n + 1, np.int32)
    cdef i32[:, ::1] storage = np.zeros((n + 1, 4), np.int32)
    cdef Node* node = <Node*>&storage[0, 0]
    cdef i32 m = a.shape[0], i, v, n_leaves = 0, tail = 0, start = 0
    cdef Random random = Random(seed ^ 0x5555555555555555ULL)  # not the stream that drew the tree
    with nogil:
        link(node, a, b)
        for v in range(n):
            queue[n_leaves] = v
            n_leaves += node[v].degree == 1
        if component is not None:
            shuffle(&queue[0], n_leaves, &random)
            for i in range(n_leaves if root.shape[0] > 1 else min(n_leaves, 1)):
                root[component[queue[i]]] = queue[i]

        # Roots are never peeled.
        for i in range(root.shape[0]):
            node[root[i]].degree += 2
            is_root[root[i]] = True
        for i in range(n_leaves):
            v = queue[i]
            queue[tail] = v
            tail += not is_root[v]

        peel(node, &queue[0], tail, m)
        for i in range(root.shape[0]):
            node[root[i]].offset = start
            start += node[root[i]].size + 1
        place_children(node, &queue[0], m)
        write_forest(node, is_root, order, parent)
    return orders, parents


cdef int link(Node* node, const i32[::1] a, const i32[::1] b) except -1 nogil:
    cdef i32 i
    for i in range(a.shape[0]):
        tick(i)
        node[a[i]].degree += 1
        node[b[i]].degree += 1
        node[a[i]].others ^= b[i]
        node[b[i]].others ^= a[i]
    return 0


cdef int peel(Node* node, i32* queue, i32 tail, i32 count) except -1 nogil:
    """From the leaves up: the size of each subtree, and its place among its siblings. `queue` has `tail` leaves."""
    cdef i32 i, v, up
    for i in range(count):
        tick(i)
        if i + FAR < tail:
            prefetch(&node[queue[i + FAR]])
            prefetch(&node[node[queue[i + NEAR]].others])
        v = queue[i]
        up = node[v].others
        node[v].offset = node[up].size + 1
        node[up].size += node[v].size + 1
        node[up].others ^= v
        node[up].degree -= 1
        queue[tail] = up
        tail += node[up].degree == 1
    return 0


cdef int place_children(Node* node, const i32* queue, i32 count) except -1 nogil:
    """From the roots down: each vertex's position."""
    cdef i32 i, v
    for i in range(count - 1, -1, -1):
        tick(i)
        if i >= FAR:
            prefetch(&node[queue[i - FAR]])
            prefetch(&node[node[queue[i - NEAR]].others])
        v = queue[i]
        node[v].offset += node[node[v].others].offset
    return 0


cdef int write_forest(const Node* node, const u8[::1] is_root, i32[::1] order, i32[::1] parent) except -1 nogil:
    cdef i32 v
    for v in range(order.shape[0]):
        tick(v)
        order[node[v].offset] = v
        parent[v] = choose(is_root[v], -1, node[v].others)
    return 0


cdef int shuffle(i32* items, i32 count, Random* random) except -1 nogil:
    """Fisher and Yates's."""
    cdef i32 i, j
    for i in range(1, count):
        tick(i)
        j = random.below(i + 1)
        items[i], items[j] = items[j], items[i]
    return 0


def wilson(row_starts, const i32[::1] indices, const double[::1] weights, const i32[::1] roots,
           u64 seed, i64 budget):
    """Each vertex's next hop to `roots` in a random spanning forest, by loop-erased walks; None after `budget` steps.

    A forest's probability is proportional to the product of its weights.
    """
    cdef Offsets indptr = offsets(row_starts)
    cdef i32 n = indptr.size - 1, start, v, degree
    cdef i64 e
    hops = np.full(n, -1, np.int32)
    cdef i32[::1] hop = hops
    cdef u8[::1] joined = np.zeros(n, np.uint8)
    cdef double[::1] running = None if weights is None else np.array(weights)  # totals along each row
    cdef double* row
    cdef Random random = Random(seed)
    with nogil:
        for e in range(roots.shape[0]):
            joined[roots[e]] = True
        if weights is not None:
            for v in range(n):
                for e in range(indptr[v] + 1, indptr[v + 1]):
                    running[e] += running[e - 1]
        for start in range(n):
            v = start
            while not joined[v] and budget > 0:
                tick(budget)
                budget -= 1
                degree = indptr[v + 1] - indptr[v]
                if weights is None:
                    e = random.below(degree)
                else:
                    row = &running[indptr[v]]
                    e = upper_bound(row, row + degree - 1, random.uniform() * row[degree - 1]) - row
                hop[v] = indices[indptr[v] + e]
                v = hop[v]
            if budget == 0:
                break
            v = start
            while not joined[v]:  # the last exit from each vertex leaves out the loops
                joined[v] = True
                v = hop[v]
    return hops if budget else None


def parent_weights(row_starts, const i32[::1] indices, const double[::1] weights, const i32[::1] parent):
    """The weight of the edge from each vertex to its parent, and 0 at a root."""
    cdef Offsets indptr = offsets(row_starts)
    result = np.zeros(parent.shape[0])
    cdef double[::1] weight = result
    cdef i32* row
    cdef i32 v, place
    with nogil:
        for v in range(parent.shape[0]):
            tick(v)
            if parent[v] >= 0:
                row = <i32*>&indices[indptr[v]]
                place = lower_bound(row, row + indptr[v + 1] - indptr[v], parent[v]) - row
                weight[v] = weights[indptr[v] + place]
    return result


def bottlenecks(const i32[::1] order, const i32[::1] parent, const double[::1] weight):
    """The least weight on the tree path from each vertex of a preorder to the one before it, and 0 at a root."""
    result = np.zeros(order.shape[0])
    cdef double[::1] least = result
    cdef i32 at, v
    with nogil:
        for at in range(order.shape[0]):
            tick(at)
            if parent[order[at]] >= 0:
                least[at] = weight[order[at]]
                v = order[at - 1]
                while v != parent[order[at]]:
                    least[at] = min(least[at], weight[v])
                    v = parent[v]
    return result


def series_resistances(const i32[::1] order, const i32[::1] parent, const double[::1] weight, double p,
                       const i32[::1] a, const i32[::1] b):
    """The p-resistance of the tree path between each pair, (sum of r^(1 / (p - 1)))^(p - 1). Pairs share a tree."""
    result = np.empty(a.shape[0])
    cdef double[::1] resistance = result
    cdef Ancestors forest
    cdef Series path
    cdef i64 i
    forest.reset(order.shape[0], 1 / (p - 1) if p > 1 else INFINITY)
    with nogil:
        for i in range(order.shape[0]):
            tick(i)
            forest.add(order[i], parent[order[i]], 1 / weight[order[i]])
        for i in range(a.shape[0]):
            tick(i)
            path = forest.between(a[i], b[i])
            resistance[i] = path.largest * pow(path.relative, p - 1)
    return result


def route(i32 root, const i32[::1] a, const i32[::1] b, const i32[::1] tree, double[::1] surplus, double[::1] flow):
    """Carry each vertex's `surplus` to `root`, the last vertex, over the edges `tree`. `flow` runs from a to b."""
    cdef i32[::1] degree = np.zeros(root + 1, np.int32)
    cdef i32[::1] edges = np.zeros(root + 1, np.int32)  # the exclusive-or of the numbers of a vertex's edges
    cdef i32 i, e, v, up
    with nogil:
        for i in range(tree.shape[0]):
            tick(i)
            e = tree[i]
            degree[a[e]] += 1
            degree[b[e]] += 1
            edges[a[e]] ^= e
            edges[b[e]] ^= e
        for i in range(root):
            tick(i)
            v = i
            while v != root and degree[v] == 1:  # a leaf, so `edges` names its one edge
                e = edges[v]
                up = a[e] ^ b[e] ^ v
                flow[e] += surplus[v] if v == a[e] else -surplus[v]
                surplus[up] += surplus[v]
                degree[v] = 0
                degree[up] -= 1
                edges[up] ^= e
                v = up
