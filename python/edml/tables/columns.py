"""Public import path of `ColumnRecipe`, which encodes columns as numeric features."""

from ..preprocessing.recipe import ColumnRecipe

__all__ = ["ColumnRecipe"]
