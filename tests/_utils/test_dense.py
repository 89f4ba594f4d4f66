"""Dense products and kernel matrices, in blocks."""

import numpy as np
import pytest

from spinelearn._utils import dense


@pytest.mark.parametrize("work_each", [0, 7, dense.WORK // 3, 10 * dense.WORK])
def test_blocks_cover_the_range_within_the_work_of_one_call(work_each):
    stretches = [range(10)[block] for block in dense.blocks(10, work_each)]
    assert [i for stretch in stretches for i in stretch] == list(range(10))
    assert all(len(stretch) == 1 or len(stretch) * work_each <= dense.WORK for stretch in stretches)


def test_kernel_matrices_are_built_in_blocks(monkeypatch):
    monkeypatch.setattr(dense, "WORK", 100_000)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(25, 3))
    calls = []

    def noisy_kernel(A, B):
        calls.append(len(A))
        return A @ B.T + 1e-12 * rng.random((len(A), len(B)))

    assert np.allclose(dense.kernel_matrix(noisy_kernel, X, X[:20]), X @ X[:20].T)
    gram = dense.gram_matrix(noisy_kernel, X)
    assert np.allclose(gram, X @ X.T) and np.array_equal(gram, gram.T)
    assert 1 < max(calls) < 25
