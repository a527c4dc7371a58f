"""Disk-backed tables and out-of-memory errors."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from edml.io import delimited, grid


@pytest.mark.parametrize("strip_count", [2, 32])
def test_disk_backed_table_matches_in_memory_table(run_cli, shop, monkeypatch, strip_count):
    lines = shop.with_columns(note=pl.col("note") + ', "twice"\nover').write_csv().split("\n")
    lines[101:101] = [lines[0], ""]
    Path("t.csv").write_text("\n".join(["Orders", *lines, "From the shop's till"]))

    def collect_outputs():
        arguments = "t.csv --label kind --id id"
        command_results = [
            run_cli(f"cluster {arguments} --no-validate --save m --report r.html"),
            run_cli("predict m t.csv -o out.parquet"),
            run_cli(f"suggest {arguments} --ask pairs"),
        ]
        return command_results, Path("r.html").read_text(), pl.read_parquet("out.parquet").rows()

    in_memory = collect_outputs()
    assert all(note in in_memory[0][0].stderr for note in ("repeats the header", "is a footnote"))
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 3000)
    monkeypatch.setattr(delimited, "_MEMORY_BYTES", 0)
    monkeypatch.setattr(grid, "_STRIPS", strip_count)
    assert collect_outputs() == in_memory


MEMORY_LIMIT_SCRIPT = """
import resource, sys
import edml.cli.commands.cluster
edml._utils.memory.check_available_memory(0)
pages = int(open("/proc/self/statm").read().split()[0])
resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + int(sys.argv[1]),) * 2)
sys.exit(edml.cli.main(sys.argv[2:]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
def test_out_of_memory_is_reported_without_abort(tmp_path):
    digits = np.random.default_rng(0).integers(10, size=(1000, 16))
    (tmp_path / "t.csv").write_text(pl.DataFrame(digits).write_csv(include_header=False) * 1000)
    command = [sys.executable, "-c", MEMORY_LIMIT_SCRIPT, "200000000", "cluster", "t.csv"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("edml: error: out of memory")
