"""Detection of signatures, disclaimers and form templates from their repetition in a column.

A text is a sequence of segments: lines, sentences and field labels. A segment is boilerplate if it
recurs in many texts, usually beside original content and in a position that is typical of
boilerplate. A recurring segment that is a text's only content is a common answer, and is kept.
"""

import hashlib
from collections.abc import Collection, Iterable

import polars as pl

from .markup import keep_if_emptied
from .tokenizer import estimate_word_counts

HASH_LENGTH = 16  # Hexadecimal digits.

_MIN_TEXT_COUNT = 4
# The minimum fraction of texts for a segment on a line of its own, for one that ends a text, and
# for one in any position. People often repeat an opening sentence that is their real subject.
_MIN_LINE_FREQUENCY = 0.005
_MIN_TRAILING_FREQUENCY = 0.02
_MIN_TEMPLATE_FREQUENCY = 0.5
_MIN_CONTENT_WORDS = 3
# A first line of this length is a banner, and not a subject line.
_MIN_BANNER_WORDS = 10
_MAX_SIGNATURE_LINE_WORDS = 6
_MAX_SIGNATURE_LINES = 6

_SEPARATOR = "\x1f"
_SEGMENT_END_PATTERN = r"([.!?:]\s+|[\u3002\uff01\uff1f\uff1a]|\s*\n\s*)"
_BOLD_PATTERN = r"(\*\*[^*\n\x1f]+\*\*[ \t]*)"
_HEADING_PATTERN = r"^\s*(?:#|\*\*)|[:?]\s*$"


def find_boilerplate(texts: pl.Series) -> frozenset[str]:
    """Return the hashes of the boilerplate segments in the unique `texts`."""
    segments = _split_segments(texts).filter(pl.col("key") != "")
    text_count, position = pl.col("text_count"), pl.col("position")
    is_repeated = text_count >= max(_MIN_TEXT_COUNT, _MIN_LINE_FREQUENCY * len(texts))
    segments = segments.with_columns(text_count=pl.col("row").n_unique().over("key"))
    segments = segments.with_columns(
        is_content=~is_repeated & (pl.col("word_count") >= _MIN_CONTENT_WORDS)
    )
    is_content, frequency = pl.col("is_content"), text_count / max(len(texts), 1)
    is_separate_line = ~is_content.any().over("row", "line") & (
        (pl.col("line") > 0)
        | pl.col("segment").str.contains(_HEADING_PATTERN)
        | (pl.col("word_count").sum().over("row", "line") >= _MIN_BANNER_WORDS)
    )
    is_field_label = (pl.col("line") > 0) & pl.col("segment").str.contains(r":\s*$")
    is_trailing = position > position.filter(is_content).max().over("row")
    # Near-duplicate documents also share segments, but all of theirs are about equally frequent.
    content_count = text_count.filter(is_content).min().over("row")
    is_typical = (text_count >= _MIN_TEXT_COUNT * content_count).fill_null(False) & (
        is_separate_line
        | is_field_label
        | (is_trailing & (frequency >= _MIN_TRAILING_FREQUENCY))
        | (frequency >= _MIN_TEMPLATE_FREQUENCY)
    )
    keys = (
        segments.with_columns(is_typical=is_typical)
        .filter(is_repeated)
        .group_by("key")
        .agg(pl.col("is_typical").mean())
        .filter(pl.col("is_typical") > 0.5)["key"]
    )
    return frozenset(_hash_keys(keys))


def hash_segments(texts: pl.Series) -> frozenset[str]:
    """Return the hashes of all the segments of `texts`."""
    return frozenset(_hash_keys(_split_segments(texts)["key"].unique()))


def remove_boilerplate(texts: pl.Series, hashes: Collection[str]) -> pl.Series:
    """Return `texts` without the segments in `hashes`. A text with nothing else is unchanged."""
    if not hashes or texts.is_empty():
        return texts
    segments = _split_segments(texts)
    keys = segments.filter(pl.len().over("row") > 1)["key"].unique()
    is_listed = pl.Series([digest in hashes for digest in _hash_keys(keys)], dtype=pl.Boolean)
    segments = segments.with_columns(
        is_boilerplate=pl.col("key").is_in(keys.filter(is_listed).implode())
    )
    is_boilerplate, line = pl.col("is_boilerplate"), pl.col("line")
    is_content = ~is_boilerplate & (pl.col("word_count") >= _MIN_CONTENT_WORDS)
    # A sender's name is too rare to be listed, but it follows a listed closing such as "Regards,".
    is_closing = (
        is_boilerplate
        & pl.col("segment").str.contains(r",\s*\n\s*$")
        & (is_content.cum_sum().over("row") > 0)
    )
    segments = segments.with_columns(closing_line=pl.when(is_closing).then(line))
    closing_line = pl.col("closing_line").max().over("row")
    is_signature = (line - closing_line).is_between(1, _MAX_SIGNATURE_LINES) & (
        pl.col("word_count").sum().over("row", "line") <= _MAX_SIGNATURE_LINE_WORDS
    )
    stripped = (
        segments.with_columns(is_kept=~is_boilerplate & ~is_signature.fill_null(False))
        .group_by("row", maintain_order=True)
        .agg(pl.col("segment").filter("is_kept").str.join(""))["segment"]
    )
    return keep_if_emptied(stripped, texts)


def _split_segments(texts: pl.Series) -> pl.DataFrame:
    """Return each segment with its text's row, its position and line, its key and its word count.

    The segments of a text concatenate to that text. Keys ignore case, punctuation and numbers.
    """
    marked = texts.str.strip_chars().str.replace_all(_SEGMENT_END_PATTERN, f"${{1}}{_SEPARATOR}")
    marked = marked.str.replace_all(_BOLD_PATTERN, f"{_SEPARATOR}${{1}}{_SEPARATOR}")
    segment = pl.col("segment")
    ends_line = segment.str.contains("\n", literal=True)
    segments = (
        pl.DataFrame({"segment": marked.str.split(_SEPARATOR)})
        .with_row_index("row")
        .explode("segment")
        .with_row_index("position")
        .with_columns(
            line=(ends_line.cum_sum() - ends_line).over("row").cast(pl.Int64),
            key=segment.str.to_lowercase()
            .str.replace_all(r"\d+", "0")
            .str.replace_all(r"[\W_]+", " ")
            .str.strip_chars(),
        )
    )
    return segments.with_columns(word_count=estimate_word_counts(segments["key"]))


def _hash_keys(keys: Iterable[str]) -> list[str]:
    size = HASH_LENGTH // 2
    return [hashlib.blake2b(key.encode(), digest_size=size).hexdigest() for key in keys]
