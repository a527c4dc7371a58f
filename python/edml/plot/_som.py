"""Plots of classes on a self-organising map."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._utils.typing import IntArray
from ..estimators import EDML, SOM
from ..parsing.label_arrays import Label
from ._canvas import LITERAL_TEXT, format_label, get_or_create_axes, get_or_create_panels
from ._groups import Groups

_MAX_PANELS = 36


def som_classes(model: SOM | EDML, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Colour each node of a `SOM` or an `EDML(structure="som")` by its most frequent label.

    A node with no rows is white.
    """
    shape, nodes = _assign_nodes(model, X)
    groups = Groups.from_labels(y, X)
    node_count = shape[0] * shape[1]
    codes, is_nonempty = (
        groups.find_modal_codes(nodes, node_count),
        np.bincount(nodes, minlength=node_count) > 0,
    )
    colors = np.where(is_nonempty[:, None], groups.get_colors(codes), 1.0)

    ax = get_or_create_axes(ax)
    ax.imshow(colors.reshape(*shape, 4), interpolation="nearest")
    ax.set(xticks=[], yticks=[], title="Commonest class")
    groups.draw_legend(ax, codes[is_nonempty])
    return ax


def som_density(
    model: SOM | EDML,
    X: Any,
    y: Any,
    *,
    classes: Sequence[Label] | None = None,
    ax: Axes | Sequence[Axes] | None = None,
) -> list[Axes]:
    """Draw each class's row count at each node of a map, with one panel per class.

    Args:
        model: A fitted `SOM` or `EDML(structure="som")`.
        X: Rows with the columns that it was fitted on.
        y: Their labels.
        classes: The labels to draw, at most 36. None means all.
        ax: One axes for each class.
    """
    shape, nodes = _assign_nodes(model, X)
    groups = Groups.from_labels(y, X)
    requested = groups.names if classes is None else list(classes)
    if not 0 < len(requested) <= _MAX_PANELS:
        raise ValueError(
            f"there are {len(requested)} classes to draw; y must have labels, and classes must "
            f"select from 1 to {_MAX_PANELS} of them"
        )
    if missing := [label for label in requested if label not in groups.names]:
        raise ValueError(f"y has no label {missing[0]!r}; classes must be labels that occur in y")

    panels = get_or_create_panels(ax, len(requested), (2.6, 2.2))
    for panel, label in zip(panels, requested, strict=True):
        members = nodes[groups.codes == groups.names.index(label)]
        counts = np.bincount(members, minlength=shape[0] * shape[1]).reshape(shape)
        image = panel.imshow(counts, cmap="Blues", vmin=0, interpolation="nearest")
        panel.figure.colorbar(image, ax=panel, shrink=0.8, ticks=MaxNLocator(3, integer=True))
        panel.set(xticks=[], yticks=[])
        panel.set_title(format_label(label), **LITERAL_TEXT)
    return panels


def _assign_nodes(model: SOM | EDML, X: Any) -> tuple[tuple[int, int], IntArray]:
    """Return the map's shape, and the best-matching node of each row of `X`."""
    if isinstance(model, SOM):
        return model.shape, model.predict(X)
    if isinstance(model, EDML) and model.structure == "som":
        return model.som_shape, model.predict_micro(X)
    raise ValueError(f"this {type(model).__name__} has no map; fit a SOM or EDML(structure='som')")
