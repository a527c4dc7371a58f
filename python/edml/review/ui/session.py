"""The state that the components of one open page share."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from nicegui import ui

from ..._utils.formatting import remove_control_characters
from ...report.colors import UNGROUPED_COLOR, get_group_color
from ..change import Change
from ..display.column_catalog import ColumnCatalog, get_catalog
from ..display.marker_genes import find_marker_genes
from ..display.queries import DEFAULT_ORDER, RANK_ORDER, RowQuery, find_rows
from ..history import EXCLUDED
from ..state import State
from ..storage.store import ReviewStore
from ..titles import compute_group_titles
from .editor import ReviewEditor

Result = TypeVar("Result")

#: Seconds before a running job shows the busy indicator.
_BUSY_INDICATOR_DELAY = 0.3


class Session:
    """The page's view model, through which every edit goes.

    Attributes:
        state: The displayed state.
        query: The selection that is listed, and highlighted on the map.
        listed_rows: The result of `query` in `state`. All three are updated together.
        titles: Each group's title, updated asynchronously so that edits display at once.
        markers: Each group's marker genes, updated with `titles`.
        change: The result of this page's last edit.
        listeners: Callbacks that run when any of these attributes changes.
    """

    def __init__(self, review: ReviewEditor, store: ReviewStore) -> None:
        self.review, self._store = review, store
        self.state, self.query = store.state, RowQuery()
        self.listed_rows = find_rows(self.state, self.query)
        self.titles: dict[int, str] = {}
        self.markers = find_marker_genes(self.state)
        self.change: Change | None = None
        self.listeners: list[Callable[[], Any]] = []
        self.is_editing = False
        self._client = ui.context.client
        self._update_lock = asyncio.Lock()
        self._titled_state: State | None = None
        self._last_error = ""
        self._busy_indicator = (
            ui.linear_progress(show_value=False).props("indeterminate").classes("busy")
        )
        self._busy_indicator.set_visibility(False)
        self._job_count = 0

    @property
    def catalog(self) -> ColumnCatalog:
        """The columns of the displayed state."""
        return get_catalog(self.state)

    @property
    def is_busy(self) -> bool:
        """True while the user waits for a job."""
        return self._job_count > 0

    def get_group_name(self, group: int) -> str:
        """Return the name of `group`, without control characters."""
        return remove_control_characters(self.state.names[group] or "excluded")

    def get_group_title(self, group: int) -> str:
        """Return the title of `group`, or "" if it only repeats the name."""
        title = self.titles.get(group, "")
        return "" if title.lower() == self.get_group_name(group).lower() else title

    def get_group_color(self, group: int) -> str:
        """Return the CSS colour of `group`, which is grey for the excluded or ungrouped rows."""
        is_grey = group in (EXCLUDED, self.state.no_group)
        return UNGROUPED_COLOR if is_grey else get_group_color(group)

    def call_javascript(self, function: str, *arguments: Any) -> None:
        """Call one of page.js's functions, with elements and JSON values."""
        expressions = (
            f"getElement({argument.id})"
            if isinstance(argument, ui.element)
            else json.dumps(argument)
            for argument in arguments
        )
        self._client.run_javascript(f"edml.{function}({', '.join(expressions)})")

    async def focus(self, query: RowQuery) -> None:
        """Replace the query. The filters persist between groups, and the order unless ranked."""
        async with self._update_lock:
            await self._run_query(self.state, self._inherit_settings(query), self.change)

    async def refine(self, **fields: Any) -> None:
        """Replace `fields` of the query."""
        async with self._update_lock:
            await self._run_query(self.state, replace(self.query, **fields), self.change)

    async def search(self, text: str, is_semantic: bool) -> None:
        """Search the listed rows for the words of `text` or, if `is_semantic`, for its meaning."""
        async with self._update_lock:
            query, is_semantic = self.query, is_semantic and bool(text.strip())
            if (text, is_semantic) == (query.search, query.ranking is not None):
                return
            ranking, order = None, query.order
            if is_semantic:
                job = partial(self.review.search_rows, text, self.state.space.n_rows)
                if (ranking := await self.run_in_thread(job)) is None:
                    return
                order = RANK_ORDER
            elif order == RANK_ORDER and query.rows is None:
                order = DEFAULT_ORDER
            query = replace(query, search=text, ranking=ranking, order=order)
            await self._run_query(self.state, query, self.change)

    async def run_in_thread(self, job: Callable[[], Result]) -> Result | None:
        """Run `job` in a worker thread. On a user-facing error, notify the user and return None."""
        self._job_count += 1
        delay = asyncio.get_running_loop().call_later(
            _BUSY_INDICATOR_DELAY, self._busy_indicator.set_visibility, True
        )
        try:
            return await asyncio.to_thread(job)
        except (ValueError, OSError, ImportError) as error:
            self.notify_error(error)
            return None
        finally:
            delay.cancel()
            self._job_count -= 1
            if not self._job_count:
                self._busy_indicator.set_visibility(False)

    async def edit(self, apply_edit: Callable[[], Change], lists_new_groups: bool = False) -> bool:
        """Apply an edit, and display it once it is committed. Return True on success."""
        if self.is_editing:
            self.notify_error("The last edit is still running; try again in a moment.")
            return False
        self.is_editing = True
        try:
            if change := await self.run_in_thread(apply_edit):
                await self._display_latest_state(change, lists_new_groups)
        finally:
            self.is_editing = False
        return change is not None

    async def undo(self) -> None:
        """Undo the last edit, unless the page has not displayed it yet."""
        if self._is_stale():
            await self._display_latest_state(None)
            self.notify_error(
                "The review was changed elsewhere; check its last edit, and undo again."
            )
        else:
            await self.edit(self.review.undo)

    async def synchronize(self) -> None:
        """Display edits from other pages and processes, and update the titles and markers."""
        if self.is_editing:
            return
        try:
            await asyncio.to_thread(self._store.synchronize)
        except (ValueError, OSError) as error:
            if self._last_error != str(error):
                self.notify_error(error)
            self._last_error = str(error)
        if self._is_stale():
            await self._display_latest_state(None)
        if (titled_state := self._titled_state) is not (state := self.state):
            titles = await asyncio.to_thread(compute_group_titles, state)
            if titled_state and self.catalog.genes:
                self.markers = await asyncio.to_thread(find_marker_genes, state)
            # Titles are contrastive, so unchanged groups keep theirs for stability.
            changed_groups = _find_changed_groups(titled_state, state)
            self.titles |= {
                group: remove_control_characters(title)
                for group, title in enumerate(titles)
                if group in changed_groups
            }
            self._titled_state = state
            self._notify_listeners()

    def notify_error(self, cause: object) -> None:
        """Display `cause` as an error notification."""
        text = remove_control_characters(str(cause))
        with self._client:
            ui.notify(text[:1].upper() + text[1:], type="negative", multi_line=True, timeout=8000)

    def _inherit_settings(self, query: RowQuery) -> RowQuery:
        if RANK_ORDER not in (query.order, self.query.order):
            query = replace(query, order=self.query.order)
        return replace(query, filters=self.query.filters) if query.rows is None else query

    def _is_stale(self) -> bool:
        return self._store.state is not self.state and not self.is_editing

    async def _display_latest_state(
        self, change: Change | None, lists_new_groups: bool = False
    ) -> None:
        async with self._update_lock:
            state, query = self._store.state, self.query
            new_groups = (
                range(len(self.state.groups), len(state.groups)) if lists_new_groups else ()
            )
            groups = tuple(
                group
                for group in (*query.groups, *new_groups)
                if group < len(state.groups) and state.sizes[group]
            )
            if groups != query.groups or (query.proposal and new_groups):
                query = self._inherit_settings(RowQuery(groups))
            if state.space.n_rows < self.state.space.n_rows:
                # The query may refer to the removed rows, or to a column that only they had.
                query = RowQuery(groups)
            await self._run_query(state, query, change)

    async def _run_query(self, state: State, query: RowQuery, change: Change | None) -> None:
        rows = await self.run_in_thread(lambda: find_rows(state, query))
        if rows is not None:
            self.state, self.query, self.listed_rows, self.change = state, query, rows, change
            self._notify_listeners()

    def _notify_listeners(self) -> None:
        with self._client:
            for listener in self.listeners:
                listener()


def _find_changed_groups(old: State | None, new: State) -> set[int]:
    """Return the groups of `new` whose rows or metric are not those of `old`."""
    if old is None or old.space is not new.space:
        return set(range(len(new.groups)))
    if new.is_multi_label:
        count = min(len(old.groups), len(new.groups))
        is_changed = (old.is_member[:, :count] != new.is_member[:, :count]).any(axis=0)
        return {*is_changed.nonzero()[0].tolist(), *range(count, len(new.groups))}
    is_moved = old.group_indices != new.group_indices
    return {*old.group_indices[is_moved].tolist(), *new.group_indices[is_moved].tolist()}
