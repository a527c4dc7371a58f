"""Measure the review page's start-up time and the latency of its edits.

    python bench/review.py [--rows N] [--data DIR]

DIR holds text_banking.csv.gz (text, class) and text_banking.npz (X). Without it, or for more rows
than it has, the table is synthetic: 100 groups, with a text and a vector for each row.
The rows are reviewed as vectors and, if they are from DIR, again as a text column.
It needs Chromium, and Playwright.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import sync_playwright

from edml.explain.projection import MAX_LAYOUT_ROWS

N_LABELS, N_REPEATS = 100, 9
INPUT_OPTIONS = {"vectors": ["--vectors", "vectors.npy"], "text": ["--text", "text"]}
# Measures from an input event to the first frame after the rows load, and after the map renders.
TIMER_SCRIPT = """(chart) => {
    const afterFrame = (name) => requestAnimationFrame(() => setTimeout(() => {
        times[name] ??= performance.now() - times.start;
    }));
    for (const eventType of ["click", "keydown"]) {
        addEventListener(eventType, () => (window.times = {start: performance.now()}), true);
    }
    const getRows = edml.rowSource.getRows;
    edml.rowSource.getRows = (request) => getRows({
        ...request,
        successCallback: (...args) => (request.successCallback(...args), afterFrame("lists")),
    });
    chart.on("finished", () => window.times && afterFrame("map"));
}"""
ROW_INDICES = "rows => rows.map((row) => Number(row.getAttribute('row-index')))"
CHART_EXPRESSION = "getElement(document.querySelector('.nicegui-echart'))?.chart"


def write_table(directory, n_rows, data_directory):
    """Write the table and its vectors, and return True if the texts are real."""
    rng = np.random.default_rng(0)
    table = (
        pl.read_csv(data_directory / "text_banking.csv.gz") if data_directory else pl.DataFrame()
    )
    if has_real_texts := n_rows <= len(table):
        row_indices = rng.permutation(len(table))[:n_rows]
        table, X = (
            table[row_indices],
            np.load(data_directory / "text_banking.npz")["X"][row_indices].astype("f4"),
        )
        X /= np.linalg.norm(X, axis=1, keepdims=True)
    else:
        group, n_dimensions = rng.integers(100, size=n_rows), 384 if n_rows <= 100_000 else 64
        X = rng.standard_normal((100, n_dimensions), "f4")[group] + rng.standard_normal(
            (n_rows, n_dimensions), "f4"
        )
        words = pl.Series(["".join(rng.choice(list("abcdefgh"), 7)) for _ in range(100)])[group]
        table = pl.DataFrame({"text": "please tell me more about the " + words, "class": words})
    label = pl.when(pl.int_range(n_rows) < N_LABELS).then("class").alias("label")
    table.select("text", label).write_parquet(directory / "table.parquet")
    np.save(directory / "vectors.npy", X)
    return has_real_texts


@contextmanager
def open_review(browser, directory, input_kind, description):
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.set_default_timeout(300_000)
    page.wait_for_timeout(2000)  # Excludes the browser's start-up from the measurement.
    start = time.perf_counter()
    options = ["table.parquet", *INPUT_OPTIONS[input_kind], "--label", "label", "--no-browser"]
    command = [sys.executable, "-m", "edml", "review", *options]
    with subprocess.Popen(command, cwd=directory, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(match[0] for line in server.stderr if (match := re.search(r"http\S+", line)))
            server_ready_time = time.perf_counter()
            page.goto(url)
            page.wait_for_selector(".rows .prose")
            lists_ready_time = time.perf_counter()
            page.wait_for_function(
                f"{CHART_EXPRESSION}?.getOption()?.series.length > 1", polling=50
            )
            print(
                f"{description}, {input_kind}: URL after {server_ready_time - start:.1f} s; "
                f"from then, lists in {lists_ready_time - server_ready_time:.1f} s and map in "
                f"{time.perf_counter() - server_ready_time:.1f} s"
            )
            yield page
            page.close()
        finally:
            server.terminate()


def time_edits(page, n_rows):
    times = {}

    def click_button(name):
        page.get_by_role("button", name=name).last.click()

    def time_action(edit_type, action):
        page.wait_for_timeout(1000)  # Lets the titles update, as they do between a user's edits.
        action()
        # Above MAP_ROWS the map shows a sample, so an edit may not trigger a render.
        expressions = ["times.lists", "times.map"] if n_rows <= MAX_LAYOUT_ROWS else ["times.lists"]
        page.wait_for_function(" && ".join(expressions))
        times.setdefault(edit_type, []).append(
            [page.evaluate(expression) for expression in expressions]
        )

    def select_groups(*indices):
        # The rows of parents are skipped. AG Grid does not keep its elements in display order.
        row_indices = sorted(page.locator(".groups .ag-row:has(.group)").evaluate_all(ROW_INDICES))
        for index in indices:
            group = page.locator(f".groups .ag-row[row-index='{row_indices[index]}'] .group")
            group.click(modifiers=[] if index == indices[0] else ["Control"])
            page.wait_for_timeout(400)

    page.evaluate(f"({TIMER_SCRIPT})({CHART_EXPRESSION})")
    for index in range(N_REPEATS):
        select_groups(index)
        page.locator(".rows .ag-row[row-index='0'] .prose").last.click()
        click_button("Move 1")
        time_action("move", page.locator(".dialog .choice", has_not_text="keep here").first.click)
        click_button("Split")
        time_action("split", lambda: click_button("2 groups"))
        time_action("undo", lambda: click_button("Undo"))
        select_groups(index, index + 1)
        click_button("Merge")
        time_action("merge", lambda: page.keyboard.press("Enter"))
        time_action("undo", lambda: click_button("Undo"))
    click_button("All rows")
    page.get_by_label("Search these rows").click()
    for letter in "car":  # Each letter must change the results, or the map is not redrawn.
        time_action("search", lambda letter=letter: page.keyboard.press(letter))
    for edit_type, samples in times.items():
        (list_ms, *map_ms), max_list_ms = np.median(samples, axis=0), np.max(samples, axis=0)[0]
        map_summary = f", the map in {map_ms[0]:.0f}" if map_ms else ""
        print(
            f"{edit_type}: the lists in {list_ms:.0f} ms (at most {max_list_ms:.0f}){map_summary}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--data", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as driver:
        has_real_texts = write_table(Path(directory), options.rows, options.data)
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for input_kind in INPUT_OPTIONS if has_real_texts else ["vectors"]:
            with open_review(browser, directory, input_kind, "A new review") as page:
                time_edits(page, options.rows)
            with open_review(browser, directory, input_kind, "Resumed"):
                pass
            Path(directory, "table.review").unlink()


if __name__ == "__main__":
    main()
