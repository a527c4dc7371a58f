"""Write the current format version's review file, with every kind of edit, and expected values."""

import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from edml.cli.commands.review import _start_review
from edml.cli.parser import parse_arguments
from edml.review.storage.database import VERSION

rng, kind = np.random.default_rng(0), np.arange(48) % 4
table = pl.DataFrame(
    {
        "id": [f"r{row}" for row in range(48)],
        "size": (10 * kind + rng.normal(size=48)).round(1),
        "colour": np.array(["red", "blue"])[rng.integers(2, size=48)],
        "label": ["a", "b", None, None] * 2 + [None] * 40,
        "secret": "hush",
    }
)
with tempfile.TemporaryDirectory() as temporary_directory:
    table.write_csv(source := Path(temporary_directory, "table.csv"))
    arguments = ["review", str(source), "--label", "label", "--id", "id", "--ignore", "secret"]
    config = parse_arguments([*arguments, "-k", "4"])
    review = _start_review(source.with_suffix(".review"), config)
    groups = [review.groups.tolist()]
    for edit in (
        lambda: review.label([10], "c"),
        lambda: review.answer(12, 13, same=False),
        lambda: review.split(review.groups[11]),
        lambda: review.merge(["a", "b"], "ab"),
        lambda: review.exclude([20]),
        lambda: review.add(table[:4].with_columns(pl.col("id") + "b")),
        lambda: review.lock("c"),
        lambda: review.set_parent(["ab"], "top"),
        review.regroup,
    ):
        edit()
        groups.append(review.groups.tolist())
    target = Path(__file__).with_name(f"{VERSION}.review")
    target.write_bytes(review.path.read_bytes())
    expected = {
        "columns": ["id", "size", "colour", "label", "cluster", "confidence", "parent"],
        "new_row": table[:1].to_dict(as_series=False),
        "history": review.history,
        "groups": groups,
    }
target.with_suffix(".json").write_text(json.dumps(expected) + "\n")
