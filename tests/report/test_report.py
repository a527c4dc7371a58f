import html
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import edml
from edml.explain.title_selection import find_keywords

MARKUP = '<img src=x onerror="document.title=1"></title></svg><script>document.title=1</script>'
LONG_WORD = "unbroken" * 30


@pytest.fixture(scope="module")
def table():
    """Three groups, of which one has no labels; the first row's label is wrong."""
    rng = np.random.default_rng(0)
    group = np.arange(300) % 3
    X = pd.DataFrame(
        {
            "id": [f"{number}{MARKUP}" for number in range(300)],
            "price": np.array([100, 500, 100])[group] + rng.integers(-5, 6, 300),
            MARKUP: np.array([1.0, 1.0, 9.0])[group] + rng.normal(0, 0.3, 300),
            LONG_WORD: np.array([MARKUP, "b", "c"])[group],
        }
    )
    y = np.array([MARKUP, LONG_WORD, None])[group]
    y[90:], y[0] = None, LONG_WORD
    return X, y


@pytest.fixture(scope="module")
def report_path(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    model = edml.GuidedClustering(3, random_state=7).fit(*table)
    edml.write_report(path, model, *table, id_column="id", title=MARKUP)
    return path


def read_section(path, name):
    match = re.search(rf'<section id="{name}".*?</section>', path.read_text("utf-8"), re.DOTALL)
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", match[0])).split())


def test_report_sections_have_expected_order_and_content(report_path, table):
    order = re.findall('<section id="(.*?)"', report_path.read_text("utf-8"))
    assert order == ["verdict", "map", "groups", "suspects", "next", "columns", "settings"]
    assert "Plain k-means" in read_section(report_path, "verdict")
    assert "1 group marked new" in read_section(report_path, "map")
    assert f"price higher {table[0]['price'][1::3].median():.0f} (" in read_section(
        report_path, "groups"
    )
    assert "more often c 100% all rows: 33%" in read_section(report_path, "groups")
    assert f" 0{MARKUP} {LONG_WORD} {MARKUP}" in read_section(report_path, "suspects")
    assert "Left out (an id or name): id" in read_section(report_path, "columns").replace(
        "free text", "an id or name"
    )
    assert "random_state=7" in read_section(report_path, "settings")


def test_markup_is_escaped_and_page_fits_viewport(report_path, browser):
    for width in (1280, 360):
        tab = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
        requests, errors = [], []
        tab.on("request", lambda request, seen=requests: seen.append(request.url))
        tab.on("console", lambda message, seen=errors: seen.append(message.text))
        tab.goto(report_path.as_uri())

        assert (requests, errors) == ([report_path.as_uri()], [])
        assert (tab.locator("script").count(), tab.locator("img").count()) == (1, 0)
        assert tab.locator("h1").inner_text() == MARKUP
        assert tab.locator("svg circle").count() == 300
        assert tab.evaluate("document.documentElement.scrollWidth") <= width


def test_many_groups_are_collapsed_and_searchable(tmp_path, browser):
    group = np.arange(240) % 12
    X = np.tile(np.eye(12), 6)[group] + np.random.default_rng(0).normal(0, 0.1, (240, 72))
    texts = pl.DataFrame(
        {
            "text": [
                f"all about the {'abcdefghijkl'[index] * 5} {row}"
                for row, index in enumerate(group)
            ]
        }
    )
    model = edml.DirectedKMeans(12, random_state=0).fit(X, [f"name{index}" for index in group])
    edml.write_report(tmp_path / "r.html", model, X, table=texts, validate=False)
    tab = browser.new_page()
    tab.goto((tmp_path / "r.html").as_uri())
    visible = tab.locator("#groups details:visible")
    assert (visible.count(), tab.locator("details[open]").count()) == (12, 0)
    tab.get_by_label("Search the groups").fill("DDDDD about")
    assert visible.locator("h3").all_inner_texts() == ["name3"]
    assert visible.locator(".title").inner_text() == "ddddd"
    assert visible.locator("td").first.is_visible()
    tab.get_by_role("link", name="name7").click()
    assert tab.get_by_text("all about the hhhhh").first.is_visible()


def test_report_accepts_sparse_matrix(tmp_path):
    counts = np.random.default_rng(0).poisson(
        0.2 + 3 * np.repeat(np.eye(2), 50, axis=1)[[0, 1] * 50]
    )
    X, y = sparse.csc_array(counts), ["p", "q"] * 10 + [None] * 80
    model = edml.GuidedClustering(2, random_state=0).fit(X, y)
    edml.write_report(tmp_path / "r.html", model, X, y)
    assert f"p {model.cluster_titles_[0]} 50 rows" in read_section(tmp_path / "r.html", "groups")


@pytest.mark.parametrize("width", [1, 3, 100])
@pytest.mark.parametrize("learner", [edml.GuidedClustering, edml.EDML, edml.DirectedKMeans])
def test_report_accepts_array_with_constraints_and_display_table(tmp_path, learner, width):
    X = np.random.default_rng(0).normal(size=(60, width)) + 9 * (np.arange(60) % 2)[:, None]
    texts = pl.DataFrame({"text": ["the parcel is late", "my card was charged"] * 30})
    constraints = {"must_link": [(0, 2), (1, 3)], "cannot_link": [(0, 1)]}
    model = learner(2, random_state=0).fit(X, **constraints)
    edml.write_report(tmp_path / "r.html", model, X, **constraints, table=texts, validate=False)
    assert "was not checked" in read_section(tmp_path / "r.html", "verdict")
    assert "Words that stand out: card, charged" in read_section(tmp_path / "r.html", "groups")


def test_large_table_is_sampled_with_small_clusters_retained(tmp_path):
    X = np.random.default_rng(0).normal(size=(120_000, 2))
    X[:600, 0] += 100
    y = np.full(len(X), -1)
    y[:10], y[-10:] = 1, 0
    model = edml.DirectedKMeans(2, random_state=0).fit(X, y)
    edml.write_report(tmp_path / "r.html", model, X, y, validate=False)
    assert re.search(
        r"600 rows .* x0 higher (99\.9|100)", read_section(tmp_path / "r.html", "groups")
    )
    assert (tmp_path / "r.html").stat().st_size < 400_000


def test_row_count_mismatch_is_rejected(tmp_path, table):
    model = edml.DirectedKMeans(2, random_state=0).fit(*table)
    with pytest.raises(ValueError, match="X has 10 rows"):
        edml.write_report(tmp_path / "r.html", model, table[0][:10])


def test_keywords_exclude_words_common_to_all_clusters():
    text = pl.Series(["pet cat", "pet dog", None] * 10)
    assert find_keywords(text, np.arange(30) % 3, 3) == [["cat"], ["dog"], []]
