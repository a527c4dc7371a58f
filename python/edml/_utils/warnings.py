"""Warnings that are attributed to the user's code, at any call depth in edml."""

import inspect
import warnings

from ..exceptions import EdmlWarning


def warn(message: str, category: type[EdmlWarning]) -> None:
    """Issue a warning that is attributed to the nearest stack frame outside edml."""
    frame, stack_level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("edml."):
        frame, stack_level = frame.f_back, stack_level + 1
    warnings.warn(message, category, stacklevel=stack_level)
