"""Fitting and prediction on worker processes, including worker failure."""

import json
import os
import pickle
import signal
import threading
import time

import dask.array as da
import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_wine

import edml
from edml.cli import main


def kill_worker(client):
    client.wait_for_workers(2)
    os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)


@pytest.mark.parametrize("learner", [edml.EDML(), edml.KernelEDML(kernel="rbf")], ids=repr)
def test_distributed_search_matches_local_after_worker_failure(client, learner, monkeypatch):
    X, y = load_wine(return_X_y=True)
    learner.set_params(max_generations=6, init="random", random_state=0)
    local = pickle.loads(pickle.dumps(learner.fit(X[:, :5], y)))
    submissions, batches = [], []
    original_submit, original_map = client.submit, client.map

    def map_and_kill(*arguments, **options):
        batches.append(original_map(*arguments, **options))
        if len(batches) == 3:
            kill_worker(client)
        return batches[-1]

    monkeypatch.setattr(client, "map", map_and_kill)
    monkeypatch.setattr(
        client, "submit", lambda *a, **k: submissions.append(a) or original_submit(*a, **k)
    )
    learner.fit(X[:, :5], y, client=client)

    assert len(submissions) == 1
    assert len(batches) > 6
    np.testing.assert_array_equal(learner.population_, local.population_)
    np.testing.assert_array_equal(learner.labels_, local.labels_)


@pytest.mark.parametrize("client", [600_000_000], indirect=True)
def test_fit_on_array_larger_than_worker_memory(client):
    client.wait_for_workers(2)
    n_rows, column_count, chunk_size = 3_000_000, 64, 30_000
    true_labels = da.arange(n_rows, chunks=chunk_size) % 3
    noise = da.random.default_rng(0).random(
        (n_rows, column_count), chunks=(chunk_size, column_count)
    )
    X = noise + true_labels[:, None]
    y = da.where(da.arange(n_rows, chunks=chunk_size) % 10_000 == 0, true_labels, -1)
    limits = client.run(lambda dask_worker: dask_worker.memory_manager.memory_limit)
    assert X.nbytes > sum(limits.values())

    learner = edml.DirectedKMeans(3, random_state=0).fit(X, y, client=client)
    assert client.compute((learner.labels_ == true_labels).sum()).result() == n_rows
    assert client.run(os.getpid).keys() == limits.keys()


@pytest.fixture
def working_directory(tmp_path):
    rng = np.random.default_rng(0)
    for part in range(40):
        ids = np.arange(part * 4000, (part + 1) * 4000)
        true_labels = np.array(["p", "q", "r"])[ids % 3]
        cells = {"n": ids, "x": 9.0 * (ids % 3) + rng.normal(size=4000), "z": rng.normal(size=4000)}
        kind = pl.Series(true_labels).scatter(np.flatnonzero(ids % 1000), None)
        (tmp_path / "in" / f"year={2000 + part // 20}").mkdir(parents=True, exist_ok=True)
        path = tmp_path / "in" / f"year={2000 + part // 20}" / f"part.{part}.parquet"
        pl.DataFrame(cells | {"kind": kind}).write_parquet(path)
    (tmp_path / "in" / "_SUCCESS").touch()
    return tmp_path


def test_each_row_is_written_once_after_worker_failure(
    client, working_directory, monkeypatch, capsys
):
    monkeypatch.chdir(working_directory)
    command = "cluster in --label kind -k 3 --no-validate --save m.edml --report r.html --json"
    assert main([*command.split(), "-o", "local.parquet"]) == 0
    summary, expected = json.loads(capsys.readouterr().out), pl.read_parquet("local.parquet")
    assert summary["rows"] == 160_000
    assert summary["labelled_rows"] == 160
    assert expected["n"].to_list() == list(range(160_000))
    assert expected["year"].unique().sort().to_list() == ["2000", "2001"]
    assert (
        expected["cluster"].to_numpy() == np.array(["p", "q", "r"])[expected["n"] % 3]
    ).mean() > 0.99

    client.wait_for_workers(2)
    worker_pid, part_counts_at_kill = min(client.run(os.getpid).values()), []

    def kill_after_first_part():
        deadline = time.monotonic() + 120
        while (
            not (parts := list(working_directory.glob(".edml-*/parts/*.parquet")))
            and time.monotonic() < deadline
        ):
            time.sleep(0.002)
        os.kill(worker_pid, signal.SIGKILL)
        part_counts_at_kill.append(len(parts))

    kill_thread = threading.Thread(target=kill_after_first_part)
    kill_thread.start()
    scheduler_arguments = ["--scheduler", client.scheduler.address]
    code = main([*command.split(), "-o", "out", *scheduler_arguments])
    kill_thread.join()
    assert code == 0
    assert 0 < part_counts_at_kill[0] < 40
    assert pl.read_parquet(sorted((working_directory / "out").iterdir())).equals(expected)

    assert main(["predict", "m.edml", "in", "-o", "out.csv", *scheduler_arguments]) == 0
    assert pl.read_csv("out.csv")["n", "cluster"].equals(expected["n", "cluster"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o in", "would overwrite the input"),
        ("-o in/out", "inside the input"),
        ("-o existing", "files that edml did not write"),
        ("-o out.xlsx", "must be a directory"),
        ("--pairs existing/notes.txt", "--pairs cannot be used"),
    ],
)
def test_invalid_dataset_options_are_rejected(
    working_directory, monkeypatch, capsys, options, message
):
    monkeypatch.chdir(working_directory)
    (working_directory / "existing").mkdir()
    (working_directory / "existing" / "notes.txt").touch()
    assert main(["cluster", "in", *options.split()]) == 1
    assert message in capsys.readouterr().err
