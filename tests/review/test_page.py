"""End-to-end tests of `edml review` in Chromium."""

import re
import shutil
import signal

import numpy as np
import pandas as pd
import pytest

import edml
from browsing import MARKUP, Page, expect
from edml.cli import main
from edml.exceptions import DataWarning

OPTIONS = ["--label", "topic", "--id", "ticket", "--ignore", "secret", "-k", "4"]


def test_spreadsheet_to_export_workflow(browser, serve, sheet, blobs, tmp_path):
    server, url = serve(sheet, *OPTIONS)
    review = edml.Review.open(sheet.with_suffix(".review"))
    third, fourth = review.groups[3:5]
    page = Page(browser, url)
    tab = page.tab

    page.select_group(third)
    page.press("Rename")
    expect(tab.locator(".excerpts > *")).to_have_count(4)
    page.submit_name(MARKUP)
    page.expect_last_edit(f"Renamed '{third}'")
    page.expect_row_count(100)
    page.search("ONERROR number 103", 1)
    tab.locator(".rows .ag-row").get_by_text("T103").click()
    page.press("Move 1")
    page.choose("b")
    page.expect_last_edit(f"{MARKUP} → b")
    page.search("again", 99)

    page.select_group("a")
    expect(tab.get_by_label("Search these rows")).to_be_empty()
    page.press("Split")
    page.press("2 groups")
    page.expect_last_edit("Split 'a' into 2")
    page.select_group("group 3")
    page.select_group(fourth, modifiers=["Control"])
    page.press("Merge")
    page.submit_name("other")
    page.expect_last_edit("into 'other'")
    page.select_group("b")
    page.press("Lock")
    page.expect_last_edit("Locked 'b'")
    page.press("All rows")
    tab.locator(".rows .ag-header-cell-text").get_by_text("ticket").click()
    expect(tab.locator(".rows [row-index='2'] [col-id=name]")).to_have_text("T10")
    tab.locator(".rows .ag-grid-viewport").evaluate("rows => rows.scrollTo(0, 1e6)")
    expect(tab.locator(".rows [row-index='499'] [col-id=name]")).to_have_text("T99")
    page.search("T2", 111)
    page.press("Exclude all 111")
    page.confirm("Exclude")
    expect(tab.get_by_text("'b' is locked; unlock it first")).to_be_visible()
    page.search("T499", 1)
    page.press("Exclude all 1")
    page.confirm("Exclude")
    page.expect_last_edit("Excluded row T499")
    before = review.groups.tolist()
    page.press("Regroup")
    page.confirm("Regroup")
    page.expect_last_edit("Regrouped")
    page.press("Undo")
    page.expect_last_edit("Undid: Regrouped")
    assert review.groups.tolist() == before

    written = pd.read_excel(page.download("Table for Excel", tmp_path), engine="openpyxl")
    pd.testing.assert_frame_equal(written.iloc[:, :-2], pd.read_excel(sheet, engine="openpyxl"))
    assert written["cluster"].fillna("").tolist() == [group or "" for group in before]
    assert written["cluster"][[3, 4, 103]].tolist() == [MARKUP, "other", "b"]
    assert "reviewed, with 6 edits" in page.download("Report", tmp_path).read_text()
    model = page.download("Model, for", tmp_path)
    assert main(["predict", str(model), str(sheet), "-o", str(tmp_path / "again.csv")]) == 0
    assert (pd.read_csv(tmp_path / "again.csv")["cluster"] == written["cluster"]).mean() > 0.95

    page.press("Add rows")
    added = pd.read_excel(sheet, engine="openpyxl")[:25].rename(columns={"s": MARKUP + "2"})
    added.loc[5:, "ticket"] += "b"
    added.to_csv(tmp_path / "next month.csv", index=False)
    tab.locator("input[type=file]").set_input_files(tmp_path / "next month.csv")
    tab.locator(".dialog .q-select").click()
    tab.get_by_role("option", name=MARKUP).click()
    page.press("Add the rows")
    page.expect_last_edit("Added 20 rows")
    expect(tab.locator(".dialog .hint").first).to_be_visible()
    expect(tab.locator(".dialog")).to_contain_text("5 rows")
    page.confirm("Close")
    (tmp_path / "next month.csv").unlink()
    extended = pd.read_csv(page.download("Table as CSV", tmp_path))
    assert (list(extended), extended["ticket"].iloc[-1]) == (list(written), "T24b")
    assert (extended["s"].count(), extended["secret"].count()) == (520, 500)
    expect(tab.locator(".dialog .hint")).to_contain_text("secret")

    assert (page.errors, tab.locator("img").count()) == ([], 0)
    assert all(url.startswith((url.rpartition("/")[0], "data:")) for url in page.requests)
    assert "hush" not in tab.content()
    server.send_signal(signal.SIGINT)
    exit_code, errors = server.wait(60), server.stderr.read()
    assert (exit_code, errors.split(".")[0], len(errors.splitlines())) == (0, "7 edits saved", 1), (
        errors
    )


def test_displayed_edits_survive_server_kill(browser, serve, sheet):
    server, url = serve(sheet, *OPTIONS)
    page = Page(browser, url)
    page.tab.get_by_role("tab", name="Questions").click()
    for left in (10, 9, 8, 7):
        expect(page.tab.get_by_text(f"{left} left")).to_be_visible()
        page.tab.keyboard.press("x")
    server.kill()
    server.wait()
    displayed_count = int(re.search(r"(\d+) edits", page.tab.locator(".status").inner_text())[1])

    page = Page(browser, serve(sheet, *OPTIONS)[1])
    excluded = np.isnan(edml.Review.open(sheet.with_suffix(".review")).confidence).sum()
    assert 3 <= displayed_count <= excluded <= 4
    expect(page.tab.get_by_text(f"{excluded} rows excluded")).to_be_visible()


def test_review_file_is_self_contained(serve, sheet, tmp_path, capsys):
    serve(sheet, *OPTIONS)
    (tmp_path / "colleague").mkdir()
    review = edml.Review.open(shutil.copy(sheet.with_suffix(".review"), tmp_path / "colleague"))
    review.regroup()
    with pytest.warns(DataWarning, match="secret"):
        review.export(tmp_path / "out.csv")
    assert list(pd.read_csv(tmp_path / "out.csv"))[-4:] == [
        "note",
        "topic",
        "cluster",
        "confidence",
    ]

    pd.DataFrame({"x": [1, 2]}).to_excel(sheet)
    sheet.with_name("bad.review").write_text("x,y\n" * 100)
    for path, message in (
        (sheet, "or an earlier version of"),
        (sheet.with_name("bad.review"), "is not an edml review file"),
        (sheet.with_name("absent.review"), "No such file"),
    ):
        assert main(["review", str(path), "--no-browser"]) == 1
        assert message in capsys.readouterr().err
