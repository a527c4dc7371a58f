"""Validates labels, pairwise constraints and known groups, and converts them for the core."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .. import _core
from .._utils.forking import check_polars_usable
from .._utils.sampling import sample_row_indices
from .._utils.typing import IndexArray, IntArray
from .._utils.validation import check_integer
from ..parsing.label_arrays import Label, encode_labels
from ..parsing.label_sets import LabelSets

_MAX_LISTED_PAIRS = 10_000


@dataclass(frozen=True)
class Supervision:
    """The supervision of a table's rows, as arrays.

    `labels` is empty if `y` was None, or if it was read as `label_sets` for a multi-label fit.
    """

    labels: IntArray
    classes: list[Label]
    must_link: IndexArray
    cannot_link: IndexArray
    known_groups: list[IndexArray]
    label_sets: LabelSets | None = None

    @classmethod
    def read(
        cls,
        n_rows: int,
        y: Any = None,
        must_link: Any = None,
        cannot_link: Any = None,
        known_groups: Any = None,
        multi_label: bool = False,
    ) -> "Supervision":
        """Read `fit`'s arguments, and check them against the number of rows."""
        if multi_label and y is not None:
            label_sets = LabelSets.read(y)
            label_sets.check_row_count(n_rows)
            supervision = cls.read(n_rows, None, must_link, cannot_link, known_groups)
            return supervision.add_label_sets(label_sets)
        supervision = cls(
            *encode_labels(y, emit_warnings=True),
            _read_pairs("must_link", must_link, n_rows),
            _read_pairs("cannot_link", cannot_link, n_rows),
            _read_sets("known_groups", known_groups, n_rows),
        )
        supervision.core.check(n_rows)
        return supervision

    def add_label_sets(self, label_sets: LabelSets) -> "Supervision":
        """Return a copy with the labels of a multi-label fit."""
        return replace(self, classes=label_sets.list_classes(), label_sets=label_sets)

    def add_classes(self, names: list[Label]) -> "Supervision":
        """Return a copy whose classes are `names`, in order, and then the other labelled ones."""
        indices = {name: index for index, name in enumerate(dict.fromkeys(names + self.classes))}
        new_indices = np.array([*(indices[name] for name in self.classes), -1], np.int32)
        return replace(self, labels=new_indices[self.labels], classes=list(indices))

    def list_same_class_sets(self) -> list[IndexArray]:
        """Return the rows of each labelled class, of each known group and of each must-link."""
        rows = np.flatnonzero(self.labels >= 0)
        rows = rows[np.argsort(self.labels[rows], kind="stable")]
        classes = np.split(rows, np.searchsorted(self.labels[rows], range(1, len(self.classes))))
        if self.label_sets:
            classes = self.label_sets.list_class_rows()
        must_link = self.must_link[sample_row_indices(len(self.must_link), _MAX_LISTED_PAIRS)]
        return [*classes, *self.known_groups, *must_link]

    @cached_property
    def core(self) -> _core.Supervision:
        """The supervision as the core's type."""
        return _core.Supervision(self.labels, self.must_link, self.cannot_link, self.known_groups)


def row_aligned(sets: Iterable[Iterable[int]], n_rows: int) -> Any:
    """Return pairs or known groups in a form that survives the slicing of cross-validation.

    Args:
        sets: Pairs or groups of row indices.
        n_rows: The number of rows in the whole table.

    Returns:
        A sparse matrix with a row for each of the table's rows and a column for each set. Pass it
        as `must_link`, `cannot_link` or `known_groups`. Once its rows are sliced, a pair counts
        only if both its rows remain, and a group keeps the rows that do.
    """
    from scipy import sparse

    members = _read_sets("sets", sets, check_integer("n_rows", n_rows))
    rows = np.concatenate([np.empty(0, np.int64), *members])
    if len(rows) and not 0 <= rows.min() <= rows.max() < n_rows:
        raise ValueError(f"the sets name rows {rows.min()} to {rows.max()}, of only {n_rows} rows")
    columns = np.repeat(np.arange(len(members)), [len(member_rows) for member_rows in members])
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), (n_rows, len(members)))


def _to_indices(name: str, values: Any) -> IndexArray:
    check_polars_usable(values)
    try:
        array = np.asarray(list(values) if isinstance(values, Iterator | Set) else values)
        if array.size == 0 or array.dtype.kind in "iu":
            return array.astype(np.int64, copy=False)
        if array.dtype.kind in "fO" and (np.abs(array.astype(float)) < 2**62).all():
            indices = array.astype(np.int64)
            if (indices == array).all():
                return indices
    except (TypeError, ValueError):
        pass
    raise ValueError(
        f"{name} must hold integer row indices, such as [(0, 7), (3, 4)] for pairs or "
        "[[3, 4, 8]] for known groups"
    )


def _to_csc(name: str, matrix: Any, n_rows: int) -> Any:
    if matrix.shape[0] != n_rows:
        raise ValueError(f"{name} is aligned with {matrix.shape[0]} rows, but X has {n_rows}")
    return (matrix != 0).tocsc()


def _read_pairs(name: str, pairs: Any, n_rows: int) -> IndexArray:
    if hasattr(pairs, "tocsc"):
        columns = _to_csc(name, pairs, n_rows)
        sizes = np.diff(columns.indptr)
        if (sizes > 2).any():
            raise ValueError(f"{name} holds sets of more than two rows; give them as known_groups")
        return _to_indices(name, columns[:, sizes == 2].indices).reshape(-1, 2)
    if hasattr(pairs, "__len__") and len(pairs) > _core.MAX_PAIRS:
        raise ValueError(
            f"{name} has {len(pairs)} pairs, and the limit is {_core.MAX_PAIRS}; give labels or "
            "known_groups instead"
        )
    indices = _to_indices(name, () if pairs is None else pairs)
    if indices.size and (indices.ndim != 2 or indices.shape[1] != 2):
        raise ValueError(
            f"{name} has shape {indices.shape}, but must list pairs of rows, such as [(0, 7)]"
        )
    return indices.reshape(-1, 2)


def _read_sets(name: str, sets: Any, n_rows: int) -> list[IndexArray]:
    if sets is None:
        return []
    if hasattr(sets, "tocsc"):
        columns = _to_csc(name, sets, n_rows)
        return np.split(_to_indices(name, columns.indices), columns.indptr[1:-1])
    groups = [_to_indices(name, rows) for rows in (sets if isinstance(sets, Iterable) else [sets])]
    if any(rows.ndim != 1 for rows in groups):
        raise ValueError(f"{name} must be a list of lists of rows, such as [[3, 4, 8]]")
    return groups
