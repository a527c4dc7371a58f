"""The column filters of the row list: their chips, and the dialog that defines one."""

from collections.abc import Callable
from functools import partial

import numpy as np
from nicegui import ui

from ..._utils.formatting import remove_control_characters, truncate_text
from ..._utils.typing import FloatArray
from ..display.column_bins import BLANK_LABEL, count_categories
from ..display.column_catalog import Column, format_number
from ..display.queries import ColumnFilter
from .column_picker import open_column_picker
from .session import Session
from .widgets import (
    add_button,
    add_chip,
    add_container,
    add_search_input,
    close_and_run,
    open_dialog,
)

_MAX_CHECKBOXES = 50


class FilterBar:
    """A removable chip for each filter. It is hidden if there is none."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._displayed: tuple[ColumnFilter, ...] = ()
        self._chips = add_container("bar chips")
        session.listeners.append(self._refresh)

    def open_dialog(self) -> None:
        """Ask for a column, and then for its values."""
        open_column_picker(self._session, "Filter by", self._open_values_dialog)

    def _refresh(self) -> None:
        if self._displayed == self._session.query.filters:
            return
        self._displayed = self._session.query.filters
        with self._chips.clear():
            for column_filter in self._displayed:
                remove = partial(self._set_filter, column_filter.column, None)
                add_chip(self._format_filter(column_filter), remove)

    def _format_filter(self, column_filter: ColumnFilter) -> str:
        catalog, column = self._session.catalog, column_filter.column
        if column_filter.categories is not None:
            condition = ", ".join(value or BLANK_LABEL for value in column_filter.categories)
        else:
            condition = " ".join(
                f"{word} {format_number(bound, catalog.get_kind(column))}"
                for word, bound in zip(("from", "to"), column_filter.bounds, strict=True)
                if np.isfinite(bound)
            )
        return remove_control_characters(truncate_text(f"{catalog.get_name(column)}: {condition}"))

    async def _set_filter(self, column: Column, new_filter: ColumnFilter | None) -> None:
        others = [other for other in self._session.query.filters if other.column != column]
        await self._session.refine(filters=tuple(filter(None, [*others, new_filter])))

    async def _open_values_dialog(self, column: Column) -> None:
        session, catalog = self._session, self._session.catalog
        if (kind := await session.run_in_thread(lambda: catalog.get_kind(column))) is None:
            return

        async def apply() -> None:
            await close_and_run(dialog, partial(self._set_filter, column, make_filter()))

        with open_dialog(
            f"Filter by {remove_control_characters(catalog.get_name(column))}"
        ) as dialog:
            if kind == "category":
                counts = count_categories(catalog.get_categories(column))
                make_filter = _add_category_inputs(column, counts)
            else:
                make_filter = _add_range_inputs(column, catalog.get_numbers(column), kind)
            with add_container("bar end"):
                add_button("Apply", apply)


def _add_category_inputs(
    column: Column, counts: dict[str, int]
) -> Callable[[], ColumnFilter | None]:
    """Add a checkbox for each value, and return a function that reads the filter from them."""
    is_checked: dict[str, bool] = {}

    def draw_checkboxes(text: str) -> None:
        values = [value for value in counts if text.lower() in value.lower()]
        with checkboxes.clear():
            for value in values[:_MAX_CHECKBOXES]:
                with add_container("bar"):
                    label = remove_control_characters(truncate_text(value)) or BLANK_LABEL
                    checkbox = ui.checkbox(label, value=is_checked.get(value, False))
                    checkbox.props("dense").classes("grow")
                    checkbox.on_value_change(partial(set_checked, value, checkbox))
                    ui.label(f"{counts[value]:,}").classes("muted")
            if len(values) > _MAX_CHECKBOXES:
                ui.label(f"Search to find the other {len(values) - _MAX_CHECKBOXES:,}.").classes(
                    "muted"
                )

    def set_checked(value: str, checkbox: ui.checkbox) -> None:
        is_checked[value] = bool(checkbox.value)

    def make_filter() -> ColumnFilter | None:
        values = tuple(filter(is_checked.get, is_checked))
        return ColumnFilter(column, values) if values else None

    with add_container("bar"):
        add_search_input("Find a value", draw_checkboxes)
    checkboxes = add_container("choices scrolling")
    draw_checkboxes("")
    return make_filter


def _add_range_inputs(
    column: Column, numbers: FloatArray, kind: str
) -> Callable[[], ColumnFilter | None]:
    """Add inputs for two inclusive bounds, and return a function that reads the filter."""

    def parse_bound(text: str | None, default: float) -> float:
        if not text:
            return default
        return float(np.datetime64(text, "D").astype(int) if kind == "date" else text)

    def make_filter() -> ColumnFilter | None:
        bounds = parse_bound(low.value, -np.inf), parse_bound(high.value, np.inf)
        return ColumnFilter(column, bounds=bounds) if np.isfinite(bounds).any() else None

    minimum, maximum = (format_number(get(numbers), kind) for get in (np.nanmin, np.nanmax))
    ui.label(f"The values range from {minimum} to {maximum}.").classes("muted")
    with add_container("bar range"):
        low, high = (
            ui.input(label).props(f"outlined stack-label type={kind} step=any").classes("grow")
            for label in ("From", "To")
        )
    return make_filter
