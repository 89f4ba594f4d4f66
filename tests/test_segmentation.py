"""The random walker against scikit-image's direct solve, and strokes against fresh solves."""

import inspect

import numpy as np
import pytest
from skimage import segmentation as original

from spinelearn.segmentation import RandomWalker, random_walker
from spinelearn.segmentation.pinning import PinningEngine
from spinelearn.solvers.laplacian import preconditioners

pytestmark = pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")


def problem(shape, seed=0, marks=(1, 2, 3), share=0.03):
    """A noisy ball, and scattered seeds."""
    rng = np.random.default_rng(seed)
    radius = np.linalg.norm(np.moveaxis(np.indices(shape), 0, -1) / shape - 0.5, axis=-1)
    image = 0.3 + 0.4 * (radius < 0.3) + rng.normal(0, 0.03, shape)
    return image, np.where(rng.random(shape) < share, rng.choice(marks, shape), 0)


def assert_as_original(image, labels, **options):
    before = labels.copy()
    expected = original.random_walker(image, labels, mode="bf", return_full_prob=True, **options)
    np.testing.assert_allclose(random_walker(image, labels, return_full_prob=True, **options), expected, atol=2e-6)
    found = random_walker(image, labels, copy=False, **options)
    ranked = np.sort(expected, axis=0)
    decided = (ranked[-1] - ranked[-2] > 1e-4) | (ranked[-1] == 0)
    assert found.dtype == labels.dtype
    np.testing.assert_array_equal(found[decided], original.random_walker(image, labels, mode="bf", **options)[decided])
    np.testing.assert_array_equal(labels, before)


def test_the_signature_is_the_originals():
    ours, theirs = (inspect.signature(f).parameters.values() for f in (random_walker, original.random_walker))
    assert [(p.name, p.kind, p.default) for p in ours] == [(p.name, p.kind, p.default) for p in theirs]


@pytest.mark.parametrize("shape", [(9, 11), (60, 45), (1, 300), (300, 1), (12, 9, 14), (20, 1, 20), (20, 20, 1)])
def test_shapes_and_spacing(shape):
    image, labels = problem(shape, share=0.1)
    assert_as_original(image, labels)
    assert_as_original(
        np.asfortranarray(image), np.asfortranarray(labels), spacing=[2, 0.7, 1.3][: len(shape)], beta=40
    )


@pytest.mark.parametrize("shape", [(30, 40), (10, 12, 9)])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_channels(shape, axis):
    image = np.stack([problem(shape, seed)[0] for seed in range(3)], axis=axis)
    assert_as_original(image, problem(shape)[1], channel_axis=axis)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.int32, np.int64, np.float16, np.float32, bool])
def test_types(dtype):
    image, labels = problem((30, 40))
    scale = np.iinfo(dtype).max if np.dtype(dtype).kind in "iu" else 1
    image = image > 0.5 if dtype is bool else (image * scale).astype(dtype)
    assert_as_original(image, labels.astype(np.float32 if dtype is bool else dtype), beta=30)


def test_masks_and_labels_with_gaps():
    image, labels = problem((40, 40), marks=(2, 5, 9))
    labels[10:20, 10:20] = -7
    labels[13:16, 13:16] = 0  # cut off
    labels[30, :] = -3
    assert_as_original(image, labels)
    assert set(np.unique(RandomWalker(image).segment(labels))) == {-7, -3, 0, 2, 5, 9}


def test_a_seed_without_neighbours_changes_nothing_else():
    image, labels = problem((20, 20))
    labels[:2, :2] = -1
    without = random_walker(image, labels)
    labels[0, 0] = without[0, 0] = 1
    np.testing.assert_array_equal(random_walker(image, labels), without)


def test_a_region_that_only_faint_edges_join_to_the_seeds():
    labels = np.ones((300, 300), int)
    labels[:, 200:] = 2
    labels[::2, ::2] = 0
    labels[99:201, 149:251] = np.where(np.arange(149, 251) < 170, 1, 2)
    labels[100:200, 150:250] = 0
    image = np.zeros(labels.shape)
    image[100:200, 150:250] = 1
    np.testing.assert_allclose(
        random_walker(image, labels, return_full_prob=True)[0, 100:200, 150:250], 0.35, atol=1e-6
    )


@pytest.mark.parametrize("shape", [(50, 40), (12, 13, 14)])
def test_float32_bears_the_sharpest_contrast(shape, monkeypatch):
    """Half of the edges weigh 1e-10, so most clusters have no seed and hang by those."""
    image = np.random.default_rng(0).random(shape) > 0.5
    labels = problem(shape, share=0.005)[1]
    found = random_walker(image, labels, return_full_prob=True)
    walker = RandomWalker(image)
    np.testing.assert_allclose(walker.probabilities(labels), found, atol=1e-6)
    assert walker._solution._engine._strategy.factor().scale.dtype == np.float32
    monkeypatch.setattr(PinningEngine, "factor_in_float32", lambda engine, _: engine.factor())
    np.testing.assert_allclose(random_walker(image, labels, tol=1e-11, return_full_prob=True), found, atol=1e-6)


def test_a_stall_in_float32_is_followed_by_float64(monkeypatch):
    image, labels = problem((40, 40))
    expected = random_walker(image, labels)
    improve = PinningEngine._improve
    monkeypatch.setattr(
        PinningEngine, "_improve", lambda *given: given[1].scale.dtype == np.float64 and improve(*given)
    )
    np.testing.assert_array_equal(RandomWalker(image).segment(labels), expected)


def test_the_mode_against_which_the_original_warns():
    with pytest.warns(UserWarning, match='^"cg" mode may be slow'):
        assert random_walker(np.ones((1, 4)), [[1, 0, 0, 2]], mode="cg").tolist() == [[1, 1, 2, 2]]


def test_one_class_and_a_flat_image():
    assert (random_walker(np.ones((20, 20)), np.eye(20)) == 1).all()
    assert random_walker(np.ones((1, 6)), [[1, 0, 0, 0, 0, 2]]).tolist() == [[1, 1, 1, 2, 2, 2]]


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(
    ("labels", "words"), [([[1, 3, -2], [3, 3, 1]], "Returning provided"), ([[4, -2, 0], [1, -2, 0]], "are isolated")]
)
def test_nothing_to_decide(labels, words, full):
    found = []
    for function in (random_walker, original.random_walker):
        with pytest.warns(UserWarning, match=words):
            found.append(function(np.eye(2, 3), np.array(labels), return_full_prob=full))
    np.testing.assert_array_equal(*found, strict=True)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"data": np.ones(4)}, "dimensions"),
        ({"channel_axis": 0}, "dimensions"),
        ({"data": np.ones((4, 5))}, "shapes"),
        ({"data": np.full((4, 4), np.nan)}, "finite"),
        ({"data": np.broadcast_to(0.0, (10**5, 10**5))}, "pixels"),
        ({"labels": -np.eye(4)}, "No seeds provided"),
        ({"labels": np.full((4, 4), np.nan)}, "finite"),
        ({"spacing": [1]}, "spacing"),
        ({"spacing": [1, 0]}, "spacing"),
        ({"beta": -1}, "beta"),
        ({"mode": "fast"}, "mode"),
    ],
)
def test_bad_input(change, words):
    with pytest.raises(ValueError, match=words):
        random_walker(**{"data": np.eye(4), "labels": np.eye(4), **change})


@pytest.mark.parametrize(
    ("shape", "beta", "share"),
    [((8, 9), 130, 0.1), ((150, 140), 130, 0.001), ((150, 140), 5, 0.3), ((14, 15, 16), 5, 0.01)],
    ids=["tiny", "few seeds", "many seeds", "volume"],
)
def test_strokes_give_what_a_fresh_solve_gives_and_need_no_new_factor(shape, beta, share, monkeypatch):
    image, labels = problem(shape, marks=(3, 5), share=share)
    walker = RandomWalker(image, beta)
    walker.segment(labels)
    factors = []
    cholesky = preconditioners.cholesky
    monkeypatch.setattr(preconditioners, "cholesky", lambda *given: factors.append(1) or cholesky(*given))
    added = [(np.s_[2, 1:], 3), (np.s_[1:, 4], 5), (np.s_[6, :3], 7), (np.s_[0, :3], 1), (np.s_[:3], 5)]
    erased = [(np.s_[2], 0), (np.s_[5], -1), (np.s_[5, 2], 3)]
    for step, (stroke, label) in enumerate(added + erased):
        labels[stroke] = label
        expected = RandomWalker(image, beta).probabilities(labels)
        factors.clear()
        np.testing.assert_allclose(walker.probabilities(labels), expected, atol=1e-5)
        if step < len(added) and labels.size > 100:
            assert not factors
            assert walker._solution._engine.steps < 50


def test_among_many_classes_a_stroke_solves_for_few_columns_and_errors_do_not_build_up(monkeypatch):
    image, labels = problem((70, 70), marks=range(1, 21), share=0.01)
    walker = RandomWalker(image, 30)
    walker.segment(labels)
    widths = []
    solve = PinningEngine.solve_pinned
    monkeypatch.setattr(PinningEngine, "solve_pinned", lambda *given: widths.append(given[2].shape[1]) or solve(*given))
    rng = np.random.default_rng(0)
    for step in range(40):
        row, column = rng.integers(60, size=2)
        if step % 10 == 9:  # a class of the first solve's seeds goes over to another, or to a new one
            labels[labels == labels[labels > 0].min()] = step
        else:
            labels[row, column : column + 8] = rng.integers(5, 23)
        found = walker.segment(labels)
        expected = RandomWalker(image, 30).probabilities(labels)
        np.testing.assert_allclose(walker._solution.probabilities(), expected, atol=3e-3)
        assert (found != np.unique(labels[labels > 0])[expected.argmax(axis=0)]).sum() <= 2
    assert np.median(widths) <= 5
    np.testing.assert_array_equal(walker.segment(labels), found)
    np.testing.assert_allclose(walker.probabilities(labels), expected, atol=2e-6)


def test_a_stroke_takes_hardly_more_steps_than_the_first_solve():
    image, labels = problem((200, 200), marks=(1, 2), share=0.0002)
    walker = RandomWalker(image, 10)
    walker.probabilities(labels)
    first = walker._solution._engine.steps
    labels[60:63, 50:150] = 1
    walker.probabilities(labels)
    assert walker._solution._engine.steps <= first + 2


def test_a_stroke_that_stalls_or_is_interrupted_loses_nothing(monkeypatch):
    image, labels = problem((40, 40))
    walker = RandomWalker(image)
    walker.segment(labels)
    labels[20] = 2
    monkeypatch.setattr(PinningEngine, "solve_pinned", lambda *_: False)
    np.testing.assert_array_equal(walker.segment(labels), random_walker(image, labels))
    monkeypatch.setattr(PinningEngine, "solve_pinned", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        walker.segment(np.ones_like(labels))
    np.testing.assert_array_equal(walker.segment(labels), random_walker(image, labels))
