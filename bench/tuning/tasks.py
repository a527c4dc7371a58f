"""One fit of the guided learner, with chosen parameter values, and its score."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

from edml import _core
from edml.fitting.encoding import encode_training_data
from edml.fitting.fit_guided import make_guided_options
from edml.fitting.parameters import GuidedParameters
from edml.fitting.warm_start import WarmStart


@dataclass(frozen=True, eq=False)
class Task:
    """`measure` is "ari", "ami", or "accuracy" of the clusters' names. It uses `is_scored` rows."""

    scenario: str
    dataset: str
    measure: str
    X: Any
    y: np.ndarray | None
    truth: np.ndarray
    is_scored: np.ndarray
    n_clusters: int | str = "auto"
    fit_arguments: dict | None = None

    def score(self, candidates):
        """Return the score of each candidate, which maps parameter names to values."""
        parameters = GuidedParameters(self.n_clusters, random_state=0)
        data = encode_training_data(parameters, self.X, self.y, **self.fit_arguments or {})
        options = make_guided_options(parameters, data, WarmStart())
        arguments = data.features, data.supervision.core, options
        return [
            self._score_result(
                _core.fit_guided(*arguments, overrides, _core.ExecutionContext(1)),
                data.supervision.classes,
            )
            for overrides in candidates
        ]

    def _score_result(self, result, classes):
        truth, clusters = self.truth[self.is_scored], result.labels[self.is_scored]
        if self.measure == "accuracy":
            # A discovered cluster has the class -1, and so takes the appended name.
            names = np.array([*classes, -1])[result.model.cluster_classes]
            return np.mean(names[clusters] == truth)
        compute_score = adjusted_rand_score if self.measure == "ari" else adjusted_mutual_info_score
        return compute_score(truth, clusters)
