"""Models that earlier releases saved. Never change or regenerate them: add new files instead."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import edml

RELEASED_DIRECTORY = Path(__file__).parent / "released"
MODEL_PATHS = sorted(RELEASED_DIRECTORY.glob("*/*.edml"))


def read_expectations(path):
    """Return the test rows and expected outputs for the model file `path`.

    They are in a JSON file of the same stem, or else in that of the model's format version.
    """
    json_path = path.with_suffix(".json")
    if not json_path.exists():
        json_path = path.parent.with_suffix(".json")
    return json.loads(json_path.read_text())


def test_every_estimator_class_has_a_pinned_model():
    assert len({type(edml.load(path)) for path in MODEL_PATHS}) == 7


@pytest.mark.parametrize("path", MODEL_PATHS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_pinned_model_reproduces_its_outputs_and_attributes(path):
    expectations = read_expectations(path)
    expected, model = expectations["models"][path.stem], edml.load(path)
    rows = pl.DataFrame(expectations["rows"]).select(model.feature_names_in_)
    assert model.predict(rows).tolist() == expected["predict"]
    for method in expected["methods"]:
        actual = getattr(model, method)(rows)
        np.testing.assert_allclose(actual, expected["methods"][method], rtol=1e-4, atol=1e-4)
    for name, value in expected["attributes"].items():
        np.testing.assert_equal(getattr(model, name), value, name)
    assert expected["parameters"].items() <= json.loads(json.dumps(model.get_params())).items()
    if "suspects" in expected:
        suspects = [[item.kind, list(item.rows), item.given] for item in model.suspects_[:3]]
        assert suspects == expected["suspects"]


def test_suspects_stored_as_records_are_loaded(tmp_path):
    path = RELEASED_DIRECTORY / "2" / "guided-suspect-records.edml"
    assert b'{"record": "Suspect", "fields": {"dict": {' in path.read_bytes()
    records = read_expectations(path)["models"][path.stem]["suspect_records"]
    expected = [edml.Suspect(**record | {"rows": tuple(record["rows"])}) for record in records]
    assert {suspect.kind for suspect in expected} == {"label", "must_link", "cannot_link"}
    model = edml.load(path)
    assert model.suspects_ == expected
    model.save(tmp_path / "resaved.edml")
    assert edml.load(tmp_path / "resaved.edml").suspects_ == expected
