"""Removal of the parts of a text that say how it was sent, rather than what it is about.

Saved models apply these rules to new texts, so changing one needs a new recipe field.
"""

import html
import unicodedata
from collections.abc import Callable

import polars as pl

from .personal_data import replace_emails

# An opening tag alone is not enough, as questions about code mention tags and generic types.
_HTML_PATTERN = (
    r"(?i)</(?:html|body|div|p|span|a|b|i|u|em|strong|font|t[dhr]|table|li|[uo]l|h[1-6]|pre|code"
    r"|blockquote)\s*>|<br\s*/?>|^\s*<(?:!doctype|html|body|div|p|img)[\s>]"
)
_ENTITY_PATTERN = r"&(?:[A-Za-z]{2,8}|#\d{2,7}|#[xX][0-9A-Fa-f]{2,6});"
_INVISIBLE_ELEMENTS = ["head", "style", "script", "template"]
_BLOCK_SELECTOR = "br,p,div,li,tr,td,th,pre,hr,blockquote,h1,h2,h3,h4,h5,h6"
_QUOTATION_SELECTOR = "blockquote,.gmail_quote,.yahoo_quoted"

# An attribution line in any language has a date or an address, and ends with a colon. Without
# one, a line such as "> 3 hours" is a comparison.
_QUOTED_LINES_PATTERN = (
    r"(?m)^(?:.*[\d@].*:[ \t]*\n\s*>.*|[ \t]*>[ \t]*(?:[^\d=\s].*)?$)(?:\n[ \t]*>.*)*\n?"
)
_WRAPPED_ATTRIBUTION_PATTERN = r"(?m)^On [^\n]*\d[^\n]*\n([^\n]*wrote:[ \t]*\n\s*>)"
# These introduce an earlier message, or a signature, that runs to the end without markers.
_TRAILER_PATTERN = (
    r"(?s)(?:\bOn [^\n]{0,40}\d{1,2}[:/]\d\d.{0,120}? wrote:"
    r"|-{3,} ?Original Message ?-{3,}"
    r"|\n(?:From|Von|De|Da|Van) ?: [^\n]+\n+"
    r"(?:Sent|Date|Gesendet|Envoyé|Enviado(?: el)?|Inviato|Verzonden) ?: "
    r"|\n-- ?\n).*"
)
_FORWARDING_MARK = "forwarded message"

_MARKDOWN_LINK_PATTERN = r"!?\[([^\]\n]*)\]\((?:https?:|www\.|/)[^)\s]*\)"
_URL_PATTERN = r"(?i)\b(?:https?://|www\.)\S+"
_HANDLE_PATTERN = r"(^|\W)(?:<@\w+>|@\w+(?:[.-]\w+)*|/?u/[\w-]{3,})"
_MIN_HANDLE_FREQUENCY = 0.02
_MARKDOWN_PATTERN = r"(?m)^[ \t]*(?:#{1,6} |[-*] \[[ xX]\] )|\*\*|```"

# Emoji below U+2190, such as the copyright sign, are ordinary typography.
_EMOJI_PATTERN = r"[\p{Extended_Pictographic}--\x00-\x{218f}]"
_EMOJI_MODIFIER_PATTERN = r"[\p{Emoji_Modifier}\x{fe0f}]"
#: Matches a text that has any content: a letter, a digit or an emoji.
CONTENT_PATTERN = rf"[\p{{L}}\p{{N}}]|{_EMOJI_PATTERN}"


def has_frequent_handles(texts: pl.Series) -> bool:
    """Return True if the texts address accounts. A rare "@word" is content, such as code."""
    has_handle = replace_emails(texts, " ").str.contains(_HANDLE_PATTERN)
    return bool(has_handle.sum() > _MIN_HANDLE_FREQUENCY * len(texts))


def strip_markup(texts: pl.Series, remove_handles: bool) -> pl.Series:
    """Return `texts` without HTML, quoted replies, links, addresses and, optionally, handles.

    Line breaks are kept. A step that would leave no content is skipped for that text.
    """
    texts = texts.str.replace_all(r"\r\n?", "\n")
    is_html = texts.str.contains(_HTML_PATTERN)
    texts = _map_selected(texts, is_html, _convert_html)
    texts = _map_selected(texts, ~is_html & texts.str.contains(_ENTITY_PATTERN), html.unescape)
    unquoted = texts.str.replace_all(_WRAPPED_ATTRIBUTION_PATTERN, "0 $1")
    unquoted = unquoted.str.replace_all(_QUOTED_LINES_PATTERN, "").str.replace(_TRAILER_PATTERN, "")
    # The subject of a forwarded message is in its quoted part.
    is_forwarded = texts.str.contains(f"(?i){_FORWARDING_MARK}")
    texts = texts.zip_with(is_forwarded, keep_if_emptied(unquoted, texts))
    unlinked = texts.str.replace_all(_MARKDOWN_LINK_PATTERN, "$1").str.replace_all(
        _URL_PATTERN, " "
    )
    unlinked = replace_emails(unlinked, " ")
    if remove_handles:
        unlinked = unlinked.str.replace_all(_HANDLE_PATTERN, "$1 ")
    return keep_if_emptied(unlinked, texts)


def normalize_symbols(texts: pl.Series) -> pl.Series:
    """Return `texts` with emoji as their Unicode names, no Markdown marks, and single spaces.

    Encoders map most emoji to one unknown token, which makes them indistinguishable.
    """
    texts = texts.str.replace_all(_MARKDOWN_PATTERN, " ")
    emoji = texts.str.extract_all(_EMOJI_PATTERN).explode().drop_nulls().unique()
    if len(emoji):
        names = {symbol: f" {unicodedata.name(symbol, symbol).lower()} " for symbol in emoji}
        texts = texts.str.replace_many(names)
    texts = texts.str.replace_all(_EMOJI_MODIFIER_PATTERN, "")
    return texts.str.replace_all(r"\s{2,}|[^\S ]", " ").str.strip_chars()


def keep_if_emptied(stripped: pl.Series, original: pl.Series) -> pl.Series:
    """Return `stripped`, with the `original` text wherever no content is left."""
    return stripped.zip_with(stripped.str.contains(CONTENT_PATTERN), original)


def _map_selected(texts: pl.Series, mask: pl.Series, convert: Callable[[str], str]) -> pl.Series:
    if not mask.any():
        return texts
    return texts.clone().scatter(mask.arg_true(), list(map(convert, texts.filter(mask))))


def _convert_html(markup: str) -> str:
    """Return the visible text, with one line per block. Quotations are dropped if text remains."""
    from selectolax.lexbor import LexborHTMLParser

    tree = LexborHTMLParser(markup)
    tree.strip_tags(_INVISIBLE_ELEMENTS, recursive=True)
    if tree.body is None:  # A frameset.
        return ""
    for block in tree.css(_BLOCK_SELECTOR):
        block.insert_before("\n")
        block.insert_after("\n")
    full_text = tree.body.text()
    while quotation := tree.css_first(_QUOTATION_SELECTOR):
        quotation.decompose()
    own_text = tree.body.text()
    is_forwarded = _FORWARDING_MARK in full_text.lower()
    return own_text if own_text.strip() and not is_forwarded else full_text
