"""Detection of a column of new rows that is empty, or on another scale than in the fit."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..parsing.normalization import count_variants, to_category_key

#: Fewer values than this say too little about their distribution.
MIN_DRIFT_ROWS = 20

_QUANTILES = np.array([0, 0.02, 0.25, 0.5, 0.75, 0.98, 1])
# The factor by which the median magnitude must change if most values are outside the fitted range,
# and if they are only in its tails, where a small cluster can also be.
_MIN_FACTOR_OUTSIDE_RANGE = 2
_MIN_FACTOR_IN_TAILS = 30
_MIN_NEGATIVE_FRACTION = 0.25


class Distribution(NamedTuple):
    """The signed minimum of a column, and the `_QUANTILES` of its non-zero absolute values.

    Zeros are excluded because a change of unit does not move them.
    """

    signed_minimum: float
    minimum: float
    lower_tail: float
    lower_quartile: float
    median: float
    upper_quartile: float
    upper_tail: float
    maximum: float


def summarize_distribution(numbers: NDArray[Any]) -> Distribution | None:
    """Return the statistics of the finite `numbers`, or None if too few are non-zero."""
    magnitudes = np.sort(np.abs(numbers[numbers != 0].astype(float)))
    if len(magnitudes) < MIN_DRIFT_ROWS:
        return None
    quantiles = magnitudes[np.rint(_QUANTILES * (len(magnitudes) - 1)).astype(int)]
    return Distribution(float(numbers.min()), *quantiles.tolist())


def describe_rescaling(fitted: Distribution, numbers: NDArray[Any]) -> str | None:
    """Return the evidence that the finite `numbers` are on another scale than `fitted`, or None."""
    new = summarize_distribution(numbers)
    if new is None:
        return None
    factor = max(new.median / fitted.median, fitted.median / new.median)
    if fitted.signed_minimum >= 0 and np.mean(numbers < 0) >= _MIN_NEGATIVE_FRACTION:
        return f"{np.mean(numbers < 0):.0%} of the values are negative, but none was in the fit"
    is_outside_range = new.lower_quartile > fitted.maximum or new.upper_quartile < fitted.minimum
    is_in_tails = new.lower_quartile > fitted.upper_tail or new.upper_quartile < fitted.lower_tail
    # A change of unit keeps the ratio of the quartiles, unlike a selection of the extreme rows.
    spreads = [np.log(part.upper_quartile / part.lower_quartile) for part in (fitted, new)]
    has_same_shape = max(spreads) <= 2 * min(spreads)
    if (
        (is_outside_range and factor >= _MIN_FACTOR_OUTSIDE_RANGE)
        or (is_in_tails and has_same_shape and factor >= _MIN_FACTOR_IN_TAILS)
        or (factor >= _MIN_FACTOR_OUTSIDE_RANGE**2 and _is_standardized(numbers, new))
    ):
        return f"the median magnitude is {new.median:.4g}, but was {fitted.median:.4g} in the fit"
    return None


def is_empty_column(values: pl.Series) -> bool:
    """Return True if every cell is null, NaN, blank or a placeholder for a missing value."""
    if values.null_count() == len(values):
        return True
    if values.dtype.is_float():
        return bool(values.is_nan().all())
    if values.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return False
    parts = (values.head(MIN_DRIFT_ROWS), values)  # The head rejects most columns cheaply.
    return not any(any(map(to_category_key, count_variants(part))) for part in parts)


def _is_standardized(numbers: NDArray[Any], distribution: Distribution) -> bool:
    """Return True if `numbers` have mean 0 and variance 1 more exactly than a sample would."""
    if distribution.maximum > len(numbers):  # No z-score is this large, and squares may overflow.
        return False
    return bool(abs(numbers.mean()) < 0.1 / np.sqrt(len(numbers)) and abs(numbers.std() - 1) < 0.05)
