"""Label a graph that is too large for one process, on a Dask cluster."""

from spinelearn._utils.checks import optional_module

optional_module("distributed", "dask", "spinelearn.dask")
optional_module("dask.dataframe", "dask", "spinelearn.dask")

from spinelearn.dask.job import label  # noqa: E402

__all__ = ["label"]
