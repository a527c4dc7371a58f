"""Reviews of an AnnData: its cell names and `obs`, added cells, and the .h5ad export."""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import edml
from edml.exceptions import DataWarning

TYPES = ["B", "NK", "T"] * 50


@pytest.fixture
def cells(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    counts = rng.poisson(0.3 + 5 * np.repeat(np.eye(3), 20, axis=1)[np.arange(150) % 3])
    obs = pd.DataFrame(
        {
            "cell_type": pd.Categorical([*TYPES[:30], *[None] * 120]),
            "stage": pd.Categorical(rng.choice(["late", "early"], 150), ["late", "early"]),
            "age": rng.integers(20, 80, 150),
        },
        [f"AC{row}-1" for row in range(150)],
    )
    var = pd.DataFrame({"length": range(60)}, [f"G{index}" for index in range(60, 0, -1)])
    X = sparse.csr_matrix(counts, dtype=np.float32)
    return anndata.AnnData(X, obs, var, obsm={"X_umap": rng.normal(size=(150, 2))})


def start_review(cells):
    return edml.Review(cells, cells.obs["cell_type"], n_clusters=3)


def save_cells(cells, path):
    with anndata.settings.override(allow_write_nullable_strings=True):
        cells.copy().write_h5ad(path)


def assert_exported(expected):
    actual = anndata.read_h5ad("out.h5ad")
    assert actual.obs_names.tolist() == expected.obs_names.tolist()
    assert actual.var_names.tolist() == expected.var_names.tolist()
    assert (actual.X != expected.X).nnz == 0
    assert actual.obs["cluster"].tolist() == TYPES
    for name in ("stage", "age"):
        assert actual.obs[name].tolist() == expected.obs[name].tolist()
    return actual


def test_export_has_every_element_and_leaves_the_input_unchanged(cells):
    review = start_review(cells)
    origin = review._state.origin
    assert (origin.id_column, origin.label_column) == ("cell", "cell_type")
    assert origin.display_columns == ["stage", "age"]
    review.export("out.h5ad")
    actual = assert_exported(cells)
    np.testing.assert_array_equal(actual.obsm["X_umap"], cells.obsm["X_umap"])
    assert "cluster" not in cells.obs


def test_added_cells_are_exported_also_after_reopening(cells):
    review = start_review(cells[:100])
    review.save("a.review")
    later = cells[90:, ::-1].copy()
    later.obs["doublet"], later.obs_names.name = False, "barcode"
    with pytest.warns(DataWarning) as caught:
        review.add(later)
    assert "Skipped 10 rows" in str(caught[0].message)
    review.export("out.h5ad")
    actual = assert_exported(cells)
    np.testing.assert_array_equal(actual.obsm["X_umap"], cells.obsm["X_umap"])
    assert actual.obs["stage"].cat.categories.tolist() == ["late", "early"]
    assert (actual.obs["doublet"].count(), "barcode" in actual.obs) == (50, False)
    with pytest.warns(DataWarning, match="leaves out 'obsm', 'var'"):
        edml.Review.open("a.review").export("out.h5ad")
    assert_exported(cells)


def test_input_that_was_filtered_in_place_is_not_exported(cells):
    original = cells.copy()
    review = start_review(cells)
    cells._inplace_subset_obs(np.arange(149, 0, -1))
    with pytest.warns(DataWarning, match="leaves out 'obsm'"):
        review.export("out.h5ad")
    assert_exported(original)


def test_another_cell_with_a_known_barcode_is_added(cells):
    review, later = start_review(cells[:100]), cells[100:].copy()
    later.obs_names = ["AC0-1", *later.obs_names[1:]]
    with pytest.warns(DataWarning, match="Added 1 row whose id a different row"):
        assert review.add(later).summary == "Added 50 rows"


def test_command_adds_files_and_restores_ignored_columns(cells, run_review):
    save_cells(cells[:90], "t.h5ad")
    run_review("t.h5ad --label cell_type --ignore age -k 3")
    save_cells(cells[:120][::-1], "t.h5ad")
    save_cells(cells[120:], "next.h5ad")
    run_review("t.h5ad")
    run_review("t.review --add next.h5ad")
    review = edml.Review.open("t.review")
    assert "age" not in review._state.space.cells.columns
    review.export("out.h5ad")
    order = [*range(90), *range(119, 89, -1), *range(120, 150)]
    actual = anndata.read_h5ad("out.h5ad")
    assert actual.obs["age"].tolist() == cells.obs["age"].iloc[order].tolist()
    assert actual.obs["cluster"].tolist() == [TYPES[row] for row in order]
    assert (cells.X[order] != actual.X).nnz == 0
    Path("next.h5ad").unlink()
    with pytest.warns(DataWarning, match="leaves out 'age', 'obsm', 'var' in 30 rows"):
        review.export("out.h5ad")


def test_review_of_an_array_rejects_h5ad(review, tmp_path):
    with pytest.raises(ValueError, match="cannot write"):
        review.export(tmp_path / "out.h5ad")
