"""Parses and validates the argument `codebook`. Importing this does not load Polars."""

import re
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, Self

import numpy as np

from .. import _core
from .._utils.forking import check_polars_usable, fork_safe
from .._utils.formatting import format_list
from ..parsing.frame_adapter import Frame, is_frame
from ..parsing.label_arrays import Label

_FIELDS = ("name", "description", "parent")
_MAX_TEXT_LENGTH = 10_000


@dataclass(frozen=True)
class Codebook:
    """Groups that are given by name. Each list has an element for each entry.

    Attributes:
        names: The names, which are distinct up to case and spacing.
        descriptions: What each entry covers, or "".
        parents: The name of each entry's top-level group, or None.
        markers: The columns that are high in each entry's rows.
    """

    names: list[Label]
    descriptions: list[str]
    parents: list[str | None]
    markers: list[list[str]]

    @classmethod
    def read(cls, codebook: Any) -> "Codebook":
        """Parse a list of names, a mapping or a frame, or raise `ValueError`.

        A mapping gives each name None, a description or a list of marker columns. A frame has the
        column `name`, and optionally `description` and `parent`.
        """
        if isinstance(codebook, Codebook):
            return codebook
        check_polars_usable(codebook)
        return _make_codebook(_list_entries(codebook))

    def match_classes(self, classes: list[Label]) -> Self:
        """Return a copy in which a name that equals a class, up to case and spacing, is it."""
        keys = _compute_keys([*self.names, *classes])
        matches = dict(zip(keys[len(self.names) :], classes, strict=True))
        exact_names = set(classes)
        names = [
            name if name in exact_names else matches.get(key, name)
            for name, key in zip(self.names, keys, strict=False)
        ]
        return replace(self, names=names)

    def select_entries(self, indices: list[int], names: list[Label]) -> "Codebook":
        """Return the entries at `indices`, renamed to `names`."""
        return Codebook(
            names,
            [self.descriptions[index] for index in indices],
            [self.parents[index] for index in indices],
            [self.markers[index] for index in indices],
        )

    def list_parents(self, names: Iterable[Label | None]) -> list[str | None]:
        """Return the parent of each of `names`, or None if it has none or is not an entry."""
        parents: dict[Label | None, str | None] = dict(zip(self.names, self.parents, strict=True))
        return [parents.get(name) for name in names]


def _list_entries(codebook: Any) -> list[tuple[Any, Any, Any]]:
    """Return the name, description and parent of each entry, as they were supplied."""
    if is_frame(codebook):
        return _list_frame_entries(Frame(codebook))
    if isinstance(codebook, Mapping):
        return [(name, description, None) for name, description in codebook.items()]
    if isinstance(codebook, str | bytes | PathLike) or not isinstance(codebook, Iterable):
        raise TypeError(
            "codebook must be a list of names, a mapping from names to descriptions or marker "
            f"columns, or a frame with the column 'name', got {type(codebook).__name__}"
        )
    names = sorted(codebook, key=str) if isinstance(codebook, Set) else codebook
    return [(name, None, None) for name in names]


def _list_frame_entries(table: Frame) -> list[tuple[Any, Any, Any]]:
    columns = {name.strip().lower(): name for name in table.names}
    if "name" not in columns:
        raise ValueError(
            f"the codebook has no column 'name'; its columns are {format_list(table.names)}"
        )
    _check_entry_count(table.n_rows)
    rows = np.arange(table.n_rows)
    names, descriptions, parents = (
        table.get_cells(columns[field], rows) if field in columns else [None] * table.n_rows
        for field in _FIELDS
    )
    entries = zip(names, descriptions, parents, strict=True)
    return [entry for entry in entries if any(map(_to_text, entry))]


@fork_safe
def _make_codebook(entries: list[tuple[Any, Any, Any]]) -> Codebook:
    _check_entry_count(len(entries))
    unique_entries: dict[str, tuple[Label, str, str | None, list[str]]] = {}
    parent_names: dict[str, str] = {}
    for index, (raw_name, detail, raw_parent) in enumerate(entries):
        name, parent = _parse_name(raw_name, index), _to_text(raw_parent)
        if isinstance(detail, Mapping):
            raise TypeError(
                f"the codebook entry {name!r} must have a description or a list of marker columns, "
                "got a mapping; to give parents, pass a frame with 'name' and 'parent'"
            )
        has_markers = isinstance(detail, Iterable) and not isinstance(detail, str)
        markers = sorted(set(map(_to_text, detail)) - {""}) if has_markers else []
        description = "" if has_markers else _to_text(detail)
        if max(map(len, (str(name), description, parent))) > _MAX_TEXT_LENGTH:
            raise ValueError(
                f"entry {index + 1} of the codebook has a text of over {_MAX_TEXT_LENGTH:,} "
                "characters; shorten it"
            )
        key, parent_key = _compute_keys([name, parent])
        entry = name, description, parent_names.setdefault(parent_key, parent) or None, markers
        if unique_entries.setdefault(key, entry)[1:] != entry[1:]:
            raise ValueError(
                f"the codebook lists {name!r} twice, with different descriptions or parents; give "
                "each entry its own name"
            )
    return Codebook(*map(list, zip(*unique_entries.values(), strict=True)))


def _check_entry_count(entry_count: int) -> None:
    if not 0 < entry_count <= _core.MAX_CLUSTERS:
        raise ValueError(
            f"the codebook must have 1 to {_core.MAX_CLUSTERS:,} entries, got {entry_count:,}"
        )


def _parse_name(value: Any, index: int) -> Label:
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, str | int | float | None):
        raise TypeError(
            f"entry {index + 1} of the codebook must be a name, got {type(value).__name__}"
        )
    if value is None or not _to_text(value):
        raise ValueError(f"entry {index + 1} of the codebook has no name")
    return _to_text(value) if isinstance(value, str) else value


def _to_text(value: Any) -> str:
    is_missing = value is None or (isinstance(value, float) and np.isnan(value))
    return "" if is_missing else re.sub(r"[^\S\n]+", " ", str(value).strip())


@fork_safe
def _compute_keys(names: list[Label]) -> list[str]:
    from ..parsing.normalization import normalize_key

    return [normalize_key(str(name)) for name in names]
