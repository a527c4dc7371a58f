"""Each directory depends only on those listed before it in docs/architecture.md."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

from samples import run_python

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "python" / "edml"


def read_documented_layers(prefix):
    page = (ROOT / "docs" / "architecture.md").read_text()
    return re.findall(rf"^\| `{prefix}/(\w+)(?:/|\.py)`", page, re.M)


def list_modules():
    """Return the path of each Python module, by its dotted name."""
    paths = PACKAGE.rglob("*.py")
    names = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in paths
    }
    return {name.removesuffix(".__init__"): path for name, path in names.items()}


def find_imports(source, package):
    """Yield the absolute name of everything that `source` imports, in any scope."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = (
                package.split(".")[: package.count(".") + 2 - node.level] if node.level else []
            )
            base = ".".join(filter(None, [*parents, node.module]))
            yield from (f"{base}.{alias.name}" for alias in node.names)


def build_import_graph():
    """Return the modules of edml that each of its modules imports."""
    modules, graph = list_modules(), {}
    for name, path in modules.items():
        package = name if path.name == "__init__.py" else name.rpartition(".")[0]
        imports = set(find_imports(path.read_text(), package))
        imports = {item if item in modules else item.rpartition(".")[0] for item in imports}
        # `from .. import _core` names the root package, which itself imports lazily.
        graph[name] = imports & modules.keys() - {"edml"}
    return graph


def test_imports_are_found_at_every_depth_and_scope():
    source = "from ...cli.output import x\nfrom . import y\ndef f():\n    import edml.plot"
    expected = {"edml.cli.output.x", "edml.review.ui.y", "edml.plot"}
    assert set(find_imports(source, "edml.review.ui")) == expected


def test_python_layers_import_only_lower_layers():
    layers, graph = read_documented_layers("python/edml"), build_import_graph()
    del graph["edml"], graph["edml.__main__"]
    assert {name.split(".")[1] for name in graph} == set(layers)
    for name, imports in graph.items():
        higher_layers = layers[layers.index(name.split(".")[1]) + 1 :]
        assert not {item for item in imports if item.split(".")[1] in higher_layers}, name


def test_python_modules_have_no_import_cycle():
    graph = build_import_graph()
    assert set(TopologicalSorter(graph).static_order()) == graph.keys()


def test_cpp_layers_include_only_lower_layers():
    layers, source = read_documented_layers("cpp/src"), ROOT / "cpp" / "src"
    paths = list(source.glob("*/**/*.?pp"))
    assert {path.relative_to(source).parts[0] for path in paths} == set(layers)
    for path in paths:
        higher_layers = layers[layers.index(path.relative_to(source).parts[0]) + 1 :]
        included = re.findall(r'^#include "(\w+)/', path.read_text(), re.M)
        assert not set(included) & set(higher_layers), path


def test_cpp_learners_do_not_include_each_other():
    source = ROOT / "cpp" / "src" / "learners"
    for path in source.glob("*/**/*.?pp"):
        included = re.findall(r'^#include "learners/(\w+)/', path.read_text(), re.M)
        learner = path.relative_to(source).parts[0]
        # The multi-label learner wraps the guided one.
        assert set(included) <= {learner, "guided" if learner == "multi_label" else learner}, path


def test_only_the_command_line_names_its_flags():
    for name, path in list_modules().items():
        if not name.startswith("edml.cli"):
            assert not re.findall(r"(?<![\w(-])--[a-z]{2,}", path.read_text()), path


def test_command_line_does_not_import_scikit_learn(tmp_path):
    table, model = ROOT / "docs" / "examples" / "customers.csv", tmp_path / "model.edml"
    run_python(f"""
        import sys
        from edml.cli import main

        assert main(["cluster", "{table}", "--label", "segment", "--save", "{model}"]) == 0
        assert main(["predict", "{model}", "{table}"]) == 0
        assert not {{"sklearn", "scipy"}} & set(sys.modules)
    """)
