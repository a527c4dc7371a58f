"""Readers for supervision files: labels for some rows, codebooks, and pairwise constraints."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._utils.formatting import format_count, format_list
from ..parsing.normalization import as_text, find_columns, normalize_keys
from .reading import open_table

_ROW_NUMBER_COLUMN = "row"
_MUST_LINK_WORDS = ("same", "must", "must link", "mustlink", "ml", "together", "match")
_CANNOT_LINK_WORDS = (
    "different",
    "diff",
    "cannot",
    "cannot link",
    "cannotlink",
    "cl",
    "not same",
    "apart",
)
_YES_WORDS = ("yes", "y", "true", "1")
_NO_WORDS = ("no", "n", "false", "0", "-1")
_UNANSWERED_WORDS = ("", "?", "n/a", "skip", "unsure")
_RELATION_WORDS = _MUST_LINK_WORDS + _CANNOT_LINK_WORDS + _YES_WORDS + _NO_WORDS
_RELATION_COLUMN_NAMES = ("same", "same?", "answer", "relation", "constraint")


@dataclass(frozen=True)
class RowNames:
    """The mapping between row indices and the names that files use for rows.

    Attributes:
        n_rows: The number of rows.
        ids: The id column. If it is None, rows are named by number, from 1.
        sample_indices: If the rows are a sample, their indices in the full table.
    """

    n_rows: int
    ids: pl.Series | None = None
    sample_indices: NDArray[np.intp] | None = None

    @property
    def column_name(self) -> str:
        """The name of the column that holds row names."""
        return _ROW_NUMBER_COLUMN if self.ids is None else self.ids.name

    def get_names(self, rows: NDArray[np.intp]) -> pl.Series:
        """Return the names of the rows at the indices `rows`."""
        return pl.Series(self.get_row_numbers(rows)) if self.ids is None else self.ids.gather(rows)

    def get_row_numbers(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """Return the 1-based numbers, in the full table, of the rows at the indices `rows`."""
        return (rows if self.sample_indices is None else self.sample_indices[rows]) + 1

    def lookup_indices(self, names: pl.Series) -> pl.Series:
        """Return the row index for each of `names`: null if no row matches, -1 if several do."""
        # A spreadsheet may have dropped leading zeros, and `escape_formulas` may have added a '.
        keys = normalize_keys(as_text(names).str.strip_prefix("'"))
        if self.ids is None:
            number = pl.lit(keys.cast(pl.Float64, strict=False))
            is_row = number.is_between(1, self.n_rows) & (number == number.round())
            return pl.select(pl.when(is_row).then(number - 1).cast(pl.Int64)).to_series()
        ids = as_text(self.ids).str.strip_chars()
        indices = _lookup_ids(as_text(names).str.strip_chars(), ids)
        return (
            indices.fill_null(_lookup_ids(keys, normalize_keys(ids)))
            if indices.null_count()
            else indices
        )

    def require_indices(self, names: pl.Series, path: Path) -> NDArray[np.int64]:
        """Like `lookup_indices`, but raise ValueError for an unknown or ambiguous name."""
        indices, column = self.lookup_indices(names), f"column {self.column_name!r}"
        numbering_hint = (
            f"but without `id=`, rows are numbered from 1 (the first under the header) to "
            f"{self.n_rows}. To name rows by a column's values, add `id=COLUMN`"
        )
        for is_invalid, reason in (
            (indices.is_null(), numbering_hint if self.ids is None else f"not found in {column}"),
            (indices == -1, f"which more than one row has in {column}; make the ids unique"),
        ):
            if len(
                invalid_names := as_text(names)
                .fill_null("")
                .filter(is_invalid)
                .unique(maintain_order=True)
            ):
                raise ValueError(f"{path} names the row {format_list(invalid_names)}, {reason}")
        return indices.to_numpy()


@dataclass(frozen=True)
class PairConstraints:
    """Pairs of row indices, each array of shape (n_pairs, 2), and warnings about their file."""

    must_link: NDArray[np.int64]
    cannot_link: NDArray[np.int64]
    warnings: list[str]


def read_row_labels(
    path: Path, row_names: RowNames, label_name: str, encoding: str = "utf-8"
) -> tuple[NDArray[np.int64], pl.Series]:
    """Read a file with a column of row names and the column `label_name`.

    Returns:
        The sorted indices of the labelled rows, and their labels. If the file names a row more
        than once, its last label applies.
    """
    table = open_table(path, encoding=encoding)
    try:
        name_column, label_column = find_columns(
            [row_names.column_name, label_name], table.cells.columns
        )
    except ValueError as error:
        raise ValueError(
            f"{path}: {error}. Use the same `id=` and `label=` as for suggest"
        ) from None
    names, labels = table.cells.get_column(name_column), as_text(table.cells[label_column])
    # A label that was appended to the file can be mistaken for a footnote, but it names a row.
    is_label_row = row_names.lookup_indices(names).is_not_null() | pl.Series(table.is_data)
    is_labeled = is_label_row & (normalize_keys(labels) != "")
    indices, last_occurrences = np.unique(
        row_names.require_indices(names.filter(is_labeled), path)[::-1], return_index=True
    )
    return indices, labels.filter(is_labeled).reverse().gather(last_occurrences)


def read_codebook_table(path: Path, encoding: str = "utf-8") -> tuple[pl.DataFrame, list[str]]:
    """Return the rows of a codebook file, and warnings about how it was read."""
    table = open_table(path, encoding=encoding)
    return table.data, [f"{path.name}: {warning}" for warning in table.warnings]


def read_pairs(path: Path, row_names: RowNames, encoding: str = "utf-8") -> PairConstraints:
    """Read a file with two columns of row names and one of relations, such as same or different."""
    table = open_table(path, encoding=encoding, allow_empty=True)
    columns = [as_text(column).alias(column.name) for column in table.data]
    if len(columns) < 3:
        raise ValueError(
            f"{path} needs three columns: two that name rows, and one that says same or different"
        )
    if _is_header_a_pair(table.header, row_names):
        columns = [
            pl.Series([first_cell, *columns[index]])
            for index, first_cell in enumerate(table.header)
        ]
    relations = columns.pop(_find_relation_column(columns))
    words = _normalize_relations(relations)
    unknown = relations.filter(~words.is_in(_RELATION_WORDS + _UNANSWERED_WORDS))
    if len(unknown):
        raise ValueError(
            f"{path} has the answer {format_list(unknown.unique(maintain_order=True))}; "
            f"write same or different (or yes or no), or leave the cell blank"
        )
    is_must_link, is_cannot_link = (
        words.is_in(_MUST_LINK_WORDS + _YES_WORDS),
        words.is_in(_CANNOT_LINK_WORDS + _NO_WORDS),
    )
    if (
        _normalize_relations(pl.Series([relations.name]))[0] in _CANNOT_LINK_WORDS
        and words.is_in(_YES_WORDS + _NO_WORDS).any()
    ):
        raise ValueError(
            f"{path} answers yes or no under the heading {relations.name!r}; "
            f"write same or different in the cells"
        )
    name_columns = _select_row_name_columns(columns, row_names)
    must_link, cannot_link = (
        np.sort(
            np.column_stack(
                [row_names.require_indices(names.filter(mask), path) for names in name_columns]
            )
        )
        for mask in (is_must_link, is_cannot_link)
    )
    messages = [
        f"{path.name}: {message}" for message in table.warnings if "no header" not in message
    ]
    if skipped_count := len(words) - len(must_link) - len(cannot_link):
        messages.append(
            f"{path.name}: {format_count(skipped_count, 'pair')} with no answer skipped."
        )
    if row_names.ids is None:
        messages.append(f"{path.name} names rows by number, from 1 (`id=` names them by a column).")
    return PairConstraints(must_link, cannot_link, messages)


def _lookup_ids(names: pl.Series, ids: pl.Series) -> pl.Series:
    rows = (ids.is_in(names.drop_nulls().implode()) & (ids != "")).arg_true()
    indices: dict[str, int] = {}
    for name, row in zip(ids.gather(rows), rows, strict=True):
        indices[name] = -1 if name in indices else row
    return pl.Series([indices.get(name) for name in names], dtype=pl.Int64)


def _is_header_a_pair(header: list[str], row_names: RowNames) -> bool:
    """Return True if the detected `header` is really the first pair of a file with no header."""
    if not header or {"a", "b", "same"} <= {name.lower() for name in header}:
        return False
    cells = pl.Series(header)
    has_relation = _normalize_relations(cells[2:]).is_in(_RELATION_WORDS).any()
    return has_relation and row_names.lookup_indices(cells[:2]).count() > 0


def _normalize_relations(relations: pl.Series) -> pl.Series:
    return normalize_keys(relations).str.replace_all(r"\b[-_]|_", " ")


def _find_relation_column(columns: list[pl.Series]) -> int:
    """Return the index of the relation column, by its name or else by its count of relations."""
    names = [column.name.lower() for column in columns]
    if matched_name := next((name for name in _RELATION_COLUMN_NAMES if name in names), None):
        return names.index(matched_name)
    counts = [int(_normalize_relations(column).is_in(_RELATION_WORDS).sum()) for column in columns]
    best_index = int(np.argmax(counts))
    return best_index if counts[best_index] > max(counts[2], len(columns[0]) / 2) else 2


def _select_row_name_columns(columns: list[pl.Series], row_names: RowNames) -> list[pl.Series]:
    """Return the first two columns, skipping a leading pandas index or column of comments."""
    if len(columns) > 2 and columns[0].name == "column_1" and columns[1].name != "column_2":
        columns = columns[1:]
    first_match_count, second_match_count = (
        row_names.lookup_indices(column).count() for column in columns[:2]
    )
    return (
        columns[1:3]
        if len(columns) > 2 and second_match_count and not first_match_count
        else columns[:2]
    )
