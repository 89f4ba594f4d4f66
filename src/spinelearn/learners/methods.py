"""Learners by name, and batch labelling in one call."""

import inspect
import warnings
from functools import cache
from typing import Any

from spinelearn._utils.arrays import plain
from spinelearn._utils.checks import option
from spinelearn.learners.auto.auto import Auto
from spinelearn.learners.base.learner import Learner
from spinelearn.learners.base.results import Prediction
from spinelearn.learners.laplacian.consistency import Consistency
from spinelearn.learners.laplacian.gaussian_field import GaussianField
from spinelearn.learners.laplacian.harmonic import Harmonic
from spinelearn.learners.laplacian.poisson import Poisson
from spinelearn.learners.laplacian.poisson_mbo import PoissonMBO
from spinelearn.learners.laplacian.regularized import Regularized
from spinelearn.learners.laplacian.spectral import SpectralTransducer
from spinelearn.learners.laplacian.support_tree import SupportTree
from spinelearn.learners.mistake_driven.p_projection import PProjection
from spinelearn.learners.mistake_driven.perceptron import Perceptron
from spinelearn.learners.mistake_driven.pounce import Pounce
from spinelearn.learners.seminorm.mincut import MinCut
from spinelearn.learners.seminorm.p_seminorm import PSeminorm
from spinelearn.learners.spines.committee import Committee
from spinelearn.learners.spines.noisy_spine import NoisySpine
from spinelearn.learners.spines.shazoo import Shazoo
from spinelearn.learners.spines.spine import Spine

LEARNERS: tuple[type[Learner], ...] = (
    Auto,
    Committee,
    Spine,
    NoisySpine,
    Harmonic,
    SupportTree,
    Poisson,
    PoissonMBO,
    Regularized,
    Consistency,
    GaussianField,
    SpectralTransducer,
    Perceptron,
    Pounce,
    PSeminorm,
    PProjection,
    MinCut,
    Shazoo,
)
METHODS = {learner.method: learner for learner in LEARNERS}
DEFAULT_METHOD = "auto"


_signature = cache(inspect.signature)


def parameters(method: str) -> dict[str, Any]:
    """The parameters of `method`, with their defaults."""
    signature = _signature(METHODS[option("method", method, METHODS)].__init__)
    return {name: parameter.default for name, parameter in list(signature.parameters.items())[2:]}


def make_learner(graph: Any, method: str = DEFAULT_METHOD, **params: Any) -> Learner:
    """Build the learner that a name stands for.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        The vertices to label, and their similarities.
    method : str, default="auto"
        A key of `METHODS`.
    **params
        The method's parameters. `seed` and `n_jobs` are dropped for a method that has no use for them.

    Returns
    -------
    Learner
        A learner that knows no label yet.

    Raises
    ------
    ValueError
        If there is no such method, or a parameter is out of range.
    TypeError
        If the method has no such parameter.

    Examples
    --------
    >>> import spinelearn as sl
    >>> sl.make_learner(sl.generators.path(3)[0], "consistency", alpha=0.5).params["alpha"]
    0.5
    """
    learner = METHODS[option("method", method, METHODS)]
    known = parameters(method) if params else {}
    for name in params.keys() - known.keys() - {"seed", "n_jobs"}:
        raise TypeError(f"method {method!r} has no parameter {name!r}; it takes {', '.join(known) or 'none'}")
    return learner(graph, **{name: value for name, value in params.items() if name in known})


def label(
    graph: Any, vertices: Any = None, labels: Any = None, method: str = DEFAULT_METHOD, **params: Any
) -> Prediction:
    """Predict the label of every vertex of a graph from the few that are known.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        The vertices to label, and their similarities.
    vertices : array_like of shape (m,), dict or pandas.Series, default=None
        The ids of the vertices whose labels are known, in any order. A dict or Series from vertex to label stands for
        `labels` too; its missing labels are skipped.
    labels : array_like of shape (m,), default=None
        Their classes: any hashable values that sort together, but not None or NaN.
    method : str, default="auto"
        A key of `METHODS`.
    **params
        The method's parameters, as in `make_learner`. The default method takes `features` and `base_scores`.

    Returns
    -------
    Prediction
        A label and scores for each vertex, in the graph's order.

    Raises
    ------
    ValueError
        If there are no labels, a vertex is not in the graph, a label is missing, or a vertex has two labels and the
        method does not count repeats.

    Warns
    -----
    UserWarning
        If all labels are of one class, for which `rank` is the tool.

    Examples
    --------
    Two triangles are joined by one edge, and each has one label.

    >>> import spinelearn as sl
    >>> sl.label(sl.generators.barbell(3)[0], [0, 5], ["a", "b"]).labels.tolist()
    ['a', 'a', 'a', 'b', 'b', 'b']
    """
    learner = make_learner(graph, method, **params)
    learner.learn_many(vertices, labels)
    prediction = learner.predict_many()
    if not len(prediction.classes):
        raise ValueError("no labels were given: at least one vertex needs a label")
    if len(prediction.classes) == 1:
        warnings.warn(
            f"all labels are {plain(prediction.classes[0])!r}, so every vertex that they reach gets that class: "
            "label some vertices of another class, or use spinelearn.rank to find those most like these",
            stacklevel=2,
        )
    return prediction
