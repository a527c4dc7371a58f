"""Finding the files of a Parquet dataset, and their Hive partition values."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ..io.directories import describe_directory
from ..io.parquet import PARQUET_SUFFIXES

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
# These table formats retain deleted rows' files; only their transaction log lists the valid ones.
_TRANSACTION_LOG_PATTERNS = {
    "_delta_log": "Delta",
    "metadata/*.metadata.json": "Iceberg",
    ".hoodie": "Hudi",
}

Partition = dict[str, str | None]


def find_data_files(path: Path) -> dict[Path, Partition]:
    """Return the Parquet files under `path` (or the one file) in order, with their partitions.

    Raise ValueError if there are none. This needs no Dask, so it can precede the check for Dask.
    """
    root = path.resolve()
    if not root.is_dir():
        return {root: {}}
    for parent in root.parents:
        _reject_transactional_table(parent)
    files: dict[Path, Path] = {}
    for file in sorted(_walk_parquet_files(root, {root}), key=_get_natural_sort_key):
        # Deduplicate symbolic links, preferring the real path, which has the partition values.
        if file.resolve() not in files or file == file.resolve():
            files[file.resolve()] = file
    if not files:
        raise ValueError(describe_directory(path))
    ordered = sorted(files.values(), key=_get_natural_sort_key)
    return {file: _parse_partition(file.relative_to(root)) for file in ordered}


def _walk_parquet_files(directory: Path, ancestors: set[Path]) -> Iterator[Path]:
    _reject_transactional_table(directory)
    for entry in directory.iterdir():
        if entry.name.startswith((".", "_")) and not ("=" in entry.name and entry.is_dir()):
            continue
        if not entry.exists():
            raise ValueError(f"{entry} is a link to {entry.readlink()}, which is missing")
        if entry.is_dir() and entry.resolve() not in ancestors:
            yield from _walk_parquet_files(entry, ancestors | {entry.resolve()})
        elif entry.is_file() and _is_parquet(entry):
            yield entry


def _reject_transactional_table(directory: Path) -> None:
    for pattern, table_format in _TRANSACTION_LOG_PATTERNS.items():
        if any(directory.glob(pattern)):
            raise ValueError(
                f"{directory} is a table in {table_format} format, whose files also hold "
                f"deleted rows; export its current rows to plain Parquet files first"
            )


def _is_parquet(file: Path) -> bool:
    """Check the extension, or else the magic bytes, as Hive and Trino write no extension."""
    if file.suffix.lower() in (*PARQUET_SUFFIXES, ".parq"):
        return True
    if file.suffix.lower() in (".bak", ".old", ".orig", ".tmp") or file.name.endswith("~"):
        return False
    with file.open("rb") as stream:
        return stream.read(4) == b"PAR1"


def _parse_partition(relative_path: Path) -> Partition:
    pairs = (part.split("=", 1) for part in relative_path.parts[:-1] if "=" in part)
    return {unquote(name): None if value == _HIVE_NULL else unquote(value) for name, value in pairs}


def _get_natural_sort_key(path: Path) -> list[Any]:
    """Return a natural sort key, which orders part.2 before part.10."""
    return [
        int(token) if index % 2 else token
        for index, token in enumerate(re.split("([0-9]+)", str(path)))
    ]
