"""Encoding of a rating scale as one ordinal feature."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._utils.formatting import format_count, format_list
from .._utils.typing import FloatMatrix
from ..parsing.normalization import count_variants, factorize_text, sort_by_frequency
from ..parsing.scales import detect_scale, evaluate_point
from .drift import MIN_DRIFT_ROWS
from .encoders import Encoder


@dataclass(frozen=True)
class ScaleEncoder(Encoder):
    """The encoder of a column of kind "scale". A cell that is not a point is imputed.

    Attributes:
        points: The value of each point that occurred in the fit, by its text.
    """

    points: dict[str, float] = field(default_factory=dict, hash=False)

    @classmethod
    def learn(cls, name: str, values: pl.Series) -> "ScaleEncoder | None":
        """Return the column's encoder, or None if it is not a scale."""
        points = detect_scale(count_variants(values))
        if points is None:
            return None
        numbers = cls(name, "scale", points=points).to_numbers(values)
        median = float(np.nanquantile(numbers, 0.5, method="higher"))
        is_mostly_missing = bool(np.isnan(numbers).mean() > 0.5)
        return cls(name, "scale", (median,), is_mostly_missing=is_mostly_missing, points=points)

    def to_numbers(self, values: pl.Series) -> NDArray[np.float64]:
        """Return each cell's value on the scale, or NaN."""
        texts, inverse = factorize_text(values)
        return np.array([self._evaluate_text(text) for text in texts], float).take(inverse)

    def format_point(self, value: float) -> str:
        """Return the text of the point with this `value`, or else the number."""
        return next((text for text, known in self.points.items() if known == value), f"{value:g}")

    def write_features(self, values: pl.Series, out: FloatMatrix) -> None:  # noqa: D102
        out[:, 0] = np.nan_to_num(self.to_numbers(values), nan=self.fill_values[0])

    def find_imputed_cells(self, values: pl.Series) -> NDArray[np.bool_]:  # noqa: D102
        return np.isnan(self.to_numbers(values))

    def collect_warnings(self, values: pl.Series) -> list[str]:
        """Return messages that count the cells that are not points, and the imputed cells."""
        missing = {
            text: count
            for text, count in count_variants(values).items()
            if np.isnan(self._evaluate_text(text))
        }
        messages = []
        if unknown := {text: count for text, count in missing.items() if text.strip()}:
            messages.append(
                f"{format_count(sum(unknown.values()), 'cell')} with no point of the scale "
                f"({format_list(sort_by_frequency(unknown)[:3])})"
            )
        if missing:
            messages.append(
                f"{format_count(sum(missing.values()), 'gap')} filled with the median, "
                f"{self.format_point(self.fill_values[0])}"
            )
        return messages

    def collect_drift_warnings(self, values: pl.Series) -> list[str]:
        """Return a message if no cell of `values` is a point of the scale."""
        expects_points = len(values) >= MIN_DRIFT_ROWS and not self.is_mostly_missing
        if expects_points and np.isnan(self.to_numbers(values)).all():
            return ["empty or not on the scale in every row, unlike in the fit"]
        return []

    def _evaluate_text(self, text: str) -> float:
        return self.points[text] if text in self.points else evaluate_point(text, self.points)
