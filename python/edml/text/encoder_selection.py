"""Selection of a pretrained encoder's files, prompt and token limit."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path, PurePosixPath
from typing import Any

from .._utils.warnings import warn
from ..exceptions import EdmlWarning
from .encoder_files import (
    CONFIG_FILE,
    ONNX_FILES,
    POOLING_FILE,
    REQUIRED_FILES,
    SAFETENSORS_FILE,
    SENTENCE_TRANSFORMERS_FILES,
    EncoderFiles,
    UnsupportedEncoderError,
    is_contained_path,
    read_settings_file,
)

_TOKENIZER_CONFIG_FILE = "tokenizer_config.json"
_PROMPTS_FILE = "config_sentence_transformers.json"
# E5 models are trained with this prefix, but only their model cards say so.
_E5_PROMPT = "query: "
_E5_NAME_REGEX = re.compile(r"(?!.*instruct)(.*[-_])?e5([-_].*)?", re.IGNORECASE)


@dataclass
class EncoderSource:
    """A directory that contains an encoder. `name` is the encoder's name, for messages."""

    name: str
    directory: Path

    def is_local(self, relative_path: str) -> bool:
        """Return True if the file is in `directory`."""
        return (self.directory / relative_path).is_file()

    def has_file(self, relative_path: str) -> bool:
        """Return True if the file is in `directory`, or `fetch_files` can put it there."""
        return self.is_local(relative_path)

    def fetch_files(self, relative_paths: Sequence[str]) -> None:
        """Ensure that the files are in `directory`."""
        if missing := [path for path in relative_paths if not self.is_local(path)]:
            raise UnsupportedEncoderError(self.name, f"it has no {missing[0]}")

    def read_settings(self, relative_path: str) -> Any:
        """Fetch and parse a JSON file. A missing file gives an empty dict."""
        if self.has_file(relative_path):
            self.fetch_files([relative_path])
        return read_settings_file(self.directory / relative_path)

    def select_files(self, reads_prompt: bool = True) -> EncoderFiles:
        """Fetch the files for a new model, and read its prompt and token limit."""
        settings_files = tuple(filter(self.has_file, SENTENCE_TRANSFORMERS_FILES))
        weights_file = next(filter(self.has_file, self._rank_weights_files(settings_files)), None)
        if weights_file is None:
            raise UnsupportedEncoderError(
                self.name, f"it has no ONNX file, and is not a BERT with {SAFETENSORS_FILE}"
            )
        if missing := [path for path in REQUIRED_FILES if not self.has_file(path)]:
            raise UnsupportedEncoderError(self.name, f"it has no {missing[0]}")
        relative_paths = (*REQUIRED_FILES, *settings_files, weights_file)
        self.fetch_files(relative_paths)
        data_files = self._list_external_data(weights_file) if weights_file in ONNX_FILES else []
        self.fetch_files(data_files)
        files = EncoderFiles(self.name, self.directory, (*relative_paths, *data_files))
        _check_pooling_file(files)
        prompt = self._read_prompt() if reads_prompt else ""
        return replace(files, prompt=prompt, max_tokens=self._read_max_tokens(files))

    def find_unlisted_files(self, digest: str, max_tokens: int) -> EncoderFiles | None:
        """Return the files that have this `digest`, for a model that records no file list."""
        for has_file in (self.is_local, self.has_file):  # Local files first, to avoid a request.
            for relative_paths in self._generate_file_lists(has_file):
                self.fetch_files(relative_paths)
                files = EncoderFiles(self.name, self.directory, relative_paths, "", max_tokens)
                if files.digest == digest:
                    return files
        return None

    def _generate_file_lists(self, has_file: Callable[[str], bool]) -> Iterator[tuple[str, ...]]:
        """Yield each selection that is possible from some subset of the files."""
        if not all(map(has_file, REQUIRED_FILES)):
            return
        settings_files = tuple(filter(has_file, SENTENCE_TRANSFORMERS_FILES))
        for weights_file in filter(has_file, self._rank_weights_files(settings_files)):
            for file_count in range(len(settings_files), -1, -1):
                for subset in combinations(settings_files, file_count):
                    yield (*REQUIRED_FILES, *subset, weights_file)

    def _rank_weights_files(self, settings_files: tuple[str, ...]) -> tuple[str, ...]:
        """Return the weights files that edml can run for this encoder, in order of preference."""
        config = self.read_settings(CONFIG_FILE)
        is_bert = (
            config.get("model_type") == "bert"
            and config.get("hidden_act", "gelu") == "gelu"
            and config.get("position_embedding_type", "absolute") == "absolute"
        )
        if not is_bert:
            return ONNX_FILES
        if settings_files == SENTENCE_TRANSFORMERS_FILES:
            return (SAFETENSORS_FILE, *ONNX_FILES)
        return (*ONNX_FILES, SAFETENSORS_FILE)

    def _list_external_data(self, onnx_file: str) -> list[str]:
        """Return the relative paths of the files in which `onnx_file` stores its tensors."""
        import onnx

        try:
            model = onnx.load(self.directory / onnx_file, load_external_data=False)
        except Exception as error:  # protobuf's DecodeError, or OSError.
            raise UnsupportedEncoderError(self.name, f"its files do not load ({error})") from error
        locations = set(_find_data_locations(model.graph))
        paths = sorted({str(PurePosixPath(onnx_file).parent / location) for location in locations})
        if invalid := [path for path in paths if not is_contained_path(path)]:
            raise UnsupportedEncoderError(
                self.name, f"its external data {invalid[0]} is outside its directory"
            )
        return paths

    def _read_max_tokens(self, files: EncoderFiles) -> int:
        max_length = files.max_sequence_length
        max_length = max_length or self.read_settings(_TOKENIZER_CONFIG_FILE).get(
            "model_max_length"
        )
        if max_length is not None and not (isinstance(max_length, int | float) and max_length >= 1):
            raise UnsupportedEncoderError(self.name, f"its token limit is {max_length!r}")
        return int(min(max_length or files.max_supported_tokens, files.max_supported_tokens))

    def _read_prompt(self) -> str:
        settings = self.read_settings(_PROMPTS_FILE)
        prompt_name, prompts = settings.get("default_prompt_name"), settings.get("prompts")
        if prompt_name is None:
            return _E5_PROMPT if self._is_e5() else ""
        prompt = prompts.get(str(prompt_name)) if isinstance(prompts, dict) else None
        if not isinstance(prompt, str):
            raise UnsupportedEncoderError(
                self.name, f"its default prompt {prompt_name!r} is not defined in {_PROMPTS_FILE}"
            )
        return prompt

    def _is_e5(self) -> bool:
        # The hub's cache stores a repository in models--OWNER--NAME/snapshots/COMMIT.
        is_snapshot = self.directory.parent.name == "snapshots"
        directory = self.directory.parent.parent if is_snapshot else self.directory
        base_model = Path(str(self.read_settings(CONFIG_FILE).get("_name_or_path", "")))
        return any(_E5_NAME_REGEX.fullmatch(path.name) for path in (directory, base_model))


def _check_pooling_file(files: EncoderFiles) -> None:
    """Raise if a declared pooling module has no file; warn if the pooling mode is unspecified."""
    if POOLING_FILE in files.relative_paths:
        return
    if "Pooling" in files.module_types:
        raise UnsupportedEncoderError(files.name, f"it has a Pooling module, but no {POOLING_FILE}")
    warn(
        f"the encoder {files.name} has no {POOLING_FILE}, so mean pooling is assumed; if it was "
        f"trained with another pooling mode, set `encoder=` to a directory that has this file",
        EdmlWarning,
    )


def _find_data_locations(graph: Any) -> Iterator[str]:
    """Yield the external data location of each tensor in an ONNX graph and its subgraphs."""
    tensors = list(graph.initializer)
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        tensors += [attribute.t, *attribute.tensors]
        for subgraph in (attribute.g, *attribute.graphs):
            yield from _find_data_locations(subgraph)
    for tensor in tensors:
        yield from (entry.value for entry in tensor.external_data if entry.key == "location")
