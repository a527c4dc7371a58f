"""The edit that declares that the named groups cover every row."""

from dataclasses import replace

import numpy as np

from ..builder import StateBuilder
from ..fitting.refitting import adopt_clusters, fit_to_edits
from ..history import PinLevel, Step
from ..multi_label.builder import MembershipBuilder
from ..state import State
from .pinning import pin_exemplars


def set_exhaustive(state: State, is_exhaustive: object) -> Step:
    """Stop or resume the discovery of groups. Stopping dissolves the unnamed ones."""
    if not isinstance(is_exhaustive, bool | np.bool_):
        raise ValueError(f"is_exhaustive must be True or False, got {is_exhaustive!r}")
    settings = replace(state.settings, is_exhaustive=bool(is_exhaustive))
    if not is_exhaustive:
        return Step("Allowed new groups", settings=settings)
    groups = {
        index: state.groups[index] for index in state.nonempty_groups if index != state.no_group
    }
    if all(group.label is None for group in groups.values()):
        raise ValueError("no group has a name yet; name at least one first")
    dissolved = [
        index for index, group in groups.items() if group.label is None and not group.locked
    ]
    summary = "Said that the names cover everything"
    if state.is_multi_label:
        membership_builder = MembershipBuilder(state)
        records = membership_builder.records
        is_free = ~records["is_pinned"][:, dissolved]
        records["probability"][:, dissolved] *= ~is_free
        return membership_builder.build_step(summary, settings=settings)

    builder = StateBuilder(state)
    is_movable = np.isin(state.group_indices, dissolved) & (builder.pin_level != PinLevel.LABELED)
    builder.pin_level[is_movable & (builder.pin_level == PinLevel.EXEMPLAR)] = PinLevel.FREE
    targets = [
        index for index, group in groups.items() if group.label is not None and not group.locked
    ]
    for index in targets:
        members = state.get_members(index)
        if index not in state.descriptors and PinLevel.LABELED not in builder.pin_level[members]:
            pin_exemplars(builder, members)
    if is_movable.any():
        if not targets:
            raise ValueError("every named group is locked, so no row can join one; unlock one")
        step = builder.build_step(summary, settings=settings)
        refit = fit_to_edits(State.replay([*state.steps, step], state), state.initial_fit)
        adopt_clusters(builder, refit, is_movable)
    return builder.build_step(summary, settings=settings)
