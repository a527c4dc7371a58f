"""A pretrained encoder's files, and access to their settings."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

CONFIG_FILE = "config.json"
TOKENIZER_FILE = "tokenizer.json"
POOLING_FILE = "1_Pooling/config.json"
SAFETENSORS_FILE = "model.safetensors"
_MODULES_FILE = "modules.json"
_SENTENCE_CONFIG_FILE = "sentence_bert_config.json"
REQUIRED_FILES = (CONFIG_FILE, TOKENIZER_FILE)
SENTENCE_TRANSFORMERS_FILES = (_MODULES_FILE, _SENTENCE_CONFIG_FILE, POOLING_FILE)
ONNX_FILES = tuple(  # In order of preference.
    f"{prefix}{stem}.onnx" for stem in ("model_quantized", "model") for prefix in ("onnx/", "")
)
WEIGHTS_FILES = (SAFETENSORS_FILE, *ONNX_FILES)
_IMPLICIT_MAX_TOKENS = 256
_MAX_TOKENS = 512  # The cost of attention is quadratic in the number of tokens.
# These architectures number their positions from pad_token_id + 1.
_OFFSET_POSITION_MODEL_TYPES = (
    "camembert", "data2vec-text", "ibert", "longformer", "luke", "mpnet", "roberta",
    "roberta-prelayernorm", "xlm-roberta", "xlm-roberta-xl", "xmod",
)  # fmt: skip


class UnsupportedEncoderError(ValueError):
    """edml cannot run the encoder. The arguments are the encoder's name and the reason."""

    def __str__(self) -> str:
        return (
            f"edml cannot run the encoder {self.args[0]}: {self.args[1]}. Compute the "
            "embeddings with sentence-transformers, and pass them or the SentenceTransformer"
        )


def is_contained_path(relative_path: str) -> bool:
    """Return True if `relative_path` stays inside its base directory on every platform."""
    path = PureWindowsPath(relative_path)  # Treats both kinds of slash as separators.
    return bool(path.parts) and not path.anchor and ".." not in path.parts


def read_settings_file(path: Path) -> Any:
    """Parse an encoder's JSON file. A missing file gives an empty list or dict."""
    expected_type = list if path.name == _MODULES_FILE else dict
    try:
        content = json.loads(path.read_bytes()) if path.is_file() else expected_type()
    except ValueError:
        content = None
    if not isinstance(content, expected_type):
        raise ValueError(f"the encoder file {path} is corrupt; download it again")
    return content


@dataclass(frozen=True)
class EncoderFiles:
    """The local files of a pretrained encoder.

    Attributes:
        name: The encoder's name, for messages.
        directory: The directory that contains the files.
        relative_paths: The files that the encoder runs from. No other file is read.
        prompt: The prefix of every text.
        max_tokens: The number of tokens, including the prompt's, at which texts are truncated.
    """

    name: str
    directory: Path
    relative_paths: tuple[str, ...]
    prompt: str = ""
    max_tokens: int = _MAX_TOKENS

    @property
    def weights_path(self) -> Path:
        """The path of the safetensors or ONNX file."""
        return self.directory / next(path for path in self.relative_paths if path in WEIGHTS_FILES)

    @cached_property
    def digest(self) -> str:
        """The SHA-256 digest of all that determines the vectors, independent of `directory`."""
        combined_hash = hashlib.sha256()
        for relative_path in self.relative_paths:
            with (self.directory / relative_path).open("rb") as stream:
                combined_hash.update(hashlib.file_digest(stream, "sha256").digest())
        # A digest of the files alone, as in version 2 recipes, implies no prompt and this limit.
        implicit_max_tokens = min(
            self.max_sequence_length or _IMPLICIT_MAX_TOKENS, self._position_count, _MAX_TOKENS
        )
        if self.prompt or self.max_tokens != implicit_max_tokens:
            combined_hash.update(f"{self.max_tokens} {self.prompt}".encode())
        return combined_hash.hexdigest()

    @property
    def max_sequence_length(self) -> Any:
        """The token limit in the sentence-transformers settings, or None."""
        return self.read_settings(_SENTENCE_CONFIG_FILE).get("max_seq_length")

    @property
    def max_supported_tokens(self) -> int:
        """The upper bound of `max_tokens`."""
        return min(self._position_count - self.first_position_id, _MAX_TOKENS)

    @property
    def _position_count(self) -> int:
        return int(self.read_settings(CONFIG_FILE).get("max_position_embeddings", _MAX_TOKENS))

    @property
    def first_position_id(self) -> int:
        """The position id of a text's first token."""
        config = self.read_settings(CONFIG_FILE)
        has_offset = config.get("model_type") in _OFFSET_POSITION_MODEL_TYPES
        return int(config.get("pad_token_id", 1)) + 1 if has_offset else 0

    @property
    def module_types(self) -> set[str]:
        """The class names of the sentence-transformers modules."""
        try:
            return {item["type"].rpartition(".")[2] for item in self.read_settings(_MODULES_FILE)}
        except (AttributeError, KeyError, TypeError) as error:
            raise UnsupportedEncoderError(self.name, f"its {_MODULES_FILE} is corrupt") from error

    @property
    def pools_prompt(self) -> bool:
        """True if mean pooling includes the prompt's tokens."""
        return bool(self.read_settings(POOLING_FILE).get("include_prompt", True))

    @property
    def lowercases_input(self) -> bool:
        """True if texts are lowercased before tokenisation."""
        return bool(self.read_settings(_SENTENCE_CONFIG_FILE).get("do_lower_case"))

    @property
    def uses_cls_pooling(self) -> bool:
        """True for CLS (first-token) pooling, False for mean pooling."""
        if unsupported := self.module_types - {"Transformer", "Pooling", "Normalize"}:
            raise UnsupportedEncoderError(self.name, f"it has a {min(unsupported)} module")
        pooling = self.read_settings(POOLING_FILE)
        enabled_modes = [
            key for key, enabled in pooling.items() if key.startswith("pooling_mode_") and enabled
        ]
        mode = str(pooling.get("pooling_mode") or "+".join(enabled_modes) or "mean")
        mode = mode.replace("pooling_mode_", "")
        if mode not in ("mean", "mean_tokens", "cls", "cls_token"):
            raise UnsupportedEncoderError(self.name, f"its pooling mode is {mode}, not mean or cls")
        return mode.startswith("cls")

    def read_settings(self, relative_path: str) -> Any:
        """Parse the JSON file at `relative_path`, which is empty unless in `relative_paths`."""
        if relative_path not in self.relative_paths:
            return {}
        return read_settings_file(self.directory / relative_path)
