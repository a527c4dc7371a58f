"""scikit-learn interoperability: cloning, pickling, pipelines, searches, refits, array types."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import edml
from edml.fitting.supervision import Supervision
from samples import (
    make_blobs,
    make_learner,
    make_pair_constraints,
    make_partial_labels,
    parametrize_learners,
    run_python,
)

X, TRUTH = make_blobs()
Y = make_partial_labels(TRUTH, 12)


@parametrize_learners
def test_clone_and_pickle_reproduce_the_model(name):
    model = make_learner(name).fit(X, Y)
    assert np.array_equal(clone(model).fit(X, Y).transform(X), model.transform(X))
    assert np.array_equal(
        pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X)
    )


@parametrize_learners
def test_pipeline_forwards_labels_and_constraints(name):
    pipeline = make_pipeline(StandardScaler(), make_learner(name)).set_output(transform="pandas")
    pairs = {f"{name.lower()}__{kind}": rows for kind, rows in make_pair_constraints(TRUTH).items()}
    assert adjusted_rand_score(TRUTH, pipeline.fit_predict(X, Y, **pairs)) > 0.95
    assert pipeline[-1].cluster_names_ == [0, 1, 2]
    assert isinstance(pipeline.transform(X), pd.DataFrame)


@parametrize_learners
def test_parallel_grid_search_accepts_row_aligned_constraints(name):
    pairs = {
        kind: edml.row_aligned(rows, len(X)) for kind, rows in make_pair_constraints(TRUTH).items()
    }
    folds = KFold(2, shuffle=True, random_state=0)
    search = GridSearchCV(
        make_learner(name), {"random_state": [0, 1]}, cv=folds, n_jobs=2, error_score="raise"
    )
    assert adjusted_rand_score(TRUTH, search.fit(X, Y, **pairs).predict(X)) > 0.95


def test_metadata_routing_scores_constraints_without_labels():
    pairs = {
        kind: edml.row_aligned(rows, len(X))
        for kind, rows in make_pair_constraints(TRUTH, 200).items()
    }
    requests = dict.fromkeys(pairs, True)
    with config_context(enable_metadata_routing=True):
        model = edml.DirectedKMeans(3).set_fit_request(**requests).set_score_request(**requests)
        assert cross_validate(model, X, params=pairs, cv=2)["test_score"].min() > 0.95


def test_row_aligned_constraints_are_reindexed_by_slicing():
    pairs = edml.row_aligned([(0, 5), (5, 3), (2, 3)], 6)[[5, 3, 0]]
    groups = edml.row_aligned([[0, 1, 3], [2, 4]], 6)[[5, 3, 0]]
    sliced = Supervision.read(3, must_link=pairs, known_groups=groups)
    assert sliced.must_link.tolist() == [[0, 2], [0, 1]]
    assert [group.tolist() for group in sliced.known_groups] == [[1, 2], []]


@parametrize_learners
def test_refit_discards_the_previous_state(name):
    model = make_learner(name).fit(pd.DataFrame(X, columns=list("abcd")), Y)
    new_rows, truth = make_blobs(90, 6, 4, seed=1)
    model.fit(new_rows, make_partial_labels(truth))
    assert not hasattr(model, "feature_names_in_")
    assert np.array_equal(
        model.metric_, make_learner(name).fit(new_rows, make_partial_labels(truth)).metric_
    )


@parametrize_learners
def test_all_array_layouts_and_dtypes_give_the_same_labels_and_are_not_modified(name):
    integer_valued = np.round(10 * X)
    read_only = integer_valued.copy()
    read_only.flags.writeable = False
    unaligned = np.zeros(len(X), [("pad", "u1"), ("x", "f8", 4)])["x"]
    unaligned[:] = integer_valued
    expected = make_learner(name).fit(integer_valued.copy(), Y).labels_
    for table in (
        read_only,
        unaligned,
        np.asfortranarray(integer_valued),
        np.repeat(integer_valued[::-1], 2, axis=1)[::-1, ::2],
        *(integer_valued.astype(dtype) for dtype in ("i2", "f4", ">f8", object)),
        integer_valued.tolist(),
    ):
        y = Y.copy()
        assert np.array_equal(make_learner(name).fit(table, y).labels_, expected)
        assert np.array_equal(table, integer_valued)
        assert np.array_equal(y, Y)


def test_importing_and_fitting_change_no_global_state():
    run_python("""
        import logging, os, random, signal, warnings
        import numpy as np, pytest, sklearn.metrics, threadpoolctl

        def get_global_state():
            return (dict(os.environ), list(warnings.filters), np.geterr(), random.getstate(),
                    np.random.get_state()[1].tolist(), signal.getsignal(signal.SIGINT),
                    list(logging.root.handlers), sklearn.get_config(), 5e-324 * 2)

        initial_state, pools = get_global_state(), threadpoolctl.threadpool_info()
        from samples import SMALL_BUDGETS, make_blobs, make_learner
        for name in SMALL_BUDGETS:
            make_learner(name, n_jobs=3).fit(*make_blobs())
        assert get_global_state() == initial_state
        assert all(pool in threadpoolctl.threadpool_info() for pool in pools)
    """)


parametrize_estimators = pytest.mark.parametrize(
    "estimator",
    [
        edml.GuidedClustering(random_state=0),
        edml.EDML(max_generations=1, random_state=0),
        edml.KernelEDML(kernel="linear", max_generations=1, random_state=0),
        edml.DirectedKMeans(random_state=0),
        edml.KMeans(3, random_state=0),
        edml.KernelKMeans(3, random_state=0),
        edml.SOM((2, 2)),
    ],
    ids=lambda estimator: type(estimator).__name__,
)


@parametrize_estimators
def test_pipeline_score_is_unchanged_by_metadata_routing(estimator):
    pipeline = make_pipeline(StandardScaler(), clone(estimator)).fit(X, TRUTH)
    expected = pipeline.score(X, TRUTH)
    with config_context(enable_metadata_routing=True):
        assert pipeline.score(X, TRUTH) == expected
        assert np.isfinite(GridSearchCV(pipeline, {}, cv=2).fit(X, TRUTH).best_score_)
        with pytest.raises(ValueError, match="sample_weight"):
            pipeline.score(X, TRUTH, sample_weight=np.ones(len(X)))


@parametrize_estimators
def test_html_representation_computes_no_matrix(estimator, monkeypatch):
    model = clone(estimator).fit(X, Y)
    for name in "compute_metric", "compute_components":
        monkeypatch.setattr(f"edml.fitting.linear_map.{name}", lambda _: pytest.fail("computed"))
    html = model._repr_html_()
    assert type(model).__name__ in html
    if hasattr(model, "_get_fitted_attr_html"):
        assert "stop_reason_" in html
