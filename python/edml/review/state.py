"""The immutable state of a review."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._utils.formatting import format_list
from .._utils.typing import IndexArray
from ..fitting.diagnostics import GuidedDiagnostics
from ..fitting.fit_result import FitResult
from ..fitting.multi_label.membership import MEMBERSHIP_THRESHOLD
from ..fitting.parameters import GuidedParameters
from ..io.supervision_files import RowNames
from ..parsing.label_lists import join_names
from ..parsing.normalization import normalize_keys
from .history import (
    ASSIGNMENT,
    EXCLUDED,
    MEMBERSHIP,
    Assignments,
    Group,
    Memberships,
    PinLevel,
    Settings,
    Step,
)
from .metric_space import MetricSpace
from .origin import Origin

Constraints = dict[tuple[int, int], bool]


@dataclass(frozen=True, eq=False)
class State:
    """The result of replaying a sequence of steps. It is immutable, and so thread-safe.

    Attributes:
        steps: The history.
        space: The rows under the learned metric.
        groups: Every group ever created, so that no index or number is reused.
        assignments: Each row's `ASSIGNMENT` record.
        constraints: True (must-link) or False (cannot-link) by row pair, oldest first.
        membership_records: In a multi-label review, each row's `MEMBERSHIP` in each group. A row's
            assignment then has its most probable group, and the probability of its whole set.
    """

    steps: tuple[Step, ...]
    space: MetricSpace
    groups: tuple[Group, ...]
    assignments: Assignments
    constraints: Constraints
    membership_records: Memberships | None

    @classmethod
    def replay(cls, steps: Sequence[Step], previous: "State | None" = None) -> "State":
        """Replay `steps`, reusing what is still valid of `previous`, a state of the same review."""
        batches = tuple(step.batch for step in steps if step.batch)
        fit_result = [step.fit_result for step in steps if step.fit_result][-1]
        if previous and (previous.space.batches, previous.space.fit_result) == (
            batches,
            fit_result,
        ):
            space = previous.space
        else:
            space = MetricSpace(batches, fit_result)
        groups: dict[int, Group] = {}
        assignments, constraints, replayed_count = np.zeros(space.n_rows, ASSIGNMENT), {}, 0
        records = None
        if previous and tuple(steps[: len(previous.steps)]) == previous.steps:
            groups, constraints = dict(enumerate(previous.groups)), dict(previous.constraints)
            records = previous.membership_records
            assignments[: len(previous.assignments)], replayed_count = (
                previous.assignments,
                len(previous.steps),
            )
        for step in steps[replayed_count:]:
            groups |= step.groups
            assignments[step.rows] = step.assignments
            if step.constraint:
                constraints.pop(step.constraint[:2], None)
                constraints[step.constraint[:2]] = step.constraint[2]
        return cls(
            tuple(steps),
            space,
            tuple(map(groups.__getitem__, range(len(groups)))),
            assignments,
            constraints,
            _replay_memberships(records, steps[replayed_count:], (space.n_rows, len(groups))),
        )

    @property
    def origin(self) -> Origin:
        """The metadata of the first step."""
        assert self.steps[0].origin
        return self.steps[0].origin

    @property
    def initial_fit(self) -> FitResult:
        """The first fit, which holds the user's parameters and the column recipe."""
        assert self.steps[0].fit_result
        return self.steps[0].fit_result

    @cached_property
    def initial_state(self) -> "State":
        """The state before the first edit."""
        return State.replay(self.steps[:1])

    @cached_property
    def group_indices(self) -> NDArray[np.int32]:
        """Each row's index in `groups`, or EXCLUDED."""
        return np.ascontiguousarray(self.assignments["group"])

    @cached_property
    def settings(self) -> Settings:
        """The latest settings."""
        parameters = self.initial_fit.parameters
        assert isinstance(parameters, GuidedParameters)
        codebook = self.initial_fit.codebook
        is_exhaustive = parameters.resolution == 0 and parameters.n_clusters == "auto"
        initial = Settings(is_exhaustive, bool(codebook and any(codebook.parents)))
        return next((step.settings for step in reversed(self.steps) if step.settings), initial)

    @property
    def is_exhaustive(self) -> bool:
        """Whether the named groups cover every row."""
        return self.settings.is_exhaustive

    @cached_property
    def descriptors(self) -> dict[int, NDArray[np.float32]]:
        """The encoded name and description of each codebook entry or described group, by index."""
        return dict(item for step in self.steps for item in step.descriptors.items())

    @property
    def is_multi_label(self) -> bool:
        """Whether a row may be in several groups."""
        return self.membership_records is not None

    @property
    def no_group(self) -> int | None:
        """In a multi-label review, the index of "(none)", which lists the ungrouped rows."""
        return self.initial_fit.cluster_count if self.is_multi_label else None

    @cached_property
    def memberships(self) -> NDArray[np.float32]:
        """In a multi-label review, rows x groups: each group's probability of applying."""
        assert self.membership_records is not None
        probabilities = self.membership_records["probability"].copy()
        probabilities[:, self.no_group] = (1 - probabilities).prod(axis=1)
        probabilities[self.group_indices == EXCLUDED] = 0
        return probabilities

    @cached_property
    def is_member(self) -> NDArray[np.bool_]:
        """In a multi-label review, rows x groups: whether the row is in the group."""
        is_member = self.memberships >= MEMBERSHIP_THRESHOLD
        is_member[:, self.no_group] = self.group_indices == self.no_group
        return is_member

    @cached_property
    def sizes(self) -> IndexArray:
        """Each group's row count, followed by the number of excluded rows."""
        sizes = self._sum_by_group(None)
        return np.append(sizes, np.count_nonzero(self.group_indices == EXCLUDED))

    @cached_property
    def accuracies(self) -> NDArray[np.float64]:
        """Each group's estimated precision: the mean confidence of its rows."""
        totals: NDArray[np.float64] = self._sum_by_group(self._member_records[1])
        return totals / np.maximum(self.sizes[:-1], 1)

    @cached_property
    def label_counts(self) -> IndexArray:
        """Each group's number of labelled rows, without those that were moved in bulk."""
        _, confidence, is_labeled = self._member_records
        counts: IndexArray = self._sum_by_group(is_labeled & (confidence == 1)).astype(np.int64)
        return counts

    @cached_property
    def accuracy_intervals(self) -> NDArray[np.float64]:
        """Each group's interval from the latest fit, shifted in log-odds to `accuracies`.

        It is NaN for a group that had no label in that fit, or has no name.
        """
        result, intervals = self.space.fit_result, np.full((len(self.groups), 2), np.nan)
        diagnostics = result.guided_diagnostics
        if diagnostics.cluster_accuracies is None:
            return intervals
        for cluster, name in enumerate(result.cluster_names):
            if (interval := diagnostics.get_accuracy_interval(cluster)) is None:
                continue
            # The classes of a refit are group indices.
            group = cluster if result is self.initial_fit else int(str(name))
            if self.groups[group].label is None:
                continue
            fitted, current = diagnostics.cluster_accuracies[cluster], self.accuracies[group]
            bounds = np.array(interval)
            odds_numerators = bounds * current * (1 - fitted)
            intervals[group] = odds_numerators / (
                odds_numerators + (1 - bounds) * (1 - current) * fitted
            )
        return intervals

    def get_accuracy_diagnostics(self, groups: Any) -> GuidedDiagnostics:
        """Return the accuracies and intervals of `groups`, as a fit reports them."""
        return GuidedDiagnostics(self.accuracies[groups], self.accuracy_intervals[groups])

    @cached_property
    def nonempty_groups(self) -> list[int]:
        """The indices of the non-empty groups."""
        return [int(index) for index in np.flatnonzero(self.sizes[:-1])]

    @cached_property
    def names(self) -> NDArray[Any]:
        """Each group's name, followed by None so that `names[EXCLUDED]` is None."""
        return np.array([*(group.name for group in self.groups), None], object)

    @cached_property
    def is_locked(self) -> NDArray[np.bool_]:
        """The mask of the rows in locked groups."""
        is_locked = np.array([*(group.locked for group in self.groups), False])
        if self.is_multi_label:
            return np.asarray(self.is_member[:, is_locked[:-1]].any(axis=1))
        return is_locked[self.group_indices]

    @cached_property
    def row_names(self) -> RowNames:
        """The row identifiers that the user sees."""
        column = self.origin.id_column
        ids = None if column is None else self.space.cells.get_column(column)
        return RowNames(self.space.n_rows, ids)

    def get_members(self, group: int) -> IndexArray:
        """Return the indices of the rows in `group`."""
        if self.is_multi_label and group != EXCLUDED:
            return np.flatnonzero(self.is_member[:, group])
        return np.flatnonzero(self.group_indices == group)

    def list_row_groups(self, rows: IndexArray) -> list[list[int]]:
        """Return the groups of each of `rows`. A row that is excluded or in "(none)" has none."""
        if not self.is_multi_label:
            return [[group] * (group != EXCLUDED) for group in self.group_indices[rows].tolist()]
        is_member = self.is_member[rows]
        is_member[:, self.no_group] = False
        return [np.flatnonzero(row).tolist() for row in is_member]

    def format_row_groups(self, rows: IndexArray) -> NDArray[Any]:
        """Return the group of each of `rows`, or its groups joined by ";"; None if excluded."""
        texts = self.names[self.group_indices[rows]]
        if self.is_multi_label:
            for index, groups in enumerate(self.list_row_groups(rows)):
                if groups:
                    texts[index] = join_names(self.names[groups].tolist())
        return texts

    def find_group(self, name: str) -> int | None:
        """Return the index of the group `name`, or None. Case and spacing may differ."""
        index = find_name(self.names[self.nonempty_groups].tolist(), name)
        return None if index is None else self.nonempty_groups[index]

    def get_group(self, name: str) -> int:
        """Return the index of the group `name`, or raise ValueError."""
        index = self.find_group(name)
        if index is None:
            names = format_list(self.names[self.nonempty_groups])
            raise ValueError(f"there is no group {format_list([name])}; the groups are {names}")
        return index

    @cached_property
    def _member_records(self) -> tuple[Any, Any, Any]:
        """For each pair of a row and its group: the group, the confidence and if it is labelled."""
        if self.membership_records is None:
            is_labeled = self.assignments["pin_level"] == PinLevel.LABELED
            return self.group_indices, self.assignments["confidence"], is_labeled
        pairs = np.nonzero(self.is_member)
        return pairs[1], self.memberships[pairs], self.membership_records["is_pinned"][pairs]

    def _sum_by_group(self, weights: Any) -> Any:
        return np.bincount(self._member_records[0] + 1, weights, len(self.groups) + 1)[1:]


def find_name(names: list[str], name: str) -> int | None:
    """Return the index of `name` in `names`, or None. Case and spacing may differ."""
    if name in names:
        return names.index(name)
    *keys, key = normalize_keys(pl.Series([*names, name], dtype=pl.String)).to_list()
    return keys.index(key) if key in keys else None


def resize_memberships(records: Memberships, shape: tuple[int, int]) -> Memberships:
    """Return a copy of `records` with the larger `shape`. The new memberships are 0."""
    resized = np.zeros(shape, MEMBERSHIP)
    resized[: records.shape[0], : records.shape[1]] = records
    return resized


def _replay_memberships(
    records: Memberships | None, steps: Sequence[Step], shape: tuple[int, int]
) -> Memberships | None:
    if records is None and steps and steps[0].memberships is not None:
        records = np.zeros((0, 0), MEMBERSHIP)
    if records is None:
        return None
    records = resize_memberships(records, shape)
    for step in steps:
        if step.memberships is not None:
            records[step.rows, : step.memberships.shape[1]] = step.memberships
    return records
