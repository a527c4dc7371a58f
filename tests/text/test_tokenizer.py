import polars as pl
import pytest

from edml.explain.phrases import extract_phrases
from edml.text.personal_data import replace_emails
from edml.text.tokenizer import tokenize_for_tfidf


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Can't re-open order_7!", ["can", "t", "re", "open", "order_7"]),
        ("\uff21\uff22 \ufb01le Größe", ["ab", "file", "größe"]),
        ("退款abcカナ", ["退", "款", "abc", "カ", "ナ"]),
    ],
)
def test_tfidf_tokens_match_those_of_saved_vocabularies(text, expected):
    assert tokenize_for_tfidf(pl.Series([text])).to_list() == [expected]


def test_title_words_exclude_identifiers_and_stop_words():
    text = "I can\u2019t re-open the Parcel 退款: zoë.o\u2019neil@example.org WWW.example.org ab12"
    phrases = extract_phrases(pl.Series([f"{text} {number}" for number in range(3)]))
    assert phrases.texts == ["parcel", "re-open", "退款"]


def test_complete_and_truncated_email_addresses_are_replaced():
    texts = pl.Series(["to a.b+c@mail.example.org now", "from ann@exam...", "5@2.50"])
    assert replace_emails(texts, "#").to_list() == ["to # now", "from #", "5@2.50"]
