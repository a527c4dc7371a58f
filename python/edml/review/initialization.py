"""Construction of a review's first step from the user's data."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from .._utils.matrices import is_anndata
from ..explain.privacy import find_free_text_columns, find_hidden_columns
from ..fitting.batches import REASON_BATCH, RowBatches
from ..fitting.encoding import correct_batches
from ..fitting.fit_result import FitResult
from ..fitting.obs_columns import demote_obs_columns, make_display_frame
from ..fitting.supervision import Supervision
from ..io.table import Table
from ..parsing.frame_adapter import Frame
from ..parsing.normalization import find_columns
from ..preprocessing.column_inference import REASON_LABELS
from ..preprocessing.recipe import ColumnRecipe
from .history import Step
from .initial_groups import make_initial_groups
from .origin import Origin, Source
from .tables.batches import encode_owned_features, make_batch, to_table
from .tables.supplied_labels import find_label_column

_IGNORED_REASONS = ("ignored", "not chosen", "an earlier result")
_MAX_DISPLAY_COLUMNS = 30


def make_initial_step(
    fit_result: FitResult,
    X: Any,
    supervision: dict[str, Any],
    table: Any = None,
    id_column: str | None = None,
    excluded: set[str] | None = None,
    title: str = "",
    source: Source | None = None,
    table_recipe: ColumnRecipe | None = None,
    label_column: str | None = None,
) -> Step:
    """Return the step that initialises a review from a fit.

    Args:
        fit_result: The fit to `X` and `supervision`.
        X: The data.
        supervision: The labels, pairs and known groups, as keyword arguments of `fit`.
        table: The cells to display and export, as a frame or `Table`, if not those of `X`.
        id_column: The column of row identifiers.
        excluded: The columns that must not be displayed. By default, from the recipe.
        title: The table's name.
        source: The input file.
        table_recipe: Selects the columns of `table` to display, if the fit has no recipe.
        label_column: The column of labels. By default, the one that `y` was copied from.
    """
    features = encode_owned_features(fit_result, X)
    cells_are_features = table is None and not is_anndata(X)
    table = to_table(X, table, features)
    if id_column is not None:
        [id_column] = find_columns([id_column], table.names)
    elif table.index_column and _are_ids(table.data_grid.get_column(table.index_column)):
        id_column = table.index_column
    recipe = fit_result.recipe or table_recipe
    if recipe is None and table.index_column:
        recipe = _learn_obs_recipe(table, supervision["y"], fit_result.row_batches)
    if excluded is None:
        excluded = find_hidden_columns(recipe) if recipe else set()
    omitted = _find_omitted_columns(table, recipe, excluded) - {id_column, table.index_column}
    batch = make_batch(table, omitted, features, fit_result.row_batches, source)
    display_columns = _select_display_columns(
        fit_result, recipe, batch.cells, {*excluded, id_column or ""}, cells_are_features
    )

    parsed = Supervision.read(
        features.shape[0], **supervision, multi_label=fit_result.is_multi_label
    )
    known_groups = [
        np.c_[rows, np.full(len(rows), index)] for index, rows in enumerate(parsed.known_groups)
    ]
    constraints = {
        "must_link": parsed.must_link,
        "cannot_link": parsed.cannot_link,
        "known_groups": np.concatenate([np.empty((0, 2), np.int64), *known_groups]),
    }
    if label_column is None:
        label_column = find_label_column(table, recipe, supervision["y"], parsed)
    corrected = correct_batches(fit_result, features, fit_result.row_batches, emit_warnings=False)
    return replace(
        make_initial_groups(fit_result, corrected, parsed),
        batch=batch,
        origin=Origin(title, display_columns, id_column, source, constraints, label_column),
    )


def _are_ids(cell_names: pl.Series) -> bool:
    """Return True if `cell_names` are unique, and are not the default names "0", "1" and so on."""
    default_names = pl.int_range(len(cell_names), eager=True).cast(pl.String)
    return bool(cell_names.is_unique().all()) and not cell_names.equals(default_names)


def _learn_obs_recipe(table: Table, y: Any, row_batches: RowBatches | None) -> ColumnRecipe:
    """Return the recipe that selects the columns of `obs` to display."""
    reasons = {
        table.index_column: "an id",
        getattr(y, "name", None): REASON_LABELS,
        row_batches and row_batches.column: REASON_BATCH,
    }
    ignored = {name: reasons[name] for name in table.names if name in reasons}
    return demote_obs_columns(ColumnRecipe.learn(make_display_frame(table.data), ignore=ignored))


def _find_omitted_columns(
    table: Table, recipe: ColumnRecipe | None, excluded: set[str]
) -> set[str]:
    """Return the columns that the user excluded, and the vectors that the features hold."""
    if recipe is None:
        return set()
    vectors = {encoder.name for encoder in recipe.encoders if encoder.kind == "vector"}
    return {name for name in excluded if recipe.left_out.get(name) in _IGNORED_REASONS} | {
        name for name in vectors & {*table.names} if table.cells.schema[name].is_nested()
    }


def _select_display_columns(
    fit_result: FitResult,
    recipe: ColumnRecipe | None,
    cells: pl.DataFrame,
    hidden_columns: set[str],
    cells_are_features: bool,
) -> list[str]:
    """Return the used and the free-text columns of `cells`, most informative first."""
    names = cells.columns
    weights = dict(
        zip(recipe.columns if recipe else names, fit_result.feature_importances, strict=False)
    )
    used_columns = names if cells_are_features else []
    if recipe:
        used_columns = [encoder.name for encoder in recipe.encoders if encoder.name in names]
    used_columns = sorted(used_columns, key=lambda name: -weights[name])
    text_columns = find_free_text_columns(Frame(cells), {*hidden_columns, *used_columns})
    # With embeddings, the free text is probably what was embedded, so it is displayed first.
    is_embedding = len(used_columns) < (len(recipe.encoders) if recipe else 1)
    candidates = [encoder.name for encoder in recipe.candidates] if recipe else []
    used_columns += [name for name in candidates if name in names]
    if is_embedding:
        return (text_columns + used_columns)[:_MAX_DISPLAY_COLUMNS]
    return (used_columns[: _MAX_DISPLAY_COLUMNS - 2] + text_columns)[:_MAX_DISPLAY_COLUMNS]
