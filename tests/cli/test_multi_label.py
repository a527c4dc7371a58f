"""--multi-label, --codebook and --parents."""

import json
from pathlib import Path

import polars as pl
import pytest

import edml
from texts import make_tickets

TEXT_OPTIONS = "--text body --encoder tfidf --no-validate"
CODEBOOK = pl.DataFrame(
    {
        "Name": ["billing", "delivery", "login"],
        "Description": ["refund of a charge or invoice", "courier, parcel", "account password log"],
        "Parent": ["orders", "orders", "=access"],
    }
)


@pytest.fixture
def expected_cells(tmp_path):
    """Write comments.csv, whose texts have two, one or no topics, and return those."""
    tickets, topics = make_tickets()
    texts, cells = [], []
    for row, text in enumerate(tickets["body"]):
        other = (row + 31) % 90
        texts += [text, f"{text}. {tickets['body'][other]}"]
        cells += [topics[row], ";".join(sorted({topics[row], topics[other]}))]
        if row % 4 == 0:
            texts.append(f"thanks and best wishes from customer {row}")
            cells.append("(none)")
    labels = [cell.replace(";", " | ") for cell in cells[:70]] + [None] * (len(cells) - 70)
    pl.DataFrame({"body": texts, "topic": labels}).write_csv(tmp_path / "comments.csv")
    return pl.Series(cells)


def test_cluster_and_predict_write_all_groups(run_cli, expected_cells):
    fit = run_cli(
        "cluster comments.csv --text body --encoder tfidf --label topic --multi-label --save m "
        "-o out.csv --json --report r.html"
    )
    output, summary = pl.read_csv("out.csv"), json.loads(fit.stdout)
    assert output.columns == ["body", "topic", "cluster", "confidence", "clusters"]
    assert (output["clusters"] == expected_cells).mean() > 0.97
    assert all(top in cell.split(";") for top, cell in output["cluster", "clusters"].rows())
    assert (summary["rows"], summary["validation"]["n_held_out"]) == (len(output), 70)
    assert edml.load("m").predict_names(output).tolist() == output["cluster"].to_list()

    summary = json.loads(run_cli("predict m out.csv -o again.csv --json").stdout)
    assert pl.read_csv("again.csv")["clusters_2"].to_list() == output["clusters"].to_list()
    assert summary["rows"] == len(output)
    for cluster in summary["clusters"]:
        assert cluster["size"] == output["clusters"].str.contains(cluster["name"]).sum()


@pytest.mark.usefixtures("expected_cells")
def test_parquet_directory_gives_the_same_columns(run_cli):
    pytest.importorskip("dask")
    table = pl.read_csv("comments.csv").with_columns(pl.col("topic").str.split(" | "))
    Path("parts").mkdir()
    table[:100].write_parquet("parts/0.parquet")
    table[100:].write_parquet("parts/1.parquet")
    options = f"{TEXT_OPTIONS} --label topic --multi-label --parents"
    run_cli(f"cluster comments.csv {options} -o expected.csv")
    summary = json.loads(run_cli(f"cluster parts {options} -o out.csv --json").stdout)
    assert summary["rows"] == len(table)
    assert pl.read_csv("out.csv").drop("topic").equals(pl.read_csv("expected.csv").drop("topic"))


def test_suggested_rows_take_joined_answers(run_cli, expected_cells):
    options = "comments.csv --text body --encoder tfidf --label topic --multi-label"
    assert "joined by ';'" in run_cli(f"suggest {options} -n 5 -o ask.csv").stderr
    questions = pl.read_csv("ask.csv")
    questions.with_columns(topic=expected_cells[questions["row"] - 1]).write_csv("ask.csv")
    summary = json.loads(run_cli(f"cluster {options} --answers ask.csv --json").stdout)
    assert summary["labelled_rows"] == 75


@pytest.mark.usefixtures("expected_cells")
def test_joined_labels_without_the_flag_are_reported_once(run_cli):
    stderr = run_cli(f"cluster comments.csv {TEXT_OPTIONS} --label topic").stderr
    assert stderr.count("counts as one group. If it lists several, set --multi-label.") == 1


@pytest.mark.parametrize("flag", ["", "--multi-label"])
def test_codebook_file_names_groups_and_parents(run_cli, flag):
    tickets, topics = make_tickets()
    tickets.drop("topic").write_csv("tickets.csv")
    CODEBOOK.write_csv("codes.csv", separator=";")
    options = f"--codebook codes.csv --resolution 0 --parents {flag}"
    run_cli(f"cluster tickets.csv {TEXT_OPTIONS} {options} --save m -o out.csv")
    output = pl.read_csv("out.csv")
    assert (output["cluster"] == topics).mean() > 0.9
    parents = {"billing": "orders", "delivery": "orders", "login": "'=access", "(none)": "(none)"}
    assert output["parent"].to_list() == [parents[name] for name in output["cluster"]]
    run_cli("predict m tickets.csv --parents -o new.csv")
    assert pl.read_csv("new.csv")["parent"].equals(output["parent"])
    assert "fixes its 2 parents" in run_cli("predict m tickets.csv --parents 3", 1).stderr


@pytest.mark.usefixtures("shop")
def test_parent_count_applies_to_a_fit_and_to_a_saved_model(run_cli):
    run_cli("cluster shop.csv --label kind -k 3 --no-validate --parents 2 --save m -o out.csv")
    output = pl.read_csv("out.csv", infer_schema=False)
    assert output["parent"].n_unique() == 2
    assert output.n_unique(["cluster", "parent"]) == 3
    for count in (1, 2, 3):
        run_cli(f"predict m shop.csv --parents {count} -o new.csv")
        assert pl.read_csv("new.csv", infer_schema=False)["parent"].n_unique() == count


def test_new_columns_avoid_the_users_and_are_recognized_later(run_cli, shop):
    shop.rename({"town": "parent"}).write_csv("shop.csv")
    run_cli("cluster shop.csv --label kind --no-validate -o first.csv")
    run_cli("cluster first.csv --label kind --no-validate --multi-label --parents -o second.csv")
    added = ["cluster_2", "confidence_2", "clusters_2", "parent_2"]
    assert pl.read_csv("second.csv", infer_schema=False).columns[-4:] == added
    summary = json.loads(run_cli("cluster second.csv --label kind --no-validate --json").stdout)
    earlier = [item["name"] for item in summary["columns"] if item["reason"] == "an earlier result"]
    assert earlier == ["cluster", "confidence", *added]


def test_nested_json_key_parent_is_not_overwritten(run_cli, shop):
    shop.with_columns(parent=pl.struct("town")).write_ndjson("shop.jsonl")
    run_cli("cluster shop.jsonl --no-validate --parents -o out.jsonl")
    output = pl.read_ndjson("out.jsonl")
    assert output["parent"].struct.field("town").equals(shop["town"])
    assert "parent_2" in output


@pytest.mark.usefixtures("shop")
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("cluster shop.csv --label kind --multi-label --method edml", "takes no --multi-label"),
        ("cluster shop.csv --label kind --multi-label --batch town", "not support --batch"),
        ("suggest shop.csv --label kind --multi-label --ask pairs", "not pairs"),
        ("cluster shop.csv --codebook shop.csv", "shop.csv: the codebook has no column 'name'"),
        ("cluster shop.csv --codebook absent.csv", "no file absent.csv"),
        ("cluster shop.csv --codebook codes.csv", "--text"),
        ("cluster shop.csv --codebook codes.csv -o codes.csv", "would overwrite the input"),
    ],
)
def test_unsupported_options_name_their_cause(run_cli, command, message):
    CODEBOOK.write_csv("codes.csv")
    assert message in run_cli(command, expected_code=1).stderr
