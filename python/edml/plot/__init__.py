"""Plots of fitted models. Each function draws on `ax`, or on a new figure, and returns the axes.

`y` is read as in `fit`: -1, None, NaN and "" mean unlabelled.
"""

try:
    import matplotlib  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        "edml.plot needs matplotlib; install it, or edml's 'plot' extra: pip install matplotlib"
    ) from error

from ._scatter import before_after, cluster_graph, rows
from ._search import convergence
from ._som import som_classes, som_density
from ._weights import importances, metric

__all__ = [
    "before_after",
    "cluster_graph",
    "convergence",
    "importances",
    "metric",
    "rows",
    "som_classes",
    "som_density",
]
