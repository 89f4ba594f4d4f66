"""The labelled graphs that `Auto` is fitted on and judged on, and the ways in which their labels are drawn.

`FITTED` and `FITTED_WITH_FEATURES` enter tools/fit_auto.py. The others enter no fit.
"""

from functools import cache, partial

import networkx as nx
import numpy as np
import scipy.sparse as sp
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree
from shared_data import points, real_graph, shared
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale
from workloads import pick

import spinelearn as sl


def of_points(X, labels):
    return sl.knn_graph(X, 10), labels


def of_embedding(name):
    return of_points(*points(name))


def of_unequal_classes(X, labels):
    """The classes thinned at random, to shares that fall evenly on a logarithmic scale from all to a tenth."""
    rng = np.random.default_rng(0)
    kept = rng.random(len(labels)) < rng.permutation(np.geomspace(1, 0.1, labels.max() + 1))[labels]
    return of_points(X[kept], labels[kept])


def intents(first):
    """Twenty of banking77's intents."""
    X, labels = points("banking77")
    kept = (labels >= first) & (labels < first + 20)
    return X[kept].astype(float), labels[kept]


def of_sample(name, size):
    X, labels = points(name)
    kept = np.random.default_rng(0).choice(len(labels), size, replace=False)
    return of_points(X[kept], labels[kept])


def of_files(edges, labels, column=None):
    graph = sl.read_graph(shared(f"data/files/{edges}"))
    vertices, values = sl.read_labels(shared(f"data/files/{labels}"), column=column)
    return graph, np.unique(values, return_inverse=True)[1][np.argsort(graph.ids.rows(vertices))]


def scaled(loader):
    X, labels = loader(return_X_y=True)
    return scale(X), labels


def of_table(loader):
    return of_points(*scaled(loader))


def of_karate():
    graph = nx.karate_club_graph()
    return graph, np.unique([club for _, club in graph.nodes(data="club")], return_inverse=True)[1]


def of_photo(name):
    """Every third pixel, in five classes that k-means finds among the blurred colours."""
    colours = gaussian_filter(datasets.load_sample_image(name)[::3, ::3].astype(float), (3, 3, 0))
    return sl.generators.grid(*colours.shape[:2])[0], KMeans(5, random_state=0).fit_predict(colours.reshape(-1, 3))


def with_colours(name):
    """A coarser photograph, whose features are its colours under heavy noise."""
    colours = datasets.load_sample_image(name)[::8, ::8].astype(float)
    labels = KMeans(5, random_state=0).fit_predict(gaussian_filter(colours, (1.5, 1.5, 0)).reshape(-1, 3))
    noisy = colours + np.random.default_rng(0).normal(0, 30, colours.shape)
    return sl.generators.grid(*colours.shape[:2])[0], labels, noisy.reshape(-1, 3)


def of_cube(n, dimension):
    """Uniform points, in three slabs of unequal width: no gap marks a border."""
    X = np.random.default_rng(0).random((n, dimension))
    return of_points(X, np.digitize(X[:, 0], [0.55, 0.85]))


def of_cells(n, dimension, k):
    """Uniform points, each in the class of the nearest of the first k."""
    X = np.random.default_rng(0).random((n, dimension))
    return of_points(X, KDTree(X[:k]).query(X)[1])


def of_tiles(side, k):
    """A square grid, with each vertex in the class of the nearest of k random points."""
    pixels = np.indices((side, side)).reshape(2, -1).T
    return sl.generators.grid(side, side)[0], KDTree(np.random.default_rng(0).random((k, 2)) * side).query(pixels)[1]


def of_blobs(sizes, dimension, spread):
    return of_points(*datasets.make_blobs(sizes, dimension, cluster_std=spread, random_state=1))


def of_part(name, size):
    """The first vertices that a breadth-first search meets, without the classes that have under ten of them."""
    adjacency, labels = real_graph(name)
    kept = np.sort(sp.csgraph.breadth_first_order(adjacency, 0, return_predecessors=False)[:size])
    labels = labels[kept]
    common = np.bincount(labels + 1)[labels + 1] >= 10
    return adjacency[kept][:, kept], np.where(common, labels, -1)


def of_thinned(name):
    """The largest component that is left when the classes are thinned, to between all and a sixth."""
    adjacency, labels = real_graph(name)
    rng = np.random.default_rng(0)
    kept = np.flatnonzero(rng.random(len(labels)) < rng.permutation(np.geomspace(1, 1 / 6, labels.max() + 1))[labels])
    _, component = sp.csgraph.connected_components(adjacency[kept][:, kept])
    kept = kept[component == np.bincount(component).argmax()]
    common = np.bincount(labels[kept] + 1)[labels[kept] + 1] >= 20
    return adjacency[kept][:, kept], np.where(common, labels[kept], -1)


def of_communities(graph, k, least_share, noise):
    """A real network, model-labelled: its large and small communities, and its hubs, lean to classes at random."""
    network = nx.Graph(sl.Graph(graph).adjacency)
    network = nx.convert_node_labels_to_integers(network.subgraph(max(nx.connected_components(network), key=len)))
    rng = np.random.default_rng(0)
    leanings = np.log(np.geomspace(1, least_share, k)) + noise * rng.gumbel(size=(len(network), k))
    leanings += np.outer(scale(np.log([degree for _, degree in network.degree])), rng.normal(0, 0.5, k))
    for resolution, weight in (0.6, 1.0), (8, 0.6):
        for members in nx.community.louvain_communities(network, resolution=resolution, seed=0):
            leanings[list(members)] += weight * rng.gumbel(size=k)
    return network, leanings.argmax(axis=1)


def attributed(name):
    """(adjacency, labels, features) of a whole graph."""
    with np.load(shared(f"data/attributed/{name}.npz")) as file:
        labels = file["labels"].astype(np.int64)
        adjacency = sp.csr_array((np.ones(len(file["indices"])), file["indices"], file["indptr"]), (len(labels),) * 2)
        X = sp.csr_array((file["x_data"], file["x_indices"], file["x_indptr"]), tuple(file["x_shape"]))
    return adjacency, labels, X if X.shape[1] > 100 else X.toarray()


def public_split(name):
    """The training and test vertices of the first published split."""
    with np.load(shared(f"data/attributed/{name}.npz")) as file:
        return np.flatnonzero(file["train"][0]), np.flatnonzero(file["test"][0])


def with_words(name, share):
    """A real graph with simulated texts of 30 words. `share` of them follow the class, and the rest other topics."""
    adjacency, labels = real_graph(name)
    rng = np.random.default_rng(0)
    n, k = len(labels), labels.max() + 1
    vocabularies = np.array([rng.permutation(500) for _ in range(k + 20)])
    topics = np.where(rng.random((n, 30)) < share, labels[:, None], k + rng.integers(20, size=(n, 2)).repeat(15, 1))
    zipf = 1 / np.arange(5, 505)
    words = vocabularies[topics, rng.choice(500, (n, 30), p=zipf / zipf.sum())]
    return adjacency, labels, sp.csr_array((np.ones(30 * n), (np.arange(n).repeat(30), words.ravel())), (n, 500))


def with_noise(name, columns):
    adjacency, labels = real_graph(name)
    return adjacency, labels, np.random.default_rng(0).normal(size=(len(labels), columns))


def with_shuffled_words(name):
    adjacency, labels, X = attributed(name)
    return adjacency, labels, X[np.random.default_rng(0).permutation(len(labels))]


def with_table(name, width, shift):
    """A real graph with a simulated table of normal, skewed and yes-or-no columns. One of each follows the class."""
    adjacency, labels = real_graph(name)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(len(labels), width))
    X[:, :3] += shift * scale(rng.normal(size=(labels.max() + 1, 3)))[labels]
    X[:, 1::3] = 100 * np.exp(X[:, 1::3])
    X[:, 2::3] = X[:, 2::3] > 0.5
    return adjacency, labels, X


def with_keywords(name, share):
    """A real graph with simulated texts of other topics. `share` of them also have one of their class's three words."""
    adjacency, labels, X = with_words(name, 0)
    rng = np.random.default_rng(1)
    classes = np.where(rng.random(len(labels)) < share, labels, rng.integers(labels.max() + 1, size=len(labels)))
    keywords = 3 * classes.clip(0) + rng.integers(3, size=len(labels))
    return adjacency, labels, sp.hstack([X, sp.eye_array(keywords.max() + 1, format="csr")[keywords]], "csr")


def with_faint_directions(name, width, shift):
    """A real graph with a simulated embedding whose variances fall off. The classes differ in all directions alike."""
    adjacency, labels = real_graph(name)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(len(labels), width)) + shift * rng.normal(size=(labels.max() + 1, width))[labels]
    return adjacency, labels, X * np.arange(1, width + 1) ** -0.5 @ np.linalg.qr(rng.normal(size=(width, width)))[0]


def with_shops(name, count):
    """A real graph with a simulated table: useless numbers, and a category. Three in four are of the vertex's class."""
    adjacency, labels = real_graph(name)
    rng = np.random.default_rng(0)
    n, k = len(labels), labels.max() + 1
    shops = k * rng.integers(count // k, size=n) + np.where(rng.random(n) < 0.75, labels, rng.integers(k, size=n))
    numbers = {f"number {j}": rng.normal(size=n) for j in range(5)}
    return adjacency, labels, numbers | {"shop": np.array([f"shop {shop}" for shop in shops], object)}


def padded(name, copies):
    """A problem with real features, beside useless copies of them in which the rows are shuffled."""
    adjacency, labels, X = problem(name)
    rng = np.random.default_rng(0)
    return adjacency, labels, np.hstack([X, *(rng.permutation(X) for _ in range(copies))])


def of_unrelated_rows(loader):
    """A real table, on edges that say nothing."""
    X, labels = loader(return_X_y=True)
    return sl.generators.block_model([len(labels)], 6 / len(labels), 0)[0], labels, X


def on_edges_of(network, name):
    """The labels and features of a problem, on a network whose clear communities have nothing to do with them."""
    _, labels, X = problem(name)
    adjacency, _ = of_part(network, len(labels))
    order = np.random.default_rng(0).permutation(len(labels))[: adjacency.shape[0]]
    return adjacency, labels[order], X[order]


def with_random_edges(name):
    """Each vertex keeps about its degree, but its neighbours are any."""
    adjacency, labels, X = attributed(name)
    ends = np.random.default_rng(0).permutation(adjacency.indices).reshape(2, -1)
    return sl.Graph.from_edges(*ends, vertices=range(len(labels))), labels, X


def of_differing_neighbours(n, k, columns):
    """Most edges join a class to the next in a ring. The features are normal, around a weak mean for each class."""
    rng = np.random.default_rng(0)
    labels = np.arange(n) % k
    source = rng.integers(n, size=4 * n)
    step = np.where(rng.random(len(source)) < 0.75, 1, rng.integers(k, size=len(source)))
    target = k * rng.integers(n // k, size=len(source)) + (source + step) % k
    X = rng.normal(size=(n, columns)) + rng.normal(size=(k, columns))[labels] / np.sqrt(columns)
    return sl.Graph.from_edges(source, target, vertices=range(n)), labels, X


def with_own_points(X, labels):
    return *of_points(X, labels), X


def with_other_half(X, labels):
    """The graph comes from the first half of the columns, and the features are the second."""
    half = X.shape[1] // 2
    return *of_points(X[:, :half], labels), X[:, half:]


def first_points(name, count):
    X, labels = points(name)
    return X[:count], labels[:count]


def real(*names):
    return {name: partial(real_graph, name) for name in names}


digits = partial(datasets.load_digits, return_X_y=True)

FITTED = real("cora", "citeseer", "pubmed", "polblogs", "email_eu_core", "twitch_engb", "tolokers", "us_counties") | {
    **real("deezer_europe"),
    "usps_10nn": partial(of_embedding, "usps"),
    "usps_unequal": lambda: of_unequal_classes(*points("usps")),
    "digits_10nn": lambda: of_points(*digits()),
    "banking77_10nn": partial(of_embedding, "banking77"),
    "photo_grid": partial(of_photo, "flower.jpg"),
    "actor": lambda: attributed("actor")[:2],
    "cube_3d": partial(of_cube, 4000, 3),
    "cells_2d": partial(of_cells, 3000, 2, 40),
    "cells_4d": partial(of_cells, 2000, 4, 15),
    "tiles": partial(of_tiles, 50, 40),
    "cancer_10nn": partial(of_table, datasets.load_breast_cancer),
    "iris_10nn": partial(of_table, datasets.load_iris),
    "brazil_airports": partial(of_files, "brazil-airports.edgelist", "labels-brazil-airports.txt"),
    "polbooks": partial(of_files, "polbooks.gml", "polbooks.gml", "value"),
    "karate": of_karate,
    "usps_400": partial(of_sample, "usps", 400),
    "cora_400": partial(of_part, "cora", 400),
    "pubmed_800": partial(of_part, "pubmed", 800),
    "citeseer_500": partial(of_part, "citeseer", 500),
    **{f"{name}_unequal": partial(of_thinned, name) for name in ("cora", "pubmed", "polblogs")},
    "deezer_communities": lambda: of_communities(real_graph("deezer_europe")[0], 10, 0.1, 0.25),
    "twitch_communities": lambda: of_communities(real_graph("twitch_engb")[0], 3, 0.3, 0.3),
    "pubmed_communities": lambda: of_communities(real_graph("pubmed")[0], 5, 0.2, 0.2),
    "cora_communities": lambda: of_communities(real_graph("cora")[0], 3, 0.5, 0.3),
    "blobs_300": partial(of_blobs, [160, 90, 50], 5, 4.5),
    "differing": lambda: of_differing_neighbours(1000, 2, 1)[:2],
    "blocks_300": partial(sl.generators.block_model, [140, 100, 60], 0.07, 0.015),
}
HELD_OUT = real("facebook_pages", "mnist_10nn", "pavia_grid") | {
    "mnist_test_10nn": partial(of_embedding, "mnist_test"),
    "mnist_unequal": lambda: of_unequal_classes(*points("mnist_test")),
    "photo_grid_2": partial(of_photo, "china.jpg"),
    "mnist_500": partial(of_sample, "mnist_test", 500),
    "facebook_500": partial(of_part, "facebook_pages", 500),
    "quakers": partial(of_files, "quaker-edges.csv", "quaker-nodes.csv", "gender"),
    "wine_10nn": partial(of_table, datasets.load_wine),
}
FEW_TELLING = {
    "twitch+table": partial(with_table, "twitch_engb", 60, 0.5),
    "cora+table": partial(with_table, "cora", 200, 1.0),
    "counties+table": partial(with_table, "us_counties", 15, 0.6),
    "twitch+keywords": partial(with_keywords, "twitch_engb", 0.7),
    "citeseer+keywords": partial(with_keywords, "citeseer", 0.5),
    "twitch+directions": partial(with_faint_directions, "twitch_engb", 384, 0.1),
    "cora+directions": partial(with_faint_directions, "cora", 256, 0.15),
    "twitch+shops": partial(with_shops, "twitch_engb", 300),
    "citeseer+shops": partial(with_shops, "citeseer", 100),
    "minesweeper+padded": partial(padded, "minesweeper+", 8),
    "cancer+padded": partial(padded, "unrelated+cancer", 10),
}
FITTED_WITH_FEATURES = {
    **{f"{name}+": partial(attributed, name) for name in ("cora", "citeseer", "actor", "minesweeper")},
    "pubmed+words": partial(with_words, "pubmed", 0.25),
    "twitch+words": partial(with_words, "twitch_engb", 0.2),
    "email+words": partial(with_words, "email_eu_core", 0.15),
    "digits+half": lambda: with_other_half(*digits()),
    "usps+points": lambda: with_own_points(*first_points("usps", 3000)),
    "intents+points": lambda: with_own_points(*intents(0)),
    "cancer+points": lambda: with_own_points(*scaled(datasets.load_breast_cancer)),
    "photo+colours": partial(with_colours, "flower.jpg"),
    "differing+normal": partial(of_differing_neighbours, 2000, 5, 30),
    "rewired+cora": partial(with_random_edges, "cora"),
    "unrelated+cancer": partial(of_unrelated_rows, datasets.load_breast_cancer),
    "cora+ on pubmed": partial(on_edges_of, "pubmed", "cora+"),
    "twitch+words on cora": partial(on_edges_of, "cora", "twitch+words"),
    "cancer on citeseer": partial(on_edges_of, "citeseer", "unrelated+cancer"),
    **FEW_TELLING,
    "cora+shuffled": partial(with_shuffled_words, "cora"),
    "polblogs+noise": partial(with_noise, "polblogs", 20),
    "citeseer+noise": partial(with_noise, "citeseer", 100),
}
HELD_OUT_WITH_FEATURES = {
    **{f"{name}+": partial(attributed, name) for name in ("chameleon_filtered", "tolokers")},
    "facebook+words": partial(with_words, "facebook_pages", 0.15),
    "mnist+half": lambda: with_other_half(*first_points("mnist_test", 3000)),
    "facebook+table": partial(with_table, "facebook_pages", 100, 0.8),
    "deezer+keywords": partial(with_keywords, "deezer_europe", 0.5),
    "deezer+directions": partial(with_faint_directions, "deezer_europe", 512, 0.08),
    "facebook+shops": partial(with_shops, "facebook_pages", 1000),
    "tolokers+padded": partial(padded, "tolokers+", 10),
    "unrelated+wine": partial(of_unrelated_rows, datasets.load_wine),
    "wine+padded": partial(padded, "unrelated+wine", 20),
    "deezer+words": partial(with_words, "deezer_europe", 0.25),
    "mnist+half on facebook": partial(on_edges_of, "facebook_pages", "mnist+half"),
    "facebook+noise": partial(with_noise, "facebook_pages", 50),
    "citeseer+shuffled": partial(with_shuffled_words, "citeseer"),
}


@cache
def problem(name):
    """(SciPy CSR matrix, labels from 0 with -1 for unknown, features or None)."""
    graph, labels, *features = (FITTED | HELD_OUT | FITTED_WITH_FEATURES | HELD_OUT_WITH_FEATURES)[name]()
    labels = np.where(labels < 0, -1, np.searchsorted(np.unique(labels[labels >= 0]), labels))
    return sp.csr_matrix(sl.Graph(graph).adjacency), labels, features[0] if features else None


RANDOM = {"1 a class": 1, "3 a class": 3, "5 a class": 5, "20 a class": 20, "2%": 0.02, "20%": 0.2, "30%": 0.3}
HABITS = ["hubs first", "one neighbourhood", "mostly one class", "10% wrong"]


def suggested(matrix, labels, order, rounds):
    """Some rounds of `suggest` among the first nine tenths of `order`, and the first of each class that they miss."""
    learner = sl.Harmonic(matrix)
    batches = []
    for _ in range(rounds):
        batches.append(learner.suggest(labels.max() + 1, among=order[: 9 * len(order) // 10]))
        learner.learn_many(batches[-1], labels[batches[-1]])
    known = np.concatenate(batches)
    firsts = order[np.unique(labels[order], return_index=True)[1]]
    return np.union1d(known, firsts[~np.isin(labels[firsts], labels[known])])


def draw(matrix, labels, way, seed):
    """(vertices, the labels given for them) in one of the ways of `RANDOM` or `HABITS`, or as "suggested".

    A habit gives 5, 10 or 25 labels for each class, by turns, but at most a fifth of the graph. Every class gets one.
    """
    if way in RANDOM:
        known = pick(labels, RANDOM[way], seed)
        return known, labels[known]
    rng = np.random.default_rng(seed)
    k = labels.max() + 1
    order = rng.permutation(np.flatnonzero(labels >= 0))
    if way == "suggested":
        known = suggested(matrix, labels, order, 2 + seed % 3)
        return known, labels[known]
    count = min((5, 10, 25)[seed % 3] * k, len(order) // 5)
    if way == "hubs first":  # as people would, they miss some
        fame = np.diff(matrix.indptr)[order] * rng.lognormal(0, 0.2, len(order))
        order = order[np.argsort(-fame)]
    elif way == "one neighbourhood":
        hops = sp.csgraph.shortest_path(matrix, unweighted=True, indices=order[0])
        order = order[np.argsort(hops[order], kind="stable")]
    elif way == "mostly one class":  # four labels in five, where the class has as many to spare
        favoured = labels[order] == rng.integers(k)
        most = min(4 * count // 5, np.count_nonzero(favoured) // 2)
        order = np.concatenate([order[favoured][:most], order[~favoured]])
    known = np.union1d(order[:count], order[np.unique(labels[order], return_index=True)[1]])
    given = labels[known]
    if way == "10% wrong":
        spare = np.setdiff1d(np.arange(len(known)), np.unique(given, return_index=True)[1])
        wrong = rng.choice(spare, min(len(spare), round(len(known) / 10)), replace=False)
        given[wrong] = (given[wrong] + rng.integers(1, k, len(wrong))) % k
    return known, given
