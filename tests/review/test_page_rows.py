import re

import numpy as np
import pandas as pd
import pytest

import edml
from browsing import MARKUP, Page, expect
from edml.review.display.queries import find_neighbors


def test_selection_is_exactly_what_an_edit_changes(open_page, blobs):
    table = pd.DataFrame({"note": [f"this is blob {blob} again" for blob in blobs.blob]})
    review = edml.Review(blobs.X, blobs.y, n_clusters=4, table=table)
    page = open_page(review)
    tab = page.tab
    tab.locator(".rows .ag-header-cell-text").get_by_text("row").click()
    expect(page.get_row(1)).to_have_text("2")
    page.get_row(1).click()
    tab.locator(".rows .ag-grid-viewport").evaluate("rows => rows.scrollTo(0, 1e6)")
    page.get_row(498).get_by_text("499").click(modifiers=["Shift"])
    page.get_row(497).click(modifiers=["Control"])
    expect(tab.locator(".rows [row-index='496']")).to_have_attribute("aria-selected", "true")
    page.press("Exclude 497")
    page.expect_row_count(3)
    assert np.flatnonzero(review.confidence > 0).tolist() == [0, 497, 499]

    review.undo()
    page.search("blob 2", 100)
    page.get_row(0).click()
    tab.keyboard.press("ArrowDown")
    tab.keyboard.press("Space")
    tab.get_by_role("button", name="Exclude 2").dblclick(delay=150)
    page.expect_row_count(98)
    page.press("Exclude all 98")  # As a second click would, if too slow for a double click.
    page.confirm("Close")
    review.lock("b")
    page.expect_last_edit("Locked")
    tab.get_by_role("button", name="Undo").dblclick(delay=150)
    page.expect_last_edit("Undid: Locked")
    assert review.history == ["Excluded 2 rows"]


def test_rows_are_opened_filtered_and_coloured(open_page, blobs, tickets):
    tickets.loc[2, "note"] += "\nand so on" * 150 + " THE END"
    review = edml.Review(blobs.X, blobs.y, n_clusters=4, table=tickets)
    page = open_page(review)
    tab, card = page.tab, page.tab.locator(".row-card")
    page.search("and so on", 1)
    page.get_row(0).dblclick()
    for text in ("THE END", MARKUP, "$2.50"):
        expect(card).to_contain_text(text)
    expect(tab.locator(".neighbors .choice", has_text="the fee is wrong")).to_have_count(8)
    assert "example.com" not in tab.content()
    page.press("Show 2 personal columns")
    expect(card).to_contain_text("user2@example.com")
    page.press("List 100")
    expect(tab.locator(".rows .heading")).to_have_text("Nearest to row 3")
    expect(page.get_row(0)).to_have_text(str(find_neighbors(review._state, 2, 1)[0] + 1))

    page.press("All rows")
    page.press("Filter")
    expect(tab.locator(".dialog .choice .name")).to_have_text(["site", "price", "day"])
    page.choose("site")
    tab.get_by_role("checkbox", name=MARKUP).click()
    page.confirm("Apply")
    page.expect_row_count(125)
    page.press("Filter")
    page.choose("day")
    tab.get_by_label("From", exact=True).fill("2024-03-21")
    page.confirm("Apply")
    page.expect_row_count(25)
    page.select_group("b")
    page.expect_row_count(5)
    page.press("day: from 2024-03-21")
    page.expect_row_count(25)

    page.press("Colour")
    page.submit_name("sit")
    expect(tab.locator(".legend .muted")).to_contain_text(["(blank)", MARKUP[:20], "north"])
    page.expect_series_size("bin 1", 25)
    tab.locator(".legend .chip").click()
    page.expect_series_size("bin 1", 0)
    assert tab.locator("img").count() == 0


def test_cells_show_marker_genes_and_export_as_h5ad(browser, serve, cells, tmp_path):
    cells.write_h5ad(tmp_path / "cells.h5ad")
    page = Page(browser, serve(tmp_path / "cells.h5ad", "--label", "kind")[1])
    tab = page.tab
    page.search("BARCODE-148", 1)
    expect(tab.locator(".rows .ag-row [col-id=markers]")).to_have_text(re.compile("^G[5-9], "))
    page.get_row(0).click()
    tab.keyboard.press("Enter")
    expect(tab.locator(".row-card")).to_contain_text(re.compile(r"donor\s*d1"))
    expect(tab.locator(".genes").first).to_contain_text(f"G5: {cells.X[148, 5]:g}")
    tab.locator(".dialog").get_by_role("button", name="Move").click()
    page.choose("C")
    page.expect_last_edit("B → C")
    page.search("", 150)
    page.press("Colour")
    page.submit_name("g7")
    page.expect_series_size("bin 0", 100)
    exported = pytest.importorskip("anndata").read_h5ad(page.download("Cells as .h5ad", tmp_path))
    assert exported.obs["cluster"][-3:].tolist() == ["A", "C", "C"]
    assert ((exported.X != cells.X).nnz, page.errors) == (0, [])
