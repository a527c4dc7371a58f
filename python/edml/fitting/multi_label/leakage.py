"""Finds the columns of a frame that hold its multi-label `y`, and so must not be features."""

from typing import Any

import numpy as np

from ..._utils.sampling import sample_row_indices
from ...parsing.frame_adapter import Frame
from ...parsing.label_lists import split_label_cell
from ...parsing.label_sets import LabelSets

_MAX_SAMPLE_ROWS = 50
# Below 1, because some labels may have been corrected after `y` was copied from the column.
_MIN_AGREEMENT = 0.8
# Beyond this, a cell is a text or an embedding, which is slow to split.
_MAX_CELL_LENGTH = 300


def find_multi_label_leaks(X: Any, label_sets: LabelSets) -> dict[str, str]:
    """Return the reason to exclude each column that holds the labels or their metadata."""
    from ...preprocessing.column_inference import REASON_LABELS
    from ...preprocessing.label_leakage import REASON_ANNOTATION, find_annotation_columns

    is_labeled = np.zeros(label_sets.row_count, bool)
    is_labeled[label_sets.rows] = True
    reasons = dict.fromkeys(find_annotation_columns(X, is_labeled), REASON_ANNOTATION)
    return reasons | dict.fromkeys(_find_label_columns(X, label_sets), REASON_LABELS)


def _find_label_columns(X: Any, label_sets: LabelSets) -> list[str]:
    """Return the columns whose cells have the names of the labelled rows, in any notation."""
    indices = [index for index, names in enumerate(label_sets.names) if names]
    indices = [indices[index] for index in sample_row_indices(len(indices), _MAX_SAMPLE_ROWS)]
    if not indices:
        return []
    expected = [_to_keys(label_sets.names[index]) for index in indices]
    frame, columns = Frame(X), []
    for name in frame.names:
        cells = frame.get_cells(name, label_sets.rows[indices])
        match_count = sum(map(_has_names, cells, expected))
        if match_count >= _MIN_AGREEMENT * len(indices):
            columns.append(name)
    return columns


def _has_names(cell: Any, keys: set[str]) -> bool:
    if hasattr(cell, "__len__") and len(cell) > _MAX_CELL_LENGTH:
        return False
    names = split_label_cell(cell)
    if isinstance(cell, str) and len(names) < len(keys):  # The user may have split it at commas.
        names = cell.split(",")
    return _to_keys(names) == keys


def _to_keys(names: Any) -> set[str]:
    from ...parsing.normalization import normalize_key  # It imports Polars.

    return {normalize_key(str(name)) for name in names}
