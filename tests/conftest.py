import pytest

from spinelearn.solvers.laplacian import engine


@pytest.fixture(params=["as shipped", "iterating"])
def either_engine(request, monkeypatch):
    """Tiny systems are solved directly, so small cases check conjugate gradients only with that turned off."""
    if request.param == "iterating":
        monkeypatch.setattr(engine, "TINY", 0)
