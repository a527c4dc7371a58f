"""Stop words: a list for English, and those of Stopwords ISO for the other languages in use."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The English list of Stopwords ISO has words that a title may need, such as "home" and "call".
_STOP_WORD_TEXT = """
    a about above across actually after again against ago ain't all almost alone along already
    also although always am among amp an and another any anybody anymore anyone anything anyway
    anywhere are aren't around as at away be became because become becomes been before being below
    beside besides between beyond both but by can can't cannot cant could couldn't couldnt did
    didn't didnt do does doesn't doesnt doing don't done dont down during each eight either else
    enough etc even ever every everybody everyone everything everywhere far few five for four from
    further get gets getting go goes going gone gonna got gotta had hadn't has hasn't have haven't
    having he he'd he'll he's hello her here hers herself hey hi him himself his how however i i'd
    i'll i'm i've if im in into is isn't isnt it it'll it's its itself ive just least less let
    let's ll lot lots many may maybe me might mine more most mr mrs ms much must my myself neither
    never nine no nobody none nor not nothing now of off often oh ok okay on once one only onto or
    other others our ours out over own per perhaps please pls plz quite rather re really said same
    say saying says seven shall she she's should shouldn't since six so some somebody someone
    something sometimes soon still such tell tells ten than that that's thats the their theirs
    them themselves then there there's theres these they they'd they'll they're they've this those
    though three through throughout thus to together told too toward towards two under unless
    until up upon ur us ve very via was wasn't wasnt we we'd we'll we're we've well were weren't
    what what's whatever when whenever where wherever whether which while who who's whole whom
    whose why will with within without won't wont would wouldn't wouldnt yes yet you you'd you'll
    you're you've your youre yours yourself
"""
STOP_WORDS = frozenset(_STOP_WORD_TEXT.split())

# A language is in use if it has the most stop words, and at least this many, in this many texts.
_MIN_WORDS_PER_TEXT = 2
_MIN_TEXTS_PER_LANGUAGE = 3


def find_stop_words(words: Sequence[str], occurrences: Any) -> NDArray[np.bool_]:
    """Return True for each of the lowercase `words` that is a stop word in its texts' language.

    A stop word of one language may be a topic in another, as "hat" is in German and English. So a
    list applies to a word only if it matches at least half of the word's texts best.

    Args:
        words: The vocabulary.
        occurrences: A sparse binary matrix of texts by `words`.
    """
    lists = _load_stop_word_lists()
    indices = {word: index for index, word in enumerate(words)}
    is_listed = np.zeros((len(words), len(lists)), np.float32)
    for language, stop_words in enumerate(lists.values()):
        is_listed[[indices[word] for word in indices.keys() & stop_words], language] = 1
    matches = occurrences @ is_listed
    is_best = matches == matches.max(axis=1, keepdims=True)
    english = list(lists).index("en")
    is_identified = is_best & (matches >= _MIN_WORDS_PER_TEXT) & ~is_best[:, [english]]
    is_used = is_identified.sum(axis=0) >= _MIN_TEXTS_PER_LANGUAGE
    # Among the languages in use, a short text may have another best match than among all.
    matches = matches[:, is_used]
    is_best = matches >= matches.max(axis=1, keepdims=True, initial=0)
    is_best &= matches >= occurrences @ is_listed[:, [english]]
    is_majority = (
        2 * (occurrences.T @ is_best.astype(np.float32)) >= occurrences.sum(axis=0)[:, None]
    )
    is_stop_word = np.array([word in STOP_WORDS for word in words], bool)
    is_stop_word |= (is_majority & (is_listed[:, is_used] > 0)).any(axis=1)
    return is_stop_word


def list_compound_stop_words() -> list[str]:
    """Return the Chinese stop words of several characters, each of which is a token of its own."""
    return sorted(
        word for word in _load_stop_word_lists()["zh"] if len(word) > 1 and not word.isascii()
    )


def get_generic_words() -> frozenset[str]:
    """Return the English words that seldom name a topic, such as "need" and "good"."""
    return _load_stop_word_lists()["en"]


@cache
def _load_stop_word_lists() -> dict[str, frozenset[str]]:
    import stopwordsiso

    return {code: frozenset(stopwordsiso.stopwords(code)) for code in sorted(stopwordsiso.langs())}
