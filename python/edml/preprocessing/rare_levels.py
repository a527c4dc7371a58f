"""Supervised selection of rare categories and tags, for learners that standardise each feature.

Standardisation puts the rows of a level with frequency p at a distance of about 1 / sqrt(p) from
the other rows, so rare levels would dominate the metric. They are kept only if they are
significantly associated with the labels.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._utils.forking import fork_safe
from .._utils.sampling import sample_row_indices
from ..parsing.frame_adapter import Frame
from .column_inference import REASON_HIGH_CARDINALITY
from .encoders import Encoder
from .recipe import ColumnRecipe

_MAX_LABELED_ROWS = 5000
_PERMUTATION_COUNT = 200
_NULL_QUANTILE = 0.99  # Critical value of the joint permutation test.
_SIGNIFICANCE_LEVEL = 0.05  # Family-wise error rate of the per-level tests.


@fork_safe
def drop_uninformative_levels(
    recipe: ColumnRecipe, frame: Any, labels: NDArray[np.int32]
) -> ColumnRecipe:
    """Return `recipe` without the rare levels that are uninformative about `labels`.

    `labels` holds class indices, with -1 for unlabelled rows. If no feature would remain, `recipe`
    is returned unchanged.
    """
    rows = np.flatnonzero(labels >= 0)
    rows = rows[sample_row_indices(len(rows), _MAX_LABELED_ROWS)]
    values = recipe.parse_frame(Frame(frame).take(rows).native)[0] if len(rows) else {}
    encoders, exclusion_reasons = [], {}
    for encoder in recipe.encoders:
        if encoder.n_rare:
            kept_levels = list(encoder.levels[: -encoder.n_rare])
            if len(rows):
                kept_levels += _find_significant_levels(encoder, values[encoder.name], labels[rows])
            if not kept_levels:
                exclusion_reasons[encoder.name] = REASON_HIGH_CARDINALITY
            encoder = replace(encoder, levels=tuple(kept_levels), n_rare=0)
        encoders.append(encoder)
    if len(exclusion_reasons) == len(encoders):
        return recipe
    return replace(recipe, encoders=encoders).exclude_columns(exclusion_reasons)


def _find_significant_levels(
    encoder: Encoder, values: pl.Series, labels: NDArray[np.int32]
) -> list[str]:
    """Return the rare levels that are associated with `labels`.

    If a joint permutation test is significant, these are all the rare levels in `values`.
    Otherwise they are the single-class levels that are significant after Bonferroni correction.
    """
    rows, codes = encoder.find_level_occurrences(values)
    is_rare = codes >= len(encoder.levels) - encoder.n_rare
    rows, codes = rows[is_rare], codes[is_rare].astype(np.int64)

    def compute_statistic(classes: NDArray[np.int32]) -> int:
        """Return the sum of squares of the level-by-class contingency table."""
        counts = np.unique(codes * (labels.max() + 1) + classes[rows], return_counts=True)[1]
        return int((counts**2).sum())

    rng = np.random.default_rng(0)
    null_statistics = [
        compute_statistic(rng.permutation(labels)) for _ in range(_PERMUTATION_COUNT)
    ]
    selected_codes = np.unique(codes)
    if compute_statistic(labels) <= np.quantile(null_statistics, _NULL_QUANTILE):
        class_priors = np.bincount(labels) / len(labels)
        labels_by_level = [labels[rows[codes == code]] for code in selected_codes]
        p_values = [
            class_priors[level_labels[0]] ** len(level_labels) if np.ptp(level_labels) == 0 else 1
            for level_labels in labels_by_level
        ]
        is_significant = np.array(p_values) * len(selected_codes) < _SIGNIFICANCE_LEVEL
        selected_codes = selected_codes[is_significant]
    return [encoder.levels[code] for code in selected_codes]
