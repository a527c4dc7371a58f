"""Restricts a fitted recipe to a subset of its rows, so that it stores nothing from the others."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._utils.formatting import format_count
from .._utils.typing import FloatMatrix, IndexArray
from .._utils.warnings import warn
from ..exceptions import PrivacyWarning
from .class_directions import add_class_directions
from .column_inference import get_min_level_count
from .drift import summarize_distribution
from .encoders import Encoder
from .recipe import ColumnRecipe
from .scale_encoder import ScaleEncoder
from .text_encoder import TextEncoder

_REASON_CONSTANT = "constant"


def restrict_recipe(
    recipe: ColumnRecipe,
    features: FloatMatrix,
    cells: pl.DataFrame,
    same_class_sets: Sequence[IndexArray],
) -> tuple[ColumnRecipe, FloatMatrix]:
    """Return the recipe of the given rows alone, and their features under it.

    Each column keeps its kind, and no text is embedded again. The result has no candidates.

    Args:
        recipe: The recipe of the whole table.
        features: The rows, encoded by `recipe`.
        cells: The rows' cells. Only the text columns are read.
        same_class_sets: Sets of indices of rows that share a class, for `add_class_directions`.
    """
    encoders, new_blocks, reasons = [], [], {}
    for encoder, columns in recipe.feature_slices:
        block = features[:, columns]
        if isinstance(encoder, TextEncoder):
            restricted = _restrict_text(recipe, encoder, block, cells, same_class_sets)
        elif encoder.levels:
            restricted = _restrict_levels(encoder, block)
        else:
            restricted = _restrict_numbers(encoder, block)
        if restricted is None:
            reasons[encoder.name] = _REASON_CONSTANT
        else:
            encoders.append(restricted[0])
            new_blocks.append(restricted[1])
    if not encoders:
        raise ValueError(
            f"no column varies or repeats enough in the remaining "
            f"{format_count(len(features), 'row')} to fit a model"
        )
    restricted_recipe = replace(recipe, encoders=encoders, candidates=[]).exclude_columns(reasons)
    return restricted_recipe, np.concatenate(new_blocks, axis=1)


def _restrict_text(
    recipe: ColumnRecipe,
    encoder: TextEncoder,
    block: FloatMatrix,
    cells: pl.DataFrame,
    same_class_sets: Sequence[IndexArray],
) -> tuple[Encoder, FloatMatrix] | None:
    if encoder.name not in cells.columns:
        warn(
            f"the table has no cells for the text column {encoder.name!r}, so the model's "
            "vocabulary may hold words of omitted rows",
            PrivacyWarning,
        )
        return encoder, block
    values = cells.get_column(encoder.name)
    relearned = encoder.relearn(values)
    if relearned.embedder:
        embeddings = block - encoder.compute_lsa_features(values)
        return relearned, embeddings + relearned.compute_lsa_features(values)
    if not relearned.vocabulary:
        return None
    extended = add_class_directions(replace(recipe, encoders=[relearned]), cells, same_class_sets)
    return extended.encoders[0], extended.encode(cells)


def _restrict_levels(encoder: Encoder, block: FloatMatrix) -> tuple[Encoder, FloatMatrix] | None:
    is_binary = block.shape[1] < len(encoder.levels)
    has_level: NDArray[np.bool_] = np.c_[block > 0.75, block < 0.25] if is_binary else block > 0.5
    is_kept = has_level.sum(axis=0) >= get_min_level_count(len(block))
    if not is_kept.any():
        return None
    levels = tuple(level for level, kept in zip(encoder.levels, is_kept, strict=True) if kept)
    restricted, one_hot = replace(encoder, levels=levels, n_rare=0), has_level[:, is_kept]
    block = one_hot.astype(block.dtype)
    if len(restricted.feature_names) < len(levels):
        block = (1 + block[:, :1] - block[:, 1:]) / 2
    return restricted, block


def _restrict_numbers(encoder: Encoder, block: FloatMatrix) -> tuple[Encoder, FloatMatrix] | None:
    # A column that only other rows filled now consists of their imputed median.
    if np.allclose(block, encoder.fill_values, rtol=1e-6, atol=0):
        return None
    if encoder.kind == "vector":
        fill_values = block.mean(axis=0, dtype=float)
    else:
        fill_values = np.quantile(block, 0.5, axis=0, method="higher")
    encoder = replace(
        encoder,
        fill_values=tuple(fill_values.astype(float).tolist()),
        distribution=encoder.distribution and summarize_distribution(block[:, 0]),
    )
    if isinstance(encoder, ScaleEncoder):
        points = {text: value for text, value in encoder.points.items() if value in block}
        encoder = replace(encoder, points=points or encoder.points)
    return encoder, block
