"""scikit-learn's and networkx's own tests, run on our replacements from where they are installed."""

import importlib.util
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import sklearn.semi_supervised

from spinelearn import node_classification, semi_supervised

# The deliberate differences, which docs/switching.md gives.
EXPECTED_FAILURES = {"test_convergence_warning": "the answer is the fixed point whatever max_iter is"}
PRIVATE = {"test_label_propagation_build_graph_normalized"}  # it tests a private method and nothing else


def load(name):
    """A fresh copy of an installed module, whose globals can be replaced."""
    spec = importlib.util.find_spec(name)
    if spec is None:
        pytest.skip(f"{name} is not installed", allow_module_level=True)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def with_their_matrix(name):
    """Our estimator. The closed forms that it is compared with start from scikit-learn's own private matrix."""
    theirs = getattr(sklearn.semi_supervised, name)

    def _build_graph(self):
        original = theirs(**self.get_params())
        original.X_ = self.X_
        return original._build_graph()

    return type(name, (getattr(semi_supervised, name),), {"_build_graph": _build_graph})


@pytest.fixture
def global_dtype():
    return np.float64


OURS = SimpleNamespace(**{name: with_their_matrix(name) for name in ("LabelPropagation", "LabelSpreading")})
with mock.patch.object(sklearn.semi_supervised, "_label_propagation", OURS):
    SKLEARN_TESTS = load("sklearn.semi_supervised.tests.test_label_propagation")
for name, test in vars(SKLEARN_TESTS).items():
    if name in EXPECTED_FAILURES:
        globals()[name] = pytest.mark.xfail(reason=EXPECTED_FAILURES[name], strict=True)(test)
    elif name.startswith("test_") and name not in PRIVATE:
        globals()[name] = test

NETWORKX_TESTS = load("networkx.algorithms.tests.test_node_classification")
NETWORKX_TESTS.node_classification = node_classification
TestHarmonicFunction = NETWORKX_TESTS.TestHarmonicFunction
TestLocalAndGlobalConsistency = NETWORKX_TESTS.TestLocalAndGlobalConsistency


def test_it_is_our_estimators_that_are_tested():
    assert SKLEARN_TESTS.label_propagation is OURS
    assert all(issubclass(kind, semi_supervised.base.Transducer) for kind, _ in SKLEARN_TESTS.ESTIMATORS)


def test_one_import_switches():
    assert set(sklearn.semi_supervised.__all__) <= set(semi_supervised.__all__)
