"""`ColumnRecipe`: the fitted transformer from a table's columns to a feature matrix."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import accumulate, pairwise, starmap
from typing import Any

import numpy as np
import polars as pl

from .._core import check_shape
from .._utils.forking import fork_safe
from .._utils.sampling import sample_row_indices
from .._utils.typing import FloatArray, FloatMatrix
from ..parsing.frame_adapter import Frame, LazyColumns
from ..parsing.normalization import find_columns
from ..parsing.numbers import units_differ
from ..parsing.type_inference import ColumnKind, ColumnParser, ParseOptions, get_column_kind
from ..text.embedders import CustomEmbedder, choose_equivalent_embedder
from ..text.personal_data import is_prose
from .column_inference import HIGH_CARDINALITY_REASONS, choose_encoder, limit_level_counts
from .encoders import Encoder, to_numeric_matrix
from .serialization import deserialize_encoder, serialize_encoder
from .stored_fields import get_typed_field
from .text_encoder import TextEncoder, learn_text_encoders

_FORMAT_VERSION = 3  # Each version only adds optional fields and kinds to the previous one.
_MAX_SAMPLE_ROWS = 5000
#: The exclusion reason of a candidate column.
REASON_BESIDE_TEXT = "shown only, as the text sets the groups"


@dataclass(frozen=True)
class ColumnRecipe:
    """A fitted column transformer: which columns of a table are used, and how each is encoded.

    Attributes:
        columns: The names of all the table's columns, in order.
        encoders: The encoder of each used column, in order.
        left_out: The reason that each other column is excluded, by column name.
        conventions: The table's decimal mark and date order. They are the defaults for a new
            table whose cells are ambiguous.
        candidates: The encoders of the usable columns beside a named text column. They are in
            `left_out`, and a fit uses those that its supervision shows to separate the classes.
    """

    columns: list[str]
    encoders: list[Encoder]
    left_out: dict[str, str]
    conventions: ParseOptions
    candidates: list[Encoder] = field(default_factory=list)

    @classmethod
    @fork_safe
    def learn(
        cls,
        frame: Any,
        *,
        columns: Iterable[str] | None = None,
        ignore: Iterable[str] | Mapping[str, str] = (),
        text: Iterable[str] | None = None,
        encoder: Any = None,
        conventions: ParseOptions | None = None,
    ) -> "ColumnRecipe":
        """Infer each column's type, and fit its encoder or exclude it.

        Args:
            frame: A pandas, Polars or Arrow table.
            columns: Use only these columns and those in `text`, even if they look like ids.
            ignore: The columns to exclude. A mapping gives the reason for each.
            text: The columns to embed. The rows are grouped by them, and by the other columns only
                if `columns` names those, or the supervision shows that they separate the classes.
                By default, free text is embedded only if no other column is usable.
            encoder: The text encoder: a name on the Hugging Face hub, a directory, "tfidf", or an
                object with `encode(texts)`. The default depends on the language of the texts.
            conventions: The decimal mark and date order for parsing text cells. By default, they
                are inferred from the cells.

        Returns:
            The fitted recipe.

        Raises:
            ValueError: The table is empty, a named column is missing, or no column is usable.
        """
        table = Frame(frame)
        if not table.n_rows or not table.names:
            raise ValueError(f"the table has no {'columns' if table.n_rows else 'rows'}")
        check_shape(table.n_rows, len(table.names))
        text_names = find_columns(_to_name_list(() if text is None else text), table.names)
        selected_names = None if columns is None else [*_to_name_list(columns), *text_names]
        reasons = find_excluded_columns(table.names, selected_names, ignore)
        if conflicts := [name for name in text_names if name in reasons]:
            raise ValueError(
                f"column {conflicts[0]!r} cannot be embedded, because it is left out "
                f"({reasons[conflicts[0]]})"
            )
        sampled_rows = sample_row_indices(table.n_rows, _MAX_SAMPLE_ROWS)
        sampled_table = table if len(sampled_rows) == table.n_rows else table.take(sampled_rows)
        samples = {
            name: sampled_table.get_column(name) for name in table.names if name not in reasons
        }
        if (
            selected_names
            and not text_names
            and all(_is_mostly_unique_prose(name, sample) for name, sample in samples.items())
        ):
            text_names = list(samples)
        samples = {name: sample for name, sample in samples.items() if name not in text_names}
        # String columns are parsed in full, because any one cell can disambiguate the date order.
        cells = {
            name: table.get_column(name) if sample.dtype == pl.String else sample
            for name, sample in samples.items()
        }
        reader = ColumnParser(cells, explicit=conventions)

        def parse_full_column(name: str, values: pl.Series) -> pl.Series:
            if len(values) == table.n_rows:
                return values
            return ColumnParser({name: table.get_column(name)}, defaults=reader.options).parse(name)

        choices: dict[str, Encoder | str] = {}  # An encoder, or an exclusion reason.
        for name in samples:
            values = reader.parse(name)
            load_column = cache(partial(parse_full_column, name, values))
            if len(values) > len(sampled_rows):
                values = values[sampled_rows]
            try:
                choices[name] = choose_encoder(name, values, load_column, force=columns is not None)
            except ValueError:
                to_numeric_matrix(name, load_column())  # Raises with the full table's row number.
                raise
        if not text_names and all(isinstance(choice, str) for choice in choices.values()):
            candidates = [
                name for name, reason in choices.items() if reason in HIGH_CARDINALITY_REASONS
            ]
            text_names = [name for name in candidates if is_prose(name, samples[name])]
        if text_names:
            text_columns = {name: table.get_column(name) for name in text_names}
            choices.update(learn_text_encoders(text_columns, encoder))
        elif encoder is not None:
            raise ValueError("`encoder=` is set, but no column is embedded; name one with `text=`")
        reasons |= {name: choice for name, choice in choices.items() if isinstance(choice, str)}
        encoders = [
            choice for choice in map(choices.get, table.names) if isinstance(choice, Encoder)
        ]
        recipe = cls(table.names, limit_level_counts(encoders, table.n_rows), {}, reader.options)
        recipe = recipe.exclude_columns(reasons).assign_units(reader.units)
        return recipe._demote_columns_beside_text() if columns is None else recipe

    def _demote_columns_beside_text(self) -> "ColumnRecipe":
        candidates = [encoder for encoder in self.encoders if encoder.kind != "text"]
        if len(candidates) == len(self.encoders):
            return self
        reasons = {encoder.name: REASON_BESIDE_TEXT for encoder in candidates}
        return replace(self.exclude_columns(reasons), candidates=candidates)

    def promote_candidates(self, names: Collection[str]) -> "ColumnRecipe":
        """Return a copy that uses the candidate columns `names`."""
        promoted = [encoder for encoder in self.candidates if encoder.name in names]
        encoders = {encoder.name: encoder for encoder in self.encoders + promoted}
        return replace(
            self,
            encoders=[encoders[name] for name in self.columns if name in encoders],
            left_out={name: why for name, why in self.left_out.items() if name not in encoders},
            candidates=[encoder for encoder in self.candidates if encoder.name not in names],
        )

    @cached_property
    def display_recipe(self) -> "ColumnRecipe":
        """This recipe with all its candidates: the columns that reports and pages show."""
        return self.promote_candidates({encoder.name for encoder in self.candidates})

    def assign_units(self, units: Mapping[str, str]) -> "ColumnRecipe":
        """Return a copy that records `units` by column name, and rejects tables in other units."""

        def assign_unit(encoder: Encoder) -> Encoder:
            has_unit = units.get(encoder.name) and encoder.fill_values
            return replace(encoder, unit=units[encoder.name]) if has_unit else encoder

        return replace(
            self,
            encoders=list(map(assign_unit, self.encoders)),
            candidates=list(map(assign_unit, self.candidates)),
        )

    def bind_text_encoder(self, encoder: Any) -> "ColumnRecipe":
        """Return a recipe that embeds with `encoder`, which must be equivalent to the recorded one.

        None keeps the recorded encoder, and raises ValueError if that was a user-supplied object
        that was dropped in serialisation.
        """
        embedders = [column.embedder for column in self.encoders if isinstance(column, TextEncoder)]
        if encoder is None:
            for embedder in embedders:
                if isinstance(embedder, CustomEmbedder):
                    embedder.require_encoder()
            return self
        if not embedders:
            raise ValueError("the model embeds no text, so it takes no encoder")
        embedder = choose_equivalent_embedder(embedders[0], encoder)
        encoders = [
            replace(column, embedder=embedder) if isinstance(column, TextEncoder) else column
            for column in self.encoders
        ]
        return replace(self, encoders=encoders)

    def exclude_columns(self, reasons: Mapping[str, str]) -> "ColumnRecipe":
        """Return a copy that also excludes the columns in `reasons`, a map from name to reason."""
        all_reasons = {**self.left_out, **reasons}
        left_out = {name: all_reasons[name] for name in self.columns if name in all_reasons}
        encoders = [encoder for encoder in self.encoders if encoder.name not in left_out]
        if not encoders:
            details = [f"{name!r}: {reason}" for name, reason in left_out.items()]
            raise ValueError(
                f"no column is left to cluster by ({'; '.join(details[:8])}). Add columns of "
                f"numbers or categories, or name columns with `text=` or `columns=`"
            )
        candidates = [encoder for encoder in self.candidates if encoder.name not in reasons]
        return replace(self, encoders=encoders, left_out=left_out, candidates=candidates)

    @cached_property
    def feature_names(self) -> list[str]:
        """The name of each encoded feature."""
        return [name for encoder in self.encoders for name in encoder.feature_names]

    @cached_property
    def feature_sources(self) -> list[int]:
        """For each encoded feature, the index in `columns` of its source column."""
        indices = {name: index for index, name in enumerate(self.columns)}
        return [indices[encoder.name] for encoder in self.encoders for _ in encoder.feature_names]

    @cached_property
    def embedding_ranges(self) -> list[tuple[int, int]]:
        """The feature range [start, stop) of each vector or text column, if it is not alone."""
        return [
            (columns.start, columns.stop)
            for encoder, columns in self.feature_slices
            if encoder.kind in ("vector", "text") and len(self.encoders) > 1
        ]

    @property
    def feature_slices(self) -> list[tuple[Encoder, slice]]:
        """Each encoder, and its columns of the encoded matrix."""
        offsets = accumulate((len(encoder.feature_names) for encoder in self.encoders), initial=0)
        return list(zip(self.encoders, starmap(slice, pairwise(offsets)), strict=True))

    @cached_property
    def missing_row_features(self) -> FloatArray:
        """The features of a row in which every cell is missing."""
        return self._encode_missing_row()

    def encode(self, frame: Any) -> FloatMatrix:
        """Encode a table as a feature matrix.

        Args:
            frame: A pandas, Polars or Arrow table. Columns are matched by name, in any order, and
                unused columns may be absent.

        Returns:
            A finite array of shape (n_rows, n_features), which may be a view of `frame`.
        """
        return self.encode_with_warnings(frame, include_warnings=False)[0]

    def encode_with_warnings(
        self, frame: Any, include_warnings: bool = True
    ) -> tuple[FloatMatrix, list[str]]:
        """Return the result of `encode`, and that of `format_warnings` if `include_warnings`."""
        table = Frame(frame)
        check_shape(max(table.n_rows, 1), len(self.feature_names))
        names = find_columns((encoder.name for encoder in self.encoders), table.names)
        if all(encoder.kind == "number" for encoder in self.encoders):
            matrix = table.to_float_matrix(names)
            with np.errstate(all="ignore"):
                if matrix is not None and np.isfinite(matrix.sum()):
                    return matrix, []
        return self._encode_by_column(frame, include_warnings)

    @fork_safe
    def encode_array(self, X: FloatMatrix) -> FloatMatrix:
        """Encode an array that has all of `columns`, in order."""
        return self.encode(pl.from_numpy(X, self.columns, orient="row"))

    @fork_safe
    def _encode_missing_row(self) -> FloatArray:
        return np.concatenate([encoder.encode_missing_cell() for encoder in self.encoders])

    def format_warnings(
        self, values: Mapping[str, pl.Series], parse_warnings: Mapping[str, list[str]]
    ) -> list[str]:
        """Return a line for each column with parse or encoding warnings.

        The arguments are the results of `parse_frame`.
        """
        lines = []
        for encoder in self.encoders:
            name = encoder.name
            if messages := parse_warnings.get(name, []) + encoder.collect_warnings(values[name]):
                lines.append(f"{name}: {'; '.join(messages)}")
        return lines

    @fork_safe
    def _encode_by_column(
        self, frame: Any, include_warnings: bool
    ) -> tuple[FloatMatrix, list[str]]:
        values, parse_warnings = self.parse_frame(frame)
        is_single_precision = all(
            encoder.kind == "text" or _is_float32(values[encoder.name]) for encoder in self.encoders
        )
        matrix = np.empty(
            (len(frame), len(self.feature_names)),
            dtype=np.float32 if is_single_precision else np.float64,
            order="C" if self.encoders[0].kind in ("vector", "text") else "F",
        )
        for encoder, columns in self.feature_slices:
            encoder.write_features(values[encoder.name], matrix[:, columns])
        return matrix, self.format_warnings(values, parse_warnings) if include_warnings else []

    def parse_frame(self, frame: Any) -> tuple[dict[str, pl.Series], dict[str, list[str]]]:
        """Parse the used columns as their fitted kinds; return the values and parse warnings."""
        table = Frame(frame)
        return self.parse_columns(LazyColumns(table.names, table.get_column), None, None)

    def parse_columns(
        self,
        cells: Mapping[str, pl.Series],
        explicit_options: ParseOptions | None,
        default_options: ParseOptions | None,
    ) -> tuple[dict[str, pl.Series], dict[str, list[str]]]:
        """Like `parse_frame`, for a mapping from column names to cells.

        Args:
            cells: The table's columns.
            explicit_options: The parse options that the user specified.
            default_options: The options for ambiguous cells. They take priority over `conventions`.
        """
        names = [encoder.name for encoder in self.encoders]
        source_names = dict(zip(names, find_columns(names, list(cells)), strict=True))
        kinds: dict[str, ColumnKind] = {  # The other kinds need no parsing.
            encoder.name: encoder.kind
            for encoder in self.encoders
            if encoder.kind in ("number", "date", "vector")
        }
        reader = ColumnParser(
            LazyColumns(kinds, lambda name: cells[source_names[name]]),
            explicit_options,
            (default_options or ParseOptions()).apply_defaults(self.conventions),
        )
        values = {
            name: reader.parse(name, kinds[name]) if name in kinds else cells[source_names[name]]
            for name in names
        }
        for encoder in self.encoders:
            if units_differ(encoder.unit, reader.units.get(encoder.name, "")):
                raise ValueError(
                    f"column {encoder.name!r} was in {encoder.unit} when the model was fitted, but "
                    f"is now in {reader.units[encoder.name]}; convert it"
                )
        return values, reader.warnings

    def to_dict(self) -> dict[str, Any]:
        """Return the recipe as a JSON-serialisable dict, in the format stored in model files."""
        entries: dict[str, dict[str, Any]] = {
            name: {"kind": "left_out", "reason": reason} for name, reason in self.left_out.items()
        }
        entries |= {encoder.name: serialize_encoder(encoder) for encoder in self.encoders}
        for encoder in self.candidates:
            entries[encoder.name]["candidate"] = serialize_encoder(encoder)
        return {
            "version": _FORMAT_VERSION,
            **asdict(self.conventions),
            "columns": [{"name": name, **entries[name]} for name in self.columns],
        }

    @classmethod
    @fork_safe
    def from_dict(cls, stored: Any) -> "ColumnRecipe":
        """Deserialise a recipe.

        Args:
            stored: A result of `to_dict`.

        Raises:
            ValueError: `stored` is malformed, or has an unsupported format version.
        """
        if not 1 <= get_typed_field(stored, "version", int) <= _FORMAT_VERSION:
            raise ValueError(
                f"the column recipe has version {stored['version']}, and this edml reads up to "
                f"{_FORMAT_VERSION}; upgrade edml"
            )
        entries = get_typed_field(stored, "columns", list)
        names = [get_typed_field(entry, "name", str) for entry in entries]
        encoders, candidates, left_out = [], [], {}
        for name, entry in zip(names, entries, strict=True):
            if get_typed_field(entry, "kind", str) == "left_out":
                left_out[name] = get_typed_field(entry, "reason", str)
                if candidate := get_typed_field(entry, "candidate", dict | None):
                    get_typed_field(candidate, "kind", str)
                    candidates.append(deserialize_encoder(name, candidate))
            else:
                encoders.append(deserialize_encoder(name, entry))
        if not encoders or len(set(names)) < len(names):
            raise ValueError(
                "the column recipe is corrupt: it has no used column, or a duplicate column name"
            )
        conventions = ParseOptions(
            get_typed_field(stored, "decimal", str | None),
            get_typed_field(stored, "day_first", bool | None),
        )
        return cls(names, encoders, left_out, conventions, candidates)


def find_excluded_columns(
    names: Sequence[str], columns: Iterable[str] | None, ignore: Iterable[str] | Mapping[str, str]
) -> dict[str, str]:
    """Return the reason for each of `names` that `columns` or `ignore` excludes.

    The last two arguments are those of `ColumnRecipe.learn`. Model files store the reasons.
    """
    reasons = (
        ignore if isinstance(ignore, Mapping) else dict.fromkeys(_to_name_list(ignore), "ignored")
    )
    ignored = dict(zip(find_columns(reasons, names), reasons.values(), strict=True))
    if columns is None:
        return ignored
    selected_names = set(find_columns(_to_name_list(columns), names))
    return {name: "not chosen" for name in names if name not in selected_names} | ignored


def _to_name_list(names: Iterable[object]) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]


def _is_float32(values: pl.Series) -> bool:
    dtype = values.dtype.inner if get_column_kind(values) == "vector" else values.dtype  # type: ignore[attr-defined]
    return bool(dtype == pl.Float32)


def _is_mostly_unique_prose(name: str, cells: pl.Series) -> bool:
    return is_prose(name, cells) and cells.n_unique() > cells.count() / 2
