"""File modes for a file that holds the contents of other files."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_OWNER_BITS = stat.S_IRUSR | stat.S_IWUSR


def restrict_permissions(path: Path, input_paths: Sequence[Path]) -> None:
    """Remove the access to `path` that any of `input_paths` denies, or all but the owner's."""
    status = path.stat()
    mode = stat.S_IMODE(status.st_mode) & _get_allowed_bits(status, input_paths)
    with suppress(PermissionError):  # The file has another owner, or its file system has no modes.
        path.chmod(mode)


def is_more_readable(path: Path, input_paths: Sequence[Path]) -> bool:
    """Return True if the mode of `path` lets a user read it who cannot read all `input_paths`."""
    status = path.stat()
    extra_bits = status.st_mode & ~_get_allowed_bits(status, input_paths)
    return bool(extra_bits & (stat.S_IRGRP | stat.S_IROTH))


def _get_allowed_bits(status: os.stat_result, input_paths: Sequence[Path]) -> int:
    allowed_bits = 0o666 if input_paths else 0
    for input_path in input_paths:
        input_status = input_path.stat()
        mode = input_status.st_mode
        if input_status.st_gid != status.st_gid:
            # The two groups have different members, so only access for all users carries over.
            mode = (mode & mode >> 3 & stat.S_IRWXO) * 0o11
        allowed_bits &= mode
    return allowed_bits | _OWNER_BITS
