"""Features, the choosing and checking of labels, and graphs that grow."""

import numpy as np
from graphlearning import active_learning, ssl
from sknetwork.ranking import PageRank

import spinelearn as sl
import spinelearn.river
from spinelearn import reference
from wide.problem import MEDIUM, SMALL, Job

ARRIVALS = 1000  # or as many as there are vertices


def taught(learner, p):
    learner.learn_many(*p.given)
    return learner


def by_uncertainty(p):
    """GraphLearning's quickest way to choose."""
    return active_learning.active_learner(ssl.poisson(p.W), active_learning.unc_sampling, *p.given).select_queries(3)


def members(p):
    return p.known[p.y[p.known] == 0][:10]


def by_pagerank(p):
    """To the accuracy at which it has ranked the vertices, not its default of ten steps."""
    return PageRank(n_iter=100).fit_predict(p.W, dict.fromkeys(members(p).tolist(), 1))


def audited(p):
    audit = sl.Audit(p.prediction, size=min(200, p.n // 2), exclude=p.known)
    certificate = audit.certify(p.y[audit.vertices])
    return certificate.accuracy, len(certificate.accepted(0.9))


def arrivals(p):
    """New vertices, each with edges to three old ones of one class, and that class."""
    for vertex, old in enumerate(p.order[:ARRIVALS].tolist(), p.n):
        yield vertex, [old, old // 2 * 2, old // 4 * 4], int(p.y[old])


def grown(learner, p):
    """Each arrival is asked for, and one in five is labelled."""
    guesses = []
    for vertex, neighbours, label in arrivals(p):
        learner.add_edges(vertex, neighbours)
        guesses.append(learner.predict_one(vertex))
        if vertex % 5 == 0:
            learner.learn_one(vertex, label)
    return guesses


def grown_at_once(p):
    learner = taught(sl.Harmonic(p.W), p)
    for vertex, neighbours, _ in arrivals(p):
        learner.add_edges(vertex, neighbours)
    return learner.predict_many().codes


def grown_by_river(p):
    model = sl.river.VertexClassifier(p.W)
    wrong = []
    for vertex, neighbours, label in arrivals(p):
        example = {"vertex": vertex, "edges": neighbours}
        wrong.append(model.predict_one(example) != label)
        model.learn_one(example, label)
    return wrong


LABELLING = [
    Job("`auto` with features", lambda p: sl.label(p.W, *p.given, features=p.X).codes),
    Job("`auto` with base scores", lambda p: sl.label(p.W, *p.given, base_scores=p.chances).codes, needs="chances"),
    Job(
        "`auto` with priors",
        lambda p: sl.label(p.W, *p.given, priors=[1 / 3] * 3).codes,
        {"GraphLearning's MBO": (lambda p: ssl.poisson_mbo(p.W, np.ones(3) / 3).fit_predict(*p.given), MEDIUM)},
        same=False,
    ),
    Job(
        "`poisson-mbo`",
        lambda p: sl.label(p.W, *p.given, "poisson-mbo", priors=[1 / 3] * 3).codes,
        {"GraphLearning": (lambda p: ssl.poisson_mbo(p.W, np.ones(3) / 3).fit_predict(*p.given), MEDIUM)},
        same=False,
    ),
    Job("`auto` with its `confidence`", lambda p: sl.label(p.W, *p.given).confidence),
    Job("`suggest`, three before any label", lambda p: sl.Auto(p.W).suggest(3)),
    Job(
        "`suggest`, three more",
        lambda p: taught(sl.Auto(p.W), p).suggest(3),
        {"GraphLearning": by_uncertainty},
        same=False,
    ),
    Job("`suspects`", lambda p: taught(sl.Auto(p.W), p).suspects()[1]),
    Job("`explain`", lambda p: taught(sl.Auto(p.W), p).explain(np.argmin(p.partial)).shares),
    Job("`rank`", lambda p: sl.rank(p.W, members(p)).scores, {"scikit-network": by_pagerank}, same=False),
    Job("`Audit`, `certify` and `accepted`", audited, needs="prediction"),
    Job(
        "`Committee`, set-up and 1,000 arrivals",
        lambda p: grown(taught(sl.Committee(p.W), p), p),
        {"reference": (lambda p: grown(taught(reference.Committee(p.W), p), p), SMALL)},
        same=False,
    ),
    Job("`Harmonic`, 1,000 arrivals and a fit", grown_at_once),
    Job("River's `VertexClassifier`, 1,000 arrivals", grown_by_river),
]
