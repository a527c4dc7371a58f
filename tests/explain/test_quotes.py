"""The selection and excerpting of quotes."""

import numpy as np
import polars as pl

from edml.explain.quotes import MAX_QUOTE_LENGTH, find_central_rows, select_quotes
from edml.explain.term_ranking import StratifiedSample


def select_texts(cells, keywords=("bag",), cleaned=None):
    cells = pl.Series(cells)
    cleaned = cells if cleaned is None else pl.Series(cleaned)
    [quotes] = select_quotes([np.arange(len(cells))], cells, cleaned, [keywords])
    return [quote.text for quote in quotes]


def test_candidates_are_the_central_half_of_each_cluster():
    values = np.r_[np.linspace(-1, 1, 20), np.linspace(50, 900, 10), 7, 8]
    sample = StratifiedSample(np.r_[[0] * 30, 2, 2], 4)
    first, empty, small, last = find_central_rows(sample, values[sample.rows, None])
    assert (len(first), len(empty), set(small), len(last)) == (15, 0, {30, 31}, 0)
    assert first.max() < 20


def test_quotes_are_informative_and_varied():
    cells = [
        "@airline woof.",
        "the airline lost my bag in Denver on Monday",
        "The airline lost my bag in Denver on Monday!",
        "the airline lost my bag in Denver on Tuesday",
        "lovely crew, warm cookies and plenty of legroom",
        "my bag arrived with a broken wheel and a torn handle",
        "charged twice for one bag at the check-in desk",
    ]
    assert select_texts(cells) == [cells[1], cells[5], cells[6]]


def test_duplicate_and_empty_texts_are_not_quoted():
    assert select_texts(["No", "", "no", "No"]) == ["No"]


def test_long_text_is_excerpted_at_the_sentence_with_a_keyword():
    filler = "We waited in the hall for a long time. " * 20
    [excerpt] = select_texts([f"{filler}Then my bag was lost. {filler}"])
    assert excerpt.startswith("...Then my bag was lost. We")
    assert excerpt.endswith("...")
    assert len(excerpt) <= MAX_QUOTE_LENGTH


def test_quotes_mask_addresses_and_omit_markup():
    cells = ["bag &amp; coat:\n ann@example.org", f"<div style='{'a' * 90}'>torn bag</div>"]
    quotes = select_texts(cells, cleaned=["bag & coat:", "torn bag"])
    assert quotes == ["bag & coat: [e-mail]", "torn bag"]
