"""The networkx backend. networkx loads it by an entry point, and calls these names; users call networkx."""

from spinelearn.networkx_backend.classification import harmonic_function, local_and_global_consistency
from spinelearn.networkx_backend.cuts import minimum_cut, minimum_cut_value
from spinelearn.networkx_backend.protocol import convert_from_nx, convert_to_nx, on_start_tests
from spinelearn.networkx_backend.resistance import (
    current_flow_closeness_centrality,
    effective_graph_resistance,
    resistance_distance,
)
from spinelearn.networkx_backend.spectrum import algebraic_connectivity, fiedler_vector
from spinelearn.networkx_backend.trees import random_spanning_tree

__all__ = [
    "algebraic_connectivity",
    "convert_from_nx",
    "convert_to_nx",
    "current_flow_closeness_centrality",
    "effective_graph_resistance",
    "fiedler_vector",
    "harmonic_function",
    "local_and_global_consistency",
    "minimum_cut",
    "minimum_cut_value",
    "on_start_tests",
    "random_spanning_tree",
    "resistance_distance",
]
