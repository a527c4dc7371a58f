"""Converts a previous guided fit to the starting point of a new one."""

from dataclasses import dataclass, field

import numpy as np

from ..parsing.label_arrays import Label
from .encoding import TrainingData, encode_rows
from .fit_result import FitResult


@dataclass(frozen=True)
class WarmStart:
    """The previous clusters of the new rows. The default is a cold start.

    Attributes:
        clusters: Each row's previous cluster, or -1 for a novel row.
        cluster_classes: Each previous cluster's class number, or -1.
        kept_classes: The previous names that have no label now. They follow the labelled classes.
    """

    clusters: list[int] = field(default_factory=list)
    cluster_classes: list[int] = field(default_factory=list)
    kept_classes: list[Label] = field(default_factory=list)


def make_warm_start(previous: FitResult, data: TrainingData) -> WarmStart:
    """Predict the rows of `data` with `previous`, and match its names to the current classes.

    A name is kept if it has rows, unless most labels of a new class are on them: that renames it.
    """
    features = encode_rows(previous, data.X, previous.known_batches and data.batches)
    clusters = previous.predict(features)
    if previous.detects_novelty:
        clusters[previous.is_novel(features)] = -1
    classes, names = data.supervision.classes, previous.cluster_names
    is_kept = np.bincount(clusters + 1, minlength=len(names) + 1) > 0
    previous_names = set(names)
    for name, rows in zip(classes, data.supervision.list_same_class_sets(), strict=False):
        if name not in previous_names and len(rows):
            counts = np.bincount(clusters[rows] + 1)
            is_kept[counts.argmax()] &= counts.max() <= len(rows) / 2
    numbers = {label: number for number, label in enumerate(classes)}
    for cluster_name, keeps_name in zip(names, is_kept[1:], strict=True):
        if keeps_name and cluster_name is not None:
            numbers.setdefault(cluster_name, len(numbers))
    cluster_classes = [-1 if name is None else numbers.get(name, -1) for name in names]
    return WarmStart(clusters.tolist(), cluster_classes, list(numbers)[len(classes) :])
