"""The rows of a review, and where they came from."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import polars as pl

from .._utils.typing import FloatMatrix, IndexArray
from ..fitting.batches import RowBatches
from ..io.table_format import TableFormat


@dataclass(frozen=True)
class Source:
    """An input file.

    Attributes:
        path: Its absolute path.
        sha256: Its digest when it was read.
        read_options: The `open_table` arguments that read it.
        options: The other command-line options, to detect a later run with different ones.
        column_mapping: The review's name for each column that has another in this file.
    """

    path: str
    sha256: str
    read_options: dict[str, Any]
    options: dict[str, Any] = field(default_factory=dict)
    column_mapping: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_path(cls, path: Path, read_options: dict[str, Any]) -> Self:
        """Return the source for the current contents of `path`."""
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        return cls(str(path.absolute()), sha256, read_options)

    @property
    def location(self) -> tuple[Path, str | None]:
        """The file and the sheet, which all versions of one table share."""
        return Path(self.path).resolve(), self.read_options.get("sheet")


@dataclass(frozen=True)
class Omissions:
    """What a batch's table had that the review does not store.

    Attributes:
        columns: The names of the excluded columns and of the vector columns.
        non_data_row_count: The number of rows of totals, units or notes.
        elements: The names of an AnnData's elements, such as "obsm".
        is_known: False for the added rows of a version 1 file, which recorded none of this.
    """

    columns: list[str] = field(default_factory=list)
    non_data_row_count: int = 0
    elements: list[str] = field(default_factory=list)
    is_known: bool = True


@dataclass(frozen=True, eq=False)
class Batch:
    """Rows that were added together.

    Attributes:
        cells: Their raw cells.
        features: Their encoded features, without batch correction.
        row_batches: Each row's value of the batch variable, if the fit corrects for one.
        table_format: The header, types and number formats of `cells`.
        omissions: What their table had besides `cells`.
        source: The file that they were read from.
        annotated_data: The AnnData that they came from, if there is no `source`. It is not saved.
    """

    cells: pl.DataFrame
    features: FloatMatrix
    row_batches: RowBatches | None = None
    table_format: TableFormat = field(default_factory=TableFormat)
    omissions: Omissions = field(default_factory=Omissions)
    source: Source | None = None
    annotated_data: Any = None

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return int(self.features.shape[0])


@dataclass(frozen=True, eq=False)
class Origin:
    """The metadata with which a review was created.

    Attributes:
        title: The table's name.
        display_columns: The columns that the page may display, most informative first.
        id_column: The column of row identifiers.
        source: The input file of the first batch.
        constraints: The initial must-links, cannot-links and known groups (row, set index).
        label_column: The column whose cells label added rows.
    """

    title: str
    display_columns: list[str]
    id_column: str | None
    source: Source | None
    constraints: dict[str, IndexArray]
    label_column: str | None = None
