import numpy as np

import edml
from browsing import MARKUP, expect
from multi_label_samples import NAMES, make_logistic_table, to_label_lists


def test_parents_exhaustive_names_and_verdict(open_page, review):
    for group in set(review.groups):
        review.set_parent(group, None)
    unnamed = review.groups[3]
    page = open_page(review)
    tab, names = page.tab, page.tab.locator(".groups .ag-row .name")
    expect(tab.locator(".verdict")).to_have_attribute("data-stale", "false")
    tab.locator(".verdict").click()
    expect(tab.locator(".dialog")).to_contain_text(review.validate().message)
    page.confirm("Close")

    page.select_group("b")
    page.select_group(unnamed, modifiers=["Control"])
    page.press("More")
    tab.get_by_text("Set the parent").click()
    page.submit_name("minor")
    page.select_group("a")
    tab.locator(".parent .name").click()
    expect(tab.locator(".rows .heading")).to_have_text(f"b, {unnamed}")
    page.press("Edit the name minor")
    page.submit_name(MARKUP)
    assert {group for group, parent in review.parents.items() if parent == MARKUP} == {"b", unnamed}
    review.exclude(np.flatnonzero(review.groups == "a")[:50])
    expect(tab.locator(".groups [row-index='0'] .name")).to_have_text(MARKUP)
    expect(tab.locator(".groups [row-index='3'] .name")).to_have_text("a")
    page.press("Collapse or expand")
    expect(names).to_have_count(3)

    switch = tab.get_by_role("switch", name="My names cover everything")
    switch.click()
    expect(switch).to_be_checked()
    assert set(review.groups) == {"a", "b", None}
    page.press("Undo")
    expect(switch).not_to_be_checked()


def test_search_by_meaning_and_proposed_group(open_page, tickets, blobs):
    table = tickets[["note"]]
    review = edml.Review(table, recipe=edml.ColumnRecipe.learn(table, text="note", encoder="tfidf"))
    page = open_page(review)
    tab = page.tab
    page.search("wrong fee zebra", "0")
    page.press("Meaning")
    page.expect_row_count("the closest 100")
    expect(page.get_row(0)).to_have_text(str(review.search_rows("wrong fee zebra", 1)[0] + 1))

    proposed = review.propose_rows("billing", "the fee is wrong")
    page.press("New")
    tab.get_by_label("Name", exact=True).fill("billing")
    tab.get_by_label("Description").fill("the fee is wrong")
    page.confirm("Find rows")
    page.expect_row_count(len(proposed))
    expect(page.get_row(0)).to_have_text(str(proposed[0] + 1))
    page.get_row(0).click()
    page.press("Drop 1")
    page.press(f"Accept all {len(proposed) - 1}")
    assert review.history == []
    page.confirm("Accept")
    expect(tab.locator(".description")).to_have_text("the fee is wrong")
    assert review._state.steps[1].summary == f"Put {len(proposed) - 1} rows in 'billing'"
    assert set(blobs.blob[review.groups == "billing"]) == {2}


def test_multi_label_groups_are_toggled_in_list_and_questions(open_page):
    X, is_member, _ = make_logistic_table()
    review = edml.Review(X, to_label_lists(is_member, 100), multi_label=True, resolution=0)
    page, name = open_page(review), str(NAMES[0])
    tab = page.tab
    page.select_group(name)
    page.expect_row_count(f"{sum(name in names for names in review.groups):,}")
    row = int(page.get_row(0).inner_text()) - 1
    others = set(review.groups[row]) - {name}
    page.get_row(0).click()
    page.press("Assign 1")
    page.choose(name)
    page.expect_last_edit(f"left {name}")
    tab.locator(".dialog input").fill(MARKUP)
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("checkbox", name=MARKUP)).to_be_checked()
    tab.locator(".dialog input").fill(MARKUP)
    tab.keyboard.press("Enter")  # Typing a ticked group's name leaves it ticked.
    expect(tab.locator(".dialog input")).to_be_empty()
    assert set(review.groups[row]) == {*others, MARKUP}
    page.confirm("Close")

    tab.get_by_role("tab", name="Questions").click()
    expect(tab.get_by_text("10 left")).to_be_visible()
    expect(tab.get_by_text("Compare pairs")).to_be_hidden()
    [row] = review.suggest_rows(1)
    expected = set(review.groups[row]) ^ {tab.locator(".choice .name").nth(1).inner_text()}
    tab.keyboard.type("2c")
    expect(tab.get_by_text("9 left")).to_be_visible()
    assert (set(review.groups[row]), len(review.history)) == (expected, 3)
