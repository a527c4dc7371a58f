"""The argument parser, and its conversion to a `Config`."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from .config import Config, DataConfig, FitConfig, ReadingConfig, ResultsConfig

_Section = TypeVar("_Section", Config, DataConfig, FitConfig, ReadingConfig, ResultsConfig)

#: The estimator class name for each --method.
METHODS = {
    "guided": "GuidedClustering",
    "edml": "EDML",
    "kernel": "KernelEDML",
    "som": "EDML",
    "directed": "DirectedKMeans",
}
_METHOD_ALIASES = {name.lower(): method for method, name in reversed(METHODS.items())}


def parse_arguments(argv: Sequence[str]) -> Config:
    """Parse `argv`, which excludes the program name. Exit on --help or a usage error."""
    values = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in vars(build_parser().parse_args(argv)).items()
    }
    sections = {
        "data": _make_section(DataConfig, values),
        "fit": _make_section(FitConfig, values),
        "reading": _make_section(ReadingConfig, values),
        "results": _make_section(ResultsConfig, values),
    }
    return _make_section(Config, {**values, **sections, "argv": tuple(argv)})


def _make_section(section_class: type[_Section], values: dict[str, Any]) -> _Section:
    names = {field.name for field in fields(section_class)}
    return section_class(**{name: value for name, value in values.items() if name in names})


def build_parser() -> argparse.ArgumentParser:
    """Return the parser for all commands."""
    parser = argparse.ArgumentParser(
        prog="edml",
        description="Clustering that follows a few examples.",
        epilog="Start with: edml demo. Then: edml cluster table.csv --label COLUMN -o groups.csv",
    )
    parser.add_argument(
        "--version", action=_VersionAction, nargs=0, help="show the version and exit"
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add_command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    cluster = add_command("cluster", "group a table's rows, following a few labels or pairs")
    _add_training_arguments(cluster)
    _add_result_arguments(cluster)
    _add_fit_arguments(cluster, has_method_option=True)
    _add_reading_arguments(cluster)

    predict = add_command("predict", "put a new table's rows into a saved model's groups")
    predict.add_argument("model", metavar="MODEL", type=Path, help="a file from cluster --save")
    _add_table_arguments(predict)
    predict.add_argument("--id", metavar="COLUMN", help="the column that --vectors' table shares")
    predict.add_argument(
        "--encoder", metavar="DIRECTORY", help="a copy of the model's text encoder"
    )
    predict.add_argument(
        "--batch", metavar="COLUMN", help="the batch column (default: the one that the model used)"
    )
    results = predict.add_argument_group("results")
    _add_output_arguments(results)
    _add_parents_argument(results)
    _add_reading_arguments(predict)

    suggest = add_command("suggest", "write the rows or pairs to answer next")
    _add_training_arguments(suggest)
    questions = suggest.add_argument_group("questions")
    questions.add_argument(
        "--ask", choices=("rows", "pairs"), default="rows", help="what to ask about (default: rows)"
    )
    questions.add_argument(
        "-n",
        "--count",
        type=_make_integer_parser(1),
        default=10,
        help="the number of questions (default: 10)",
    )
    _add_output_arguments(questions)
    _add_fit_arguments(suggest, has_method_option=False)
    _add_reading_arguments(suggest)

    review = add_command("review", "correct the groups on a page, and keep the corrections")
    _add_training_arguments(review)
    add_argument = review.add_argument_group("new rows").add_argument
    add_argument(
        "--add",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="add this table's rows to the review TABLE.review (repeatable)",
    )
    add_argument(
        "--renamed",
        metavar="NEW=OLD",
        type=_parse_renamed_column,
        action="append",
        default=[],
        help="the table's column NEW is the review's column OLD (repeatable)",
    )
    add_argument = review.add_argument_group("page").add_argument
    add_argument(
        "--port",
        metavar="N",
        type=_make_integer_parser(0),
        default=0,
        help="the port (default: a free one)",
    )
    add_argument(
        "--no-browser", dest="browser", action="store_false", help="only print the page's link"
    )
    _add_fit_arguments(review, has_method_option=False)
    _add_reading_arguments(review)

    for dask_command in (cluster, predict):
        dask_command.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")

    demo = add_command("demo", "cluster handwritten digits from a few labels, beside k-means")
    demo.set_defaults(table=Path("digits"), label="digit")
    _add_result_arguments(demo)
    _add_fit_arguments(demo, has_method_option=True)
    return parser


def _add_table_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "table",
        metavar="TABLE",
        type=Path,
        help="a CSV, TSV, JSON, .jsonl, Excel, Parquet, .h5ad or .npy file",
    )
    parser.add_argument(
        "--vectors",
        metavar="FILE",
        type=Path,
        help="embeddings to use in place of the table's columns: a .npy file, or a table with --id",
    )


def _add_training_arguments(parser: argparse.ArgumentParser) -> None:
    _add_table_arguments(parser)
    add_argument = parser.add_argument_group("supervision").add_argument
    file_list_options: dict[str, Any] = {
        "metavar": "FILE",
        "type": Path,
        "action": "append",
        "default": [],
    }
    add_argument("--label", metavar="COLUMN", help="the column with a label in a few rows")
    add_argument(
        "--codebook",
        metavar="FILE",
        type=Path,
        help="groups by name: a table with name, and optionally description and parent",
    )
    add_argument(
        "--multi-label",
        action="store_true",
        help="a row may be in several groups, or none; join labels with ; or |",
    )
    add_argument(
        "--answers",
        **file_list_options,
        help="more labels, in a filled-in file from suggest (repeatable)",
    )
    add_argument(
        "--pairs",
        **file_list_options,
        help="lines of: a row, a row, same or different (repeatable)",
    )
    add_argument(
        "--id",
        metavar="COLUMN",
        help="the column that names rows (default: numbers from 1, or cell names)",
    )
    add_argument = parser.add_argument_group("columns").add_argument
    column_list_options: dict[str, Any] = {
        "metavar": "A,B",
        "action": "extend",
        "nargs": "+",
        "default": [],
    }
    add_argument("--ignore", **column_list_options, help="exclude these columns")
    add_argument(
        "--columns",
        **column_list_options,
        help="use just these columns, even if they look like ids",
    )
    add_argument(
        "--text", **column_list_options, help="embed these text columns and use them as features"
    )
    add_argument(
        "--encoder",
        metavar="NAME_OR_DIRECTORY",
        help="the text encoder: a model on the Hugging Face hub or in a directory, or tfidf "
        "(default: all-MiniLM-L6-v2)",
    )
    add_argument(
        "--batch",
        metavar="COLUMN",
        help="correct for this column, such as donor, site or language, so that it does not "
        "drive the groups",
    )


def _add_output_arguments(group: Any) -> None:
    group.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        type=Path,
        help="a .csv, .tsv, .jsonl, .xlsx or .parquet file, or .h5ad for an .h5ad table "
        "(default: CSV on standard output)",
    )
    group.add_argument(
        "--json", action="store_true", help="print the summary as JSON on standard output"
    )


def _add_parents_argument(group: Any) -> None:
    group.add_argument(
        "--parents",
        metavar="N",
        nargs="?",
        const=0,
        type=_make_integer_parser(1),
        help="add the column parent, with N top-level groups (default: auto)",
    )


def _add_result_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("results")
    _add_output_arguments(group)
    _add_parents_argument(group)
    group.add_argument(
        "--report", metavar="PAGE.html", type=Path, help="explain the groups on one page"
    )
    group.add_argument("--save", metavar="MODEL", type=Path, help="save the model for predict")
    group.add_argument(
        "--no-validate",
        dest="validate",
        action="store_false",
        help="skip cross-validation of the labels and pairs",
    )


def _add_fit_arguments(parser: argparse.ArgumentParser, has_method_option: bool) -> None:
    add_argument = parser.add_argument_group("fitting").add_argument
    add_argument(
        "-k",
        "--clusters",
        metavar="K",
        type=_parse_cluster_count,
        help="the number of groups (default: auto)",
    )
    add_argument(
        "--resolution",
        metavar="R",
        type=float,
        help="above 1, more new groups; below, fewer; 0, none (default: 1)",
    )
    add_argument(
        "--start-from", metavar="MODEL", type=Path, help="start from a saved model's groups"
    )
    add_argument(
        "--no-profiles",
        dest="profiles",
        action="store_false",
        help="do not normalise count data by row totals",
    )
    if has_method_option:
        add_argument(
            "--method",
            type=_parse_method,
            default="guided",
            choices=METHODS,
            help="the learner (default: guided)",
        )
    add_argument(
        "--seed",
        metavar="N",
        type=_make_integer_parser(0),
        default=0,
        help="the random seed (default: 0)",
    )
    add_argument(
        "--jobs",
        metavar="N",
        type=_make_integer_parser(1),
        help="the number of threads (default: all)",
    )
    add_argument(
        "--time-limit", metavar="SECONDS", type=float, help="stop each fit after this long"
    )


def _add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    add_argument = parser.add_argument_group(
        "reading (seldom needed: a message says when)"
    ).add_argument
    add_argument("--sheet", metavar="NAME", help="the workbook's sheet")
    add_argument(
        "--header-row",
        metavar="N",
        type=_make_integer_parser(0),
        help="the row of column names; 0 for none",
    )
    add_argument(
        "--separator",
        metavar="CHAR",
        type=_parse_separator,
        help="the field delimiter; tab for a tab",
    )
    add_argument(
        "--encoding", metavar="NAME", default="utf-8", help="such as windows-1252 (default: utf-8)"
    )
    add_argument("--decimal", metavar="MARK", choices=(".", ","), help="the decimal mark, . or ,")
    add_argument("--dates", choices=("day-first", "month-first"), help="how to read 03/04/2024")


def _make_integer_parser(minimum: int) -> Callable[[str], int]:
    def parse_integer(text: str) -> int:
        if not text.isdecimal() or int(text) < minimum:
            raise argparse.ArgumentTypeError(f"must be an integer from {minimum} up, got {text!r}")
        return int(text)

    return parse_integer


def _parse_cluster_count(text: str) -> int | None:
    return None if text == "auto" else _make_integer_parser(1)(text)


def _parse_method(text: str) -> str:
    name = text.lower().replace("-", "").replace("_", "")
    return _METHOD_ALIASES.get(name, name)


def _parse_renamed_column(text: str) -> tuple[str, str]:
    new_name, _, old_name = text.partition("=")
    if not (new_name and old_name):
        raise argparse.ArgumentTypeError(f"must be NEW=OLD, got {text!r}")
    return new_name, old_name


def _parse_separator(text: str) -> str:
    return "\t" if text in ("tab", r"\t") else text


class _VersionAction(argparse.Action):
    """Looks up the version lazily, because reading package metadata would slow every command."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from .. import __version__

        print(f"edml {__version__}")
        parser.exit()
