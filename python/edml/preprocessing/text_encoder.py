"""Encoding of a text column as the sum of a sentence embedding and an LSA vector."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from .._utils.formatting import format_count
from .._utils.typing import FloatMatrix
from ..text.cache import Vectors
from ..text.cleaning import TextCleaner, clean_texts, sample_unique_texts
from ..text.embedders import (
    DEFAULT_ENCODER,
    MULTILINGUAL_ENCODER,
    CustomEmbedder,
    Embedder,
    PretrainedEmbedder,
    choose_embedder,
)
from ..text.language import identify_languages
from ..text.lsa import Vocabulary
from ..text.passages import find_long_texts, get_token_limit, split_passages
from ..text.personal_data import remove_contact_details
from .encoders import Encoder

_MAX_LSA_COMPONENTS = 128
# Relative to the unit-norm embedding. LSA separates topics that an encoder conflates.
_LSA_WEIGHT = 0.5


@dataclass(frozen=True)
class TextEncoder(Encoder):
    """The encoder of a column of kind "text". An empty text is encoded as the zero vector.

    Attributes:
        embedder: Computes the sentence embedding. None selects LSA alone.
        vocabulary: Computes the LSA vector. None with a `CustomEmbedder`, for mixed languages, or
            if the texts have no words in common.
        cleaner: Removes markup and boilerplate. Recipes before version 3 have none, and read only
            the start of a long text.
    """

    embedder: Embedder | None = None
    vocabulary: Vocabulary | None = None
    cleaner: TextCleaner | None = None

    @property
    def feature_names(self) -> list[str]:  # noqa: D102
        width = self.embedder.width if self.embedder else _MAX_LSA_COMPONENTS
        return [f"{self.name}[{index}]" for index in range(width)]

    def clean(self, values: pl.Series) -> pl.Series:
        """Return the text that is embedded for each cell, or "" for an empty one."""
        return clean_texts(values, self.cleaner)

    def split_passages(self, texts: pl.Series) -> pl.DataFrame:
        """Return the `row` and text of each `passage` that is embedded for the cleaned `texts`."""
        if self.cleaner and isinstance(self.embedder, PretrainedEmbedder):
            return split_passages(texts, self.embedder)
        return pl.DataFrame({"passage": texts}).with_row_index("row")

    def write_features(self, values: pl.Series, out: FloatMatrix) -> None:  # noqa: D102
        texts = self.clean(values)
        unique_texts = texts.filter(texts != "").unique(maintain_order=True)
        # The last row stays zero, and empty texts select it with index -1.
        vectors = np.zeros((len(unique_texts) + 1, out.shape[1]), np.float32)
        if self.embedder:
            vectors[:-1] = self._embed(self.embedder, unique_texts)
        if self.vocabulary:
            vectors[:-1] += self._embed_words(unique_texts)
        out[:] = vectors[_find_indices(texts, unique_texts)]

    def relearn(self, values: pl.Series) -> "TextEncoder":
        """Return an encoder that stores only words and boilerplate of `values`.

        It cleans and embeds `values` as this encoder does, so only their LSA vectors differ.
        """
        cleaner = self.cleaner and self.cleaner.restrict_boilerplate(values)
        texts = self.clean(sample_unique_texts(values)).unique()
        vocabulary = self.vocabulary and _learn_vocabulary(texts, self.embedder)
        return replace(self, vocabulary=vocabulary, cleaner=cleaner)

    def compute_lsa_features(self, values: pl.Series) -> Vectors:
        """Return the part of the features of `values` that comes from the vocabulary."""
        return self._embed_words(self.clean(values))

    def collect_warnings(self, values: pl.Series) -> list[str]:
        """Return messages about empty, truncated and non-English texts."""
        all_texts = self.clean(values)
        texts = all_texts.filter(all_texts != "")
        messages = []
        if n_empty := len(all_texts) - len(texts):
            messages.append(format_count(n_empty, "empty text"))
        if not isinstance(self.embedder, PretrainedEmbedder):
            return messages
        limit = get_token_limit(self.embedder) if self.cleaner else self.embedder.max_tokens
        if n_truncated := len(find_long_texts(texts, self.embedder, limit)):
            messages.append(
                f"the encoder reads only the start of {format_count(n_truncated, 'text')} of over "
                f"{limit:,} tokens"
            )
        if self.embedder.name == DEFAULT_ENCODER:
            languages = identify_languages(texts)
            if languages.needs_multilingual_encoder:
                messages.append(
                    f"{languages.non_english_fraction:.0%} of the texts seem not to be English, "
                    f"the only language that this encoder knows; fit with "
                    f"`encoder={MULTILINGUAL_ENCODER!r}`"
                )
        return messages

    def _embed_words(self, texts: pl.Series) -> Vectors:
        width = len(self.feature_names)
        if self.vocabulary is None:
            return np.zeros((len(texts), width), np.float32)
        return (_LSA_WEIGHT if self.embedder else 1) * self.vocabulary.embed(texts, width)

    def _embed(self, embedder: Embedder, texts: pl.Series) -> Vectors:
        """Return each text's vector. That of a long text is the normalised mean of its passages."""
        rows, passages = self.split_passages(texts)
        if len(passages) == len(texts):
            return embedder.embed(passages.to_list())
        unique_passages = passages.unique(maintain_order=True)
        vectors = embedder.embed(unique_passages.to_list())[
            _find_indices(passages, unique_passages)
        ]
        starts = rows.is_first_distinct().arg_true().to_numpy()
        sums: Vectors = np.add.reduceat(vectors, starts)
        # One passage is already normalised, and must round as it does in a batch of short texts.
        is_divided = np.diff(starts, append=len(rows)) > 1
        sums[is_divided] /= np.linalg.norm(sums[is_divided], axis=1, keepdims=True)
        return sums


def learn_text_encoders(
    columns: Mapping[str, pl.Series], encoder: Any
) -> dict[str, TextEncoder | str]:
    """Return each column's encoder, or the reason to exclude it. All share one embedder.

    If `encoder` is None, the default depends on the languages of the columns.
    """
    cleaners = {name: TextCleaner.learn(cells) for name, cells in columns.items()}
    texts = {
        name: cleaners[name].clean(sample_unique_texts(cells)).unique()
        for name, cells in columns.items()
    }
    embedder = None if encoder is None else choose_embedder(encoder)
    mixed_columns = set()
    if encoder is None or isinstance(embedder, PretrainedEmbedder):
        languages = {name: identify_languages(texts[name]) for name in columns}
        is_multilingual = any(profile.needs_multilingual_encoder for profile in languages.values())
        embedder = embedder or choose_embedder(MULTILINGUAL_ENCODER if is_multilingual else None)
        mixed_columns = {name for name, profile in languages.items() if profile.is_mixed}
    # Words would group a column of mixed languages by language.
    return {
        name: _make_text_encoder(
            name, texts[name], cleaners[name], embedder, use_words=name not in mixed_columns
        )
        for name in columns
    }


def _make_text_encoder(
    name: str, texts: pl.Series, cleaner: TextCleaner, embedder: Embedder | None, use_words: bool
) -> TextEncoder | str:
    if len(texts) == 1:
        return "constant" if texts[0] else "empty"
    if isinstance(embedder, CustomEmbedder) or not use_words:
        return TextEncoder(name, "text", embedder=embedder, cleaner=cleaner)
    vocabulary = _learn_vocabulary(texts, embedder)
    if not (embedder or vocabulary):
        return "texts that share no words"
    return TextEncoder(name, "text", embedder=embedder, vocabulary=vocabulary, cleaner=cleaner)


def _learn_vocabulary(texts: pl.Series, embedder: Embedder | None) -> Vocabulary | None:
    max_components = min(_MAX_LSA_COMPONENTS, embedder.width) if embedder else _MAX_LSA_COMPONENTS
    redacted = remove_contact_details(texts).unique()  # Model files store the vocabulary.
    return Vocabulary.learn(redacted.filter(redacted != ""), max_components)


def _find_indices(texts: pl.Series, unique_texts: pl.Series) -> Any:
    """Return the index of each text in `unique_texts`, or -1."""
    indices = pl.int_range(len(unique_texts), eager=True)
    return texts.replace_strict(unique_texts, indices, default=-1, return_dtype=pl.Int64).to_numpy()
