"""Executes the tutorials' code blocks in order."""

import re
import shutil
from pathlib import Path

import polars as pl
import pytest

DOCS = Path(__file__).parents[2] / "docs"
CODE_BLOCK_PATTERN = re.compile(r"```(sh|python)\n(.*?)```", re.DOTALL)


def run_tutorial(name, run_cli, directory):
    shutil.copytree(DOCS / "examples", directory, dirs_exist_ok=True)
    variables = {}
    for language, code in CODE_BLOCK_PATTERN.findall((DOCS / name).read_text("utf-8")):
        if language == "python":
            exec(code, variables)
        else:
            for line in code.splitlines():
                run_cli(line.removeprefix("edml "))
    return variables


@pytest.mark.filterwarnings("ignore:.*with no number")
def test_spreadsheet_tutorial(run_cli, tmp_path):
    variables = run_tutorial("tutorial-spreadsheet.md", run_cli, tmp_path)
    groups = {"Bargain hunter", "Regular", "Big spender"}
    assert set(variables["model"].cluster_names_) == {None, *map(str.title, groups)}
    assert groups <= set(pl.read_csv("new-groups.csv")["cluster"])
    assert "Your examples helped" in Path("report.html").read_text("utf-8")


def test_embeddings_tutorial(run_cli, tmp_path):
    variables = run_tutorial("tutorial-embeddings.md", run_cli, tmp_path)
    for file in ("grouped.csv", "by-vectors.csv"):
        delivery_rows = pl.read_csv(file).filter(pl.col("text").str.contains("parcel|courier"))
        assert (delivery_rows["cluster"] == "delivery").mean() > 0.9
    assert pl.read_csv("routed.csv")["cluster"].to_list() == ["delivery", "billing", "login"]
    assert variables["names"] == ["delivery", "billing"]
    assert "Words that stand out" in Path("tickets.html").read_text("utf-8")
