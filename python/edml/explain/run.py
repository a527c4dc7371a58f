"""A fit result together with its training table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._utils.typing import IndexArray
from ..fitting.class_descriptors import has_text_column
from ..fitting.cross_validation import Validation
from ..fitting.diagnostics import Suspect
from ..fitting.encoding import correct_batches, encode_features
from ..fitting.fit_result import FitResult
from ..fitting.hierarchy import ClusterHierarchy
from ..fitting.multi_label.membership import find_passages
from ..io.result_columns import make_group_names
from ..io.supervision_files import RowNames
from ..parsing.frame_adapter import Frame, is_frame
from ..parsing.label_lists import NO_GROUP
from ..parsing.normalization import as_text
from ..preprocessing.recipe import ColumnRecipe
from ..preprocessing.text_encoder import TextEncoder
from .columns import is_embedding
from .parents import compute_parent_titles, get_assignments
from .privacy import find_free_text_columns, mask_emails
from .quotes import Quote, find_central_rows, select_quotes
from .term_ranking import StratifiedSample, list_members
from .title_selection import compute_text_titles, find_keywords, get_chart_label, is_descriptive

_MAX_SUSPECTS = 20
# Sizes the sample for quotes, whose rows are encoded again.
_QUOTE_ELEMENTS_PER_ROW = 100


@dataclass(frozen=True)
class Run:
    """The input of the summary and the report.

    Attributes:
        result: The fit result.
        X: The training data.
        recipe: The encoder or exclusion reason of each column.
        values: The parsed values of each column of `recipe.display_recipe`.
        display_table: The cells to display for each row.
        excluded_columns: The columns of `display_table` to hide, even if they are free text.
        rows: The display names of the rows.
        labels: Each row's label, or null.
        pair_counts: The numbers of must-links, cannot-links and known groups.
        validation: The cross-validation result, or None if there was no cross-validation.
        source: The table's name.
        warnings: The warnings from reading the input.
        column_warnings: The warnings from parsing each column.
        command: The command line that reproduces the run, or "".
        full_cluster_sizes: Each cluster's size by name, if `X` is only a sample of the table.
        full_row_count: The table's number of rows, if `X` is a sample of a multi-label table.
        format_warning: Applied to each warning, so that the command line can name its flags.
    """

    result: FitResult
    X: Any
    recipe: ColumnRecipe
    values: dict[str, pl.Series]
    display_table: Frame
    excluded_columns: set[str]
    rows: RowNames
    labels: pl.Series
    pair_counts: tuple[int, int, int]
    validation: Validation | None
    source: str = ""
    warnings: list[str] = field(default_factory=list)
    column_warnings: dict[str, list[str]] = field(default_factory=dict)
    command: str = ""
    full_cluster_sizes: Mapping[str, int] | None = None
    full_row_count: int | None = None
    format_warning: Callable[[str], str] = str

    @cached_property
    def clusters(self) -> IndexArray:
        """Each row's most probable cluster."""
        return np.asarray(self.result.get_labels(), dtype=np.intp)

    @cached_property
    def assignments(self) -> Any:
        """`clusters` or, after a multi-label fit, a boolean matrix of rows by clusters."""
        return get_assignments(self.result)

    @cached_property
    def members(self) -> list[IndexArray]:
        """Each cluster's rows."""
        return list_members(self.assignments, len(self.names))

    @cached_property
    def names(self) -> list[str]:
        """Each cluster's name."""
        return make_group_names(self.result.cluster_names)

    @cached_property
    def sizes(self) -> IndexArray:
        """Each cluster's number of rows."""
        if self.full_cluster_sizes is not None:
            return np.array([self.full_cluster_sizes.get(name, 0) for name in self.names])
        return np.array([len(rows) for rows in self.members])

    @cached_property
    def ungrouped_rows(self) -> IndexArray:
        """The rows that are in no cluster, which only a multi-label fit has."""
        if not self.result.is_multi_label:
            return np.empty(0, np.intp)
        return np.flatnonzero(~self.assignments.any(axis=1))

    @property
    def row_count(self) -> int:
        """The number of rows of the entire table."""
        if self.result.is_multi_label:
            return self.full_row_count or len(self.clusters)
        return int(self.sizes.sum())

    @property
    def ungrouped_count(self) -> int:
        """The number of rows of the entire table that are in no cluster."""
        if self.full_cluster_sizes is not None and self.result.is_multi_label:
            return self.full_cluster_sizes.get(NO_GROUP, 0)
        return len(self.ungrouped_rows)

    @cached_property
    def clusters_by_size(self) -> list[int]:
        """The cluster indices, in descending order of size."""
        return [int(cluster) for cluster in np.argsort(-self.sizes, kind="stable")]

    @cached_property
    def importances(self) -> dict[str, float]:
        """Each column's fraction of the learned distance."""
        fractions = np.asarray(self.result.feature_importances, dtype=float)
        zeros = dict.fromkeys([*self.recipe.columns, *self.values], 0.0)
        if self._is_gene_matrix or len(fractions) != len(self.recipe.columns):
            return zeros | {self.recipe.encoders[0].name: 1.0}  # A matrix, described as one vector.
        return zeros | dict(zip(self.recipe.columns, fractions.tolist(), strict=True))

    @cached_property
    def text_columns(self) -> list[str]:
        """The names of the embedded text columns, then the unused free text columns, to display."""
        embedded = [
            name for name in self._get_columns_of_kind("text") if name in self.display_table.names
        ]
        skipped_columns = {*self.excluded_columns, *self.values, self.rows.column_name}
        return embedded + find_free_text_columns(self.display_table, skipped_columns)

    @cached_property
    def titles(self) -> list[str]:
        """Each cluster's title. With supplied vectors, it comes from the first text column."""
        titles = self.result.cluster_titles
        if (texts := self._vector_source_texts) is not None:
            phrases = compute_text_titles(texts, self.assignments, len(self.names))
            titles = [
                phrase if is_descriptive(phrase) else title or phrase
                for phrase, title in zip(phrases, titles, strict=True)
            ]
        return list(map(mask_emails, titles))

    @cached_property
    def hierarchy(self) -> ClusterHierarchy | None:
        """The fit's hierarchy, or None if it has none for these clusters."""
        hierarchy = self.result.hierarchy
        return hierarchy if hierarchy and len(hierarchy.parents) == len(self.names) else None

    @cached_property
    def parent_titles(self) -> list[str]:
        """Each parent's title. With supplied vectors, it comes from the first text column."""
        if self.hierarchy is None:
            return []
        titles = self.hierarchy.parent_titles
        if (texts := self._vector_source_texts) is not None:
            titles = compute_parent_titles(
                replace(self.result, cluster_titles=self.titles),
                self.hierarchy.parents,
                partial(compute_text_titles, texts),
            )
        return list(map(mask_emails, titles))

    @cached_property
    def keywords(self) -> list[list[str]]:
        """Each cluster's most discriminative words in the first text column."""
        if not self.text_columns:
            return [[] for _ in self.names]
        texts = self.display_table.get_column(self.text_columns[0])
        return find_keywords(texts, self.assignments, len(self.names), self._clean_texts)

    @cached_property
    def quotes(self) -> list[list[Quote]]:
        """Each cluster's quotes from the first text column, if text or vectors define clusters."""
        sample = StratifiedSample(self.assignments, len(self.names), _QUOTE_ELEMENTS_PER_ROW)
        if not (
            self.text_columns and any(map(is_embedding, self.recipe.encoders)) and len(sample.rows)
        ):
            return [[] for _ in self.names]
        candidates = find_central_rows(sample, self.transform(sample.rows))
        keywords = [
            [*words, *(title.split() if is_descriptive(title) else ())]
            for words, title in zip(self.keywords, self.titles, strict=True)
        ]
        if self.result.is_multi_label and has_text_column(self.result.recipe) and is_frame(self.X):
            passages = self._find_passages(candidates)
            return select_quotes(candidates, passages, passages, keywords)
        selected = self.display_table.take(np.concatenate(candidates))
        cells = as_text(selected.get_column(self.text_columns[0])).fill_null("")
        return select_quotes(candidates, cells, self._clean_texts(cells), keywords)

    @cached_property
    def chart_labels(self) -> list[str]:
        """Each cluster's name or, if it has only a number, its title."""
        return list(map(get_chart_label, self.names, self.titles))

    @cached_property
    def suspects(self) -> list[Suspect] | None:
        """The top suspects with an error probability of at least 0.5. None if not sought."""
        if self.result.model.kind != "guided" or self.result.is_multi_label:
            return None
        return [
            suspect
            for suspect in self.result.suspects[:_MAX_SUSPECTS]
            if suspect.probability >= 0.5
        ]

    @property
    def clipped_rows(self) -> IndexArray:
        """The indices of the rows in which the learner clipped an outlier."""
        rows = self.result.guided_diagnostics.wild_rows
        return np.asarray([] if rows is None else rows, dtype=np.intp)

    def transform(self, rows: IndexArray) -> NDArray[np.float64]:
        """Return the coordinates of `rows` in the learned space."""
        selected = Frame(self.X).take(rows).native if is_frame(self.X) else self.X[rows]
        batches = self.result.row_batches and self.result.row_batches.take_rows(rows)
        features = encode_features(self.result, selected)
        return self.result.transform(
            correct_batches(self.result, features, batches, emit_warnings=False)
        )

    @property
    def _is_gene_matrix(self) -> bool:
        """Whether the recipe's vector column represents a matrix whose columns have names."""
        has_names = self.result.recipe is None and self.result.column_names is not None
        return has_names and bool(self._get_columns_of_kind("vector"))

    @cached_property
    def _vector_source_texts(self) -> pl.Series | None:
        """The first text column, if supplied vectors represent it."""
        has_vectors = self._get_columns_of_kind("vector") and not self._is_gene_matrix
        if has_vectors and not self._get_columns_of_kind("text") and self.text_columns:
            return self.display_table.get_column(self.text_columns[0])
        return None

    def _find_passages(self, candidates: list[IndexArray]) -> pl.Series:
        """Return the passage that most supports each cluster in each of its `candidates`."""
        rows = np.unique(np.concatenate(candidates))
        best_passages = find_passages(self.result, Frame(self.X).take(rows).native)
        passages = {
            (rows[row], cluster): passage
            for row, cluster, passage in best_passages.select(
                "row", "cluster", "passage"
            ).iter_rows()
        }
        texts = [
            passages.get((row, cluster), "")
            for cluster, members in enumerate(candidates)
            for row in members
        ]
        return pl.Series(texts, dtype=pl.String)

    def _clean_texts(self, cells: pl.Series) -> pl.Series:
        """Clean `cells` of the first text column as its encoder does, if it has one."""
        for encoder in self.recipe.encoders:
            if isinstance(encoder, TextEncoder) and encoder.name == self.text_columns[0]:
                return encoder.clean(cells)
        return cells

    def _get_columns_of_kind(self, kind: str) -> list[str]:
        return [encoder.name for encoder in self.recipe.encoders if encoder.kind == kind]
