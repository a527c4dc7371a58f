"""The report on a review's current groups."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from .._utils.typing import FloatMatrix
from ..explain.run import Run
from ..fitting.fit_result import FitResult
from ..fitting.multi_label.membership import find_top_clusters
from ..io.supervision_files import RowNames
from ..parsing.frame_adapter import Frame
from ..preprocessing.recipe import ColumnRecipe
from ..report.page import matrix_to_frame, write_page
from .history import EXCLUDED, PinLevel
from .state import State
from .tables.export import get_stored_cells
from .titles import add_group_hierarchy, compute_group_titles


def write_report(state: State, result: FitResult, path: Path) -> None:
    """Write the report on the current groups, to which `result` was fitted."""
    rows = np.flatnonzero(state.group_indices != EXCLUDED)
    features, cells = state.space.features[rows], get_stored_cells(state)[rows]
    recipe, values = _get_recipe_and_values(result, features, cells)
    if result.recipe is None and result.column_names:
        # The columns of an AnnData's `obs` are displayed, but are not features.
        values = {name: cells[name] for name in state.origin.display_columns} | values

    # The metric and the feature importances come from `result`, and the rest from `state`.
    groups = [group for group in state.nonempty_groups if group != state.no_group]
    row_batches = state.space.row_batches
    memberships = state.memberships[rows][:, groups].astype(float) if state.is_multi_label else None
    clusters = np.searchsorted(groups, state.group_indices[rows]).astype(np.int32)
    reviewed_result = replace(
        result,
        recipe=None,
        column_names=None,
        labels=clusters if memberships is None else find_top_clusters(memberships),
        memberships=memberships,
        row_batches=row_batches and row_batches.take_rows(rows),
        cluster_names=state.names[groups].tolist(),
        cluster_titles=np.array(compute_group_titles(state))[groups].tolist(),
        diagnostics=replace(
            state.get_accuracy_diagnostics(groups),
            used_profiles=result.guided_diagnostics.used_profiles,
        ),
        questions=None,
    )
    is_labeled = state.assignments["pin_level"][rows] == PinLevel.LABELED
    labels = pl.Series(dtype=pl.String).clear(len(rows))
    if is_labeled.any():
        labels.scatter(
            np.flatnonzero(is_labeled), state.format_row_groups(rows[is_labeled]).tolist()
        )
    must_link_count = sum(state.constraints.values())
    ids = state.row_names.ids
    run = Run(
        add_group_hierarchy(state, reviewed_result, groups, rows),
        features,
        recipe,
        values,
        Frame(cells),
        set(cells.columns) - set(state.origin.display_columns),
        RowNames(len(rows), None if ids is None else ids.gather(rows), rows),
        labels,
        (must_link_count, len(state.constraints) - must_link_count, 0),
        None,
        state.origin.title,
    )
    write_page(path, run, edits=[step.summary for step in state.steps[1:]])


def _get_recipe_and_values(
    result: FitResult, features: FloatMatrix, cells: pl.DataFrame
) -> tuple[ColumnRecipe, dict[str, pl.Series]]:
    """Return the recipe and its columns' values, using `features` for unstored columns."""
    recipe = result.recipe
    if recipe is None:
        frame = matrix_to_frame(features, result)
        return ColumnRecipe.learn(frame, columns=frame.columns), frame.to_dict()
    values: dict[str, pl.Series] = {}
    for encoder, columns in recipe.feature_slices:
        if encoder.name in cells.columns:
            values |= replace(recipe, encoders=[encoder]).parse_frame(cells)[0]
        elif encoder.kind in ("number", "date", "vector"):
            block = features[:, columns]
            values[encoder.name] = pl.Series(block if encoder.kind == "vector" else block[:, 0])
        else:
            values[encoder.name] = pl.Series(dtype=pl.String).clear(len(cells))
    candidates = [encoder for encoder in recipe.candidates if encoder.name in cells.columns]
    values |= replace(recipe, encoders=candidates).parse_frame(cells)[0]
    return replace(recipe, candidates=candidates), values
