"""Refits to the edits: for active learning, for `regroup` and for validation."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ..._utils.typing import IndexArray
from ...fitting.blocks import predict_with_confidence
from ...fitting.cross_validation import Validation, cross_validate
from ...fitting.fit_learner import fit_learner
from ...fitting.fit_result import FitResult
from ..builder import StateBuilder
from ..editing.constraints import enforce_constraints
from ..history import EXCLUDED, PinLevel, Step
from ..metric_space import MetricSpace
from ..multi_label import refitting as multi_label
from ..state import State
from .training_data import (
    make_fit_arguments,
)


@dataclass(frozen=True)
class Refit:
    """A fit to all the edits, on the `rows` that can move. Class labels are group indices."""

    fit_result: FitResult
    rows: IndexArray


def fit_to_edits(state: State, initial_fit: FitResult) -> Refit:
    """Fit from scratch, supervised by the labelled rows, the exemplars and the constraints."""
    is_active = state.group_indices != EXCLUDED
    rows = np.flatnonzero(is_active if state.is_multi_label else is_active & ~state.is_locked)
    if len(rows) < 2:
        raise ValueError("every row is locked or excluded, so there is nothing left to learn")
    if state.is_multi_label:
        return Refit(multi_label.fit_memberships(state, rows, initial_fit), rows)
    is_labeled = np.isin(state.assignments["pin_level"], (PinLevel.LABELED, PinLevel.EXEMPLAR))
    return Refit(fit_learner(*make_fit_arguments(state, rows, is_labeled, initial_fit)), rows)


def validate(state: State, initial_fit: FitResult) -> Validation | None:
    """Cross-validate the user's labels and pairs, or return None if there are none."""
    rows = np.flatnonzero(state.group_indices != EXCLUDED)
    # The exemplars are the model's own predictions, so they would agree with it.
    is_labeled = state.assignments["pin_level"] == PinLevel.LABELED
    has_constraints = state.constraints or any(map(len, state.origin.constraints.values()))
    if len(rows) < 2 or not (has_constraints or is_labeled[rows].any()):
        return None
    return cross_validate(*make_fit_arguments(state, rows, is_labeled, initial_fit))


def regroup(state: State, refit: Refit) -> Step:
    """Adopt the clusters of `refit`. Those that match a group keep its name and number."""
    if state.is_multi_label:
        return multi_label.regroup(state, refit.fit_result, refit.rows)
    builder = StateBuilder(state)
    adopt_clusters(builder, refit, builder.pin_level != PinLevel.LABELED)
    # Only the first step's recipe is used, so later steps do not store one.
    return builder.build_step("Regrouped", fit_result=replace(refit.fit_result, recipe=None))


def adopt_clusters(builder: StateBuilder, refit: Refit, is_movable: NDArray[np.bool_]) -> None:
    """Assign the rows in the mask `is_movable` as `refit` does, subject to the constraints."""
    state, fit_result = builder.state, refit.fit_result
    rows = refit.rows[is_movable[refit.rows]]
    clusters = fit_result.get_labels()[is_movable[refit.rows]]
    groups = _match_clusters_to_groups(state, refit)
    for cluster in np.unique(clusters[groups[clusters] == EXCLUDED]):
        largest_source = np.bincount(state.group_indices[rows[clusters == cluster]]).argmax()
        groups[cluster] = builder.create_group(state.groups[largest_source].parent)
    remains_exemplar = (builder.pin_level[rows] == PinLevel.EXEMPLAR) & (
        builder.group_indices[rows] == groups[clusters]
    )
    model_input = MetricSpace(state.space.batches, fit_result).model_input
    confidence = predict_with_confidence(fit_result, model_input)[1]
    builder.assign(rows, groups[clusters], confidence[rows])
    builder.pin_level[rows[remains_exemplar]] = PinLevel.EXEMPLAR
    enforce_constraints(builder, state.constraints)


def _match_clusters_to_groups(state: State, refit: Refit) -> NDArray[np.int32]:
    """Return each cluster's group, matched by label or else by overlap; EXCLUDED if it has none."""
    fit_result = refit.fit_result
    fixed_matches = np.full(len(state.groups), -1, np.int32)
    groups = np.array(
        [EXCLUDED if name is None else name for name in fit_result.cluster_names], np.int32
    )
    fixed_matches[groups[groups != EXCLUDED]] = np.flatnonzero(groups != EXCLUDED)
    matches = _core.match_clusters(
        fit_result.get_labels(), state.group_indices[refit.rows], fixed_matches
    )
    # A named cluster keeps its group, even if another cluster has the same name.
    for group in np.flatnonzero((matches >= 0) & (fixed_matches < 0)):
        if groups[matches[group]] == EXCLUDED:
            groups[matches[group]] = group
    return groups
