import os
from unittest import mock

import pytest

from spinelearn._utils import arrays
from spinelearn.solvers.laplacian import engine


@pytest.fixture(autouse=True, scope="module")
def own_environment():
    """A Dask cluster leaves its settings for threads and malloc in `os.environ`, where later tests would find them."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture(params=["as shipped", "iterating"])
def either_engine(request, monkeypatch):
    """Tiny systems are solved directly, so small cases check conjugate gradients only with that turned off."""
    if request.param == "iterating":
        monkeypatch.setattr(engine, "TINY", 0)


@pytest.fixture
def int64_offsets(monkeypatch):
    """A call after which new graphs have the offsets of those with 2^30 edges or more."""
    return lambda: monkeypatch.setattr(arrays, "MOST_INT32_ENTRIES", -1)
