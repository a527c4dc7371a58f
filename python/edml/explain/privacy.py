"""Masking and selection of the cells that reports, summaries and suggestion files may display."""

from collections.abc import Collection

import polars as pl

from .._utils.sampling import sample_row_indices
from ..parsing.frame_adapter import Frame
from ..parsing.normalization import as_text
from ..preprocessing.column_inference import HIGH_CARDINALITY_REASONS
from ..preprocessing.recipe import ColumnRecipe
from ..text.personal_data import EMAIL_PATTERN, is_prose, replace_emails

_SAMPLE_ROW_COUNT = 200
_EMAIL_MASK = "[e-mail]"


def mask_emails(text: str) -> str:
    """Return `text` with its e-mail addresses masked."""
    return replace_emails(pl.Series([text]), _EMAIL_MASK)[0] if "@" in text else text


def mask_column_emails(cells: pl.Series) -> pl.Series:
    """Return `cells` with e-mail addresses masked. A column without any keeps its dtype."""
    texts = as_text(cells)
    return replace_emails(texts, _EMAIL_MASK) if texts.str.contains(EMAIL_PATTERN).any() else cells


def find_hidden_columns(recipe: ColumnRecipe) -> set[str]:
    """Return the columns that `recipe` excludes for any reason other than high cardinality."""
    reasons = recipe.display_recipe.left_out
    return {name for name, reason in reasons.items() if reason not in HIGH_CARDINALITY_REASONS}


def find_free_text_columns(table: Frame, skipped_columns: Collection[str]) -> list[str]:
    """Return the columns that hold prose, and not names, addresses or other identifiers."""
    names = [name for name in table.names if name not in skipped_columns]
    sample = table.take(sample_row_indices(table.n_rows, _SAMPLE_ROW_COUNT))
    return [name for name in names if is_prose(name, sample.get_column(name))]
