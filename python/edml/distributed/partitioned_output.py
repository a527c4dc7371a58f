"""An output that workers write as part files, and that is published only when complete."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from ..io.atomic import replace_atomically
from ..io.parquet import PARQUET_SUFFIXES
from ..io.table import Table
from ..io.writing import write_delimited

_PART_NAME_PATTERN = re.compile(r"edml-part-[0-9]+\.parquet")


def get_part_path(directory: Path, block_index: int) -> Path:
    """Return the path for block `block_index`. The names sort in row order."""
    return directory / f"edml-part-{block_index:07d}.parquet"


def check_partitioned_output(path: Path) -> None:
    """Raise ValueError if `path` has an unsupported suffix, or contains other than part files."""
    if path.is_dir():
        if not all(_PART_NAME_PATTERN.fullmatch(entry.name) for entry in path.iterdir()):
            raise ValueError(f"{path} holds files that edml did not write; choose a new directory")
    elif path.suffix.lower() not in (".csv", ".tsv", *PARQUET_SUFFIXES) and (
        path.suffix or path.exists()
    ):
        raise ValueError(f"{path} must be a directory, or end in .parquet, .csv or .tsv")


@contextmanager
def collect_parts(target: Path | None) -> Iterator[Path | None]:
    """Yield a directory for part files, then rename it to `target` or concatenate it there."""
    if target is None:
        yield None
        return
    target = target.resolve()
    with _make_staging_directory(target.parent) as staging:
        parts_directory, backup = staging / "parts", staging / "backup"
        parts_directory.mkdir()
        yield parts_directory
        for temporary_path in parts_directory.glob(
            ".edml-*"
        ):  # Left by a worker killed while writing.
            temporary_path.unlink(missing_ok=True)
        if target.suffix and not target.is_dir():
            _concatenate_parts(sorted(parts_directory.iterdir()), target)
            return
        try:
            if target.exists():
                check_partitioned_output(target)
                shutil.copymode(target, parts_directory)
                target.rename(backup)
            parts_directory.rename(target)
        finally:
            if backup.exists() and not target.exists():
                backup.rename(target)


@contextmanager
def _make_staging_directory(parent: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(
        prefix=".edml-", dir=parent, ignore_cleanup_errors=True
    ) as name:
        try:
            yield Path(name)
        finally:
            # Rename it first, so that running tasks cannot add files during the removal.
            with suppress(FileNotFoundError):
                Path(name, "parts").rename(Path(name, "abandoned"))


def _concatenate_parts(parts: list[Path], target: Path) -> None:
    suffix = target.suffix.lower()
    with replace_atomically(target) as temporary_path:
        if suffix in PARQUET_SUFFIXES:
            scans = [pl.scan_parquet(part, glob=False) for part in parts]
            pl.concat(scans, how="vertical_relaxed").sink_parquet(temporary_path)
            return
        with temporary_path.open("wb") as file:
            for part in parts:
                cells = pl.read_parquet(part, glob=False)
                header = cells.columns if part == parts[0] else []
                write_delimited(file, suffix, header, Table(cells[:, :-2], []), cells[:, -2:])
