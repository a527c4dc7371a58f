"""The installed package. `.ci/try-wheel` also runs this on the wheel, with no extras."""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

import edml
from samples import make_blobs, make_partial_labels, run_python

TESTS_DIRECTORY = Path(__file__).parent


@pytest.mark.parametrize("first_import", ["edml._core", "sklearn.cluster"])
def test_thread_pool_works_with_scikit_learn_openmp_and_after_fork(first_import):
    inertias = run_python(
        f"""
        import os, signal, {first_import}
        import edml, sklearn.cluster
        from samples import make_blobs

        X, _ = make_blobs(20_000, 8, 5, cluster_std=3)

        def fit_and_print_inertia():
            print(edml.KMeans(5, random_state=0, n_jobs=2).fit(X).inertia_, flush=True)

        fit_and_print_inertia()
        sklearn.cluster.KMeans(5, random_state=0).fit(X)
        fit_and_print_inertia()
        if os.fork() == 0:
            signal.alarm(120)
            fit_and_print_inertia()
            os._exit(0)
        os.wait()
        sklearn.cluster.KMeans(5, random_state=0).fit(X)
        fit_and_print_inertia()
        """,
        OMP_NUM_THREADS="2",
    ).stdout.split()
    assert inertias == 4 * inertias[:1] != []


@pytest.mark.skipif(sys.platform != "linux", reason="it counts threads in /proc")
def test_threadpoolctl_limits_the_first_fit_after_the_import():
    run_python(
        """
        import os
        import edml, sklearn.cluster, threadpoolctl
        from samples import make_blobs

        def fit_and_get_new_threads(**parameters):
            model = edml.KMeans(5, **parameters)
            initial_threads = set(os.listdir("/proc/self/task"))
            model.fit(make_blobs(20_000, 8, 5)[0])
            return set(os.listdir("/proc/self/task")) - initial_threads

        with threadpoolctl.threadpool_limits(1):
            assert not fit_and_get_new_threads()
        assert fit_and_get_new_threads(n_jobs=2)
        """,
        OMP_NUM_THREADS="2",
    )


def test_api_returns_the_exported_types():
    X, truth = make_blobs()
    table, y = pl.DataFrame(X), truth.copy()
    y[0] = (y[0] + 1) % 3
    model = edml.GuidedClustering(3, random_state=0).fit(table, y)
    assert {type(suspect) for suspect in model.suspects_} == {edml.Suspect}
    assert type(model.recipe_) is edml.ColumnRecipe
    assert type(model.validate(table, y)) is edml.Validation
    assert type(edml.Review(table, make_partial_labels(truth)).rename(0, "x")) is edml.Change


def test_every_format_version_has_a_pinned_file(tmp_path):
    def read_model_version(path):
        return int.from_bytes(path.read_bytes()[8:12], "little")

    def read_review_version(path):
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
            return database.execute("PRAGMA user_version").fetchone()[0]

    def get_versions_through(version):
        return set(range(1, version + 1))

    X, truth = make_blobs()
    review = edml.Review(pl.DataFrame(X), make_partial_labels(truth))
    review.save(tmp_path / "new.review")
    review.model.save(tmp_path / "new.edml")

    model_paths = list(TESTS_DIRECTORY.glob("model/released/*/*.edml"))
    assert set(map(read_model_version, model_paths)) == get_versions_through(
        read_model_version(tmp_path / "new.edml")
    )
    review_paths = TESTS_DIRECTORY.glob("review/released/*.review")
    assert set(map(read_review_version, review_paths)) == get_versions_through(
        read_review_version(tmp_path / "new.review")
    )
    recipe_versions = {
        json.loads(path.read_text())["version"] for path in TESTS_DIRECTORY.glob("*/recipe-*.json")
    }
    assert b'"version": 1' in (TESTS_DIRECTORY / "model/released/1/guided.edml").read_bytes()
    assert {1, *recipe_versions} == get_versions_through(review.model.recipe_.to_dict()["version"])
