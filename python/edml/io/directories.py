"""The error message for a directory that is not a Parquet dataset."""

import os
from collections import Counter
from itertools import islice
from pathlib import Path

from .._utils.formatting import format_count
from .parquet import PARQUET_SUFFIXES
from .text_files import get_format_suffix

_MAX_LISTED_FILES = 10_000
_ZARR_FILES = {".zgroup", ".zarray", "zarr.json"}
_ADVICE_BY_SUFFIXES = {
    PARQUET_SUFFIXES: "give one file, or read the directory with Dask or `edml cluster`",
    (".csv", ".tsv", ".tab", ".xlsx", ".xls", ".ods", ".json", ".jsonl", ".ndjson", ".npy"): (
        "give one of the files, combine them into one table, or convert them to Parquet"
    ),
    (".h5ad",): "give one of the files",
    (".txt", ".md", ".html", ".eml", ".pdf", ".docx"): (
        "put the texts in one column of a CSV or JSON Lines file, with a row for each document"
    ),
    (".jpg", ".jpeg", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".heic"): (
        "compute an embedding for each image, and save them as the rows of a .npy file"
    ),
}


def describe_directory(path: Path) -> str:
    """Return a message that says what the directory `path` holds, and what to give instead."""
    all_names = (name for _, _, names in os.walk(path) for name in names)
    names = list(islice(all_names, _MAX_LISTED_FILES))
    if not _ZARR_FILES.isdisjoint(names):
        return (
            f"{path} is a directory that holds a Zarr store; save its data as an .h5ad file "
            f"(anndata.read_zarr, then write_h5ad) or as a .npy file"
        )
    if any(name.endswith(("matrix.mtx", "matrix.mtx.gz")) for name in names):
        return (
            f"{path} is a directory that holds a 10x matrix; save it as an .h5ad file "
            f"(scanpy.read_10x_mtx, then write_h5ad)"
        )
    counts = Counter(
        get_format_suffix(Path(name)) for name in sorted(names) if not name.startswith((".", "_"))
    ).most_common(3)
    advice = "give a table's file, or a directory of Parquet files"
    if not counts:
        return f"{path} is a directory that holds no Parquet files or other data; {advice}"
    advice = next(
        (text for suffixes, text in _ADVICE_BY_SUFFIXES.items() if counts[0][0] in suffixes), advice
    )
    contents = ", ".join(
        format_count(count, f"{suffix or 'extensionless'} file") for suffix, count in counts
    )
    qualifier = "at least " if len(names) == _MAX_LISTED_FILES else ""
    return f"{path} is a directory that holds {qualifier}{contents}; {advice}"
