"""The dialog that displays one row in full, with its nearest neighbours."""

from functools import partial

import numpy as np
from nicegui import ui

from ..._utils.formatting import remove_control_characters
from ..display.queries import RANK_ORDER, RowQuery, find_neighbors
from ..display.row_records import make_excerpts, make_row_records
from ..history import EXCLUDED
from .assignment_dialog import get_assignment_verb, open_assignment_dialog
from .row_card import add_row_card
from .session import Session
from .widgets import (
    add_button,
    add_choice,
    add_container,
    add_dot,
    close_and_run,
    edit_and_close,
    open_dialog,
)

_DISPLAYED_NEIGHBORS, _LISTED_NEIGHBORS = 8, 100


async def open_row_details(session: Session, row: int) -> None:
    """Open the dialog of `row`. It is displayed before the neighbours have been found."""
    state, rows = session.state, np.array([row])
    id_column = remove_control_characters(state.row_names.column_name)
    row_name = f"{id_column} {make_row_records(state, rows)[0]['name']}"

    with open_dialog(row_name, is_wide=True) as dialog:
        add_row_card(session, row)
        with add_container("bar"):
            assign = partial(open_assignment_dialog, session, rows)
            add_button(
                get_assignment_verb(session),
                partial(close_and_run, dialog, assign),
                "drive_file_move",
            )
            exclude = partial(edit_and_close, session, dialog, lambda: session.review.exclude(row))
            add_button("Exclude", exclude, "block").set_enabled(
                bool(state.group_indices[row] != EXCLUDED)
            )
        with add_container("bar") as header:
            ui.label("Nearest rows").classes("heading grow")
        choices = add_container("choices neighbors")
    neighbors = await session.run_in_thread(lambda: find_neighbors(state, row, _LISTED_NEIGHBORS))
    if neighbors is None or dialog.is_deleted:
        return
    with header:
        query = RowQuery(rows=neighbors, caption=f"Nearest to {row_name}", order=RANK_ORDER)
        add_button(
            f"List {len(neighbors)}", partial(close_and_run, dialog, partial(session.focus, query))
        )
    displayed = neighbors[:_DISPLAYED_NEIGHBORS]
    records = make_row_records(state, displayed)
    with choices:
        for record, text in zip(
            records, make_excerpts(state, displayed, session.markers), strict=True
        ):
            open_neighbor = partial(open_row_details, session, record["position"])
            with add_choice(partial(close_and_run, dialog, open_neighbor)):
                ui.label(text or f"{id_column} {record['name']}").classes("grow excerpt")
                add_dot(session.get_group_color(int(state.group_indices[record["position"]])))
                ui.label(record["group"]).classes("muted")
