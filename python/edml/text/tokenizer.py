"""Regular-expression word tokenisers. Pretrained encoders use their own subword tokenisers."""

import polars as pl

# Scripts that are written without spaces between words.
_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_CHARACTERS_PER_UNSPACED_WORD = 3

_TFIDF_TOKEN_PATTERN = rf"[{_UNSPACED_SCRIPTS}]|[\w--[{_UNSPACED_SCRIPTS}]]+"

_LETTER = r"[\p{L}\p{M}--\p{Han}\p{Hiragana}\p{Katakana}]"
_WORD_PATTERN = rf"\p{{Han}}|[\p{{Katakana}}\u30fc]{{2,12}}|{_LETTER}+(?:['-]{_LETTER}+)*"
_MIN_WORD_LENGTH = 2
_MAX_WORD_LENGTH = 25


def tokenize_for_tfidf(texts: pl.Series) -> pl.Series:
    """Return a list of NFKC-normalised, lowercase tokens for each text.

    A token is a run of word characters, or one character of an unspaced script. Model files store
    these tokens, so any change here changes the predictions of saved models.
    """
    return texts.str.normalize("NFKC").str.to_lowercase().str.extract_all(_TFIDF_TOKEN_PATTERN)


def tokenize_for_titles(texts: pl.Expr) -> pl.Expr:
    """Return each text's words and punctuation marks. A word includes one preceding space.

    A word is a run of letters with any inner apostrophes and hyphens, a Han character, or a run of
    Katakana. Any other character is a token of its own, and so ends a phrase.
    """
    return texts.str.extract_all(rf" ?(?:{_WORD_PATTERN})|.|\n")


def is_title_word(tokens: pl.Expr) -> pl.Expr:
    """Return True for each token, without its space, that is a word of a readable length."""
    has_valid_length = tokens.str.len_chars().is_between(_MIN_WORD_LENGTH, _MAX_WORD_LENGTH)
    return (has_valid_length & tokens.str.contains(f"^(?:{_WORD_PATTERN})")) | is_han(tokens)


def is_han(tokens: pl.Expr) -> pl.Expr:
    """Return True for each token that starts with a Han character."""
    return tokens.str.contains(r"^\p{Han}")


def estimate_word_counts(texts: pl.Series) -> pl.Series:
    """Return the approximate number of words in each text, not counting numbers and symbols."""
    spaced_word_counts = texts.str.count_matches(r"(?:^|\s)\p{L}[^\s@]*")
    unspaced_character_counts = texts.str.count_matches(f"[{_UNSPACED_SCRIPTS}]")
    return spaced_word_counts + unspaced_character_counts / _CHARACTERS_PER_UNSPACED_WORD


def has_uncapitalized_word(texts: pl.Series) -> pl.Series:
    """Return True for each text with a word that starts with a lowercase or caseless letter."""
    return texts.str.contains(rf"(?:^|\s)[\p{{Ll}}\p{{Lo}}][^\s@]*(?:\s|$)|[{_UNSPACED_SCRIPTS}]")
