"""The queue of active-learning queries and suspect labels, with keyboard shortcuts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from nicegui import ui

from ..._utils.formatting import remove_control_characters
from ..change import Change
from ..editing.constraints import rank_candidate_groups
from ..history import Step
from .group_picker import GroupChecklist, GroupPicker
from .row_card import add_row_card
from .row_details import open_row_details
from .session import Session
from .widgets import add_choice, add_container

#: A shortcut key, the text of its button, and its callback.
Action = tuple[str, str, Callable[[], Any]]

_ROUND_SIZE = 10
_KINDS = {"rows": "Label rows", "pairs": "Compare pairs", "suspects": "Check labels"}
_EMPTY_MESSAGES = {
    "rows": "There is no row left to ask about.",
    "pairs": "There is no pair left to ask about.",
    "suspects": "None of your labels or answers looks more likely wrong than right.",
}


@dataclass(frozen=True)
class Question:
    """One row to label, or two to compare. A suspect has a `hint`, and `names` to list first."""

    rows: tuple[int, ...]
    hint: str = ""
    names: tuple[str | None, ...] = ()


class Questions:
    """The middle panel's second tab. Each round comes from a fit to all the edits before it."""

    def __init__(self, session: Session) -> None:
        self._session, self._review = session, session.review
        self._queue: list[Question] = []
        self._dismissed: set[tuple[str, tuple[int, ...]]] = set()
        self._answered: list[tuple[Step, Question]] = []
        self._key_bindings: dict[str, Callable[[], Any]] = {}
        self._is_open = False
        self._state = session.state
        with add_container("bar"):
            self._kind = ui.toggle(_KINDS, value="rows", on_change=self._restart)
            self._kind.set_visibility(not session.state.is_multi_label)
            self._kind.props("dense no-caps unelevated padding='2px 12px'")
            self._progress = ui.label().classes("muted grow right")
        self._card = add_container("question")
        session.listeners.append(self._refresh)

    async def set_open(self, is_open: bool) -> None:
        """Show questions and handle keys only while the tab is visible."""
        self._is_open = is_open
        if is_open:
            await self._show_next_question()

    def handle_key(self, key: str) -> Any:
        """Run the action that is bound to `key`, if any."""
        action = (
            self._key_bindings.get(key) if self._is_open and not self._session.is_editing else None
        )
        return action and action()

    async def _restart(self) -> None:
        self._queue, self._answered = [], []
        await self._show_next_question()

    def _refresh(self) -> None:
        """Requeue undone questions, and drop those whose rows were removed or locked."""
        state = self._session.state
        if state is self._state:
            return
        self._state = state
        while self._answered and self._answered[-1][0] not in state.steps:
            self._queue.insert(0, self._answered.pop()[1])
        self._queue = [
            question
            for question in self._queue
            if max(question.rows) < state.space.n_rows
            and not state.is_locked[list(question.rows)].any()
        ]
        if self._is_open and self._key_bindings:
            self._draw()

    async def _show_next_question(self) -> None:
        if not self._queue:
            self._key_bindings, kind = {}, self._kind.value
            self._progress.set_text("")
            with self._card.clear():
                ui.label("Learning from your edits, to choose what to ask…").classes("muted")
            questions = await self._session.run_in_thread(partial(self._suggest_questions, kind))
            if kind != self._kind.value:
                return
            self._queue = questions or []
        self._draw()

    def _suggest_questions(self, kind: str) -> list[Question]:
        requested_count = _ROUND_SIZE + len(self._dismissed)
        if kind == "rows":
            questions = [
                Question((row,)) for row in self._review.suggest_rows(requested_count).tolist()
            ]
        elif kind == "pairs":
            questions = [
                Question(tuple(pair))
                for pair in self._review.suggest_pairs(requested_count).tolist()
            ]
        else:
            descriptions = {"must_link": "the same", "cannot_link": "different"}
            questions = [
                Question(
                    suspect.rows,
                    f"You said {descriptions.get(suspect.kind, suspect.given)}. "
                    "Other rows disagree.",
                    (suspect.given, suspect.suggested),  # type: ignore[arg-type]
                )
                for suspect in self._review.suspects
            ]
        return [question for question in questions if (kind, question.rows) not in self._dismissed][
            :_ROUND_SIZE
        ]

    def _draw(self) -> None:
        self._key_bindings = {}
        self._progress.set_text(f"{len(self._queue)} left in this round" if self._queue else "")
        with self._card.clear():
            if not self._queue:
                ui.label(_EMPTY_MESSAGES[self._kind.value]).classes("muted")
                return
            question = self._queue[0]
            prompt, add_choices = "Which group is this in?", self._add_group_choices
            if len(question.rows) == 2:
                prompt, add_choices = "Do these belong together?", self._add_pair_choices
            elif self._session.state.is_multi_label:
                prompt, add_choices = "Which groups is this in?", self._add_checklist
            ui.label(prompt).classes("heading")
            if question.hint:
                ui.label(remove_control_characters(question.hint)).classes("hint")
            for row in question.rows:
                add_row_card(self._session, row, partial(open_row_details, self._session, row))
            add_choices(question)

    def _add_group_choices(self, question: Question) -> None:
        state, [row] = self._session.state, question.rows
        current = int(state.group_indices[row])
        preferred = [state.find_group(name) for name in question.names if name] or [current]
        candidates = [
            group for group in preferred if group in state.nonempty_groups
        ] + rank_candidate_groups(state, np.array([row]))

        picker = GroupPicker(
            self._session, np.array([row]), candidates, self._submit_answer, is_question=True
        )
        picker.field.on("keydown.escape", self._draw, js_handler="e => (e.target.blur(), emit())")
        for digit, group in enumerate(picker.offered, 1):
            self._key_bindings[str(digit)] = partial(picker.pick, state.names[group])
        self._add_row_actions(row, picker.field)

    def _add_checklist(self, question: Question) -> None:
        [row] = question.rows
        checklist = GroupChecklist(self._session, np.array([row]), is_question=True)
        checklist.field.on("keydown.escape", js_handler="e => e.target.blur()")
        for digit in range(1, 10):
            self._key_bindings[str(digit)] = partial(checklist.toggle_choice, digit - 1)
        submit = partial(
            self._submit_answer, lambda: self._review.label(row, checklist.checked_names)
        )
        self._add_row_actions(row, checklist.field, ("c", "Confirm", submit))

    def _add_row_actions(self, row: int, field: ui.input, *actions: Action) -> None:
        self._add_actions(
            *actions,
            ("t", "Type a name", partial(field.run_method, "focus")),
            ("x", "Exclude", partial(self._submit_answer, lambda: self._review.exclude(row))),
        )

    def _add_pair_choices(self, question: Question) -> None:
        a, b = question.rows
        self._add_actions(
            (
                "y",
                "Yes, the same",
                partial(self._submit_answer, lambda: self._review.answer(a, b, True)),
            ),
            (
                "n",
                "No, different",
                partial(self._submit_answer, lambda: self._review.answer(a, b, False)),
            ),
        )

    def _add_actions(self, *actions: Action) -> None:
        skip: Callable[[], Any] = partial(self._dismiss, self._queue[0])
        with add_container("bar keys"):
            for key, text, action in (*actions, ("s", "Skip", skip)):
                self._key_bindings[key] = action
                with add_choice(action, key.upper()):
                    ui.label(text)

    async def _submit_answer(self, edit: Callable[[], Change]) -> None:
        if not self._key_bindings:  # The previous answer is still being applied.
            return
        question, keys, self._key_bindings = self._queue[0], self._key_bindings, {}
        if await self._session.edit(edit):
            self._answered.append((self._session.state.steps[-1], question))
            await self._dismiss(question)
        else:
            self._key_bindings = keys

    async def _dismiss(self, question: Question) -> None:
        self._dismissed.add((self._kind.value, question.rows))
        self._queue = [queued for queued in self._queue if queued is not question]
        await self._show_next_question()
