"""Graphs, files, solvers, kernels and bounds."""

import os

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp
from bench_seminorm import by_cvxpy
from graphlearning import weightmatrix
from scipy.sparse.linalg import expm_multiply
from sklearn import neighbors

import spinelearn as sl
from spinelearn import bounds, kernels
from spinelearn.solvers.resistance.effective import incidence
from wide import plain
from wide.problem import MEDIUM, SMALL, Job


def symmetric(a, b, weights=None):
    """The number of edges of the simple graph, by way of its SciPy matrix."""
    n, keep = max(a.max(), b.max()) + 1, a != b
    matrix = sp.csr_matrix((np.ones(len(a))[keep] if weights is None else weights[keep], (a[keep], b[keep])), (n, n))
    return matrix.maximum(matrix.T).nnz // 2


def by_sklearn(matrix):
    matrix.data = np.exp(-np.square(matrix.data))
    return matrix.maximum(matrix.T).nnz // 2


def radius(p):
    """Gives about ten neighbours."""
    return 5 * p.n**-0.25


def columns(p, name):
    table = pd.read_csv(p.files / name, sep=" ", header=None)
    return [table[column].to_numpy() for column in table]


def saved(p, item):
    sl.save(p.files / "saved.spl", item)
    return sl.load(p.files / "saved.spl")


def saved_by_scipy(p):
    with open(p.files / "saved.npz", "wb") as file:
        sp.save_npz(file, p.W, compressed=False)
        file.flush()
        os.fsync(file.fileno())  # as `save` does
    return sp.load_npz(p.files / "saved.npz").nnz // 2


def midway(p):
    learner = sl.Spine(p.graph, "dfs")
    learner.learn_many(*p.given)
    return learner


def cut_by_scipy(p):
    entries = p.W.tocoo()
    return entries.data[p.y[entries.row] != p.y[entries.col]].sum() / 2


def all_pairs(graph):
    return nx.resistance_distance(graph, weight="weight", invert_weight=False)


def side(p):
    return round(p.n**0.5)


def dipole(p):
    return plain.units(p.n, [0]) - plain.units(p.n, [p.n // 2])


def signs(p):
    return p.known, 2.0 * p.two[p.known] - 1


GRAPHS = [
    Job("`Graph` from SciPy", lambda p: sl.Graph(p.W).n_edges, {"SciPy": lambda p: p.W.maximum(p.W.T).nnz // 2}),
    Job(
        "`Graph.from_edges`", lambda p: sl.Graph.from_edges(*p.edges).n_edges, {"SciPy": lambda p: symmetric(*p.edges)}
    ),
    Job(
        "`Graph` from networkx",
        lambda p: sl.Graph(p.networkx).n_edges,
        {"networkx": lambda p: nx.to_scipy_sparse_array(p.networkx).nnz // 2},
        needs="networkx",
    ),
    Job(
        "`knn_graph`",
        lambda p: sl.knn_graph(p.X, 10).n_edges,
        {
            "scikit-learn": lambda p: by_sklearn(neighbors.kneighbors_graph(p.X, 10, mode="distance", n_jobs=-1)),
            "GraphLearning": lambda p: weightmatrix.knn(p.X, 10).nnz // 2,
        },
    ),
    Job(
        "`radius_graph`",
        lambda p: sl.radius_graph(p.X, radius(p)).n_edges,
        {
            "scikit-learn": lambda p: by_sklearn(neighbors.radius_neighbors_graph(p.X, radius(p), mode="distance")),
            "GraphLearning": lambda p: weightmatrix.epsilon_ball(p.X, radius(p)).nnz // 2,
        },
    ),
    Job(
        "`generators.grid`",
        lambda p: sl.generators.grid(side(p), side(p))[0].n_edges,
        {"networkx": lambda p: nx.grid_2d_graph(side(p), side(p)).size()},
    ),
    Job(
        "`generators.power_law`",
        lambda p: sl.generators.power_law(p.n)[0].n_vertices,
        {"networkx": (lambda p: len(nx.barabasi_albert_graph(p.n, 6, 0)), MEDIUM)},
    ),
    Job(
        "`read_graph`",
        lambda p: sl.read_graph(p.files / "edges.txt").n_edges,
        {
            "pandas": lambda p: symmetric(*columns(p, "edges.txt")),
            "networkx": (lambda p: nx.read_weighted_edgelist(p.files / "edges.txt", nodetype=int).size(), MEDIUM),
        },
        needs="files",
    ),
    Job(
        "`read_labels`, all vertices",
        lambda p: sl.read_labels(p.files / "all.txt"),
        {"pandas": lambda p: columns(p, "all.txt")},
        needs="files",
    ),
    Job("`save` and `load`, a graph", lambda p: saved(p, p.graph).n_edges, {"SciPy": saved_by_scipy}, needs="files"),
    Job("`save` and `load`, a new `Spine`", lambda p: saved(p, midway(p)).order, needs="files"),
    Job(
        "`linearize`, depth first",
        lambda p: sl.linearize(p.graph, "dfs"),
        {"SciPy": lambda p: sp.csgraph.depth_first_order(p.W, 0, return_predecessors=False)},
    ),
    Job("`cut`", lambda p: sl.cut(p.graph, p.y), {"SciPy": cut_by_scipy}),
    Job(
        "`conductance`",
        lambda p: sl.conductance(p.graph, p.two),
        {"networkx": lambda p: nx.conductance(p.networkx, set(np.flatnonzero(p.two).tolist()), weight="weight")},
        same=False,
        needs="networkx",
    ),
]

SOLVERS = [
    Job(
        "`LaplacianSolver`",
        lambda p: np.ptp(sl.LaplacianSolver(p.graph).solve(dipole(p))),
        {"SciPy": lambda p: np.ptp(plain.grounded(p.W, dipole(p)))},
    ),
    Job(
        "`interpolate`, p = 1.5",
        lambda p: sl.interpolate(p.W, *signs(p), 1.5).energy,
        {"CVXPY": (lambda p: by_cvxpy(p.W, *signs(p), 1.5), MEDIUM)},
    ),
    Job(
        "`interpolate_seminorm`, p = 1.5",
        lambda p: sl.interpolate_seminorm(incidence(p.graph, 1 / 1.5), *signs(p), 1.5).energy * p.graph.unit,
        {"CVXPY": lambda p: by_cvxpy(p.W, *signs(p), 1.5)},
        MEDIUM,
    ),
    Job("`resistance`, 10 pairs", lambda p: sl.resistance(p.W, *p.pairs), {"SciPy": plain.resistances}),
    Job(
        "`resistance`, p = 1.5",
        lambda p: sl.resistance(p.W, 0, p.n // 2, 1.5),
        {"CVXPY": (lambda p: 1 / by_cvxpy(p.W, [0, p.n // 2], [0, 1], 1.5), MEDIUM)},
    ),
    Job(
        "`resistance`, all pairs",
        lambda p: sl.resistance(p.W).max(),
        {"networkx": lambda p: max(max(row.values()) for row in all_pairs(p.networkx).values())},
        SMALL,
        needs="networkx",
    ),
    Job("`resistance`, a sketch to 30%", lambda p: sl.resistance(p.W, p.order, p.order[::-1], error=0.3), limit=MEDIUM),
    Job("`resistance_bound`, p = 1.5", lambda p: sl.resistance_bound(p.W, 0, p.n // 2, 1.5)),
    Job("`resistance_diameter`, a bound", lambda p: sl.resistance_diameter(p.W, exact=False)),
    Job(
        "`wide_distance`, 3 paths",
        lambda p: sl.wide_distance(p.W, 0, p.n // 2, 3),
        {"networkx": (lambda p: len(list(nx.edge_disjoint_paths(p.networkx, 0, p.n // 2, cutoff=3))), MEDIUM)},
        same=False,
        needs="networkx",
    ),
    Job(
        "`kernels.pseudoinverse`, 10 vertices",
        lambda p: kernels.pseudoinverse(p.W, p.pairs[0]),
        {"SciPy": plain.pseudoinverse},
    ),
    Job(
        "`kernels.regularized`, 10 vertices",
        lambda p: kernels.regularized(p.W, 1, p.pairs[0]),
        {"SciPy": lambda p: plain.jacobi(plain.laplacian(p.W) + sp.eye(p.n), plain.units(p.n, p.pairs[0]))[:10]},
    ),
    Job(
        "`kernels.diffusion`, 10 vertices",
        lambda p: kernels.diffusion(p.W, 1, p.pairs[0]),
        {"SciPy": lambda p: expm_multiply(-plain.laplacian(p.W), plain.units(p.n, p.pairs[0]))[:10]},
    ),
]

BOUNDS = [
    Job("`spread`", lambda p: bounds.spread(p.W, p.y), {"dense NumPy": (plain.spread, MEDIUM)}, same=False),
    Job("`resistance_kmeans`", lambda p: bounds.resistance_kmeans(p.W, 3)),
    Job("`cluster_gap`, given the spread", lambda p: bounds.cluster_gap(p.graph, p.y, p.n // 100, 20, rho=1)),
    Job("`Spine.mistake_bound`", lambda p: sl.Spine(p.W).mistake_bound(p.two)),
    Job("`Harmonic.mistake_bound`", lambda p: sl.Harmonic(p.W).mistake_bound(p.two)),
    Job("`online_to_batch`, `Spine`", lambda p: bounds.online_to_batch(sl.Spine(p.W), *p.given).risk),
    Job("`cut_gap`", lambda p: bounds.cut_gap(p.W.sign(), 10, 20), limit=SMALL),
    Job("`spectral_class_size`", lambda p: bounds.spectral_class_size(p.W, 2), limit=SMALL),
    Job("`seeger`, for as many labels", lambda p: bounds.seeger(0.1, 5, p.n)),
]
