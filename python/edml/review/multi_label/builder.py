"""The builder of the steps that change memberships."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...fitting.multi_label.membership import MEMBERSHIP_THRESHOLD
from ..builder import StateBuilder
from ..history import EXCLUDED, Memberships, Step
from ..state import State, resize_memberships


class MembershipBuilder(StateBuilder):
    """Derives the assignment of each row whose memberships have changed."""

    def __init__(self, state: State, new_row_count: int = 0) -> None:
        super().__init__(state, new_row_count)
        assert state.membership_records is not None
        self._previous_records = state.membership_records
        self._records = self._previous_records[:0]
        #: The rows that are restored, if they were excluded.
        self.is_included = self.group_indices != EXCLUDED
        self.is_included[len(state.assignments) :] = True

    @property
    def records(self) -> Memberships:
        """Rows x groups. Creating a group invalidates the views of it."""
        shape = len(self.assignments), len(self.groups)
        if self._records.shape != shape:
            source = self._records if len(self._records) else self._previous_records
            self._records = resize_memberships(source, shape)
        return self._records

    def build_step(self, summary: str, **fields: Any) -> Step:
        """Return the difference from `state` as a step."""
        rows = np.flatnonzero(self._find_changed_rows() & self.is_included)
        self.group_indices[rows], self.confidence[rows] = summarize_memberships(
            self.records[rows], self.state.initial_fit.cluster_count
        )
        step = super().build_step(summary, **fields)
        return replace(step, memberships=self.records[step.rows])

    def _find_changed_rows(self) -> NDArray[np.bool_]:
        previous = resize_memberships(self._previous_records, self.records.shape)
        is_changed: NDArray[np.bool_] = (self.records != previous).any(axis=1)
        is_restored = self.is_included & (self.group_indices == EXCLUDED)
        is_changed |= super()._find_changed_rows() | is_restored
        return is_changed


def summarize_memberships(records: Memberships, no_group: int) -> tuple[Any, Any]:
    """Return each row's most probable group, or `no_group`, and the probability of its set."""
    probabilities = records["probability"]
    has_group = probabilities.max(axis=1) >= MEMBERSHIP_THRESHOLD
    groups = np.where(has_group, probabilities.argmax(axis=1), no_group)
    return groups, np.maximum(probabilities, 1 - probabilities).prod(axis=1)
