"""A table's unparsed cells, with the properties of its file that are needed to write it again."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from ..parsing.frame_adapter import LazyColumns
from ..parsing.type_inference import ParseOptions
from .excel_reader import to_locale_independent_text
from .grid import Grid


@dataclass(frozen=True)
class Table:
    """The cells under a table's header, unchanged, so that they can be written out again.

    Attributes:
        storage: Every non-blank row, with a unique name for each column.
        header: The column names as they were written, or an empty list if the file had none.
        non_data_rows: The indices of rows such as totals, which are kept but not clustered.
        warnings: Messages for the user about how the file was read.
        separator: The separator of a delimited file, or None for other formats.
        needs_bom: Whether delimited output starts with a byte-order mark, which Excel needs.
        mixed_type_cells: The typed cells of a sheet or JSON file, for each text column of `cells`.
        load_number_formats: Returns a sheet's number formats, such as 0.0%, indexed by column and
            then by row.
        header_rows: The rows of the header of a delimited file or sheet, as they were written. If
            there are several, `header` holds the names that they imply.
        load_records: Returns the records of a JSON file, or None for other formats.
        annotated_data: The AnnData of an .h5ad file, whose cell names and `obs` are in `storage`.
        index_column: The column of an .h5ad file's cell names.
    """

    storage: pl.DataFrame | Grid
    header: list[str]
    non_data_rows: list[int] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    separator: str | None = None
    needs_bom: bool = False
    mixed_type_cells: dict[str, np.ndarray] = field(default_factory=dict)
    load_number_formats: Callable[[], Any] = tuple
    header_rows: list[list[str]] = field(default_factory=list)
    load_records: Callable[[], list[dict[str, Any]]] | None = None
    annotated_data: Any = None
    index_column: str | None = None

    @cached_property
    def grid(self) -> Grid:
        """All the rows, as a grid that can load some of its columns or rows."""
        return self.storage if isinstance(self.storage, Grid) else Grid(self.storage)

    @cached_property
    def data_grid(self) -> Grid:
        """The data rows of `grid`."""
        return self.grid.filter_rows(self.is_data) if self.non_data_rows else self.grid

    @property
    def names(self) -> list[str]:
        """The unique column names."""
        return self.grid.names

    @cached_property
    def cells(self) -> pl.DataFrame:
        """All the rows, in memory. For a large table, prefer `grid`."""
        return self.grid.get_rows(0, self.grid.n_rows)

    @cached_property
    def data(self) -> pl.DataFrame:
        """The data rows of `cells`."""
        return self.data_grid.get_rows(0, self.data_grid.n_rows)

    @cached_property
    def parsable_columns(self) -> LazyColumns:
        """The columns of `data` for parsing, not display: a sheet's numbers may be reformatted."""
        reformatted = {
            name: text
            for name, cells in self.mixed_type_cells.items()
            if (text := to_locale_independent_text(cells[self.is_data])) is not None
        }
        grid = self.data_grid
        return LazyColumns(
            self.names,
            lambda name: reformatted[name] if name in reformatted else grid.get_column(name),
        )

    @property
    def default_parse_options(self) -> ParseOptions:
        """The decimal mark that the separator implies: locales that write 1,5 separate with ;."""
        return ParseOptions(decimal={",": ".", ";": ","}.get(self.separator or ""))

    def reindex_results(self, results: pl.DataFrame) -> pl.DataFrame:
        """Expand `results` from the rows of `data` to those of `cells`, filling with nulls."""
        if not self.non_data_rows:
            return results
        indices = pl.Series(self.is_data.cumsum() - 1).scatter(self.non_data_rows, None)
        return results.select(pl.all().gather(indices))

    @cached_property
    def is_data(self) -> np.ndarray:
        """A mask of the rows of `cells` that are in `data`."""
        is_data = np.ones(self.grid.n_rows, bool)
        is_data[self.non_data_rows] = False
        return is_data
