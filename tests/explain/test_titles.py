"""Cluster titles and representative rows."""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import edml
from edml import _core
from edml.cli import main
from edml.explain.phrases import extract_phrases
from edml.explain.title_selection import (
    compute_table_titles,
    compute_text_titles,
    get_chart_label,
    shorten_label,
)
from edml.review.titles import compute_group_titles
from edml.tables.columns import ColumnRecipe
from samples import make_learner, make_partial_labels, parametrize_learners, run_python

pytestmark = pytest.mark.filterwarnings("ignore:In X", "ignore:.*holds rows")
TRUTH = np.arange(180) % 3
TOPICS = (["parcel", "courier", "late"], ["refund", "card", "charged"], ["login", "reset", "app"])


def make_customers():
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "spend": rng.normal(100, 5, 180) + 50 * (TRUTH == 0),
            "age": rng.normal(50, 2, 180) - 25 * (TRUTH == 1),
            "town": np.where(TRUTH == 2, "Oslo", rng.choice(["Lima", "Pune"], 180)),
            "noise": rng.normal(size=180),
        }
    )


def make_tickets():
    rng = np.random.default_rng(0)
    common_words = ["order", "today", "the", "problem", "with", "my", "help", "again"]
    return [
        " ".join([*rng.choice(TOPICS[c], 2, False), *rng.choice(common_words, 4)]) for c in TRUTH
    ]


def compute_titles(X, clusters, cluster_count=None):
    cluster_count = cluster_count or max(clusters) + 1
    if isinstance(X, np.ndarray):
        return compute_table_titles(X, clusters, cluster_count)
    recipe = ColumnRecipe.learn(X)
    return compute_table_titles(recipe.encode(X), clusters, cluster_count, recipe=recipe, frame=X)


def compute_word_titles(texts, clusters):
    return compute_text_titles(pl.Series(texts), clusters, max(clusters) + 1)


def number_texts(texts):
    return [f"{text} {number}" for number, text in enumerate(texts)]


def is_topic_phrase(title, topic):
    return set() < set(title.split(" ")) <= set(TOPICS[topic])


def split_titles(titles):
    return [title.split(", ") for title in titles]


@parametrize_learners
def test_fit_computes_titles_and_model_file_preserves_them(name, tmp_path):
    model = make_learner(name, n_clusters=3).fit(make_customers(), make_partial_labels(TRUTH, 15))
    assert [terms[0] for terms in split_titles(model.cluster_titles_)] == [
        "high spend",
        "low age",
        "town: Oslo",
    ]
    assert "noise" not in "".join(model.cluster_titles_)
    assert compute_titles(make_customers(), model.labels_) == model.cluster_titles_
    model.save(tmp_path / "m")
    assert edml.load(tmp_path / "m").cluster_titles_ == model.cluster_titles_


@pytest.mark.parametrize(("n_clusters", "has_titles"), [(3, True), (120, False)])
def test_stopped_fit_skips_titles_for_many_clusters(n_clusters, has_titles):
    X = np.repeat(np.eye(n_clusters), 10, axis=0)
    X += np.random.default_rng(0).uniform(0, 0.01, X.shape)
    y = np.arange(len(X)) // 10
    assert all(edml.GuidedClustering(n_clusters, random_state=0).fit(X, y).cluster_titles_)
    with pytest.warns(UserWarning, match="time limit"):
        stopped = edml.GuidedClustering(n_clusters, time_limit=0, random_state=0).fit(X, y)
    assert any(stopped.cluster_titles_) == has_titles


def test_model_file_without_titles_loads_empty_titles():
    model = edml.load(Path(__file__).parents[1] / "model" / "released" / "1" / "guided.edml")
    assert model.cluster_titles_ == [""] * model.n_clusters_


def test_term_text_depends_on_column_kind():
    is_first = np.arange(60) < 30
    table = pl.DataFrame(
        {
            "joined": [date(2020, 1, 1) + timedelta(days) for days in range(60)],
            "member": is_first,
            "plan": np.where(is_first, "gold", "free"),
            "tags": [["red", "big"] if first else ["big"] for first in is_first],
        }
    )
    expected = {
        "joined": ["joined: early", "joined: late"],
        "member": ["member: yes", "member: no"],
        "plan": ["plan: gold", "plan: free"],
        "tags": ["tags: red", "no distinct trait"],
    }
    for name, titles in expected.items():
        assert compute_titles(table.select(name), 1 - is_first) == titles


def test_titles_are_robust_to_outliers():
    X = np.random.default_rng(0).normal(size=(180, 2)) + np.outer(TRUTH == 0, [9, 0])
    X[1] = 1e12
    first, *others = compute_titles(X, TRUTH)
    assert first == "high x0"
    assert not any("high" in title or "x1" in title for title in others)


def test_random_single_and_empty_clusters_have_placeholder_titles():
    assert (
        compute_titles(make_customers(), np.random.default_rng(1).permutation(TRUTH))
        == ["no distinct trait"] * 3
    )
    assert compute_titles(make_customers(), np.zeros(180, int)) == ["all rows"]
    assert compute_titles(make_customers(), np.full(180, -1), 2) == ["no rows"] * 2
    titles = compute_titles(make_customers(), np.array([0, 2, -1])[TRUTH], 4)
    assert [title == "no rows" for title in titles] == [False, True, False, True]


def test_invalid_cluster_assignments_are_rejected():
    texts = pl.Series(make_tickets())
    with pytest.raises(ValueError, match="each of the 180 rows"):
        compute_text_titles(texts, TRUTH[1:], 3)
    with pytest.raises(ValueError, match="there is a cluster 2"):
        compute_text_titles(texts, TRUTH, 2)


def test_importing_titles_loads_neither_polars_nor_jinja():
    run_python("""
        import sys
        import edml.explain.titles

        assert not {"polars", "jinja2"} & set(sys.modules)
    """)


def test_text_titles_are_phrases_of_topic_words():
    texts = make_tickets()
    for cluster, title in enumerate(compute_word_titles(texts, TRUTH)):
        assert is_topic_phrase(title, cluster)
        assert len({text for text in texts[cluster::3] if title in text}) >= 3


def test_exclusive_phrases_rank_above_shared_phrases():
    subjects = ["bank card: lost", "bank card: fees", "bank card: pin", "bank card: limit"]
    titles = compute_word_titles(number_texts(subjects * 20), np.arange(80) % 4)
    assert titles == ["lost", "fees", "pin", "limit"]


def test_duplicate_titles_take_another_phrase_or_a_number():
    subjects = ["parcel", "parcel", "card, fees", "card, fees"]
    titles = compute_word_titles(number_texts(subjects * 20), np.arange(80) % 4)
    assert titles == ["parcel", "parcel (2)", "card", "fees"]


def test_non_latin_scripts_are_tokenized():
    texts = ["посылка", "भुगतान", "退款", "パスワードを", ""]
    titles = compute_word_titles(number_texts(texts * 20), np.arange(100) % 5)
    assert titles == [*texts[:3], "パスワード", "no common phrase"]


def test_stop_words_are_those_of_each_texts_language():
    subjects = [
        "sie hat aber keine Rechnung für dich",
        "je n'ai pas reçu le colis",
        "jeg har ikke nogen pakke til mig",
        "where is my hat",
        "我的航班",
    ]
    titles = compute_word_titles(number_texts(subjects * 20), np.arange(100) % 5)
    assert [titles[index] for index in (0, 2, 4)] == ["Rechnung", "pakke", "航班"]
    assert titles[1] in ("reçu", "colis")
    texts = number_texts([*subjects * 4, *["where is my hat"] * 20])
    assert compute_word_titles(texts, np.arange(40) // 20)[1] == "hat"


def test_chinese_stop_words_of_several_characters_are_excluded():
    assert extract_phrases(pl.Series(number_texts(["首先, 退款"] * 3))).texts == ["退款"]


def test_phrases_do_not_cross_punctuation_stop_words_or_texts():
    phrases = extract_phrases(pl.Series([f"late, lost parcel and card{'!' * n}" for n in range(3)]))
    assert phrases.texts == ["card", "late", "lost", "lost parcel", "parcel"]


def test_rare_words_names_and_identifiers_are_excluded():
    duplicates = ["zebedee owes money"] * 40 + ["Zebedee owes money.", "zebedee owes money."]
    rare_words = ["quince ann@example.org", "quince or ann@example.org", "ann@example.org AB12CD"]
    urls = [f"receipt https://secret.example/{n} AB12CD" for n in "abc"]
    names = number_texts(["Dr Quill and XXXX"] * 3)
    texts = [*duplicates, *rare_words, *urls, *names, *make_tickets()]
    titles = compute_word_titles(texts, np.r_[[3] * 42, [4] * 3, [5] * 3, [6] * 3, TRUTH])
    assert titles[3:] == ["no common phrase", "no common phrase", "receipt", "no common phrase"]


def test_names_of_emoji_are_not_phrases():
    table = pl.DataFrame({"body": number_texts(["\U0001f621", "refund"] * 20)})
    recipe = ColumnRecipe.learn(table, text="body", encoder="tfidf")
    titles = compute_table_titles(recipe.encode(table), np.arange(40) % 2, 2, None, recipe, table)
    assert titles == ["no common phrase", "refund"]


class KeywordEncoder:
    """Represents a text by the keywords in it, and ignores every other word."""

    def __init__(self, *keywords):
        self.keywords = keywords

    def encode(self, texts):
        return [[0.1, *(keyword in text for keyword in self.keywords)] for text in texts]


@pytest.mark.parametrize("expected", [["parcel", "refund"], ["courier", "card"]])
def test_encoder_decides_between_equally_frequent_phrases(expected):
    table = pl.DataFrame({"body": number_texts(["parcel, courier", "refund, card"] * 20)})
    recipe = ColumnRecipe.learn(table, text="body", encoder=KeywordEncoder(*expected))
    model = edml.DirectedKMeans(2, random_state=0).fit(table, np.arange(40) % 2, recipe=recipe)
    assert model.cluster_titles_ == expected
    review = edml.Review(table, ["a", "b"] * 2 + [None] * 36, recipe=recipe, n_clusters=2)
    assert compute_group_titles(review._state) == expected


def test_parent_without_a_common_phrase_lists_its_largest_clusters():
    subjects = ["lamp"] * 4 + ["sofa"] * 3 + ["rug"] * 3 + ["desk"] * 3 + ["vase"] * 3
    texts = pl.Series(number_texts([*subjects * 5, *["parcel"] * 80]))
    titles = compute_text_titles(texts, np.arange(160) // 80, 2, ["lamp / sofa", "late / lost"])
    assert titles == ["lamp / sofa", "parcel"]


def test_minority_level_states_its_fraction_of_all_rows():
    # The clusters are larger than their samples.
    clusters, rank = np.divmod(np.arange(3000), 1000)
    colors = np.where(
        rank < np.array([290, 0, 800])[clusters], np.array(list("DEF"))[clusters], "G"
    )
    colors[(colors == "G") & (rank % 2 == 0)] = "H"
    colors[(colors == "G") & (rank % 4 == 1)] = "I"
    titles = compute_titles(pl.DataFrame({"color": colors}), clusters)
    assert (titles[0], titles[2]) == ("color: D (29%)", "color: F")


@pytest.mark.filterwarnings("ignore:.*no labels")
def test_only_cluster_is_titled_by_its_commonest_phrase():
    table = pl.DataFrame({"body": number_texts(["parcel", "parcel", "card"] * 10)})
    recipe = ColumnRecipe.learn(table, text="body", encoder="tfidf")
    model = edml.GuidedClustering(1, random_state=0).fit(table, recipe=recipe)
    assert model.cluster_titles_ == model.parent_titles_ == ["parcel"]


def test_chart_labels_replace_numbers_and_are_cut_after_a_term():
    assert get_chart_label("group 7", "lost bag") == "lost bag"
    assert get_chart_label("Billing", "lost bag") == "Billing"
    assert get_chart_label("group 7", "no common phrase") == "group 7"
    assert shorten_label("high age, color: D (29%)", 20) == "high age"
    assert shorten_label("high age, low x, low y", 15) == "high age, low x"


def test_middle_cluster_is_titled_medium():
    X = np.random.default_rng(0).normal(9 * TRUTH)[:, None]
    assert compute_titles(X, TRUTH) == ["low x0", "medium x0", "high x0"]


def test_titles_omit_excluded_and_personal_columns():
    table = make_customers().with_columns(
        secret=TRUTH + 0.5, street=np.array(["Elm", "Oak", "Ash"])[TRUTH]
    )
    recipe = ColumnRecipe.learn(table, ignore=["secret"])
    model = edml.DirectedKMeans(3, random_state=0).fit(table, TRUTH, recipe=recipe)
    assert model.cluster_titles_ == compute_titles(make_customers(), TRUTH)


@pytest.mark.parametrize("library", [pl, pd])
def test_titles_are_phrases_unless_only_a_column_discriminates(library):
    notes = [f"{TOPICS[label][0]}y note" for label in TRUTH]
    table = library.DataFrame(
        {
            "body": [None, *make_tickets()[1:]],
            "age": make_customers()["age"].to_list(),
            "address": notes,
        }
    )
    recipe = ColumnRecipe.learn(table, text=["body", "address"], encoder="tfidf")
    model = edml.DirectedKMeans(3, random_state=0).fit(table, TRUTH, recipe=recipe)
    assert all(map(is_topic_phrase, model.cluster_titles_, range(3)))
    # The text does not distinguish these clusters.
    ages = np.arange(180) % 4 == 0
    table = library.DataFrame({"body": make_tickets(), "age": 70.5 - 40 * ages})
    recipe = ColumnRecipe.learn(table, text="body", columns=["age"], encoder="tfidf")
    titles = compute_table_titles(recipe.encode(table), 1 - ages, 2, None, recipe, table)
    assert titles == ["low age", "high age"]


def test_cli_reports_titles_of_embedded_text(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame({"body": make_tickets(), "topic": [f"t{label}" for label in TRUTH]}).write_csv(
        "t.csv"
    )
    command = "cluster t.csv --label topic --text body --encoder tfidf -k 3 --no-validate"
    assert main([*command.split(), "--json", "--report", "r.html"]) == 0
    out, err = capsys.readouterr()
    assert "  Text: body\n" in err
    for cluster in json.loads(out)["clusters"]:
        assert is_topic_phrase(cluster["title"], int(cluster["name"][1]))
        assert f'<bdi class="title">{cluster["title"]}</bdi>' in Path("r.html").read_text()


def test_summary_titles_use_source_text_of_vectors_and_are_not_saved(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = [f"t{label}" if label >= 0 else None for label in make_partial_labels(TRUTH)]
    pl.DataFrame({"body": make_tickets(), "topic": labels}).write_csv("t.csv")
    np.save("v.npy", 9 * np.eye(3)[TRUTH] + np.random.default_rng(0).normal(size=(180, 3)))
    command = "cluster t.csv --label topic --vectors v.npy -k 3 --no-validate --json --save m"
    assert main(command.split()) == 0
    out, err = capsys.readouterr()
    for cluster in json.loads(out)["clusters"]:
        assert is_topic_phrase(cluster["title"], int(cluster["name"][1]))
        assert f"\n    {cluster['title']}\n" in err
    assert b"parcel" not in Path("m").read_bytes()
    assert main([*command.split(), "--ignore", "body"]) == 0
    assert "parcel" not in "".join(capsys.readouterr())


def test_representative_rows_have_most_frequent_level():
    rng = np.random.default_rng(0)
    levels = rng.choice(8, 600, p=[0.35, 0.2, 0.2, 0.2, 0.02, 0.01, 0.01, 0.01])
    # A projection keeps the common levels, which leaves the rare ones at the origin.
    points = np.eye(8)[levels, :4] + rng.normal(0, 0.02, (600, 4))
    assert levels[_core.find_representative_rows(points, np.zeros(600), 3)[0]].tolist() == [0, 0, 0]
