"""The choice of each cluster's phrase: by frequency in its rows, and then by the text encoder."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from .._utils.forking import fork_safe
from .._utils.typing import FloatArray, FloatMatrix
from ..preprocessing.text_encoder import TextEncoder
from ..text.stop_words import get_generic_words
from .phrases import MAX_TEXT_LENGTH, Phrases, compute_stem_key, extract_phrases
from .term_ranking import StratifiedSample, TermScores, iter_term_scores
from .terms import MIN_TERM_ROWS

_MAX_CANDIDATES_PER_CLUSTER = 16
_MIN_CANDIDATES_PER_CLUSTER = 4
# Bounds the encoder's time. With too many clusters for the minimum, frequency alone decides.
_MAX_ENCODED_PHRASES = 1200
# A longer phrase is rarer and says more. The factors are for one, two and three words.
_LENGTH_FACTORS = np.array([1, 8, 6])
# Long texts have many incidental phrases, so the factors' exponent falls with the mean text length.
_LENGTH_EXPONENTS = (200, 1500), (1, 0.45)
_GENERIC_WORD_FACTOR = 0.4
# A cosine similarity that is higher by this much is worth e times the frequency score.
_SIMILARITY_SCALE = 0.07
# This fraction of their mean is subtracted from the vectors, to discount what all clusters share.
_CENTERING_FRACTION = 0.5
# A phrase is capitalised if more than this fraction of its occurrences within a sentence are.
_MIN_CAPITALIZED_FRACTION = 0.75


class ChosenPhrase(NamedTuple):
    """A cluster's phrase.

    Attributes:
        text: The phrase.
        fraction: The fraction of the cluster's sampled rows that have it.
        is_significant: Whether any phrase is significantly more frequent there than elsewhere.
    """

    text: str
    fraction: float
    is_significant: bool


@fork_safe
def choose_phrases(
    columns: Sequence[Sequence[object]],
    sample: StratifiedSample,
    encoders: Sequence[TextEncoder] = (),
    centroids: FloatMatrix | None = None,
) -> list[ChosenPhrase | None]:
    """Return each cluster's phrase, or None. Clusters get different phrases where they have any.

    Args:
        columns: The cells of each text column, for the rows of `sample`.
        sample: The rows of each cluster.
        encoders: The encoder of each column, or none for the source texts of supplied vectors.
        centroids: Each cluster's mean of the encoders' features. None ranks by frequency alone.
    """
    cells = [
        pl.Series(["" if cell is None else str(cell) for cell in column], dtype=pl.String)
        for column in columns
    ]
    cleaned = [encoder.clean(column) for encoder, column in zip(encoders, cells, strict=False)]
    texts = _join_columns(cleaned or cells)
    phrases = extract_phrases(texts)
    encoded_count = _MAX_ENCODED_PHRASES // max(int(np.count_nonzero(sample.sizes)), 1)
    if centroids is None or encoded_count < _MIN_CANDIDATES_PER_CLUSTER:
        centroids, count = None, _MAX_CANDIDATES_PER_CLUSTER
    else:
        count = min(encoded_count, _MAX_CANDIDATES_PER_CLUSTER)
    weights = _compute_phrase_weights(phrases, texts)
    candidates = list(iter_term_scores(phrases.terms, sample, count, weights))
    scores = [np.log(cluster_candidates.scores) for cluster_candidates in candidates]
    if centroids is not None:
        similarities = _compute_similarities(phrases, candidates, encoders, centroids)
        scores = [a + b / _SIMILARITY_SCALE for a, b in zip(scores, similarities, strict=True)]
    return _assign_phrases(phrases, candidates, scores, _join_columns(cells), sample)


def _join_columns(columns: list[pl.Series]) -> pl.Series:
    return pl.select(pl.concat_str(columns, separator="\n")).to_series()


def _compute_phrase_weights(phrases: Phrases, texts: pl.Series) -> FloatArray:
    mean_length = int(texts.str.len_chars().clip(0, MAX_TEXT_LENGTH).sum()) / max(len(texts), 1)
    length_exponent = np.interp(mean_length, *_LENGTH_EXPONENTS)
    generic_words = get_generic_words()
    generic_counts = [sum(word in generic_words for word in text.split()) for text in phrases.texts]
    weights: FloatArray = _LENGTH_FACTORS[phrases.word_counts - 1] ** length_exponent
    weights *= _GENERIC_WORD_FACTOR ** np.array(generic_counts)
    return weights


def _compute_similarities(
    phrases: Phrases,
    candidates: list[TermScores],
    encoders: Sequence[TextEncoder],
    centroids: FloatMatrix,
) -> list[FloatArray]:
    """Return the cosine similarity of each cluster's candidates to its centroid."""
    indices = np.unique(np.concatenate([candidate.indices for candidate in candidates]))
    if not len(indices):
        return [np.empty(0)] * len(candidates)
    texts = pl.Series(phrases.texts).gather(indices)
    blocks = [
        np.empty((len(texts), len(encoder.feature_names)), np.float32) for encoder in encoders
    ]
    for encoder, block in zip(encoders, blocks, strict=True):
        encoder.write_features(texts, block)
    vectors, centroids = _center_directions(np.hstack(blocks)), _center_directions(centroids)
    # Not a matrix product, whose rounding may depend on the thread count.
    return [
        (vectors[np.searchsorted(indices, candidate.indices)] * centroid).sum(axis=1)
        for candidate, centroid in zip(candidates, centroids, strict=True)
    ]


def _center_directions(vectors: FloatMatrix) -> Any:
    directions = _normalize_rows(vectors)
    return _normalize_rows(directions - _CENTERING_FRACTION * directions.mean(axis=0))


def _normalize_rows(vectors: FloatMatrix) -> Any:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def _assign_phrases(
    phrases: Phrases,
    candidates: list[TermScores],
    scores: list[FloatArray],
    texts: pl.Series,
    sample: StratifiedSample,
) -> list[ChosenPhrase | None]:
    """Give each phrase to the cluster that scores it highest, or share it if there is no other."""
    lowercase_texts = texts.str.to_lowercase().str.strip_chars().to_list()
    ranking = sorted(
        (-score, cluster, rank)
        for cluster, cluster_scores in enumerate(scores)
        for rank, score in enumerate(cluster_scores.tolist())
    )
    chosen: list[ChosenPhrase | None] = [None] * len(candidates)
    used_keys = set()
    for allows_duplicates in (False, True):
        for _, cluster, rank in ranking:
            if chosen[cluster]:
                continue
            phrase = phrases.texts[candidates[cluster].indices[rank]]
            key = compute_stem_key(phrase)
            if key in used_keys and not allows_duplicates:
                continue
            # Cleaning makes phrases that nobody wrote, such as the names of emoji.
            if _is_recurrent(
                phrase, chain(lowercase_texts[sample.slices[cluster]], lowercase_texts)
            ):
                used_keys.add(key)
                chosen[cluster] = ChosenPhrase(
                    _restore_case(phrase, texts[sample.slices[cluster]].to_list()),
                    float(candidates[cluster].fractions[rank]),
                    bool(candidates[cluster].is_significant.any()),
                )
    return chosen


def _is_recurrent(phrase: str, texts: Iterable[str]) -> bool:
    """Return True as soon as `MIN_TERM_ROWS` different `texts` have contained `phrase`."""
    matches = set()
    for text in texts:
        if phrase in text:
            matches.add(text)
            if len(matches) == MIN_TERM_ROWS:
                return True
    return False


def _restore_case(phrase: str, texts: list[str]) -> str:
    """Return `phrase` as `texts` usually write it, such as "New York" for "new york"."""
    forms = Counter(re.findall(rf"(?i)(?<=[\w,] ){re.escape(phrase)}\b", "\n".join(texts)))
    is_capitalized = forms[phrase] < (1 - _MIN_CAPITALIZED_FRACTION) * forms.total()
    if is_capitalized and max(forms.values()) >= MIN_TERM_ROWS:
        return str(forms.most_common(1)[0][0])
    return phrase.replace("i\u0307", "\u0130")  # The Turkish capital has no one-letter lowercase.
