"""Atomic file replacement: a failed write leaves the previous file intact."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .._core import AtomicFileWriter


@contextmanager
def replace_atomically(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, and move it to `path` if the block raises no exception."""
    with _add_path_to_errors(path), ExitStack() as cleanup:
        replacement = AtomicFileWriter(path)
        cleanup.callback(replacement.discard)
        yield replacement.temporary_path
        replacement.commit()


def check_writable(path: Path) -> None:
    """Raise the OSError that `replace_atomically(path)` would raise on entry, to fail early."""
    with _add_path_to_errors(path):
        AtomicFileWriter(path).discard()


@contextmanager
def _add_path_to_errors(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        raise OSError(error.errno, f"cannot write {path}: {reason}") from error
