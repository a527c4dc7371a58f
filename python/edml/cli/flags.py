"""Rewrites the Python parameters in a library message as command-line flags.

The library refers to a parameter in backticks, as `name=` or `name=value`.
"""

import re

_REFERENCE = re.compile(
    r"`(batch|codebook|columns|day_first|decimal|encoder|encoding|header_row|id|ignore|label"
    r"|multi_label|profiles|separator|sheet|text|warm_start)=([^`]*)`"
)
_IRREGULAR_FLAGS = {
    "`columns={new: old}`": "--renamed NEW=OLD",
    "`day_first=True`": "--dates day-first",
    "`day_first=False`": "--dates month-first",
    "`multi_label=True`": "--multi-label",
    "`warm_start=True`": "--start-from",
    "`profiles=False`": "--no-profiles",
}


def translate_parameters(message: str) -> str:
    """Return `message` with each parameter reference replaced by its flag."""
    return _REFERENCE.sub(_format_flag, message)


def _format_flag(reference: re.Match[str]) -> str:
    name, value = reference[1].replace("_", "-"), reference[2].strip("'")
    return _IRREGULAR_FLAGS.get(reference[0], f"--{name} {value}".rstrip())
