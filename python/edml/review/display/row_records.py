"""The text that the page displays for rows."""

from typing import Any

import polars as pl

from ..._utils.formatting import remove_control_characters, truncate_text
from ..._utils.typing import IndexArray
from ...parsing.normalization import as_text
from ..history import EXCLUDED, PinLevel
from ..state import State
from .column_catalog import get_catalog
from .marker_genes import MarkerGenes, format_expressed_markers

_MAX_CELL_LENGTH, _EXCERPT_CELLS = 1000, 4


def make_row_records(
    state: State, rows: IndexArray, markers: MarkerGenes | None = None
) -> list[dict[str, Any]]:
    """Return a display record for each row. A listed column's key is its index, as text."""
    fields = {
        "position": rows.tolist(),
        "name": _format_lines(state.row_names.get_names(rows)),
        "group": _format_lines(pl.Series(_join_group_names(state, rows), dtype=pl.String)),
        "confidence": [
            ""
            if group == EXCLUDED
            else "yours"
            if pin_level == PinLevel.LABELED and confidence == 1
            else f"{confidence:.0%}"
            for group, confidence, pin_level in state.assignments[rows].tolist()
        ],
    }
    if markers:
        genes = format_expressed_markers(state, rows, markers)
        fields["markers"] = list(map(remove_control_characters, genes))
    for index, name in enumerate(get_catalog(state).listed_names):
        fields[str(index)] = _format_lines(state.space.cells.get_column(name).gather(rows))
    return [dict(zip(fields, values, strict=True)) for values in zip(*fields.values(), strict=True)]


def make_excerpts(state: State, rows: IndexArray, markers: MarkerGenes) -> list[str]:
    """Return each row's marker genes and first few listed cells, joined into one line."""
    fields = ["markers", *map(str, range(_EXCERPT_CELLS))]
    return [
        " · ".join(filter(None, map(record.get, fields)))
        for record in make_row_records(state, rows, markers)
    ]


def format_full_cell(state: State, row: int, name: str) -> str:
    """Return the cell of `row` in the column `name`, untruncated and with its line breaks."""
    [text] = _format_cells(state.space.cells.get_column(name).gather([row]))
    return "\n".join(map(remove_control_characters, text.splitlines()))


def _join_group_names(state: State, rows: IndexArray) -> list[str | None]:
    top_names = state.names[state.group_indices[rows]]
    return [
        "; ".join(state.names[groups]) if len(groups) > 1 else name
        for groups, name in zip(state.list_row_groups(rows), top_names, strict=True)
    ]


def _format_lines(cells: pl.Series) -> list[str]:
    return [
        remove_control_characters(truncate_text(text, _MAX_CELL_LENGTH))
        for text in _format_cells(cells)
    ]


def _format_cells(cells: pl.Series) -> list[str]:
    if cells.dtype.is_float():
        return ["" if cell is None else f"{cell:.7g}" for cell in cells.fill_nan(None)]
    return as_text(cells).fill_null("").str.replace(r" 00:00:00(\.0+)?$", "").to_list()
