"""Moves the rows that follow an edit, by the core's refinement of its source and target groups."""

from enum import IntEnum

import numpy as np

from ... import _core
from ..._utils.typing import IndexArray, IntArray
from ..builder import StateBuilder
from ..history import EXCLUDED, PinLevel
from ..metric_space import sample_rows
from ..state import State

#: The cost of refinement is cubic in the labels, so they are sampled separately.
_GRAPH_SAMPLE_SIZE, _LABEL_SAMPLE_SIZE, _MIN_ROWS_PER_ROLE = 2500, 300, 10
#: Only this many of the most frequent (source, target) transitions propagate.
_MAX_TRANSITIONS = 5


class _Role(IntEnum):
    """The values of the core's `RowRole`."""

    SOURCE, LABELED_SOURCE, TARGET, LABELED_TARGET, MOVED = range(5)


def propagate_labels(
    builder: StateBuilder, moved: IndexArray, is_representative: bool = False
) -> None:
    """Move the free rows that are similar to `moved`, which `builder` has already reassigned.

    If `is_representative`, an entire source group may follow.
    """
    moves = (
        builder.state.group_indices[moved] * np.int64(len(builder.groups))
        + builder.group_indices[moved]
    )
    transitions, counts = np.unique(moves, return_counts=True)
    for transition in transitions[np.argsort(-counts, kind="stable")[:_MAX_TRANSITIONS]]:
        source, target = divmod(int(transition), len(builder.groups))
        if source not in (target, EXCLUDED) and not builder.groups[target].locked:
            _propagate_between(
                builder, moved[moves == transition], source, target, is_representative
            )


def _propagate_between(
    builder: StateBuilder, moved: IndexArray, source: int, target: int, is_representative: bool
) -> None:
    state, space = builder.state, builder.state.space
    free = np.flatnonzero((builder.group_indices == source) & (builder.pin_level == PinLevel.FREE))
    if not len(free):
        return
    nodes, roles = _sample_nodes(builder, moved, source, target)
    points = space.get_points(nodes)
    followers, confidence, relabeling_probability = _core.propagate_correction(
        points,
        roles,
        state.assignments["confidence"][nodes].clip(0, 1),
        is_representative
        and builder.groups[target].label is not None
        and _is_unedited(state, source),
        space.fit_result.make_context(),
    )
    if relabeling_probability is not None:
        builder.assign(free, target, builder.confidence[free] * relabeling_probability)
    elif len(followers):
        node_confidence = np.zeros(len(nodes), np.float32)
        node_confidence[followers] = confidence
        # A row that was not sampled does as its nearest free node.
        is_free_node = roles == _Role.SOURCE
        rows, row_confidence = nodes[is_free_node], node_confidence[is_free_node]
        if len(others := np.setdiff1d(free, rows, assume_unique=True)):
            nearest = space.find_nearest(points[is_free_node], space.get_points(others), 1)[:, 0]
            rows, row_confidence = (
                np.r_[rows, others],
                np.r_[row_confidence, row_confidence[nearest]],
            )
        builder.assign(rows[row_confidence > 0], target, row_confidence[row_confidence > 0])


def _sample_nodes(
    builder: StateBuilder, moved: IndexArray, source: int, target: int
) -> tuple[IndexArray, IntArray]:
    """Return a sorted sample of the rows of both groups, and the `_Role` of each."""
    rows = np.flatnonzero((builder.group_indices == source) | (builder.group_indices == target))
    is_source, is_pinned = (
        builder.group_indices[rows] == source,
        builder.pin_level[rows] != PinLevel.FREE,
    )
    roles = np.select(
        [np.isin(rows, moved), is_source & is_pinned, is_source, is_pinned],
        [_Role.MOVED, _Role.LABELED_SOURCE, _Role.SOURCE, _Role.LABELED_TARGET],
        _Role.TARGET,
    ).astype(np.int32)
    is_label = (roles == _Role.LABELED_SOURCE) | (roles == _Role.LABELED_TARGET)
    samples = [
        sample_rows(np.flatnonzero(~is_label), _GRAPH_SAMPLE_SIZE),
        sample_rows(np.flatnonzero(is_label), _LABEL_SAMPLE_SIZE),
        *(sample_rows(np.flatnonzero(roles == role), _MIN_ROWS_PER_ROLE) for role in _Role),
    ]
    indices = np.unique(np.concatenate(samples))
    return rows[indices], roles[indices]


def _is_unedited(state: State, group: int) -> bool:
    return (
        state.groups[group].label is None
        and not state.assignments["pin_level"][state.group_indices == group].any()
    )
