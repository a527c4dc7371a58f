"""Helpers for axes, legends and labels."""

from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import NDArray

from .._utils.validation import check_integer

#: Text properties that disable mathtext and TeX, for strings that come from the user's data.
LITERAL_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_MAX_LABEL_LENGTH = 40


def get_or_create_axes(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def get_or_create_panels(ax: Any, count: int, size: tuple[float, float]) -> list[Axes]:
    if ax is None:
        column_count = min(count, 4 if count <= 16 else 6)
        row_count = -(-count // column_count)
        figure = plt.figure(
            figsize=(size[0] * column_count, size[1] * row_count), layout="constrained"
        )
        return [figure.add_subplot(row_count, column_count, index + 1) for index in range(count)]
    panels = list(np.ravel(ax))
    if len(panels) != count:
        raise ValueError(f"ax must hold {count} axes, one for each panel, got {len(panels)}")
    return panels


def add_legend(ax: Axes, handles: Sequence[Artist], names: Iterable[Any]) -> None:
    # Labels are set afterwards, as matplotlib drops those that start with an underscore.
    placeholders = [" "] * len(handles)
    legend = ax.legend(
        handles,
        placeholders,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize="small",
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=format_label(name), **LITERAL_TEXT)


def format_labels(names: Sequence[Any], indices: Iterable[Any]) -> list[str]:
    return [format_label(names[index]) for index in indices]


def format_label(label: Any) -> str:
    """Return `label` on one line, with its middle elided if it exceeds `_MAX_LABEL_LENGTH`."""
    text, half_length = " ".join(str(label).split()), _MAX_LABEL_LENGTH // 2
    return (
        text
        if len(text) <= _MAX_LABEL_LENGTH
        else f"{text[:half_length]}…{text[1 - half_length :]}"
    )


def find_top_indices(values: Any, count: int) -> NDArray[np.intp]:
    return np.argsort(-values, kind="stable")[: check_integer("max_columns", count)]
