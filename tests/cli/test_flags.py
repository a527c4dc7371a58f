"""Library messages name Python parameters, and the command line rewrites them as flags."""

import argparse
import ast
import json
import re
from pathlib import Path

import pytest

import edml
from edml.cli.flags import translate_parameters
from edml.cli.parser import build_parser

PACKAGE = Path(edml.__file__).parent
PARAMETER_PATTERN = re.compile(r"`\w+=[^`]*`")


def iter_strings(node):
    """Yield the strings under `node` except docstrings, with VALUE for each f-string field."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(
            part.value if isinstance(part, ast.Constant) else "VALUE" for part in node.values
        )
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    for child in ast.iter_child_nodes(node):
        yield from iter_strings(child)


def get_parser_flags():
    [commands] = (
        action
        for action in build_parser()._actions
        if isinstance(action, argparse._SubParsersAction)
    )
    return {flag for parser in commands.choices.values() for flag in parser._option_string_actions}


def test_every_parameter_reference_translates_to_a_parser_flag():
    references = {
        reference: path
        for path in PACKAGE.rglob("*.py")
        if not path.is_relative_to(PACKAGE / "cli")
        for string in iter_strings(ast.parse(path.read_text("utf-8")))
        for reference in PARAMETER_PATTERN.findall(string)
    }
    assert {"`header_row=`", "`encoder=VALUE`", "`profiles=False`"} <= references.keys()
    flags = get_parser_flags()
    for reference, path in references.items():
        assert translate_parameters(reference).split()[0] in flags, (path, reference)


@pytest.mark.usefixtures("shop")
def test_warning_names_flag_in_terminal_json_and_report(run_cli):
    Path("shop.csv").write_text("Orders\n" + Path("shop.csv").read_text())
    fit = run_cli("cluster shop.csv --label kind --no-validate --json --report r.html --save m")
    prediction = run_cli("predict m shop.csv --json")
    outputs = [Path("r.html").read_text("utf-8")]
    for result in (fit, prediction):
        outputs += [result.stderr, " ".join(json.loads(result.stdout)["notes"])]
    for output in outputs:
        assert "--header-row" in output
        assert "header_row=" not in output


@pytest.mark.usefixtures("shop")
def test_error_names_flags(run_cli):
    stderr = run_cli("cluster shop.csv --label kind --encoder tfidf", expected_code=1).stderr
    assert "--encoder" in stderr
    assert "--text" in stderr
    assert not PARAMETER_PATTERN.search(stderr)
