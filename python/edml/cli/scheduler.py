"""The connection to a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

_CONNECT_TIMEOUT_SECONDS = 15


def require_dask() -> None:
    """Raise ImportError with the installation command if Dask is missing."""
    if find_spec("dask") is None or find_spec("distributed") is None:
        raise ImportError(
            'Parquet directories and --scheduler need Dask: pip install "dask[array,distributed]"'
        )


@contextmanager
def connect_to_scheduler(address: str | None, time_limit: float | None = None) -> Iterator[Any]:
    """Yield a client that runs all Dask computations, or None if `address` is None."""
    if address is None:
        yield None
        return
    require_dask()
    from dask.distributed import Client

    from ..distributed.lazy import use_client

    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_SECONDS)
    except OSError:
        raise OSError(
            f"no Dask scheduler answers at {address}; start one with `dask scheduler`"
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_TIMEOUT_SECONDS)
        except TimeoutError:
            raise OSError(
                f"the scheduler has no workers; start some with `dask worker {address}`"
            ) from None
        with use_client(client, time_limit):
            yield client
