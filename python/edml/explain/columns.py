"""The columns and levels by which cluster titles and the report's traits describe a cluster."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # These modules load Polars.
    from ..preprocessing.encoders import Encoder
    from ..preprocessing.recipe import ColumnRecipe


@dataclass(frozen=True)
class InterpretableColumn:
    """A used column whose features are meaningful individually, unlike those of an embedding.

    Attributes:
        encoder: The column's encoder.
        feature_indices: The indices of its features in the encoded matrix.
    """

    encoder: "Encoder"
    feature_indices: range

    @property
    def name(self) -> str:
        """The column's name."""
        return self.encoder.name

    @property
    def is_date(self) -> bool:
        """Whether the column holds dates."""
        return self.encoder.kind == "date"

    @property
    def level_names(self) -> list[str]:
        """The display name of each category level or tag. Empty for other kinds of column."""
        return [level or "blank" for level in self.encoder.levels]


def is_embedding(encoder: "Encoder") -> bool:
    """Return True if `encoder` outputs a supplied vector or a text embedding."""
    return encoder.kind in ("vector", "text")


def iter_interpretable_columns(recipe: "ColumnRecipe") -> Iterator[InterpretableColumn]:
    """Yield the used columns of `recipe` that are not embeddings, in feature order."""
    for encoder, columns in recipe.feature_slices:
        if not is_embedding(encoder):
            yield InterpretableColumn(encoder, range(columns.start, columns.stop))
