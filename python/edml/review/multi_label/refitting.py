"""A multi-label refit, and the adoption of its memberships."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..._utils.typing import IndexArray
from ...explain.parents import get_assignments
from ...fitting.fit_learner import fit_learner
from ...fitting.fit_result import FitResult
from ..fitting.training_data import make_fit_arguments
from ..history import EXCLUDED, Step
from ..state import State
from .builder import MembershipBuilder
from .supervision import select_training_rows

#: A discovered cluster continues the unnamed group with which its Jaccard index exceeds this.
_MIN_OVERLAP = 0.5


def fit_memberships(
    state: State, rows: IndexArray, initial_fit: FitResult, old_row_count: int | None = None
) -> FitResult:
    """Fit `rows` to all the edits. `old_row_count` is as for `select_training_rows`.

    Pseudo-labels make a fit overconfident, so the groups that need none come from a second fit
    without them, and only those groups get accuracy intervals.
    """
    training = select_training_rows(state, old_row_count)
    is_labeled, pseudo_labeled_groups = training.is_labeled, training.pseudo_labeled_groups
    result = fit_learner(
        *make_fit_arguments(state, rows, is_labeled | training.is_pseudo_labeled, initial_fit)
    )
    if not pseudo_labeled_groups:
        return result
    assert result.memberships is not None
    memberships, intervals = result.memberships.copy(), np.full((result.cluster_count, 2), np.nan)
    accuracies = np.array(result.guided_diagnostics.cluster_accuracies)
    parameters, data = make_fit_arguments(state, rows, is_labeled, initial_fit)
    if groups := [name for name in data.supervision.classes if name not in pseudo_labeled_groups]:
        labeled = fit_learner(replace(parameters, n_clusters="auto", resolution=0), data)
        sources = [labeled.cluster_names.index(group) for group in groups]
        targets = [result.cluster_names.index(group) for group in groups]
        diagnostics = labeled.guided_diagnostics
        memberships[:, targets] = np.asarray(labeled.memberships)[:, sources]
        accuracies[targets] = np.asarray(diagnostics.cluster_accuracies)[sources]
        intervals[targets] = np.asarray(diagnostics.cluster_accuracy_intervals)[sources]
    diagnostics = replace(
        result.guided_diagnostics,
        cluster_accuracies=accuracies,
        cluster_accuracy_intervals=intervals,
    )
    return replace(result, memberships=memberships, diagnostics=diagnostics)


def regroup(state: State, fit_result: FitResult, rows: IndexArray) -> Step:
    """Adopt the memberships of a fit to `rows`, except the pinned ones and the locked groups'."""
    builder = MembershipBuilder(state)
    groups = match_clusters_to_groups(state, fit_result, rows)
    for cluster in np.flatnonzero(groups == EXCLUDED):
        groups[cluster] = builder.create_group()
    is_locked = np.array([group.locked for group in builder.groups])
    assert fit_result.memberships is not None
    adopt_memberships(builder, rows, groups, fit_result.memberships, is_locked)
    return builder.build_step("Regrouped", fit_result=replace(fit_result, recipe=None))


def adopt_memberships(
    builder: MembershipBuilder,
    rows: IndexArray,
    groups: NDArray[np.int32],
    memberships: NDArray[np.float64],
    is_frozen: NDArray[np.bool_] | bool = False,
) -> None:
    """Give `rows` the `memberships` of `groups` and of no other, unless pinned or `is_frozen`."""
    records = builder.records[rows]
    probabilities = np.zeros(records.shape, np.float32)
    probabilities[:, groups[groups != EXCLUDED]] = memberships[:, groups != EXCLUDED]
    is_fixed = records["is_pinned"] | is_frozen
    builder.records["probability"][rows] = np.where(is_fixed, records["probability"], probabilities)


def match_clusters_to_groups(
    state: State, fit_result: FitResult, rows: IndexArray
) -> NDArray[np.int32]:
    """Return each cluster's group, matched by label or else by overlap; EXCLUDED if it has none."""
    groups = np.array(
        [EXCLUDED if name is None else name for name in fit_result.cluster_names], np.int32
    )
    in_cluster, in_group = get_assignments(fit_result), state.is_member[rows]
    shared = in_cluster.T.astype(np.float32) @ in_group.astype(np.float32)
    overlaps = shared / np.maximum(
        in_cluster.sum(axis=0)[:, None] + in_group.sum(axis=0) - shared, 1
    )
    overlaps[:, [group.label is not None for group in state.groups]] = 0
    for cluster in np.flatnonzero(groups == EXCLUDED):
        group = overlaps[cluster].argmax()
        if overlaps[cluster, group] > _MIN_OVERLAP and group not in groups:
            groups[cluster] = group
    return groups
