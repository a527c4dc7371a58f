"""Shared widgets: buttons, inputs, grids and dialogs."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from nicegui import ui

from ..._utils.typing import IndexArray
from ..change import Change
from ..display.row_records import make_excerpts
from ..editing.arguments import MAX_NAME_LENGTH
from .session import Session

_EXCERPT_ROWS = 4
#: Loading only the AG Grid modules in use shortens start-up.
_GRID_MODULES = [
    f"{name}Module"
    for name in (
        *("ClientSideRowModel", "ClientSideRowModelApi", "InfiniteRowModel", "RowSelection"),
        *("CellStyle", "ExternalFilter", "QuickFilter", "Tooltip"),
        *("ColumnApi", "EventApi", "RenderApi", "RowApi", "ScrollApi"),
    )
]
_GRID = {
    "animateRows": False,
    "rowBuffer": 2,
    "selectionColumnDef": {"width": 30},
}


def add_button(text: str, action: Callable[..., Any], icon: str | None = None) -> ui.button:
    """Add a flat button."""
    return ui.button(text, on_click=action, icon=icon).props("flat dense no-caps no-wrap")


def add_icon_button(label: str, action: Callable[..., Any], icon: str) -> ui.button:
    """Add a button with only an icon. `label` is its tooltip and its accessible name."""
    button = add_button("", action, icon)
    button.props.update({"aria-label": label, "title": label})
    return button


def add_chip(text: str, remove: Callable[[], Any]) -> None:
    """Add a chip for an active setting, which a click removes."""
    add_button(text, remove).props("icon-right=close").classes("chip")


def add_container(classes: str) -> ui.element:
    """Add a plain container."""
    return ui.element().classes(classes)


def add_grid(options: dict[str, Any], **selection: Any) -> ui.aggrid:
    """Add a grid whose rows can be selected. `selection` has AG Grid's `rowSelection` options."""
    selection |= {"mode": "multiRow", "headerCheckbox": False}
    options = _GRID | options | {"rowSelection": selection}
    return ui.aggrid(options, auto_size_columns=False, modules=_GRID_MODULES)


def add_text_input(
    placeholder: str, action: Callable[[str], Any] | None = None, **options: Any
) -> ui.input:
    """Add a single-line input, which calls `action` with its trimmed text on Enter."""
    field = ui.input(placeholder=placeholder, **options)
    if action:
        # The event carries the text, as the input's value updates may arrive after it.
        field.on(
            "keydown.enter",
            lambda event: action(event.args),
            js_handler="e => e.isComposing || e.target.value.trim() && emit(e.target.value.trim())",
        )
    return field.props(f'dense outlined aria-label="{placeholder}"')


def add_search_input(placeholder: str, action: Callable[[str], Any]) -> ui.input:
    """Add an input that calls `action` with its text, debounced."""
    field = add_text_input(placeholder, on_change=lambda event: action(event.value or ""))
    with field.props("clearable debounce=150").classes("grow").add_slot("prepend"):
        ui.icon("search", size="xs")
    return field


def add_name_input(placeholder: str, action: Callable[[str], Any], **options: Any) -> ui.input:
    """Add a text input that is limited to the length of a name."""
    return add_text_input(placeholder, action, **options).props(f"maxlength={MAX_NAME_LENGTH}")


@contextmanager
def open_dialog(heading: str, hint: str = "", is_wide: bool = False) -> Iterator[ui.dialog]:
    """Open a dialog with these contents. It is deleted when it closes."""
    classes = "dialog wide" if is_wide else "dialog"
    with ui.context.client.content, ui.dialog(value=True) as dialog, ui.card().classes(classes):
        dialog.props("transition-duration=0").on("hide", dialog.delete)
        with add_container("bar"):
            ui.label(heading).classes("heading grow")
            add_icon_button("Close", dialog.close, "close")
        if hint:
            ui.label(hint).classes("muted")
        yield dialog


async def close_and_run(dialog: ui.dialog, action: Callable[[], Awaitable[Any]]) -> None:
    """Close `dialog` and run `action`, unless an earlier event has closed it."""
    if dialog.value:
        with dialog.client:  # The handler's own element is deleted with the dialog.
            dialog.close()
            await action()


async def edit_and_close(
    session: Session, dialog: ui.dialog, edit: Callable[[], Change], lists_new_groups: bool = False
) -> None:
    """Apply `edit` if `dialog` is still open, and close it unless the edit fails."""
    if dialog.value and await session.edit(edit, lists_new_groups):
        dialog.close()


@contextmanager
def confirm(heading: str, text: str, action: Callable[[], Awaitable[Any]]) -> Iterator[None]:
    """Open a dialog with these contents, and a button `text` that closes it and runs `action`."""
    with open_dialog(heading) as dialog:
        yield
        with add_container("bar end"):
            add_button(text, lambda: close_and_run(dialog, action))


def add_excerpts(session: Session, rows: IndexArray) -> None:
    """Add excerpts of the first `rows`, because a dialog covers the row list."""
    if any(excerpts := make_excerpts(session.state, rows[:_EXCERPT_ROWS], session.markers)):
        with add_container("excerpts"):
            for text in excerpts:
                ui.label(text)


def add_choice(action: Callable[[], Any], key: str = "") -> ui.element:
    """Add a wide button that shows its shortcut `key`. The caller adds the contents."""
    with ui.element("button").classes("choice").on("click", action, []) as element:
        if key:
            ui.label(key).classes("key")
    return element


def add_dot(color: str) -> None:
    """Add a colour swatch."""
    add_container("dot").style(f"background: {color}")


def add_group_name(session: Session, group: int) -> None:
    """Add the colour, the name and the title of `group`."""
    add_dot(session.get_group_color(group))
    ui.label(session.get_group_name(group)).classes("name")
    ui.label(session.get_group_title(group)).classes("muted grow")
