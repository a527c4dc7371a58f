"""The edit history. A step records an edit's effects, so replaying it needs no fit."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from .._utils.typing import IndexArray
from ..fitting.fit_result import FitResult
from .origin import Batch, Origin

EXCLUDED = -1

#: A row's group index, the probability that it is correct, and its `PinLevel`.
ASSIGNMENT = np.dtype([("group", "<i4"), ("confidence", "<f4"), ("pin_level", "i1")])
Assignments = NDArray[np.void]

#: In a multi-label review, the probability that a group applies to a row, and whether the user
#: has decided it.
MEMBERSHIP = np.dtype([("probability", "<f4"), ("is_pinned", "?")])
Memberships = NDArray[np.void]


class PinLevel(IntEnum):
    """How strongly a row is pinned to its group, in ascending order. The values are saved."""

    FREE = 0
    #: Sampled to represent, in refits, a group that the user has edited.
    EXEMPLAR = 1
    #: Part of a pair from `Review.answer` or, in a multi-label review, with a pinned membership.
    CONSTRAINED = 2
    #: Labelled, moved or excluded by the user.
    LABELED = 3


@dataclass(frozen=True)
class Group:
    """A group, named by `label` or else by `number`, which is 0 if it was created with a label.

    In a multi-label review, `is_reshaped` is set once a merge or a split has changed its meaning.
    """

    number: int = 0
    label: str | None = None
    locked: bool = False
    parent: str | None = None
    description: str = ""
    is_reshaped: bool = False

    @property
    def name(self) -> str:
        """The display name."""
        return f"group {self.number}" if self.label is None else self.label


@dataclass(frozen=True)
class Settings:
    """The options that edits can change.

    Attributes:
        is_exhaustive: Whether the named groups cover every row, so that no group is discovered.
        has_explicit_parents: Whether the codebook or an edit gave parents, which are then exported.
    """

    is_exhaustive: bool = False
    has_explicit_parents: bool = False


@dataclass(frozen=True, eq=False)
class Step:
    """The effects of one edit.

    Attributes:
        summary: A description of the edit.
        groups: The new or modified groups, by index.
        rows: The indices of the rows whose assignments are new or modified.
        assignments: Those assignments.
        constraint: Two row indices, and True for a must-link or False for a cannot-link.
        batch: The appended rows.
        fit_result: A new fit, whose metric applies from this step on.
        origin: Set only in the first step.
        memberships: In a multi-label review, `rows` x groups, or None if they are unchanged.
        descriptors: The encoded name and description of each newly described group, by index.
        name_descriptors: In the first step, the encoded name of each other labelled group.
        settings: The settings from this step on, or None if they are unchanged.
    """

    summary: str
    groups: dict[int, Group] = field(default_factory=dict)
    rows: IndexArray = field(default_factory=lambda: np.empty(0, np.int64))
    assignments: Assignments = field(default_factory=lambda: np.empty(0, ASSIGNMENT))
    constraint: tuple[int, int, bool] | None = None
    batch: Batch | None = None
    fit_result: FitResult | None = None
    origin: Origin | None = None
    memberships: Memberships | None = None
    descriptors: dict[int, NDArray[np.float32]] = field(default_factory=dict)
    name_descriptors: dict[int, NDArray[np.float32]] = field(default_factory=dict)
    settings: Settings | None = None
