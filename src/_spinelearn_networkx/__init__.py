"""What networkx reads about the backend on every `import networkx`. It lies outside spinelearn, to import nothing."""

_LABELS = "Solved to convergence, whatever `max_iter` is."
_CUTS = "Declines a `flow_func` that is not networkx's, and its options."
_SPECTRUM = "One solver serves every `method`."
_NOTES = {
    "harmonic_function": _LABELS,
    "local_and_global_consistency": _LABELS,
    "resistance_distance": "One sparse solve for a pair of nodes.",
    "effective_graph_resistance": "Needs no dense matrix on a large graph.",
    "current_flow_closeness_centrality": "One solver serves every `solver` and `dtype`.",
    "random_spanning_tree": "The distribution is the same, but a seed gives another tree.",
    "minimum_cut": _CUTS,
    "minimum_cut_value": _CUTS,
    "algebraic_connectivity": _SPECTRUM,
    "fiedler_vector": _SPECTRUM,
}


def backend_info() -> dict[str, object]:
    """The backend's name, and a note for the docstring of each of its functions."""
    return {
        "backend_name": "spinelearn",
        "project": "spinelearn",
        "package": "spinelearn",
        "short_summary": "Compiled Laplacian solves, cuts and random trees.",
        "functions": {name: {"additional_docs": note} for name, note in _NOTES.items()},
    }
