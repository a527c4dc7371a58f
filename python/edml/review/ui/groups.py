"""The tree of parents and groups, and its toolbar."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from nicegui import ui

from ..._utils.formatting import format_count, remove_control_characters
from ...explain.accuracy import describe_accuracy
from ..display.queries import RowQuery
from ..history import EXCLUDED
from . import group_dialogs
from .proposals import open_proposal_dialog, supports_descriptions
from .session import Session
from .widgets import add_button, add_container, add_grid, add_icon_button, add_search_input

#: The grid's rows. A group's key is its index, and a parent's is its name.
Records = dict[int | str, dict[str, Any]]

_NUMERIC_COLUMN = {
    "type": "rightAligned",
    "sortingOrder": ["desc", "asc"],
    "getQuickFilterText": None,
}
_ACCURACY_TOOLTIP = (
    "The estimated share of its rows that belong in it. No label has tested a cohesion or an "
    "unchecked confidence."
)
_GRID = {
    "columnDefs": [
        {
            "field": "name",
            "headerName": "Group",
            "flex": 1,
            ":cellRenderer": "edml.groupCell",
            ":comparator": "new Intl.Collator('en', {numeric: true}).compare",
            ":getQuickFilterText": "p => p.data.search_text",
        },
        {"field": "size", "headerName": "Rows", "width": 74, "sort": "desc", **_NUMERIC_COLUMN}
        | {":valueFormatter": "p => p.value.toLocaleString('en')"},
        {"field": "accuracy", "headerName": "Estimate", "width": 78, **_NUMERIC_COLUMN}
        | {":cellRenderer": "edml.accuracyCell"}
        | {"headerTooltip": _ACCURACY_TOOLTIP},
    ],
    "defaultColDef": {"resizable": False, "suppressMovable": True},
    "headerHeight": 32,
    ":getRowHeight": "p => p.data.children ? 30 : 44",
    ":getRowId": "p => p.data.id",
    ":postSortRows": "edml.nestGroups",
    ":isExternalFilterPresent": "() => edml.collapsedParents.size > 0",
    ":doesExternalFilterPass": "node => !edml.collapsedParents.has(node.data.parent_id)",
    ":onSelectionChanged": "edml.groupsSelected",
    ":onRowClicked": "edml.handleParentClick",
    ":onRowDoubleClicked": "edml.requestRename",
}
_SELECTION = {
    "enableClickSelection": True,
    "hideDisabledCheckboxes": True,
    ":isRowSelectable": "node => !node.data.children",
}
_EXHAUSTIVE_TOOLTIP = (
    "The rows of unnamed groups join named ones, and Regroup and Add rows make no new group."
)


class GroupList:
    """The left-hand panel."""

    def __init__(self, session: Session) -> None:
        self._session, self._review = session, session.review
        self._records = self._make_records()
        with add_container("panel groups"):
            with add_container("bar"):
                add_search_input("Find a group", self._filter)
                new_group = add_button("New", lambda: open_proposal_dialog(session), "add")
                new_group.set_visibility(supports_descriptions(session))
            with add_container("bar tools"):
                self._rename = add_button(
                    "Rename", self._bind(group_dialogs.open_rename_dialog), "edit"
                )
                self._merge = add_button("Merge", self._open_merge_dialog, "merge")
                self._split = add_button(
                    "Split", self._bind(group_dialogs.open_split_dialog), "call_split"
                )
                self._lock = add_button("Lock", self._toggle_lock, "lock")
                with add_icon_button("More", lambda: None, "more_vert") as self._more, ui.menu():
                    ui.menu_item("Set the parent", self._open_parent_dialog)
                    self._describe = ui.menu_item(
                        "Describe", self._bind(group_dialogs.open_description_dialog)
                    )
                    self._describe.set_visibility(supports_descriptions(session))
            self._grid = add_grid(_GRID | {"rowData": list(self._records.values())}, **_SELECTION)
            with add_container("bar footer"):
                # Unlike `ui.switch`, this changes only once the edit has been saved.
                self._exhaustive = ui.element("q-toggle").props(
                    'dense label="My names cover everything"'
                )
                self._exhaustive.on(
                    "update:model-value",
                    lambda event: self._set_exhaustive(event.args),
                    js_handler="value => emit(value)",
                )
                self._exhaustive.tooltip(_EXHAUSTIVE_TOOLTIP)
            self._excluded = add_button("", lambda: session.focus(RowQuery((EXCLUDED,))), "block")
        self._selected: tuple[int, ...] = ()
        self._pending_selections = 0
        ui.on("groups_selected", lambda event: self._select_groups(event.args))
        ui.on("rename_requested", lambda event: self._open_rename_dialog(**event.args))
        session.listeners.append(self._refresh)
        self._refresh()

    def _make_records(self) -> Records:
        session, state = self._session, self._session.state
        diagnostics = state.get_accuracy_diagnostics(slice(None))
        records: Records = {}
        children = defaultdict(list)
        for index in state.nonempty_groups:
            group, title = state.groups[index], session.get_group_title(index)
            figure, kind = describe_accuracy(
                state.accuracies[index],
                diagnostics.get_accuracy_interval(index),
                state.label_counts[index],
                index in state.descriptors,
            )
            records[index] = {
                "id": str(index),
                "index": index,
                "parent_id": group.parent and f"parent {group.parent}",
                "name": session.get_group_name(index),
                "title": title,
                "search_text": f"{group.name} {title}",
                "color": session.get_group_color(index),
                "named": group.label is not None,
                "locked": group.locked,
                "size": int(state.sizes[index]),
                "accuracy": round(100 * float(state.accuracies[index])),
                "accuracy_figure": figure,
                "accuracy_kind": kind,
            }
            if group.parent:
                children[group.parent].append(index)
        for parent, groups in children.items():
            sizes = (
                state.is_member[:, groups].any(axis=1)
                if state.is_multi_label
                else state.sizes[groups]
            )
            records[parent] = {
                "id": records[groups[0]]["parent_id"],
                "children": groups,
                "name": remove_control_characters(parent),
                "search_text": " ".join(
                    [parent, *(records[index]["search_text"] for index in groups)]
                ),
                "size": int(sizes.sum()),
                "accuracy": min(records[index]["accuracy"] for index in groups),
            }
        return records

    def _refresh(self) -> None:
        state, old, new = self._session.state, self._records, self._make_records()
        changes = {
            "add": [new[group] for group in new.keys() - old.keys()],
            "remove": [old[group] for group in old.keys() - new.keys()],
            "update": [new[group] for group in new.keys() & old.keys() if new[group] != old[group]],
        }
        self._records = new
        requested = self._selected if self._pending_selections else self._session.query.groups
        selected = tuple(group for group in requested if group in new)
        if any(changes.values()) or selected != self._selected:
            self._selected = selected
            self._session.call_javascript("updateGroups", self._grid, changes, selected)
        are_locked = bool(selected) and all(state.groups[group].locked for group in selected)
        count = 0 if state.no_group in selected else len(selected)
        for control in (self._rename, self._split, self._lock, self._describe):
            control.set_enabled(count == 1)
        self._merge.set_enabled(count > 1)
        self._more.set_enabled(count > 0)
        self._exhaustive.props["model-value"] = state.is_exhaustive
        self._lock.set_text("Unlock" if are_locked else "Lock")
        self._excluded.set_text(f"{format_count(int(state.sizes[EXCLUDED]), 'row')} excluded")
        self._excluded.set_visibility(bool(state.sizes[EXCLUDED]))

    def _filter(self, text: str) -> None:
        self._grid.run_grid_method("setGridOption", "quickFilterText", text)

    async def _select_groups(self, groups: list[int]) -> None:
        self._selected = tuple(group for group in groups if group in self._records)
        self._pending_selections += 1
        self._refresh()
        await self._session.focus(RowQuery(self._selected))
        self._pending_selections -= 1

    def _bind(self, open_dialog: Callable[[Session, int], None]) -> Callable[[], None]:
        """Return a callback that opens a dialog for the selected group."""
        return lambda: (
            open_dialog(self._session, *self._selected) if len(self._selected) == 1 else None
        )

    def _open_merge_dialog(self) -> None:
        if len(self._selected) > 1:
            group_dialogs.open_merge_dialog(self._session, self._selected)

    def _open_parent_dialog(self) -> None:
        if self._selected:
            group_dialogs.open_parent_dialog(self._session, self._selected)

    def _open_rename_dialog(self, group: int, is_parent: bool) -> None:
        """Rename `group` or, if `is_parent`, its parent."""
        state = self._session.state
        if group not in state.nonempty_groups or group == state.no_group:
            return
        if not is_parent:
            group_dialogs.open_rename_dialog(self._session, group)
        elif parent := state.groups[group].parent:
            group_dialogs.open_parent_rename_dialog(self._session, parent)

    async def _toggle_lock(self) -> None:
        if len(self._selected) == 1:
            group = self._session.state.groups[self._selected[0]]
            edit = self._review.unlock if group.locked else self._review.lock
            await self._session.edit(partial(edit, group.name))

    async def _set_exhaustive(self, is_exhaustive: bool) -> None:
        await self._session.edit(partial(self._review.set_exhaustive, is_exhaustive))
