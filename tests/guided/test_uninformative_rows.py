"""Empty rows and rows with a rescaled column are unfamiliar."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import edml

pytestmark = pytest.mark.filterwarnings("ignore::edml.exceptions.DataWarning")

RNG = np.random.default_rng(0)
TRUTH = RNG.integers(2, size=1200)
TABLE = pd.DataFrame(
    {
        "spend": RNG.normal(50 + 30 * TRUTH, 6),
        "hours": RNG.normal(40, 5, 1200).round(),
        "age": RNG.normal(35 + 10 * TRUTH, 4).round(),
    }
)
Y = np.where(np.arange(1200) < 100, TRUTH, -1)


def fit_model(X, y=Y, **parameters):
    return edml.GuidedClustering(random_state=0, **parameters).fit(X, y)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.edml"
    fit_model(TABLE[:800], Y[:800], resolution=0).save(path)
    return edml.load(path)


@pytest.mark.parametrize("factor", [60, 3, 1 / 60, -1])
def test_rows_with_a_rescaled_irrelevant_column_are_unfamiliar(model, factor):
    assert model.is_unfamiliar(TABLE[800:]).mean() < 0.1
    assert model.is_unfamiliar(TABLE.assign(hours=TABLE.hours * factor)).all()


def test_missing_row_has_the_prior_if_every_cluster_is_named(model):
    rows = TABLE[:2] * np.nan
    assert model.is_unfamiliar(rows).all()
    fractions = np.bincount(model.labels_) / 800
    np.testing.assert_allclose(model.predict_proba(rows), [fractions] * 2, atol=0.01)
    assert model.predict(rows).tolist() == [fractions.argmax()] * 2


def test_row_of_medians_is_not_empty(model):
    medians = pd.DataFrame([model.recipe_.missing_row_features], columns=TABLE.columns)
    original = medians.copy()
    for rows in (medians, medians.assign(hours=np.nan)):
        np.testing.assert_allclose(
            model.predict_proba(rows), model.predict_proba(medians + 1e-6), atol=0.02
        )
        assert model.score_samples(rows) == pytest.approx(
            model.score_samples(medians + 1e-6), abs=0.02
        )
    assert medians.equals(original)


def test_missing_rows_of_a_mixed_table_form_their_own_cluster():
    rng = np.random.default_rng(1)
    table = TABLE.assign(
        town=rng.choice(["Ely", "Rye", "Bath"], 1200),
        member=rng.choice(["gold", "basic"], 1200),
        opinion=rng.choice(["Agree", "Neutral", "Disagree"], 1200),
        joined=pd.to_datetime(rng.integers(18_000, 19_000, 1200), unit="D"),
    )
    table = table.reindex(range(1210))
    model = fit_model(table, np.r_[Y, [-1] * 10])
    cluster = model.labels_[-1]
    assert np.flatnonzero(model.labels_ == cluster).tolist() == list(range(1200, 1210))
    assert (model.cluster_names_[cluster], model.cluster_titles_[cluster]) == (None, "no data")
    np.testing.assert_array_equal(model.predict(table), model.labels_)
    assert model.is_unfamiliar(table[1200:]).all()


@pytest.mark.parametrize(
    ("width", "convert"), [(20, np.asarray), (20, pd.DataFrame), (200, scipy.sparse.csr_matrix)]
)
def test_new_zero_row_joins_a_discovered_cluster_and_no_named_one(width, convert):
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2], [200, 200, 100])
    X = rng.poisson(rng.choice([0.3, 6], (3, width))[truth]).astype(float)
    model = fit_model(
        convert(X), np.where(np.arange(500) % 10 + truth // 2, -1, truth), n_clusters=3
    )
    zeros = convert(np.zeros((1, width)))
    [probabilities] = model.predict_proba(zeros)
    assert model.cluster_names_[model.predict(zeros)[0]] is None
    assert probabilities.argmax() == model.predict(zeros)[0]
    assert probabilities.max() < 0.4
    assert model.is_unfamiliar(zeros).all()


def test_origin_of_a_narrow_table_is_an_ordinary_row():
    X = np.random.default_rng(0).normal(size=(1200, 2)) + 8 * TRUTH[:, None]
    model = fit_model(X)
    assert model.predict_proba([[0.0, 0.0]])[0, 0] > 0.9
