import pytest

from edml.text.onnx_runner import OnnxRunner
from texts import write_bert


@pytest.fixture
def bert_directory(tmp_path, monkeypatch):
    """The directory of a small random BERT. The vector cache starts empty."""
    monkeypatch.setenv("EDML_CACHE", str(tmp_path / "cache"))
    write_bert(tmp_path / "bert")
    return tmp_path / "bert"


@pytest.fixture
def encoded_texts(monkeypatch):
    """A list that records every text passed to `OnnxRunner.encode`."""
    recorded_texts, original_encode = [], OnnxRunner.encode

    def record_and_encode(runner, texts):
        recorded_texts.extend(texts)
        return original_encode(runner, texts)

    monkeypatch.setattr(OnnxRunner, "encode", record_and_encode)
    return recorded_texts
