"""Predict the labels of a graph's vertices from the few that are known, in a batch or online."""

from spinelearn import bounds
from spinelearn.graph import generators
from spinelearn.graph.core import Graph
from spinelearn.graph.cuts import cut
from spinelearn.graph.files.read import read_graph, read_labels
from spinelearn.graph.neighbors import knn_graph, radius_graph
from spinelearn.learners.base import Learner, Traits
from spinelearn.learners.committee import Committee
from spinelearn.learners.methods import METHODS, label, make_learner
from spinelearn.learners.noisy_spine import NoisySpine
from spinelearn.learners.results import Prediction, Trials
from spinelearn.learners.spine import Spine
from spinelearn.trees.spanning import linearize

__version__ = "0.1.0"

__all__ = [
    "METHODS",
    "Committee",
    "Graph",
    "Learner",
    "NoisySpine",
    "Prediction",
    "Spine",
    "Traits",
    "Trials",
    "bounds",
    "cut",
    "generators",
    "knn_graph",
    "label",
    "linearize",
    "make_learner",
    "radius_graph",
    "read_graph",
    "read_labels",
]
