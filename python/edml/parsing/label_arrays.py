"""Parsing of the Python argument `y` into class indices. Importing this does not load Polars."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._utils.forking import check_polars_usable
from .._utils.formatting import format_list
from .._utils.typing import IntArray
from .._utils.warnings import warn
from ..exceptions import LabelWarning
from .label_lists import LIST_TYPES, describe_joined_labels, unwrap_label_lists
from .label_markers import MINUS_ONE_TEXT, UNLABELED_TARGETS, MarkerCounts, check_not_plus_minus_one
from .missing_values import PLACEHOLDERS

Label = str | int | float | bool


@dataclass(frozen=True, eq=False)
class ResolvedLabels:
    """A `y` that is already parsed, so that text such as "unknown" or "[]" is a class.

    Attributes:
        values: A label for each row. -1, None, NaN and "" still mean unlabelled.
        name: The name of the column that the labels came from.
    """

    values: Any
    name: object = None


def encode_labels(y: Any, emit_warnings: bool = False) -> tuple[IntArray, list[Label]]:
    """Return each row's class index (-1 if it is unlabelled), and the sorted classes.

    -1, None, NaN and "" mean unlabelled. So does "-1" in a NumPy string array, because NumPy
    converts -1 to that when it is mixed with strings, and "Unknown" if it is in most rows and none
    is blank. A label may be a list of one name, and [] is unlabelled. If `emit_warnings` is true,
    values whose meaning is ambiguous raise a `LabelWarning`.
    """
    if y is None:
        return np.empty(0, np.int32), []
    codes, distinct_values, unlabeled_markers = parse_labels(y, emit_warnings=emit_warnings)
    if not any(isinstance(label, str) for label in distinct_values):
        check_not_plus_minus_one(distinct_values, "y")
    classes = sort_labels({label for label in distinct_values if label not in unlabeled_markers})
    if emit_warnings:
        _warn_about_ambiguous_labels(distinct_values, classes)
    if len(classes) > _core.MAX_CLUSTERS:
        raise ValueError(
            f"y has {len(classes)} classes, and the limit is {_core.MAX_CLUSTERS}; check that it "
            "holds labels, not ids or measurements"
        )
    class_indices = {label: index for index, label in enumerate(classes)}
    return np.array([class_indices.get(label, -1) for label in distinct_values], np.int32)[
        codes
    ], classes


def count_target_markers(y: Any, first_row: int, multi_label: bool = False) -> MarkerCounts:
    """Return the counts of the block `y`, which starts at index `first_row` of a larger array."""
    if not len(y):
        return MarkerCounts()
    return _count_markers(*_factorize_unwrapped(y, first_row, multi_label))


def is_labeled_target(
    y: Any, column_counts: MarkerCounts, multi_label: bool = False
) -> NDArray[np.bool_]:
    """Return a mask of the labelled entries of `y`, by the rules of `encode_labels`.

    `y` is one block of an array with `column_counts`, so the set of classes is not checked.
    """
    if not len(y):
        return np.zeros(0, bool)
    codes, distinct_values, unlabeled_markers = parse_labels(
        y, column_counts, multi_label=multi_label
    )
    return np.array([label not in unlabeled_markers for label in distinct_values], bool)[codes]


def resolve_labels(
    y: Any, column_counts: MarkerCounts, multi_label: bool = False
) -> ResolvedLabels:
    """Parse `y`, which is a sample of an array with `column_counts`, and emit its warning."""
    codes, distinct_values, unlabeled_markers = parse_labels(
        y, column_counts, emit_warnings=True, multi_label=multi_label
    )
    # -1 is kept, because `encode_labels` checks whether it is ambiguous.
    labels = [
        None if isinstance(label, str | tuple) and label in unlabeled_markers else label
        for label in distinct_values
    ]
    return ResolvedLabels(np.fromiter(labels, object, len(labels))[codes], getattr(y, "name", None))


def check_index_order(X: Any, y: Any) -> None:
    """Raise ValueError if the pandas index of `y` is a reordering of that of `X`."""
    if not (hasattr(X, "iloc") and hasattr(y, "iloc")) or len(X) != len(y):
        return
    if not X.index.equals(y.index) and y.index.isin(X.index).all() and X.index.isin(y.index).all():
        raise ValueError(
            "the index of y is in another order than the index of X. To match labels to rows by "
            "index, pass y.loc[X.index]; to match them by position, pass y.to_numpy()"
        )


def parse_labels(
    y: Any,
    column_counts: MarkerCounts | None = None,
    emit_warnings: bool = False,
    multi_label: bool = False,
) -> tuple[IntArray, list[Any], frozenset[Any]]:
    """Return codes into the distinct cells of `y`, those cells, and those that mean unlabelled.

    With `multi_label`, a list becomes a tuple. Otherwise it is replaced by its item.
    """
    if isinstance(y, ResolvedLabels):
        return _factorize_labels(y.values)
    codes, distinct_values, markers = _factorize_unwrapped(y, 0, multi_label)
    if not any(isinstance(label, str | tuple) for label in distinct_values):
        return codes, distinct_values, markers
    column_counts = column_counts or _count_markers(codes, distinct_values, markers)
    if multi_label and not column_counts.blank_count:
        markers |= {(), "[]"}
    if emit_warnings and not multi_label:
        for message in describe_joined_labels(distinct_values):
            warn(message, LabelWarning)
    unknown_markers = list(filter(column_counts.is_unknown_marker, distinct_values))
    if unknown_markers and emit_warnings:
        warn(
            f"{format_list(unknown_markers)} is in most rows of y, so it means unlabelled; if it "
            "is a class, rename it",
            LabelWarning,
        )
    return codes, distinct_values, markers.union(unknown_markers)


def _count_markers(
    codes: IntArray, distinct_values: list[Any], unlabeled_markers: frozenset[Any]
) -> MarkerCounts:
    labels = (None if label in unlabeled_markers else label for label in distinct_values)
    counts = np.bincount(codes, minlength=len(distinct_values)).tolist()
    return MarkerCounts.from_value_counts(zip(labels, counts, strict=True))


def _factorize_unwrapped(
    y: Any, first_row: int, multi_label: bool
) -> tuple[IntArray, list[Any], frozenset[Any]]:
    """Like `_factorize_labels`. Unless `multi_label`, lists become items, so values may repeat."""
    codes, distinct_values, markers = _factorize_labels(y)
    if multi_label:
        return codes, distinct_values, markers
    labels = unwrap_label_lists(distinct_values, codes, "y", first_row)
    if any(isinstance(label, LIST_TYPES) for label in labels):
        raise ValueError("labels must be text, numbers or booleans, not nested lists; flatten them")
    return codes, list(map(to_builtin, labels)), markers


def _factorize_labels(y: Any) -> tuple[IntArray, list[Any], frozenset[Any]]:
    """Return codes into the distinct values of `y`, those values, and the unlabelled markers."""
    if hasattr(y, "has_nulls"):  # A Polars series. Most rows are usually null, so skip them.
        check_polars_usable(y)
        if 0 < y.null_count() < len(y):
            non_null_codes, distinct_values, unlabeled_markers = _factorize_labels(y.drop_nulls())
            distinct_values = (
                distinct_values if None in distinct_values else [*distinct_values, None]
            )
            codes = np.full(len(y), distinct_values.index(None), np.int32)
            codes[y.is_not_null().to_numpy()] = non_null_codes
            return codes, distinct_values, unlabeled_markers
    values = to_label_array(y)
    is_numeric = values.dtype.kind in "biuf"
    codes, distinct_values = (
        _factorize_numbers(values)
        if is_numeric
        else _factorize_objects(values.astype(object, copy=False))
    )
    is_string_array = values.dtype.kind == "U"
    markers = UNLABELED_TARGETS | {MINUS_ONE_TEXT} if is_string_array else UNLABELED_TARGETS
    return codes, distinct_values, markers


def _warn_about_ambiguous_labels(distinct_values: list[Any], classes: list[Label]) -> None:
    if -1 in distinct_values and (None in distinct_values or "" in distinct_values):
        warn(
            "y has both missing values and -1, and both mean unlabelled; if -1 is a class, "
            "rename it",
            LabelWarning,
        )
    for label in classes:
        if isinstance(label, str) and label.strip().lower() in PLACEHOLDERS:
            warn(
                f"{label!r} in y counts as a class; if it means unlabelled, replace it with None",
                LabelWarning,
            )


def to_label_array(y: Any) -> NDArray[Any]:
    """Return `y`, from any supported container, as a 1-D NumPy array."""
    if isinstance(y, str):
        raise ValueError(f"y must hold the labels, not their column's name; pass X[{y!r}]")
    check_polars_usable(y)
    if isinstance(y, np.ma.MaskedArray):
        y = y.tolist()
    elif hasattr(y, "to_pylist"):  # NumPy would map the nulls of an Arrow dictionary to a class.
        y = (y.column(0) if getattr(y, "num_columns", 0) == 1 else y).to_pylist()
    elif hasattr(y, "has_nulls") and y.dtype.is_integer() and y.has_nulls():
        y = y.to_list()  # NumPy would cast to float, which merges large integers.
    elif hasattr(y, "has_nulls") and y.dtype.is_nested():
        y = y.to_list()
    if isinstance(y, list | tuple):
        values = np.fromiter(y, object, len(y))  # np.array would make equal-length lists an axis.
    elif hasattr(y, "isna") and not isinstance(getattr(y, "dtype", None), np.dtype):
        values = y.to_numpy(dtype=object, na_value=None)
    else:
        values = np.asarray(y)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1 or not len(values):
        raise ValueError(f"y must hold one label for each row, but has shape {values.shape}")
    return values


def _factorize_numbers(values: NDArray[Any]) -> tuple[IntArray, list[Any]]:
    """Return each value's index into the distinct values, and those values. NaN becomes None."""
    # Most rows are usually unlabelled, so they are excluded from the sort.
    is_missing = np.isnan(values) if values.dtype.kind == "f" else np.zeros(len(values), bool)
    is_minus_one = values == -1 if values.dtype.kind in "if" else is_missing
    labeled_rows = np.flatnonzero(~(is_missing | is_minus_one))
    unique_labels, inverse = np.unique(values[labeled_rows], return_inverse=True)
    marker_masks = {None: is_missing, -1: is_minus_one & ~is_missing}
    distinct_values: list[Any] = list(map(to_builtin, unique_labels))
    codes = np.empty(len(values), np.int32)
    codes[labeled_rows] = inverse
    for marker, mask in marker_masks.items():
        if mask.any():
            codes[mask] = len(distinct_values)
            distinct_values.append(marker)
    return codes, distinct_values


def _factorize_objects(values: NDArray[Any]) -> tuple[IntArray, list[Any]]:
    """Like `_factorize_numbers`, for an object array, in order of first appearance."""
    try:
        raw_values = dict.fromkeys(values)
    except TypeError:  # Lists are not hashable.
        try:
            values = np.fromiter(map(_to_hashable, values), object, len(values))
            raw_values = dict.fromkeys(values)
        except TypeError as error:
            raise ValueError(f"labels must be text, numbers or booleans ({error})") from None
    raw_indices = {value: index for index, value in enumerate(raw_values)}
    codes = np.fromiter(map(raw_indices.__getitem__, values), np.int32, len(values))
    builtin_values = [
        value if isinstance(value, tuple) else to_builtin(value) for value in raw_indices
    ]
    builtin_indices = {label: index for index, label in enumerate(dict.fromkeys(builtin_values))}
    return np.array([builtin_indices[label] for label in builtin_values], np.int32)[codes], list(
        builtin_indices
    )


def _to_hashable(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    return tuple(value) if isinstance(value, LIST_TYPES) else value


def to_builtin(label: Any) -> Label | None:
    """Return `label` as a built-in value, or None if it is any type of missing value."""
    if isinstance(label, np.generic):
        label = label.item()
    if isinstance(label, float):
        return None if np.isnan(label) else int(label) if label.is_integer() else label
    if isinstance(label, bytes):
        return label.decode()
    if label is None or isinstance(label, str | int):
        return label
    if type(label).__name__ in ("NAType", "NaTType"):
        return None
    if type(label).__name__ in ("Period", "Interval"):
        return str(label)
    raise ValueError(f"labels must be text, numbers or booleans, not {label!r}; convert them")


def sort_labels(labels: Iterable[Label]) -> list[Label]:
    """Sort numbers before strings, as the two cannot be compared."""
    return sorted(labels, key=lambda label: (isinstance(label, str), label))
