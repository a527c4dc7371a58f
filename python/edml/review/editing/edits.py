"""The edits that need no refit. Each validates its arguments and returns a `Step`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._utils.formatting import format_count, format_list
from ..._utils.typing import IndexArray
from ..._utils.validation import check_integer
from ...fitting.blocks import iterate_probabilities
from ...fitting.fit_unsupervised import fit_unsupervised
from ...fitting.parameters import KMeansParameters
from ..builder import StateBuilder
from ..history import EXCLUDED, PinLevel, Step
from ..metric_space import sample_rows
from ..state import State
from .arguments import (
    check_name_available,
    check_new_name,
    check_unlocked,
    format_group,
    format_rows,
    to_group_index,
    to_group_indices,
    to_group_name,
    to_row_indices,
)
from .constraints import enforce_constraints, find_must_link_components, get_connected_constraints
from .pinning import compute_label_confidence, pin_exemplars
from .propagation import propagate_labels

_SPLIT_SAMPLE_SIZE = 20_000


def label(state: State, rows: Any, name: Any, is_representative: bool) -> Step:
    """Pin `rows` to the group `name`. If `is_representative`, they can relabel their old group."""
    rows, name, builder = to_row_indices(state, rows), to_group_name(name), StateBuilder(state)
    if (group := state.find_group(name)) is None:
        check_new_name(name)
    check_unlocked(state, state.group_indices[rows][state.group_indices[rows] != group])
    if group is None and is_representative and are_typical_of_unnamed_group(state, rows):
        group = int(state.group_indices[rows[0]])
        summary = f"Named {format_group(state, group)} {format_list([name])}"
        builder.update_group(group, label=name)
    else:
        group = builder.find_or_create_group(name)
        summary = f"Put {format_rows(state, rows)} in {format_list([builder.groups[group].name])}"
    previous = np.where(state.group_indices[rows] == group, builder.confidence[rows], 0)
    builder.assign(rows, group, compute_label_confidence(previous), PinLevel.LABELED)
    if builder.groups[group].label is None and (state.group_indices[rows] != group).any():
        # Otherwise the moved rows would be this group's only supervision in a refit.
        pin_exemplars(builder, state.get_members(group))
    propagate_labels(
        builder,
        np.union1d(
            rows, enforce_constraints(builder, get_connected_constraints(rows, state.constraints))
        ),
        is_representative,
    )
    return builder.build_step(summary)


def answer(state: State, a: Any, b: Any, same: Any) -> Step:
    """Add a must-link or a cannot-link, replacing any previous constraint on the same pair."""
    if state.is_multi_label:
        raise ValueError("a multi-label review takes no pairs; label the rows instead")
    rows = to_row_indices(state, [a, b])
    if len(rows) < 2:
        raise ValueError(f"a pair needs two different rows, got a={a} and b={b}")
    if not isinstance(same, bool | np.bool_):
        raise ValueError(f"same must be True or False, got {same!r}")
    pair, same = (int(rows[0]), int(rows[1])), bool(same)
    pair_text = _format_pair(state, pair)
    if EXCLUDED in state.group_indices[rows]:
        raise ValueError(f"one of {pair_text} is excluded; put it in a group first")
    constraints = {
        other_pair: is_must_link
        for other_pair, is_must_link in state.constraints.items()
        if other_pair != pair
    } | {pair: same}
    components = find_must_link_components(constraints)
    if any(
        not is_must_link and components[x] is components[y]
        for (x, y), is_must_link in constraints.items()
    ):
        raise ValueError(
            f"that contradicts earlier answers, which link {pair_text} through other rows"
        )
    builder = StateBuilder(state)
    connected = get_connected_constraints(rows, constraints)
    moved = enforce_constraints(builder, connected)
    if (builder.group_indices[pair[0]] == builder.group_indices[pair[1]]) != same:
        raise ValueError(
            f"{pair_text} are held {'apart' if same else 'together'} by labels, locks or earlier "
            f"answers; move one of them{', or merge their groups' if same else ''}"
        )
    for other_pair, is_must_link in connected.items():
        before, after = state.group_indices[[*other_pair]], builder.group_indices[[*other_pair]]
        if (before[0] == before[1]) == is_must_link != (after[0] == after[1]):
            raise ValueError(
                f"that contradicts the earlier answer that {_format_pair(state, other_pair)} "
                f"{'match' if is_must_link else 'differ'}, given the labels and locks"
            )
    propagate_labels(builder, moved)
    return builder.build_step(
        f"Said that {pair_text} {'match' if same else 'differ'}", constraint=(*pair, same)
    )


def rename(state: State, group: Any, name: Any) -> Step:
    """Rename `group` to `name`."""
    index, name, builder = (
        to_group_index(state, group),
        to_group_name(name),
        StateBuilder(state),
    )
    check_name_available(state, name, [index])
    builder.update_group(index, label=name)
    pin_exemplars(builder, state.get_members(index))
    return builder.build_step(f"Renamed {format_group(state, index)} to {format_list([name])}")


def merge(state: State, groups: Any, name: Any) -> Step:
    """Merge `groups` into the one called `name`, or else the first labelled one, or the first."""
    builder = StateBuilder(state)
    parts, survivor, summary = prepare_merge(builder, groups, name)
    members = [state.get_members(part) for part in parts]
    rows = np.concatenate(members)
    builder.group_indices[rows] = survivor
    builder.confidence[rows] = np.maximum(
        builder.confidence[rows], _compute_merged_probability(state, members)
    )
    return builder.build_step(summary)


def prepare_merge(builder: StateBuilder, groups: Any, name: Any) -> tuple[list[int], int, str]:
    """Name the merged group and pin exemplars. Return the parts, the survivor and the summary."""
    state = builder.state
    parts = to_group_indices(state, groups)
    if len(parts) < 2:
        raise ValueError(f"a merge needs at least two different groups, got {len(parts)}")
    check_unlocked(state, parts)
    survivor = min(parts, key=lambda part: state.groups[part].label is None)
    if name is not None:
        name = to_group_name(name)
        check_name_available(state, name, parts)
        if (existing := state.find_group(name)) is None:
            builder.update_group(survivor, label=name)
        else:
            survivor = existing
    for part in parts:
        pin_exemplars(builder, state.get_members(part))
    merged_name = format_list([builder.groups[survivor].name])
    return parts, survivor, f"Merged {format_list(state.names[parts], 3)} into {merged_name}"


def split(state: State, group: Any, n: Any) -> Step:
    """Split `group` by k-means. The part with most pinned rows, then most rows, keeps the name."""
    index, builder = to_group_index(state, group), StateBuilder(state)
    is_movable = builder.pin_level < PinLevel.CONSTRAINED
    parts, summary = prepare_split(builder, index, n, is_movable)
    for new_group, rows in parts.items():
        builder.group_indices[rows] = new_group
    return builder.build_step(summary)


def prepare_split(
    builder: StateBuilder, group: int, n: Any, is_movable: NDArray[np.bool_]
) -> tuple[dict[int, IndexArray], str]:
    """Create the new groups and pin exemplars. Return the rows of each, and the summary."""
    state, n = builder.state, check_integer("n", n, 2)
    check_unlocked(state, [group])
    rows = state.get_members(group)
    if len(rows) < n:
        raise ValueError(f"{format_group(state, group)} has only {format_count(len(rows), 'row')}")
    points, fit_result = state.space.get_points, state.space.fit_result
    parameters = KMeansParameters(n, n_init=3, random_state=0, n_jobs=fit_result.parameters.n_jobs)
    context = fit_result.make_context()
    kmeans = fit_unsupervised(parameters, points(sample_rows(rows, _SPLIT_SAMPLE_SIZE)), context)
    context.rethrow()
    clusters = kmeans.predict(points(rows))
    sizes = np.bincount(clusters, minlength=n)
    pinned_counts = np.bincount(clusters[~is_movable[rows]], minlength=n)
    survivor, *others = np.lexsort((-sizes, -pinned_counts))
    parts = {}
    for cluster in others:
        if len(moved_rows := rows[is_movable[rows] & (clusters == cluster)]):
            parts[builder.create_group(state.groups[group].parent)] = moved_rows
            pin_exemplars(builder, moved_rows)
    if not parts:
        raise ValueError(
            f"the rows of {format_group(state, group)} are identical or pinned by labels and "
            "answers; move some of them to a new group"
        )
    pin_exemplars(builder, rows[clusters == survivor])
    return parts, f"Split {format_group(state, group)} into {len(parts) + 1}"


def exclude(state: State, rows: Any) -> Step:
    """Remove `rows` from their groups."""
    rows, builder = to_row_indices(state, rows), StateBuilder(state)
    locked_rows = rows[state.is_locked[rows]]
    check_unlocked(
        state, [group for row in state.list_row_groups(locked_rows[:1]) for group in row]
    )
    builder.assign(rows, EXCLUDED, 1, PinLevel.LABELED)
    return builder.build_step(f"Excluded {format_rows(state, rows)}")


def lock(state: State, group: Any, locked: bool) -> Step:
    """Lock or unlock a group."""
    index, builder = to_group_index(state, group), StateBuilder(state)
    builder.update_group(index, locked=locked)
    return builder.build_step(f"{'Locked' if locked else 'Unlocked'} {format_group(state, index)}")


def are_typical_of_unnamed_group(state: State, rows: IndexArray) -> bool:
    """Return True if `rows` are all in one unnamed group, with mean confidence >= 0.5."""
    groups = np.unique(state.group_indices[rows])
    if len(groups) > 1 or groups[0] == EXCLUDED or state.groups[groups[0]].label is not None:
        return False
    return bool(state.assignments["confidence"][rows].mean() >= 0.5)


def _compute_merged_probability(state: State, members: list[IndexArray]) -> Any:
    """Return each member's total probability over the groups' most frequent predicted clusters."""
    space, result = state.space, state.space.fit_result
    predictions = [result.predict(space.model_input[sample_rows(rows, 200)]) for rows in members]
    clusters = np.unique([np.bincount(labels).argmax() for labels in predictions])
    features = space.model_input[np.concatenate(members)]
    probabilities = iterate_probabilities(result, features)
    return np.concatenate([block[:, clusters].sum(axis=1) for block in probabilities]).clip(max=1)


def _format_pair(state: State, pair: tuple[int, int]) -> str:
    return f"rows {' and '.join(map(str, state.row_names.get_names(np.array(pair))))}"
