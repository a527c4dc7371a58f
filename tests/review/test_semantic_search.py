"""Search by meaning, and the rows that a name and a description propose."""

import numpy as np
import pandas as pd
import pytest

import edml

TOPICS = {
    "delivery": "parcel courier tracking late doorstep van",
    "billing": "refund invoice payment charge receipt price",
    "login": "password account reset email username locked",
}


@pytest.fixture
def topics():
    return np.array(list(TOPICS) * 60)


@pytest.fixture
def text_review(topics):
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(TOPICS[topic].split(), 4)) for topic in topics]
    table = pd.DataFrame({"text": [*texts[:-1], ""]})
    return edml.Review(table, recipe=edml.ColumnRecipe.learn(table, text="text", encoder="tfidf"))


def test_search_ranks_similar_rows_first_and_omits_excluded_rows(text_review, topics):
    rows = text_review.search_rows("my refund and invoice", 10)
    assert topics[rows].tolist() == ["billing"] * 10
    text_review.exclude(rows[:1])
    assert text_review.search_rows("my refund and invoice", 9).tolist() == rows[1:].tolist()
    assert not len(text_review.search_rows(" ", 10))
    assert not len(text_review.search_rows("zebra", 10))


def test_proposal_chooses_its_size_and_omits_labeled_locked_and_excluded_rows(text_review, topics):
    rows = text_review.propose_rows("money", TOPICS["billing"])
    assert sorted(rows) == np.flatnonzero(topics == "billing").tolist()
    text_review.move([1], "other")
    text_review.exclude([4])
    assert not {1, 4} & {*text_review.propose_rows("money", TOPICS["billing"])}
    for group in set(text_review.groups[rows]) - {None}:
        text_review.lock(group)
    assert not {*rows} & {*text_review.propose_rows("money", TOPICS["billing"])}


def test_name_that_matches_no_row_proposes_none(text_review):
    assert not len(text_review.propose_rows("zebra"))


def test_description_lists_marker_columns_in_a_table_without_text(blobs):
    table = pd.DataFrame(blobs.X, columns=[f"gene{index}" for index in range(8)])
    review = edml.Review(table, blobs.y)
    rows = review.propose_rows("new type", "GENE1")
    assert sorted(rows) == [row for row in np.flatnonzero(blobs.blob == 1) if row >= 25]
    with pytest.raises(ValueError, match="marker columns"):
        review.propose_rows("new type", "large cells")
    with pytest.raises(ValueError, match="needs a text column"):
        review.search_rows("large cells", 5)
