"""JSON serialisation of text embedders, as specified in docs/model-file.md."""

import re
from typing import Any

from ..text.embedders import CustomEmbedder, Embedder, PretrainedEmbedder
from ..text.encoder_files import WEIGHTS_FILES, is_contained_path
from .stored_fields import are_finite_floats, check_text_field, get_typed_field

_MAX_EMBEDDING_WIDTH = 16_384
_COMMIT_REGEX = re.compile("[0-9a-f]{40}")
_DIGEST_REGEX = re.compile("[0-9a-f]{64}")
_HUB_NAME_REGEX = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


def serialize_embedder(embedder: Embedder) -> dict[str, Any]:
    """Return the fields that identify `embedder` in a text column's entry."""
    entry: dict[str, Any] = {"encoder": embedder.name, "width": embedder.width}
    if isinstance(embedder, PretrainedEmbedder):
        entry["revision"] = embedder.revision
        entry["digest"] = embedder.digest
        entry["max_tokens"] = embedder.max_tokens
        if embedder.files is not None:
            entry["files"] = list(embedder.files)
            entry["prompt"] = embedder.prompt
    if isinstance(embedder, CustomEmbedder):
        entry["probe"] = list(embedder.probe)
    return entry


def deserialize_embedder(entry: dict[str, Any]) -> Embedder:
    """Invert `serialize_embedder`; raise ValueError if `entry` is malformed."""
    name = get_typed_field(entry, "encoder", str)
    width = get_typed_field(entry, "width", int)
    if "probe" in entry:
        probe = get_typed_field(entry, "probe", list)
        check_text_field("probe", are_finite_floats(probe) and len(probe) == width > 0)
        return CustomEmbedder(name, width, tuple(probe))
    revision = get_typed_field(entry, "revision", str | None)
    digest = get_typed_field(entry, "digest", str)
    check_text_field("width", 0 < width <= _MAX_EMBEDDING_WIDTH)
    # These untrusted values become parts of a hub URL and of the cache's file name.
    check_text_field("revision", revision is None or _COMMIT_REGEX.fullmatch(revision))
    check_text_field("encoder", revision is None or _HUB_NAME_REGEX.fullmatch(name))
    check_text_field("digest", _DIGEST_REGEX.fullmatch(digest))
    max_tokens = get_typed_field(entry, "max_tokens", int)
    check_text_field("max_tokens", max_tokens > 0)
    if "files" not in entry:
        return PretrainedEmbedder(name, width, revision, digest, max_tokens)
    files = get_typed_field(entry, "files", list)
    check_text_field("files", all(isinstance(f, str) and is_contained_path(f) for f in files))
    check_text_field("files", any(path in WEIGHTS_FILES for path in files))
    prompt = get_typed_field(entry, "prompt", str | None) or ""
    return PretrainedEmbedder(name, width, revision, digest, max_tokens, prompt, tuple(files))
