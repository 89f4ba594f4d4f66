"""Any text is read, or refused by name."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import spinelearn as sl
from spinelearn.io.features import read_features
from spinelearn.io.tables import delimited

fuzz = settings(
    max_examples=400, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)


PIECES = ["1", "2", "-3", "07", "1.5", "1,5", "1e999", "a", "é", "source", "id", "label", "weight", "#", "%", '"', "{}"]
TEXT = st.lists(st.sampled_from([*PIECES, *"  \t\t,,;|\n\n\n\n\r", "\r\n", "\xa0", "\x0c"]), max_size=40).map("".join)
CELLS = st.lists(st.sampled_from([*PIECES[:9], "", " a ", '"a b"', '"a""b"', "# c"]), min_size=2, max_size=3)
TABLES = st.builds(
    lambda rows, mark: "\n".join(map(mark.join, rows)), st.lists(CELLS, max_size=5), st.sampled_from(" \t,;")
)


@fuzz
@given(
    text=TEXT | TABLES,
    suffix=st.sampled_from(
        [*["csv"] * 12, "mtx", "gml", "graphml", "npz", "parquet", "gz", "sif", "paj", "xlsx", "npy"]
    ),
)
def test_any_text_is_read_or_refused_by_name(tmp_path, text, suffix):
    path = tmp_path / f"fuzz.{suffix}"
    path.write_bytes(
        (("%%MatrixMarket matrix coordinate real general\n2 2 1\n" if suffix == "mtx" else "") + text).encode()
    )
    for read in sl.read_graph, sl.read_labels, read_features:
        try:
            assert read(path) is not None
        except ValueError as error:
            assert "fuzz." in str(error)


@fuzz
@given(text=TEXT | TABLES)
def test_the_quick_parser_agrees_with_the_general_one(text):
    text = text.encode()
    separator, sample = delimited.first_rows(text, None, "#%", "fuzz")
    if not sample:
        return
    layout = delimited.Layout(separator, "#%", None, sample[0].start, len(sample[-1].cells))
    quick = delimited.parse_regular(text, layout)
    if quick is not None:
        general = delimited.parse_any(text, layout, "fuzz")
        assert [column.to_pylist() for column in quick] == [column.to_pylist() for column in general]
