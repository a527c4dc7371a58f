"""The browser, and a driver for the review page."""

import re
import shutil

import pytest

MARKUP = '<img src=x onerror="alert(1)"></script>${alert(1)}`{b}'
CHART = "getElement(document.querySelector('.nicegui-echart'))?.chart"


@pytest.fixture(scope="module")
def browser():
    executables = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if (chromium := next(executables, None)) is None:
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


def expect(locator):
    """Playwright's `expect`, with a timeout for a busy machine."""
    assertions = pytest.importorskip("playwright.sync_api").expect
    assertions.set_options(timeout=30_000)
    return assertions(locator)


class Page:
    def __init__(self, browser, url):
        self.tab = tab = browser.new_page(viewport={"width": 1600, "height": 900})
        self.requests, self.errors = [], []
        tab.on("request", lambda request: self.requests.append(request.url))
        tab.on("pageerror", lambda error: self.errors.append(str(error)))
        tab.on("dialog", lambda dialog: self.errors.append(dialog.message))
        tab.on(
            "console", lambda message: message.type == "error" and self.errors.append(message.text)
        )
        tab.goto(url)
        self.expect_row_count("")

    def press(self, name):
        self.tab.get_by_role("button", name=name).last.click()

    def select_group(self, name, **click_options):
        group = self.tab.locator(".groups .name").get_by_text(name, exact=True)
        group.click(**click_options)
        expect(self.tab.locator(".rows .heading")).to_contain_text(name)

    def submit_name(self, text):
        self.tab.locator(".dialog input").fill(text)
        self.tab.keyboard.press("Enter")
        expect(self.tab.locator(".dialog")).to_have_count(0)

    def get_row(self, index):
        return self.tab.locator(f".rows .ag-row[row-index='{index}'] [col-id=name]")

    def choose(self, name):
        self.tab.locator(".dialog .choice .name").get_by_text(name, exact=True).click()

    def expect_series_size(self, series_id, size):
        series = f"{CHART}?.getOption()?.series.find((series) => series.id === '{series_id}')"
        self.tab.wait_for_function(f"{series}?.data.length === {size}")

    def confirm(self, name):
        self.tab.locator(".dialog").get_by_role("button", name=name).click()
        expect(self.tab.locator(".dialog")).to_have_count(0)

    def search(self, text, count):
        self.tab.get_by_label("Search these rows").fill(text)
        self.expect_row_count(count)

    def expect_row_count(self, count):
        expect(self.tab.locator(".count")).to_have_text(re.compile(f"^{count or '.+'} rows?$"))

    def expect_last_edit(self, text):
        expect(self.tab.locator(".last")).to_contain_text(text)

    def download(self, item, directory):
        self.press("Export")
        with self.tab.expect_download() as download:
            self.tab.get_by_text(item).click()
        download.value.save_as(path := directory / download.value.suggested_filename)
        return path
