"""Language identification of a column of texts."""

from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import Any

import polars as pl

from .._utils.sampling import sample_row_indices

_SAMPLE_SIZE = 500
_MAX_CHARACTERS = 300
_MIN_CONFIDENCE = 0.5
_ENGLISH_CODES = ("en", "pcm")  # Terse English is often identified as Nigerian Pidgin.
_UNIDENTIFIED_CODES = ("und", "zxx")
_MIN_MINORITY_FRACTION = 0.1


@dataclass(frozen=True)
class LanguageProfile:
    """The languages of the sampled texts that could be identified.

    Attributes:
        non_english_fraction: The fraction that are not English.
        minority_fraction: The fraction that are not in the most frequent language.
    """

    non_english_fraction: float
    minority_fraction: float

    @property
    def needs_multilingual_encoder(self) -> bool:
        """Whether an English encoder would misread a substantial part of the texts."""
        return self.non_english_fraction >= _MIN_MINORITY_FRACTION

    @property
    def is_mixed(self) -> bool:
        """Whether a substantial part of the texts is in another language than the rest."""
        return self.minority_fraction >= _MIN_MINORITY_FRACTION


def identify_languages(texts: pl.Series) -> LanguageProfile:
    """Identify the languages of a sample of the unique `texts`, independently of their order."""
    texts = texts.str.slice(0, _MAX_CHARACTERS).unique().sort()
    sample = texts.gather(sample_row_indices(len(texts), _SAMPLE_SIZE))
    codes = (_load_identifier().classify(text)[0] for text in sample if text)
    counts = Counter(
        "en" if code in _ENGLISH_CODES else code
        for code in codes
        if code not in _UNIDENTIFIED_CODES
    )
    if not counts:
        return LanguageProfile(0, 0)
    total = counts.total()
    return LanguageProfile(1 - counts["en"] / total, 1 - max(counts.values()) / total)


@cache
def _load_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(
        MODEL_FILE, norm_probs=True, min_confidence=_MIN_CONFIDENCE
    )
