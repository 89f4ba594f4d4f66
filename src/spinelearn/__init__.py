"""Predict the labels of a graph's vertices from the few that are known, in a batch or online."""

from importlib import import_module
from typing import TYPE_CHECKING

from spinelearn import bounds, kernels
from spinelearn.graph import generators
from spinelearn.graph.core import Graph
from spinelearn.graph.cuts import conductance, cut, ratio_cut, sparsity, volume_ratio_cut
from spinelearn.labelling.audit import Audit, Certificate
from spinelearn.labelling.ranking import Ranking, rank
from spinelearn.learners.auto.auto import Auto
from spinelearn.learners.base.learner import Learner
from spinelearn.learners.base.results import Prediction, Trials
from spinelearn.learners.base.scored import ScoredLearner
from spinelearn.learners.base.traits import Traits
from spinelearn.learners.laplacian.consistency import Consistency
from spinelearn.learners.laplacian.gaussian_field import GaussianField
from spinelearn.learners.laplacian.harmonic import Harmonic
from spinelearn.learners.laplacian.poisson import Poisson
from spinelearn.learners.laplacian.poisson_mbo import PoissonMBO
from spinelearn.learners.laplacian.regularized import Regularized
from spinelearn.learners.laplacian.spectral import SpectralTransducer
from spinelearn.learners.laplacian.support_tree import SupportTree
from spinelearn.learners.methods import METHODS, label, make_learner
from spinelearn.learners.mistake_driven.p_projection import PProjection
from spinelearn.learners.mistake_driven.perceptron import Perceptron
from spinelearn.learners.mistake_driven.pounce import Pounce
from spinelearn.learners.seminorm.mincut import MinCut
from spinelearn.learners.seminorm.p_seminorm import PSeminorm
from spinelearn.learners.seminorm.seminorm import Seminorm
from spinelearn.learners.spines.committee import Committee
from spinelearn.learners.spines.noisy_spine import NoisySpine
from spinelearn.learners.spines.shazoo import Shazoo
from spinelearn.learners.spines.spine import Spine
from spinelearn.solvers.flow.paths import wide_distance
from spinelearn.solvers.laplacian.engine import ConvergenceError
from spinelearn.solvers.laplacian.solver import LaplacianSolver
from spinelearn.solvers.plaplace.interpolation import Interpolation, interpolate
from spinelearn.solvers.plaplace.matrix_map import interpolate_seminorm
from spinelearn.solvers.resistance.p_resistance import resistance, resistance_bound, resistance_diameter
from spinelearn.trees.spanning import linearize

# No learner needs these, so they load on first use, which keeps `import spinelearn` quick.
_ON_DEMAND = {
    "knn_graph": "graph.neighbors.graphs",
    "radius_graph": "graph.neighbors.graphs",
    "read_graph": "io.read",
    "read_labels": "io.read",
    "build_graph_file": "storage",
    "load": "storage",
    "save": "storage",
}

if TYPE_CHECKING:
    from spinelearn.graph.neighbors.graphs import knn_graph, radius_graph
    from spinelearn.io.read import read_graph, read_labels
    from spinelearn.storage import build_graph_file, load, save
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
    "Audit",
    "Auto",
    "Certificate",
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
    "PoissonMBO",
    "Pounce",
    "Prediction",
    "Ranking",
    "Regularized",
    "ScoredLearner",
    "Seminorm",
    "Shazoo",
    "SpectralTransducer",
    "Spine",
    "SupportTree",
    "Traits",
    "Trials",
    "bounds",
    "build_graph_file",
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
    "rank",
    "ratio_cut",
    "read_graph",
    "read_labels",
    "resistance",
    "resistance_bound",
    "resistance_diameter",
    "save",
    "sparsity",
    "volume_ratio_cut",
    "wide_distance",
]
