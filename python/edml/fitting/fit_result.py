"""The result of a fit, which the estimators, the command line, the report and the review share."""

import copyreg
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._utils.typing import FloatArray, FloatMatrix, IndexArray, IntArray
from .._utils.validation import check_integer, make_execution_context
from ..parsing.label_arrays import Label
from .batches import KnownBatches, RowBatches
from .codebook import Codebook
from .diagnostics import Diagnostics, GuidedDiagnostics, SearchDiagnostics, Suspect
from .empty_rows import find_empty_rows, find_zero_rows
from .hierarchy import ClusterHierarchy
from .matrix_state import MatrixState
from .parameters import MODEL_KINDS, LearnerParameters, Parameters

if TYPE_CHECKING:
    from ..preprocessing.recipe import ColumnRecipe


@dataclass(frozen=True, eq=False)
class FitResult:
    """A fitted model with its outputs. Derive a variant with `dataclasses.replace`.

    The prediction methods take features, which `encoding.encode_rows` makes from the user's `X`.

    Attributes:
        model: The compiled model.
        parameters: The parameters of the fit. Prediction uses their `n_jobs`.
        classes: The labelled classes, in order.
        cluster_names: Each cluster's class, or None for a discovered cluster.
        cluster_titles: A short description of each cluster, or "".
        feature_importances: Each input column's fraction of the learned distance.
        recipe: The transformer from a frame's columns to features, or None for an array.
        column_names: The names of the input columns, if they had any.
        labels: Each training row's cluster. A model file from C++ or a Dask fit has none.
        stop_reason: Why the fit ended.
        iteration_count: The number of iterations or generations.
        diagnostics: The outputs that are particular to the algorithm.
        questions: The state from which a guided fit suggests rows and pairs. It is not saved.
        folds: The cross-validation folds of a guided fit, for `validate`. They are not saved.
        sample_rows: The indices of the training rows, if they are a sample of a larger table.
        empty_row_probabilities: For a guided fit, each cluster's probability for a row with no
            information. It may add a last cluster, which `model` does not have.
        matrix_state: The normalisation of the training matrix, if it was recognised.
        known_batches: The batches with a stored correction, or None after a fit without batches.
        row_batches: Each training row's batch. It is not saved.
        codebook: The groups that were given by name.
        entry_descriptors: The row of `TrainingData.class_descriptors` for each codebook entry.
        hierarchy: The tree over the clusters, and its top level.
        memberships: After a multi-label fit, training rows x clusters. They are not saved.
    """

    model: _core.Model
    parameters: Parameters
    classes: list[Label]
    cluster_names: list[Label | None]
    cluster_titles: list[str]
    feature_importances: FloatArray
    recipe: "ColumnRecipe | None" = None
    column_names: list[str] | None = None
    labels: IntArray | None = None
    stop_reason: str | None = None
    iteration_count: int | None = None
    diagnostics: Diagnostics | None = None
    questions: _core.OpenQuestions | None = None
    sample_rows: IndexArray | None = None
    empty_row_probabilities: FloatArray | None = None
    matrix_state: MatrixState | None = None
    known_batches: KnownBatches | None = None
    row_batches: RowBatches | None = None
    folds: _core.FoldFits | None = None
    codebook: Codebook | None = None
    entry_descriptors: FloatMatrix | None = None
    hierarchy: ClusterHierarchy | None = None
    memberships: FloatArray | None = None

    @classmethod
    def from_model(
        cls,
        model: _core.Model,
        parameters: Parameters,
        classes: list[Label],
        recipe: "ColumnRecipe | None" = None,
        column_names: list[str] | None = None,
    ) -> Self:
        """Return a result with the fields that follow from `model` alone, and empty titles."""
        is_learner = isinstance(parameters, LearnerParameters)
        importances = model.feature_importances() if is_learner else np.empty(0)
        if recipe is not None:
            column_count = len(recipe.columns)
            importances = np.bincount(recipe.feature_sources, importances, column_count).astype(
                float
            )
        names = [classes[number] if number >= 0 else None for number in model.cluster_classes]
        titles = [""] * len(names)
        result = cls(model, parameters, classes, names, titles, importances, recipe, column_names)
        if batch_ids := _core.get_known_batches(model):
            return replace(result, known_batches=KnownBatches(list(map(str, batch_ids))))
        return result

    @classmethod
    def from_clustering(
        cls,
        clustering: _core.Clustering,
        parameters: Parameters,
        classes: list[Label],
        recipe: "ColumnRecipe | None" = None,
        column_names: list[str] | None = None,
    ) -> Self:
        """Return `from_model` of a core result, with its labels and convergence status."""
        return replace(
            cls.from_model(clustering.model, parameters, classes, recipe, column_names),
            labels=clustering.labels,
            stop_reason=clustering.stop_reason,
            iteration_count=clustering.iterations,
        )

    @property
    def estimator_name(self) -> str:
        """The name of the estimator class for this kind of model."""
        return MODEL_KINDS[self.model.kind][0]

    @property
    def is_learner(self) -> bool:
        """Whether the algorithm learns from supervision."""
        return isinstance(self.parameters, LearnerParameters)

    @property
    def is_multi_label(self) -> bool:
        """Whether a row may be in several clusters. `predict` then ignores a text's passages."""
        return _core.is_multi_label(self.model)

    @property
    def cluster_count(self) -> int:
        """The number of clusters."""
        return len(self.cluster_names)

    @property
    def column_count(self) -> int:
        """The number of input columns."""
        names = self.column_names if self.recipe is None else self.recipe.columns
        return self.model.columns if names is None else len(names)

    @cached_property
    def class_array(self) -> NDArray[Any]:
        """`classes` as an array, with dtype object if their types differ."""
        is_mixed = len(set(map(type, self.classes))) > 1
        return np.array(self.classes, dtype=object if is_mixed else None)

    @cached_property
    def column_name_array(self) -> NDArray[np.object_] | None:
        """`column_names` as scikit-learn expects them."""
        return None if self.column_names is None else np.array(self.column_names, dtype=object)

    @property
    def guided_diagnostics(self) -> GuidedDiagnostics:
        """`diagnostics` of a guided fit. For other algorithms, every field is empty."""
        if isinstance(self.diagnostics, GuidedDiagnostics):
            return self.diagnostics
        return GuidedDiagnostics()

    @cached_property
    def suspects(self) -> list[Suspect]:
        """The probable errors in the supervision, in descending order of probability."""
        return self.guided_diagnostics.list_suspects(self.classes)

    @property
    def detects_novelty(self) -> bool:
        """Whether `is_novel` is available."""
        return self.model.familiar_score is not None

    @property
    def empty_row_cluster(self) -> int | None:
        """The cluster that empty rows have to themselves, if there is one."""
        probabilities = self.empty_row_probabilities
        if probabilities is None or probabilities.max() < 1:
            return None
        return int(probabilities.argmax())

    @property
    def contains_training_rows(self) -> bool:
        """Whether the model's landmarks or centres are training rows."""
        if self.model.kind == "guided":
            return not self.detects_novelty  # It was read from a version 1 file.
        archive = self.model.to_archive()
        return "members" in archive or "landmarks" in archive

    @property
    def prototype_model(self) -> _core.PrototypeModel:
        """`model`, for any algorithm but the guided learner."""
        assert isinstance(self.model, _core.PrototypeModel)
        return self.model

    @property
    def feature_model(self) -> _core.Model:
        """The part of `model` that follows its batch correction, which `encode_rows` applies."""
        return _core.get_corrected_model(self.model) if self.known_batches else self.model

    def replace_batch_column(self, column: str) -> Self:
        """Return a copy that finds each row's batch in `column`."""
        return replace(self, known_batches=replace(self.get_known_batches(), column=column))

    def get_known_batches(self) -> KnownBatches:
        """Return `known_batches`, or raise `ValueError` after a fit without batches."""
        if self.known_batches is None:
            raise ValueError(
                "the model was fitted without `batch=`, so it takes none; leave it out"
            )
        return self.known_batches

    def list_declared_parents(self) -> list[str | None]:
        """Return the parent that the codebook gives each cluster, or None."""
        if self.codebook is None:
            return [None] * self.cluster_count
        return self.codebook.list_parents(self.cluster_names)

    def get_labels(self) -> IntArray:
        """Return `labels`, or raise `ValueError` if the model file did not have them."""
        if self.labels is None:
            raise ValueError("this model has no labels_ for its training rows; fit it again first")
        return self.labels

    def drop_row_outputs(self) -> Self:
        """Return a copy without the arrays that have an entry for every training row."""
        diagnostics = self.diagnostics
        if isinstance(diagnostics, SearchDiagnostics):
            diagnostics = replace(diagnostics, micro_labels=None)
        return replace(
            self,
            labels=None,
            row_batches=None,
            folds=None,
            memberships=None,
            diagnostics=diagnostics,
        )

    def make_context(self) -> _core.ExecutionContext:
        """Return the execution context for one prediction."""
        return make_execution_context(self.parameters.n_jobs)

    def predict(self, features: FloatMatrix) -> IntArray:
        """Return each row's cluster."""
        clusters = self.feature_model.predict(features, self.make_context())
        if self.empty_row_probabilities is not None:
            clusters[self._find_empty_rows(features)] = self.empty_row_probabilities.argmax()
        return clusters

    def predict_micro(self, features: FloatMatrix) -> IntArray:
        """Return each row's micro-cluster."""
        return self.prototype_model.predict_micro(features, self.make_context())

    def predict_proba(self, features: FloatMatrix) -> FloatArray:
        """Return the probability of each cluster for each row."""
        probabilities = self.feature_model.predict_proba(features, self.make_context())
        if self.empty_row_probabilities is not None:
            if added_count := len(self.empty_row_probabilities) - probabilities.shape[1]:
                probabilities = np.pad(probabilities, ((0, 0), (0, added_count)))
            probabilities[self._find_empty_rows(features)] = self.empty_row_probabilities
        return probabilities

    def transform(self, features: FloatMatrix) -> FloatArray:
        """Return the rows' coordinates in the learned space."""
        return self.feature_model.transform(features, self.make_context())

    def score_samples(self, features: FloatMatrix) -> FloatArray:
        """Return each row's inlier score."""
        scores = self.feature_model.score_samples(features, self.make_context())
        if self.empty_row_probabilities is not None:
            scores[self._find_empty_rows(features)] = np.float64(self.model.familiar_score) - 1
        return scores

    def is_novel(self, features: FloatMatrix) -> NDArray[np.bool_]:
        """Return True for each row whose inlier score is below the novelty threshold."""
        return self.score_samples(features) < np.float64(self.model.familiar_score)

    def suggest_rows(self, count: int) -> IndexArray:
        """Return the indices of up to `count` rows to label next."""
        return self._to_table_rows(self._get_questions().suggest_rows(check_integer("n", count, 0)))

    def suggest_pairs(self, count: int) -> IndexArray:
        """Return up to `count` pairs of row indices to annotate next."""
        if self.is_multi_label:
            raise ValueError("with `multi_label=True`, rows can be suggested, but not pairs")
        return self._to_table_rows(
            self._get_questions().suggest_pairs(check_integer("n", count, 0))
        )

    def _find_empty_rows(self, features: FloatMatrix) -> NDArray[np.bool_]:
        if self.known_batches:  # `encoding.correct_batches` sets the empty rows to zero.
            return find_zero_rows(features)
        return find_empty_rows(features, self.recipe)

    def _get_questions(self) -> _core.OpenQuestions:
        if self.questions is None:
            raise ValueError("a model file keeps no rows to suggest; fit on the table again")
        return self.questions

    def _to_table_rows(self, rows: IndexArray) -> IndexArray:
        return rows if self.sample_rows is None else self.sample_rows[rows]


def _deserialize_model(data: bytes) -> _core.Model:
    return _core.load_model(_core.Archive.from_bytes(data))


def _reduce_model(model: _core.Model) -> tuple[Any, tuple[bytes]]:
    return _deserialize_model, (model.to_archive().to_bytes(),)


copyreg.pickle(_core.Model, _reduce_model)
copyreg.pickle(_core.PrototypeModel, _reduce_model)
