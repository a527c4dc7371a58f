"""File discovery, partition values and sampling in a Parquet dataset."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from edml.distributed.parquet import ParquetDataset


def write_parquet(path, *numbers):
    path.parent.mkdir(parents=True, exist_ok=True)
    pl.DataFrame({"n": numbers}).write_parquet(path)


def read_rows(path):
    return ParquetDataset.open(path).sample_rows(None)[0].rows()


def test_partition_values_are_decoded(tmp_path):
    kinds = ["50% a/b=c", "dark red", "é+", None]
    frame = pd.DataFrame({"n": range(4), "the kind": kinds})
    frame.to_parquet(tmp_path / "t", partition_cols=["the kind"], index=False)
    assert ParquetDataset.open(tmp_path / "t").columns == ["n", "the kind"]
    assert sorted(read_rows(tmp_path / "t")) == list(enumerate(kinds))


def test_symlinks_and_extensionless_files_are_read_once(tmp_path):
    write_parquet(tmp_path / "t/y=1/part.parquet", 1)
    write_parquet(tmp_path / "t/y=2/000000_0", 2)
    write_parquet(tmp_path / "old/part.parquet", 3)
    write_parquet(tmp_path / "t/_temporary/part.parquet", 4)
    (tmp_path / "t/README").write_text("not a table")
    for link, target in {"y=3": "../old", "latest": "y=2", "y=1/up": ".."}.items():
        (tmp_path / "t" / link).symlink_to(target)
    assert read_rows(tmp_path / "t") == [(1, "1"), (2, "2"), (3, "3")]

    (tmp_path / "t/y=4").symlink_to("../unmounted")
    with pytest.raises(ValueError, match=r"y=4 is a link .* missing"):
        read_rows(tmp_path / "t")


@pytest.mark.parametrize("input_path", [".", "lake", "lake/y=1"])
@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/0.json", "Delta"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/a", "Hudi"),
    ],
)
def test_transactional_table_is_rejected(tmp_path, input_path, log, kind):
    write_parquet(tmp_path / "lake/y=1/deleted.parquet", 1)
    (tmp_path / "lake" / log).parent.mkdir()
    (tmp_path / "lake" / log).touch()
    with pytest.raises(ValueError, match=f"{kind} format"):
        read_rows(tmp_path / input_path)


def test_minus_one_is_a_label_when_column_has_nulls(tmp_path):
    labeled_rows = np.arange(0, 400_000, 10_000)
    kind = pl.Series(dtype=pl.Int64).clear(400_000).scatter(labeled_rows, [-1, 1] * 20)
    pl.DataFrame({"kind": kind}).write_parquet(tmp_path / "t.parquet")
    assert np.isin(labeled_rows, ParquetDataset.open(tmp_path).sample_rows("kind")[1]).all()
