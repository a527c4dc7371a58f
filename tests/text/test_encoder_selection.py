import hashlib
import json
import shutil
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file, save_file

from edml.exceptions import EdmlWarning
from edml.preprocessing.embedder_serialization import deserialize_embedder, serialize_embedder
from edml.text import embedders, hub
from edml.text.embedders import choose_embedder, choose_equivalent_embedder
from texts import write_bert

TEXT = "the parcel is late"
PROMPTS_FILE = "config_sentence_transformers.json"
PROMPTS = {"prompts": {"topic": "my invoice ", "query": "reset "}, "default_prompt_name": "topic"}
HUB_NAME = "owner/encoder"
WORD_TABLE, POSITION_TABLE = np.random.default_rng(0).normal(size=(2, 99, 8)).astype(np.float32)


def update_settings(path, **settings):
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | settings))


def get_token_ids(directory, text):
    vocabulary = json.loads((directory / "tokenizer.json").read_text())["model"]["vocab"]
    return [vocabulary[word] for word in text.split()]


def normalize(vector):
    return vector / np.linalg.norm(vector)


def reload_embedder(entry):
    embedders._load_verified_runner.cache_clear()
    return deserialize_embedder(json.loads(json.dumps(entry)))


def write_onnx(directory, **save_options):
    """Replace the weights by a graph that adds word and position embeddings."""
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, ["texts", "tokens"])
        for name in ("input_ids", "position_ids")
    ]
    nodes = [
        helper.make_node("Gather", ["word_table", "input_ids"], ["words"]),
        helper.make_node("Gather", ["position_table", "position_ids"], ["positions"]),
        helper.make_node("Add", ["words", "positions"], ["states"]),
    ]
    tables = [
        numpy_helper.from_array(WORD_TABLE, "word_table"),
        numpy_helper.from_array(POSITION_TABLE, "position_table"),
    ]
    output = helper.make_tensor_value_info("states", TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "encoder", inputs, [output], tables)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    (directory / "model.safetensors").unlink()
    (directory / "onnx").mkdir()
    onnx.save(model, str(directory / "onnx/model.onnx"), **save_options)


@pytest.fixture
def mock_hub(bert_directory, tmp_path, monkeypatch):
    """A hub that serves `bert_directory`, with a cache of symbolic links like the client's."""
    repository = tmp_path / "hub/models--owner--encoder"
    state = SimpleNamespace(snapshot=repository / "snapshots" / ("a" * 40), is_online=True)

    def get_model_info(name, **options):
        if not state.is_online:
            raise ConnectionError("offline")
        paths = [str(path.relative_to(bert_directory)) for path in bert_directory.rglob("*.*")]
        return SimpleNamespace(siblings=[SimpleNamespace(rfilename=p, size=1) for p in paths])

    def download_file(name, path, revision=None):
        get_model_info(name)
        link, blob = state.snapshot / path, repository / "blobs" / path.encode().hex()
        for directory in (link.parent, blob.parent):
            directory.mkdir(parents=True, exist_ok=True)
        link.symlink_to(shutil.copy(bert_directory / path, blob))
        return str(link)

    def find_cached_file(name, path, revision):
        return str(state.snapshot / path) if (state.snapshot / path).exists() else None

    monkeypatch.setattr(hub, "model_info", get_model_info)
    monkeypatch.setattr(hub, "hf_hub_download", download_file)
    monkeypatch.setattr(hub, "try_to_load_from_cache", find_cached_file)
    monkeypatch.setenv("EDML_CACHE", "off")
    embedders._load_verified_runner.cache_clear()
    return state


@pytest.mark.parametrize(
    ("max_seq_length", "model_max_length", "expected"),
    [(12, 5, 12), (None, 5, 5), (None, 1e30, 16), (None, None, 16)],
)
def test_token_limit_follows_settings(bert_directory, max_seq_length, model_max_length, expected):
    update_settings(bert_directory / "sentence_bert_config.json", max_seq_length=max_seq_length)
    update_settings(bert_directory / "tokenizer_config.json", model_max_length=model_max_length)
    embedder = choose_embedder(bert_directory)
    assert embedder.max_tokens == expected
    shorter, exact, longer = embedder.embed(["the " * (expected + n) for n in (-1, 0, 1)])
    np.testing.assert_array_equal(exact, longer)
    assert not np.array_equal(shorter, exact)


def test_default_prompt_is_prepended_counted_and_cached_separately(bert_directory):
    plain, expected = choose_embedder(bert_directory).embed([TEXT, f"my invoice {TEXT}"])
    update_settings(bert_directory / PROMPTS_FILE, prompts=PROMPTS["prompts"])
    np.testing.assert_array_equal(choose_embedder(bert_directory).embed([TEXT])[0], plain)
    update_settings(bert_directory / PROMPTS_FILE, **PROMPTS)
    embedder = choose_embedder(bert_directory)
    np.testing.assert_array_equal(embedder.embed([TEXT])[0], expected)
    assert embedder.count_tokens([TEXT]) == [6]
    update_settings(bert_directory / PROMPTS_FILE, default_prompt_name="other")
    with pytest.raises(ValueError, match="default prompt 'other' is not defined"):
        choose_embedder(bert_directory)


@pytest.mark.parametrize(
    ("name", "prompt"),
    [
        ("e5-small-v2", "query: "),
        ("multilingual-e5-base", "query: "),
        ("models--intfloat--e5-large/snapshots/abc", "query: "),
        ("multilingual-e5-large-instruct", ""),
        ("e5-small/base5", ""),
    ],
)
def test_e5_prompt_is_recorded_and_survives_a_move(bert_directory, tmp_path, name, prompt):
    embedder = choose_embedder(shutil.copytree(bert_directory, tmp_path / name))
    recorded = reload_embedder(serialize_embedder(embedder))
    assert choose_equivalent_embedder(recorded, bert_directory).prompt == prompt


def test_pooling_can_exclude_the_prompt(bert_directory):
    write_onnx(bert_directory)
    update_settings(bert_directory / PROMPTS_FILE, **PROMPTS)
    update_settings(bert_directory / "1_Pooling/config.json", include_prompt=False)
    states = WORD_TABLE[get_token_ids(bert_directory, TEXT)] + POSITION_TABLE[2:6]
    [vector] = choose_embedder(bert_directory).embed([TEXT])
    np.testing.assert_allclose(vector, normalize(states.mean(0)), atol=1e-6)


def test_legacy_weight_names_give_the_same_vectors(bert_directory, tmp_path):
    write_bert(tmp_path / "legacy")
    weights = {
        f"bert.{name}".replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): value
        for name, value in load_file(bert_directory / "model.safetensors").items()
    }
    save_file(weights, tmp_path / "legacy/model.safetensors")
    np.testing.assert_array_equal(
        choose_embedder(tmp_path / "legacy").embed([TEXT]),
        choose_embedder(bert_directory).embed([TEXT]),
    )


@pytest.mark.parametrize(("model_type", "offset"), [("bert", 0), ("xlm-roberta", 2), ("mpnet", 2)])
def test_onnx_with_position_ids_and_external_data(bert_directory, mock_hub, model_type, offset):
    write_onnx(bert_directory, save_as_external_data=True, location="tensors.bin")
    update_settings(bert_directory / "config.json", model_type=model_type, pad_token_id=1)
    update_settings(bert_directory / "sentence_bert_config.json", max_seq_length=99)
    states = WORD_TABLE[get_token_ids(bert_directory, TEXT)] + POSITION_TABLE[offset : offset + 4]
    embedder = choose_embedder(HUB_NAME)
    np.testing.assert_allclose(embedder.embed([TEXT])[0], normalize(states.mean(0)), atol=1e-6)
    assert (embedder.max_tokens, embedder.files[-1]) == (16 - offset, "onnx/tensors.bin")
    (bert_directory / "onnx/tensors.bin").unlink()
    with pytest.raises(ValueError, match=r"it has no onnx/tensors\.bin"):
        choose_embedder(bert_directory)


def test_unspecified_pooling_mode_warns(bert_directory):
    expected = choose_embedder(bert_directory).embed([TEXT])
    for path in ("modules.json", "1_Pooling/config.json"):
        (bert_directory / path).unlink()
    with pytest.warns(EdmlWarning, match="no 1_Pooling/config.json, so mean pooling is assumed"):
        np.testing.assert_array_equal(choose_embedder(bert_directory).embed([TEXT]), expected)


def test_incomplete_cache_is_completed_or_reported(bert_directory, mock_hub):
    update_settings(bert_directory / PROMPTS_FILE, **PROMPTS)
    expected = choose_embedder(HUB_NAME)
    (mock_hub.snapshot / PROMPTS_FILE).unlink()
    assert choose_embedder(HUB_NAME) == expected
    (mock_hub.snapshot / PROMPTS_FILE).unlink()
    mock_hub.is_online = False
    with pytest.raises(OSError, match="cannot download"):
        choose_embedder(HUB_NAME)
    next(mock_hub.snapshot.parents[1].glob(".edml-files-*")).unlink()
    with pytest.warns(EdmlWarning, match=f"runs without {PROMPTS_FILE}"):
        choose_embedder(HUB_NAME)


@pytest.mark.parametrize("records_files", [True, False])
def test_saved_model_ignores_files_that_are_added_later(bert_directory, mock_hub, records_files):
    write_onnx(bert_directory)
    for path in ("modules.json", "1_Pooling/config.json"):
        (bert_directory / path).unlink()
    with pytest.warns(EdmlWarning, match="mean pooling"):
        embedder = choose_embedder(HUB_NAME)
    entry = serialize_embedder(embedder)
    if not records_files:  # A version 2 recipe.
        contents = [(bert_directory / path).read_bytes() for path in entry.pop("files")]
        file_digests = b"".join(hashlib.sha256(content).digest() for content in contents)
        entry["digest"] = hashlib.sha256(file_digests).hexdigest()
        del entry["prompt"]
    write_bert(bert_directory, pooling="cls_token")
    update_settings(bert_directory / PROMPTS_FILE, **PROMPTS)
    shutil.copytree(bert_directory, mock_hub.snapshot, dirs_exist_ok=True)
    mock_hub.is_online = False
    states = WORD_TABLE[get_token_ids(bert_directory, TEXT)] + POSITION_TABLE[:4]
    recorded = reload_embedder(entry)
    for loaded in (recorded, choose_equivalent_embedder(recorded, bert_directory)):
        np.testing.assert_allclose(
            loaded._compute_vectors([TEXT])[0], normalize(states.mean(0)), atol=1e-6
        )


@pytest.mark.parametrize(
    "corruption",
    [{"files": []}, {"files": ["model.onnx", "../x"]}, {"files": ["model.onnx", 1]}, {"prompt": 1}],
)
def test_corrupt_entry_is_rejected(bert_directory, corruption):
    with pytest.raises(ValueError, match="corrupt"):
        deserialize_embedder(serialize_embedder(choose_embedder(bert_directory)) | corruption)
