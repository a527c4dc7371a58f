"""Conversion between the user's rows and a `Batch`."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import polars as pl

from ..._utils.matrices import is_anndata, is_sparse
from ..._utils.typing import FloatMatrix, IndexArray
from ...fitting.batches import RowBatches
from ...fitting.encoding import encode_features
from ...fitting.fit_result import FitResult
from ...io.concatenation import concatenate_frames
from ...io.h5ad import list_optional_elements, make_obs_table
from ...io.table import Table
from ...io.table_format import TableFormat
from ...io.table_operations import select_columns, take_rows
from ...parsing.frame_adapter import Frame, convert_pandas_cells, is_frame
from ...parsing.normalization import as_text
from ...report.page import matrix_to_frame
from ...report.sections import MAX_INTERPRETABLE_COLUMNS
from ..origin import Batch, Omissions, Source


def encode_owned_features(fit_result: FitResult, X: Any) -> FloatMatrix:
    """Return the uncorrected features of `X`, never as a view, as the caller can mutate `X`."""
    features = encode_features(fit_result, X)
    owns_data = features is not X and not is_sparse(features) and features.flags.owndata
    return features if owns_data and is_frame(X) else features.copy()


def to_table(X: Any, table: Any, features: FloatMatrix | None) -> Table:
    """Return the cells to display. A sparse or wide array has none. A frame needs no `features`."""
    row_count = len(X) if features is None else features.shape[0]
    if table is None and is_anndata(X):
        return make_obs_table(X)
    if table is None and features is not None and not is_frame(X):
        is_narrow = not is_sparse(features) and features.shape[1] <= MAX_INTERPRETABLE_COLUMNS
        return Table(matrix_to_frame(features) if is_narrow else pl.DataFrame(height=row_count), [])
    if not isinstance(table, Table):
        table = _convert_frame(Frame(X if table is None else table))
    cells: Table = table
    if cells.data_grid.n_rows != row_count:
        raise ValueError(f"table has {cells.data_grid.n_rows:,} rows, but X has {row_count:,}")
    return cells


def make_batch(
    table: Table,
    omitted_columns: Collection[str | None],
    features: FloatMatrix,
    row_batches: RowBatches | None,
    source: Source | None,
    rows: IndexArray | None = None,
) -> Batch:
    """Return the batch of the data rows of `table`, or of those at the indices `rows`."""
    data_rows, non_data_row_count = np.flatnonzero(table.is_data), len(table.non_data_rows)
    table = take_rows(table, data_rows if rows is None else data_rows[rows])
    stored = select_columns(table, {*table.names}.difference(omitted_columns))
    # These dtypes cannot be written to Parquet, or do not concatenate.
    text_dtypes = (pl.Object, pl.Categorical, pl.Enum)
    cells = {
        column.name: as_text(column) if column.dtype in text_dtypes else column
        for column in stored.cells
    }
    annotated_data, elements = table.annotated_data, []
    if annotated_data is not None:
        elements = list_optional_elements(annotated_data)
        if annotated_data.n_vars != features.shape[1]:
            elements.append("part of X")
        if source is not None:
            annotated_data = None
        elif annotated_data.is_view:
            annotated_data = annotated_data.copy()
    omitted = [name for name in table.names if name in omitted_columns]
    return Batch(
        pl.DataFrame(cells),
        features,
        row_batches,
        TableFormat.from_table(stored),
        Omissions(omitted, non_data_row_count, elements),
        source,
        annotated_data,
    )


def concatenate_cells(batches: Sequence[Batch]) -> pl.DataFrame:
    """Return the cells of all `batches`, with nulls in the columns that a batch lacks."""
    return concatenate_frames(
        [
            batch.cells if batch.cells.width else pl.DataFrame(height=batch.n_rows)
            for batch in batches
        ]
    )


def list_batch_rows(batches: Sequence[Batch]) -> list[IndexArray]:
    """Return the row indices of each of `batches`."""
    ends = np.cumsum([batch.n_rows for batch in batches])
    return np.split(np.arange(ends[-1]), ends[:-1])


def _convert_frame(frame: Frame) -> Table:
    is_pandas = hasattr(frame.native, "iloc")
    columns = {
        name: convert_pandas_cells(frame.native.iloc[:, index])
        if is_pandas
        else frame.get_column(name)
        for index, name in enumerate(frame.names)
    }
    return Table(pl.DataFrame(columns or None, height=frame.n_rows), [])
