"""JSON and gzipped files on the command line."""

import gzip
import json
from pathlib import Path

import polars as pl
import pytest


@pytest.mark.parametrize("name", ["t.jsonl", "t.json", "t.csv.gz"])
def test_each_format_gives_the_clusters_of_csv(run_cli, shop, name):
    shop.write_ndjson("t.jsonl")
    shop.write_json("t.json")
    Path("t.csv.gz").write_bytes(gzip.compress(Path("shop.csv").read_bytes()))
    run_cli("cluster shop.csv --label kind -o expected.csv --save m.edml")
    run_cli(f"cluster {name} --label kind -o out.jsonl")
    run_cli(f"predict m.edml {name} -o predicted.jsonl")
    for path in "out.jsonl", "predicted.jsonl":
        output = pl.read_ndjson(path)
        assert output["cluster"].equals(pl.read_csv("expected.csv", infer_schema=False)["cluster"])
        assert output["id"].equals(shop["id"])


def test_supervision_and_vectors_are_read_from_json(run_cli, shop, true_labels):
    ids = shop["id"]
    pl.DataFrame({"id": ids, "kind": true_labels}).head(60).write_ndjson("answers.jsonl")
    Path("pairs.json").write_text(json.dumps([{"a": ids[0], "b": ids[3], "same": True}]))
    vectors = [[float(size), 0] for size in shop["size"]]
    lines = [
        json.dumps({"id": key, "vector": vector}) for key, vector in zip(ids, vectors, strict=True)
    ]
    Path("vectors.jsonl").write_text("\n".join(reversed(lines)))
    run_cli(
        "cluster shop.csv --label kind --id id --answers answers.jsonl --pairs pairs.json "
        "--vectors vectors.jsonl -o out.csv"
    )
    assert pl.read_csv("out.csv", infer_schema=False)[
        "cluster"
    ].str.to_lowercase().to_list() == list(true_labels)


@pytest.mark.parametrize("name", ["out.json", "out.csv.gz", "out.jsonl.gz"])
def test_unsupported_output_is_rejected(run_cli, shop, name):
    assert "cannot write" in run_cli(f"cluster shop.csv -o {name}", 1).stderr
    assert not Path(name).exists()
