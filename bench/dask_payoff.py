"""Find the break-even size for Dask: one single-core process against single-core workers.

    python bench/dask_payoff.py [--workers 2] [--only search|predict]

Cluster start-up is not timed. Each time is the minimum of two runs.
"""

import argparse
import contextlib
import io
import os
import tempfile
import time
from pathlib import Path

os.environ.update(POLARS_MAX_THREADS="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
import polars as pl
from dask.distributed import Client, LocalCluster

import edml
from edml.cli import main as run_command

N_COLUMNS, N_CLASSES, ROWS_PER_FILE = 16, 8, 125_000


def make_blobs(n_rows, seed=0):
    centers = np.random.default_rng(0).normal(size=(N_CLASSES, N_COLUMNS))
    rng = np.random.default_rng(seed + 1)
    y = rng.integers(N_CLASSES, size=n_rows)
    return centers[y] + rng.normal(size=(n_rows, N_COLUMNS)), y


def measure_min_time(function, *arguments, **options):
    times = []
    for _ in range(2):
        start = time.perf_counter()
        function(*arguments, **options)
        times.append(time.perf_counter() - start)
    return min(times)


def print_row(task_name, n_rows, local_seconds, dask_seconds):
    print(
        f"| {task_name} | {n_rows:,} | {local_seconds:.2f} | {dask_seconds:.2f} "
        f"| {local_seconds / dask_seconds:.2f}x |",
        flush=True,
    )


def time_search(client):
    learner = edml.EDML(max_generations=5, patience=None, random_state=0, n_jobs=1)
    for n_rows in (1_000, 4_000, 16_000, 32_000):
        X, y = make_blobs(n_rows)
        local_seconds = measure_min_time(learner.fit, X, y)
        print_row(
            "search", n_rows, local_seconds, measure_min_time(learner.fit, X, y, client=client)
        )


def run_predict(*arguments):
    with contextlib.redirect_stderr(io.StringIO()) as messages:
        exit_code = run_command(["predict", *map(str, arguments)])
    if exit_code:
        raise SystemExit(messages.getvalue())


def time_predict(client, temporary_directory):
    X, y = make_blobs(1000)
    model_path = temporary_directory / "model.edml"
    edml.GuidedClustering(N_CLASSES, random_state=0).fit(pl.from_numpy(X), y).save(model_path)
    for n_files in (1, 2, 4, 16):
        input_directory, single_file = (
            temporary_directory / f"in{n_files}",
            temporary_directory / "whole.parquet",
        )
        input_directory.mkdir()
        for index in range(n_files):
            pl.from_numpy(make_blobs(ROWS_PER_FILE, index)[0]).write_parquet(
                input_directory / f"{index}.parquet"
            )
        pl.scan_parquet(input_directory).sink_parquet(single_file)
        local_seconds = measure_min_time(
            run_predict, model_path, single_file, "-o", temporary_directory / "out.parquet"
        )
        dask_arguments = (
            "-o",
            temporary_directory / "out",
            "--scheduler",
            client.scheduler.address,
        )
        print_row(
            "predict",
            n_files * ROWS_PER_FILE,
            local_seconds,
            measure_min_time(run_predict, model_path, input_directory, *dask_arguments),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--only", choices=("search", "predict"))
    options = parser.parse_args()
    print(f"| Work | Rows | One core (s) | {options.workers} workers (s) | Speed-up |")
    print("| --- | ---: | ---: | ---: | ---: |")
    cluster_options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=options.workers, **cluster_options) as cluster,
        Client(cluster, set_as_default=False) as client,
        tempfile.TemporaryDirectory() as temporary_directory,
    ):
        if options.only != "predict":
            time_search(client)
        if options.only != "search":
            time_predict(client, Path(temporary_directory))


if __name__ == "__main__":
    main()
