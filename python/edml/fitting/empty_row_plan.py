"""The cluster of the empty rows.

They are encoded as one point near the middle of every cluster. The guided learner would give that
point to one of them, so its assignment is replaced after the fit.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .._utils.typing import FloatArray, IntArray
from .empty_rows import can_have_empty_rows, find_empty_rows
from .encoding import TrainingData
from .fit_result import FitResult
from .parameters import GuidedParameters

# With a given `n_clusters`, the empty rows take one if they fill this fraction of a mean cluster.
_MIN_RELATIVE_SIZE = 0.1
_MIN_LABEL_AGREEMENT = 0.8


class EmptyRowPlan:
    """Decides, before a fit, which cluster the empty rows get.

    It is the class that they are labelled with, or else a cluster of their own. If the parameters
    allow neither, or no training row is empty, an empty row has the prior probabilities.

    Attributes:
        parameters: The parameters for clustering the other rows.
    """

    def __init__(self, parameters: GuidedParameters, data: TrainingData) -> None:
        self._is_applicable = can_have_empty_rows(data.features, data.recipe)
        self._is_empty = find_empty_rows(data.features, data.recipe)
        self._labels = data.supervision.labels
        self._class_number = _find_empty_class(self._labels, self._is_empty)
        self._has_own_cluster = False
        self.parameters = parameters
        n_clusters, class_count = parameters.n_clusters, len(data.supervision.classes)
        if self._class_number is not None or not 0 < self._is_empty.sum() < len(self._is_empty):
            return
        if not isinstance(n_clusters, int | np.integer):
            self._has_own_cluster = parameters.resolution != 0
        elif n_clusters > max(class_count, 1):
            self._has_own_cluster = self._is_empty.mean() * n_clusters >= _MIN_RELATIVE_SIZE
            self.parameters = replace(parameters, n_clusters=n_clusters - self._has_own_cluster)

    def apply(self, result: FitResult, previous: FitResult | None) -> FitResult:
        """Return `result` with the empty rows reassigned. `previous` is the warm start."""
        if not self._is_applicable:
            return result
        sizes = np.bincount(result.get_labels()[~self._is_empty], minlength=result.cluster_count)
        prior = (sizes + 1) / (sizes + 1).sum()
        cluster_classes = np.array(result.model.cluster_classes)
        if self._class_number in result.model.cluster_classes:
            # The labels' frequencies, smoothed by one more of this class and one from the prior.
            counts = np.bincount(
                self._labels[self._is_empty] + 1, minlength=len(result.classes) + 1
            )
            weights = np.where(cluster_classes >= 0, counts[cluster_classes + 1], 0) + prior
            weights[result.model.cluster_classes.index(self._class_number)] += 1
        elif self._has_own_cluster:
            cluster = previous.empty_row_cluster if previous else None
            # A warm start reserves the previous number, unless another cluster has taken it.
            if cluster is None or cluster >= len(sizes) or sizes[cluster]:
                cluster, result = len(sizes), _append_cluster(result)
            weights = (np.arange(result.cluster_count) == cluster).astype(float)
        else:
            weights = _prefer_unnamed_cluster(prior, (cluster_classes < 0) & (sizes > 0))
        labels = np.where(self._is_empty, np.int32(weights.argmax()), result.get_labels())
        return replace(result, labels=labels, empty_row_probabilities=weights / weights.sum())


def _prefer_unnamed_cluster(prior: FloatArray, is_unnamed: NDArray[np.bool_]) -> FloatArray:
    """Return `prior`, with each named cluster capped below the largest unnamed one, if any."""
    if not is_unnamed.any():
        return prior
    return np.where(is_unnamed, prior, np.minimum(prior, 0.99 * prior[is_unnamed].max()))


def _find_empty_class(labels: IntArray, is_empty: NDArray[np.bool_]) -> int | None:
    """Return the class that the labels give to empty rows, if they do so consistently."""
    empty_labels = labels[is_empty & (labels >= 0)] if len(labels) else labels
    if not len(empty_labels):
        return None
    counts = np.bincount(empty_labels)
    number, count = int(counts.argmax()), counts.max()
    is_consistent = count >= max(2, _MIN_LABEL_AGREEMENT * len(empty_labels))
    return number if is_consistent or count > np.sum(labels == number) / 2 else None


def _append_cluster(result: FitResult) -> FitResult:
    diagnostics = result.guided_diagnostics
    assert diagnostics.cluster_accuracies is not None
    assert diagnostics.cluster_accuracy_intervals is not None
    return replace(
        result,
        cluster_names=[*result.cluster_names, None],
        cluster_titles=[*result.cluster_titles, ""],
        diagnostics=replace(
            diagnostics,
            cluster_accuracies=np.append(diagnostics.cluster_accuracies, 1.0),
            cluster_accuracy_intervals=np.vstack(
                [diagnostics.cluster_accuracy_intervals, [np.nan, np.nan]]
            ),
            cluster_nearest=[*(diagnostics.cluster_nearest or ()), None],
        ),
    )
