"""Waiting for Dask futures, with a timeout in case the cluster loses all its workers."""

import time
from typing import Any

_POLL_INTERVAL_SECONDS = 0.25


def wait_for_futures(
    client: Any, futures: Any, no_worker_timeout: float, deadline: float | None
) -> bool:
    """Wait for `futures`. On a timeout, cancel them and return False.

    Args:
        client: The Dask client.
        futures: The futures, or a collection that contains them.
        no_worker_timeout: Seconds to keep waiting while the cluster has no worker.
        deadline: The `time.monotonic` value at which to stop waiting, or None for no limit.

    Returns:
        True if all the futures finished, or if one failed.
    """
    from dask.distributed import futures_of, wait

    futures, last_worker_time = futures_of(futures), time.monotonic()
    while True:
        try:
            with client.as_current():
                wait(futures, timeout=_POLL_INTERVAL_SECONDS)
        except TimeoutError:
            now = time.monotonic()
        else:
            return True
        if any(future.status == "error" for future in futures):
            return True  # Gathering them raises the error.
        if client.nthreads():
            last_worker_time = now
        if now - last_worker_time > no_worker_timeout or now > (deadline or now):
            client.cancel(futures)
            return False
