"""Download of pretrained encoders from the Hugging Face hub into its local cache."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from huggingface_hub import hf_hub_download, model_info, try_to_load_from_cache

from .._utils.formatting import remove_control_characters
from .._utils.warnings import warn
from ..exceptions import EdmlWarning
from .encoder_files import CONFIG_FILE, EncoderFiles, UnsupportedEncoderError
from .encoder_selection import EncoderSource

_REQUEST_TIMEOUT_SECONDS = 20


class HubSnapshot(EncoderSource):
    """One commit of a hub repository. The name of `directory` is the commit hash.

    The cache may hold any subset of the files, so only the hub's listing shows that one is absent.
    No network request is made if the requested files and that listing are cached.
    """

    def __init__(self, name: str, revision: str) -> None:
        self.name = name
        self._is_announced = False
        self._listing_error: OSError | None = None
        self._unverified_files: list[str] = []
        with self._translate_errors():
            config_path = try_to_load_from_cache(name, CONFIG_FILE, revision=revision)
            if not isinstance(config_path, str):
                model_info(
                    name, revision=revision, timeout=_REQUEST_TIMEOUT_SECONDS
                )  # Fails early.
                config_path = self._download_file(CONFIG_FILE, revision)
        super().__init__(name, Path(config_path).parent)

    def has_file(self, relative_path: str) -> bool:  # noqa: D102
        if self.is_local(relative_path) or relative_path in self._file_sizes:
            return True
        if self._listing_error:
            self._unverified_files.append(relative_path)
        return False

    def fetch_files(self, relative_paths: Sequence[str]) -> None:  # noqa: D102
        missing = [path for path in relative_paths if not self.is_local(path)]
        if megabytes := round(sum(self._file_sizes.get(path, 0) for path in missing) / 1e6):
            self._announce_download()
            _print_notice(f"The files take {megabytes:,} MB.")
        if missing and self._listing_error:
            raise self._listing_error
        with self._translate_errors():
            for path in filter(self.has_file, missing):
                self._download_file(path, self.directory.name)
        super().fetch_files(relative_paths)

    def select_files(self, reads_prompt: bool = True) -> EncoderFiles:  # noqa: D102
        try:
            files = super().select_files(reads_prompt)
        except UnsupportedEncoderError as error:
            if self._listing_error:
                raise self._listing_error from error
            raise
        if self._unverified_files:
            warn(
                f"the Hugging Face hub cannot be reached, so the encoder {self.name} runs without "
                f"{', '.join(self._unverified_files)}, which the cache lacks; if the repository "
                f"has such a file, a fit with network access can give other vectors",
                EdmlWarning,
            )
        return files

    def find_unlisted_files(self, digest: str, max_tokens: int) -> EncoderFiles | None:  # noqa: D102
        files = super().find_unlisted_files(digest, max_tokens)
        if files is None and self._listing_error:
            raise self._listing_error
        return files

    @cached_property
    def _file_sizes(self) -> dict[str, int]:
        """The size of each file of the commit. Empty, with `_listing_error` set, if unavailable."""
        commit = self.directory.name
        listing_path = self.directory.parents[1] / f".edml-files-{commit}.json"
        with suppress(OSError, ValueError, AttributeError, TypeError):  # Missing or corrupt.
            return {path: int(size) for path, size in json.loads(listing_path.read_bytes()).items()}
        try:
            with self._translate_errors():
                metadata = model_info(
                    self.name,
                    revision=commit,
                    files_metadata=True,
                    timeout=_REQUEST_TIMEOUT_SECONDS,
                )
        except OSError as error:
            self._listing_error = error
            return {}
        file_sizes = {file.rfilename: file.size or 0 for file in metadata.siblings or []}
        with suppress(OSError):  # The cache may be read-only.
            listing_path.write_text(json.dumps(file_sizes))
        return file_sizes

    def _download_file(self, relative_path: str, revision: str) -> str:
        self._announce_download()
        return hf_hub_download(self.name, relative_path, revision=revision)

    def _announce_download(self) -> None:
        if not self._is_announced:
            self._is_announced = True
            _print_notice(
                f"Downloading the text encoder {self.name} (its weights, tokenizer and settings) "
                f"from the Hugging Face hub, once. It runs here: none of your text leaves this "
                f"machine."
            )

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # The client propagates the exceptions of its HTTP library.
            reason = " ".join(str(error).split()[:40]) or type(error).__name__
            raise OSError(
                f"cannot download the encoder {self.name} from the Hugging Face hub ({reason}). "
                f"Check the name and the network, set `encoder=` to a directory that contains it, "
                f"or use `encoder='tfidf'`, which needs no download"
            ) from error


def _print_notice(message: str) -> None:
    print(remove_control_characters(message), file=sys.stderr)
