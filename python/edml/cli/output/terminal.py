"""Messages, on standard error."""

import sys

from ..._utils.formatting import remove_control_characters
from ..flags import translate_parameters


def print_stderr(*lines: str) -> None:
    """Print `lines` with Python parameters rewritten as flags and control characters removed."""
    for line in lines:
        print(remove_control_characters(translate_parameters(line)).rstrip(), file=sys.stderr)
