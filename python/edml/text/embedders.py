"""The text encoders that a model can record: pretrained ones, and user-supplied objects."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .._utils.progress import progress_bar
from .cache import VectorCache, Vectors, get_vector_cache
from .encoder_files import EncoderFiles, UnsupportedEncoderError
from .encoder_selection import EncoderSource
from .threads import get_thread_count

if TYPE_CHECKING:
    from .onnx_runner import OnnxRunner

TFIDF = "tfidf"
DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_PINNED_REVISIONS = {  # These commits define no prompt.
    DEFAULT_ENCODER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL_ENCODER: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
_TEXT_EXTRA_PACKAGES = ("huggingface_hub", "onnx", "onnxruntime", "safetensors", "tokenizers")
_CHUNK_SIZE_PER_THREAD = 256  # The cache and the progress bar are updated once per chunk.
_PROBE_TEXT = "The parcel came late, so please refund the payment to my account."
_PROBE_TOLERANCE = 0.02  # Relative L2 error; allows for rounding differences between processors.


@dataclass(frozen=True)
class Embedder(ABC):
    """Base class that maps texts to vectors of dimension `width`, with caching."""

    name: str
    width: int

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return a vector for each of the unique `texts`, computing only the cache misses."""
        vectors = np.empty((len(texts), self.width), np.float32)
        cache = self._get_cache()
        miss_indices = sorted(cache.load_vectors(texts, vectors), key=lambda i: len(texts[i]))
        if not miss_indices:
            return vectors
        self._compute_vectors([])  # Triggers any download before the progress bar is shown.
        chunk_size = _CHUNK_SIZE_PER_THREAD * get_thread_count()
        cumulative_lengths = np.cumsum([len(texts[i]) for i in miss_indices])
        with progress_bar("Embedding") as progress:
            for start in range(0, len(miss_indices), chunk_size):
                rows = miss_indices[start : start + chunk_size]
                chunk = [texts[row] for row in rows]
                vectors[rows] = self._compute_vectors(chunk)
                cache.store_vectors(chunk, vectors[rows])
                if progress:
                    progress(cumulative_lengths[start + len(rows) - 1] / cumulative_lengths[-1])
        return vectors

    @abstractmethod
    def is_equivalent(self, other: "Embedder") -> bool:
        """Return True if `other` produces the same vectors."""

    @abstractmethod
    def _get_cache(self) -> VectorCache: ...

    @abstractmethod
    def _compute_vectors(self, texts: list[str]) -> Vectors: ...


@dataclass(frozen=True)
class PretrainedEmbedder(Embedder):
    """A pretrained encoder, loaded lazily on the first cache miss.

    Attributes:
        name: The repository name on the Hugging Face hub, or a local directory.
        revision: The commit hash on the hub, or None for a local directory.
        digest: The SHA-256 digest of the encoder's files, `prompt` and `max_tokens`.
        max_tokens: The number of tokens at which texts are truncated.
        prompt: The prefix of every text. It counts towards `max_tokens`.
        files: The relative paths of the encoder's files, or None if only `digest` identifies them.
    """

    revision: str | None
    digest: str
    max_tokens: int
    prompt: str = ""
    files: tuple[str, ...] | None = None

    def is_equivalent(self, other: Embedder) -> bool:  # noqa: D102
        return isinstance(other, PretrainedEmbedder) and other.digest == self.digest

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        """Return each text's number of tokens before truncation, including the prompt's."""
        return _load_verified_runner(self).count_tokens(texts)

    def __str__(self) -> str:
        version = f"revision {self.revision[:8]}" if self.revision else f"digest {self.digest[:8]}"
        return f"{self.name} ({version})"

    def _get_cache(self) -> VectorCache:
        return get_vector_cache(self.digest)

    def _compute_vectors(self, texts: list[str]) -> Vectors:
        return _load_verified_runner(self).encode(texts)


@dataclass(frozen=True)
class CustomEmbedder(Embedder):
    """A user-supplied object with `encode(texts)`. Model files do not store the object.

    Attributes:
        name: The object's class name.
        probe: Its vector for a fixed sentence, which serves as a fingerprint.
        encoder: The object, or None after the model is loaded from a file.
    """

    probe: tuple[float, ...]
    encoder: Any = field(default=None, compare=False)
    _cache: VectorCache = field(default_factory=VectorCache, compare=False, repr=False)

    def is_equivalent(self, other: Embedder) -> bool:  # noqa: D102
        if not isinstance(other, CustomEmbedder) or other.width != self.width:
            return False
        distance = np.linalg.norm(np.subtract(other.probe, self.probe))
        return bool(distance <= _PROBE_TOLERANCE * np.linalg.norm(self.probe))

    def __str__(self) -> str:
        return f"a {self.name} object"

    def require_encoder(self) -> None:
        """Raise ValueError if `encoder` is None."""
        if self.encoder is None:
            raise ValueError(
                f"the model's texts were embedded by {self}, which is not saved; in Python, pass "
                f"it again: edml.load(path, encoder=...)"
            )

    def _get_cache(self) -> VectorCache:
        return self._cache  # Per instance: the probe is too weak a key for a shared cache.

    def _compute_vectors(self, texts: list[str]) -> Vectors:
        self.require_encoder()
        if not texts:
            return np.empty((0, self.width), np.float32)
        return _call_custom_encoder(self.encoder, texts, self.width)


def choose_embedder(encoder: Any) -> Embedder | None:
    """Return the embedder that an `encoder=` argument specifies, or None for "tfidf"."""
    if encoder is None or _is_pretrained_name(encoder):
        return _make_pretrained_embedder(DEFAULT_ENCODER if encoder is None else encoder)
    if isinstance(encoder, str):
        return None
    if not callable(getattr(encoder, "encode", None)):
        raise ValueError(
            f'encoder must be a name on the Hugging Face hub, a directory, "{TFIDF}", or an object '
            f"with encode(texts), got {type(encoder).__name__}"
        )
    probe = _call_custom_encoder(encoder, [_PROBE_TEXT])[0]
    return CustomEmbedder(type(encoder).__name__, len(probe), tuple(probe.tolist()), encoder)


def choose_equivalent_embedder(recorded: Embedder | None, encoder: Any) -> Embedder | None:
    """Return the embedder for `encoder`; raise ValueError unless it is equivalent to `recorded`."""
    if isinstance(recorded, PretrainedEmbedder) and recorded.revision and encoder == recorded.name:
        return recorded
    if isinstance(recorded, PretrainedEmbedder) and _is_pretrained_name(encoder):
        source, revision = _open_source(*_parse_encoder_name(encoder))
        relocated = replace(recorded, name=source.name, revision=revision)
        with suppress(UnsupportedEncoderError):  # A recorded file is missing.
            if _find_recorded_files(source, relocated):
                return relocated
    requested = choose_embedder(encoder)
    if requested is recorded or (recorded and requested and recorded.is_equivalent(requested)):
        return requested
    raise ValueError(
        f"the encoder {requested or TFIDF} gives other vectors than {recorded or TFIDF}, which "
        f"the model was fitted with; use that encoder, or fit again"
    )


def _is_pretrained_name(encoder: Any) -> bool:
    """Return True if `encoder` is a hub name or a directory."""
    if isinstance(encoder, str):
        return encoder.lower() not in (TFIDF, "tf-idf")
    return isinstance(encoder, os.PathLike)


def _make_pretrained_embedder(encoder: str | os.PathLike[str]) -> PretrainedEmbedder:
    source, revision = _open_source(*_parse_encoder_name(encoder))
    files = source.select_files(reads_prompt=revision not in _PINNED_REVISIONS.values())
    width = _load_runner(files, files.digest).width
    return PretrainedEmbedder(
        files.name,
        width,
        revision,
        files.digest,
        files.max_tokens,
        files.prompt,
        files.relative_paths,
    )


def _parse_encoder_name(encoder: str | os.PathLike[str]) -> tuple[str, str | None]:
    """Return the name and revision of [owner/]name[@revision], or a directory's path and None."""
    name, directory = os.fspath(encoder), Path(encoder).expanduser()
    is_path = not isinstance(encoder, str) or name.startswith((".", "/", "~")) or not name
    if is_path or directory.is_dir():
        return str(directory.absolute()), None
    name, _, revision = name.partition("@")
    name = name if "/" in name else f"sentence-transformers/{name}"
    return name, revision or _PINNED_REVISIONS.get(name, "main")


def _open_source(name: str, revision: str | None) -> tuple[EncoderSource, str | None]:
    """Return a hub repository and its commit hash, or a directory if `revision` is None."""
    if missing := [package for package in _TEXT_EXTRA_PACKAGES if find_spec(package) is None]:
        raise ImportError(
            f'embedding text needs the extra "text", and {missing[0]} is missing: pip install '
            f'"edml[text]" (".[text]" in a checkout). Or use `encoder={TFIDF!r}`, which needs '
            "no extra packages"
        )
    if revision is not None:
        from .hub import HubSnapshot

        snapshot = HubSnapshot(name, revision)
        return snapshot, snapshot.directory.name
    if not Path(name).is_dir():
        raise FileNotFoundError(
            f"there is no encoder directory {name}; specify its path with `encoder=`"
        )
    return EncoderSource(name, Path(name)), None


def _find_recorded_files(
    source: EncoderSource, embedder: PretrainedEmbedder
) -> EncoderFiles | None:
    """Return the files of `embedder` in `source`, or None if their digest differs."""
    if embedder.files is None:
        return source.find_unlisted_files(embedder.digest, embedder.max_tokens)
    source.fetch_files(embedder.files)
    files = EncoderFiles(
        source.name, source.directory, embedder.files, embedder.prompt, embedder.max_tokens
    )
    return files if files.digest == embedder.digest else None


@lru_cache(maxsize=2)
def _load_verified_runner(embedder: PretrainedEmbedder) -> "OnnxRunner":
    """Load the encoder; raise ValueError if its files do not match `embedder.digest`."""
    source, _ = _open_source(embedder.name, embedder.revision)
    files = _find_recorded_files(source, embedder)
    if files is None:
        raise ValueError(
            f"the files of the encoder {embedder} have changed since the model was fitted; set "
            f"`encoder=` to a directory with the original files, or fit again"
        )
    return _load_runner(files, files.digest)


@lru_cache(maxsize=2)
def _load_runner(files: EncoderFiles, digest: str) -> "OnnxRunner":
    """Load the encoder. `digest` is only a memoisation key, so that modified files are reloaded."""
    from .onnx_runner import OnnxRunner

    try:
        return OnnxRunner(files)
    except UnsupportedEncoderError:
        raise
    except Exception as error:  # The libraries' exception types have no narrower common base.
        raise UnsupportedEncoderError(files.name, f"its files do not load ({error})") from error


def _call_custom_encoder(encoder: Any, texts: list[str], width: int | None = None) -> Vectors:
    """Return `encoder.encode(texts)`, validated. A `width` of None accepts any dimension."""
    vectors = np.asarray(encoder.encode(texts), dtype=np.float32)
    expected_shape = (len(texts), width or max([1, *vectors.shape[1:]]))
    if vectors.shape != expected_shape or not np.isfinite(vectors).all():
        raise ValueError(
            f"{type(encoder).__name__}.encode must return a row of finite numbers for each text, "
            f"with a constant dimension, got shape {vectors.shape} for {len(texts):,} text(s)"
        )
    return vectors
