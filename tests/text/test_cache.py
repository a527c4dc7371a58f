import os
import signal
import stat
import sys

import numpy as np
import polars as pl
import pytest

from edml.tables.columns import ColumnRecipe
from edml.text.embedders import choose_embedder
from edml.text.onnx_runner import OnnxRunner
from edml.text.threads import use_embedding_threads
from samples import run_python
from texts import make_tickets, write_bert

TABLE = make_tickets()[0].select("body")
TEXTS = TABLE["body"].to_list()


def test_duplicate_texts_are_embedded_once(bert_directory, encoded_texts):
    duplicated = pl.concat([TABLE, TABLE.select(pl.col("body") + " ")])
    recipe = ColumnRecipe.learn(duplicated, text="body", encoder=bert_directory)
    features = recipe.encode(duplicated)
    np.testing.assert_array_equal(features[:90], features[90:])
    np.testing.assert_array_equal(recipe.encode(TABLE.reverse())[::-1], features[:90])
    assert sorted(encoded_texts) == sorted(TEXTS)


def test_cache_persists_in_owner_only_file_without_plaintext(
    bert_directory, tmp_path, encoded_texts
):
    run_python(f"""
        from edml.text.embedders import choose_embedder
        choose_embedder("{bert_directory}").embed({TEXTS})
    """)
    vectors = choose_embedder(bert_directory).embed([*TEXTS, "the lamp"])
    assert encoded_texts == ["the lamp"]
    [cache_file] = (tmp_path / "cache").iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (cache_file, cache_file.parent)] == [
        0o600,
        0o700,
    ]
    assert b"parcel" not in cache_file.read_bytes()
    write_bert(bert_directory, seed=1)
    assert abs(choose_embedder(bert_directory).embed(TEXTS) - vectors[:-1]).max() > 0.1


def test_disabled_cache_writes_no_file_and_still_deduplicates(
    bert_directory, tmp_path, monkeypatch, encoded_texts
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EDML_CACHE", "off")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for _ in range(2):
        choose_embedder(bert_directory).embed(TEXTS)
    assert len(encoded_texts) == len(TEXTS)
    assert list(tmp_path.iterdir()) == [bert_directory]
    monkeypatch.delenv("EDML_CACHE")
    choose_embedder(bert_directory).embed(TEXTS)
    assert list(tmp_path.glob("edml/*.sqlite"))


def test_unusable_cache_warns_and_falls_back(bert_directory, tmp_path, monkeypatch):
    expected = choose_embedder(bert_directory).embed(TEXTS)
    [cache_file] = (tmp_path / "cache").iterdir()
    (tmp_path / cache_file.name).write_bytes(b"not a database" * 100)
    for cache_directory in (tmp_path, cache_file):
        monkeypatch.setenv("EDML_CACHE", str(cache_directory))
        with pytest.warns(UserWarning, match="cannot be used"):
            np.testing.assert_array_equal(choose_embedder(bert_directory).embed(TEXTS), expected)


def test_sigint_stops_embedding_and_keeps_completed_chunks(
    bert_directory, monkeypatch, encoded_texts
):
    embedder, encode_batch, batch_sizes = (
        choose_embedder(bert_directory),
        OnnxRunner._encode_batch,
        [],
    )
    texts = [f"the parcel is late {index:04d}" for index in range(3000)]

    def encode_and_interrupt(runner, token_ids):
        batch_sizes.append(len(token_ids))
        if len(batch_sizes) == 8:
            os.kill(os.getpid(), signal.SIGINT)
        return encode_batch(runner, token_ids)

    monkeypatch.setattr(OnnxRunner, "_encode_batch", encode_and_interrupt)
    with use_embedding_threads(1), pytest.raises(KeyboardInterrupt):
        embedder.embed(texts)
    assert sum(batch_sizes) <= 512
    encoded_texts.clear()
    embedder.embed(texts)
    assert len(encoded_texts) == 3000 - 256


def test_progress_bar_is_shown_only_for_cache_misses(bert_directory, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    for is_first_run in (True, False):
        choose_embedder(bert_directory).embed(TEXTS)
        assert ("Embedding" in capsys.readouterr().err) == is_first_run
