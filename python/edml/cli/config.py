"""The parsed command line, as immutable dataclasses.

Each field is named after its option's argparse destination, and review files store those names.
A field's default equals the parser's, and also applies to commands that lack the option.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class DataConfig:
    """The input table, its supervision and the column selection."""

    table: Path
    vectors: Path | None = None
    label: str | None = None
    codebook: Path | None = None
    answers: tuple[Path, ...] = ()
    pairs: tuple[Path, ...] = ()
    id: str | None = None
    ignore: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    encoder: str | None = None
    batch: str | None = None


@dataclass(frozen=True)
class FitConfig:
    """The learner and its parameters. None selects the learner's default."""

    clusters: int | None = None
    resolution: float | None = None
    multi_label: bool = False
    start_from: Path | None = None
    profiles: bool = True
    method: str = "guided"
    seed: int = 0
    jobs: int | None = None
    time_limit: float | None = None


@dataclass(frozen=True)
class ReadingConfig:
    """The file dialect and locale. None means that the setting is detected."""

    sheet: str | None = None
    header_row: int | None = None
    separator: str | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    dates: Literal["day-first", "month-first"] | None = None


@dataclass(frozen=True)
class ResultsConfig:
    """The outputs to produce. `parents` is None for no such column, and 0 for the default count."""

    output: Path | None = None
    json: bool = False
    report: Path | None = None
    save: Path | None = None
    validate: bool = True
    parents: int | None = None

    @property
    def paths(self) -> list[Path]:
        """The paths that the command writes."""
        return [path for path in (self.output, self.report, self.save) if path]


@dataclass(frozen=True)
class Config:
    """One invocation of the command line.

    Attributes:
        command: The command's name, which is also its module in `commands`.
        argv: The arguments as typed, which the report records.
        data: The input table, supervision and column selection.
        fit: The learner and its parameters.
        reading: The file dialect and locale.
        results: The outputs to produce.
        scheduler: The Dask scheduler's address, for `cluster` and `predict`.
        model: The model file, for `predict`.
        ask: The type of question, for `suggest`.
        count: The number of questions, for `suggest`.
        port: The server's port, or 0 for any free port, for `review`.
        browser: Whether to open a browser, for `review`.
        add: The tables whose rows to add, for `review`.
        renamed: The new and the old name of each renamed column, for `review`.
    """

    command: str
    argv: tuple[str, ...]
    data: DataConfig
    fit: FitConfig
    reading: ReadingConfig
    results: ResultsConfig
    scheduler: str | None = None
    model: Path | None = None
    ask: Literal["rows", "pairs"] = "rows"
    count: int = 10
    port: int = 0
    browser: bool = True
    add: tuple[Path, ...] = ()
    renamed: tuple[tuple[str, str], ...] = ()

    @property
    def input_paths(self) -> list[Path]:
        """The files that the command reads, except for `fit.start_from`."""
        if self.command == "demo":  # Its table is built in.
            return []
        data = self.data
        paths = (data.table, self.model, data.vectors, data.codebook, *data.pairs, *data.answers)
        return [path for path in paths if path]
