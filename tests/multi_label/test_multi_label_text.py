"""The multi-label learner on texts, with passages and codebooks."""

import numpy as np
import polars as pl
import pytest

import edml
from edml.text.passages import split_sentences
from multi_label_samples import (
    CODEBOOK,
    FILLERS,
    TOPICS,
    compute_f1,
    fit_comments,
    make_comments,
    to_label_lists,
)


@pytest.fixture(scope="module")
def model():
    table, is_member = make_comments()
    return fit_comments(table, to_label_lists(is_member, 40, TOPICS))


def test_labels_generalize_to_new_texts(model):
    table, is_member = make_comments(seed=1)
    assert compute_f1(model.predict_membership(table), is_member) > 0.97
    np.testing.assert_array_equal(model.predict(make_comments()[0]), model.labels_)


def test_one_sentence_of_a_long_text_gives_a_group_and_is_shown(model):
    evidence = [
        "the courier lost the parcel with the rug.",
        "reset the account password for my tent.",
    ]
    filler = [f"{sentence}." for sentence in FILLERS * 4]
    texts = [
        " ".join([*filler, evidence[0], *filler, evidence[1]]),
        " ".join(filler),
        "",
        evidence[0],
    ]
    table = pl.DataFrame({"body": texts})
    assert model.predict_name_lists(table).tolist() == [["delivery", "login"], [], [], ["delivery"]]
    assert model.find_passages(table).select("row", "group", "passage").rows() == [
        (0, "delivery", evidence[0]),
        (0, "login", evidence[1]),
        (3, "delivery", evidence[0]),
    ]
    assert model.find_passages(table[2:3]).is_empty()


def test_saved_model_predicts_alike_and_holds_no_passage(model, tmp_path):
    table, path = make_comments()[0], tmp_path / "model.edml"
    model.save(path)
    np.testing.assert_array_equal(
        edml.load(path).predict_membership(table), model.predict_membership(table)
    )
    content = path.read_bytes()
    assert not any(text.encode() in content for text in model.find_passages(table)["passage"])


def test_codebook_alone_finds_the_groups():
    table, is_member = make_comments()
    assert (
        compute_f1(fit_comments(table, codebook=CODEBOOK).predict_membership(table), is_member)
        > 0.9
    )


def test_labels_outweigh_misleading_descriptions():
    table, is_member = make_comments()
    codebook = dict(zip(CODEBOOK, np.roll(list(CODEBOOK.values()), 1).tolist(), strict=True))
    model = fit_comments(table, to_label_lists(is_member, 60, TOPICS), codebook)
    assert compute_f1(model.predict_membership(table), is_member) > 0.95


def test_unlisted_topic_is_discovered_and_irrelevant_entry_stays_empty():
    table, is_member = make_comments(500)
    rows = is_member.sum(axis=1) == 1
    table, is_member = table.filter(rows), is_member[rows]
    codebook = {"billing": CODEBOOK["billing"], "delivery": CODEBOOK["delivery"], "zebra": None}
    predicted = fit_comments(table, codebook=codebook).predict_membership(table) >= 0.5
    assert not predicted[:, 2].any()
    assert (predicted[:, 3:].any(axis=1) == is_member[:, 2]).mean() > 0.95
    assert fit_comments(table, codebook=codebook, resolution=0).n_clusters_ == 3


@pytest.mark.parametrize(
    "sentences",
    [
        [],
        ["Hi"],
        ["Dr. Lee came at 7 p.m. on Monday.", "It cost 3.50 in all!", "Ok. Was it worth it? No."],
        ['She said "never again."', "we left early ! ! !", "the taxi was waiting"],
    ],
)
def test_sentences_are_split_at_their_ends(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


@pytest.mark.parametrize(
    ("text", "expected_count"),
    [
        ("word " * 200, 3),
        ("One more sentence. " * 640, 64),
        ("\u6599\u7406\u304c\u597d\u304d\u3002" * 2, 2),
    ],
    ids=["unpunctuated", "long", "japanese"],
)
def test_passages_cover_the_text(text, expected_count):
    passages = split_sentences(text)
    assert len(passages) == expected_count
    assert "".join(passages).replace(" ", "") == text.replace(" ", "")
