"""`Review`, the public interface to the edits, the refits and the exports."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._utils.forking import require_polars
from .._utils.typing import IndexArray, RandomStateLike
from .._utils.validation import to_seed
from .._utils.warnings import warn
from ..distributed import is_dask
from ..exceptions import TimeLimitWarning
from ..explain.titles import add_titles
from ..fitting.cross_validation import Validation
from ..fitting.diagnostics import Suspect
from ..fitting.encoding import encode_training_data
from ..fitting.fit_learner import TIME_LIMIT_MESSAGE, fit_learner
from ..fitting.fit_result import FitResult
from ..fitting.model_file import save_result
from ..fitting.parameters import GuidedParameters
from . import report
from .change import Change
from .editing import edits, group_edits
from .editing.exhaustive import set_exhaustive
from .fitting import refitting, semantic_search
from .fitting.final_model import fit_final_model
from .fitting.redaction import fit_redacted_model
from .history import EXCLUDED, PinLevel, Step
from .initialization import make_initial_step
from .multi_label import edits as membership_edits
from .state import State
from .storage.store import ReviewStore
from .tables import export
from .tables.addition import add_rows
from .tables.new_rows import read_new_rows
from .tables.table_files import open_table_file, parse_table_file

if TYPE_CHECKING:
    from ..estimators import GuidedClustering

AnyPath = str | os.PathLike[str]


class Review:
    """An editable clustering. Edits are hard constraints, supervise refits, and can be undone.

    Rows are identified by index, and groups by name. Each edit returns a `Change`.

    Args:
        X: The data, as for `GuidedClustering.fit`.
        y: A label for each row, as for `fit`. A labelled row is pinned to its label's group.
        must_link: Pairs of rows in the same group. As in `fit`, they are soft constraints.
        cannot_link: Pairs of rows in different groups.
        known_groups: Lists of rows in the same group.
        codebook: Groups given by name, as for `fit`. They also guide `regroup`.
        batch: A variable that must not drive the groups, as for `fit`.
        recipe: A `ColumnRecipe` for a frame, instead of the inferred one.
        table: A frame with the same rows to display instead of `X`, such as the embedded texts.
        id_column: The column of row identifiers. By default the page numbers rows from 1.
        title: The title of the page and the report.
        random_state: The random seed.
        **parameters: Other parameters of `GuidedClustering`, such as `multi_label`.
    """

    _store: ReviewStore
    _encoder: object = None
    _fit_cache: dict[Callable[[State, FitResult], Any], tuple[Step, Any]]

    def __init__(
        self,
        X: Any,
        y: Any = None,
        *,
        must_link: Any = None,
        cannot_link: Any = None,
        known_groups: Any = None,
        codebook: Any = None,
        batch: Any = None,
        recipe: Any = None,
        table: Any = None,
        id_column: str | None = None,
        title: str = "",
        random_state: RandomStateLike = 0,
        **parameters: Any,
    ) -> None:
        require_polars("a review")
        if is_dask(X):
            raise ValueError("a review needs its rows in memory; compute X, or a sample of it")
        links = {"must_link": must_link, "cannot_link": cannot_link, "known_groups": known_groups}
        # Materialise iterators, which both the fit and the first step consume.
        links = {
            name: list(value) if isinstance(value, Iterator) else value
            for name, value in links.items()
        }
        supervision = {"y": y, **links}
        fit_parameters = GuidedParameters(random_state=to_seed(random_state), **parameters)
        data = encode_training_data(
            fit_parameters, X, **supervision, codebook=codebook, batch=batch, recipe=recipe
        )
        fit_result = add_titles(fit_learner(fit_parameters, data), data)
        if fit_result.stop_reason == "time_limit":
            warn(TIME_LIMIT_MESSAGE, TimeLimitWarning)
        step = make_initial_step(fit_result, X, supervision, table, id_column, title=title)
        self._initialize(ReviewStore(State.replay([step])))

    @classmethod
    def open(cls, path: AnyPath, *, encoder: Any = None) -> Self:
        """Open a saved review. Every further edit is written to its file.

        Args:
            path: The review file.
            encoder: The text encoder, as for `edml.load`. `add`, `set_description`, searches and
                multi-label refits can need it.

        Raises:
            ReviewFileError: The file is not a review, is corrupt, or has a newer format version.
        """
        require_polars("a review")
        review = cls.__new__(cls)
        review._initialize(ReviewStore.open(path))
        review._encoder = encoder
        review._bind_encoder(review._state.initial_fit)  # Rejects a mismatched encoder early.
        return review

    def save(self, path: AnyPath) -> None:
        """Write the review to a new, owner-only file. Each later edit is committed to it."""
        self._store.save(path)

    @property
    def path(self) -> Path | None:
        """The review file, or None if the review has not been saved."""
        return self._store.path

    @property
    def groups(self) -> NDArray[Any]:
        """Each row's group as text, such as "refunds" or "group 7"; None if it is excluded.

        In a multi-label review, each row has a list of names.
        """
        state = self._store.synchronize()
        groups: NDArray[Any] = state.names[state.group_indices]
        if state.is_multi_label:
            rows = np.flatnonzero(state.group_indices != EXCLUDED)
            for row, indices in zip(rows, state.list_row_groups(rows), strict=True):
                groups[row] = state.names[indices].tolist()
        return groups

    @property
    def parents(self) -> dict[str, str | None]:
        """Each group's parent by name, or None for a group at the top level."""
        state = self._store.synchronize()
        return {
            state.names[group]: state.groups[group].parent
            for group in state.nonempty_groups
            if group != state.no_group
        }

    @property
    def memberships(self) -> pl.DataFrame:
        """In a multi-label review, a column for each group: its probability of applying."""
        state = self._synchronize_multi_label("memberships")
        groups = [group for group in state.nonempty_groups if group != state.no_group]
        return pl.DataFrame({state.names[group]: state.memberships[:, group] for group in groups})

    @property
    def confidence(self) -> NDArray[np.float64]:
        """The estimated probability that each row is in the right group; NaN if it is excluded.

        In a multi-label review, it is the probability that the row's whole list is right.
        """
        state = self._store.synchronize()
        return np.where(
            state.group_indices == EXCLUDED, np.nan, state.assignments["confidence"].astype(float)
        )

    @property
    def history(self) -> list[str]:
        """The summaries of the edits that can be undone, oldest first."""
        return [step.summary for step in self._store.synchronize().steps[1:]]

    @property
    def model(self) -> "GuidedClustering":
        """A fitted `GuidedClustering` that predicts the reviewed groups, under their names.

        It is trained on the current assignments, and may disagree with a few of them.
        """
        from ..estimators import GuidedClustering

        return GuidedClustering._from_result(self._bind_encoder(self._get_exported_model()))

    def label(self, rows: Any, name: Any) -> Change:
        """Pin `rows` to the group `name`, and propagate the label to similar rows.

        Typical rows of an unnamed group represent all of it: a new `name` renames that group, and
        an existing `name` can absorb it. Otherwise a new `name` creates a group.

        In a multi-label review, `name` may be a list, and the rows leave every other group.
        """
        return self._label_rows(rows, name, True)

    def move(self, rows: Any, name: Any) -> Change:
        """Like `label`, but treat `rows` as exceptions that never represent their whole group."""
        return self._label_rows(rows, name, False)

    def add_to_group(self, rows: Any, name: Any) -> Change:
        """In a multi-label review, put `rows` in the group `name` as well, which may be new."""
        self._synchronize_multi_label("add_to_group")
        return self._store.apply_edit(
            lambda state: membership_edits.add_to_group(state, rows, name)
        )

    def remove_from_group(self, rows: Any, name: Any) -> Change:
        """In a multi-label review, keep `rows` out of the group `name`."""
        self._synchronize_multi_label("remove_from_group")
        return self._store.apply_edit(
            lambda state: membership_edits.remove_from_group(state, rows, name)
        )

    def answer(self, a: int, b: int, same: bool = True) -> Change:
        """Add a must-link (`same`) or a cannot-link. If violated, the less certain row moves."""
        return self._store.apply_edit(
            lambda state: edits.answer(state, a, b, same), propagates=True
        )

    def rename(self, group: Any, name: Any) -> Change:
        """Rename `group` to `name`."""
        return self._store.apply_edit(lambda state: edits.rename(state, group, name))

    def merge(self, groups: Any, name: Any = None) -> Change:
        """Merge `groups`. `name` defaults to that of the first named group, or else the first."""
        merge = membership_edits.merge if self._state.is_multi_label else edits.merge
        return self._store.apply_edit(lambda state: merge(state, groups, name))

    def split(self, group: Any, n: int = 2) -> Change:
        """Split `group` into `n` by k-means. One part keeps the name and the pinned rows."""
        split = membership_edits.split if self._state.is_multi_label else edits.split
        return self._store.apply_edit(lambda state: split(state, group, n))

    def exclude(self, rows: Any) -> Change:
        """Remove `rows` from their groups and from later fits. `label` restores them."""
        return self._store.apply_edit(lambda state: edits.exclude(state, rows))

    def lock(self, group: Any) -> Change:
        """Lock `group`: no row can leave it, and the model moves none into it except in `add`."""
        return self._store.apply_edit(lambda state: edits.lock(state, group, True))

    def unlock(self, group: Any) -> Change:
        """Unlock `group`."""
        return self._store.apply_edit(lambda state: edits.lock(state, group, False))

    def set_parent(self, groups: Any, parent: Any) -> Change:
        """Put `groups` under `parent`, which may be new, or at the top level if it is None."""
        return self._store.apply_edit(lambda state: group_edits.set_parent(state, groups, parent))

    def rename_parent(self, parent: Any, name: Any) -> Change:
        """Rename `parent`. If another parent has the name `name`, the two are merged."""
        return self._store.apply_edit(lambda state: group_edits.rename_parent(state, parent, name))

    def set_description(self, group: Any, description: str) -> Change:
        """Make `group` a codebook entry, whose name and `description` guide later refits."""
        fit_result = self._bind_encoder(self._state.initial_fit)
        return self._store.apply_edit(
            lambda state: group_edits.set_description(state, group, description, fit_result)
        )

    def set_exhaustive(self, is_exhaustive: bool = True) -> Change:
        """Declare whether the named groups cover every row.

        If they do, the rows of unnamed groups join named ones, unless they are labelled or locked,
        and `regroup` and `add` discover no group. Setting it to False moves no row.
        """
        return self._store.apply_edit(lambda state: set_exhaustive(state, is_exhaustive))

    def add(
        self,
        new_rows: Any,
        table: Any = None,
        *,
        y: Any = None,
        batch: Any = None,
        columns: Mapping[str, str] | None = None,
    ) -> Change:
        """Append rows, assign them to groups, and create groups for clusters of novel rows.

        Rows whose id the review has are skipped with a `DataWarning`, but their new labels apply.

        Args:
            new_rows: Data with the columns of `X`, or the path of a table file.
            table: Their cells to display, if the review has a `table`.
            y: Their labels. By default, the cells of the column that the first labels came from.
            batch: Each one's batch, if the review has an array of batches.
            columns: For each renamed column, `{new name: old name}`.
        """
        state = self._store.synchronize()
        fit_result = self._bind_encoder(state.initial_fit)
        if not isinstance(new_rows, str | os.PathLike):
            rows = read_new_rows(state, fit_result, new_rows, table, columns or {})
        elif table is None:
            file_table, source = open_table_file(state, Path(new_rows), columns or {}, {})
            rows = parse_table_file(state, fit_result, file_table, source)
        else:
            raise ValueError("table must be None if new_rows is a path")
        return add_rows(self._store, fit_result, replace(rows, y=y, batch=batch))

    def regroup(self) -> Change:
        """Refit to all the edits. Any row may move that is neither labelled nor locked."""
        return self._store.apply_edit(
            lambda state: refitting.regroup(state, self._get_refit(state))
        )

    def undo(self) -> Change:
        """Revert the last edit exactly."""
        return self._store.undo()

    def validate(self) -> Validation | None:
        """Cross-validate the labels and pairs so far, or return None if there are none."""
        validation: Validation | None = self._get_cached_fit(
            refitting.validate, self._store.synchronize()
        )
        return validation

    def suggest_rows(self, n: int = 10) -> IndexArray:
        """Return up to `n` rows to label next, from a fit to all the edits so far."""
        refit = self._get_refit(self._store.synchronize())
        return refit.rows[refit.fit_result.suggest_rows(n)]

    def suggest_pairs(self, n: int = 10) -> IndexArray:
        """Return up to `n` pairs of rows to answer next, from a fit to all the edits so far."""
        refit = self._get_refit(self._store.synchronize())
        return refit.rows[refit.fit_result.suggest_pairs(n)]

    def search_rows(self, text: str, n: int = 10) -> IndexArray:
        """Return up to `n` rows whose text is closest in meaning to `text`, best first."""
        state = self._store.synchronize()
        return semantic_search.search_rows(state, self._bind_encoder(state.initial_fit), text, n)

    def propose_rows(self, name: str, description: str = "") -> IndexArray:
        """Return the rows that a new group would take as a codebook entry, best first.

        No row moves, and none is labelled, locked or excluded. If the table has no text,
        `description` lists marker columns.
        """
        state = self._store.synchronize()
        fit_result = self._bind_encoder(state.initial_fit)
        return semantic_search.propose_rows(state, fit_result, name, description)

    @property
    def suspects(self) -> list[Suspect]:
        """The labels and pairs with an error probability of at least 0.5, highest first."""
        state = self._store.synchronize()
        refit, suspects = self._get_refit(state), []
        for suspect in refit.fit_result.suspects:
            rows = tuple(refit.rows[list(suspect.rows)].tolist())
            is_user_supplied = (
                suspect.kind != "label" or state.assignments["pin_level"][rows] == PinLevel.LABELED
            )
            if is_user_supplied and suspect.probability >= 0.5:
                given, suggested = (
                    None if label is None else state.names[int(label)]
                    for label in (suspect.given, suspect.suggested)
                )
                suspects.append(replace(suspect, rows=rows, given=given, suggested=suggested))
        return suspects

    def export(self, path: AnyPath) -> None:
        """Write the table with its groups (.csv, .tsv, .xlsx, .parquet, .jsonl), .html or .edml.

        A review of an AnnData also writes .h5ad. A `DataWarning` reports what a table leaves out.
        """
        path, state = Path(path), self._store.synchronize()
        export.check_not_an_input(state, path, self.path)
        if path.suffix.lower() == ".edml":
            save_result(self._get_exported_model(), path)
        elif path.suffix.lower() == ".html":
            report.write_report(state, self._get_final_model(), path)
        else:
            export.write_rows(state, path, self.path)

    def show(self, *, port: int = 0, browser: bool = True, wait: bool | None = None) -> str:
        """Serve the page on the loopback interface, and return its URL.

        Args:
            port: The TCP port; 0 selects a free one. All reviews in a process share the first.
            browser: Whether to open the page: inline in a notebook, and otherwise in a browser.
            wait: Whether to block until Ctrl-C. By default, only in a non-interactive session.
        """
        from .ui.server import show_review

        return show_review(self, self._store, port, browser, wait)

    def __repr__(self) -> str:
        state = self._state
        row_count, group_count, edit_count = (
            state.space.n_rows,
            len(state.nonempty_groups),
            len(state.steps) - 1,
        )
        return (
            f"<Review of {row_count:,} rows in {group_count:,} groups, with {edit_count:,} edits>"
        )

    @classmethod
    def _from_initial_step(cls, step: Step) -> Self:
        review = cls.__new__(cls)
        review._initialize(ReviewStore(State.replay([step])))
        return review

    def _initialize(self, store: ReviewStore) -> None:
        self._store, self._fit_cache = store, {}

    @property
    def _state(self) -> State:
        return self._store.state

    def _label_rows(self, rows: Any, name: Any, is_representative: bool) -> Change:
        if self._state.is_multi_label:
            return self._store.apply_edit(lambda state: membership_edits.label(state, rows, name))
        return self._store.apply_edit(
            lambda state: edits.label(state, rows, name, is_representative), propagates=True
        )

    def _synchronize_multi_label(self, member_name: str) -> State:
        if not self._state.is_multi_label:
            raise ValueError(f"{member_name} needs a review with `multi_label=True`")
        return self._store.synchronize()

    def _bind_encoder(self, result: FitResult) -> FitResult:
        """Return `result` with the text encoder that was passed to `open`."""
        if self._encoder is None or result.recipe is None:
            return result
        return replace(result, recipe=result.recipe.bind_text_encoder(self._encoder))

    def _get_refit(self, state: State) -> refitting.Refit:
        refit: refitting.Refit = self._get_cached_fit(refitting.fit_to_edits, state)
        return refit

    def _get_final_model(self) -> FitResult:
        model: FitResult = self._get_cached_fit(fit_final_model, self._store.synchronize())
        return model

    def _get_exported_model(self) -> FitResult:
        state = self._store.synchronize()
        fit = fit_redacted_model if state.sizes[EXCLUDED] else fit_final_model
        model: FitResult = self._get_cached_fit(fit, state)
        return model

    def _get_cached_fit(self, fit: Callable[[State, FitResult], Any], state: State) -> Any:
        """Return the result of `fit`, cached until the state's last step changes."""
        cached_step, result = self._fit_cache.get(fit, (None, None))
        if cached_step is not state.steps[-1]:
            result = fit(state, self._bind_encoder(state.initial_fit))
            self._fit_cache[fit] = state.steps[-1], result
        return result
