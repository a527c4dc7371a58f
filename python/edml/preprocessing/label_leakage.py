"""Label leakage detection: finds the columns that hold `y` or its metadata, not features."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.sampling import sample_row_indices
from ..parsing.frame_adapter import Frame
from ..parsing.label_arrays import Label, encode_labels
from ..parsing.label_lists import LIST_TYPES, parse_label_list
from ..parsing.label_markers import UNLABELED_TEXTS, to_unknown_key
from ..parsing.missing_values import PLACEHOLDERS, WEAK_PLACEHOLDERS

REASON_ANNOTATION = "filled only in the labelled rows"

_MAX_SAMPLE_ROWS = 1000
# Pre-screen on same-class row pairs. With 10% of its cells edited, a label column is expected to
# differ in under 20% of them.
_SCREENING_PAIRS = 40
_MAX_SCREENING_MISMATCHES = 18
# Below 1, because some labels may have been corrected after `y` was copied from the column.
_MIN_AGREEMENT = 0.9
# With fewer labelled cells than these, a column can match `y` by chance.
_MIN_CELLS_IF_PARTLY_LABELED = 6
_MIN_CELLS_IF_FULLY_LABELED = 20

_BLANK_TEXTS = frozenset((*PLACEHOLDERS, *WEAK_PLACEHOLDERS, "[]", "{}"))
_ANNOTATION_SCREENING_ROWS = 32
# Fewer unlabelled rows than this fraction are probably incomplete records, which lack features too.
_MIN_UNLABELED_FRACTION = 0.05
# Below 1, because rows may have been labelled later, outside the labelling tool.
_MIN_LABELED_FILL_RATE = 0.2
# Above 0, because rows may have been opened in the tool and left unlabelled.
_MAX_UNLABELED_PER_LABELED_CELL = 0.5
_MAX_FILL_RATE_RATIO = 0.4
# The probability that any column of a table passes the test by chance.
_MAX_FALSE_POSITIVE_RATE = 1e-3


def find_label_columns(X: Any, y: Any) -> list[str]:
    """Return the columns of `X` that `y` was copied from, by comparing values: `y` may be unnamed.

    A column that merely predicts the labels well is not returned.
    """
    codes, classes = encode_labels(y)
    frame = Frame(X)
    if not classes or len(codes) != frame.n_rows:
        return []
    labeled_rows, unlabeled_rows = _sample_by_mask(codes >= 0, _MAX_SAMPLE_ROWS)
    labels = [classes[code] for code in codes[labeled_rows]]
    y_name = str(getattr(y, "name", None))
    screening_rows = _sample_same_class_pairs(labeled_rows, codes)
    max_mismatches = min(_MAX_SCREENING_MISMATCHES, len(labels) - int(_MIN_AGREEMENT * len(labels)))
    class_keys = set(map(to_unknown_key, classes)) - {None}
    leaking_columns = []
    for name in frame.names:
        screening_cells = _mask_unknown(
            list(map(_normalize_cell, frame.get_cells(name, screening_rows))), class_keys
        )
        pairs = zip(screening_cells[::2], screening_cells[1::2], strict=True)
        if sum(a != b and None not in (a, b) for a, b in pairs) > max_mismatches:
            continue
        labeled_cells, unlabeled_cells = (
            list(map(_normalize_cell, frame.get_cells(name, rows)))
            for rows in (labeled_rows, unlabeled_rows)
        )
        if _is_label_recoding(labels, labeled_cells, unlabeled_cells) or _is_label_copy(
            labels,
            _mask_unknown(labeled_cells, class_keys),
            _mask_unknown(unlabeled_cells, class_keys),
            name == y_name,
        ):
            leaking_columns.append(name)
    return leaking_columns


def find_annotation_columns(frame: Any, is_labeled: NDArray[np.bool_]) -> list[str]:
    """Return the columns that are filled only in the labelled rows, such as an annotator's name.

    The label column itself is among them, if its unlabelled cells are blank.

    Args:
        frame: A pandas, Polars or Arrow table, typed or of raw text, or a `Frame`.
        is_labeled: A mask of the labelled rows.
    """
    frame = frame if isinstance(frame, Frame) else Frame(frame)
    labeled_count = int(np.count_nonzero(is_labeled))
    unlabeled_count = len(is_labeled) - labeled_count
    if (
        len(is_labeled) != frame.n_rows
        or not labeled_count
        or unlabeled_count < _MIN_UNLABELED_FRACTION * frame.n_rows
    ):
        return []
    labeled_rows, unlabeled_rows = _sample_by_mask(is_labeled, _MAX_SAMPLE_ROWS)
    columns = []
    for name in _screen_annotation_columns(frame, is_labeled):
        labeled_filled, unlabeled_filled = (
            _count_filled(frame.get_cells(name, rows)) for rows in (labeled_rows, unlabeled_rows)
        )
        labeled_rate = labeled_filled / len(labeled_rows)
        # One cell is discounted, as a sample of a long table would extrapolate it to many.
        unlabeled_rate = max(unlabeled_filled - 1, 0) / len(unlabeled_rows)
        max_unlabeled_rate = labeled_rate * min(
            _MAX_FILL_RATE_RATIO, _MAX_UNLABELED_PER_LABELED_CELL * labeled_count / unlabeled_count
        )
        if labeled_rate < _MIN_LABELED_FILL_RATE or unlabeled_rate > max_unlabeled_rate:
            continue
        # The hypergeometric probability of these counts, if filling is independent of labelling.
        probability = (
            math.comb(len(labeled_rows), labeled_filled)
            * math.comb(len(unlabeled_rows), unlabeled_filled)
            / math.comb(len(labeled_rows) + len(unlabeled_rows), labeled_filled + unlabeled_filled)
        )
        if probability * len(frame.names) < _MAX_FALSE_POSITIVE_RATE:
            columns.append(name)
    # If every column qualifies, the unlabelled rows are empty.
    return columns if len(columns) < len(frame.names) else []


def _screen_annotation_columns(frame: Frame, is_labeled: NDArray[np.bool_]) -> list[str]:
    """Return the columns that, in a few rows, are filled much more often if the row is labelled."""
    labeled_rows, unlabeled_rows = _sample_by_mask(is_labeled, _ANNOTATION_SCREENING_ROWS)
    # One conversion for all columns, as indexing each column of a wide frame is slow.
    sample = frame.take(np.concatenate([labeled_rows, unlabeled_rows])).native
    rows = (
        sample.astype(object).to_numpy(na_value=None) if hasattr(sample, "iloc") else sample.rows()
    )
    names = []
    for name, cells in zip(frame.names, zip(*rows, strict=True), strict=True):
        labeled_rate = _count_filled(cells[: len(labeled_rows)]) / len(labeled_rows)
        unlabeled_rate = _count_filled(cells[len(labeled_rows) :]) / len(unlabeled_rows)
        # Looser than the final thresholds, to allow for sampling error.
        if labeled_rate >= max(_MIN_LABELED_FILL_RATE / 2, 2 * unlabeled_rate):
            names.append(name)
    return names


def _count_filled(cells: Iterable[Any]) -> int:
    """Count the cells that are not null, NaN, an empty list or a placeholder."""
    return sum(map(_is_filled, cells))


def _is_filled(cell: Any) -> bool:
    if isinstance(cell, float):
        return not math.isnan(cell)
    if isinstance(cell, str):
        return cell.strip().lower() not in _BLANK_TEXTS
    if isinstance(cell, np.ndarray):
        return cell.size > 0
    return len(cell) > 0 if isinstance(cell, list | tuple | dict) else cell is not None


def _sample_by_mask(mask: NDArray[np.bool_], sample_size: int) -> list[NDArray[np.intp]]:
    """Return up to `sample_size` indices at which `mask` is True, and as many where it is False."""
    return [
        rows[sample_row_indices(len(rows), sample_size)]
        for rows in (np.flatnonzero(mask), np.flatnonzero(np.logical_not(mask)))
    ]


def _sample_same_class_pairs(rows: NDArray[np.intp], codes: NDArray[np.int32]) -> NDArray[np.intp]:
    """Return disjoint pairs of `rows` with equal `codes`, flattened as [a0, b0, a1, b1, ...]."""
    sorted_rows = rows[np.argsort(codes[rows], kind="stable")]
    pairs = sorted_rows[: len(rows) // 2 * 2].reshape(-1, 2)
    pairs = pairs[codes[pairs[:, 0]] == codes[pairs[:, 1]]]
    return np.ravel(pairs[sample_row_indices(len(pairs), _SCREENING_PAIRS)])


def _is_label_recoding(
    labels: list[Label], labeled_cells: list[Hashable], unlabeled_cells: list[Hashable]
) -> bool:
    """Return True if values map one-to-one to classes, plus one value for the unlabelled rows."""
    labeled_values, unlabeled_values = set(labeled_cells), set(unlabeled_cells)
    n_combinations = len(set(zip(labels, labeled_cells, strict=True)))
    is_bijection = len(labeled_values) == len(set(labels)) == n_combinations
    return (
        is_bijection and len(unlabeled_values) == 1 and unlabeled_values.isdisjoint(labeled_values)
    )


def _is_label_copy(
    labels: list[Label],
    labeled_cells: list[Hashable],
    unlabeled_cells: list[Hashable],
    has_same_name: bool,
) -> bool:
    """Return True if the column holds the labels, up to masking, additions, edits or recoding."""
    pairs = [
        (label, cell)
        for label, cell in zip(map(_normalize_cell, labels), labeled_cells, strict=True)
        if cell is not None
    ]
    if len(pairs) < len(labels) / 4:
        return False
    contingency, n_classes = Counter(pairs), len({label for label, _ in pairs})
    n_equal = sum(count for (label, cell), count in contingency.items() if label == cell)
    matching = dict(contingency.most_common(n_classes))
    is_bijection = all(len(set(side)) == n_classes for side in zip(*matching, strict=True))
    n_matched = sum(matching.values()) if is_bijection and len(pairs) > n_classes > 1 else 0
    # A label column is mostly missing where `y` is, whereas a sparse feature is independent of it.
    unlabeled_fill_rate = (
        1 - unlabeled_cells.count(None) / len(unlabeled_cells) if unlabeled_cells else 1
    )
    is_missing_with_y = unlabeled_fill_rate < len(pairs) / len(labels) / 2
    if has_same_name or (
        is_missing_with_y and n_classes > 1 and len(pairs) >= _MIN_CELLS_IF_PARTLY_LABELED
    ):
        return max(n_equal, n_matched) >= _MIN_AGREEMENT * len(pairs)
    # Otherwise the agreement must be exact. On few rows, small integers can agree by chance.
    if not unlabeled_cells and len(labels) >= _MIN_CELLS_IF_FULLY_LABELED:
        return n_matched == len(labels)
    return n_equal == len(labels) and isinstance(labels[0], str)


def _mask_unknown(cells: list[Hashable], class_keys: set[str | None]) -> list[Hashable]:
    """Replace words such as "unknown" with None, unless their key is in `class_keys`."""
    markers = {
        cell for cell in set(cells) if (key := to_unknown_key(cell)) and key not in class_keys
    }
    return [None if cell in markers else cell for cell in cells]


def _normalize_cell(cell: Any) -> Hashable:
    """Return a key for comparing `cell` with a label; None for any marker of an unlabelled row."""
    # The length test avoids copying an embedding.
    is_short_list = isinstance(cell, LIST_TYPES) and len(cell) <= 1
    if is_short_list or (isinstance(cell, str) and "[" in cell):
        items = parse_label_list(cell)
        if items is not None and len(items) <= 1:
            cell = next(iter(items), None)
    if isinstance(cell, str):
        text = cell.strip().lower()
        return None if text in UNLABELED_TEXTS else text
    if cell.__hash__ is None:
        return object()  # An unhashable cell equals nothing.
    return None if cell != cell or cell == -1 else cell
