"""Parsing of a table's label column, whose cells may have been typed by hand."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from .._utils.formatting import format_count, format_list
from .label_lists import (
    describe_joined_labels,
    join_names,
    raise_several_labels,
    split_label_cell,
    unwrap_label_lists,
)
from .label_markers import CONDITIONAL_UNLABELED_KEYS, MarkerCounts, check_not_plus_minus_one
from .missing_values import PLACEHOLDERS
from .normalization import (
    as_text,
    count_variants,
    factorize_text,
    get_most_frequent_variant,
    group_variants,
    normalize_key,
    normalize_keys,
    to_category_key,
)

_MAX_REPORTED_MERGES = 10


@dataclass(frozen=True)
class ParsedLabels:
    """Each row's label (null if it is unlabelled), and warnings about how cells were changed."""

    values: pl.Series
    warnings: list[str]


def parse_label_column(
    cells: pl.Series,
    overrides: pl.Series | None = None,
    column_counts: MarkerCounts | None = None,
    multi_label: bool = False,
) -> ParsedLabels:
    """Merge labels that have the same normalised key, and make unlabelled cells null.

    Args:
        cells: The label column. A cell may be a list of one name, and [] is blank.
        overrides: A label for each row, which replaces the one in `cells` unless it is null or a
            placeholder.
        column_counts: The counts of the entire column, if `cells` is a sample of it.
        multi_label: Whether a cell may hold several names. They are returned as `join_names` does.
    """
    text = _to_label_text(cells, 0, multi_label)
    column_counts = column_counts or _count_text_markers(text)
    distinct = text.unique(maintain_order=True).fill_null("")
    keys = normalize_keys(distinct)
    check_not_plus_minus_one(keys, f"column {cells.name!r}")
    unlabeled_values = distinct.filter(~_is_labeled_text(distinct, column_counts))
    explicit_markers = unlabeled_values.filter(~normalize_keys(unlabeled_values).is_in(["", "nan"]))
    messages = (
        [f"Rows labelled {format_list(explicit_markers)} count as unlabelled."]
        if len(explicit_markers)
        else []
    )
    if len(unlabeled_rows := text.is_in(unlabeled_values.to_list()).arg_true()):
        text = text.scatter(unlabeled_rows, None)
    if overrides is not None and overrides.count():
        has_override = overrides.is_not_null() & ~normalize_keys(overrides).is_in(PLACEHOLDERS)
        changed_count = (
            has_override & text.is_not_null() & (normalize_keys(text) != normalize_keys(overrides))
        ).sum()
        if changed_count:
            messages.append(
                f"Answers replaced {format_count(int(changed_count), 'label')} in the table."
            )
        text = overrides.zip_with(has_override, text)
    if multi_label:
        return _merge_name_variants(text, messages)
    messages += describe_joined_labels(text.unique(maintain_order=True))
    return _merge_variants(text, messages)


def count_cell_markers(cells: pl.Series, first_row: int, multi_label: bool = False) -> MarkerCounts:
    """Return the counts of the block `cells`, which starts at index `first_row` of its column."""
    return _count_text_markers(_to_label_text(cells, first_row, multi_label))


def compute_label_mask(
    cells: pl.Series, column_counts: MarkerCounts, multi_label: bool = False
) -> pl.Series:
    """Return a mask of the `cells` that hold a label, by the rules of `parse_label_column`.

    `cells` is one block of a column with `column_counts`.
    """
    return _is_labeled_text(_to_label_text(cells, 0, multi_label), column_counts)


def _to_label_text(cells: pl.Series, first_row: int, multi_label: bool) -> pl.Series:
    """Return `cells` as text. Unless `multi_label`, each list is replaced by its item."""
    if multi_label:
        return as_text(cells)
    source_name = f"column {cells.name!r}"
    if isinstance(cells.dtype, pl.List | pl.Array):
        lists = cells.cast(pl.List(cells.dtype.inner))
        if len(rows := (lists.list.len() > 1).arg_true()):
            raise_several_labels(lists[rows[0]].to_list(), source_name, first_row + rows[0] + 1)
        return as_text(lists.list.first())
    text = as_text(cells)
    if not text.str.contains("[", literal=True).any():
        return text
    distinct, codes = factorize_text(text)
    labels = unwrap_label_lists(distinct, codes, source_name, first_row + 1)
    return pl.Series([None if label is None else str(label) for label in labels], dtype=pl.String)[
        codes
    ]


def _count_text_markers(text: pl.Series) -> MarkerCounts:
    return MarkerCounts.from_value_counts(
        (normalize_key(variant), count) for variant, count in count_variants(text).items()
    )


def _is_labeled_text(text: pl.Series, column_counts: MarkerCounts) -> pl.Series:
    markers = ("",) if column_counts.blank_count else ("", "[]", *CONDITIONAL_UNLABELED_KEYS)
    distinct, codes = factorize_text(text)
    is_labeled = [
        key not in markers and not column_counts.is_unknown_marker(key)
        for key in map(to_category_key, distinct)
    ]
    return pl.Series(np.array(is_labeled, bool)[codes])


def _merge_name_variants(text: pl.Series, messages: list[str]) -> ParsedLabels:
    """Apply `_merge_variants` to the names within the cells."""
    rows = text.is_not_null().arg_true()
    cells = [
        [str(name) for name in split_label_cell(cell) if name is not None]
        for cell in text.gather(rows)
    ]
    names = pl.Series([name for cell in cells for name in cell], dtype=pl.String)
    merged = iter(_merge_variants(names, messages).values)
    joined = [join_names(sorted({next(merged) for _ in cell})) for cell in cells]
    return ParsedLabels(text.alias("").scatter(rows, joined) if joined else text, messages)


def _merge_variants(text: pl.Series, messages: list[str]) -> ParsedLabels:
    """Replace each label with the most frequent variant of its key, and extend `messages`."""
    non_null = text.drop_nulls()
    distinct = non_null.unique(maintain_order=True)
    variant_counts_by_key = group_variants(count_variants(non_null), normalize_key)
    label_by_key = {
        key: get_most_frequent_variant(counts) for key, counts in variant_counts_by_key.items()
    }
    labels = [label_by_key[normalize_key(variant)] for variant in distinct]
    variants_by_label: dict[str, list[str]] = {}
    for variant, label in zip(distinct, labels, strict=True):
        variants_by_label.setdefault(label, []).append(variant)
    merged = [item for item in variants_by_label.items() if len(item[1]) > 1]
    for label, variants in merged[:_MAX_REPORTED_MERGES]:
        messages.append(f"{format_list(variants)} are one label, {format_list([label])}.")
    if (unreported_count := len(merged) - _MAX_REPORTED_MERGES) > 0:
        messages.append(f"Spellings of {unreported_count:,} more labels were merged likewise.")
    if labels != distinct.to_list():
        text = text.replace_strict(distinct, labels, default=None, return_dtype=pl.String)
    return ParsedLabels(text.alias(""), messages)
