"""Any learner as a River classifier."""

from collections.abc import Mapping
from typing import Any

from spinelearn._utils.checks import optional_module
from spinelearn.graph.core import Graph
from spinelearn.learners.methods import make_learner

__all__ = ["VertexClassifier"]

_Classifier: Any = optional_module("river.base", "river", "the River adapter").Classifier


class VertexClassifier(_Classifier):
    """Classify the vertices of a graph, which may grow, in River's protocol.

    An example is ``{key: vertex}``, or the vertex itself. To add a vertex, give its edges too:
    ``{key: vertex, edges_key: neighbours}``, where the neighbours are a list of ids or a mapping from id to weight.
    River shows each example twice, to predict and then to learn, and its edges are added once.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes, default=None
        The graph to start from. None is an empty one.
    method : str, default="committee"
        A key of `METHODS`.
    key : hashable, default="vertex"
        The feature that names the vertex.
    params : dict, default=None
        The parameters of `method`.
    edges_key : hashable, default="edges"
        The feature that holds the vertex's new edges.

    Attributes
    ----------
    learner : Learner
        The learner behind the classifier. Its `graph` is the grown one.

    Examples
    --------
    >>> from spinelearn.river import VertexClassifier
    >>> model = VertexClassifier()
    >>> model.learn_one({"vertex": "ann", "edges": []}, "red")
    >>> model.predict_one({"vertex": "bo", "edges": ["ann"]})
    'red'
    """

    def __init__(
        self,
        graph: Any = None,
        method: str = "committee",
        key: Any = "vertex",
        params: dict[str, Any] | None = None,
        edges_key: Any = "edges",
    ) -> None:
        self.learner = make_learner(Graph.from_edges([], []) if graph is None else graph, method, **(params or {}))
        self.graph = self.learner.graph
        self.method = method
        self.key = key
        self.params = params
        self.edges_key = edges_key
        self._awaiting_label: dict[Any, dict[Any, Any]] = {}  # by vertex: the weights that a prediction has added

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: Any, y: Any) -> None:
        """Add the example's edges, and reveal its label.

        Parameters
        ----------
        x : dict or hashable
            The example.
        y : hashable
            Its label.
        """
        vertex = self._arrive(x)
        self.learner.learn_one(vertex, y)
        self._awaiting_label.pop(vertex, None)

    def predict_one(self, x: Any) -> Any:
        """Add the example's edges, and predict its label.

        Parameters
        ----------
        x : dict or hashable
            The example.

        Returns
        -------
        hashable or None
            The label, or None while no label can reach the vertex.
        """
        return self.learner.predict_one(self._arrive(x))

    def predict_proba_one(self, x: Any) -> dict[Any, float]:
        """Add the example's edges, and give the probability of each class.

        Parameters
        ----------
        x : dict or hashable
            The example.

        Returns
        -------
        dict
            The learner's probabilities; for one that has none, 1 for its prediction. Empty while there is none.
        """
        if self.learner.traits.probabilities:
            return self.learner.predict_proba_one(self._arrive(x))
        guess = self.predict_one(x)
        return {} if guess is None else {label: float(label == guess) for label in self.learner.classes.tolist()}

    def _arrive(self, x: Any) -> Any:
        """The example's vertex, once its edges are in the graph."""
        if not isinstance(x, dict):
            return x
        if self.key not in x:
            raise ValueError(f"the example has no feature {self.key!r}, only {list(x)}: name its vertex with key=")
        vertex = x[self.key]
        edges = x.get(self.edges_key)
        if isinstance(edges, Mapping):
            if self._awaiting_label.get(vertex) != edges:
                self.learner.add_edges([vertex] * len(edges), list(edges), list(edges.values()), vertices=[vertex])
                self._awaiting_label[vertex] = dict(edges)
        elif edges is not None:
            neighbours = [edges] if isinstance(edges, str) or not hasattr(edges, "__iter__") else list(edges)
            self.learner.add_edges([vertex] * len(neighbours), neighbours, vertices=[vertex])
        return vertex
