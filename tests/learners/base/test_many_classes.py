"""With many classes, learners share columns. They must agree with a column for each class."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree

import spinelearn as sl
from spinelearn.cli import main
from spinelearn.learners.base import decision
from spinelearn.learners.base.many_classes._colouring import Palette
from spinelearn.learners.base.many_classes.colouring import Cells
from spinelearn.learners.base.many_classes.shortlist import Shortlist
from spinelearn.learners.base.problem import Problem
from spinelearn.learners.laplacian.many_classes import certified
from spinelearn.learners.laplacian.many_classes import scores as harmonic_scores
from spinelearn.solvers.laplacian.engine import Engine

SIDE = 60
N = SIDE**2
K = 144
METHODS = ["harmonic", "poisson", "auto"]


def mesh():
    row, column = np.divmod(np.arange(N), SIDE)
    return sl.generators.grid(SIDE, SIDE)[0], row // 5 * 12 + column // 5


def reweighted(decades):
    graph, truth = mesh()
    a, b, _ = graph.edges()
    return sl.Graph.from_edges(a, b, 10 ** np.random.default_rng(0).uniform(-decades, 0, len(a))), truth


def knn():
    rng = np.random.default_rng(0)
    points = rng.random((N, 2))
    return sl.knn_graph(points, 8), KDTree(rng.random((K, 2))).query(points)[1]


def planted(stray):
    """Each class is a random graph, and a share of the edges goes anywhere."""
    rng = np.random.default_rng(0)
    a = np.repeat(np.arange(N), 4)
    b = np.where(rng.random(len(a)) < stray, rng.integers(N, size=len(a)), a // 25 * 25 + rng.integers(25, size=len(a)))
    return sl.Graph.from_edges(a[a != b], b[a != b]), np.arange(N) // 25


def scattered():
    """Each class has two patches, far apart."""
    graph, _ = mesh()
    row, column = np.divmod(np.arange(N), SIDE)
    return graph, np.random.default_rng(0).permutation(400)[row // 3 * 20 + column // 3] // 2


def islands(size):
    """Paths of four classes each, then paths of one."""
    paths = sp.block_diag([sl.generators.path(size)[0].adjacency] * (N // size), format="csr")
    vertex = np.arange(N)
    return sl.Graph(paths), np.where(vertex < N // 2, vertex // (size // 4), N + vertex // size)


GRAPHS = {
    "mesh": mesh,
    "weighted mesh": lambda: reweighted(1),
    "uneven mesh": lambda: reweighted(6),
    "kNN": knn,
    "clusters": lambda: planted(0.02),
    "small world": lambda: planted(0.5),
    "scattered": scattered,
    "path": lambda: (sl.generators.path(N)[0], np.arange(N) // 25),
    "islands": lambda: islands(40),
}


def pick(truth, each, seed=1):
    order = np.random.default_rng(seed).permutation(len(truth))
    return np.concatenate([order[truth[order] == label][:each] for label in np.unique(truth)])


@pytest.fixture(autouse=True)
def small_graphs_share(monkeypatch):
    monkeypatch.setattr(decision, "MANY_SCORES", 0)


@pytest.fixture
def no_elimination(monkeypatch):
    monkeypatch.setattr(harmonic_scores, "COLUMN_PRODUCTS", 0)


@pytest.fixture(params=["elimination", "shared columns"])
def either_way(request):
    if request.param == "shared columns":
        request.getfixturevalue("no_elimination")


def plainly(*arguments, **params):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decision, "MANY_CLASSES", np.inf)
        return sl.label(*arguments, **params)


@pytest.fixture
def columns(monkeypatch):
    """The number of columns of each solve."""
    widths = []
    solve = Engine.solve
    monkeypatch.setattr(Engine, "solve", lambda self, b, *rest: widths.append(b.shape[1]) or solve(self, b, *rest))
    return widths


def test_a_shortlist_is_the_head_of_a_stable_sort():
    rng = np.random.default_rng(0)
    scores = rng.integers(6, size=(200, 30)).astype(float)
    preference = rng.permutation(30).astype(np.int32)
    shortlist = Shortlist(4, preference, np.full(200, 1e-9), bounded=True)
    for codes in np.split(rng.permutation(30).astype(np.int32), 3):
        offered = np.ascontiguousarray(scores[:, codes])
        shortlist.offer(offered + 1e-12 * rng.random(offered.shape), np.zeros(200, np.int32), codes[None], -offered)
    assert np.array_equal(shortlist.codes, np.argsort(preference - 100 * scores)[:, :4])
    assert np.allclose(shortlist.scores, np.take_along_axis(scores, shortlist.codes, axis=1))
    assert np.allclose(shortlist.floors, -shortlist.scores)


def test_each_colour_is_owned_by_its_nearest_class():
    lengths = reweighted(1)[0].adjacency[:400, :400].astype(np.float32)
    palette = Palette(lengths.indptr, lengths.indices, lengths.data, np.ones(400), 5, np.inf)
    cells = np.random.default_rng(0).permutation(400)[:40].astype(np.int32).reshape(20, 2)
    colours = np.array([palette.take(code, cells[code]) for code in range(20)])
    distances = np.array([dijkstra(lengths, indices=pair, min_only=True) for pair in cells])
    assert colours[:5].tolist() == [0, 1, 2, 3, 4]
    for colour, owners in enumerate(palette.owners):
        assert np.array_equal(owners, np.where(colours[:, None] == colour, distances, np.inf).argmin(axis=0))


def test_a_vertex_follows_its_cluster_and_not_a_stray_edge(columns):
    graph, truth = planted(0.04)
    known = pick(truth, 1)
    shared = sl.label(graph, known, truth[known], "poisson")
    assert max(columns) <= K // 2
    colour = np.zeros(K, int)
    leading = shared._scores.source.columns.argmax(axis=1)
    colour[truth[known]] = leading[known]
    assert np.mean(shared.labels == truth) > np.mean(leading == colour[truth]) - 0.002


def test_slow_solves_bring_in_a_factor(monkeypatch):
    monkeypatch.setattr(certified, "SLOW", 5)
    graph, truth = sl.generators.block_model([50] * 40, 0.3, 0.01)
    known = np.sort(pick(truth, 2)).astype(np.int32)
    solver = certified.Columns(Problem(graph, known, truth[known].astype(np.int32), np.ones(80, int)), 1)
    next(solver.blocks(truth[known], 1e-6))
    assert solver.dirichlet.engine.factored and solver.uncertainty(1e-6) > 1e-5


def test_the_command_line_solves_few_columns(tmp_path, columns):
    graph, truth = mesh()
    known = pick(truth, 5)
    edges, labels, output = (str(tmp_path / name) for name in ("edges.csv", "labels.csv", "out.csv"))
    np.savetxt(edges, np.column_stack(graph.edges()[:2]), "%d", ",", header="source,target", comments="")
    np.savetxt(labels, np.column_stack([known, truth[known]]), "%d", ",", header="vertex,label", comments="")
    main(["label", edges, labels, "--method", "harmonic", "--top", "3", "-o", output])
    assert sum(columns) <= K // 2
    table = np.loadtxt(output, delimiter=",", skiprows=1)
    assert np.array_equal(table[:, 1], plainly(graph, known, truth[known], "harmonic").labels[table[:, 0].astype(int)])


@pytest.mark.parametrize("name", GRAPHS)
def test_harmonic_labels_are_exact(either_way, name):
    graph, truth = GRAPHS[name]()
    known = pick(truth, 3)
    plain = plainly(graph, known, truth[known], "harmonic")
    shared = sl.label(graph, known, truth[known], "harmonic")
    assert np.array_equal(shared.codes, plain.codes)
    assert np.abs(shared.top(3).scores - plain.top(3).scores).mean() < 1e-3
    assert np.allclose(shared.confidence, plain.confidence, atol=2e-3)


@pytest.mark.parametrize(("name", "each"), [("mesh", 1), ("uneven mesh", 2), ("kNN", 1), ("clusters", 1)])
def test_harmonic_labels_are_exact_however_poor_the_colouring(no_elimination, monkeypatch, columns, name, each):
    monkeypatch.setattr(certified, "OVERLAP", 1e-2)
    graph, truth = GRAPHS[name]()
    known = pick(truth, each)
    shared = sl.label(graph, known, truth[known], "harmonic")
    assert max(columns) <= 48
    assert np.array_equal(shared.codes, plainly(graph, known, truth[known], "harmonic").codes)


def test_a_vertex_whose_class_owns_no_column_there_is_solved_alone(no_elimination, columns):
    """The hub is two hops from every label, and has two ways to one of them."""
    labels = np.arange(2, 3000, 10)
    path = np.arange(1, 3000)
    ends = np.r_[path, np.zeros(301, int)], np.r_[path + 1, labels + 1, labels[150] - 1]
    graph = sl.Graph.from_edges(*ends, np.where(ends[0] == 0, 1e-3, 1.0))
    shared = sl.label(graph, labels, labels, "harmonic")
    assert sum(columns) < 150 and shared.labels[graph.ids.row(0)] == labels[150]
    assert np.array_equal(shared.codes, plainly(graph, labels, labels, "harmonic").codes)


@pytest.mark.parametrize("name", ["mesh", "uneven mesh", "kNN", "clusters"])
def test_the_bounds_hold_every_listed_score(name):
    graph, truth = GRAPHS[name]()
    known = np.sort(pick(truth, 2)).astype(np.int32)
    codes = np.unique(truth[known], return_inverse=True)[1].astype(np.int32)
    problem = Problem(graph, known, codes, np.ones(len(known), int))
    contest = certified.Contest(problem, np.arange(codes.max() + 1, dtype=np.int32), 1)
    cells = Cells(problem)
    shortlist = contest.sweep(cells.colouring(0.1, 24), 1e-9, cells.border)
    free = contest.columns.free
    laplacian = graph.laplacian()[free]
    exact = splu(laplacian[:, free].tocsc()).solve(-laplacian[:, known] @ np.eye(codes.max() + 1)[codes])
    listed = np.take_along_axis(exact, shortlist.codes, axis=1)
    assert (shortlist.floors <= listed + 1e-8)[shortlist.codes >= 0].all()
    assert (listed <= shortlist.scores + 1e-8)[shortlist.codes >= 0].all()
    assert (listed < shortlist.scores - 1e-5).any()
    assert np.median(listed[:, 0] - shortlist.floors[:, 0]) < 1e-2


@pytest.mark.parametrize(
    ("graph", "known"),
    [
        (sl.generators.path(1201)[0], np.arange(0, 1201, 4)),
        (sl.generators.grid(45, 45)[0], (np.arange(0, 45, 4)[:, None] * 45 + np.arange(0, 45, 4)).ravel()),
        (sl.generators.star(200)[0], np.arange(1, 100)),
    ],
    ids=["path", "lattice", "star"],
)
def test_harmonic_ties_follow_the_rule(either_way, graph, known):
    labels = np.random.default_rng(0).permutation(len(known))
    plain = plainly(graph, known, labels, "harmonic")
    assert np.array_equal(sl.label(graph, known, labels, "harmonic").codes, plain.codes)


def test_ties_everywhere_take_no_more_columns(columns):
    known = np.arange(0, 4001, 4)
    prediction = sl.label(sl.generators.path(4001)[0], known, known, "harmonic")
    assert np.array_equal(prediction.labels, (np.arange(4001) + 1) // 4 * 4)
    assert sum(columns) < 200


@pytest.mark.parametrize(("name", "shares_columns"), [("mesh", True), ("small world", False)])
def test_a_costly_elimination_is_left_for_when_columns_cannot_be_shared(monkeypatch, columns, name, shares_columns):
    monkeypatch.setattr(harmonic_scores, "COLUMN_PRODUCTS", 10**6)
    monkeypatch.setattr(harmonic_scores, "SHARED_COLUMNS", 0)
    graph, truth = GRAPHS[name]()
    known = pick(truth, 3)
    sl.label(graph, known, truth[known], "harmonic")
    assert bool(columns) == shares_columns


def test_the_support_tree_is_exact_too(either_way):
    graph, truth = mesh()
    known = pick(truth, 3)
    plain = plainly(graph, known, truth[known], "support-tree")
    shared = sl.label(graph, known, truth[known], "support-tree")
    assert np.array_equal(shared.codes, plain.codes)
    assert np.allclose(shared.scores, plain.scores, atol=1e-6)


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("method", METHODS[1:])
def test_under_a_point_is_lost(method, name):
    graph, truth = GRAPHS[name]()
    known = pick(truth, 3)
    plain = plainly(graph, known, truth[known], method)
    shared = sl.label(graph, known, truth[known], method)
    assert np.mean(shared.labels == truth) > np.mean(plain.labels == truth) - 0.01
    assert np.array_equal(shared.labels[known], truth[known])


@pytest.mark.parametrize("method", METHODS)
def test_few_columns_are_solved(no_elimination, method, columns):
    graph, truth = mesh()
    known = pick(truth, 5)
    prediction = sl.label(graph, known, truth[known], method)
    prediction.top(10)
    prediction.to_frame()
    assert sum(columns) <= K // 2


def test_harmonic_keeps_few_scores_of_entangled_classes_where_all_would_not_fit(monkeypatch, columns):
    graph, truth = planted(0.5)
    known = pick(truth, 3)
    plain = plainly(graph, known, truth[known], "harmonic")
    columns.clear()
    monkeypatch.setattr(harmonic_scores, "MOST_BYTES", 0)
    blocked = sl.label(graph, known, truth[known], "harmonic", n_jobs=1)
    assert np.array_equal(blocked.codes, plain.codes)
    assert np.allclose(blocked.top(10).scores, plain.top(10).scores, atol=1e-5)
    assert max(columns) == 12


@pytest.mark.parametrize("method", METHODS)
def test_entangled_classes_get_a_column_each(method):
    graph, truth = planted(0.5)
    known = pick(truth, 3)
    plain = plainly(graph, known, truth[known], method)
    assert np.array_equal(sl.label(graph, known, truth[known], method).scores, plain.scores)


def test_poisson_is_exact_where_only_components_share_columns():
    graph, truth = islands(40)
    known = pick(truth, 2)
    plain = plainly(graph, known, truth[known], "poisson")
    assert np.array_equal(sl.label(graph, known, truth[known], "poisson").codes, plain.codes)


@pytest.mark.parametrize(("name", "each"), [("mesh", 1), ("mesh", 4), ("kNN", 4), ("clusters", 6), ("scattered", 4)])
def test_auto_is_as_well_calibrated(name, each, columns):
    """The two hide different labels, which alone moves the confidence of one draw by two points."""
    graph, truth = GRAPHS[name]()

    def gap(label):
        predictions = [label(graph, known, truth[known]) for known in (pick(truth, each, seed) for seed in (1, 2, 3))]
        return abs(np.mean([one.confidence - (one.labels == truth) for one in predictions]))

    shared_gap = gap(sl.label)
    assert max(columns) < K
    assert shared_gap < gap(plainly) + 0.02


def test_auto_holds_back_classes_with_many_labels():
    row, column = np.divmod(np.arange(N), SIDE)
    rng = np.random.default_rng(0)
    truth = KDTree(SIDE * rng.random((K, 2))).query(np.column_stack([row, column]))[1]
    known = rng.choice(N, 600, replace=False)
    shared = sl.label(mesh()[0], known, truth[known])
    plain = plainly(mesh()[0], known, truth[known])
    assert np.mean(shared.labels == truth) > np.mean(plain.labels == truth) - 0.005


def test_auto_lets_no_cluster_take_one_whose_label_lies_at_its_edge(columns):
    rng = np.random.default_rng(0)
    truth = rng.integers(K, size=4 * N)
    graph = sl.knn_graph(rng.normal(size=(K, 8))[truth] + 0.3 * rng.normal(size=(4 * N, 8)), 10)
    known = pick(truth, 1)
    shared = sl.label(graph, known, truth[known])
    assert max(columns) <= K // 2
    assert np.mean(shared.labels == truth) > np.mean(plainly(graph, known, truth[known]).labels == truth) - 0.005


def test_auto_with_features_has_a_column_for_each_class():
    graph, truth = sl.generators.path(300)[0], np.arange(300) // 6
    known = pick(truth, 2)
    features = truth[:, None] / 50
    plain = plainly(graph, known, truth[known], features=features)
    assert np.array_equal(sl.label(graph, known, truth[known], features=features).scores, plain.scores)


def test_poisson_reaches_through_bottlenecks():
    """Each class is a chain of twenty cliques, with a label at each end."""
    vertex = np.arange(60 * 120)
    cliques = sp.kron(sp.eye(len(vertex) // 6), np.ones((6, 6)) - np.eye(6))
    bridges = sp.diags_array(1e-2 * (vertex[1:] % 6 == 0), offsets=1)
    known = vertex[np.isin(vertex % 120, [2, 117])]
    prediction = sl.label(sp.csr_array(cliques + bridges + bridges.T), known, known // 120, "poisson")
    assert np.mean(prediction.labels == vertex // 120) > 0.99


def test_poisson_reaches_far_from_all_labels():
    known = np.arange(0, 400, 2)
    prediction = sl.label(sl.generators.path(20_000)[0], known, known, "poisson")
    assert (prediction.labels[400:] > 380).all()


@pytest.mark.parametrize("name", ["mesh", "islands"])
@pytest.mark.parametrize("method", METHODS)
def test_labels_top_and_scores_agree(method, name):
    graph, truth = GRAPHS[name]()
    graph = graph.with_vertices([N, N + 1])
    known = pick(truth, 3)
    learner = sl.make_learner(graph, method)
    learner.learn_one(known[0], -1)  # a class that loses its only label
    learner.learn_many(known[len(known) // 2 :], truth[known[len(known) // 2 :]])
    learner.learn_many(known, truth[known])
    prediction = pickle.loads(pickle.dumps(learner.predict_many()))
    some = learner.predict_many([N, 7, 3])
    one = learner.predict_one(7)
    learner.learn_one(7, truth[-1])

    assert np.array_equal(prediction.codes, sl.label(graph, known, truth[known], method).codes)
    assert prediction.labels.mask.sum() == 2
    assert one == prediction.labels[7]
    assert np.array_equal(prediction.scores.argmax(axis=1)[:N], prediction.codes[:N])
    assert np.allclose(some.scores, prediction.scores[[N, 7, 3]])
    assert np.allclose(prediction.confidence[:N], prediction.scores[:N].max(axis=1), atol=1e-3)
    if learner.traits.probabilities:
        assert np.allclose(prediction.scores.sum(axis=1), 1)
    for count in 3, 10, 30:
        top = prediction.top(count)
        assert np.array_equal(top.labels[:N, 0], prediction.labels[:N])
        assert (np.diff(np.sort(top.labels.data[:N]), axis=1) > 0).all()
        assert np.allclose(top.scores, -np.sort(-prediction.scores)[:, :count], atol=1e-2)
        listed = np.take_along_axis(prediction.scores[:N], prediction.classes.searchsorted(top.labels.data[:N]), axis=1)
        assert np.abs(top.scores[:N] - listed).mean() < 1e-4


@pytest.mark.parametrize("method", METHODS)
def test_components_of_one_class_need_no_solve(method, columns):
    graph, _ = islands(40)
    prediction = sl.label(graph, np.arange(0, N, 40), np.arange(N // 40), method)
    assert np.array_equal(prediction.scores, np.eye(N // 40)[np.arange(N) // 40])
    assert not columns


def test_harmonic_scores_are_exact_when_asked_for():
    graph, truth = mesh()
    known = pick(truth, 3)
    plain = plainly(graph, known, truth[known], "harmonic")
    learner = sl.Harmonic(graph)
    learner.learn_many(known, truth[known])
    assert np.allclose(learner.predict_many().scores, plain.scores, atol=1e-6)
    assert np.allclose(list(learner.predict_proba_one(77).values()), plain.scores[77], atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_every_vertex_may_be_labelled(method):
    graph, truth = mesh()
    assert np.array_equal(sl.label(graph, np.arange(N), truth, method).labels, truth)


@pytest.mark.parametrize("method", METHODS)
def test_priors_get_a_column_for_each_class(method):
    graph, truth = sl.generators.path(300)[0], np.arange(300) // 6
    known = pick(truth, 2)
    plain = plainly(graph, known, truth[known], method, priors="labels")
    assert np.array_equal(sl.label(graph, known, truth[known], method, priors="labels").scores, plain.scores)
