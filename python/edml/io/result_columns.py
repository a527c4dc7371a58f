"""Names for the result columns that edml adds to a table, and for the groups in them."""

import re
from collections.abc import Sequence
from itertools import count

import numpy as np
import polars as pl

from ..parsing.normalization import normalize_keys

_REQUIRED_NAMES = ("cluster", "confidence")
_RESERVED_NAMES = (*_REQUIRED_NAMES, "unfamiliar")
# The optional result columns whose names a user's own columns often have.
_COMMON_NAMES = ("clusters", "parent")


def make_group_names(cluster_names: Sequence[object]) -> list[str]:
    """Name each cluster by its label, or "group 1", "group 2"... if it has none."""
    labels = [None if name is None else _format_label(name) for name in cluster_names]
    used_names = set(normalize_keys(pl.Series(labels, dtype=pl.String)))
    unused_names = (name for number in count(1) if (name := f"group {number}") not in used_names)
    return [next(unused_names) if label is None else label for label in labels]


def make_result_column_names(
    columns: Sequence[str], optional_names: Sequence[str] = ()
) -> list[str]:
    """Return names for `cluster`, `confidence` and `optional_names`, distinct from `columns`."""
    used_names = {name.strip().lower() for name in columns}
    # The JSON key "parent" is read as columns such as "parent.id", but is written unflattened.
    prefixes = {name.partition(".")[0] for name in used_names}
    used_names |= {prefix for prefix in prefixes if _remove_suffix(prefix) in _COMMON_NAMES}
    names = [*_REQUIRED_NAMES, *optional_names]
    return next(filter(used_names.isdisjoint, (_add_suffix(names, run) for run in count(1))))


def find_previous_result_columns(columns: Sequence[str]) -> list[str]:
    """Return the result columns of previous runs, which must not be used as features."""
    previous, present = list[str](), set(columns)
    for run in range(1, len(columns) // 2 + 2):
        required_names = _add_suffix(_REQUIRED_NAMES, run)
        if present.issuperset(required_names):
            # Results are appended, so a column `parent` that precedes them is the user's.
            later_columns = columns[columns.index(required_names[-1]) :]
            previous += filter(present.__contains__, _add_suffix(_RESERVED_NAMES, run))
            previous += filter(later_columns.__contains__, _add_suffix(_COMMON_NAMES, run))
    return previous


def is_result_column_name(name: str) -> bool:
    """Return True if `cluster`, `confidence` or `unfamiliar` of some run collides with `name`."""
    return _remove_suffix(name.strip().lower()) in _RESERVED_NAMES


def _add_suffix(names: Sequence[str], run_number: int) -> list[str]:
    return [name if run_number == 1 else f"{name}_{run_number}" for name in names]


def _remove_suffix(name: str) -> str:
    return re.sub(r"_[0-9]+$", "", name)


def _format_label(label: object) -> str:
    is_integer = isinstance(label, float | np.floating) and float(label).is_integer()
    return str(label).removesuffix(".0") if is_integer else str(label)
