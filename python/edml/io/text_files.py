"""Reading of a text file, which may be gzipped, as UTF-8."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path

import webencodings

from .._utils.memory import check_available_memory

_DECODED_BYTES = 1_000_000  # The size of a block for decoding.
# A gzipped file is rejected as a decompression bomb if it exceeds both limits.
_MAX_EXPANDED_BYTES, _MAX_COMPRESSION_RATIO = 500_000_000, 200


def is_gzipped(path: Path) -> bool:
    """Return True if `path` has the extension .gz."""
    return path.suffix.lower() == ".gz"


def get_format_suffix(path: Path) -> str:
    """Return the lower-case extension of `path`, ignoring a final .gz."""
    return (Path(path.stem) if is_gzipped(path) else path).suffix.lower()


def read_as_utf8(path: Path, encoding: str) -> tuple[bytes, bool]:
    """Return the file as UTF-8, and whether it had a byte-order mark or another encoding."""
    text = io.BytesIO()
    try:
        "a".encode(encoding)  # Raises LookupError for a codec that is not a text encoding.
        requested = webencodings.Encoding(codecs.lookup(encoding).name, codecs.lookup(encoding))
        blocks = _iter_byte_blocks(path)
        decoded_blocks, detected = webencodings.iter_decode(blocks, requested, errors="strict")
        text.writelines(map(str.encode, decoded_blocks))
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}; try windows-1252 or utf-16") from None
    except UnicodeDecodeError as error:
        line = text.getvalue().count(b"\n") + error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{path} is not {encoding} text (line {line}). Save it as CSV UTF-8, or give "
            f"its encoding: for Excel's plain CSV, that is usually `encoding='windows-1252'`"
        ) from None
    if (data := text.getvalue()).count(0, 0, 1000) > len(data[:1000]) / 10:
        raise ValueError(
            f"{path} is not {detected.name} text; if it is UTF-16, add `encoding='utf-16'`"
        )
    return data, detected is not requested or detected.name != "utf-8"


def _iter_byte_blocks(path: Path) -> Iterator[bytes]:
    if not is_gzipped(path):
        with path.open("rb") as file:
            yield from iter(lambda: file.read(_DECODED_BYTES), b"")
        return
    max_bytes = max(_MAX_EXPANDED_BYTES, _MAX_COMPRESSION_RATIO * path.stat().st_size)
    try:
        with gzip.open(path) as stream:
            while block := stream.read(_DECODED_BYTES):
                if stream.tell() > max_bytes:
                    raise ValueError(
                        f"{path} expands to more than {max_bytes:,} bytes, the limit for a gzipped "
                        f"file of its size; if you trust it, decompress it first"
                    )
                check_available_memory(stream.tell())
                yield block
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(
            f"{path} is not a valid gzip file ({error}). Copy it again or, if it is not "
            f"compressed, remove .gz from its name"
        ) from None
