"""The 2-D scatter plot of the rows, drawn by ECharts."""

import asyncio
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from nicegui import ui
from numpy.typing import NDArray

from ..._utils.formatting import remove_control_characters
from ..._utils.typing import FloatArray
from ...explain.title_selection import get_chart_label, shorten_label
from ...report.colors import get_group_color
from ..display.column_bins import ColumnBins, bin_column
from ..display.column_catalog import Column
from ..display.queries import RowQuery, expand_map_selection
from ..display.row_records import make_excerpts, make_row_records
from ..history import EXCLUDED
from ..metric_space import MetricSpace
from .column_picker import open_column_picker
from .session import Session
from .widgets import add_button, add_chip, add_container, add_dot, add_icon_button

_AXIS = {"type": "value", "show": False, "min": -1.06, "max": 1.06}
_ZOOM = {"type": "inside", "filterMode": "none", "minSpan": 2}
_POINT_SERIES = {"type": "scatter", "large": True, "largeThreshold": 1, "progressive": 0}
_LABEL_SERIES = {
    "id": "names",
    "type": "scatter",
    "z": 30,
    "silent": True,
    "itemStyle": {"color": "transparent", "opacity": 1},
    "labelLayout": {"hideOverlap": True},
    "label": {
        "show": True,
        "formatter": "{b}",
        "fontSize": 11,
        "fontWeight": 500,
        "textMargin": [3, 5],
    }
    | {"color": "#1c2430", "textBorderColor": "#fff", "textBorderWidth": 3},
}
_OPTIONS = {
    "animation": False,
    "grid": {"left": 0, "right": 0, "top": 0, "bottom": 0, "outerBoundsMode": "none"},
    "xAxis": _AXIS,
    "yAxis": _AXIS,
    "dataZoom": [_ZOOM | {"xAxisIndex": 0}, _ZOOM | {"yAxisIndex": 0}],
    "toolbox": {"show": False},
    "brush": {"xAxisIndex": 0, "yAxisIndex": 0, "seriesIndex": [], "transformable": False},
    "series": [_LABEL_SERIES],
}
_REFRESH_DELAY_SECONDS = 0.005
_BACKGROUND_COLOR, _SELECTION_COLOR = "#d5dae1", "#1c2430"
#: A sequential palette, with a colour for each of up to `MAX_RANGE_BINS` ranges.
_RANGE_COLORS = ("#f5c542", "#f0932b", "#e0563f", "#b52f6b", "#742181", "#2d1160")
_HINT = "Similar rows are close. Scroll to zoom, and click a dot to list its group."


class Layer(NamedTuple):
    """One series: indices into the plotted rows, and their style. A higher `z` is in front."""

    indices: NDArray[np.intp]
    color: str
    opacity: float
    z: int = 2


class Chart:
    """The right-hand panel. Each colour is a series, and only changed series are sent."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._space: MetricSpace | None = None
        self._rows, self._points = np.empty(0, np.int64), np.empty((0, 2))
        self._sent_series: dict[str, Any] = {}
        self._sent_labels: list[dict[str, Any]] = []
        self._centers: dict[bytes, list[float]] = {}
        self._column: Column | None = None
        self._bins: ColumnBins | None = None
        with add_container("panel map"):
            with add_container("bar"):
                ui.label("Map").classes("heading")
                self._status = ui.label("Drawing…").classes("muted grow")
                self._color_button = add_button("Colour", self._open_column_picker, "palette")
                self._tool = ui.toggle(["Pan", "Lasso"], value="Pan", on_change=self._activate_tool)
                self._tool.props("dense no-caps unelevated padding='0 10px'")
                add_icon_button("Show the whole map", self._zoom_out, "zoom_out_map")
            self._legend = add_container("bar chips legend")
            self._frame = add_container("frame")
            self._hover = ui.label(_HINT).classes("muted hover")
        # The delay lets the event loop send the lists' updates first.
        loop = asyncio.get_running_loop()
        session.listeners.append(lambda: loop.call_later(_REFRESH_DELAY_SECONDS, self._refresh))
        ui.timer(0, lambda: self._chart, once=True)
        ui.timer(0.1, self._update_layout)

    @cached_property
    def _chart(self) -> ui.echart:
        """The chart, created after the first paint so that the lists do not wait for ECharts."""
        with self._frame:
            chart = ui.echart(_OPTIONS)
        point_handler = "e => e.seriesId !== 'names' && emit(e.value[2])"
        chart.on(
            "chart:mouseover",
            lambda e: self._show_row_excerpt(e.args),
            js_handler=point_handler,
            throttle=0.05,
        )
        chart.on("chart:click", lambda e: self._list_group(e.args), js_handler=point_handler)
        chart.on("chart:globalout", lambda: self._hover.set_text(_HINT), [])
        lasso = "e => e.areas.length && emit({vertices: e.areas[0].coordRange})"
        return chart.on("chart:brushEnd", lambda e: self._list_lasso_rows(e.args), js_handler=lasso)

    async def _update_layout(self) -> None:
        """Recompute the layout if the rows or the metric have changed."""
        space = self._session.state.space
        if space is not self._space:
            self._rows, points = await asyncio.to_thread(lambda: space.embedding_2d)
            low, high = points.min(axis=0), points.max(axis=0)
            self._points = ((2 * points - low - high) / np.maximum(high - low, 1e-9)).round(4)
            self._space, self._sent_series = space, dict.fromkeys(self._sent_series)
            is_sample = len(self._rows) < space.n_rows
            self._status.set_text(f"a sample of {len(self._rows):,} rows" if is_sample else "")
            catalog, column = self._session.catalog, self._column
            self._color_button.set_visibility(bool(catalog.attribute_names or catalog.genes))
            self._bins, self._centers = None, {}
            # Undoing an addition of rows removes any column that only they had.
            is_present = isinstance(column, int) or column in catalog.attribute_names
            await self._color_by(column if is_present else None)

    def _open_column_picker(self) -> None:
        open_column_picker(self._session, "Colour the map by", self._color_by)

    async def _color_by(self, column: Column | None) -> None:
        """Colour the rows by `column`, or by group if it is None."""
        session, catalog, rows = self._session, self._session.catalog, self._rows
        self._column, bins = column, None
        if column is not None and session.state.space is self._space:
            bins = await session.run_in_thread(lambda: bin_column(catalog, column, rows))
        if column != self._column or rows is not self._rows:
            return
        self._bins = bins
        with self._legend.clear():
            if bins and column is not None:
                name = remove_control_characters(shorten_label(catalog.get_name(column), 40))
                add_chip(name, lambda: self._color_by(None))
                for index in np.unique(bins.indices).tolist():
                    with add_container("bar"):
                        add_dot(_get_bin_color(bins, index))
                        label = shorten_label(bins.labels[index], 30)
                        ui.label(remove_control_characters(label)).classes("muted")
        self._refresh()

    def _make_group_layers(self, members: dict[int, NDArray[np.intp]]) -> dict[str, Layer]:
        session, query = self._session, self._session.query
        is_focused = bool(query.groups) or query.is_filtered
        layers = {
            str(group): Layer(
                indices,
                session.get_group_color(group),
                0.85 if group in query.groups else 0.25 if is_focused else 0.7,
            )
            for group, indices in members.items()
        }
        # A row has the colour of its top group, so the members of a multi-label group need a layer.
        if query.is_filtered or (is_focused and session.state.is_multi_label):
            is_one_group = len(query.groups) == 1 and not query.is_filtered
            color = session.get_group_color(query.groups[0]) if is_one_group else _SELECTION_COLOR
            indices = np.flatnonzero(np.isin(self._rows, session.listed_rows))
            layers["selection"] = Layer(indices, color, 0.8, 3)
        return layers

    def _make_bin_layers(self, bins: ColumnBins) -> dict[str, Layer]:
        session, layers = self._session, {}
        is_listed = np.full(len(self._rows), True)
        if session.query.is_filtered:
            is_listed = np.isin(self._rows, session.listed_rows)
        for index in range(len(bins.labels)):
            color, is_in_bin = _get_bin_color(bins, index), bins.indices == index
            layers[f"bin {index}"] = Layer(
                np.flatnonzero(is_in_bin & is_listed), color, 0.8, 3 + index
            )
            layers[f"unlisted {index}"] = Layer(
                np.flatnonzero(is_in_bin & ~is_listed), color, 0.12 if index else 0.4
            )
        return layers

    def _refresh(self) -> None:
        state = self._session.state
        if state.space is not self._space or self._frame.is_deleted:
            return
        groups, size = state.group_indices[self._rows], 7 if len(self._rows) < 1500 else 4
        order = np.argsort(groups, kind="stable")
        present, starts = np.unique(groups[order], return_index=True)
        members = dict(zip(present.tolist(), np.split(order, starts[1:]), strict=True))
        layers = (
            self._make_bin_layers(self._bins) if self._bins else self._make_group_layers(members)
        )
        series: list[dict[str, Any]] = [
            {"id": name, "data": []} for name in self._sent_series.keys() - layers.keys()
        ]
        previous, self._sent_series = self._sent_series, {}
        for name, (indices, color, opacity, z) in layers.items():
            key = indices.tobytes()
            entry = {"id": name, "z": z, "itemStyle": {"color": color, "opacity": opacity}}
            self._sent_series[name] = key, entry
            sent_key, sent_entry = previous.get(name) or (None, None)
            if key != sent_key:
                data = np.c_[self._points[indices], self._rows[indices]].tolist()
                series.append(entry | _POINT_SERIES | {"symbolSize": size, "data": data})
            elif entry != sent_entry:
                series.append(entry)
        labels = self._make_labels(members)
        if series or labels != self._sent_labels:
            self._session.call_javascript(
                "draw", self._chart, [*series, {"id": "names", "data": labels}]
            )
        self._sent_labels = labels

    def _make_labels(self, members: dict[int, NDArray[np.intp]]) -> list[dict[str, Any]]:
        """Label each group at its centre. On overlap, the larger symbol wins."""
        session, state = self._session, self._session.state
        labels, previous_centers, self._centers = [], self._centers, {}
        for rank, group in enumerate(sorted(members, key=lambda index: len(members[index]))):
            if group != EXCLUDED:
                key = members[group].tobytes()
                center = previous_centers.get(key) or _find_center(self._points[members[group]])
                x, y = self._centers[key] = center
                is_named = state.groups[group].label is not None
                label = get_chart_label(
                    session.get_group_name(group), session.titles.get(group, "")
                )
                is_selected = group in session.query.groups
                labels.append(
                    {
                        "name": shorten_label(label, 26),
                        "value": [x, y],
                        "symbolSize": 1 + rank / len(members) + is_named + 2 * is_selected,
                        "label": {"color": "#1c2430" if is_named or is_selected else "#5b6675"}
                        | {"fontWeight": 700 if is_named or is_selected else 400}
                        | {"align": "left" if x < -0.8 else "right" if x > 0.8 else "center"},
                    }
                )
        return labels

    def _show_row_excerpt(self, row: int) -> None:
        state = self._session.state
        if row < state.space.n_rows:
            rows = np.array([int(row)])
            [record] = make_row_records(state, rows)
            excerpts = make_excerpts(state, rows, self._session.markers)
            words = filter(None, [record["group"] or "excluded", *excerpts])
            self._hover.set_text(f"{record['name']}: {' · '.join(words)}")

    async def _list_group(self, row: int) -> None:
        if row < self._session.state.space.n_rows:
            await self._session.focus(RowQuery((int(self._session.state.group_indices[int(row)]),)))

    async def _list_lasso_rows(self, lasso: dict[str, Any]) -> None:
        self._chart.run_chart_method("dispatchAction", {"type": "brush", "areas": []})
        session, state = self._session, self._session.state
        if state.space is self._space:
            plotted_rows = self._rows[
                is_in_polygon(self._points, np.array(lasso["vertices"], float))
            ]
            rows = await session.run_in_thread(lambda: expand_map_selection(state, plotted_rows))
            await session.focus(
                RowQuery(rows=rows, caption="In the lasso") if len(plotted_rows) else RowQuery()
            )

    def _activate_tool(self) -> None:
        brush = {"brushType": self._tool.value == "Lasso" and "polygon", "brushMode": "single"}
        action = {"type": "takeGlobalCursor", "key": "brush", "brushOption": brush}
        self._chart.run_chart_method("dispatchAction", action)

    def _zoom_out(self) -> None:
        self._chart.run_chart_method("dispatchAction", {"type": "dataZoom", "start": 0, "end": 100})


def _find_center(points: FloatArray) -> list[float]:
    """Return the point that is nearest to the median."""
    return list(map(float, points[np.abs(points - np.median(points, axis=0)).sum(axis=1).argmin()]))


def _get_bin_color(bins: ColumnBins, index: int) -> str:
    if index == 0:
        return _BACKGROUND_COLOR
    if not bins.is_ordered:
        return get_group_color(index - 1)
    # The highest range is always the darkest.
    steps_below_top = (len(bins.labels) - 1 - index) / max(len(bins.labels) - 2, 1)
    return _RANGE_COLORS[round((1 - steps_below_top) * (len(_RANGE_COLORS) - 1))]


def is_in_polygon(points: FloatArray, vertices: FloatArray) -> NDArray[np.bool_]:
    """Return the mask of the `points` inside the polygon, by ray casting (the even-odd rule)."""
    (x, y), is_inside = points.T, np.zeros(len(points), bool)
    for (x0, y0), (x1, y1) in zip(vertices, np.roll(vertices, 1, axis=0), strict=True):
        if y0 != y1:
            is_inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    return is_inside
