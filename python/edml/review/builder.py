"""The mutable copy of a state through which an edit produces a step."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .history import ASSIGNMENT, EXCLUDED, Assignments, Group, PinLevel, Step
from .state import State, find_name


class StateBuilder:
    """A mutable copy of a state's groups and assignments."""

    def __init__(self, state: State, new_row_count: int = 0) -> None:
        self.state = state
        self.groups = list(state.groups)
        self.assignments: Assignments = np.concatenate(
            [state.assignments, np.zeros(new_row_count, ASSIGNMENT)]
        )
        self.group_indices = self.assignments["group"]
        self.confidence = self.assignments["confidence"]
        self.pin_level = self.assignments["pin_level"]
        self.group_indices[len(state.assignments) :] = EXCLUDED

    def create_group(self, parent: str | None = None) -> int:
        """Add an unnamed group with the next free number, and return its index."""
        group = Group(1 + max(existing.number for existing in self.groups), parent=parent)
        while self.state.find_group(group.name) is not None:
            group = replace(group, number=group.number + 1)
        self.groups.append(group)
        return len(self.groups) - 1

    def find_or_create_group(self, name: str) -> int:
        """Return the group `name`. An empty one is reused, to keep its parent and description."""
        if (index := self.state.find_group(name)) is not None:
            return index
        labeled = [index for index, group in enumerate(self.groups) if group.label is not None]
        if (match := find_name([self.groups[index].name for index in labeled], name)) is not None:
            return labeled[match]
        self.groups.append(Group(label=name))
        return len(self.groups) - 1

    def update_group(self, index: int, **fields: Any) -> None:
        """Replace `fields` of the group at `index`."""
        self.groups[index] = replace(self.groups[index], **fields)

    def assign(
        self, rows: Any, group: Any, confidence: Any, pin_level: PinLevel = PinLevel.FREE
    ) -> None:
        """Set the group, confidence and pin level of `rows`."""
        self.group_indices[rows], self.confidence[rows], self.pin_level[rows] = (
            group,
            confidence,
            pin_level,
        )

    def build_step(self, summary: str, **fields: Any) -> Step:
        """Return the difference from `state` as a step."""
        old_groups, rows = self.state.groups, np.flatnonzero(self._find_changed_rows())
        groups = {
            index: group
            for index, group in enumerate(self.groups)
            if index >= len(old_groups) or group != old_groups[index]
        }
        return Step(summary, groups, rows, self.assignments[rows], **fields)

    def _find_changed_rows(self) -> NDArray[np.bool_]:
        old_assignments = self.state.assignments
        is_changed = np.ones(len(self.assignments), bool)
        is_changed[: len(old_assignments)] = (
            self.assignments[: len(old_assignments)] != old_assignments
        )
        return is_changed
