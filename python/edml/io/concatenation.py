"""Concatenation of tables from different files, with each cell written as its own table's is."""

import io
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from ..parsing.normalization import as_text
from .json_records import JSON_LINES_SUFFIXES, Record
from .table import Table
from .table_operations import Column, get_number_formats, replace_columns, split_columns
from .writing import (
    DELIMITED_SUFFIXES,
    format_like_delimited,
    to_numbers_if_lossless,
    to_scalar_column,
    uses_decimal_comma,
    write_table,
)


def concatenate_frames(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Stack `frames` by column name, in types that change no value. Absent cells are null."""
    if len(frames) == 1:
        return frames[0]
    columns = [frame.to_dict() for frame in frames]
    names = dict.fromkeys(chain.from_iterable(columns))
    return pl.DataFrame(
        {
            name: _concatenate_series(
                [
                    part.get(name, pl.Series().clear(frame.height))
                    for part, frame in zip(columns, frames, strict=True)
                ]
            )
            for name in names
        }
    )


def concatenate_tables(tables: Sequence[Table], suffix: str) -> Table:
    """Stack `tables` by column name, for output to a file with the lower-case `suffix`."""
    first = tables[0]
    if len(tables) == 1:
        return first
    is_delimited = suffix in DELIMITED_SUFFIXES
    parts = [split_columns(table) for table in tables]
    columns = {}
    for name in dict.fromkeys(chain.from_iterable(parts)):
        index = next(index for index, part in enumerate(parts) if name in part)
        header, header_cells = parts[index][name].header, parts[index][name].header_cells
        segments = [
            part.get(name) or Column(pl.Series().clear(table.grid.n_rows), "", ())
            for part, table in zip(parts, tables, strict=True)
        ]
        if is_delimited:
            texts = [
                format_like_delimited(segment.cells, table, first)
                for segment, table in zip(segments, tables, strict=True)
            ]
            column = Column(pl.concat(texts), "", ())
            header_cells = (*format_like_delimited(pl.Series(header_cells), tables[index], first),)
        else:
            column = _concatenate_typed_cells(segments, tables, suffix == ".xlsx")
        columns[name] = replace(column, header=header, header_cells=header_cells)
    has_records = [bool(table.load_records) for table in tables]
    keeps_records = all(has_records) or (any(has_records) and suffix in JSON_LINES_SUFFIXES)
    return replace(
        replace_columns(first, columns),
        non_data_rows=np.flatnonzero(~np.concatenate([table.is_data for table in tables])).tolist(),
        separator=(first.separator or ",") if is_delimited and not keeps_records else None,
        annotated_data=None,
        load_records=_concatenate_records(tables) if keeps_records else None,
    )


def append_columns(table: Table, other: Table) -> Table:
    """Return `table` with the further columns of `other`, which has the same rows."""
    columns = split_columns(table)
    for name, column in split_columns(other).items():
        if table.separator and name not in columns:
            column = replace(column, cells=format_like_delimited(column.cells, other, table))
        columns.setdefault(name, column)
    return replace_columns(table, columns)


def _concatenate_typed_cells(
    segments: list[Column], tables: Sequence[Table], is_workbook: bool
) -> Column:
    """Concatenate one column. Text from a file without types takes that of the earlier cells."""
    typed_segments: list[Column] = []
    for segment, table in zip(segments, tables, strict=True):
        dtypes = (earlier.cells.dtype for earlier in typed_segments if earlier.cells.count())
        typed_segments.append(_parse_segment(segment, table, next(dtypes, None)))
    has_text = any(item.cells.dtype == pl.String and item.cells.count() for item in typed_segments)
    # Text is built from the original cells, so that 1.50 does not become 1.5.
    cells = _concatenate_series(
        [segment.cells for segment in (segments if has_text else typed_segments)], not has_text
    )
    if not is_workbook:
        return Column(cells, "", ())
    values = chain.from_iterable(
        to_scalar_column(segment.cells) if segment.typed_cells is None else segment.typed_cells
        for segment in typed_segments
    )
    number_formats = np.concatenate([get_number_formats(segment) for segment in typed_segments])
    return Column(cells, "", (), np.fromiter(values, object, len(cells)), number_formats)


def _parse_segment(segment: Column, table: Table, earlier_dtype: pl.DataType | None) -> Column:
    """Convert delimited text to numbers or booleans, and it or JSON text to dates, if lossless."""
    text = segment.cells
    if text.dtype != pl.String or not (table.separator or table.load_records):
        return segment
    values = None
    if earlier_dtype == pl.Date:
        values = text.str.to_date("%Y-%m-%d", strict=False)
    elif earlier_dtype == pl.Datetime:
        values = text.str.replace("T", " ").str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
    elif earlier_dtype == pl.Boolean and table.separator:
        booleans = {"true": True, "false": False}
        values = text.str.to_lowercase().replace_strict(booleans, default=None)
    if values is not None:
        return Column(values, "", ()) if values.count() == text.count() else segment
    if not table.separator or earlier_dtype == pl.String:
        return segment
    if earlier_dtype is not None and uses_decimal_comma(table):
        text = text.str.replace_many([",", "."], [".", ","])
    numbers, formats = to_numbers_if_lossless(text)
    number_formats = np.full(len(numbers), next(iter(formats)), object)
    return segment if numbers is text else Column(numbers, "", (), None, number_formats)


def _concatenate_series(parts: list[pl.Series], can_parse_text: bool = True) -> pl.Series:
    """Concatenate in the first dtype of `parts` that holds every value, or else as text."""
    parts = [part.alias("") for part in parts]
    dtypes = [part.dtype for part in parts if part.count()] or [parts[0].dtype]
    for dtype in dict.fromkeys(dtypes):
        converted = [_cast_losslessly(part, dtype, can_parse_text) for part in parts]
        if all(part is not None for part in converted):
            return pl.concat([part for part in converted if part is not None])
    return pl.concat([as_text(part) for part in parts])


def _cast_losslessly(cells: pl.Series, dtype: pl.DataType, can_parse: bool) -> pl.Series | None:
    if cells.dtype == dtype:
        return cells
    if not cells.count():
        return pl.Series(dtype=dtype).clear(len(cells))
    if dtype.is_numeric() and (
        cells.dtype.is_numeric() or (can_parse and cells.dtype == pl.String)
    ):
        # Through text, so that the Float32 0.1 does not become 0.10000000149.
        text = as_text(cells)
        numbers = text.cast(dtype, strict=False)
        return numbers if as_text(numbers).equals(text) else None
    if dtype == pl.Datetime and cells.dtype in (pl.Date, pl.Datetime):
        times = cells.cast(dtype, strict=False)
        return times if times.cast(cells.dtype).equals(cells) else None
    return None


def _concatenate_records(tables: Sequence[Table]) -> Callable[[], list[Record]]:
    def load_records(table: Table) -> list[Record]:
        if table.load_records:
            return table.load_records()
        write_table(buffer := io.BytesIO(), JSON_LINES_SUFFIXES[0], table, pl.DataFrame())
        return list(map(json.loads, buffer.getvalue().splitlines()))

    return lambda: list(chain.from_iterable(map(load_records, tables)))
