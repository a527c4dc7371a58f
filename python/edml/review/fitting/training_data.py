"""Converts a review's rows and edits to the input of a fit. Classes are group indices."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._utils.typing import IndexArray
from ...fitting.class_descriptors import has_text_column
from ...fitting.codebook import Codebook
from ...fitting.encoding import TrainingData
from ...fitting.fit_result import FitResult
from ...fitting.parameters import GuidedParameters
from ...fitting.supervision import Supervision
from ...parsing.label_sets import LabelSets
from ..state import State


def get_parameters(state: State, **overrides: Any) -> GuidedParameters:
    """Return the user's parameters under the current settings, overridden by `overrides`."""
    parameters = state.initial_fit.parameters
    assert isinstance(parameters, GuidedParameters)
    if state.is_exhaustive:
        parameters = replace(parameters, n_clusters="auto", resolution=0)
    elif parameters.resolution == 0:
        parameters = replace(parameters, resolution=GuidedParameters().resolution)
    return replace(parameters, **overrides, warm_start=False)


def make_fit_arguments(
    state: State, rows: IndexArray, is_labeled: NDArray[np.bool_], initial_fit: FitResult
) -> tuple[GuidedParameters, TrainingData]:
    """Return the arguments that fit `rows`, with the groups of those in the mask `is_labeled`."""
    supervision = _make_supervision(state, rows, is_labeled)
    data = _add_descriptors(state, make_training_data(state, rows, supervision, initial_fit))
    parameters = get_parameters(state)
    if parameters.n_clusters != "auto":
        groups = state.nonempty_groups if state.is_multi_label else state.group_indices[rows]
        required = {*np.unique(groups).tolist(), *data.supervision.classes} - {state.no_group}
        parameters = replace(parameters, n_clusters=max(len(required), 1))
    return parameters, data


def make_training_data(
    state: State, rows: IndexArray, supervision: Supervision, initial_fit: FitResult
) -> TrainingData:
    """Return the ascending `rows`. For passages, `initial_fit` must have its text encoder."""
    space = state.space
    features = space.features if len(rows) == space.n_rows else space.features[rows]
    has_passages = state.is_multi_label and has_text_column(initial_fit.recipe)
    return TrainingData(
        space.cells[rows] if has_passages else features,
        features,
        supervision,
        initial_fit.recipe,
        initial_fit.matrix_state,
        space.row_batches and space.row_batches.take_rows(rows),
    )


def _make_supervision(state: State, rows: IndexArray, is_labeled: NDArray[np.bool_]) -> Supervision:
    """Return the constraints among `rows`, and the groups of those in the mask `is_labeled`."""
    constraints = _collect_constraints(state, rows)
    if not state.is_multi_label:
        labels = np.where(is_labeled, state.group_indices, np.nan)[rows]
        return Supervision.read(len(rows), labels, **constraints)
    indices = np.flatnonzero(is_labeled[rows])
    groups = state.list_row_groups(rows[indices])
    label_sets = LabelSets(len(rows), indices, list(map(frozenset, groups)))
    return Supervision.read(len(rows), **constraints).add_label_sets(label_sets)


def list_entry_groups(state: State) -> list[int]:
    """Return the groups that are codebook entries: the non-empty, and those that never had rows."""
    initial_sizes = state.initial_state.sizes
    return [
        group
        for group in state.descriptors
        if state.sizes[group]
        or (
            group < len(initial_sizes) - 1
            and not initial_sizes[group]
            and state.find_group(state.groups[group].name) is None
        )
    ]


def make_codebook(state: State, groups: list[int], names: list[Any]) -> Codebook:
    """Return the current descriptions and parents of `groups`, as entries called `names`."""
    entries = [state.groups[group] for group in groups]
    markers: list[list[str]] = [[] for _ in groups]
    if groups and not has_text_column(recipe := state.initial_fit.recipe):
        columns = np.array(recipe.feature_names if recipe else state.initial_fit.column_names or [])
        markers = [
            sorted(columns[np.flatnonzero(state.descriptors.get(group, []))].tolist())
            for group in groups
        ]
    return Codebook(
        names,
        [entry.description for entry in entries],
        [entry.parent for entry in entries],
        markers,
    )


def _add_descriptors(state: State, data: TrainingData) -> TrainingData:
    """Return `data` with the codebook entries that can take its rows, and its classes' names."""
    groups = [
        group
        for group in list_entry_groups(state)
        if state.is_multi_label or not state.groups[group].locked
    ]
    codebook = make_codebook(state, groups, groups) if groups else None
    supervision = data.supervision.add_classes([*groups])
    vectors = state.steps[0].name_descriptors | state.descriptors
    if vectors.keys().isdisjoint(supervision.classes):
        return data
    zeros = np.zeros(data.features.shape[1], np.float32)
    descriptors = np.array([vectors.get(int(group), zeros) for group in supervision.classes])
    return replace(data, supervision=supervision, codebook=codebook, class_descriptors=descriptors)


def _collect_constraints(state: State, rows: IndexArray) -> dict[str, Any]:
    """Return the constraints among `rows`, reindexed. Answers override initial pairs."""
    is_active = np.zeros(state.space.n_rows, bool)
    is_active[rows] = True
    initial, new_indices = state.origin.constraints, np.cumsum(is_active) - 1
    answered = np.array(list(state.constraints), np.int64).reshape(-1, 2)
    is_must_link, key_weights = (
        np.array(list(state.constraints.values()), bool),
        np.array([len(is_active), 1]),
    )
    constraints: dict[str, Any] = {}
    for name, mask in (("must_link", is_must_link), ("cannot_link", ~is_must_link)):
        retained = initial[name][
            ~np.isin(np.sort(initial[name]) @ key_weights, answered @ key_weights)
        ]
        pairs = np.concatenate([retained, answered[mask]])
        constraints[name] = new_indices[pairs[is_active[pairs].all(axis=1)]]
    members, set_indices = initial["known_groups"][is_active[initial["known_groups"][:, 0]]].T
    starts = np.flatnonzero(np.diff(set_indices)) + 1
    return constraints | {
        "known_groups": np.split(new_indices[members], starts) if len(members) else None
    }
