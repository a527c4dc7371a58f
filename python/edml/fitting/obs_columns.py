"""The recipe of an AnnData's `obs`, whose columns are displayed but are not features."""

from dataclasses import replace

import numpy as np
import polars as pl

from ..preprocessing.recipe import ColumnRecipe

#: The name of X among the columns of a summary or report.
MATRIX_COLUMN = "(X)"
_REASON_BESIDE_MATRIX = "shown only, as X sets the groups"


def make_display_frame(cells: pl.DataFrame) -> pl.DataFrame:
    """Return the frame whose recipe selects the columns to display. No learner reads it.

    A small vector column represents X. Text is not parsed and infinity is null, so that a value
    that would be invalid in a feature cannot fail the fit.
    """
    floats = pl.selectors.float()
    return cells.with_columns(
        pl.col(pl.String).cast(pl.Categorical),
        pl.when(floats.is_finite()).then(floats),
        pl.Series(MATRIX_COLUMN, np.arange(2.0 * len(cells)).reshape(-1, 2)),
    )


def demote_obs_columns(recipe: ColumnRecipe) -> ColumnRecipe:
    """Return a copy of `recipe` in which the usable columns beside X are only displayed."""
    encoders = [encoder for encoder in recipe.encoders if encoder.name != MATRIX_COLUMN]
    reasons = {encoder.name: _REASON_BESIDE_MATRIX for encoder in encoders}
    return replace(recipe.exclude_columns(reasons), candidates=encoders)
