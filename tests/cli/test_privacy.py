"""Which data appears in reports, question files and terminal output."""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from edml import DirectedKMeans, write_report
from edml.tables.columns import ColumnRecipe

pytestmark = pytest.mark.filterwarnings("ignore:In X")
COLUMN_MARKERS = {
    "note": "sent late",
    "contact": "example.org",
    "who": "Marie",
    "home": "High Street",
}
COLUMN_MARKERS |= {"town": "Oslo", "site": "https"}


@pytest.fixture(autouse=True)
def people(shop, tmp_path):
    numbers = range(len(shop))
    table = shop.with_columns(
        contact=pl.Series([f"ann.b.lee{n}@mail.example.org" for n in numbers]),
        who=pl.Series([f"Ann Marie Lee{chr(97 + n % 26) * (1 + n // 26)}" for n in numbers]),
        home=pl.Series([f"{n} High Street, Old Town" for n in numbers]),
        site=pl.Series([f"https://a.example/b/c/{n}" for n in numbers]),
    )
    table = table.select("contact", "who", "home", "site", *shop.columns)
    table.write_csv(tmp_path / "shop.csv")
    np.save(tmp_path / "v.npy", np.random.default_rng(0).normal(size=(len(shop), 3)))
    return table


def find_displayed_columns(path):
    return {name for name, marker in COLUMN_MARKERS.items() if marker in Path(path).read_text()}


@pytest.mark.parametrize(
    ("options", "expected_columns"),
    [
        ("", {"note", "town"}),
        ("--ignore note,town", set()),
        ("--columns size,decoy", set()),
        ("--id contact", {"note", "town", "contact"}),
        ("--vectors v.npy", {"note"}),
        ("--vectors v.npy --ignore note", set()),
        ("--vectors v.npy --columns town", {"town"}),
    ],
)
def test_only_feature_id_and_free_text_columns_are_displayed(run_cli, options, expected_columns):
    run_cli(f"cluster shop.csv --label kind --no-validate --report r.html {options}")
    run_cli(f"suggest shop.csv --label kind -o rows.csv {options}")
    run_cli(f"suggest shop.csv --label kind --ask pairs -o pairs.csv {options}")
    assert (
        find_displayed_columns("r.html")
        == find_displayed_columns("rows.csv")
        == find_displayed_columns("pairs.csv")
        == expected_columns
    )


@pytest.mark.parametrize(
    ("recipe_options", "expected_columns"),
    [
        ({}, {"note", "town"}),
        ({"columns": ["size"]}, set()),
        ({"ignore": {"note": "secret"}}, {"town"}),
    ],
)
def test_write_report_omits_columns_excluded_by_recipe(
    tmp_path, people, recipe_options, expected_columns
):
    recipe = ColumnRecipe.learn(people, **recipe_options)
    model = DirectedKMeans().fit(people, people["kind"], recipe=recipe)
    write_report(tmp_path / "r.html", model, people, people["kind"], validate=False)
    assert find_displayed_columns(tmp_path / "r.html") == expected_columns


def test_write_report_validates_with_recipe(tmp_path, people):
    recipe = ColumnRecipe.learn(people, columns=["decoy"])
    labels = people["kind"].str.strip_chars().str.to_lowercase()
    model = DirectedKMeans(random_state=0).fit(people, labels, recipe=recipe)
    write_report(tmp_path / "r.html", model, people, labels)
    assert "no better than chance" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize("options", ["", "--text note --encoder tfidf"])
def test_email_address_is_masked_except_in_output_table(run_cli, shop, options):
    address = "zo\u00e9.o'hara+x@secret.example"
    shop.with_columns(
        note=pl.col("note") + f", so write to <{address}> soon",
        town=pl.when(pl.col("size") < "15").then(pl.lit(f"ask {address}")).otherwise("town"),
        decoy=shop["decoy"].scatter(0, f"{'x ' * 19}{address}"),
    ).write_csv("shop.csv")
    Path("shop.csv").write_text(f"Made by {address}\n" + Path("shop.csv").read_text())
    arguments = f"shop.csv --label kind {options}"
    fitted = run_cli(
        f"cluster {arguments} --no-validate --json --report r.html --save m -o out.csv"
    )
    suggestions = [
        run_cli(f"suggest {arguments} --ask {question_type}") for question_type in ("rows", "pairs")
    ]
    results = [fitted, run_cli("predict m shop.csv --json"), *suggestions]
    for output in [
        Path("r.html").read_text(),
        *(result.stdout + result.stderr for result in results),
    ]:
        assert "[e-mail]" in output
        assert not [part for part in ("zo\u00e9", "hara", "@se") if part in output]
    assert (
        pl.read_csv("out.csv", infer_schema=False)["note"].str.contains(address, literal=True).all()
    )


def test_copy_of_label_column_is_excluded_and_reported(run_cli, people):
    people.with_columns(copy="kind").write_csv("shop.csv")
    summary = run_cli("cluster shop.csv --label kind --no-validate").stderr
    assert "Left out (filled only in the labelled rows): copy" in summary
    people.with_columns(copy=pl.col("kind").fill_null("small")).write_csv("shop.csv")
    summary = run_cli("cluster shop.csv --label kind --no-validate").stderr
    assert "Left out (the labels): kind, copy" in summary


def test_control_characters_are_removed_from_terminal_and_report(run_cli, people, monkeypatch):
    table = people[:90].with_columns(pl.col("kind", "note") + "\u202e\u2067\x1b.")
    table.rename({"size": "size\u202e"}).write_csv("shop.csv")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    result = run_cli("cluster shop.csv --label kind --no-validate --report r.html")
    for output in (result.stdout, result.stderr, Path("r.html").read_text()):
        assert "medium" in output
        assert not set(output) & set("\u202e\u2067\x1b")


def test_time_limit_stop_is_reported(run_cli):
    result = run_cli("cluster shop.csv --label kind --time-limit 1e-6 --json --report r.html")
    assert json.loads(result.stdout)["stop_reason"] == "time_limit"
    questions = run_cli("suggest shop.csv --label kind --time-limit 1e-6")
    for output in (result.stderr, questions.stderr, Path("r.html").read_text()):
        assert output.count("time limit ended the fit early") == 1
    assert "time limit" not in run_cli("cluster shop.csv --label kind --time-limit 99").stderr


def test_read_only_output_is_rejected_before_writing(run_cli):
    Path("kept").write_text("earlier")
    Path("kept").chmod(0o444)
    assert (
        "cannot write kept" in run_cli("cluster shop.csv -o kept --save m", expected_code=1).stderr
    )
    assert (Path("kept").read_text(), Path("m").exists()) == ("earlier", False)
