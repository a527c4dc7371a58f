"""JSON serialisation of text columns, as specified in docs/model-file.md."""

from base64 import b64decode, b64encode
from typing import Any

import numpy as np

from ..text.boilerplate import HASH_LENGTH
from ..text.cleaning import TextCleaner
from ..text.embedders import TFIDF
from ..text.lsa import Vocabulary
from .embedder_serialization import deserialize_embedder, serialize_embedder
from .stored_fields import check_text_field, get_typed_field
from .text_encoder import TextEncoder


def serialize_text_encoder(encoder: TextEncoder) -> dict[str, Any]:
    """Return the column's JSON entry, without the key "name"."""
    embedder, vocabulary = encoder.embedder, encoder.vocabulary
    entry: dict[str, Any] = {"kind": "text", "encoder": TFIDF}
    if embedder:
        entry |= serialize_embedder(embedder)
    if encoder.cleaner:
        entry["boilerplate"] = sorted(encoder.cleaner.boilerplate_hashes)
        entry["removes_handles"] = encoder.cleaner.removes_handles
    if vocabulary:
        entry["words"] = list(vocabulary.words)
        entry["table"] = b64encode(vocabulary.projection_bytes).decode()
    return entry


def deserialize_text_encoder(name: str, entry: dict[str, Any]) -> TextEncoder:
    """Invert `serialize_text_encoder`; raise ValueError if `entry` is malformed."""
    embedder = deserialize_embedder(entry) if "width" in entry else None
    vocabulary = _deserialize_vocabulary(entry) if "words" in entry or not embedder else None
    cleaner = _deserialize_cleaner(entry) if "boilerplate" in entry else None
    encoder = TextEncoder(name, "text", embedder=embedder, vocabulary=vocabulary, cleaner=cleaner)
    check_text_field("width", bool(embedder) or entry.get("encoder") == TFIDF)
    if vocabulary:
        check_text_field("table", vocabulary.projection.shape[1] <= len(encoder.feature_names))
    return encoder


def _deserialize_cleaner(entry: dict[str, Any]) -> TextCleaner:
    hashes = get_typed_field(entry, "boilerplate", list)
    are_valid = all(isinstance(digest, str) and len(digest) == HASH_LENGTH for digest in hashes)
    check_text_field("boilerplate", are_valid)
    return TextCleaner(frozenset(hashes), get_typed_field(entry, "removes_handles", bool))


def _deserialize_vocabulary(entry: dict[str, Any]) -> Vocabulary:
    words = get_typed_field(entry, "words", list)
    projection_base64 = get_typed_field(entry, "table", str)
    unique_words = {word for word in words if isinstance(word, str)}
    check_text_field("words", words and len(unique_words) == len(words))
    try:
        vocabulary = Vocabulary(tuple(words), b64decode(projection_base64, validate=True))
        is_valid = bool(vocabulary.projection.size and np.isfinite(vocabulary.projection).all())
    except ValueError:
        is_valid = False
    check_text_field("table", is_valid)
    return vocabulary
