"""Row and column operations on a `Table`, which keep its header, cell types and number formats."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import numpy as np
import polars as pl

from .._utils.typing import IndexArray
from .json_records import Record
from .table import Table


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a `Table`.

    Attributes:
        cells: The cells, including those of non-data rows.
        header: The column name as it was written.
        header_cells: Its cell in each header row.
        typed_cells: The original values, if `cells` is the text of values of several types.
        number_formats: Each cell's number format, or None if all have the default, 0.
    """

    cells: pl.Series
    header: str
    header_cells: tuple[str, ...]
    typed_cells: np.ndarray | None = None
    number_formats: np.ndarray | None = None


def split_columns(table: Table) -> dict[str, Column]:
    """Return the columns of `table` by name."""
    headers, number_formats = table.header or table.names, table.load_number_formats()
    return {
        cells.name: Column(
            cells.alias(""),  # Polars treats some names as patterns.
            headers[index],
            tuple(row[index] for row in table.header_rows or [headers]),
            table.mixed_type_cells.get(cells.name),
            number_formats[index] if len(number_formats) and any(number_formats[index]) else None,
        )
        for index, cells in enumerate(table.cells)
    }


def replace_columns(table: Table, columns: Mapping[str, Column]) -> Table:
    """Return `table` with `columns`, and without the JSON records that the old columns had."""
    values = columns.values()
    header_rows = zip_longest(*(column.header_cells for column in values), fillvalue="")
    cells = {name: column.cells for name, column in columns.items()}
    return replace(
        table,
        storage=pl.DataFrame(cells) if cells else pl.DataFrame(height=table.grid.n_rows),
        header=[column.header for column in values],
        header_rows=list(map(list, header_rows)),
        mixed_type_cells={
            name: column.typed_cells
            for name, column in columns.items()
            if column.typed_cells is not None
        },
        load_number_formats=lambda: [get_number_formats(column) for column in values],
        load_records=None,
    )


def get_number_formats(column: Column) -> np.ndarray:
    """Return the number format of each cell of `column`."""
    default_formats = np.broadcast_to(np.array(0, object), len(column.cells))
    return default_formats if column.number_formats is None else column.number_formats


def take_rows(table: Table, rows: IndexArray) -> Table:
    """Return the rows at the indices `rows` of `table.cells`."""
    if np.array_equal(rows, np.arange(table.grid.n_rows)):
        return table

    def take(values: Any) -> Any:
        return None if values is None else values[rows]

    columns = {
        name: replace(
            column,
            cells=column.cells.gather(rows),
            typed_cells=take(column.typed_cells),
            number_formats=take(column.number_formats),
        )
        for name, column in split_columns(table).items()
    }
    load_records = table.load_records
    return replace(
        replace_columns(table, columns),
        non_data_rows=np.flatnonzero(~table.is_data[rows]).tolist(),
        annotated_data=take(table.annotated_data),
        load_records=load_records and (lambda: [*map(load_records().__getitem__, rows)]),
    )


def select_columns(table: Table, names: Collection[str]) -> Table:
    """Return only the columns `names`, also in the JSON records."""
    columns = {name: column for name, column in split_columns(table).items() if name in names}
    load_records, paths = table.load_records, {column.header for column in columns.values()}
    parents = {path[:index] for path in paths for index, char in enumerate(path) if char == "."}

    def select_keys(record: Record, prefix: str = "") -> Record:
        return {
            key: select_keys(value, f"{prefix}{key}.")
            if prefix + key not in paths and isinstance(value, dict)
            else value
            for key, value in record.items()
            if prefix + key in paths or (prefix + key in parents and isinstance(value, dict | None))
        }

    return replace(
        replace_columns(table, columns),
        load_records=load_records and (lambda: list(map(select_keys, load_records()))),
    )


def rename_columns(table: Table, new_names: Mapping[str, str]) -> Table:
    """Return `table` with the columns that are keys of `new_names` renamed."""
    if all(new_names.get(name, name) == name for name in table.names):
        return table
    columns = {}
    for name, column in split_columns(table).items():
        if (new_name := new_names.get(name, name)) != name:
            column = replace(column, header=new_name, header_cells=(new_name,))
        columns[new_name] = column
    index_column = table.index_column and new_names.get(table.index_column, table.index_column)
    return replace(replace_columns(table, columns), index_column=index_column)
