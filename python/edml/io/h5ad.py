"""The reader and writer for .h5ad files. The table of such a file is its cell names and `obs`."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..parsing.frame_adapter import convert_pandas_cells
from ..parsing.normalization import as_text
from .header_detection import make_unique_column_names
from .table import Table

H5AD_SUFFIX = ".h5ad"
_DEFAULT_INDEX_NAME = "cell"
_MAPPING_ELEMENTS = ("layers", "obsm", "obsp", "varm", "varp", "uns")


def read_h5ad_table(path: Path) -> Table:
    """Return the cell names and `obs` as a table, with the entire AnnData in `annotated_data`."""
    return make_obs_table(_read_annotated_data(path))


def make_obs_table(annotated_data: Any) -> Table:
    """Return the table of an AnnData."""
    obs = annotated_data.obs
    # anndata lets the index share its name only with a column of the same values.
    index_name = obs.index.name or _DEFAULT_INDEX_NAME
    *names, index_column = make_unique_column_names([*map(str, obs.columns), index_name])
    columns = {name: convert_pandas_cells(obs.iloc[:, index]) for index, name in enumerate(names)}
    if obs.index.name in obs.columns:
        index_column = names[obs.columns.get_loc(obs.index.name)]
    else:
        columns = {index_column: convert_pandas_cells(obs.index.to_series())} | columns
    return Table(
        pl.DataFrame(columns),
        list(columns),
        annotated_data=annotated_data,
        index_column=index_column,
    )


def list_optional_elements(annotated_data: Any) -> list[str]:
    """Return the names of the non-empty elements besides X, `obs` and the variable names."""
    sizes = {name: len(getattr(annotated_data, name)) for name in _MAPPING_ELEMENTS}
    sizes |= {"var": annotated_data.var.shape[1], "raw": annotated_data.raw is not None}
    return [name for name, size in sizes.items() if size]


def make_annotated_data(matrix: Any, var_names: list[str] | None) -> Any:
    """Return an AnnData with no `obs` columns. Without `var_names`, it also has no X."""
    import anndata
    import pandas as pd

    obs = pd.DataFrame(index=np.arange(matrix.shape[0]).astype(str))
    if var_names is None:
        return anndata.AnnData(obs=obs)
    return anndata.AnnData(matrix, obs, pd.DataFrame(index=var_names))


def concatenate_annotated_data(parts: Sequence[Any], table: Table) -> Any:
    """Return a new AnnData of the cells of all `parts`, with `table` as its names and `obs`."""
    import anndata

    first = parts[0]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(Observation|Variable) names are not unique")
        if len(parts) == 1:
            result = first.copy()
        else:
            options = {"join": "outer", "merge": "first", "uns_merge": "first", "pairwise": True}
            result = anndata.concat(parts, **options)
            if not result.var_names.equals(first.var_names):  # The outer join has sorted them.
                result = result[:, first.var_names.union(result.var_names, sort=False)].copy()
        if len(parts) > 1 or not make_obs_table(first).cells.equals(table.cells):
            result.obs = _make_obs(table, first.obs)
    return result


def write_h5ad(path: Path, annotated_data: Any, results: pl.DataFrame) -> None:
    """Add the columns of `results` to `annotated_data.obs`, and write the entire AnnData."""
    import anndata

    annotated_data = annotated_data.copy() if annotated_data.is_view else annotated_data
    for column in results:
        values = column.cast(pl.Float64) if column.dtype.is_numeric() else column
        annotated_data.obs[column.name] = _to_pandas_array(values)
    # These two settings keep the string columns of the input in their original types.
    with anndata.settings.override(allow_write_nullable_strings=True):
        annotated_data.write_h5ad(path, convert_strings_to_categoricals=False)


def _make_obs(table: Table, original_obs: Any) -> Any:
    """Return `table` as `obs`. The categories of `original_obs` keep their order."""
    import pandas as pd

    columns = table.cells.to_dict()
    names = as_text(columns.pop(table.index_column or "")).to_list()
    index = pd.Index(
        [str(row) if name is None else name for row, name in enumerate(names)],
        name=None if table.index_column == _DEFAULT_INDEX_NAME else table.index_column,
    )
    obs = pd.DataFrame({name: _to_pandas_array(cells) for name, cells in columns.items()}, index)
    for name, original in original_obs.select_dtypes("category").items():
        if name in obs and obs[name].dtype == "category":
            categories = original.cat.categories.astype(str).append(obs[name].cat.categories)
            obs[name] = obs[name].cat.set_categories(categories.unique(), original.cat.ordered)
    return obs


def _to_pandas_array(cells: pl.Series) -> Any:
    """Convert `cells` to a type that an .h5ad file can hold. Text becomes categorical."""
    import pandas as pd

    if cells.dtype.is_float():
        return cells.to_numpy()
    if cells.dtype.is_integer() or cells.dtype == pl.Boolean:
        nullable_dtype = "boolean" if cells.dtype == pl.Boolean else str(cells.dtype)
        return pd.array(cells.to_list(), nullable_dtype) if cells.has_nulls() else cells.to_numpy()
    return pd.Categorical(as_text(cells).to_list())


def _read_annotated_data(path: Path) -> Any:
    try:
        import anndata
    except ImportError:
        raise ImportError(
            f'reading {path} needs the extra "anndata": pip install "edml[anndata]" '
            '(".[anndata]" in a checkout)'
        ) from None
    try:
        # Its warnings, on old encodings and duplicate names, advise calls on an AnnData object.
        with warnings.catch_warnings(action="ignore"):
            return anndata.read_h5ad(path)
    except (MemoryError, PermissionError, BlockingIOError):
        raise
    except Exception as error:  # The type depends on which element of the file is malformed.
        raise ValueError(f"{path} is not a valid .h5ad file ({error})") from None
