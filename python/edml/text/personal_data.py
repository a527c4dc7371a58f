"""Detection and removal of personal data: e-mail addresses, codes and identifying columns."""

import re
from typing import TypeVar

import polars as pl

from ..parsing.normalization import as_text
from .tokenizer import estimate_word_counts, has_uncapitalized_word

Texts = TypeVar("Texts", pl.Series, pl.Expr)

#: Matches the name of a column that identifies a person, such as "e-mail" or "customer_name".
PERSONAL_COLUMN_NAME_REGEX = re.compile(
    r"(?i)(?:^|[\W_])(?:address|addr|street|e-?mail|phone|mobile|password|iban)(?:$|[\W_0-9])"
    r"|^(?:(?:full|customer|client|contact|patient|person|user)[\W_]?)?name$"
)
#: An e-mail address anywhere in a text, even one truncated with "...". Used for masking.
EMAIL_PATTERN = r"\w[\w.+'%=-]*@[\w-]+(?:\.[\w-]+)*(?:\.[^\W\d][\w-]*|\.\.\.)"
#: A cell that is one address, optionally as "Name <address>". Used to classify columns.
EMAIL_CELL_PATTERN = r"^[^@]{1,80}@[\w-]+\.[\w.-]+>?$"
#: A token that may be a phone number or a secret key: five consecutive digits, or 40 characters.
SENSITIVE_TOKEN_PATTERN = r"\d{5}|.{40}"
# Seven or more digits with any separators, as in a phone, card or account number.
_LONG_NUMBER_PATTERN = r"\d(?:[^\p{L}\p{N}]*\d){6,}"
_DIGIT_GROUPS_REGEX = re.compile(r"\+?\d+(?:[\W_]+\d+)*")
# An amount with separated thousands, or a range of two such amounts.
_AMOUNTS_REGEX = re.compile(r"(?:[1-9]\d{0,2}(?:[\s.,']\d{3})+(?:[.,]\d\d)?\W*){1,2}")
_PHONE_COLUMN_NAME_REGEX = re.compile(
    r"(?i)(?:^|[\W_])(?:(?:tele)?phone|tel|mobile|fax|card)(?:$|[\W_0-9]|no|num)"
)
_MIN_PHONE_DIGITS = 9
_CARD_DIGIT_COUNTS = (15, 16)
# An e-mail address or a similar handle, with any form of domain.
_HANDLE_PATTERN = r"\S@\S"
# A run of printable ASCII characters that contains "@", a digit or part of a URL.
_IDENTIFIER_PATTERN = r"[!-~]*(?:[@0-9]|://|www\.)[!-~]*"


def replace_emails(texts: Texts, replacement: str) -> Texts:
    """Return `texts` with every e-mail address replaced by `replacement`."""
    return texts.str.replace_all(EMAIL_PATTERN, replacement)


def remove_contact_details(texts: pl.Series) -> pl.Series:
    """Return `texts` without e-mail addresses, and without numbers of seven or more digits."""
    # The tokeniser also normalises, which can turn other characters into digits.
    normalized = replace_emails(texts, " ").str.normalize("NFKC")
    return normalized.str.replace_all(_LONG_NUMBER_PATTERN, " ")


def contains_phone_or_card_number(text: str, column_name: str) -> bool:
    """Return True if the cell `text` has a number that is written like a phone or card number.

    Unlike `remove_contact_details`, it spares amounts, ranges and product codes.
    """
    for number in _DIGIT_GROUPS_REGEX.findall(text):
        groups = re.findall(r"\d+", number)
        digits = "".join(groups)
        if len(digits) < _MIN_PHONE_DIGITS or _AMOUNTS_REGEX.fullmatch(number):
            continue
        has_dialing_prefix = re.match(r"\+|0\d", number) and number != digits
        if (
            has_dialing_prefix
            or sum(len(group) > 2 for group in groups) > 2
            or _PHONE_COLUMN_NAME_REGEX.search(column_name)
            or (len(digits) in _CARD_DIGIT_COUNTS and _has_luhn_checksum(digits))
        ):
            return True
    return False


def _has_luhn_checksum(digits: str) -> bool:
    weighted = (int(digit) * (1 + index % 2) for index, digit in enumerate(reversed(digits)))
    return sum(sum(divmod(value, 10)) for value in weighted) % 10 == 0


def remove_identifiers(texts: pl.Expr) -> pl.Expr:
    """Return `texts` in lowercase, without e-mail addresses, URLs and tokens that contain digits.

    Typographic apostrophes become ASCII ones first, as the patterns require.
    """
    normalized = texts.str.to_lowercase().str.replace_all("\u2019", "'")
    return replace_emails(normalized, " ").str.replace_all(_IDENTIFIER_PATTERN, " ")


def is_prose(name: str, cells: pl.Series) -> bool:
    """Return True if the column holds sentences rather than names, addresses or identifiers."""
    if PERSONAL_COLUMN_NAME_REGEX.search(name) or cells.dtype not in (
        pl.String,
        pl.Categorical,
        pl.Enum,
    ):
        return False
    texts = as_text(cells).drop_nulls()
    texts = texts.filter(texts.str.strip_chars() != "")
    word_counts = estimate_word_counts(texts)
    # Names and postal addresses are short, and nearly all of their words are capitalised.
    is_long = (word_counts >= 5) & ~texts.str.contains("[0-9]") | (word_counts >= 10)
    is_contact = texts.str.contains(_HANDLE_PATTERN) & (word_counts < 5)
    is_sentence = (word_counts >= 3) & (has_uncapitalized_word(texts) | is_long) & ~is_contact
    return bool(is_sentence.sum() > len(texts) / 3)
