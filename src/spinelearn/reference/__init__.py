"""Pure-Python twins of the kernels, short enough to check against the thesis by eye, behind the same interface."""

from spinelearn.reference.comb import NoisySpine
from spinelearn.reference.harmonic import Harmonic
from spinelearn.reference.laplacian import LaplacianSolver
from spinelearn.reference.spine import Committee, Spine
from spinelearn.reference.trees import linearize

__all__ = ["Committee", "Harmonic", "LaplacianSolver", "NoisySpine", "Spine", "linearize"]
