"""A cluster that loses its last worker."""

import dask.array as da
import numpy as np
import pytest
from dask.distributed import Client, LocalCluster

import edml
from samples import make_blobs, make_partial_labels

X, TRUE_LABELS = make_blobs()
Y = make_partial_labels(TRUE_LABELS)


@pytest.fixture
def single_worker_client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def close_worker(client):
    client.cluster.scale(0)
    client.cluster.sync(client.cluster._correct_state)


def test_search_falls_back_to_local_evaluation(single_worker_client, monkeypatch):
    def close_and_map(*arguments, **options):
        close_worker(single_worker_client)
        return original_map(*arguments, **options)

    original_map = single_worker_client.map
    monkeypatch.setattr(single_worker_client, "map", close_and_map)
    learner = edml.EDML(max_generations=3, init="random", time_limit=60, random_state=0)
    expected = learner.fit(X, Y).population_
    np.testing.assert_array_equal(
        learner.fit(X, Y, client=single_worker_client).population_, expected
    )
    assert not single_worker_client.nthreads()


def test_reading_without_workers_times_out(single_worker_client):
    learner = edml.GuidedClustering(time_limit=0.5)
    assert len(learner.fit(da.from_array(X), Y).sample_rows_) == len(X)
    close_worker(single_worker_client)
    for options in ({}, {"client": single_worker_client}):
        with pytest.raises(TimeoutError, match="no worker left"):
            learner.fit(da.from_array(X), Y, **options)
