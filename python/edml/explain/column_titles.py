"""Titles from the few genes or column values that best discriminate each cluster."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from .._utils.matrices import is_sparse
from .._utils.sampling import sample_row_indices
from .._utils.typing import IndexArray
from .columns import iter_interpretable_columns
from .term_ranking import StratifiedSample, deduplicate_by_subject, rank_terms
from .terms import (
    FeatureLabels,
    Term,
    TermSet,
    iter_feature_labels,
    make_numeric_labels,
    make_quantile_terms,
    make_sparse_terms,
)

if TYPE_CHECKING:
    from ..preprocessing.recipe import ColumnRecipe

_TERMS_PER_TITLE = 3
# The number of terms that may be added to make a title unique.
_MAX_EXTRA_TERMS = 2
# A matrix with more columns may be treated as a count matrix or as an embedding.
_MAX_NARROW_COLUMNS = 64
# A term's fraction of a larger cluster is estimated from this many rows, within about 1%.
_MAX_COUNTED_ROWS = 10_000


def count_title_features(features: Any, recipe: "ColumnRecipe | None") -> float:
    """Return the mean number of values per row that `compute_column_titles` reads."""
    if recipe is not None:
        return sum(len(column.feature_indices) for column in iter_interpretable_columns(recipe))
    return float(features.nnz / features.shape[0] if is_sparse(features) else features.shape[1])


def compute_column_titles(
    features: Any,
    sample: StratifiedSample,
    column_names: Sequence[str] | None,
    recipe: "ColumnRecipe | None",
) -> list[str] | None:
    """Return each cluster's terms, joined, or "". Return None if no column is interpretable."""
    if recipe is None:
        terms = _make_matrix_terms(features, sample.rows, column_names)
    else:
        terms = _make_recipe_terms(features, sample.rows, recipe)
    if terms is None:
        return None
    rankings = zip(rank_terms(terms, sample), sample.members, strict=True)
    return _join_terms([_format_terms(ranking, rows) for ranking, rows in rankings])


def _format_terms(terms: list[Term], rows: IndexArray) -> list[str]:
    """Return the terms that are true of most of `rows`. Otherwise, terms state their fraction."""
    rows = rows[sample_row_indices(len(rows), _MAX_COUNTED_ROWS)]
    majority, minority = [], []
    for is_medium in (False, True):
        candidates = (term for term in terms if term.is_medium == is_medium)
        for term in islice(deduplicate_by_subject(candidates), _TERMS_PER_TITLE + _MAX_EXTRA_TERMS):
            fraction = term.compute_fraction(rows) if term.compute_fraction else 1
            if fraction > 0.5:
                majority.append(term.text)
            else:
                minority.append(f"{term.text} ({fraction:.0%})")
        if majority:
            return majority
    return minority


def _join_terms(rankings: list[list[str]]) -> list[str]:
    """Join each cluster's top terms. Duplicate titles get more terms."""
    lengths = [_TERMS_PER_TITLE] * len(rankings)
    for _ in range(_MAX_EXTRA_TERMS):
        keys = [frozenset(terms[:length]) for terms, length in zip(rankings, lengths, strict=True)]
        key_counts = Counter(keys)
        lengths = [
            length + (key_counts[key] > 1) for key, length in zip(keys, lengths, strict=True)
        ]
    return [", ".join(terms[:length]) for terms, length in zip(rankings, lengths, strict=True)]


def _make_matrix_terms(
    features: Any, rows: IndexArray, column_names: Sequence[str] | None
) -> TermSet | None:
    """Return sparse terms for a wide matrix that is sparse or count-like, else quantile terms."""

    def get_column_name(column: int) -> str:
        return f"x{column}" if column_names is None else column_names[column]

    def get_values(rows: IndexArray, column: int) -> Any:
        if is_sparse(features):
            return features[rows][:, [column]].toarray()[:, 0].astype(float)
        return features[rows, column]

    matrix = features[rows]
    is_wide = matrix.shape[1] > _MAX_NARROW_COLUMNS
    if is_sparse(matrix) and not is_wide:
        matrix = matrix.toarray().astype(float)
    if is_sparse(matrix):
        matrix.sum_duplicates()
        return make_sparse_terms(matrix.indptr, matrix.indices, matrix.data, get_column_name)
    if is_wide and column_names is None and matrix.min() < 0:
        return None  # The dimensions of an embedding are not interpretable.
    if is_wide and np.count_nonzero(matrix) < matrix.size / 2 and matrix.min() >= 0:
        offsets = np.r_[0, np.count_nonzero(matrix, axis=1).cumsum()]
        columns = np.nonzero(matrix)[1]
        return make_sparse_terms(offsets, columns, matrix[matrix != 0], get_column_name)
    labels = [make_numeric_labels(get_column_name(j), values) for j, values in enumerate(matrix.T)]
    return make_quantile_terms(matrix, labels, get_values)


def _make_recipe_terms(features: Any, rows: IndexArray, recipe: "ColumnRecipe") -> TermSet | None:
    """Return the terms of the sample `rows`, from the columns that do not identify a person."""
    from ..text.personal_data import PERSONAL_COLUMN_NAME_REGEX

    is_personal = PERSONAL_COLUMN_NAME_REGEX.search
    if all(
        encoder.kind == "number" and not is_personal(encoder.name) for encoder in recipe.encoders
    ):
        return _make_matrix_terms(features, rows, recipe.feature_names)
    indices: list[int] = []
    labels: list[FeatureLabels] = []
    for column in iter_interpretable_columns(recipe):
        if not is_personal(column.name):
            indices += column.feature_indices
            labels += iter_feature_labels(column, features, rows)
    if not indices:
        return None
    # Keep the column-major layout of `features`, as each column is sorted next.
    matrix = features.T[np.ix_(np.array(indices), rows)].T
    return make_quantile_terms(matrix, labels, lambda rows, column: features[rows, indices[column]])
