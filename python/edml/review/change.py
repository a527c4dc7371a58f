"""The difference between two states of a review."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.formatting import format_count
from .._utils.typing import IndexArray
from .history import EXCLUDED, PinLevel
from .state import State


@dataclass(frozen=True, eq=False, repr=False)
class Change:
    """The rows that an edit moved. Renaming a group moves none.

    Attributes:
        summary: A description of the edit.
        rows: The indices of the moved rows, ascending.
        before: Each one's previous group, or None if it was excluded or not yet added.
        after: Each one's new group, or None if it is excluded or was removed. In a
            multi-label review, both join a row's groups with ";".
        followed: The subset of `rows` that label propagation moved.
    """

    summary: str
    rows: IndexArray
    before: NDArray[Any]
    after: NDArray[Any]
    followed: IndexArray

    @classmethod
    def between(cls, old: State, new: State, summary: str, teaches: bool = False) -> "Change":
        """Compare two states of one review. `teaches` is True if the edit propagates labels."""
        old_count, new_count = len(old.group_indices), len(new.group_indices)
        groups = np.full((2, max(old_count, new_count)), EXCLUDED, np.int32)
        groups[0, :old_count], groups[1, :new_count] = old.group_indices, new.group_indices
        is_moved = groups[0] != groups[1]
        if new.is_multi_label:
            is_member = np.zeros((*groups.shape, max(len(old.groups), len(new.groups))), bool)
            is_member[0, :old_count, : len(old.groups)] = old.is_member
            is_member[1, :new_count, : len(new.groups)] = new.is_member
            is_moved = (is_member[0] != is_member[1]).any(axis=1)
        rows = np.flatnonzero(is_moved)
        before, after = np.full((2, len(rows)), None, object)
        before[rows < old_count] = old.format_row_groups(rows[rows < old_count])
        after[rows < new_count] = new.format_row_groups(rows[rows < new_count])
        followed = (
            rows[new.assignments["pin_level"][rows] == PinLevel.FREE] if teaches else rows[:0]
        )
        return cls(summary, rows, before, after, followed)

    @property
    def moves(self) -> list[tuple[str | None, str | None, int]]:
        """The tuples (source group, target group, row count), by descending count."""
        counts = Counter(zip(self.before.tolist(), self.after.tolist(), strict=True))
        return [(before, after, count) for (before, after), count in counts.most_common()]

    def __repr__(self) -> str:
        followed = f", of which {len(self.followed):,} followed" if len(self.followed) else ""
        return f"<{self.summary}: {format_count(len(self.rows), 'row')} moved{followed}>"
