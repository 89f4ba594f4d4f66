"""The replacement for scikit-image's random walker, and the networkx backend. A slow rival is stopped at a cap."""

import functools
import multiprocessing
import statistics
import time

import images
import networkx as nx
import numpy as np
import pytest
from report import duration, table, times
from skimage import segmentation

from spinelearn.segmentation import RandomWalker, random_walker

IMAGES = {
    "camera, 512², 2 classes": images.camera,
    "astronaut, 512² × 3, 4 classes": images.astronaut,
    "coins, 303 × 384, seeds by threshold": images.coins,
    "noisy blobs, 512², seeds by threshold": images.blobs,
    "retina, 1024², masked, 3 classes": images.retina,
    "volume, 64³": images.volume,
}
STROKES = IMAGES | {"coffee, 400 × 600 × 3, 8 classes": images.coffee, "gravel, 512², 20 classes": images.gravel}


def seconds_of(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def least_seconds(function, rounds):
    return min(seconds_of(function) for _ in range(rounds))


def seconds_within(function, cap):
    """The time of one call, or `cap` if it takes longer. It runs in a child process, which can be stopped."""
    context = multiprocessing.get_context("fork")
    seconds = context.Value("d", cap, lock=False)
    process = context.Process(target=lambda: setattr(seconds, "value", seconds_of(function)))
    process.start()
    process.join(cap + 0.1)  # with time to start
    assert process.exitcode in (0, None)
    process.kill()
    process.join()
    return min(seconds.value, cap)


@pytest.mark.parametrize("name", IMAGES)
def test_image(measure, name):
    data, labels, options = IMAGES[name]()
    found = measure(f"image: {name}", "spinelearn", lambda: random_walker(data, labels, **options), rounds=3)
    measure.note(differ=int((found != random_walker(data, labels, tol=1e-12, **options)).sum()))


@pytest.mark.parametrize("name", IMAGES)
def test_image_rival(measure, name):
    """Each mode is stopped once it is slower than one before it."""
    data, labels, options = IMAGES[name]()
    seconds = {}
    for mode in ("cg_mg", "cg_j", "bf", "cg"):
        call = functools.partial(segmentation.random_walker, data, labels, mode=mode, **options)
        seconds[mode] = seconds_within(call, min(seconds.values(), default=30))
    mode = min(seconds, key=seconds.get)
    call = functools.partial(segmentation.random_walker, data, labels, mode=mode, **options)
    found = measure(f"image: {name}", "rival", call, rounds=1, mode=mode, own_seconds=seconds[mode])
    measure.note(differ=int((found != random_walker(data, labels, tol=1e-12, **options)).sum()))


@pytest.mark.parametrize("name", STROKES)
def test_stroke(measure, name):
    """Eight strokes, each 3 pixels wide and a tenth of the image long, at random places."""
    data, labels, options = STROKES[name]()
    first = least_seconds(lambda: RandomWalker(data, **options).segment(labels), 2)
    walker = RandomWalker(data, **options)
    walker.segment(labels)
    rng = np.random.default_rng(0)
    seconds = []

    def draw():
        corner = [rng.integers(side // 5, side * 3 // 5) for side in labels.shape]
        sides = rng.permutation([len(labels) // 10] + [3] * (labels.ndim - 1))
        labels[tuple(slice(start, start + side) for start, side in zip(corner, sides))] = rng.integers(1, 3)
        return labels

    def segment(labels):
        seconds.append(seconds_of(lambda: walker.segment(labels)))

    measure(f"image: {name}", "stroke", segment, setup=draw, rounds=8)
    measure.note(first=first, median=statistics.median(seconds))


def test_large_volume(measure):
    """Needs about 10 GiB. The rival runs in the mode that is quickest on the small volume."""
    data, labels, options = images.volume(256)
    seconds = []
    measure(
        "large", "volume", lambda: seconds.append(seconds_of(lambda: random_walker(data, labels, **options))), rounds=1
    )
    cap = 3.2 * seconds[0]
    theirs = seconds_within(lambda: segmentation.random_walker(data, labels, mode="cg_j", **options), cap)
    measure.note(theirs=theirs, capped=theirs == cap)


@functools.cache
def network(family, n):
    """With weights and capacities. A grid has labels in two corners, and the rest five classes on 2% of the nodes."""
    rng = np.random.default_rng(0)
    if family == "grid":
        G = nx.convert_node_labels_to_integers(nx.grid_2d_graph(round(n**0.5), round(n**0.5)))
    elif family == "tree":
        G = nx.random_labeled_tree(n, seed=0)
    elif family == "small world":
        G = nx.connected_watts_strogatz_graph(n, 10, 0.05, seed=0)
    else:
        G = nx.barabasi_albert_graph(n, 5, seed=0)
    for *_, data in G.edges(data=True):
        data.update(weight=rng.uniform(0.5, 2), capacity=int(rng.integers(1, 100)))
    known = [0, n - 1] if family == "grid" else rng.choice(n, n // 50, replace=False).tolist()
    nx.set_node_attributes(G, {v: 5 * v // n for v in known}, "label")
    return G


CALLS = {
    "harmonic_function": lambda G: (),
    "local_and_global_consistency": lambda G: (),
    "resistance_distance": lambda G: (0, len(G) // 2, "weight"),
    "effective_graph_resistance": lambda G: ("weight",),
    "current_flow_closeness_centrality": lambda G: ("weight",),
    "random_spanning_tree": lambda G: ("weight",),
    "minimum_cut": lambda G: (0, len(G) // 2),
    "minimum_cut_value": lambda G: (0, len(G) // 2),
    "algebraic_connectivity": lambda G: (),
    "fiedler_vector": lambda G: (),
}
FAMILIES = ["grid", "tree", "small world", "scale-free"]
SIZES = [1024, 10_000]
needs_backend = pytest.mark.skipif(
    not nx.utils.backends.backends.get("spinelearn"),
    reason="spinelearn is not installed, so networkx finds no entry point for the backend",
)


@needs_backend
@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("n", SIZES)
def test_networkx(measure, family, n, name):
    """networkx is stopped within seconds, once it is plainly slower. Where it is quick, its best of three counts."""
    G = network(family, n)
    call = functools.partial(getattr(nx, name, None) or getattr(nx.node_classification, name), G, *CALLS[name](G))
    rounds = 1 if n > 2000 and name.startswith(("effective", "current")) else 3
    ours = least_seconds(lambda: call(backend="spinelearn"), rounds)
    cap = min(300 * ours, max(2, 1.5 * ours) if n > 2000 else 0.3)
    theirs = seconds_within(call, cap)
    if theirs < 0.2 and theirs < cap:
        theirs = least_seconds(call, 3)
    measure(f"networkx: {family}, {n:,}", name, lambda: None, rounds=1, ours=ours, theirs=theirs, capped=theirs == cap)


SPARSE = {
    "random, degree 3": lambda n: nx.gnm_random_graph(n, 3 * n // 2, seed=1),
    "random, degree 6": lambda n: nx.gnm_random_graph(n, 3 * n, seed=1),
    "regular, degree 3": lambda n: nx.random_regular_graph(3, n, seed=1),
    "small world, degree 4": lambda n: nx.watts_strogatz_graph(n, 4, 0.1, seed=1),
    "scale-free, degree 4": lambda n: nx.barabasi_albert_graph(n, 2, seed=1),
    "grid": lambda n: nx.convert_node_labels_to_integers(nx.grid_2d_graph(int(n**0.5), int(n**0.5))),
}


@needs_backend
@pytest.mark.parametrize("n_classes", [2, 20, 100])
@pytest.mark.parametrize("n", [1100, 5000, 20_000])
@pytest.mark.parametrize("family", SPARSE)
def test_spreading(measure, family, n, n_classes):
    """Beside networkx's 30 steps, and beside the last doubling of them that leaves over 1% of the labels wrong."""
    G = SPARSE[family](n)
    known = np.random.default_rng(0).choice(len(G), max(n_classes, n // 50), replace=False).tolist()
    nx.set_node_attributes(G, {v: i % n_classes for i, v in enumerate(known)}, "label")
    call = functools.partial(nx.node_classification.local_and_global_consistency, G)
    converged = measure(f"spreading: {family}", f"{n}, {n_classes}", lambda: call(backend="spinelearn"))

    def share_wrong(steps):
        return float(np.mean(np.not_equal(call(max_iter=steps), converged)))

    def seconds(steps):
        return least_seconds(lambda: call(max_iter=steps), 5)

    steps = 30
    while share_wrong(2 * steps) > 0.01:
        steps *= 2
        assert steps < 10_000
    measure.note(default=seconds(30), wrong=share_wrong(30), equal=seconds(steps))


def ratio(value, capped):
    return "> " * capped + times(value)


def segmentation_table(results):
    rows, gains = [], []
    for name in IMAGES:
        ours, rival = (results[f"image: {name}"][who] for who in ("spinelearn", "rival"))
        theirs = min(rival["seconds"], rival["own_seconds"])
        gains.append(theirs / ours["seconds"])
        wrong = f"{ours['differ']:,} / {rival['differ']:,}"
        rival_time = f"{duration(theirs)} (`{rival['mode']}`)"
        rows.append([name, duration(ours["seconds"]), rival_time, times(gains[-1]), wrong])
    rows.append(["**geometric mean**", "", "", f"**{times(statistics.geometric_mean(gains))}**", ""])
    ours, theirs, capped = (results["large"]["volume"][fact] for fact in ("seconds", "theirs", "capped"))
    rival_time = f"{'> ' * capped}{duration(theirs)} (`cg_j`)"
    rows.append(["volume, 256³", duration(ours), rival_time, ratio(theirs / ours, capped), ""])
    return table(["image", "spinelearn", "their quickest mode", "speed-up", "pixels off: ours / theirs"], rows)


def stroke_table(results):
    rows, shares = [], []
    for name in STROKES:
        stroke = results[f"image: {name}"]["stroke"]
        shares.append(stroke["median"] / stroke["first"])
        rows.append([name, duration(stroke["first"]), duration(stroke["median"]), f"{shares[-1]:.2f}"])
    rows.append(["**geometric mean**", "", "", f"**{statistics.geometric_mean(shares):.2f}**"])
    return table(["image", "first solve", "one more stroke", "share"], rows)


def networkx_table(results, n):
    rows = [[f"`{name}`"] for name in CALLS] + [["**geometric mean**"]]
    for family in FAMILIES:
        entries = [results[f"networkx: {family}, {n:,}"][name] for name in CALLS]
        gains = [entry["theirs"] / entry["ours"] for entry in entries]
        for row, entry, gain in zip(rows, entries, gains):
            row.append(f"{duration(entry['ours'])}, {ratio(gain, entry['capped'])}")
        rows[-1].append(f"**{ratio(statistics.geometric_mean(gains), any(entry['capped'] for entry in entries))}**")
    return table([f"{n:,} nodes", *FAMILIES], rows)


def spreading_table(results):
    rows = []
    for family in SPARSE:
        entries = results[f"spreading: {family}"].values()
        gains = [entry["default"] / entry["seconds"] for entry in entries]
        wrong = [100 * entry["wrong"] for entry in entries]
        least = min(entry["equal"] / entry["seconds"] for entry in entries)
        spans = [f"{times(min(gains))} to {times(max(gains))}", f"{min(wrong):.0f} to {max(wrong):.0f}"]
        rows.append([family, *spans, times(least)])
    return table(["graph", "over 30 steps", "labels that they get wrong, %", "at equal accuracy, at least"], rows)


def tables(results):
    found = {"segmentation": segmentation_table(results), "strokes": stroke_table(results)}
    found["spreading"] = spreading_table(results)
    return found | {f"networkx-{n}": networkx_table(results, n) for n in SIZES}
