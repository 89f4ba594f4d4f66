"""Predict the labels of a graph's vertices from the few that are known, in a batch or online."""

from spinelearn import bounds, kernels
from spinelearn.graph import generators
from spinelearn.graph.core import Graph
from spinelearn.graph.cuts import conductance, cut, ratio_cut, sparsity
from spinelearn.graph.files.read import read_graph, read_labels
from spinelearn.graph.neighbors import knn_graph, radius_graph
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
from spinelearn.storage import load, save
from spinelearn.trees.spanning import linearize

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
