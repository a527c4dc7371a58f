"""In a child forked after Polars was used, each operation succeeds or raises, and never hangs."""

from pathlib import Path

import pytest

from samples import run_python

pytestmark = pytest.mark.skipif(not Path("/proc/self").is_dir(), reason="needs Linux")

PROGRAM_TEMPLATE = """
import os, signal
import numpy as np, pandas as pd, polars as pl

rng = np.random.default_rng(0)
X, y = rng.normal(size=(3000, 2)) + 9 * (np.arange(3000) % 2)[:, None], np.arange(3000) % 2
y[50:] = -1
frame = pd.DataFrame(X, columns=["a", "b"]).assign(hue=rng.choice(["x", "y", "?"], 3000), kind=y)
frame.to_csv("{directory}/t.csv", index=False)
{parent}
if os.fork() == 0:
    signal.alarm(100)
    import edml
    learner = edml.DirectedKMeans(2, random_state=0)
    for operation in [{child}]:
        try:
            print(operation(), flush=True)
        except RuntimeError as error:
            print("spawn" in str(error) and "refused", flush=True)
    os._exit(0)
os.wait()
"""
USE_POLARS = "table = pl.read_csv('{directory}/t.csv'); table.sort('a'); labels = table['kind']"


def run_in_forked_child(directory, parent_code, *expressions):
    child_code = ", ".join(f"lambda: {expression}" for expression in expressions)
    program = PROGRAM_TEMPLATE.replace("{parent}", parent_code).replace("{child}", child_code)
    return run_python(program.format(directory=directory)).stdout.splitlines()


@pytest.mark.parametrize("edml_code", ["", "; import edml; edml.DirectedKMeans().fit(frame, y)"])
def test_numpy_and_pandas_inputs_work_and_polars_operations_raise(tmp_path, edml_code):
    output_lines = run_in_forked_child(
        tmp_path,
        USE_POLARS + edml_code,
        "learner.fit(X, y).predict(X[:2])",
        "learner.fit(frame, y).predict(frame[:2].rename(columns=str.upper))",
        "learner.fit(frame[['a', 'b']], y).predict(X[:2])",
        "learner.save('{directory}/m') or edml.load('{directory}/m').predict(frame[:2])",
        "edml.read_table('{directory}/t.csv')",
        "edml.write_report('{directory}/r.html', learner, frame)",
        "learner.predict(table)",
        "learner.fit(table, y)",
        "learner.fit(X, labels)",
        "edml.KMeans(2).fit(table)",
    )
    assert output_lines == ["[0 1]"] * 4 + ["refused"] * 6


def test_child_can_use_polars_if_the_parent_only_imported_it(tmp_path):
    assert run_in_forked_child(tmp_path, "", "edml.read_table('{directory}/t.csv').shape") == [
        "(3000, 4)"
    ]


def test_child_does_not_deadlock_if_the_parent_only_read_a_schema(tmp_path):
    parent_code = (
        "frame.to_parquet('{directory}/t'); pl.scan_parquet('{directory}/t').collect_schema()"
    )
    expressions = (
        "learner.fit(frame, y).predict(frame[:2])",
        "edml.read_table('{directory}/t.csv').width",
    )
    assert run_in_forked_child(tmp_path, parent_code, *expressions) in (
        ["[0 1]", "refused"],
        ["[0 1]", "4"],
    )
