"""Queries with missing genes, or with another normalisation than the training matrix."""

import functools
import json

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer

import edml
from edml import _core
from edml.exceptions import DataWarning

pytestmark = pytest.mark.filterwarnings("error::edml.exceptions.DataWarning")
RNG = np.random.default_rng(0)
TRUTH = np.arange(240) % 3
LABELS = np.where(np.arange(240) < 30, TRUTH, -1)
RATES = np.where(np.arange(300) // 20 == TRUTH[:, None], 4, 0.4)
COUNTS = RNG.poisson(RATES * RNG.lognormal(0, 0.4, (240, 1))).astype(float)
GENES = np.array([f"GENE{index}" for index in range(300)])


def normalize_total(counts, total=1e4):
    return counts * total / counts.sum(axis=1, keepdims=True)


LOG_COUNTS = np.log1p(normalize_total(COUNTS))
MATRICES = {
    "counts": COUNTS,
    "normalized": normalize_total(COUNTS),
    "proportions": normalize_total(COUNTS, 1),
    "log": LOG_COUNTS,
    "log_million": np.log1p(normalize_total(COUNTS, 1e6)),
    "log2": LOG_COUNTS / np.log(2),
    "log_subset": LOG_COUNTS[:, :200],
    "median_subset": normalize_total(COUNTS, COUNTS[0].sum())[:, :200],
    "scaled": (LOG_COUNTS - LOG_COUNTS.mean(axis=0)) / LOG_COUNTS.std(axis=0),
    "corrected": COUNTS * RNG.uniform(0.9, 1, COUNTS.shape),
    "binary": (COUNTS > 0).astype(float),
    "tfidf": TfidfTransformer().fit_transform(COUNTS).toarray(),
    "tfidf_l1": TfidfTransformer(norm="l1").fit_transform(COUNTS).toarray(),
    "mixed": np.vstack([COUNTS[:3], LOG_COUNTS[3:]]),
}
CONVERTIBLE = ["counts", "normalized", "proportions", "log", "log_million", "log2"]


def make_anndata(matrix, convert=sp.csr_matrix, genes=GENES):
    variables = pd.DataFrame(index=genes[: matrix.shape[1]])
    observations = pd.DataFrame(index=[str(index) for index in range(len(matrix))])
    return anndata.AnnData(convert(matrix.astype(np.float32)), observations, variables)


@functools.cache
def fit_model(state, convert=sp.csr_matrix, **parameters):
    model = edml.GuidedClustering(3, random_state=0, **parameters)
    return model.fit(make_anndata(MATRICES[state], convert), LABELS)


@pytest.mark.parametrize("convert", [sp.csr_matrix, sp.csc_array, np.asarray])
def test_missing_genes_are_zeros(convert):
    model, is_present = fit_model("counts", convert), np.arange(300) % 10 > 0
    query = make_anndata(COUNTS[:, is_present], convert, GENES[is_present])[:, ::-1]
    with pytest.warns(DataWarning, match=r"lacks 30 of the 300 variables.*\d\d% .*set to 0"):
        actual = model.transform(query)
    expected = model.transform(make_anndata(COUNTS * is_present, convert))
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_missing_importance_raises_with_the_fraction_and_causes():
    model = fit_model("counts")
    with pytest.raises(ValueError, match=r" 0% .*300 of the missing names.*case.*Ensembl"):
        model.predict(make_anndata(COUNTS, genes=np.char.lower(GENES)))
    least_important = np.argsort(model.feature_importances_)[:160]
    with pytest.raises(ValueError, match=r"lacks 140 .*more than 50%"):
        model.predict(make_anndata(COUNTS)[:, least_important])


@pytest.mark.parametrize("convert", [sp.csr_matrix, np.asarray])
@pytest.mark.parametrize("reference", CONVERTIBLE)
def test_other_normalizations_are_converted_exactly(reference, convert):
    model = fit_model(reference, convert)
    expected = model.transform(make_anndata(MATRICES[reference], convert))
    for state in set(CONVERTIBLE) - {reference}:
        query = make_anndata(MATRICES[state], convert)
        with pytest.warns(DataWarning, match="X holds .*counts.* fitted on .*counts"):
            np.testing.assert_allclose(model.transform(query), expected, atol=2e-3)
        assert np.array_equal(sp.csr_matrix(query.X).toarray(), MATRICES[state].astype("f4"))


@pytest.mark.parametrize(("reference", "state"), [("counts", "log"), ("log", "counts")])
def test_single_row_of_a_plain_array_is_converted(reference, state):
    model = edml.GuidedClustering(3, random_state=0).fit(MATRICES[reference], LABELS)
    with pytest.warns(DataWarning, match="log-normalised"):
        assert model.predict(MATRICES[state][5:6]) == model.labels_[5]


def test_extra_genes_do_not_affect_the_conversion():
    model = fit_model("log")
    query = make_anndata(
        np.hstack([COUNTS, COUNTS[::-1]]), genes=np.r_[GENES, np.char.lower(GENES)]
    )
    with pytest.warns(DataWarning, match="total of 10,000, then log1p"):
        actual = model.transform(query)
    np.testing.assert_allclose(actual, model.transform(make_anndata(LOG_COUNTS)), atol=2e-3)


@pytest.mark.parametrize(
    ("reference", "state", "message"),
    [
        ("counts", "scaled", "negative.*raw counts"),
        ("log", "scaled", "negative.*log-normalised"),
        ("scaled", "counts", "raw counts.*negative"),
        ("scaled", "log", "log-normalised.*negative"),
        ("log_subset", "counts", "raw counts.*log-normalised"),
        ("log_subset", "log_million", "log-normalised.*log-normalised"),
    ],
)
def test_inexact_conversion_is_refused(reference, state, message):
    with pytest.raises(ValueError, match=message):
        fit_model(reference).predict(make_anndata(MATRICES[state]))


def test_log_query_is_refused_if_the_model_does_not_use_proportions():
    with pytest.raises(ValueError, match=r"log-normalised.*raw counts"):
        fit_model("counts", profiles=False).predict(make_anndata(LOG_COUNTS))


@pytest.mark.parametrize("state", MATRICES)
def test_blocks_of_training_rows_are_not_adapted(state):
    model, matrix = fit_model(state), sp.csr_matrix(MATRICES[state].astype(np.float32))
    for block_size in (1, 3, 10, 240):
        blocks = (matrix[start : start + block_size] for start in range(0, 240, block_size))
        assert np.array_equal(np.concatenate([*map(model.predict, blocks)]), model.labels_)
    model.predict(sp.csr_matrix((2, matrix.shape[1])))


def test_equivalent_queries_are_not_adapted():
    fit_model("counts").predict(make_anndata(MATRICES["corrected"]))
    subset = np.log1p(normalize_total(np.hstack([COUNTS, COUNTS[::-1]])))[:, :300]
    for rows in (subset, subset[:1], subset[[0] * 20]):
        fit_model("log").predict(make_anndata(rows))


def test_state_is_an_optional_attribute_of_the_model_file(tmp_path):
    path, query = tmp_path / "model.edml", make_anndata(COUNTS)
    fit_model("log").save(path)
    with pytest.warns(DataWarning, match="raw counts"):
        assert np.array_equal(edml.load(path).predict(query), fit_model("log").labels_)
    archive = _core.Archive.read(path)
    state = json.loads(archive["python/state"])
    del state["attributes"]["matrix_state_"]
    archive["python/state"] = json.dumps(state).encode()
    archive.write(path)
    expected = fit_model("log")._result.predict(query.X)
    assert np.array_equal(edml.load(path).predict(query), expected)


def test_warm_start_records_the_new_state():
    model = edml.GuidedClustering(3, random_state=0, warm_start=True)
    model.fit(make_anndata(COUNTS), LABELS)
    with pytest.warns(DataWarning, match="log transform was inverted"):
        model.fit(make_anndata(LOG_COUNTS), LABELS)
    assert np.array_equal(model.predict(make_anndata(LOG_COUNTS)), model.labels_)


def test_review_adapts_added_rows():
    review = edml.Review(make_anndata(COUNTS[:180]), LABELS[:180])
    with pytest.warns(DataWarning, match="log transform was inverted"):
        review.add(make_anndata(LOG_COUNTS[180:]))


def test_invalid_row_offsets_of_a_query_raise():
    query = sp.csr_matrix(LOG_COUNTS)
    query.indptr[5] = query.nnz + 1000
    with pytest.raises(ValueError, match="sparse"):
        fit_model("counts").predict(query)
