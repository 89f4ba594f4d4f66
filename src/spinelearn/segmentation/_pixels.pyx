"""The graph of an image's open pixels, in which each is joined to the next along every axis.

Contract: `weights[a, p]` joins pixel p to pixel p + `strides[a]`, and is 0 where that would leave the image. Strides do
not rise. `rank` numbers the open pixels in order, and is `SEED` or `MASKED` elsewhere. The CSR is then canonical.

Invariant: each edge between an open pixel and a seed is listed once, apart from the CSR. No masked pixel has an edge.

Source: Grady (2006), "Random walks for image segmentation".
"""

import numpy as np

from spinelearn._utils._common cimport Offsets, i32, i64, offsets, tick

from spinelearn._utils.arrays import offset_type

cpdef enum:
    SEED = -1
    MASKED = -2


def split_edges(const double[:, ::1] weights, const i64[::1] strides, const i32[::1] rank, i64 n_open):
    """(indptr, indices, weights) among the open pixels, and (rank, seed's pixel, weight) of their edges to seeds."""
    cdef i64 n_axes = strides.shape[0], n = rank.shape[0]
    cdef i64 room = 2 * n_axes * n_open, border_room = 2 * n_axes * min(n_open, n - n_open)
    inner = np.zeros(n_open + 1, offset_type(room)), np.empty(room, np.int32), np.empty(room)
    border = np.empty(border_room, np.int32), np.empty(border_room, np.int32), np.empty(border_room)
    cdef Offsets indptr = offsets(inner[0])
    cdef i32[::1] indices = inner[1], border_row = border[0], border_seed = border[1]
    cdef double[::1] inner_weight = inner[2], border_weight = border[2]
    cdef i64 pixel, other, side, axis, n_inner = 0, n_border = 0
    cdef double weight
    with nogil:
        for pixel in range(n):
            tick(pixel)
            if rank[pixel] < 0:
                continue
            for side in range(2 * n_axes):  # in rising order of the neighbours
                axis = side if side < n_axes else 2 * n_axes - 1 - side
                other = pixel - strides[axis] if side < n_axes else pixel + strides[axis]
                weight = weights[axis, min(pixel, other)] if 0 <= other < n else 0
                if weight == 0 or rank[other] == MASKED:
                    continue
                if rank[other] == SEED:
                    border_row[n_border] = rank[pixel]
                    border_seed[n_border] = other
                    border_weight[n_border] = weight
                    n_border += 1
                else:
                    indices[n_inner] = rank[other]
                    inner_weight[n_inner] = weight
                    n_inner += 1
            indptr.set(rank[pixel] + 1, n_inner)
    return (inner[0], inner[1][:n_inner], inner[2][:n_inner]), tuple([part[:n_border].copy() for part in border])
