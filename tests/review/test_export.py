import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import edml


@pytest.fixture
def table(blobs):
    words = np.array(["late parcel", "lost parcel", "card fee", "new address", "slow app"])
    return pd.DataFrame(
        {
            "id": [f"t{row}" for row in range(500)],
            "text": [f"=about my {topic}" for topic in words[blobs.blob]],
        }
    )


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_exported_table_has_all_rows_and_groups(blobs, table, tmp_path, suffix):
    review = edml.Review(blobs.X, blobs.y, table=table)
    review.exclude([1])
    review.rename("b", "=1+1")
    review.add(blobs.X[:2], table[:2])
    review.export(tmp_path / f"out{suffix}")
    read = {
        ".csv": pd.read_csv,
        ".xlsx": partial(pd.read_excel, engine="openpyxl"),
        ".parquet": pd.read_parquet,
    }[suffix]
    written, escape_prefix = read(tmp_path / f"out{suffix}"), "'" * (suffix == ".csv")
    assert list(written) == ["id", "text", "cluster", "confidence"]
    assert written["id"].tolist() == [*table["id"], "t0", "t1"]
    assert written["text"][0] == escape_prefix + table["text"][0]
    assert written["cluster"][:3].fillna("").tolist() == ["a", "", escape_prefix + "=1+1"]
    np.testing.assert_allclose(written["confidence"], review.confidence, atol=6e-4)


@pytest.mark.parametrize("kind", ["array", "embedding", "frame"])
def test_report_describes_reviewed_groups(blobs, table, tmp_path, kind):
    X, options = blobs.X, {}
    if kind == "embedding":
        X, options = np.tile(X, 10), {"table": table, "id_column": "id"}
    elif kind == "frame":
        X = pl.from_numpy(X).with_columns(kind=pl.Series(list("pq") * 250))
    review = edml.Review(X, blobs.y, **options)
    review.exclude(np.arange(50, 100))
    review.move([103], "<b>alone</b>")
    review.export(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert f"450 rows in {len(set(review.groups)) - 1} groups" in page
    assert "&lt;b&gt;alone&lt;/b&gt;" in page
    assert "<b>alone" not in page
    assert "<li>Excluded 50 rows</li>" in page
    assert ("about my card fee" in page) == (kind == "embedding")


def test_exported_model_accepts_frames(blobs, tmp_path):
    frame = pl.from_numpy(blobs.X).with_columns(kind=pl.Series(list("pq") * 250))
    review = edml.Review(frame, blobs.y)
    review.rename("b", "c")
    review.export(tmp_path / "m.edml")
    model = edml.load(tmp_path / "m.edml")
    assert model.cluster_names_[model.predict(frame[2:3, ::-1])[0]] == "c"


def test_export_rejects_review_path_and_unknown_format(review, tmp_path):
    review.save(tmp_path / "a.csv")
    with pytest.raises(ValueError, match="would overwrite"):
        review.export(tmp_path / "a.csv")
    with pytest.raises(ValueError, match=r"cannot write \.doc files"):
        review.export(tmp_path / "a.doc")


def test_manual_example_runs(tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs" / "review.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", manual, re.S)[1], {})
    assert "<Added 297 rows" in capsys.readouterr().out
    assert len(pl.read_csv("digits.csv", infer_schema=False)) == 1797


def test_model_and_report_have_parents_of_the_edited_groups(tmp_path):
    group = np.arange(240) % 8
    centers = 40 * np.eye(2)[group // 4].repeat(2, axis=1) + 8 * np.eye(4)[group % 4]
    X = centers + np.random.default_rng(0).normal(size=(240, 4))
    review = edml.Review(X, [f"name{index}" for index in group], n_clusters=8)
    review.merge(["name0", "name1"])
    assert np.bincount(review.model.cluster_parents_).tolist() == [3, 4]
    review.export(tmp_path / "r.html")
    assert "7 groups under 2 parents" in (tmp_path / "r.html").read_text()
