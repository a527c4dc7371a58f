"""Supervised selection of the columns that join a text column in the distance.

A column's separation is 1 - (mean squared distance within classes) / (that between classes). For
labels, this is the adjusted correlation ratio. A column is selected if its separation is both
substantial and significant in a permutation test over the supervised rows. Significance alone
would admit a date or a rating that is weakly related to the classes, and that then splits them.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._utils.forking import fork_safe
from .._utils.sampling import sample_row_indices
from .._utils.typing import FloatArray, IndexArray
from ..parsing.frame_adapter import Frame
from .recipe import ColumnRecipe

_MIN_SEPARATION = 0.1
_SIGNIFICANCE_LEVEL = 0.01  # The family-wise error rate over all candidate columns.
_PERMUTATION_COUNT = 300
# This many rows resolve the minimum separation, and bound the cost for a wide table.
_MAX_GROUP_ROWS = 600
_MAX_CANNOT_LINKS = 300


@fork_safe
def select_candidate_columns(
    recipe: ColumnRecipe, frame: Any, groups: Sequence[IndexArray], cannot_link: IndexArray
) -> ColumnRecipe:
    """Return `recipe` with those of its `candidates` that separate the classes.

    Args:
        recipe: A recipe with candidate columns.
        frame: The training rows.
        groups: Sets of row indices that share a class: labels, known groups and must-links.
        cannot_link: Pairs of row indices with different classes.
    """
    groups = _sample_groups(groups)
    cannot_link = cannot_link[sample_row_indices(len(cannot_link), _MAX_CANNOT_LINKS)]
    rows, indices = np.unique(np.concatenate([*groups, cannot_link.ravel()]), return_inverse=True)
    if len(rows) < 4:
        return recipe
    sizes = np.array([len(group) for group in groups], np.intp)
    contrast = _make_contrast(len(rows), indices, sizes)
    blocks = _encode_candidates(recipe, Frame(frame).take(rows).native)
    features = np.hstack(blocks)
    starts = np.cumsum([0, *(block.shape[1] for block in blocks[:-1])])

    def compute_separations(order: IndexArray) -> FloatArray:
        shuffled = features[order]
        return np.add.reduceat(np.sum(shuffled * (contrast @ shuffled), axis=0), starts)

    rng = np.random.default_rng(0)
    observed = compute_separations(np.arange(len(rows)))
    if observed.max() < _MIN_SEPARATION:
        return recipe
    null = np.array(
        [compute_separations(rng.permutation(len(rows))) for _ in range(_PERMUTATION_COUNT)]
    )
    # The maximum of the standardised statistics controls the family-wise error rate.
    scale = np.maximum(null.std(axis=0), 1e-6)
    critical_value = np.quantile((null / scale).max(axis=1), 1 - _SIGNIFICANCE_LEVEL)
    is_selected = (observed >= _MIN_SEPARATION) & (observed / scale > critical_value + 1e-3)
    return recipe.promote_candidates(
        {recipe.candidates[index].name for index in np.flatnonzero(is_selected)}
    )


def _sample_groups(groups: Sequence[IndexArray]) -> list[IndexArray]:
    """Return at most about `_MAX_GROUP_ROWS` rows, in groups of at least two."""
    groups = [group for group in groups if len(group) > 1]
    groups = [groups[index] for index in sample_row_indices(len(groups), _MAX_GROUP_ROWS // 2)]
    rate = _MAX_GROUP_ROWS / max(sum(map(len, groups)), 1)
    return [
        group[sample_row_indices(len(group), max(2, int(rate * len(group))))] for group in groups
    ]


def _make_contrast(row_count: int, indices: IndexArray, sizes: IndexArray) -> NDArray[np.float32]:
    """Return C such that z.T @ C @ z is the between-class variance less the within-class variance.

    `indices` lists the rows of the groups, which have `sizes`, and then those of the cannot-links.
    The total variance stands in for a term with no supervision of its own.
    """

    def make_pooled_variance(sets: Sequence[IndexArray]) -> FloatArray:
        form = np.zeros((row_count, row_count))
        for members in sets:
            np.add.at(form, np.ix_(members, members), np.eye(len(members)) - 1 / len(members))
        return form / sum(len(members) - 1 for members in sets)

    *groups, pair_rows = np.split(indices, np.cumsum(sizes))
    pairs, all_rows = list(pair_rows.reshape(-1, 2)), [np.arange(row_count)]
    between = make_pooled_variance(pairs or all_rows)
    return (between - make_pooled_variance(groups or all_rows)).astype(np.float32)


def _encode_candidates(recipe: ColumnRecipe, frame: Any) -> list[NDArray[np.float32]]:
    """Return each candidate's features, centred and with a total variance of 1."""
    values = recipe.display_recipe.parse_frame(frame)[0]
    blocks = []
    for encoder in recipe.candidates:
        block = np.empty((len(frame), len(encoder.feature_names)))
        encoder.write_features(values[encoder.name], block)
        if block.shape[1] == 1:  # Ranks make the test insensitive to outliers.
            block[:, 0] = pl.Series(block[:, 0]).rank().to_numpy()
        block = block[:, [0, *np.flatnonzero(np.ptp(block[:, 1:], axis=0)) + 1]]
        block -= block.mean(axis=0)
        blocks.append((block / (np.sqrt(block.var(axis=0, ddof=1).sum()) or 1)).astype(np.float32))
    return blocks
