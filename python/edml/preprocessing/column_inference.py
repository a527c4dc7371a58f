"""Heuristics that choose a column's encoder, or exclude the column as uninformative."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from ..parsing.normalization import (
    as_text,
    count_variants,
    get_most_frequent_variant,
    group_variants,
    sort_by_frequency,
    to_category_keys,
)
from ..parsing.scales import MAX_SCALE_VARIANTS
from ..parsing.tags import LIST_LITERAL_PATTERN, TAG_SEPARATORS, split_tags
from ..parsing.type_inference import get_column_kind
from ..text.personal_data import EMAIL_CELL_PATTERN, contains_phone_or_card_number
from .drift import summarize_distribution
from .encoders import Encoder, to_numeric_matrix
from .scale_encoder import ScaleEncoder

# Exclusion reasons. Model files store them, and they are compared as strings.
REASON_FREE_TEXT = "free text"
_REASON_ID_OR_NAME = "an id or name"
REASON_HIGH_CARDINALITY = "too many different values"
REASON_LABELS = "the labels"
#: The reasons that mean only that a text column has too many distinct values to be a category.
HIGH_CARDINALITY_REASONS = (REASON_FREE_TEXT, _REASON_ID_OR_NAME, REASON_HIGH_CARDINALITY)

#: For each normalised key, the cell count of each raw variant. The key of missing values is "".
VariantsByKey = dict[str, dict[str, int]]
#: Returns a column's values in all rows. It is called only when the sample is inconclusive.
ColumnLoader = Callable[[], pl.Series]

# A level with this many rows is unlikely to be a typo, and may alone determine their class.
_MIN_LEVEL_ROWS = 3
# Most rows of a categorical column are in levels of this size, unlike those of names or ids.
_MIN_REPEATED_LEVEL_ROWS = 5
# A level with a smaller fraction of the rows is rare. In small tables, it caps the counts above.
_RARE_LEVEL_FRACTION = 0.02
_MAX_LEVELS = 1000
_CHECKED_CELL_COUNT = 20
_MAX_COMMON_LEVELS = 24
# One-hot features are dense, so this bounds rows times levels over the columns with rare levels.
_MAX_ONE_HOT_ELEMENTS = 64_000_000
_MAX_MEAN_WORDS_PER_TAG = 3
_ID_NAME_REGEX = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uuid|guid|zip|zipcode|postcode)$|^id[\W_])|[a-z]I[dD]$"
)
# The names under which pandas and Dask write an unnamed index to Parquet.
_INDEX_NAME_REGEX = re.compile("__index_level_[0-9]+__|__null_dask_index__")
_SERIAL_NAME_REGEX = re.compile(
    r"(?i)(?:^|[\W_])(?:no|nr|num|number|key|code|ref|phone)\.?$|#|^unnamed"
    r"|^(?:index|idx|row|line|serial|column_1)$"
)


def choose_encoder(
    name: str, sample: pl.Series, load_column: ColumnLoader, force: bool
) -> Encoder | str:
    """Return the column's encoder, or the reason to exclude the column.

    Args:
        name: The column's name.
        sample: Its values in a sample of the rows.
        load_column: Returns its values in all rows.
        force: Use the column even if it looks like an id or free text.
    """
    kind = get_column_kind(sample)
    if _INDEX_NAME_REGEX.fullmatch(name) and not force:
        return "an id or row number"
    if isinstance(sample.dtype, pl.List | pl.Array) and kind == "category":
        return _choose_tag_encoder(name, load_column(), ",", force) or REASON_HIGH_CARDINALITY
    if kind == "category":
        may_be_scale = len(count_variants(sample)) <= MAX_SCALE_VARIANTS
        if may_be_scale and (scale_encoder := ScaleEncoder.learn(name, load_column())):
            return scale_encoder
        separator = _detect_tag_separator(sample)
        tag_encoder = separator and _choose_tag_encoder(name, load_column(), separator, force)
        return tag_encoder or _choose_category_encoder(name, sample, load_column, force)
    if isinstance(sample.dtype, pl.List) and sample.list.len().drop_nulls().n_unique() > 1:
        are_codes = split_tags(sample, ",")["tag"].str.contains("^[0-9]+$").all()
        tag_encoder = _choose_tag_encoder(name, load_column(), ",", False) if are_codes else None
        return tag_encoder or "lists of different lengths"
    numbers = _get_complete_rows(name, sample)
    is_mostly_missing = len(numbers) < len(sample) / 2
    if not _has_distinct_rows(numbers):
        numbers = _get_complete_rows(name, load_column())
        if not _has_distinct_rows(numbers):
            return "constant" if len(numbers) else "empty"
    if kind == "number" and not force and np.array_equal(numbers, numbers.round()):
        if _ID_NAME_REGEX.search(name):
            choice = _choose_category_encoder(name, sample, load_column, force)
            return choice if isinstance(choice, Encoder) else "an id"
        if _holds_phone_or_card_numbers(name, sample):
            return "an id"
        if _is_serial_number(name, numbers[:, 0], load_column):
            return "an id or row number"
    if kind == "vector":
        fill_values = numbers.mean(axis=0)
    else:
        median_index = len(numbers) // 2  # The upper median, so that it is an observed value.
        fill_values = np.partition(numbers, median_index, axis=0)[median_index]
    return Encoder(
        name,
        kind,
        fill_values=tuple(fill_values.astype(float).tolist()),
        distribution=summarize_distribution(numbers[:, 0]) if kind == "number" else None,
        is_mostly_missing=is_mostly_missing,
    )


def limit_level_counts(encoders: list[Encoder], n_rows: int) -> list[Encoder]:
    """Drop each encoder's rarest levels as needed to bound the size of the one-hot features."""
    n_columns_with_rare_levels = max(1, sum(encoder.n_rare > 0 for encoder in encoders))
    max_levels = max(
        _MAX_COMMON_LEVELS, _MAX_ONE_HOT_ELEMENTS // n_rows // n_columns_with_rare_levels
    )
    return [
        replace(encoder, levels=encoder.levels[:max_levels], n_rare=encoder.n_rare - excess)
        if (excess := len(encoder.levels) - max_levels) > 0
        else encoder
        for encoder in encoders
    ]


def _get_complete_rows(name: str, values: pl.Series) -> np.ndarray:
    """Return `values` as a matrix, without the rows that have a missing value."""
    if values.null_count() == len(values):
        return np.empty((0, 1))
    numbers = to_numeric_matrix(name, values)
    is_missing = np.isnan(numbers).any(axis=1)
    return numbers[~is_missing] if is_missing.any() else numbers


def _has_distinct_rows(numbers: np.ndarray) -> bool:
    return bool((numbers != numbers[:1]).any())


def _holds_phone_or_card_numbers(name: str, sample: pl.Series) -> bool:
    """Return True if most of the first cells of an integer column are phone or card numbers."""
    integers = sample.cast(pl.Int64, strict=False).drop_nulls().head(_CHECKED_CELL_COUNT)
    matches = [contains_phone_or_card_number(str(integer), name) for integer in integers]
    return 2 * sum(matches) > len(matches)


def _is_serial_number(name: str, sample: np.ndarray, load_column: ColumnLoader) -> bool:
    """Return True if an integer column holds assigned identifiers rather than measurements."""
    unique_fraction = len(np.unique(sample)) / len(sample)
    if unique_fraction < 0.9:
        return False
    if _SERIAL_NAME_REGEX.search(name):
        return True
    numbers = _get_complete_rows(name, load_column())[:, 0].astype(float)
    n_values, range_size = len(numbers), np.ptp(numbers) + 1
    if n_values >= 5 and (np.diff(numbers) == 1).all():
        return True
    # Birthday problem: independent draws from this range would collide, and identifiers do not.
    # The tolerance allows for a few duplicated rows.
    expected_collisions = n_values * (n_values - 1) / (2 * range_size)
    n_collisions = n_values - len(np.unique(numbers))
    return bool(expected_collisions > 8 and n_collisions < expected_collisions / 20)


def _choose_category_encoder(
    name: str, sample: pl.Series, load_column: ColumnLoader, force: bool
) -> Encoder | str:
    """Return a one-hot encoder for the column, or the reason to exclude it."""
    variants = group_variants(count_variants(sample))
    if not force and (sample_counts := _count_nonmissing_keys(variants)):
        n_cells = sum(sample_counts.values())
        n_emails = sum(
            count
            for key, count in sample_counts.items()
            if "@" in key and re.match(EMAIL_CELL_PATTERN, key)
        )
        if n_emails > n_cells / 2:
            return _REASON_ID_OR_NAME
        if len(sample_counts) > max(0.9 * n_cells, 2 * _MAX_LEVELS):  # Avoids loading all rows.
            return _classify_high_cardinality(sample_counts)
    values = load_column()
    n_rows = len(values)
    if n_rows > len(sample):
        variants = group_variants(count_variants(values))
    key_counts = _count_nonmissing_keys(variants)
    n_nonmissing = sum(key_counts.values())
    if len(variants) == 1:
        return "constant" if key_counts else "empty"
    level_counts = _count_levels(name, variants, n_rows, force)
    max_count = max(level_counts.values(), default=0)
    if not force:
        if n_rows > 10 and max_count > n_rows - get_min_level_count(n_rows):
            return "almost constant" if next(iter(level_counts)) else "almost empty"
        if _count_cells_in_repeated_levels(level_counts, n_rows) < n_nonmissing / 2:
            return _classify_high_cardinality(key_counts)
    common_levels = _select_common_levels(level_counts, n_rows, force)
    is_long_tailed = sum(level_counts[level] for level in common_levels if level) < n_nonmissing / 2
    has_dominant_level = max_count > (1 - _RARE_LEVEL_FRACTION) * n_rows
    are_all_rare = (is_long_tailed or has_dominant_level) and not force
    n_rare = len(level_counts) - (0 if are_all_rare else len(common_levels))
    return Encoder(
        name,
        "category",
        levels=tuple(level_counts),
        n_rare=n_rare,
        is_mostly_missing=n_nonmissing < n_rows / 2,
    )


def _detect_tag_separator(sample: pl.Series) -> str | None:
    """Return the separator if the cells are varied combinations of a few tags, else None."""
    if sample.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return None
    cell_counts = count_variants(sample)
    if sample.count() and all(re.match(LIST_LITERAL_PATTERN, cell) for cell in cell_counts):
        return ","
    for separator in TAG_SEPARATORS:
        n_cells_with_separator = sum(n for cell, n in cell_counts.items() if separator in cell)
        if n_cells_with_separator <= sample.count() / 50:
            continue
        texts = as_text(sample).drop_nulls()
        tags = split_tags(texts, separator)
        tags = tags.with_columns(position=pl.int_range(pl.len()).over("row"))
        tags = tags.with_columns(tag=to_category_keys(tags["tag"])).filter(pl.col("tag") != "")
        # Tags occur at varying positions, unlike the parts of "Smith, Ann" or "Oslo, Norway".
        position_counts = tags.group_by("tag").agg(pl.col("position").n_unique())["position"]
        n_unique_tags = len(position_counts)
        n_spaces = tags["tag"].str.count_matches(" ", literal=True).sum()
        if (
            (position_counts > 1).sum() > n_unique_tags / 4
            and n_unique_tags < to_category_keys(texts).n_unique()
            and n_spaces <= (_MAX_MEAN_WORDS_PER_TAG - 1) * len(tags)
            and not tags["tag"].str.contains(EMAIL_CELL_PATTERN).any()
        ):
            return separator
    return None


def _choose_tag_encoder(
    name: str, values: pl.Series, separator: str, force: bool
) -> Encoder | None:
    """Return a multi-hot encoder for the column, or None if too few tags repeat."""
    n_rows = len(values)
    variants = group_variants(count_variants(split_tags(values, separator)["tag"]))
    variants.pop("", None)
    level_counts = _count_levels(name, variants, n_rows, force)
    n_tags = sum(_count_nonmissing_keys(variants).values())
    if len(level_counts) < 2:
        return None
    if not force and _count_cells_in_repeated_levels(level_counts, n_rows) < n_tags / 2:
        return None
    n_rare = len(level_counts) - len(_select_common_levels(level_counts, n_rows, force))
    return Encoder(
        name,
        "tags",
        levels=tuple(level_counts),
        separator=separator,
        n_rare=n_rare,
        is_mostly_missing=n_tags < n_rows / 2,
    )


def _count_nonmissing_keys(variants: VariantsByKey) -> dict[str, int]:
    """Return the cell count of each key other than ""."""
    return {key: sum(counts.values()) for key, counts in variants.items() if key}


def _count_levels(name: str, variants: VariantsByKey, n_rows: int, force: bool) -> dict[str, int]:
    """Return the cell counts of the levels to encode, in descending order.

    Each level is named by its most frequent variant. Model files store the levels, so phone and
    card numbers are omitted, unless `force` is set for a column that consists mostly of them.
    """
    min_count = 1 if force else get_min_level_count(n_rows)
    key_counts = {
        key: total
        for key, counts in variants.items()
        if (total := sum(counts.values())) >= min_count
    }
    kept_keys = sort_by_frequency(key_counts)[:_MAX_LEVELS]
    public_keys = [key for key in kept_keys if not contains_phone_or_card_number(key, name)]
    if not force or 2 * len(public_keys) > len(kept_keys):
        kept_keys = public_keys
    return {key and get_most_frequent_variant(variants[key]): key_counts[key] for key in kept_keys}


def _select_common_levels(level_counts: dict[str, int], n_rows: int, force: bool) -> list[str]:
    min_count = 1 if force else _RARE_LEVEL_FRACTION * n_rows
    levels = [level for level, count in level_counts.items() if count >= min_count]
    return levels[:_MAX_COMMON_LEVELS]


def get_min_level_count(n_rows: int, base_count: int = _MIN_LEVEL_ROWS) -> float:
    """Return `base_count`, reduced for a small table, but to no less than 2."""
    return min(base_count, max(2, _RARE_LEVEL_FRACTION * n_rows))


def _count_cells_in_repeated_levels(level_counts: dict[str, int], n_rows: int) -> int:
    min_count = get_min_level_count(n_rows, _MIN_REPEATED_LEVEL_ROWS)
    return sum(count for level, count in level_counts.items() if level and count >= min_count)


def _classify_high_cardinality(key_counts: dict[str, int]) -> str:
    """Return the exclusion reason for a column with too many distinct values."""
    n_cells = sum(key_counts.values())
    if sum(key.count(" ") * count for key, count in key_counts.items()) >= 2 * n_cells:
        return REASON_FREE_TEXT
    return _REASON_ID_OR_NAME if len(key_counts) > 0.9 * n_cells else REASON_HIGH_CARDINALITY
