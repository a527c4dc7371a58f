"""Chooses the labels of a multi-label refit, whose learner takes only complete sets of groups."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..history import EXCLUDED, PinLevel
from ..metric_space import sample_rows
from ..state import State

_MAX_ROWS_PER_GROUP = 40
_BACKGROUND_ROWS_PER_PSEUDO_LABEL = 2
#: The labels are selected for a group if its frequency among them exceeds the table's by this.
_MAX_FREQUENCY_EXCESS = 0.3


@dataclass(frozen=True)
class TrainingRows:
    """The rows whose current groups are labels.

    Attributes:
        is_labeled: The rows that the user has labelled, or corrected individually.
        pseudo_labeled_groups: The groups that those rows do not define, such as a renamed cluster
            or the hits of a search.
        is_pseudo_labeled: A sample of those groups' members and pinned rows, and a random sample
            of the table, without which they would seem too frequent.
    """

    is_labeled: NDArray[np.bool_]
    pseudo_labeled_groups: list[int]
    is_pseudo_labeled: NDArray[np.bool_]


def select_training_rows(state: State, old_row_count: int | None = None) -> TrainingRows:
    """Return the training rows.

    While rows are being added, only the first `old_row_count` have predicted groups, and every
    unnamed group must be kept.
    """
    assert state.membership_records is not None
    pin_levels = np.where(state.group_indices == EXCLUDED, -1, state.assignments["pin_level"])
    is_pinned = state.membership_records["is_pinned"] & (pin_levels >= 0)[:, None]
    probabilities = state.membership_records["probability"]
    is_bulk = is_pinned & (probabilities > 0) & (probabilities < 1)
    is_complete = (pin_levels == PinLevel.LABELED) & ~is_bulk.any(axis=1)
    is_corrected = (pin_levels == PinLevel.CONSTRAINED) & ~is_bulk.any(axis=1)

    candidates = state.is_member[is_complete | is_corrected]
    excess = candidates.sum(axis=0) / max(len(candidates), 1) - state.sizes[:-1] / len(pin_levels)
    is_selected = (excess > _MAX_FREQUENCY_EXCESS) & is_pinned[is_corrected].any(axis=0)
    is_labeled = is_complete | (is_corrected & ~is_pinned[:, is_selected].any(axis=1))

    groups, is_pseudo_labeled = [], np.zeros(len(pin_levels), bool)
    for index in state.nonempty_groups:
        group, members = state.groups[index], state.get_members(index)
        if group.number:
            is_edited = group.label is not None or group.locked or is_pinned[members, index].any()
            is_undefined = is_edited or old_row_count is not None
        else:
            is_undefined = index not in state.descriptors and not is_labeled[members].any()
        is_biased = is_selected[index] or is_bulk[:, index].any()
        if index != state.no_group and (group.is_reshaped or is_undefined or is_biased):
            groups.append(index)
            pinned_rows = np.flatnonzero(is_pinned[:, index] & ~is_labeled)
            rows = sample_rows(pinned_rows, _MAX_ROWS_PER_GROUP)
            rows = np.r_[rows, sample_rows(members, _MAX_ROWS_PER_GROUP - len(rows) // 2)]
            is_pseudo_labeled[rows] = True
    count = _BACKGROUND_ROWS_PER_PSEUDO_LABEL * int(is_pseudo_labeled.sum())
    is_pseudo_labeled[sample_rows(np.flatnonzero(pin_levels[:old_row_count] >= 0), count)] = True
    return TrainingRows(is_labeled, groups, is_pseudo_labeled)
