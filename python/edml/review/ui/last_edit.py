"""The panel that summarises the last edit."""

from collections import Counter

from nicegui import ui

from ..._utils.formatting import format_count, remove_control_characters
from ...parsing.label_lists import split_label_cell
from ..change import Change
from ..display.queries import RowQuery
from .session import Session
from .widgets import add_button, add_container

_LISTED_MOVES = 3
_ADVICE = (
    "Choose a group to read its rows, the doubtful ones first. Name, merge or split it, move the "
    "rows that are wrong, or answer the questions."
)


def add_edit_summary(session: Session) -> None:
    """Add the last edit's summary and, if this page made the edit, the rows that it moved."""
    state, change = session.state, session.change
    if change is None and len(state.steps) == 1:
        ui.label("No edits yet").classes("heading")
        ui.label(_ADVICE).classes("muted")
        return
    summary = remove_control_characters(change.summary if change else state.steps[-1].summary)
    with add_container("bar"):
        ui.label(summary).classes("heading grow summary").props["title"] = summary
        if change and len(rows := change.rows[change.rows < state.space.n_rows]):
            query = RowQuery(rows=rows, caption="Moved by that edit")
            text = f"Show {format_count(len(rows), 'row')}"
            add_button(text, lambda: session.focus(query))
    if change is None:
        return
    moves = _count_moves(change, state.is_multi_label)
    for move, count in moves[:_LISTED_MOVES]:
        with add_container("move"):
            ui.label(f"{count:,}").classes("right")
            ui.label(remove_control_characters(move))
    sentences = [] if moves else ["No row moved."]
    if len(moves) > _LISTED_MOVES:
        sentences.append(f"And {format_count(len(moves) - _LISTED_MOVES, 'smaller move')}.")
    if len(change.followed):
        sentences.append(
            f"Of these, {format_count(len(change.followed), 'similar row')} followed yours."
        )
    ui.label(" ".join(sentences)).classes("muted")


def _count_moves(change: Change, is_multi_label: bool) -> list[tuple[str, int]]:
    """Count the rows by source and target or, in a multi-label review, by group joined or left."""
    counts: Counter[str] = Counter()
    for before, after, count in change.moves:
        moves = [f"{before or 'no group'} \N{RIGHTWARDS ARROW} {after or 'no group'}"]
        if is_multi_label:
            old, new = split_label_cell(before or ""), split_label_cell(after or "")
            joined = [f"joined {name}" for name in new if name not in old]
            moves = joined + [f"left {name}" for name in old if name not in new] or moves
        counts.update(dict.fromkeys(moves, count))
    return counts.most_common()
