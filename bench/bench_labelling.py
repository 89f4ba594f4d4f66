"""Chosen labels, doubts, rankings and audits on real graphs, beside random labels, GraphLearning and PageRank."""

from functools import cache, partial
from itertools import product

import numpy as np
import pytest
from labelled_graphs import problem
from report import duration, table, times
from scipy.optimize import minimize
from scipy.special import softmax
from scipy.stats import hypergeom
from sklearn.metrics import average_precision_score, roc_auc_score
from threadpoolctl import threadpool_limits

import spinelearn as sl
from spinelearn.labelling import sampling

NETWORKS = ["cora", "pubmed", "facebook_pages", "email_eu_core", "us_counties", "tolokers"]
TUNED_ON = [*NETWORKS, "usps_10nn", "digits_10nn", "banking77_10nn"]
HELD_OUT = ["citeseer", "polblogs", "cancer_10nn", "mnist_test_10nn", "mnist_unequal", "mnist_10nn"]
GRAPHS = TUNED_ON + HELD_OUT
WITH_FEATURES = ["cora+", "citeseer+"]
AGREEING = [name for name in GRAPHS if name not in ("email_eu_core", "tolokers")]
ACQUISITIONS = ["unc_sampling", "var_opt", "sigma_opt", "model_change", "model_change_var_opt"]
ROUNDS = 4
EIGENVECTORS = 50
AUDITS = 5000
CHECKS = 200
DELTA = 0.05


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


def taught_in_rounds(graph, labels, features, seed):
    """A learner that has had its questions answered, and the vertices that it asked about."""
    learner = sl.Auto(graph, seed=seed, features=features)
    answerable = np.flatnonzero(labels >= 0)
    known = []
    for _ in range(ROUNDS):
        batch = learner.suggest(labels.max() + 1, among=answerable)
        learner.learn_many(batch, labels[batch])
        known.extend(batch)
    return learner, known


def suggest_accuracy(name, seed):
    """The accuracy from suggested labels, and the mean confidence."""
    graph, labels, features = load(name)
    learner, known = taught_in_rounds(graph, labels, features, seed)
    prediction = learner.predict_many()
    return accuracy(prediction.labels.data, labels, known), 100 * np.nanmean(np.delete(prediction.confidence, known))


def random_accuracy(name, seed, multiple):
    graph, labels, features = load(name)
    size = multiple * ROUNDS * (labels.max() + 1)
    known = np.random.default_rng(seed).choice(np.flatnonzero(labels >= 0), size, replace=False)
    return accuracy(sl.label(graph, known, labels[known], features=features).labels.data, labels, known)


@pytest.mark.parametrize("name", GRAPHS + WITH_FEATURES)
def test_suggest(measure, name):
    graph, labels, _ = load(name)
    seeds = range(2 * draws(graph, labels, 16))
    few, many = ([random_accuracy(name, seed, multiple) for seed in seeds] for multiple in (1, 3))
    chosen, confidence = np.transpose([suggest_accuracy(name, seed) for seed in seeds])
    note(
        measure,
        f"suggest {name}",
        few=np.mean(few),
        many=np.mean(many),
        chosen=chosen.mean(),
        confidence=confidence.mean(),
        variance=np.var(chosen - many, ddof=1) / len(seeds),
    )


def spectrum(name):
    """The covariance that GraphLearning's acquisition functions start from."""
    gl = pytest.importorskip("graphlearning")
    values, vectors = gl.graph(problem(name)[0]).eigen_decomp(normalization="normalized", k=EIGENVECTORS)
    return {"C": np.diag(1 / (values + 1e-11)), "V": vectors}


def rival_accuracy(name, acquisition, model, seed, spectrum=spectrum):
    """GraphLearning needs a label of every class to start from, and gets them as its first round."""
    gl = pytest.importorskip("graphlearning")
    matrix, labels, _ = problem(name)
    rng = np.random.default_rng(seed)
    k = labels.max() + 1
    start = np.array([rng.choice(np.flatnonzero(labels == label)) for label in range(k)])
    covariance = {} if acquisition == "unc_sampling" else spectrum(name)
    function = getattr(gl.active_learning, acquisition)
    fitter = getattr(gl.ssl, model)(matrix)
    learner = gl.active_learning.active_learner(fitter, function, start, labels[start], **covariance)
    for _ in range(ROUNDS - 1):
        batch = learner.select_queries(k, candidate_ind=np.setdiff1d(np.flatnonzero(labels >= 0), learner.labeled_ind))
        learner.update(batch, labels[batch])
    return accuracy(learner.u.argmax(axis=1), labels, learner.labeled_ind)


def best_rival(name):
    """The accuracy of GraphLearning's best setting in hindsight, and that setting. One draw picks the finalists."""
    accuracy_of = partial(rival_accuracy, name, spectrum=cache(spectrum))
    with threadpool_limits(1):
        settings = sorted(product(ACQUISITIONS, ["laplace", "poisson"]), key=lambda setting: accuracy_of(*setting, 0))
        return max((np.mean([accuracy_of(*each, seed) for seed in range(1, 5)]), *each) for each in settings[-3:])


@pytest.mark.parametrize("name", ["cora", "pubmed", "usps_10nn", "citeseer", "polblogs", "mnist_test_10nn"])
def test_graphlearning(measure, name):
    best, *setting = best_rival(name)
    rival = partial(rival_accuracy, name, *setting, 0)
    measure(f"rival {name}", "GraphLearning", rival, rounds=2, accuracy=best, setting=", ".join(setting))


@pytest.mark.parametrize("fit", [False, True])
@pytest.mark.parametrize("name", ["cora", "pubmed", "usps_10nn", "citeseer", "polblogs", "mnist_test_10nn"])
def test_time_of_all_rounds(measure, name, fit):
    matrix, labels, _ = problem(name)

    def all_rounds(graph):
        learner, _ = taught_in_rounds(graph, labels, None, 0)
        return learner.predict_many() if fit else None

    measure(f"rival {name}", "with a fit" if fit else "spinelearn", all_rounds, partial(sl.Graph, matrix), rounds=3)


def test_time_of_a_later_round(measure):
    graph, labels, _ = load("mnist_10nn")
    learner = sl.Auto(graph)
    batches = [learner.suggest(10)]

    def one_round():
        learner.learn_many(batches[-1], labels[batches[-1]])
        batches.append(learner.suggest(10))

    measure("round", "spinelearn", one_round, rounds=3)


def a_twentieth(labels, rng):
    return rng.choice(np.flatnonzero(labels >= 0), len(labels) // 20, replace=False)


def suspects_area(name, seed):
    graph, labels, features = load(name)
    k = labels.max() + 1
    rng = np.random.default_rng(seed)
    known = a_twentieth(labels, rng)
    wrong = known[: round(len(known) / 10)]
    given = labels.copy()
    given[wrong] = (given[wrong] + rng.integers(1, k, len(wrong))) % k
    learner = sl.Auto(graph, features=features)
    learner.learn_many(known, given[known])
    vertices, doubt = learner.suspects()
    return roc_auc_score(np.isin(vertices, wrong), doubt)


def area_by(chances, truth):
    """The area if a label is judged by its chance in `chances`, and any other class is as likely a slip."""
    is_true = truth[:, None] == np.arange(chances.shape[1])
    return roc_auc_score(is_true.ravel(), chances.ravel())


def area_from_right_labels(name):
    """What `Auto` achieves from as many labels, none of them wrong."""
    graph, labels, features = load(name)
    known = a_twentieth(labels, np.random.default_rng(0))
    prediction = sl.label(graph, known, labels[known], features=features)
    judged = np.setdiff1d(np.flatnonzero(np.isin(labels, prediction.classes)), known)
    return area_by(prediction.scores[judged], prediction.classes.searchsorted(labels[judged]))


def area_from_all_labels(name):
    """An estimate of the graph's own limit: a softmax that sees the true classes one and two steps from a vertex."""
    graph, labels, _ = load(name)
    adjacency = graph.adjacency
    degrees = graph.degrees[:, None]
    one_hot = (labels[:, None] == np.arange(labels.max() + 1)).astype(float)
    near = adjacency @ one_hot
    returning = one_hot * (adjacency.power(2) @ (1 / degrees))
    far = np.maximum(adjacency @ (near / degrees) - returning, 0)
    sizes = np.broadcast_to(np.log(one_hot.sum(axis=0)), near.shape)
    judged = np.random.default_rng(0).permutation(np.flatnonzero(labels >= 0))[:5000]
    kinds = [np.log(near + 0.1), np.log(far + 0.05), near / degrees, far / degrees, sizes]
    evidence = np.stack([kind[judged] for kind in kinds], axis=2)

    def loss(weights):
        return -np.log(softmax(evidence @ weights, axis=1)[one_hot[judged] > 0]).mean()

    weights = minimize(loss, [0.5, 0.5, 0, 0, 0], tol=1e-3).x
    return area_by(softmax(evidence @ weights, axis=1), labels[judged])


@pytest.mark.parametrize("name", AGREEING + WITH_FEATURES)
def test_suspects(measure, name):
    graph, labels, features = load(name)
    low, high, _ = graph.edges()
    note(
        measure,
        f"suspects {name}",
        agree=(labels[low] == labels[high])[(labels[low] >= 0) & (labels[high] >= 0)].mean(),
        area=np.mean([suspects_area(name, seed) for seed in range(draws(graph, labels, 60))]),
        right=area_from_right_labels(name),
        ceiling=area_from_all_labels(name) if features is None else None,
    )


def seeds_of(name, draw):
    """Ten members of one class. The classes of 30 or more take turns."""
    _, labels, _ = load(name)
    classes = np.flatnonzero(np.bincount(labels[labels >= 0]) >= 30)
    members = np.flatnonzero(labels == classes[draw % len(classes)])
    return np.random.default_rng(draw).choice(members, 10, replace=False)


def precision(name, seeds, scores):
    _, labels, _ = load(name)
    judged = np.setdiff1d(np.flatnonzero(labels >= 0), seeds)
    return average_precision_score(labels[judged] == labels[seeds[0]], scores[judged])


def rank_precision(name, draw):
    seeds = seeds_of(name, draw)
    return precision(name, seeds, sl.rank(load(name)[0], seeds).scores)


@pytest.mark.parametrize("name", GRAPHS)
def test_rank(measure, name):
    graph, labels, _ = load(name)
    count = max(labels.max() + 1, 10 if graph.n_vertices > 5000 else 30)
    all_seeds = [seeds_of(name, draw) for draw in range(count)]
    sources = np.column_stack([np.isin(graph.vertices, seeds) for seeds in all_seeds])
    rivals = []
    for damping in 0.5, 0.85, 0.95, 0.99, 0.999:
        divided = sl.LaplacianSolver(graph, (1 / damping - 1) * graph.degrees).solve(sources).T
        for rankings in divided, divided * graph.degrees:
            rivals.append(np.mean([precision(name, seeds, scores) for seeds, scores in zip(all_seeds, rankings)]))
    ours = np.mean([rank_precision(name, draw) for draw in range(count)])
    note(measure, f"rank {name}", ours=ours, rival=max(rivals), settings=rivals)


def remembered(function):
    """`function` of numbers and arrays, computed once for each set of arguments."""
    results = {}

    def wrapper(*arguments):
        key = tuple(np.asarray(each).tobytes() for each in arguments)
        if key not in results:
            results[key] = function(*arguments)
        return results[key]

    return wrapper


def chance_of_too_high_a_floor(population, errors):
    """Exactly: the floor depends on the sample only through the number of its mistakes."""
    seen = np.arange(CHECKS + 1)
    too_high = seen + sampling.most_unseen(population, CHECKS, seen, DELTA) < errors
    return hypergeom.pmf(seen[too_high], population, errors, CHECKS).sum()


@pytest.mark.parametrize("name", ["cora", "pubmed", "facebook_pages", "banking77_10nn", "mnist_test_10nn"])
def test_audit(measure, monkeypatch, name):
    for function in sampling.most_unseen, sampling.band:  # they never see which vertices were drawn
        monkeypatch.setattr(sampling, function.__name__, remembered(function))
    graph, labels, _ = load(name)
    known = np.random.default_rng(0).choice(len(labels), len(labels) // 20, replace=False)
    prediction = sl.label(graph, known, labels[known])
    right = prediction.labels.data == labels
    population = len(labels) - len(known)
    errors = np.count_nonzero(~np.delete(right, known))
    truth = (population - errors) / population
    outcomes = []
    for seed in range(AUDITS):
        audit = sl.Audit(prediction, size=CHECKS, exclude=known, seed=seed)
        certificate = audit.certify(labels[audit.vertices], DELTA)
        accepted = certificate.accepted(0.9)
        too_imprecise = right[accepted].sum() < 0.9 * len(accepted)
        share = len(accepted) / (population - CHECKS)
        outcomes.append([certificate.accuracy, certificate.accuracy > truth, share, too_imprecise])
    floor, too_high, share, too_imprecise = np.mean(outcomes, axis=0)
    row = [truth, floor, too_high, chance_of_too_high_a_floor(population, errors), share, too_imprecise]
    note(measure, f"audit {name}", row=[100 * each for each in row])


def tables(results):
    def entries(job):
        """The name of each graph, with a star if it entered no tuning, and its facts."""
        for group, entry in results.items():
            if group.startswith(f"{job} "):
                name = group.removeprefix(f"{job} ")
                yield name + " *" * (name.rstrip("+") in HELD_OUT), entry["spinelearn"]

    def with_mean(job, keys, digits):
        names, values = zip(*((name, [facts[key] for key in keys]) for name, facts in entries(job)))
        values = np.array(values, float)
        rows = zip([*names, "**mean**"], [*values, np.nanmean(values, axis=0)])
        return [[name, *("" if np.isnan(value) else f"{value:.{digits}f}" for value in row)] for name, row in rows]

    rivals = []
    for name, ours in entries("rival"):
        plain_name = name.removesuffix(" *")
        rival = results[f"rival {plain_name}"]["GraphLearning"]
        with_fit = results[f"rival {plain_name}"]["with a fit"]
        accuracies = [results[f"suggest {plain_name}"]["spinelearn"]["chosen"], rival["accuracy"]]
        durations = [duration(each["seconds"]) for each in (ours, rival)]
        speed_ups = [times(rival["seconds"] / each["seconds"]) for each in (ours, with_fit)]
        rivals.append([name, *(f"{each:.1f}" for each in accuracies), rival["setting"], *durations, *speed_ups])
    variances = [facts["variance"] for _, facts in entries("suggest")]
    error = np.sqrt(sum(variances)) / len(variances)
    one_setting = np.mean([facts["settings"] for _, facts in entries("rank")], axis=0).max()
    return {
        "labelling suggest": table(
            ["graph", "random", "3 times as many random", "suggested", "its mean confidence"],
            with_mean("suggest", ["few", "many", "chosen", "confidence"], 1),
        )
        + f"\n\nThe standard error of the difference between the second and third means is {error:.1f}.",
        "labelling rival": table(
            ["graph", "spinelearn", "GraphLearning", "its best setting", "time", "its time", "speed-up", "with a fit"],
            rivals,
        ),
        "labelling round": f"A later round on mnist_10nn takes {duration(results['round']['spinelearn']['seconds'])}.",
        "labelling suspects": table(
            ["graph", "edges within a class", "`suspects`", "5% labelled, all right", "all labelled, all right"],
            with_mean("suspects", ["agree", "area", "right", "ceiling"], 3),
        ),
        "labelling rank": table(["graph", "`rank`", "PageRank"], with_mean("rank", ["ours", "rival"], 3))
        + f"\n\nAt the one setting that is best over all these graphs, PageRank's mean is {one_setting:.3f}.",
        "labelling audit": table(
            [
                "graph",
                "accuracy",
                "mean floor",
                "floor too high",
                "exactly",
                "accepted at 0.9",
                "accepted too imprecise",
            ],
            [[name, *(f"{value:.1f}" for value in facts["row"])] for name, facts in entries("audit")],
        ),
    }
