"""Clustering that follows a few examples. Start with `GuidedClustering`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# This loads at once, as threadpoolctl can limit only the libraries that are already loaded.
from ._core import ModelFileError, simd_level

if TYPE_CHECKING:
    from . import exceptions, metrics, optimize, plot
    from .estimators import (
        EDML,
        SOM,
        DirectedKMeans,
        GuidedClustering,
        KernelEDML,
        KernelKMeans,
        KMeans,
        load,
    )
    from .fitting.cross_validation import Validation
    from .fitting.diagnostics import Suspect
    from .fitting.objective import Objective
    from .fitting.supervision import row_aligned
    from .preprocessing.recipe import ColumnRecipe
    from .report import write_report
    from .review import Change, Review, ReviewFileError
    from .tables import read_table

__all__ = [
    "EDML",
    "SOM",
    "Change",
    "ColumnRecipe",
    "DirectedKMeans",
    "GuidedClustering",
    "KMeans",
    "KernelEDML",
    "KernelKMeans",
    "ModelFileError",
    "Objective",
    "Review",
    "ReviewFileError",
    "Suspect",
    "Validation",
    "exceptions",
    "load",
    "metrics",
    "optimize",
    "plot",
    "read_table",
    "row_aligned",
    "simd_level",
    "write_report",
]

# The other names load on first use, so that the command line starts without scikit-learn.
_DEFINING_MODULES = {
    "Change": "review",
    "ColumnRecipe": "preprocessing.recipe",
    "Objective": "fitting.objective",
    "Review": "review",
    "ReviewFileError": "review",
    "Suspect": "fitting.diagnostics",
    "Validation": "fitting.cross_validation",
    "read_table": "tables",
    "row_aligned": "fitting.supervision",
    "write_report": "report",
}
_SUBMODULES = ("exceptions", "metrics", "optimize", "plot")


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f".{name}", __name__)
    if name in __all__:
        module = import_module(f".{_DEFINING_MODULES.get(name, 'estimators')}", __name__)
        value = globals()[name] = getattr(module, name)
        return value
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    raise AttributeError(f"module 'edml' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
