"""Each warning has a category in `edml.exceptions`, by which callers can filter it."""

import warnings

import numpy as np
import polars as pl
import pytest

import edml
from edml import exceptions
from edml.text.cache import VectorCache
from samples import (
    make_blobs,
    make_learner,
    make_partial_labels,
    parametrize_learners,
    parametrize_time_limited_learners,
)

X, TRUTH = make_blobs()
Y = make_partial_labels(TRUTH)
CATEGORIES = [value for value in vars(exceptions).values() if isinstance(value, type)]


def assert_single_warning(caught_warnings, category):
    """Assert that there is one warning, of exactly `category`, attributed to this file."""
    assert [(item.category, item.filename) for item in caught_warnings] == [(category, __file__)]


@pytest.mark.parametrize("category", CATEGORIES)
def test_category_subclasses_user_warning(category):
    assert issubclass(category, exceptions.EdmlWarning)
    assert issubclass(category, UserWarning)


@parametrize_learners
def test_valid_fit_and_save_do_not_warn(name, tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("error", exceptions.EdmlWarning)
        make_learner(name).fit(X, Y).save(tmp_path / "model")


def test_excluded_column_issues_data_warning():
    table = pl.DataFrame(X).with_columns(empty=pl.lit(None, pl.String))
    with pytest.warns(exceptions.DataWarning, match="empty") as caught_warnings:
        make_learner("GuidedClustering").fit(table, Y)
    assert_single_warning(caught_warnings, exceptions.DataWarning)


@pytest.mark.parametrize(
    ("label", "message"), [(-1, "both missing values and -1"), ("?", "counts as a class")]
)
def test_ambiguous_label_issues_label_warning(label, message):
    y = np.array(["a", "b", "c", None])[Y]
    y[-1] = label
    with pytest.warns(exceptions.LabelWarning, match=message) as caught_warnings:
        make_learner("GuidedClustering").fit(X, y)
    assert_single_warning(caught_warnings, exceptions.LabelWarning)


@parametrize_learners
def test_unsupervised_fit_issues_no_supervision_warning(name):
    with pytest.warns(exceptions.NoSupervisionWarning, match=name) as caught_warnings:
        make_learner(name, n_clusters=3).fit(X)
    assert_single_warning(caught_warnings, exceptions.NoSupervisionWarning)


@parametrize_time_limited_learners
def test_expired_time_limit_issues_time_limit_warning(name):
    with pytest.warns(exceptions.TimeLimitWarning, match="time limit") as caught_warnings:
        make_learner(name, time_limit=0).fit(X, Y)
    assert_single_warning(caught_warnings, exceptions.TimeLimitWarning)


def test_corrupt_cache_issues_cache_warning(tmp_path):
    path = tmp_path / "cache.sqlite"
    path.write_bytes(b"not a database" * 100)
    with pytest.warns(exceptions.CacheWarning) as caught_warnings:
        VectorCache(path).store_vectors(["text"], np.ones((1, 2), np.float32))
    assert_single_warning(caught_warnings, exceptions.CacheWarning)


def test_saving_training_rows_issues_privacy_warning(tmp_path):
    model = edml.KernelKMeans(3, random_state=0).fit(X)
    with pytest.warns(exceptions.PrivacyWarning) as caught_warnings:
        model.save(tmp_path / "model")
    assert_single_warning(caught_warnings, exceptions.PrivacyWarning)
