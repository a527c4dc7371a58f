"""One fitness evaluation, against an equivalent in NumPy and scikit-learn's float32 KMeans."""

import numpy as np
from common import (
    format_duration,
    format_ratio,
    load_standardized_table,
    make_mixture,
    measure_min_times,
    sample_labels,
)
from sklearn.cluster import KMeans

import edml

SIGMA, N_NEIGHBORS = 1.0, 5


def compute_peer_fitness(X, M, start_rows, labeled_rows, classes):
    Z = X @ np.linalg.cholesky(M).astype(np.float32)
    k = len(start_rows)
    fit = KMeans(k, init=Z[start_rows], n_init=1).fit(Z)

    centers = fit.cluster_centers_
    nearest = np.argsort(((centers[:, None] - centers) ** 2).sum(2), axis=1)[:, : N_NEIGHBORS + 1]
    adjacency = np.zeros((k, k), np.float32)
    adjacency[np.arange(k)[:, None], nearest] = 1
    adjacency += adjacency.T
    weights, visited = np.eye(k), np.eye(k, dtype=bool)
    for hop_count in range(1, k):
        frontier = (visited @ adjacency > 0) & ~visited
        if not frontier.any():
            break
        weights[frontier] = np.exp(-hop_count / SIGMA)
        visited |= frontier

    n_classes = classes.max() + 1
    contingency = np.bincount(
        classes * k + fit.labels_[labeled_rows], minlength=n_classes * k
    ).reshape(n_classes, k)
    true_positives = ((contingency @ weights * contingency).sum() - len(classes)) / 2
    predicted_pairs = (contingency.sum(0) @ weights @ contingency.sum(0) - len(classes)) / 2
    same_class_pairs = (contingency.sum(1) * (contingency.sum(1) - 1)).sum() / 2
    return 2 * true_positives / (predicted_pairs + same_class_pairs)


def compare_fitness(name, X, classes, k):
    X = X.astype(np.float32)
    n_rows, n_columns = X.shape
    y = sample_labels(classes, int(0.3 * n_rows))
    labeled_rows = np.flatnonzero(y >= 0)
    n_metrics = 40 if n_rows < 5000 else 8
    factors = np.eye(n_columns) + np.random.default_rng(0).normal(
        0, 0.3 / n_columns**0.5, (n_metrics, n_columns, n_columns)
    )
    metrics = factors.transpose(0, 2, 1) @ factors
    serial, parallel = (
        edml.Objective(X, y, k, N_NEIGHBORS, "wpfm", SIGMA, n_jobs) for n_jobs in (1, 2)
    )
    batch = np.tile(metrics, (5, 1, 1))

    def run_peer():
        return [
            compute_peer_fitness(X, M, serial.start_rows, labeled_rows, y[labeled_rows])
            for M in metrics
        ]

    difference = np.median(np.abs(serial.evaluate(metrics) - run_peer()))
    assert difference < 2e-3, f"{name}: edml's fitness differs from the peer's by {difference}"
    peer_seconds, edml_seconds, parallel_seconds = measure_min_times(
        run_peer, lambda: serial.evaluate(batch), lambda: parallel.evaluate(batch), seconds=2
    )
    peer_seconds, edml_seconds, parallel_seconds = (
        peer_seconds / n_metrics,
        edml_seconds / len(batch),
        parallel_seconds / len(batch),
    )
    iterations = np.mean([serial.cluster(M).n_iter for M in metrics])
    flops = 2 * n_rows * n_columns * (n_columns + k * iterations)
    return {
        "Rows": f"{name}, {n_rows:,} x {n_columns}, k = {k}",
        "edml": format_duration(edml_seconds),
        "Peer": format_duration(peer_seconds),
        "Ratio": format_ratio(peer_seconds, edml_seconds),
        "GFLOP/s": f"{flops / edml_seconds / 1e9:.0f}",
        "Two threads": f"{edml_seconds / parallel_seconds:.2f}x",
    }


def measure_rows(options):
    if data_directory := options.data:
        yield compare_fitness("iris", *load_standardized_table(data_directory, "iris"), 20)
        yield compare_fitness(
            "segment", *load_standardized_table(data_directory, "segment", 10), 20
        )
        yield compare_fitness("letter", *load_standardized_table(data_directory, "letter"), 26)
    for n_rows, n_columns, k in ((300, 7, 12), (3000, 5, 50), (12000, 24, 40)):
        yield compare_fitness("mixture", *make_mixture(n_rows, n_columns, 6), k)
