"""A forged file loads safely or is refused."""

import contextlib
import json
from pathlib import Path

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import spinelearn as sl
from spinelearn.storage import container

fuzz = settings(
    max_examples=400, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)


VALUES = st.sampled_from(
    [None, True, -1, 0, 1, 2, 13, 14, 2**31 - 1, 10**12, 0.5, "dfs", "x", [], {"list": []}, {"a": 1}]
)


@fuzz
@given(saved=st.sampled_from(sorted(Path(__file__).parent.glob("saved/*.spl"))), data=st.data())
def test_a_forged_file_loads_safely_or_is_refused(tmp_path, saved, data):
    """The checksums are made to fit, so that the damage reaches what lies behind them."""
    _, document, arrays, _ = container.read(saved, False)
    name = data.draw(st.sampled_from([*arrays, "document", "document"]))
    if name == "document":
        node = document
        while True:
            key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
            if not isinstance(node[key], dict | list) or not node[key] or not data.draw(st.integers(0, 9)):
                break
            node = node[key]
        node[key] = json.loads(json.dumps(data.draw(VALUES)))
    elif arrays[name].size and data.draw(st.integers(0, 4)):
        arrays[name] = arrays[name].copy()
        arrays[name].flat[data.draw(st.integers(0, arrays[name].size - 1))] = data.draw(
            st.sampled_from([-1, 0, 1, 2, 13, 14, 2**31 - 1])
        )
    else:
        arrays[name] = data.draw(
            st.sampled_from([arrays[name][1:], arrays[name].astype(float), np.ones((2, 3), np.int64)])
        )
    with open(tmp_path / "forged.spl", "wb") as file:
        container.write(file, document, arrays)
    try:
        item = sl.load(tmp_path / "forged.spl")
    except ValueError as error:
        assert "forged.spl" in str(error)
    else:
        with contextlib.suppress(ValueError, TypeError, ArithmeticError):
            assert len(item.run(item.graph.vertices[:5], [item.classes[0]] * 5)) == 5
