"""Detection of the clusters of added rows that belong to no existing group."""

import numpy as np
from numpy.typing import NDArray

from ..._utils.typing import IndexArray
from ...fitting.encoding import TrainingData
from ...fitting.fit_learner import fit_learner
from ...fitting.supervision import Supervision
from ..metric_space import MetricSpace, sample_rows
from ..state import State
from .training_data import get_parameters

_NEIGHBORS, _MIN_GROUP_SIZE, _EXEMPLARS_PER_GROUP = 10, 6, 40
#: The minimum fraction of a new group that `is_novel` flags. In a known group it flags 5%.
_MIN_OUTLIER_FRACTION = 0.25
#: An isolated row becomes novel if at least this fraction of its neighbours are novel.
_GROWTH_FRACTION, _GROWTH_ROUNDS = 0.4, 3
#: A novel cluster's surprisal must exceed _MIN_SURPRISAL + _OLD_ROW_PENALTY * its old row count.
_MIN_SURPRISAL, _OLD_ROW_PENALTY = 9.5, 2


def find_novel_clusters(
    state: State,
    space: MetricSpace,
    sample: IndexArray,
    old_rows: IndexArray,
    nearest_groups: NDArray[np.int32],
) -> list[IndexArray]:
    """Return the clusters of novel rows, largest first, as indices into `sample`."""
    points = space.get_points(sample)
    is_outlier = space.fit_result.is_novel(space.model_input[sample])
    all_points = np.concatenate([points, space.get_points(old_rows)])
    neighbors = space.find_nearest(all_points, points, _NEIGHBORS)

    def compute_neighbor_fraction(new_row_mask: NDArray[np.bool_]) -> NDArray[np.float64]:
        is_selected = np.pad(new_row_mask, (0, len(old_rows)))
        fractions: NDArray[np.float64] = is_selected[neighbors].mean(axis=1)
        return fractions

    new_fraction, outlier_fraction = (
        compute_neighbor_fraction(np.ones(len(points), bool)),
        compute_neighbor_fraction(is_outlier),
    )
    is_isolated = new_fraction > 0.5
    # The required outlier fraction grows with the fraction of old rows among the neighbours.
    is_novel = (
        is_isolated
        & (outlier_fraction >= _MIN_OUTLIER_FRACTION)
        & (outlier_fraction > 1 - new_fraction + 0.5 / _NEIGHBORS)
    )
    for _ in range(_GROWTH_ROUNDS):
        is_novel |= is_isolated & (compute_neighbor_fraction(is_novel) >= _GROWTH_FRACTION)
    novel = np.flatnonzero(is_novel)
    if len(novel) < _MIN_GROUP_SIZE:
        return []
    # Labelled exemplars of the existing groups set the granularity of the new ones.
    exemplars = np.concatenate(
        [
            sample_rows(state.get_members(group), _EXEMPLARS_PER_GROUP)
            for group in state.nonempty_groups
        ]
    )
    features = space.model_input[np.r_[sample[novel], exemplars]]
    y = np.r_[np.full(len(novel), np.nan), state.group_indices[exemplars]]
    recipe = None if space.fit_result.known_batches else state.initial_fit.recipe
    fit_result = fit_learner(
        get_parameters(state, n_clusters="auto", resolution=1),
        TrainingData(features, features, Supervision.read(len(y), y), recipe),
    )
    labels = fit_result.get_labels()[: len(novel)]

    def is_significant(cluster: IndexArray) -> bool:
        if len(cluster) < _MIN_GROUP_SIZE or is_outlier[cluster].mean() < _MIN_OUTLIER_FRACTION:
            return False
        # Null hypothesis: it is part of the adjacent group, with the same ratio of old to new rows.
        adjacent_group = np.bincount(nearest_groups[cluster]).argmax()
        new_count = (
            1
            + np.sum(nearest_groups == adjacent_group)
            - np.sum(nearest_groups[cluster] == adjacent_group)
        )
        surprisal = len(cluster) * np.log1p(
            np.sum(state.group_indices[old_rows] == adjacent_group) / new_count
        )
        estimated_old_count = len(cluster) * (1 / new_fraction[cluster].mean() - 1)
        return bool(surprisal > _MIN_SURPRISAL + _OLD_ROW_PENALTY * estimated_old_count)

    novel_clusters = (novel[labels == label] for label in np.unique(labels))
    return sorted(filter(is_significant, novel_clusters), key=len, reverse=True)
