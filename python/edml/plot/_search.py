"""Convergence plots of a search."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from .._utils.typing import FloatArray
from ..estimators import EDML, KernelEDML
from ..optimize import OptimizeResult
from ._canvas import add_legend, get_or_create_axes

Search = EDML | KernelEDML | OptimizeResult


def convergence(search: Search | Mapping[str, Search], *, ax: Axes | None = None) -> Axes:
    """Draw the best objective value so far against the number of evaluations.

    Args:
        search: A fitted `EDML` or `KernelEDML`, a result of `edml.optimize.minimize`, or a
            dictionary of them by name.
        ax: The axes to draw on.
    """
    searches = search if isinstance(search, Mapping) else {"": search}
    curves = [_get_history(result) for result in searches.values()]
    is_minimization = any(isinstance(result, OptimizeResult) for result in searches.values())

    ax = get_or_create_axes(ax)
    lines = [ax.step(*curve, where="post", marker=".", markevery=[-1])[0] for curve in curves]
    ax.set(xlabel="Evaluations", ylabel="Least value" if is_minimization else "Best fitness")
    if isinstance(search, Mapping):
        add_legend(ax, lines, searches)
    return ax


def _get_history(search: Search) -> tuple[NDArray[np.int64], FloatArray]:
    if isinstance(search, OptimizeResult):
        return search.evaluations, search.history
    search._get_result()
    if not len(getattr(search, "history_", ())):
        raise ValueError(
            f"this {type(search).__name__} has no search to draw; fit an EDML or KernelEDML with "
            "labels or pairs"
        )
    return search.evaluations_, search.history_
