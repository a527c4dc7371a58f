"""Locates a review's rows in the files that they came from, which also have what it omits."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from ..._utils.typing import IndexArray
from ...io.reading import open_table
from ...io.table import Table
from ..origin import Source
from ..state import State
from .columns import rename_to_review_columns
from .row_matching import UNMATCHED, match_rows


@dataclass(frozen=True, eq=False)
class SourceTable:
    """The current contents of an input file.

    Attributes:
        source: The file, as the review recorded it last.
        table: Its table, under the review's column names.
        rows: For each data row, its index in the review, or `UNMATCHED`.
        is_changed: Whether the file differs from the one that the review's rows were read from.
    """

    source: Source
    table: Table
    rows: IndexArray
    is_changed: bool


def find_source_path(source: Source, review_path: Path | None) -> Path:
    """Return the recorded path, or if it is gone, the file of that name beside the review."""
    path = Path(source.path)
    return path if path.exists() or review_path is None else review_path.with_name(path.name)


def load_source_tables(state: State, review_path: Path | None) -> list[SourceTable]:
    """Return the input files that still have rows of the review, oldest first."""
    sources = [batch.source for batch in state.space.batches if batch.source]
    source_tables = []
    for location, source in {source.location: source for source in sources}.items():
        path = find_source_path(source, review_path)
        try:
            table = open_table(path, **source.read_options)
        except (ImportError, OSError, ValueError):  # The export reports what it then lacks.
            continue
        table = rename_to_review_columns(state, table, source.column_mapping)
        table = replace(table, load_number_formats=cache(table.load_number_formats))
        current = replace(source, sha256=Source.from_path(path, {}).sha256)
        matches = match_rows(state, table, current)
        if matches.is_trusted.any():
            is_changed = any(
                item.location == location and item.sha256 != current.sha256 for item in sources
            )
            rows = np.where(matches.is_trusted, matches.rows, UNMATCHED)
            source_tables.append(SourceTable(source, table, rows, is_changed))
    return source_tables
