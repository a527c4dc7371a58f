"""Builds a separate C++ project against the library, and compares its results with Python's."""

import os
import re
import subprocess
import sysconfig
import tomllib
from pathlib import Path

import ninja
import numpy as np
import pandas as pd
import pytest
from cmake import CMAKE_BIN_DIR

import edml

TEST_DIRECTORY = Path(__file__).parent
ROOT = TEST_DIRECTORY.parents[1]
CONSTRAINTS = {
    "must_link": [(100, 103)],
    "cannot_link": [(100, 101)],
    "known_groups": [[200, 203, 206]],
}
Y = np.where(np.arange(600) < 30, np.arange(600) % 3, -1)


def run_command(*command):
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def run_cmake(*arguments):
    return run_command(Path(CMAKE_BIN_DIR) / "cmake", *arguments)


def configure_project(source, directory, **settings):
    settings |= {"CMAKE_BUILD_TYPE": "Release", "CMAKE_MAKE_PROGRAM": Path(ninja.BIN_DIR) / "ninja"}
    definitions = (f"-D{name}={value}" for name, value in settings.items())
    return run_cmake("-G", "Ninja", "-S", source, "-B", directory, *definitions)


def build_project(directory, **settings):
    configure_project(TEST_DIRECTORY, directory, **settings)
    run_cmake("--build", directory, "--parallel", min(os.cpu_count(), 8))
    return directory


@pytest.fixture(scope="module")
def in_tree_build(tmp_path_factory):
    """Return the directory of a build that includes the library with `add_subdirectory`."""
    return build_project(
        tmp_path_factory.mktemp("in-tree"),
        EDML_SOURCE=ROOT,
        CMAKE_UNITY_BUILD="ON",
        CMAKE_PREFIX_PATH=sysconfig.get_path("purelib"),  # where pip puts Eigen
    )


def install_library(in_tree_build, prefix, shared):
    run_cmake(
        "--install", build_project(in_tree_build, BUILD_SHARED_LIBS=shared), "--prefix", prefix
    )
    assert bool(list(prefix.rglob("libedml.a"))) != shared
    return prefix


def assert_models_round_trip(program, directory):
    run_command(program, directory)
    X = np.loadtxt(directory / "table.txt").reshape(600, -1)
    models = {
        "guided": edml.GuidedClustering(random_state=0),
        "edml": edml.EDML(random_state=0),
        "kernel_edml": edml.KernelEDML(kernel="rbf", max_generations=2, random_state=0),
        "directed": edml.DirectedKMeans(random_state=0),
    }
    for kind, model in models.items():
        from_cpp = edml.load(directory / f"cpp-{kind}.edml")
        assert type(from_cpp) is type(model)
        assert np.array_equal(from_cpp.predict(X), model.fit(X, Y, **CONSTRAINTS).labels_)
        np.testing.assert_allclose(from_cpp.metric_, model.metric_, rtol=1e-9)
        assert from_cpp.cluster_names_ == [0, 1, 2]
        model.fit(pd.DataFrame(X).add_prefix("x"), Y).save(directory / f"python-{kind}.edml")
    kmeans = edml.KMeans(3, random_state=0).fit(X)
    assert np.array_equal(
        edml.load(directory / "cpp-kmeans.edml").transform(X), kmeans.transform(X)
    )

    run_command(program, directory)
    for kind, model in models.items():
        path = directory / f"python-{kind}.edml"
        assert np.array_equal(np.loadtxt(f"{path}.labels"), model.labels_)
        assert np.array_equal(np.loadtxt(f"{path}.probabilities"), model.predict_proba(X).ravel())
        assert Path(f"{path}.copy").read_bytes() == path.read_bytes()


def test_library_links_with_add_subdirectory(in_tree_build, tmp_path):
    assert_models_round_trip(in_tree_build / "consumer", tmp_path)


def test_static_library_links_into_march_native_program(in_tree_build, tmp_path):
    prefix = install_library(in_tree_build, tmp_path / "prefix", shared=False)
    build_directory = build_project(
        tmp_path / "build", CMAKE_PREFIX_PATH=prefix, CMAKE_CXX_FLAGS="-march=native"
    )
    assert_models_round_trip(build_directory / "consumer", tmp_path)


def test_find_package_accepts_current_and_earlier_versions(in_tree_build, tmp_path):
    prefix = install_library(in_tree_build, tmp_path / "prefix", shared=False)
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    expected_by_version = {"0.1": True, f"{version} EXACT": True, "0.99": False, "1.0": False}
    lines = ["cmake_minimum_required(VERSION 3.21)", "project(version_check CXX)"]
    for requested_version in expected_by_version:
        lines += [
            f"find_package(edml {requested_version} QUIET)",
            'message(STATUS "found ${edml_FOUND}")',
        ]
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    output = configure_project(tmp_path, tmp_path / "build", CMAKE_PREFIX_PATH=prefix)
    assert [flag == "1" for flag in re.findall(r"-- found (.*)", output)] == [
        *expected_by_version.values()
    ]


def test_shared_library_links_and_runs_documented_example(in_tree_build, tmp_path):
    prefix = install_library(in_tree_build, tmp_path / "prefix", shared=True)
    manual_text = (ROOT / "docs" / "cpp.md").read_text()
    code, output = re.search(r"```cpp\n(.*?)```.*?```text\n(.*?)```", manual_text, re.S).groups()
    (tmp_path / "example.cpp").write_text(code)
    build_directory = build_project(
        tmp_path / "build", CMAKE_PREFIX_PATH=prefix, EXAMPLE=tmp_path / "example.cpp"
    )
    assert_models_round_trip(build_directory / "consumer", tmp_path)
    assert run_command(build_directory / "example") == output
