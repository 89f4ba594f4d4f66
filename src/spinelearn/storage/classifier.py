"""A fitted `GraphClassifier` as a document and arrays.

The file has the training table as it was given, and the fit's results. Its encoding and search index are made again.
"""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from spinelearn._utils.arrays import Array
from spinelearn.graph.core import Graph
from spinelearn.learners.auto import inputs
from spinelearn.learners.base.saved import Saved, State
from spinelearn.semi_supervised.classifier import GraphClassifier
from spinelearn.storage import values

_NAMES = ("classes_", "transduction_", "feature_names_in_")  # arrays of any type


def contents(model: Any) -> tuple[Graph, Any, dict[str, Array]]:
    """The graph, the document and the arrays of `model`."""
    check_is_fitted(model)
    table = model._given
    names = {name: getattr(model, name) for name in _NAMES if hasattr(model, name)}
    document = {
        "params": model.get_params(),
        "names": {name: [array.dtype.str, array.tolist()] for name, array in names.items()},
        "columns": list(table) if isinstance(table, dict) else None,
    }
    arrays = inputs.arrays_of(inputs.checked_features(model.graph_.ids, table))
    arrays |= {"distributions": model.label_distributions_, "frequencies": model.class_frequencies_}
    return model.graph_, values.encode(document), arrays


def restored(graph: Graph, document: Any, arrays: dict[str, Array]) -> GraphClassifier:
    """The classifier whose `contents` these are."""
    document = values.decode(document)
    saved = Saved(State(graph, {}, [], arrays), GraphClassifier.__name__)
    table = inputs.saved_features(saved)
    if document["columns"] is not None:
        table = dict(zip(document["columns"], table.values(), strict=True))
    elif isinstance(table, dict):  # a matrix of objects
        table = np.column_stack([column.astype(object) for column in table.values()])
    model = GraphClassifier(**document["params"])
    model.X_ = model._points(table, reset=True)
    model._search = model._search_in(model.X_)
    if isinstance(table, dict):
        model.n_features_in_ = len(table)
    for name in document["names"].keys() & _NAMES:
        dtype, items = document["names"][name]
        setattr(model, name, np.array(items, dtype))
    k = len(model.classes_)
    model.label_distributions_ = saved.array("distributions", np.float64, (graph.n_vertices, k))
    model.class_frequencies_ = saved.array("frequencies", np.float64, (k,))
    model.graph_ = graph
    model.n_iter_ = 1
    return model
