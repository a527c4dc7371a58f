import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest

import edml
from edml.cli import main
from edml.tables.columns import ColumnRecipe
from texts import make_tickets

TABLE = make_tickets()[0]
# These texts are in no embedding cache.
NEW_TABLE = TABLE.select("id", pl.col("body") + " again")


def test_workers_embed_text_in_parquet_dataset(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in (("old", TABLE), ("new", NEW_TABLE)):
        (tmp_path / name).mkdir()
        for part in range(3):
            table.slice(30 * part, 30).write_parquet(f"{name}/{part}.parquet")
    NEW_TABLE.write_parquet("single.parquet")
    scheduler_option = f"--scheduler {client.scheduler.address}"
    for command in (
        f"cluster old --label topic --text body --no-validate --save m.edml {scheduler_option}",
        f"predict m.edml new -o distributed.csv {scheduler_option}",
    ):
        assert main(command.split()) == 0
    monkeypatch.setenv("EDML_CACHE", "off")
    assert main(["predict", "m.edml", "single.parquet", "-o", "local.csv"]) == 0
    assert pl.read_csv("distributed.csv").equals(pl.read_csv("local.csv"))


@pytest.mark.parametrize("source", ["tfidf", "object"])
def test_dask_frame_with_text_column(client, source):
    class LetterFrequencyEncoder:  # Workers cannot import the tests, so this is pickled by value.
        def encode(self, texts):
            return [[text.count(letter) / len(text) for letter in "aeioupcr"] for text in texts]

    encoder = LetterFrequencyEncoder() if source == "object" else source
    recipe = ColumnRecipe.learn(TABLE.select("body"), encoder=encoder)
    frame = dd.from_pandas(TABLE.to_pandas(), npartitions=3)
    model = edml.GuidedClustering(3, random_state=0)
    model.fit(frame, "topic", recipe=recipe, client=client)
    np.testing.assert_array_equal(client.compute(model.labels_).result(), model.predict(TABLE))
