"""The diagonal of a connected graph's Laplacian pseudoinverse, in units of its largest weight."""

import itertools

import numpy as np
from scipy.linalg import lapack

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.native import native_call
from spinelearn.graph.core import Graph, hops_from
from spinelearn.solvers.laplacian.engine import Accuracy, Engine
from spinelearn.solvers.laplacian.green import block_size, green_columns

DENSE_GAIN = 200  # what a solve spends on an entry, over what a dense factor spends on each of its n³ steps
ROW_COST = 20  # of a solve, in entries
BLOCK_COST = 8  # of a block among others, over that of a lone one
LEAST_BLOCK = 64  # vertices, below which a block's time goes to the interpreter
THREADED_BLOCK = 2500  # vertices, below which NumPy's and SciPy's idle BLAS threads cost more than they gain
MOST_DENSE = 12_000**2  # entries, which take 1.1 GiB
LEAST_PIVOT = 1e-6  # as a share of its diagonal entry: a smaller one has lost too many digits


def pseudoinverse_diagonal(graph: Graph, engine: Engine) -> Floats:
    """By dense factors, during each of which Ctrl-C waits, or by a solve for each vertex: whichever is quicker."""
    n = graph.n_vertices
    blocks = _blocks(graph)
    sizes = np.array([len(block) for block in blocks], float)
    steps = BLOCK_COST * (sizes**3).sum()
    entries = 2 * (sizes**2).sum()
    if steps > n**3:
        blocks = [np.concatenate(blocks)]
        steps = n**3
        entries = n**2
    if entries <= MOST_DENSE and steps < DENSE_GAIN * n * (len(graph.indices) + ROW_COST * n):
        ground = int(graph.degrees.argmax())
        with native_call(1 if max(map(len, blocks)) < THREADED_BLOCK else None):
            grounded = _grounded_diagonal(graph, blocks, ground)
        if grounded is not None:
            resistances = grounded - grounded[ground]  # R(v, g) = G[v, v] + G[g, g] - 2 G[v, g]
            column = green_columns(engine, np.array([ground]), Accuracy(error=1e-12))[:, 0]
            return resistances + 2 * column - column[ground]
    engine.factor()
    diagonal = np.empty(n)
    width = block_size(engine)
    for start in range(0, n, width):
        rows = np.arange(start, min(start + width, n))
        diagonal[rows] = green_columns(engine, rows, Accuracy(error=1e-8))[rows, rows - start]
    return diagonal


def _blocks(graph: Graph) -> list[Array]:
    """The vertices by their hops from an outlying one, cut so that edges join only blocks that are adjacent."""
    outlier = int(hops_from(graph, 0).argmax())
    hops = hops_from(graph, outlier).astype(np.int64)
    level_ends = np.bincount(hops).cumsum()
    _, first_of_stretch = np.unique(level_ends // LEAST_BLOCK, return_index=True)
    cuts = level_ends[first_of_stretch[1:]]
    return np.split(np.argsort(hops, kind="stable"), cuts[cuts < graph.n_vertices])


def _grounded_diagonal(graph: Graph, blocks: list[Array], ground: int) -> Floats | None:
    """The diagonal of the Laplacian's inverse once the vertex `ground` leaks, or None if rounding would spoil it.

    The matrix is block tridiagonal. Eliminating the blocks in turn leaves Schur complements, whose inverses are F'F
    for triangular F. Going back, a block of the inverse is F'F + T' (the next block) T, where T is the weights between
    the two times F'F.
    """
    order = np.concatenate(blocks)
    weights = graph.adjacency[order][:, order] / graph.unit
    entries = graph.degrees[order] / graph.unit  # of the matrix's diagonal
    entries[order == ground] *= 2
    bounds = [0, *itertools.accumulate(map(len, blocks))]
    spans = [slice(start, stop) for start, stop in itertools.pairwise(bounds)]

    factors: list[Floats] = []
    transfers: list[Floats] = []
    for i, span in enumerate(spans):
        schur = (-weights[span, span]).toarray().T  # LAPACK works in place on columns
        np.fill_diagonal(schur, entries[span])
        if i:
            coupling = weights[span, spans[i - 1]] @ factors[-1].T
            schur -= coupling @ coupling.T
            transfers.append(coupling @ factors[-1])
        factor, failed = lapack.dpotrf(schur, lower=True, overwrite_a=True)
        if failed or (factor.diagonal() ** 2 < LEAST_PIVOT * entries[span]).any():
            return None
        factors.append(lapack.dtrtri(factor, lower=True, overwrite_c=True)[0])

    diagonal = np.empty(graph.n_vertices)
    last = factors.pop()
    diagonal[blocks[-1]] = np.einsum("ij,ij->j", last, last)
    if factors:
        inverse = last.T @ last
        for block, factor, transfer in reversed(list(zip(blocks, factors, transfers))):
            inverse = factor.T @ factor + transfer.T @ inverse @ transfer
            diagonal[block] = inverse.diagonal()
    return diagonal
