import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from edml import load
from texts import make_tickets, write_bert

TABLE, TRUE_LABELS = make_tickets()
VECTORS = np.random.default_rng(0).normal(size=(90, 4)) + 9 * np.eye(4)[np.arange(90) // 3 % 3]
BASE_COMMAND = "cluster t.csv --label topic --no-validate -k 3"


@pytest.fixture(autouse=True)
def _write_table(tmp_path):
    TABLE.write_csv(tmp_path / "t.csv")


def read_clusters(path):
    return pl.read_csv(path)["cluster"].to_numpy()


def get_column_kinds(result):
    columns = json.loads(result.stdout)["columns"]
    return {column["name"]: column["kind"] for column in columns if column["kind"] != "left_out"}


@pytest.mark.parametrize("options", ["", "--text body --encoder tfidf"])
def test_cluster_predict_and_suggest_on_text(run_cli, options):
    result = run_cli(f"{BASE_COMMAND} {options} -o out.csv --save m.edml --json")
    assert get_column_kinds(result) == {"body": "text"}
    assert (read_clusters("out.csv") == TRUE_LABELS).mean() > 0.9
    TABLE.select("body").reverse().write_csv("new.csv")
    run_cli("predict m.edml new.csv -o again.csv")
    assert read_clusters("again.csv")[::-1].tolist() == read_clusters("out.csv").tolist()
    run_cli(f"suggest t.csv --label topic {options} -o questions.csv")
    assert pl.read_csv("questions.csv").columns == ["row", "topic", "body"]


def test_text_is_used_with_or_without_other_columns(run_cli):
    TABLE.with_columns(size=pl.int_range(90) % 7).write_csv("t.csv")
    command = f"{BASE_COMMAND} --json --text body --encoder tfidf"
    assert get_column_kinds(run_cli(command)) == {"body": "text"}
    kinds = get_column_kinds(run_cli(f"{command} --columns size"))
    assert kinds == {"body": "text", "size": "number"}
    assert get_column_kinds(run_cli(f"{command} --columns body")) == {"body": "text"}
    assert "left out (the labels)" in run_cli(f"{BASE_COMMAND} --text topic", 1).stderr


def test_predict_accepts_only_identical_encoder(run_cli):
    write_bert(Path("first"))
    write_bert(Path("other"), seed=1)
    run_cli(f"{BASE_COMMAND} --encoder first --save m.edml -o out.csv")
    shutil.move("first", "copy")
    run_cli("predict m.edml t.csv --encoder copy -o again.csv")
    assert read_clusters("again.csv").tolist() == read_clusters("out.csv").tolist()
    assert "gives other vectors" in run_cli("predict m.edml t.csv --encoder other", 1).stderr
    assert "no encoder directory" in run_cli(f"{BASE_COMMAND} --encoder ./first", 1).stderr


@pytest.mark.parametrize(
    "file_name", ["lists.parquet", "lists.csv", "columns.csv", "columns.parquet"]
)
def test_vector_table_is_joined_by_id(run_cli, file_name):
    np.save("v.npy", VECTORS)
    run_cli(f"{BASE_COMMAND} --id id --vectors v.npy -o expected.csv")
    table = TABLE.drop("topic").to_pandas()
    if file_name.startswith("lists"):
        table["embedding"] = VECTORS.tolist()
    else:
        table[list("0123")] = VECTORS
    table = table.sample(frac=1, random_state=0)
    table.to_csv(file_name) if file_name.endswith("csv") else table.to_parquet(file_name)
    run_cli(f"{BASE_COMMAND} --id id --vectors {file_name} -o out.csv --save m.edml")
    assert Path("out.csv").read_text() == Path("expected.csv").read_text()
    TABLE[[70, 3, 3]].write_csv("new.csv")
    run_cli(f"predict m.edml new.csv --id id --vectors {file_name} -o again.csv")
    assert read_clusters("again.csv").tolist() == read_clusters("out.csv")[[70, 3, 3]].tolist()


@pytest.mark.parametrize(
    ("transform", "options", "message"),
    [
        (lambda vectors: vectors, "", "add --id COLUMN"),
        (lambda vectors: vectors[1:], "--id id", "has no vector for 'T0'"),
        (
            lambda vectors: pl.concat([vectors, vectors[4]]),
            "--id id",
            "more than one vector for 'T4'",
        ),
        (
            lambda vectors: vectors.rename({"id": "key"}),
            "--id id",
            "v.csv: the table has no column 'id'",
        ),
        (
            lambda vectors: vectors.with_columns(by=pl.lit("me")),
            "--id id",
            "columns of numbers; it has 'by'",
        ),
        (
            lambda vectors: vectors.with_columns(a=pl.col("a").shift()),
            "--id id",
            "gap in the vector of 'T0'",
        ),
    ],
)
def test_mismatched_vectors_are_rejected(run_cli, transform, options, message):
    transform(TABLE.select("id").hstack(pl.from_numpy(VECTORS, list("abcd")))).write_csv("v.csv")
    assert message in run_cli(f"{BASE_COMMAND} --vectors v.csv {options}", 1).stderr


def test_vector_file_uses_table_encoding(run_cli):
    table = TABLE.with_columns(id="\u00e9" + pl.col("id"))
    Path("t.csv").write_text(table.write_csv(), "cp1252")
    Path("v.csv").write_text(table.select("id", *pl.DataFrame(VECTORS)).write_csv(), "cp1252")
    result = run_cli(f"{BASE_COMMAND} --id id --vectors v.csv --encoding cp1252 --json")
    assert get_column_kinds(result) == {"(vectors)": "vector"}


def test_tfidf_model_omits_email_addresses_and_rejects_vectors(run_cli):
    TABLE.with_columns(pl.col("body") + " ann.lee@secret.example").write_csv("t.csv")
    run_cli(f"{BASE_COMMAND} --encoder TF-IDF --save m.edml")
    words = load("m.edml").recipe_.encoders[0].vocabulary.words
    assert "parcel" in words
    assert not {"ann", "lee", "secret"} & set(words)
    np.save("v.npy", VECTORS)
    assert "not fitted with --vectors" in run_cli("predict m.edml t.csv --vectors v.npy", 1).stderr
