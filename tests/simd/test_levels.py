import os
from pathlib import Path

import pytest

import edml
from samples import run_python

TESTS_DIRECTORY = Path(__file__).parents[1]
PRINT_LEVEL_SCRIPT = "import edml; print(edml.simd_level())"


@pytest.mark.parametrize("level", ["baseline", "avx2", "avx512"])
def test_numerical_tests_pass_at_each_simd_level(level):
    process = run_python(PRINT_LEVEL_SCRIPT, check=False, EDML_SIMD=level)
    if "this processor offers" in process.stderr:
        pytest.skip(f"this processor lacks {level}")
    assert process.stdout.strip() == level
    if level != edml.simd_level():  # The parent pytest process covers the active level.
        suites = (
            "cluster",
            "validity",
            "metric",
            "learn/test_objective.py",
            "model/test_released.py",
        )
        paths = [os.fspath(TESTS_DIRECTORY / suite) for suite in suites]
        arguments = ["-q", "-p", "no:cacheprovider", *paths]
        run_python(f"import pytest; raise SystemExit(pytest.main({arguments!r}))", EDML_SIMD=level)


def test_unknown_simd_level_raises_value_error():
    process = run_python(PRINT_LEVEL_SCRIPT, check=False, EDML_SIMD="sse9")
    assert "ValueError: EDML_SIMD is 'sse9'" in process.stderr
