"""Out-of-core fitting and prediction on Dask collections and Parquet datasets."""

import sys


def is_dask(X: object) -> bool:
    """Return True if `X` is a Dask collection, without importing Dask."""
    dask = sys.modules.get("dask")
    return dask is not None and bool(dask.is_dask_collection(X))
