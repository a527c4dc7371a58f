"""The model that a review exports, which is trained on its current groups."""

from dataclasses import replace

import numpy as np

from ..._utils.typing import IndexArray
from ...fitting.fit_learner import fit_learner
from ...fitting.fit_result import FitResult
from ...fitting.multi_label.membership import compute_memberships, find_top_clusters
from ...fitting.supervision import Supervision
from ...parsing.label_arrays import ResolvedLabels
from ...parsing.label_sets import LabelSets
from ..history import EXCLUDED
from ..metric_space import MetricSpace, sample_rows
from ..state import State
from ..titles import add_group_hierarchy, compute_group_titles
from .training_data import get_parameters, make_training_data

_MODEL_SAMPLE_SIZE, _MIN_MODEL_ROWS_PER_GROUP = 20_000, 50


def fit_final_model(state: State, initial_fit: FitResult) -> FitResult:
    """Return a model that is trained on the current groups and accepts the table's columns."""
    if not {*state.nonempty_groups} - {state.no_group}:
        raise ValueError("every row is excluded or in no group, so there are no groups to model")
    if len(state.steps) == 1:
        return replace(initial_fit, cluster_names=state.names[: initial_fit.cluster_count].tolist())
    rows = _sample_training_rows(state)
    data = make_training_data(state, rows, _label_rows(state, rows), initial_fit)
    result = fit_learner(get_parameters(state, n_clusters="auto", resolution=0), data)
    group_indices = {state.names[group]: group for group in state.nonempty_groups}
    groups = [group_indices[name] for name in result.cluster_names]
    titles = compute_group_titles(state)
    # The accuracies, suspects and questions would treat the model's own predictions as supervision.
    diagnostics = replace(
        state.get_accuracy_diagnostics(groups),
        cluster_nearest=result.guided_diagnostics.cluster_nearest,
        wild_rows=result.guided_diagnostics.wild_rows,
        used_profiles=result.guided_diagnostics.used_profiles,
    )
    model_input, memberships = MetricSpace(state.space.batches, result).model_input, None
    if state.is_multi_label:
        memberships = compute_memberships(result, state.space.cells, model_input)
    result = replace(
        result,
        labels=result.predict(model_input)
        if memberships is None
        else find_top_clusters(memberships),
        memberships=memberships,
        row_batches=state.space.row_batches,
        cluster_titles=[titles[group] for group in groups],
        column_names=initial_fit.column_names,
        diagnostics=diagnostics.reindex_rows(rows),
        questions=None,
    )
    return add_group_hierarchy(state, result, groups)


def _sample_training_rows(state: State) -> IndexArray:
    rate = _MODEL_SAMPLE_SIZE / state.space.n_rows
    rows = np.flatnonzero(state.assignments["pin_level"] * (state.group_indices != EXCLUDED))
    for group in state.nonempty_groups:
        # Sampling by the most probable group gives every row of a multi-label review one chance.
        members = np.flatnonzero(state.group_indices == group)
        rows = np.r_[rows, sample_rows(members, int(len(members) * rate))]
        rows = np.r_[rows, sample_rows(state.get_members(group), _MIN_MODEL_ROWS_PER_GROUP)]
    return np.unique(rows)


def _label_rows(state: State, rows: IndexArray) -> Supervision:
    if not state.is_multi_label:
        return Supervision.read(len(rows), ResolvedLabels(state.names[state.group_indices[rows]]))
    names = [frozenset(state.names[groups]) for groups in state.list_row_groups(rows)]
    return Supervision.read(len(rows)).add_label_sets(
        LabelSets(len(rows), np.arange(len(rows)), names)
    )
