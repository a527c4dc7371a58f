"""File download and upload."""

import re
import shutil
import tempfile
import threading
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from nicegui import events, ui

from ..._utils.formatting import format_list, remove_control_characters
from ...exceptions import EdmlWarning
from ..state import State
from ..tables.columns import list_known_columns
from ..tables.export import can_export_h5ad
from ..tables.table_files import can_add_table_file, open_table_file
from .session import Session
from .widgets import add_button, add_container, close_and_run, open_dialog

Result = TypeVar("Result")

#: `catch_warnings` replaces global state, so two uses must not overlap.
_WARNINGS_LOCK = threading.Lock()
_EXPORTS = {
    "Table for Excel": "-groups.xlsx",
    "Table as CSV": "-groups.csv",
    "Table as JSON Lines": "-groups.jsonl",
    "Table as Parquet": "-groups.parquet",
    "Report": "-report.html",
    "Model, for edml predict": ".edml",
}


def add_export_menu(session: Session, temporary_directory: Path) -> None:
    """Add the Export button and its menu."""
    origin = session.state.origin
    stem = re.sub(r"[^\w-]+", "-", Path(origin.title).stem)[:80].strip("-") or "review"

    async def export(suffix: str) -> None:
        path = Path(tempfile.mkdtemp(dir=temporary_directory), stem + suffix)

        def write() -> Path:
            session.review.export(path)
            return path

        messages: list[str] = []
        if await session.run_in_thread(partial(_record_warnings, write, messages)):
            ui.download.file(path, path.name)
            _display_warnings(f"About {path.name}", messages)

    exports = (
        {"Cells as .h5ad": "-groups.h5ad"} if can_export_h5ad(session.state) else {}
    ) | _EXPORTS
    with add_button("Export", lambda: None, "download"), ui.menu():
        for text, suffix in exports.items():
            ui.menu_item(text, lambda suffix=suffix: export(suffix))


def add_upload_button(session: Session, temporary_directory: Path) -> None:
    """Add the "Add rows" button, if a table file has all the model's input."""

    async def handle_upload(dialog: ui.dialog, event: events.UploadEventArguments) -> None:
        # An export looks for a file of this name beside the review, to restore ignored columns.
        name = re.sub(r'[\x00-\x1f/\\:*?"<>|]', "-", event.file.name).lstrip(".") or "table"
        path = Path(tempfile.mkdtemp(dir=temporary_directory), name)
        try:
            await event.file.save(path)
            await close_and_run(dialog, partial(_add_file, session, path))
        finally:
            shutil.rmtree(path.parent)

    def open_upload_dialog() -> None:
        hint = "They join the groups that they fit, and unfamiliar ones form new groups."
        formats = "an .h5ad" if session.catalog.genes else "a CSV, JSON, Excel or Parquet"
        with open_dialog("Add rows from a file", hint) as dialog:
            upload = ui.upload(
                label=f"Drop or choose {formats} file",
                on_upload=partial(handle_upload, dialog),
                auto_upload=True,
            )
            upload.props("flat bordered")

    if can_add_table_file(session.state):
        add_button("Add rows", open_upload_dialog, "playlist_add")


async def _add_file(session: Session, path: Path) -> None:
    unmatched = await session.run_in_thread(partial(_find_unmatched_columns, session.state, path))
    if unmatched is None:
        return
    mapping = await _ask_column_mapping(session, *unmatched) if all(unmatched) else {}
    if mapping is not None:
        messages: list[str] = []
        add_rows = partial(session.review.add, path, columns=mapping)
        if await session.edit(partial(_record_warnings, add_rows, messages)):
            _display_warnings(f"About {path.name}", messages)


def _find_unmatched_columns(state: State, path: Path) -> tuple[list[str], list[str]]:
    """Return the review's columns that the file lacks, and the file's columns that are new."""
    names, known_names = open_table_file(state, path, {}, {})[0].names, list_known_columns(state)
    return (
        [name for name in known_names if name not in names],
        [name for name in names if name not in known_names],
    )


async def _ask_column_mapping(
    session: Session, missing: list[str], new: list[str]
) -> dict[str, str] | None:
    """Return the old name of each renamed column, or None if the user cancels."""
    recipe = session.state.initial_fit.recipe
    required = {encoder.name for encoder in recipe.encoders} if recipe else set()

    def submit() -> None:
        pairs = [(new[select.value], old) for old, select in selects.items() if select.value >= 0]
        if len(dict(pairs)) < len(pairs):
            session.notify_error("Two columns cannot have the same new name.")
        elif absent := [name for name in missing if name in required and selects[name].value < 0]:
            session.notify_error(f"The groups depend on {format_list(absent)}; choose a column.")
        else:
            dialog.submit(dict(pairs))

    options = {-1: "(not in this file)", **dict(enumerate(map(remove_control_characters, new)))}
    hint = "This file lacks the columns below, and has new ones. Choose each one's new name."
    with open_dialog("Were columns renamed?", hint) as dialog:
        selects = {
            name: ui.select(options, label=remove_control_characters(name), value=-1).props(
                "outlined"
            )
            for name in missing
        }
        with add_container("bar end"):
            add_button("Add the rows", submit)
    mapping: dict[str, str] | None = await dialog
    return mapping


def _record_warnings(job: Callable[[], Result], messages: list[str]) -> Result:
    """Return the result of `job`, and append the text of edml's warnings to `messages`."""
    with (
        _WARNINGS_LOCK,
        warnings.catch_warnings(record=True, action="always", category=EdmlWarning) as caught,
    ):
        result = job()
    messages += [str(item.message) for item in caught if issubclass(item.category, EdmlWarning)]
    return result


def _display_warnings(heading: str, messages: list[str]) -> None:
    if messages:
        with open_dialog(heading):
            for message in dict.fromkeys(messages):
                ui.label(remove_control_characters(message)).classes("hint")
