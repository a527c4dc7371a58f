import json

import joblib
import numpy as np
import pytest
from scipy.special import erf, softmax
from threadpoolctl import threadpool_limits

from edml.text.embedders import choose_embedder
from edml.text.encoder_selection import EncoderSource
from edml.text.hub import HubSnapshot
from edml.text.onnx_runner import OnnxRunner
from edml.text.threads import get_thread_count, use_embedding_threads
from samples import run_python
from texts import make_tickets, write_bert

TEXTS = make_tickets()[0]["body"].to_list()
ONNX_EXPORT = "Xenova/all-MiniLM-L6-v2"
IGNORE_MISSING_POOLING = pytest.mark.filterwarnings("ignore:.*mean pooling is assumed")


def compute_reference_states(weights, token_ids, n_layers=2, n_heads=4):
    """Return BERT's last hidden states (Devlin et al., 2019), in double precision."""

    def apply_dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def apply_layer_norm(x, block):
        z = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return z * weights[f"{block}.LayerNorm.weight"] + weights[f"{block}.LayerNorm.bias"]

    indices = {"word": token_ids, "position": range(len(token_ids)), "token_type": [0]}
    x = sum(weights[f"embeddings.{name}_embeddings.weight"][rows] for name, rows in indices.items())
    x = apply_layer_norm(x, "embeddings")
    for layer in (f"encoder.layer.{index}" for index in range(n_layers)):
        projections = (
            apply_dense(x, f"{layer}.attention.self.{name}") for name in ("query", "key", "value")
        )
        heads = zip(*(np.hsplit(projection, n_heads) for projection in projections), strict=True)
        attention = np.hstack([softmax(q @ k.T / q.shape[1] ** 0.5, 1) @ v for q, k, v in heads])
        block = f"{layer}.attention.output"
        x = apply_layer_norm(x + apply_dense(attention, f"{block}.dense"), block)
        intermediate = apply_dense(x, f"{layer}.intermediate.dense")
        intermediate *= (1 + erf(intermediate / 2**0.5)) / 2  # GELU
        block = f"{layer}.output"
        x = apply_layer_norm(x + apply_dense(intermediate, f"{block}.dense"), block)
    return x


@pytest.mark.parametrize("pooling", ["mean_tokens", "cls_token"])
def test_graph_matches_reference_bert(tmp_path, pooling):
    weights, vocabulary = write_bert(tmp_path, pooling=pooling)
    texts = [*TEXTS, " ".join(TEXTS)]
    vectors = OnnxRunner(EncoderSource("", tmp_path).select_files()).encode(texts)
    for text, vector in zip(texts, vectors, strict=True):
        states = compute_reference_states(weights, [vocabulary[word] for word in text.split()[:12]])
        expected = states[0] if pooling == "cls_token" else states.mean(0)
        assert np.linalg.norm(vector - expected / np.linalg.norm(expected)) < 0.04


@IGNORE_MISSING_POOLING
def test_default_encoder_matches_its_onnx_export():
    default_vectors, export_vectors = (
        choose_embedder(name).embed(TEXTS) for name in (None, ONNX_EXPORT)
    )
    assert (default_vectors * export_vectors).sum(axis=1).min() > 0.97
    assert (default_vectors * np.roll(export_vectors, 3, axis=0)).sum(axis=1).max() < 0.8


@IGNORE_MISSING_POOLING
@pytest.mark.parametrize("name", [None, ONNX_EXPORT])
def test_vectors_are_independent_of_batch_and_thread_count(name):
    embedder = choose_embedder(name)
    runner = OnnxRunner(HubSnapshot(embedder.name, embedder.revision).select_files())
    with use_embedding_threads(3):
        batched = runner.encode(TEXTS)
    with use_embedding_threads(1):
        unbatched = np.vstack([runner.encode([text]) for text in TEXTS[::9]])
    np.testing.assert_array_equal(batched[::9], unbatched)


def test_thread_count_follows_n_jobs_then_threadpoolctl():
    with threadpool_limits(1):
        assert get_thread_count() == 1
        with use_embedding_threads(3):
            assert get_thread_count() == 3


def test_thread_count_follows_omp_num_threads():
    code = "from edml.text.threads import get_thread_count; print(get_thread_count())"
    assert run_python(code, OMP_NUM_THREADS="1").stdout == "1\n"


@pytest.mark.parametrize(("n_jobs", "expected"), [(3, 3), (-1, 8), (-2, 7), (-20, 1)])
def test_thread_count_ignores_the_joblib_backend(n_jobs, expected, monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    with joblib.parallel_config("sequential"), use_embedding_threads(n_jobs):
        assert get_thread_count() == expected


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", {"model_type": "mpnet"}, "no ONNX file.*SentenceTransformer"),
        ("config.json", {"model_type": "bert"}, "its files do not load"),
        ("config.json", [], "config.json is corrupt"),
        ("modules.json", [{"type": "my_package.Dense"}], "it has a Dense module"),
        ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}, "pooling mode is max_tokens"),
        ("model.safetensors", "truncated", "its files do not load"),
        ("1_Pooling/config.json", None, "a Pooling module, but no 1_Pooling/config.json"),
        ("tokenizer.json", None, "it has no tokenizer.json"),
    ],
)
def test_unsupported_encoder_directories_are_rejected(bert_directory, file, content, message):
    (bert_directory / file).unlink()
    if content is not None:
        (bert_directory / file).write_text(json.dumps(content))
    with pytest.raises(ValueError, match=message):
        choose_embedder(bert_directory)


def test_download_prints_notice_and_second_run_works_offline(tmp_path):
    code = f"""
        import warnings
        from edml.text.embedders import choose_embedder
        warnings.filterwarnings("ignore", ".*mean pooling is assumed")
        embedder = choose_embedder("{ONNX_EXPORT}")
        print(embedder.revision, embedder.embed(["a late parcel"]).shape)
    """
    environment = {"HF_HUB_CACHE": str(tmp_path), "EDML_CACHE": "off"}
    offline_run = run_python(code, check=False, HF_HUB_OFFLINE="1", **environment)
    assert f"cannot download the encoder {ONNX_EXPORT}" in offline_run.stderr
    assert "a directory that contains it, or use `encoder='tfidf'`" in offline_run.stderr
    first_run = run_python(code, **environment)
    assert f"Downloading the text encoder {ONNX_EXPORT} (its weights" in first_run.stderr
    assert "none of your text leaves this machine" in first_run.stderr
    assert [path.name for path in tmp_path.rglob("*.onnx")] == ["model_quantized.onnx"]
    second_run = run_python(code, HF_HUB_OFFLINE="1", **environment)
    assert (second_run.stdout, second_run.stderr) == (first_run.stdout, "")
    assert second_run.stdout[40:] == " (1, 384)\n"


def test_local_encoder_uses_no_network_and_disables_telemetry(bert_directory):
    run_python(f"""
        import os, sys
        from edml.text.embedders import choose_embedder

        os.environ.pop("ORT_DISABLE_TELEMETRY", None)

        def check_audit_event(event, arguments):
            assert event not in ("socket.connect", "socket.getaddrinfo")
            if event == "import" and arguments[0] == "onnxruntime":
                assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"

        assert "onnxruntime" not in sys.modules
        sys.addaudithook(check_audit_event)
        choose_embedder("{bert_directory}").embed(["the parcel"])
        assert "onnxruntime" in sys.modules and "torch" not in sys.modules
    """)
