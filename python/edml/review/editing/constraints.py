"""Enforcement of must-link and cannot-link constraints."""

from collections.abc import Collection

import numpy as np

from ... import _core
from ..._utils.typing import IndexArray
from ..builder import StateBuilder
from ..history import EXCLUDED, PinLevel
from ..metric_space import sample_rows
from ..state import Constraints, State

_SAMPLE_ROWS_PER_GROUP, _MAX_QUERY_ROWS = 100, 10


def find_must_link_components(constraints: Constraints) -> dict[int, list[int]]:
    """Map each constrained row to its must-link component, a list that the members share."""
    nodes = {
        row: node
        for node, row in enumerate(dict.fromkeys(row for pair in constraints for row in pair))
    }
    edges = [(nodes[first], nodes[second]) for (first, second), same in constraints.items() if same]
    roots = _core.find_connected_components(edges, len(nodes)).tolist()
    components: dict[int, list[int]] = {root: [] for root in roots}
    for row, root in zip(nodes, roots, strict=True):
        components[root].append(row)
    return {row: components[root] for row, root in zip(nodes, roots, strict=True)}


def get_connected_constraints(rows: IndexArray, constraints: Constraints) -> Constraints:
    """Return the constraints in the connected components of `rows`, over both kinds of edge."""
    components = find_must_link_components(dict.fromkeys(constraints, True))
    reached = {id(components[row]) for row in np.intersect1d(rows, list(components)).tolist()}
    return {pair: same for pair, same in constraints.items() if id(components[pair[0]]) in reached}


def enforce_constraints(builder: StateBuilder, constraints: Constraints) -> IndexArray:
    """Greedily satisfy `constraints` without moving labelled or locked rows. Return moved rows."""
    constraints = {
        pair: same
        for pair, same in constraints.items()
        if EXCLUDED not in builder.group_indices[[*pair]]
    }
    previous_groups, components = (
        builder.group_indices.copy(),
        find_must_link_components(constraints),
    )
    cannot_link_neighbors: dict[int, list[int]] = {row: [] for row in components}
    for (a, b), same in constraints.items():
        if not same:
            cannot_link_neighbors[a].append(b)
            cannot_link_neighbors[b].append(a)

    def is_fixed(row: int) -> bool:
        return bool(
            builder.pin_level[row] == PinLevel.LABELED
            or builder.groups[builder.group_indices[row]].locked
        )

    def get_priority(row: int) -> tuple[bool, int, float]:
        return is_fixed(row), builder.state.assignments["pin_level"][row], builder.confidence[row]

    # Components take their groups in descending order of priority.
    resolved = {row for row in components if is_fixed(row)}
    for anchor in sorted(components, key=get_priority, reverse=True):
        unresolved = [row for row in components[anchor] if row not in resolved]
        if not unresolved:
            continue
        group = int(builder.group_indices[anchor])
        forbidden_groups = {
            int(builder.group_indices[neighbor])
            for row in unresolved
            for neighbor in cannot_link_neighbors[row]
            if neighbor in resolved
        }
        if group in forbidden_groups and not is_fixed(anchor):
            candidates = rank_candidate_groups(builder.state, np.array([anchor]), forbidden_groups)
            group = candidates[0] if candidates else builder.create_group()
        builder.assign(unresolved, group, builder.confidence[anchor], PinLevel.CONSTRAINED)
        resolved.update(unresolved)
    return np.flatnonzero(builder.group_indices != previous_groups)


def rank_candidate_groups(
    state: State, rows: IndexArray, excluded_groups: Collection[int] = ()
) -> list[int]:
    """Return the unlocked groups, ranked by a vote of the neighbours of `rows`."""
    points, sample_size = (
        state.space.get_points,
        _SAMPLE_ROWS_PER_GROUP * len(state.nonempty_groups),
    )
    sample = sample_rows(np.arange(state.space.n_rows), sample_size)
    sample = np.union1d(
        sample, sample_rows(np.flatnonzero(state.assignments["pin_level"]), sample_size)
    )
    sample_points, votes = points(sample), np.zeros(len(state.groups) + 1)
    # Votes are weighted by reciprocal rank.
    query_rows = sample_rows(rows, _MAX_QUERY_ROWS)
    for row, point in zip(query_rows, points(query_rows), strict=True):
        order = sample[np.argsort(np.square(sample_points - point).sum(axis=1), kind="stable")]
        order = order[order != row]
        votes += np.bincount(
            state.group_indices[order] + 1, 1 / np.arange(2, len(order) + 2), len(votes)
        )
    return [
        group
        for group in sorted(state.nonempty_groups, key=lambda index: -votes[index + 1])
        if group not in excluded_groups and not state.groups[group].locked
    ]
