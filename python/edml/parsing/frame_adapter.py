"""A common interface to pandas, Polars and Arrow frames. Importing this loads none of them."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._utils.forking import require_polars
from .._utils.memory import check_available_memory
from .._utils.typing import FloatMatrix

if TYPE_CHECKING:
    import polars as pl


def is_frame(X: object) -> bool:
    """Return True if `X` is a pandas, Polars or Arrow table."""
    return (
        _is_instance(X, "pandas", "DataFrame")
        or _is_instance(X, "polars", "DataFrame")
        or _is_instance(X, "pyarrow", "Table")
        or _is_instance(X, "pyarrow", "RecordBatch")
    )


class Frame:
    """An adapter for a user's frame, which converts each column to Polars on demand.

    Attributes:
        names: The column names, as unique strings.
        native: The underlying pandas or Polars frame. An Arrow table is converted to Polars.
        n_rows: The number of rows.
    """

    def __init__(self, frame: Any) -> None:
        import polars as pl

        if not is_frame(frame):
            raise ValueError(
                f"expected a pandas, Polars or Arrow table with named columns, "
                f"not {type(frame).__name__}"
            )
        self._is_pandas = _is_instance(frame, "pandas", "DataFrame")
        if not self._is_pandas:
            require_polars("using a Polars or Arrow table")
        is_arrow = not self._is_pandas and not isinstance(frame, pl.DataFrame)
        self.names = [str(name) for name in (frame.column_names if is_arrow else frame.columns)]
        self._column_indices = {name: index for index, name in enumerate(self.names)}
        if len(self._column_indices) < len(self.names):
            name = Counter(self.names).most_common(1)[0][0]
            raise ValueError(f"more than one column is named {name!r}; rename one of them")
        self.native: Any = _convert_arrow_table(frame) if is_arrow else frame
        self.n_rows = len(self.native)

    def get_column(self, name: str) -> pl.Series:
        """Return one column as an unnamed Polars series."""
        from .arrow_extensions import unwrap_extension

        require_polars("reading a column")
        index = self._column_indices[name]
        if self._is_pandas:
            return _convert_pandas_column(self.native.iloc[:, index])
        series: pl.Series = self.native.to_series(index)
        return unwrap_extension(series).alias("")

    def get_cells(self, name: str, rows: NDArray[np.intp]) -> list[Any]:
        """Return the cells of column `name` at `rows` as Python values, with None if missing."""
        if not self._is_pandas:
            return self.get_column(name)[rows].to_list()
        selected = self.native.iloc[:, self._column_indices[name]].array.take(rows)
        return [
            None if is_missing else cell
            for cell, is_missing in zip(selected.tolist(), selected.isna(), strict=True)
        ]

    def take(self, rows: NDArray[np.intp]) -> Frame:
        """Return a frame of the rows at the indices `rows`."""
        return Frame(self.native.iloc[rows] if self._is_pandas else self.native[rows])

    def to_float_matrix(self, names: Sequence[str]) -> FloatMatrix | None:
        """Return the columns `names` as a float matrix, or None if any is not numeric.

        The matrix is a view where pandas allows it.
        """
        indices = [self._column_indices[name] for name in names]
        all_dtypes = list(self.native.dtypes)
        dtypes = {all_dtypes[index] for index in indices}
        if self._is_pandas:
            is_numeric = all(
                isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes
            )
        else:
            is_numeric = all(dtype.is_float() or dtype.is_integer() for dtype in dtypes)
        if not is_numeric:
            return None
        selected = self.native
        if list(names) != self.names:
            selected = selected.iloc[:, indices] if self._is_pandas else selected[:, indices]
        is_float32 = all(str(dtype).lower() == "float32" for dtype in dtypes)
        float_dtype = np.float32 if is_float32 else np.float64
        if self._is_pandas:
            return np.asarray(selected.to_numpy(dtype=float_dtype))
        # Allocate with NumPy, which returns freed memory to the system at once. Polars does not.
        check_available_memory(self.n_rows * (len(names) + 1) * np.dtype(float_dtype).itemsize)
        matrix = np.empty((self.n_rows, len(names)), float_dtype, order="F")
        for index, column in enumerate(selected):
            matrix[:, index] = column.to_numpy()
        return matrix


class LazyColumns(Mapping[str, "pl.Series"]):
    """A mapping that fetches a column on each access, as all of them may not fit in memory."""

    def __init__(self, names: Iterable[str], fetch: Callable[[str], pl.Series]) -> None:
        self._names, self._fetch = dict.fromkeys(names), fetch

    def __getitem__(self, name: str) -> pl.Series:
        return self._fetch(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def convert_pandas_cells(column: Any) -> pl.Series:
    """Convert a pandas column for output: null for a missing value, and nullable integers exact."""
    import polars as pl

    if column.dtype.kind in "iub" and hasattr(column.dtype, "na_value"):  # A nullable type.
        return pl.Series(column.to_numpy(dtype=object, na_value=None).tolist())
    values = Frame(column.to_frame("values")).get_column("values")
    return values.fill_nan(None) if values.dtype.is_float() else values


def _is_instance(value: object, module_name: str, class_name: str) -> bool:
    """Like `isinstance`, but without importing the module that defines the class."""
    return isinstance(value, getattr(sys.modules.get(module_name), class_name, ()))


def _convert_arrow_table(table: Any) -> Any:
    """Convert to Polars with timestamps in UTC, as Polars rejects a time zone such as +05:30."""
    import polars as pl

    arrow = sys.modules["pyarrow"]
    for index, field in enumerate(table.schema):
        if getattr(field.type, "tz", None):
            utc_column = table.column(index).cast(arrow.timestamp(field.type.unit, "UTC"))
            table = table.set_column(index, field.name, utc_column)
    return pl.from_arrow(table)


def _convert_pandas_column(column: Any) -> pl.Series:
    """Convert through NumPy, as Polars's own conversion needs pyarrow."""
    import polars as pl

    kind = column.dtype.kind
    if kind in "fiub" and isinstance(column.dtype, np.dtype):
        values = column.to_numpy()
        return pl.Series(
            values if values.itemsize in (4, 8) or kind != "f" else values.astype(float)
        )
    if kind in "fiub":
        return pl.Series(column.to_numpy(dtype=float, na_value=np.nan))
    if kind == "M":
        if str(column.dtype).startswith(("date32", "date64")):
            column = column.astype("timestamp[us][pyarrow]")
        return pl.Series(column.to_numpy(dtype="datetime64[us]", na_value=np.datetime64("NaT")))
    if kind == "m":
        return pl.Series(column.to_numpy(dtype="timedelta64[us]", na_value=np.timedelta64("NaT")))
    if kind == "c":
        raise ValueError(f"column {column.name!r} holds complex numbers; split it into two columns")
    cells = column.to_numpy(dtype=object, na_value=None).tolist()
    first_value = next(
        (cell for cell in cells if cell is not None and not _is_empty_sequence(cell)), None
    )
    if isinstance(first_value, list | np.ndarray) and np.asarray(first_value).dtype.kind in "fiu":
        return pl.Series(
            [None if cell is None else pl.Series(np.asarray(cell, float)) for cell in cells]
        )
    text = pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
    return text.cast(pl.Categorical) if column.dtype.name == "category" else text


def _is_empty_sequence(cell: object) -> bool:
    return isinstance(cell, list | np.ndarray) and not len(cell)
