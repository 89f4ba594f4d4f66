"""Learners by name, and batch labelling in one call."""

import inspect
from typing import Any

from spinelearn._utils.checks import option
from spinelearn.learners.auto.auto import Auto
from spinelearn.learners.base.learner import Learner
from spinelearn.learners.base.results import Prediction
from spinelearn.learners.laplacian.consistency import Consistency
from spinelearn.learners.laplacian.gaussian_field import GaussianField
from spinelearn.learners.laplacian.harmonic import Harmonic, SupportTree
from spinelearn.learners.laplacian.poisson import Poisson
from spinelearn.learners.laplacian.regularized import Regularized
from spinelearn.learners.laplacian.spectral import SpectralTransducer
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


def parameters(method: str) -> dict[str, Any]:
    """The parameters of `method`, with their defaults."""
    signature = inspect.signature(METHODS[option("method", method, METHODS)].__init__)
    return {name: parameter.default for name, parameter in list(signature.parameters.items())[2:]}


def make_learner(graph: Any, method: str = DEFAULT_METHOD, **params: Any) -> Learner:
    """The learner that `method` names. `seed` and `n_jobs` are dropped for a method that has no use for them."""
    learner = METHODS[option("method", method, METHODS)]
    known = parameters(method) if params else {}
    for name in params.keys() - known.keys() - {"seed", "n_jobs"}:
        raise TypeError(f"method {method!r} has no parameter {name!r}; it takes {', '.join(known) or 'none'}")
    return learner(graph, **{name: value for name, value in params.items() if name in known})


def label(graph: Any, vertices: Any, labels: Any, method: str = DEFAULT_METHOD, **params: Any) -> Prediction:
    """Predict the label of every vertex of `graph`, given that `vertices` have `labels`.

    `graph` is anything that `Graph` takes, and `params` go to the learner that `method` names.

    >>> from spinelearn import generators
    >>> label(generators.barbell(3)[0], [0, 5], ["a", "b"]).labels.tolist()
    ['a', 'a', 'a', 'b', 'b', 'b']
    """
    learner = make_learner(graph, method, **params)
    learner.learn_many(vertices, labels)
    prediction = learner.predict_many()
    if not len(prediction.classes):
        raise ValueError("no labels were given: at least one vertex needs a label")
    return prediction
