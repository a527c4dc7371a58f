"""Encoding of one column's values as numeric features."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._utils.formatting import format_count, format_list
from .._utils.sampling import sample_row_indices
from .._utils.typing import FloatMatrix
from ..parsing.dates import MICROSECONDS_PER_DAY
from ..parsing.normalization import (
    count_variants,
    factorize_text,
    sort_by_frequency,
    to_category_key,
)
from ..parsing.tags import split_tags
from ..parsing.type_inference import ColumnKind
from .drift import MIN_DRIFT_ROWS, Distribution, describe_rescaling, is_empty_column

_DRIFT_SAMPLE_ROWS = 2000


@dataclass(frozen=True)
class Encoder:
    """The fitted encoding of one column.

    Numbers, dates and vectors are imputed, categories are one-hot, and tags are multi-hot. A
    category with two levels is one feature: 1 for the first, 0 for the second, 0.5 for any other.

    Attributes:
        name: The column's name.
        kind: The column's type.
        fill_values: The value imputed for a missing cell, per feature. Empty if there are `levels`.
        levels: The encoded categories or tags. A missing category is the level "".
        separator: The delimiter between the tags in a text cell.
        unit: The unit that the numbers were written with, such as "kg", or "".
        n_rare: The number of trailing `levels` that `rare_levels` may drop. It is not serialised.
        distribution: The statistics of a column of numbers in the fit, or None if unknown.
        is_mostly_missing: Whether most cells were missing in the fit, as all new ones may be.
    """

    name: str
    kind: ColumnKind | Literal["text", "scale"]
    fill_values: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()
    separator: str = ""
    unit: str = ""
    n_rare: int = field(default=0, compare=False)
    distribution: Distribution | None = field(default=None, compare=False)
    is_mostly_missing: bool = field(default=False, compare=False)

    @property
    def feature_names(self) -> list[str]:
        """The names of the features, in order."""
        if self.levels:
            feature_levels = self.levels[:1] if self._is_binary else self.levels
            return [f"{self.name}={level}" for level in feature_levels]
        if self.kind == "vector":
            return [f"{self.name}[{index}]" for index in range(len(self.fill_values))]
        return [self.name]

    @property
    def _is_binary(self) -> bool:
        return self.kind == "category" and len(self.levels) == 2

    def write_features(self, values: pl.Series, out: FloatMatrix) -> None:
        """Write the features of `values` into `out`, of shape (n_rows, n_features)."""
        if self._is_binary:
            out[:, 0] = np.array([1.0, 0.0, 0.5])[self._to_level_codes(values)]
        elif self.levels:
            out[:] = 0
            out[self.find_level_occurrences(values)] = 1
        elif values.null_count() == len(values):
            out[:] = self.fill_values
        else:
            out[:] = to_numeric_matrix(self.name, values, len(self.fill_values))
            np.copyto(out, np.asarray(self.fill_values, dtype=out.dtype), where=np.isnan(out))

    def encode_missing_cell(self) -> NDArray[np.float64]:
        """Return the features of a missing cell."""
        features = np.zeros((1, len(self.feature_names)))
        if self.kind == "category":
            self.write_features(pl.Series([None], dtype=pl.String), features)
        elif self.kind not in ("tags", "text"):
            features[:] = self.fill_values
        return features.ravel()

    def find_imputed_cells(self, values: pl.Series) -> NDArray[np.bool_]:
        """Return True for each cell of a column of numbers or dates that gets `fill_values`."""
        return (values.fill_nan(None) if values.dtype.is_float() else values).is_null().to_numpy()

    def find_level_occurrences(
        self, values: pl.Series
    ) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
        """Return the row index and the index in `levels` of each known category or tag."""
        rows, entries = self._split_entries(values)
        codes = self._to_level_codes(entries)
        return rows[codes >= 0], codes[codes >= 0]

    def collect_warnings(self, values: pl.Series) -> list[str]:
        """Return messages that count the imputed cells, and those of rare or unseen levels."""
        if self.levels:
            return self._collect_level_warnings(self._split_entries(values)[1])
        is_float = values.dtype.is_float()
        n_missing = int(np.isnan(values.to_numpy()).sum()) if is_float else values.null_count()
        fill_description = {
            "number": f"the median, {self.fill_values[0]:.6g}",
            "date": "the median date",
        }.get(self.kind, "the mean vector")
        return (
            [f"{format_count(n_missing, 'gap')} filled with {fill_description}"]
            if n_missing
            else []
        )

    def collect_drift_warnings(self, values: pl.Series) -> list[str]:
        """Return a message if the parsed `values` of new rows are all missing, or are rescaled.

        As in `collect_warnings`, the message does not name the column.
        """
        if len(values) < MIN_DRIFT_ROWS:
            return []
        if is_empty_column(values):
            return [] if self.is_mostly_missing else ["empty in every row, unlike in the fit"]
        if self.distribution is None:
            return []
        if len(values) > _DRIFT_SAMPLE_ROWS:
            values = values[sample_row_indices(len(values), _DRIFT_SAMPLE_ROWS)]
        numbers = np.asarray(values.to_numpy(), dtype=float)
        evidence = describe_rescaling(self.distribution, numbers[np.isfinite(numbers)])
        return [f"possibly rescaled or in another unit ({evidence})"] if evidence else []

    def _collect_level_warnings(self, entries: pl.Series) -> list[str]:
        text_counts = count_variants(entries)
        keys = {text: to_category_key(text) for text in text_counts}
        noun, unknown_description = "tag", "too rare or new to use"
        if self.kind == "category":
            noun, unknown_description = "cell", "of a rare or new category"
        texts_by_description = {
            "read as blank": [text for text, key in keys.items() if not key and text.strip()],
            unknown_description: [
                text
                for text, key in keys.items()
                if key not in self._codes_by_key and (key or self.kind == "category")
            ],
        }
        return [
            f"{format_count(sum(counts.values()), noun)} {description} "
            f"({format_list(sort_by_frequency(counts)[:3])})"
            for description, texts in texts_by_description.items()
            if (counts := {text: text_counts[text] for text in texts})
        ]

    def _split_entries(self, values: pl.Series) -> tuple[NDArray[np.intp], pl.Series]:
        """Return the row index and the value of each category cell, or of each tag."""
        if self.kind == "category":
            return np.arange(len(values)), values
        tags = split_tags(values, self.separator)
        return tags["row"].to_numpy().astype(np.intp), tags["tag"]

    def _to_level_codes(self, values: pl.Series) -> NDArray[np.int32]:
        """Return each value's index in `levels`, or -1 for a rare or unseen level."""
        unique_texts, inverse = factorize_text(values)
        codes = [self._codes_by_key.get(to_category_key(text), -1) for text in unique_texts]
        return np.array(codes, np.int32).take(inverse)

    @cached_property
    def _codes_by_key(self) -> dict[str, int]:
        return {to_category_key(level): code for code, level in enumerate(self.levels)}


def to_numeric_matrix(
    name: str, values: pl.Series, expected_width: int | None = None
) -> NDArray[Any]:
    """Return numbers, dates (in days since 1970) or vectors as a matrix, with NaN where missing.

    Raises:
        ValueError: A value is infinite, or vector lengths vary or differ from `expected_width`.
    """
    if values.dtype == pl.Datetime:
        values = values.cast(pl.Int64) / MICROSECONDS_PER_DAY
    if isinstance(values.dtype, pl.List):
        lengths = values.list.len().drop_nulls().unique().sort().to_list()
        if len(lengths) != 1:
            raise ValueError(
                f"column {name!r} holds lists of different lengths, so they are not vectors; "
                f"exclude it with `ignore=`, or drop it from the frame"
            )
        values = values.list.to_array(lengths[0])
    if not (values.dtype.is_float() or isinstance(values.dtype, pl.Array)):
        values = values.cast(pl.Float64)
    numbers = values.to_numpy().reshape(len(values), -1)
    if expected_width not in (None, numbers.shape[1]):
        raise ValueError(
            f"column {name!r} holds vectors of length {numbers.shape[1]}, but the model was "
            f"fitted on length {expected_width}; compute them with the same embedding model"
        )
    if np.isinf(numbers).any():
        row_number = np.isinf(numbers).any(axis=1).argmax() + 1
        raise ValueError(
            f"column {name!r} holds infinity in row {row_number:,} (counting from 1); "
            f"clear that cell or set it to a finite value"
        )
    return numbers
