"""The backend's values and errors against networkx's own."""

import math
import random
from collections import Counter
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from scipy.stats import chisquare

from spinelearn.networkx_backend import spectrum, spreading
from spinelearn.solvers.resistance import diagonal

OURS = {"backend": "spinelearn"}
classification = nx.node_classification


def network(n, seed=0, kind=nx.Graph):
    """Connected, with loops, nodes of mixed types in no order, and parallel edges if the kind has them."""
    rng = random.Random(seed)
    names = [[v, str(v), (v, 0)][v % 3] for v in rng.sample(range(n), n)]
    pairs = [*nx.utils.pairwise(names), *(rng.choices(names, k=2) for _ in range(2 * n)), names[:2], names[:1] * 2]
    G = kind()
    G.add_nodes_from(rng.sample(names, n))
    G.add_edges_from((a, b, {"weight": rng.uniform(0.1, 9), "ohms": rng.randint(1, 9)}) for a, b in pairs)
    return G


@pytest.fixture(params=[(9, nx.Graph), (30, nx.MultiGraph), (140, nx.Graph)], ids=str)
def G(request):
    n, kind = request.param
    return network(n, kind=kind)


@pytest.mark.parametrize("dense", [True, False])
@pytest.mark.parametrize("options", [{}, {"weight": "ohms"}, {"weight": "weight", "invert_weight": False}])
def test_resistances(G, options, dense, monkeypatch):
    monkeypatch.setattr(diagonal, "MOST_DENSE", 10**6 * dense)
    a, b, *_ = G
    expected = nx.resistance_distance(G, **options)
    found = nx.resistance_distance(G, **options, **OURS)
    assert list(found) == list(G)
    assert all(found[node] == pytest.approx(expected[node], rel=1e-7) for node in G)
    assert nx.resistance_distance(G, nodeB=b, **options, **OURS) == pytest.approx(expected[b], rel=1e-7)
    assert nx.resistance_distance(G, a, b, **options, **OURS) == pytest.approx(expected[a][b], rel=1e-9)
    assert nx.resistance_distance(G, a, a, **options, **OURS) == 0
    for function in (nx.effective_graph_resistance, nx.current_flow_closeness_centrality):
        assert function(G, options.get("weight"), **OURS) == pytest.approx(function(G, options.get("weight")), rel=1e-7)


@pytest.mark.parametrize(
    "G",
    [nx.path_graph(600), nx.path_graph(577), nx.grid_2d_graph(20, 31), nx.balanced_tree(2, 8), nx.cycle_graph(500)],
    ids=str,
)
def test_resistances_by_blocks_need_one_solve(G, monkeypatch):
    rng = random.Random(0)
    nx.set_edge_attributes(G, {edge: rng.uniform(0.1, 9) for edge in G.edges}, "weight")
    inverse = np.linalg.inv(nx.laplacian_matrix(G).toarray() + 1).diagonal() - 1 / len(G) ** 2
    solved = []
    columns = diagonal.green_columns
    monkeypatch.setattr(diagonal, "green_columns", lambda *given: solved.extend(given[1]) or columns(*given))
    found = nx.current_flow_closeness_centrality(G, "weight", **OURS)
    np.testing.assert_allclose(list(found.values()), 1 / (len(G) * inverse + inverse.sum()), rtol=1e-8)
    assert len(solved) == 1


def test_a_faint_bridge_costs_no_digits():
    G = nx.barbell_graph(6, 0)
    G[5][6]["weight"] = 1e-13
    assert nx.effective_graph_resistance(G, "weight", False, **OURS) == pytest.approx(36e13, rel=1e-8)
    assert nx.algebraic_connectivity(G, **OURS) == pytest.approx(1e-13 / 3, rel=1e-6, abs=0)


@pytest.mark.parametrize("normalized", [False, True])
def test_second_eigenpair(G, normalized):
    G.remove_edges_from(list(nx.selfloop_edges(G)))
    values, vectors = np.linalg.eigh(
        (nx.normalized_laplacian_matrix if normalized else nx.laplacian_matrix)(G).toarray()
    )
    assert nx.algebraic_connectivity(G, normalized=normalized, **OURS) == pytest.approx(values[1], rel=1e-8)
    expected = -np.sign(vectors[0, 1]) * vectors[:, 1]
    np.testing.assert_allclose(nx.fiedler_vector(G, normalized=normalized, seed=1, **OURS), expected, atol=1e-6)


@pytest.mark.parametrize("tol", [1e-8, 1e-12])
@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize("bridge", [None, 1, 1e-7])
def test_only_a_small_eigenvalue_takes_solves(bridge, normalized, tol, monkeypatch):
    G = nx.random_regular_graph(5, 300, seed=0)
    if bridge:
        G = nx.disjoint_union(G, G)
        G.add_edge(0, 300, weight=bridge)
    engines = []
    make = spectrum.graph_engine
    monkeypatch.setattr(spectrum, "graph_engine", lambda graph, threads: engines.append(1) or make(graph, threads))
    matrix = (nx.normalized_laplacian_matrix if normalized else nx.laplacian_matrix)(G).toarray()
    value = nx.algebraic_connectivity(G, normalized=normalized, tol=tol, seed=0, **OURS)
    vector = nx.fiedler_vector(G, normalized=normalized, tol=tol, seed=0, **OURS)
    assert value == pytest.approx(np.linalg.eigvalsh(matrix)[1], rel=1e-8, abs=1e-13)
    assert np.linalg.norm(matrix @ vector - value * vector) < 10 * tol
    assert bool(engines) == bool(bridge)


@pytest.mark.parametrize("n", [3, 4, 25, 200])
def test_repeated_eigenvalues(n):
    for G, value in (
        (nx.complete_graph(n), n),
        (nx.star_graph(n), 1),
        (nx.cycle_graph(n), 4 * math.sin(math.pi / n) ** 2),
    ):
        for seed in range(3):
            assert nx.algebraic_connectivity(G, seed=seed, **OURS) == pytest.approx(value, rel=1e-8)


@pytest.mark.parametrize("loops", [False, True])
@pytest.mark.parametrize(
    ("function", "options"),
    [(classification.harmonic_function, {}), (classification.local_and_global_consistency, {"alpha": 0.9})],
)
def test_converged_labels(G, function, options, loops):
    G.remove_edges_from(list(nx.selfloop_edges(G)))
    G.add_edges_from([(node, node) for node in list(G)[::2] if loops], weight=50)
    nx.set_node_attributes(G, dict(zip(G, "zazb")), "side")
    G.add_edge("far", "away")
    options = {**options, "label_name": "side"}
    assert function(G, **options, **OURS) == function(G, max_iter=3000, **options)


@pytest.mark.parametrize("widest_band", [0, 1000])
@pytest.mark.parametrize("alpha", [0.2, 0.99])
@pytest.mark.parametrize("faint", [1, 1e-30])
def test_spreading_far_from_every_label(widest_band, alpha, faint, monkeypatch):
    """Scores fall to 1e-10 or 1e-100 before the labels meet."""
    monkeypatch.setattr(spreading, "WIDEST_BAND", widest_band)
    G = nx.grid_2d_graph(7, 260 if alpha > 0.5 else 150)
    rng = random.Random(0)
    nx.set_edge_attributes(G, {edge: rng.uniform(0.1, 9) for edge in G.edges}, "weight")
    G.add_edges_from([(node, node) for node in list(G)[::9]], weight=20)
    G[3, 50][3, 51]["weight"] = faint
    nx.set_node_attributes(G, {(0, 0): "a", (6, 3): "b", max(G): "c"}, "label")
    expected = classification.local_and_global_consistency(G, alpha, max_iter=4000)
    assert classification.local_and_global_consistency(G, alpha, **OURS) == expected


@pytest.mark.parametrize(("alpha", "solves"), [(0.99, range(1, 2)), (1e-10, range(2, 100))])
def test_spreading_solves_again_only_for_rows_in_doubt(alpha, solves, monkeypatch):
    """With the small alpha, the first solve leaves all but the labels at 0. No label reaches the last component."""
    G = nx.disjoint_union(network(600), network(300))
    nx.set_node_attributes(G, {0: "a", 1: "b", 2: "c"}, "label")
    calls = []
    solve = spreading.Engine.solve
    monkeypatch.setattr(spreading.Engine, "solve", lambda *given: calls.append(1) or solve(*given))
    expected = classification.local_and_global_consistency(G, alpha, max_iter=3000)
    assert classification.local_and_global_consistency(G, alpha, **OURS) == expected
    assert len(calls) in solves


def test_spreading_along_a_path_whose_scores_underflow():
    G = nx.path_graph(2000)
    nx.set_node_attributes(G, {0: "a", 1999: "b"}, "label")
    assert classification.local_and_global_consistency(G, 0.6, **OURS) == ["a"] * 1000 + ["b"] * 1000


def test_a_tie_goes_to_the_first_label():
    G = nx.path_graph(5)
    nx.set_node_attributes(G, {0: "z", 4: "a"}, "label")
    assert classification.harmonic_function(G, **OURS) == list("zzzaa")


CAPACITIES = {
    "small": lambda rng: rng.randint(-1, 4),
    "with infinite ones": lambda rng: rng.choice([1, 2, 3, 5, math.inf, None]),
    "with huge ones": lambda rng: rng.choice([1, 2, 3, 4, 5, 6, 10**18]),
    "floats": lambda rng: rng.random(),
    "far apart": lambda rng: 10 ** rng.uniform(-20, 20),
}


@pytest.mark.parametrize("kind", CAPACITIES)
@pytest.mark.parametrize("directed", [False, True])
def test_cuts(kind, directed):
    rng = random.Random(0)
    compared = 0
    for seed in range(60):
        G = nx.gnm_random_graph(14, rng.randint(10, 45), seed, directed)
        nx.set_edge_attributes(G, {edge: c for edge in G.edges if (c := CAPACITIES[kind](rng)) is not None}, "c")
        exact = G.copy()  # with floats, networkx's own rounding can spoil its partition
        nx.set_edge_attributes(
            exact, {(a, b): Fraction(c) for a, b, c in G.edges(data="c") if type(c) is float and c < math.inf}, "c"
        )
        try:
            value, sides = nx.minimum_cut(exact, 0, 1, "c")
        except nx.NetworkXUnbounded:
            with pytest.raises(nx.NetworkXUnbounded):
                nx.minimum_cut(G, 0, 1, "c", **OURS)
            continue
        if kind == "with huge ones" and value > 10**17:
            with pytest.raises(NotImplementedError):
                nx.minimum_cut(G, 0, 1, "c", **OURS)
            continue
        found, found_sides = nx.minimum_cut(G, 0, 1, "c", **OURS)
        assert found == nx.minimum_cut_value(G, 0, 1, "c", nx.flow.dinitz, **OURS)
        assert found == pytest.approx(value, rel=1e-9, abs=0)
        assert isinstance(found, int) or not isinstance(value, int)
        assert found_sides == sides or kind == "far apart"
        compared += 1
    assert compared > 30


@pytest.mark.parametrize("multiplicative", [True, False])
def test_trees_have_networkxs_distribution(multiplicative):
    G = nx.Graph()
    G.add_weighted_edges_from([("a", "b", 1), ("b", "c", 6), ("c", "d", 2), ("d", "a", 0.5), ("a", "c", 3)])
    total = math.prod if multiplicative else sum
    weights = {
        frozenset(map(frozenset, tree.edges)): total(w for *_, w in tree.edges(data="weight"))
        for tree in nx.SpanningTreeIterator(G)
    }
    rng = random.Random(0)
    trees = (nx.random_spanning_tree(G, "weight", multiplicative=multiplicative, seed=rng, **OURS) for _ in range(1500))
    counts = Counter(frozenset(map(frozenset, tree.edges)) for tree in trees)
    expected = 1500 * np.array(list(weights.values())) / sum(weights.values())
    assert chisquare([counts[tree] for tree in weights], expected).pvalue > 0.001


def test_a_seed_repeats_a_tree():
    G = network(200)
    for seed in (int, np.random.RandomState, np.random.default_rng):
        first, again, other = (nx.random_spanning_tree(G, seed=seed(number), **OURS) for number in (1, 1, 2))
        assert nx.is_tree(first) and list(first) == list(G) and all(G.has_edge(*edge) for edge in first.edges)
        assert first.edges == again.edges != other.edges


def test_a_tree_is_its_own_whatever_its_weights():
    G = weighted((0, 1, 1), (1, 2, 1e-11), (2, 3, 1))
    assert nx.random_spanning_tree(G, "w", **OURS).edges == G.edges


def weighted(*edges, kind=nx.Graph):
    return kind([(a, b, {"w": w}) for a, b, w in edges])


APART = nx.Graph([(0, 1), (2, 3)])


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (nx.resistance_distance, [nx.Graph()]),
        (nx.resistance_distance, [APART, 0, 1]),
        (nx.resistance_distance, [nx.path_graph(3), 0, 9]),
        (nx.resistance_distance, [nx.path_graph(3), 0, 1, "w"]),
        (nx.resistance_distance, [weighted((0, 1, 0)), 0, 1, "w"]),
        (nx.effective_graph_resistance, [nx.DiGraph(APART)]),
        (nx.current_flow_closeness_centrality, [APART]),
        (nx.current_flow_closeness_centrality, [nx.path_graph(3), None, float, "magic"]),
        (nx.fiedler_vector, [APART]),
        (nx.algebraic_connectivity, [nx.path_graph(1)]),
        (nx.minimum_cut, [APART, 0, 0]),
        (nx.minimum_cut, [APART, 0, 9]),
        (nx.minimum_cut, [APART, 0, 1]),
        (nx.minimum_cut_value, [nx.MultiGraph(APART), 0, 1]),
        (nx.minimum_cut_value, [APART, 0, 1, "w", "dinitz"]),
        (nx.random_spanning_tree, [APART]),
        (nx.random_spanning_tree, [nx.path_graph(3), "w"]),
        (classification.harmonic_function, [APART]),
    ],
)
def test_errors_are_networkxs(function, arguments):
    errors = []
    for backend in ("networkx", "spinelearn"):
        with pytest.raises((nx.NetworkXException, KeyError, ZeroDivisionError)) as caught:
            function(*arguments, backend=backend)
        errors.append((caught.type, caught.value.args))
    assert errors[0] == errors[1]


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (nx.resistance_distance, [weighted((0, 1, -1), (1, 2, 2)), 0, 2, "w"]),
        (nx.effective_graph_resistance, [weighted((0, 1, 0), (1, 2, 2), (2, 3, 1)), "w", False]),
        (nx.minimum_cut_value, [weighted((0, 1, Fraction(1, 3))), 0, 1, "w"]),
        (nx.minimum_cut_value, [weighted((0, 1, 2)), 0, 1, "w", lambda *a, **k: nx.flow.dinitz(*a, **k)]),
        (nx.random_spanning_tree, [weighted((0, 1, 1), (1, 2, 1e-11), (2, 3, 1), (3, 0, 1e-22)), "w"]),
    ],
)
@pytest.mark.filterwarnings("ignore:divide by zero")
def test_what_it_cannot_do_is_declined(function, arguments):
    with pytest.raises(NotImplementedError):
        function(*arguments, **OURS)
    expected = function(*arguments)
    with nx.config.backend_priority(algos=["spinelearn"], generators=["spinelearn"]):
        found = function(*arguments)
    assert found.edges == expected.edges if isinstance(found, nx.Graph) else found == expected
