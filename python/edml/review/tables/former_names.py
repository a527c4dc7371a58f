"""Finds groups by the names that files still use after a rename or a merge."""

from collections.abc import Iterable

import numpy as np

from ...parsing.normalization import normalize_key
from ..history import EXCLUDED
from ..state import State


def find_groups(state: State, names: Iterable[str]) -> dict[str, int]:
    """Return the current group of each of `names` that a group has, or once had."""
    former_groups, groups = map_former_names(state), {}
    for name in names:
        if (group := state.find_group(name)) is not None:
            groups[name] = group
        elif candidates := former_groups.get(normalize_key(name)):
            groups[name] = _find_successor(state, candidates[-1])
    return groups


def map_former_names(state: State) -> dict[str, list[int]]:
    """Map each normalised name to the groups that have had it, the most recent last."""
    groups: dict[str, list[int]] = {}
    for step in state.steps:
        for index, group in step.groups.items():
            groups.setdefault(normalize_key(group.name), []).append(index)
    return groups


def _find_successor(state: State, group: int) -> int:
    """Return `group`, or if it has no rows, the group that took its last rows all together."""
    if state.sizes[group]:
        return group
    assigned, successor = np.full(state.space.n_rows, EXCLUDED), group
    for step in state.steps:
        destinations = np.unique(step.assignments["group"][assigned[step.rows] == successor])
        assigned[step.rows] = step.assignments["group"]
        if len(destinations) == 1 and successor not in assigned:
            successor = (
                group if destinations[0] in (EXCLUDED, state.no_group) else int(destinations[0])
            )
    return successor
