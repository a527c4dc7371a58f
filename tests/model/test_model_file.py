import pickle
import signal
import struct
import warnings
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import edml
from edml.cli import main
from edml.exceptions import PrivacyWarning
from samples import (
    SMALL_BUDGETS,
    make_blobs,
    make_learner,
    make_partial_labels,
    parametrize_learners,
    run_python,
)

X, TRUTH = make_blobs(n_columns=12, cluster_std=2)
LABELS = [None if label < 0 else ["α", "b", "c"][label] for label in make_partial_labels(TRUTH)]  # noqa: RUF001
ESTIMATORS = [
    *map(make_learner, SMALL_BUDGETS),
    make_learner("EDML", structure="som", som_shape=(3, 3)),
    make_learner("KernelEDML", kernel="rbf"),
    make_learner("KernelEDML", kernel="linear"),
    make_learner("KernelEDML", kernel="poly", n_landmarks=20),
    edml.KMeans(3, init=X[:3]),
    edml.KernelKMeans(3),
    edml.SOM((2, 3)),
]


@pytest.fixture
def model_path(tmp_path):
    path = tmp_path / "model.edml"
    make_learner("EDML").fit(X, LABELS).save(path)
    return path


def get_fitted_attribute_names(model):
    """Return the fitted attributes' names. They are descriptors, so `vars` omits them."""
    names = (name for name in dir(model) if name.endswith("_") and not name.startswith("_"))
    return [name for name in names if hasattr(model, name)]


def append_checksum(body):
    return body + struct.pack("<I", zlib.crc32(body))


@pytest.mark.filterwarnings("ignore::edml.exceptions.PrivacyWarning")
@pytest.mark.parametrize("model", ESTIMATORS, ids=lambda model: type(model).__name__)
def test_save_and_load_preserve_parameters_attributes_and_predictions(model, tmp_path):
    table = pd.DataFrame(X).add_prefix("column ")
    model.fit(table, LABELS).save(tmp_path / "model")
    loaded = edml.load(tmp_path / "model")
    assert type(loaded) is type(model)
    np.testing.assert_equal(loaded.get_params(), model.get_params())
    attributes = get_fitted_attribute_names(model)
    assert "labels_" in attributes
    assert get_fitted_attribute_names(loaded) == attributes
    for name in attributes:
        np.testing.assert_equal(getattr(loaded, name), getattr(model, name), name)
    for method in ("predict", "predict_proba", "transform"):
        if hasattr(model, method):
            assert np.array_equal(
                getattr(loaded, method)(table + 1), getattr(model, method)(table + 1)
            )
    loaded.save(tmp_path / "resaved")
    assert np.array_equal(edml.load(tmp_path / "resaved").predict(table), model.labels_)


@parametrize_learners
def test_assigned_cluster_names_and_titles_are_saved(name, tmp_path):
    model = make_learner(name, n_clusters=3).fit(X, LABELS)
    names, titles = ["x", None, "z"], ["first", "second", ""]
    model.cluster_names_, model.cluster_titles_ = names, titles
    model.save(tmp_path / "model")
    loaded = edml.load(tmp_path / "model")
    assert (loaded.cluster_names_, loaded.cluster_titles_) == (names, titles)


@pytest.mark.filterwarnings("ignore::edml.exceptions.PrivacyWarning")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda model: type(model).__name__)
def test_parameters_set_after_fit_are_saved(estimator, tmp_path):
    model = clone(estimator).fit(X, LABELS).set_params(n_jobs=3)
    model.save(tmp_path / "model")
    loaded = edml.load(tmp_path / "model")
    assert loaded.n_jobs == 3
    np.testing.assert_equal(loaded.get_params(), model.get_params())
    assert np.array_equal(loaded.predict(X), model.labels_)


def test_callable_and_generator_parameters_are_not_serialized(tmp_path):
    model = make_learner("EDML", index=lambda *_: 0.5, random_state=np.random.default_rng(0))
    model.fit(X, LABELS).save(tmp_path / "model")
    loaded = edml.load(tmp_path / "model")
    assert (loaded.index, loaded.random_state) == ("custom", None)
    assert np.array_equal(loaded.predict(X), model.labels_)


def test_checksum_is_the_documented_crc32(model_path):
    assert append_checksum(model_path.read_bytes()[:-4]) == model_path.read_bytes()


def test_truncation_or_bit_flip_raises_model_file_error(model_path):
    valid_bytes = model_path.read_bytes()
    for offset in [*range(40), *range(40, len(valid_bytes), 97), len(valid_bytes) - 1]:
        for corrupt_bytes in (
            valid_bytes[:offset],
            valid_bytes[:offset] + bytes([valid_bytes[offset] ^ 1]) + valid_bytes[offset + 1 :],
        ):
            model_path.write_bytes(corrupt_bytes)
            with pytest.raises(edml.ModelFileError):
                edml.load(model_path)


def test_load_error_identifies_the_kind_of_invalid_file(model_path):
    valid_bytes = model_path.read_bytes()[:-4]
    oversized_entry = b"EDMLMODL" + struct.pack("<IIcBQQ", 1, 1, b"x", 4, 2**40, 2**30)
    for content, message in (
        (pickle.dumps({}), "not an edml model"),
        (
            append_checksum(valid_bytes[:8] + struct.pack("<I", 4) + valid_bytes[12:]),
            "version 4.*upgrade",
        ),
        (append_checksum(oversized_entry), "truncated or was altered"),
        (append_checksum(valid_bytes.replace(b"centres", b"centers")), "entry 'centres'"),
        (append_checksum(valid_bytes.replace(b'"labels_"', b'"predict"')), "Python metadata"),
    ):
        model_path.write_bytes(content)
        with pytest.raises(edml.ModelFileError, match=message):
            edml.load(model_path)
    with pytest.raises(FileNotFoundError, match="missing"):
        edml.load(model_path.with_name("missing"))


@pytest.mark.parametrize("killed", [False, True])
def test_failed_or_killed_save_preserves_the_previous_file(model_path, killed):
    previous_bytes = model_path.read_bytes()
    # A write beyond RLIMIT_FSIZE raises SIGXFSZ or, if that is ignored, fails as on a full disk.
    process = run_python(
        f"""
        import resource, signal
        from samples import make_blobs, make_learner

        model = make_learner("DirectedKMeans").fit(*make_blobs())
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if {killed} else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
        model.save({str(model_path)!r})
        """,
        check=False,
    )
    assert model_path.read_bytes() == previous_bytes
    if killed:
        assert process.returncode == -signal.SIGXFSZ
    else:
        assert "OSError" in process.stderr
        assert list(model_path.parent.iterdir()) == [model_path]


def test_save_follows_symlinks_and_preserves_permissions(model_path):
    model_path.chmod(0o600)
    model_path.with_name("link").symlink_to(model_path)
    edml.KMeans(2).fit(X).save(model_path.with_name("link"))
    assert isinstance(edml.load(model_path), edml.KMeans)
    assert model_path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("model", ESTIMATORS, ids=lambda model: type(model).__name__)
def test_save_warns_only_if_the_model_contains_training_rows(model, tmp_path):
    model.fit(X, LABELS)
    contains_rows = getattr(model, "kernel_", getattr(model, "kernel", "linear")) != "linear"
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always")
        model.save(tmp_path / "model")
    assert [warning.category for warning in caught_warnings] == [PrivacyWarning] * contains_rows
    assert all("holds rows of the table" in str(warning.message) for warning in caught_warnings)


def test_saving_a_version_1_guided_model_warns_about_training_rows(tmp_path):
    model = edml.load(Path(__file__).parent / "released" / "1" / "guided.edml")
    with pytest.warns(PrivacyWarning, match="holds rows of the table"):
        model.save(tmp_path / "model")


def test_command_line_warns_when_saving_training_rows(tmp_path, capsys):
    truth = np.arange(200) % 2  # Concentric classes, which need a non-linear kernel.
    points = np.random.default_rng(0).normal(size=(200, 8)) * (1 + 4 * truth[:, None])
    pd.DataFrame(points).add_prefix("x").assign(y=truth).to_csv(tmp_path / "t.csv", index=False)
    command = f"cluster {tmp_path}/t.csv --label y --no-validate --save {tmp_path}/m"
    assert main([*command.split(), "--method", "kernel"]) == 0
    assert "edml: warning: this KernelEDML model holds rows" in capsys.readouterr().err
