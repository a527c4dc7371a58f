"""The result columns that a learner adds to a table, and their counts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._utils.forking import fork_safe
from .._utils.memory import check_available_memory
from .._utils.typing import FloatArray, FloatMatrix
from ..io.result_columns import make_group_names, make_result_column_names
from ..parsing.label_lists import NO_GROUP, join_names, split_label_cell
from .blocks import iterate_blocks, predict_with_confidence
from .encoding import encode_rows, find_batches
from .fit_result import FitResult
from .multi_label.membership import MEMBERSHIP_THRESHOLD, compute_memberships


@dataclass(frozen=True)
class GroupCounts:
    """The number of rows in each group, by name, of novel rows, and of all rows.

    After a multi-label fit, a row counts in each of its groups, or in "(none)".
    """

    sizes: Counter[str] = field(default_factory=Counter)
    novel_count: int = 0
    row_count: int = 0

    @classmethod
    def from_columns(cls, columns: pl.DataFrame) -> "GroupCounts":
        """Count the rows of the frame that `Assignment.to_columns` returns."""
        sizes = Counter[str]()
        if "clusters" in columns:
            for cell, count in columns["clusters"].value_counts().iter_rows():
                sizes.update(dict.fromkeys(split_label_cell(cell) or [NO_GROUP], count))
        else:
            sizes.update(dict(columns["cluster"].value_counts().iter_rows()))
        novel_count = int(columns["unfamiliar"].sum()) if "unfamiliar" in columns else 0
        return cls(sizes, novel_count, len(columns))

    def __add__(self, other: "GroupCounts") -> "GroupCounts":
        return GroupCounts(
            self.sizes + other.sizes,
            self.novel_count + other.novel_count,
            self.row_count + other.row_count,
        )


@dataclass(frozen=True)
class OutputOptions:
    """Selects the optional result columns.

    Attributes:
        is_new: Whether the model was fitted on other rows, which adds `unfamiliar`.
        parent_names: The name of each cluster's parent, which adds `parent`, or None.
    """

    is_new: bool = False
    parent_names: list[str] | None = None

    def make_column_names(self, result: FitResult, table_columns: Sequence[str]) -> list[str]:
        """Return names for the result columns that do not collide with `table_columns`."""
        is_included = {
            "unfamiliar": self.is_new,
            "clusters": result.is_multi_label,
            "parent": self.parent_names is not None,
        }
        return make_result_column_names(table_columns, list(filter(is_included.get, is_included)))


@dataclass(frozen=True)
class Assignment:
    """The results for some rows.

    Attributes:
        clusters: Each row's most probable cluster, or the cluster count if it is in no group.
        confidence: The probability of that.
        is_novel: The novelty flags, if they were tested.
        is_member: After a multi-label fit, rows x clusters.
    """

    clusters: NDArray[np.uint32]
    confidence: NDArray[np.float64]
    is_novel: NDArray[np.bool_] | None = None
    is_member: NDArray[np.bool_] | None = None

    @classmethod
    def from_memberships(cls, memberships: FloatArray) -> "Assignment":
        """Apply the threshold to the memberships of a multi-label model."""
        is_member = memberships >= MEMBERSHIP_THRESHOLD
        has_group = is_member.any(axis=1)
        clusters = np.where(has_group, memberships.argmax(axis=1), memberships.shape[1])
        confidence = np.where(has_group, memberships.max(axis=1), (1 - memberships).prod(axis=1))
        return cls(clusters.astype(np.uint32), confidence.round(3), is_member=is_member)

    def to_columns(self, cluster_names: Sequence[object], options: OutputOptions) -> pl.DataFrame:
        """Return the result columns, under their default names."""
        check_available_memory(48 * len(self.clusters))
        names = make_group_names(cluster_names)
        columns = pl.DataFrame({"cluster": self._gather(names), "confidence": self.confidence})
        if options.is_new:
            is_novel = pl.lit(None, pl.Boolean) if self.is_novel is None else self.is_novel
            columns = columns.with_columns(unfamiliar=is_novel)
        if self.is_member is not None:
            columns = columns.with_columns(clusters=_join_member_names(names, self.is_member))
        if options.parent_names is not None:
            columns = columns.with_columns(parent=self._gather(options.parent_names))
        return columns

    def _gather(self, names: list[str]) -> pl.Series:
        return pl.Series([*names, NO_GROUP], dtype=pl.String)[self.clusters]


def predict_names(result: FitResult, features: FloatMatrix) -> NDArray[np.object_]:
    """Return each row's group as text, as in the result column `cluster`."""
    return make_name_array(result.cluster_names)[result.predict(features)]


@fork_safe
def make_name_array(cluster_names: Sequence[object]) -> NDArray[np.object_]:
    """Return `make_group_names` as an array."""
    return np.array(make_group_names(cluster_names), dtype=object)


def predict_columns(result: FitResult, X: Any, cells: Any, options: OutputOptions) -> pl.DataFrame:
    """Encode the rows of `X`, and return their result columns. `cells` has their batch column."""
    batches, is_new = find_batches(result, cells), options.is_new
    if batches is None:
        assignment = assign_rows(result, X, encode=True, is_new=is_new)
    else:  # A new batch is estimated from all its rows, so they are not encoded in blocks.
        assignment = assign_rows(result, encode_rows(result, X, batches), is_new=is_new)
    return assignment.to_columns(result.cluster_names, options)


def assign_training_rows(result: FitResult, features: FloatMatrix) -> Assignment:
    """Assign the rows that `result` was just fitted on."""
    if result.memberships is None:
        return assign_rows(result, features)
    return Assignment.from_memberships(result.memberships)


def assign_rows(
    result: FitResult, rows: Any, encode: bool = False, is_new: bool = False
) -> Assignment:
    """Assign `rows`, which must be features unless `encode` is set. Features have no passages."""
    if result.is_multi_label:
        features = encode_rows(result, rows) if encode else rows
        assignment = Assignment.from_memberships(compute_memberships(result, rows, features))
        return replace(assignment, is_novel=result.is_novel(features)) if is_new else assignment
    row_count, end = rows.shape[0], 0
    clusters, confidence = np.empty(row_count, np.uint32), np.empty(row_count)
    is_novel = np.zeros(row_count, bool) if is_new and result.detects_novelty else None
    for features in iterate_blocks(result, rows, encode):
        start, end = end, end + features.shape[0]
        clusters[start:end], confidence[start:end] = predict_with_confidence(result, features)
        if is_novel is not None:
            is_novel[start:end] = result.is_novel(features)
    return Assignment(clusters, confidence.round(3, out=confidence), is_novel)


def _join_member_names(names: list[str], is_member: NDArray[np.bool_]) -> pl.Series:
    patterns, indices = np.unique(np.packbits(is_member, axis=1), axis=0, return_inverse=True)
    cells = [
        join_names([names[cluster] for cluster in np.flatnonzero(np.unpackbits(pattern))])
        for pattern in patterns
    ]
    return pl.Series(cells, dtype=pl.String)[indices.ravel()]
