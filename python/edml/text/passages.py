"""Division of long texts into passages that an encoder reads in full, or into sentences."""

import math
import re
from itertools import pairwise

import polars as pl

from .embedders import PretrainedEmbedder

# The cost of a text is proportional to its length, so only this many contexts of it are read.
_MAX_CONTEXTS_PER_TEXT = 64
# Passages are cut by characters, so they aim below the token limit, and few need a second cut.
_TARGET_FILL = 0.8
# A cut moves back by up to this fraction of a passage to reach a sentence end, or else a space.
_MAX_CUT_SHIFT = 0.2
_BOUNDARY_REGEXES = (re.compile(r"[.!?]\s|[\u3002\uff01\uff1f]"), re.compile(r"\s"))
# An upper bound on the special and prompt tokens that an encoder adds to a text.
_MAX_ADDED_TOKENS = 32
# A full stop does not end a sentence after an initial, "p.m." or a title such as "Dr".
_SENTENCE_END = re.compile(
    r"(?<!\b\w)(?<!\b[DdMm][rs])(?<!\b[Mm]rs)\.+[\"')\u201d]*\s+(?=[^\s.!?])"
    r"|[!?]+[\"')\u201d]*\s+(?=[^\s.!?])|[\u3002\uff01\uff1f\n]+"
)
# In UTF-8 bytes, which allow for dense scripts. A shorter sentence joins the next one.
_MIN_SENTENCE_BYTES = 12
_MAX_SENTENCE_CHARACTERS = 400
_MAX_SENTENCES_PER_TEXT = 64


def get_token_limit(embedder: PretrainedEmbedder) -> int:
    """Return the number of a text's tokens that its passages cover."""
    return _MAX_CONTEXTS_PER_TEXT * embedder.max_tokens


def find_long_texts(
    texts: pl.Series, embedder: PretrainedEmbedder, max_tokens: int
) -> dict[int, int]:
    """Return the token count of each text that has more than `max_tokens`, by row index."""
    # A token has at least one byte, so short texts need not be tokenised.
    rows = (texts.str.len_bytes() + _MAX_ADDED_TOKENS > max_tokens).arg_true().to_list()
    counts = embedder.count_tokens(texts.gather(rows).to_list()) if rows else []
    return {row: count for row, count in zip(rows, counts, strict=True) if count > max_tokens}


def split_passages(texts: pl.Series, embedder: PretrainedEmbedder) -> pl.DataFrame:
    """Return the columns `row` and `passage`, in reading order. A short text is one passage."""
    passages = pl.DataFrame({"passage": texts}).with_row_index("row")
    for _ in range(2):  # The second pass divides the passages that are denser than their text.
        long_texts = find_long_texts(passages["passage"], embedder, embedder.max_tokens)
        if not long_texts:
            break
        parts = [
            _split_text(text, long_texts[index], embedder) if index in long_texts else [text]
            for index, text in enumerate(passages["passage"])
        ]
        passages = passages.with_columns(passage=pl.Series(parts)).explode("passage")
    return passages


def split_sentences(text: str) -> list[str]:
    """Return the sentences of `text`, or runs of them if there are over 64. "" has none."""
    cuts = [0]
    for end in (*(match.end() for match in _SENTENCE_END.finditer(text)), len(text)):
        start, length = cuts[-1], end - cuts[-1]
        if len(text[start:end].strip().encode(errors="replace")) < _MIN_SENTENCE_BYTES:
            continue
        part_count = math.ceil(length / _MAX_SENTENCE_CHARACTERS)
        max_shift = int(_MAX_CUT_SHIFT * length / part_count)
        offsets = (start + length * part // part_count for part in range(1, part_count))
        cuts += [*(_find_cut(text, offset, max_shift) for offset in offsets), end]
    starts = cuts[:-1] or cuts  # A short remainder joins the last sentence.
    starts = starts[:: math.ceil(len(starts) / _MAX_SENTENCES_PER_TEXT)]
    parts = (text[start:end].strip() for start, end in pairwise([*starts, len(text)]))
    return [part for part in parts if part]


def _split_text(text: str, token_count: int, embedder: PretrainedEmbedder) -> list[str]:
    """Cut `text` into parts of about equal length, at sentence ends where possible."""
    read_count = min(token_count, get_token_limit(embedder))
    length = len(text) * read_count // token_count
    part_count = math.ceil(read_count / (_TARGET_FILL * embedder.max_tokens))
    max_shift = int(_MAX_CUT_SHIFT * length / part_count)
    cuts = [
        _find_cut(text, length * part // part_count, max_shift) for part in range(1, part_count)
    ]
    parts = (text[start:end].strip() for start, end in pairwise([0, *cuts, length]))
    return [part for part in parts if part]


def _find_cut(text: str, offset: int, max_shift: int) -> int:
    for regex in _BOUNDARY_REGEXES:
        if boundaries := list(regex.finditer(text, offset - max_shift, offset)):
            return boundaries[-1].end()
    return offset
