"""Predict the labels of a graph's vertices from the few that are known, in a batch or online."""

from importlib import import_module
from typing import TYPE_CHECKING

from spinelearn import bounds, kernels
from spinelearn.graph import generators
from spinelearn.graph.core import Graph
from spinelearn.graph.cuts import conductance, cut, ratio_cut, sparsity
from spinelearn.learners.auto import Auto
from spinelearn.learners.base import Learner, Traits
from spinelearn.learners.committee import Committee
from spinelearn.learners.consistency import Consistency
from spinelearn.learners.gaussian_field import GaussianField
from spinelearn.learners.harmonic import Harmonic, SupportTree
from spinelearn.learners.methods import METHODS, label, make_learner
from spinelearn.learners.mincut import MinCut
from spinelearn.learners.noisy_spine import NoisySpine
from spinelearn.learners.p_projection import PProjection
from spinelearn.learners.p_seminorm import PSeminorm
from spinelearn.learners.perceptron import Perceptron
from spinelearn.learners.poisson import Poisson
from spinelearn.learners.pounce import Pounce
from spinelearn.learners.regularized import Regularized
from spinelearn.learners.results import Prediction, Trials
from spinelearn.learners.seminorm import Seminorm
from spinelearn.learners.shazoo import Shazoo
from spinelearn.learners.spectral import SpectralTransducer
from spinelearn.learners.spine import Spine
from spinelearn.solvers.engine import ConvergenceError
from spinelearn.solvers.interpolation import Interpolation, interpolate
from spinelearn.solvers.laplacian import LaplacianSolver
from spinelearn.solvers.matrix_map import interpolate_seminorm
from spinelearn.solvers.paths import wide_distance
from spinelearn.solvers.resistance import resistance, resistance_bound, resistance_diameter
from spinelearn.trees.spanning import linearize

# No learner needs these, so they load on first use, which keeps `import spinelearn` quick.
_ON_DEMAND = {
    "knn_graph": "graph.neighbors",
    "radius_graph": "graph.neighbors",
    "read_graph": "graph.files.read",
    "read_labels": "graph.files.read",
    "load": "storage",
    "save": "storage",
}

if TYPE_CHECKING:
    from spinelearn.graph.files.read import read_graph, read_labels
    from spinelearn.graph.neighbors import knn_graph, radius_graph
    from spinelearn.storage import load, save
else:

    def __getattr__(name: str) -> object:
        if name not in _ON_DEMAND:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_ON_DEMAND[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_ON_DEMAND})


__version__ = "0.1.0"

__all__ = [
    "METHODS",
    "Auto",
    "Committee",
    "Consistency",
    "ConvergenceError",
    "GaussianField",
    "Graph",
    "Harmonic",
    "Interpolation",
    "LaplacianSolver",
    "Learner",
    "MinCut",
    "NoisySpine",
    "PProjection",
    "PSeminorm",
    "Perceptron",
    "Poisson",
    "Pounce",
    "Prediction",
    "Regularized",
    "Seminorm",
    "Shazoo",
    "SpectralTransducer",
    "Spine",
    "SupportTree",
    "Traits",
    "Trials",
    "bounds",
    "conductance",
    "cut",
    "generators",
    "interpolate",
    "interpolate_seminorm",
    "kernels",
    "knn_graph",
    "label",
    "linearize",
    "load",
    "make_learner",
    "radius_graph",
    "ratio_cut",
    "read_graph",
    "read_labels",
    "resistance",
    "resistance_bound",
    "resistance_diameter",
    "save",
    "sparsity",
    "wide_distance",
]
