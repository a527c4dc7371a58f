"""ONNX Runtime inference. A text's vector is independent of its batch and of the thread count."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

from .cache import Vectors
from .encoder_files import CONFIG_FILE, TOKENIZER_FILE, EncoderFiles
from .onnx_bert import build_bert_graph
from .threads import get_thread_count

TokenIds = NDArray[np.int64]
#: Maps token ids of shape (n_texts, n_tokens) to hidden states of shape (n_texts, n_tokens, width).
ForwardPass = Callable[[TokenIds], Vectors]

_TOKENS_PER_BATCH = 256  # Keeps a batch's activations within one core's cache.


class OnnxRunner:
    """A loaded encoder: its tokeniser, transformer and pooling."""

    def __init__(self, files: EncoderFiles) -> None:
        self._lowercases_input = files.lowercases_input
        self._uses_cls_pooling = files.uses_cls_pooling
        self._files = files
        self._tokenizer = _load_tokenizer(files, truncate=True)
        self._first_pooled_index = 0 if files.pools_prompt else self._count_prompt_tokens()
        is_onnx = files.weights_path.suffix == ".onnx"
        load_model = _load_onnx_model if is_onnx else _load_safetensors_model
        self._forward, self._tokens_per_batch = load_model(files)
        self.width: int = self._encode_batch(np.array([self._tokenizer.encode("a").ids])).shape[1]

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return a unit vector for each text, or zero for a text with no tokens."""
        token_ids = [self._tokenize(self._tokenizer, text) for text in texts]
        rows_by_length = defaultdict(list)  # Batches of equal-length texts need no padding.
        for row, ids in enumerate(token_ids):
            rows_by_length[len(ids)].append(row)
        batches = []
        for length, rows in sorted(rows_by_length.items(), reverse=True):
            batch_size = max(1, self._tokens_per_batch // max(length, 1))
            batches += [rows[i : i + batch_size] for i in range(0, len(rows), batch_size) if length]
        vectors = np.zeros((len(texts), self.width), np.float32)

        def encode_rows(rows: list[int]) -> None:
            vectors[rows] = self._encode_batch(np.array([token_ids[row] for row in rows]))

        with ThreadPoolExecutor(get_thread_count()) as pool:
            list(pool.map(encode_rows, batches))  # KeyboardInterrupt cancels the pending batches.
        return vectors

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        """Return each text's number of tokens before truncation, with prompt and special tokens."""
        return [len(self._tokenize(self._untruncated_tokenizer, text)) for text in texts]

    def _tokenize(self, tokenizer: Any, text: str) -> Any:
        text = self._files.prompt + text
        return tokenizer.encode(text.lower() if self._lowercases_input else text).ids

    def _count_prompt_tokens(self) -> int:
        """Return the number of tokens before the text, as sentence-transformers counts them."""
        prompt = self._files.prompt.strip()
        if not prompt:
            return 0
        token_ids = self._tokenizer.encode(prompt.lower() if self._lowercases_input else prompt).ids
        added_tokens = self._files.read_settings(TOKENIZER_FILE).get("added_tokens", [])
        special_ids = {token["id"] for token in added_tokens if token["special"]}
        return len(token_ids) - (token_ids[-1] in special_ids)

    @cached_property
    def _untruncated_tokenizer(self) -> Any:
        return _load_tokenizer(self._files, truncate=False)

    def _encode_batch(self, token_ids: TokenIds) -> Vectors:
        states = self._forward(token_ids)
        start = min(self._first_pooled_index, states.shape[1] - 1)
        vectors = states[:, 0] if self._uses_cls_pooling else states[:, start:].mean(axis=1)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.float32)


def _load_tokenizer(files: EncoderFiles, truncate: bool) -> Any:
    truncation = {
        "max_length": files.max_tokens,
        "strategy": "LongestFirst",
        "stride": 0,
        "direction": "Right",
    }
    settings = files.read_settings(TOKENIZER_FILE) | {
        "padding": None,
        "truncation": truncation if truncate else None,
    }
    tokenizer: Any = Tokenizer.from_str(json.dumps(settings))
    # tokenizers 1 added compile(). Version 0 stays supported, as sentence-transformers requires it.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def _load_safetensors_model(files: EncoderFiles) -> tuple[ForwardPass, int]:
    """Build a graph from BERT weights; return its forward pass and the tokens per batch."""
    with safe_open(files.weights_path, "numpy") as tensors:
        stored_names = {_normalize_weight_name(name): name for name in tensors.keys()}  # noqa: SIM118

        def load_weight(name: str) -> Vectors:
            return np.asarray(tensors.get_tensor(stored_names.get(name, name)), np.float32)

        graph = build_bert_graph(files.read_settings(CONFIG_FILE), load_weight)
        session = _create_session(graph, fuse_operators=False)
        word_embeddings, position_embeddings, type_embeddings = (
            load_weight(f"embeddings.{name}_embeddings.weight")
            for name in ("word", "position", "token_type")
        )
    position_embeddings = position_embeddings + type_embeddings[0]  # The token type is always 0.

    def compute_hidden_states(token_ids: TokenIds) -> Any:
        embedded = word_embeddings[token_ids] + position_embeddings[: token_ids.shape[1]]
        return session.run(None, {"embedded": embedded})[0]

    return compute_hidden_states, _TOKENS_PER_BATCH


def _normalize_weight_name(name: str) -> str:
    """Remove the prefix of a checkpoint with a task head, and rename TensorFlow's parameters."""
    name = name.removeprefix("bert.").replace("LayerNorm.gamma", "LayerNorm.weight")
    return name.replace("LayerNorm.beta", "LayerNorm.bias")


def _load_onnx_model(files: EncoderFiles) -> tuple[ForwardPass, int]:
    """Load the encoder's ONNX export; return its forward pass and the tokens per batch."""
    session = _create_session(files.weights_path, fuse_operators=True)
    first_position_id = files.first_position_id

    def compute_hidden_states(token_ids: TokenIds) -> Any:
        inputs = {
            "input_ids": token_ids,
            "attention_mask": np.ones_like(token_ids),
            "token_type_ids": np.zeros_like(token_ids),
            "position_ids": np.indices(token_ids.shape, np.int64)[1] + first_position_id,
        }
        return session.run(None, {node.name: inputs[node.name] for node in session.get_inputs()})[0]

    # DynamicQuantizeLinear uses one scale per batch, so each text must be a batch of its own.
    is_batch_dependent = b"DynamicQuantizeLinear" in files.weights_path.read_bytes()
    return compute_hidden_states, 1 if is_batch_dependent else _TOKENS_PER_BATCH


def _create_session(graph: bytes | Path, fuse_operators: bool) -> Any:
    """Load a serialised graph, or a file, against which external data is resolved."""
    # ONNX Runtime sends telemetry unless this variable is set before its first import.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Parallelism across batches scales better.
    options.log_severity_level = 4  # Fatal errors only.
    if not fuse_operators:  # The fused Add + LayerNormalization is four times slower than the pair.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
