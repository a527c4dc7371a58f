"""SQLite cache of text embeddings, keyed by the hash of each text."""

import hashlib
import os
import sqlite3
import threading
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._utils.warnings import warn
from ..exceptions import CacheWarning

Vectors = NDArray[np.float32]
Result = TypeVar("Result")

_CACHE_VERSION = 1  # Increment when a code change alters the vectors of the same encoder digest.
_LOCK_TIMEOUT_SECONDS = 30


class VectorCache:
    """Thread-safe cache of one encoder's vectors.

    Args:
        path: The database file, created with mode 0600. None selects a temporary database that
            lasts as long as this object, which is also the fallback if `path` is unusable.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    def load_vectors(self, texts: Sequence[str], out: Vectors) -> list[int]:
        """Write the cached vectors into the rows of `out`; return the indices of the misses."""

        def select_vectors(connection: sqlite3.Connection) -> list[int]:
            miss_indices = []
            connection.execute("BEGIN")  # Acquires the read lock once for all queries.
            for index, text in enumerate(texts):
                record = connection.execute(
                    "SELECT vector FROM vectors WHERE key = ?", [_hash_text(text)]
                ).fetchone()
                if record and len(record[0]) == out[index].nbytes:
                    out[index] = np.frombuffer(record[0], "<f4")
                else:
                    miss_indices.append(index)
            return miss_indices

        return self._run_with_fallback(select_vectors)

    def store_vectors(self, texts: Sequence[str], vectors: Vectors) -> None:
        """Insert or replace the vector of each text."""
        records = list(zip(map(_hash_text, texts), map(bytes, vectors.astype("<f4")), strict=True))
        self._run_with_fallback(
            lambda connection: connection.executemany("REPLACE INTO vectors VALUES (?, ?)", records)
        )

    def _run_with_fallback(self, operation: Callable[[sqlite3.Connection], Result]) -> Result:
        """Run `operation`; if the file is unusable, warn and switch to a temporary database."""
        with self._lock:
            try:
                return self._run_transaction(operation)
            except (OSError, sqlite3.Error) as error:
                if self._path is None:
                    raise
                warn(
                    f"the cache {self._path} cannot be used ({error}), so the next run embeds the "
                    f"texts again; delete it, or set EDML_CACHE to another directory or to off",
                    CacheWarning,
                )
                self._path = self._connection = None
                return self._run_transaction(operation)

    def _run_transaction(self, operation: Callable[[sqlite3.Connection], Result]) -> Result:
        self._connection = self._connection or _open_database(self._path)
        with self._connection:
            return operation(self._connection)

    def __reduce__(self) -> tuple[Any, ...]:
        return VectorCache, (self._path,)


def get_vector_cache(digest: str) -> VectorCache:
    """Return the cache of the encoder with this `digest`. EDML_CACHE is its directory, or off."""
    setting = os.environ.get("EDML_CACHE", "")
    default_directory = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "edml")
    directory = os.path.expanduser(setting or default_directory)  # noqa: PTH111
    path = Path(directory, f"vectors-{_CACHE_VERSION}-{digest[:32]}.sqlite")
    is_disabled = setting.lower() == "off"
    return _get_shared_cache(None if is_disabled else path.absolute(), digest, os.getpid())


@cache
def _get_shared_cache(path: Path | None, digest: str, process_id: int) -> VectorCache:
    """Memoise one cache per encoder and process: a connection must not be used across a fork."""
    return VectorCache(path)


def _open_database(path: Path | None) -> sqlite3.Connection:
    if path is not None:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        if not path.exists():  # Closing a descriptor would release this process's POSIX locks.
            path.touch(0o600)
    # An empty name selects a temporary database: in memory, spilling to an unlinked file.
    connection = sqlite3.connect(path or "", timeout=_LOCK_TIMEOUT_SECONDS, check_same_thread=False)
    connection.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
    return connection


def _hash_text(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
