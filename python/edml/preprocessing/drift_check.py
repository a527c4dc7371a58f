"""Applies each encoder's drift test to a table of new rows."""

from dataclasses import replace
from typing import Any

from .._utils.forking import fork_safe
from .._utils.sampling import sample_row_indices
from ..parsing.frame_adapter import Frame
from .drift import MIN_DRIFT_ROWS
from .encoders import Encoder
from .recipe import ColumnRecipe

_MAX_SAMPLE_ROWS = 5000
# A column of a wider table has little weight, and testing all of them would outlast `predict`.
_MAX_COLUMNS = 200


def collect_drift_warnings(recipe: ColumnRecipe, frame: Any) -> list[str]:
    """Return a line for each used column of `frame` that is empty, or seems rescaled."""
    if len(frame) < MIN_DRIFT_ROWS:
        return []
    indices = sample_row_indices(len(recipe.encoders), _MAX_COLUMNS)
    # A plain encoder tests a text column equally well, and is cheap to send to a worker process.
    encoders = [
        Encoder(encoder.name, "text") if encoder.kind == "text" else encoder
        for encoder in (recipe.encoders[index] for index in indices)
    ]
    messages = _screen_columns(replace(recipe, encoders=encoders, candidates=[]), frame)
    return [f"{name}: {message}" for name, message in messages.items()]


@fork_safe
def _screen_columns(recipe: ColumnRecipe, frame: Any) -> dict[str, str]:
    """Test a sample of a long table first, so that only suspect columns are parsed in full."""
    if len(frame) > _MAX_SAMPLE_ROWS:
        sample = Frame(frame).take(sample_row_indices(len(frame), _MAX_SAMPLE_ROWS)).native
        suspects = _test_columns(recipe, sample)
        encoders = [encoder for encoder in recipe.encoders if encoder.name in suspects]
        recipe = replace(recipe, encoders=encoders)
    return _test_columns(recipe, frame)


def _test_columns(recipe: ColumnRecipe, frame: Any) -> dict[str, str]:
    values = recipe.parse_frame(frame)[0]
    return {
        encoder.name: message
        for encoder in recipe.encoders
        for message in encoder.collect_drift_warnings(values[encoder.name])
    }
