"""Any learner as a River classifier."""

from typing import Any

from spinelearn._utils.checks import optional_module
from spinelearn.learners.methods import make_learner

_Classifier: Any = optional_module("river.base", "river", "the River adapter").Classifier


class VertexClassifier(_Classifier):
    """An example is `{key: vertex}`, or the vertex itself. `params` is a dict of parameters for `method`.

    >>> from spinelearn import generators
    >>> model = VertexClassifier(generators.path(4)[0], "spine")
    >>> model.learn_one({"vertex": 0}, "a")
    >>> model.predict_one({"vertex": 2})
    'a'
    """

    def __init__(
        self, graph: Any, method: str = "committee", key: Any = "vertex", params: dict[str, Any] | None = None
    ) -> None:
        self.learner = make_learner(graph, method, **(params or {}))
        self.graph, self.method, self.key, self.params = self.learner.graph, method, key, params

    @property
    def _multiclass(self) -> bool:
        return True

    def _vertex(self, x: Any) -> Any:
        if isinstance(x, dict) and self.key not in x:
            raise ValueError(f"the example has no feature {self.key!r}, only {list(x)}: name its vertex with key=")
        return x[self.key] if isinstance(x, dict) else x

    def learn_one(self, x: Any, y: Any) -> None:
        self.learner.learn_one(self._vertex(x), y)

    def predict_one(self, x: Any) -> Any:
        return self.learner.predict_one(self._vertex(x))

    def predict_proba_one(self, x: Any) -> dict[Any, float]:
        """The learner's probabilities; for one that has none, 1 for its prediction."""
        if self.learner.traits.probabilities:
            return self.learner.predict_proba_one(self._vertex(x))
        guess = self.predict_one(x)
        return {} if guess is None else {label: float(label == guess) for label in self.learner.classes.tolist()}
