import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_blobs

RELEASED_MODELS = Path(__file__).parents[1] / "model" / "released"
CENTERS = [(0, 0, 0), (20, 0, 0), (0, 20, 0), (22, 0, 9)]


def write_blobs(name, row_count, seed=0, centers=CENTERS, mutate=None):
    X, true_labels = make_blobs(row_count, centers=centers, random_state=seed)
    if mutate:
        mutate(X)
    names = np.array(["west", "east", "north", "", ""])[true_labels]
    kind = pl.Series(np.where(np.arange(row_count) < 40, names, ""))
    pl.from_numpy(X, list("abc")).with_columns(kind=kind).write_csv(name)
    return true_labels


def get_summary(run_cli, options=""):
    return json.loads(
        run_cli(f"cluster old.csv --label kind --no-validate --json {options}").stdout
    )


def test_predict_flags_novel_rows_and_refit_excludes_flag(run_cli):
    write_blobs("old.csv", 800)
    get_summary(run_cli, "--save model")
    true_labels = write_blobs("new.csv", 500, 1, [*CENTERS, (10, 10, 10)])
    result = run_cli("predict model new.csv -o out.csv --json")
    predictions = pl.read_csv("out.csv")
    assert predictions.columns[-3:] == ["cluster", "confidence", "unfamiliar"]
    is_novel = predictions["unfamiliar"].to_numpy()
    assert is_novel[true_labels == 4].all()
    assert is_novel[true_labels < 4].mean() < 0.12
    assert json.loads(result.stdout)["unfamiliar_rows"] == is_novel.sum()
    assert f"Unfamiliar: {is_novel.sum()} rows" in result.stderr
    refit_summary = json.loads(run_cli("cluster out.csv --label kind --no-validate --json").stdout)
    assert [column["reason"] for column in refit_summary["columns"][-3:]] == [
        "an earlier result"
    ] * 3


@pytest.mark.parametrize("name", ["guided", "directed"])
def test_unfamiliar_is_null_without_novelty_detection(run_cli, name):
    pl.DataFrame(json.loads((RELEASED_MODELS / "1.json").read_text())["rows"]).write_csv("new.csv")
    Path("model").write_bytes((RELEASED_MODELS / "1" / f"{name}.edml").read_bytes())
    result = run_cli("predict model new.csv -o out.csv --json")
    assert pl.read_csv("out.csv")["unfamiliar"].is_null().all()
    assert json.loads(result.stdout)["unfamiliar_rows"] is None


def test_summary_reports_accuracy_nearest_label_and_outliers(run_cli):
    write_blobs("old.csv", 400, mutate=lambda X: X.__setitem__((99, 1), 99999))
    fit_summary = get_summary(run_cli)
    assert [cluster["nearest"] for cluster in fit_summary["clusters"] if cluster["discovered"]] == [
        "east"
    ]
    assert all(0.9 < cluster["accuracy"] <= 1 for cluster in fit_summary["clusters"])
    assert fit_summary["wild_rows"] == [100]
    assert "cut short in 1 row: 100." in fit_summary["notes"][0]


def test_zero_resolution_discovers_no_clusters(run_cli):
    write_blobs("old.csv", 400)
    names = {cluster["name"] for cluster in get_summary(run_cli, "--resolution 0")["clusters"]}
    assert names == {"west", "east", "north"}
    assert "no labels" in run_cli("cluster old.csv --resolution 0", expected_code=1).stderr
    assert (
        "takes no"
        in run_cli("cluster old.csv --method edml --resolution 2", expected_code=1).stderr
    )


def test_start_from_preserves_cluster_names(run_cli):
    write_blobs("old.csv", 400)
    write_blobs("new.csv", 600, 1)
    run_cli("cluster old.csv --ignore kind --save model")
    run_cli("predict model new.csv -o before.csv")
    run_cli("cluster new.csv --ignore kind --start-from model --save model -o after.csv")
    assert pl.read_csv("after.csv")["cluster"].equals(pl.read_csv("before.csv")["cluster"])
    assert (
        "overwrite"
        in run_cli("cluster new.csv --start-from model --report model", expected_code=1).stderr
    )


def test_summary_reports_count_normalization(run_cli):
    rng = np.random.default_rng(0)
    rates = rng.gamma(1, 0.5, (3, 60))[np.arange(300) % 3] * rng.lognormal(0, 0.8, (300, 1))
    pl.from_numpy(rng.poisson(rates)).write_csv("counts.csv")
    assert "by their proportions" in run_cli("cluster counts.csv -o out.csv").stderr
    assert not json.loads(run_cli("cluster counts.csv --no-profiles --json").stdout)[
        "used_profiles"
    ]
