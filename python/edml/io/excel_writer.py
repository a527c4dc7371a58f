"""The writer for .xlsx files. It keeps each cell's type, and never writes text as a formula."""

import math
import tempfile
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from functools import cache
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

import polars as pl

from .._utils.formatting import format_list
from ..parsing.normalization import as_text
from .excel_reader import format_cell

_MAX_ROWS, _MAX_COLUMNS, _MAX_CHARACTERS = 1_048_576, 16_384, 32_767
_DATE_FORMAT, _TIME_FORMAT = "yyyy-mm-dd", "hh:mm:ss"
_TEMPORAL_FORMATS = {
    date: _DATE_FORMAT,
    datetime: f"{_DATE_FORMAT} {_TIME_FORMAT}",
    time: _TIME_FORMAT,
    timedelta: "[h]:mm:ss",
}


class SheetColumn(NamedTuple):
    """A column's header cells, its other cells, and their number formats (0 for the default)."""

    header_cells: tuple[str, ...]
    cells: Any
    formats: Iterable[str | int]


def check_sheet_limits(cells: pl.DataFrame, header_row_count: int = 1) -> None:
    """Raise ValueError if `cells`, with two result columns added, exceeds Excel's limits."""
    if cells.height + header_row_count > _MAX_ROWS or cells.width + 2 > _MAX_COLUMNS:
        raise ValueError("the table is larger than an Excel sheet; write .csv or .parquet")
    for column in cells:
        if column.dtype.is_numeric() or column.dtype.is_temporal():
            continue
        text = as_text(column).str  # Excel counts UTF-16 code units.
        if (text.len_chars() + text.count_matches(r"[^\x00-\uffff]") > _MAX_CHARACTERS).any():
            name = format_list([column.name])
            raise ValueError(f"column {name} has text too long for Excel; write .csv or .parquet")


def write_workbook(file: BinaryIO, columns: list[SheetColumn]) -> None:
    """Write a workbook of one sheet."""
    import xlsxwriter

    # XlsxWriter spools the cells to temporary files, and removes them only on success.
    with tempfile.TemporaryDirectory(prefix="edml-") as spool_directory:
        options = {"constant_memory": True, "remove_timezone": True, "tmpdir": spool_directory}
        workbook = xlsxwriter.Workbook(file, options | {"use_zip64": True})
        _write_sheet(workbook, columns)
        try:
            workbook.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


def _write_sheet(workbook: Any, columns: list[SheetColumn]) -> None:
    sheet = workbook.add_worksheet()
    get_format = cache(
        lambda number_format: (
            workbook.add_format({"num_format": number_format}) if number_format else None
        )
    )
    header_rows = [
        [cell or None for cell in row]
        for row in zip(*(column.header_cells for column in columns), strict=True)
    ]
    sheet.freeze_panes(len(header_rows), 0)
    sheet.set_row(0, None, workbook.add_format({"bold": True}))
    for column_index, column in enumerate(columns):
        widths = [
            len(format_cell(cell) or "") for cell in [*column.header_cells, *column.cells[:50]]
        ]
        sheet.set_column(column_index, column_index, min(40, 3 + max(6, *widths)))
    formats = zip(
        *(chain([0] * len(header_rows), column.formats) for column in columns), strict=False
    )
    for row_index, cells in enumerate(chain(header_rows, _iter_rows(columns))):
        for column_index, (cell, number_format) in enumerate(
            zip(cells, next(formats), strict=True)
        ):
            # Dispatch by type, because `sheet.write` would turn "=..." into a formula.
            cell_type = type(cell)
            if (cell_type is float and math.isfinite(cell)) or (
                cell_type is int and abs(cell) < 10**15
            ):
                sheet.write_number(row_index, column_index, cell, get_format(number_format))
            elif cell_type is bool:
                sheet.write_boolean(row_index, column_index, cell)
            elif cell_type in _TEMPORAL_FORMATS and getattr(cell, "year", 1900) >= 1900:
                sheet.write_datetime(
                    row_index,
                    column_index,
                    cell,
                    get_format(number_format or _TEMPORAL_FORMATS[cell_type]),
                )
            elif cell_type is str and cell.startswith("<r>"):
                # `write_string` would treat this text as raw XML.
                sheet.write_rich_string(row_index, column_index, cell[0], cell[1], cell[2:])
            elif cell is not None:
                sheet.write_string(row_index, column_index, format_cell(cell))


def _iter_rows(columns: list[SheetColumn]) -> Iterator[tuple[Any, ...]]:
    return zip(*(column.cells for column in columns), strict=True)
