"""Parsing of formatted numbers, such as 1.5, 1,5, 1 234,50, (12), $5 and 7 kg."""

import unicodedata

import polars as pl

from .normalization import normalize_keys

_GROUP_SEPARATOR_PATTERN = "[ '\u2019]"
# For each decimal mark, the valid digit strings. With ".", Indian grouping (1,23,456) is valid too.
_DIGITS_PATTERNS = {
    mark: (
        rf"^(?:[0-9]*|[1-9][0-9]{{0,2}}(?:{groups}|(?:{_GROUP_SEPARATOR_PATTERN}[0-9]{{3}})+))"
        rf"(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]+)?$"
    )
    for mark, groups in ((".", "(?:,[0-9]{2})*(?:,[0-9]{3})+"), (",", r"(?:\.[0-9]{3})+"))
}
CURRENCY_PATTERN = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF"
_QUANTITY_PATTERN = (
    rf"^(?P<before>[-+(]?) ?(?P<currency>{CURRENCY_PATTERN})? ?(?P<sign>[-(]?)"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,]|{_GROUP_SEPARATOR_PATTERN}[0-9])*(?:[eE][-+]?[0-9]+)?)"
    r"(?P<after>[-)]?) ?(?P<unit>[\p{L}\p{Sc}%\u00b0][\p{L}/]{0,6}[23]?)?\)?$"
)


def infer_decimal_mark(text: pl.Series) -> str | None:
    """Return the majority decimal mark among the unambiguous cells, or None if there are none."""
    digits = _split_quantities(text)["digits"]
    valid_with_point, valid_with_comma = (
        digits.str.contains(_DIGITS_PATTERNS[mark]) for mark in ".,"
    )
    point_count, comma_count = (
        (valid_with_point & ~valid_with_comma).sum(),
        (valid_with_comma & ~valid_with_point).sum(),
    )
    if point_count == comma_count == 0:
        return None
    return "." if point_count >= comma_count else ","


def find_ambiguous_cell(text: pl.Series) -> str | None:
    """Return a cell such as 1,234 whose value depends on the decimal mark, if there is one."""
    ambiguous = text.filter(
        _split_quantities(text)["digits"].str.contains(r"^[1-9][0-9]{0,2}[.,][0-9]{3}$")
    )
    return str(ambiguous[0]) if len(ambiguous) else None


def parse_simple_numbers(text: pl.Expr, mark: str) -> pl.Expr:
    """Parse the cells that hold only digits, a sign, the decimal `mark` and an exponent."""
    if mark == ",":
        has_point = text.str.contains(".", literal=True)
        text = pl.when(~has_point).then(text.str.replace(",", ".", literal=True))
    return text.cast(pl.Float64, strict=False)


def parse_numbers(text: pl.Series, mark: str) -> pl.Series:
    """Return the values from `parse_quantities`, without the unit."""
    return parse_quantities(text, mark)[0]


def parse_quantities(text: pl.Series, mark: str) -> tuple[pl.Series, str]:
    """Parse `text` as floats, with null for other cells. Also return their unit, or "".

    The decimal `mark` applies only to cells that are valid with either mark. A cell whose unit is
    not the column's most frequent becomes null, so that 5 kg is never compared with 300 g.
    """
    numbers = pl.select(parse_simple_numbers(pl.lit(text), mark)).to_series()
    if numbers.null_count() == text.null_count():
        return numbers, ""
    rows = (numbers.is_null() & text.is_not_null()).arg_true()
    parts = _split_quantities(text.gather(rows))
    other_mark = "," if mark == "." else "."
    magnitude = pl.coalesce(_parse_digits(mark), _parse_digits(other_mark))
    is_negative = pl.concat_str("before", "sign", "after").str.contains("[-(]")
    quantities = parts.select(
        value=pl.when(is_negative).then(-magnitude).otherwise(magnitude),
        unit=pl.concat_str("currency", "unit", ignore_nulls=True),
    )
    unit_variants = quantities["unit"].unique()
    unit_keys = _normalize_units(unit_variants)
    quantities = quantities.with_columns(pl.col("unit").replace(unit_variants, unit_keys))
    unit_counts = dict(quantities.drop_nulls()["unit"].value_counts().iter_rows())
    unit_counts[""] = unit_counts.get("", 0) + len(numbers) - numbers.null_count()
    most_frequent_unit = max(sorted(unit_counts), key=unit_counts.__getitem__)
    # A column's only currency symbol is often omitted. Any other unit may change the scale.
    is_single_currency = (
        len(unit_counts) == 2 and unicodedata.category(max(unit_counts)[-1]) == "Sc"
    )
    accepted_units = list(unit_counts) if is_single_currency else [most_frequent_unit]
    if "" not in accepted_units:
        numbers = numbers.clear(len(numbers))
    values = quantities.select(
        pl.when(pl.col("unit").is_in(accepted_units)).then("value")
    ).to_series()
    unit = max(accepted_units)
    return numbers.scatter(rows, values), unit_variants.filter(unit_keys == unit).sort()[
        0
    ] if unit else ""


def units_differ(first: str, second: str) -> bool:
    """Return True if both units are non-empty and differ after normalisation."""
    return bool(first and second) and _normalize_units(pl.Series([first, second])).n_unique() > 1


def parse_intervals(text: pl.Series) -> pl.Series:
    """Parse half-open intervals such as (18, 25] as their midpoints, or their finite bounds."""
    is_half_open = text.str.contains(r"^(\(.*\]|\[.*\))$")
    bounds = text.str.extract_groups(r"^.([^,]+), ([^,]+).$").struct.unnest()
    bound = pl.all().cast(pl.Float64, strict=False)
    midpoint = pl.mean_horizontal(pl.when(bound.is_finite()).then(bound))
    return bounds.select(pl.when(is_half_open).then(midpoint)).to_series().alias("")


def downcast_to_integers(numbers: pl.Series) -> pl.Series:
    """Cast `numbers` to Int64 if all are exact integers, and otherwise return them unchanged."""
    for part in (numbers.head(20), numbers):  # The head rejects most float columns cheaply.
        values = (part.drop_nulls() if part.null_count() else part).to_numpy()
        if not ((values == values.round()) & (abs(values) < 2**53)).all():
            return numbers
    return numbers.cast(pl.Int64)


def _normalize_units(units: pl.Series) -> pl.Series:
    return normalize_keys("1 " + units).str.slice(2)


def _split_quantities(text: pl.Series) -> pl.DataFrame:
    normalized = text.str.normalize("NFKC").str.strip_chars().str.replace("^[\u2212\u2013]", "-")
    return normalized.str.extract_groups(_QUANTITY_PATTERN).struct.unnest()


def _parse_digits(mark: str) -> pl.Expr:
    digits = pl.col("digits")
    group_separators = ["," if mark == "." else ".", " ", "'", "\u2019"]
    ungrouped = digits.str.replace_many([*group_separators, mark], ["", "", "", "", "."])
    return pl.when(digits.str.contains(_DIGITS_PATTERNS[mark])).then(
        ungrouped.cast(pl.Float64, strict=False)
    )
