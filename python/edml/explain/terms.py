"""Candidate terms for titles: binary properties of a row, such as a phrase or "high age"."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._utils.typing import IndexArray
from .columns import InterpretableColumn

#: A term must match at least this many rows, so that it discloses no individual row.
MIN_TERM_ROWS = 3

# Each quantile q gives two terms: "high" is above quantile q, and "low" is below quantile 1 - q.
_QUANTILES = np.array([0.5, 0.7, 0.9])
# "medium" is from this quantile to 1 minus it.
_MEDIUM_QUANTILE = 0.25


class Term(NamedTuple):
    """A term's description.

    Attributes:
        subject: A column name, a tag or a word stem. A title has at most one term per subject.
        text: The display text.
        compute_fraction: Takes row indices of the table, and returns the fraction of which `text`
            is true. None if `text` states nothing about each row, as with the name of a gene.
        is_medium: Whether it says only that a value is neither high nor low.
    """

    subject: str
    text: str
    compute_fraction: Callable[[IndexArray], float] | None = None
    is_medium: bool = False


@dataclass(frozen=True)
class TermSet:
    """Indexed terms over a sample of rows.

    Attributes:
        size: The number of terms.
        count_matches: Takes a slice of the sample, and returns each term's count of matching rows.
        describe: Takes a term's index, and returns its description.
    """

    size: int
    count_matches: Callable[[slice], NDArray[Any]]
    describe: Callable[[int], Term]


class FeatureLabels(NamedTuple):
    """A feature's subject, and the text for each range of its values. "" disables that term."""

    subject: str
    high: str
    low: str
    medium: str = ""


def make_quantile_terms(
    matrix: NDArray[Any],
    labels: Sequence[FeatureLabels],
    get_values: Callable[[IndexArray, int], NDArray[Any]],
) -> TermSet:
    """Return each column's high and low terms, one for each of `_QUANTILES`, and its medium term.

    `matrix` is the sample. `get_values(rows, column)` reads the same columns from the entire table.
    """
    sorted_values = np.sort(matrix, axis=0)
    ranks = (_QUANTILES * (len(matrix) - 1)).astype(int)
    # A column's maximum is high even if it ties with the quantile, and its minimum is low.
    below_max = np.nextafter(sorted_values[-1], -np.inf)
    above_min = np.nextafter(sorted_values[0], np.inf)
    high_thresholds = np.minimum(sorted_values[ranks], below_max)
    low_thresholds = np.maximum(sorted_values[-1 - ranks], above_min)
    medium_rank = int(_MEDIUM_QUANTILE * (len(matrix) - 1))
    min_medium = np.maximum(sorted_values[medium_rank], above_min)
    max_medium = np.minimum(sorted_values[-1 - medium_rank], below_max)
    texts = [
        *[[label.high for label in labels]] * len(ranks),
        *[[label.low for label in labels]] * len(ranks),
        [label.medium for label in labels],
    ]
    is_enabled = np.array([list(map(bool, row)) for row in texts])

    def find_matches(values: NDArray[Any], columns: slice) -> NDArray[np.bool_]:
        """Return an array of rows by kinds of term by columns."""
        values = values[:, None]
        is_medium = (values >= min_medium[columns]) & (values <= max_medium[columns])
        matches = values > high_thresholds[:, columns], values < low_thresholds[:, columns]
        return np.concatenate([*matches, is_medium], axis=1)

    def count_matches(row_slice: slice) -> NDArray[Any]:
        return np.ravel(find_matches(matrix[row_slice], slice(None)).sum(axis=0) * is_enabled)

    def describe(term: int) -> Term:
        kind, column = divmod(term, len(labels))

        def compute_fraction(rows: IndexArray) -> float:
            matches = find_matches(get_values(rows, column)[:, None], slice(column, column + 1))
            # "high" and "low" are true of any value beyond the median, the first quantile.
            return float(matches[:, kind - kind % len(ranks)].mean())

        is_medium = kind == len(texts) - 1
        return Term(labels[column].subject, texts[kind][column], compute_fraction, is_medium)

    return TermSet(is_enabled.size, count_matches, describe)


def make_numeric_labels(name: str, values: NDArray[Any]) -> FeatureLabels:
    """Return the labels of a numeric feature: "yes" and "no" if it is binary."""
    if values[0] in (0, 1) and ((values == 0) | (values == 1)).all():
        return FeatureLabels(name, f"{name}: yes", f"{name}: no")
    return FeatureLabels(name, f"high {name}", f"low {name}", f"medium {name}")


def iter_feature_labels(
    column: InterpretableColumn, features: NDArray[Any], rows: IndexArray
) -> Iterator[FeatureLabels]:
    """Yield the labels of each feature of `column`, for the sample `rows` of `features`."""
    name = column.name
    levels = [f"{name}: {level}" for level in column.level_names]
    if len(column.feature_indices) < len(levels):  # One feature encodes a binary category.
        yield FeatureLabels(name, levels[0], levels[1])
    elif levels:
        for level in levels:
            yield FeatureLabels(level if column.encoder.kind == "tags" else name, level, "")
    elif column.is_date:
        yield FeatureLabels(name, f"{name}: late", f"{name}: early")
    elif column.encoder.kind == "scale":
        yield FeatureLabels(name, f"high {name}", f"low {name}", f"medium {name}")
    else:
        yield make_numeric_labels(name, features[rows, column.feature_indices.start])


def make_sparse_terms(
    row_offsets: IndexArray,
    columns: IndexArray,
    values: NDArray[Any],
    get_column_name: Callable[[int], str],
) -> TermSet:
    """Return a term for each column of a CSR matrix, such as a gene in a count matrix.

    A term matches a row if the column's fraction of the row's L1 norm is above its mean fraction.
    """
    row_count = len(row_offsets) - 1
    rows = np.repeat(np.arange(row_count), np.diff(row_offsets))
    magnitudes = np.abs(values, dtype=float)
    fractions = magnitudes / np.maximum(np.bincount(rows, magnitudes)[rows], np.finfo(float).tiny)
    is_high = fractions > np.bincount(columns, fractions)[columns] / row_count
    term_columns = np.flatnonzero(np.bincount(columns[is_high]) >= MIN_TERM_ROWS)
    column_terms = np.full(columns.max(initial=0) + 1, -1)
    column_terms[term_columns] = np.arange(len(term_columns))
    is_match = is_high & (column_terms[columns] >= 0)

    def describe(term: int) -> Term:
        name = get_column_name(term_columns[term])
        return Term(name, name)

    terms = column_terms[columns[is_match]]
    return make_occurrence_terms(rows[is_match], terms, len(term_columns), describe)


def make_occurrence_terms(
    rows: IndexArray, terms: IndexArray, term_count: int, describe: Callable[[int], Term]
) -> TermSet:
    """Return the term set in which `terms[i]` matches `rows[i]`. `rows` must be sorted."""

    def count_matches(row_slice: slice) -> NDArray[Any]:
        start, end = np.searchsorted(rows, [row_slice.start, row_slice.stop])
        return np.bincount(terms[start:end], minlength=term_count)

    return TermSet(term_count, count_matches, describe)
