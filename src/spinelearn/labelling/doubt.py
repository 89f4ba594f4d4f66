"""How likely each given label is to be wrong, judged by all the others."""

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.graph.core import Graph
from spinelearn.labelling.diffusion import Diffusion

PROBES = 64


def doubts(graph: Graph, rows: Rows, classes: Array, seed: int, threads: int) -> Floats:
    """For each label, the share of the other labels' votes that its class does not get."""
    diffusion = Diffusion(graph, 0.1, threads)
    group = np.random.default_rng(seed).permutation(len(rows)) % PROBES
    sources = np.zeros((graph.n_vertices, PROBES + classes.max() + 1))
    sources[rows, group] = 1
    sources[rows, PROBES + classes] = 1
    potentials = diffusion.potentials(sources, 1e-6)[rows]
    each = np.arange(len(rows))
    votes = potentials[:, PROBES:]
    votes[each, classes] -= potentials[each, group]
    votes = np.maximum(votes, 0) + 1e-9
    return 1 - votes[each, classes] / votes.sum(axis=1)
