"""One row's cells and marker genes, as displayed in a question and in the row's dialog."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from nicegui import ui

from ..._utils.formatting import format_count, remove_control_characters, truncate_text
from ..display.marker_genes import get_expression
from ..display.row_records import format_full_cell, make_row_records
from ..editing.constraints import rank_candidate_groups
from .session import Session
from .widgets import add_button, add_container, add_dot

PROSE_LENGTH = 30
_MAX_SUMMARY_CELL_LENGTH = 1000
_MARKER_GROUP_COUNT = 3


def add_row_card(session: Session, row: int, open_row: Callable[[], Any] | None = None) -> None:
    """Add all the cells of `row` or, with `open_row`, the listed ones and a button to call it."""
    state, catalog = session.state, session.catalog
    names = catalog.listed_names if open_row else catalog.visible_names
    [record] = make_row_records(state, np.array([row]))

    def add_cells(names: Iterable[str], has_headers: bool = True) -> None:
        for name in names:
            text = format_full_cell(state, row, name)
            is_prose = not has_headers or len(text) > PROSE_LENGTH
            with add_container("cell prose" if is_prose else "cell"):
                if has_headers:
                    ui.label(remove_control_characters(name)).classes("muted")
                text = truncate_text(text, _MAX_SUMMARY_CELL_LENGTH) if open_row else text
                ui.label(text or "\N{EN DASH}")

    def reveal_personal_cells() -> None:
        button.delete()
        with cells:
            add_cells(catalog.personal_names)

    with add_container("row-card"):
        with add_container("cells") as cells:
            add_cells(names, len(names) > 1 or bool(catalog.genes))
        if session.markers:
            _add_markers(session, row)
        with add_container("bar"):
            id_column = remove_control_characters(state.row_names.column_name)
            summary = f"{id_column} {record['name']}, in {record['group'] or 'no group'}"
            confidence = record["confidence"]
            ui.label(f"{summary} ({confidence})" if confidence else summary).classes("muted grow")
            if open_row:
                add_button("Open", open_row, "open_in_full")
            elif catalog.personal_names:
                count = format_count(len(catalog.personal_names), "personal column")
                button = add_button(f"Show {count}", reveal_personal_cells, "visibility")


def _add_markers(session: Session, row: int) -> None:
    """Add the row's values of the markers of its own group, and of the likeliest other groups."""
    state, rows = session.state, np.array([row])
    candidates = dict.fromkeys(
        [*state.list_row_groups(rows)[0], *rank_candidate_groups(state, rows)]
    )
    groups = [group for group in candidates if session.markers.get(group)]
    ui.label("This cell's values for the marker genes of").classes("muted")
    with add_container("markers"):
        for group in groups[:_MARKER_GROUP_COUNT]:
            genes = session.markers[group]
            with add_container("bar"):
                add_dot(session.get_group_color(group))
                ui.label(session.get_group_name(group)).classes("name")
            with add_container("genes"):
                for gene, value in zip(genes, get_expression(state, rows, genes)[0], strict=True):
                    name = remove_control_characters(session.catalog.genes[gene])
                    ui.label(f"{name}: {value:.4g}").classes("gene" if value > 0 else "gene absent")
