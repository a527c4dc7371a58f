"""Synthetic support tickets, and small text encoders that need no download."""

import json
from itertools import product

import numpy as np
import polars as pl
from safetensors.numpy import save_file

TEMPLATES_BY_TOPIC = {
    "delivery": [
        "the parcel with my {} is late",
        "the courier lost the parcel with the {}",
        "where is the courier with my {} parcel",
    ],
    "billing": [
        "refund the double charge for my {}",
        "the invoice shows a wrong charge for the {}",
        "I need a refund of the {} invoice",
    ],
    "login": [
        "my password fails so I cannot log in to see the {}",
        "reset the account password for my {}",
        "I cannot log in to the account of the {}",
    ],
}
PRODUCTS = ["lamp", "kettle", "desk", "phone", "chair", "clock", "radio", "tent", "bike", "rug"]


def make_tickets():
    """Return a table of 90 tickets, of which the first 27 have a `topic`, and all true topics."""
    rows = [
        (template.format(product_name), topic)
        for product_name, (topic, templates) in product(PRODUCTS, TEMPLATES_BY_TOPIC.items())
        for template in templates
    ]
    bodies, true_topics = map(list, zip(*rows, strict=True))
    columns = {
        "id": [f"T{index}" for index in range(90)],
        "body": bodies,
        "topic": true_topics[:27] + [None] * 63,
    }
    return pl.DataFrame(columns), np.array(true_topics)


def to_cluster_names(model, clusters):
    return np.array([model.cluster_names_[cluster] for cluster in clusters])


class LetterFrequencyEncoder:
    """A custom encoder that returns letter frequencies, and records the texts that it receives."""

    def __init__(self, alphabet="abcdefghijklmnopqrstuvwxyz"):
        self.alphabet = alphabet
        self.received_texts = []

    def encode(self, texts):
        self.received_texts += texts
        return [[text.count(letter) / len(text) for letter in self.alphabet] for text in texts]


def write_bert(directory, seed=0, pooling="mean_tokens", width=32, n_layers=2):
    """Write a random BERT in sentence-transformers format; return its weights and vocabulary."""
    rng = np.random.default_rng(seed)
    words = [
        "[UNK]",
        *sorted({word for text in make_tickets()[0]["body"] for word in text.split()}),
    ]
    embedding_sizes = {"word": len(words), "position": 16, "token_type": 2}
    weights = {
        f"embeddings.{name}_embeddings.weight": rng.normal(size=(n_rows, width))
        for name, n_rows in embedding_sizes.items()
    }
    dense_shapes = dict.fromkeys(
        ("self.query", "self.key", "self.value", "output.dense"), (width, width)
    )
    dense_shapes = {f"attention.{name}": shape for name, shape in dense_shapes.items()}
    dense_shapes |= {"intermediate.dense": (2 * width, width), "output.dense": (width, 2 * width)}
    layer_norm_blocks = ["embeddings"]
    for layer in (f"encoder.layer.{index}" for index in range(n_layers)):
        layer_norm_blocks += [f"{layer}.attention.output", f"{layer}.output"]
        for name, shape in dense_shapes.items():
            weights[f"{layer}.{name}.weight"] = rng.normal(size=shape) / np.sqrt(shape[1])
            weights[f"{layer}.{name}.bias"] = rng.normal(size=shape[0]) / 3
    for block in layer_norm_blocks:
        weights[f"{block}.LayerNorm.weight"] = rng.uniform(0.5, 1.5, width)
        weights[f"{block}.LayerNorm.bias"] = rng.normal(size=width) / 5
    vocabulary = {word: index for index, word in enumerate(words)}
    files = {
        "config.json": {
            "model_type": "bert",
            "hidden_size": width,
            "num_hidden_layers": n_layers,
            "num_attention_heads": 4,
            "max_position_embeddings": 16,
        },
        "tokenizer.json": {
            "version": "1.0",
            "added_tokens": [],
            "pre_tokenizer": {"type": "WhitespaceSplit"},
            "model": {
                "type": "WordPiece",
                "vocab": vocabulary,
                "unk_token": "[UNK]",
                "continuing_subword_prefix": "##",
                "max_input_chars_per_word": 100,
            },
        },
        "modules.json": [{"type": f"models.{step}"} for step in ("Transformer", "Pooling")],
        "sentence_bert_config.json": {"max_seq_length": 12},
        "1_Pooling/config.json": {f"pooling_mode_{pooling}": True},
    }
    (directory / "1_Pooling").mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (directory / name).write_text(json.dumps(content))
    float32_weights = {name: weight.astype(np.float32) for name, weight in weights.items()}
    save_file(float32_weights, directory / "model.safetensors")
    return weights, vocabulary
