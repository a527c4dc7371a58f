"""The edits of a group's parent and description, which move no row."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..._utils.formatting import format_list
from ...fitting.class_descriptors import encode_classes
from ...fitting.codebook import Codebook
from ...fitting.fit_result import FitResult
from ..builder import StateBuilder
from ..history import Step
from ..state import State, find_name
from .arguments import check_new_name, format_group, to_group_index, to_group_indices, to_group_name


def list_parents(state: State) -> list[str]:
    """Return the names of the parents that have a non-empty group."""
    parents = (state.groups[group].parent for group in state.nonempty_groups)
    return list(dict.fromkeys(filter(None, parents)))


def set_parent(state: State, groups: Any, parent: Any) -> Step:
    """Put `groups` under `parent`, or at the top level if it is None."""
    indices = to_group_indices(state, groups)
    if not indices:
        raise ValueError("no groups were given")
    parent = None if parent is None else _to_parent_name(list_parents(state), parent)
    destination = "at the top level" if parent is None else f"under {format_list([parent])}"
    summary = f"Put {format_list(state.names[indices], 3)} {destination}"
    return _assign_parent(state, indices, parent, summary)


def rename_parent(state: State, parent: Any, name: Any) -> Step:
    """Rename `parent`. If another parent has the name `name`, the two are merged."""
    parents = list_parents(state)
    if (index := find_name(parents, to_group_name(parent))) is None:
        known = f"the parents are {format_list(parents)}" if parents else "no group has one"
        raise ValueError(f"there is no parent {format_list([parent])}; {known}")
    parent = parents.pop(index)
    name = _to_parent_name(parents, name)
    children = [index for index, group in enumerate(state.groups) if group.parent == parent]
    summary = f"Renamed the parent {format_list([parent])} to {format_list([name])}"
    return _assign_parent(state, children, name, summary)


def set_description(state: State, group: Any, description: Any, fit_result: FitResult) -> Step:
    """Make `group` a codebook entry, encoded with the recipe or the columns of `fit_result`."""
    index, builder = to_group_index(state, group), StateBuilder(state)
    if not isinstance(description, str):
        raise ValueError(f"description must be text, got {description!r}")
    if (name := state.groups[index].label) is None:
        raise ValueError(f"{format_group(state, index)} has no name; rename it first")
    codebook, descriptors = encode_classes(
        [name],
        Codebook.read({name: description}),
        fit_result.recipe,
        fit_result.column_names,
        fit_result.parameters.n_jobs,
    )
    assert codebook is not None
    assert descriptors is not None
    builder.update_group(index, description=codebook.descriptions[0])
    descriptor = np.asarray(descriptors[0], np.float32)
    summary = f"Described {format_group(state, index)}"
    return builder.build_step(summary, descriptors={index: descriptor})


def _to_parent_name(parents: list[str], name: Any) -> str:
    """Return `name` as text, in the spelling of the one of `parents` that it matches."""
    name = to_group_name(name)
    check_new_name(name)
    index = find_name(parents, name)
    return str(name if index is None else parents[index])


def _assign_parent(state: State, groups: list[int], parent: str | None, summary: str) -> Step:
    builder = StateBuilder(state)
    for group in groups:
        builder.update_group(group, parent=parent)
    return builder.build_step(summary, settings=replace(state.settings, has_explicit_parents=True))
