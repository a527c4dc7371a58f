"""Detection of the separator of a delimited file."""

import re
from collections import Counter
from itertools import groupby

_SEPARATORS = "\t;,|"  # In order of preference on a tie, so that 1,5;2,5 has two cells.
QUOTED_CELL = re.compile(r'(?<![^\t;,|\r\n])"(?:[^"]|"")*+(?:"(?![^\t;,|\r\n])|\Z)')
_QUOTED_SYNTAX = str.maketrans(f"{_SEPARATORS}\r\n", "......", '"')
_NUMBER_OR_DATE = re.compile(r"\W{0,4}[0-9][-+0-9.,:/\seETZ]*\W{0,3}")
_MIN_FRACTION = 0.8  # Of the rows, for a cell count or a type to be that of the table.


def detect_separator(head: str, default: str) -> str:
    """Return the separator of a file that starts with `head`.

    For a file of one column, this is a separator that splits no row, preferably `default`.
    """
    unquoted_head = QUOTED_CELL.sub("", head)
    separator = _find_most_regular_separator(unquoted_head)
    if separator is None:
        return default
    masked_head = QUOTED_CELL.sub(lambda cell: cell[0].translate(_QUOTED_SYNTAX), head)
    lines = [line for line in re.split("[\r\n]", masked_head) if line.strip()]
    neighbors = (head[cell.end() : cell.end() + 1] for cell in QUOTED_CELL.finditer(head))
    if not _is_single_column(lines, separator) or separator in neighbors:
        return separator
    unused = (candidate for candidate in default + ",;\t|" if candidate not in unquoted_head)
    return next(unused, default)


def _find_most_regular_separator(unquoted_head: str) -> str | None:
    """Return the frequent separator with the longest run of lines that have an equal count of it.

    The true separator's run includes the header, which lacks the commas or bars inside cells.
    """
    lines, line_counts, longest_runs = unquoted_head.splitlines(), {}, {}
    for separator in _SEPARATORS:
        counts = [line.count(separator) for line in lines]
        line_counts[separator] = sum(map(bool, counts))
        run_lengths = (len(list(run)) for count, run in groupby(counts) if count)
        longest_runs[separator] = max(run_lengths, default=0)
    threshold = 0.7 * max(line_counts.values())
    candidates = [separator for separator in _SEPARATORS if line_counts[separator] > threshold]
    return max(candidates, key=longest_runs.__getitem__, default=None)


def _is_single_column(lines: list[str], separator: str) -> bool:
    """Return True if `separator` is punctuation in the cells of a column named by `lines[0]`.

    The alternative is a table, whose title may be `lines[0]`.
    """
    rows = [line.split(separator) for line in lines if separator in line]
    if not rows or lines[0].startswith(("sep=", "#")):
        return False
    is_minority = len(rows) < len(lines) / 2
    if separator in lines[0]:
        return is_minority and f"{separator} " in lines[0]
    width, row_count = Counter(map(len, rows)).most_common(1)[0]
    is_regular = not is_minority and row_count >= _MIN_FRACTION * len(rows)
    header, *body = rows[next(index for index, row in enumerate(rows) if len(row) == width) :]
    for index, name in enumerate(header):
        cells = [row[index].strip() for row in body if index < len(row)]
        number_count = sum(bool(_NUMBER_OR_DATE.fullmatch(cell)) for cell in cells)
        is_numeric = number_count > _MIN_FRACTION * sum(map(bool, cells))
        has_name = not _NUMBER_OR_DATE.fullmatch(name.strip())
        if is_numeric and (is_regular or (has_name and len(rows) > len(lines) / 5)):
            return False
    # A table of text has regular rows, under short names that are not among its values.
    max_name_words = 2 if header[1].startswith(" ") else 4
    names = set(map(str.strip, header)) - {""}
    return (
        not is_regular
        or bool(re.fullmatch("[a-z_]+", lines[0]))  # An identifier is not a title.
        or any(len(name.split()) > max_name_words for name in names)
        or any(row != header and not names.isdisjoint(map(str.strip, row)) for row in body)
    )
