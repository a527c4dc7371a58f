"""Timing, formatting and input data for the speed comparisons."""

import json
import subprocess
import time

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale


def measure_min_times(*functions, seconds=1.0, max_rounds=30):
    """Return each function's minimum time over at most `max_rounds` rounds or about `seconds`.

    The calls are interleaved, so that transient system load affects all functions alike.
    """
    min_times = [np.inf] * len(functions)
    deadline = time.perf_counter() + seconds
    for _ in range(max_rounds):
        for index, function in enumerate(functions):
            start = time.perf_counter()
            function()
            min_times[index] = min(min_times[index], time.perf_counter() - start)
        if time.perf_counter() > deadline:
            break
    return min_times


def format_duration(seconds):
    for unit, unit_seconds in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= 0.9995 * unit_seconds:
            return f"{seconds / unit_seconds:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def format_ratio(numerator, denominator):
    return (
        f"{numerator / denominator:.0f}x"
        if numerator > 20 * denominator
        else f"{numerator / denominator:.1f}x"
    )


def make_comparison_row(task_name, edml_seconds, peer, peer_seconds):
    return {
        "Work": task_name,
        "edml": format_duration(edml_seconds),
        "Peer": f"{format_duration(peer_seconds)}, {peer}",
        "Ratio": format_ratio(peer_seconds, edml_seconds),
    }


def load_standardized_table(directory, name, n_components=None):
    """Return the z-scored rows, reduced to `n_components` by PCA if set, and the class indices."""
    table = pd.read_csv(directory / f"{name}.csv")
    X = scale(table.drop(columns="class").to_numpy(float))
    if n_components:
        X = PCA(n_components).fit_transform(X)
    return X, pd.factorize(table["class"])[0]


def make_mixture(n_rows, n_columns, n_clusters, dtype=np.float32, seed=0):
    """Return an overlapping Gaussian mixture with a decaying spectrum, and each row's component."""
    rng = np.random.default_rng(seed)
    classes = rng.choice(n_clusters, n_rows, p=rng.dirichlet(np.full(n_clusters, 8.0)))
    X = rng.standard_normal((n_rows, n_columns), dtype=np.float32)
    X *= rng.uniform(0.7, 1.3, n_clusters).astype(np.float32)[classes, None]
    X += (1.5 * rng.standard_normal((n_clusters, n_columns))).astype(np.float32)[classes]
    X *= rng.permutation(np.arange(1, n_columns + 1) ** -0.5).astype(np.float32)
    return X.astype(dtype, copy=False), classes


def run_compiled_benchmarks(program, pattern):
    """Run the Google Benchmark `program`, and return the results whose names match `pattern`."""
    flags = [f"--benchmark_filter={pattern}", "--benchmark_format=json"]
    return json.loads(subprocess.run([program, *flags], capture_output=True, check=True).stdout)[
        "benchmarks"
    ]


def sample_labels(classes, n_labels, seed=0):
    """Return the classes of `n_labels` random rows, and -1 elsewhere."""
    y = np.full(len(classes), -1)
    rows = np.random.default_rng(seed).choice(len(classes), n_labels, replace=False)
    y[rows] = classes[rows]
    return y
