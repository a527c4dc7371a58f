from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest

from edml.cli import main


@dataclass
class CommandResult:
    exit_code: int
    stdout: str
    stderr: str


@pytest.fixture
def run_cli(capsys, tmp_path, monkeypatch):
    """Return a function that runs a command in `tmp_path` and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def run_command(command, expected_code=0):
        try:
            code = main(command.split())
        except SystemExit as system_exit:
            code = system_exit.code
        result = CommandResult(code, *capsys.readouterr())
        assert code == expected_code, result.stderr
        assert "unexpected" not in result.stderr
        return result

    return run_command


@pytest.fixture
def true_labels():
    return np.array(["small", "medium", "large"] * 50)


@pytest.fixture
def shop(tmp_path, true_labels):
    """A table in shop.csv whose label follows `size`, while `decoy` has two clearer clusters."""
    rng = np.random.default_rng(0)
    row_count = len(true_labels)
    size = np.tile([10, 20, 30], row_count // 3) + rng.normal(size=row_count)
    decoy = 50 * rng.integers(0, 2, row_count) + rng.normal(size=row_count)
    table = pl.DataFrame(
        {
            "id": [f"{number:04d}" for number in rng.permutation(row_count)],
            "size": [f"{value:.2f}" for value in size],
            "decoy": [*(f"{value:.1f}" for value in decoy[:-1]), "n/a"],
            "town": rng.choice(["Oslo", "Lima"], row_count),
            "note": [f"order {number} was sent late" for number in range(row_count)],
            "kind": [" Small", *true_labels[1:45], *[None] * (row_count - 45)],
        }
    )
    table.write_csv(tmp_path / "shop.csv")
    return table
