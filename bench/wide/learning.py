"""Learners, through `label`, `run` and the drop-ins."""

import numpy as np
from bench_mincut import by_pymaxflow
from bench_seminorm import by_cvxpy
from graphlearning import ssl
from networkx.algorithms import node_classification
from sklearn import semi_supervised

import spinelearn as sl
import spinelearn.node_classification
import spinelearn.river
import spinelearn.semi_supervised
from spinelearn import reference
from spinelearn.solvers.resistance.effective import incidence
from wide import plain
from wide.problem import MEDIUM, SMALL, Job

TWINS = {"committee": "Committee", "spine": "Spine", "noisy-spine": "NoisySpine", "shazoo": "Shazoo"}


def batch(method, rivals, **options):
    return Job(f"`{method}`", lambda p: sl.label(p.W, *p.given, method).codes, rivals, **options)


def graphlearning(model, **params):
    return {"GraphLearning": lambda p: model(p.W, **params).fit_predict(*p.given)}


def fitted(learner, p):
    learner.learn_many(*p.given)
    return learner.predict_many().codes


def twin(name):
    return {"reference": (lambda p: fitted(getattr(reference, name)(p.W), p), MEDIUM)}


def game(learner, p, trials=None):
    return learner.run(p.order[:trials], p.y[p.order[:trials]]).wrong


def whole_pass(name):
    twins = {"reference": (lambda p: game(getattr(reference, name)(p.W), p), SMALL if name == "Harmonic" else MEDIUM)}
    limit = MEDIUM if name == "Harmonic" else Job.limit
    return Job(f"`{name}.run`, a whole pass", lambda p: game(getattr(sl, name)(p.W), p), twins, limit)


def first_trials(name, trials, dense=None, **options):
    rivals = {"dense NumPy": (lambda p: dense(p, p.order[:trials]), MEDIUM)} if dense else {}
    ours = getattr(sl, name)
    return Job(f"`{name}.run`, {trials} trials", lambda p: game(ours(p.W), p, trials), rivals, same=False, **options)


def by_river(model, p):
    wrong = []
    for vertex, label in zip(p.order.tolist(), p.y[p.order].tolist()):
        wrong.append(model.predict_one(vertex) != label)
        model.learn_one(vertex, label)
    return wrong


def two_sides(p):
    return p.known, p.two[p.known]


def in_networkx(name, limit):
    ours, theirs = getattr(sl.node_classification, name), getattr(node_classification, name)
    rivals = {"networkx": (lambda p: theirs(p.networkx), limit)}
    return Job(f"`{name}`", lambda p: ours(p.networkx), rivals, same=False, needs="networkx")


def estimator(name, *arguments, rival=None, limit=Job.limit, two=False, **params):
    def fit(model, p):
        model.fit(p.X, np.where(p.partial < 0, -1, p.two) if two else p.partial)
        return model.predict_proba(p.X[:100]) if two else model.transduction_

    rivals = {"scikit-learn": lambda p: fit(getattr(semi_supervised, name)(*arguments), p)} if rival else {}
    title = f"`{name}({arguments[0]!r})`" if rival else f"`{name}`"
    return Job(title, lambda p: fit(getattr(sl.semi_supervised, name)(*arguments, **params), p), rivals, limit, False)


STUMPS = [lambda X, at=at: np.sign(X[:, 0] - at) for at in np.linspace(0, 4, 20)]

LEARNERS = [
    batch("auto", graphlearning(ssl.poisson), same=False),
    batch("harmonic", graphlearning(ssl.laplace)),
    batch("poisson", graphlearning(ssl.poisson), same=False),
    batch("consistency", graphlearning(ssl.randomwalk, alpha=0.9), same=False),
    batch("support-tree", {"SciPy": plain.support_tree}),
    batch("regularized", {"SciPy": plain.regularized}),
    batch("gaussian-field", {"SciPy": plain.gaussian_field}),
    batch("spectral-transducer", {"dense NumPy": (plain.spectral_transducer, SMALL)}),
    *(batch(method, twin(name)) for method, name in TWINS.items()),
    Job(
        "`mincut`, two classes",
        lambda p: sl.label(p.W, *two_sides(p), "mincut").codes,
        {"PyMaxflow": lambda p: 1 - by_pymaxflow(p.W, *two_sides(p))},
    ),
    Job(
        "`p-seminorm`, p = 1.5, two classes",
        lambda p: sl.label(p.W, *two_sides(p), "p-seminorm", p=1.5).codes,
        {"CVXPY": (lambda p: by_cvxpy(p.W, *two_sides(p), 1.5), MEDIUM)},
        same=False,
    ),
    Job(
        "`Seminorm`, p = 1.5",
        lambda p: fitted(sl.Seminorm(incidence(p.graph, 1 / 1.5), 1.5), p),
        {"CVXPY": lambda p: [by_cvxpy(p.W, p.known, p.y[p.known] == c, 1.5) for c in range(3)]},
        MEDIUM,
        same=False,
    ),
    *map(whole_pass, [*TWINS.values(), "Harmonic"]),
    first_trials("Perceptron", 30, plain.perceptron),
    first_trials("Pounce", 30, plain.pounce),
    first_trials("PProjection", 10, limit=MEDIUM),
]

DROP_INS = [
    in_networkx("harmonic_function", MEDIUM),  # beyond, networkx raises MemoryError: it fills the labelled rows densely
    in_networkx("local_and_global_consistency", Job.limit),
    estimator("LabelPropagation", "knn", rival=True),
    estimator("LabelSpreading", "knn", rival=True),
    estimator("LabelPropagation", "rbf", rival=True, limit=MEDIUM),
    estimator("LabelSpreading", "rbf", rival=True, limit=MEDIUM),
    estimator("GraphClassifier"),
    estimator("LapSVM", limit=MEDIUM),
    estimator("TransductiveSVM", limit=MEDIUM),
    estimator("GibbsClassifier", STUMPS, eta=1.0, limit=MEDIUM, two=True),
    estimator("GaussianGibbsClassifier", tau=1.0, limit=MEDIUM, two=True),
    Job(
        "River's `VertexClassifier`, a whole pass",
        lambda p: by_river(sl.river.VertexClassifier(p.W), p),
        {"reference": (lambda p: by_river(reference.Committee(p.W), p), MEDIUM)},
    ),
]
