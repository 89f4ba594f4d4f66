"""The accuracy of `Auto` on real graphs, beside the best rival for each graph and budget, picked in hindsight."""

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from report import table
from scipy.ndimage import gaussian_filter
from shared_data import points, shared
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale
from workloads import load, pick

import spinelearn as sl

ssl = pytest.importorskip("graphlearning").ssl
DiffusionClassifier = pytest.importorskip("sknetwork.classification").DiffusionClassifier

CHOSEN_ON = ["cora", "citeseer", "pubmed", "polblogs", "email_eu_core", "facebook_pages", "twitch_engb"]
CHOSEN_ON += ["deezer_europe", "tolokers", "mnist_10nn", "us_counties", "pavia_grid"]
BUDGETS = {"1 a class": 1, "5 a class": 5, "2%": 0.02, "20%": 0.2}


def of_points(X, labels):
    return sl.knn_graph(X, 10), labels


def of_files(edges, labels, column=None):
    graph = sl.read_graph(shared(f"data/files/{edges}"))
    vertices, values = sl.read_labels(shared(f"data/files/{labels}"), column=column)
    return graph, np.unique(values, return_inverse=True)[1][np.argsort(graph.ids.rows(vertices))]


def of_table(loader):
    X, labels = loader(return_X_y=True)
    return of_points(scale(X), labels)


def of_karate():
    graph = nx.karate_club_graph()
    return graph, np.unique([club for _, club in graph.nodes(data="club")], return_inverse=True)[1]


def of_photo(name):
    """Every third pixel, in five classes that k-means finds among the blurred colours."""
    colours = gaussian_filter(datasets.load_sample_image(name)[::3, ::3].astype(float), (3, 3, 0))
    return sl.generators.grid(*colours.shape[:2])[0], KMeans(5, random_state=0).fit_predict(colours.reshape(-1, 3))


LARGE = {
    "usps_10nn": lambda: of_points(*points("usps")),
    "digits_10nn": lambda: of_points(*datasets.load_digits(return_X_y=True)),
    "photo_grid": lambda: of_photo("flower.jpg"),
    "mnist_test_10nn": lambda: of_points(*points("mnist_test")),
    "photo_grid_2": lambda: of_photo("china.jpg"),
}
SMALL = {  # fewer than 10⁴ edges
    "cancer_10nn": lambda: of_table(datasets.load_breast_cancer),
    "polbooks": lambda: of_files("polbooks.gml", "polbooks.gml", "value"),
    "brazil_airports": lambda: of_files("brazil-airports.edgelist", "labels-brazil-airports.txt"),
    "quakers": lambda: of_files("quaker-edges.csv", "quaker-nodes.csv", "gender"),
    "wine_10nn": lambda: of_table(datasets.load_wine),
    "iris_10nn": lambda: of_table(datasets.load_iris),
    "karate": of_karate,
}
HELD_OUT = LARGE | SMALL


def problem(name):
    graph, labels = HELD_OUT[name]() if name in HELD_OUT else load(name)
    labels = np.where(labels < 0, -1, np.searchsorted(np.unique(labels[labels >= 0]), labels))
    return sp.csr_matrix(sl.Graph(graph).adjacency), labels


def draws(labels, budget):
    """With a few labels for each class, one draw says little; least with two classes, as Laplace picks one by luck."""
    n = len(labels)
    if not isinstance(budget, int):
        return 100 if n < 1000 else 20 if n < 5000 else 4 if n < 50_000 else 2
    return 150 if n < 1000 or labels.max() == 1 else 40 if n < 5000 else 20 if n < 50_000 else 4


def predictions(matrix, known, labels):
    harmonic = ssl.laplace(matrix).fit(known, labels)
    return {
        "Auto": sl.label(matrix, known, labels).labels.data,
        "Laplace": harmonic.argmax(axis=1),
        "mean-shifted Laplace": (harmonic - harmonic.mean(axis=0)).argmax(axis=1),
        "Poisson": ssl.poisson(matrix).fit_predict(known, labels),
        "diffusion": DiffusionClassifier().fit_predict(matrix, dict(zip(known, labels))),
    }


def scores(guess, truth):
    return np.mean(guess == truth), np.mean([np.mean(guess[truth == c] == c) for c in np.unique(truth)])


@pytest.mark.parametrize("budget", BUDGETS)
@pytest.mark.parametrize("name", [*CHOSEN_ON, *HELD_OUT])
def test_accuracy(measure, name, budget):
    matrix, labels = problem(name)

    def study():
        found = []
        for seed in range(draws(labels, BUDGETS[budget])):
            known = pick(labels, BUDGETS[budget], seed)
            hidden = np.setdiff1d(np.flatnonzero(labels >= 0), known)
            guesses = predictions(matrix, known, labels[known])
            found.append([scores(guess[hidden], labels[hidden]) for guess in guesses.values()])
        return 100 * np.mean(found, axis=0)

    ours, *rivals = measure(name, budget, study, rounds=1).tolist()
    best = max(rivals)
    measure.note(accuracy=ours[0], balanced=ours[1], lead=ours[0] - best[0], balanced_lead=ours[1] - best[1])
    assert ours[0] > 100 / (labels.max() + 1) - 10


def tables(results):
    groups = {"chosen on": CHOSEN_ON, "held out": LARGE, "held out, small": SMALL, "all": [*CHOSEN_ON, *HELD_OUT]}

    def grid(value, lead):
        rows = []
        for title, names in groups.items():
            for name in names if title != "all" else ():
                rows.append(
                    [name, *(f"{results[name][b][value]:.1f} ({results[name][b][lead]:+.1f})" for b in BUDGETS), ""]
                )
            leads = np.array([[results[name][b][lead] for b in BUDGETS] for name in names])
            rows.append(
                [f"**mean lead, {title}**", *(f"{x:+.1f}" for x in leads.mean(axis=0)), f"**{leads.mean():+.2f}**"]
            )
        return table(["graph", *BUDGETS, "mean"], rows)

    return {"accuracy": grid("accuracy", "lead"), "balanced accuracy": grid("balanced", "balanced_lead")}
