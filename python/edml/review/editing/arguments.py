"""Validation of the edits' arguments, and their formatting in summaries and errors."""

from typing import Any

import numpy as np

from ..._utils.formatting import format_count, format_list
from ..._utils.typing import IndexArray
from ...io.result_columns import make_group_names
from ...parsing.label_lists import NO_GROUP
from ..history import EXCLUDED
from ..state import State

MAX_NAME_LENGTH = 200


def to_row_indices(state: State, rows: Any) -> IndexArray:
    """Return sorted unique row indices from an index, an iterable of them, or a boolean mask."""
    indices = np.atleast_1d(
        np.asarray(list(rows) if np.iterable(rows) and not hasattr(rows, "shape") else rows)
    )
    row_count = state.space.n_rows
    if indices.dtype == bool and indices.shape == (row_count,):
        indices = np.flatnonzero(indices)
    if not indices.size:
        raise ValueError("no rows were given")
    if indices.dtype.kind not in "iu" or indices.ndim != 1:
        raise ValueError(
            f"rows must be positions, such as [0, 7], or a boolean mask of length {row_count}, "
            f"got dtype {indices.dtype} and shape {indices.shape}"
        )
    if len(out_of_range := indices[(indices < 0) | (indices >= row_count)]):
        raise ValueError(f"there is no row {out_of_range[0]}; indices are 0 to {row_count - 1}")
    return np.unique(indices).astype(np.int64)


def to_group_name(name: Any) -> str:
    """Return `name` as text, formatting a number as for a label in `y`."""
    if not isinstance(name, str | int | float | np.number | np.bool_) or name != name:
        raise ValueError(f"a group's name must be text, not {name!r}")
    return make_group_names([name])[0]


def check_new_name(name: str) -> None:
    """Raise ValueError if `name` is blank or too long."""
    if not name.strip():
        raise ValueError("a group's name cannot be blank")
    if len(name) > MAX_NAME_LENGTH:
        raise ValueError(f"a group's name can have {MAX_NAME_LENGTH} characters, not {len(name):,}")


def check_unlocked(state: State, groups: Any) -> None:
    """Raise ValueError if one of the indices `groups` is that of a locked group."""
    for index in np.unique(groups):
        if index != EXCLUDED and state.groups[index].locked:
            raise ValueError(f"{format_group(state, index)} is locked; unlock it first")


def check_name_available(state: State, name: str, allowed_groups: list[int]) -> None:
    """Raise ValueError if `name` is invalid, or is that of a group outside `allowed_groups`."""
    if state.is_multi_label and name.strip().lower() == NO_GROUP:
        raise ValueError(f"{NO_GROUP} means no group; choose another name")
    if (existing := state.find_group(name)) is None:
        check_new_name(name)
    elif existing not in allowed_groups:
        raise ValueError(
            f"there is already a group {format_group(state, existing)}; choose another name, "
            "or merge them"
        )


def to_group_index(state: State, group: Any) -> int:
    """Return the index of the group named `group`, or raise ValueError."""
    index = state.get_group(to_group_name(group))
    if index == state.no_group:
        raise ValueError(f"{format_group(state, index)} only lists the rows that are in no group")
    return index


def to_group_indices(state: State, groups: Any) -> list[int]:
    """Return the distinct indices of the groups that a name, or an iterable of them, gives."""
    return list(dict.fromkeys(to_group_index(state, name) for name in to_list(groups)))


def to_list(names: Any) -> list[Any]:
    """Return the items of an iterable, or a list of the one name `names`."""
    return [names] if isinstance(names, str) or not np.iterable(names) else list(names)


def format_group(state: State, group: int) -> str:
    """Return the quoted name of `group`."""
    return format_list([state.names[group]])


def format_rows(state: State, rows: IndexArray) -> str:
    """Return the name of a single row, or the number of rows."""
    return (
        f"row {state.row_names.get_names(rows)[0]}"
        if len(rows) == 1
        else format_count(len(rows), "row")
    )
