"""Kernel k-means and the self-organising map against other libraries, on one thread."""

import numpy as np
from common import make_comparison_row, make_mixture, measure_min_times
from minisom import MiniSom
from somoclu import Somoclu
from tslearn.clustering import KernelKMeans

import edml


def fit_numpy_kernel_kmeans(X, initial_rows, gamma):
    """Return the labels, using one float32 Gram matrix and one matrix product per iteration."""
    norms = (X * X).sum(1)
    gram = X @ (2 * gamma * X.T)
    gram -= gamma * norms
    gram -= gamma * norms[:, None]
    np.exp(gram, out=gram)
    labels, membership = None, np.zeros((len(X), len(initial_rows)), np.float32)
    nearest = gram[initial_rows].argmax(0)
    while labels is None or (nearest != labels).any():
        labels = nearest
        membership[:] = 0
        membership[np.arange(len(X)), labels] = 1
        membership /= np.maximum(membership.sum(0), 1)
        means = gram @ membership
        nearest = ((membership * means).sum(0) - 2 * means).argmin(1)
    return labels


def compare_kernel_kmeans(n_rows, n_columns, k):
    X, _ = make_mixture(n_rows, n_columns, k)
    initial_rows = np.random.default_rng(1).choice(n_rows, k, replace=False)
    gamma = float(1 / X.var(0).sum())
    model = edml.KernelKMeans(k, gamma=gamma, init=X[initial_rows], n_jobs=1).fit(X)
    assert (model.labels_ == fit_numpy_kernel_kmeans(X, initial_rows, gamma)).mean() > 0.97
    # tslearn accepts no initial centres, so it runs equally many iterations from a random start.
    tslearn_model = KernelKMeans(
        k,
        kernel="rbf",
        kernel_params={"gamma": gamma},
        max_iter=model.n_iter_,
        tol=0,
        random_state=0,
    )
    edml_seconds, numpy_seconds, tslearn_seconds = measure_min_times(
        lambda: model.fit(X),
        lambda: fit_numpy_kernel_kmeans(X, initial_rows, gamma),
        lambda: tslearn_model.fit(X[:, :, None]),
        seconds=3,
    )
    task_name = f"RBF k-means, {n_rows:,} x {n_columns}, k = {k}"
    yield make_comparison_row(task_name, edml_seconds, "NumPy", numpy_seconds)
    yield make_comparison_row(task_name, edml_seconds, "tslearn", tslearn_seconds)


def compare_som(n_rows, n_columns, side, epochs=10):
    X, _ = make_mixture(n_rows, n_columns, 8)
    model = edml.SOM((side, side), max_iter=epochs, n_jobs=1)
    edml_seconds, minisom_seconds, somoclu_seconds = measure_min_times(
        lambda: model.fit(X),
        lambda: MiniSom(side, side, n_columns, random_seed=0).train(X, 1, use_epochs=True),
        lambda: Somoclu(side, side).train(X, epochs=epochs),
        seconds=2,
    )
    task_name = f"One epoch of a {side} x {side} map, {n_rows:,} x {n_columns}"
    yield make_comparison_row(task_name, edml_seconds / epochs, "MiniSom", minisom_seconds)
    yield make_comparison_row(task_name, edml_seconds / epochs, "somoclu", somoclu_seconds / epochs)


def measure_rows(options):
    for shape in ((500, 4, 5), (2310, 10, 20), (4000, 32, 10)):
        yield from compare_kernel_kmeans(*shape)
    for shape in ((2310, 10, 13), (10_000, 64, 20)):
        yield from compare_som(*shape)
