"""The conversion of a column's cells to the texts that are embedded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from .._utils.forking import fork_safe
from .._utils.sampling import sample_row_indices
from ..parsing.missing_values import PLACEHOLDERS
from ..parsing.normalization import as_text
from .boilerplate import find_boilerplate, hash_segments, remove_boilerplate
from .markup import CONTENT_PATTERN, has_frequent_handles, normalize_symbols, strip_markup

_MAX_CHARACTERS = 200_000
_MAX_TRAINING_TEXTS = 30_000
_MAX_UNCLEANED_CHARACTERS = 10_000
# "None" and "nothing" are answers, so they are not listed.
_BLANK_ANSWERS = (*PLACEHOLDERS, "na", "n / a", "not applicable")


@dataclass(frozen=True)
class TextCleaner:
    """Removes markup, quoted replies and a column's boilerplate, and spells out emoji.

    Attributes:
        boilerplate_hashes: The hashes of the segments to remove.
        removes_handles: Whether to remove mentions of accounts, such as "@shop".
    """

    boilerplate_hashes: frozenset[str]
    removes_handles: bool

    @classmethod
    def learn(cls, cells: pl.Series) -> "TextCleaner":
        """Find the boilerplate in a sample of a column, independently of the rows' order."""
        texts = sample_unique_texts(cells)
        removes_handles = has_frequent_handles(strip_markup(texts, remove_handles=False))
        hashes = find_boilerplate(strip_markup(texts, removes_handles).unique())
        return cls(hashes, removes_handles)

    def restrict_boilerplate(self, cells: pl.Series) -> "TextCleaner":
        """Return a copy without the boilerplate that is absent from a sample of `cells`."""
        texts = strip_markup(sample_unique_texts(cells), self.removes_handles)
        return replace(self, boilerplate_hashes=self.boilerplate_hashes & hash_segments(texts))

    def clean(self, cells: pl.Series) -> pl.Series:
        """Return the text to embed for each cell, which is "" if the cell has no content."""
        texts = strip_markup(_to_texts(cells, _MAX_CHARACTERS), self.removes_handles)
        texts = normalize_symbols(remove_boilerplate(texts, self.boilerplate_hashes))
        is_blank = texts.str.strip_chars(".!() ").str.to_lowercase().is_in(_BLANK_ANSWERS)
        return texts.set(is_blank | ~texts.str.contains(CONTENT_PATTERN), "")


def sample_unique_texts(cells: pl.Series) -> pl.Series:
    """Return a training sample of the distinct texts, which does not depend on their order."""
    texts = _to_texts(cells, _MAX_CHARACTERS).unique().sort()
    return texts.gather(sample_row_indices(len(texts), _MAX_TRAINING_TEXTS))


def clean_texts(cells: pl.Series, cleaner: TextCleaner | None) -> pl.Series:
    """Apply `cleaner`. Recipes before version 3 have none, and only truncate their texts."""
    return cleaner.clean(cells) if cleaner else _to_texts(cells, _MAX_UNCLEANED_CHARACTERS)


@fork_safe
def clean_cells(cells: Sequence[object], cleaner: TextCleaner | None) -> list[str]:
    """Return `clean_texts` of Python values, for callers that cannot use Polars."""
    texts = pl.Series(["" if cell is None else str(cell) for cell in cells], dtype=pl.String)
    return clean_texts(texts, cleaner).to_list()


def _to_texts(cells: pl.Series, max_characters: int) -> pl.Series:
    """Return the cells as stripped, truncated strings, with "" for null, NaN and placeholders."""
    cells = cells.fill_nan(None) if cells.dtype.is_float() else cells
    texts = as_text(cells).fill_null("").str.strip_chars().str.slice(0, max_characters)
    return texts.set(texts.str.to_lowercase().is_in(PLACEHOLDERS), "")
