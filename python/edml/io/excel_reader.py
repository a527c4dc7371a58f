"""The reader for Excel and OpenDocument workbooks."""

from collections.abc import Callable, Iterable
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import python_calamine as calamine
from python_calamine import CellError

from .._utils.formatting import format_list
from ..parsing.numbers import downcast_to_integers
from ..parsing.type_inference import ColumnParser, ParseOptions, get_column_kind
from .number_formats import read_number_formats


def read_sheet(path: Path, name: str | None) -> tuple[np.ndarray, Callable[..., Any], list[str]]:
    """Read the sheet `name`, or by default the first visible sheet that is not a cover page.

    A cover page has less than a quarter of the cells of the largest visible sheet.

    Returns:
        The cells, `read_number_formats` bound to the sheet, and warnings.
    """
    try:
        with path.open("rb") as file:
            workbook = calamine.CalamineWorkbook.from_filelike(file)
        visible_names = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet
            and sheet.visible == calamine.SheetVisibleEnum.Visible
        ]
        sheets = [
            workbook.get_sheet_by_name(sheet_name, load_merged_cells=False)
            for sheet_name in (visible_names if name is None else [name])
        ]
    except calamine.WorksheetNotFound:
        names = format_list(workbook.sheet_names, 12)
        raise ValueError(f"{path} has no sheet {name!r}; its sheets are {names}") from None
    except calamine.PasswordError:
        raise ValueError(f"{path} has a password; save a copy without one") from None
    except calamine.CalamineError as error:
        if "limit exceeded" in str(error):
            raise ValueError(
                f"{path} has too large a sheet ({error}); delete any stray cell far from the table"
            ) from None
        raise ValueError(
            f"{path} is not a workbook that can be read ({error}). If it is text, rename it to "
            f".csv; otherwise open it and save it again"
        ) from None
    sizes = {sheet.name: sheet.height * sheet.width for sheet in sheets if sheet.height}
    if not sizes:
        raise ValueError(f"{path} is empty")
    min_size = max(sizes.values()) / 4
    selected = next(sheet for sheet in sheets if sizes.get(sheet.name, 0) >= min_size)
    other_names = format_list(sheet_name for sheet_name in sizes if sheet_name != selected.name)
    messages = [
        f"Read the sheet {selected.name!r}, and not {other_names} (`sheet=` picks another)."
    ]
    rows = selected.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    grid = np.array(rows, object)
    return (
        grid,
        partial(read_number_formats, path, selected.name, grid.shape),
        messages if other_names else [],
    )


def to_series(cells: np.ndarray, padding_formats: np.ndarray) -> pl.Series:
    """Return `cells` as a series of their common type, or as text if they have none.

    An integer whose entry in `padding_formats` is a format such as 00000 becomes zero-padded text.
    """
    values = cells.tolist()
    for index in np.flatnonzero(padding_formats):
        if type(values[index]) in (int, float) and values[index] % 1 == 0:
            values[index] = f"{values[index]:0{len(padding_formats[index])}.0f}"
    types = set(map(type, values)) - {type(None)}
    if types and types <= {int, float}:
        return downcast_to_integers(pl.Series(values, dtype=pl.Float64))
    if types == {date, datetime}:
        return pl.Series(values, dtype=pl.Datetime("us"), strict=False)
    return (
        pl.Series(values) if len(types) == 1 and CellError not in types else to_text_series(values)
    )


def to_locale_independent_text(cells: np.ndarray) -> pl.Series | None:
    """Return mixed `cells` as text, with typed fractions written without a decimal mark (1125e-3).

    Return None if there are no typed fractions, or if the column does not parse as numbers.
    """
    fraction_indices = [
        index for index, cell in enumerate(cells) if isinstance(cell, float) and cell % 1
    ]
    if not fraction_indices:
        return None
    decimals = (Decimal(repr(cell)).as_tuple() for cell in cells[fraction_indices])
    reformatted = [
        f"{Decimal((sign, digits, 0))}e{exponent}" for sign, digits, exponent in decimals
    ]
    text = to_text_series(cells).scatter(fraction_indices, reformatted)
    values = ColumnParser({"": text}, ParseOptions(".", True)).parse("")
    return text if get_column_kind(values) == "number" else None


def to_text_series(cells: Iterable[Any]) -> pl.Series:
    """Return cells as the text that a spreadsheet would show, at full precision."""
    return pl.Series([format_cell(cell) for cell in cells], dtype=pl.String)


def format_cell(cell: Any) -> str | None:
    """Return one cell as text, or None if it is empty."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, CellError):
        return cell.value
    return None if cell is None else str(cell)
