"""The kernels that work on one part, against their pure-Python twins."""

import numpy as np
import pytest

import spinelearn as sl
from spinelearn.dask import _contraction, _depths, _steps
from spinelearn.reference import parts as reference

OWN = 40  # rows, of 60 columns


def part(rng):
    """The arrays of a random part, and the same as lists."""
    matrix = sl.Graph.from_edges(*rng.integers(60, size=(2, 70)), rng.uniform(1, 9, 70), range(60)).adjacency[:OWN]
    rows = [list(zip(row.indices.tolist(), row.data.tolist())) for row in matrix]
    return (matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data), rows


@pytest.mark.parametrize("seed", range(6))
def test_contraction(seed):
    rng = np.random.default_rng(seed)
    source, target = rng.integers(200, size=(2, 150), dtype=np.int32)
    weights = rng.uniform(1, 9, 150) if seed % 2 else None
    edges = list(zip(source.tolist(), target.tolist(), [2.0] * 150 if weights is None else weights.tolist()))
    tables = None, None
    aggregate = np.arange(200)
    for _ in range(3):
        sizes = np.bincount(aggregate)
        best = np.zeros(len(sizes), np.uint64)
        _contraction.make_offers(source, target, weights, *tables, seed, 0, best)
        partners = reference.best_partners(edges, aggregate.tolist(), sizes.tolist(), seed)
        assert {a: offer % 2**32 for a, offer in enumerate(best.tolist()) if offer} == partners
        numbers = _contraction.accept_offers(best)
        assert numbers.tolist() == reference.contracted(partners, len(sizes))
        aggregate = numbers[aggregate]
        tables = aggregate, np.bincount(aggregate).astype(np.float32)


@pytest.mark.parametrize("seed", range(10))
def test_search(seed):
    rng = np.random.default_rng(seed)
    (indptr, indices, _), rows = part(rng)
    old = np.full(60, _depths.UNREACHED)
    old[rng.choice(60, 8, replace=False)] = rng.integers(3, size=8) * _depths.HOP + np.arange(8)
    found = _depths.lower_depths(indptr, indices, old)
    assert found.tolist() == reference.lower_depths(rows, old.tolist(), _depths.HOP)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("k", [1, 2, 3, 4, 15])
def test_a_step(k, dtype):
    rng = np.random.default_rng(k)
    arrays, rows = part(rng)
    excess = rng.random(OWN)
    group = rng.integers(-1, 5, 60, dtype=np.int32)
    p, z = (rng.normal(size=(2, 60, k)) * (group >= 0)[:, None]).astype(dtype)
    close = {"atol": 1000 * np.finfo(dtype).eps}

    q, curvature = _steps.product(*arrays, excess, group, p)
    np.testing.assert_allclose(q, reference.product(rows, excess, group, p), **close)
    assert curvature == pytest.approx(np.sum(p[:OWN] * q), rel=1e-5)
    np.testing.assert_allclose(_steps.plus_multiple(q, 0.3, p), q + 0.3 * p[:OWN], **close)
    np.testing.assert_allclose(_steps.scale_rows(q, excess.astype(dtype)), excess[:, None] * q, **close)

    sums, energy = _steps.restrict(q, z, group, 5)
    np.testing.assert_allclose(sums, reference.restrict(q, group, 5), **close)
    assert energy == pytest.approx(np.sum(q * z[:OWN]), rel=1e-4)

    turned = np.zeros_like(p)
    largest = _steps.turn(z, sums.astype(dtype), group, 0.7, p, turned)
    np.testing.assert_allclose(turned, reference.turn(z, sums, group, 0.7, p), **close)
    assert largest == pytest.approx(np.abs(reference.turn(z, sums, group, 0, p)).max(), rel=1e-5)
