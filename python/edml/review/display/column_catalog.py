"""The stored columns and the genes that the page can display, filter by and colour by."""

from functools import cached_property
from typing import Any, Literal
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from ..._utils.matrices import is_sparse
from ..._utils.sampling import sample_row_indices
from ..._utils.typing import FloatArray
from ...parsing.normalization import as_text
from ...parsing.type_inference import ColumnParser, get_column_kind
from ...text.personal_data import EMAIL_CELL_PATTERN, PERSONAL_COLUMN_NAME_REGEX, is_prose
from ..metric_space import MetricSpace
from ..state import State

#: The name of a stored column, or the index of a gene.
Column = str | int

_SAMPLE_ROW_COUNT, _GENE_SAMPLE_ROW_COUNT = 200, 1000
_MAX_LISTED_OBS_COLUMNS = 8
#: A column with at most this many distinct numbers or dates is treated as categorical.
_MAX_DISCRETE_VALUES = 6
_MICROSECONDS_PER_DAY = 86_400_000_000
_catalogs: "WeakKeyDictionary[MetricSpace, ColumnCatalog]" = WeakKeyDictionary()


class ColumnCatalog:
    """Lazily parsed columns. It has no reference to the `MetricSpace` under which it is cached.

    Attributes:
        genes: The names of the features of an AnnData. Empty for any other input.
    """

    def __init__(self, state: State) -> None:
        fit_result, space = state.initial_fit, state.space
        self._cells, self._initial_cells = space.cells, space.batches[0].cells
        self._origin, self._row_count = state.origin, space.n_rows
        self._parse_options = fit_result.recipe.conventions if fit_result.recipe else None
        self._parsed: dict[str, pl.Series] = {}
        names = [] if fit_result.recipe else fit_result.column_names or []
        self.genes = [] if set(names) <= set(self._cells.columns) else names
        self._features = space.features if self.genes else np.empty((space.n_rows, 0))

    @cached_property
    def listed_names(self) -> list[str]:
        """The columns of the row list. Adding rows does not change them."""
        names, cells = self._origin.display_columns, self._initial_cells
        if not self.genes:
            return names
        others = [
            name
            for name in self._list_other_names(cells)
            if not _is_personal(cells.get_column(name))
        ]
        return [*names, *others][:_MAX_LISTED_OBS_COLUMNS]

    @cached_property
    def personal_names(self) -> list[str]:
        """The unlisted columns that may identify a person. They are displayed only on request."""
        return [
            name
            for name in self._list_other_names(self._cells)
            if name not in self.listed_names and _is_personal(self._cells.get_column(name))
        ]

    @cached_property
    def visible_names(self) -> list[str]:
        """The stored columns that are neither personal nor the id, the listed ones first."""
        names = dict.fromkeys([*self.listed_names, *self._list_other_names(self._cells)])
        return [name for name in names if name not in self.personal_names]

    @cached_property
    def attribute_names(self) -> list[str]:
        """The visible columns to filter by and colour by, which are all but the prose."""
        samples = (_sample_cells(self._cells.get_column(name)) for name in self.visible_names)
        return [
            sample.name
            for sample in samples
            if not (is_prose(sample.name, sample) and _is_mostly_distinct(sample))
        ]

    @cached_property
    def search_text(self) -> pl.Series:
        """Each row's id and listed cells, joined and in lowercase."""
        names = [*filter(None, [self._origin.id_column]), *self.listed_names]
        texts = [
            pl.repeat("", self._row_count),
            *(as_text(self._cells.get_column(name)) for name in names),
        ]
        joined = pl.select(pl.concat_str(texts, separator="\n", ignore_nulls=True))
        return joined.to_series().str.to_lowercase()

    @cached_property
    def gene_specificity(self) -> FloatArray:
        """Each gene's inverse document frequency, which is near 0 if every cell expresses it."""
        sample = self._features[sample_row_indices(self._row_count, _GENE_SAMPLE_ROW_COUNT)]
        counts = np.bincount((sample > 0).nonzero()[1], minlength=len(self.genes))
        return np.asarray(np.log((sample.shape[0] + 2) / (counts + 1)))

    def get_name(self, column: Column) -> str:
        """Return the name of a stored column or a gene."""
        return column if isinstance(column, str) else self.genes[column]

    def get_kind(self, column: Column) -> Literal["number", "date", "category"]:
        """Return whether `column` has a range of numbers or dates, or else distinct categories."""
        if isinstance(column, int):
            return "number"
        values = self.parse(column)
        kind = get_column_kind(values)
        is_range = kind in ("number", "date") and values.n_unique() > _MAX_DISCRETE_VALUES
        return "category" if not is_range else "date" if kind == "date" else "number"

    def get_categories(self, column: Column) -> pl.Series:
        """Return each row's cell as text, which is "" for a missing value."""
        return as_text(self._cells.get_column(str(column))).str.strip_chars().fill_null("")

    def get_numbers(self, column: Column) -> FloatArray:
        """Return each row's number, or its date in days since 1970. A missing value is NaN."""
        if isinstance(column, int):
            return to_dense(self._features[:, [column]])[:, 0]
        values = self.parse(column)
        if values.dtype == pl.Datetime:
            values = values.dt.epoch("us") // _MICROSECONDS_PER_DAY
        return values.cast(pl.Float64, strict=False).to_numpy()

    def parse(self, name: str) -> pl.Series:
        """Return the stored column `name` as numbers or dates if it holds them, or else as is."""
        if name not in self._parsed:
            parser = ColumnParser(
                {name: self._cells.get_column(name)}, defaults=self._parse_options
            )
            self._parsed[name] = parser.parse(name)
        return self._parsed[name]

    def _list_other_names(self, cells: pl.DataFrame) -> list[str]:
        skipped_names = {*self._origin.display_columns, self._origin.id_column}
        return [name for name in cells.columns if name not in skipped_names]


def get_catalog(state: State) -> ColumnCatalog:
    """Return the catalog of the rows of `state`."""
    if state.space not in _catalogs:
        _catalogs[state.space] = ColumnCatalog(state)
    return _catalogs[state.space]


def to_dense(matrix: Any) -> FloatArray:
    """Return a slice of the features as a dense array."""
    return np.asarray(matrix.toarray() if is_sparse(matrix) else matrix, float)


def format_number(value: float, kind: str) -> str:
    """Return a value of `ColumnCatalog.get_numbers` as text."""
    if kind == "date":
        return str(np.datetime64(int(value), "D"))
    return f"{value:,.0f}" if abs(value) >= 1e6 else f"{value:,.6g}"


def _is_personal(cells: pl.Series) -> bool:
    """Return True for a column of contact details by its name, or of addresses or identifiers."""
    if PERSONAL_COLUMN_NAME_REGEX.search(cells.name):
        return True
    sample = _sample_cells(cells)
    if sample.dtype != pl.String or is_prose(cells.name, sample):
        return False
    if sample.str.contains(EMAIL_CELL_PATTERN).any():
        return True
    is_text = ColumnParser({"": sample}).parse("").dtype == pl.String
    return is_text and _is_mostly_distinct(sample)


def _sample_cells(cells: pl.Series) -> pl.Series:
    cells = cells.drop_nulls()
    return cells.gather(sample_row_indices(len(cells), _SAMPLE_ROW_COUNT))


def _is_mostly_distinct(sample: pl.Series) -> bool:
    return sample.n_unique() > len(sample) / 2
