"""The rows that are offered to a review, with their columns matched to its own."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..._utils.matrices import is_anndata
from ..._utils.typing import FloatMatrix
from ...fitting.fit_result import FitResult
from ...io.table import Table
from ...io.table_operations import select_columns
from ...parsing.frame_adapter import Frame, is_frame
from ..origin import Source
from ..state import State
from .batches import encode_owned_features, to_table
from .columns import (
    check_column_mapping,
    check_required_columns,
    list_known_columns,
    rename_to_review_columns,
)


@dataclass(frozen=True, eq=False)
class NewRows:
    """Rows to add, some of which the review may have.

    Attributes:
        X: The model's input.
        table: The cells, under the review's column names.
        features: The features of `X`, or None for a frame, of which only new rows are encoded.
        y: Labels to use instead of the label column.
        label_column: A label column other than the review's.
        batch: The batch variable, as for `fit`.
        source: The file of `table`.
        ignore: New columns that must not be stored.
        is_resumed: Whether `table` must be a later version of one that the review has.
        warnings: Messages about the table, to issue if any row is new.
    """

    X: Any
    table: Table
    features: FloatMatrix | None
    y: Any = None
    label_column: str | None = None
    batch: Any = None
    source: Source | None = None
    ignore: Collection[str] = ()
    is_resumed: bool = False
    warnings: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        """The table's name in messages."""
        return Path(self.source.path).name if self.source else "the new table"


def read_new_rows(
    state: State,
    fit_result: FitResult,
    X: Any,
    table: Any,
    column_mapping: Mapping[str, str],
) -> NewRows:
    """Read the arguments of `Review.add`."""
    features = None if is_frame(X) else encode_owned_features(fit_result, X)
    is_array = table is None and features is not None and not is_anndata(X)
    if is_array and fit_result.recipe:
        table = pl.from_numpy(np.asarray(X, float), fit_result.recipe.columns, orient="row")
    cells = to_table(X, table, features)
    if not cells.data_grid.n_rows:
        raise ValueError("new_rows has no rows")
    if is_array:
        cells = select_columns(cells, list_known_columns(state))
    names = Frame(X).names if is_frame(X) else []
    check_column_mapping(state, list(dict.fromkeys(cells.names + names)), column_mapping)
    if any(name in column_mapping for name in names):
        frame = Frame(X)
        X = pl.DataFrame({column_mapping.get(name, name): frame.get_column(name) for name in names})
    if is_frame(X) and fit_result.recipe:
        required = [encoder.name for encoder in fit_result.recipe.encoders]
        check_required_columns(state, Frame(X).names, required)
    return NewRows(X, rename_to_review_columns(state, cells, column_mapping), features)
