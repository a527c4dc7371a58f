"""The dialogs that edit whole groups and their parents."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, zip_longest

import numpy as np
from nicegui import ui

from ..._utils.formatting import format_count, remove_control_characters
from ..change import Change
from ..editing.group_edits import list_parents
from ..state import find_name
from .proposals import get_description_placeholder
from .session import Session
from .widgets import (
    add_button,
    add_choice,
    add_container,
    add_excerpts,
    add_name_input,
    add_text_input,
    edit_and_close,
    open_dialog,
)

_MAX_SPLIT_PARTS, _TYPICAL_ROWS_PER_GROUP = 6, 4


def open_rename_dialog(session: Session, group: int) -> None:
    """Ask for the new name of `group`. An unnamed group's title is the default."""
    state = session.state
    default = state.groups[group].label or session.titles.get(group, "")
    heading = f"Rename {session.get_group_name(group)}"
    edit = partial(session.review.rename, state.names[group])
    _open_text_dialog(session, [group], heading, "Rename", default, edit)


def open_merge_dialog(session: Session, groups: Sequence[int]) -> None:
    """Ask for the name of the union of `groups`."""
    state = session.state
    survivor = max(groups, key=lambda group: (bool(state.groups[group].label), state.sizes[group]))
    heading = f"Merge {format_count(len(groups), 'group')} under the name"
    edit = partial(session.review.merge, state.names[list(groups)].tolist())
    _open_text_dialog(session, groups, heading, "Merge", state.names[survivor], edit)


def open_description_dialog(session: Session, group: int) -> None:
    """Ask for the description of `group`."""
    state, heading = session.state, f"Describe {session.get_group_name(group)}"
    edit = partial(session.review.set_description, state.names[group])
    add_input = partial(add_text_input, get_description_placeholder(session))
    _open_text_dialog(
        session, [group], heading, "Save", state.groups[group].description, edit, add_input
    )


def open_parent_rename_dialog(session: Session, parent: str) -> None:
    """Ask for the new name of `parent`."""
    heading = f"Rename the parent {remove_control_characters(parent)}"
    edit = partial(session.review.rename_parent, parent)
    _open_text_dialog(session, [], heading, "Rename", parent, edit)


def open_split_dialog(session: Session, group: int) -> None:
    """Ask into how many groups to split `group`."""
    name = session.state.names[group]
    hint = "To choose the rows yourself, select or lasso them, and move them to a new name."
    with (
        open_dialog(f"Split {session.get_group_name(group)} into", hint) as dialog,
        add_container("bar"),
    ):
        for count in range(2, _MAX_SPLIT_PARTS + 1):
            edit = partial(session.review.split, name, count)
            add_button(f"{count} groups", partial(edit_and_close, session, dialog, edit, True))


def open_parent_dialog(session: Session, groups: Sequence[int]) -> None:
    """Ask for the parent of `groups`: an existing one, a new one or none."""
    state = session.state
    names, parents = state.names[list(groups)].tolist(), sorted(list_parents(state), key=str.lower)

    async def set_parent(parent: str | None) -> None:
        await edit_and_close(session, dialog, partial(session.review.set_parent, names, parent))

    def add_parent_choice(parent: str | None, hint: str, key: str = "") -> None:
        with add_choice(partial(set_parent, parent), key):
            ui.label(remove_control_characters(parent or "No parent")).classes("name grow")
            ui.label(hint).classes("muted")

    def draw_choices(text: str) -> None:
        with choices.clear():
            if text and find_name(parents, text) is None:
                add_parent_choice(text, "as a new parent", "Enter")
            if not text and any(state.groups[group].parent for group in groups):
                add_parent_choice(None, "at the top level")
            for parent in parents:
                if text.lower() in parent.lower():
                    count = sum(
                        state.groups[group].parent == parent for group in state.nonempty_groups
                    )
                    add_parent_choice(parent, format_count(count, "group"))

    subject = session.get_group_name(groups[0]) if len(groups) == 1 else f"{len(groups)} groups"
    with open_dialog(f"Put {subject} under") as dialog:
        add_name_input(
            "Find a parent, or type a new name",
            set_parent,
            on_change=lambda event: draw_choices(event.value.strip()),
        ).props("autofocus")
        choices = add_container("choices scrolling")
        draw_choices("")


def _open_text_dialog(
    session: Session,
    groups: Sequence[int],
    heading: str,
    verb: str,
    default: str,
    edit: Callable[[str], Change],
    add_input: Callable[..., ui.input] | None = None,
) -> None:
    """Display typical rows of `groups`, and pass the text of an input to `edit`."""
    confidence = session.state.assignments["confidence"]
    typical_rows = (
        rows[np.argsort(-confidence[rows])[:_TYPICAL_ROWS_PER_GROUP]]
        for rows in map(session.state.get_members, groups)
    )
    interleaved = [row for row in chain(*zip_longest(*typical_rows)) if row is not None]

    async def submit(text: str) -> None:
        await edit_and_close(session, dialog, partial(edit, text.strip()))

    with open_dialog(heading) as dialog:
        add_excerpts(session, np.array(interleaved, np.int64))
        field = (add_input or partial(add_name_input, "Name"))(submit, value=default)
        field.props("autofocus").on("focus", js_handler="e => e.target.select?.()")
        with add_container("bar end"):
            add_button(verb, lambda: submit(field.value))
