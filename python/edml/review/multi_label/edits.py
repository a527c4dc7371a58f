"""The edits of memberships that need no refit. No other row follows them."""

from typing import Any

import numpy as np

from ..._utils.formatting import format_list
from ..._utils.typing import IndexArray
from ...parsing.label_lists import NO_GROUP
from ..editing.arguments import (
    check_new_name,
    check_unlocked,
    format_group,
    format_rows,
    to_group_index,
    to_group_name,
    to_list,
    to_row_indices,
)
from ..editing.edits import prepare_merge, prepare_split
from ..editing.pinning import compute_label_confidence
from ..history import PinLevel, Step
from ..state import State
from .builder import MembershipBuilder


def label(state: State, rows: Any, names: Any) -> Step:
    """Put `rows` in the groups `names`, and in no other."""
    rows, builder = to_row_indices(state, rows), MembershipBuilder(state)
    groups = find_or_create_groups(builder, names)
    dropped_groups = np.flatnonzero(state.is_member[rows].any(axis=0))
    check_unlocked(state, np.setdiff1d(dropped_groups, groups))
    previous = builder.records["probability"][rows]
    pin_groups(builder, rows, groups)
    if groups:
        builder.records["probability"][np.ix_(rows, groups)] = compute_label_confidence(
            previous[:, groups]
        )
    destination = format_list([builder.groups[group].name for group in groups], 3) or "no group"
    return builder.build_step(f"Put {format_rows(state, rows)} in {destination}")


def add_to_group(state: State, rows: Any, name: Any) -> Step:
    """Pin `rows` to the group `name`, and keep their other groups."""
    rows, builder = to_row_indices(state, rows), MembershipBuilder(state)
    if not (groups := find_or_create_groups(builder, [name])):
        raise ValueError(f"{NO_GROUP} means no group; label the rows with an empty list instead")
    previous = builder.records["probability"][rows, groups[0]]
    _pin_membership(builder, rows, groups[0], compute_label_confidence(previous))
    group_name = format_list([builder.groups[groups[0]].name])
    return builder.build_step(f"Added {format_rows(state, rows)} to {group_name}")


def remove_from_group(state: State, rows: Any, name: Any) -> Step:
    """Keep `rows` out of the group `name`, and keep their other groups."""
    rows, builder = to_row_indices(state, rows), MembershipBuilder(state)
    group = to_group_index(state, name)
    if state.is_member[rows, group].any():
        check_unlocked(state, [group])
    previous = builder.records["probability"][rows, group]
    _pin_membership(builder, rows, group, 1 - compute_label_confidence(1 - previous))
    return builder.build_step(
        f"Removed {format_rows(state, rows)} from {format_group(state, group)}"
    )


def merge(state: State, groups: Any, name: Any) -> Step:
    """Replace `groups` with their union."""
    builder = MembershipBuilder(state)
    parts, survivor, summary = prepare_merge(builder, groups, name)
    records = builder.records[:, parts]
    merged = records[np.arange(len(records)), records["probability"].argmax(axis=1)]
    # The user has ruled the union out only by ruling out all of its parts.
    merged["is_pinned"] &= state.is_member[:, parts].any(axis=1) | records["is_pinned"].all(axis=1)
    builder.records[:, parts] = (0, False)
    builder.records[:, survivor] = merged
    builder.update_group(survivor, is_reshaped=True)
    return builder.build_step(summary)


def split(state: State, group: Any, n: Any) -> Step:
    """Split the members of `group` by k-means. Those that are pinned to it stay."""
    index, builder = to_group_index(state, group), MembershipBuilder(state)
    parts, summary = prepare_split(builder, index, n, ~builder.records["is_pinned"][:, index])
    for new_group, rows in parts.items():
        builder.records[rows, new_group] = builder.records[rows, index]
        builder.records[rows, index] = (0, False)
    for part in (index, *parts):
        builder.update_group(part, is_reshaped=True)
    return builder.build_step(summary)


def find_or_create_groups(builder: MembershipBuilder, names: Any) -> list[int]:
    """Return the groups that a name or a list of names gives. "(none)" gives none."""
    names = [
        name for name in map(to_group_name, to_list(names)) if name.strip().lower() != NO_GROUP
    ]
    for name in names:
        check_new_name(name)
    return list(dict.fromkeys(map(builder.find_or_create_group, names)))


def pin_groups(builder: MembershipBuilder, rows: IndexArray, groups: list[int]) -> None:
    """Label `rows` with exactly `groups`, at probability 1."""
    builder.records[rows] = (0, True)
    builder.records[np.ix_(rows, np.array(groups, np.intp))] = (1, True)
    builder.pin_level[rows], builder.is_included[rows] = PinLevel.LABELED, True


def _pin_membership(
    builder: MembershipBuilder, rows: IndexArray, group: int, probabilities: Any
) -> None:
    builder.records["probability"][rows, group] = probabilities
    builder.records["is_pinned"][rows, group] = True
    is_complete = builder.is_included[rows] & (builder.pin_level[rows] == PinLevel.LABELED)
    builder.pin_level[rows] = np.where(is_complete, PinLevel.LABELED, PinLevel.CONSTRAINED)
    builder.is_included[rows] = True
