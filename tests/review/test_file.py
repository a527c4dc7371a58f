import json
import shutil
import signal
import sqlite3
import stat
import string
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import edml
from edml.exceptions import DataWarning
from edml.review.editing import edits
from edml.review.storage.database import ReviewFile
from edml.review.storage.packed_matrices import pack_matrix, unpack_matrix
from edml.tables.columns import ColumnRecipe
from samples import run_python

RELEASED = Path(__file__).parent / "released"


@pytest.fixture
def path(review, tmp_path):
    review.save(tmp_path / "a.review")
    return tmp_path / "a.review"


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def test_edits_are_persisted_and_undoable_after_reopening(review, blobs, path):
    snapshots = [review.groups.tolist()]
    for edit in (
        lambda: review.label([103], "b"),
        lambda: review.answer(102, 104),
        lambda: review.add(blobs.sample(np.arange(20) % 5, 1)),
        review.regroup,
    ):
        edit()
        snapshots.append(review.groups.tolist())
        assert edml.Review.open(path).groups.tolist() == snapshots[-1]
    assert [entry.name for entry in path.parent.iterdir()] == ["a.review"]
    for expected in snapshots[-2::-1]:
        edml.Review.open(path).undo()
        assert edml.Review.open(path).groups.tolist() == expected


def test_reopened_review_is_deterministic(review, blobs, path):
    reopened = edml.Review.open(path)
    reopened.save(path.with_name("copy.review"))
    for instance in (review, reopened):
        instance.split("a")
        instance.label([103], "b")
        instance.regroup()
    assert review.groups.tolist() == reopened.groups.tolist()
    assert review.suggest_rows(5).tolist() == reopened.suggest_rows(5).tolist()


def test_concurrent_writers_lose_no_edits(review, path):
    def exclude_rows(rows):
        worker_review = edml.Review.open(path)
        for row in rows:
            worker_review.exclude([row])

    threads = [threading.Thread(target=exclude_rows, args=(range(k, k + 15),)) for k in (100, 200)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert np.isnan(review.confidence).nonzero()[0].tolist() == [*range(100, 115), *range(200, 215)]


def test_edit_is_retried_on_write_conflict(review, path, monkeypatch):
    other, exclude = edml.Review.open(path), edits.exclude

    def exclude_with_conflict(state, rows):
        if len(state.steps) == 1:
            other.label([103], "b")
        return exclude(state, rows)

    monkeypatch.setattr(edits, "exclude", exclude_with_conflict)
    review.exclude([104])
    assert edml.Review.open(path).groups[[103, 104]].tolist() == ["b", None]


def test_undo_rejects_unseen_edit(review, path):
    review.exclude([1])
    edml.Review.open(path).exclude([2])
    with pytest.raises(ValueError, match="another program"):
        review.undo()
    assert review.undo().rows.tolist() == [2]


@pytest.mark.parametrize("replace_file", [shutil.copyfile, Path.replace])
def test_replacement_that_lacks_an_edit_is_rejected_and_loses_no_edit(review, path, replace_file):
    copy_path = shutil.copyfile(path, path.with_name("copy.review"))
    review.exclude([1])
    edml.Review.open(copy_path).exclude([2])
    replace_file(copy_path, path)
    for operation in (review.undo, lambda: review.exclude([3]), lambda: review.groups):
        with pytest.raises(edml.ReviewFileError, match="was replaced"):
            operation()
    with pytest.raises(FileExistsError):
        review.save(path)
    review.save(path.with_name("mine.review"))
    assert edml.Review.open(path).history == ["Excluded row 3"]
    assert edml.Review.open(review.path).history == ["Excluded row 2"]


@pytest.mark.parametrize("edit", [edml.Review.undo, lambda review: review.exclude([2])])
def test_restored_backup_is_detected(review, path, edit):
    review.exclude([1])
    backup = path.read_bytes()
    edit(review)
    path.write_bytes(backup)
    with pytest.raises(edml.ReviewFileError, match="was replaced"):
        review.exclude([3])
    assert path.read_bytes() == backup


def test_replacement_that_continues_the_history_is_adopted(review, path):
    review.exclude([1])
    copy_path = shutil.copyfile(path, path.with_name("copy.review"))
    colleague = edml.Review.open(copy_path)
    colleague.undo()
    colleague.exclude([2])
    copy_path.replace(path)
    review.exclude([3])
    assert review.history == ["Excluded row 3", "Excluded row 4"]


def test_version_1_is_migrated_by_its_first_write(tmp_path):
    path = shutil.copyfile(RELEASED / "1.review", tmp_path / "a.review")
    first, second = edml.Review.open(path), edml.Review.open(path)
    history = first.history
    assert path.read_bytes() == (RELEASED / "1.review").read_bytes()
    first.undo()
    assert run_sql(path, "PRAGMA user_version") == [(2,)]
    assert run_sql(path, "SELECT count(DISTINCT id) FROM steps") == [(len(history),)]
    second.unlock("c")
    assert first.history == edml.Review.open(path).history == [*history[:-1], "Unlocked 'c'"]


def test_failed_write_rolls_back_the_migration(tmp_path, monkeypatch):
    def raise_disk_full(*_):
        raise OSError("the disk is full")

    path = shutil.copyfile(RELEASED / "1.review", tmp_path / "a.review")
    monkeypatch.setattr(ReviewFile, "_insert", raise_disk_full)
    with pytest.raises(OSError, match="is full"):
        edml.Review.open(path).unlock("c")
    assert path.read_bytes() == (RELEASED / "1.review").read_bytes()


def test_saved_file_and_its_journal_are_private(review, tmp_path, monkeypatch):
    insert, modes = ReviewFile._insert, []

    def insert_and_record_modes(file, database, step):
        step_id = insert(file, database, step)
        modes.extend(stat.S_IMODE(entry.stat().st_mode) for entry in tmp_path.iterdir())
        return step_id

    monkeypatch.setattr(ReviewFile, "_insert", insert_and_record_modes)
    review.save(tmp_path / "a.review")
    review.exclude([0])
    assert modes == [0o600] * 3  # The temporary file, and then the file and its journal.


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", ["normal", "counts", "mixed", "sparse"])
def test_packed_matrix_is_lossless(kind, dtype, order):
    rng = np.random.default_rng(0)
    normal, counts = rng.normal(size=(600, 3)), rng.poisson(5, (600, 3))
    counts[-1, -1] = 70_000  # Beyond the rows on which a dtype is tested first.
    indicators = np.eye(20)[rng.integers(20, size=600)]
    blocks = {"normal": [normal], "counts": [counts]}.get(kind, [indicators / 3 - 1, normal])
    expected = np.array(
        np.hstack([*blocks, indicators] if kind == "mixed" else blocks), dtype, order=order
    )
    metadata, arrays = pack_matrix(sparse.csr_array(expected) if kind == "sparse" else expected)
    actual = unpack_matrix(metadata, arrays, arrays.__getitem__)
    actual = actual.toarray(order) if kind == "sparse" else actual
    np.testing.assert_array_equal(actual, expected, strict=True)
    assert actual.strides == expected.strides


def test_indicator_columns_take_little_space(tmp_path):
    rng, kind = np.random.default_rng(0), np.arange(3000) % 3
    levels = [f"L{level}" for level in rng.integers(40, size=3000) * 3 + kind]
    table = pl.DataFrame({"x": 9 * kind + rng.normal(size=3000), "level": levels})
    review = edml.Review(table, np.where(np.arange(3000) < 30, kind, -1))
    review.save(tmp_path / "a.review")
    features = review._state.space.features
    assert features.shape[1] > 100
    assert review.path.stat().st_size < features.nbytes / 10
    np.testing.assert_array_equal(edml.Review.open(review.path)._state.space.features, features)


def test_sigkill_during_write_loses_only_that_edit(review, path):
    process = run_python(
        f"""
        import os, signal
        import numpy as np
        import edml
        from edml.review.storage.database import ReviewFile

        review = edml.Review.open("{path}")
        review.label([103], "b")
        insert = ReviewFile._insert

        def insert_and_kill(file, database, step):
            database.execute("PRAGMA cache_size = 1")  # So that half the edit reaches the disk.
            insert(file, database, step)
            os.kill(os.getpid(), signal.SIGKILL)

        ReviewFile._insert = insert_and_kill
        review.add(np.ones((5000, 8)))
        """,
        check=False,
    )
    assert process.returncode == -signal.SIGKILL
    assert path.with_name("a.review-journal").exists()
    reopened = edml.Review.open(path)
    assert (len(reopened.groups), reopened.groups[103]) == (500, "b")
    reopened.exclude([0])


def test_failed_write_leaves_state_unchanged(review, path, monkeypatch):
    monkeypatch.setattr("edml.review.storage.database._BUSY_TIMEOUT_SECONDS", 0)
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(OSError, match="locked"):
            review.exclude([0])
    assert review.history == []
    path.unlink()
    with pytest.raises(FileNotFoundError):
        review.exclude([0])
    review.save(path)
    review.exclude([0])
    assert edml.Review.open(path).groups[0] is None


def test_save_does_not_overwrite_another_review(review, blobs, path):
    review.exclude([0])
    review.save(path)
    with pytest.raises(FileExistsError, match="may hold edits"):
        edml.Review(blobs.X, blobs.y).save(path)
    assert edml.Review.open(path).groups[0] is None


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 3", "has version 3.*upgrade edml"),
        ("PRAGMA application_id = 0", "not an edml review"),
        ("DROP TABLE parts", "damaged"),
        ("DELETE FROM steps WHERE number = 1", "damaged"),
        ("DELETE FROM steps", "damaged"),
        ("DELETE FROM parts WHERE name = 'model'", "damaged.*lacks its model"),
        ("UPDATE parts SET data = zeroblob(9) WHERE name = 'places'", "damaged.*checksum"),
    ],
)
def test_newer_or_corrupt_file_raises(review, path, statement, message):
    review.exclude([0])
    run_sql(path, statement)
    with pytest.raises(edml.ReviewFileError, match=message):
        edml.Review.open(path)


def test_corrupt_bytes_raise_or_leave_groups_unchanged(review, path):
    review.label([103], "b")
    original, expected, rejected_count = path.read_bytes(), review.groups.tolist(), 0
    cases = [b"", b"a,b\n1,2\n" * 40, original[: len(original) // 2]]
    for offset in np.random.default_rng(0).integers(len(original) - 64, size=60):
        cases.append(original[:offset] + b"\xff" * 64 + original[offset + 64 :])
    for content in cases:
        path.write_bytes(content)
        try:
            assert edml.Review.open(path).groups.tolist() == expected
        except edml.ReviewFileError:
            rejected_count += 1
    assert rejected_count > 30


def test_ignored_columns_are_not_stored(blobs, tmp_path):
    table = pd.DataFrame(blobs.X, columns=list("stuvwxyz")).assign(secret="hush", note="kept")
    review = edml.Review(table, blobs.y, recipe=ColumnRecipe.learn(table, ignore=["secret"]))
    review.save(tmp_path / "a.review")
    review.add(table[:3])
    cells = run_sql(tmp_path / "a.review", "SELECT data FROM parts WHERE name = 'cells'")
    assert [pl.read_parquet(data).columns for [data] in cells] == [[*"stuvwxyz", "note"]] * 2


@pytest.mark.parametrize("file", sorted(RELEASED.glob("*.review")), ids=lambda file: file.name)
def test_released_files_open(file, tmp_path):
    """released/make.py adds a file for each new version. Change none that was released."""
    expected = json.loads(file.with_suffix(".json").read_text())
    (path := tmp_path / file.name).write_bytes(file.read_bytes())
    review = edml.Review.open(path)
    with pytest.warns(DataWarning, match="leaves out 'secret'"):
        review.export(tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv").columns == expected["columns"]
    new_row = pl.DataFrame(expected["new_row"] | {"id": ["new"], "label": ["fresh"]})
    assert review.add(new_row).after.tolist() == ["fresh"]
    assert "secret" not in review._state.space.cells.columns
    review.regroup()
    review.undo()
    review.undo()
    assert review.history == expected["history"]
    for groups in expected["groups"][:0:-1]:
        assert review.groups.tolist() == groups
        review.undo()
    assert review.groups.tolist() == expected["groups"][0]


@pytest.mark.parametrize("kind", ["sparse", "text"])
def test_sparse_and_text_data_round_trip(tmp_path, kind):
    rng, topic = np.random.default_rng(0), np.arange(120) % 3
    counts = rng.poisson(0.02 + np.repeat(np.eye(3), 26, axis=1)[topic])
    X, recipe = sparse.csr_array(counts), None
    if kind == "text":
        words = np.array([a * 3 + b * 2 for a in "xyz" for b in string.ascii_lowercase])
        X = pl.DataFrame({"text": [" ".join(words[row > 0]) for row in counts]})
        recipe = ColumnRecipe.learn(X, text=["text"], encoder="tfidf")
    y = np.where(np.arange(120) < 30, topic, -1)
    edml.Review(X, y, recipe=recipe, n_clusters=3).save(tmp_path / "a.review")
    review = edml.Review.open(tmp_path / "a.review")
    assert review.add(X[:6]).after.tolist() == list("012012")
    review.merge(["0", "1"])
    review.regroup()
    review.export(tmp_path / "r.html")
    assert edml.Review.open(review.path).groups[30:].tolist() == list("002") * 32
    assert review.model.cluster_names_ == ["0", "2"]
    assert all(review.model.cluster_titles_)
