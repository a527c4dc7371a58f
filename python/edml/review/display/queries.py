"""The queries that select and sort the rows that the page lists."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..._utils.typing import IndexArray
from ...parsing.normalization import as_text
from ..history import EXCLUDED, PinLevel
from ..state import State
from .column_catalog import Column, ColumnCatalog, get_catalog

#: An order is (record field, is descending). `RANK_ORDER` keeps that of `rows` or `ranking`.
DEFAULT_ORDER, RANK_ORDER = ("confidence", False), ("rank", False)
_MAX_RANKED_ROWS = 100


@dataclass(frozen=True)
class ColumnFilter:
    """Matches the rows whose cell is one of `categories` if set, or else within `bounds`."""

    column: Column
    categories: tuple[str, ...] | None = None
    bounds: tuple[float, float] = (-np.inf, np.inf)

    def compute_mask(self, catalog: ColumnCatalog) -> NDArray[np.bool_]:
        """Return the mask of the matching rows."""
        if self.categories is not None:
            return catalog.get_categories(self.column).is_in(self.categories).to_numpy()
        numbers = catalog.get_numbers(self.column)
        return (self.bounds[0] <= numbers) & (numbers <= self.bounds[1])


@dataclass(frozen=True)
class Proposal:
    """The name and description of a group that does not have its rows yet."""

    name: str
    description: str


@dataclass(frozen=True, eq=False)
class RowQuery:
    """A selection of rows: `rows` if set, or else the members of `groups`, or else all included.

    Rows must match all `filters`, and contain every word of `search`. In a search by meaning,
    `ranking` has the rows in descending similarity to `search`, and the first few match instead.
    """

    groups: tuple[int, ...] = ()
    rows: IndexArray | None = None
    caption: str = ""
    proposal: Proposal | None = None
    filters: tuple[ColumnFilter, ...] = ()
    search: str = ""
    ranking: IndexArray | None = None
    order: tuple[str, bool] = DEFAULT_ORDER

    @property
    def is_filtered(self) -> bool:
        """True if explicit rows, a filter or a search restrict the selection."""
        return self.rows is not None or bool(self.filters or self.search.strip())


def find_rows(state: State, query: RowQuery) -> IndexArray:
    """Return the sorted indices of the rows that match `query`."""
    catalog, (field, descending) = get_catalog(state), query.order
    if query.rows is not None:
        rows = query.rows[query.rows < state.space.n_rows]
    elif not query.groups:
        rows = np.flatnonzero(state.group_indices != EXCLUDED)
    elif state.is_multi_label and EXCLUDED not in query.groups:
        rows = np.flatnonzero(state.is_member[:, query.groups].any(axis=1))
    else:
        rows = np.flatnonzero(np.isin(state.group_indices, query.groups))
    for column_filter in query.filters:
        rows = rows[column_filter.compute_mask(catalog)[rows]]
    if query.ranking is not None:
        rows = query.ranking[np.isin(query.ranking, rows)][:_MAX_RANKED_ROWS]
    else:
        for word in query.search.lower().split():
            rows = rows[
                catalog.search_text.gather(rows).str.contains(word, literal=True).to_numpy()
            ]
    if query.order == RANK_ORDER:
        return rows
    order = pl.DataFrame({"key": _get_sort_keys(state, rows, field), "row": rows}).sort(
        "key", descending=descending, nulls_last=True, maintain_order=True
    )
    return order.get_column("row").to_numpy()


def find_neighbors(state: State, row: int, count: int) -> IndexArray:
    """Return up to `count` other included rows, nearest to `row` first in the learned metric."""
    space = state.space
    rows = np.flatnonzero((state.group_indices != EXCLUDED) & (np.arange(space.n_rows) != row))
    if not len(rows):
        return rows
    point = space.get_points(np.array([row]))
    return rows[space.find_nearest(space.get_points(rows), point, min(count, len(rows))).ravel()]


def expand_map_selection(state: State, selected_rows: IndexArray) -> IndexArray:
    """Add to `selected_rows` each unplotted row whose nearest plotted group member is selected."""
    space, selections = state.space, [selected_rows]
    for group in np.unique(state.group_indices[selected_rows]):
        members = state.get_members(group)
        is_mapped = np.isin(members, space.embedding_2d[0])
        mapped, unmapped = members[is_mapped], members[~is_mapped]
        if len(unmapped):
            nearest = space.find_nearest(space.get_points(mapped), space.get_points(unmapped), 1)[
                :, 0
            ]
            selections.append(unmapped[np.isin(mapped, selected_rows)[nearest]])
    return np.sort(np.concatenate(selections))


def _get_sort_keys(state: State, rows: IndexArray, field: str) -> pl.Series:
    if field == "confidence":
        is_labeled = state.assignments["pin_level"][rows] == PinLevel.LABELED
        return pl.Series(state.assignments["confidence"][rows] + is_labeled)
    if field == "group":
        return pl.Series(state.names.tolist(), dtype=pl.String).gather(state.group_indices[rows])
    catalog = get_catalog(state)
    name = state.origin.id_column if field == "name" else catalog.listed_names[int(field)]
    if name is None:
        return pl.Series(rows)
    values = catalog.parse(name).gather(rows)
    if values.dtype.is_numeric() or values.dtype.is_temporal():
        return values
    return as_text(values).str.strip_chars().replace("", None).str.to_lowercase()
