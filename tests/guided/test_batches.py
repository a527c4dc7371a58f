"""`batch=`: the correction's quality, its prediction rules, storage and errors."""

import pickle

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.metrics import adjusted_rand_score

import edml
from edml import _core
from edml.exceptions import BatchWarning

CLASSES = np.array(["a", "b", "c", "d"], object)
BALANCED = (1, 1, 1, 1)


def make_sites(*proportions, row_count=200, column_count=8, shift=5.0):
    """Return a frame with a `site` for each of `proportions`, and its classes."""
    rng = np.random.default_rng(0)
    centers, frames, truths = 3 * rng.normal(size=(4, column_count)), [], []
    for site, weights in enumerate(proportions):
        classes = rng.choice(4, row_count, p=np.divide(weights, sum(weights)))
        values = centers[classes] + rng.normal(size=(row_count, column_count))
        frame = pd.DataFrame(values + shift * rng.normal(size=column_count)).add_prefix("x")
        frames.append(frame.assign(site=f"site {site}"))
        truths.append(CLASSES[classes])
    return pd.concat(frames, ignore_index=True), np.concatenate(truths)


def label_first_site(table, truth):
    return np.where(table["site"] == "site 0", truth, None)


def fit_sites(table, truth, **parameters):
    model = edml.GuidedClustering(random_state=0, **parameters)
    return model.fit(table, label_first_site(table, truth), batch="site")


def make_cells():
    """Return counts from three donors with a factor for each gene. GENE0 marks class a, etc."""
    rng = np.random.default_rng(0)
    rates = rng.lognormal(-1, 1, 400) * rng.choice([1, 5], (4, 400), p=[0.9, 0.1])
    rates[:, :4] = 0.02 + 12 * np.eye(4)
    classes, donors = rng.integers(0, 4, 600), np.repeat([0, 1, 2], 200)
    counts = rng.poisson(
        rng.lognormal(0, 0.3, (600, 1)) * rates[classes] * rng.lognormal(0, 0.7, (3, 400))[donors]
    )
    obs = pd.DataFrame({"donor": donors}, index=[f"cell {index}" for index in range(600)])
    genes = pd.DataFrame(index=[f"GENE{index}" for index in range(400)])
    return anndata.AnnData(sp.csr_matrix(counts), obs, genes), CLASSES[classes]


@pytest.fixture(scope="module")
def fitted():
    """A model of sites 0 and 1, with the table and classes of sites 0 to 2."""
    table, truth = make_sites(BALANCED, BALANCED, (4, 1, 1, 0))
    return fit_sites(table[:400], truth[:400]), table, truth


@pytest.mark.parametrize(
    "proportions",
    [(BALANCED, BALANCED), ((12, 2, 1, 1), (1, 1, 2, 12)), (BALANCED, (0, 0, 1, 1), (3, 1, 0, 0))],
    ids=["balanced", "skewed", "missing_classes"],
)
def test_one_labeled_batch_names_the_others(proportions):
    table, truth = make_sites(*proportions)
    assert np.mean(fit_sites(table, truth).predict_names(table) == truth) > 0.97


def test_classes_of_one_batch_each_are_not_merged():
    table, truth = make_sites((1, 1, 1, 0), (0, 1, 1, 1))
    names = fit_sites(table, truth).predict_names(table)
    assert np.mean((names == truth)[truth != "d"]) > 0.97
    assert np.mean(names[truth == "d"] == "group 1") > 0.95


@pytest.mark.filterwarnings("ignore::edml.exceptions.NoSupervisionWarning")
def test_batch_does_not_drive_an_unsupervised_fit():
    table, truth = make_sites(BALANCED, BALANCED, BALANCED)
    model = edml.GuidedClustering(random_state=0)
    assert adjusted_rand_score(truth, model.fit_predict(table, batch="site")) > 0.95
    assert adjusted_rand_score(truth, model.fit_predict(table.drop(columns="site"))) < 0.7


@pytest.mark.parametrize("is_sparse", [True, False], ids=["sparse", "dense"])
def test_counts_are_corrected_and_titled_by_genes(is_sparse):
    cells, truth = make_cells()
    cells.X = cells.X if is_sparse else cells.X.toarray()
    y = np.where(cells.obs["donor"] == 0, truth, None)
    model = edml.GuidedClustering(random_state=0).fit(cells, y, batch="donor")
    assert np.mean(model.predict_names(cells) == truth) > 0.97
    assert np.array_equal(model.predict(cells), model.labels_)
    assert model.used_profiles_
    assert all(f"GENE{index}" in model.cluster_titles_[index].split(", ") for index in range(4))
    assert model.components_.shape[1] == len(model.feature_importances_) == 400
    assert model.feature_importances_[:4].min() > np.median(model.feature_importances_)
    validation = model.validate(cells, y, batch="donor")
    assert validation.agreement > 0.95
    assert validation.baseline > 0.9  # It is k-means on the corrected rows.


def test_depth_is_normalized_if_it_differs_between_batches():
    cells, truth = make_cells()
    depths = np.take([1, 1.001, 70.5], cells.obs["donor"])  # As for corrected counts, and reads.
    cells.X = sp.diags(depths) @ cells.X
    y = np.where(cells.obs["donor"] == 0, truth, None)
    model = edml.GuidedClustering(random_state=0).fit(cells, y, batch="donor")
    assert model.used_profiles_
    assert np.mean(model.predict_names(cells) == truth) > 0.97
    assert not model.set_params(profiles=False).fit(cells, y, batch="donor").used_profiles_


def test_fully_labeled_batch_names_another_without_the_batch_argument():
    cells, truth = make_cells()
    y = np.where(cells.obs["donor"] == 0, truth, None)[:400]
    model = edml.GuidedClustering(random_state=0).fit(cells[:400], y)
    assert np.mean(model.predict_names(cells[:400]) == truth[:400]) > 0.95


def test_language_does_not_drive_the_groups_of_texts():
    rng = np.random.default_rng(0)
    topics, languages = rng.normal(size=(4, 120)), 2 * rng.normal(size=(2, 120))

    class MultilingualEncoder:
        def encode(self, texts):
            return np.array([vectors_by_text.get(text, np.ones(120)) for text in texts])

    classes, language = rng.integers(0, 4, 400), np.arange(400) % 2
    texts = [f"message{row}" for row in range(400)]
    vectors = topics[classes] + languages[language] + rng.normal(size=(400, 120))
    vectors_by_text = dict(zip(texts, vectors, strict=True))
    table = pl.DataFrame(
        {"text": [""] * 30 + texts[30:], "language": np.take(["en", "de"], language)}
    )
    y = np.where((language == 0) & (np.arange(400) >= 30), CLASSES[classes], None)
    recipe = edml.ColumnRecipe.learn(table, text="text", encoder=MultilingualEncoder())
    model = edml.GuidedClustering(random_state=0).fit(table, y, batch="language", recipe=recipe)
    names = model.predict_names(table)
    assert np.mean(names[30:] == CLASSES[classes[30:]]) > 0.97
    assert set(names[:30]) == {"group 1"}
    assert np.array_equal(model.predict(table), model.labels_)


@pytest.mark.filterwarnings("error")
def test_batch_column_is_not_a_feature_and_equals_an_array(fitted):
    model, table, truth = fitted
    table, y = table[:400], label_first_site(table, truth)[:400]
    assert model.recipe_.left_out == {"site": "the batch"}
    assert model.feature_importances_[-1] == 0
    other = edml.GuidedClustering(random_state=0)
    assert np.array_equal(other.fit(table, y, batch=table["site"]).predict(table), model.labels_)
    coordinates = other.fit_transform(table.drop(columns="site"), y, batch=list(table["site"]))
    assert np.array_equal(coordinates, model.transform(table))


def test_row_of_a_known_batch_depends_on_no_other_row(fitted):
    model, table, _ = fitted
    assert np.array_equal(model.predict(table[:400]), model.labels_)
    probabilities = model.predict_proba(table)  # With the rows of a new batch.
    for row in range(0, 400, 37):
        assert np.array_equal(model.predict_proba(table[row : row + 1])[0], probabilities[row])


@pytest.mark.filterwarnings("error")
def test_new_batch_is_estimated_from_its_rows_in_any_order(fitted):
    model, table, truth = fitted
    new_rows = table[400:]
    assert np.mean(model.predict_names(new_rows) == truth[400:]) > 0.97
    assert model.is_unfamiliar(new_rows).mean() < 0.2
    assert model.score(new_rows, truth[400:]) > 0.95
    assert np.array_equal(model.transform(new_rows[::-1])[::-1], model.transform(new_rows))
    assert model.is_unfamiliar(new_rows, batch=["site 0"] * 200).mean() > 0.8


def test_unseen_class_of_a_new_batch_is_unfamiliar():
    table, truth = make_sites((1, 1, 1, 0), BALANCED)
    is_unfamiliar = fit_sites(table[:200], truth[:200]).is_unfamiliar(table[200:])
    assert is_unfamiliar[truth[200:] == "d"].mean() > 0.9
    assert is_unfamiliar[truth[200:] != "d"].mean() < 0.2


def test_small_or_missing_batch_gets_no_correction_and_a_warning(fitted):
    model, table, _ = fitted
    rows = table[400:419]
    with pytest.warns(BatchWarning, match="'site 2'.*20 distinct rows"):
        small = model.transform(rows)
    with pytest.warns(BatchWarning, match="missing in 19 rows"):
        assert np.array_equal(model.transform(rows, batch=[None] * 19), small)


def test_batches_match_across_types(fitted):
    _, table, truth = fitted
    numbered = table.assign(site=np.repeat([1, 2, 3], 200))
    model = edml.GuidedClustering(random_state=0)
    model.fit(numbered, label_first_site(table, truth), batch="site")
    for batch in ([3.0], ["3"], pl.Series([3]), pd.Categorical([3]), np.array([b"3"])):
        assert np.array_equal(
            model.transform(table[-1:], batch=batch), model.transform(numbered[-1:])
        )


def test_model_survives_saving_and_pickling(fitted, tmp_path):
    model, table, _ = fitted
    model.save(tmp_path / "sites.edml")
    for copy in (edml.load(tmp_path / "sites.edml"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.predict_proba(table), model.predict_proba(table))


def test_model_file_entries_give_the_documented_correction(fitted):
    model, table, _ = fitted
    core_model = model._get_result().model
    archive, values = core_model.to_archive(), table[200:400].drop(columns="site").to_numpy()
    assert not archive["batch_curve_gain"].any()
    scaled = (values - archive["batch_curve_offset"]) * archive["batch_curve_scale"]
    shifted = scaled.clip(archive["batch_low"], archive["batch_high"]) - archive["batch_shifts"][1]
    metric, centers = archive["batch_metric"], archive["batch_centers"]
    distances = cdist(shifted @ metric, centers @ metric, "sqeuclidean")
    weights = softmax(-archive["batch_inverse_temperature"] * distances, axis=1)
    expected = (shifted - weights @ archive["batch_offsets"][len(centers) :]) @ metric
    context = model._get_result().make_context()
    actual = _core.correct_batches(core_model, values, np.ones(200), context)[0]
    np.testing.assert_allclose(actual, expected, atol=1e-3)


def test_saved_model_discloses_no_small_batch_or_remote_row(tmp_path):
    table, truth = make_sites(BALANCED, BALANCED)
    table.loc[[398, 399], "site"] = ["Ada's home", "Bob's home"]
    table.iloc[[10, 210], :8] += 9 * np.sign(np.random.default_rng(1).normal(size=(2, 8)))
    with pytest.warns(BatchWarning, match="Ada's home"):
        model = fit_sites(table, truth, resolution=0)
    with pytest.warns(BatchWarning):
        assert np.array_equal(model.predict(table), model.labels_)
    model.save(tmp_path / "sites.edml")
    assert b"home" not in (tmp_path / "sites.edml").read_bytes()
    archive = _core.Archive.read(tmp_path / "sites.edml")
    rows = (table.iloc[:, :8] - archive["batch_curve_offset"][0]) * archive["batch_curve_scale"][0]
    shifts, centers = archive["batch_shifts"], archive["batch_centers"]
    assert len(shifts) == 2
    local_means = shifts[:, None] + centers + archive["batch_offsets"].reshape(2, -1, 8)
    reference_means = shifts[:, None] + archive["batch_reference_centers"]
    stored = np.concatenate([local_means, reference_means], axis=1).reshape(-1, 8)
    row_distances = np.sort(cdist(rows, rows), axis=1)[:, 1]
    assert (cdist(rows, stored).min(axis=1) > 0.25 * row_distances).all()


def test_result_is_independent_of_thread_count_and_row_order():
    table, truth = make_sites(BALANCED, (1, 2, 3, 0), BALANCED, row_count=500, column_count=110)
    expected = fit_sites(table[:1000], truth[:1000], n_jobs=1).predict_proba(table)
    model = fit_sites(table[:1000][::-1], truth[:1000][::-1], n_jobs=3)
    assert np.array_equal(model.predict_proba(table), expected)


def test_constant_column_and_copy_of_the_batch_are_ignored():
    table, truth = make_sites(BALANCED, BALANCED)
    X = np.c_[table.drop(columns="site"), np.ones((400, 10)), table["site"] == "site 0"]
    model = edml.GuidedClustering(random_state=0)
    model.fit(X, label_first_site(table, truth), batch=table["site"])
    assert adjusted_rand_score(truth, model.labels_) > 0.95
    assert not model.feature_importances_[8:].any()


def test_warm_start_and_report_use_the_batches(fitted, tmp_path):
    model, table, truth = fitted
    X, y = table.drop(columns="site").to_numpy(), label_first_site(table, truth)
    model = pickle.loads(pickle.dumps(model)).set_params(warm_start=True)
    assert np.array_equal(model.fit(table, y, batch="site").labels_[:400], fitted[0].labels_)
    model = edml.GuidedClustering(random_state=0).fit(X, y, batch=table["site"])
    edml.write_report(tmp_path / "report.html", model, X, y)
    assert (
        model.validate(X, y, batch=table["site"]).message.split(":")[0]
        in (tmp_path / "report.html").read_text()
    )


def test_dask_frame_takes_a_batch_column(fitted):
    dask_frames = pytest.importorskip("dask.dataframe")
    _, table, truth = fitted
    frame = dask_frames.from_pandas(table, npartitions=2)
    model = edml.GuidedClustering(random_state=0)
    model.fit(frame, label_first_site(table, truth), batch="site")
    renamed = frame.rename(columns={"site": "clinic"})
    assert np.mean(model.predict_names(renamed, batch="clinic").compute() == truth) > 0.97
    with pytest.raises(ValueError, match="batch must be a column name"):
        model.predict(frame, batch=table["site"])


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        ("sight", "cannot read the batch.*'sight'"),
        ([0, 1], "batch has 2 rows, but X has 600"),
        (np.zeros((600, 2)), r"1-D array.*\(600, 2\)"),
        (3, "one column name"),
        ([{}] * 600, "one name or number in each row"),
        ("x0", "no batch has the 20 distinct rows"),
        ([None] * 600, "no batch has"),
        (pd.Series(np.zeros(600), np.arange(600)[::-1]), "index of batch is in another order"),
    ],
)
def test_invalid_batch_is_rejected_in_fit(fitted, batch, message):
    _, table, truth = fitted
    with pytest.raises(ValueError, match=message):
        edml.GuidedClustering().fit(table, truth, batch=batch)


def test_missing_or_unsupported_batch_is_rejected(fitted):
    model, table, truth = fitted
    X = table.drop(columns="site")
    with pytest.raises(ValueError, match=r"cannot read the batch.*'site'"):
        model.predict(X)
    with pytest.raises(ValueError, match="X has no named columns"):
        edml.GuidedClustering().fit(X.to_numpy(), truth, batch="site")
    with pytest.raises(ValueError, match="needs each row's batch"):
        edml.GuidedClustering().fit(X, truth, batch=table["site"].to_numpy()).predict(X)
    with pytest.raises(ValueError, match="fitted without `batch=`"):
        edml.GuidedClustering().fit(X, truth).predict(table, batch="site")
    with pytest.raises(ValueError, match="only GuidedClustering takes `batch=`"):
        edml.EDML().fit(table, truth, batch="site")
