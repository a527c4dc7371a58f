"""Scores a fitted learner against supervision."""

from typing import Any

import numpy as np

from .. import _core
from .._utils.typing import FloatArray, FloatMatrix
from ..parsing.label_sets import LabelSets
from .diagnostics import SearchDiagnostics
from .fit_result import FitResult
from .parameters import EvolutionaryParameters
from .supervision import Supervision


def compute_micro_f1(result: FitResult, memberships: FloatArray, y: Any) -> float:
    """Return the micro-averaged F1 of the named clusters, on the labelled rows of `y`."""
    label_sets = None if y is None else LabelSets.read(y)
    if label_sets is None or not len(label_sets.rows):
        raise ValueError("the score of a multi-label model needs labels, and y has none")
    label_sets.check_row_count(len(memberships))
    names = np.array(result.cluster_names, object)
    correct_count = total_count = 0
    for row, expected in zip(label_sets.rows, label_sets.names, strict=True):
        predicted = set(names[memberships[row] >= _core.MEMBERSHIP_THRESHOLD]) - {None}
        correct_count += len(predicted & expected)
        total_count += len(predicted) + len(expected)
    return 2 * correct_count / total_count if total_count else 1.0


def compute_score(result: FitResult, features: FloatMatrix, supervision: Supervision) -> float:
    """Return an evolutionary learner's validity index, or else the ARI or pairwise F-measure."""
    parameters, search = result.parameters, result.diagnostics
    is_labeled = supervision.labels >= 0
    # A model file from C++ has no micro-cluster graph, and so no diagnostics.
    if isinstance(parameters, EvolutionaryParameters) and isinstance(search, SearchDiagnostics):
        micro_labels, graph = result.predict_micro(features), (search.micro_distances, search.sigma)
        if not callable(parameters.index):
            return _core.smoothed_index(parameters.index, supervision.core, micro_labels, *graph)
        rows = np.flatnonzero(is_labeled)
        return float(parameters.index(supervision.labels[rows], micro_labels[rows], *graph))
    clusters = result.predict(features)
    if not supervision.classes:
        return _core.smoothed_index("wpfm", supervision.core, clusters, None, 1.0)
    from sklearn.metrics import adjusted_rand_score

    return float(adjusted_rand_score(supervision.labels[is_labeled], clusters[is_labeled]))
