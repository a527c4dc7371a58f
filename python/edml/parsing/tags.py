"""Parsing of cells that hold several tags, as a list or as delimited text."""

import polars as pl

from .normalization import as_text

#: Tag separators, in order of preference: the least likely to occur inside a tag is first.
TAG_SEPARATORS = ("|", ";", "\n", ",")
#: Matches a list, tuple, set or array of strings, as Python or JSON prints it.
LIST_LITERAL_PATTERN = r"""(?s)^(\[\]|\(\)|set\(\)|[\[({]['"].*['"],?[\])}])?$"""


def split_tags(cells: pl.Series, separator: str) -> pl.DataFrame:
    """Return a frame of (`row`, `tag`), from lists, list literals or text split at `separator`."""
    if isinstance(cells.dtype, pl.List | pl.Array):
        lists = cells.cast(pl.List(cells.dtype.inner))
    else:
        text = pl.lit(as_text(cells))
        quoted = text.str.extract_all(r"""'[^']*'|"[^"]*\"""")
        joined = text.str.replace(r"(?s)^[\[{](.*)[\]}]$", "${1}").str.split(separator)
        is_list_literal = text.str.contains(LIST_LITERAL_PATTERN)
        lists = pl.select(pl.when(is_list_literal).then(quoted).otherwise(joined)).to_series()
    tags = pl.DataFrame({"tag": lists}).with_row_index("row").filter(lists.list.len() > 0)
    tags = tags.explode("tag")
    return tags.with_columns(tag=as_text(tags["tag"]).str.strip_chars(" \t\r\n'\""))
