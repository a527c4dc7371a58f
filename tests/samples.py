"""Small seeded data sets, and estimator factories with small search budgets."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import edml

SMALL_BUDGETS = {
    "GuidedClustering": {},
    "EDML": {"max_generations": 3, "population_size": 10},
    "KernelEDML": {"max_generations": 2, "population_size": 8},
    "DirectedKMeans": {},
}
parametrize_learners = pytest.mark.parametrize("name", SMALL_BUDGETS)
parametrize_time_limited_learners = pytest.mark.parametrize(
    "name", ["GuidedClustering", "EDML", "KernelEDML"]
)


def make_learner(name, **parameters):
    """Return the seeded estimator of class `name`, with a small search budget."""
    return getattr(edml, name)(**{"random_state": 0, **SMALL_BUDGETS[name], **parameters})


def make_blobs(n_rows=120, n_columns=4, n_clusters=3, cluster_std=1.0, seed=0):
    """Return equal-sized Gaussian clusters with centres about 10 apart, and each row's class."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(n_rows) % n_clusters
    if n_columns >= n_clusters:
        centers = 7 * np.linalg.qr(rng.normal(size=(n_columns, n_clusters)))[0].T
    else:
        centers = (
            10 * np.arange(n_clusters)[:, None] * rng.uniform(0.8, 1, n_columns) / n_columns**0.5
        )
    return centers[truth] + cluster_std * rng.normal(size=(n_rows, n_columns)), truth


def make_rings(n_rows=400, seed=0):
    """Return two noisy concentric circles, and each row's class."""
    rng = np.random.default_rng(seed)
    truth, angle = np.arange(n_rows) % 2, rng.uniform(0, 2 * np.pi, n_rows)
    radius = np.where(truth, 1.0, 0.45) + rng.normal(0, 0.05, n_rows)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]), truth


def make_stripes(n_rows=300, seed=0):
    """Return rows and their classes. Column 0 is informative, and the rest are distractors.

    The distractor columns hold an independent clustering with a larger separation.
    """
    rng = np.random.default_rng(seed)
    truth, distractor = rng.integers(2, size=(2, n_rows))
    signal = 6 * truth + rng.normal(size=n_rows)
    return np.column_stack([signal, 10 * distractor[:, None] + rng.normal(size=(n_rows, 3))]), truth


def make_partial_labels(truth, labels_per_class=6):
    """Return labels for the first `labels_per_class` rows of each class, and -1 elsewhere."""
    y = np.full(len(truth), -1)
    for label in np.unique(truth):
        y[np.flatnonzero(truth == label)[:labels_per_class]] = label
    return y


def make_pair_constraints(truth, n_pairs=60, seed=0):
    """Return random pairs, as the `must_link` and `cannot_link` keyword arguments of `fit`."""
    pairs = np.random.default_rng(seed).integers(len(truth), size=(n_pairs, 2))
    same_class = truth[pairs[:, 0]] == truth[pairs[:, 1]]
    return {"must_link": pairs[same_class], "cannot_link": pairs[~same_class]}


def run_python(code, check=True, **environment):
    """Run `code` in a new interpreter that can import this module. Return the completed process."""
    search_path = [
        *filter(None, [os.environ.get("PYTHONPATH")]),
        __file__.removesuffix("samples.py"),
    ]
    process = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(search_path), **environment},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert not check or process.returncode == 0, process.stdout + process.stderr
    return process
