"""Formatting of values for messages. Importing this does not load Polars."""

import re
from collections.abc import Iterable

# An unterminated bidirectional override in one cell would reverse all the text after it.
_BIDI_CONTROLS = re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_TERMINAL_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def remove_control_characters(text: str) -> str:
    """Remove bidirectional controls, and replace other control characters with spaces."""
    return _TERMINAL_CONTROLS.sub(" ", _BIDI_CONTROLS.sub("", text))


def format_list(values: Iterable[object], max_items: int = 5) -> str:
    """Return the first `max_items` values, quoted, followed by the count of any others."""
    texts = [str(value) for value in values]
    quoted = ", ".join(repr(truncate_text(value)) for value in texts[:max_items])
    return quoted if len(texts) <= max_items else f"{quoted} and {len(texts) - max_items:,} more"


def truncate_text(text: str, max_length: int = 60) -> str:
    """Return `text` truncated to `max_length` characters, including a final ellipsis."""
    return text if len(text) <= max_length else text[: max_length - 3] + "..."


def format_count(count: int, noun: str) -> str:
    """Return "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
