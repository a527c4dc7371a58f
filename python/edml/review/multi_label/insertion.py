"""The memberships of new rows, from a fit to all the rows and edits."""

from typing import Any

import numpy as np

from ...explain.parents import get_assignments
from ...fitting.fit_result import FitResult
from ..history import EXCLUDED
from ..origin import Batch
from ..state import State
from .builder import MembershipBuilder
from .edits import find_or_create_groups, pin_groups
from .refitting import adopt_memberships, fit_memberships, match_clusters_to_groups

#: A discovered cluster becomes a group if at least this fraction of its rows are new.
_MIN_NEW_FRACTION = 0.9


def assign_new_memberships(
    state: State, batch: Batch, labeled: dict[int, Any], initial_fit: FitResult
) -> MembershipBuilder:
    """Return a builder with the rows of `batch`. `labeled` gives some rows' lists of names."""
    builder, old_count = MembershipBuilder(state, batch.n_rows), state.space.n_rows
    rows_by_names: dict[tuple[Any, ...], list[int]] = {}
    for row, names in labeled.items():
        rows_by_names.setdefault(tuple(names), []).append(row)
    for names, rows in rows_by_names.items():
        pin_groups(builder, np.array(rows), find_or_create_groups(builder, names))
    if len(labeled) == batch.n_rows:
        return builder

    extended = State.replay([*state.steps, builder.build_step("", batch=batch)], state)
    included = np.flatnonzero(extended.group_indices != EXCLUDED)
    fit_result = fit_memberships(extended, included, initial_fit, old_count)
    is_new, in_cluster = included >= old_count, get_assignments(fit_result)
    groups = match_clusters_to_groups(extended, fit_result, included)
    is_novel = in_cluster[is_new].sum(axis=0) > _MIN_NEW_FRACTION * in_cluster.sum(axis=0)
    for cluster in np.flatnonzero((groups == EXCLUDED) & is_novel):
        groups[cluster] = builder.create_group()
    assert fit_result.memberships is not None
    adopt_memberships(builder, included[is_new], groups, fit_result.memberships[is_new])
    return builder
