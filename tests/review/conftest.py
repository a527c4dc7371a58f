import re
import subprocess
import sys
import warnings
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import edml
from browsing import MARKUP, Page, browser  # noqa: F401
from edml.cli import main
from edml.exceptions import EdmlWarning

TOPICS = ["my parcel is late", "my parcel is lost", "the fee is wrong", "a new address", "slow app"]


@pytest.fixture(scope="session")
def blobs():
    """Five separated blobs of 100 rows. The labels join the first two, and omit the last two."""

    def sample(blob_ids, seed):
        return 12 * np.eye(8)[blob_ids] + np.random.default_rng(seed).normal(
            size=(len(blob_ids), 8)
        )

    blob = np.arange(500) % 5
    y = np.array(["a", "a", "b", None, None])[blob]
    y[25:] = None
    return SimpleNamespace(X=sample(blob, 0), y=y, blob=blob, sample=sample)


@pytest.fixture
def review(blobs):
    """A review with the groups "a" (blobs 0 and 1), "b" (blob 2) and two numbered ones."""
    review = edml.Review(blobs.X, blobs.y, n_clusters=4)
    assert len(set(zip(review.groups, np.maximum(blobs.blob, 1), strict=True))) == 4
    return review


@pytest.fixture
def tickets(blobs):
    """A table with a column of each kind that the page distinguishes, and a row for each point."""
    rows = np.arange(500)
    return pd.DataFrame(
        {
            "note": [
                f"hello, {TOPICS[blob]} again, number {row}" for row, blob in enumerate(blobs.blob)
            ],
            "site": np.array(["north", "south", MARKUP, None])[rows % 4],
            "price": [f"${row}.50" for row in rows],
            "day": [f"{1 + row % 25:02}/03/2024" for row in rows],
            "sender": [f"user{row % 7}@example.com" for row in rows],
            "phone": 5550000 + rows,
        }
    )


@pytest.fixture
def ticket_review(blobs, tickets):
    return edml.Review(blobs.X, blobs.y, n_clusters=4, table=tickets)


@pytest.fixture
def cells():
    """An AnnData of three cell types. Genes 5t to 5t + 4 are expressed only in type t."""
    anndata, types = pytest.importorskip("anndata"), np.arange(150) % 3
    rates = np.full((150, 100), 0.2)
    rates[:, :15], rates[:, 99] = 10 * (np.arange(15) // 5 == types[:, None]), 50
    return anndata.AnnData(
        sparse.csr_matrix(np.random.default_rng(0).poisson(rates).astype("f4")),
        pd.DataFrame(
            {"donor": ["d1", "d2"] * 75, "kind": [*"ABC" * 5, *[None] * 135]},
            [f"BARCODE-{row}" for row in range(150)],
        ),
        pd.DataFrame(index=[f"G{gene}" for gene in range(100)]),
    )


@pytest.fixture
def sheet(blobs, tmp_path):
    table = pd.DataFrame(blobs.X.round(2), columns=[*"stuvwxy", MARKUP])
    table.insert(0, "ticket", [f"T{row}" for row in range(500)])
    table["note"] = [
        f"hello, {TOPICS[c]} again today, number {i}" for i, c in enumerate(blobs.blob)
    ]
    table.loc[103, "note"] += MARKUP
    table.assign(topic=blobs.y, secret="hush").to_excel(tmp_path / "tickets.xlsx", index=False)
    return tmp_path / "tickets.xlsx"


@pytest.fixture
def serve():
    """Return a function that starts the command and returns its process and URL."""
    pytest.importorskip("nicegui")

    def start(*arguments):
        command = [sys.executable, "-m", "edml", "review", *map(str, arguments), "--no-browser"]
        server = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        stack.callback(server.kill)
        lines = []
        for line in server.stderr:
            lines.append(line)
            if "Ctrl-C" in line:
                return server, re.search(r"http\S+", lines[-2])[0]
        pytest.fail("".join(lines))

    with ExitStack() as stack:
        yield start


@pytest.fixture
def open_page(browser):  # noqa: F811
    """Return a function that serves a review from this process, and returns its `Page`."""
    pytest.importorskip("nicegui")
    pages = []

    def open_review(review):
        pages.append(Page(browser, review.show(browser=False, wait=False)))
        return pages[-1]

    yield open_review
    for page in pages:
        page.tab.close()
        assert page.errors == []


@pytest.fixture
def months(tmp_path, monkeypatch):
    """120 rows that cycle through the groups a, b and c, 30 of them labelled. Enters `tmp_path`."""
    monkeypatch.chdir(tmp_path)
    centers = np.array([[0, 0], [12, 0], [0, 12]])[np.arange(120) % 3]
    x, y = (centers + np.random.default_rng(0).normal(size=(120, 2))).round(3).T
    return pd.DataFrame(
        {"id": range(1000, 1120), "x": x, "y": y, "kind": [*"abc" * 10, *[np.nan] * 90]}
    )


@pytest.fixture
def run_review(monkeypatch, capsys):
    """Return a function that runs `edml review` without its server, and returns its messages."""
    monkeypatch.setattr(edml.Review, "show", lambda *_, **__: "")

    def run_command(arguments, expected_code=0):
        with warnings.catch_warnings(action="always", category=EdmlWarning):
            exit_code = main(["review", *arguments.split()])
        messages = capsys.readouterr().err
        assert exit_code == expected_code, messages
        assert "unexpected" not in messages
        return messages

    return run_command
