"""The text for a group's estimated accuracy, in the summary, the report and the review."""

from collections.abc import Sequence
from typing import Literal

MAX_ACCURACY = 0.99  # An estimate cannot support a higher value.
# An accuracy is one figure if it has this many labels, and an interval of at most this width.
_MIN_LABEL_COUNT, _MAX_INTERVAL_WIDTH = 100, 0.1


def format_accuracy(
    accuracy: float,
    interval: Sequence[float] | None,
    label_count: int,
    is_from_codebook: bool = False,
) -> str:
    """Return "70-88% right", "about 81% right", or "81% cohesion" if `interval` is None.

    Without an interval, a group that `is_from_codebook` gets "81% confidence, unchecked".
    """
    figure, kind = describe_accuracy(accuracy, interval, label_count, is_from_codebook)
    if kind == "unchecked":
        return f"{figure} confidence, unchecked"
    return f"about {figure} right" if kind == "right" and "-" not in figure else f"{figure} {kind}"


def describe_accuracy(
    accuracy: float, interval: Sequence[float] | None, label_count: int, is_from_codebook: bool
) -> tuple[str, Literal["right", "cohesion", "unchecked"]]:
    """Return the figure of `format_accuracy`, such as "70-88%" or "81%", and what it measures."""
    percent, low, high = (
        round(100 * min(value, MAX_ACCURACY)) for value in (accuracy, *(interval or (0, 0)))
    )
    if interval is None:
        return f"{percent}%", "unchecked" if is_from_codebook else "cohesion"
    is_precise = label_count >= _MIN_LABEL_COUNT and high - low <= 100 * _MAX_INTERVAL_WIDTH
    return f"{percent}%" if is_precise or low == high else f"{low}-{high}%", "right"
