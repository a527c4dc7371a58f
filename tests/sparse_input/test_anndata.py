"""AnnData input: `X` is the matrix, and `var_names` are the feature names."""

import re
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import edml
from samples import make_learner, make_partial_labels, run_python

pytestmark = pytest.mark.filterwarnings("ignore:.*chained_assignment")
TRUTH = np.arange(240) % 3
COUNTS = np.random.default_rng(0).poisson(np.where(np.arange(200) // 3 == TRUTH[:, None], 6, 0.1))
GENES = [f"G{index}" for index in range(200)]


def make_anndata(convert=sp.csr_matrix, genes=GENES):
    cell_types = pd.Categorical.from_codes(make_partial_labels(TRUTH), ["B", "NK", "T"])
    obs = pd.DataFrame({"type": cell_types}, index=[f"cell {index}" for index in range(240)])
    return anndata.AnnData(convert(COUNTS), obs, pd.DataFrame(index=genes))


def fit_guided(data):
    return make_learner("GuidedClustering", n_clusters=3).fit(data, data.obs["type"])


@pytest.mark.parametrize("convert", [sp.csr_matrix, sp.csc_array, np.asarray])
def test_anndata_fit_matches_its_matrix_and_titles_use_gene_names(convert):
    data = make_anndata(convert)
    model = fit_guided(data)
    matrix_model = make_learner("GuidedClustering", n_clusters=3).fit(data.X, data.obs["type"])
    assert np.array_equal(model.transform(data), matrix_model.transform(data.X))
    assert model.cluster_names_ == ["B", "NK", "T"]
    assert list(model.feature_names_in_) == model.component_names_ == GENES
    for cluster, title in enumerate(model.cluster_titles_):
        assert set(title.split(", ")) == set(GENES[3 * cluster : 3 * cluster + 3])
    assert model.validate(data, data.obs["type"]).agreement > 0.9


@pytest.mark.parametrize("convert", [sp.csr_matrix, np.asarray])
def test_genes_are_matched_by_name_after_loading(convert, tmp_path):
    data = make_anndata(convert)
    fitted = fit_guided(data[:, :150])
    fitted.save(tmp_path / "m")
    model = edml.load(tmp_path / "m")
    assert np.array_equal(model.predict(data[:50, ::-1]), fitted.labels_[:50])
    with pytest.warns(edml.exceptions.DataWarning, match=r"lacks 2 of the 150 variables.*'G[01]'"):
        model.predict(data[:, 2:])


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
def test_duplicate_gene_names_require_the_training_order():
    data = make_anndata(genes=["G1", *GENES[1:]])
    model = fit_guided(data)
    assert np.array_equal(model.predict(data), model.labels_)
    with pytest.raises(ValueError, match="more than one variable is named 'G1'"):
        model.predict(data[:, ::-1])


def test_unsupported_anndata_raises_a_descriptive_error(tmp_path):
    data = make_anndata()
    with pytest.raises(ValueError, match="another order"):
        edml.GuidedClustering().fit(data, data.obs["type"][::-1])
    with pytest.raises(ValueError, match="has no X"):
        fit_guided(anndata.AnnData(obs=data.obs, var=data.var))
    with pytest.raises(TypeError, match="GuidedClustering takes sparse"):
        edml.KMeans().fit(data)
    # Every anndata version can write an index of dtype object.
    annotations = pd.DataFrame(index=pd.Index(["a", "b"], object))
    anndata.AnnData(sp.eye(2, format="csr"), annotations, annotations).write_h5ad(
        tmp_path / "cells.h5ad"
    )
    with pytest.raises(ValueError, match="to_memory"):
        edml.GuidedClustering().fit(anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r"))


def test_sparse_fit_does_not_import_anndata():
    run_python("""
        import sys, scipy.sparse, edml

        edml.GuidedClustering(2).fit(scipy.sparse.random(100, 200, 0.1, random_state=0))
        assert "anndata" not in sys.modules
    """)


def test_single_cell_tutorial_recovers_known_and_novel_types(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[2] / "docs" / "tutorial-cells.md").read_text()
    namespace = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.S)), namespace)
    model, obs, query_obs = namespace["model"], namespace["cells"].obs, namespace["later"].obs
    is_known_type = obs["truth"] != "NK"
    assert (obs["group"][is_known_type] == obs["truth"][is_known_type]).mean() > 0.95
    discovered = np.bincount(model.labels_[~is_known_type]).argmax()
    assert model.cluster_names_[discovered] is None
    assert set(model.cluster_titles_[discovered].split(", ")) <= set(namespace["markers"]["NK"])
    is_novel_type = query_obs["truth"] == "platelet"
    assert query_obs["unfamiliar"][is_novel_type].mean() > 0.8
    assert query_obs["unfamiliar"][~is_novel_type].mean() < 0.15
    donors_obs = namespace["both"].obs
    assert (donors_obs["group"] == donors_obs["truth"].replace("NK", "group 1")).mean() > 0.95
