"""Placeholders for missing values. Importing this does not load Polars."""

#: Normalised keys (see `normalize_key`) that mean a missing value, including spreadsheet errors.
PLACEHOLDERS = (
    *("", "-", "--", "\u2013", "\u2014", "?", "n/a", "n.a", "nan", "nat", "null", "<na>", "\\n"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
)
#: These mean missing among numbers, but can be real categories (North America, no allergy).
WEAK_PLACEHOLDERS = ("na", "none")
