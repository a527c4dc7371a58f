"""The embeddings of --vectors, in the order of the table's rows."""

from pathlib import Path

import numpy as np
import polars as pl

from .._utils.formatting import format_list
from ..io.reading import open_table, read_matrix
from ..io.supervision_files import RowNames
from ..io.table import Table
from ..parsing.frame_adapter import Frame, LazyColumns
from ..parsing.normalization import as_text, find_columns
from ..parsing.type_inference import ColumnParser, get_column_kind
from ..preprocessing.encoders import to_numeric_matrix
from .config import Config

VECTORS_COLUMN = "(vectors)"


def append_vectors(table: Table, config: Config) -> LazyColumns:
    """Return the table's parsable columns, with the --vectors embeddings appended."""
    if (path := config.data.vectors) is None:
        return table.parsable_columns
    cells = table.data_grid
    if VECTORS_COLUMN in cells.names:
        raise ValueError(
            f"the table has a column named {VECTORS_COLUMN}; rename it to use --vectors"
        )
    matrix = (
        read_matrix(path)
        if path.suffix.lower() == ".npy"
        else _read_vectors_by_id(path, cells, config.data.id or table.index_column, config)
    )
    if len(matrix) != cells.n_rows:
        raise ValueError(
            f"{path} has {len(matrix):,} vectors, but the table has {cells.n_rows:,} rows; "
            f"save one for each row, in the table's order"
        )
    vectors = pl.Series(matrix)
    return LazyColumns(
        [*cells.names, VECTORS_COLUMN],
        lambda name: vectors if name == VECTORS_COLUMN else table.parsable_columns[name],
    )


def _read_vectors_by_id(
    path: Path, cells: Frame, id_column: str | None, config: Config
) -> np.ndarray:
    """Read the table of vectors at `path`, and join it to the rows of `cells` on `id_column`."""
    if id_column is None:
        raise ValueError(f"add --id COLUMN, to match the vectors in {path} with the table's rows")
    # Header detection would classify column names such as 0, 1 and 2 as data.
    table = open_table(path, header_row=1, encoding=config.reading.encoding)
    if table.annotated_data is not None:
        raise ValueError(f"--vectors cannot read {path}; save its embedding as a .npy file")
    [table_id_column] = find_columns([id_column], cells.names)
    try:
        [vectors_id_column] = find_columns([table_id_column], table.names)
        matrix = _extract_matrix(table, {vectors_id_column, *cells.names})
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    ids = cells.get_column(table_id_column)
    indices = RowNames(len(matrix), table.data_grid.get_column(vectors_id_column)).lookup_indices(
        ids
    )
    for problem, is_invalid in (
        ("no vector", indices.is_null()),
        ("more than one vector", indices == -1),
    ):
        if is_invalid.any():
            names = as_text(ids).fill_null("").filter(is_invalid).unique(maintain_order=True)
            raise ValueError(
                f"{path} has {problem} for {format_list(names)} in column {table_id_column!r}"
            )
    matrix = matrix.take(indices.to_numpy(), axis=0)
    if (has_missing := np.isnan(matrix).any(axis=1)).any():
        raise ValueError(
            f"{path} has a gap in the vector of {format_list(as_text(ids).filter(has_missing))}"
        )
    return matrix


def _extract_matrix(table: Table, excluded_names: set[str]) -> np.ndarray:
    """Return the only vector column, or else all the columns not in `excluded_names`."""
    parser = ColumnParser(table.parsable_columns, defaults=table.default_parse_options)
    # pandas writes its index with an empty header or as __index_level_N__.
    values = {
        name: parser.parse(name)
        for name, header in zip(table.names, table.header, strict=True)
        if name not in excluded_names and header and not header.startswith("__index_level_")
    }
    vector_columns = [
        name for name, column in values.items() if get_column_kind(column) == "vector"
    ]
    if len(vector_columns) == 1:
        return to_numeric_matrix(vector_columns[0], values[vector_columns[0]])
    non_numeric_columns = [
        name for name, column in values.items() if get_column_kind(column) != "number"
    ]
    if non_numeric_columns or not values:
        raise ValueError(
            f"beside the id, give one column of lists, or just columns of numbers; it has "
            f"{format_list(non_numeric_columns) or 'none that the table lacks'}"
        )
    return np.hstack([to_numeric_matrix(name, column) for name, column in values.items()])
