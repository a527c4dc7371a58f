"""The dialog that assigns rows to groups."""

import asyncio

from ..._utils.formatting import format_count
from ..._utils.typing import IndexArray
from ..editing.constraints import rank_candidate_groups
from .group_picker import GroupChecklist, GroupPicker
from .session import Session
from .widgets import add_excerpts, edit_and_close, open_dialog


async def open_assignment_dialog(session: Session, rows: IndexArray) -> None:
    """Let the user move `rows` to a group or, in a multi-label review, toggle their groups."""
    count = format_count(len(rows), "row")
    if session.state.is_multi_label:
        with open_dialog(f"The groups of {count}", "Each click is saved at once."):
            add_excerpts(session, rows)
            GroupChecklist(session, rows).field.props("autofocus")
        return
    candidates = await asyncio.to_thread(rank_candidate_groups, session.state, rows)
    with open_dialog(f"Move {count} to") as dialog:
        add_excerpts(session, rows)
        picker = GroupPicker(
            session, rows, candidates, lambda edit: edit_and_close(session, dialog, edit)
        )
        picker.field.props("autofocus")


def get_assignment_verb(session: Session) -> str:
    """Return the text of a button that calls `open_assignment_dialog`."""
    return "Assign" if session.state.is_multi_label else "Move"
