"""Draws tasks at random: a data set, a subset of its classes and rows, and a form of supervision.

Every draw has its own labels, so parameters cannot adapt to one choice of them.
"""

import numpy as np
import pandas as pd

import scenarios
from field import tasks as field

from .tasks import Task

# Each scenario's relative frequency. Discovery is only scored with at least five classes.
_FAIR_LABEL_COUNTS = {"labels_50": 50, "labels_400": 400}
_NAMING_SCENARIOS = {
    "handful": 2,
    "few_each": 2,
    "searched": 2,
    "labels_50": 3,
    "labels_400": 1,
} | dict.fromkeys(("few_labels", "decoy", "pairs", "noisy_pairs"), 0.5)
_DISCOVERY_SCENARIOS = {
    "half_known": 4,
    "long_tail": 3,
    "no_labels": 5,
    "new_classes": 1,
    "all_hits": 1,
}
_KNOWN_COUNT_FRACTION = 0.2


def draw_task(name, X, truth, index, max_rows):
    """Return the task with this index on one data set. It has 1% to 100% of `max_rows` rows."""
    rng = field.make_rng("task", index)
    class_count = truth.max() + 1
    # Without labels, nothing indicates the classes of a table that was made for classification.
    has_clusters = class_count >= 5 and not name.startswith("tables_")
    frequencies = _NAMING_SCENARIOS | (_DISCOVERY_SCENARIOS if has_clusters else {})
    weights = np.array(list(frequencies.values()))
    scenario = str(rng.choice(list(frequencies), p=weights / weights.sum()))

    classes = rng.permutation(class_count)[: max(5, round(class_count * rng.uniform(0.5, 1.5)))]
    row_count = max(
        round(max_rows / 10 ** min(rng.exponential(0.6), 2)),
        8 * len(classes),
        3 * _FAIR_LABEL_COUNTS.get(scenario, 0),
    )
    rows = rng.permutation(np.flatnonzero(np.isin(truth, classes)))[:row_count]
    return _sample_supervision(name, scenario, X[rows], pd.factorize(truth[rows])[0], index, rng)


def _sample_supervision(name, scenario, X, truth, index, rng):
    if scenario in _FAIR_LABEL_COUNTS:
        is_labeled = np.arange(len(X)) < min(_FAIR_LABEL_COUNTS[scenario], len(X) // 2)
        y = np.where(is_labeled, truth, -1)
        return Task(scenario, name, "accuracy", X, y, truth, ~is_labeled)
    if scenario in scenarios.SCENARIOS:
        task = scenarios.sample_task(name, scenario, index, X, truth)
        pairs = {"must_link": task.must_link, "cannot_link": task.cannot_link}
        is_scored = task.unsupervised_mask
        return Task(scenario, name, "ari", task.X, task.y, truth, is_scored, task.n_classes, pairs)
    if scenario == "all_hits":
        y = _label_search_hits(X, truth, rng)
        return Task(scenario, name, "ari", X, y, truth, y < 0)
    task = field.sample_task(name, scenario, X, truth, rng)
    measure = "ami" if scenario == "no_labels" and rng.rand() < 0.5 else "ari"
    n_clusters = "auto"
    if rng.rand() < _KNOWN_COUNT_FRACTION:
        scenario, n_clusters = f"{scenario}_known_count", len(np.unique(task.truth))
    return Task(scenario, name, measure, task.X, task.y, task.truth, task.y < 0, n_clusters)


def _label_search_hits(X, truth, rng):
    """For up to three classes, label the half of the class that is nearest to one of its rows."""
    y = np.full(len(X), -1)
    for label in range(min(3, truth.max())):
        rows = np.flatnonzero(truth == label)
        squared_distances = np.square(X[rows] - X[rng.choice(rows)]).sum(axis=1)
        y[rows[np.argsort(squared_distances)[: len(rows) // 2 + 1]]] = label
    return y
