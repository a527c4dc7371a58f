"""The typed configuration, and the option names that review files store."""

from dataclasses import MISSING, fields, is_dataclass

import pytest

from edml.cli.commands.review import _get_stored_options
from edml.cli.parser import build_parser, parse_arguments


@pytest.mark.parametrize("command", ["cluster t", "predict m t", "suggest t", "review t", "demo"])
def test_every_option_has_a_field_with_the_same_default(command):
    config = parse_arguments(command.split())
    sections = [config, *filter(is_dataclass, vars(config).values())]
    defaults = {field.name: field.default for section in sections for field in fields(section)}
    values = vars(build_parser().parse_args(command.split()))
    del values["version"]  # This action exits, so it needs no field.
    for name, value in values.items():
        is_explicit = name == "model" or (command, name) == ("demo", "label")
        if defaults[name] is not MISSING and not is_explicit:
            assert defaults[name] == (() if value == [] else value), name


def test_review_stores_non_default_options_by_destination_name():
    config = parse_arguments(
        [
            "review",
            "t.csv",
            "--label",
            "kind",
            "--pairs",
            "data/p.csv",
            "--ignore",
            "a,b",
            "c",
            "-k",
            "3",
            "--no-profiles",
            "--header-row",
            "2",
            "--seed",
            "0",
            "--jobs",
            "2",
            "--port",
            "8000",
            "--no-browser",
        ]
    )
    assert _get_stored_options(config) == {
        "label": "kind",
        "pairs": ["p.csv"],
        "ignore": ["a,b", "c"],
        "clusters": 3,
        "profiles": False,
        "header_row": 2,
    }
