"""--batch, and the agreement of `predict_names` with the column `cluster`."""

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp

import edml

CLUSTER = "cluster old.csv --label kind --batch site"


@pytest.fixture
def sites(tmp_path):
    """Sites 1 and 2 in old.csv, and site 3 in new.csv. Class 3 has no label."""
    rng = np.random.default_rng(0)
    truth, site = rng.integers(0, 4, 600), np.repeat([1, 2, 3], 200)
    values = 3 * rng.normal(size=(4, 6))[truth] + 5 * rng.normal(size=(4, 6))[site]
    table = pd.DataFrame(values + rng.normal(size=(600, 6))).add_prefix("x")
    names = np.array(["a", "b", "c", "group 1"], object)[truth]
    table = table.assign(site=site, kind=np.where((site == 1) & (truth < 3), names, None))
    table[:400].to_csv(tmp_path / "old.csv", index=False)
    table[400:].to_csv(tmp_path / "new.csv", index=False)
    return table, names


def read_groups(path):
    return pl.read_csv(path)["cluster"].to_numpy()


def test_cluster_and_predict_correct_for_the_batch(run_cli, sites):
    table, names = sites
    summary = run_cli(f"{CLUSTER} -o out.csv --save m.edml --report page.html").stderr
    assert "the batch" in summary
    run_cli("predict m.edml new.csv -o new-out.csv")
    groups = np.r_[read_groups("out.csv"), read_groups("new-out.csv")]
    assert np.mean(groups == names) > 0.97
    assert np.array_equal(edml.load("m.edml").predict_names(table), groups)

    table[400:410].rename(columns={"site": "clinic"}).to_csv("few.csv", index=False)
    assert "cannot read the batch" in run_cli("predict m.edml few.csv", 1).stderr
    warning = "edml: warning: No batch correction is applied to '3'"
    assert warning in run_cli("predict m.edml few.csv --batch clinic").stderr


def test_suggest_takes_a_batch(run_cli, sites):
    run_cli("suggest old.csv --label kind --batch site -n 4 -o questions.csv")
    assert len(pl.read_csv("questions.csv")) == 4


def test_batch_is_a_column_of_obs(run_cli, sites):
    table, names = sites
    obs = table[["site", "kind"]].astype("category").rename(index=str)
    matrix = sp.csr_matrix(table.filter(like="x").to_numpy())
    anndata.AnnData(matrix, obs).write_h5ad("cells.h5ad")
    run_cli("cluster cells.h5ad --label kind --batch site -o out.csv --save m.edml --report p.html")
    run_cli("predict m.edml cells.h5ad -o again.csv")
    assert np.mean(read_groups("out.csv") == names) > 0.97
    assert np.array_equal(read_groups("again.csv"), read_groups("out.csv"))


def test_parquet_directory_takes_a_batch(run_cli, sites, tmp_path):
    pytest.importorskip("dask.distributed")
    table, names = sites
    (tmp_path / "parts").mkdir()
    pl.from_pandas(table).write_parquet("parts/0.parquet")
    run_cli("cluster parts --label kind --batch site --no-validate -o out")
    assert np.mean(pl.read_parquet("out/*.parquet")["cluster"].to_numpy() == names) > 0.97


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("cluster old.csv --batch sight", "'sight'"),
        ("cluster old.csv --batch x0", "no batch has the 20 distinct rows"),
        ("cluster old.csv --label site --batch site", "--batch and --label both name 'site'"),
        (f"{CLUSTER} --method directed", "--method directed takes no --batch"),
    ],
)
def test_invalid_batch_is_an_error(run_cli, sites, command, message):
    assert message in run_cli(command, 1).stderr


@pytest.mark.parametrize("estimator", [edml.GuidedClustering(4), edml.DirectedKMeans(4)], ids=repr)
def test_predict_names_equals_the_output_of_a_model_without_batches(run_cli, sites, estimator):
    table = sites[0][:200].drop(columns="site")
    estimator.fit(table.drop(columns="kind"), table["kind"].map({"a": 1.0, "b": 2.5})).save(
        "m.edml"
    )
    run_cli("predict m.edml old.csv -o out.csv")
    names = estimator.predict_names(table)
    assert names.tolist() == pl.read_csv("out.csv", infer_schema=False)["cluster"][:200].to_list()
    assert set(names) == {"1", "2.5", "group 1", "group 2"}
    assert "fitted without --batch" in run_cli("predict m.edml old.csv --batch site", 1).stderr


def test_unsupervised_estimator_numbers_its_groups_from_1(sites):
    X = sites[0].filter(like="x").to_numpy()
    model = edml.KMeans(3, random_state=0).fit(X)
    assert model.predict_names(X).tolist() == [f"group {label + 1}" for label in model.labels_]
