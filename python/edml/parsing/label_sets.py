"""Labels that give a row several names, or none. Importing this does not load Polars."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils.typing import IndexArray
from .._utils.warnings import warn
from ..exceptions import LabelWarning
from .label_arrays import Label, parse_labels, sort_labels, to_builtin
from .label_lists import split_label_cell


@dataclass(frozen=True, eq=False)
class LabelSets:
    """The labelled rows of a multi-label `y`.

    Attributes:
        row_count: The length of `y`.
        rows: The indices of the labelled rows, in increasing order.
        names: Every name that applies to each of `rows`. An empty set means no group.
    """

    row_count: int
    rows: IndexArray
    names: list[frozenset[Label]]

    @classmethod
    def read(cls, y: Any) -> "LabelSets":
        """Parse cells that are lists of names, or names joined by ";" or "|".

        None is unlabelled. [] means no group if `y` also has None, and otherwise unlabelled.
        """
        shape: tuple[int, ...] = getattr(y, "shape", ())
        if len(shape) == 2 and shape[1] > 1:
            raise ValueError(
                f"y must hold a list of names for each row, but has shape {shape}; convert an "
                "indicator matrix to lists, with None for an unlabelled row"
            )
        codes, cells, markers = parse_labels(y, emit_warnings=True, multi_label=True)
        names = [None if cell in markers else _parse_names(cell) for cell in cells]
        _warn_about_commas(list(filter(None, names)))
        rows = np.flatnonzero(np.array([item is not None for item in names], bool)[codes])
        return cls(len(codes), rows, [names[code] or frozenset() for code in codes[rows]])

    def check_row_count(self, row_count: int) -> None:
        """Raise `ValueError` unless `y` had a cell for each of `row_count` rows."""
        if self.row_count != row_count:
            raise ValueError(f"y has {self.row_count:,} rows, but X has {row_count:,}")

    def list_classes(self) -> list[Label]:
        """Return the distinct names, sorted."""
        return sort_labels(frozenset[Label]().union(*set(self.names)))

    def list_class_rows(self) -> list[IndexArray]:
        """Return the rows of each of `list_classes`."""
        members: dict[Label, list[int]] = {name: [] for name in self.list_classes()}
        for row, names in zip(self.rows.tolist(), self.names, strict=True):
            for name in names:
                members[name].append(row)
        return [np.array(rows) for rows in members.values()]


def _warn_about_commas(name_sets: list[frozenset[Label]]) -> None:
    """Warn if no cell has several names, and one seems to join other names with commas."""
    if any(len(names) > 1 for names in name_sets):
        return
    texts = {str(name) for names in name_sets for name in names}
    joined = (
        text for text in texts if "," in text and texts & set(map(str.strip, text.split(",")))
    )
    if text := min(joined, default=None):
        warn(
            f"the label {text!r} counts as one group; to list several, join them with ';'",
            LabelWarning,
        )


def _parse_names(cell: Any) -> frozenset[Label]:
    """Return the names in one cell. Missing values in a list are skipped."""
    names = map(to_builtin, split_label_cell(cell))
    return frozenset(name for name in names if name is not None and name != "")
