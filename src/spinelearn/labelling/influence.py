"""How much each labelled vertex counts at one other vertex, for the methods that are linear in their labels.

The Green's function is symmetric, so one solve with a source at that vertex gives the weight of every label. Each
function takes the `known` rows of the vertex's component, and returns a weight for each, up to a common factor.
"""

import numpy as np

from spinelearn._utils.arrays import Floats, Rows
from spinelearn.graph.core import Graph
from spinelearn.solvers.laplacian import multiscale
from spinelearn.solvers.laplacian.dirichlet import Dirichlet, reach_of
from spinelearn.solvers.laplacian.engine import Accuracy, Engine
from spinelearn.solvers.laplacian.sddm import SDDM
from spinelearn.solvers.laplacian.spreading import SOLVED, TRUSTED

ACCURATE = Accuracy(error=1e-12, entrywise=True)
BLOCK = 64  # labels that are extended at once, where each needs a column


def hitting_chances(graph: Graph, known: Rows, row: int, threads: int) -> Floats:
    """The chance that a random walk from `row` meets each label before any other."""
    if row in known:
        return (known == row).astype(np.float64)
    if multiscale.is_multiscale(graph):  # only extensions of bounded values stay accurate there
        logs = np.log(graph.adjacency.data)
        blocks = np.array_split(known, len(known) // BLOCK + 1)
        indicators = ((known[:, None] == block).astype(np.float64) for block in blocks)
        return np.concatenate([multiscale.extend(graph, logs, known, each, threads)[0][row] for each in indicators])
    problem = Dirichlet(SDDM.of(graph), known, reach_of(graph.components.of, known), threads)
    potentials = np.zeros(graph.n_vertices)
    potentials[problem.free] = problem.engine.solve(_unit_source(problem.free == row), ACCURATE)[:, 0]
    return graph.adjacency[known] @ potentials  # the current that leaves by each label


def poisson_weights(graph: Graph, known: Rows, row: int, threads: int) -> Floats:
    """Each label's potential above the lowest label's, when a current enters at `row` and leaves by degree."""
    degrees = np.where(graph.components.of == graph.components.of[row], graph.degrees, 0)
    sources = -degrees / (degrees.sum() or 1)
    sources[row] = 0
    sources[row] = -sources.sum()
    potentials = Engine(SDDM.of(graph), threads).solve(sources[:, None], ACCURATE)[known, 0]
    weights = potentials - potentials.min()
    all_equal = weights.max() <= 1e-9 * np.abs(potentials).max()
    return np.ones(len(known)) if all_equal else weights


def spreading_weights(graph: Graph, known: Rows, row: int, alpha: float, threads: int) -> Floats:
    """The entries of (I - alpha D^-½ W D^-½)⁻¹ between `row` and each label.

    They fall by a constant factor with each hop. If all are too small for a solve to resolve, the vertices that it did
    resolve become the boundary of another.
    """
    if graph.degrees[row] == 0:
        return np.ones(len(known))
    degrees = graph.degrees / graph.unit
    matrix = SDDM.of(graph, (1 - alpha) / alpha * degrees)
    free = np.flatnonzero(graph.components.of == graph.components.of[row]).astype(np.int32)
    sources = _unit_source(free == row)
    while True:
        part = matrix.restricted(free, threads)
        potentials = Engine(part, threads).solve(sources / sources.max(), SOLVED)
        potentials /= potentials.max()
        at_labels = potentials[free.searchsorted(known), 0]
        if at_labels.max() >= TRUSTED:
            return at_labels * np.sqrt(degrees[known])
        resolved = potentials[:, 0] >= TRUSTED
        boundary = free[resolved]
        free = free[~resolved]
        sources = matrix.inflow(matrix.ranks(free), len(free), boundary, potentials[resolved])


def _unit_source(is_source: np.ndarray) -> Floats:
    return is_source[:, None].astype(np.float64)
