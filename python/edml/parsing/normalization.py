"""Normalisation of cell text and column names, so that variants of one value compare equal."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._utils.formatting import format_list
from .arrow_extensions import unwrap_extension
from .missing_values import PLACEHOLDERS

# Units whose meaning depends on case (mW and MW, mm and mM, Mb and MB) are expanded first.
_CASE_SENSITIVE_UNITS = (
    (re.compile(r"([0-9] ?)M(Wh?|VA?|Ah?|Hz|Pa|eV|[JN\u03a9gms])\b"), r"\1mega\2"),
    (re.compile(r"([0-9] ?[mn\u03bc])M\b"), r"\1molar"),
    (re.compile(r"([0-9] ?[kKMGT])b\b"), r"\1bit"),
)
_POSSIBLE_UNIT = re.compile(r"[0-9] ?[MGTKkmn\u03bc]")
_INTEGER = re.compile(r"(-?)([0-9]+)(?:\.0+)?")
_PLACEHOLDER_KEYS = frozenset(PLACEHOLDERS)


def normalize_key(text: str) -> str:
    """Return a comparison key for `text`.

    The key ignores case, spacing, Unicode form, a full stop after a final letter, and the format of
    an integer (7 and 07.0). Case is kept where it changes the meaning of a unit.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u200b", " ").replace("\ufeff", " ")
    text = " ".join(text.replace("\x00", " ").split())
    if _POSSIBLE_UNIT.search(text):
        for pattern, replacement in _CASE_SENSITIVE_UNITS:
            text = pattern.sub(replacement, text)
    text = text.lower()
    if number := _INTEGER.fullmatch(text):
        return number[1] + (number[2].lstrip("0") or "0")
    return text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text


def to_category_key(text: str) -> str:
    """Return `normalize_key(text)`, or "" if `text` is a placeholder for a missing value."""
    key = normalize_key(text)
    return "" if key in _PLACEHOLDER_KEYS else key


def normalize_keys(text: pl.Series) -> pl.Series:
    """Apply `normalize_key` to each cell. Null becomes ""."""
    return _map_distinct(text, normalize_key)


def to_category_keys(values: pl.Series) -> pl.Series:
    """Apply `to_category_key` to each cell. Null becomes ""."""
    return _map_distinct(values, to_category_key)


def as_text(values: pl.Series) -> pl.Series:
    """Cast any column to text. It loses its name, as Polars treats some names as patterns."""
    values = unwrap_extension(values).alias("")
    if values.dtype.is_float():
        return values.cast(pl.String).str.strip_suffix(".0")
    if values.dtype.is_nested() or values.dtype in (pl.Object, pl.Binary, pl.Duration):
        cells = [None if cell is None else str(cell) for cell in values.to_list()]
        return pl.Series(cells, dtype=pl.String)
    return values.cast(pl.String)


def stack_columns(frame: pl.DataFrame) -> pl.Series:
    """Concatenate the columns of `frame` into one series, in column-major order."""
    return pl.concat([column.alias("") for column in frame], rechunk=True)


def count_variants(values: pl.Series) -> dict[str, int]:
    """Return the count of each distinct text, in no fixed order. Null counts as "".

    A category has few variants, so a dict is faster to process than a Polars query is to start.
    """
    variants, counts = _to_non_null_text(values).value_counts(name="n").get_columns()
    return dict(zip(variants.to_list(), counts.to_list(), strict=True))


def factorize_text(values: pl.Series) -> tuple[list[str], NDArray[np.unsignedinteger]]:
    """Return the distinct texts, in no fixed order, and each cell's index into them."""
    text = _to_non_null_text(values)
    distinct = text.value_counts(name="n").to_series()
    return distinct.to_list(), text.cast(pl.Enum(distinct)).to_physical().to_numpy()


def group_variants(
    counts: Mapping[str, int], get_key: Callable[[str], str] = to_category_key
) -> dict[str, dict[str, int]]:
    """Group the result of `count_variants` by the key of each variant."""
    groups: dict[str, dict[str, int]] = {}
    for variant, count in counts.items():
        groups.setdefault(get_key(variant), {})[variant] = count
    return groups


def get_most_frequent_variant(counts: Mapping[str, int]) -> str:
    """Return the most frequent variant, after NFC normalisation and stripping of white space."""
    normalized_counts: dict[str, int] = {}
    for variant, count in counts.items():
        variant = unicodedata.normalize("NFC", variant).strip()
        normalized_counts[variant] = normalized_counts.get(variant, 0) + count
    return sort_by_frequency(normalized_counts)[0]


def sort_by_frequency(counts: Mapping[str, int]) -> list[str]:
    """Return the keys of `counts` by descending count, with ties in lexicographic order."""
    return sorted(counts, key=lambda text: (-counts[text], text))


def find_columns(requested: Iterable[str], names: Sequence[str]) -> list[str]:
    """Return the column of `names` that matches each of `requested`, or raise ValueError.

    A name with no exact match may match one column up to case, spaces and underscores.
    """
    requested = list(requested)
    matches = match_columns(requested, names)
    if missing := [name for name in requested if name not in matches]:
        candidates = [name for name in names if name not in requested]
        similar = difflib.get_close_matches(missing[0], candidates, n=1)
        hint = (
            f"did you mean {similar[0]!r}?"
            if similar
            else f"its columns are {format_list(names, 12)}"
        )
        raise ValueError(f"the table has no column {format_list(missing)}; {hint}")
    return [matches[name] for name in requested]


def match_columns(requested: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Map each of `requested` that has a match, by the rule of `find_columns`, to that match."""
    available, reserved = set(names), set(requested)
    matches = {name: name for name in requested if name in available}
    if unmatched := [name for name in requested if name not in available]:
        names_by_key: dict[str, list[str]] = {}
        for name, key in zip(names, _normalize_column_names(names), strict=True):
            if name not in reserved:
                names_by_key.setdefault(key, []).append(name)
        for name, key in zip(unmatched, _normalize_column_names(unmatched), strict=True):
            if len(candidates := names_by_key.get(key, [])) == 1:
                matches[name] = candidates[0]
    return matches


def _normalize_column_names(names: Sequence[str]) -> list[str]:
    return [re.sub("^'|[ _]", "", normalize_key(name)) for name in names]


def _to_non_null_text(values: pl.Series) -> pl.Series:
    text = as_text(values)
    return text.fill_null("") if text.null_count() else text


def _map_distinct(values: pl.Series, convert: Callable[[str], str]) -> pl.Series:
    """Apply `convert` to each cell, calling it once for each distinct text."""
    distinct, codes = factorize_text(values)
    return pl.Series(list(map(convert, distinct)), dtype=pl.String)[codes]
