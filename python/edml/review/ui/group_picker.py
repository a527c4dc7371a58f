"""The lists from which the user chooses the groups of some rows."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from nicegui import ui

from ..._utils.formatting import format_count
from ..._utils.typing import IndexArray
from ..change import Change
from ..editing.edits import are_typical_of_unnamed_group
from .session import Session
from .widgets import add_choice, add_container, add_group_name, add_name_input

_MAX_CHOICES, _MAX_CHECKBOXES = 6, 9
_PLACEHOLDER = "Find a group, or type a new name"
_CHECKBOX_ICONS = {
    "true": "check_box",
    "false": "check_box_outline_blank",
    "mixed": "indeterminate_check_box",
}


class GroupPicker:
    """A list of candidate groups, and an input that searches the groups or names a new one.

    Args:
        session: The page's session.
        rows: The rows to assign.
        candidates: The groups to list first.
        apply: The callback that applies an edit.
        is_question: Whether choices have shortcuts, and a label may name the rows' group.
    """

    def __init__(
        self,
        session: Session,
        rows: IndexArray,
        candidates: Sequence[int],
        apply: Callable[[Callable[[], Change]], Any],
        is_question: bool = False,
    ) -> None:
        self._session, self._rows, self._likely = session, rows, candidates
        self._apply, self._is_question = apply, is_question
        self._current_groups = np.unique(session.state.group_indices[rows]).tolist()
        self._can_name_group = is_question and are_typical_of_unnamed_group(session.state, rows)
        self.field = add_name_input(
            _PLACEHOLDER,
            self.pick,
            on_change=lambda event: self._update_choices(event.value.strip()),
        )
        self._choices = add_container("choices")
        self._update_choices("")

    def pick(self, name: str, as_exception: bool = False) -> Any:
        """Assign the rows to the group `name`."""
        review = self._session.review
        edit = review.label if self._can_name_group and not as_exception else review.move
        return self._apply(lambda: edit(self._rows, name))

    def _update_choices(self, search_text: str) -> None:
        session, state = self._session, self._session.state
        self.offered = _match_groups(session, self._likely, search_text)[:_MAX_CHOICES]
        exact_match = state.find_group(search_text) if search_text else None
        with self._choices.clear():
            if search_text and exact_match is None:
                if self._can_name_group:
                    naming = f"as the name of {session.get_group_name(self._current_groups[0])}"
                    self._add_new_name_choice(search_text, naming, as_exception=False)
                self._add_new_name_choice(
                    search_text, "as a new group", as_exception=self._can_name_group
                )
            for index, group in enumerate(self.offered):
                has_digit = self._is_question and not search_text
                key = str(index + 1) if has_digit else "Enter" if group == exact_match else ""
                with add_choice(partial(self.pick, state.names[group]), key):
                    add_group_name(session, group)
                    size = format_count(int(state.sizes[group]), "row")
                    ui.label("keep here" if [group] == self._current_groups else size).classes(
                        "muted"
                    )

    def _add_new_name_choice(self, name: str, hint: str, as_exception: bool) -> None:
        with add_choice(partial(self.pick, name, as_exception), "" if as_exception else "Enter"):
            ui.label(name).classes("name")
            ui.label(hint).classes("muted")


class GroupChecklist:
    """A checkbox for each group of a multi-label review, the most probable first.

    Args:
        session: The page's session.
        rows: The rows whose memberships are displayed.
        is_question: Whether a click only changes `checked_names`. Otherwise it is an edit.
    """

    def __init__(self, session: Session, rows: IndexArray, is_question: bool = False) -> None:
        self._session, self._rows, self._is_question = session, rows, is_question
        state = session.state
        self._ranking = np.argsort(-state.memberships[rows].mean(axis=0), kind="stable").tolist()
        self.checked_names: list[str] = state.names[state.list_row_groups(rows[:1])[0]].tolist()
        self._search_text = ""
        self.field = add_name_input(
            _PLACEHOLDER,
            partial(self._toggle, can_uncheck=False),
            on_change=lambda event: self._filter(event.value.strip()),
        )
        self._choices = add_container("choices")
        self._draw()

    def toggle_choice(self, index: int) -> Any:
        """Toggle the checkbox at `index`, if there is one."""
        return self._toggle(self._offered[index]) if index < len(self._offered) else None

    def _get_checked(self, name: str) -> str:
        """Return the `aria-checked` value of the group `name`."""
        state = self._session.state
        if self._is_question:
            return "true" if name in self.checked_names else "false"
        if (group := state.find_group(name)) is None:
            return "false"
        is_member = state.is_member[self._rows, group]
        return "true" if is_member.all() else "mixed" if is_member.any() else "false"

    async def _toggle(self, name: str, can_uncheck: bool = True) -> None:
        state, review = self._session.state, self._session.review
        if (group := state.find_group(name)) is not None:
            name = state.names[group]
        is_checked = self._get_checked(name) == "true"
        if can_uncheck or not is_checked:
            if not self._is_question:
                edit = review.remove_from_group if is_checked else review.add_to_group
                await self._session.edit(partial(edit, self._rows, name))
            elif is_checked:
                self.checked_names.remove(name)
            else:
                self.checked_names.append(name)
        if not self.field.is_deleted:
            self.field.set_value("")
            self.field.run_method("blur")
            self._draw()

    def _filter(self, search_text: str) -> None:
        self._search_text = search_text
        self._draw()

    def _draw(self) -> None:
        session, state, search_text = self._session, self._session.state, self._search_text
        groups = {
            state.names[group]: group
            for group in _match_groups(session, self._ranking, search_text)
            if group != state.no_group
        }
        self._offered = [
            name
            for index, name in enumerate(groups)
            if index < _MAX_CHECKBOXES or self._get_checked(name) != "false"
        ]
        if search_text and state.find_group(search_text) is None:
            self._offered.insert(0, search_text)
        elif self._is_question and not search_text:
            self._offered += [name for name in self.checked_names if name not in groups]
        with self._choices.clear():
            for index, name in enumerate(self._offered):
                has_digit = self._is_question and not search_text and index < _MAX_CHECKBOXES
                checked = self._get_checked(name)
                choice = add_choice(partial(self._toggle, name), str(index + 1) * has_digit)
                with choice.props(f"role=checkbox aria-checked={checked}"):
                    ui.icon(_CHECKBOX_ICONS[checked], size="20px")
                    if name in groups:
                        add_group_name(session, groups[name])
                        probability = state.memberships[self._rows, groups[name]].mean()
                        ui.label(f"{probability:.0%}").classes("muted")
                    else:
                        ui.label(name).classes("name")
                        ui.label("as a new group").classes("muted")


def _match_groups(session: Session, first_groups: Iterable[int], search_text: str) -> list[int]:
    """Return the non-empty groups whose name or title has `search_text`, `first_groups` first."""
    state = session.state
    return [
        group
        for group in dict.fromkeys([*first_groups, *state.nonempty_groups])
        if group in state.nonempty_groups
        and search_text.lower() in f"{state.names[group]}\n{session.titles.get(group, '')}".lower()
    ]
