"""The page layout: the header, the three panels and the summary of the last edit."""

from pathlib import Path
from typing import Any

from nicegui import events, ui

from ..._utils.formatting import format_count, remove_control_characters
from ..state import State
from . import transfers
from .chart import Chart
from .groups import GroupList
from .last_edit import add_edit_summary
from .questions import Questions
from .rows import RowList
from .session import Session
from .verdict import VerdictButton
from .widgets import add_button, add_container, confirm

_POLL_SECONDS = 0.7


class View:
    """Builds the page for one browser tab."""

    def __init__(self, session: Session, temporary_directory: Path) -> None:
        asset_directory = Path(__file__).parent
        ui.add_css(asset_directory / "page.css")
        ui.add_head_html(f"<script>{(asset_directory / 'page.js').read_text('utf-8')}</script>")
        ui.colors(primary="#2f6fde")
        self._session = session
        self._query = session.query
        self._displayed_state: State | None = None
        title = remove_control_characters(session.state.origin.title) or "Review"
        ui.page_title(f"{title}: edml review")
        with add_container("top bar"):
            ui.label(title).classes("title")
            self._status = ui.label().classes("muted grow status")
            VerdictButton(session)
            with add_button("Undo", session.undo, "undo") as self._undo:
                self._undo_hint = ui.tooltip()
            add_button("Regroup", self._open_regroup_dialog, "autorenew")
            transfers.add_upload_button(session, temporary_directory)
            transfers.add_export_menu(session, temporary_directory)
        has_many_columns = len(session.catalog.listed_names) > 3 or session.catalog.genes
        is_wide = has_many_columns or session.state.is_multi_label
        with add_container("panels wide" if is_wide else "panels"):
            GroupList(session)
            with add_container("panel middle"):
                with ui.tabs().props("dense no-caps align=left") as self._tabs:
                    ui.tab("Rows")
                    ui.tab("Questions")
                self._tabs.set_value("Rows")
                with add_container("tab rows") as self._rows_tab:
                    RowList(session)
                with add_container("tab") as self._questions_tab:
                    self._questions = Questions(session)
            with add_container("side"):
                Chart(session)
                self._last_edit_panel = add_container("panel last")
        self._questions_tab.set_visibility(False)
        self._tabs.on_value_change(self._switch_tab)
        ui.keyboard(self._handle_key, repeating=False, ignore=["input", "select", "textarea"])
        ui.timer(_POLL_SECONDS, session.synchronize)
        session.listeners.append(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        session, state = self._session, self._session.state
        if session.query is not self._query and state is self._displayed_state:
            self._tabs.set_value("Rows")
        self._query = session.query
        if state is self._displayed_state:
            return
        self._displayed_state, path = state, session.review.path
        status_parts = (
            f"{format_count(state.space.n_rows, 'row')} in "
            f"{format_count(len(set(state.nonempty_groups) - {state.no_group}), 'group')}",
            format_count(len(state.steps) - 1, "edit"),
            f"saved in {path.name}" if path else "not saved: call review.save(path)",
        )
        self._status.set_text(" · ".join(status_parts))
        self._undo.set_enabled(len(state.steps) > 1)
        last_summary = state.steps[-1].summary if len(state.steps) > 1 else "No edits yet"
        self._undo_hint.set_text(f"{remove_control_characters(last_summary)} (U, or Ctrl+Z)")
        with self._last_edit_panel.clear():
            add_edit_summary(session)

    async def _switch_tab(self) -> None:
        is_asking = self._tabs.value == "Questions"
        self._rows_tab.set_visibility(not is_asking)
        self._questions_tab.set_visibility(is_asking)
        await self._questions.set_open(is_asking)

    def _handle_key(self, event: events.KeyEventArguments) -> Any:
        key, modifiers = event.key.name.lower(), event.modifiers
        is_in_dialog = any(
            isinstance(element, ui.dialog) and element.value
            for element in ui.context.client.content
        )
        if not event.action.keydown or modifiers.alt or is_in_dialog:
            return None
        if modifiers.ctrl or modifiers.meta:
            return self._session.undo() if key == "z" and not modifiers.shift else None
        return self._session.undo() if key == "u" else self._questions.handle_key(key)

    def _open_regroup_dialog(self) -> None:
        session = self._session
        with confirm("Regroup?", "Regroup", lambda: session.edit(session.review.regroup)):
            ui.label(
                "This learns afresh from all your edits, and may move many rows. Rows that you "
                "placed and locked groups stay as they are, and you can undo it."
            ).classes("muted")
