"""Parents, codebook entries and multi-label groups in the summary, the terminal and the report."""

import json

import numpy as np
import polars as pl
import pytest

import edml
from edml.cli import main
from edml.cli.output.summary import format_summary
from edml.explain.summary import summarize
from edml.report import page
from edml.tables.columns import ColumnRecipe
from texts import PRODUCTS, TEMPLATES_BY_TOPIC, make_tickets

pytestmark = pytest.mark.filterwarnings("ignore::edml.exceptions.DataWarning")
MARKUP = "<img src=x>"


def write_and_summarize(monkeypatch, path, model, X, y=None):
    """Write the report, and return the summary of the same run, and its terminal form."""
    runs, write_page = [], page.write_page
    monkeypatch.setattr(page, "write_page", lambda path, run: runs.append(run))
    edml.write_report(path, model, X, y, validate=False)
    write_page(path, runs[0])
    summary = json.loads(json.dumps(summarize(runs[0]), allow_nan=False))
    return summary, "\n".join(format_summary(summary | {"added_columns": ["cluster"]}))


def open_report(browser, path):
    tab = browser.new_page()
    tab.goto(path.as_uri())
    return tab


def test_many_groups_are_listed_under_their_parents(tmp_path, monkeypatch, browser):
    group = np.arange(240) % 8
    centers = 40 * np.eye(2)[group // 4].repeat(2, axis=1) + 8 * np.eye(4)[group % 4]
    X = centers + np.random.default_rng(0).normal(size=(240, 4))
    y = [f"name{index}" for index in group]
    model = edml.GuidedClustering(8, random_state=0).fit(X, y)
    summary, text = write_and_summarize(monkeypatch, tmp_path / "r.html", model, X, y)

    assert [parent["clusters"] for parent in summary["parents"]] == [y[:4], y[4:8]]
    assert [cluster["parent"] for cluster in summary["clusters"]] == np.repeat(
        model.parent_titles_, 4
    ).tolist()
    assert "8 groups under 2 parents" in text
    assert f"\n  {model.parent_titles_[1]} (120 rows in 4 groups)\n    name4 " in text
    tab = open_report(browser, tmp_path / "r.html")
    assert tab.locator(".parent-title b").all_inner_texts() == model.parent_titles_
    assert tab.locator("#parent-2 h3").all_inner_texts() == y[4:8]
    tab.get_by_label("Search the groups").fill("name5")
    assert tab.locator(".parent:visible h3:visible").all_inner_texts() == ["name5"]
    assert tab.locator("#parent-1").is_hidden()
    tab.get_by_role("link", name="name0").click()
    assert tab.locator("#parent-1 #group-1[open]").is_visible()


def test_codebook_entries_are_described_and_unchecked(tmp_path, monkeypatch, browser):
    X = make_tickets()[0].select("body")
    codebook = pl.DataFrame(
        {
            "name": ["parcel courier", "refund invoice", "password account", "zebra"],
            "description": [MARKUP, None, None, None],
            "parent": [MARKUP, MARKUP, "access", "animals"],
        }
    )
    recipe = ColumnRecipe.learn(X, text="body", encoder="tfidf")
    model = edml.GuidedClustering(random_state=0, resolution=0).fit(
        X, codebook=codebook, recipe=recipe
    )
    summary, text = write_and_summarize(monkeypatch, tmp_path / "r.html", model, X)

    clusters = {cluster["name"]: cluster for cluster in summary["clusters"]}
    assert (clusters["parcel courier"]["description"], clusters["zebra"]["size"]) == (MARKUP, 0)
    assert [cluster["unchecked"] for cluster in clusters.values()] == [True] * 3 + [False]
    assert [(parent["name"], parent["size"]) for parent in summary["parents"]] == [
        (MARKUP, 60),
        ("access", 30),
        ("animals", 0),
    ]
    assert summary["validation"]["verdict"] == "not_checked"
    tab = open_report(browser, tmp_path / "r.html")
    assert tab.locator(".description").inner_text() == MARKUP
    assert tab.locator("img, #suspects").count() == 0
    for output in (text, tab.locator("body").inner_text()):
        assert output.count("confidence, unchecked") == 3
        assert "No row fits 'zebra' in the codebook" in output
        assert "% right" not in output
        assert "plain clustering" not in output


def test_multi_label_groups_count_members_and_quote_passages(tmp_path, monkeypatch, browser):
    sentences = {topic: templates[0] for topic, templates in TEMPLATES_BY_TOPIC.items()}
    topic_sets = [["delivery", "billing"], ["billing", "login"], ["login"], ["delivery"], []]
    y = topic_sets * len(PRODUCTS)
    texts = [
        " ".join(
            [
                f"Good morning from the {product} fan.",
                *(f"{sentences[topic].format(product).capitalize()}." for topic in topics),
            ]
        )
        for product in PRODUCTS
        for topics in topic_sets
    ]
    X, y = pl.DataFrame({"body": texts}), [*y[:-4], None, None, None, []]
    recipe = ColumnRecipe.learn(X, text="body", encoder="tfidf")
    model = edml.GuidedClustering(multi_label=True, resolution=0, random_state=0)
    model.fit(X, y, recipe=recipe).save(tmp_path / "m")
    summary, text = write_and_summarize(
        monkeypatch, tmp_path / "r.html", edml.load(tmp_path / "m"), X, y
    )

    is_member = model.predict_membership(X) >= 0.5
    ungrouped_count = np.count_nonzero(~is_member.any(axis=1))
    assert ungrouped_count > 0
    assert is_member.sum() > len(X)
    assert (summary["rows"], summary["rows_without_group"]) == (len(X), ungrouped_count)
    sizes = {cluster["name"]: cluster["size"] for cluster in summary["clusters"]}
    assert sizes == dict(zip(model.cluster_names_, is_member.sum(axis=0), strict=True))
    for cluster in summary["clusters"]:
        passages = {
            f"{sentences[cluster['name']].format(product).capitalize()}." for product in PRODUCTS
        }
        assert set() < {quote["text"] for quote in cluster["quotes"]} <= passages
        assert all(quote["text"] in texts[quote["row"] - 1] for quote in cluster["quotes"])
    assert f"In none: {ungrouped_count} rows." in text
    tab = open_report(browser, tmp_path / "r.html")
    assert f"In none: {ungrouped_count} rows" in tab.locator("#ungrouped").inner_text()
    assert "Good morning" not in tab.locator("#groups").inner_text()
    assert tab.locator("svg circle").count() == 50


def test_unnamed_groups_are_charted_by_title_and_quotes_are_not_saved(
    tmp_path, capsys, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    table = make_tickets()[0].select("body")
    table.write_csv("t.csv")
    command = "cluster t.csv --text body --encoder tfidf -k 3 --json --report r.html --save m"
    assert main(command.split()) == 0
    out, err = capsys.readouterr()
    report = (tmp_path / "r.html").read_text()
    for cluster in json.loads(out)["clusters"]:
        assert f">{cluster['title']}</text>" in report
        assert f"{cluster['name']}</text>" not in report
        assert f'\n    "{cluster["quotes"][0]["text"]}"\n' in err
        assert [table["body"][quote["row"] - 1] for quote in cluster["quotes"]] == [
            quote["text"] for quote in cluster["quotes"]
        ]
    assert not any(text.encode() in (tmp_path / "m").read_bytes() for text in table["body"])
