import io
import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from edml import load, read_table
from edml.cli.parser import METHODS
from edml.io.result_columns import make_group_names

pytestmark = pytest.mark.usefixtures("shop")
BASE_COMMAND = "cluster shop.csv --label kind --no-validate"


def read_string_csv(source):
    return pl.read_csv(source, infer_schema=False)


def test_messy_table_is_clustered_and_summarized(run_cli, shop, true_labels):
    result = run_cli("cluster shop.csv --label kind -k 3 -o out.csv")
    output = read_string_csv("out.csv")

    assert output.drop("cluster", "confidence").equals(shop)
    assert (output["cluster"].to_numpy() == true_labels).mean() > 0.95
    assert output["confidence"].cast(float).is_between(1 / 3, 1).all()
    assert result.stdout == ""
    for expected_message in (
        "150 rows, 45 labels",
        "' Small', 'small' are one label",
        "Numbers: size, decoy",
        "Categories: town",
        "Left out (an id or name): id",
        "Left out (free text): note",
        "name it with --text",
        "decoy: 1 cell with no number ('n/a'); 1 gap filled",
    ):
        assert expected_message in result.stderr


def test_json_contains_summary_and_verdict(run_cli):
    summary = json.loads(run_cli("cluster shop.csv --label kind -k 3 --json").stdout)
    assert summary["validation"]["verdict"] == "helped"
    assert summary["validation"]["agreement"] > summary["validation"]["baseline"]
    assert sum(cluster["size"] for cluster in summary["clusters"]) == summary["rows"] == 150
    assert max(summary["columns"], key=lambda column: column["importance"])["name"] == "size"


@pytest.mark.parametrize("method", METHODS)
def test_saved_model_reproduces_fit_with_reordered_columns(run_cli, shop, method):
    fitted = read_string_csv(
        io.StringIO(run_cli(f"{BASE_COMMAND} --method {method} -k 3 --save m.edml").stdout)
    )
    shop.select("town", "decoy", "size").write_csv("new.tsv", separator="\t")
    predicted = read_string_csv(
        io.StringIO(run_cli("predict m.edml new.tsv").stdout.replace("\t", ","))
    )
    assert predicted["cluster", "confidence"].equals(fitted["cluster", "confidence"])
    model = load("m.edml")
    names = make_group_names(model.cluster_names_)
    assert fitted["cluster"].to_list() == [names[cluster] for cluster in model.labels_]


def test_predict_reports_unseen_category_and_missing_column(run_cli, shop):
    run_cli(f"{BASE_COMMAND} --save m.edml")
    shop.head(2).with_columns(town=pl.lit("Mu")).write_csv("new.csv")
    assert "2 cells of a rare or new category ('Mu')" in run_cli("predict m.edml new.csv").stderr
    shop.drop("size").write_csv("new.csv")
    assert "no column 'size'" in run_cli("predict m.edml new.csv", expected_code=1).stderr


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "tsv"])
def test_previous_result_columns_are_excluded(run_cli, suffix):
    run_cli(f"{BASE_COMMAND} -o first.{suffix}")
    result = run_cli(f"cluster first.{suffix} --label kind --no-validate -o second.parquet")
    second = (
        read_table("second.parquet") if suffix == "parquet" else pl.read_parquet("second.parquet")
    )
    assert "Left out (an earlier result): cluster, confidence" in result.stderr
    assert second["cluster_2"].equals(second["cluster"])


def test_pairwise_constraints_alone_recover_clusters(run_cli, shop, true_labels):
    a, b = np.random.default_rng(0).integers(0, len(shop), (2, 150))
    is_must_link = true_labels[a] == true_labels[b]
    pl.DataFrame({"a": shop["id"][a], "b": shop["id"][b], "same": is_must_link}).write_csv(
        "pairs.csv"
    )
    output = run_cli(
        "cluster shop.csv --pairs pairs.csv --id id --ignore kind -k 3 --no-validate"
    ).stdout
    assert adjusted_rand_score(true_labels, read_string_csv(io.StringIO(output))["cluster"]) > 0.9


def test_missing_supervision_is_reported(run_cli):
    assert "No examples were given" in run_cli("cluster shop.csv --columns size,decoy").stderr


def test_vectors_replace_columns(run_cli, true_labels):
    rng = np.random.default_rng(0)
    np.save("v.npy", np.tile(rng.normal(size=(3, 20)), (50, 1)) + 0.3 * rng.normal(size=(150, 20)))
    run_cli(f"{BASE_COMMAND} --vectors v.npy -k 3 --save m.edml")
    output = read_string_csv(io.StringIO(run_cli("predict m.edml shop.csv --vectors v.npy").stdout))
    assert output["cluster"].to_list() == true_labels.tolist()
    assert "fitted with --vectors" in run_cli("predict m.edml shop.csv", expected_code=1).stderr


def test_result_is_independent_of_thread_count(run_cli):
    assert (
        run_cli(f"{BASE_COMMAND} --seed 3 --jobs 1").stdout
        == run_cli(f"{BASE_COMMAND} --seed 3 --jobs 2").stdout
    )


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("cluster none.csv", 1, "no file none.csv"),
        ("cluster shop.csv --label knid", 1, "did you mean 'kind'"),
        ("cluster shop.csv --ignore size,decoy,town,kind,note", 1, "no column is left"),
        ("cluster shop.csv -k 151", 1, "151"),
        ("cluster shop.csv -o ./shop.csv", 1, "would overwrite the input"),
        ("cluster shop.csv --report shop.csv", 1, "would overwrite the input"),
        ("cluster shop.csv -o a.csv --save a.csv", 1, "both be written"),
        ("cluster shop.csv -o no/a.csv", 1, "does not exist"),
        ("cluster shop.csv -o a.xls", 1, "cannot write .xls"),
        ("cluster shop.csv --method directed --time-limit 1", 1, "takes no --time-limit"),
        ("predict shop.csv shop.csv", 1, "model"),
        ("cluster shop.csv -k 0", 2, "from 1 up"),
        ("cluster shop.csv --method magic", 2, "guided"),
        ("cluster shop.csv --labels kind", 2, "unrecognized"),
        ("", 2, "required"),
    ],
)
def test_invalid_input_is_reported_and_writes_nothing(
    run_cli, tmp_path, shop, command, code, message
):
    assert message in run_cli(command, expected_code=code).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["shop.csv"]
    assert read_string_csv("shop.csv").equals(shop)


def test_demo_outperforms_kmeans(run_cli):
    summary = json.loads(run_cli("demo --json --no-validate").stdout)
    assert summary["ari"] > summary["kmeans_ari"] > 0.5


def test_help_imports_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "edml", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "argparse" in imported
    assert imported.isdisjoint({"numpy", "polars", "sklearn"})
