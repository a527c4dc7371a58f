"""The row list's toolbars: its search, its filters and the edits of its rows."""

from functools import partial

import numpy as np
from nicegui import ui

from ..._utils.formatting import format_count, remove_control_characters
from ..._utils.typing import IndexArray
from ..display.queries import RowQuery
from ..fitting.semantic_search import supports_semantic_search
from .assignment_dialog import get_assignment_verb, open_assignment_dialog
from .filters import FilterBar
from .proposals import accept_proposal
from .row_grid import RowGrid
from .session import Session
from .widgets import add_button, add_container, add_excerpts, add_search_input, confirm

_PROPOSAL_HINT = (
    "The best matches are first. Drop the rows that do not belong, or select those that do."
)


class RowList:
    """The middle panel's first tab."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._displayed_search = ""
        with add_container("bar"):
            self._caption = ui.label().classes("heading")
            self._count = ui.label().classes("muted grow count")
            self._show_all = add_button("All rows", lambda: session.focus(RowQuery()), "close")
            self._move = add_button("", self._move_rows, "drive_file_move")
            self._exclude = add_button("", self._exclude_rows, "block")
            self._drop = add_button("", self._drop_rows, "remove_circle_outline")
            self._accept = add_button("", self._accept_rows, "check")
        self._description = ui.label().classes("muted description")
        with add_container("bar"):
            self._search_input = add_search_input("Search these rows", lambda _: self._search())
            self._mode = ui.toggle(["Words", "Meaning"], value="Words", on_change=self._search)
            self._mode.props("dense no-caps unelevated padding='0 10px'")
            self._mode.set_visibility(supports_semantic_search(session.state))
            self._filter = add_button("Filter", lambda: filters.open_dialog(), "filter_list")
        filters = FilterBar(session)
        self._grid = RowGrid(session, self._refresh)
        self._refresh()

    async def _search(self) -> None:
        await self._session.search(self._search_input.value or "", self._mode.value == "Meaning")

    def _get_target_rows(self) -> IndexArray:
        """Return the selected rows, or else all results of a search, a filter or a lasso."""
        selected = self._grid.selected_rows
        uses_all = self._session.query.is_filtered and not len(selected)
        return self._session.listed_rows if uses_all else selected

    def _refresh(self) -> None:
        session, query = self._session, self._session.query
        is_typing = (self._search_input.value or "") != self._displayed_search
        self._displayed_search = query.search
        if not is_typing:
            self._search_input.set_value(query.search)
        names = ", ".join(map(session.get_group_name, query.groups))
        self._caption.set_text(names or query.caption or "All rows")
        row_count = format_count(len(session.listed_rows), "row")
        self._count.set_text(row_count if query.ranking is None else f"the closest {row_count}")
        self._show_all.set_visibility(bool(names or query.caption))
        self._filter.set_visibility(bool(session.catalog.attribute_names or session.catalog.genes))
        self._description.set_text(self._get_description())

        count, selected_count = len(self._get_target_rows()), len(self._grid.selected_rows)
        for control, verb, edited_count in (
            (self._move, get_assignment_verb(session), count),
            (self._exclude, "Exclude", count),
            (self._drop, "Drop", selected_count),
            (self._accept, "Accept", count),
        ):
            quantity = f"{edited_count:,}" if selected_count else f"all {edited_count:,}"
            control.set_text(f"{verb} {quantity}" if edited_count else verb)
            control.set_enabled(edited_count > 0)
            control.set_visibility(bool(query.proposal) == (control in (self._drop, self._accept)))

    def _get_description(self) -> str:
        state, query = self._session.state, self._session.query
        if len(query.groups) == 1 and query.groups[0] in state.nonempty_groups:
            return remove_control_characters(state.groups[query.groups[0]].description)
        return _PROPOSAL_HINT if query.proposal else ""

    async def _move_rows(self) -> None:
        if len(rows := self._get_target_rows()):
            await open_assignment_dialog(self._session, rows)

    async def _exclude_rows(self) -> None:
        session, rows = self._session, self._get_target_rows()
        exclude = partial(session.edit, lambda: session.review.exclude(rows))
        if len(self._grid.selected_rows):
            await exclude()
        elif len(rows):
            # The selection can be cleared just before a click, so all results need confirmation.
            with confirm(f"Exclude all {format_count(len(rows), 'row')}?", "Exclude", exclude):
                add_excerpts(session, rows)

    async def _drop_rows(self) -> None:
        if (rows := self._session.query.rows) is not None:
            await self._session.refine(rows=rows[~np.isin(rows, self._grid.selected_rows)])

    async def _accept_rows(self) -> None:
        session, rows = self._session, self._get_target_rows()
        if (proposal := session.query.proposal) is None or not len(rows):
            return
        accept = partial(accept_proposal, session, proposal, rows)
        if len(self._grid.selected_rows):
            await accept()
        else:
            heading = f"Put all {format_count(len(rows), 'row')} in {proposal.name}?"
            with confirm(heading, "Accept", accept):
                ui.label("These are the last of them:").classes("muted")
                add_excerpts(session, rows[::-1])
