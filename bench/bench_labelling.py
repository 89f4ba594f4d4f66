"""Chosen labels, doubts, rankings and audits on real graphs, beside random labels, GraphLearning and PageRank."""

import time
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
from labelled_graphs import problem
from report import duration, table, times
from sklearn.metrics import average_precision_score, roc_auc_score

import spinelearn as sl

gl = pytest.importorskip("graphlearning")

TUNED_ON = ["cora", "pubmed", "facebook_pages", "email_eu_core", "usps_10nn", "digits_10nn", "banking77_10nn"]
HELD_OUT = ["citeseer", "polblogs", "us_counties", "tolokers", "cancer_10nn", "mnist_test_10nn", "mnist_10nn"]
GRAPHS = TUNED_ON + HELD_OUT
WITH_FEATURES = ["cora+", "citeseer+"]
AGREEING = [name for name in GRAPHS if name not in ("email_eu_core", "tolokers")]
ACQUISITIONS = ["unc_sampling", "var_opt", "sigma_opt", "model_change", "model_change_var_opt"]
ROUNDS = 4
EIGENVECTORS = 50
AUDITS = 400


@cache
def load(name):
    """(graph, labels, features), with the largest component of a network."""
    matrix, labels, features = problem(name)
    return sl.Graph(matrix), labels, features


def draws(graph, labels, most):
    """Fewer where each costs more, and varies less."""
    return int(np.clip(1_500_000 // (graph.n_vertices * (labels.max() + 1)), 2, most))


def accuracy(predicted, labels, known):
    return 100 * np.delete(predicted == labels, known)[np.delete(labels, known) >= 0].mean()


def note(measure, group, **facts):
    measure(group, "spinelearn", lambda: None, rounds=1, **facts)


def suggested(graph, labels, features, seed):
    """The vertices of all rounds, and the prediction from them."""
    learner = sl.Auto(graph, seed=seed, features=features)
    known = []
    for _ in range(ROUNDS):
        batch = learner.suggest(labels.max() + 1, among=np.flatnonzero(labels >= 0))
        learner.learn_many(batch, labels[batch])
        known.extend(batch)
    return known, learner.predict_many()


@pytest.mark.parametrize("name", GRAPHS + WITH_FEATURES)
def test_suggest(measure, name):
    graph, labels, features = load(name)
    count = draws(graph, labels, 8)
    facts = {}
    for multiple in (1, 3):
        accuracies = []
        for seed in range(2 * count):
            size = multiple * ROUNDS * (labels.max() + 1)
            known = np.random.default_rng(seed).choice(np.flatnonzero(labels >= 0), size, replace=False)
            accuracies.append(
                accuracy(sl.label(graph, known, labels[known], features=features).labels.data, labels, known)
            )
        facts[f"random {multiple}"] = np.mean(accuracies)
    runs = [suggested(graph, labels, features, seed) for seed in range(count)]
    facts["chosen"] = np.mean([accuracy(prediction.labels.data, labels, known) for known, prediction in runs])
    facts["confidence"] = 100 * np.mean([np.delete(prediction.confidence, known).mean() for known, prediction in runs])
    note(measure, f"suggest {name}", **facts)


def rival_loop(matrix, labels, model, acquisition, vectors, values, seed):
    """GraphLearning needs a label of every class to start from, and gets them as its first round."""
    rng = np.random.default_rng(seed)
    k = labels.max() + 1
    start = np.array([rng.choice(np.flatnonzero(labels == label)) for label in range(k)])
    covariance = {} if acquisition == "unc_sampling" else {"C": np.diag(1 / (values + 1e-11)), "V": vectors}
    function = getattr(gl.active_learning, acquisition)
    learner = gl.active_learning.active_learner(model(matrix), function, start, labels[start], **covariance)
    for _ in range(ROUNDS - 1):
        batch = learner.select_queries(k, candidate_ind=np.setdiff1d(np.flatnonzero(labels >= 0), learner.labeled_ind))
        learner.update(batch, labels[batch])
    return accuracy(learner.u.argmax(axis=1), labels, learner.labeled_ind)


@pytest.mark.parametrize("name", ["cora", "pubmed", "usps_10nn", "citeseer", "polblogs", "mnist_test_10nn"])
def test_graphlearning(measure, name):
    graph, labels, _ = load(name)
    matrix = sp.csr_matrix(graph.adjacency)
    started = time.perf_counter()
    values, vectors = gl.graph(matrix).eigen_decomp(normalization="normalized", k=EIGENVECTORS)
    spectrum = time.perf_counter() - started
    rivals = []
    for model in (gl.ssl.laplace, gl.ssl.poisson):
        for acquisition in ACQUISITIONS:
            started = time.perf_counter()
            mean = np.mean([rival_loop(matrix, labels, model, acquisition, vectors, values, seed) for seed in range(2)])
            seconds = (time.perf_counter() - started) / 2 + spectrum * (acquisition != "unc_sampling")
            rivals.append((mean, seconds, f"{acquisition}, {model.__name__}"))
    ours = np.mean(
        [accuracy(p.labels.data, labels, K) for K, p in (suggested(graph, labels, None, s) for s in range(3))]
    )
    measure(
        f"rival {name}",
        "spinelearn",
        lambda fresh: suggested(fresh, labels, None, 0),
        setup=lambda: sl.Graph(matrix),
        rounds=2,
        accuracy=ours,
        rival=max(rivals),
    )


def test_speed(measure):
    """A later round: learn the answers, refit and suggest."""
    graph, labels, _ = load("mnist_10nn")
    learner = sl.Auto(graph)
    batches = [learner.suggest(10)]

    def one_round():
        learner.learn_many(batches[-1], labels[batches[-1]])
        batches.append(learner.suggest(10))

    measure("round", "spinelearn", one_round, rounds=3)


@pytest.mark.parametrize("name", AGREEING + WITH_FEATURES)
def test_suspects(measure, name):
    graph, labels, features = load(name)
    k = labels.max() + 1
    areas = []
    for seed in range(draws(graph, labels, 20)):
        rng = np.random.default_rng(seed)
        known = rng.choice(np.flatnonzero(labels >= 0), len(labels) // 20, replace=False)
        wrong = known[: round(len(known) / 10)]
        given = labels.copy()
        given[wrong] = (given[wrong] + rng.integers(1, k, len(wrong))) % k
        learner = sl.Auto(graph, features=features)
        learner.learn_many(known, given[known])
        vertices, doubt = learner.suspects()
        areas.append(roc_auc_score(np.isin(vertices, wrong), doubt))
    low, high, _ = graph.edges()
    agree = (labels[low] == labels[high])[(labels[low] >= 0) & (labels[high] >= 0)].mean()
    note(measure, f"suspects {name}", area=np.mean(areas), agree=agree)


@pytest.mark.parametrize("name", GRAPHS)
def test_rank(measure, name):
    graph, labels, _ = load(name)
    rng = np.random.default_rng(0)
    solvers = [sl.LaplacianSolver(graph, (1 / a - 1) * graph.degrees) for a in (0.5, 0.85, 0.95, 0.99, 0.999)]
    classes = np.flatnonzero(np.bincount(labels[labels >= 0]) >= 30)
    precisions = []
    for label in np.resize(classes, max(len(classes), 10 if graph.n_vertices > 5000 else 30)):
        seeds = rng.choice(np.flatnonzero(labels == label), 10, replace=False)
        is_seed = np.isin(graph.vertices, seeds)
        divided = [solver.solve(is_seed) for solver in solvers]
        contenders = [sl.rank(graph, seeds).scores, *divided, *(scores * graph.degrees for scores in divided)]
        judged = ~is_seed & (labels >= 0)
        precisions.append([average_precision_score(labels[judged] == label, scores[judged]) for scores in contenders])
    ours, *rivals = np.mean(precisions, axis=0)
    note(measure, f"rank {name}", ours=ours, rival=max(rivals))


@pytest.mark.parametrize("name", ["cora", "pubmed", "facebook_pages", "banking77_10nn", "mnist_test_10nn"])
def test_audit(measure, name):
    graph, labels, _ = load(name)
    known = np.random.default_rng(0).choice(len(labels), len(labels) // 20, replace=False)
    prediction = sl.label(graph, known, labels[known])
    right = prediction.labels.data == labels
    truth = np.delete(right, known).mean()
    outcomes = []
    for seed in range(AUDITS):
        audit = sl.Audit(prediction, size=200, exclude=known, seed=seed)
        certificate = audit.certify(labels[audit.vertices])
        accepted = certificate.accepted(0.9)
        too_imprecise = right[accepted].sum() < 0.9 * len(accepted)
        share = len(accepted) / (audit.population - 200)
        outcomes.append([certificate.accuracy, certificate.accuracy > truth, share, too_imprecise])
    note(measure, f"audit {name}", row=[100 * truth, *(100 * np.mean(outcomes, axis=0))])


def tables(results):
    def entries(job):
        """The name of each graph, with a star if it entered no tuning, and its facts."""
        for group, entry in results.items():
            if group.startswith(f"{job} "):
                name = group.removeprefix(f"{job} ")
                yield name + " *" * (name.rstrip("+") in HELD_OUT), entry["spinelearn"]

    def with_mean(job, keys, digits):
        names, values = zip(*((name, [facts[key] for key in keys]) for name, facts in entries(job)))
        rows = zip([*names, "**mean**"], [*values, np.mean(values, axis=0)])
        return [[name, *(f"{value:.{digits}f}" for value in row)] for name, row in rows]

    rivals = []
    for name, facts in entries("rival"):
        best, seconds, which = facts["rival"]
        speed = [duration(facts["seconds"]), duration(seconds), times(seconds / facts["seconds"])]
        rivals.append([name, f"{facts['accuracy']:.1f}", f"{best:.1f}", which, *speed])
    return {
        "labelling suggest": table(
            ["graph", "random", "3 times as many random", "suggested", "its mean confidence"],
            with_mean("suggest", ["random 1", "random 3", "chosen", "confidence"], 1),
        ),
        "labelling rival": table(
            ["graph", "spinelearn", "GraphLearning", "its best setting", "time", "its time", "speed-up"], rivals
        ),
        "labelling round": f"A later round on mnist_10nn takes {duration(results['round']['spinelearn']['seconds'])}, "
        "with the refit.",
        "labelling suspects": table(
            ["graph", "edges within a class", "area under the ROC curve"], with_mean("suspects", ["agree", "area"], 3)
        ),
        "labelling rank": table(["graph", "`rank`", "PageRank"], with_mean("rank", ["ours", "rival"], 3)),
        "labelling audit": table(
            ["graph", "accuracy", "mean floor", "floor too high", "accepted at 0.9", "accepted too imprecise"],
            [[name, *(f"{value:.1f}" for value in facts["row"])] for name, facts in entries("audit")],
        ),
    }
