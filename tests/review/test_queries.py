"""The queries and the column catalog behind the page, without a browser."""

import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

import edml
from browsing import MARKUP
from edml.review.display.column_bins import bin_column
from edml.review.display.column_catalog import get_catalog
from edml.review.display.marker_genes import find_marker_genes, format_expressed_markers
from edml.review.display.queries import (
    RANK_ORDER,
    ColumnFilter,
    RowQuery,
    find_neighbors,
    find_rows,
)

ROWS = np.arange(500)


def test_personal_columns_are_not_offered_or_searched(ticket_review):
    catalog = get_catalog(ticket_review._state)
    assert catalog.personal_names == ["sender", "phone"]
    assert catalog.visible_names == ["note", "site", "price", "day"]
    assert list(map(catalog.get_kind, catalog.attribute_names)) == ["category", "number", "date"]
    assert not len(find_rows(ticket_review._state, RowQuery(search="example.com")))


@pytest.mark.parametrize(
    ("filters", "is_expected"),
    [
        ([ColumnFilter("site", ("north", ""))], np.isin(ROWS % 4, [0, 3])),
        ([ColumnFilter("price", bounds=(9.5, 100))], (ROWS >= 9) & (ROWS < 100)),
        (
            [ColumnFilter("day", bounds=(-np.inf, 19784)), ColumnFilter("site", ("south",))],
            (ROWS % 25 < 2) & (ROWS % 4 == 1),  # Day 19784 is 2 March 2024.
        ),
    ],
)
def test_filters_match_parsed_values(ticket_review, filters, is_expected):
    rows = find_rows(ticket_review._state, RowQuery(filters=tuple(filters), order=("name", False)))
    assert rows.tolist() == ROWS[is_expected].tolist()


def test_ranking_is_restricted_to_the_group_before_it_is_cut(review):
    query = RowQuery((review._state.get_group("a"),), ranking=ROWS[::-1], order=RANK_ORDER)
    expected = ROWS[review.groups == "a"][::-1][:100]
    assert find_rows(review._state, query).tolist() == expected.tolist()


def test_neighbors_omit_the_row_and_excluded_rows(review):
    points = review._state.space.get_points(ROWS)
    _, first, *others = NearestNeighbors().fit(points).kneighbors(points[7:8], 6)[1][0]
    review.exclude([first, 7])
    assert find_neighbors(review._state, 7, 4).tolist() == others
    assert len(find_neighbors(review._state, 7, 1000)) == 498


def test_bins_are_frequent_categories_or_quantile_ranges(ticket_review):
    catalog = get_catalog(ticket_review._state)
    sites, prices = (bin_column(catalog, name, ROWS[:60]) for name in ("site", "price"))
    assert np.array(sites.labels)[sites.indices[:4]].tolist() == [
        "north",
        "south",
        MARKUP,
        "(blank)",
    ]
    assert (prices.labels[-1], prices.indices[-1]) == ("49.5 to 59.5", 6)
    assert (np.diff(prices.indices) >= 0).all()
    notes = bin_column(catalog, "note", ROWS)
    assert (notes.labels[0], np.count_nonzero(notes.indices)) == ("other", 11)


@pytest.mark.parametrize("is_dense", [False, True])
def test_marker_genes_are_specific_to_their_group(cells, is_dense):
    if is_dense:
        cells.X = cells.X.toarray()
    state = edml.Review(cells, cells.obs["kind"], resolution=0)._state
    markers = find_marker_genes(state)
    assert sorted(markers[state.get_group("B")][:5]) == [5, 6, 7, 8, 9]
    [text] = format_expressed_markers(state, np.array([2]), {0: [0, 10, 99]})
    assert text == "G10, G99"


def test_numeric_frame_has_no_genes(blobs, tickets):
    frame = tickets[[]].assign(x=blobs.X[:, 0], y=blobs.X[:, 1])
    assert find_marker_genes(edml.Review(frame)._state) == {}
