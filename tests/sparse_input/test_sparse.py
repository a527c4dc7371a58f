"""GuidedClustering on sparse matrices."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import cross_val_score
from sklearn.utils import get_tags

import edml
from edml import _core
from edml.exceptions import TimeLimitWarning
from samples import make_blobs, make_learner, make_pair_constraints, make_partial_labels, run_python

pytestmark = pytest.mark.filterwarnings("ignore::edml.exceptions.NoSupervisionWarning")
METHODS = ("predict", "predict_proba", "transform", "score_samples")


def make_counts(n_rows=300, n_columns=400, n_classes=3, seed=0):
    """Return Poisson counts and classes. Class g is enriched in columns 10 g to 10 g + 9."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(n_rows) % n_classes
    rates = np.where(np.arange(n_columns) // 10 == truth[:, None], 3, 0.1)
    return sp.csr_array(rng.poisson(rates * rng.lognormal(0, 0.4, (n_rows, 1)))), truth


def fit_guided(X, y=None, **parameters):
    return make_learner("GuidedClustering", **{"n_clusters": 3, **parameters}).fit(X, y)


X, TRUTH = make_counts()
Y = make_partial_labels(TRUTH, 10)


@pytest.fixture(scope="module")
def model():
    return fit_guided(X, Y)


def compute_documented_reduction(archive, rows):
    """Follow docs/model-file.md, and return the scaled rows and their components."""
    row_total, column_indices = archive["sparse_row_total"].item(), archive["sparse_places"][0]
    if row_total:
        rows = rows * row_total / np.maximum(rows.sum(axis=1, keepdims=True), 1)
    rows = rows[:, column_indices >= 0]
    scaled = np.sign(rows) * np.log1p(np.abs(rows) * archive["sparse_scale"])
    scores = scaled @ archive["sparse_axes"]
    squared_norms = np.square(scores).sum(axis=1, keepdims=True) + 1e-6
    return scaled, scores / squared_norms ** (archive["sparse_angularity"].item() / 2)


def test_raw_counts_are_normalized_by_row_totals(model):
    assert model.used_profiles_
    assert not fit_guided(X, Y, profiles=False).used_profiles_
    assert (model.labels_ == TRUTH).mean() > 0.97
    new_rows, truth = make_counts(seed=1)
    assert (model.predict(new_rows) == truth).mean() > 0.97
    assert np.array_equal(model.predict(X), model.labels_)
    assert model.score(new_rows, truth) > 0.9


def test_sparse_input_supports_constraints_and_cross_validation():
    constrained_model = make_learner("GuidedClustering", n_clusters=3).fit(
        X, **make_pair_constraints(TRUTH)
    )
    assert adjusted_rand_score(TRUTH, constrained_model.labels_) > 0.9
    assert (
        cross_val_score(make_learner("GuidedClustering", n_clusters=3), X, TRUTH, cv=2).min() > 0.9
    )


def test_titles_and_importances_identify_the_enriched_columns(model):
    for cluster, title in enumerate(model.cluster_titles_):
        assert [int(name[1:]) // 10 for name in title.split(", ")] == [cluster] * 3
    assert set(np.argsort(-model.feature_importances_)[:30]) == set(range(30))
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.components_.shape == (model.transform(X).shape[1], 400)


@pytest.mark.parametrize("signed", [False, True])
def test_archive_reproduces_the_documented_formula_with_principal_axes(signed):
    rows = X.toarray() * (np.resize([1.5, -0.5], 400) if signed else 1)
    fitted = fit_guided(sp.csr_array(rows), Y)
    archive = fitted._result.model.to_archive()
    scaled, reduced = compute_documented_reduction(archive, rows)
    axes = archive["sparse_axes"]
    np.testing.assert_allclose(axes.T @ axes, np.eye(75), atol=1e-4)
    _, singular_values, exact_axes = np.linalg.svd(
        scaled - scaled.mean(axis=0), full_matrices=False
    )
    np.testing.assert_allclose(np.abs(np.diag(exact_axes[:2] @ axes[:, :2])), 1, atol=1e-3)
    assert (scaled @ axes).var(axis=0).sum() > 0.97 * np.square(singular_values[:75]).sum() / len(
        rows
    )

    clipped = np.clip(
        (reduced - archive["curve_offset"]) * archive["curve_scale"],
        archive["low"],
        archive["high"],
    )
    projected = clipped @ archive["projection"].T - archive["centre"]
    projected /= (np.square(projected).sum(axis=1, keepdims=True) + 0.25) ** (
        archive["angularity"].item() / 2
    )
    np.testing.assert_allclose(fitted.transform(sp.csr_array(rows)), projected, atol=1e-3)


def to_noncanonical_csr(matrix):
    """Return an equal CSR matrix with duplicate entries, unsorted indices and explicit zeros."""
    entries = matrix.tocoo()
    rows, columns = np.tile(entries.row, 3), np.r_[entries.col, entries.col, entries.col[::-1]]
    values = np.r_[entries.data - 1, np.ones(entries.nnz, int), np.zeros(entries.nnz, int)]
    order = np.lexsort([np.random.default_rng(0).random(len(rows)), rows])
    return sp.csr_array((values[order], columns[order], 3 * matrix.indptr), matrix.shape)


def to_int64_indices(matrix):
    matrix = matrix.copy()
    matrix.indices, matrix.indptr = matrix.indices.astype("i8"), matrix.indptr.astype("i8")
    return matrix


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize(
    "convert",
    [
        *(getattr(sp, f"{name}_array") for name in ("csc", "coo", "lil", "dok", "bsr", "dia")),
        sp.csr_matrix,
        sp.csc_matrix,
        *(
            lambda X, dtype=dtype: X.astype(dtype)
            for dtype in ("u1", "i2", "i4", "u8", "f4", "f8", "g")
        ),
        to_noncanonical_csr,
        to_int64_indices,
    ],
)
def test_all_formats_and_dtypes_give_the_same_model_and_are_not_modified(model, convert):
    matrix = convert(X)
    original_bytes = pickle.dumps(matrix)
    fitted = fit_guided(matrix, Y)
    assert np.array_equal(fitted.transform(matrix), model.transform(X))
    assert fitted.cluster_titles_ == model.cluster_titles_
    assert pickle.dumps(matrix) == original_bytes


def test_classes_are_recovered_from_a_boolean_matrix():
    assert (fit_guided(X > 0, Y).labels_ == TRUTH).mean() > 0.9


def test_blockwise_reduction_is_independent_of_thread_count():
    rows, truth = make_counts(1500, 500)
    rows = sp.csr_array(rows.toarray() + 0.5)
    serial, parallel = (
        fit_guided(rows, make_partial_labels(truth), n_jobs=n).transform(rows) for n in (1, 3)
    )
    assert np.array_equal(serial, parallel)


@pytest.mark.parametrize("method", METHODS)
def test_sparse_and_dense_rows_give_identical_outputs(model, method):
    for fitted in (model, fit_guided(X.toarray(), Y)):
        apply_model = getattr(fitted, method)
        assert np.array_equal(apply_model(X), apply_model(X.toarray()))
        assert np.array_equal(apply_model(X[100:103]), apply_model(X)[100:103])


def test_narrow_sparse_matrix_is_fitted_as_dense():
    rows, truth = make_blobs()
    rows, y = np.maximum(rows, 0) * [1, 1000, 1, 0.01], make_partial_labels(truth, 10)
    sparse, dense = fit_guided(sp.csr_array(rows), y), fit_guided(rows, y)
    assert np.array_equal(sparse.transform(rows), dense.transform(rows))
    assert sparse.validate(sp.csr_array(rows), y) == dense.validate(rows, y)
    assert sparse.cluster_titles_ == dense.cluster_titles_


def test_fit_is_robust_to_a_large_scale_column_and_an_outlier():
    income = np.random.default_rng(0).lognormal(10, 0.5, (300, 1))
    rows = np.hstack([X.toarray(), income])
    rows[7, 50] = 1e300
    assert (fit_guided(sp.csr_array(rows), Y).labels_ == TRUTH).mean() > 0.95


def test_fit_accepts_zero_and_duplicate_rows():
    rows = sp.vstack([X[[np.argmax(label == TRUTH) for label in range(2)] * 20], 0 * X[:20]])
    truth = np.r_[[0, 1] * 20, [2] * 20]
    assert np.array_equal(fit_guided(rows, make_partial_labels(truth, 2)).labels_, truth)
    assert fit_guided(X[[0] * 20], n_clusters="auto").n_clusters_ == 1


def test_rows_of_an_unseen_class_are_detected_as_novel():
    rows, truth = make_counts(800, n_classes=4)
    training_rows = np.flatnonzero(truth[:600] < 3)
    is_novel = fit_guided(
        rows[training_rows], make_partial_labels(truth[training_rows])
    ).is_unfamiliar(rows[600:])
    assert is_novel[truth[600:] < 3].mean() < 0.15
    assert is_novel[truth[600:] == 3].mean() > 0.5


def test_save_and_pickle_preserve_titles_and_outputs(model, tmp_path):
    model.save(tmp_path / "m")
    for restored in (edml.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        assert restored.cluster_titles_ == model.cluster_titles_
        for method in METHODS:
            assert np.array_equal(getattr(restored, method)(X), getattr(model, method)(X))


def test_model_drops_columns_with_only_two_nonzero_rows():
    rare_columns = sp.csr_array(([1, 1, 1, 1, 1], ([0, 1, 0, 1, 2], [0, 0, 1, 1, 1])), (300, 2))
    archive = fit_guided(sp.hstack([rare_columns, X]), Y)._result.model.to_archive()
    assert archive["sparse_places"][0, :2].tolist() == [-1, 0]


@pytest.mark.parametrize(
    ("entry", "corrupt_entry"),
    [
        ("sparse_places", lambda indices: indices + 1),
        ("sparse_scale", lambda scale: -scale),
        ("sparse_axes", lambda axes: axes[:, 1:]),
        ("sparse_angularity", lambda value: value + 2),
    ],
)
def test_inconsistent_archive_entry_raises_model_file_error(model, entry, corrupt_entry):
    archive = model._result.model.to_archive()
    archive[entry] = corrupt_entry(archive[entry])
    with pytest.raises(edml.ModelFileError, match=entry):
        _core.load_model(archive)


def test_warm_start_preserves_cluster_indices():
    for seed in (1, 2):
        warm_model = fit_guided(X, warm_start=True)
        rows, truth = make_counts(seed=seed)
        cluster_indices = [
            np.bincount(warm_model.labels_[label == TRUTH]).argmax() for label in range(3)
        ]
        assert (warm_model.fit(rows).labels_ == np.take(cluster_indices, truth)).mean() > 0.95


def test_validation_has_a_comparable_baseline_and_detects_shuffled_labels(model):
    validation = model.validate(X, Y)
    assert (validation.verdict, validation.n_held_out, validation.representative) == (
        "no_clear_gain",
        30,
        True,
    )
    assert min(validation.agreement, validation.baseline) > 0.9
    shuffles = [np.random.default_rng(seed).permutation(TRUTH) for seed in range(1, 6)]
    verdicts = [
        model.validate(X, make_partial_labels(shuffled, 30)).verdict for shuffled in shuffles
    ]
    assert verdicts.count("no_signal") >= 3
    assert "helped" not in verdicts


def test_progress_is_reported_and_early_stops_leave_a_fitted_model():
    fractions = []
    make_learner("GuidedClustering").fit(X, Y, progress=fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[0] < fractions[-1] == 1
    with pytest.warns(TimeLimitWarning, match="time limit"):
        timed_out_model = fit_guided(X, Y, time_limit=0)

    def raise_interrupt(_):
        raise KeyboardInterrupt

    interrupted_model = make_learner("GuidedClustering")
    with pytest.raises(KeyboardInterrupt):
        interrupted_model.fit(X, Y, progress=raise_interrupt)
    for fitted in (timed_out_model, interrupted_model):
        assert np.array_equal(fitted.predict(X), fitted.labels_)


def make_corrupt_matrix(attribute, index, value):
    matrix = X.astype(float)
    getattr(matrix, attribute)[index] = value
    return matrix


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (make_corrupt_matrix("data", -1, np.nan), "NaN at row 299, column"),
        (make_corrupt_matrix("data", 0, np.inf), "infinity at row 0, column"),
        (make_corrupt_matrix("indices", 5, 400), "corrupt: row 0 .* column 400"),
        (make_corrupt_matrix("indices", 5, -1), "corrupt: row 0 .* column -1"),
        (make_corrupt_matrix("indptr", 5, X.nnz + 9), "corrupt: row [45]"),
        (make_corrupt_matrix("indptr", -1, X.nnz + 9), "indptr are inconsistent"),
        (X.astype(complex), "real numbers"),
        (X[:0], "0 rows"),
        (sp.coo_array((300, 10**7)), "limit for a sparse table"),
        (sp.coo_array((10**10, 400)), "rows, and the limit"),
    ],
)
def test_invalid_sparse_input_raises_a_descriptive_value_error(model, rows, message):
    for method in (make_learner("GuidedClustering").fit, model.predict):
        with pytest.raises(ValueError, match=message):
            method(rows)


def test_disjoint_rows_and_mismatched_columns_are_rejected(model):
    with pytest.raises(ValueError, match="nothing in common"):
        fit_guided(sp.eye(300), Y)
    with pytest.raises(ValueError, match="has 399 features"):
        model.predict(X[:, 1:])
    with pytest.raises(TypeError, match="fitted on a frame"):
        fit_guided(pd.DataFrame(X.toarray()), Y).predict(X)


@pytest.mark.parametrize(
    "name", ["EDML", "KernelEDML", "DirectedKMeans", "KMeans", "KernelKMeans", "SOM"]
)
def test_other_estimators_reject_sparse_input_before_densifying(name):
    estimator = getattr(edml, name)()
    assert get_tags(edml.GuidedClustering()).input_tags.sparse
    assert not get_tags(estimator).input_tags.sparse
    with pytest.raises(TypeError, match="GuidedClustering takes sparse"):
        estimator.fit(sp.coo_array((10**9, 10**5)))


def test_million_column_matrix_is_not_densified():
    run_python("""
        import numpy as np, scipy.sparse as sp
        from samples import make_learner, make_partial_labels

        rng, truth = np.random.default_rng(0), np.arange(2000) % 2
        columns = np.c_[rng.integers(30, size=(2000, 10)) + 30 * truth[:, None],
                        rng.integers(2**20, size=(2000, 10))]
        X = sp.csr_array((np.ones(40_000), columns.ravel(), 20 * np.arange(2001)), (2000, 2**20))
        y = make_partial_labels(truth, 10)
        model = make_learner("GuidedClustering", n_clusters=2).fit(X, y)
        assert (model.predict(X) == truth).all()
        assert model.validate(X, y).agreement > 0.9
        peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        assert peak < 500_000, peak  # in kB; dense floats would take 8 GB
    """)
