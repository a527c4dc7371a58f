import pytest

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client(request):
    """Two worker processes on loopback. An indirect parameter gives their memory limit in bytes."""
    # A worker pauses for good if its imported libraries alone approach the limit.
    memory_limit = getattr(request, "param", None)
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": memory_limit}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client
