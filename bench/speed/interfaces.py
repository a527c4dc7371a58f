"""Every public feature through Python, the command line and C++, on one thread."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from common import (
    format_duration,
    make_mixture,
    measure_min_times,
    run_compiled_benchmarks,
    sample_labels,
)

import edml

# (n_rows, n_columns, k, n_labels, dtype, order). bench/compiled/features.cpp has the same sizes.
SHAPES = [
    (100, 2, 2, 20, "float64", "C"),
    (1_000_000, 16, 10, 1000, "float64", "F"),
    (5_000, 1536, 20, 500, "float32", "C"),
    (50_000, 32, 500, 2500, "float32", "F"),
]
COMPILED_FEATURES = {
    "guided": "`fit_guided`",
    "edml": "`fit_edml`",
    "kmeans": "`kmeans`",
    "predict": "`predict`, guided",
}


def make_python_benchmarks(X, y, k, directory):
    parameters = {"n_clusters": k, "random_state": 0, "n_jobs": 1}
    guided, evolutionary = edml.GuidedClustering(**parameters), edml.EDML(**parameters)
    return {
        "`GuidedClustering.fit`": lambda: guided.fit(X, y),
        "`EDML.fit`": lambda: evolutionary.fit(X, y),
        "`KernelEDML.fit`": lambda: edml.KernelEDML(**parameters).fit(X, y),
        "`DirectedKMeans.fit`": lambda: edml.DirectedKMeans(**parameters).fit(X, y),
        "`KMeans.fit`": lambda: edml.KMeans(**parameters).fit(X),
        "`KernelKMeans.fit`": lambda: edml.KernelKMeans(**parameters).fit(X),
        "`SOM.fit`": lambda: edml.SOM(n_jobs=1).fit(X),
        "`predict`, guided": lambda: guided.predict(X),
        "`predict_proba`, guided": lambda: guided.predict_proba(X),
        "`transform`, guided": lambda: guided.transform(X),
        "`predict`, EDML": lambda: evolutionary.predict(X),
        "`predict_proba`, EDML": lambda: evolutionary.predict_proba(X),
        "`transform`, EDML": lambda: evolutionary.transform(X),
        "wPFM": lambda: edml.metrics.weighted_pairwise_f_measure(
            y, evolutionary.micro_labels_, evolutionary.micro_distances_
        ),
        "`suggest_rows`, `suggest_pairs`": lambda: (
            guided.suggest_rows(20),
            guided.suggest_pairs(20),
        ),
        "`save`, `load`": lambda: (
            guided.save(directory / "saved"),
            edml.load(directory / "saved"),
        ),
        "`read_table`, CSV": lambda: edml.read_table(directory / "in.csv"),
    }


def make_cli_benchmarks(k, directory):
    def make_runner(command_line):
        arguments = [sys.executable, "-m", "edml", *command_line.split()]
        environment = {**os.environ, "OMP_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1"}
        return lambda: subprocess.run(
            arguments, cwd=directory, env=environment, capture_output=True, check=True
        )

    cluster_command = f"cluster in.csv --label label -k {k} -o out.csv"
    return {
        "`edml cluster --no-validate`": make_runner(
            f"{cluster_command} --no-validate --save model"
        ),
        "`edml cluster --report`": make_runner(f"{cluster_command} --report page.html"),
        "`edml predict`": make_runner("predict model in.csv -o out.csv"),
    }


def measure_shape(n_rows, n_columns, k, n_labels, dtype, order):
    X, classes = make_mixture(n_rows, n_columns, k)
    X, y = np.array(X, dtype, order=order), sample_labels(classes, n_labels)
    with TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        labels = pl.Series("label", y).replace(-1, None)
        pl.from_numpy(X, orient="row").with_columns(labels).write_csv(
            directory / "in.csv", float_precision=5
        )
        features = {
            "Python": make_python_benchmarks(X, y, k, directory),
            "Command": make_cli_benchmarks(k, directory),
        }
        return {
            (interface, feature): measure_min_times(run, seconds=0.2)[0]
            for interface, runs in features.items()
            for feature, run in runs.items()
        }


def measure_rows(options):
    times = [measure_shape(*shape) for shape in SHAPES]
    for result in (
        run_compiled_benchmarks(options.compiled, "^feature_") if options.compiled else ()
    ):
        name, shape, _ = result["name"].removeprefix("feature_").split("/")
        times[int(shape)]["C++", COMPILED_FEATURES[name]] = result["real_time"] / 1e3
    titles = [f"{n:,} x {d}, k = {k}, {dtype}, {order}" for n, d, k, _, dtype, order in SHAPES]
    for key in times[0]:
        cells = {
            title: format_duration(shape_times[key])
            for title, shape_times in zip(titles, times, strict=True)
        }
        yield {"Interface": key[0], "Feature": key[1], **cells}
