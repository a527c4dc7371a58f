"""Extraction of phrases: runs of adjacent words that include no stop word."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from .._utils.typing import IndexArray
from ..text.personal_data import remove_identifiers
from ..text.stop_words import find_stop_words, list_compound_stop_words
from ..text.tokenizer import is_han, is_title_word, tokenize_for_titles
from .terms import MIN_TERM_ROWS, Term, TermSet, make_occurrence_terms

#: Only the start of a longer text is read.
MAX_TEXT_LENGTH = 2000
_MAX_PHRASE_WORDS = 3
_MIN_HAN_CHARACTERS, _MAX_HAN_CHARACTERS = 2, 4
_STEM_LENGTH = 5
# A person's name after an honorific, and the run of "x" that redacts one.
_NAME_PATTERN = r"\b(?:(?:dr|mr|mrs|ms|prof)\.? \w+|x{2,})\b"


@dataclass(frozen=True)
class Phrases:
    """The lowercase phrases that occur in at least `MIN_TERM_ROWS` different texts.

    Attributes:
        texts: The phrases, sorted.
        word_counts: Each phrase's number of words. Two Han characters count as one.
        terms: The rows in which each phrase occurs.
    """

    texts: list[str]
    word_counts: IndexArray
    terms: TermSet


def extract_phrases(texts: pl.Series, duplicate_weight: float = 0) -> Phrases:
    """Return the phrases of `texts`. A repeat of a text counts as `duplicate_weight` of one."""
    texts = texts.str.slice(0, MAX_TEXT_LENGTH)
    tokens = _tokenize_texts(texts)
    first_rows = texts.str.to_lowercase().str.strip_chars().is_first_distinct().arg_true()
    weight = pl.when(pl.col("row").is_in(first_rows.implode())).then(1).otherwise(duplicate_weight)
    occurrences = (
        pl.concat(_find_ngrams(tokens, length) for length in range(1, _MAX_HAN_CHARACTERS + 1))
        .unique(["row", "phrase"])
        .filter(weight.sum().over("phrase") >= MIN_TERM_ROWS)
        .filter(~pl.col("phrase").str.contains_any(list_compound_stop_words()))
        .sort("row")
    )
    vocabulary = occurrences.unique("phrase").sort("phrase")
    phrases = vocabulary["phrase"].to_list()
    terms = make_occurrence_terms(
        occurrences["row"].to_numpy().astype(np.intp),
        _to_sorted_indices(occurrences["phrase"]),
        len(phrases),
        lambda index: Term(compute_stem_key(phrases[index]), phrases[index]),
    )
    return Phrases(phrases, vocabulary["word_count"].to_numpy().astype(np.intp), terms)


def list_content_words(texts: pl.Series) -> list[list[str]]:
    """Return each text's lowercase words, without stop words and identifiers."""
    words: list[list[str]] = [[] for _ in texts]
    for row, word in _tokenize_texts(texts).select("row", "word").iter_rows():
        words[row].append(word)
    return words


def compute_stem_key(phrase: str) -> str:
    """Return a key that is equal for most inflections and word orders of `phrase`."""
    return " ".join(sorted(word.removesuffix("s")[:_STEM_LENGTH] for word in phrase.split()))


def _tokenize_texts(texts: pl.Series) -> pl.DataFrame:
    """Return the `row`, `position`, `token`, `word` and `is_han` of each word but stop words."""
    from scipy.sparse import csr_array

    word = pl.col("word")
    redacted = remove_identifiers(pl.col("text")).str.replace_all(_NAME_PATTERN, " ")
    tokens = (
        pl.DataFrame({"text": texts})
        .with_row_index("row")
        # The final line break keeps a phrase within its text.
        .select("row", token=tokenize_for_titles(redacted + "\n"))
        .explode("token")
        .with_row_index("position")
        .with_columns(word=pl.col("token").str.strip_prefix(" "))
        .filter(word.str.contains(r"^\p{L}"))
    )
    vocabulary = tokens.select(word.unique().sort())
    indices = _to_sorted_indices(tokens["word"])
    occurrences = csr_array(
        (np.ones(len(tokens), np.float32), (tokens["row"].to_numpy(), indices)),
        (len(texts), len(vocabulary)),
    ).sign()
    is_kept = vocabulary.select(is_title_word(word)).to_series().to_numpy()
    is_kept = is_kept & ~find_stop_words(vocabulary["word"].to_list(), occurrences)
    return tokens.filter(is_kept[indices]).with_columns(is_han=is_han(word))


def _find_ngrams(tokens: pl.DataFrame, length: int) -> pl.DataFrame:
    """Return the `row`, `phrase` and `word_count` of each run of `length` adjacent tokens."""
    position = pl.col("position")
    han_count = pl.sum_horizontal(pl.col("is_han").shift(-offset) for offset in range(length))
    parts = (pl.col("token").shift(-offset) for offset in range(length))
    is_words = (han_count == 0) & pl.lit(length <= _MAX_PHRASE_WORDS)
    is_characters = (han_count == length) & pl.lit(length >= _MIN_HAN_CHARACTERS)
    return tokens.select(
        "row",
        phrase=pl.concat_str(parts).str.strip_prefix(" "),
        word_count=pl.when(is_words).then(length).otherwise(length // _MIN_HAN_CHARACTERS),
        is_valid=(position.shift(1 - length) == position + length - 1) & (is_words | is_characters),
    ).filter("is_valid")


def _to_sorted_indices(values: pl.Series) -> IndexArray:
    """Return the index of each value among the sorted distinct values."""
    distinct = values.unique().sort()
    return values.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.intp)
