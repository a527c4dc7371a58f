"""The grid of the listed rows, which fetches only the visible blocks, and its selection."""

from collections.abc import Callable
from typing import Any

import numpy as np
from nicegui import ui

from ..._utils.formatting import remove_control_characters
from ...parsing.normalization import as_text
from ..display.row_records import make_row_records
from .row_card import PROSE_LENGTH
from .row_details import open_row_details
from .session import Session
from .widgets import add_grid

_BLOCK_ROWS, _WIDTH_SAMPLE_ROWS = 50, 200
_KEY_HANDLER = {":suppressKeyboardEvent": "edml.handleRowKey"}


class RowGrid:
    """Calls `on_change` whenever the list or the selection has changed.

    Attributes:
        selected_rows: The selection. It is cleared whenever the list changes.
    """

    def __init__(self, session: Session, on_change: Callable[[], None]) -> None:
        self._session, self._on_change = session, on_change
        self.selected_rows = session.listed_rows[:0]
        self._displayed = (session.state, session.query)
        # Identifies the list, so that an event from an earlier one is not applied to it.
        self._version = 0
        self._grid = add_grid(_make_grid_options(session) | {"context": self._get_first_block()})
        ui.on("rows_requested", lambda event: self._send_block(**event.args))
        ui.on("rows_selected", lambda event: self._select_rows(**event.args))
        ui.on("row_opened", lambda event: self._open_row(event.args))
        session.listeners.append(self._refresh)

    def _refresh(self) -> None:
        session, (state, query) = self._session, self._displayed
        if (state, query) == (session.state, session.query):
            return
        self._displayed, self.selected_rows = (
            (session.state, session.query),
            session.listed_rows[:0],
        )
        self._version += 1
        resets_scroll = query is not session.query
        shows_group = len(session.query.groups) != 1 or session.state.is_multi_label
        session.call_javascript(
            "reloadRows", self._grid, self._get_first_block(), resets_scroll, shows_group
        )
        self._on_change()

    def _get_block(self, start: int) -> dict[str, Any]:
        session, rows = self._session, self._session.listed_rows
        records = make_row_records(
            session.state, rows[start : start + _BLOCK_ROWS], session.markers
        )
        return {"rows": records, "count": len(rows)}

    def _get_first_block(self) -> dict[str, Any]:
        """Return the block that is pushed to the grid without a request, to save a round trip."""
        order = list(self._session.query.order)
        return self._get_block(0) | {"order": order, "version": self._version}

    async def _send_block(self, request: int, version: int, start: int, order: list[Any]) -> None:
        if version == self._version and tuple(order) != self._session.query.order:
            await self._session.refine(order=tuple(order))
        self._session.call_javascript("receiveRows", request, self._get_block(start))

    def _select_rows(self, version: int, ranges: list[tuple[int, int, bool]]) -> None:
        if version == self._version:
            mask = np.zeros(len(self._session.listed_rows), bool)
            for start, stop, is_selected in ranges:
                mask[start:stop] = is_selected
            self.selected_rows = self._session.listed_rows[mask]
            self._on_change()

    async def _open_row(self, row: int) -> None:
        if row < self._session.state.space.n_rows:
            await open_row_details(self._session, row)


def _make_grid_options(session: Session) -> dict[str, Any]:
    state, columns, row_height = session.state, [], 30

    def measure_length(name: str) -> float:
        lengths = as_text(
            state.space.cells.get_column(name).head(_WIDTH_SAMPLE_ROWS)
        ).str.len_chars()
        return float(lengths.fill_null(0).to_numpy().mean())

    if session.catalog.genes:
        columns.append(
            {"field": "markers", "tooltipField": "markers", "headerName": "Marker genes"}
            | {"headerTooltip": "The cell's most distinctive genes among the markers of all groups"}
            | {"flex": 1, "minWidth": 200, "sortable": False}
        )
    for index, name in enumerate(session.catalog.listed_names):
        column: dict[str, Any] = {"field": str(index), "tooltipField": str(index)}
        column |= dict.fromkeys(("headerName", "headerTooltip"), remove_control_characters(name))
        if (length := measure_length(name)) > PROSE_LENGTH:
            row_height = 44
            columns.append(column | {"flex": 1, "minWidth": 260, "cellClass": "prose"})
        else:
            columns.append(column | {"width": int(8 * max(length, min(len(name), 10)) + 24)})
    id_column = state.origin.id_column
    id_width = (
        62 if id_column is None else int(np.clip(9 * measure_length(id_column) + 22, 62, 170))
    )
    return {
        "columnDefs": [
            {"colId": "open", "width": 26, "minWidth": 26, "sortable": False, "resizable": False}
            | {"cellClass": "opener", ":tooltipValueGetter": "() => 'Open this row (Enter)'"},
            {"field": "name", "width": id_width, "cellClass": "muted"}
            | {"headerName": remove_control_characters(state.row_names.column_name)},
            {"field": "confidence", "headerName": "Sure", "width": 68, "sort": "asc"}
            | {"headerTooltip": "The estimated chance that the row is in the right group"},
            {"field": "group", "headerName": "Group", "tooltipField": "group"}
            | {"width": 160 if state.is_multi_label else 120}
            | {"cellClass": "prose" if row_height > 30 else ""},
            *columns,
        ],
        "defaultColDef": {"sortingOrder": ["asc", "desc"], "suppressMovable": True}
        | {"wrapHeaderText": True, **_KEY_HANDLER},
        "selectionColumnDef": {"width": 30, **_KEY_HANDLER},
        "rowModelType": "infinite",
        "cacheBlockSize": _BLOCK_ROWS,
        "maxBlocksInCache": 40,
        "rowHeight": row_height,
        "headerHeight": 32 if len(columns) < 3 else 40,
        "suppressMultiSort": True,
        "tooltipShowDelay": 600,
        ":datasource": "edml.rowSource",
        ":getRowId": "p => String(p.data.position)",
        ":onCellClicked": "edml.handleRowClick",
        ":onModelUpdated": "edml.paintSelection",
    }
