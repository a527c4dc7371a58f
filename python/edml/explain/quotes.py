"""Quotes: texts that are typical of their cluster, informative, and unlike each other."""

import html
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from .. import _core
from .._utils.typing import FloatArray, IndexArray
from .phrases import compute_stem_key, list_content_words
from .privacy import mask_emails
from .term_ranking import StratifiedSample

QUOTE_COUNT = 3
MAX_QUOTE_LENGTH = 240
# The candidates are this fraction of a cluster's sampled rows, the most central, within the bounds.
_CANDIDATE_FRACTION = 0.5
_MIN_CANDIDATES, _MAX_CANDIDATES = 2 * QUOTE_COUNT, 40
# A text is fully informative with this many distinct words, apart from stop words.
_INFORMATIVE_WORD_COUNT = 5
# The score's factors for a text with none, one or more of its cluster's keywords.
_KEYWORD_FACTORS = (0.3, 1, 1.5)
# The score's factors for the least central candidate, and for each flaw.
_PERIPHERAL_FACTOR, _FLAW_FACTOR = 0.5, 0.6
# A cell is quoted as it was written, unless it has more characters of markup and boilerplate.
_MAX_MARKUP_LENGTH = 60
_ENTITY_REGEX = re.compile(r"&#?\w{2,8};")
# A link, or a cut at either end.
_FLAW_REGEX = re.compile(r"https?://|^\.\.\.|\.\.\.$")
_SENTENCE_END_REGEX = re.compile(r"[.!?] |[\u3002\uff01\uff1f]")


class Quote(NamedTuple):
    """A row's index, and the part of its text to display, with e-mail addresses masked."""

    row: int
    text: str


def find_central_rows(sample: StratifiedSample, coordinates: FloatArray) -> list[IndexArray]:
    """Return each cluster's most central rows, in order. `coordinates` are those of `sample`."""
    rankings = dict(
        enumerate(_core.find_representative_rows(coordinates, sample.clusters, _MAX_CANDIDATES))
    )
    return [
        sample.rows[
            rankings.get(cluster, [])[: max(int(_CANDIDATE_FRACTION * size), _MIN_CANDIDATES)]
        ]
        for cluster, size in enumerate(sample.sizes)
    ]


def select_quotes(
    candidates: list[IndexArray],
    cells: pl.Series,
    cleaned: pl.Series,
    keywords: Sequence[Sequence[str]],
) -> list[list[Quote]]:
    """Return up to `QUOTE_COUNT` quotes for each cluster.

    Args:
        candidates: Each cluster's rows, the most central first.
        cells: The text of each of those rows, in the same order and without nulls.
        cleaned: The same texts without markup and boilerplate.
        keywords: Each cluster's discriminative words, and those of its title.
    """
    is_intact = cells.str.len_chars() <= cleaned.str.len_chars() + _MAX_MARKUP_LENGTH
    texts = iter(cells.zip_with(is_intact, cleaned))
    excerpts = [
        [_make_excerpt(next(texts), words) for _ in rows]
        for rows, words in zip(candidates, keywords, strict=True)
    ]
    all_excerpts = pl.Series([text for texts in excerpts for text in texts], dtype=pl.String)
    word_lists = iter(list_content_words(all_excerpts))
    quotes = []
    for rows, texts_of_cluster, words in zip(candidates, excerpts, keywords, strict=True):
        stems = [set(map(compute_stem_key, next(word_lists))) for _ in rows]
        indices = _select_varied(
            texts_of_cluster, stems, {compute_stem_key(word.lower()) for word in words}
        )
        quotes.append([Quote(int(rows[index]), texts_of_cluster[index]) for index in indices])
    return quotes


def _select_varied(texts: list[str], stems: list[set[str]], keywords: set[str]) -> list[int]:
    """Select greedily. Each selection discounts the other texts by their overlap with it."""
    scores = np.linspace(1, _PERIPHERAL_FACTOR, len(texts))
    for index, (text, words) in enumerate(zip(texts, stems, strict=True)):
        information = (1 + min(len(words), _INFORMATIVE_WORD_COUNT)) * bool(text)
        keyword_count = min(len(words & keywords), len(_KEYWORD_FACTORS) - 1)
        scores[index] *= information * _KEYWORD_FACTORS[keyword_count]
        scores[index] *= _FLAW_FACTOR ** len(_FLAW_REGEX.findall(text))
    selected: list[int] = []
    while len(selected) < QUOTE_COUNT and scores.any():
        selected.append(best := int(scores.argmax()))
        for index, (text, words) in enumerate(zip(texts, stems, strict=True)):
            jaccard_index = len(words & stems[best]) / max(len(words | stems[best]), 1)
            scores[index] *= (1 - jaccard_index) ** 2 * (text.lower() != texts[best].lower())
    return selected


def _make_excerpt(text: str, keywords: Sequence[str]) -> str:
    """Return `text` on one line. A long one starts at its first keyword's sentence, if it must."""
    text = _ENTITY_REGEX.sub(lambda match: html.unescape(match[0]), text)
    text = " ".join(mask_emails(text).split())
    if len(text) <= MAX_QUOTE_LENGTH:
        return text
    max_length = MAX_QUOTE_LENGTH - 2 * len("...")
    matches = (re.search(re.escape(word), text, re.IGNORECASE) for word in keywords)
    offset = min((match.end() for match in matches if match), default=0)
    start = 0
    if offset > max_length:
        boundaries = _SENTENCE_END_REGEX.finditer(text, offset - max_length, offset)
        start = max((match.end() for match in boundaries), default=0)
    excerpt = text[start : start + max_length]
    if start + max_length < len(text):
        whole_words = excerpt.rpartition(" ")[0]
        excerpt = (whole_words if len(whole_words) > max_length // 2 else excerpt) + "..."
    return f"...{excerpt}" if start else excerpt
