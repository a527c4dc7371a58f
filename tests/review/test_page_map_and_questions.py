import re

import numpy as np

import edml
from browsing import CHART, expect


def test_map_interaction_and_keyboard_shortcuts(open_page, blobs):
    y = np.array(list("abcde"), object)[blobs.blob]
    y[100:], y[60] = None, "b"
    review = edml.Review(blobs.X, y)
    page = open_page(review)
    tab = page.tab

    series = f"{CHART}?.getOption()?.series.find((series) => series.id === '2')"
    points = tab.wait_for_function(
        f"{series}?.data.map((dot) => {CHART}.convertToPixel('grid', dot))"
    )
    frame = tab.locator(".nicegui-echart").bounding_box()
    points = np.array(points.json_value()) + np.array([frame["x"], frame["y"]])
    tab.mouse.move(*points[0])
    expect(tab.locator(".hover")).to_contain_text(": c · ")
    tab.mouse.click(*points[0])
    expect(tab.locator(".rows .heading")).to_have_text("c")
    page.press("Lasso")
    expect(tab.get_by_role("button", name="Lasso")).to_have_attribute("aria-pressed", "true")
    tab.wait_for_function(f"{CHART}.getModel().getComponent('brush').brushType")
    (left, top), (right, bottom) = points.min(axis=0) - 3, points.max(axis=0) + 3
    tab.mouse.move(left, top)
    tab.mouse.down()
    for corner in ((right, top), (right, bottom), (left, bottom)):
        tab.mouse.move(*corner, steps=3)
    tab.mouse.up()
    page.press("Move all 100")
    page.submit_name("lassoed")
    assert ((review.groups == "lassoed") == (blobs.blob == 2)).all()

    tab.get_by_role("tab", name="Questions").click()
    expect(tab.get_by_text("10 left")).to_be_visible()
    question_text = tab.locator(".row-card").inner_text()
    second = tab.locator(".choice .name").nth(1).inner_text()
    tab.keyboard.press("2")
    expect(tab.get_by_text("9 left")).to_be_visible()
    assert review.groups[int(re.search(r"row (\d+), in", question_text)[1]) - 1] == second
    tab.keyboard.press("u")
    expect(tab.locator(".row-card")).to_have_text(question_text, use_inner_text=True)
    tab.keyboard.type("tunusual\n")  # Typed at once, its letters are not taken for commands.
    page.expect_last_edit("in 'unusual'")
    page.press("Compare pairs")
    expect(tab.get_by_text("Do these belong together?")).to_be_visible()
    tab.keyboard.press("s")
    expect(tab.get_by_text("9 left")).to_be_visible()
    page.press("Check labels")
    expect(tab.locator(".hint")).to_contain_text("You said")
    while "row 61," not in (suspect := tab.locator(".row-card").inner_text()):
        tab.keyboard.press("s")
        expect(tab.locator(".row-card")).not_to_have_text(suspect, use_inner_text=True)
    tab.keyboard.press("2")
    page.expect_last_edit("Put row 61 in 'a'")

    review.rename("e", "from Python")
    expect(tab.locator(".groups")).to_contain_text("from Python")
