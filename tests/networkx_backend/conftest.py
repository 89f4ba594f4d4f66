from importlib.metadata import entry_points

import pytest


@pytest.fixture(autouse=True)
def installed_backend():
    if not entry_points(group="networkx.backends", name="spinelearn"):
        pytest.skip("spinelearn is not installed, so networkx finds no entry point for the backend")
