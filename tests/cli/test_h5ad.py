"""The commands on .h5ad files."""

import json
import sys

import anndata
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp

import edml
from edml._utils.warnings import warn
from edml.cli import annotated_data
from edml.exceptions import DataWarning
from edml.fitting.encoding import encode_rows
from edml.review import Review
from edml.review.titles import compute_group_titles

CELL_COUNT, GENE_COUNT = 240, 90
CLUSTER = "cluster cells.h5ad --label cell_type --no-validate"


@pytest.fixture
def cell_types():
    return np.array(["B", "NK", "T"] * (CELL_COUNT // 3))


@pytest.fixture
def cells(tmp_path, cell_types):
    """The AnnData in cells.h5ad. Each type has ten marker genes, and 60 cells have a label."""
    rng = np.random.default_rng(0)
    rates = np.full((CELL_COUNT, GENE_COUNT), 0.3)
    for index, cell_type in enumerate(np.unique(cell_types)):
        rates[cell_types == cell_type, 10 * index : 10 * index + 10] = 5
    counts = rng.poisson(rates * rng.uniform(0.5, 3, (CELL_COUNT, 1))).astype(np.float32)
    obs = pd.DataFrame(
        {
            "cell_type": pd.Categorical([*cell_types[:60], *[None] * (CELL_COUNT - 60)]),
            "batch": pd.Categorical(rng.choice(["early", "late"], CELL_COUNT), ["late", "early"]),
            "donor": rng.choice(["donor-one", "donor-two"], CELL_COUNT),
            "age": pd.array([None, *rng.integers(20, 60, CELL_COUNT - 1)], "Int64"),
            "remark": [
                f"this {name} cell was sorted on day {day}" for day, name in enumerate(cell_types)
            ],
        },
        index=[f"AAC{index}-1" for index in range(CELL_COUNT)],
    )
    var = pd.DataFrame(index=[f"GENE{index}" for index in range(GENE_COUNT)])
    cells = anndata.AnnData(sp.csr_matrix(counts), obs, var)
    save_cells(cells, tmp_path / "cells.h5ad")
    return cells


@pytest.fixture
def skip_review_server(monkeypatch):
    monkeypatch.setattr(Review, "show", lambda *_, **__: "")


def save_cells(cells, path="cells.h5ad"):
    with anndata.settings.override(allow_write_nullable_strings=True):
        cells.write_h5ad(path, convert_strings_to_categoricals=False)


@pytest.mark.parametrize(
    "convert",
    [sp.csr_matrix, sp.csc_matrix, lambda X: X.astype(np.int32), lambda X: X.toarray()],
    ids=["csr", "csc", "integer", "dense"],
)
def test_clusters_and_titles_equal_those_of_the_estimator(run_cli, cells, convert):
    cells.X = convert(cells.X)
    save_cells(cells)
    summary = json.loads(run_cli(f"{CLUSTER} -o out.h5ad --json").stdout)
    model = edml.GuidedClustering(random_state=0).fit(cells, cells.obs["cell_type"])
    output = anndata.read_h5ad("out.h5ad")
    assert list(output.obs["cluster"]) == list(np.array(model.cluster_names_)[model.labels_])
    assert np.allclose(output.obs["confidence"], model.predict_proba(cells).max(1), atol=1e-3)
    titles = {cluster["name"]: cluster["title"] for cluster in summary["clusters"]}
    assert titles == dict(zip(model.cluster_names_, model.cluster_titles_, strict=True))
    assert all("GENE" in title for title in titles.values())
    assert (type(output.X), output.X.dtype) == (type(cells.X), cells.X.dtype)


def test_output_keeps_every_element_and_existing_column(run_cli, cells, cell_types):
    cells.raw = cells
    cells.layers["doubled"], cells.obsm["X_umap"] = 2 * cells.X, np.ones((CELL_COUNT, 2))
    cells.uns["settings"] = {"depth": 3}
    cells.obs["cluster"] = pd.array(["old"] * CELL_COUNT, "string")
    save_cells(cells)
    run_cli(f"{CLUSTER} --ignore donor -o out.h5ad")
    output = anndata.read_h5ad("out.h5ad")
    pd.testing.assert_frame_equal(output.obs.iloc[:, :-2], cells.obs)
    assert list(output.obs["cluster_2"]) == list(cell_types)
    assert output.obs["cluster_2"].dtype == "category"
    for matrix in output.X, output.raw.X, output.layers["doubled"] / 2:
        assert np.array_equal(matrix.toarray(), cells.X.toarray())
    assert output.obsm["X_umap"].shape == (CELL_COUNT, 2)
    assert output.uns == {"settings": {"depth": 3}}


def test_failed_write_keeps_the_previous_output(run_cli, cells, tmp_path, monkeypatch):
    def write_partially(_, path, **__):
        path.write_text("partial")
        raise OSError(28, "No space left on device")

    (tmp_path / "out.h5ad").write_text("previous")
    monkeypatch.setattr(anndata.AnnData, "write_h5ad", write_partially)
    assert "cannot write out.h5ad" in run_cli(f"{CLUSTER} -o out.h5ad", 1).stderr
    assert (tmp_path / "out.h5ad").read_text() == "previous"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_table_output_has_cell_names_obs_and_results(run_cli, cells, cell_types, suffix):
    run_cli(f"{CLUSTER} -o out.{suffix}")
    output = edml.read_table(f"out.{suffix}")
    assert output.columns == ["cell", *cells.obs.columns, "cluster", "confidence"]
    assert output["cell"].to_list() == list(cells.obs_names)
    assert output["age"].to_list() == [None, *cells.obs["age"][1:]]
    assert output["cluster"].to_list() == list(cell_types)


def test_sparse_matrix_is_never_densified(run_cli, cells, monkeypatch):
    monkeypatch.setattr(sp.csr_matrix, "toarray", None)
    run_cli("cluster cells.h5ad --label cell_type --report page.html --save model.edml -o out.h5ad")
    run_cli("predict model.edml cells.h5ad -o predicted.h5ad")


def test_report_shows_obs_except_ignored_columns(run_cli, cells, tmp_path):
    run_cli(f"{CLUSTER} --ignore donor --report page.html")
    page = (tmp_path / "page.html").read_text()
    assert all(text in page for text in ("<th>cell</th>", "<th>batch</th>", "AAC0-1", "GENE"))
    assert "donor-one" not in page


def test_invalid_feature_values_in_obs_do_not_fail_the_fit(run_cli, cells):
    cells.obs["log_fraction"] = np.r_[-np.inf, np.linspace(0, 1, CELL_COUNT - 1)]
    cells.obs["sorted_on"] = ["03/04/2024", "05/06/2024"] * (CELL_COUNT // 2)
    cells.obs["volume"] = ["1,234", "2,500"] * (CELL_COUNT // 2)
    save_cells(cells)
    run_cli(f"{CLUSTER} --report page.html -o out.parquet")
    assert pl.read_parquet("out.parquet")["log_fraction"][0] == -np.inf


def test_unknown_in_most_cells_is_unlabeled(run_cli, cells):
    cells.obs["cell_type"] = cells.obs["cell_type"].cat.add_categories("Unknown").fillna("Unknown")
    save_cells(cells)
    summary = json.loads(run_cli(f"{CLUSTER} --json").stdout)
    assert summary["labelled_rows"] == 60
    assert {cluster["name"] for cluster in summary["clusters"]} == {"B", "NK", "T"}


def test_answers_and_pairs_name_cells(run_cli, cells, tmp_path):
    run_cli("suggest cells.h5ad --label cell_type --ignore donor,remark -n 3 -o questions.csv")
    questions = pl.read_csv("questions.csv")
    assert questions.columns == ["cell", "cell_type", "batch", "age"]
    assert set(questions["cell"]) <= set(cells.obs_names[60:])
    questions.with_columns(cell_type=pl.lit("T")).write_csv("questions.csv")
    (tmp_path / "pairs.csv").write_text("a,b,same\nAAC90-1,AAC93-1,yes\nAAC90-1,AAC91-1,no\n")
    command = f"{CLUSTER} --answers questions.csv --pairs pairs.csv --json"
    summary = json.loads(run_cli(command).stdout)
    assert (summary["labelled_rows"], summary["must_links"], summary["cannot_links"]) == (63, 1, 1)


def test_file_without_obs_columns_is_clustered(run_cli, cells):
    save_cells(anndata.AnnData(cells.X))
    run_cli("cluster cells.h5ad -k 3 -o out.csv --report page.html")
    assert pl.read_csv("out.csv").columns == ["cell", "cluster", "confidence"]


@pytest.mark.filterwarnings("ignore:.*names are not unique")
def test_duplicate_cell_and_gene_names_are_kept(run_cli, cells, cell_types):
    cells.obs_names = [f"AAC{index // 2}" for index in range(CELL_COUNT)]
    cells.var_names = [f"GENE{index // 2}" for index in range(GENE_COUNT)]
    save_cells(cells)
    assert "not unique" in run_cli(f"{CLUSTER} --save model.edml -o out.csv").stderr
    run_cli("predict model.edml cells.h5ad -o out.h5ad")
    output = anndata.read_h5ad("out.h5ad")
    assert list(output.obs_names) == list(cells.obs_names)
    assert list(output.obs["cluster"]) == list(cell_types)
    assert run_cli("suggest cells.h5ad --label cell_type").stdout.startswith("row,")


@pytest.mark.parametrize(
    ("index_name", "column_name", "expected"),
    [(None, "cell", ["cell_2", "cell"]), ("barcode", "barcode", ["barcode"])],
)
def test_read_table_returns_cell_names_and_obs(tmp_path, index_name, column_name, expected):
    obs = pd.DataFrame({column_name: ["a", "b"]}, pd.Index(["a", "b"], name=index_name))
    save_cells(anndata.AnnData(obs=obs), tmp_path / "cells.h5ad")
    with pytest.warns(DataWarning, match="without the matrix X"):
        frame = edml.read_table(tmp_path / "cells.h5ad")
    assert frame.to_dict(as_series=False) == {name: ["a", "b"] for name in expected}
    assert frame.columns == expected


def test_predict_and_warm_start_match_genes_by_name(run_cli, cells, cell_types):
    run_cli(f"{CLUSTER} --save model.edml")
    query = cells[:, ::-1].copy()
    save_cells(query, "query.h5ad")
    query.to_df().to_csv("query.csv", index=False)
    run_cli("predict model.edml query.h5ad -o out.h5ad")
    obs = anndata.read_h5ad("out.h5ad").obs
    assert list(obs["cluster"]) == list(cell_types)
    assert obs["unfamiliar"].dtype == bool
    for command in (
        "predict model.edml query.csv",
        "cluster query.h5ad --label cell_type --start-from model.edml",
    ):
        run_cli(f"{command} -o out.csv")
        assert pl.read_csv("out.csv")["cluster"].to_list() == list(cell_types)


def test_predict_encodes_once_and_reports_warnings_as_notes(run_cli, cells, monkeypatch):
    def encode_with_warning(result, X):
        warn(f"Encoded {X.n_obs} cells.", DataWarning)
        return encode_rows(result, X)

    run_cli(f"{CLUSTER} --save model.edml")
    monkeypatch.setattr(annotated_data, "encode_rows", encode_with_warning)
    summary = json.loads(run_cli("predict model.edml cells.h5ad --json").stdout)
    assert summary["notes"] == [f"Encoded {CELL_COUNT} cells."]


def test_review_shows_obs_and_exports_h5ad(
    run_cli, cells, cell_types, skip_review_server, tmp_path
):
    run_cli("review cells.h5ad --label cell_type --ignore donor,remark --no-browser")
    review = Review.open("cells.review")
    origin = review._state.origin
    assert (origin.id_column, origin.display_columns) == ("cell", ["batch", "age"])
    assert "donor" not in review._state.space.cells.columns
    assert all("GENE" in title for title in compute_group_titles(review._state))
    review.export("out.h5ad")
    obs = anndata.read_h5ad("out.h5ad").obs
    assert list(obs["cluster"]) == list(cell_types)
    assert list(obs["donor"]) == list(cells.obs["donor"])
    review.export("page.html")
    assert "<th>batch</th>" in (tmp_path / "page.html").read_text()


def test_vectors_replace_a_missing_matrix(run_cli, cells, cell_types):
    np.save("vectors.npy", np.sqrt(cells.X.toarray()))
    save_cells(anndata.AnnData(obs=cells.obs))
    assert "has no matrix X" in run_cli(CLUSTER, 1).stderr
    run_cli(f"{CLUSTER} --vectors vectors.npy --save model.edml")
    run_cli("predict model.edml cells.h5ad --vectors vectors.npy -o out.h5ad")
    assert list(anndata.read_h5ad("out.h5ad").obs["cluster"]) == list(cell_types)


def test_other_method_takes_a_dense_matrix_only(run_cli, cells):
    command = f"{CLUSTER} --method directed --save model.edml --report page.html"
    assert "is sparse" in run_cli(command, 1).stderr
    save_cells(cells, "sparse.h5ad")
    cells.X = cells.X.toarray()
    save_cells(cells)
    run_cli(command)
    run_cli("predict model.edml cells.h5ad -o out.h5ad")
    assert anndata.read_h5ad("out.h5ad").obs["cluster"].nunique() == 3
    assert "is sparse" in run_cli("predict model.edml sparse.h5ad", 1).stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{CLUSTER} --text remark", "--text does not apply"),
        (f"{CLUSTER} --columns age", "--columns does not apply"),
        (f"{CLUSTER} --vectors cells.h5ad", "--vectors cannot read"),
        (f"{CLUSTER} -o cells.h5ad", "would overwrite the input"),
        ("suggest cells.h5ad -o out.h5ad", "cannot write questions"),
        ("cluster shop.csv -o out.h5ad", "a copy of an .h5ad input"),
    ],
)
def test_unsupported_option_is_rejected(run_cli, cells, shop, tmp_path, command, message):
    assert message in run_cli(command, 1).stderr
    assert not (tmp_path / "out.h5ad").exists()


def test_model_of_a_table_rejects_a_matrix(run_cli, cells, shop):
    run_cli("cluster shop.csv --label kind --no-validate --save model.edml")
    for command in "predict model.edml cells.h5ad", f"{CLUSTER} --start-from model.edml":
        assert "fitted on a table's columns" in run_cli(command, 1).stderr


def test_corrupt_file_is_named(run_cli, cells, tmp_path):
    path = tmp_path / "cells.h5ad"
    for content in path.read_bytes()[:5000], b"", b"a,b\n1,2\n":
        path.write_bytes(content)
        assert "cells.h5ad is not a valid .h5ad file" in run_cli(CLUSTER, 1).stderr
    with h5py.File(path, "w") as file:
        file["matrix/data"] = [1, 2]
    with pytest.raises(ValueError, match=r"cells\.h5ad is not a valid \.h5ad file"):
        edml.read_table(path)


def test_missing_package_names_the_extra(run_cli, cells, monkeypatch):
    monkeypatch.setitem(sys.modules, "anndata", None)
    assert "edml[anndata]" in run_cli(CLUSTER, 1).stderr
