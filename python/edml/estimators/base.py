"""The base class of all estimators."""

from collections.abc import Callable
from dataclasses import fields, replace
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_is_fitted

from .._utils.typing import FloatMatrix, IntArray
from ..distributed import is_dask
from ..fitting.encoding import encode_rows, warn_about_drift
from ..fitting.fit_result import FitResult
from ..fitting.model_file import save_result
from ..fitting.parameters import Parameters, to_keywords
from .attributes import ResultAttribute, WritableResultAttribute

# Dense matrices that are computed on access, and may not fit in memory for a wide table.
_EXPENSIVE_ATTRIBUTES = ("components_", "metric_")


class Estimator(
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    ClusterMixin,  # type: ignore[misc]
    BaseEstimator,  # type: ignore[misc]
):
    """Holds a `FitResult`. A subclass also inherits its constructor from `_parameter_class`."""

    _parameter_class: ClassVar[type[Parameters]]
    _result: FitResult

    # With routing on, `Pipeline.score` passes `sample_weight=None`, and raises unless a step
    # declares that name. None means that actual weights are still an error.
    __metadata_request__score: ClassVar = {"sample_weight": None}

    labels_ = WritableResultAttribute[IntArray]("labels")
    stop_reason_ = ResultAttribute[str]("stop_reason")
    n_features_in_ = ResultAttribute[int]("column_count")
    feature_names_in_ = ResultAttribute[NDArray[np.object_]]("column_name_array")

    def fit_predict(self, X: Any, y: Any = None, **supervision: Any) -> IntArray:
        """Call `fit` with the same arguments, and return `labels_`."""
        labels: IntArray = self.fit(X, y, **supervision).labels_
        return labels

    def predict(self, X: Any) -> IntArray:
        """Return each row's cluster. On the training rows, this equals `labels_`."""
        clusters: IntArray = self._apply(FitResult.predict, X, np.int32)
        return clusters

    def predict_names(self, X: Any) -> NDArray[np.object_]:
        """Return each row's group as text, such as "group 1", as the command line writes it."""
        return self._predict_names(X)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to a file that holds no code, for `edml.load` or the C++ library.

        The file is replaced atomically, so a failure leaves an existing file intact. A kernel
        model contains training rows, and a `PrivacyWarning` reports that.
        """
        result = self._get_result()
        # Saving lazy labels would compute them for every row of the Dask table.
        save_result(result.drop_row_outputs() if is_dask(result.labels) else result, path)

    @classmethod
    def _from_result(cls, result: FitResult) -> Self:
        estimator = cls(**to_keywords(result.parameters))
        estimator._result = result
        return estimator

    def _get_result(self) -> FitResult:
        """Return the result with the current parameters, which `set_params` may have changed."""
        check_is_fitted(self)
        return replace(self._result, parameters=self._copy_parameters())

    def _copy_parameters(self) -> Any:
        """Return the parameters as an instance of `_parameter_class`."""
        parameters = self._parameter_class()
        for item in fields(parameters):
            setattr(parameters, item.name, getattr(self, item.name))
        return parameters

    def _predict_names(self, X: Any, batch: Any = None) -> NDArray[np.object_]:
        from ..fitting.assignment import predict_names  # It imports Polars.

        names: NDArray[np.object_] = self._apply(predict_names, X, np.object_, batch=batch)
        return names

    def _apply(
        self,
        method: Callable[[FitResult, FloatMatrix], NDArray[Any]],
        X: Any,
        dtype: type[np.generic],
        row_shape: tuple[int, ...] = (),
        batch: Any = None,
    ) -> Any:
        """Encode `X` and apply `method`. `dtype` and `row_shape` describe a lazy Dask result."""
        result = self._get_result()
        if not is_dask(X):
            features = encode_rows(result, X, batch)
            warn_about_drift(result, X)
            return method(result, features)
        from ..distributed.lazy import apply_lazily, check_batch_column

        if batch is not None:
            result = result.replace_batch_column(check_batch_column(batch))
        return apply_lazily(result, method, X, dtype, row_shape)

    def __dir__(self) -> list[str]:
        # scikit-learn's `__dir__` and HTML representation evaluate every listed attribute.
        return [
            name
            for name in object.__dir__(self)
            if name not in _EXPENSIVE_ATTRIBUTES and hasattr(self, name)
        ]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_result")
