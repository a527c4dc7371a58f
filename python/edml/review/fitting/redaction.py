"""Erases the excluded rows from a review's state, so that a model of it cannot disclose them."""

from dataclasses import replace

import numpy as np

from ..._utils.typing import FloatMatrix, IndexArray
from ...fitting.batches import RowBatches
from ...fitting.empty_rows import find_empty_rows
from ...fitting.fit_result import FitResult
from ...fitting.matrix_state import MatrixState, NonzeroRows
from ...fitting.supervision import Supervision
from ...preprocessing.recipe import ColumnRecipe
from ...preprocessing.row_restriction import restrict_recipe
from ..history import EXCLUDED, PinLevel, Step
from ..metric_space import MetricSpace
from ..origin import Batch
from ..state import State
from .final_model import fit_final_model


def fit_redacted_model(state: State, initial_fit: FitResult) -> FitResult:
    """Return `fit_final_model` of the included rows alone. `initial_fit` has the text encoder."""
    if state.nonempty_groups:  # Otherwise `fit_final_model` raises.
        state = _redact_excluded_rows(state, initial_fit)
        initial_fit = state.initial_fit
    return fit_final_model(state, initial_fit)


def _redact_excluded_rows(state: State, initial_fit: FitResult) -> State:
    """Return `state` with a recipe and statistics that come from the included rows alone.

    Each excluded row keeps its index, and holds a copy of an included row. The result's fits have
    not been repeated, so it is only valid as training data.
    """
    is_excluded = state.group_indices == EXCLUDED
    space, included = state.space, np.flatnonzero(~is_excluded)
    # Evenly spaced copies leave the distribution of the rows unchanged.
    copy_indices = np.cumsum(~is_excluded) - 1
    copy_indices[is_excluded] = np.linspace(0, len(included) - 1, is_excluded.sum()).astype(int)
    features, recipe = space.features[included], initial_fit.recipe
    if recipe is not None:
        recipe, features = _restrict_encoding(state, recipe, included)
    redacted_fit = replace(
        initial_fit,
        recipe=recipe,
        cluster_titles=[""] * initial_fit.cluster_count,
        matrix_state=_restrict_row_totals(initial_fit.matrix_state, features),
    )
    copied_rows = included[copy_indices]
    batch = Batch(
        space.cells[copied_rows] if space.cells.width else space.cells,
        features[copy_indices],
        space.row_batches and _drop_unused_names(space.row_batches.take_rows(copied_rows)),
    )
    # `State` identifies the initial fit by identity, to interpret its clusters.
    fit_result = redacted_fit if space.fit_result is state.initial_fit else space.fit_result
    steps = [_select_descriptor_columns(step, initial_fit.recipe, recipe) for step in state.steps]
    steps[0] = replace(steps[0], fit_result=redacted_fit)
    return replace(state, steps=tuple(steps), space=MetricSpace((batch,), fit_result))


def _restrict_encoding(
    state: State, recipe: ColumnRecipe, rows: IndexArray
) -> tuple[ColumnRecipe, FloatMatrix]:
    """Return the recipe of `rows` alone, and their features under it."""
    features, cells = state.space.features[rows], state.space.cells[rows]
    is_labeled = state.assignments["pin_level"][rows] == PinLevel.LABELED
    labels = np.where(is_labeled, state.group_indices[rows], np.nan)
    same_class_sets = Supervision.read(len(rows), labels).list_same_class_sets()
    new_recipe, new_features = restrict_recipe(recipe, features, cells, same_class_sets)
    new_features[find_empty_rows(features, recipe)] = new_recipe.missing_row_features
    return new_recipe, new_features


def _drop_unused_names(batches: RowBatches) -> RowBatches:
    used = np.unique(batches.indices[batches.indices >= 0])
    indices = np.where(batches.indices < 0, -1, np.searchsorted(used, batches.indices))
    names = [batches.names[index] for index in used]
    return replace(batches, names=names, indices=indices.astype(np.int32))


def _restrict_row_totals(state: MatrixState | None, features: FloatMatrix) -> MatrixState | None:
    """Return `state` with the range of the row totals of `features`."""
    if state is None or not state.max_total:
        return state
    totals = NonzeroRows(features).compute_totals(state.log_base)
    return (
        replace(state, min_total=float(totals.min()), max_total=float(totals.max()))
        if len(totals)
        else None
    )


def _select_descriptor_columns(
    step: Step, recipe: ColumnRecipe | None, new_recipe: ColumnRecipe | None
) -> Step:
    """Return `step` with its descriptors in the features of `new_recipe`."""
    if not step.descriptors or recipe is None or new_recipe is None:
        return step
    indices = {name: index for index, name in enumerate(recipe.feature_names)}
    # Index -1 selects an appended 0, for the other level of a binary category.
    columns = [indices.get(name, -1) for name in new_recipe.feature_names]
    return replace(
        step,
        descriptors={
            group: np.append(descriptor, np.float32(0))[columns]
            for group, descriptor in step.descriptors.items()
        },
    )
