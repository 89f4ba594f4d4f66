"""Pure-Python twins of the kernels, short enough to check against the thesis by eye, behind the same interface."""

from spinelearn.reference.comb import NoisySpine
from spinelearn.reference.growth import local_vote
from spinelearn.reference.harmonic import Harmonic
from spinelearn.reference.interpolation import interpolate
from spinelearn.reference.laplacian import LaplacianSolver
from spinelearn.reference.mincut import MinCut, minimum_cut
from spinelearn.reference.neighbors import nearest_neighbors
from spinelearn.reference.paths import distances
from spinelearn.reference.shazoo import Shazoo
from spinelearn.reference.spine import Committee, Spine
from spinelearn.reference.svm import svm_dual
from spinelearn.reference.trees import linearize

__all__ = [
    "Committee",
    "Harmonic",
    "LaplacianSolver",
    "MinCut",
    "NoisySpine",
    "Shazoo",
    "Spine",
    "distances",
    "interpolate",
    "linearize",
    "local_vote",
    "minimum_cut",
    "nearest_neighbors",
    "svm_dual",
]
